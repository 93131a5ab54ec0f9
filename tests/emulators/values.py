"""Awkward values of every type that the emulator can hold, as SQL."""


def _casts(type_, *texts):
    return [f"CAST('{text}' AS {type_})" for text in texts]


_MOMENTS = "0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", "1969-12-31 23:59:59.000001"
_JSON = "null", '"null"', '{"a":[1,null,{"é":0.1}]}', "18446744073709551615"
_SHAPES = "POINT(-0.1234567890123456 51.5)", "POLYGON((0 0, 0 2, 2 2, 0 0))", "LINESTRING(0 0, 1 1)"
VALUES = {
    "INT64": _casts("INT64", -(2**63), 2**63 - 1, 0),
    "FLOAT64": _casts("FLOAT64", "nan", "inf", "-inf", "-0.0", 0.1 + 0.2, 5e-324, 1.797e308),
    "BOOL": ["TRUE", "FALSE"],
    "STRING": ["''", "'null'", r"'a\n\"b\", é 😀'"],
    "BYTES": ["FROM_HEX('')", "FROM_HEX('00ff80275c')"],
    "NUMERIC": _casts("NUMERIC", f"{'9' * 29}.{'9' * 9}", "-0.000000001"),
    "BIGNUMERIC": _casts("BIGNUMERIC", f"{'9' * 20}.{'9' * 18}", "-0.000000000000000001"),
    "DATE": _casts("DATE", "0001-01-01", "9999-12-31", "1582-10-10"),
    "TIME": _casts("TIME", "00:00:00", "23:59:59.999999"),
    "DATETIME": _casts("DATETIME", *_MOMENTS),
    "TIMESTAMP": _casts("TIMESTAMP", *_MOMENTS),
    "JSON": [f"JSON '{text}'" for text in _JSON],
    "GEOGRAPHY": [f"ST_GEOGFROMTEXT('{shape}')" for shape in _SHAPES],
    "INTERVAL": ["INTERVAL '1-2 3 4:5:6.789' YEAR TO SECOND", "INTERVAL 400 DAY"],
    "RANGE<DATE>": [
        "RANGE<DATE> '[2020-01-01, UNBOUNDED)'",
        "RANGE<DATE> '[UNBOUNDED, UNBOUNDED)'",
    ],
    "RANGE<DATETIME>": ["RANGE<DATETIME> '[UNBOUNDED, 2020-01-01 01:02:03.000004)'"],
    "RANGE<TIMESTAMP>": ["RANGE<TIMESTAMP> '[2020-01-01 01:02:03.000004+02, 2021-01-01 00:00:00)'"],
}
