"""Restores tables. Each is built and checked under another name, and takes its own in one job."""

import re
import secrets
from dataclasses import dataclass, field

from viewvault.backup.definitions import external_table, has_rows, metadata_patch, new_dataset
from viewvault.backup.manifest import Entry
from viewvault.backup.sources import Source
from viewvault.backup.tables import Table, expiry_of, expiry_patch, job_name
from viewvault.backup.views import restore_views
from viewvault.definitions.model import Json, digest
from viewvault.errors import InputError, RefusedError, ViewvaultError
from viewvault.names import PROJECT_ID
from viewvault.services.bigquery import BigQuery
from viewvault.services.jobs import JOBS_AT_ONCE, has_succeeded
from viewvault.services.transport import side_by_side

_DESTINATION = re.compile(rf"(?:{PROJECT_ID}\.)?[\w*]+", re.ASCII)


@dataclass
class Restored:
    rows: dict[str, int | None] = field(default_factory=dict)  # by table; None for a definition
    notes: list[str] = field(default_factory=list)
    problems: list[ViewvaultError] = field(default_factory=list)


class Restore:
    """A mark in each dataset lasts until all is restored, so that a rerun knows its own work."""

    def __init__(
        self, bigquery: BigQuery, source: Source, to: str, *, replace: bool, check_rows: bool
    ) -> None:
        if not _DESTINATION.fullmatch(to):
            raise InputError(f"--to {to}: give DATASET or PROJECT.DATASET; `*` is the old name.")
        if "*" not in to and len({entry.dataset for entry in source.entries}) > 1:
            raise InputError(
                f"{source.name} holds several datasets. Name one, or put `*` in --to for each "
                "one's name, as in --to 'restored_*'."
            )
        self._bigquery, self._source, self._to = bigquery, source, to
        self._replace, self._check_rows = replace, check_rows
        self._mark_id = f"viewvault_restoring_{digest(source.name)}"
        self._marks: dict[str, Json] = {}
        self._existing: dict[str, dict[str, Json]] = {}
        self._locations: dict[str, str] = {}
        self._placed: set[str] = set()  # by an unfinished run of this restore
        self.result = Restored()

    def run(self) -> Restored:
        entries, result = self._source.entries, self.result
        tables = {entry.name: self._destination(entry) for entry in entries}
        self._check_vacant(tables)
        marks = [self._prepare(e, tables[e.name]) for e in {e.dataset: e for e in entries}.values()]
        views: list[Entry] = []
        others: list[Entry] = []
        for entry in entries:
            table = tables[entry.name]
            if not has_rows(entry.definition) and table.id in self._existing[table.dataset]:
                # No snapshot can hold a definition, and this one may be nowhere else.
                result.notes.append(f"{table} exists, and was left as it is.")
            else:
                is_view = {"view", "materializedView"} & entry.definition.keys()
                (views if is_view else others).append(entry)
        for entry, rows in side_by_side(
            lambda e: self._restore(e, tables[e.name]), others, "Restoring", JOBS_AT_ONCE
        ):
            self._note(entry, tables[entry.name], rows)
        for entry, outcome in restore_views(views, tables, self._source.manifest.project):
            self._note(entry, tables[entry.name], outcome)
        for mark in [] if result.problems else marks:
            mark.delete()
        return result

    def _destination(self, entry: Entry) -> Table:
        dataset = self._to.replace("*", entry.dataset)
        if dataset not in self._existing:
            found = self._bigquery.find("datasets.get", dataset)
            listing = self._bigquery.items("tables", dataset) if found else []
            self._existing[dataset] = {item["tableReference"]["tableId"]: item for item in listing}
            self._locations[dataset] = (found or entry.definition).get("location", "US")
        return Table(self._bigquery, dataset, entry.table, self._locations[dataset])

    def _check_vacant(self, tables: dict[str, Table]) -> None:
        for entry in self._source.entries:
            table = tables[entry.name]
            existing = self._existing[table.dataset].get(table.id)
            if existing and self._is_ours(entry, table, existing):
                self._placed.add(entry.name)
            elif existing and not self._replace:
                raise RefusedError(
                    f"{table} exists, so nothing was restored. Choose another dataset, or add "
                    "--replace, which takes a snapshot of it first."
                )
            elif existing and has_rows(entry.definition) and existing["type"] != "TABLE":
                raise RefusedError(
                    f"{table} is not a table, so it cannot be replaced. Drop it first."
                )

    def _is_ours(self, entry: Entry, table: Table, existing: Json) -> bool:
        """Did an unfinished run of this same restore put it there, and is it still the same?"""
        if not (mark := self._existing[table.dataset].get(self._mark_id)):
            return False
        self._marks[table.dataset] = mark
        if not has_rows(entry.definition):
            return int(existing["creationTime"]) >= int(mark["creationTime"])
        placed = has_succeeded(self._bigquery, self._job(table), table.location)
        return placed and (
            not self._check_rows or entry.rows in (None, int(table.get()["numRows"]))
        )

    def _prepare(self, entry: Entry, table: Table) -> Table:
        settings = self._source.manifest.datasets.get(entry.dataset, {})
        table.ensure_dataset(new_dataset(settings))
        for id_ in self._existing[table.dataset]:
            if id_.startswith(f"{self._mark_id}_"):  # a killed run's work
                table.beside(id_).delete()
        mark = table.beside(self._mark_id)
        self._marks[table.dataset] = mark.create(
            {"description": f"An unfinished restore of {self._source.name}"}
        )
        return mark

    def _job(self, table: Table) -> str:
        """The same in every run of this restore, until its mark is gone."""
        return job_name(self._mark_id, self._marks[table.dataset]["creationTime"], table)

    def _placing(self, table: Table, work: Table) -> str:
        """An earlier run's job must not count if its table has since been dropped or changed."""
        resumed = self._mark_id in self._existing[table.dataset]
        spent = resumed and has_succeeded(self._bigquery, self._job(table), table.location)
        return job_name(work, "place") if spent else self._job(table)

    def _restore(self, entry: Entry, table: Table) -> int | None:
        if not has_rows(entry.definition):
            table.create(external_table(entry.definition))
            return None
        if fault := self._source.faults.get(entry.name):
            raise ViewvaultError(f"{fault} in the backup. Use another.")
        old = table.find() if table.id in self._existing[table.dataset] else None
        if old and entry.name in self._placed:
            return self._finish(entry, table)
        work = table.beside(f"{self._mark_id}_{secrets.token_hex(8)}")
        try:
            self._source.fill(job_name(work), work, entry)
            self._count(entry, work.get())
            if old:
                return self._overwrite(entry, table, work, old)
            table.copy_from(self._placing(table, work), work)
            return self._finish(entry, table)
        finally:
            work.delete()

    def _overwrite(self, entry: Entry, table: Table, work: Table, old: Json) -> int:
        if "streamingBuffer" in old:
            raise RefusedError(
                "a snapshot would miss the rows being streamed into it. Stop that first."
            )
        if table.has_row_policies() and not work.has_row_policies():
            raise RefusedError(
                "replacing it would remove its row access policies. Restore elsewhere."
            )
        before = table.beside(f"{table.id}_before_restore_{old['lastModifiedTime']}")
        if not before.find():
            before.copy_from(job_name(before, work), table, "SNAPSHOT")
        before.stop_expiry(before.get())
        self.result.notes.append(f"What {table} held is in the snapshot {before}.")
        placed = False
        try:
            table.stop_expiry(old)  # or old partitions would go as they arrive
            table.copy_from(self._placing(table, work), work, over=True)
            placed = True
            return self._finish(entry, table)
        except ViewvaultError:
            if placed:
                table.copy_from(job_name(work, "undo"), before, "RESTORE", over=True)
            table.patch(metadata_patch(old, table.get()) | expiry_patch(expiry_of(old)))
            raise

    def _finish(self, entry: Entry, table: Table) -> int:
        resource = table.get()
        no_expiry = expiry_patch(dict.fromkeys(expiry_of(resource)))
        if patch := metadata_patch(entry.definition, resource) | no_expiry:
            table.patch(patch)
        return self._count(entry, resource)

    def _count(self, entry: Entry, resource: Json) -> int:
        rows = int(resource.get("numRows", 0))
        if self._check_rows and entry.rows not in (None, rows):
            raise ViewvaultError(
                f"it came to {rows:,} rows, but {entry.rows:,} were saved. "
                "Use another backup, or accept it with --skip-row-check."
            )
        return rows

    def _note(self, entry: Entry, table: Table, outcome: int | ViewvaultError | None) -> None:
        result = self.result
        if isinstance(outcome, ViewvaultError):
            kind = RefusedError if isinstance(outcome, RefusedError) else ViewvaultError
            result.problems.append(kind(f"Could not restore {table}: {outcome}"))
            return
        result.rows[str(table)] = outcome
        result.notes += [f"{table}: {note.rstrip('.')}." for note in entry.notes]
        if expiry_of(entry.definition):
            result.notes.append(f"{table}: its expiry was left out, so that it deletes nothing.")
