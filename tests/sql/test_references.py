import pytest

from viewvault.sql.references import references, scan


def found(sql, **options):
    return " ".join(
        f"{r.role}:".removeprefix("source:") + "/".join(filter(None, r[:3]))
        for r in references(sql, **options)
    )


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "select 1 from a.b, `p.c.d` join `p`.e.`f g` using (x), p-1-2.h.2020_i",
            "a/b p/c/d p/e/f g p-1-2/h/2020_i",
        ),
        (
            "select 1 from `example.com:p.d.t`, example.com:p-q.d.u",
            "example.com:p/d/t example.com:p-q/d/u",
        ),
        ("select 1 from `d.events_*`, d.more_* where x", "d/events_* d/more_*"),
        ("select 'from a.b' -- from c.d\n from e . f where s = 'a.b.c'", "e/f"),
        ("select extract(day from t.ts), a is distinct from t.b, t.from from d.t t", "d/t"),
        ("with x as (select 1 from d.a) select 1 from x as d, (select 1 from d.b) d2", "d/a d/b"),
        ("select (select 1 from t.items), 1 from d.t t, t.arr v with offset i, d.u", "d/t d/u"),
        ("select 1 from d.t, t.items, unnest([a.b, c.d]) order by t.x, t.y", "d/t"),
        ("select 1 from d.a as e union all select 1 from e.b", "d/a e/b"),
        ("select 1 from (d.a join (d.b cross join d.c) on true)", "d/a d/b d/c"),
        (
            "select p.d.f(x), safe.d.g(1), x-d.h(2), net.host(u), `p.d.i`(3)",
            "routine:p/d/f routine:d/g routine:d/h routine:p/d/i",
        ),
        ("select 1 from p-1.d.tvf(table d.t, x.y)", "routine:p-1/d/tvf d/t"),
        ("select * from ml.predict(model p-1.d.m, table d.t)", "model:p-1/d/m d/t"),
        ("from d.a |> join d.b using (k) |> select x.y, z.w", "d/a d/b"),
        ("select 1 from new-site.d.t, default.u, (select-1)", "new-site/d/t default/u"),
        ("select 1 from d.INFORMATION_SCHEMA.TABLES", "d/INFORMATION_SCHEMA.TABLES"),
        ("merge d.t t using d.s s on true when matched then update set t.a = 1", "target:d/t d/s"),
        (
            "insert into d.t (a) select 1 from d.s; delete from d.u where true; call p-1.d.p()",
            "target:d/t d/s target:d/u routine:p-1/d/p",
        ),
        ("merge m.o using o.s on true when matched then delete", "target:m/o o/s"),
        (
            "merge m.o using (from o.s) on true when matched and exists (from o.items) then delete",
            "target:m/o o/s",
        ),
        ("insert m.o (select 1 from o.s)", "target:m/o o/s"),
        ("delete m.o where exists (select 1 from o.items)", "target:m/o"),
        ("create table if not exists d.t as select 1 from d.s", "target:d/t d/s"),
    ],
)
def test_references(sql, expected):
    assert found(sql) == expected


def test_legacy_brackets():
    sql = "select 1 from [p-1:d.a], table_date_range([d.b_], now(), now())"
    assert found(sql, legacy=True) == "p-1/d/a d/b_"


@pytest.mark.parametrize(
    ("sql", "unplaced"),
    [
        ("with a as (select 1), `b` as (select 1 from a) select 1 from b, c", ["c"]),
        ("with t as (select 1 from t) select 1 from t", ["t"]),
        ("with recursive t as (select 1 union all select 1 from t) select 1 from t", []),
        ("create temp table x as select 1; select 1 from x, x.items", []),
        ("select (select 1 from t.a.b.c) from d.t t", []),
        ("select 1 from a.b.c.d", ["a.b.c.d"]),
        ("select 1 from {{ ref('t') }} join d.t_{{ ds }}", ["{", "d.t_"]),
        ("select copy c from d.t; raise using message = 'x'", []),
    ],
)
def test_what_cannot_be_placed_is_kept(sql, unplaced):
    assert [path.text for path in scan(sql).unplaced] == unplaced


def test_table_functions_that_are_given_no_table_are_opaque():
    found = scan("select 1 from external_query('c', 'q'), appends(table d.t), d.f(1), unnest(x)")
    assert [path.text for path in found.opaque] == ["external_query"]


def test_an_alias_is_seen_from_any_depth_but_not_from_beside():
    depth = 20_000
    nested = "(select 1 from t.items, d.u where " * depth + ")" * depth
    sql = f"select (select 1 from d.a x where (select 1)), (from x.b), {nested} from d.t t"
    assert found(sql).split() == ["d/a", "x/b", *["d/u"] * depth, "d/t"]
