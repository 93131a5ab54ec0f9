"""Runs in the emulator: schemas grow, and JSON loads, as BigQuery documents it."""

import threading

from local_bigquery.catalog import tables
from local_bigquery.engine import database, types
from local_bigquery.errors import BigQueryError
from local_bigquery.jobs import runner
from local_bigquery.models import Table

from viewvault.demo.repairs import repairs

ONE_AT_A_TIME = threading.RLock()
_load = runner.HANDLERS["load"]


def load(cursor, config, upload):
    """A table that exists lends its schema, and a new one gets the properties that were given."""
    if config.sourceFormat != "NEWLINE_DELIMITED_JSON":
        return _load(cursor, config, upload)
    reference = tables.reference(config.destinationTable)
    if not (config.schema_ or config.autodetect) and tables.exists(*reference):
        config = config.replace(schema=tables.load(*reference).schema_.dump())
    statistics = _load(cursor, config, upload)
    if properties := config.destinationTableProperties:
        tables.annotate(reference, Table(labels=properties.labels))
    return statistics


runner.HANDLERS["load"] = load


def names_in(fields):
    return {(f.name, *inner) for f in fields for inner in [(), *names_in(f.fields or [])]}


@repairs(tables, "_alter")
def _a_record_can_gain_fields(alter, project, dataset, name, fields):
    old = {field.name: field for field in tables.columns(project, dataset, name)}
    alter(project, dataset, name, fields)
    table = tables.name(project, dataset, name)
    for field in fields:
        if field.name in old and (had := names_in([old[field.name]])) != names_in([field]):
            if had - names_in([field]):
                raise BigQueryError("invalid", f"A field of {field.name} is missing in new schema")
            # DuckLake cannot change a nested type in place.
            column = database.quote(field.name)
            wider = f"{column}::{types.duckdb_type(field)} AS {column}"
            database.execute(
                f"CREATE OR REPLACE TABLE {table} AS SELECT * REPLACE ({wider}) FROM {table}"
            )


def atomic(work, *args, **more):
    """An etag is checked and changed in one step, and no job is seen half done."""
    with ONE_AT_A_TIME:
        return work(*args, **more)


for owner, name in (
    *((tables, name) for name in ("create", "update", "delete", "get", "list_")),
    (runner, "submit"),
    (runner, "_execute"),
):
    repairs(owner, name)(atomic)
