"""What a change does to the views downstream of it, from the files alone."""

from dataclasses import dataclass, field

from viewvault.definitions.graph import Graph
from viewvault.names import Name


@dataclass(frozen=True)
class ColumnChange:
    path: str  # dotted, for a nested field
    before: str | None  # the type: "" if unknown, None if the column is absent
    after: str | None


@dataclass(frozen=True)
class Break:
    name: Name
    message: str
    column: str | None
    path: str  # of the file at fault
    line: int
    causes: frozenset[Name]  # the changed objects behind it


@dataclass
class Impact:
    columns: dict[Name, list[ColumnChange]] = field(default_factory=dict)  # of changed objects
    reordered: set[Name] = field(default_factory=set)
    affected: set[Name] = field(default_factory=set)  # downstream, before the change or after
    breaks: list[Break] = field(default_factory=list)  # new ones only
    unchecked: dict[Name, str] = field(default_factory=dict)  # never also in `breaks`
    already_broken: dict[Name, str] = field(default_factory=dict)


def assess(before: Graph, after: Graph, changed: set[Name]) -> Impact:
    reached = before.downstream(changed) | after.downstream(changed)
    return Impact(affected=reached - changed, unchecked=dict.fromkeys(reached, "not analysed"))
