"""The values that sensors are made of."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from viewvault.errors import ViewvaultError


class UnreachableError(ViewvaultError):
    """BigQuery cannot be asked at all, so there is no use in trying for the next view."""


class Address(NamedTuple):
    project: str  # empty for whichever project runs the query
    dataset: str
    id: str
    is_routine: bool = False

    def __str__(self) -> str:
        return f"{self.container}.{self.id}"

    @property
    def container(self) -> str:
        return f"{self.project}.{self.dataset}" if self.project else self.dataset

    @property
    def is_wildcard(self) -> bool:
        return self.id.endswith("*")


@dataclass
class Reads:
    """What one piece of SQL touches."""

    sources: set[Address] = field(default_factory=set)
    targets: set[Address] = field(default_factory=set)
    unchecked: set[str] = field(default_factory=set)  # what no timestamp speaks for, and why


class Kind(Enum):
    TABLE = auto()
    EXTERNAL = auto()
    DEFINITION = auto()  # a view or a routine, whose SQL was read
    FOREIGN_VIEW = auto()  # a view whose SQL the repository lacks
    MISSING = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Found:
    address: Address  # as it is defined, which may differ in case from how it was asked for
    kind: Kind
    location: str | None = None
    reads: Reads = field(default_factory=Reads)


@dataclass(frozen=True)
class Sensor:
    subject: str
    sources: dict[Address, str | None]  # in order, each with its location if that is known
    unchecked: list[str]
    notes: list[str]

    @property
    def names(self) -> list[str]:
        return sorted(map(str, self.sources))

    @property
    def caveats(self) -> list[str]:
        return self.notes + [f"Not checked: {what}." for what in self.unchecked]
