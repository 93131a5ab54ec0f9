"""Table lineage against sqlglot's scopes, and the time of one sensor among 10,000 views.

python -m benchmarks.sensor lineage FOLDER    every view.sql under it, as in mozilla/bigquery-etl
python -m benchmarks.sensor speed [VIEWS]
"""

import logging
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import jinja2
import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

from benchmarks.yardstick import Warehouse, populate
from viewvault.definitions.files.tables import write_table
from viewvault.errors import InputError
from viewvault.names import Name, Space
from viewvault.sensors.reading import read_script

PROJECT = "bench-proj"


def ours(sql: str) -> set[str]:
    reads = read_script(sql, "", "view.sql")
    metadata = {what.partition(",")[0] for what in reads.unchecked if what.endswith("metadata")}
    return {str(source) for source in reads.sources if not source.is_routine} | metadata


def theirs(sql: str) -> set[str]:
    if "{%" in sql:  # the file is a template, and its view is what that renders
        sql = jinja2.Template(sql).render()
    tree = sqlglot.parse_one(sql, dialect="bigquery")
    query = tree.expression if isinstance(tree, exp.Create) else tree
    if not isinstance(query, exp.Query):
        raise sqlglot.ParseError("not a query")
    return {
        ".".join(part.name for part in source.parts)
        for scope in traverse_scope(query)
        for source in scope.sources.values()
        if isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier | exp.Dot)
        if not source.find(exp.Anonymous) or source.args.get("pivots") or source.args.get("joins")
    }


def lineage(folder: str) -> None:
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    tally = Counter()
    for file in sorted(Path(folder).rglob("view.sql")):
        sql, results = file.read_text(), []
        for read in ours, theirs:
            try:
                results.append(read(sql))
            except (InputError, sqlglot.errors.SqlglotError, jinja2.TemplateError) as error:
                results.append(str(error)[:100])
        match results:
            case set() as a, set() as b:
                verdict, detail = "exact" if a == b else "different", f"+{a - b} -{b - a}"
            case set(), reason:
                verdict, detail = "only sqlglot fails", reason
            case reason, set():
                verdict, detail = "only viewvault reports it", reason
            case reason, _:
                verdict, detail = "both report it", reason
        tally[verdict] += 1
        if verdict != "exact":
            print(f"{verdict}: {file.relative_to(folder)}: {detail!r}")
    for verdict, count in tally.most_common():
        print(f"| {verdict} | {count} | {count / tally.total():.2%} |")


def speed(views: str = "10000") -> None:
    warehouse = Warehouse()
    populate(warehouse, PROJECT, int(views))
    with tempfile.TemporaryDirectory() as folder:
        for (_, dataset), tables in warehouse.tables.items():
            (home := Path(folder, "views", dataset, "tables")).mkdir(parents=True)
            for id_, table in tables.items():
                if "view" in table:
                    (home.parent / f"{id_}.sql").write_text(table["view"]["query"])
                    deepest = f"{dataset}.{id_}"
                else:
                    content = write_table(Name(dataset, id_, Space.TABLE), table)["yml"]
                    (home / f"{id_}.yml").write_bytes(content)
        Path(folder, "viewvault.yml").write_text(f"project: {PROJECT}\n")
        subprocess.run(["git", "init", "-q", folder], check=True)
        print("| Work | Wall, median | CPU, median |")
        timed(folder, 7, deepest)
        timed(folder, 1, "--all", "--output", "sensors", "--commit")


def timed(folder: str, runs: int, *arguments: str) -> None:
    def clocks() -> tuple[float, float]:
        return time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    spans = []
    for _ in range(runs):
        before = clocks()
        command = [sys.executable, "-m", "viewvault", "sensor", "--offline", *arguments]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        spans.append([end - start for start, end in zip(before, clocks(), strict=True)])
    wall, cpu = map(statistics.median, zip(*spans, strict=True))
    print(f"| sensor {' '.join(arguments)} | {wall:.2f} s | {cpu:.2f} s |", flush=True)


if __name__ == "__main__":
    {"lineage": lineage, "speed": speed}[sys.argv[1]](*sys.argv[2:])
