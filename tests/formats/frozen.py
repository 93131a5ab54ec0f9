"""Puts frozen samples back where the release that wrote them had left them."""

import io
import json
import secrets
import subprocess
from pathlib import Path

from tests.site import PROJECT

V1 = Path(__file__).with_name("v1")


def sample(name):
    return json.loads((V1 / name).read_bytes())


def fill_warehouse(warehouse, saved):
    """Etags and times stay as they were, since bases and manifests refer to them."""
    for dataset in saved["datasets"]:
        warehouse.add_dataset(*dataset["datasetReference"].values(), **dataset).update(dataset)
    for table in saved["tables"]:
        warehouse.add_table(*table["tableReference"].values(), **table).update(table)
    for routine in saved["routines"]:
        warehouse.add_routine(*routine["routineReference"].values(), **routine).update(routine)
    for name, bindings in saved["iam"].items():
        warehouse.set_policy(PROJECT, *name.split("."), bindings)


def import_branches(repository, name):
    stream = (V1 / name).read_bytes()
    command = "git", "fast-import", "--quiet", "--force"
    subprocess.run(command, cwd=repository, input=stream, check=True)


def create_tables(cloud, tables):
    for name, saved in tables.items():
        table = cloud.table(name)
        table.ensure_dataset({})
        table.create(saved["resource"])
        rows = io.BytesIO("\n".join(map(json.dumps, saved["rows"])).encode())
        load = {"destinationTable": table.reference, "sourceFormat": "NEWLINE_DELIMITED_JSON"}
        table.run(secrets.token_hex(8), rows, load=load | {"writeDisposition": "WRITE_APPEND"})
