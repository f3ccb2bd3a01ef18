"""Every feature from Python and from the command line, at a usual size and with ten times the users."""

import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from dataclasses import replace
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import calibcore
from benchmarks import synthetic
from benchmarks.timing import Row, best_seconds, command
from calibcore.datasets import library
from calibcore.storage.folder import all_folders
from calibcore.storage.removing import remove_dataset, remove_run, remove_study
from calibcore.storage.studies import all_studies

USERS = {"usual size": 4_000, "ten times": 40_000}  # by the name of the run that is left for `pages`
ITEMS = 3_000
UNFILTERED = {"min_rating": 0, "min_user": 0, "min_item": 0, "splits": 1}
TABLES = ("ranking", "frontier", "results", "genres", "attributes", "groups", "gaps", "users", "targets")
Feature = tuple[str, Callable[[], object], tuple[object, ...]]  # its name, a call, and a command's words


def _options(settings: dict[str, object]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


def _running(name: str, folder: Path) -> Iterator[Feature]:
    """A command has another seed than its call, so that it reuses nothing of that."""
    ratings = folder / "ratings.csv"
    items = folder / "items.csv"
    yield (
        "import a CSV",
        lambda: calibcore.add_dataset(name, ratings, items),
        ("datasets", "add", "--ratings", ratings, "--items", items, "--name", f"{name} again"),
    )
    data = {"dataset": name, **UNFILTERED}
    yield (
        "hand out a split",
        lambda: calibcore.split(folder / "split", **data),
        ("split", "--output", folder / "other split", "--seed", 1, *_options(data)),
    )
    grid = data | {"recommenders": "svd,svdpp,nmf,popularity"}
    yield (
        "run 4 recommenders with LIN, LOG and SWAP",
        lambda: calibcore.run(name, **grid),
        ("run", "--name", f"{name} again", "--seed", 1, *_options(grid)),
    )
    others = data | {"recommenders": "svd", "tradeoffs": "PREFIX,LEAP,MMR,XQUAD,SPAD", "divergences": "KL"}
    yield (
        "run 5 other re-rankers on stored candidates",
        lambda: calibcore.run(f"{name} others", **others),
        ("run", "--name", f"{name} others again", "--seed", 1, *_options(others)),
    )
    study = data | {"recommenders": "popularity", "tradeoffs": "LIN", "divergences": "KL"}
    yield (
        "run a study of 2 list sizes",
        lambda: calibcore.study(f"{name} study", list_size=[5, 10], **study),
        ("study", "--name", f"{name} study again", "--list-size", "5,10", "--seed", 1, *_options(study)),
    )


def _reading(name: str, folder: Path) -> Iterator[Feature]:
    """Each call opens the run anew, as a command must."""

    def run() -> calibcore.Run:
        return calibcore.open_run(name)

    def exporting(work: str, table: str, **narrow: object) -> Feature:
        path = folder / f"{table}.parquet"
        words = ("export", name, "--table", table, "--output", path, *_options(narrow))
        return work, lambda: run().export(table, path, **narrow), words

    for table in TABLES:
        yield exporting(f"export `{table}`", table)
    yield exporting(
        "export one system's `lists`", "lists", recommender="svd", tradeoff="LIN", divergence="KL"
    )
    yield exporting("export `curves` with 3 more metrics", "curves", metrics="novelty,diversity,gini")
    yield exporting("export `curves` at a new λ", "curves", weight=0.55)
    yield (
        "deploy under another limit",
        lambda: run().deploy(max_loss=0.1),
        ("deploy", name, "--max-loss", 0.1),
    )
    figure = folder / "figure.pdf"
    yield "write a figure", lambda: run().figure("tradeoff", figure), ("figure", name, "--output", figure)
    report = folder / "report.html"
    yield "write the report", lambda: run().report(report), ("report", name, "--output", report)
    paper = folder / "paper"
    yield (
        "write the study's paper",
        lambda: calibcore.open_study(f"{name} study").paper(paper),
        ("paper", f"{name} study", "--output", paper, "--overwrite"),
    )


def _shipping(name: str, folder: Path) -> Iterator[Feature]:
    run = calibcore.open_run(name)
    system = {"recommender": "svd", "tradeoff": "LIN", "divergence": "KL", "weight": 0.5}
    file = folder / "calibrator.json"
    calibrator = run.calibrator(tuple(system.values()))
    calibrator.save(file)
    given = {"candidates": folder / "candidates.csv", "history": folder / "ratings.csv"}
    run.table("candidates", recommender="svd")[["user", "item", "score"]].to_csv(
        given["candidates"], index=False
    )
    yield (
        "re-rank a file",
        lambda: calibrator.rerank(*given.values()),
        ("rerank", file, *_options({**given, "output": folder / "reranked.csv"})),
    )
    yield (
        "check a calibrator",
        lambda: calibrator.check(*given.values()),
        ("check", file, *_options({**given})),
    )
    served = {"history": given["history"], "lists": folder / "lists.csv", "items": folder / "items.csv"}
    lists = run.table("lists", **system).rename(columns={"position": "rank"})
    lists[["user", "item", "rank"]].to_csv(served["lists"], index=False)
    yield (
        "audit served lists",
        lambda: calibcore.audit(f"{name} audit", *served.values()),
        ("audit", "--name", f"{name} audit again", *_options({**served})),
    )


def _forget(name: str) -> None:
    """What an earlier benchmark has left would be reused, and take no time."""
    for study in all_studies():
        if study.name.startswith(name):
            remove_study(study)
    for run in all_folders():
        if run.name.startswith(name):
            remove_run(run)
    for dataset in library.installed():
        if dataset.name.startswith(name):
            remove_dataset(dataset.name)


def _timings(name: str, n_users: int) -> Iterator[tuple[str, str]]:
    _forget(name)
    with TemporaryDirectory() as scratch, redirect_stderr(StringIO()):
        folder = Path(scratch)
        tables = synthetic.make(
            replace(synthetic.ML_20M, users=n_users, items=ITEMS, profile=(72, 112, 1000))
        )
        for file, table in zip(("ratings.csv", "items.csv"), tables, strict=True):
            table.to_csv(folder / file, index=False)
        for group in (_running, _reading, _shipping):
            for work, call, words in group(name, folder):
                seconds = best_seconds(call, 1, time.perf_counter)
                yield work, f"{seconds:.2f} s, command {command(*words).seconds:.1f} s"


def features() -> Iterator[Row]:
    """The smallest size comes first and is left out, as it compiles and imports what the others need."""
    sizes = {"warming": min(200, *USERS.values()), **USERS}
    _, *columns = (dict(_timings(name, n_users)) for name, n_users in sizes.items())
    for work in columns[0]:
        yield work, "; ".join(f"{one[work]} ({name})" for name, one in zip(USERS, columns, strict=True)), ""
