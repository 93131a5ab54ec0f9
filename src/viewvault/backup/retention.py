"""Lists backups, and decides which to keep."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from viewvault.backup.manifest import Manifest, start_of
from viewvault.backup.store import Store
from viewvault.errors import InputError, RefusedError, ViewvaultError
from viewvault.services.transport import side_by_side

# BigQuery ends any job after six hours; an unfinished run is given well over that.
_ABANDONED_AFTER = timedelta(days=2)


class Run(NamedTuple):
    id: str
    manifest: Manifest | None
    unreadable: ViewvaultError | None = None

    @property
    def status(self) -> str:
        if self.manifest:
            return "partial" if self.manifest.gaps else "complete"
        return "unreadable" if self.unreadable else "unfinished"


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
    return sorted(runs, key=lambda run: run.manifest.time if run.manifest else start_of(run.id))


def plan_pruning(store: Store, policy: Policy, now: datetime) -> Pruning:
    runs, plan = read_runs(store), Pruning()
    if unreadable := next((run.unreadable for run in runs if run.unreadable), None):
        raise RefusedError(f"Nothing was pruned, as one backup's files are not known. {unreadable}")
    series = defaultdict(list)
    for run in reversed(runs):
        if run.manifest:
            series[run.manifest.project, run.manifest.source, run.manifest.method].append(
                run.manifest
            )
    for manifests in series.values():
        plan.keep |= _kept(store, manifests, policy)
    used = {
        p.name for run in runs if run.manifest and run.id in plan.keep for p in run.manifest.pieces
    }
    for run in runs:
        if run.id in plan.keep:
            continue
        manifest, pieces, mark = store.contents(run.id)
        emptied = any(name in used for name in pieces)
        if not (run.manifest or emptied) and now - start_of(run.id) < _ABANDONED_AFTER:
            plan.keep[run.id] = "may still be running"
            continue
        unused = [name for name in pieces if name not in used]
        names = manifest, unused, [mark] if mark and not emptied else []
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


def _kept(store: Store, manifests: list[Manifest], policy: Policy) -> dict[str, str]:
    """Of one source's backups, newest first: the last of each of so many days, weeks and months."""
    keep: dict[str, str] = {}
    complete = [manifest for manifest in manifests if not manifest.gaps]
    good = next((manifest for manifest in complete if not store.faults(manifest.pieces)), None)
    for manifest in manifests[: manifests.index(good) if good else None]:
        keep[manifest.run] = "newer than any good backup"
    if good:
        keep[good.run] = "the newest good backup"
    for word, count, period in zip(policy._fields, policy, ("%F", "%G-%V", "%Y-%m"), strict=True):
        latest: dict[str, str] = {}
        for manifest in complete:
            latest.setdefault(manifest.time.strftime(period), manifest.run)
        for run in list(latest.values())[:count]:
            keep.setdefault(run, word)
    return keep
