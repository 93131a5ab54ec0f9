"""Tables as `push`, `merge` and `load-drive` of version 1 left them."""

import json
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from tests.fakes.drive import FakeDrive
from tests.formats.frozen import create_tables, sample
from viewvault import Dataset


def in_order(documents):
    return sorted(json.dumps(one, sort_keys=True, default=datetime.isoformat) for one in documents)


def test_a_pushed_table_and_its_waiting_shard_are_extended(cloud):
    saved = sample("pushed.json")
    create_tables(cloud, saved["tables"])
    Path("orders.yml").write_text(json.dumps(saved["config"]))
    table = Dataset("orders.yml").get_table()
    assert in_order(table.documents()) == in_order(saved["documents"])

    full, _, *others = saved["documents"]  # the second gets a newer version
    new = [
        full | {"id": 6},
        {"id": 2, "etl": {"v": 2}, "price": "dear", "new": 1},
        {"id": 7, "etl": {"v": 1}, "price": [3]},
        {"id": 8, "etl": {"v": 1}, "price": {"net": 2}},
        "nor is this",
    ]
    late = {"id": 3, "etl": {"v": 4}}
    Path("new.jsonl").write_text("\n".join(map(json.dumps, [*new, late])))
    cloud.run("push", "orders.yml", "new.jsonl")
    assert cloud.json("merge", "orders.yml")["shards"] == 2

    kept = [full, *others, *saved["documents_in_shard"]]
    assert in_order(table.documents()) == in_order([*kept, *new])
    assert cloud.tables("shop") == ["orders"]
    before, after = saved["tables"]["shop.orders"]["resource"], cloud.table("shop.orders").get()
    added = {"name": "new", "type": "INTEGER", "mode": "NULLABLE"}
    assert after["schema"]["fields"] == [*before["schema"]["fields"], added]
    for key in "timePartitioning", "clustering":
        assert after[key] == before[key]


def test_load_drive_knows_the_file_the_sheet_and_the_empty_day_that_it_loaded(cloud, monkeypatch):
    saved = sample("drive.json")
    create_tables(cloud, saved["tables"])
    Path("feeds.yml").write_text(json.dumps(saved["config"]))

    def load():
        result = cloud.json("load-drive", "feeds.yml", "20260912", "--since", "20260910")
        return [day["status"] for day in result["days"]]

    with FakeDrive() as drive:
        monkeypatch.setenv("DRIVE_EMULATOR_HOST", drive.url)
        drive.files |= saved["files"]
        drive.contents |= {id_: text.encode() for id_, text in saved["contents"].items()}
        assert load() == ["unchanged"] * 3
        assert not drive.calls["download"]
        drive.write("id-3", b"ID,Unit Price\n003,4.25\n")
        assert load() == ["replaced", "unchanged", "unchanged"]
    rows = cloud.sql("SELECT id, unit_price FROM raw.orders ORDER BY id")
    assert rows == [("002", 2), ("003", Decimal("4.25"))]
    schema = saved["tables"]["raw.orders"]["resource"]["schema"]
    assert cloud.table("raw.orders").get()["schema"] == schema
