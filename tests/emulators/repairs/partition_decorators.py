"""Runs in the emulator: `table$YYYYMMDD` is one day of a table, to replace or to delete."""

import threading
from datetime import date

from local_bigquery.catalog import datasets, tables
from local_bigquery.engine import database
from local_bigquery.errors import BigQueryError

from viewvault.demo.repairs import repairs

_CREATING = threading.Lock()


@repairs(datasets, "create")
def _the_second_of_two_creators_gets_a_conflict(create, *args, **more):
    with _CREATING:
        return create(*args, **more)


def partition(project, dataset, decorated):
    """Return the table's reference, and the condition that the day's rows meet."""
    table, day = decorated.split("$")
    column = tables.get(project, dataset, table).timePartitioning.field
    return (project, dataset, table), f"{database.quote(column)} = '{date.fromisoformat(day)}'"


@repairs(tables, "write")
def _a_load_replaces_one_day(write, cursor, sql, parameters, reference, config, *rest, **more):
    if "$" not in reference[2]:
        return write(cursor, sql, parameters, reference, config, *rest, **more)
    reference, in_day = partition(*reference)
    if cursor.sql(f"SELECT 1 FROM ({sql}) WHERE ({in_day}) IS NOT TRUE").fetchone():
        raise BigQueryError("invalid", "Some rows belong to different partitions.")
    existing = {field.name: field.type for field in tables.columns(*reference)}
    if any(existing.get(field.name) != field.type for field in config.schema_.fields):
        raise BigQueryError("invalid", "Provided Schema does not match Table.")
    name = tables.name(*reference)
    with database.writing(*reference):
        if config.writeDisposition == "WRITE_TRUNCATE":
            cursor.execute(f"DELETE FROM {name} WHERE {in_day}")
        cursor.execute(f"INSERT INTO {name} BY NAME {sql}")
    return False


@repairs(tables, "columns")
def _a_day_has_its_tables_columns(columns, project, dataset, table):
    return columns(project, dataset, table.partition("$")[0])


@repairs(tables, "delete")
def _a_day_can_be_deleted(delete, *reference):
    if "$" not in reference[2]:
        return delete(*reference)
    reference, in_day = partition(*reference)
    return database.execute(f"DELETE FROM {tables.name(*reference)} WHERE {in_day}")
