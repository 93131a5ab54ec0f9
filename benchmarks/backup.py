"""Times table backup and restore beside one job at a time:

python -m benchmarks.backup [--tables N]... [--sample N]
"""

import argparse
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.rig import Bench, install, report
from benchmarks.yardstick import Rows, Server, Warehouse
from benchmarks.yardstick.peers import PROJECT

TARGET, CHANGED = "gs://bench/ours", 5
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
open("seconds", "w").write(str(time.monotonic() - started))
"""


@contextmanager
def estate(tables: int, rows: int) -> Iterator[Bench]:
    """Every tenth table has a DATETIME, which costs its restore a third job."""
    with Server(warehouse := Warehouse()) as server, tempfile.TemporaryDirectory() as folder:
        Path(folder, "ours").mkdir()
        os.environ["STORAGE_EMULATOR_HOST"] = server.url
        server.api.storage.buckets["bench"] = {}
        for dataset in "sales", "peer":
            warehouse.add_dataset(PROJECT, dataset)
        for i in range(tables):
            kinds = [*KINDS * 3, *["DATETIME"] * (i % 10 == 9)]
            schema = {"fields": [{"name": f"c{n}", "type": kind} for n, kind in enumerate(kinds)]}
            warehouse.add_table(PROJECT, "sales", f"t{i}", schema=schema, description=f"Table {i}")
            server.api.contents.write((PROJECT, "sales", f"t{i}"), Rows(rows))
        yield Bench(server, Path(folder))


def peer(site: Bench, step: str, tables: int, sample: int) -> tuple[str, float]:
    sample = min(sample, tables)
    site.peer((ONE_AT_A_TIME, step, *(f"t{i}" for i in range(sample))))
    scaled = f" ({sample} tables, scaled)" * (sample < tables)
    seconds = float((site.folder / "seconds").read_text())
    return f"one job at a time{scaled}", seconds * tables / sample


def time_speed(tables: int, sample: int) -> None:
    with estate(tables, 1000) as site:
        api, create = site.server.api, ("backup", "create", "sales", "--to", TARGET, "--json")
        run = site.viewvault(*create)
        report(f"Backup, {tables} tables", run, *peer(site, "backup", tables, sample))
        run = site.viewvault("backup", "restore", TARGET, "--to", "back")
        assert [t["numRows"] for t in api.store.tables[PROJECT, "back"].values()] == [
            "1000"
        ] * tables
        report(f"Restore, {tables} tables", run, *peer(site, "restore", tables, sample))
        changed = [f"t{i}" for i in range(min(CHANGED, tables))]
        for table in changed:
            api.contents.write((PROJECT, "sales", table), Rows(2000))
        api.succeeded.clear()
        run = site.viewvault(*create)
        assert sorted(job["sourceTable"]["tableId"] for _, job in api.succeeded) == changed
        assert len(json.loads(run.output)["tables"]) == tables
        report(f"Backup, {tables} tables, {len(changed)} changed", run)


def time_memory() -> None:
    """BigQuery writes a file for each gigabyte, and the manifest has a line for each file."""
    for size, rows in ("100 kB", 10**3), ("1 TB", 10**10):
        with estate(1, rows) as site:
            run = site.viewvault("backup", "create", "sales", "--to", TARGET)
            report(f"Backup, one table of {size}", run)
            run = site.viewvault("backup", "restore", TARGET, "--to", "back")
            report(f"Restore, one table of {size}", run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, action="append")
    parser.add_argument("--sample", type=int, default=3, help="how many tables the peer runs")
    options = parser.parse_args()
    install()
    print("| Work | Time | Memory | Jobs | Peer | Ratio |", flush=True)
    for tables in options.tables or [200, 3]:
        time_speed(tables, options.sample)
    time_memory()


if __name__ == "__main__":
    main()
