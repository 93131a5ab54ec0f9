"""What a document may hold, and the kind of column that keeps each value as it is."""

import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any

from viewvault.ingest.documents.layout import MAX_DEPTH, MAX_KEY_CHARACTERS, TEXT, Kind

EXACT_IN_A_FLOAT = 2**53 - 1
MAX_NESTING = 400  # BigQuery's JSON type allows 500, and Python's stack little more
TOO_DEEP = f"it is nested more than {MAX_NESTING} levels deep"
_MILLISECONDS_FROM = 10**10  # as seconds, that would be the year 2286
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?")
_AS_THEY_ARE = frozenset({str, int, bool, type(None)})


def plain(value: Any, depth: int = 0) -> Any:
    """Return a copy made of JSON's own types and times in UTC, or raise ValueError."""
    if depth > MAX_NESTING:
        raise ValueError(TOO_DEEP)
    if type(value) is dict or isinstance(value, Mapping):
        copy = {}
        for key, item in value.items():
            if not isinstance(key, str):
                raise ValueError(f"it has a key of type {type(key).__name__}")
            copy[key] = item if type(item) in _AS_THEY_ARE else plain(item, depth + 1)
        return copy
    if isinstance(value, list | tuple):
        return [item if type(item) in _AS_THEY_ARE else plain(item, depth + 1) for item in value]
    if isinstance(value, float):
        return finite(value)
    if isinstance(value, str | int | None):
        return json.loads(json.dumps(value))  # an enum's member becomes its value
    if isinstance(value, date) and (time := as_time(value.isoformat())):
        return time
    raise ValueError(f"it holds a value of type {type(value).__name__}")


def finite(number: str | float) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError(f"{str(number)[:40]} is not a finite number")
    return value


def as_time(value: Any) -> datetime | None:
    """Read ISO 8601, or seconds or milliseconds since 1970. It is in UTC unless it says."""
    try:
        # As seconds, 20261231 would be in 1970, and its partition would expire at once.
        if type(value) is int and _COMPACT_DATE.fullmatch(digits := str(value)):
            value = f"{digits[:8]}T{digits[8:] or '00'}"
        if type(value) in (int, float):
            in_a_second = 1000 if abs(value) >= _MILLISECONDS_FROM else 1
            return datetime.fromtimestamp(value / in_a_second, UTC)
        if type(value) is str:
            time = datetime.fromisoformat(value)
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def is_empty(value: Any) -> bool:
    """These are stored as if their key were absent: BigQuery could not tell them apart."""
    if type(value) is dict:
        return all(map(is_empty, value.values()))
    return value is None or value == []


def is_text(value: str) -> bool:
    """A Python string can hold half of a surrogate pair, which is not Unicode."""
    return value.isascii() or value.encode(errors="replace").decode() == value


def fits_description(key: str) -> bool:
    longest_escape = 12
    return (
        len(key) < MAX_KEY_CHARACTERS // longest_escape or len(json.dumps(key)) < MAX_KEY_CHARACTERS
    )


def fit_floats(numbers: list[Any]) -> bool:
    return all(type(number) is float or abs(number) <= EXACT_IN_A_FLOAT for number in numbers)


def kind_of(value: Any, depth: int) -> Kind:
    """`depth` is that of the column to be, from 1."""
    repeated = type(value) is list
    items = value if repeated else [value]
    types = set(map(_type_of, items))
    if types == {"STRUCT"}:
        # A STRUCT needs a field, and each field a description that can hold its key.
        keys_fit = all(map(fits_description, set().union(*items)))
        if depth < MAX_DEPTH and keys_fit and not all(map(is_empty, items)):
            return "STRUCT", repeated
    elif types == {"INT64", "FLOAT64"} and fit_floats(items):
        return "FLOAT64", True
    elif len(types) == 1 and (only := types.pop()):
        return only, repeated
    return "JSON" if _suits_json(value) else TEXT, False


def _type_of(value: Any) -> str | None:
    if type(value) is str:
        return "STRING" if is_text(value) else None
    if type(value) is int:
        if -(2**63) <= value < 2**63:
            return "INT64"
        return "BIGNUMERIC" if abs(value) < 10**38 else None
    return _TYPES.get(type(value))


_TYPES = {bool: "BOOL", float: "FLOAT64", datetime: "TIMESTAMP", dict: "STRUCT"}


def _suits_json(value: Any) -> bool:
    if type(value) in (dict, list):
        return all(map(_suits_json, [*value, *value.values()] if type(value) is dict else value))
    if type(value) is int:
        return abs(value) <= EXACT_IN_A_FLOAT
    return value is None or _type_of(value) in ("BOOL", "FLOAT64", "STRING")
