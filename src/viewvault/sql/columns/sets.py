"""UNION, INTERSECT and EXCEPT, by position or by name."""

from sqlglot import exp

from viewvault.sql.columns.coercion import ungroupable
from viewvault.sql.columns.findings import Findings, title
from viewvault.sql.columns.model import Column, Table, Type, fingerprint, unknown_type


def combined(node: exp.SetOperation, left: Table, right: Table, findings: Findings) -> Table:
    word, at = node.key.upper(), node.expression
    labels = left.labels
    if left.is_value and right.is_value:
        value = findings.unify(at, [left.value, right.value], word)
        return Table(value.type, labels, is_value=True, origins=value.origins)
    one, other = _row(left), _row(right)
    if one.unknown or other.unknown:
        if one != other:
            findings.doubt(
                at, f"the columns on the two sides of {word} are not all known", one, other
            )
        return Table(_blurred(node, one, other), labels, origins=left.origins | right.origins)
    if node.args.get("by_name"):
        groups = _by_name(node, one, other, findings)
    elif len(one.fields) == len(other.fields):
        groups = [list(pair) for pair in zip(one.fields, other.fields, strict=True)]
    else:
        counts = f"{len(one.fields)} and {len(other.fields)}"
        findings.error(at, f"the two sides of {word} have {counts} columns")
        return Table(one, labels)
    columns = [findings.unify(at, group, word, i) for i, group in enumerate(groups)]
    if node.args.get("distinct"):
        check_groupable(at, columns, f"{word} DISTINCT", findings)
    return Table(Type("STRUCT", columns), labels)


def check_groupable(node: exp.Expr, columns: list[Column], what: str, findings: Findings) -> None:
    for column in columns:
        name = title(column)
        if kind := ungroupable(column.type):
            findings.error(node, f"{what} cannot compare `{name}`, which holds {kind}", name)
        elif not column.type.certain:
            findings.use(node, [column], what, name)


def _row(table: Table) -> Type:
    return Type("STRUCT", [table.value]) if table.is_value else table.row


def _blurred(node: exp.SetOperation, one: Type, other: Type) -> Type:
    """The left side gives the names, but the types depend on both."""
    if one == other:
        return one
    fields = (c._replace(type=unknown_type(c.type, other)) for c in one.fields)
    is_open = one.unknown or node.args.get("by_name")
    return Type("STRUCT", fields, unknown=fingerprint(one, other) if is_open else 0)


def _by_name(
    node: exp.SetOperation, one: Type, other: Type, findings: Findings
) -> list[list[Column]]:
    word, at = f"{node.key.upper()} BY NAME", node.expression
    left, right = sides = [{c.name.lower(): c for c in row.fields} for row in (one, other)]
    for row, side in zip((one, other), sides, strict=True):
        if len(side) < len(row.fields) or "" in side:
            findings.error(at, f"{word} needs each column to have a name of its own")
    mode = node.side.upper() or {"OUTER": "FULL"}.get(node.kind.upper(), node.kind.upper())
    listed = [name.name.lower() for name in node.args.get("on") or []]
    shared = [name for name in left if name in right]
    names = listed or {"INNER": shared, "LEFT": list(left)}.get(mode, list(left | right))
    for name in names if mode else dict.fromkeys([*names, *left, *right]):
        needed = {"FULL": [left | right], "LEFT": [left]}.get(mode, sides)
        spelling = column.name if (column := left.get(name) or right.get(name)) else name
        if not all(name in side for side in needed):
            findings.error(at, f"`{spelling}` is missing from one side of {word}", spelling)
        elif name not in names:
            findings.error(at, f"`{spelling}` is not in the list of {word}", spelling)
    if not shared and mode in ("INNER", "LEFT"):
        findings.error(at, f"the two sides of {word} share no column")
    return [group for name in names if (group := [side[name] for side in sides if name in side])]
