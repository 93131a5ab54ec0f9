"""Backups as Avro or Parquet files in Cloud Storage."""

import json
import re
import secrets
from collections.abc import Iterable

from viewvault.backup import conversion
from viewvault.backup.definitions import blank_table
from viewvault.backup.manifest import RUN, Entry, Manifest, Method, Piece, read_manifest
from viewvault.backup.store import Saved, Store
from viewvault.backup.tables import Table, expiry_of, expiry_patch, job_name
from viewvault.definitions.files.paths import escape
from viewvault.definitions.model import Json
from viewvault.errors import InputError, ViewvaultError
from viewvault.services.bigquery import BigQuery
from viewvault.services.storage import Bucket, Object
from viewvault.sql.literals import string

_STARTED, _COMPLETE, _PARTIAL = "started.json", "manifest.json", "partial.json"
_OURS = re.compile(r"[^/]+/[^/]+/[^/]+/(schema\.json|tbldef\.json|data_\w+\.(avro|parquet))")
_COMPRESSION = {"avro": "DEFLATE", "parquet": "ZSTD"}
_MAX_URIS = 10_000  # in one load job


class FileStore(Store):
    def __init__(self, bigquery: BigQuery, bucket: str, folders: list[str], method: Method) -> None:
        self.method, self.address = method, "/".join([f"gs://{bucket}", *folders])
        self._bucket = Bucket(bucket, bigquery.project)
        self._prefix = "".join(f"{folder}/" for folder in folders)

    def runs(self) -> list[str]:
        return list(filter(RUN.fullmatch, self._bucket.folders(self._prefix)))

    def begin(self, run: str, location: str) -> int:
        return self._write(f"{run}/{_STARTED}", {"by": "viewvault"}).created

    def obstacle(self, table: Table, definition: Json) -> str | None:
        if table.has_row_policies():
            return (
                "it has row access policies, so files could miss rows and would lose the policies"
            )
        return conversion.obstacle(definition)

    def save(
        self, run: str, table: Table, definition: Json, moment: int | None, *, quiet: bool
    ) -> Saved:
        # A stem for each try, so that no file of one is taken for part of another.
        stem = f"{_folder(run, table.dataset, table.id)}data_{secrets.token_hex(2)}_"
        uri, format_ = f"{self.address}/{stem}*.{self.method}", self.method.upper()
        compression, job = _COMPRESSION[self.method], job_name(self.address, stem)
        converted = not quiet or conversion.needs_query(definition, self.method)
        if converted:
            source = f"{table.sql} AS t" + (
                f" FOR SYSTEM_TIME AS OF TIMESTAMP_MILLIS({moment})" if moment else ""
            )
            options = f"uri = {string(uri)}, format = '{format_}', compression = '{compression}'"
            options += ", use_avro_logical_types = true" * (self.method == "avro")
            select = conversion.select_out(definition, source, self.method)
            counts = table.query(job, f"EXPORT DATA OPTIONS ({options}) AS\n{select}")[
                "exportDataStatistics"
            ]
            rows, files = int(counts.get("rowCount", 0)), int(counts.get("fileCount", 0))
        else:
            extract = {"sourceTable": table.reference, "destinationUris": [uri]}
            extract |= {"destinationFormat": format_, "compression": compression}
            statistics = table.run(
                job, extract=extract | {"useAvroLogicalTypes": self.method == "avro"}
            )
            rows, files = (
                int(definition["numRows"]),
                int(statistics["extract"]["destinationUriFileCounts"][0]),
            )
        data = list(map(self._piece, self._bucket.objects(self._prefix + stem)))
        if len(data) != files:
            raise ViewvaultError(f"BigQuery wrote {files} files, but the bucket lists {len(data)}.")
        return Saved(data, rows, converted)

    def describe(self, run: str, entry: Entry) -> list[Piece]:
        folder, table = _folder(run, entry.dataset, entry.table), entry.definition
        documents = {"schema.json": table.get("schema", {}).get("fields", []), "tbldef.json": table}
        return [self._piece(self._write(folder + name, value)) for name, value in documents.items()]

    def finish(self, manifest: Manifest) -> None:
        name = _PARTIAL if manifest.gaps else _COMPLETE
        self._write(f"{manifest.run}/{name}", manifest.model_dump())

    def manifest(self, run: str) -> Manifest | None:
        for name in _COMPLETE, _PARTIAL:
            if (content := self._bucket.read(f"{self._prefix}{run}/{name}")) is not None:
                return read_manifest(content, self.name_of(run))
        return None

    def look_up(self, pieces: Iterable[Piece]) -> dict[str, Piece]:
        runs = {piece.name.partition("/")[0] for piece in pieces}
        objects = (one for run in runs for one in self._bucket.objects(f"{self._prefix}{run}/"))
        return {piece.name: piece for piece in map(self._piece, objects)}

    def contents(self, run: str) -> tuple[list[str], list[str], str]:
        names = [self._piece(one).name for one in self._bucket.objects(f"{self._prefix}{run}/")]
        if (mark := f"{run}/{_STARTED}") not in names:
            return [], [], ""
        manifests = [name for name in names if name in (f"{run}/{_COMPLETE}", f"{run}/{_PARTIAL}")]
        return manifests, list(filter(_OURS.fullmatch, names)), mark

    def delete(self, name: str) -> None:
        self._bucket.delete(self._prefix + name)

    def fill(self, job: str, work: Table, entry: Entry, method: Method) -> None:
        table = entry.definition
        if "partitions" in expiry_of(work.create(blank_table(table))):  # the dataset's default
            work.patch(expiry_patch({"partitions": None}))
        if not entry.data or entry.rows == 0:
            return
        direct = not entry.converted and conversion.loads_directly(table, method)
        staging = work if direct else work.beside(f"{work.id}_staged")
        uris = [f"{self.address}/{piece.name}" for piece in entry.data]
        for start in range(0, len(uris), _MAX_URIS):
            load: Json = {
                "sourceUris": uris[start : start + _MAX_URIS],
                "destinationTable": staging.reference,
                "sourceFormat": method.upper(),
                "writeDisposition": "WRITE_APPEND",
                "decimalTargetTypes": ["NUMERIC", "BIGNUMERIC", "STRING"],
            }
            lists = {"parquetOptions": {"enableListInference": True}}
            work.run(
                f"{job}_{start}",
                load=load | (lists if method == "parquet" else {"useAvroLogicalTypes": True}),
            )
        if not direct:
            try:
                sql = conversion.insert_back(table, staging.get(), work.sql, staging.sql)
            except (ValueError, KeyError):
                raise ViewvaultError(
                    "its files do not have the columns that it was saved with."
                ) from None
            work.query(f"{job}_cast", sql)
            staging.delete()

    def foreign_backup(self) -> Manifest | None:
        """Read what the bigquery_backup scripts left here: the same folders, with no manifest."""
        folders: dict[str, list[Piece]] = {}
        for piece in map(self._piece, self._bucket.objects(self._prefix)):
            if not RUN.search(piece.name):
                folders.setdefault(piece.name.rpartition("/")[0], []).append(piece)
        entries = [
            self._foreign_entry(piece.name, pieces)
            for pieces in folders.values()
            for piece in pieces
            if piece.name.rpartition("/")[2] == "tbldef.json"
        ]
        if not entries:
            return None
        project = entries[0].definition["tableReference"]["projectId"]
        return Manifest(
            run="", project=project, source="", method="avro", moment=0, entries=entries
        )

    def _foreign_entry(self, name: str, pieces: list[Piece]) -> Entry:
        try:
            table = json.loads(self._bucket.read(self._prefix + name) or b"")
            _, dataset, id_ = (
                table["tableReference"][f"{part}Id"] for part in ("project", "dataset", "table")
            )
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self.address}/{name}: it is not a table's definition. Mend or remove it."
            ) from None
        data = [piece for piece in pieces if piece.name.endswith(".avro")]
        rows = int(table["numRows"]) if "numRows" in table and "view" not in table else None
        notes = [
            "The scripts did not save which partition each row was in."
        ] * conversion.by_ingestion_time(table)
        return Entry(
            dataset=dataset, table=id_, definition=table, rows=rows, data=data, notes=notes
        )

    def _write(self, name: str, value: object) -> Object:
        return self._bucket.create(self._prefix + name, json.dumps(value, indent=2).encode())

    def _piece(self, one: Object) -> Piece:
        return Piece(name=one.name.removeprefix(self._prefix), size=one.size, checksum=one.checksum)


def _folder(run: str, dataset: str, table: str) -> str:
    return f"{run}/{escape(dataset)}/{escape(table)}/"
