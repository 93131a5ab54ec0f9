"""Times export beside its peers: python -m benchmarks.definitions [--views N]... [--seed N]."""

import argparse
import random

from benchmarks.rig import Bench, bench, install, report
from benchmarks.yardstick import peers

SLOW_PEERS_UP_TO = 1000  # beyond this, one call a view takes a quarter of an hour


def time_export(site: Bench, views: int, rng: random.Random, slow_peers: bool) -> None:
    bqup = ("bqup", site.peer(peers.BQUP)) if slow_peers else ()
    report(f"First export, {views} views", site.viewvault("export", "--commit"), *bqup)
    migrator = "dataform-view-migrator", site.peer(peers.MIGRATOR)
    report(f"Export, {views} views, none changed", site.viewvault("export", "--commit"), *migrator)
    for view in rng.sample(site.views, 10):
        view["view"]["query"] += " limit 5"
        site.server.api.store.stamp(view)
    report(f"Export, {views} views, 10 changed", site.viewvault("export", "--commit"), *bqup)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, action="append")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--quick", action="store_true", help="leave out the slow peers")
    options = parser.parse_args()
    install()
    print(f"Seed {options.seed}\n\n| Work | Time | Memory | Queries | Peer | Ratio |", flush=True)
    for views in options.views or [20, 1000, 10_000]:
        slow_peers = views <= SLOW_PEERS_UP_TO and not options.quick
        with bench(views, options.seed) as site:
            time_export(site, views, random.Random(options.seed), slow_peers)


if __name__ == "__main__":
    main()
