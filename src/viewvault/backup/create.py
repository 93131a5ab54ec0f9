"""Makes one backup."""

from dataclasses import dataclass, field
from functools import partial

from viewvault.backup.definitions import has_rows
from viewvault.backup.manifest import RESTORING, Entry, Manifest, new_run, run_of, series_of
from viewvault.backup.store import Saved, Store
from viewvault.definitions.inventory import Inventory
from viewvault.errors import InputError, RefusedError, ViewvaultError
from viewvault.names import Name, Selection, Space, matches
from viewvault.plain import Json
from viewvault.services.bigquery import BigQuery, id_of
from viewvault.services.jobs import JOBS_AT_ONCE, is_refusal
from viewvault.services.tables import Table
from viewvault.services.transport import ApiError
from viewvault.threads import all_or_error, in_background, side_by_side

_KINDS = "TABLE", "SNAPSHOT", "CLONE", "VIEW", "MATERIALIZED_VIEW", "EXTERNAL"
_STREAMING = "rows in its streaming buffer are not in the backup"


@dataclass
class Created:
    name: str
    manifest: Manifest
    reused: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def create_backup(
    bigquery: BigQuery, selection: Selection, store: Store, *, allow_streaming: bool = False
) -> Created:
    inventory = Inventory(bigquery, selection, routines=False)
    tables = [
        Table(bigquery, dataset, id_, inventory.locations[dataset])
        for (dataset, _), listing in sorted(inventory.listings.items())
        for id_ in sorted(listing)
        if Name(dataset, id_, Space.VIEW) in selection
        and not (store.holds(dataset, id_) or id_.startswith(RESTORING))
    ]
    source = " ".join(
        [*selection.names, *selection.datasets, *(f"-{g}" for g in selection.exclude)]
    )
    if not tables and inventory.problems:
        raise inventory.problems[0]
    if not tables:
        raise InputError(
            f"No table matches {source!r} in {bigquery.project}, or you may not list it. "
            "Give DATASET, DATASET.TABLE or a glob, in its exact letter case."
        )
    run = new_run(bigquery.project, source, store.method)
    get = partial(bigquery.call, "datasets.get", datasetView="METADATA")
    datasets = in_background(lambda: all_or_error(get, {t.dataset for t in tables}, "Reading"))
    moment = store.begin(run, tables[0].location)
    manifest = Manifest(
        run=run, project=bigquery.project, source=source, method=store.method, moment=moment
    )
    manifest.gaps = _unlisted(inventory, selection)
    created = Created(
        store.name_of(run), manifest, notes=[n for n in inventory.notes if "its kind" not in n]
    )
    for dataset in sorted(datasets.result(), key=id_of):
        manifest.datasets[id_of(dataset)] = {k: v for k, v in dataset.items() if k != "access"}

    saver = _Saver(store, manifest)
    for table, entry in side_by_side(saver.save, tables, "Backing up", JOBS_AT_ONCE):
        if isinstance(entry, ViewvaultError):
            manifest.gaps[str(table)] = str(entry)
            continue
        manifest.entries.append(entry)
        if _STREAMING in entry.notes and not allow_streaming:
            manifest.gaps[entry.name] = (
                f"{_STREAMING}. Back it up to gs://, or accept that with --allow-streaming."
            )
        else:
            created.notes += [f"{entry.name}: {note}." for note in entry.notes]
    manifest.entries.sort(key=lambda entry: entry.name)
    reused = [entry for entry in manifest.entries if entry.data and run_of(entry.data[0]) != run]
    created.reused = [entry.name for entry in reused]
    # They were whole when the run began, which may be hours ago.
    for name, fault in store.damage(reused).items():
        manifest.gaps[name] = f"{fault}, and this backup reuses it. Run again."
    manifest.gaps = dict(sorted(manifest.gaps.items()))
    store.finish(manifest)
    return created


def _unlisted(inventory: Inventory, selection: Selection) -> dict[str, str]:
    gaps = {f"listing {i}": str(problem) for i, problem in enumerate(inventory.problems, 1)}
    found = {Name(dataset) for dataset in inventory.locations}
    found.update(Name(d, id_) for (d, _), ids in inventory.listings.items() for id_ in ids)
    for glob in selection.names:
        if not any(matches(name, (glob,)) for name in found):
            gaps[glob] = (
                "nothing matches it, or you may not list it. Check the name, and that `dataset` "
                "and `exclude` let it through."
            )
    return gaps


class _Saver:
    def __init__(self, store: Store, manifest: Manifest) -> None:
        self._store, self._run, self._moment = store, manifest.run, manifest.moment
        self._earlier = _intact_entries(store, manifest)

    def save(self, table: Table) -> Entry:
        definition = table.get()
        entry = Entry(dataset=table.dataset, table=table.id, definition=definition)
        if (kind := definition.get("type")) not in _KINDS:
            raise ViewvaultError(f"its kind, {kind}, cannot be saved. Leave it out with --exclude.")
        if kind == "EXTERNAL":
            entry.notes.append("it is external, so only its definition is saved")
        elif has_rows(definition):
            if why := self._store.obstacle(table, definition):
                raise ViewvaultError(
                    f"{why}. Back it up to another target, or leave it out with --exclude."
                )
            entry.data, entry.rows, entry.converted = self._rows(table, entry)
        entry.documents = self._store.describe(self._run, entry)
        return entry

    def _rows(self, table: Table, entry: Entry) -> Saved:
        """A table that holds still is as it was at the run's moment, with no need to go back."""
        store, definition = self._store, entry.definition
        streaming = "streamingBuffer" in definition
        if int(definition["lastModifiedTime"]) <= self._moment and not streaming:
            earlier = self._earlier.get(entry.name)
            entry.reusable = True
            same = earlier and _version(earlier.definition) == _version(definition)
            if earlier and same and _has_no_policies(table):
                return Saved(earlier.data, earlier.rows or 0, earlier.converted)
            saved = store.save(self._run, table, definition, None, quiet=True)
            if _version(table.get()) == _version(definition):
                return saved
            entry.reusable = False
            for piece in saved.data:
                store.delete(piece.name)
        try:
            saved = store.save(self._run, table, definition, self._moment, quiet=False)
        except ApiError as error:
            if not is_refusal(error):
                raise
            entry.at_moment, entry.definition = False, table.get()
            entry.notes.append(f"it is from later than the rest: {str(error).rstrip('.')}")
            saved = store.save(self._run, table, entry.definition, None, quiet=False)
        streaming = streaming or "streamingBuffer" in entry.definition
        if streaming and not saved.converted:  # only a query reads the buffer
            entry.notes.append(_STREAMING)
        return saved


def _intact_entries(store: Store, manifest: Manifest) -> dict[str, Entry]:
    """The last backup of the same source, less whatever of it has since been damaged."""
    for run in reversed(store.runs()):
        try:
            last = series_of(run) == series_of(manifest.run) and store.manifest(run)
        except (InputError, RefusedError):
            continue
        if last and (last.project, last.method) == (manifest.project, manifest.method):
            damaged = store.damage(last.entries)
            return {e.name: e for e in last.entries if e.reusable and e.name not in damaged}
    return {}


def _has_no_policies(table: Table) -> bool:
    """A copy carries the row access policies, which can change while the table's time does not."""
    try:
        return not table.has_row_policies
    except ApiError:
        return False


def _version(table: Json) -> list[object]:
    return [
        table.get(key) for key in ("creationTime", "lastModifiedTime", "numRows", "streamingBuffer")
    ]
