"""The commits that changed a views folder, followed through any move of the whole folder."""

from collections import Counter
from typing import NamedTuple

from viewvault.definitions.files.paths import Role, read_path, shortened
from viewvault.names import Name
from viewvault.services.git import Commit, Repository


class Change(NamedTuple):
    name: Name  # as its path alone tells it
    role: Role
    path: str
    blob: str | None  # None if the file was deleted


class Entry(NamedTuple):
    commit: Commit
    prefix: str  # where the folder then was
    changes: list[Change]


def folder_log(repository: Repository, tip: str, prefix: str) -> list[Entry]:
    """Oldest first."""
    log = [Entry(one, prefix, _changes(one, prefix)) for one in repository.log(tip, prefix or ".")]
    start, present = 0, set[str]()
    for i, entry in enumerate(log):
        start = i if entry.changes and not present else start
        present |= {change.path for change in entry.changes}
        present -= {change.path for change in entry.changes if not change.blob}
    if not log or (former := _moved_from(repository, log[start])) is None:
        return log
    *earlier, departure = folder_log(repository, log[start].commit.id, former)
    log[start].changes.extend(departure.changes)
    return earlier + log[start:]


def _changes(commit: Commit, prefix: str) -> list[Change]:
    return [
        Change(shortened(found[0]), found[1], path, blob)
        for path, blob in commit.changes.items()
        if (found := read_path(path.removeprefix(prefix)))
    ]


def _moved_from(repository: Repository, arrival: Entry) -> str | None:
    """The folder that lost the files which this one gained, if it was left with none."""
    gained = {change.path.removeprefix(arrival.prefix) for change in arrival.changes if change.blob}
    sources = Counter(
        path.removesuffix(tail)
        for path in repository.deleted_by(arrival.commit.id)
        for depth in (2, 3)  # a view's path, and a routine's or a table's
        if (tail := "/".join(path.split("/")[-depth:])) in gained
    )
    for former, _ in sources.most_common(1):
        left = repository.blobs(arrival.commit.id, former or ".")
        if not any(read_path(path.removeprefix(former)) for path in left):
            return former
    return None
