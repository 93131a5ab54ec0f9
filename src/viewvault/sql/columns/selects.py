"""One SELECT: its list, its stars, and the clauses after FROM."""

from collections import Counter

from sqlglot import exp

from viewvault.sql.columns.expressions import condition, evaluate
from viewvault.sql.columns.findings import title
from viewvault.sql.columns.model import Column, Table, Type, fingerprint, origins_of
from viewvault.sql.columns.parsing import dotted
from viewvault.sql.columns.scope import Scope
from viewvault.sql.columns.sets import check_groupable
from viewvault.sql.columns.sources import read_clause


def select(node: exp.Select, outer: Scope) -> Table:
    scope = outer.inner()
    if from_ := node.args.get("from_"):
        read_clause(from_.this, node.args.get("joins") or [], scope)
    if where := node.args.get("where"):
        condition(where.this, scope)
    for window in node.args.get("windows") or []:
        for key in [*window.args.get("partition_by", []), *_order(window)]:
            check_groupable(key, [evaluate(key, scope)], "a window", scope.findings)
    table, starred = _select_list(node, scope)
    row, aliases = table.row, scope.inner(_distinct(table.row.fields))
    if group := node.args.get("group"):
        _group(group, row, starred, aliases)
    for key in "having", "qualify":
        if clause := node.args.get(key):
            condition(clause.this, aliases)
    sort(node, row, aliases)
    if node.args.get("distinct"):
        check_groupable(node.expressions[0], list(row.fields), "DISTINCT", scope.findings)
    return _as_value(node, table, scope) if node.args.get("kind") else table


def sort(node: exp.Expr, row: Type, scope: Scope) -> None:
    for key in _order(node):
        if not (value := _key(key, row, scope, "ORDER BY")):
            continue
        if value.type.kind in ("ARRAY", "STRUCT", "JSON", "GEOGRAPHY"):
            name = title(value)
            scope.findings.error(key, f"ORDER BY cannot sort `{name}`, which is {value.type}", name)
        elif value.type.unknown:
            scope.findings.use(key, [value], "order")


def _order(node: exp.Expr) -> list[exp.Expr]:
    order = node.args.get("order")
    return [ordered.this for ordered in order.expressions] if order else []


def _distinct(columns: tuple[Column, ...]) -> list[Column]:
    """A column that is selected twice is not ambiguous."""
    return list({one._replace(name=one.name.lower()): one for one in columns}.values())


def _select_list(node: exp.Select, scope: Scope) -> tuple[Table, dict[int, exp.Expr]]:
    """Return the table, and the star behind each position that one fills."""
    columns: list[Column] = []
    starred: dict[int, exp.Expr] = {}
    stars: list[Table] = []
    for item in node.expressions:
        if found := _star(item, scope):
            starred |= {len(columns) + i: item for i in range(len(found.row.fields))}
            columns += found.row.fields
            stars.append(found)
        else:
            columns.append(evaluate(item, scope))
    unknowns = [star.row.unknown for star in stars if star.row.unknown]
    row = Type("STRUCT", columns, unknown=fingerprint(*unknowns) if unknowns else 0)
    labels = tuple(dict.fromkeys(label for star in stars for label in star.labels))
    return Table(row, labels, origins=frozenset().union(*(s.origins for s in stars))), starred


def _star(item: exp.Expr, scope: Scope) -> Table | None:
    """Expand the item, if it is a star."""
    star = item.expression if isinstance(item, exp.Dot) else item
    star = star.this if isinstance(star, exp.Column) else star
    if not isinstance(star, exp.Star):
        return None
    source = scope if star is item else _before_star(item, scope)
    columns = source.columns
    counts = Counter(column.name.lower() for column in columns)
    dropped, replaced = (star.args.get(key) or [] for key in ("except_", "replace"))
    for target in [*dropped, *(one.args["alias"] for one in replaced)]:
        if not counts[target.name.lower()]:
            source.column(target)  # to report it
    gone = dict.fromkeys(sorted(name.name.lower() for name in dropped))
    new = {one.alias.lower(): evaluate(one, scope) for one in replaced}
    for one in replaced:
        if counts[one.alias.lower()] > 1:
            scope.findings.error(one, f"`{one.alias}` is ambiguous", one.alias)
    columns = [new.pop(c.name.lower(), c) for c in columns if c.name.lower() not in gone]
    if not (columns or source.open):
        scope.findings.error(item, "`*` is left with no columns")
    unknown = source.unknown and fingerprint(source.unknown, *gone, *(c[:2] for c in new.values()))
    origins = frozenset().union(*(table.origins for table in source.open))
    return Table(Type("STRUCT", columns, unknown=unknown), tuple(source.labels), origins=origins)


def _before_star(item: exp.Expr, scope: Scope) -> Scope:
    """Return a scope with just the fields of `x` in `x.*`."""
    parts, source = (dotted(item) or [])[:-1], scope.sibling()
    table = scope.variable(parts[0].name) if len(parts) == 1 else None
    if not table or table.is_value:
        value = scope.resolve(parts) if parts else evaluate(item.this, scope)
        type_, name = value.type, title(value)
        if type_.kind not in ("STRUCT", ""):
            scope.findings.error(item, f"`{name}` is {type_}, so it has no fields", name)
        elif type_.unknown:
            scope.findings.doubt(item, f"the fields of `{name}` are unknown", type_)
        fields = (field._replace(origins=field.origins or value.origins) for field in type_.fields)
        row = Type("STRUCT", fields, unknown=type_.unknown if type_.fields else fingerprint(type_))
        table = Table(row, (f"`{name}`",), origins=value.origins)
    source.add(table, "")
    return source


def _key(node: exp.Expr, row: Type, scope: Scope, clause: str) -> Column | None:
    """Evaluate a key of GROUP BY or ORDER BY, which may be a position."""
    if not (isinstance(node, exp.Literal) and node.is_int):
        return evaluate(node, scope)
    if row.unknown:
        scope.findings.doubt(node, f"{clause} {node.name} counts columns that are unknown", row)
    elif 1 <= int(node.name) <= len(row.fields):
        return row.fields[int(node.name) - 1]
    else:
        scope.findings.error(node, f"{clause} {node.name} is past the last column")
    return None


def _group(node: exp.Expr, row: Type, starred: dict[int, exp.Expr], scope: Scope) -> None:
    def is_key(inner: exp.Expr) -> bool:
        return not isinstance(
            inner, exp.Group | exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple
        )

    keys = [key.unnest() for key in node.dfs(prune=is_key) if is_key(key)]
    values = [value for key in keys if (value := _key(key, row, scope, "GROUP BY"))]
    if node.args.get("all"):
        values = [row.fields[i] for i in starred]
    check_groupable(node, values, "GROUP BY", scope.findings)
    # Only a star can bring in a column that the author never saw.
    names, whole = {value.name.lower() for value in values}, origins_of(values)
    for i, star in starred.items():
        name, _, origins = row.fields[i]
        is_field = any(o.path.startswith(f"{key.path}.") for o in origins for key in whole)
        if name.lower() not in names and not is_field and not star.find(exp.Func):
            scope.findings.error(star, f"`{name}` is neither grouped nor aggregated", name)


def _as_value(node: exp.Select, table: Table, scope: Scope) -> Table:
    row, origins = table.row, table.value.origins
    if node.args["kind"] == "VALUE" and row.unknown:
        scope.findings.doubt(node, "SELECT AS VALUE may not have exactly one column", row)
        row = Type("", unknown=fingerprint(row))
    elif node.args["kind"] == "VALUE":
        if len(row.fields) != 1:
            scope.findings.error(node, f"SELECT AS VALUE has {len(row.fields)} columns, not one")
        row = row.fields[0].type if row.fields else row
    return Table(row, table.labels, is_value=True, origins=origins)
