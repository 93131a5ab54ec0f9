"""Restores one table. It is built and checked under another name, and takes its own in one job."""

from collections.abc import Callable
from dataclasses import dataclass

from viewvault.backup.definitions import metadata_patch
from viewvault.backup.manifest import Entry
from viewvault.errors import RefusedError, ViewvaultError
from viewvault.plain import Json
from viewvault.services.jobs import succeeded_at
from viewvault.services.tables import Table, expiry_of, expiry_patch, job_name, partitioning_of

_FOR_EVER = str(10_000 * 365 * 86_400_000)


@dataclass
class Placing:
    entry: Entry
    table: Table
    work: Table
    check_rows: bool
    note: Callable[[str], None]

    def create(self, job: str) -> int:
        self._make_ready()
        self.table.copy_from(job, self.work)
        try:
            return self.finish()
        except ViewvaultError:
            self.table.delete()  # under its own name, it would be taken for restored
            raise

    def replace(self, old: Json) -> int:
        table, work = self.table, self.work
        built = work.get()
        if partitioning_of(built) != partitioning_of(old):
            raise RefusedError(
                "it is partitioned in another way now. Drop it, or restore elsewhere."
            )
        if table.has_row_policies and not work.has_row_policies:
            raise RefusedError(
                "replacing it would remove its row access policies. Restore elsewhere."
            )
        saved = (self.entry.definition.get("schema") or built["schema"])["fields"]
        if (fields := _tagged(saved, old.get("schema", {}).get("fields", []))) != saved:
            self.entry.definition["schema"] = {"fields": fields}
        self._make_ready()
        before, job = self._snapshot(old), job_name(work, "place")
        try:
            table.stop_expiry(old)  # or old partitions would go as they arrive
            table.copy_from(job, work, over=True)
            return self.finish()
        except ViewvaultError as error:
            try:
                self._undo(job, before, old)
            except ViewvaultError as second:
                raise ViewvaultError(
                    f"{error} It may have been overwritten, and could not be put back: {second} "
                    f"Run again, or restore the snapshot {before}."
                ) from None
            raise

    def finish(self) -> int:
        """A copy job carries only some of a table's metadata, and may give it an expiry."""
        return self._amend(self.table, None)

    def _make_ready(self) -> None:
        # A new table with no partition expiry of its own is given the dataset's, and loses rows.
        exposed = "timePartitioning" in self.entry.definition and self.work.default_lifetime()
        self._amend(self.work, _FOR_EVER if exposed else None)

    def _amend(self, table: Table, lifetime: str | None) -> int:
        resource = table.get()
        rows, saved = int(resource.get("numRows", 0)), self.entry.rows
        if self.check_rows and saved not in (None, rows):
            raise ViewvaultError(
                f"it came to {rows:,} rows, but {saved:,} were saved. "
                "Use another backup, or accept it with --skip-row-check."
            )
        expiry = dict.fromkeys(expiry_of(resource)) | ({"partitions": lifetime} if lifetime else {})
        patch = metadata_patch(self.entry.definition, resource) | expiry_patch(expiry, resource)
        if patch:
            table.patch(patch)
        return rows

    def _snapshot(self, old: Json) -> Table:
        table = self.table
        before = table.beside(f"{snapshot_prefix(table)}{old['lastModifiedTime']}")
        if not (taken := before.find()):
            before.copy_from(job_name(before, self.work), table, "SNAPSHOT")
        held, now = before.stop_expiry(before.get()), table.get()
        if "streamingBuffer" in now or now["lastModifiedTime"] != old["lastModifiedTime"]:
            why = "it is being written to, so a snapshot would miss rows. Stop that first."
        elif held["numRows"] != now["numRows"]:
            why = "a snapshot of it loses rows. Lift the dataset's default partition expiry."
        else:
            self.note(f"What {table} held is in the snapshot {before}.")
            return before
        if not taken:
            before.delete()
        raise RefusedError(why)

    def _undo(self, job: str, before: Table, old: Json) -> None:
        """A job that we lost sight of may still succeed, so BigQuery is asked."""
        table = self.table
        if succeeded_at(table.bigquery, job, table.location):
            table.copy_from(f"{job}_undo", before, "RESTORE", over=True)
        now = table.get()
        if patch := metadata_patch(old, now) | expiry_patch(expiry_of(old), now):
            table.patch(patch)


def snapshot_prefix(table: Table) -> str:
    return f"{table.id}_before_restore_"


def _tagged(fields: list[Json], live: list[Json]) -> list[Json]:
    """A column that was protected after the backup stays protected."""
    twins, result = {field["name"].lower(): field for field in live}, []
    for field in fields:
        twin = twins.get(field["name"].lower(), {})
        kept = {"policyTags": twin["policyTags"]} if twin.get("policyTags", {}).get("names") else {}
        if "fields" in field:
            kept["fields"] = _tagged(field["fields"], twin.get("fields", []))
        result.append(field | kept)
    return result
