"""What formatted SQL looks like."""

from textwrap import dedent

import pytest

from viewvault.sql.layout import Form, Style, lay_out
from viewvault.sql.tokens import essence


def formatted(sql: str, form: Form = "query", **settings) -> str:
    text, problem = lay_out(sql, form, Style(**settings))
    assert problem is None
    assert lay_out(text.strip(), form, Style(**settings)) == (text, None)
    return text


def block(text: str) -> str:
    return dedent(text).strip("\n")


QUERY = """\
WITH paid AS (
    SELECT
        o.id,
        CASE
            WHEN o.total > 100 THEN 'large'
            WHEN o.total > 10 THEN 'medium'
            ELSE 'small'
        END AS size,
        SUM(o.total) OVER (
            PARTITION BY o.customer_id, o.country
            ORDER BY o.created_at DESC, o.id
        ) AS running_total
    FROM sales.orders AS o
    LEFT JOIN sales.refunds AS r ON r.order_id = o.id
    JOIN sales.customers AS c
        ON c.id = o.customer_id
            AND c.country = o.country
            AND c.deleted_at IS NULL
    WHERE
        o.created_at BETWEEN '2020-01-01' AND '2020-12-31'
        AND (r.id IS NULL OR r.amount < (SELECT MAX(amount) FROM sales.limits))
),

free AS (
    SELECT *
    FROM (
        SELECT 1
    )
)

SELECT * EXCEPT (size)
FROM paid
UNION ALL
SELECT *
FROM free
ORDER BY 1, 2
LIMIT 5"""

SCRIPT = """\
BEGIN
    DECLARE n INT64 DEFAULT 0;
    outer_loop: LOOP
        IF CASE WHEN n > 1 THEN TRUE END THEN
            LEAVE outer_loop;
        ELSEIF n = 1 THEN
            CALL my-project.d.p(n);
        ELSE
            SET n = n + 1;
        END IF;
    END LOOP outer_loop;
    FOR r IN (SELECT 1 AS a) DO
        INSERT INTO d.t (a)
        VALUES (r.a);
    END FOR;
    REPEAT
        BEGIN TRANSACTION;
    UNTIL n > 2 END REPEAT;
    CASE n
    WHEN 1 THEN
        UPDATE d.t
        SET a = 1
        WHERE TRUE;
    END CASE;
EXCEPTION WHEN ERROR THEN
    RAISE USING MESSAGE = @@error.message;
END"""

PIPES = """\
FROM d.t
|> WHERE a > 1
|> EXTEND a + 1 AS b
|> SET a = 2
|> DROP c
|> RENAME a AS z
|> JOIN d.u USING (b)
|> AGGREGATE SUM(z) AS s GROUP BY b"""


@pytest.mark.parametrize(("text", "form"), [(QUERY, "query"), (PIPES, "query"), (SCRIPT, "script")])
@pytest.mark.parametrize("gap", [" ", "\r\n", "\t\n  "])
def test_the_authors_line_breaks_do_not_matter(text, form, gap):
    assert formatted(gap.join(text.split()), form) == text


@pytest.mark.parametrize(
    ("cramped", "spaced"),
    [
        ("a+b*-c", "a + b * -c"),
        ("a-b", "a - b"),
        ("t.a-u.b", "t.a - u.b"),
        ("t.a_*2", "t.a_ * 2"),
        ("- - 1", "- -1"),
        ("a>>2", "a >> 2"),
        ("f ( a,b ) [ OFFSET ( 0 ) ] . c", "f(a, b)[OFFSET(0)].c"),
        ("STRING_AGG (a,'')", "STRING_AGG(a, '')"),
        ("a IN(1,2)", "a IN (1, 2)"),
        ("a LIKE ANY('x')", "a LIKE ANY ('x')"),
        ("t . * EXCEPT(a)", "t.* EXCEPT (a)"),
        ("ARRAY < STRUCT < a INT64 > > [ ]", "ARRAY<STRUCT<a INT64>>[]"),
        ("CAST(a AS NUMERIC (9,2))", "CAST(a AS NUMERIC(9, 2))"),
    ],
)
def test_spacing(cramped, spaced):
    assert formatted(f"SELECT {cramped}") == f"SELECT {spaced}"


def test_an_expression_is_indented_one_level():
    assert formatted("-- why\nx*2 -- how", "expression") == "    -- why\n    x * 2 -- how"
    assert formatted("(SELECT a,b)", "expression", indent_unit="tab") == (
        "\t(\n\t\tSELECT\n\t\t\ta,\n\t\t\tb\n\t)"
    )


def test_comments_and_one_blank_line_stay_where_they_were():
    sql = "-- top\n\n\nselect a, -- beside\n\n\n# above\nf(b /* in */, c\n-- last\n) from t\n-- end"
    assert formatted(sql) == block("""
        -- top

        select
            a, -- beside

            # above
            f(
                b /* in */,
                c
                -- last
            )
        from t
        -- end
    """)


def test_comments_in_odd_places_do_not_make_a_staircase():
    assert formatted("select a -- 1\nis -- 2\nnot -- 3\nnull") == (
        "select\n    a -- 1\n        is -- 2\n        not -- 3\n        null"
    )


def test_an_alias_or_comparison_moves_down_when_that_keeps_a_call_whole():
    sql = "select coalesce(first, second) as either, 1 from t where created >= date(2020, 1, 1, 0)"
    assert formatted(sql, max_line_length=30) == block("""
        select
            coalesce(first, second)
                as either,
            1
        from t
        where
            created
                >= date(2020, 1, 1, 0)
    """)


def test_short_literals_fill_their_lines():
    numbers = ",".join(map(str, range(100, 110)))
    assert formatted(f"[{numbers}]", "expression", max_line_length=32) == (
        "    [\n        100, 101, 102, 103, 104,\n        105, 106, 107, 108, 109\n    ]"
    )


def test_a_view_on_one_long_line_comes_out_readable():
    columns = ",".join(f"if(a{i}>0 and b{i}<{i},concat(c{i},'x'),null) as d{i}" for i in range(80))
    total = "+".join(f"amount_{i}" for i in range(60))
    tests = " or ".join(f"code={i}" for i in range(60))
    sql = f"select {columns},{total} as total from d.t where {tests}"
    assert len(sql) > 5000
    text = formatted(sql)
    assert essence(text) == essence(sql)
    assert max(map(len, text.splitlines())) <= 80
    assert "    if(a7 > 0 and b7 < 7, concat(c7, 'x'), null) as d7," in text.splitlines()


@pytest.mark.parametrize(
    ("settings", "sql", "expected"),
    [
        ({"tab_space_size": 2}, "select a,b", "select\n  a,\n  b"),
        ({"indent_unit": "tab"}, "select a,b", "select\n\ta,\n\tb"),
        ({"commas": "leading"}, "select a,b", "select\n    a\n    , b"),
        ({"commas": "leading"}, "select a, -- x\nb,c", "select\n    a, -- x\n    b\n    , c"),
        ({"max_line_length": 0}, "select " + "a+" * 99 + "a", "select " + "a + " * 99 + "a"),
        ({"indented_joins": True}, "from a cross join b", "from a\n    cross join b"),
        (
            {"indented_ctes": True},
            "with a as (select 1) select 2",
            "with\n    a as (\n        select 1\n    )\n\nselect 2",
        ),
        (
            {"indented_using_on": False, "max_line_length": 14},
            "select 1 from a join b using (id)",
            "select 1\nfrom a\njoin b\nusing (id)",
        ),
        (
            {"indented_then": False, "max_line_length": 20},
            "select case when aaa then bbb end",
            "select\n    case\n        when aaa\n        then bbb\n    end",
        ),
    ],
)
def test_settings(settings, sql, expected):
    assert formatted(sql, **settings) == expected
