"""A downloaded file as lines of text, and the fault that one of them may hold."""

import io
from collections.abc import Iterator
from typing import IO

MAX_ROW = 10**7  # characters; it bounds the memory that a quote left open can take


class BadLine(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def read_lines(file: IO[bytes], encoding: str) -> Iterator[str]:
    text, number = io.TextIOWrapper(file, encoding), 1
    try:
        while line := text.readline(MAX_ROW + 1):
            if len(line) > MAX_ROW:
                raise BadLine(number, f"the line is over {MAX_ROW:,} characters. Split it.")
            if "\0" in line:
                raise BadLine(
                    number, "it has a NUL character. Remove it, or set `encoding`, as to utf-16-le."
                )
            yield line
            number += 1
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            number += error.object.count(b"\n", 0, error.start)
        raise BadLine(
            number,
            f"this is not {encoding.removesuffix('-sig')} text. Save it as UTF-8 text, "
            "or set `encoding` to one such as cp1252 or utf-16.",
        ) from None
    finally:
        if not file.closed:
            text.detach()  # or the wrapper would close its caller's file
