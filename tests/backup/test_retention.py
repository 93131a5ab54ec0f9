import random
from datetime import UTC, datetime

import pytest

from benchmarks.yardstick import ApiError
from tests.backup.estate import FILES, TARGETS
from tests.backup.strict import estate_fixture  # noqa: F401
from viewvault.backup.manifest import new_run
from viewvault.backup.store import open_place
from viewvault.services.bigquery import BigQuery

each_target = pytest.mark.parametrize("target", TARGETS)


def go_to(estate, day):
    when = datetime.fromisoformat(f"{datetime.now(UTC).year + 1}-{day}T06:00Z")
    estate.wait(seconds=int((when - estate.now).total_seconds()))


def fresh(estate, target=FILES, code=0):
    for table in "orders", "people":
        estate.change(f"sales.{table}")
    return estate.create(target, code=code)


def partial(estate, target=FILES):
    estate.fail_jobs("people")
    backup = fresh(estate, target, code=1)
    estate.api.before_job = None
    return backup


def everything(estate):
    return {*estate.bucket, *estate.ids("kept")}


def fail_deletes(estate, after):
    left = [None] * after

    def hook(method, _):
        if method.endswith(".delete"):
            if not left:
                raise ApiError(403, "accessDenied", "Access Denied")
            left.pop()

    estate.server.before = hook


@each_target
def test_verify_finds_what_is_missing_or_altered(estate, target):
    backup = estate.create(target)
    estate.backup("verify", target)
    altered, lost = (estate.data_of(backup, table) for table in ("orders", "people"))
    estate.lose(backup, "people")
    if target == FILES:
        estate.bucket[altered].content = estate.bucket[altered].content.replace(b"first", b"FIRST")
    else:
        estate.add(f"kept.{altered}", 10, "FIRST")
    errors = estate.backup("verify", backup, code=1).stderr
    assert f"{altered.removeprefix('backups/')} was altered" in errors
    assert f"{lost.removeprefix('backups/')} is missing" in errors


def test_so_many_days_weeks_and_months_are_kept(estate):
    made = {}
    for day in "01-10", "02-01", "02-10", "03-01", "03-10", "03-20", "03-20":
        if day not in made:
            go_to(estate, day)
        made[day] = fresh(estate)
    before = everything(estate)
    assert "remove" in estate.backup("prune", FILES, "--dry-run").stdout
    assert "--yes" in estate.backup("prune", FILES, code=2).stderr
    assert everything(estate) == before
    estate.prune(daily=1, weekly=2, monthly=2)
    assert list(estate.listed()) == [made["02-10"], made["03-10"], made["03-20"]]


@each_target
def test_files_in_use_stay_until_nothing_uses_them(estate, target):
    first = estate.create(target)
    estate.change("sales.people")
    second = estate.create(target)
    estate.prune(target)
    assert estate.listed(target) == {second: "complete"}
    assert [name for name in everything(estate) if first[-25:] in name and "people" in name] == []
    estate.restore(second)
    third = fresh(estate, target)
    estate.prune(target)
    assert all(third[-25:] in name for name in everything(estate))


@each_target
def test_the_newest_good_backup_stays_behind_newer_flawed_ones(estate, target):
    _, good, damaged = (fresh(estate, target) for _ in range(3))
    estate.lose(damaged, "orders")
    flawed = partial(estate, target)
    estate.prune(target)
    assert list(estate.listed(target)) == [good, damaged, flawed]


def test_a_month_keeps_its_best_backup_even_if_that_is_partial(estate):
    go_to(estate, "01-10")
    sound, damaged = fresh(estate), fresh(estate)
    estate.lose(damaged, "orders")
    go_to(estate, "02-10")
    only = partial(estate)
    go_to(estate, "03-10")
    newest = fresh(estate)
    estate.prune(monthly=2)
    assert list(estate.listed()) == [sound, only, newest]


@each_target
def test_other_sources_and_other_peoples_things_stay(estate, target):
    rare = estate.create(target, "sales.people")
    old = fresh(estate, target)
    stranger = "20200101T000000Z_00000000"
    theirs = [f"{old[-25:]}/notes.txt", f"{stranger}/a/b/data_0.avro", "readme.txt"]
    for name in theirs:
        estate.api.storage.put("vault", f"backups/{name}", b"theirs")
    tables = [f"{old[-25:]}__sales__orders__ab12_2026", f"{stranger}__started", "notes"]
    for name in tables:
        estate.table(f"kept.{name}")
    estate.wait(days=400)
    new = fresh(estate, target)
    estate.prune(target)
    assert [name for name, s in estate.listed(target).items() if s == "complete"] == [rare, new]
    assert {*(f"backups/{name}" for name in theirs), *tables} < everything(estate)
    estate.backup("verify", rare)


@each_target
def test_a_running_backup_and_what_it_may_reuse_stay(estate, target):
    lender = fresh(estate, target)
    estate.wait(seconds=1)
    store = open_place(target, BigQuery(estate.project)).store
    store.begin(running := new_run(estate.project, "sales", store.method), "US")
    newest = fresh(estate, target)
    estate.prune(target)
    assert list(estate.listed(target)) == [lender, f"{target}/{running}", newest]
    estate.wait(days=3)
    estate.prune(target)
    assert list(estate.listed(target)) == [newest]


@each_target
@pytest.mark.parametrize("deleted", [0, 1, 2, 3])
def test_a_prune_that_stops_half_way_leaves_no_false_backup(estate, target, deleted):
    fresh(estate, target)
    estate.wait(days=3)
    newest = fresh(estate, target)
    fail_deletes(estate, deleted)
    estate.prune(target, code=1)
    estate.server.before = None
    for backup, status in estate.listed(target).items():
        estate.backup("verify", backup, code=0 if status == "complete" else 4)
    estate.prune(target)
    assert all(newest[-25:] in name for name in everything(estate))


@pytest.mark.parametrize("seed", range(6))
def test_after_any_history_each_listed_backup_restores_what_it_saved(estate, seed):
    rng, target = random.Random(seed), TARGETS[seed % 3]
    saved, newest = {}, {}
    for step in range(25):
        estate.wait(days=rng.choice([0, 0, 1, 6, 40]))
        action = rng.choice(["change", "change", "create", "create", "fail", "prune", "prune"])
        if action == "change":
            estate.change(rng.choice(["sales.orders", "sales.people"]), label=str(step))
        elif action == "create":
            source = rng.choice(["sales", "sales.orders"])
            newest[source] = backup = estate.create(target, source)
            saved[backup] = estate.rows("sales.orders")
        elif action == "fail":
            partial(estate, target)
        elif saved:
            fail_deletes(estate, rng.choice([1, 3, 1000]))
            estate.prune(target, *(rng.randrange(3) for _ in range(3)), code=None)
            estate.server.before = None
    complete = [name for name, status in estate.listed(target).items() if status == "complete"]
    assert newest and set(newest.values()) <= set(complete)
    for i, backup in enumerate(complete):
        estate.backup("verify", backup)
        estate.restore(backup, to=f"back{i}")
        assert estate.rows(f"back{i}.orders") == saved[backup]
