"""The views folder on disk."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from viewvault.errors import InputError, ViewvaultError
from viewvault.smallfile import MAX_FILE_BYTES

_MAX_DEPTH = 100
_OURS = ".sql", ".yml", ".yaml"


def scan(root: Path, prefix: str) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each file under the folder that could hold a definition."""
    if prefix.count("/") > _MAX_DEPTH:
        raise InputError(f"{prefix}: it is over {_MAX_DEPTH} folders deep. Move it out.")
    with _explained(prefix):
        entries = list(os.scandir(root / prefix)) if (root / prefix).exists() else []
    for entry in sorted(entries, key=lambda entry: entry.name):
        path, ours = prefix + entry.name, entry.name.lower().endswith(_OURS)
        if entry.name.startswith("."):
            continue
        if entry.is_symlink() and (ours or entry.is_dir()):
            raise InputError(
                f"{path}:1: it is a symbolic link, and git would not hold what it points to. "
                "Replace it with the real file or folder."
            )
        if entry.is_dir():
            yield from scan(root, f"{path}/")
        elif ours and entry.is_file():
            yield path, read(entry.path, path)


def write(root: Path, changes: Mapping[str, bytes | None], scratch: Path) -> None:
    """Replace each file in one step, by way of a draft in `scratch`."""
    same_disk = scratch.stat().st_dev == root.stat().st_dev
    draft = (scratch if same_disk else root) / f".viewvault-draft-{os.getpid()}"

    def order(path: str) -> bool:
        # An object exists while its `.sql` file does, so that comes last and goes first.
        return path.lower().endswith(".sql") == (changes[path] is not None)

    for path in sorted(changes, key=order):
        file, content = root / path, changes[path]
        with _explained(path):
            if content is None:
                file.unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    os.removedirs(file.parent)
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(content)
                draft.replace(file)


def read(file: str | Path, path: str) -> bytes:
    with _explained(path), open(file, "rb") as stream:  # noqa: PTH123 (a Path a file is slow)
        if os.fstat(stream.fileno()).st_size > MAX_FILE_BYTES:
            raise InputError(
                f"{path}: it is over {MAX_FILE_BYTES >> 20} MiB, far more than BigQuery takes. "
                "Move it out of the folder."
            )
        return stream.read()


@contextlib.contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Check its type and permissions, and the free disk space."
        raise ViewvaultError(f"{path}: {error.strerror}. {remedy}") from None
