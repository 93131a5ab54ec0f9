"""Collects what the analysis of one query finds."""

from collections.abc import Hashable, Sequence

from sqlglot import exp

from viewvault.sql.columns.coercion import supertype
from viewvault.sql.columns.model import (
    Analysis,
    Column,
    Lookup,
    Problem,
    Type,
    Use,
    fingerprint,
    open_row,
    origins_of,
    unknown_type,
)
from viewvault.sql.columns.parsing import place


class Findings:
    def __init__(self) -> None:
        self.analysis = Analysis(open_row())

    def error(
        self, node: exp.Expr, message: str, column: str | None = None, about: Sequence[str] = ()
    ) -> None:
        self.analysis.errors.append(Problem(message, place(node)[0], column, tuple(about)))

    def absent(self, node: exp.Expr, name: str, labels: Sequence[str], within: str = "") -> Column:
        """Report a missing column, or a missing field of `within`, and return a stand-in."""
        labels = tuple(dict.fromkeys(labels))
        owner = f"field of `{within}`" if within else f"column of {listed(labels)}"
        path = f"{within}.{name}" if within else name
        problem = Problem(f"`{name}` is not a {owner}", place(node)[0], path, labels, absent=True)
        self.analysis.errors.append(problem)
        return Column(name, unknown_type("absent", name))

    def doubt(self, node: exp.Expr, message: str, *basis: Hashable) -> None:
        self.analysis.doubts.append(Problem(message, place(node)[0], basis=fingerprint(*basis)))

    def source(self, node: exp.Expr, found: Lookup) -> None:
        line, name = place(node)[0], found.name
        self.analysis.sources.setdefault(name, line)
        if found.missing:
            problem = Problem(f"{name} does not exist", line, about=(str(name),), absent=True)
            self.analysis.errors.append(problem)
        elif not (found.table or found.signature):
            self.doubt(node, f"there is no file for {name}")

    def use(self, node: exp.Expr, values: Sequence[Column], *key: Hashable) -> None:
        """Note an operation that works only for some types, which were not checked."""
        if read := [(i, value) for i, value in enumerate(values) if value.origins]:
            _, offset = place(node)
            for i, value in read:
                use = Use(title(value), value.type)
                self.analysis.uses[offset, node.key, node.depth, i, *key] = use

    def unify(self, node: exp.Expr, values: Sequence[Column], what: str, *key: Hashable) -> Column:
        """Return one value for several that must share a type."""
        type_ = values[0].type
        for value in values[1:]:
            if not (common := supertype(type_, value.type)):
                culprit = next((one for one in values if one.origins), values[0])
                name, clash = title(culprit), _clash(type_, value.type)
                message = f"{what} mixes {clash}" + (f", at `{name}`" if name else "")
                self.error(node, message, name or None)
                common = unknown_type("clash")
            type_ = common
        if not type_.certain and any(value.type != type_ for value in values):
            self.use(node, values, *key)
        return Column(values[0].name, type_, origins_of(values))


def title(value: Column) -> str:
    """What a message calls a value."""
    if value.name or not value.origins:
        return value.name
    source, path = min(value.origins)
    return path or str(source)


def listed(labels: Sequence[str]) -> str:
    return " or ".join(dict.fromkeys(labels)) or "what the query reads"


def _clash(one: Type, other: Type) -> str:
    same = one.text == other.text
    return f"{one.text}s whose fields differ" if same else f"{one.text} and {other.text}"
