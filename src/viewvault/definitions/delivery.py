"""Gets changed files where they were asked for: on disk, in a commit, pushed, or proposed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, TypeVar

from viewvault.definitions.files.documents import Contents
from viewvault.definitions.files.paths import roles
from viewvault.definitions.state.branch import PUSH_ATTEMPTS
from viewvault.definitions.workspace import Workspace
from viewvault.errors import InputError, RefusedError
from viewvault.markdown import code
from viewvault.names import Name
from viewvault.services.git import BehindError, GitError
from viewvault.services.github import GitHub

# Were git to convert line ends, it would alter multi-line strings.
_ATTRIBUTES = b"# Line ends inside SQL strings are data.\n* -text\n"

T = TypeVar("T")
Edits = Mapping[Name, Contents]  # each object's files from now on; none removes it


class Mode(IntEnum):
    WRITE = 0
    COMMIT = 1
    PUSH = 2
    PULL_REQUEST = 3

    @classmethod
    def asked(cls, *, commit: bool, push: bool, pull_request: bool) -> "Mode":
        return cls(max(commit * cls.COMMIT, push * cls.PUSH, pull_request * cls.PULL_REQUEST))


class Proposal(NamedTuple):
    title: str  # of the commit too
    branch: str
    covers: Callable[[Name], bool]  # does the run know what this object's files should be?


@dataclass
class Delivered:
    added: list[Name] = field(default_factory=list)
    updated: list[Name] = field(default_factory=list)
    removed: list[Name] = field(default_factory=list)
    commit: str | None = None
    pull_request: str | None = None
    problem: GitError | None = None  # a refused push; the commit is there all the same

    def sections(self) -> dict[str, list[Name]]:
        sections = {"Added": self.added, "Changed": self.updated, "Removed": self.removed}
        return {title: names for title, names in sections.items() if names}


def check_ready(workspace: Workspace, mode: Mode) -> None:
    """Fail now, rather than after the work."""
    repository = workspace.repository
    if mode is not Mode.WRITE and (repository.git_dir / "MERGE_HEAD").exists():
        raise RefusedError("A merge is in progress. Finish or abort it, then run again.")
    if mode >= Mode.PUSH:
        check_remote(workspace)
    if mode >= Mode.PUSH and not repository.branch:
        raise InputError("HEAD is detached, so there is no branch to push to. Check one out.")
    if mode is Mode.PULL_REQUEST and not workspace.head:
        raise InputError("A pull request needs a branch to merge into. Push a first commit.")


def check_remote(workspace: Workspace) -> None:
    if not workspace.repository.remote:
        raise InputError("There is no remote to push to. Add one with `git remote add origin URL`.")


def deliver(workspace: Workspace, edits: Edits, mode: Mode, proposal: Proposal) -> Delivered:
    """Raises BehindError, with nothing changed, if the remote has moved on."""
    proposed = workspace.repository.fetch(proposal.branch) if mode is Mode.PULL_REQUEST else None
    if proposed:
        edits = _still_proposed(workspace, proposal, proposed) | dict(edits)
    before = workspace.tree if mode is Mode.WRITE else workspace.committed
    delivered, changes = Delivered(), _changes(workspace, edits, before.blobs)
    for name in sorted(edits):
        if any(workspace.path(name, role) in changes for role in roles(name)):
            kind = delivered.updated if before.has(name) else delivered.added
            (kind if edits[name] else delivered.removed).append(name)
    on_disk = _changes(workspace, edits, workspace.tree.blobs)
    if changes and (attributes := _missing_attributes(workspace)):
        changes[attributes] = on_disk[attributes] = _ATTRIBUTES
    if changes and mode is not Mode.WRITE:
        parents = [workspace.head] if workspace.head else []
        delivered.commit = workspace.repository.commit(
            parents, changes, _message(proposal.title, delivered)
        )
    if mode is Mode.PULL_REQUEST:
        _propose(workspace, delivered, proposal, proposed)
        return delivered
    if mode is Mode.PUSH:
        delivered.problem = _push(workspace, delivered.commit or workspace.head)
    _land(workspace, edits, on_disk, changes, delivered.commit)
    return delivered


def catching_up(workspace: Workspace, work: Callable[[], T]) -> T:
    """Do the work afresh if the remote has moved on. Its commits may edit the very same views,
    so ours cannot simply be rebased."""
    for _ in range(PUSH_ATTEMPTS - 1):
        try:
            return work()
        except BehindError:
            _catch_up(workspace)
    return work()


def _catch_up(workspace: Workspace) -> None:
    """Bring the checkout up to the remote, after a push that came too late."""
    repository = workspace.repository
    upstream = repository.fetch(str(repository.branch)) or "HEAD"
    # An earlier run's uncommitted output would be in the way, and is about to be made again.
    undone = {
        path: workspace.committed.blobs.get(path)
        for name, stored in workspace.tree.objects.items()
        for path, blob in stored.values()
        if workspace.journal.wrote(name, blob)
    }
    if attributes := _missing_attributes(workspace):
        undone[attributes] = None
    # The index too: git does not write a file that is staged as it is to become.
    repository.stage(undone)
    workspace.write({path: repository.read(old) if old else None for path, old in undone.items()})
    try:
        if not workspace.head or repository.is_ancestor(workspace.head, upstream):
            repository.run("merge", "--ff-only", upstream)
        else:
            repository.identify()
            repository.run("rebase", upstream)
    except GitError as error:
        repository.ask("rebase", "--abort")
        raise RefusedError(
            f"The remote has new commits that do not fit with local work. Pull them, then run "
            f"again.\n{error}"
        ) from None
    finally:
        workspace.reload()


def _changes(workspace: Workspace, edits: Edits, blobs: dict[str, str]) -> dict[str, bytes | None]:
    changes = {}
    for name in sorted(edits):
        for role in roles(name):
            path, content = workspace.path(name, role), edits[name].get(role)
            if blobs.get(path) != (content and workspace.repository.blob_id(content)):
                changes[path] = content
    return changes


def _missing_attributes(workspace: Workspace) -> str | None:
    """The path for our .gitattributes, unless one is committed or someone is writing their own."""
    path = f"{workspace.prefix}.gitattributes"
    file = workspace.root / path
    theirs = path in workspace.committed.blobs or (
        file.is_file() and file.read_bytes() != _ATTRIBUTES
    )
    return None if theirs else path


def _message(title: str, delivered: Delivered) -> str:
    sections = delivered.sections()
    counts = ", ".join(f"{len(names)} {word.lower()}" for word, names in sections.items())
    lists = (f"{word}:\n" + "".join(f"  {n.label}\n" for n in sections[word]) for word in sections)
    return f"{title}: {counts}\n\n" + "\n".join(lists)


def _push(workspace: Workspace, commit: str | None) -> GitError | None:
    repository = workspace.repository
    if commit == repository.resolve(f"refs/remotes/{repository.remote}/{repository.branch}"):
        return None
    try:
        if commit:
            repository.push(commit, str(repository.branch))
    except BehindError:
        raise
    except GitError as error:
        return GitError(f"{error}\nIf the branch is protected, use --pull-request.")
    return None


def _land(
    workspace: Workspace,
    edits: Edits,
    on_disk: Mapping[str, bytes | None],
    changes: Mapping[str, bytes | None],
    commit: str | None,
) -> None:
    """Each step leaves something that the next run can finish."""
    repository = workspace.repository
    for name, contents in edits.items():
        fresh = (
            content for role, content in contents.items() if workspace.path(name, role) in on_disk
        )
        workspace.journal.note_written(name, map(repository.blob_id, fresh))
    workspace.journal.save()
    workspace.write(on_disk)
    if commit:
        repository.stage({p: repository.blob_id(c) if c else None for p, c in changes.items()})
        repository.move("HEAD", commit, workspace.head)
    if commit or on_disk:
        workspace.reload()


def _still_proposed(workspace: Workspace, proposal: Proposal, tip: str) -> dict[Name, Contents]:
    """The open proposal's edits that this run has no word on, and that still fit the files."""
    repository = workspace.repository
    # GitHub keeps the branch of one that was merged or declined.
    if not GitHub.connect(repository.remote_url).is_open(proposal.branch, str(repository.branch)):
        return {}
    # Its last commit alone: those below may be some other branch's.
    old, new = workspace.tree_at(repository.resolve(f"{tip}^")), workspace.tree_at(tip)
    return {
        name: {role: file.content for role, file in new.files(name).items()}
        for name in old.objects | new.objects
        if new.stamp(name) != old.stamp(name) == workspace.committed.stamp(name)
        and not proposal.covers(name)
    }


def _propose(
    workspace: Workspace, delivered: Delivered, proposal: Proposal, proposed: str | None
) -> None:
    title, branch, _ = proposal
    repository, base = workspace.repository, str(workspace.repository.branch)
    github = GitHub.connect(repository.remote_url)
    if not delivered.commit:
        if proposed:
            github.close_pull(branch, base)
            repository.push(None, branch)
        return
    trees = repository.text(
        "rev-parse", *(f"{c}^{{tree}}" for c in (delivered.commit, proposed) if c)
    )
    if proposed and len(set(trees.split())) == 1:
        delivered.commit = proposed
    else:
        repository.push(delivered.commit, branch, force=True)
    body = "\n\n".join(
        f"**{word}**\n" + "\n".join(f"- {code(name.label)}" for name in names)
        for word, names in delivered.sections().items()
    )
    delivered.pull_request = github.open_or_update_pull(branch, base, title, body)
