"""The names that an expression can see, and what each of them means."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from sqlglot import exp

from viewvault.sql.columns.findings import Findings, listed, title
from viewvault.sql.columns.model import Catalog, Column, Origin, Table, fingerprint, unknown_type
from viewvault.sql.columns.parsing import joined


@dataclass
class Scope:
    findings: Findings
    catalog: Catalog
    query: Callable[[exp.Expr, "Scope"], Table]  # queries and expressions hold one another
    outer: "Scope | None" = None
    ctes: dict[str, Table] = field(default_factory=dict)
    variables: dict[str, Table] = field(default_factory=dict)  # the aliases in FROM
    weak: set[str] = field(default_factory=set)  # aliases that give way to a column
    columns: list[Column] = field(default_factory=list)  # what `*` gives
    names: dict[str, list[Column]] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    open: list[Table] = field(default_factory=list)  # those that may have further columns
    _indexed: dict[int, tuple[Table, "Scope"]] = field(default_factory=dict)

    def inner(self, names: Iterable[Column] = ()) -> "Scope":
        scope = Scope(self.findings, self.catalog, self.query, self, self.ctes)
        scope.declare(names)
        return scope

    def sibling(self) -> "Scope":
        """An empty scope that sees what this one's query does, but not its FROM clause."""
        return Scope(self.findings, self.catalog, self.query, self.outer, self.ctes)

    def declare(self, columns: Iterable[Column]) -> None:
        for column in columns:
            self.names.setdefault(column.name.lower(), []).append(column)

    def add(self, table: Table, alias: str) -> None:
        is_scalar = table.row.kind not in ("STRUCT", "")
        self.columns += [table.value._replace(name=alias)] if is_scalar else table.row.fields
        self.declare((*table.row.fields, *table.pseudo))
        self.labels += table.labels
        if alias:
            self.variables[alias.lower()] = table
        if table.row.unknown:
            self.open.append(table)

    def absorb(self, other: "Scope") -> None:
        self.columns += other.columns
        self.declare(column for columns in other.names.values() for column in columns)
        self.labels += other.labels
        self.variables |= other.variables
        self.weak |= other.weak
        self.open += other.open

    @property
    def unknown(self) -> int:
        """The fingerprint of the columns that are not known, or 0 if all are."""
        return fingerprint(*(table.row.unknown for table in self.open)) if self.open else 0

    def variable(self, name: str) -> Table | None:
        table = self.variables.get(name.lower())
        return table or (self.outer.variable(name) if self.outer else None)

    def knows(self, name: str) -> bool:
        here = name.lower() in self.variables or name.lower() in self.names
        return here or bool(self.outer and self.outer.knows(name))

    def resolve(self, parts: list[exp.Expr]) -> Column:
        value, rest = self._root(parts)
        for part in rest:
            value = self.field(value, part)
        return value

    def column(self, node: exp.Expr) -> Column:
        """Find a column of this very FROM clause, as USING and EXCEPT do."""
        name = node.name
        if not (found := self.names.get(name.lower())):
            if table := self.variables.get(name.lower()):
                return table.value._replace(name=name)
            if self.open:
                return self._assume(node, self.open)
            return self.findings.absent(node, name, self.labels)
        if len({id(column) for column in found}) > 1:
            owners = sorted({str(origin.source) for one in found for origin in one.origins})
            self.findings.error(node, f"`{name}` is ambiguous", name, owners)
        elif others := [table for table in self.open if found[0] not in table.row.fields]:
            self.findings.doubt(node, f"`{name}` may also be a column of {_owners(others)}")
        return found[0]._replace(name=name)

    def field(self, value: Column, node: exp.Expr) -> Column:
        type_, name, owner = value.type, node.name, title(value)
        if type_.kind == "JSON":
            return value._replace(name=name)
        if found := type_.named(name):
            if len(found) > 1:
                self.findings.error(node, f"`{name}` is ambiguous in `{owner}`", name)
            return Column(name, found[0].type, found[0].origins or value.origins)
        if type_.unknown:
            self.findings.doubt(node, f"the fields of `{owner}` are unknown", name, type_.unknown)
            return Column(name, unknown_type(type_.unknown, name.lower()), value.origins)
        sources = sorted({str(origin.source) for origin in value.origins})
        return self.findings.absent(node, name, sources, within=owner or "the value")

    def _root(self, parts: list[exp.Expr]) -> tuple[Column, list[exp.Expr]]:
        """Resolve the start of a path, and return the fields that follow it."""
        quoted = next((n for n in (3, 2) if parts[n:] and self.variable(joined(parts[:n]))), 1)
        name, parts = joined(parts[:quoted]).lower(), parts[quoted - 1 :]
        first = parts[0]
        scope: Scope | None = self
        passed: list[Scope] = []
        while scope:
            if (table := scope.variables.get(name)) and not scope._gives_way(name, parts):
                if len(parts) == 1 or table.is_value:
                    return table.value._replace(name=first.name), parts[1:]
                return scope._alone(table).column(parts[1]), parts[2:]
            # A select alias does not hide a table's in `SELECT t.a AS t … ORDER BY t.b`.
            if (found := scope.names.get(name)) and not (
                parts[1:] and not found[0].type.named(parts[1].name) and scope.variable(name)
            ):
                return scope.column(first), parts[1:]
            passed.append(scope)
            scope = scope.outer
        if tables := [table for scope in passed for table in scope.open]:
            return self._assume(first, tables), parts[1:]
        labels = [label for scope in passed for label in scope.labels]
        missing = self.findings.absent(first, first.name, labels)
        return missing._replace(name=parts[-1].name), []

    def _alone(self, table: Table) -> "Scope":
        """A scope of just this table. It is kept, as a wide select asks once for each column."""
        if id(table) not in self._indexed:
            self._indexed[id(table)] = table, (alone := self.sibling())
            alone.add(table, "")
        return self._indexed[id(table)][1]

    def _gives_way(self, alias: str, parts: list[exp.Expr]) -> bool:
        if alias not in self.weak:
            return False
        found = self.names.get(alias)
        if len(parts) == 1:
            return bool(found or self.open)
        return bool(found and found[0].type.named(parts[1].name))

    def _assume(self, node: exp.Expr, tables: list[Table]) -> Column:
        name = node.name
        type_ = unknown_type(name.lower(), *(table.row.unknown for table in tables))
        self.findings.doubt(node, f"`{name}` may not be a column of {_owners(tables)}", type_)
        # A table with unknown columns has its own name as its origin, with an empty path.
        origins = (Origin(one.source, one.path or name) for t in tables for one in t.origins)
        return Column(name, type_, frozenset(origins))


def _owners(tables: list[Table]) -> str:
    return listed([label for table in tables for label in table.labels])
