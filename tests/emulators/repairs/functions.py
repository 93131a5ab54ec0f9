"""Runs in the emulator: casts and function arguments that BigQuery documents and it lacks."""

from local_bigquery.engine import database
from local_bigquery.sql.dialect import macro
from local_bigquery.sql.rules import STATEMENT_RULES
from sqlglot import exp

MACROS = r"""
CREATE MACRO bq.main._as_text(x) AS CASE
    WHEN typeof(x) = 'INTERVAL' THEN bq.main._interval_string(TRY_CAST(x::VARCHAR AS INTERVAL))
    WHEN contains(typeof(x), '__range_start') AND x IS NOT NULL THEN printf(
        '[%s, %s)',
        coalesce(json_extract_string(to_json(x), '__range_start'), 'UNBOUNDED'),
        coalesce(json_extract_string(to_json(x), '__range_end'), 'UNBOUNDED')
    )
    ELSE x::VARCHAR
END;

CREATE MACRO bq.main._bound(x, n) AS nullif(regexp_extract(x, '^\[(.+), (.+)\)$', n), 'UNBOUNDED');

CREATE MACRO bq.main._as_range(x, element) AS CASE WHEN x IS NOT NULL THEN {
    '__range_start': cast_to_type(bq.main._bound(x, 1), element),
    '__range_end': cast_to_type(bq.main._bound(x, 2), element)
} END;

CREATE MACRO bq.main._as_interval(x) AS regexp_replace(
    x, '^(-?)(\d+)-(\d+) (-?\d+) (\S+)$', '\1\2 years \1\3 months \4 days \5'
)::INTERVAL;

CREATE OR REPLACE MACRO bq.main.parse_json(s) AS bq.main._parse_json_exact(s),
(s, mode) AS CASE
    WHEN mode = 'exact' THEN bq.main._parse_json_exact(s)
    WHEN json_type(json(s)) = 'DOUBLE' THEN to_json(json(s)::DOUBLE)
    ELSE json(s)
END;
"""


def casts_of_columns(tree, _context):
    """The emulator knows these casts for literals only."""
    for cast in list(tree.find_all(exp.Cast)):
        if type(cast) is not exp.Cast or not isinstance(cast.this, exp.Column | exp.Dot):
            continue
        if cast.to.is_type("text") and not cast.args.get("format"):
            cast.replace(macro("_as_text", cast.this))
        elif cast.to.is_type("interval"):
            cast.replace(macro("_as_interval", cast.this))
        elif cast.to.is_type(exp.DataType.Type.RANGE):
            element = exp.Cast(this=exp.null(), to=cast.to.expressions[0])
            cast.replace(macro("_as_range", cast.this, element))
    return tree


def oriented_polygons(tree, _context):
    """Its geographies are flat, so a ring keeps the order that it is given in."""
    for argument in list(tree.find_all(exp.Kwarg)):
        if argument.this.name == "oriented":
            argument.pop()
    return tree


database.execute(MACROS)
# Or its parser takes RANGE<DATE> for a type with a length, which no cast may have.
exp.DataType.NESTED_TYPES = {*exp.DataType.NESTED_TYPES, exp.DataType.Type.RANGE}
STATEMENT_RULES[:0] = casts_of_columns, oriented_polygons
