"""A plan as plain data, for the terminal, JSON and the job summary to show alike."""

from viewvault.definitions.apply.grants import is_grant
from viewvault.definitions.apply.steps import Action, Plan, Step
from viewvault.definitions.comparison import Pair
from viewvault.definitions.describe import describe_name, differences
from viewvault.plain import Json


def describe_plan(plan: Plan) -> Json:
    return {
        "changes": list(map(_step, plan.steps)),
        "drift": [_pair(pair, pair.verdict.drift) for pair in plan.drift],
        "conflicts": [_pair(pair, pair.verdict.conflict) for pair in plan.conflicts],
        "not_pruned": list(map(describe_name, plan.not_pruned)),
        "skipped": list(map(describe_name, plan.skipped)),
    }


def _step(step: Step) -> Json:
    keys = step.keys
    if step.action in (Action.CREATE, Action.DELETE):  # the whole text would bury the plan
        keys = [key for key in keys if key == "location" or key.startswith("iam.")]
    regrants = [f"Authorizes {key.partition('.')[2]} again." for key in step.keep if is_grant(key)]
    change = differences(step.pair.live.fields, step.target, keys)
    return {
        "action": step.action,
        **describe_name(step.name),
        **change,
        "notes": step.notes + regrants,
    }


def _pair(pair: Pair, keys: list[str]) -> Json:
    """From the file to BigQuery."""
    file, live = pair.document.fields, pair.live.fields
    where = "only in git" if not live else "only in BigQuery" if not file else "differs"
    change = differences(file, live, keys if file and live else [], layout_of_new=False)
    return {**describe_name(pair.name), "state": where, **change}
