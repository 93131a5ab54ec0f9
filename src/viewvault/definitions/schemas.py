"""The schemas of the tables that views read. They are context: BigQuery always wins."""

import re
from dataclasses import dataclass, field

from viewvault import yamlfile
from viewvault.definitions.comparison import Comparison
from viewvault.definitions.files.documents import Contents, name_entry
from viewvault.definitions.inventory import VIEW_TYPES
from viewvault.definitions.model import Json
from viewvault.definitions.partitioning import partitioning_sql
from viewvault.errors import ViewvaultError
from viewvault.names import Name, Space, matches
from viewvault.services.transport import ApiError, side_by_side

_SHARD = re.compile(r"(.+)(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])")
_SQL_TYPES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}


@dataclass
class Schemas:
    wanted: set[Name] = field(default_factory=set)
    contents: dict[Name, Contents] = field(default_factory=dict)  # of those that were read
    markers: dict[Name, str] = field(default_factory=dict)
    gone: set[Name] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    problems: list[ViewvaultError] = field(default_factory=list)


def table_name(read: Name) -> Name:
    """Date shards share one file, named like their wildcard."""
    shard = _SHARD.fullmatch(read.id)
    return Name(read.dataset, f"{shard[1]}*" if shard else read.id, Space.TABLE)


def read_schemas(comparison: Comparison, reads: set[Name]) -> Schemas:
    inventory, workspace, schemas = comparison.inventory, comparison.workspace, Schemas()
    for read in reads:
        item = inventory.item(read) or {}
        is_view = item.get("type") in VIEW_TYPES if item else workspace.tree.has(read)
        if read.space is Space.VIEW and not is_view:
            schemas.wanted.add(table_name(read))
    unread = []
    for name in sorted(schemas.wanted):
        if matches(name, comparison.selection.exclude):
            continue
        listing = inventory.listings.get((name.dataset, Space.VIEW))
        table = name._replace(id=_newest(name.id, listing)) if listing else name
        if inventory.is_absent(table):
            schemas.gone.add(name)
            continue
        record, marker = comparison.state.record(name), inventory.marker(table)
        schemas.markers[name] = marker
        current = marker and (record.marker, record.stamp) == (marker, workspace.tree.stamp(name))
        if not (current and workspace.is_committed(name)):
            unread.append((name, table))

    def read_table(names: tuple[Name, Name]) -> Json:
        dataset, id_, _ = names[1]
        if id_.endswith("*"):  # in a dataset that was not listed
            tables = comparison.bigquery.items("tables", dataset)
            id_ = _newest(id_, {table["tableReference"]["tableId"]: table for table in tables})
        return comparison.bigquery.call("tables.get", dataset, id_)

    for (name, _), reply in side_by_side(read_table, unread, "Reading table schemas"):
        if not isinstance(reply, ViewvaultError):
            schemas.contents[name] = {"yml": yamlfile.dump(name_entry(name) | _document(reply))}
        elif isinstance(reply, ApiError) and reply.status in (400, 403, 404):
            schemas.notes.append(f"No schema for {name}, which a view reads: {reply}")
        else:
            schemas.problems.append(ViewvaultError(f"Could not read {name.label}: {reply}"))
    return schemas


def _newest(id_: str, listing: dict[str, Json]) -> str:
    """Return the table that stands for a wildcard: its latest date shard, or its last match."""
    if not id_.endswith("*"):
        return id_
    found = [table for table in listing if table.startswith(id_[:-1])]
    dated = [table for table in found if table[len(id_) - 1 :].isdigit()]
    return max(dated or found, default=id_)


def _document(table: Json) -> Json:
    return _present(
        type=table["type"].replace("_", " "),
        description=table.get("description"),
        labels=dict(sorted(table.get("labels", {}).items())),
        partition_by=partitioning_sql(table),
        require_partition_filter=table.get("requirePartitionFilter"),
        cluster_by=table.get("clustering", {}).get("fields"),
        columns=_columns(table.get("schema", {})),
    )


def _columns(schema: Json) -> list[Json]:
    return [
        _present(
            name=column["name"],
            type=_SQL_TYPES.get(column["type"], column["type"])
            + (f"<{element['type']}>" if (element := column.get("rangeElementType")) else ""),
            mode=column.get("mode") != "NULLABLE" and column.get("mode"),
            description=column.get("description"),
            columns=_columns(column),
        )
        for column in schema.get("fields", [])
    ]


def _present(**entries: object) -> Json:
    return {key: value for key, value in entries.items() if value}
