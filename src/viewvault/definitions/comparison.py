"""Sets the files beside BigQuery, reading only what may have changed on either side."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from viewvault.definitions.files.documents import Document
from viewvault.definitions.history import Version
from viewvault.definitions.inventory import Inventory
from viewvault.definitions.live import Live, read_live
from viewvault.definitions.markers import Fingerprints
from viewvault.definitions.model import Snapshot, group_of, overlay, snapshot, without_iam
from viewvault.definitions.reads import reads
from viewvault.definitions.state.branch import StateBranch, branch_name
from viewvault.definitions.state.record import Record
from viewvault.definitions.verdict import Verdict, judge
from viewvault.definitions.workspace import Workspace
from viewvault.errors import InputError, RefusedError, ViewvaultError
from viewvault.names import Name, Selection, Space
from viewvault.services.bigquery import BigQuery
from viewvault.threads import side_by_side


@dataclass(frozen=True)
class Pair:
    """One object, on both sides."""

    name: Name
    document: Document
    live: Live
    ours: Snapshot
    theirs: Snapshot
    verdict: Verdict
    reads: frozenset[Name]  # on either side
    fault: InputError | None = None  # if its files are broken, and there is no verdict

    @property
    def readable(self) -> bool:
        return self.fault is None

    def with_live(self, keys: list[str]) -> "Pair":
        """Return the pair as it is once the file has taken these fields from BigQuery."""
        return replace(
            self,
            document=replace(
                self.document, fields=overlay(self.document.fields, self.live.fields, keys)
            ),
            ours=overlay(self.ours, self.theirs, keys),
            verdict=Verdict(overlay(self.verdict.base, self.theirs, keys)),
        )

    def conflict(self) -> RefusedError:
        what = ", ".join(self.verdict.conflict)
        if not (self.ours and self.theirs):
            gone, changed = ("BigQuery", "its file") if self.ours else ("git", "BigQuery")
            what = f"deleted in {gone}, but changed in {changed}"
        name = shlex.quote(str(self.name))
        return RefusedError(
            f"{self.name.label} changed on both sides ({what}). Settle it with "
            f"`viewvault export {name} --overwrite-files` or "
            f"`viewvault apply {name} --overwrite-drift`."
        )


class Comparison:
    def __init__(
        self,
        workspace: Workspace,
        project: str,
        selection: Selection,
        *,
        full: bool = False,
        iam: bool = False,
    ) -> None:
        self.workspace, self.project, self.selection, self._iam = workspace, project, selection, iam
        self.bigquery = BigQuery(project)
        # No query shows IAM. The files and the state are read while the queries run.
        self.fingerprints = None if full or iam else Fingerprints(self.bigquery, project)
        if self.fingerprints and not (selection.names or workspace.remap):
            self.fingerprints.foresee(workspace.census(selection))
        self.inventory = Inventory(self.bigquery, selection, self.fingerprints)
        branch = "+".join(filter(None, [branch_name("state", project), workspace.remap.id]))
        self.state = StateBranch(workspace, branch)
        self._first_run = not self.state.records
        self._live: dict[Name, Live] = {}
        self.broken: list[ViewvaultError] = []  # from the last comparison: files…
        self.unread: list[ViewvaultError] = []  # …and live objects

    def names(self) -> list[Name]:
        """Every selected object that is on either side, or was."""
        workspace = self.workspace
        remembered = (name for name, record in self.state.records.items() if record.base)
        ours = {*workspace.tree.objects, *workspace.committed.objects, *remembered}
        self.inventory.look_for(filter(self.selection.reaches, {name.dataset for name in ours}))
        names = ours | self.inventory.names()
        return sorted(n for n in names if n.space is not Space.TABLE and n in self.selection)

    def check_names(self, names: list[Name]) -> None:
        if not self.inventory.problems:
            self.selection.check_matches(names, f"the files or in {self.project}")

    def unchanged(self, names: Iterable[Name]) -> set[Name]:
        """Those whose two sides are known to be as they were when last found equal."""
        known = {name: self._known_marker(name) for name in names}
        # Only now is the query waited for.
        return {n for n, marker in known.items() if marker and marker == self.inventory.marker(n)}

    def pairs(self, names: list[Name]) -> list[Pair]:
        return sorted(self.compare(names), key=lambda pair: pair.name)

    def compare(self, names: list[Name]) -> Iterator[Pair]:
        """Yield each object as it is read, less any whose live side could not be."""
        self.broken, self.unread = [], []
        documents = {name: self._document(name) for name in names}
        unchanged = self.unchanged(names)
        for name in names:
            if self.inventory.is_absent(name):
                self._live.setdefault(name, Live())
            elif name in unchanged and isinstance(document := documents[name], Document):
                self._live.setdefault(name, Live(document.fields, has_iam=False))
        yield from (self._pair(name, documents[name]) for name in names if name in self._live)
        unread = [name for name in names if self.inventory.has(name) and name not in self._live]
        # A marker taken after its object was read could vouch for a later change.
        for name in unread:
            self.inventory.marker(name)
        for name, live in side_by_side(self._read, unread, "Reading definitions"):
            if isinstance(live, ViewvaultError):
                self.unread.append(ViewvaultError(f"Could not read {name.label}: {live}"))
            else:
                self._live[name] = live.repaid(self.state.record(name).owed)
                yield self._pair(name, documents[name])

    def also(self, names: list[Name]) -> list[Pair]:
        """Compare these objects, whether or not they are selected."""
        names = list(filter(self.selection.may_touch, names))
        self.inventory.look_for(name.dataset for name in names)
        return self.pairs(names)

    def before_it_broke(self, name: Name) -> Pair | None:
        """Compare the last version that can be read, whose comments and grants are worth keeping.

        A file for another project is not broken: the run is aimed at the wrong place.
        """
        try:
            self.workspace.tree.document(name)
        except InputError:
            history = self.workspace.history
            last = next(history.documents(name, history.versions(name)), Document())
            return self._pair(name, last)
        return None

    def wrote(self, name: Name, live: Live) -> None:
        self._live[name] = live
        self.inventory.outdate(name)

    def is_absent(self, name: Name) -> bool:
        return not self._live[name].fields if name in self._live else self.inventory.is_absent(name)

    def check_project(self, name: Name, document: Document) -> None:
        if document.project not in (None, self.project):
            raise InputError(
                f"{self.workspace.tree.path(name) or name}: it is for project {document.project}, "
                f"not {self.project}. Correct --project, or to make a copy there, apply with "
                f"--remap {document.project}={self.project}."
            )

    def _known_marker(self, name: Name) -> str:
        record = self.state.record(name)
        holds = record.stamp == self.workspace.tree.stamp(name) and not record.owed
        return record.marker if holds else ""

    def _read(self, name: Name) -> Live:
        return self.inventory.read_ahead.pop(name, None) or read_live(
            self.bigquery, name, iam=self._iam
        )

    def _document(self, name: Name) -> Document | InputError:
        try:
            self.check_project(name, document := self.workspace.tree.document(name))
        except InputError as error:
            self.broken.append(error)
            return error
        return document

    def _pair(self, name: Name, document: Document | InputError) -> Pair:
        live, record = self._live[name], self.state.record(name)
        theirs = snapshot(live.fields)
        read = reads(live.fields, self.project)
        if isinstance(document, InputError):
            return Pair(name, Document(), live, {}, theirs, Verdict(), read, fault=document)
        ours = theirs if document.fields == live.fields else snapshot(document.fields)
        if not live.has_iam:  # take it to be as it was last seen
            theirs = without_iam(theirs) | _last_seen_iam(record)
        past = _Past(self.workspace, name, record)
        verdict = judge(
            ours,
            theirs,
            None if self._first_run and name not in self.state.records else record,
            past,
        )
        if "sql" in verdict.pending + verdict.conflict:
            read |= reads(document.fields, self.project)
        return Pair(name, document, live, ours, theirs, verdict, read)


class _Past:
    def __init__(self, workspace: Workspace, name: Name, record: Record) -> None:
        self._history, self._remap, self._record = workspace.history, workspace.remap, record
        self._name = workspace.remap.original(name)
        self.uncommitted = workspace.journal.held(name)
        self._snapshots: dict[str, list[Snapshot]] = {}

    @property
    def holds_base(self) -> bool:
        return self._history.contains(self._record.commit)

    def since_base(self) -> Iterator[Snapshot]:
        return self._read(self._history.since(self._name, self._record.commit, self._record.time))

    def ever(self) -> Iterator[Snapshot]:
        return self._read(self._history.versions(self._name))

    def _read(self, versions: list[Version]) -> Iterator[Snapshot]:
        for version in versions:
            if version.commit not in self._snapshots:
                documents = self._history.documents(self._name, [version])
                self._snapshots[version.commit] = [
                    snapshot(self._remap.document(one).fields) for one in documents
                ]
            yield from self._snapshots[version.commit]


def _last_seen_iam(record: Record) -> Snapshot:
    latest = {**(record.base or {}), **{key: seen[-1] for key, seen in record.seen.items()}}
    return {key: value for key, value in latest.items() if value and group_of(key) == "iam"}
