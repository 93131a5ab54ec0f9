"""Brings definitions back from git's history, and then has git agree."""

import glob
import time
from contextlib import suppress
from dataclasses import dataclass

from viewvault.definitions.apply.checks import Checks
from viewvault.definitions.apply.grants import grantee, is_grant
from viewvault.definitions.apply.plan import PlanOptions, add_step, forced_keys
from viewvault.definitions.apply.run import Applied, completed, now
from viewvault.definitions.apply.steps import Plan
from viewvault.definitions.apply.versions import Found, Versions
from viewvault.definitions.comparison import Comparison, Pair
from viewvault.definitions.delivery import Mode
from viewvault.definitions.export import Exported, ExportOptions, export
from viewvault.definitions.model import Fields, group_of
from viewvault.definitions.reads import reads
from viewvault.errors import InputError, RefusedError
from viewvault.names import Name, Space, matches

_LATELY = 14 * 86_400  # seconds
_FEW_NAMES = 10


@dataclass
class Restore:
    checks: Checks
    commit: str
    found: dict[Name, Found]


def plan_restore(comparison: Comparison, point: str | None) -> Restore:
    versions = Versions(comparison, point)
    found = _asked_for(comparison, versions)
    _add_missing_dependencies(comparison, versions, found)
    for name, one in found.items():
        comparison.check_project(name, one.document)
    grants = _grants(comparison, found)
    pairs, plan = comparison.also(sorted(found.keys() | grants.keys())), Plan()
    for pair in pairs:
        if pair.name in found:
            wanted = found[pair.name].document.fields | grants.get(pair.name, {})
            # It deletes nothing, and so takes nobody's access away.
            keys = [k for k in forced_keys(pair, wanted) if k in wanted or not _is_access(k)]
        else:
            wanted = grants[pair.name] if pair.live.fields else {}
            keys = sorted(wanted.keys() - pair.theirs.keys())
        add_step(plan, pair, wanted, keys, now())
    for step in plan.steps:
        if step.name in found and (commit := found[step.name].commit) != versions.commit:
            step.notes.append(f"From commit {commit[:10]}.")
        _check_unedited(comparison, step.pair, found)
    plan.notes += [] if point or comparison.workspace.remap else _left_out(comparison, found)
    # On a bad day the old version is wanted back, whatever has come to rely on the new one.
    checks = completed(comparison, pairs, plan, PlanOptions(allow_breaking=True))
    return Restore(checks, versions.commit, found)


def commit_restored(restore: Restore, applied: Applied, mode: Mode) -> Exported:
    """Export what is now as it was asked for, reusing the old files where they still say it."""
    checks, done = restore.checks, {step.name for step in applied.done}
    left = {step.name for step in checks.plan.steps}.union(checks.plan.withdrawn) - done
    names = [
        name
        for name, pair in checks.pairs.items()
        if name in done or (name in restore.found and pair.theirs)
    ]
    originals = {
        name: restore.found[name].files if name in restore.found else {}
        for name in names
        if name not in left
    }
    return export(checks.comparison, ExportOptions(mode, restored=originals))


def _asked_for(comparison: Comparison, versions: Versions) -> dict[Name, Found]:
    selection, inventory = comparison.selection, comparison.inventory
    if versions.tree.problems:
        raise InputError("\n".join(map(str, versions.tree.problems)))
    names = {n for n in versions.tree.objects if n.space is not Space.TABLE and n in selection}
    found = {
        name: one for name in names if versions.tree.has(name) and (one := versions.last(name))
    }
    for pattern in filter(_is_exact, selection.names):
        dataset, _, id_ = pattern.partition(".")
        inventory.look_for([dataset])
        candidates = [Name(dataset, id_, space) for space in (Space.VIEW, Space.ROUTINE)]
        searching = not found.keys() & candidates
        for name in filter(selection.__contains__, candidates):
            newer = versions.last_live(name) if inventory.is_absent(name) else None
            if one := newer or (versions.last(name) if searching else None):
                found[name] = one
    if not (selection.names or comparison.state.records):
        versions.tree.check_remap()
    for pattern in selection.names or ["*"]:
        if any(matches(name, (pattern,)) for name in found):
            continue
        where = f"Nothing matches {pattern!r} in commit {versions.commit[:10]}"
        if _is_exact(pattern):
            raise InputError(f"{where}, or before it. Check the name and its letter case.")
        raise InputError(
            f"{where}. Only an exact DATASET.NAME is looked for further back; for more, give an "
            "earlier --at."
        )
    return found


def _is_exact(pattern: str) -> bool:
    return bool(pattern.partition(".")[2]) and not glob.has_magic(pattern)


def _left_out(comparison: Comparison, found: dict[Name, Found]) -> list[str]:
    """An export may have recorded the damage already, and then HEAD is not the place to go to."""
    removed = comparison.workspace.history.removed_since(int(time.time()) - _LATELY)
    gone = sorted(n for n in removed.keys() - found if n.id and n in comparison.selection)
    if not (gone := [name for name in gone if not comparison.inventory.item(name)]):
        return []
    names = ", ".join(map(str, gone[:_FEW_NAMES])) + ", …" * (len(gone) > _FEW_NAMES)
    return [
        f"Not restored, as their files were removed lately: {names}. Name them, or go back "
        f"further, as with --at {removed[gone[0]][:10]}~1."
    ]


def _add_missing_dependencies(
    comparison: Comparison, versions: Versions, found: dict[Name, Found]
) -> None:
    visited, edge = set(found), {name: one.document for name, one in found.items()}
    while edge:
        needed = {Name(name.dataset) for name in edge}
        needed = needed.union(*(reads(one.fields, comparison.project) for one in edge.values()))
        needed = {name for name in needed - visited if comparison.selection.may_touch(name)}
        visited |= needed
        comparison.inventory.look_for(name.dataset for name in needed)
        edge = {}
        for name in sorted(needed):
            missing = comparison.inventory.is_absent(name) and not comparison.inventory.item(name)
            # One that exists stays as it is, but may itself lack something.
            if missing and (one := versions.last(name)):
                found[name], edge[name] = one, one.document
            elif not missing and versions.tree.has(name):
                with suppress(InputError):
                    edge[name] = versions.tree.document(name)


def _grants(comparison: Comparison, found: dict[Name, Found]) -> dict[Name, Fields]:
    """For each dataset, how it authorized the missing objects when they were last in the files."""
    grants: dict[Name, Fields] = {}
    comparison.inventory.look_for(name.dataset for name in found)
    for name, one in found.items():
        if not comparison.inventory.is_absent(name):
            continue
        for read in reads(one.document.fields, comparison.project):
            if comparison.selection.may_touch(source := Name(read.dataset)):
                fields = comparison.workspace.tree_at(one.commit).document(source).fields
                for key in filter(is_grant, fields):
                    if grantee(key, comparison.project) == name:
                        grants.setdefault(source, {})[key] = True
    return grants


def _is_access(key: str) -> bool:
    return is_grant(key) or group_of(key) == "iam"


def _check_unedited(comparison: Comparison, pair: Pair, found: dict[Name, Found]) -> None:
    workspace = comparison.workspace
    if not workspace.remap and pair.name in found and (edited := workspace.edited_files(pair.name)):
        raise RefusedError(
            f"{edited[0]}: it has uncommitted edits, which the restored version would replace. "
            "Commit or stash them, then run again."
        )
