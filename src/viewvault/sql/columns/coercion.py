"""BigQuery's rules for which types go together."""

from functools import cache

from viewvault.sql.columns.model import Column, Type, unknown_type

NUMBERS = "INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64"  # each coerces to those after it
TIMES = "DATE", "DATETIME", "TIME", "TIMESTAMP"
NULL = Type("NULL", loose=True)


@cache
def scalar(kind: str, loose: bool = False) -> Type:
    return Type(kind, loose=loose)


def array(element: Type) -> Type:
    return Type("ARRAY", element=element)


def settled(type_: Type) -> Type:
    """Return the type that a literal has once it is a column."""
    if not type_.loose:
        return type_
    if type_.element:
        return array(settled(type_.element))
    if type_.fields:
        fields = (column._replace(type=settled(column.type)) for column in type_.fields)
        return Type("STRUCT", fields, unknown=type_.unknown)
    return scalar("INT64" if type_.kind == "NULL" else type_.kind)


def ungroupable(type_: Type) -> str:
    """Return the kind within this type that has no equality, if there is one."""
    if type_.kind in ("JSON", "GEOGRAPHY"):
        return type_.kind
    parts = [type_.element] if type_.element else [column.type for column in type_.fields]
    return next(filter(None, map(ungroupable, parts)), "")


def coerces(given: Type, wanted: Type) -> bool:
    """Does one scalar type serve for another?"""
    pair = given.kind, wanted.kind
    if given.kind in NUMBERS and wanted.kind in NUMBERS:
        return given.loose or NUMBERS.index(given.kind) <= NUMBERS.index(wanted.kind)
    is_time_literal = given.loose and given.kind == "STRING" and wanted.kind in TIMES
    return is_time_literal or given.kind in ("NULL", wanted.kind) or pair == ("DATE", "DATETIME")


def supertype(one: Type, other: Type) -> Type | None:
    """Return a type for both, which may be unknown; or None if there is certainly none."""
    if "NULL" in (one.kind, other.kind):
        return other if one.kind == "NULL" else one
    if one.unknown or other.unknown:
        return one if one == other else unknown_type(one, other)
    if one.kind == other.kind == "STRUCT":
        return _common_struct(one, other)
    if one.element and other.element and one.kind == other.kind:
        element = supertype(one.element, other.element)
        if element is None or _converts(one.element, other.element):
            return None
        return Type(one.kind, element=element)
    if one.kind == other.kind:
        return other if one.loose else one
    if one.kind in NUMBERS and other.kind in NUMBERS:
        narrow, wide = sorted((one, other), key=lambda type_: NUMBERS.index(type_.kind))
        adapts = wide.loose and not narrow.loose and narrow.kind != "INT64"
        return narrow if adapts else scalar(wide.kind, one.loose and other.loose)
    return other if coerces(one, other) else one if coerces(other, one) else None


def _common_struct(one: Type, other: Type) -> Type | None:
    if len(one.fields) != len(other.fields):
        return None
    fields = []
    for left, right in zip(one.fields, other.fields, strict=True):
        if not (type_ := supertype(left.type, right.type)):
            return None
        if _converts(left.type, right.type):  # allowed only if the STRUCT is built on the spot
            type_ = unknown_type(left.type, right.type)
        fields.append(Column(left.name, type_, left.origins | right.origins))
    return Type("STRUCT", fields)


def _converts(one: Type, other: Type) -> bool:
    firm = one.kind and other.kind and not (one.loose or other.loose)
    return bool(firm) and one.kind != other.kind
