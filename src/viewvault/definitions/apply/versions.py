"""Finds the version of each object that a restore brings back."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

from viewvault.definitions.comparison import Comparison
from viewvault.definitions.files.documents import Document, File, read_document
from viewvault.definitions.files.paths import Role, roles
from viewvault.definitions.files.tree import read_files
from viewvault.definitions.history import History
from viewvault.errors import InputError
from viewvault.moments import EXAMPLE, read_moment
from viewvault.names import Name
from viewvault.services.git import Repository


class Found(NamedTuple):
    document: Document
    files: dict[Role, File]
    commit: str  # the last one that held it


def find_commit(repository: Repository, point: str | None) -> str:
    """A commit, a tag, a branch, or the last commit up to a time or the end of a day, in UTC."""
    if commit := repository.resolve(point or "HEAD"):
        return commit
    if not (point and repository.resolve("HEAD")):
        raise InputError(
            "There is no commit to restore from. Run `viewvault export --commit` first."
        )
    repository.deepen()
    if commit := repository.resolve(point) or repository.fetch_named(point):
        return commit
    if not (moment := read_moment(point)):
        raise InputError(
            f"--at {point}: there is no such commit, tag or branch. For a date, {EXAMPLE}."
        )
    limit = int(moment.timestamp())
    if commit := repository.text("rev-list", "-1", "--first-parent", f"--min-age={limit}", "HEAD"):
        return commit
    raise InputError(f"--at {point}: the history starts after that. Give a later date.")


@contextmanager
def _in_commit(commit: str) -> Iterator[None]:
    """The file at fault need not be the one in the work tree, if that has one at all."""
    try:
        yield
    except InputError as error:
        raise InputError(
            f"{error} That is the file in commit {commit[:10]}. Choose another version with --at, "
            f"such as --at {commit[:10]}~1."
        ) from None


class Versions:
    def __init__(self, comparison: Comparison, point: str | None) -> None:
        self._comparison, workspace = comparison, comparison.workspace
        self.commit = find_commit(workspace.repository, point)
        self.tree = workspace.tree_at(self.commit)
        # What never reached the files, such as a view that came and went, is on the state branch.
        self._saved = None if point or workspace.remap else comparison.state.tip
        self._histories = [
            History(workspace.repository, self.commit, self.tree.prefix),
            History(workspace.repository, self._saved, workspace.prefix),
        ]

    def last(self, name: Name) -> Found | None:
        """The object's files at the restore's point, or else the last ones before it."""
        if self.tree.has(name):
            with _in_commit(self.commit):
                return Found(self.tree.document(name), self.tree.files(name), self.commit)
        workspace = self._comparison.workspace
        original = workspace.remap.original(name)
        for history in self._histories:
            for removal, version in pairwise(history.versions(original)):
                if roles(name)[0] in version.stored:
                    files = read_files(version.stored, lambda b: workspace.repository.read(b.id))
                    last_commit = str(workspace.repository.resolve(f"{removal.commit}^"))
                    with _in_commit(last_commit):
                        document = workspace.remap.document(read_document(original, files))
                    return Found(document, files, last_commit)
        return self.last_live(name)

    def last_live(self, name: Name) -> Found | None:
        """What BigQuery last held, if an export saved it while the files could not take it."""
        files = self._comparison.state.copy(name) if self._saved else {}
        return Found(read_document(name, files), files, str(self._saved)) if files else None
