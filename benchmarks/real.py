"""Times export and the catalog on real views, beside bqup: python -m benchmarks.real FOLDER

The folder holds PROJECT/DATASET/NAME/view.sql, as mozilla/bigquery-etl's sql/ does.
"""

import re
import sys
from pathlib import Path

from benchmarks.formatting import read_views
from benchmarks.rig import bench, install, report
from benchmarks.yardstick import peers


def main(folder: str) -> None:
    views = read_views(Path(folder), "view.sql")
    install()
    with bench(0, 0) as site:
        warehouse = site.server.api.store
        for path, query in views.items():
            dataset = re.sub(r"\W", "_", "_".join(path.parts[-4:-2]))
            if (peers.PROJECT, dataset) not in warehouse.datasets:
                warehouse.add_dataset(peers.PROJECT, dataset)
            warehouse.add_view(peers.PROJECT, dataset, path.parent.name, query, ["a"])
        bqup, size = ("bqup", site.peer(peers.BQUP)), f"{len(views)} real views"
        report(f"First export, {size}", site.viewvault("export", "--commit"), *bqup)
        report(f"Export, {size}, none changed", site.viewvault("export", "--commit"), *bqup)
        report(f"Catalog, {size}", site.viewvault("catalog", "--output", "catalog.json"), *bqup)


if __name__ == "__main__":
    main(*sys.argv[1:])
