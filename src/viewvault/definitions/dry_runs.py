"""Has BigQuery check a view against proposed upstream definitions, creating nothing."""

from typing import NamedTuple

from viewvault.definitions.graph import Graph
from viewvault.definitions.model import Json, digest
from viewvault.definitions.reads import name_of
from viewvault.definitions.resources import columns
from viewvault.names import Name, Space
from viewvault.services.bigquery import MAX_QUERY_CHARACTERS, BigQuery
from viewvault.services.transport import ApiError
from viewvault.sql.literals import identifier
from viewvault.sql.references import Reference
from viewvault.sql.rewrite import compacted, redirected, with_clause
from viewvault.sql.tokens import code_tokens

# A view need not filter a table that demands it; only a query of the view must.
_NEEDS_FILTER = "without a filter over column"


class DryRun(NamedTuple):
    schema: Json | None = None  # None if it failed or could not be checked
    bytes: int = 0
    error: str | None = None  # BigQuery's objection
    unchecked: str | None = None  # why there is no verdict

    def has_columns_of(self, schema: Json) -> bool:
        return self.schema is not None and _shape(self.schema) == _shape(schema)


class DryRunner:
    def __init__(self, bigquery: BigQuery, graph: Graph, changed: set[Name]) -> None:
        """`changed` is what differs between `graph` and BigQuery."""
        self._bigquery, self._graph, self._changed = bigquery, graph, changed
        self._redirected: dict[tuple[Name, frozenset[Name]], str] = {}

    def run(self, name: Name, location: str | None) -> DryRun:
        graph = self._graph
        # What BigQuery holds will not do for the changed views, nor for any between them and this.
        inlined: list[Name] = []
        for other in graph.in_order(graph.upstream([name]) - {name}):
            if other in self._changed or graph.reads(other).intersection(inlined):
                inlined.append(other)
        if obstacle := self._obstacle(name, inlined):
            return DryRun(unchecked=obstacle)
        sql = with_clause(
            {
                _stand_in(other): self._with_names(other, self._query(other, inlined))
                for other in inlined
            },
            self._query(name, inlined),
        )
        if len(sql) > MAX_QUERY_CHARACTERS and len(sql := compacted(sql)) > MAX_QUERY_CHARACTERS:
            return DryRun(unchecked="with the changed views that it reads, it is too long")
        try:
            statistics = self._bigquery.dry_run(
                sql, location, legacy="legacy" in graph.fields(name)
            )
        except ApiError as error:
            invalid = error.status in (400, 404) and _NEEDS_FILTER not in str(error)
            return DryRun(error=str(error)) if invalid else DryRun(unchecked=str(error))
        return DryRun(statistics.get("schema", {}), int(statistics.get("totalBytesProcessed", 0)))

    def _obstacle(self, name: Name, inlined: list[Name]) -> str | None:
        for other in [*inlined, name] if inlined else []:
            fields = self._graph.fields(other)
            if other.space is Space.ROUTINE or not fields:
                return f"it needs the change to {other.label} first"
            recursive = "RECURSIVE" in fields["sql"].upper() and any(
                token.text.upper() == "RECURSIVE" for token in code_tokens(fields["sql"])
            )
            if recursive or "legacy" in fields:
                return f"{other} cannot be made a subquery"
        return None

    def _query(self, name: Name, inlined: list[Name]) -> str:
        graph = self._graph
        replaced = frozenset(graph.reads(name).intersection(inlined))

        def stand_in(reference: Reference) -> str | None:
            read = graph.resolve(name_of(reference, graph.project))
            return _stand_in(read) if read in replaced else None

        if (name, replaced) not in self._redirected:
            sql = graph.fields(name)["sql"]
            self._redirected[name, replaced] = redirected(sql, stand_in) if replaced else sql
        return self._redirected[name, replaced]

    def _with_names(self, name: Name, query: str) -> str:
        """A union takes its names from the first branch, and a NULL takes any type."""
        if not (names := self._graph.fields(name).get("column_list")):
            return query
        header = ", ".join(f"NULL AS {identifier(column)}" for column in names)
        return f"(SELECT {header} LIMIT 0) UNION ALL (\n{query}\n)"


def _stand_in(name: Name) -> str:
    return f"_proposed_{digest(name)}"


def _shape(schema: Json) -> list[tuple[str, str, bool]]:
    return [(path, c["type"], c.get("mode") == "REPEATED") for path, c in columns(schema)]
