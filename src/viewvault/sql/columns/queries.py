"""A whole query: its WITH clause, its set operations, and the columns that it ends with."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from sqlglot import exp

from viewvault.sql.columns.coercion import settled
from viewvault.sql.columns.findings import Findings
from viewvault.sql.columns.model import Analysis, Catalog, Column, Parameter, Table, Type, open_row
from viewvault.sql.columns.parsing import PIPE_STEP, parse
from viewvault.sql.columns.scope import Scope
from viewvault.sql.columns.selects import select, sort
from viewvault.sql.columns.sets import combined


def analyse_query(
    sql: str, catalog: Catalog, parameters: Sequence[Parameter], column_list: Sequence[str]
) -> Analysis:
    (tree, has_pipes), findings = parse(sql), Findings()
    scope = Scope(findings, catalog, query)
    scope.declare(Column(one.name, one.type) for one in parameters if not one.is_table)
    scope.ctes = {p.name.lower(): Table(p.type, (p.name,)) for p in parameters if p.is_table}
    table, analysis = query(tree, scope), findings.analysis
    row = settled(table.row if table.row.kind in ("STRUCT", "") else Type("STRUCT", [table.value]))
    if column_list:
        analysis.row = _renamed(tree, row, column_list, findings)
    else:
        analysis.row = _named(tree, row, findings)
    if has_pipes:
        _allow_for_pipes(tree, analysis)
    analysis.errors = sorted(dict.fromkeys(analysis.errors), key=lambda error: error.line)
    analysis.doubts = list(dict.fromkeys(analysis.doubts))
    return analysis


def query(node: exp.Expr, outer: Scope) -> Table:
    scope = _with(node, outer)
    if isinstance(node, exp.Select):
        return select(node, scope)
    if isinstance(node, exp.SetOperation):
        first, *steps = _chain(node)
        table = query(first, scope)
        for step in steps:
            assert isinstance(step, exp.SetOperation)
            table = combined(step, table, query(step.expression, scope), scope.findings)
    elif isinstance(node, exp.Subquery):
        table = query(node.this, scope)
    else:
        scope.findings.doubt(node, "this form of query is not analysed")
        return Table(open_row(node.sql("bigquery")))
    result = scope.inner()
    result.add(table, "")
    sort(node, table.row, result)
    return table


def _chain(node: exp.Expr) -> list[exp.Expr]:
    """Return the first query, then each operation. There may be too many to recurse over."""
    chain = [node]
    while isinstance(chain[-1], exp.SetOperation):
        chain.append(chain[-1].this)
    return chain[::-1]


def _with(node: exp.Expr, outer: Scope) -> Scope:
    if not (clause := node.args.get("with_")):
        return outer
    scope = outer.inner()
    scope.ctes = dict(outer.ctes)

    def define(cte: exp.Expr, body: exp.Expr) -> None:
        table = query(body, scope)
        label = "" if cte.alias.startswith(PIPE_STEP) else cte.alias
        scope.ctes[cte.alias.lower()] = replace(table, row=settled(table.row)).called(label)

    is_recursive = clause.args.get("recursive")
    for cte in _in_order(clause.expressions) if is_recursive else clause.expressions:
        if is_recursive and isinstance(body := cte.this.unnest(), exp.SetOperation):
            define(cte, _chain(body)[0])  # the base term fixes the columns
        define(cte, cte.this)
    return scope


def _in_order(ctes: list[exp.Expr]) -> list[exp.Expr]:
    """Under RECURSIVE, a CTE may read one that comes after it."""
    by_name = {cte.alias.lower(): cte for cte in ctes}
    edges = {
        name: sorted({t.name.lower() for t in cte.find_all(exp.Table) if not t.db} - {name})
        for name, cte in by_name.items()
    }
    with contextlib.suppress(CycleError):
        return [
            by_name[name] for name in TopologicalSorter(edges).static_order() if name in by_name
        ]
    return ctes


def _named(tree: exp.Expr, row: Type, findings: Findings) -> Type:
    """Check a view's column names, and number those that have none."""
    numbers = itertools.count()
    columns = [one._replace(name=one.name or f"f{next(numbers)}_") for one in row.fields]
    counts = Counter(column.name.lower() for column in columns)
    for name in {column.name.lower(): column.name for column in columns}.values():
        if counts[name.lower()] > 1:
            findings.error(_item(tree, name), f"two columns are named `{name}`", name)
        elif row.unknown:
            findings.doubt(_item(tree, name), f"two columns may be named `{name}`", row.unknown)
    return Type("STRUCT", columns, unknown=row.unknown)


def _renamed(tree: exp.Expr, row: Type, names: Sequence[str], findings: Findings) -> Type:
    if row.unknown:
        findings.doubt(_item(tree), "the query may not fit the view's column list", row)
    elif len(names) == len(row.fields):
        return Type("STRUCT", (c._replace(name=n) for c, n in zip(row.fields, names, strict=True)))
    else:
        message = f"the view lists {len(names)} columns, but its query has {len(row.fields)}"
        findings.error(_item(tree), message)
    return Type("STRUCT", (Column(name, Type("", unknown=hash((row, name)))) for name in names))


def _item(tree: exp.Expr, name: str = "") -> exp.Expr:
    """Return the item of the final select list that best stands for a column."""
    while isinstance(tree, exp.Subquery | exp.SetOperation):
        tree = tree.this
    named = (item for item in tree.expressions if item.alias_or_name.lower() == name.lower())
    return next(named, tree.expressions[0] if tree.expressions else tree)


def _allow_for_pipes(tree: exp.Expr, analysis: Analysis) -> None:
    """sqlglot folds pipe operators into SELECTs, which can move a name out of its scope.

    So the one error that stands is a missing name that the query itself never defines.
    """
    own = {node.alias.lower() for node in tree.walk()}
    own |= {table.name.lower() for table in tree.find_all(exp.Table)}
    errors, analysis.errors = analysis.errors, []
    for error in errors:
        if error.absent and (not error.column or error.column.lower() not in own):
            analysis.errors.append(error)
        else:
            message = f"pipe syntax leaves it open whether {error.message}"
            analysis.doubts.append(error._replace(message=message))
