"""What is certain about built-in functions and operators, under sqlglot's keys for them."""

from viewvault.sql.columns.coercion import NUMBERS, array, scalar, settled
from viewvault.sql.columns.model import Type

_RESULTS = {
    "BOOL": "and or not is exists like regexplike startswith endswith contains isnan isinf "
    "logicaland logicalor eq neq gt gte lt lte between in nullsafeeq nullsafeneq jsonbool",
    "INT64": "count countif approxdistinct rownumber rank denserank ntile length bytelength "
    "arraysize datediff datetimediff timestampdiff timediff unixdate unixseconds unixmillis "
    "unixmicros farmfingerprint strposition ascii unicode int64 grouping rangebucket",
    "FLOAT64": "rand percentrank cumedist corr stddev stddevpop stddevsamp variance variancepop "
    "float64",
    "STRING": "timetostr format uuid tobase64 lowerhex jsonextractscalar jsontype initcap "
    "normalize safeconvertbytestostring currentuser sessionuser string host regdomain",
    "BYTES": "md5digest sha1digest sha2digest frombase64 unhex",
    "DATE": "currentdate date datefromparts strtodate datefromunixdate lastday",
    "DATETIME": "currentdatetime datetime parsedatetime",
    "TIME": "currenttime time timefromparts parsetime",
    "TIMESTAMP": "currenttimestamp timestamp strtotime unixtotime",
    "INTERVAL": "interval makeinterval",
    "JSON": "parsejson jsonobject jsonarray",
}
RESULTS = {key: scalar(kind) for kind, keys in _RESULTS.items() for key in keys.split()}


def _keys(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These stand around a value, or order or filter it, and leave its type alone.
WRAPPERS = _keys("paren ignorenulls respectnulls safefunc netfunc order limit havingmax window")
COMPARISONS = _keys("eq neq gt gte lt lte between in nullsafeeq nullsafeneq")
ARITHMETIC = _keys("add sub mul div safeadd safesubtract safemultiply safedivide intdiv mod")
COMMON = _keys("coalesce greatest least nullif")  # their operands share one type
ANY_TYPE = _keys("count exists anyvalue firstvalue lastvalue distinct")
LOGICAL = _keys("and or not countif logicaland logicalor")
NUMERIC = _keys("sum avg abs neg round floor ceil trunc sign")
TEXT = _keys("upper lower trim length like startswith endswith regexplike replace")
_AS_FIRST = TEXT | _keys(
    "anyvalue firstvalue lastvalue nthvalue lag lead min max argmax argmin abs neg sum substring "
    "left right reverse regexpextract regexpreplace groupconcat arrayconcat arrayconcatagg "
    "arrayreverse arrayfilter collate"
)
_TIME_STEPS = {
    f"{kind.lower()}{step}": kind
    for kind in ("DATE", "DATETIME", "TIME", "TIMESTAMP")
    for step in ("add", "sub", "trunc")
}
# What an operator's operands may be, where nothing else will do.
NEEDS = {
    **dict.fromkeys(LOGICAL, ("BOOL",)),
    **dict.fromkeys(NUMERIC | ARITHMETIC, (*NUMBERS, "INTERVAL")),
    **dict.fromkeys(
        ("add", "sub"), (*NUMBERS, "INTERVAL", "DATE", "DATETIME", "TIMESTAMP", "TIME")
    ),
    **dict.fromkeys(TEXT, ("STRING", "BYTES")),
}


def result(key: str, operands: list[Type]) -> Type | None:
    """Return the type of a built-in's result, if it is certain."""
    if key in RESULTS or not operands:
        return RESULTS.get(key)
    first, kinds = settled(operands[0]), {operand.kind for operand in operands}
    if key in _AS_FIRST:
        return first
    if key in ("arrayagg", "approxquantiles", "split", "regexpextractall"):
        return array(first)
    if key in ("concat", "dpipe"):
        return first if kinds == {first.kind} else None
    if key == "arraytostring":
        return first.element
    if key == "generateseries":
        return array(first) if kinds == {first.kind} else None
    if key == "generatedatearray":
        return array(scalar("DATE"))
    if key in ("avg", "round", "floor", "ceil", "trunc") and first.kind in NUMBERS:
        return scalar("FLOAT64") if first.kind == "INT64" else first
    return first if _TIME_STEPS.get(key) == first.kind else None


def is_valid(key: str, operands: list[Type]) -> bool:
    """Is the call sure to be accepted?"""
    kinds = {operand.kind for operand in operands}
    if key in NUMERIC:
        return len(operands) == 1 and kinds <= set(NUMBERS)
    if key in ("min", "max"):
        return kinds <= {*NUMBERS, *_TIME_STEPS.values(), "STRING", "BYTES", "BOOL"}
    if key in TEXT or key in ("concat", "dpipe"):
        return kinds == {"STRING"}
    return key in ANY_TYPE or (key in LOGICAL and kinds == {"BOOL"})
