"""Unusual shapes: how quickly candidates are found, and how near the estimate of memory comes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from implicit.cpu.topk import topk

import calibcore
from benchmarks.runs import run
from benchmarks.timing import Row, Usage, best_seconds
from calibcore.engine.launch import assess
from calibcore.planning.plan import make_plan
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.heaps import Order
from calibcore.recommenders.top import top_of_product
from calibcore.recommenders.training import Factors
from calibcore.storage.finding import find_folder
from calibcore.storage.removing import remove_run

DEPTH = 100
PRODUCTS = ((256, 1_500_000, 32), (4096, 15_400, 32), (4096, 15_400, 100))  # users, items, factors
_PLAIN_CELLS = 1 << 26  # of a block of the plain product: 256 MB
_WORKERS = 2
_MOST_MAKERS = 400  # a further column with many more values is not imported


class Data(NamedTuple):
    users: int
    items: int
    classes: int
    history: int
    longest_history: int = 0


DATA = {
    "usual": Data(users=1_500, items=2_000, classes=20, history=40),
    "classes": Data(users=4_000, items=1_000, classes=5_000, history=30),
    "wide": Data(users=600, items=12_000, classes=5_000, history=100),
    "deep": Data(users=1_000, items=12_000, classes=20, history=60),
    "catalogue": Data(users=5_000, items=1_500_000, classes=20, history=400),
    "history": Data(users=300, items=200_000, classes=20, history=40, longest_history=200_000),
}
_QUICK_ALS = {"algorithm": "als", "parameters": {"iterations": 1}}
_FEW = {
    "recommenders": [_QUICK_ALS, "popularity"],
    "tradeoffs": "LIN",
    "divergences": "KL",
    "weights": [0, 0.5],
    "splits": 1,
    "min_rating": 0,
    "min_user": 0,
    "min_item": 0,
}
_ALL_WEIGHTS = {"tradeoffs": "LIN,LOG", "divergences": "KL,HE,CHI", "weights": calibcore.Grid().weights}
_WIDE = {"dataset": "wide", "depth": 10_000, "sample": 4, "list_size": 3}
_SHORT_SEARCH = {"weights": [0.1], "list_size": 2, "sample": 2}
_SCORE_WEIGHTS = {"method": {"list_weights": "score"}}
CASES: dict[str, dict[str, Any]] = {
    "A usual shape": {"dataset": "usual"},
    "5,000 classes": {"dataset": "classes"},
    "Depth 10,000": {"dataset": "deep", "depth": 10_000},
    "Lists of 100, 78 configurations": {"dataset": "usual", "list_size": 100, "depth": 200, "sample": 400}
    | _ALL_WEIGHTS,
    "… with 5,000 classes": {"dataset": "wide", "list_size": 100, "depth": 1000, "sample": 8} | _ALL_WEIGHTS,
    "1.5M items, 78 configurations": {"dataset": "catalogue", "sample": 100} | _ALL_WEIGHTS,
    "One history of 200,000": {"dataset": "history"},
    "5,000 classes at depth 10,000": _WIDE,
    "… with score weights": _WIDE | _SCORE_WEIGHTS,
    "… with three attributes and SWAP": _WIDE
    | {"calibrate_on": "genres=0.5,maker=0.3,popularity=0.2", "tradeoffs": "SWAP", "divergences": "HE"}
    | _SHORT_SEARCH,
    "… with SWAP and discounted positions": _WIDE
    | {"tradeoffs": "SWAP", "position_weights": "discounted"}
    | _SHORT_SEARCH,
    "… with SWAP, PREFIX, SORTED, LEAP and SPAD": _WIDE
    | _SHORT_SEARCH
    | {"tradeoffs": "SWAP,PREFIX,SORTED,LEAP,SPAD"},
    "… with MMR and XQUAD": _WIDE | {"tradeoffs": "MMR,XQUAD"},
    "… with FLOW, on a class for each item": _WIDE | {"tradeoffs": "FLOW", "calibrate_on": "maker"},
    "… with EXACT, at depth 2,500": _WIDE
    | {"depth": 2_500}
    | _SHORT_SEARCH
    | {"tradeoffs": "QUICK", "variants": {"QUICK": {"reranker": "EXACT", "parameters": {"seconds": 0.5}}}},
}


def shapes() -> Iterator[Row]:
    for product in PRODUCTS:
        yield _candidates(*product)
    for name, data in DATA.items():
        calibcore.add_dataset(name, *made_up(data))
    for work, settings in CASES.items():
        estimated, usage = estimated_and_measured(settings)
        measured = f"took {usage.memory:.2f} GB in {usage.seconds:.0f} s"
        yield work, f"estimated {estimated:.2f} GB, {measured}: {estimated / usage.memory:.2f}×", "within 2×"


def _candidates(n_users: int, n_items: int, n_factors: int) -> Row:
    """The plain ways have ALS's single precision, bar no item, and leave ties in any order."""
    random = np.random.default_rng(0)
    factors = Factors(*(random.standard_normal((n, n_factors), np.float32) for n in (n_users, n_items)))
    barred = Ragged.from_lengths(np.full(n_users, 100), random.integers(n_items, size=100 * n_users))
    order = Order(random.permutation(n_items).astype(np.int32), -np.inf, np.inf, 0.0)
    ours, numpys, implicits = (
        best_seconds(call, repeats=2)
        for call in (
            partial(top_of_product, factors, barred, order, DEPTH),
            partial(_plain_top, factors),
            partial(topk, factors.items, factors.users, DEPTH, num_threads=1),
        )
    )
    return (
        f"The top {DEPTH} of {n_items:,} items, {n_factors} factors",
        f"{ours / n_users * 1e6:,.0f} µs a user: {ours / numpys:.2f}× the time of NumPy's product and "
        f"`argpartition`, and {ours / implicits:.2f}× that of implicit's `topk`",
        "1.5×",
    )


def _plain_top(factors: Factors) -> Array:
    height = max(1, _PLAIN_CELLS // len(factors.items))
    found = []
    for first in range(0, len(factors.users), height):
        scores = factors.users[first : first + height] @ factors.items.T
        best = np.argpartition(scores, -DEPTH)[:, -DEPTH:]
        found.append(np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1))
    return np.vstack(found)


def made_up(data: Data) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Ratings that are spread evenly over the items, which each have up to three genres and a maker."""
    random = np.random.default_rng(0)
    lengths = np.full(data.users, data.history)
    lengths[0] = max(data.history, data.longest_history)
    user = np.repeat(np.arange(data.users), lengths)
    rounds = range(len(user) // data.items + 1)
    item = np.concatenate([random.permutation(data.items) for _ in rounds])[: len(user)]
    ratings = pd.DataFrame({"user": user, "item": item, "rating": random.integers(1, 6, len(user))})
    names = np.array([f"class {number}" for number in range(data.classes)], dtype=object)
    genres = random.choice(names, (3, data.items))
    maker = random.choice(names[:_MOST_MAKERS], data.items)
    joined = genres[0] + "|" + genres[1] + "|" + genres[2]
    return ratings, pd.DataFrame({"item": np.arange(data.items), "genres": joined, "maker": maker})


def estimated_and_measured(settings: dict[str, Any]) -> tuple[float, Usage]:
    """The GB of memory that a small grid with these `settings` is estimated at, and what its run takes."""
    grid = calibcore.Grid.of(_FEW | settings)
    estimated = assess(make_plan(grid), _WORKERS).memory / 1e9
    with TemporaryDirectory() as folder:
        file = Path(folder, "grid.toml")
        file.write_text(grid.to_toml(), "utf-8")
        usage = run("shape", file, "--workers", _WORKERS)
    remove_run(find_folder("shape"))  # or the next case would reuse its candidates
    return estimated, usage
