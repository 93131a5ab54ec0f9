"""The SQL that sensors are made of."""

import pytest

from tests.emulators.cloud import column
from tests.live.scratch import live_case, live_only
from viewvault import sensor_generator
from viewvault.services.transport import ApiError

N = column("n", "INTEGER")
VIA = "tables", "partitions"


def verdict(live, name, **options):
    options = options if "date" in options else options | {"max_age": "1h"}
    sql, _ = sensor_generator(f"SELECT * FROM {live.full(name)}", timezone="+05:30", **options)
    ((fresh,),) = live.sql(sql)
    return fresh


@pytest.mark.parametrize("via", VIA)
def test_verdicts(live, d, via):
    """sensors/query: a new table or shard is fresh; an old or missing one, or a view, is not."""
    live.create(f"{d}.events_1", [N], ["1"])
    live.view(f"{d}.v", "SELECT 1 AS n")
    expected = {"events_1": True, "events_*": True, "missing": False, "none_*": False, "v": False}
    assert {id_: verdict(live, f"{d}.{id_}", via=via) for id_ in expected} == expected
    assert verdict(live, f"{d}.events_1", via=via, date="2999-01-01") is False


@live_only("takes a missing dataset for an empty one")
@pytest.mark.parametrize("via", VIA)
def test_missing_dataset(live, via):
    """sensors/waiting: a missing dataset fails the query as not found."""
    with pytest.raises(ApiError) as raised:
        verdict(live, f"{live.name('missing')}.t", via=via)
    assert raised.value.status == 404


def test_times(live, d):
    """sensors/query: `__TABLES__` has the API's time, which rows and metadata both move."""
    table = live.create(f"{d}.t", [N])

    def modified():
        ((time,),) = live.sql(f"SELECT last_modified_time FROM {d}.__TABLES__")
        assert time == int(table.get()["lastModifiedTime"])
        return time

    created = modified()
    live.sql(f"INSERT INTO {d}.t VALUES (1)")
    written = modified()
    table.patch({"description": "New"})
    assert created < written < modified()


@pytest.mark.parametrize(
    "kind", ["TABLE", live_case("gives a snapshot another type", "SNAPSHOT TABLE")]
)
def test_clones_count_as_tables(live, d, kind):
    """sensors/query: `__TABLES__` gives clones and snapshots the type of a table."""
    live.create(f"{d}.t", [N], ["1"])
    live.sql(f"CREATE {kind} {d}.twin CLONE {d}.t")
    assert verdict(live, f"{d}.twin") is True


@live_only("bills nothing")
def test_polling_is_free(live, d):
    """sensors/query: a poll of `__TABLES__` bills no bytes."""
    table = live.create(f"{d}.t", [N], ["1"])
    sql, _ = sensor_generator(f"SELECT * FROM {table.sql}")
    assert table.query(live.prefix, sql)["statistics"]["query"]["totalBytesBilled"] == "0"
