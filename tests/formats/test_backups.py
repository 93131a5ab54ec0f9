"""Backups of version 1. In each pair of runs, the second points to data of the first."""

import json

import pytest

from benchmarks.yardstick import Rows
from tests.backup.estate import Estate, address
from tests.formats.frozen import V1, fill_warehouse, sample
from tests.site import files_in

FIRST, SECOND = "avro/20270102T142959Z_90ace2d0", "avro/20270102T143000Z_90ac0a6b"
PARQUET = "parquet/20270102T143000Z_b53c761d"
PARTIAL = "partial/20270102T143001Z_f89cae75"


def upload(cloud, *runs):
    for run in runs:
        for path, content in files_in(V1 / "bucket" / run).items():
            cloud.bucket.create(f"{cloud.folder}/{run}/{path}", content)


def listed(backups):
    return [(row["status"], row["source"], row["tables"], row["rows"]) for row in backups]


@pytest.mark.parametrize("runs", [(FIRST, SECOND), (PARQUET,)], ids=["avro", "parquet"])
def test_files_come_back_as_the_tables_were(cloud, runs):
    upload(cloud, *runs)
    backup = f"{cloud.address}/{runs[-1]}"
    verified = cloud.json("backup", "verify", backup)
    assert (verified["sound"], verified["checked"]) == (True, 11)
    cloud.run("backup", "restore", backup, "--to", "back")
    for id_, saved in sample("bucket.json").items():
        table = cloud.table(f"back.{id_}").get()
        assert {key: table.get(key) for key in saved["resource"]} == saved["resource"]
        assert list(map(json.loads, cloud.rows(f"back.{id_}"))) == saved["rows"]
    arrival = "SELECT CAST(DATETIME(_PARTITIONTIME) AS STRING) FROM back.by_arrival"
    assert cloud.sql(arrival) == [("2001-02-03 04:00:00",)]
    assert cloud.sql("SELECT total FROM back.total") == [(3,)]


def test_files_are_listed_and_pruning_keeps_what_the_later_run_uses(cloud):
    upload(cloud, FIRST, SECOND)
    target = f"{cloud.address}/avro"
    backups = cloud.json("backup", "list", target)["backups"]
    assert listed(backups) == [("complete", "shop", 4, 4), ("complete", "shop", 4, 5)]
    cloud.run("backup", "prune", target, "--yes")
    assert cloud.json("backup", "list", target)["backups"] == backups[1:]
    assert cloud.json("backup", "verify", target)["sound"]
    assert not cloud.bucket.objects(f"{cloud.folder}/{FIRST}/shop/orders/")


def test_a_partial_backup_says_what_it_lacks_and_gives_the_rest(cloud):
    upload(cloud, PARTIAL)
    backups = cloud.json("backup", "list", f"{cloud.address}/partial")["backups"]
    assert listed(backups) == [("partial", "shop.orders shop.gone", 1, 2)]
    backup = backups[0]["backup"]
    assert "shop.gone: nothing matches" in cloud.run("backup", "verify", backup, code=1).stderr
    cloud.run("backup", "restore", backup, "orders", "--to", "back")
    assert sorted(cloud.sql("SELECT id FROM back.orders")) == [(1,), (2,)]


def test_a_later_manifest_is_refused_and_nothing_is_pruned(cloud):
    upload(cloud, FIRST)
    cloud.bucket.create(f"{cloud.folder}/{SECOND}/started.json", b"{}")
    cloud.bucket.create(f"{cloud.folder}/{SECOND}/manifest.json", b'{"version": 999}')
    objects, backup = cloud.bucket.objects(f"{cloud.folder}/"), f"{cloud.address}/{SECOND}"
    for command in ["verify", backup], ["restore", backup, "--to", "back"]:
        assert "later release of viewvault" in cloud.run("backup", *command, code=4).stderr
    cloud.run("backup", "prune", f"{cloud.address}/avro", "--yes", code=4)
    assert cloud.bucket.objects(f"{cloud.folder}/") == objects


@pytest.fixture
def estate(site):
    estate, saved = Estate(site.server, site.remote, site.folder), sample("backup-datasets.json")
    warehouse = estate.warehouse
    fill_warehouse(warehouse, saved)
    for name, label in saved["labels_of_rows"].items():
        table = dict(estate.live(name))
        estate.api.contents.write(address(name), Rows(int(table["numRows"]), label))
        estate.live(name).update(table)  # a copy's time of change is its checksum
    estate.api.transfers.uploaded |= {address(name): rows for name, rows in saved["rows"].items()}
    newest = max(int(table["lastModifiedTime"]) for table in saved["tables"])
    warehouse.skew = max(0, newest - warehouse.now())  # whatever this machine's clock says
    return estate


@pytest.mark.parametrize("target", ["snapshot:snapshot_vault", "copy:copy_vault"])
def test_snapshots_and_copies_come_back_and_are_built_on(estate, target):
    backups = estate.json("backup", "list", target)["backups"]
    assert listed(backups) == [("complete", "sales", 3, 13), ("complete", "sales", 3, 14)]
    people = Rows(3, "monday"), Rows(4, "tuesday")
    for row, to, rows in zip(backups, ["first", "second"], people, strict=True):
        assert estate.json("backup", "verify", row["backup"])["checked"] == 2
        estate.restore(row["backup"], to=to)
        assert estate.rows(f"{to}.people") == rows
    assert estate.rows("second.orders") == Rows(10, "monday")
    for key in "schema", "description", "labels", "timePartitioning":
        assert estate.live("second.orders")[key] == estate.live("sales.orders")[key]
    assert estate.query_of("second.ids") == "SELECT id FROM second.orders"

    made = json.loads(estate.backup("create", "sales", "--to", target, "--json").stdout)
    reused = [table["table"] for table in made["tables"] if table["reused"]]
    assert reused == ["sales.orders", "sales.people"]
