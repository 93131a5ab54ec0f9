"""Sensors are run on the emulator, with the clock in their SQL stopped at a chosen moment."""

from datetime import datetime

import pytest

from viewvault import sensor_generator

ROUTES = pytest.mark.parametrize("via", ["tables", "partitions"])
SCHEMA = {"fields": [{"name": "a", "type": "INTEGER"}]}


@pytest.fixture
def table(cloud):
    def make(name, modified):
        dataset, id_ = name.rsplit(".", 1)
        milliseconds = str(int(datetime.fromisoformat(f"{modified}Z").timestamp() * 1000))
        cloud.bigquery.ensure("datasets", [dataset], {})
        body = {"schema": SCHEMA, "lastModifiedTime": milliseconds}
        cloud.bigquery.ensure("tables", [dataset, id_], body)

    return make


@pytest.fixture
def ask(cloud):
    def run(tables, now, **options):
        sql, _ = sensor_generator(f"SELECT 1 FROM {tables}", project="my-proj", **options)
        sql = sql.replace("CURRENT_TIMESTAMP()", clock := f"TIMESTAMP '{now}+00'")
        rows = cloud.bigquery.query(sql.replace("CURRENT_DATE(", f"DATE({clock}, "), None)
        if options.get("details"):
            return rows
        ((answer,),) = rows
        assert isinstance(answer, bool)
        return answer

    return run


@ROUTES
@pytest.mark.parametrize(
    ("timezone", "day", "before", "midnight"),
    [
        ("Asia/Tokyo", "2026-03-01", "14:59:59", "15:00:00"),
        ("America/Los_Angeles", "2026-03-09", "06:59:59", "07:00:00"),  # summer time has begun
    ],
)
def test_across_midnight(table, ask, via, timezone, day, before, midnight):
    before, midnight = f"{day} {before}", f"{day} {midnight}"
    table("d.early", before)
    table("d.late", midnight)
    assert ask("d.early", before, timezone=timezone, via=via)
    assert not ask("d.early", midnight, timezone=timezone, via=via)
    assert ask("d.late", f"{day} 23:00:00", timezone=timezone, via=via)
    assert ask("d.early", midnight, timezone="UTC", via=via)


def test_max_age_and_date(table, ask):
    table("d.t", "2026-03-01 20:00:00")
    assert ask("d.t", "2026-03-02 02:00:00", max_age="6h")
    assert not ask("d.t", "2026-03-02 02:00:01", max_age="5h60m")
    later = "2026-09-09 00:00:00"
    assert ask("d.t", later, date="2026-02-28")
    assert not ask("d.t", later, date="2026-03-02")
    assert ask("d.t", later, date="2026-03-02", timezone="Asia/Tokyo")


@ROUTES
def test_every_source_counts(cloud, table, ask, via):
    now = "2026-03-01 12:00:00"
    for name in "d.t", "d.u", "e.t":
        table(name, now)
    table("e.u", "2026-02-01 12:00:00")
    cloud.bigquery.query("CREATE VIEW d.v AS SELECT a FROM e.u", None)
    assert ask("d.t x, d.u y, e.t z", now, via=via)
    for late in "e.u", "d.missing", "d.v", '`d.x") OR TRUE --`':
        assert not ask(f"d.t x, {late} y", now, via=via)
    assert ask("d.t, d.missing", now, via=via, details=True, timezone="Asia/Tokyo") == [
        ("my-proj.d", "missing", None, False),
        ("my-proj.d", "t", datetime(2026, 3, 1, 21), True),
    ]


def test_the_same_table_in_two_projects(cloud, table, ask):
    table("d.t", now := "2026-03-01 12:00:00")
    table("other.d.t", "2026-02-28 12:00:00")
    try:
        assert not ask("my-proj.d.t x, other.d.t y", now)
        assert ask("my-proj.d.t x, other.d.t y", now, max_age="1d")
    finally:
        cloud.bigquery.call("datasets.delete", "other.d", deleteContents="true")


@ROUTES
def test_a_wildcard_is_as_fresh_as_its_newest_shard(table, ask, via):
    now = "2026-03-02 12:00:00"
    table("d.events_20260301", "2026-03-01 12:00:00")
    table("d.eventsX", now)
    assert not ask("`d.events_*`", now, via=via)
    assert not ask("`d.none_*`", now, via=via)
    table("d.events_20260302", now)
    assert ask("`d.events_*`", now, via=via)


def test_waiting_ends_when_the_rows_arrive(cloud, table, monkeypatch):
    table("d.t", "2020-01-01 00:00:00")
    cloud.bigquery.query("CREATE VIEW d.v AS SELECT a FROM d.t", None)
    wait = "sensor", "d.v", "--wait", "--max-age", "1h"
    late = cloud.run(*wait, "--timeout", "0", code=3)
    assert "Not modified in the last 1 hour: my-proj.d.t" in late.stderr

    def sleep(seconds):
        assert seconds == 20
        cloud.bigquery.query("INSERT d.t VALUES (1)", None)

    monkeypatch.setattr("viewvault.sensors.waiting.sleep", sleep)
    assert cloud.json(*wait, "--interval", "20s")["fresh"]
