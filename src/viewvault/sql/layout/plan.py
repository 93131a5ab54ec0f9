"""The choices that the rules leave to the printer: where spaces go, and where lines may break."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple


class Split(Enum):
    """When a group takes its breaks."""

    IF_LONG = auto()  # all of them, if it does not fit on the line
    WITH_PARENT = auto()  # all of them, unless a group around it fits on the line
    ALWAYS = auto()  # all of them, so no group around it fits


@dataclass(eq=False, slots=True)
class Group:
    """Atoms `first` to `last`. Its breaks are indented from the line that holds `first`."""

    first: int
    last: int
    split: Split = Split.IF_LONG
    hangs: bool = False  # one level deeper if it starts in the middle of a line


class Break(NamedTuple):
    group: Group
    indent: int
    lazy_until: int = 0  # if set, taken only when that helps the atoms up to this one to fit
    blank: bool = False  # leaves an empty line
    closes: bool = False  # comments before it belong to the block that it ends


@dataclass
class Plan:
    """Everything is keyed by the index of the atom that follows. Outer groups come first."""

    tight: set[int] = field(default_factory=set)
    breaks: dict[int, Break] = field(default_factory=dict)
    groups: defaultdict[int, list[Group]] = field(default_factory=lambda: defaultdict(list))

    def group(
        self, first: int, last: int, split: Split = Split.IF_LONG, *, hangs: bool = False
    ) -> Group:
        group = Group(first, last, split, hangs)
        self.groups[first].append(group)
        return group
