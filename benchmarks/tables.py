"""Table backups, beside one job at a time."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from benchmarks.rig import Options, Peer, Site, open_site
from benchmarks.yardstick import Rows, Warehouse
from benchmarks.yardstick.peers import PROJECT

COUNTS = _, USUAL, _ = 3, 200, 2000
TABLE_SIZES = {"100 kB": 10**3, "1 TB": 10**10}  # in rows
TARGET, CHANGED, SAMPLE = "gs://bench/ours", 5, 3
CREATE, RESTORE = f"backup create sales --to {TARGET}", f"backup restore {TARGET} --to back"
KINDS = "INTEGER", "STRING", "TIMESTAMP", "NUMERIC", "DATE", "BOOLEAN"
# The jobs of the bigquery_backup scripts, without their metadata files and their calls to `bq`.
# It looks for a job's end ten times a second, and times itself, so start-up is free.
ONE_AT_A_TIME = """
import sys, time
from google.cloud import bigquery
client, (step, *tables) = bigquery.Client(), sys.argv[1:]
extract = bigquery.ExtractJobConfig(destination_format="AVRO", use_avro_logical_types=True)
load = bigquery.LoadJobConfig(source_format="AVRO", use_avro_logical_types=True)
started = time.monotonic()
for table in tables:
    files = f"gs://bench/peer/{table}/data_*.avro"
    if step == "backup":
        job = client.extract_table(f"sales.{table}", files, job_config=extract)
    else:
        job = client.load_table_from_uri(files, f"peer.{table}", job_config=load)
    while not job.done():
        pass
    job.result()
print(time.monotonic() - started)
"""


@contextmanager
def estate(
    seed: int, tables: int, size: str, way: str, rows: int = 1000, *, timed: bool = True
) -> Iterator[Site]:
    """Every tenth table has a DATETIME, which costs its restore a third job."""
    rng, warehouse = random.Random(seed), Warehouse()
    with open_site(warehouse, size, way, timed=timed) as site:
        site.server.api.storage.buckets["bench"] = {}
        for dataset in "sales", "peer":
            warehouse.add_dataset(PROJECT, dataset)
        for i in range(tables):
            kinds = [*rng.choices(KINDS, k=18), *["DATETIME"] * (i % 10 == 9)]
            schema = {"fields": [{"name": f"c{n}", "type": kind} for n, kind in enumerate(kinds)]}
            warehouse.add_table(PROJECT, "sales", f"t{i}", schema=schema, description=f"Table {i}")
            site.server.api.contents.write((PROJECT, "sales", f"t{i}"), Rows(rows))
        yield site


@cache
def peer_seconds_a_table(seed: int) -> dict[str, float]:
    with estate(seed, SAMPLE, "", "cli") as site:
        names = [f"t{i}" for i in range(SAMPLE)]
        runs = {step: site.peer(ONE_AT_A_TIME, step, *names) for step in ("backup", "restore")}
    return {step: float(run.output) / SAMPLE for step, run in runs.items()}


def one_at_a_time(seed: int, step: str, tables: int) -> Peer:
    name = "one job at a time" + f", scaled from {SAMPLE} tables" * (tables > SAMPLE)
    return Peer(name, lambda: peer_seconds_a_table(seed)[step] * tables)


def extracted(site: Site) -> set[str]:
    """Return the tables that jobs have read since the last call."""
    jobs, site.server.api.succeeded = site.server.api.succeeded, []
    return {job["sourceTable"]["tableId"] for kind, job in jobs if kind == "extract"}


def is_restored(site: Site) -> bool:
    rows = [
        {name: table["numRows"] for name, table in site.server.api.store.tables[key].items()}
        for key in ((PROJECT, "sales"), (PROJECT, "back"))
    ]
    return rows[0] == rows[1]


def time_backups(site: Site, seed: int, tables: int) -> None:
    api, names = site.server.api, [f"t{i}" for i in range(tables)]
    peer = one_at_a_time(seed, "backup", tables)
    site.time("backup create", CREATE, lambda _: extracted(site) == set(names), peer)
    if tables > USUAL:
        site.leave_out("backup restore")
    else:
        peer = one_at_a_time(seed, "restore", tables)
        site.time("backup restore", RESTORE, lambda _: is_restored(site), peer)

    changed = set(random.Random(seed).sample(names, min(CHANGED, tables)))
    for name in changed:
        api.contents.write((PROJECT, "sales", name), Rows(2000))
    work = f"backup create, {len(changed)} changed"
    site.time(work, CREATE, lambda _: extracted(site) == changed)

    for verb, text, count in ("list", '"complete"', 2), ("verify", '"sound": true', 1):
        site.time(
            f"backup {verb}",
            f"backup {verb} {TARGET} --json",
            lambda output, text=text, count=count: output.count(text) == count,
            repeat=True,
        )
    files = len(api.storage.buckets["bench"])
    prune = f"backup prune {TARGET} --yes --keep-daily 1 --keep-weekly 0 --keep-monthly 0"
    site.time("backup prune", prune, lambda _: len(api.storage.buckets["bench"]) < files)


def time_memory(site: Site) -> None:
    """BigQuery writes a file for each gigabyte, and the manifest has a line for each file."""
    site.time("backup create", CREATE, lambda _: extracted(site), note="no latency")
    site.time("backup restore", RESTORE, lambda _: is_restored(site), note="no latency")


def run(options: Options) -> None:
    for tables, way in options.cases(COUNTS, ["cli", "action"]):
        with estate(options.seed, tables, f"{tables:,} tables", way) as site:
            time_backups(site, options.seed, tables)
    for size, rows in TABLE_SIZES.items() if "cli" in options.ways else ():
        with estate(options.seed, 1, f"a table of {size}", "cli", rows, timed=False) as site:
            time_memory(site)
