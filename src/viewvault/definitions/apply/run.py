"""Plans an apply, and carries a plan out."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from queue import SimpleQueue

from viewvault.definitions.apply.checks import Checks
from viewvault.definitions.apply.plan import PlanOptions, make_plan
from viewvault.definitions.apply.steps import Plan, Step
from viewvault.definitions.apply.writer import Writer
from viewvault.definitions.comparison import Comparison, Pair
from viewvault.definitions.live import Live
from viewvault.definitions.memory import Memory
from viewvault.errors import InputError, RefusedError, ViewvaultError
from viewvault.names import Name
from viewvault.progress import track
from viewvault.services.actions import on_runner
from viewvault.services.git import GitError
from viewvault.services.transport import WORKERS


@dataclass
class Applied:
    done: list[Step] = field(default_factory=list)
    skipped: list[Name] = field(default_factory=list)
    problems: list[ViewvaultError] = field(default_factory=list)


def plan_apply(comparison: Comparison, options: PlanOptions) -> Checks:
    names = comparison.names()
    comparison.check_names(names)
    pairs = comparison.pairs([name for name in names if not comparison.is_unchanged(name)])
    if broken := comparison.workspace.tree.problems + comparison.broken:
        raise InputError("\n".join(map(str, broken)))
    return completed(comparison, pairs, make_plan(pairs, options, now()), options)


def completed(
    comparison: Comparison, pairs: list[Pair], plan: Plan, options: PlanOptions
) -> Checks:
    plan.problems += comparison.inventory.problems + comparison.unread
    plan.notes += comparison.inventory.notes
    checks = Checks(comparison, pairs, plan, options)
    checks.complete()
    return checks


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"


def carry_out(checks: Checks, *, push: bool) -> Applied:
    comparison, steps, applied = checks.comparison, checks.plan.steps, Applied()
    memory = Memory(comparison)
    memory.observe(checks.pairs.values())
    for step in steps:
        if step.pair.live.fields and step.keys:
            memory.copy(step.pair)
        memory.owe(step.name, step.keep or step.pair.live.owed)
    memory.save("Save live definitions before they are overwritten")
    unpushed = _push(comparison, push)
    if (unpushed or not push) and on_runner() and any(step.overwrites_drift for step in steps):
        raise RefusedError(
            "This would overwrite definitions that git lacks, and a runner's clone is thrown "
            f"away. {unpushed or 'Add --push, so that they are saved on the state branch first.'}"
        )

    for step, outcome in track(_write_all(comparison, steps), len(steps), "Writing to BigQuery"):
        if outcome is None:
            applied.skipped.append(step.name)
        elif isinstance(outcome, ViewvaultError):
            kind = RefusedError if isinstance(outcome, RefusedError) else ViewvaultError
            applied.problems.append(kind(f"Could not {step.action} {step.name.label}: {outcome}"))
        else:
            applied.done.append(step)
    applied.done.sort(key={step: i for i, step in enumerate(steps)}.__getitem__)

    unfinished = {step.name for step in set(steps) - set(applied.done)} | checks.plan.withdrawn
    memory.observe(comparison.pairs(sorted({step.name for step in applied.done})))
    for name in checks.pairs.keys() - unfinished:
        memory.owe(name, {})
    memory.save("Advance bases")
    applied.problems += filter(None, [_push(comparison, push)])
    return applied


def _push(comparison: Comparison, push: bool) -> GitError | None:
    try:
        if push:
            comparison.state.push()
    except GitError as error:
        return error
    return None


def _write_all(
    comparison: Comparison, steps: list[Step]
) -> Iterator[tuple[Step, Live | ViewvaultError | None]]:
    """Start each step once those before it are over. None means that it was skipped."""
    order = TopologicalSorter({step: step.needs | step.after for step in steps})
    order.prepare()
    failed: set[Step] = set()

    def write(step: Step) -> Live | ViewvaultError | None:
        try:
            skip = step.needs & failed
            return None if skip else Writer(comparison.bigquery, step, comparison.is_absent).write()
        except ViewvaultError as error:
            return error

    pool = ThreadPoolExecutor(WORKERS)
    finished: SimpleQueue[tuple[Step, Future[Live | ViewvaultError | None]]] = SimpleQueue()

    def start(step: Step) -> None:
        pool.submit(write, step).add_done_callback(lambda future: finished.put((step, future)))

    try:
        while order.is_active():
            for step in order.get_ready():
                start(step)
            step, future = finished.get()
            if isinstance(outcome := future.result(), Live):
                comparison.wrote(step.name, outcome)
            else:
                failed.add(step)
            order.done(step)
            yield step, outcome
    finally:
        pool.shutdown(cancel_futures=True)
