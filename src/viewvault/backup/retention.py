"""Lists backups, and decides which to keep."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from viewvault.backup.manifest import Manifest, run_of, series_of, start_of
from viewvault.backup.store import Store
from viewvault.errors import InputError, RefusedError, ViewvaultError
from viewvault.threads import side_by_side

# BigQuery ends any job after six hours; an unfinished run is given well over that.
_ABANDONED_AFTER = timedelta(days=2)


class Run(NamedTuple):
    id: str
    manifest: Manifest | None
    unreadable: ViewvaultError | None = None
    lends: bool = False  # other backups use what it wrote

    @property
    def status(self) -> str:
        if self.manifest:
            return "partial" if self.manifest.gaps else "complete"
        return "unreadable" if self.unreadable else "pruned" if self.lends else "unfinished"

    @property
    def time(self) -> datetime:
        return self.manifest.time if self.manifest else start_of(self.id)


class Policy(NamedTuple):
    daily: int
    weekly: int
    monthly: int


@dataclass
class Pruning:
    keep: dict[str, str] = field(default_factory=dict)  # and why
    remove: list[str] = field(default_factory=list)
    # In this order, so that a run stops looking complete first and stays known as ours to the last.
    stages: tuple[list[str], list[str], list[str]] = field(default_factory=lambda: ([], [], []))


def read_runs(store: Store) -> list[Run]:
    """Oldest first."""
    runs = []
    for id_, found in side_by_side(store.manifest, store.runs(), "Reading manifests"):
        if isinstance(found, InputError | RefusedError):
            runs.append(Run(id_, None, found))
        elif isinstance(found, ViewvaultError):
            raise found
        else:
            runs.append(Run(id_, found))
    lenders = {run_of(piece) for run in runs if run.manifest for piece in run.manifest.pieces}
    return sorted((run._replace(lends=run.id in lenders) for run in runs), key=lambda run: run.time)


def plan_pruning(store: Store, policy: Policy, now: datetime) -> Pruning:
    runs, plan = read_runs(store), Pruning()
    if not runs:
        raise InputError(f"There is no backup in {store.address}. Check the address.")
    if unreadable := next((run.unreadable for run in runs if run.unreadable), None):
        raise RefusedError(f"Nothing was pruned, as one backup's files are not known. {unreadable}")
    manifests = {run.id: run.manifest for run in reversed(runs) if run.manifest}
    faults = store.faults([piece for manifest in manifests.values() for piece in manifest.pieces])
    series: dict[object, dict[str, Manifest]] = defaultdict(dict)
    for id_, manifest in manifests.items():
        series[manifest.project, manifest.source, manifest.method][id_] = manifest
    for backups in series.values():
        plan.keep |= _kept(backups, faults, policy)
    for run in runs:
        if run.status == "unfinished" and now - run.time < _ABANDONED_AFTER:
            plan.keep[run.id] = "may still be running"
            earlier = (i for i in manifests if series_of(i) == series_of(run.id) and i < run.id)
            if last := max(earlier, default=None):
                plan.keep.setdefault(last, "a running backup may reuse its files")
    used = {p.name for id_ in plan.keep.keys() & manifests for p in manifests[id_].pieces}
    for run in runs:
        if run.id in plan.keep:
            continue
        manifest_files, pieces, mark = store.contents(run.id)
        unused = [name for name in pieces if name not in used]
        names = manifest_files, unused, [mark] if mark and unused == pieces else []
        plan.remove += [run.id] * any(names)
        for stage, more in zip(plan.stages, names, strict=True):
            stage += more
    return plan


def prune(store: Store, plan: Pruning) -> list[ViewvaultError]:
    for names in plan.stages:
        results = side_by_side(store.delete, names, "Deleting")
        if errors := [
            ViewvaultError(f"Could not delete {name}: {error}") for name, error in results if error
        ]:
            return errors
    return []


def _kept(backups: dict[str, Manifest], faults: dict[str, str], policy: Policy) -> dict[str, str]:
    """Of one source's backups, newest first: the best of each of so many days, weeks and months."""
    good = {
        run
        for run, manifest in backups.items()
        if not manifest.gaps and not any(piece.name in faults for piece in manifest.pieces)
    }
    keep: dict[str, str] = {}
    for run in backups:
        keep[run] = "the newest good backup" if run in good else "newer than any good backup"
        if run in good:
            break
    for word, count, period in zip(policy._fields, policy, ("%F", "%G-%V", "%Y-%m"), strict=True):
        periods = defaultdict(list)
        for run, manifest in backups.items():
            periods[manifest.time.strftime(period)].append(run)
        # A flawed backup is kept where its period has no other, but takes no good one's place.
        for runs in periods.values():
            if count > 0:
                keep.setdefault(best := max(runs, key=good.__contains__), word)
                count -= best in good
    return keep
