"""Each object's earlier versions, from one pass over the git log."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from viewvault.definitions.files.documents import Document, read_document
from viewvault.definitions.files.paths import shortened
from viewvault.definitions.files.tree import Blob, Stored, read_files
from viewvault.definitions.folder_log import Entry, folder_log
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

    def removed_since(self, time: int) -> dict[Name, str]:
        """The objects whose files went, each with the commit that removed them."""
        newest = ((name, versions[-1]) for name, versions in self._versions.items())
        return {name: one.commit for name, one in newest if not one.stored and one.time >= time}

    @cached_property
    def former_folders(self) -> dict[str, set[Name]]:
        """The prefixes that it was moved from, the latest first, each with what came from there."""
        folders: dict[str, set[Name]] = {}
        for entry in (entry for entry in reversed(self._log) if entry.prefix != self._prefix):
            folders.setdefault(entry.prefix, set()).update(change.name for change in entry.changes)
        return folders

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
    def _log(self) -> list[Entry]:
        return folder_log(self._deepened, self._tip, self._prefix) if self._tip else []

    @cached_property
    def _versions(self) -> dict[Name, list[Version]]:
        versions: dict[Name, list[Version]] = {}
        for commit, _, changes in self._log:
            changed: dict[Name, Stored] = {}
            # Deletions go first: a file may only have moved, or have had its name respelled.
            for name, role, path, blob in sorted(changes, key=lambda change: bool(change.blob)):
                if name.space is Space.TABLE:
                    continue
                before = versions[name][-1].stored if name in versions else {}
                stored = changed.setdefault(name, dict(before))
                if blob:
                    stored[role] = Blob(path, blob)
                else:
                    stored.pop(role, None)
            for name, stored in changed.items():
                versions.setdefault(name, []).append(Version(commit.id, commit.time, stored))
        return versions
