"""Generates a project of distinct views, sized like real ones: most tiny, a few long."""

import random

from .warehouse import Warehouse, schema_of

COLUMNS = ["id", *(f"c{i}" for i in range(11))]
VIEWS_PER_DATASET = 100
LAYERS = 4


def select_list(rng: random.Random) -> str:
    def expression(name: str) -> str:
        a, b = rng.sample(COLUMNS, 2)
        n = rng.randrange(1000)
        return rng.choice(
            [
                name,
                f"{a}+{b}*{n} as {name}",
                f"coalesce({a},{b},{n}) AS {name}",
                f"case when {a}>{n} then {b} else 0 end as {name}",
                f"sum({a}) over (partition by {b} order by id) as {name}",
                f"-- {name} is scaled by {n}\n    div({a}, {n + 1}) as {name}",
            ]
        )

    return "id, " + ",\n  ".join(expression(name) for name in COLUMNS[1:])


def view_query(rng: random.Random, source: str) -> str:
    roll = rng.random()
    if roll < 0.5:
        return f"select * from `{source}` where c0 > {rng.randrange(10**6)}"
    steps = 0 if roll < 0.7 else rng.randint(1, 6) if roll < 0.9 else rng.randint(8, 40)
    previous, parts = f"`{source}`", []
    for step in range(steps):
        parts.append(
            f"s{step} as (select {select_list(rng)}\nfrom {previous} where id is not null)"
        )
        previous = f"s{step}"
    prefix = "with " + ",\n".join(parts) + "\n" if parts else ""
    return f"{prefix}select {select_list(rng)} from {previous}"


def populate(warehouse: Warehouse, project: str, views: int, seed: int = 0) -> None:
    """Add 20 tables in `raw`, then `views` views in four layers, 100 to a dataset."""
    rng = random.Random(seed)
    warehouse.add_dataset(project, "raw")
    layers: list[list[str]] = [[] for _ in range(LAYERS + 1)]
    for i in range(20):
        warehouse.add_table(project, "raw", f"t{i}", schema=schema_of(COLUMNS), numRows="10")
        layers[0].append(f"{project}.raw.t{i}")
    for i in range(views):
        dataset, name = f"mart_{i // VIEWS_PER_DATASET:03}", f"v{rng.randrange(1000):03}_{i}"
        if i % VIEWS_PER_DATASET == 0:
            warehouse.add_dataset(project, dataset)
        query = view_query(rng, rng.choice(layers[i % LAYERS]))
        view = warehouse.add_view(project, dataset, name, query, COLUMNS)
        if i % 5 == 0:
            view.update(description=f"View number {i}", labels={"team": f"team_{i % 7}"})
            view["schema"]["fields"][0]["description"] = "Row key"
        layers[i % LAYERS + 1].append(f"{project}.{dataset}.{name}")
