"""One query a region that fingerprints every table and view, to find the few that changed."""

from collections.abc import Sequence

from viewvault.services.bigquery import BigQuery, information_schema
from viewvault.services.transport import ApiError

# TABLES.ddl is slow, and says nothing that these and the REST listing do not.
_SHOWN = {
    "VIEWS": ["use_standard_sql", "view_definition"],
    "TABLE_OPTIONS": ["option_name", "option_value"],
    "COLUMNS": ["column_name", "CAST(ordinal_position AS STRING)", "is_nullable", "data_type"],
    "COLUMN_FIELD_PATHS": ["field_path", "data_type", "description"],
}


def fingerprints(
    bigquery: BigQuery, location: str, datasets: Sequence[str]
) -> dict[tuple[str, str], int] | ApiError:
    """Return a number for each dataset and table, or why the query could not be run."""
    schema = information_schema(bigquery.project, location)
    rows = "\n  UNION ALL\n".join(
        f"  SELECT table_schema, table_name, CONCAT('{view}', {_joined(columns)}) AS facts\n"
        f"  FROM {schema}.{view} WHERE table_schema IN UNNEST(@datasets)"
        for view, columns in _SHOWN.items()
    )
    sql = (
        "SELECT table_schema, table_name, BIT_XOR(FARM_FINGERPRINT(facts)) AS fingerprint\n"
        f"FROM (\n{rows}\n)\nGROUP BY table_schema, table_name"
    )
    try:
        result = bigquery.query(sql, location, datasets=datasets)
    except ApiError as error:
        return error
    return {(dataset, table): number for dataset, table, number in result}


def _joined(columns: list[str]) -> str:
    return ", ".join(f"'|', IFNULL({column}, '')" for column in columns)
