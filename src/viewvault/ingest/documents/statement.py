"""The SQL of a merge."""

from viewvault.ingest.documents.layout import Column, Layout, Special
from viewvault.ingest.documents.paths import KeyPath, key_of
from viewvault.ingest.documents.settings import Id
from viewvault.services.tables import Table
from viewvault.sql.literals import quoted

_NUMBERS = "INT64", "FLOAT64", "BIGNUMERIC"


def merge_statement(table: Table, shards: list[Table], layout: Layout, id_: Id | None) -> str:
    """Return "" if there is nothing to do. With `*`, a column that is new to us is an error."""
    names = ", ".join(quoted(column.name) for column in layout.columns)
    incoming = "\nUNION ALL ".join(f"SELECT * FROM {shard.sql}" for shard in shards)
    if not (id_ and (key := _identity(layout, id_.field))):
        return incoming and f"INSERT INTO {table.sql} ({names})\n{incoming}"
    order = _newest_first(layout, id_.version)
    return f"""BEGIN TRANSACTION;
CREATE TEMP TABLE incoming AS {incoming or f"SELECT * FROM {table.sql} LIMIT 0"};
CREATE TEMP TABLE contested AS
  SELECT {key} AS id FROM incoming AS _t
  UNION DISTINCT
  SELECT {key} AS id FROM {table.sql} AS _t GROUP BY 1 HAVING COUNT(*) > 1;
CREATE TEMP TABLE winners AS
  SELECT _t.* FROM (
    SELECT * FROM incoming
    UNION ALL
    SELECT _t.* FROM {table.sql} AS _t WHERE {key} IN (SELECT id FROM contested)
  ) AS _t
  WHERE TRUE
  QUALIFY {key} IS NULL OR ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY {order}) = 1;
DELETE FROM {table.sql} AS _t WHERE {key} IN (SELECT id FROM contested);
INSERT INTO {table.sql} ({names}) SELECT * FROM winners;
COMMIT TRANSACTION;"""


def _identity(layout: Layout, paths: list[KeyPath]) -> str:
    """It is NULL where a document lacks part of its id: such documents are all kept."""
    parts = [layout.keys.get(key_of(path), {}).values() for path in paths]
    if not (parts and all(parts)):
        return ""
    present = " AND ".join(f"({' OR '.join(map(_is_set, part))})" for part in parts)
    values = ", ".join(_sql(column) for part in parts for column in part)
    return f"IF({present}, TO_JSON_STRING(STRUCT({values})), NULL)"


def _newest_first(layout: Layout, version: KeyPath | None) -> str:
    """Numbers outrank times, and times text. Among equals, the later push wins."""
    kinds = layout.keys.get(key_of(version), {}) if version else {}
    columns = {type_: _sql(column) for (type_, repeated), column in kinds.items() if not repeated}
    numbers = [f"CAST({columns[type_]} AS FLOAT64)" for type_ in _NUMBERS if type_ in columns]
    order = [f"COALESCE({', '.join(numbers)})"] if numbers[1:] else []
    order += [columns[type_] for type_ in _NUMBERS if type_ in columns]
    times = [columns["TIMESTAMP"]] if "TIMESTAMP" in columns else []
    if text := columns.get("STRING"):
        # A cast takes no more than microseconds.
        times.append(rf"SAFE_CAST(REGEXP_REPLACE({text}, r'(\.\d{{6}})\d+', r'\1') AS TIMESTAMP)")
    order += [f"COALESCE({', '.join(times)})"] if times else []
    # By the length of its first word, "10" outranks "9".
    order += [rf"LENGTH(REGEXP_EXTRACT({text}, r'^\w*'))", text] if text else []
    order += map(_sql, layout.keys.get(Special.PUSHED_AT, {}).values())
    return ", ".join(f"{value} DESC" for value in [*order, "TO_JSON_STRING(_t)"])


def _is_set(column: Column) -> str:
    return f"ARRAY_LENGTH({_sql(column)}) > 0" if column.kind[1] else f"{_sql(column)} IS NOT NULL"


def _sql(column: Column) -> str:
    return f"_t.{quoted(column.name)}"
