"""Writes a sensor as SQL that a person can read and edit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from viewvault.errors import InputError
from viewvault.sensors.freshness import Freshness, literal
from viewvault.sensors.model import Address, Sensor
from viewvault.sql.literals import quoted


class Route(NamedTuple):
    """Where a dataset keeps its tables' times."""

    view: str
    name: str
    time: str
    only_tables: str = ""


ROUTES = {
    # A view or an external table has a time here too, but it is that of its definition.
    "tables": Route(
        "__TABLES__", "table_id", "TIMESTAMP_MILLIS(last_modified_time)", "type = 1 AND "
    ),
    "partitions": Route("INFORMATION_SCHEMA.PARTITIONS", "table_name", "last_modified_time"),
}
_UNION = "\n  UNION ALL\n"
_ONE_LINE = 60
_VERDICT = "SELECT COALESCE(LOGICAL_AND(in_updated), FALSE) AS should_continue\nFROM freshness"
_DETAILS = (
    "SELECT dataset, table_id, last_modified_utc_n, in_updated\n"
    "FROM freshness\nORDER BY dataset, table_id"
)


@dataclass(frozen=True)
class Query:
    freshness: Freshness
    via: str = "tables"
    details: bool = False

    def __post_init__(self) -> None:
        if self.via not in ROUTES:
            raise InputError(f"There is no route {self.via!r}. Use {' or '.join(ROUTES)}.")

    def of(self, sensor: Sensor) -> str:
        _check_one_location(sensor)
        remarks = [
            f"Is every source of {sensor.subject} fresh?",
            f"Fresh means {self.freshness}. A missing table is not fresh.",
            *(f"Not checked: {what}." for what in sensor.unchecked),
        ]
        comments = "".join(f"-- {' '.join(remark.split())}\n" for remark in remarks)
        return comments + self.over(sensor.sources)

    def over(self, sources: Iterable[Address]) -> str:
        datasets = defaultdict(list)
        for source in sorted(sources):
            datasets[source.container].append(source.id)
        expected = (
            f"  SELECT {literal(dataset)} AS dataset, table_id\n"
            f"  FROM UNNEST([{_listed(ids)}]) AS table_id"
            for dataset, ids in datasets.items()
        )
        times = (select for item in datasets.items() for select in self._times(*item))
        return f"""\
WITH sources AS (
{_UNION.join(expected)}
),
times AS (
{_UNION.join(times)}
),
freshness AS (
  SELECT
    dataset,
    table_id,
    DATETIME(MAX(modified), {literal(self.freshness.timezone)}) AS last_modified_utc_n,
    COALESCE({self.freshness.condition("MAX(modified)")}, FALSE) AS in_updated
  FROM sources
  LEFT JOIN times USING (dataset, table_id)
  GROUP BY dataset, table_id
)
{_DETAILS if self.details else _VERDICT}
"""

    def _times(self, dataset: str, ids: list[str]) -> Iterator[str]:
        route = ROUTES[self.via]

        def select(id_: str, condition: str) -> str:
            return (
                f"  SELECT\n    {literal(dataset)} AS dataset,\n    {id_} AS table_id,\n"
                f"    {route.time} AS modified\n"
                f"  FROM {quoted(dataset)}.{route.view} AS t\n"
                f"  WHERE {route.only_tables}{condition}"
            )

        if plain := [id_ for id_ in ids if not id_.endswith("*")]:
            yield select(f"t.{route.name}", f"t.{route.name} IN ({_listed(plain)})")
        for id_ in ids:
            if id_.endswith("*"):  # not LIKE, to which _ is a wildcard
                yield select(literal(id_), f"STARTS_WITH(t.{route.name}, {literal(id_[:-1])})")


def _listed(ids: list[str]) -> str:
    items = list(map(literal, ids))
    line = ", ".join(items)
    return line if len(line) <= _ONE_LINE else "\n    " + ",\n    ".join(items) + "\n  "


def _check_one_location(sensor: Sensor) -> None:
    places = defaultdict(list)
    for source, location in sensor.sources.items():
        if location:
            places[location].append(str(source))
    if len(places) > 1:
        where = "; ".join(f"{', '.join(places[place])} in {place}" for place in sorted(places))
        raise InputError(
            f"{sensor.subject}: one query cannot span locations, and its sources do: {where}. "
            "Make a sensor for each with --pattern, or use --wait, which asks each in turn."
        )
