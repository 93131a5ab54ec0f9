"""Each object's earlier versions, from one pass over the git log."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from viewvault.definitions.files.documents import Document, read_document
from viewvault.definitions.files.paths import read_path, shortened
from viewvault.definitions.files.tree import Blob, Stored, read_files
from viewvault.errors import InputError
from viewvault.names import Name, Space
from viewvault.services.git import Repository


class Version(NamedTuple):
    commit: str
    time: int
    stored: Stored


class History:
    """A shallow clone is deepened, but only once something asks."""

    def __init__(self, repository: Repository, tip: str | None, prefix: str) -> None:
        self._repository, self._tip, self._prefix = repository, tip, prefix
        self._newer: dict[str, set[str] | None] = {}
        self._contained: dict[str, bool] = {}

    def versions(self, name: Name) -> list[Version]:
        """Newest first."""
        return self._versions.get(shortened(name), [])[::-1]

    def since(self, name: Name, commit: str, time: int) -> list[Version]:
        """The versions that this commit did not have. If it is not to be had, go by its date."""
        versions, repository = self.versions(name), self._repository
        if versions and commit not in self._newer:
            listed = repository.ask("rev-list", str(self._tip), f"^{commit}") if commit else None
            self._newer[commit] = None if listed is None else set(listed.split())
        newer = self._newer.get(commit)
        return [v for v in versions if (v.time >= time if newer is None else v.commit in newer)]

    def contains(self, commit: str) -> bool:
        if commit not in self._contained:
            self._contained[commit] = bool(
                commit and self._tip and self._deepened.is_ancestor(commit, self._tip)
            )
        return self._contained[commit]

    def documents(self, name: Name, versions: list[Version]) -> Iterator[Document]:
        """Read these versions, passing over any that was committed broken."""
        for version in versions:
            files = read_files(version.stored, lambda blob: self._repository.read(blob.id))
            try:
                yield read_document(name, files) if files else Document()
            except InputError:
                continue

    @cached_property
    def _deepened(self) -> Repository:
        self._repository.deepen()
        return self._repository

    @cached_property
    def _versions(self) -> dict[Name, list[Version]]:
        versions: dict[Name, list[Version]] = {}
        for commit in self._deepened.log(self._tip, self._prefix or ".") if self._tip else ():
            changed: dict[Name, Stored] = {}
            # Deletions go first: a file may only have moved to another spelling of its name.
            for path, blob in sorted(commit.changes.items(), key=lambda item: bool(item[1])):
                found = read_path(path.removeprefix(self._prefix))
                if not found or found[0].space is Space.TABLE:
                    continue
                name, role = shortened(found[0]), found[1]
                before = versions[name][-1].stored if name in versions else {}
                stored = changed.setdefault(name, dict(before))
                if blob:
                    stored[role] = Blob(path, blob)
                else:
                    stored.pop(role, None)
            for name, stored in changed.items():
                versions.setdefault(name, []).append(Version(commit.id, commit.time, stored))
        return versions
