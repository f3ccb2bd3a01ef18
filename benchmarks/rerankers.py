"""The re-rankers against each other on four public datasets, and against their peers' speed."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import calibcore
from benchmarks import peers
from benchmarks.kernels import select
from benchmarks.serving import requests_of, rerank_user_microseconds
from benchmarks.timing import Row, best_seconds, ml_1m
from calibcore.analysis.evaluation import evaluate
from calibcore.analysis.lists import users_of
from calibcore.analysis.results import Results
from calibcore.calibration.distributions import distributions
from calibcore.calibration.divergences import DIVERGENCES
from calibcore.calibration.items import Items
from calibcore.calibration.problem import Problem, problem_of
from calibcore.datasets import library
from calibcore.datasets.source import Source
from calibcore.experiment.grid import Grid
from calibcore.ragged import Array, Ragged
from calibcore.rerankers.selection import UNCALIBRATED, Calibration, timed_rerank
from calibcore.storage.folder import named
from calibcore.storage.loading import UserBlock

ARCHIVES = Path(os.environ.get("CALIBCORE_ARCHIVES", "archives"))
DATASETS = {
    "ml-small": None,
    "ml-1m": "ml-1m.zip",
    "lastfm-2k": "hetrec2011-lastfm-2k.zip",
    "goodbooks-10k": "goodbooks-10k.zip",
}
SEEDS = (1, 2, 3)  # the re-rankers were tuned on seed 0
# CHI and LEAP do their work close to 0, and TV and XQUAD close to 1. A coarse grid would wrong them.
WEIGHTS = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.02, *np.arange(21) / 20, 0.925, 0.97, 0.99)
LOSS = 0.05
EXACT_USERS = 30  # of each dataset and seed
GRIDS = (
    {"tradeoffs": "LIN,LOG,SWAP,SORTED,MMR,XQUAD,SPAD", "divergences": "KL,HE,CHI"},
    {"tradeoffs": "PREFIX", "divergences": "KL"},
    {"tradeoffs": "SWAP", "divergences": "TV"},
    {"tradeoffs": "PREFIX", "divergences": "HE"},
    {"tradeoffs": "LEAP", "divergences": "KL,HE,CHI", "weights": (*np.geomspace(1e-9, 1e-5, 13), *WEIGHTS)},
)
_ERRORS = {"miscalibration": "whole-list KL", "mrmc": "MRMC"}


def rerankers() -> Iterator[Row]:
    frontiers = []
    against_exact = []
    for dataset in DATASETS:
        for seed in SEEDS:
            frontier, block = _frontier(dataset, seed)
            frontiers.append(frontier.assign(dataset=dataset, seed=seed))
            weight = frontier.set_index("system").loc["SWAP·TV", "weight"]
            against_exact.append(_against_exact(block, weight) | {"dataset": dataset})
    table = pd.concat(frontiers)
    exact = pd.DataFrame(against_exact).groupby("dataset", sort=False).mean()
    exact["SWAP's share"] = exact["SWAP's gain"] / exact["EXACT's gain"]

    yield (
        "SWAP·KL's whole-list KL against LIN·KL's",
        _ratio(table, "LIN·KL", "SWAP·KL", "miscalibration"),
        "2.2×",
    )
    yield "The same against SORTED·KL's", _ratio(table, "SORTED·KL", "SWAP·KL", "miscalibration"), "20%"
    yield "PREFIX·KL's MRMC against LIN·KL's", _ratio(table, "LIN·KL", "PREFIX·KL", "mrmc"), "8%"
    share = _geometric_mean(exact["SWAP's share"])
    yield "SWAP's share of EXACT's gain, under TV", f"{share:.1%}", "97%"
    yield from _speed()
    each = f"on {', '.join(DATASETS)}; their geometric mean"
    for system, rows in table.groupby("system", sort=False):
        means = rows.groupby("dataset", sort=False)[[*_ERRORS, "microseconds"]].mean(skipna=False)
        for column, label in (_ERRORS | {"microseconds": "µs a list"}).items():
            if means[column].notna().any():
                yield f"{system}: {label} {each}", _figures(means[column]), ""
    for column in exact:
        yield f"A sample under TV: {column} {each}", _figures(exact[column]), ""


def public_dataset(key: str) -> str:
    """Its name, once it is in the workspace: from `$CALIBCORE_ARCHIVES`, else by download."""
    if (archive := DATASETS[key]) is None:
        return key
    if (ARCHIVES / archive).exists():
        return library.add(Source(ARCHIVES / archive)).name
    return ml_1m() if key == "ml-1m" else library.download(key).name


def _run(key: str, seed: int, number: int) -> calibcore.Run:
    settings = {
        "dataset": public_dataset(key),
        "recommenders": "als",
        "splits": 1,
        "seed": seed,
        "weights": WEIGHTS,
        "method": {"filtering": "once"},  # as for the figures in docs/rerankers.md
    }
    return calibcore.run(f"{key} {seed} {number}", **settings | GRIDS[number])


def _users(run: calibcore.Run) -> UserBlock:
    return users_of(Results(named(run.name)), 1, "als")


def _frontier(key: str, seed: int) -> tuple[pd.DataFrame, UserBlock]:
    """Each system where it has lost `LOSS` of MAP, and the users that they were measured on."""
    runs = [_run(key, seed, number) for number in range(len(GRIDS))]
    table = pd.concat(run.table("frontier") for run in runs)
    table = table[table["loss"] == LOSS]
    table["system"] = (table["tradeoff"] + "·" + table["divergence"]).str.rstrip("·")
    uncalibrated = runs[0].table("baselines").head(1).assign(system="Uncalibrated")
    return pd.concat([uncalibrated, table.sort_values("system")]), _users(runs[0])


def _against_exact(block: UserBlock, weight: str) -> dict[str, float]:
    """The mean gains in the objective over the first N, for evenly spaced users."""
    block = block.take(np.linspace(0, len(block.users) - 1, EXACT_USERS).astype(int))
    problem = problem_of(block.profiles, block.candidates, block.items, Grid.of({}).list_settings)
    calibrations = [UNCALIBRATED, Calibration("SWAP", "TV", weight), Calibration("EXACT", "TV", weight)]
    selection = timed_rerank(problem, calibrations, DIVERGENCES)
    variation = _total_variation(problem, block.items, selection.picks).mean(axis=0)
    relevance = problem.score[problem.start[:-1, None, None] + selection.picks].sum(axis=2).mean(axis=0)
    lambda_ = float(weight)
    first_n, swap, exact = (1 - lambda_) * relevance - lambda_ * variation
    return {
        "λ": lambda_,
        "SWAP's TV": variation[1],
        "EXACT's TV": variation[2],
        "SWAP's gain": swap - first_n,
        "EXACT's gain": exact - first_n,
        "EXACT's ms a list": selection.seconds[2] / EXACT_USERS * 1e3,
        "share cut short": selection.n_cut_short[2] / EXACT_USERS,
    }


def _total_variation(problem: Problem, items: Items, picks: Array) -> Array:
    """Of users × calibrations of full lists."""
    listed = problem.item[problem.start[:-1, None, None] + picks]
    lists = Ragged.from_lengths(
        np.full(listed[..., 0].size, picks.shape[2]), listed.ravel(), ~items.lacks_class[listed.ravel()]
    )
    q = distributions(lists, items.classes, len(items.class_names), False).reshape(*picks.shape[:2], -1)
    return abs(q - problem.target[:, None]).sum(axis=2) / 2


def _geometric_mean(values: pd.Series) -> float:
    return float(values.prod(skipna=False) ** (1 / len(values)))


def _figures(by_dataset: pd.Series) -> str:
    return f"{', '.join(f'{value:.3g}' for value in by_dataset)}; {_geometric_mean(by_dataset):.3g}"


def _ratio(table: pd.DataFrame, baseline: str, system: str, error: str) -> str:
    values = table.pivot(index=["seed", "dataset"], columns="system", values=error)
    by_seed = (values[baseline] / values[system]).groupby("seed").agg(_geometric_mean)
    times = _geometric_mean(by_seed)
    each = ", ".join(f"{1 - 1 / one:.1%}" for one in by_seed)
    return f"{times:.2f}×, or {1 - 1 / times:.1%} lower; by seed {each}"


def _speed() -> Iterator[Row]:
    run = _run("ml-1m", SEEDS[0], 0)
    block = _users(run)
    lists = (block.profiles, block.candidates, block.items, 10)

    def microseconds(work: Callable[..., object], **settings: object) -> float:
        grid = Grid.of(settings)
        calibrations = grid.chosen_calibrations
        return (
            best_seconds(partial(work, block, grid, calibrations), 5)
            / len(block.users)
            / len(calibrations)
            * 1e6
        )

    peer = peers.warprec_microseconds("Calibration", *lists)
    ours = microseconds(partial(evaluate, divergences=DIVERGENCES), tradeoffs="SWAP")
    yield (
        "SWAP in a grid, with metrics",
        f"{ours:.1f} µs a list, {peer / ours:.1f}× WarpRec's greedy at {peer:.1f}",
        "3×",
    )
    ours = microseconds(select, tradeoffs="SWAP", divergences="KL", weights=0.8)
    yield "One SWAP configuration, at λ = 0.8", f"{ours:.1f} µs a list, {peer / ours:.1f}×", ""

    times = {
        "WarpRec": peers.warprec_microseconds("MMR", *lists),
        "pyversity": peers.pyversity_microseconds(*lists[1:]),
    }
    peer = np.minimum(*times.values())
    theirs = " and ".join(f"{name}'s {time:.1f}" for name, time in times.items())
    ours = microseconds(select, tradeoffs="MMR")
    yield "MMR in a grid", f"{ours:.2f} µs a list, {peer / ours:.1f}× the faster of {theirs}", "10×"
    ours = microseconds(select, tradeoffs="MMR", weights=0.3)
    yield "One MMR configuration", f"{ours:.1f} µs a list, {peer / ours:.1f}×", ""

    run = calibcore.run("served", recommenders="als", splits=1, tradeoffs="SWAP", divergences="KL")
    requests = requests_of(run)
    for name, weight, target in (("SWAP", 0.8, "150 µs"), ("SWAP", 1.0, ""), ("LIN", 0.3, "")):
        call = rerank_user_microseconds(run.calibrator(("als", name, "KL", weight)), requests)
        yield f"`rerank_user` with {name}·KL at λ = {weight}", f"{call:.0f} µs a call", target
