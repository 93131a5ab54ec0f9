"""Times the catalog page in headless Chromium: `python -m benchmarks.page [--views N]...`

Every time runs until the next frame has been drawn. `--picture FILE` draws the README's
picture instead.
"""

import argparse
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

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


def generated(views: int) -> Json:
    """Views of 12 columns that each read two earlier objects. A quarter read raw.hub."""
    rng, words = random.Random(0), WORDS.split()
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


def report(label: str, times: list[float]) -> None:
    print(f"  {label:<36} median {statistics.median(times):5.0f} ms, worst {max(times):5.0f} ms")


def measure(browser: Browser, file: Path, views: int) -> None:
    data = generated(views)
    start = time.perf_counter()
    file.write_text(render(data), "utf-8")
    seconds, size = time.perf_counter() - start, file.stat().st_size / 1e6
    print(f"{views} views: {size:.1f} MB, rendered in {seconds:.2f} s")

    for label, link in ("open", ""), ("open a column", "#object=raw.hub&column=order_total"):
        times = []
        for _ in range(3):
            page, elapsed = open_page(browser, file.as_uri() + link)
            times.append(elapsed)
            page.close()
        report(label, times)

    page, _ = open_page(browser, file.as_uri())
    page.focus("#search")
    times = []
    for query in "revenue_total", "team:plan order 12", "sum of zz", "hub":
        page.fill("#search", "")
        for key in query:
            page.keyboard.press(key)
            times.append(last_time(page))
    report("keystroke", times)
    page.keyboard.press("Enter")
    report(f"show an object with {views // 4} dependants", [last_time(page)])
    times = []
    for row in page.locator(".focus a.row").all()[:5]:
        row.click()
        times.append(last_time(page))
    report("light one of its columns", times)
    page.close()


def draw_picture(browser: Browser, file: Path, picture: Path) -> None:
    file.write_text(render(shop()), "utf-8")
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(f"{file.as_uri()}#object=sales.paid_orders&column=amount_eur")
    page.screenshot(path=picture)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, action="append")
    parser.add_argument("--picture", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        file = Path(folder, "catalog.html")
        if arguments.picture:
            draw_picture(browser, file, arguments.picture)
        else:
            for views in arguments.views or (100, 10_000):
                measure(browser, file, views)


if __name__ == "__main__":
    main()
