"""The type and the origins of an expression."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from viewvault.sql.columns import builtins
from viewvault.sql.columns.calls import call
from viewvault.sql.columns.coercion import NULL, NUMBERS, TIMES, array, scalar, settled, supertype
from viewvault.sql.columns.findings import title
from viewvault.sql.columns.model import Column, Type, declared, origins_of, unknown_type
from viewvault.sql.columns.parsing import dotted, joined
from viewvault.sql.columns.scope import Scope
from viewvault.sql.cursor import Cursor, SqlError
from viewvault.sql.signatures import read_type

_BOOL = scalar("BOOL")
_NOT_VALUES = exp.Var, exp.WeekStart, exp.DataType, exp.JSONPath, exp.Star
# Arguments that sqlglot may parse as a column, though they hold a word such as DAY.
_KEYWORD_ARGUMENTS = "unit", "form"
_CASTS = {
    "STRING": (*NUMBERS, *TIMES, "BOOL", "BYTES"),
    **dict.fromkeys(NUMBERS, (*NUMBERS, "STRING")),
}


def evaluate(node: exp.Expr, scope: Scope) -> Column:
    key = node.key
    if handler := _HANDLERS.get(key):
        return handler(node, scope)
    if key in builtins.WRAPPERS and node.this is not None:
        value, others = evaluate(node.this, scope), _operands(node, scope, skip="this")
        scope.findings.use(node, [other for other in others if not _is_plain(other.type)])
        name = value.name if key == "paren" else ""
        return Column(name, value.type, origins_of([value, *others]))
    return _builtin(node, _operands(node, scope), scope)


def condition(node: exp.Expr, scope: Scope) -> Column:
    value = evaluate(node, scope)
    _require(node, [value], ("BOOL",), scope)
    if value.type.unknown:
        scope.findings.use(node, [value], "condition")
    return value


def compare(node: exp.Expr, values: list[Column], scope: Scope) -> Column:
    common = scope.findings.unify(node, values, "a comparison", node.name)
    if common.type.certain and not _is_plain(common.type):
        scope.findings.use(node, values, node.name)
    return common


def element_of(node: exp.Expr, value: Column, scope: Scope) -> Column:
    type_, name = value.type, title(value)
    if type_.unknown and not type_.kind:
        scope.findings.use(node, [value], "element")
    elif type_.kind not in ("ARRAY", "NULL"):
        scope.findings.error(node, f"`{name}` is {type_.text}, not an array", name)
    return Column("", type_.element or unknown_type("element", type_), value.origins)


def _operands(node: exp.Expr, scope: Scope, skip: str = "") -> list[Column]:
    """Evaluate a node's children, its main one first."""
    values: list[Column] = []
    for key in sorted(node.args, key=lambda key: key != "this"):
        if key == skip or key in _KEYWORD_ARGUMENTS:
            continue
        children = node.args[key]
        for child in children if isinstance(children, list) else [children]:
            if isinstance(child, exp.Lambda):
                values.append(_lambda(child, values, scope))
            elif isinstance(child, exp.Expr) and not isinstance(child, _NOT_VALUES):
                is_label = isinstance(child, exp.Identifier) and not scope.knows(child.name)
                if not (is_label or (node.key == "window" and key == "alias")):
                    values.append(evaluate(child, scope))
    return values


def _builtin(node: exp.Expr, values: list[Column], scope: Scope) -> Column:
    key, types = node.key, [value.type for value in values]
    if key in builtins.COMMON and values:
        return _common(node, values, scope)
    if key in builtins.COMPARISONS:
        return Column("", _BOOL, compare(node, values, scope).origins)
    if needs := builtins.NEEDS.get(key):
        _require(node, values, needs, scope)
    type_ = _arithmetic(key, types) if key in builtins.ARITHMETIC else None
    if not (type_ or builtins.is_valid(key, types)):
        scope.findings.use(node, values)
    type_ = type_ or builtins.result(key, types) or unknown_type(key, _words(node), *types)
    return Column("", type_, origins_of(values))


def _words(node: exp.Expr) -> str:
    """What tells a call from others of its class, but for its operands."""
    words = (one for one in node.args.values() if isinstance(one, (str, bool, *_NOT_VALUES)))
    return " ".join(w.sql("bigquery") if isinstance(w, exp.Expr) else str(w) for w in words).upper()


def _arithmetic(key: str, types: list[Type]) -> Type | None:
    allowed = NUMBERS[:-1] if key in ("intdiv", "mod") else NUMBERS
    if len(types) != 2 or not all(type_.kind in allowed for type_ in types):
        return None
    type_ = settled(supertype(*types) or types[0])
    return scalar("FLOAT64") if key in ("div", "safedivide") and type_.kind == "INT64" else type_


def _require(node: exp.Expr, values: list[Column], kinds: tuple[str, ...], scope: Scope) -> None:
    for value in values:
        if value.type.kind not in ("", *kinds) and not value.type.loose:
            name, wanted = title(value), "a number" if "INT64" in kinds else kinds[0]
            subject = f"`{name}`" if name else "a value"
            message = f"{subject} is {value.type.text}, where {wanted} is needed"
            scope.findings.error(node, message, name or None)


def _is_plain(type_: Type) -> bool:
    """Can it be compared, sorted and grouped?"""
    return type_.kind in (*NUMBERS, *TIMES, "STRING", "BYTES", "BOOL", "NULL")


def _common(node: exp.Expr, values: list[Column], scope: Scope, *tests: Column) -> Column:
    common = scope.findings.unify(node, values, node.key.upper())
    return Column("", settled(common.type), origins_of([common, *tests]))


def _lambda(node: exp.Lambda, before: list[Column], scope: Scope) -> Column:
    over = before[0] if before else Column("", unknown_type())
    types = over.type.element or unknown_type("element", over.type), scalar("INT64")
    pairs = zip(node.expressions, types, strict=False)
    return evaluate(node.this, scope.inner(Column(n.name, t, over.origins) for n, t in pairs))


def _path(node: exp.Expr, scope: Scope) -> Column:
    if parts := dotted(node):
        return scope.resolve(parts)
    if isinstance(node.expression, exp.Identifier):
        return scope.field(evaluate(node.this, scope), node.expression)
    if (prefix := dotted(node.this)) and isinstance(node.expression, exp.Anonymous):
        if prefix[0].name.upper() == "SAFE":
            prefix = prefix[1:]
        return call(node.expression, joined([*prefix, node.expression]), scope, evaluate)
    # A chained call, `(x).upper()`, or a built-in under a prefix.
    values = [] if prefix else [evaluate(node.this, scope)]
    return _builtin(node, values + _operands(node.expression, scope), scope)


def _anonymous(node: exp.Anonymous, scope: Scope) -> Column:
    if "." in node.name:
        return call(node, node.name, scope, evaluate)
    values = _operands(node, scope, skip="this")
    scope.findings.use(node, values)
    type_ = unknown_type(node.name.upper(), *(value.type for value in values))
    return Column("", type_, origins_of(values))


def _literal(node: exp.Literal, _: Scope) -> Column:
    kind = "STRING" if node.is_string else "INT64" if node.name.isdigit() else "FLOAT64"
    return Column("", scalar(kind, True))


def _constant(type_: Type) -> Callable[[exp.Expr, Scope], Column]:
    return lambda *_: Column("", type_)


def _negation(node: exp.Neg, scope: Scope) -> Column:
    value = evaluate(node.this, scope)
    return value if value.type.loose else _builtin(node, [value], scope)


def _connector(node: exp.Connector, scope: Scope) -> Column:
    """Flattened, since a chain of ORs can be longer than the stack is deep."""
    return Column("", _BOOL, origins_of([condition(part, scope) for part in node.flatten()]))


def _is(node: exp.Is, scope: Scope) -> Column:
    read = evaluate if isinstance(node.expression, exp.Null) else condition
    return Column("", _BOOL, read(node.this, scope).origins)


def _cast(node: exp.Cast, scope: Scope) -> Column:
    values, text = _operands(node, scope), node.to.sql("bigquery")
    try:
        type_ = declared(read_type(Cursor(text)))
    except SqlError:
        type_ = unknown_type(text)
    given = values[0].type
    if given != type_ and given.kind not in _CASTS.get(type_.kind, ()):
        scope.findings.use(node, values)
    return Column("", type_, origins_of(values))


def _extract(node: exp.Extract, scope: Scope) -> Column:
    value, part = evaluate(node.expression, scope), node.this.name.upper()
    scope.findings.use(node, [value])
    return Column("", scalar(part if part in TIMES else "INT64"), value.origins)


def _if(node: exp.If, scope: Scope) -> Column:
    test = condition(node.this, scope)
    return _common(node, _operands(node, scope, skip="this") or [test], scope, test)


def _case(node: exp.Case, scope: Scope) -> Column:
    branches, default = node.args["ifs"], node.args.get("default")
    if node.this is None:
        tests = [condition(branch.this, scope) for branch in branches]
    else:
        tests = [evaluate(one.this, scope) for one in (node, *branches)]
        compare(node.this, tests, scope)
    results = [branch.args["true"] for branch in branches] + ([default] if default else [])
    return _common(node, [evaluate(result, scope) for result in results], scope, *tests)


def _struct(node: exp.Expr, scope: Scope) -> Column:
    fields = [evaluate(field, scope) for field in node.expressions]
    if isinstance(node, exp.Tuple):
        fields = [field._replace(name="") for field in fields]
    return Column("", Type("STRUCT", fields), origins_of(fields))


def _array(node: exp.Array, scope: Scope) -> Column:
    values = [evaluate(item, scope) for item in node.expressions] or [Column("", NULL)]
    common = scope.findings.unify(node, values, "an array")
    if common.type.kind == "ARRAY":
        scope.findings.error(node, "an array cannot hold arrays", title(common) or None)
    return Column("", array(common.type), common.origins)


def _subscript(node: exp.Bracket, scope: Scope) -> Column:
    value, *indexes = _operands(node, scope)
    scope.findings.use(node, indexes)
    if value.type.kind == "STRUCT":
        index = node.expressions[0]
        at = index.to_py() - (node.args.get("offset") or 0) if index.is_int else -1
        if at in range(len(value.type.fields)) and not value.type.unknown:
            return value.type.fields[at]._replace(name="")
        scope.findings.doubt(node, f"`{title(value)}` may have no such field", value.type)
        return Column("", unknown_type(value.type, at), value.origins)
    item = value if value.type.kind == "JSON" else element_of(node, value, scope)
    return Column("", item.type, origins_of([item, *indexes]))


def _subquery(node: exp.Expr, scope: Scope) -> Column:
    table = scope.query(node, scope)
    row = table.row
    if table.is_value:
        return Column("", settled(row), table.value.origins)
    if row.unknown:
        scope.findings.doubt(node, "a subquery may not have exactly one column", row)
    elif len(row.fields) == 1:
        return Column("", settled(row.fields[0].type), row.fields[0].origins)
    else:
        scope.findings.error(node, f"a subquery has {len(row.fields)} columns, where one is needed")
    return Column("", unknown_type(row), table.value.origins)


def _exists(node: exp.Exists, scope: Scope) -> Column:
    scope.query(node.this, scope)
    return Column("", _BOOL)


def _distinct(node: exp.Distinct, scope: Scope) -> Column:
    values = _operands(node, scope) or [Column("", NULL)]
    scope.findings.use(node, [value for value in values if not _is_plain(value.type)])
    return Column("", values[0].type, origins_of(values))


def _quantified(node: exp.Expr, scope: Scope) -> Column:
    """The right side of `LIKE ANY`, which stands for each of its items."""
    values = _operands(node, scope)
    return Column("", unknown_type(*(value.type for value in values)), origins_of(values))


_HANDLERS: dict[str, Callable[[Any, Scope], Column]] = {
    **dict.fromkeys(["column", "dot", "identifier"], _path),
    **dict.fromkeys(["and", "or"], _connector),
    **dict.fromkeys(["cast", "trycast"], _cast),
    **dict.fromkeys(["struct", "tuple"], _struct),
    **dict.fromkeys(["any", "all"], _quantified),
    **dict.fromkeys(["subquery", "select", "union", "intersect", "except"], _subquery),
    "alias": lambda node, scope: evaluate(node.this, scope)._replace(name=node.alias),
    "propertyeq": lambda node, scope: evaluate(node.expression, scope)._replace(name=node.name),
    "kwarg": lambda node, scope: evaluate(node.expression, scope),
    "ordered": lambda node, scope: evaluate(node.this, scope),
    "unnest": lambda node, scope: element_of(node, evaluate(node.expressions[0], scope), scope),
    "null": _constant(NULL),
    "boolean": _constant(_BOOL),
    "rawstring": _constant(scalar("STRING", True)),
    "bytestring": _constant(scalar("BYTES", True)),
    "hexstring": _constant(scalar("INT64", True)),
    "literal": _literal,
    "neg": _negation,
    "anonymous": _anonymous,
    "is": _is,
    "extract": _extract,
    "if": _if,
    "case": _case,
    "array": _array,
    "bracket": _subscript,
    "exists": _exists,
    "distinct": _distinct,
}
