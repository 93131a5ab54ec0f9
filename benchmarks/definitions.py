"""Times export, review and apply beside their peers:

python -m benchmarks.definitions [--views N]... [--seed N] [--quick]
"""

import argparse
import json
import random

from benchmarks.rig import Bench, bench, install, report
from benchmarks.yardstick import peers

SLOW_PEERS_UP_TO = 1000  # beyond this, one call a view takes a quarter of an hour
ONE_BY_ONE = (
    """
import json
from google.cloud import bigquery
client = bigquery.Client()
for query in json.load(open("affected.json")):
    client.query(query, bigquery.QueryJobConfig(dry_run=True))
""",
)


def time_export(site: Bench, views: int, rng: random.Random, slow_peers: bool) -> None:
    bqup = ("bqup", site.peer(peers.BQUP)) if slow_peers else ()
    report(f"First export, {views} views", site.viewvault("export", "--commit"), *bqup)
    migrator = "dataform-view-migrator", site.peer(peers.MIGRATOR)
    report(f"Export, {views} views, none changed", site.viewvault("export", "--commit"), *migrator)
    for view in rng.sample(site.views, 10):
        view["view"]["query"] += " limit 5"
        site.server.api.store.stamp(view)
    report(f"Export, {views} views, 10 changed", site.viewvault("export", "--commit"), *bqup)


def time_review(site: Bench, views: int, rng: random.Random, slow_peers: bool) -> None:
    """Each change renames a column, so that it has to be followed downstream."""
    files = [f for f in sorted((site.folder / "ours").rglob("*.sql")) if "as c5," in f.read_text()]
    rng.shuffle(files)

    def rename(batch: list) -> None:
        for file in batch:
            before, _, after = file.read_text().rpartition("as c5,")
            file.write_text(f"{before}as renamed,{after}")

    review = "review", "--base", "HEAD", "--json"
    rename(files[:10])
    report(
        f"Review offline, {views} views, 10 changed", run := site.viewvault(*review, "--offline")
    )
    for start in range(10, len(files) + 10, 3):
        found = json.loads(run.output)
        if len(affected := found["changes"] + found["downstream"]) >= 100:
            break
        rename(files[start : start + 3])
        run = site.viewvault(*review, "--offline")
    names = {row["name"] for row in affected}
    queries = [v["view"]["query"] for v in site.views if v["id"].partition(":")[2] in names]
    (site.folder / "affected.json").write_text(json.dumps(queries))
    peer = ("one dry run at a time", site.peer(ONE_BY_ONE)) if slow_peers else ()
    report(f"Review online, {views} views, {len(names)} affected", site.viewvault(*review), *peer)
    site.git("checkout", "-q", ".")


def time_apply(site: Bench, views: int, rng: random.Random, slow_peers: bool) -> None:
    site.viewvault("export", "--commit")
    unchanged = site.viewvault("export", "--commit").seconds
    report(f"Plan, {views} views", site.viewvault("plan"), "export, none changed", unchanged)
    files = sorted((site.folder / "ours").rglob("*.sql"))
    runs = {}
    for count in [10, views] if views <= SLOW_PEERS_UP_TO else [10]:
        for file in rng.sample(files, count):
            file.write_text(file.read_text().replace("\nselect", f"\nselect /* {count} */", 1))
        site.git("commit", "-qam", "Change views")
        runs[f"Apply, {views} views, {count} changed"] = site.viewvault("apply", "--yes")
        assert site.server.calls["tables.patch"] >= count
    if views <= SLOW_PEERS_UP_TO:
        store = site.server.api.store
        for key in [key for key in store.datasets if key[1] != "raw"]:
            del store.datasets[key], store.tables[key]
        store.version += 1
        restore = site.viewvault("restore", "--yes")
        assert len(site.views) == views
        report(f"Restore, {views} views", restore, "the tables.insert quota", views / 10)
    peer = ("replace all", site.peer(peers.REPLACE_ALL)) if slow_peers else ()
    for work, run in runs.items():
        report(work, run, *peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, action="append")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--only", choices=["export", "review", "apply"])
    parser.add_argument("--quick", action="store_true", help="leave out the slow peers")
    options = parser.parse_args()
    install()
    print(f"Seed {options.seed}\n\n| Work | Time | Memory | Queries | Peer | Ratio |", flush=True)
    for views in options.views or [20, 1000, 10_000]:
        slow_peers = views <= SLOW_PEERS_UP_TO and not options.quick
        with bench(views, options.seed) as site:
            for time_it in time_export, time_review, time_apply:
                if time_it is time_export or options.only in (None, time_it.__name__[5:]):
                    time_it(site, views, random.Random(options.seed), slow_peers)


if __name__ == "__main__":
    main()
