"""SQL that carries through Avro and Parquet whatever those would damage, and brings it back."""

import re
from collections.abc import Callable

from viewvault.backup.manifest import Method
from viewvault.definitions.files.tables import column_type
from viewvault.definitions.model import Json
from viewvault.definitions.resources import columns
from viewvault.sql.literals import quoted

PARTITION_TIME = "viewvault_partition_time"
_PLAIN = {
    "INT64",
    "FLOAT64",
    "BOOL",
    "STRING",
    "BYTES",
    "NUMERIC",
    "DATE",
    "TIME",
    "TIMESTAMP",
    "STRUCT",
}
# An extract writes these whole, but a load does not take them back as they were.
_CAST_ON_RESTORE = {"DATETIME", "BIGNUMERIC"}
_AS_TEXT = "CAST({0} AS STRING)"
_OUT = {
    "JSON": "IF({0} IS NULL, NULL, TO_JSON_STRING({0}))",  # JSON's null is not SQL's
    "GEOGRAPHY": "ST_ASBINARY({0})",
    "INTERVAL": _AS_TEXT,
    **{f"RANGE<{element}>": _AS_TEXT for element in ("DATE", "DATETIME", "TIMESTAMP")},
}
# The documentation gives Parquet exports 32-bit floats.
_OUT_FOR = {"avro": _OUT, "parquet": _OUT | {"FLOAT64": "FORMAT('%.17g', {0})"}}
_BACK = {
    ("STRING", "JSON"): "PARSE_JSON({0}, wide_number_mode => 'round')",
    ("BYTES", "GEOGRAPHY"): "ST_GEOGFROMWKB({0}, oriented => TRUE)",
    ("STRING", "GEOGRAPHY"): "ST_GEOGFROMTEXT({0}, oriented => TRUE)",
}
_PORTABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_LIMITS = {"maxLength", "precision", "scale"}


def obstacle(table: Json) -> str | None:
    """Say why files could not bring this table back exactly."""
    for path, column in columns(table.get("schema", {})):
        if (type_ := column_type(column)) not in _PLAIN | _CAST_ON_RESTORE | _OUT.keys():
            return f"column {path} is of type {type_}, which files cannot hold"
        if int(column.get("timestampPrecision", 6)) > 6:
            return f"column {path} has picoseconds, which files cannot hold"
        if "generatedColumn" in column:
            return f"column {path} is generated, and cannot be loaded"
    return None


def needs_query(table: Json, method: Method) -> bool:
    """A query is billed and an extract is free, so this is only for tables that need it."""
    return by_ingestion_time(table) or any(
        column_type(column) in _OUT_FOR[method] or not _PORTABLE_NAME.fullmatch(column["name"])
        for _, column in columns(table.get("schema", {}))
    )


def loads_directly(table: Json, method: Method) -> bool:
    return method == "avro" and all(
        column_type(column) in _PLAIN and not _LIMITS & column.keys()
        for _, column in columns(table.get("schema", {}))
    )


def by_ingestion_time(table: Json) -> bool:
    return "timePartitioning" in table and "field" not in table["timePartitioning"]


def select_out(table: Json, source: str, method: Method) -> str:
    def leaf(value: str, column: Json, _: Json) -> str:
        return _OUT_FOR[method].get(column_type(column), "{0}").format(value)

    fields = table["schema"]["fields"]
    items = _items("t", fields, _portable(fields), leaf, 0)
    if by_ingestion_time(table):
        items.append(f"_PARTITIONTIME AS {PARTITION_TIME}")
    return f"SELECT {', '.join(items)}\nFROM {source}{_every_partition(table)}"


def insert_back(table: Json, staged: Json, destination: str, source: str) -> str:
    """Go by the types that the load really gave, whoever wrote the files."""

    def leaf(value: str, has: Json, wants: Json) -> str:
        types = column_type(has), column_type(wants)
        return (
            value
            if len(set(types)) == 1
            else _BACK.get(types, f"CAST({{0}} AS {types[1]})").format(value)
        )

    fields = table["schema"]["fields"]
    loaded = [column for column in staged["schema"]["fields"] if column["name"] != PARTITION_TIME]
    names, items = (
        [quoted(column["name"]) for column in fields],
        _items("t", loaded, fields, leaf, 0),
    )
    if len(loaded) < len(staged["schema"]["fields"]):
        names.append("_PARTITIONTIME")
        items.append(f"CAST(t.{PARTITION_TIME} AS TIMESTAMP)")
    select = f"SELECT {', '.join(items)}\nFROM {source} AS t"
    return f"INSERT INTO {destination} ({', '.join(names)})\n{select}"


Leaf = Callable[[str, Json, Json], str]


def _items(row: str, has: list[Json], wants: list[Json], leaf: Leaf, depth: int) -> list[str]:
    """Columns pair up by position, since their names may differ."""
    items = []
    for old, new in zip(has, wants, strict=True):
        value = _value(f"{row}.{quoted(old['name'])}", old, new, leaf, depth)
        items.append(f"{value} AS {quoted(new['name'])}")
    return items


def _value(value: str, has: Json, wants: Json, leaf: Leaf, depth: int) -> str:
    repeated = has.get("mode") == "REPEATED"
    element, offset = (f"viewvault_e{depth}" if repeated else value), f"viewvault_o{depth}"
    if "fields" in has:
        items = _items(element, has["fields"], wants["fields"], leaf, depth + 1)
        same = items == _items(element, has["fields"], has["fields"], lambda v, *_: v, depth + 1)
        new = element if same else f"IF({element} IS NULL, NULL, STRUCT({', '.join(items)}))"
    else:
        new = leaf(element, has, wants)
    if new == element or not repeated:
        return value if repeated else new
    elements = f"UNNEST({value}) AS {element} WITH OFFSET AS {offset}"
    return f"ARRAY(SELECT {new} FROM {elements} ORDER BY {offset})"


def _portable(fields: list[Json]) -> list[Json]:
    return [
        column
        | {
            "name": column["name"]
            if _PORTABLE_NAME.fullmatch(column["name"])
            else f"viewvault_c{i}"
        }
        | ({"fields": _portable(column["fields"])} if "fields" in column else {})
        for i, column in enumerate(fields)
    ]


def _every_partition(table: Json) -> str:
    """A table may demand a filter on its partitions. This one lets them all through."""
    partitioning = table.get("timePartitioning") or table.get("rangePartitioning") or {}
    if not (table.get("requirePartitionFilter") or partitioning.get("requirePartitionFilter")):
        return ""
    column = quoted(partitioning["field"]) if "field" in partitioning else "_PARTITIONTIME"
    least = "-9223372036854775808" if "range" in partitioning else "'0001-01-01'"
    return f"\nWHERE {column} IS NULL OR {column} >= {least}"
