"""Whole runs through the command line and Python, from small inputs to the paper's sizes."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import calibcore
from benchmarks import synthetic, timing
from benchmarks.release import both_versions, compared
from benchmarks.timing import Row, Usage, best_seconds, command, ml_1m
from calibcore.engine.stages import seal
from calibcore.experiment.studies import EXAMPLE
from calibcore.recommenders.registry import PAPER_SEVEN
from calibcore.storage.folder import named
from calibcore.storage.removing import remove_run

GREEDY = ("--tradeoffs", "LIN,LOG")
SEVEN = ("--recommenders", ",".join(PAPER_SEVEN), *GREEDY)
UNFILTERED = ("--min-rating", 0, "--min-user", 0, "--min-item", 0)
ONE_CONFIGURATION = ("--tradeoffs", "LIN", "--divergences", "KL", "--weights", 0.5)
SMALLEST = ("--recommenders", "popularity", "--splits", 1, *ONE_CONFIGURATION)
REPEATS = 5


def run(name: str, *options: object, **environment: str) -> Usage:
    """From scratch, unless another run holds the same candidates."""
    if folder := named(name):
        remove_run(folder)
    return command("run", *options, "--name", name, **environment)


def _row(work: str, usage: Usage, target: str = "") -> Row:
    return work, f"{usage}; estimated {usage.estimate}", target


def _forget(name: str) -> None:
    remove_run(named(name))


def runs() -> Iterator[Row]:
    with TemporaryDirectory() as empty:
        yield (
            "Bundled data, 546 × 3 splits, nothing compiled",
            str(run("small", *SEVEN, NUMBA_CACHE_DIR=empty)),
            "60 s",
        )
    run("small", *SEVEN)
    yield _row("Bundled data, 546 × 3 splits", run("small", *SEVEN), "15 s")
    yield _row(
        "The example", run("example", "--recommenders", ",".join(one.name for one in EXAMPLE.entries)), "10 s"
    )
    _forget("example")
    options = ("--dataset", ml_1m(), "--splits", 1, *SEVEN)
    yield _row("ML-1M, 546, one split, `paper`", run("ml-1m", *options, "--preset", "paper"), "25 s, 1.5 GB")
    yield _row("ML-1M, 546, one split", run("ml-1m", *options), "25 s, 1.5 GB")
    yield _row(
        "The same with one λ more, reusing candidates",
        run("wider", *options, "--weights", "0,0.05,0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1,VAR,CGR"),
    )
    _forget("wider")
    yield from _from_python()
    yield (
        "`calibcore --help`",
        f"{best_seconds(lambda: command('--help'), clock=time.perf_counter):.2f} s",
        "0.3 s",
    )
    yield "Export ML-1M's `ranking`", f"{command('export', 'ml-1m').seconds:.1f} s", ""
    for table, rows in (("users", "2.4M"), ("lists", "24M")):
        usage = command("export", "ml-1m", "--table", table)
        yield f"Export its `{table}` as CSV, {rows} rows", f"{usage.seconds:.1f} s, {usage.memory:.2f} GB", ""
    with TemporaryDirectory() as folder:
        yield (
            "Its HTML report",
            f"{command('report', 'ml-1m', '--output', f'{folder}/report.html').seconds:.1f} s",
            "",
        )


def _from_python() -> Iterator[Row]:
    spent: Counter[str] = Counter()

    def timed(name: str) -> Any:
        function = getattr(seal, name)

        def call(*args: object) -> object:
            began = time.perf_counter()
            result = function(*args)
            spent[name] += time.perf_counter() - began
            return result

        return patch.object(seal, name, call)

    for work, settings in (
        ("Bundled data, 546 × 3", {}),
        ("ML-1M, 546, one split", {"dataset": ml_1m(), "splits": 1}),
    ):
        spent.clear()
        with timed("_write_replicates"), timed("deploy"):
            seconds = best_seconds(
                partial(
                    calibcore.run, "python", recommenders=PAPER_SEVEN, tradeoffs="LIN,LOG", seed=1, **settings
                ),
                1,
                time.perf_counter,
            )
        _forget("python")
        bootstrap, deploy = (
            spent[name] / (seconds - spent.total()) for name in ("_write_replicates", "deploy")
        )
        yield (
            f"{work}, from Python",
            f"{seconds:.1f} s; the bootstrap adds {bootstrap:.0%}, the choice to deploy {deploy:.0%}",
            "10% for the bootstrap",
        )


def study() -> Iterator[Row]:
    ml_1m()
    yield _row("The consistency study", run("consistency", "consistency", "--tuning", "none"), "60 s")
    yield _row(
        "The same, tuned by precision",
        run("consistency tuned", "consistency", "--tuning", "precision"),
        "10 min",
    )


def _synthetic(name: str, shape: synthetic.Shape) -> tuple[object, ...]:
    return "--dataset", calibcore.add_dataset(name, *synthetic.make(shape)), "--splits", 1, *UNFILTERED


def unusual() -> Iterator[Row]:
    """Inputs that the kernels were not tuned on, and growth with the number of users."""
    svd = ("--recommenders", "svd", *GREEDY)
    usual = replace(synthetic.ML_20M, users=5_000, items=4_000)
    options = ("--dataset", ml_1m(), "--splits", 1, *svd, "--seed", 2)
    cases = {
        "ML-1M, SVD alone, 78 configurations": options,
        "… with 1,000 candidates": (*options, "--depth", 1000),
        "… with lists of 50": (*options, "--list-size", 50),
        "5,000 users, SVD alone, 300 classes": (
            *_synthetic("300 classes", replace(usual, classes=300)),
            *svd,
        ),
        "… 1,000 classes": (*_synthetic("1000 classes", replace(usual, classes=1000)), *svd),
        "2,000 users, one with 20,000 ratings, 546": (
            *_synthetic(
                "heavy",
                replace(usual, users=2_000, items=25_000, tail=1.0, top_share=0.3, profile=(72, 112, 20_000)),
            ),
            *SEVEN,
        ),
    }
    without_user_knn = ("--recommenders", ",".join(PAPER_SEVEN[1:]), *GREEDY)
    for users in (4_000, 40_000):
        cases[f"{users:,} users, 468 (no user KNN)"] = (
            *_synthetic(f"{users} users", replace(usual, users=users)),
            *without_user_knn,
        )
    for work, words in cases.items():
        yield _row(work, run("unusual", *words))
    _forget("unusual")


def ml_20m() -> Iterator[Row]:
    words = (*_synthetic("ml-20m shape", synthetic.ML_20M), *SEVEN, "--splits", 3)
    yield _row(
        "ML-20M's shape (synthetic), 546 × 3 splits", run("ml-20m shape", *words), "60 min, 8 GB, 5 GB (10)"
    )


def taste_profile() -> Iterator[Row]:
    words = (*_synthetic("taste-profile shape", synthetic.TASTE_PROFILE), *SEVEN)
    yield _row(
        "Taste Profile's shape (synthetic), 546, one split of three",
        run("taste-profile shape", *words),
        "30 min, 8 GB",
    )


def smallest_against_release() -> Iterator[Row]:
    with both_versions() as versions:
        compared(versions, SMALLEST, 1)  # which compiles
        yield (
            "One configuration on the bundled data, against 0.1.0",
            compared(versions, SMALLEST, REPEATS),
            "half",
        )


def _grid_against_release(
    work: str, source: Sequence[object], options: Sequence[object], repeats: int
) -> Row:
    grid = (*SEVEN, "--splits", 1)
    with both_versions() as versions:
        for version in versions:
            version.command("datasets", "add", *source, "--name", "timed")
            version.run(*grid)  # which compiles, on the bundled data
        measured = compared(versions, (*grid, "--dataset", "timed", *options), repeats)
    return f"{work}, 546, one split, against 0.1.0", measured, "half, in no more memory"


def ml_1m_against_release() -> Iterator[Row]:
    """It needs the archive at `$CALIBCORE_ML_1M`, since each version imports it in its own way."""
    yield _grid_against_release("ML-1M", ("--ratings", timing.ML_1M.resolve()), (), REPEATS)


def ml_20m_against_release() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        source: list[object] = []
        for name, table in zip(("ratings", "items"), synthetic.make(synthetic.ML_20M), strict=True):
            table.to_parquet(f"{folder}/{name}.parquet")
            source += [f"--{name}", f"{folder}/{name}.parquet"]
        yield _grid_against_release("ML-20M's shape (synthetic)", source, UNFILTERED, 1)
