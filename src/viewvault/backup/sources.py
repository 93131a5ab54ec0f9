"""What a restore reads from: one of our backups, another tool's, or a table's own past."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from viewvault.backup.files import FileStore
from viewvault.backup.manifest import Entry, Manifest
from viewvault.backup.retention import read_runs
from viewvault.backup.store import Place, open_place
from viewvault.backup.tables import Table
from viewvault.errors import InputError, RefusedError
from viewvault.moments import EXAMPLE, read_moment
from viewvault.names import Name, Selection, Space, matches
from viewvault.services.bigquery import BigQuery


@dataclass
class Source:
    name: str
    manifest: Manifest
    entries: list[Entry]
    fill: Callable[[str, Table, Entry], None]
    faults: dict[str, str] = field(default_factory=dict)  # by entry


def find_manifest(place: Place) -> Manifest:
    """A target with no run's name stands for its newest complete backup."""
    store = place.store
    if place.run:
        if manifest := store.manifest(place.run):
            return manifest
        raise RefusedError(
            f"{store.name_of(place.run)} has no manifest: it never finished, or was pruned. "
            f"Choose another from `viewvault backup list {store.address}`."
        )
    complete = [run.manifest for run in read_runs(store) if run.manifest and not run.manifest.gaps]
    if len({manifest.source for manifest in complete}) > 1:
        raise InputError(
            f"{store.address} holds backups of several sources. "
            f"Name one from `viewvault backup list {store.address}`."
        )
    found = complete[-1] if complete else isinstance(store, FileStore) and store.foreign_backup()
    if not found:
        raise InputError(f"There is no complete backup in {store.address}. Check the address.")
    return found


def from_backup(bigquery: BigQuery, address: str, selection: Selection) -> Source:
    place = open_place(address, bigquery)
    store, manifest = place.store, find_manifest(place)
    name = store.name_of(manifest.run).rstrip("/")
    # A bare word may be a table's name as well as a dataset's.
    globs = [".".join(place.inside)] if place.inside else selection.names
    patterns = {glob: (glob,) if "." in glob else (glob, f"*.{glob}") for glob in globs}
    wanted = Selection(sum(patterns.values(), ()), selection.datasets, selection.exclude)
    entries = [entry for entry in manifest.entries if _name(entry.name) in wanted]
    for gap, why in manifest.gaps.items():
        if _name(gap) in wanted and gap not in globs:
            raise RefusedError(
                f"{name} is partial: {gap}: {why}\nName the tables to restore, or --exclude it."
            )
    for glob, pattern in patterns.items() or [("*", ("*",))]:
        if not any(matches(_name(entry.name), pattern) for entry in entries):
            raise InputError(f"Nothing in {name} matches {glob!r}. Give TABLE or DATASET.TABLE.")
    damaged = (
        store.faults([piece for entry in entries for piece in entry.data]) if manifest.run else {}
    )
    faults = {
        e.name: f"{p.name} {damaged[p.name]}" for e in entries for p in e.data if p.name in damaged
    }
    return Source(name, manifest, entries, partial(store.fill, method=manifest.method), faults)


def from_time_travel(bigquery: BigQuery, name: str, when: str) -> Source:
    dataset, _, id_ = name.replace("`", "").rpartition(".")
    if not dataset or "/" in name:
        raise InputError(
            f"--as-of goes back in one table's own past. Give DATASET.TABLE, not {name}."
        )
    if not (moment := read_moment(when)):
        raise InputError(f"--as-of {when}: that is not a time; {EXAMPLE}.")
    if moment > datetime.now(UTC):
        raise InputError(
            f"--as-of {when}: that is in the future. Give the time of day too, in UTC."
        )
    home, millis = bigquery.call("datasets.get", dataset), int(moment.timestamp() * 1000)
    table = Table(bigquery, dataset, id_, home["location"])
    # BigQuery keeps old rows, but no old metadata: today's will have to do, less the schema.
    today = {key: value for key, value in (table.find() or {}).items() if key != "schema"}
    notes = (
        [] if today else ["it was dropped, so its description, labels and partitioning are gone"]
    )
    project, _, dataset = dataset.rpartition(".")
    entry = Entry(
        dataset=dataset, table=id_, definition=today | {"location": table.location}, notes=notes
    )
    manifest = Manifest(
        run="", project=project or bigquery.project, source=name, method="copy", moment=millis
    )
    return Source(
        f"{name}@{millis}",
        manifest,
        [entry],
        lambda job, work, _: work.copy_from(job, table.at(millis)),
    )


def _name(text: str) -> Name:
    dataset, _, id_ = text.partition(".")
    return Name(dataset, id_, Space.TABLE)
