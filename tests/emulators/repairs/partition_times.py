"""Gives INFORMATION_SCHEMA.PARTITIONS its documented `last_modified_time`."""

from local_bigquery.sql.rules import information_schema as schema

_partitions = schema.VIEWS["PARTITIONS"]


def partitions(project, dataset):
    columns, rows = _partitions(project, dataset)
    times = {
        tuple(schema._identity(table)): schema._timestamp(table.lastModifiedTime)
        for table in schema._tables(project, dataset)
        if table.type not in ("VIEW", "EXTERNAL")
    }
    stored = [[*row, times[tuple(row[:3])]] for row in rows if tuple(row[:3]) in times]
    return [*columns, "last_modified_time TIMESTAMP"], stored


schema.VIEWS["PARTITIONS"] = partitions
