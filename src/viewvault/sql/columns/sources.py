"""The FROM clause: tables, subqueries, arrays, table functions and the joins between them."""

from dataclasses import replace

from sqlglot import exp

from viewvault.sql.columns.calls import call
from viewvault.sql.columns.coercion import scalar, settled
from viewvault.sql.columns.expressions import compare, condition, element_of, evaluate
from viewvault.sql.columns.findings import title
from viewvault.sql.columns.model import Column, Origin, Table, open_row, origins_of, read_from
from viewvault.sql.columns.parsing import PIPE_STEP, dotted, joined, place
from viewvault.sql.columns.pivots import pivoted
from viewvault.sql.columns.scope import Scope


def read_clause(first: exp.Expr, joins: list[exp.Expr], scope: Scope) -> None:
    """Fill an empty scope."""
    scope.absorb(_item(first, scope))
    for join in joins:
        right = _item(join.this, scope)
        keys = [_merge(name, scope, right) for name in join.args.get("using") or []]
        scope.absorb(right)
        scope.columns[:0] = keys
        scope.declare(keys)
        if on := join.args.get("on"):
            condition(on, scope)


def _merge(node: exp.Expr, left: Scope, right: Scope) -> Column:
    """Take a USING column from both sides, and return the one that replaces them."""
    key, name = compare(node, [left.column(node), right.column(node)], left), node.name.lower()
    for side in left, right:
        side.names.pop(name, None)
        side.columns = [column for column in side.columns if column.name.lower() != name]
    return key


def _item(node: exp.Expr, left: Scope) -> Scope:
    """Return a scope that holds one item, which may read arrays to its `left`."""
    scope, inner = left.sibling(), node.this
    if isinstance(node, exp.Subquery) and _is_join(inner):
        read_clause(inner, inner.args.get("joins") or [], scope)
        return scope
    table, alias = _table(node, left)
    alias = next(iter(node.alias_column_names), "") or node.alias or alias
    for pivot in node.args.get("pivots") or []:
        before = left.sibling()
        before.add(table, alias)
        table, alias = pivoted(pivot, before), pivot.alias
    scope.add(table.called("" if alias.startswith(PIPE_STEP) else alias), alias)
    if isinstance(node, exp.Table) and node.meta_get("quoted_table") and not node.alias:
        # A table in one pair of backticks answers to its whole path, and less firmly to its end.
        scope.variables[joined(list(node.parts)).lower()] = table
        scope.weak.add(alias.lower())
    if isinstance(node, exp.Unnest) and (offset := node.args.get("offset")):
        name = offset.name if isinstance(offset, exp.Expr) else "offset"
        scope.columns.append(Column(name, scalar("INT64"), table.origins))
        scope.declare(scope.columns[-1:])
    return scope


def _is_join(node: exp.Expr) -> bool:
    """Is this what stands in the brackets of `FROM (a JOIN b)`?"""
    if isinstance(node, exp.Subquery):
        return bool(node.args.get("joins") or node.alias) or _is_join(node.this)
    return isinstance(node, exp.Table | exp.Unnest)


def _table(node: exp.Expr, left: Scope) -> tuple[Table, str]:
    """Return an item's table, and the alias that it has if none is given."""
    if isinstance(node, exp.Subquery):
        table = left.query(node.this, left.sibling())
        return replace(table, row=settled(table.row)), ""
    if isinstance(node, exp.Unnest):
        # sqlglot turns `FROM t, t.items` into an UNNEST, which alone has no such argument.
        if "offset" not in node.args and (parts := dotted(node.expressions[0])):
            return _named(parts, left), parts[-1].name
        return _unnested(node, evaluate(node.expressions[0], left), left), ""
    if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
        return _named(list(node.parts), left), node.parts[-1].name
    if isinstance(node, exp.Table) and isinstance(node.this, exp.Anonymous):
        prefix = [node.args[key] for key in ("catalog", "db") if node.args.get(key)]
        if found := left.catalog.routine(path := joined([*prefix, node.this])):
            row = call(node.this, path, left, _argument, in_from=True).type
            origins = frozenset([Origin(found.name, "")] if row.unknown else [])
            return Table(read_from(found.name, row), (str(found.name),), origins=origins), ""
    return _opaque(node, left), ""


def _named(parts: list[exp.Expr], scope: Scope) -> Table:
    path, findings = joined(parts), scope.findings
    if len(parts) == 1 and (cte := scope.ctes.get(path.lower())):
        return cte
    in_one_quote = place(parts[0]) == place(parts[-1])
    if not in_one_quote and (scope.variable(parts[0].name) or _is_array(parts, scope)):
        return _unnested(parts[-1], scope.resolve(parts), scope)
    if not (found := scope.catalog.table(path)):
        if len(parts) == 1:
            findings.error(parts[0], f"{path} has no dataset, and no WITH clause defines it")
        else:
            findings.doubt(parts[0], f"the columns of {path} are unknown")
        return Table(open_row(path), (path,))
    findings.source(parts[0], found)
    origins = frozenset([Origin(found.name, "")])
    return found.table or Table(open_row(found.name), (str(found.name),), origins=origins)


def _is_array(parts: list[exp.Expr], scope: Scope) -> bool:
    """Does the path start at a STRUCT column or argument, and not at a dataset?"""
    around: Scope | None = scope
    while around and parts[0].name.lower() not in around.names:
        around = around.outer
    return bool(around and around.names[parts[0].name.lower()][0].type.named(parts[1].name))


def _unnested(node: exp.Expr, value: Column, scope: Scope) -> Table:
    item = element_of(node, value, scope)
    labels = (f"`{title(value)}`",) if value.name and item.type.kind in ("STRUCT", "") else ()
    return Table(settled(item.type), labels, is_value=True, origins=item.origins)


def _argument(node: exp.Expr, scope: Scope) -> Column:
    """Evaluate a table function's argument, which may be a whole table."""
    if isinstance(node, exp.Kwarg):
        return _argument(node.expression, scope)
    if node.key == "tableargument":
        return _table(node.this, scope)[0].value
    if isinstance(node, exp.Query):
        table = scope.query(node, scope.sibling())
        function = node.find_ancestor(exp.Table)
        if len(table.row.fields) != 1 or not function or _takes_tables(function, scope):
            return table.value
    return evaluate(node, scope)


def _takes_tables(function: exp.Table, scope: Scope) -> bool:
    path = ".".join(filter(None, [function.catalog, function.db, function.this.name]))
    signature = (found := scope.catalog.routine(path)) and found.signature
    return not signature or any(parameter.is_table for parameter in signature.parameters)


def _opaque(node: exp.Expr, scope: Scope) -> Table:
    """A built-in table function, such as ML.PREDICT. What it is given is still checked."""

    def is_input(inner: exp.Expr) -> bool:
        return inner.key == "tableargument" or isinstance(inner, exp.Query)

    inputs = [_argument(one, scope) for one in node.dfs(prune=is_input) if is_input(one)]
    row = open_row(node.sql("bigquery", comments=False), *(value.type for value in inputs))
    scope.findings.doubt(node, "the columns of a built-in table function are unknown", row)
    return Table(row, ("a table function",), origins=origins_of(inputs))
