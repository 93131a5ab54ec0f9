"""The schemas of the tables that views read. They are context: BigQuery always wins."""

from dataclasses import dataclass, field

from viewvault.definitions.comparison import Comparison
from viewvault.definitions.files.documents import Contents
from viewvault.definitions.files.tables import table_name, write_table
from viewvault.definitions.inventory import VIEW_TYPES
from viewvault.errors import ViewvaultError
from viewvault.names import Name, Space, matches
from viewvault.plain import Json
from viewvault.services.transport import ApiError, side_by_side
from viewvault.smallfile import MAX_FILE_BYTES


@dataclass
class Schemas:
    wanted: set[Name] = field(default_factory=set)
    contents: dict[Name, Contents] = field(default_factory=dict)  # of those that were read
    markers: dict[Name, str] = field(default_factory=dict)
    gone: set[Name] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    problems: list[ViewvaultError] = field(default_factory=list)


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
            if len((contents := write_table(name, reply))["yml"]) > MAX_FILE_BYTES:
                schemas.notes.append(
                    f"No schema for {name}, which a view reads: its file would be over "
                    f"{MAX_FILE_BYTES >> 20} MiB. Shorten its descriptions."
                )
            else:
                schemas.contents[name] = contents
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
