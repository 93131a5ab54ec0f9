"""PIVOT and UNPIVOT."""

from sqlglot import exp

from viewvault.sql.columns.coercion import scalar
from viewvault.sql.columns.expressions import compare, evaluate
from viewvault.sql.columns.model import Column, Table, Type, fingerprint
from viewvault.sql.columns.parsing import dotted
from viewvault.sql.columns.scope import Scope
from viewvault.sql.columns.sets import check_groupable


def pivoted(node: exp.Expr, scope: Scope) -> Table:
    """Return what the operator makes of the one table in `scope`."""
    clause, is_unpivot = node.args["fields"][0], node.args.get("unpivot")
    made = _unpivot(node, clause, scope) if is_unpivot else _pivot(node, clause, scope)
    used = {
        part.name.lower()
        for operand in (clause.expressions if is_unpivot else [*node.expressions, clause.this])
        for column in operand.find_all(exp.Column)
        for part in column.parts[: 1 + (column.parts[0].name.lower() in scope.variables)]
    }
    kept = [column for column in scope.columns if column.name.lower() not in used]
    if not is_unpivot:
        check_groupable(node, kept, "PIVOT", scope.findings)
    is_open = scope.open or not all(column.name for column in made)
    unknown = fingerprint(scope.unknown, node.sql("bigquery", comments=False)) if is_open else 0
    row = Type("STRUCT", kept + [column for column in made if column.name], unknown=unknown)
    return Table(row, tuple(scope.labels))


def _pivot(node: exp.Expr, clause: exp.Expr, scope: Scope) -> list[Column]:
    key = evaluate(clause.this, scope)
    compare(clause, [key, *(evaluate(_bare(item), scope) for item in clause.expressions)], scope)
    aggregates = [evaluate(aggregate, scope) for aggregate in node.expressions]
    return [
        Column(_name(aggregate.name, item), aggregate.type, aggregate.origins | key.origins)
        for item in clause.expressions
        for aggregate in aggregates
    ]


def _name(prefix: str, item: exp.Expr) -> str:
    """Name a pivot column, or return "" where BigQuery's rule is not known here."""
    if item.alias:
        name = item.alias
    elif isinstance(item, exp.Null | exp.Boolean):
        name = item.sql().upper()
    elif item.is_int:
        number = item.to_py()
        name = f"minus_{-number}" if number < 0 else f"{'' if prefix else '_'}{number}"
    elif item.is_string and item.name.isidentifier():
        name = item.name
    else:
        return ""
    return f"{prefix}_{name}" if prefix else name


def _unpivot(node: exp.Expr, clause: exp.Expr, scope: Scope) -> list[Column]:
    sets = [
        [scope.resolve(dotted(column) or [column]) for column in _members(_bare(item))]
        for item in clause.expressions
    ]
    values = []
    for i, target in enumerate(_members(node.expressions[0])):
        columns = [one[i] for one in sets if i < len(one)]
        if len({column.type.kind for column in columns} - {""}) > 1:  # not even numbers coerce
            message = f"UNPIVOT mixes types in `{target.name}`"
            scope.findings.error(target, message, target.name)
        elif columns:
            columns = [scope.findings.unify(target, columns, "UNPIVOT")]
        values += [column._replace(name=target.name) for column in columns[:1]]
    labels = (item.args.get("alias") for item in clause.expressions)
    numbered = any(label and label.is_int for label in labels)
    return [*values, Column(clause.this.name, scalar("INT64" if numbered else "STRING"))]


def _bare(item: exp.Expr) -> exp.Expr:
    return item.this if isinstance(item, exp.Alias) else item


def _members(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]
