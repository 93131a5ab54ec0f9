"""Formats many texts, on all cores when that is quicker."""

from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import suppress

from viewvault.cores import worker_pool
from viewvault.sql.layout.formatter import lay_out
from viewvault.sql.layout.model import Form, Layout, Style

Job = tuple[str, Form]

# A worker takes about as long to start as to format this many characters.
_WORTH_A_WORKER = 100_000
_BATCH_SIZE = 20_000


def lay_out_all(jobs: Sequence[Job], style: Style) -> list[Layout]:
    """Return what `lay_out` would for each job, in order."""
    size = sum(len(sql) for sql, _ in jobs)
    if pool := worker_pool(min(len(jobs), size // _WORTH_A_WORKER)):
        return _in_workers(_batches(jobs), style, pool)
    return _lay_out_each(jobs, style)


def _batches(jobs: Sequence[Job]) -> list[list[Job]]:
    batches: list[list[Job]] = []
    room = 0
    for job in jobs:
        if room <= 0:
            batches.append([])
            room = _BATCH_SIZE
        batches[-1].append(job)
        room -= len(job[0])
    return batches


def _lay_out_each(jobs: Sequence[Job], style: Style) -> list[Layout]:
    return [lay_out(sql, form, style) for sql, form in jobs]


def _in_workers(batches: list[list[Job]], style: Style, pool: Executor) -> list[Layout]:
    done: dict[int, list[Layout]] = {}
    try:
        with suppress(BrokenExecutor):
            futures = [pool.submit(_lay_out_each, batch, style) for batch in batches]
            for i, future in enumerate(futures):
                with suppress(BrokenExecutor):
                    done[i] = future.result()
    finally:
        pool.shutdown(cancel_futures=True)
    problem = "a formatting process crashed; run `viewvault fmt` to try again"
    return [
        layout
        for i, batch in enumerate(batches)
        for layout in done.get(i) or [Layout(sql, problem) for sql, _ in batch]
    ]
