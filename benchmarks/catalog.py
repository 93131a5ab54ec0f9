"""Times the catalog and lineage beside one `tables.get` an object:

python -m benchmarks.catalog [--views N]... [--format EXT]... [--seed N] [--quick] [--files]
"""

import argparse
import resource

from benchmarks.rig import Bench, bench, install, report
from benchmarks.yardstick import peers

SLOW_PEERS_UP_TO = 1000  # beyond this, one call a view takes a quarter of an hour


def time_catalog(site: Bench, views: int, formats: list[str], slow_peers: bool) -> None:
    bqup = ("bqup", site.peer(peers.BQUP)) if slow_peers else ()
    for extension in formats:
        before = _cpu_seconds()
        run = site.viewvault("catalog", "--output", f"catalog.{extension}")
        cpu = _cpu_seconds() - before
        report(f"Catalog as .{extension}, {views} views, {cpu:.1f} s of CPU", run, *bqup)


def time_files(site: Bench, views: int) -> None:
    site.viewvault("export")
    run = site.viewvault("catalog", "--offline", "--output", "catalog.json")
    report(f"Catalog offline, {views} views", run)
    name = "{datasetId}.{tableId}".format(**site.views[1]["tableReference"])
    report(f"Lineage of a view, {views} views", site.viewvault("lineage", name))
    report(f"Lineage of a column, {views} views", site.viewvault("lineage", f"{name}.c1"))


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, action="append")
    parser.add_argument("--format", action="append")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="leave out the slow peer")
    parser.add_argument("--files", action="store_true", help="export, and time offline work too")
    options = parser.parse_args()
    install()
    for views in options.views or [1000, 10_000]:
        with bench(views, options.seed) as site:
            slow_peers = views <= SLOW_PEERS_UP_TO and not options.quick
            time_catalog(site, views, options.format or ["json", "xlsx"], slow_peers)
            if options.files:
                time_files(site, views)


if __name__ == "__main__":
    main()
