"""Looks names up in a views folder, reading only the files that are asked about. Needs no git."""

import os
from functools import cached_property
from pathlib import Path

from viewvault import yamlfile
from viewvault.definitions.files import folder
from viewvault.definitions.files.paths import read_path, shortened
from viewvault.definitions.files.tables import table_name
from viewvault.definitions.files.tree import Tree
from viewvault.definitions.remap import Remap
from viewvault.errors import InputError
from viewvault.names import Name, Space
from viewvault.sensors.model import Address, Found, Kind
from viewvault.sensors.reading import read_definition

_KINDS = {
    "EXTERNAL": Kind.EXTERNAL,
    "VIEW": Kind.FOREIGN_VIEW,
    "MATERIALIZED VIEW": Kind.FOREIGN_VIEW,
}


class Files:
    def __init__(self, directory: Path, project: str) -> None:
        self.directory, self.project = directory, project
        self._trees: dict[str, Tree] = {}

    def trees(self) -> list[Tree]:
        return [self._tree(dataset) for dataset in self._folders]

    def find(self, address: Address) -> Found:
        foreign = address.project not in ("", self.project)
        # With no project given, the folder's own datasets may be in any.
        homes = [address.container] * foreign + [address.dataset] * (not (foreign and self.project))
        for dataset in homes:
            if found := self._table(address, dataset):
                return self._definition(address) or found
        location = self._settings(homes[-1]).get("location")
        return self._definition(address) or Found(address, Kind.UNKNOWN, location)

    def _definition(self, address: Address) -> Found | None:
        space = Space.ROUTINE if address.is_routine else Space.VIEW
        tree, name = self._tree(address.dataset), Name(address.dataset, address.id, space)
        if not (path := tree.path(name := self._as_defined(name))):
            return None
        document = tree.document(name)
        if address.project not in ("", self.project, document.project):
            if self.project or document.project:
                return None
            raise InputError(f"{path}: it may or may not define {address}. Give --project.")
        project = address.project or document.project or ""
        reads = read_definition(document.fields, project, path, document.line)
        return Found(address._replace(id=name.id), Kind.DEFINITION, reads=reads)

    def _table(self, address: Address, dataset: str) -> Found | None:
        tree, name = self._tree(dataset), self._as_defined(Name(dataset, address.id, Space.TABLE))
        if address.is_routine or not (file := tree.files(table_name(name)).get("yml")):
            return None
        kind = _KINDS.get(str(yamlfile.load(file.content, file.path).get("type")), Kind.TABLE)
        return Found(address._replace(id=name.id), kind, self._settings(dataset).get("location"))

    def _as_defined(self, name: Name) -> Name:
        tree = self._tree(name.dataset)
        if tree.has(name) or not self._settings(name.dataset).get("is_case_insensitive"):
            return name
        alike = (
            n for n in tree.objects if n.space is name.space and n.id.lower() == name.id.lower()
        )
        return next(alike, name)

    def _settings(self, dataset: str) -> dict[str, str]:
        return self._tree(dataset).document(Name(dataset)).fields

    def _tree(self, dataset: str) -> Tree:
        """One dataset's files. Nothing here compares contents, so they go without ids."""
        key = shortened(Name(dataset)).dataset
        if key not in self._trees:
            paths = [
                f"{parent}/{file}".replace(os.sep, "/")
                for top in self._folders.get(key, [])
                for parent, _, files in os.walk(self._prefix + top)
                for file in sorted(files)
                if not file.startswith(".")
            ]
            blobs = dict.fromkeys(paths, "")
            self._trees[key] = Tree(
                self._prefix, blobs, lambda blob: folder.read(blob.path, blob.path), Remap()
            )
        return self._trees[key]

    @cached_property
    def _prefix(self) -> str:
        path, here = self.directory.absolute(), Path.cwd()
        return f"{(path.relative_to(here) if path.is_relative_to(here) else path).as_posix()}/"

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for entry in sorted(self.directory.glob("[!.]*/")):
            if found := read_path(f"{entry.name}/dataset.yml"):
                folders.setdefault(found[0].dataset, []).append(entry.name)
        return folders
