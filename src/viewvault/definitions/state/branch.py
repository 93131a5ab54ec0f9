"""The state branch: each object's record, and the live definitions that the files do not hold."""

import json
from collections.abc import Mapping
from dataclasses import replace

from viewvault.definitions.files.documents import Contents, File
from viewvault.definitions.files.paths import Role, Stems, escape, roles, shortened
from viewvault.definitions.folder_log import holds_definitions
from viewvault.definitions.state.record import Record
from viewvault.definitions.workspace import Workspace
from viewvault.errors import RefusedError
from viewvault.names import Name, Space
from viewvault.services.git import BehindError

FORMAT = b"1\n"
PUSH_ATTEMPTS = 8
_RECORDS = ".bases/"


def branch_name(purpose: str, project: str) -> str:
    """Git takes no colon in a name, and a domain-scoped project has one."""
    return f"viewvault/{purpose}/{project.replace(':', '%3A')}"


class StateBranch:
    """Nothing is written until `save`, and the branch is never checked out."""

    records: dict[Name, Record]
    _remote: str | None
    _tips: list[str]  # two while our branch and the remote's are yet to be merged
    _blobs: dict[str, str]
    _adopted: dict[str, str | None]  # files from the second tip, or from a former folder
    _unsaved: set[str]  # whose records the first tip lacks

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.name, self._ref, self._workspace = name, f"refs/heads/{name}", workspace
        self._repository, self._prefix = workspace.repository, workspace.prefix
        self._local = self._repository.resolve(self._ref)
        self._load()

    def record(self, name: Name) -> Record:
        return self.records.get(name) or Record()

    def copy(self, name: Name) -> dict[Role, File]:
        paths = {
            role: path for role in roles(name) if (path := self._path(name, role)) in self._blobs
        }
        return {
            r: File(path, self._repository.read(self._blobs[path])) for r, path in paths.items()
        }

    def save(
        self, records: Mapping[Name, Record], copies: Mapping[Name, Contents], message: str
    ) -> None:
        """Commit what changed, if anything did. An empty copy removes the object's."""
        changed = {name: new for name, new in records.items() if new != self.record(name)}
        self.records |= {n: replace(new, serial=new.serial + 1) for n, new in changed.items()}
        files = self._record_files({name.dataset for name in changed} | self._unsaved)
        for name, contents in copies.items():
            files |= {self._path(name, role): contents.get(role) for role in roles(name)}
        ids = {p: self._repository.blob_id(c) if c else None for p, c in files.items()}
        changes = {path: files[path] for path in files if ids[path] != self._blobs.get(path)}
        if changes or len(self._tips) > 1:
            everything = {**self._adopted, **changes, "FORMAT": FORMAT}
            self._tips = [self._repository.commit(self._tips, everything, message)]
            self._blobs = {p: blob for p, blob in (self._blobs | ids).items() if blob}
            self._adopted, self._unsaved = {}, set()
        if self._tips and self.tip != self._local:
            self._repository.move(self._ref, self._tips[0], self._local)
            self._local = self.tip

    def push(self) -> None:
        for attempts_left in reversed(range(PUSH_ATTEMPTS)):
            self.save({}, {}, "Merge the state of two runs")
            try:
                if self.tip != self._remote:
                    self._repository.push(self.tip, self.name)
                    self._remote = self.tip
                return
            except BehindError:
                if not attempts_left:
                    raise
                self._load()

    @property
    def tip(self) -> str | None:
        return self._tips[0] if self._tips else None

    def _load(self) -> None:
        """Read the remote's branch and ours. If they have diverged, the next save merges them."""
        repository = self._repository
        self._remote = repository.fetch(self.name)
        self._tips = list(dict.fromkeys(filter(None, (self._remote, self._local))))
        if len(self._tips) > 1:
            self._tips = repository.text("merge-base", "--independent", *self._tips).split()
        first, *others = [repository.blobs(tip, ".") for tip in self._tips] or [{}]
        self.records = self._read_records(first, self._prefix)
        self._adopted, self._unsaved = {}, set()
        for blobs in others:
            self._adopted = {path: blob for path, blob in blobs.items() if path not in first}
            for name, record in self._read_records(blobs, self._prefix).items():
                self.records[name] = record.merged(self.records.get(name, record))
                self._unsaved.add(name.dataset)
        self._blobs = {path: blob for blobs in [*others, first] for path, blob in blobs.items()}
        folders = (path.removeprefix(_RECORDS) for path in first if path.startswith(_RECORDS))
        for prefix in sorted({path[: path.rfind("/") + 1] for path in folders} - {self._prefix}):
            self._inherit(prefix)

    def _inherit(self, prefix: str) -> None:
        """If the folder was moved from there, take whatever was recorded there later than here."""
        workspace, records = self._workspace, self._read_records(self._blobs, prefix)
        newer = [name for name in records if records[name].recency > self.record(name).recency]
        if not newer or holds_definitions(self._repository, workspace.head, prefix):
            return
        came = workspace.history.former_folders.get(prefix, set())
        for name in (name for name in newer if shortened(workspace.remap.original(name)) in came):
            self.records[name] = records[name]
            self._unsaved.add(name.dataset)
            for path in (Stems().path(name, role) for role in roles(name)):
                self._adopted[self._prefix + path] = self._blobs.get(prefix + path)
        self._blobs = {path: blob for path, blob in (self._blobs | self._adopted).items() if blob}

    def _read_records(self, blobs: dict[str, str], prefix: str) -> dict[Name, Record]:
        read = self._repository.read
        if blobs and ("FORMAT" not in blobs or read(blobs["FORMAT"]) != FORMAT):
            raise RefusedError(f"{self.name} is not in a format that this release knows. Upgrade.")
        records, folder = {}, _RECORDS + prefix
        for path, blob in blobs.items():
            if path.rpartition("/")[0] + "/" == folder:
                try:
                    for row in json.loads(read(blob)):
                        dataset, id_, space = row.pop("name")
                        records[Name(dataset, id_, Space(space))] = Record(**row)
                except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                    raise RefusedError(
                        f"{path} on {self.name} is damaged. Revert the commit that changed it."
                    ) from None
        return records

    def _record_files(self, datasets: set[str]) -> dict[str, bytes | None]:
        rows: dict[str, list[str]] = {dataset: [] for dataset in datasets}
        for name in sorted(name for name in self.records if name.dataset in datasets):
            row = {"name": name, **self.records[name].as_json()}
            rows[name.dataset].append(json.dumps(row, sort_keys=True))
        return {
            f"{_RECORDS}{self._prefix}{escape(dataset)}.json": b"[\n%b\n]\n"
            % ",\n".join(lines).encode()
            for dataset, lines in rows.items()
        }

    def _path(self, name: Name, role: Role) -> str:
        return self._prefix + Stems().path(name, role)
