"""JSON Lines as records of text, in which every number keeps the digits it was written with."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from viewvault.ingest.drive.lines import BadLine


class Verbatim(str):
    """The JSON text of a value that is not a string."""


def read_json_lines(
    lines: Iterable[str],
) -> Iterator[tuple[int, tuple[str, ...], list[str | None]]]:
    """Yield each line's number, keys and values."""
    decode = json.JSONDecoder(
        parse_int=Verbatim, parse_float=Verbatim, parse_constant=Verbatim, object_pairs_hook=_object
    ).decode
    record = None
    for number, line in enumerate(lines, 1):
        if not (line := line.strip().lstrip("\ufeff")):  # files joined end to end keep their BOMs
            continue
        try:
            if not isinstance(record := decode(line), dict):
                raise ValueError("it is not an object")
            values = [
                value if value is None or isinstance(value, str) else Verbatim(_text(value))
                for value in record.values()
            ]
            if "\\u" in line:
                _text(record).encode()  # half of a surrogate pair is not text
        except (ValueError, RecursionError) as error:
            cause = "it nests too deeply" if isinstance(error, RecursionError) else error
            raise BadLine(
                number,
                f"{line[:60]!r} cannot be read: {getattr(error, 'msg', cause)}. "
                "Write one JSON object on each line, or correct `file_type`.",
            ) from None
        yield number, tuple(record), values
    if record is None:  # more likely a failed export than a correction that is to wipe a day
        raise BadLine(1, "the file is empty. Export it again, or remove it.")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return members


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_text(key)}:{_text(v)}" for key, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_text, value)) + "]"
    return value if isinstance(value, Verbatim) else json.dumps(value, ensure_ascii=False)
