"""Times the formatter beside stock sqlfluff: `python -m benchmarks.formatting FOLDER`.

Ours formats every view, and is checked on each. Both then format the same random sample,
because stock would need many minutes for them all. Stock's start-up time is left out.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from viewvault.sql.layout import Layout, Style, lay_out
from viewvault.sql.tokens import code_tokens, essence, trim

STOCK_SIZE_LIMIT = 20_000  # it skips larger files
STOCK_FIX = ["fix", "--rules", "layout", "--dialect", "bigquery", "--templater", "raw"]


def query_of(sql: str) -> str:
    """Drop a CREATE header, which ends at the first AS outside brackets."""
    tokens = code_tokens(sql)
    if tokens and tokens[0].text.upper() == "CREATE":
        depth = 0
        for token in tokens:
            depth += (token.text == "(") - (token.text == ")")
            if not depth and token.text.upper() == "AS":
                return trim(sql[token.end :])
    return trim(sql)


def read_views(folder: Path, pattern: str) -> dict[Path, str]:
    texts = {path: path.read_bytes().decode("utf-8-sig") for path in sorted(folder.rglob(pattern))}
    return {path: query_of(sql) for path, sql in texts.items() if not re.search(r"{[{%#]", sql)}


def time_ours(queries: list[str]) -> tuple[list[Layout], float]:
    start = time.process_time()
    layouts = [lay_out(sql, "query", Style()) for sql in queries]
    return layouts, time.process_time() - start


def time_stock(queries: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for i, sql in enumerate(queries):
            Path(folder, f"{i}.sql").write_bytes(f"{sql}\n".encode())
        before = os.times()
        command = [sys.executable, "-m", "sqlfluff", *STOCK_FIX, "--ignore-local-config", "."]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        after = os.times()
    if run.returncode > 1:  # 1 only says that it could not fix everything
        sys.exit(f"sqlfluff failed: {run.stderr}")
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def report(name: str, queries: list[str], seconds: float) -> None:
    size = sum(len(sql.encode()) for sql in queries) / 1000
    print(f"{name}: {len(queries)} views, {size:.0f} KB, {seconds:.2f} CPU-s", end=", ")
    print(f"{size / seconds:.1f} KB per CPU-s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--glob", default="*.sql", help="file names to read; templates are skipped")
    parser.add_argument("--sample", type=int, default=60, help="views for stock; 0 for none")
    options = parser.parse_args()
    views = read_views(options.folder, options.glob)
    if not views:
        parser.error(f"{options.folder} holds no {options.glob} files")

    queries = list(views.values())
    layouts, seconds = time_ours(queries)
    report("viewvault", queries, seconds)
    changed = unstable = 0
    for (path, sql), layout in zip(views.items(), layouts, strict=True):
        changed += essence(layout.text) != essence(sql)
        unstable += lay_out(layout.text, "query", Style()) != layout
        if layout.problem:
            print(f"  kept {path}: {layout.problem}")
    share = sum(not layout.problem for layout in layouts) / len(layouts)
    print(f"formatted: {share:.1%}; token changes: {changed}; changed by a second pass: {unstable}")

    small = [sql for sql in queries if len(sql.encode()) < STOCK_SIZE_LIMIT]
    if sample := random.Random(0).sample(small, min(options.sample, len(small))):
        ours = time_ours(sample)[1]
        stock = time_stock(["SELECT 1", *sample]) - time_stock(["SELECT 1"])
        report("viewvault, sample", sample, ours)
        report("stock, sample", sample, stock)
        print(f"viewvault is {stock / ours:.0f}x as fast")
    return 1 if changed or unstable else 0


if __name__ == "__main__":
    sys.exit(main())
