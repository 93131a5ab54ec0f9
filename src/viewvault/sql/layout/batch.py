"""Formats many texts, on all cores when that is quicker."""

import os
import signal
import threading
from collections.abc import Sequence

from viewvault.sql.layout.formatter import lay_out
from viewvault.sql.layout.model import Form, Layout, Style

Job = tuple[str, Form]

# A worker takes about as long to start as to format this many characters.
_WORTH_A_WORKER = 100_000
_BATCH_SIZE = 20_000
_MOST_WORKERS = 61  # Windows allows no more


def lay_out_all(jobs: Sequence[Job], style: Style) -> list[Layout]:
    """Return what `lay_out` would for each job, in order."""
    size = sum(len(sql) for sql, _ in jobs)
    workers = min(_cores(), len(jobs), size // _WORTH_A_WORKER, _MOST_WORKERS)
    if workers > 1:
        try:
            return _in_workers(_batches(jobs), style, workers)
        except (OSError, NotImplementedError):
            pass  # some sandboxes have no processes or semaphores to give
    return _lay_out_each(jobs, style)


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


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


def _in_workers(batches: list[list[Job]], style: Style, workers: int) -> list[Layout]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from contextlib import suppress
    from multiprocessing import get_context

    done: dict[int, list[Layout]] = {}
    # Forking would copy locks that the caller's other threads hold.
    pool = ProcessPoolExecutor(workers, get_context("spawn"), initializer=_follow_parent)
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


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and exit when it does, however it dies."""
    from multiprocessing import parent_process

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
