"""Pushes files, and says exactly what was loaded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from viewvault.errors import InputError, ViewvaultError
from viewvault.ingest.documents.reading import BadLine, read_documents
from viewvault.ingest.documents.table import DocumentTable

_MAX_REPORTED, _MAX_SKIPPED = 20, 10_000


@dataclass
class Pushed:
    rows: int = 0
    bad_lines: list[BadLine] = field(default_factory=list)
    problem: ViewvaultError | None = None


def push_files(
    table: DocumentTable, files: Sequence[str], *, lines: bool, skip_bad_lines: bool
) -> Pushed:
    pushed = Pushed()
    bad, limit = pushed.bad_lines, _MAX_SKIPPED if skip_bad_lines else _MAX_REPORTED

    def documents() -> Iterator[Any]:
        for file in files:
            for document in read_documents(file, lines=lines):
                if type(document) is BadLine:
                    if len(bad) == limit:
                        raise InputError(
                            f"More than {limit:,} lines are bad, so reading stopped at "
                            f"{document.file}:{document.line}. Check that it is JSON in UTF-8."
                        )
                    bad.append(document)
                elif skip_bad_lines or not bad:
                    yield document
        if bad and not skip_bad_lines:
            raise InputError("Correct the bad lines, or add --skip-bad-lines to load the others.")

    try:
        pushed.rows = table.extend_parsed(documents())
    except InputError as error:
        pushed.problem = InputError(f"{error} Nothing was loaded.")
    return pushed
