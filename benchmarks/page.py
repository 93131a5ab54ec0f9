"""The catalog page in headless Chromium. Every time runs until the next frame has been drawn."""

import random
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from playwright.sync_api import Browser, Page, expect, sync_playwright

from benchmarks import report
from benchmarks.rig import REPEATS, SIZES, Options
from benchmarks.views import COUNTS
from viewvault.catalog.page import render

Json = dict[str, Any]

QUIET = "background-networking", "component-update", "sync", "quic"
WORDS = "order customer revenue refund session invoice product region margin stock visit plan"
SQL_SIZE = 1700
DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
TIMER = f"""
window.times = [];
for (const type of ["keydown", "click"]) {{
  addEventListener(type, async ({{ timeStamp }}) => {{
    await {DRAWN};
    times.push(performance.now() - timeStamp);
  }}, true);
}}
"""


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[f"--disable-{x}" for x in QUIET]
        )


def column(path: str, type: str = "STRING", *sources: str, about: str | None = None) -> Json:
    """A source is written "dataset.id:path"."""
    pairs = [source.split(":") for source in sources]
    reads = [{"name": name, "column": path} for name, path in pairs]
    return {"path": path, "type": type, "description": about, "sources": reads}


def item(name: str, *columns: Json, **fields: Any) -> Json:
    sources = sorted({source["name"] for each in columns for source in each["sources"]})
    kind = "routine" if name.endswith("()") else "view" if sources else "table"
    dataset, id = name.removesuffix("()").split(".")[-2:]
    return {
        "name": name,
        "dataset": dataset,
        "id": id,
        "kind": kind,
        "type": "FUNCTION" if kind == "routine" else kind.upper(),
        "description": None,
        "labels": {},
        "sql": None,
        "columns": list(columns),
        "sources": sources,
        "problem": None,
    } | fields


def catalog(*items: Json, project: str = "acme-shop") -> Json:
    objects = {each["name"]: each | {"dependants": []} for each in items}
    for each in items:
        for source in each["sources"]:
            objects[source]["dependants"].append(each["name"])
    return {"project": project, "objects": [objects[name] for name in sorted(objects)]}


def generated(views: int, seed: int) -> Json:
    """Views of 12 columns that each read two earlier objects. A quarter read raw.hub."""
    rng, words = random.Random(seed), WORDS.split()
    paths = [f"{word}_total" for word in words]
    items = [item(f"raw.{name}", *map(column, paths)) for name in ("hub", *words)]
    for i in range(views):
        left, right = (each["name"] for each in rng.sample(items[1:], 2))
        left = left if i % 4 else "raw.hub"
        columns = [
            column(path, "NUMERIC", f"{left}:{path}", f"{right}:{path}", about=f"Sum of {path}.")
            for path in paths
        ]
        lines = "".join(f"  coalesce(a.{p}, 0) + b.{p} as {p},\n" for p in paths)
        sql = f"select\n{lines}from `{left}` a join `{right}` b using (id)\nwhere true\n"
        while len(sql) < SQL_SIZE:
            sql += f"  and a.{rng.choice(paths)} < {rng.randrange(10**6)}\n"
        name = f"mart_{i % 50}.{'_'.join(rng.sample(words, 2))}_{i}"
        about, labels = " ".join(rng.choices(words, k=12)), {"team": rng.choice(words)}
        items.append(item(name, *columns, sql=sql, description=about, labels=labels))
    return catalog(*items)


def shop() -> Json:
    """A small project, for the picture and the tests."""
    orders, paid, daily = "raw.orders", "sales.paid_orders", "sales.daily_orders"
    return catalog(
        item(
            orders,
            column("id", "INT64"),
            column("customer_id", "INT64"),
            column("amount", "NUMERIC", about="In the currency of the shop."),
            column("currency"),
            column("created_at", "TIMESTAMP"),
            description="One row for each checkout.",
        ),
        item(
            "raw.customers",
            column("id", "INT64"),
            column("address", "RECORD"),
            column("address.city"),
            column("address.country"),
            description="Accounts, copied nightly.",
            labels={"pii": "yes"},
        ),
        item("raw.refunds", column("amount", "NUMERIC"), description="Money paid back."),
        item("sales.to_euro()", description="Converts at the day's rate.", sql="amount * 0.92"),
        item(
            paid,
            column("order_id", "INT64", f"{orders}:id"),
            column("customer_id", "INT64", f"{orders}:customer_id"),
            column("country", "STRING", "raw.customers:address.country", about="Where it ships."),
            column("paid_on", "DATE", f"{orders}:created_at"),
            column(
                "amount_eur",
                "NUMERIC",
                *(f"{orders}:amount", f"{orders}:currency", "sales.to_euro():"),
                about="What the customer paid, in euros, with tax.",
            ),
            description="Orders that have been paid for, in euros. Test accounts are left out.",
            labels={"team": "finance", "tier": "gold"},
            sql="-- Staff use accounts below 100 for testing.\nselect\n  o.id as order_id,\n"
            "  o.customer_id,\n  c.address.country,\n  date(o.created_at) as paid_on,\n"
            "  sales.to_euro(o.amount, o.currency) as amount_eur\n"
            "from `acme-shop.raw.orders` as o\njoin raw.customers as c on c.id = o.customer_id\n"
            "where o.status = 'paid' and c.id >= 100\n",
        ),
        item(
            daily,
            column("day", "DATE", f"{paid}:paid_on"),
            column("revenue", "NUMERIC", f"{paid}:amount_eur"),
            description="Totals for each day.",
        ),
        item(
            "sales.customer_value",
            column("lifetime_eur", "NUMERIC", f"{paid}:amount_eur"),
            description="Spending since sign-up.",
        ),
        item(
            "reports.monthly_revenue",
            column("revenue", "NUMERIC", f"{daily}:revenue"),
            column("growth", "FLOAT64", f"{daily}:revenue"),
            description="The board's figures.",
        ),
        item(
            "reports.top_customers",
            column("rank", "INT64", "sales.customer_value:lifetime_eur"),
            description="The best hundred.",
        ),
        item("reports.markets", column("country", "STRING", f"{paid}:country")),
        item("reports.legacy_export", kind="view", type="VIEW", problem="Cannot parse line 3."),
    )


def open_page(browser: Browser, url: str) -> tuple[Page, float]:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(TIMER)
    page.goto(url)
    return page, page.evaluate(f"{DRAWN}.then(() => performance.now())")


def last_time(page: Page) -> float:
    return page.evaluate(f"{DRAWN}.then(() => times.at(-1))")


def measure(browser: Browser, file: Path, views: int) -> None:
    def row(work: str, times: list[float]) -> None:
        size, note = f"{views:,} views", f"worst {max(times):.0f} ms"
        report.row(f"page, {work}", size, "browser", median(times) / 1000, note=note)

    for work, link in ("open", ""), ("open at a column", "#object=raw.hub&column=order_total"):
        times = []
        for _ in range(REPEATS):
            page, elapsed = open_page(browser, file.as_uri() + link)
            expect(page.locator("#count")).to_contain_text("objects")
            times.append(elapsed)
            page.close()
        row(work, times)

    page, _ = open_page(browser, file.as_uri())
    page.focus("#search")
    times = []
    for query in "revenue_total", "team:plan order 12", "sum of zz", "hub":
        page.fill("#search", "")
        for key in query:
            page.keyboard.press(key)
            times.append(last_time(page))
    row("keystroke", times)
    page.keyboard.press("Enter")
    row("show what a quarter of the views read", [last_time(page)])
    expect(page).to_have_title(re.compile(r"^raw\.hub"))
    times = []
    for column_row in page.locator(".focus a.row").all()[:REPEATS]:
        column_row.click()
        times.append(last_time(page))
    row("light one of its columns", times)
    page.close()


@contextmanager
def rendered(data: Json) -> Iterator[tuple[Browser, Path]]:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        (file := Path(folder, "catalog.html")).write_text(render(data), "utf-8")
        yield browser, file


def draw_picture(picture: Path) -> None:
    with rendered(shop()) as (browser, file):
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(f"{file.as_uri()}#object=sales.paid_orders&column=amount_eur")
        page.screenshot(path=picture)


def run(options: Options) -> None:
    for size, views in zip(SIZES, COUNTS, strict=True):
        if size in options.sizes:
            with rendered(generated(views, options.seed)) as (browser, file):
                measure(browser, file, views)
