"""Runs a sensor until its sources are fresh or time is up."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from time import monotonic, sleep
from typing import NamedTuple

from viewvault.sensors.model import Address, Sensor
from viewvault.sensors.query import Query
from viewvault.services.bigquery import BigQuery
from viewvault.services.transport import ApiError


class Status(NamedTuple):
    source: str
    modified: str | None  # in the sensor's time zone; None if there is no such table
    fresh: bool


def polls(
    sensor: Sensor, query: Query, project: str, timeout: int, interval: int
) -> Iterator[list[Status]]:
    """Yield every source's status at each poll. The last poll is at the deadline."""
    bigquery, query = BigQuery(project), replace(query, details=True)
    groups = defaultdict(list)
    for source, location in sensor.sources.items():
        # A dataset whose location is unknown can share a query with no other.
        groups[location, "" if location else source.container].append(source)
    deadline = monotonic() + timeout
    while True:
        statuses = sorted(
            status
            for (location, _), sources in groups.items()
            for status in _ask(bigquery, query, sources, location)
        )
        yield statuses
        left = deadline - monotonic()
        if left <= 0 or all(status.fresh for status in statuses):
            return
        sleep(min(interval, left))


def _ask(
    bigquery: BigQuery, query: Query, sources: list[Address], location: str | None
) -> list[Status]:
    try:
        rows = bigquery.query(query.over(sources), location)
        return [
            Status(f"{dataset}.{id_}", at and str(at).partition(".")[0], fresh)
            for dataset, id_, at, fresh in rows
        ]
    except ApiError as error:
        if error.status != 404:
            raise
    # One missing dataset fails the whole query, and only its own tables are late for that.
    datasets = {source.container for source in sources}
    if len(datasets) == 1:
        return [Status(str(source), None, False) for source in sources]
    parts = ([source for source in sources if source.container == one] for one in datasets)
    return [status for part in parts for status in _ask(bigquery, query, part, location)]
