"""The paths that a config names. BigQuery partitions and clusters only by top-level columns."""

from collections.abc import Iterable
from typing import Any

from viewvault.ingest.documents.kinds import as_time
from viewvault.ingest.documents.layout import Key, Special

KeyPath = tuple[str, ...]
Top = dict[Key, Any]  # a document, with the configured paths moved to its top


def key_of(path: KeyPath) -> Key:
    return path if path[1:] else path[0]


def with_times(value: Any, path: KeyPath) -> Any:
    """Turn what is at `path` into times, where it can be read as such. Objects change in place."""
    if type(value) is list:
        return [with_times(item, path) for item in value]
    if not path:
        return as_time(value) or value
    if type(value) is dict and path[0] in value:
        value[path[0]] = with_times(value[path[0]], path[1:])
    return value


def lifted(document: Any, paths: Iterable[KeyPath]) -> Top:
    """Move each path's value to the top, in place."""
    if type(document) is not dict:
        return {Special.VALUE: document}
    for path in paths:
        holder: Any = document
        for key in path[:-1]:
            holder = holder.get(key) if type(holder) is dict else None
        if type(holder) is dict and holder.get(path[-1]) is not None:
            document[path] = holder.pop(path[-1])
    return document


def lowered(top: Top) -> Any:
    """Undo `lifted`, and put back what was set aside."""
    if Special.VALUE in top:
        return top[Special.VALUE]
    document = {key: value for key, value in top.items() if isinstance(key, str)}
    for path, value in top.items():
        if isinstance(path, tuple):
            for key in reversed(path):
                value = {key: value}
            document = _merged(document, value)
    return _merged(document, top.get(Special.REST, {}))


def _merged(one: Any, other: Any) -> Any:
    if not (type(one) is dict and type(other) is dict):
        return other
    return one | {key: _merged(one.get(key), value) for key, value in other.items()}
