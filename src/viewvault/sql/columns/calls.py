"""Checks a call of a routine against its signature."""

from collections.abc import Callable

from sqlglot import exp

from viewvault.sql.columns.coercion import coerces, supertype
from viewvault.sql.columns.findings import title
from viewvault.sql.columns.model import (
    Column,
    Origin,
    Parameter,
    Type,
    open_row,
    origins_of,
    unknown_type,
)
from viewvault.sql.columns.scope import Scope


def call(
    node: exp.Expr,
    path: str,
    scope: Scope,
    evaluate: Callable[[exp.Expr, Scope], Column],
    *,
    in_from: bool = False,
) -> Column:
    findings, unknown = scope.findings, open_row if in_from else unknown_type
    labels = [
        one.this.name.lower() if isinstance(one, exp.Kwarg) else "" for one in node.expressions
    ]
    values = [evaluate(argument, scope) for argument in node.expressions]
    types, origins = [value.type for value in values], origins_of(values)
    if found := scope.catalog.routine(path):
        findings.source(node, found)
        origins |= {Origin(found.name, "")}
    if not (found and (signature := found.signature)):
        findings.use(node, values)
        return Column("", unknown(path, *types), origins)
    name, parameters = str(found.name), signature.parameters
    if signature.is_table != in_from:
        kind = "a table function" if signature.is_table else "not a table function"
        findings.error(node, f"{name} is {kind}", about=[name])
        return Column("", unknown(path), origins)
    if len(values) != len(parameters):
        wanted = f"{len(parameters)} argument{'s' * (len(parameters) != 1)}"
        findings.error(node, f"{name} takes {wanted}, not {len(values)}", about=[name])
    else:
        by_name = {parameter.name.lower(): parameter for parameter in parameters}
        for label, value, positional in zip(labels, values, parameters, strict=True):
            if parameter := by_name.get(label) if label else positional:
                _pass(node, name, value, parameter, scope)
            else:
                findings.error(node, f"{name} has no argument `{label}`", about=[name])
    if not signature.template:
        return Column("", signature.returns, origins)
    message = f"{name} takes any type, so only BigQuery can check the call"
    findings.doubt(node, message, signature.template, *types)
    returns = signature.returns
    return Column("", returns if returns.certain else unknown(returns, *types), origins)


def _pass(node: exp.Expr, routine: str, value: Column, parameter: Parameter, scope: Scope) -> None:
    given, wanted = value.type, parameter.type
    if not wanted.certain:
        return
    fits = _has_columns(given, wanted) if parameter.is_table else _fits(given, wanted)
    if fits is None:
        message = f"the value for `{parameter.name}` may not suit {routine}"
        scope.findings.doubt(node, message, given, wanted)
    elif not fits:
        other = "one with other fields" if given.text == wanted.text else given.text
        kind = "a table" if parameter.is_table else wanted.text
        message = f"{routine} takes {kind} for `{parameter.name}`, not {other}"
        scope.findings.error(node, message, title(value) or None)


def _fits(given: Type, wanted: Type) -> bool | None:
    if not (common := supertype(given, wanted)):
        return False
    if not common.certain:
        return None
    return bool(wanted.fields or wanted.element) or coerces(given, wanted)


def _has_columns(given: Type, wanted: Type) -> bool | None:
    verdicts, missing = set(), None if given.unknown else False
    for column in wanted.fields:
        found = given.named(column.name)
        verdicts.add(_fits(found[0].type, column.type) if found else missing)
    return False if False in verdicts else None if None in verdicts else True
