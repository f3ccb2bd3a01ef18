"""`calibcore export`, `rank` and `report`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibcore.metrics.names import CONFIGURATION

if TYPE_CHECKING:
    import pandas as pd

    from calibcore.experiment.configuration import Subset

_OF_THE_TABLE = ("baseline", "test", "max_loss")


def add_narrowing(parser: argparse.ArgumentParser) -> None:
    """Add an option for each field of a configuration."""
    for name in CONFIGURATION:
        parser.add_argument(f"--{name}", action="append", metavar="VALUE", help="keep only this; repeatable")


def add_grouping(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how users are grouped."""
    parser.add_argument(
        "--by",
        metavar="TRAIT",
        help="group by size, entropy, inconsistency, popularity or a users' attribute",
    )
    parser.add_argument("--bins", type=int, metavar="N", help="the number of groups")
    parser.add_argument("--binning", metavar="HOW", help="quantiles (default) or equal-width")


def subset_from(args: argparse.Namespace) -> "Subset":
    """The part of a grid that the options of `add_narrowing` name."""
    from calibcore.experiment.configuration import Subset

    return Subset.of(**{name: getattr(args, name) for name in CONFIGURATION})


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of the main table. They override a study's `[table]`."""
    group = parser.add_argument_group("the main table, results")
    group.add_argument(
        "--baseline",
        metavar="A,B",
        help="a re-ranker, a recommender or both, perhaps with a divergence; default: the uncalibrated list",
    )
    group.add_argument("--test", metavar="{t,wilcoxon}", help="the paired test; default: t")
    group.add_argument(
        "--max-loss", metavar="X", help="the share of MAP that λ may lose; default: the grid's"
    )


def table_choice_from(args: argparse.Namespace) -> dict[str, Any]:
    """The options that shape the main table, as Python's keywords."""
    return {name: getattr(args, name) for name in ("metrics", *_OF_THE_TABLE, *CONFIGURATION)}


def register(commands: Any) -> None:
    """Add `export`, `rank` and `report` to the commands."""
    export = commands.add_parser(
        "export", help="print a table of a run or a study as CSV, or write it to a file"
    )
    export.add_argument("name", metavar="NAME")
    export.add_argument(
        "--table",
        help=(
            "ranking (a run's default), results (a study's), frontier, curves, baselines, positions, genres, "
            "attributes, classes, fits, trials, groups, gaps, users, lists, profiles, candidates or targets"
        ),
    )
    export.add_argument("--output", type=Path, metavar="FILE", help="ending in .csv, .parquet or .tex")
    add_narrowing(export)
    export.add_argument("--split", type=int, metavar="N", help="keep only this split")
    export.add_argument("--user", metavar="ID", help="keep only this user")
    export.add_argument(
        "--metrics",
        default="",
        metavar="A,B",
        help="more metrics for curves, baselines or positions, such as novelty,gini; "
        "for results, all of them, such as ndcg@5,miscalibration",
    )
    add_grouping(export)
    add_table_options(export)
    export.set_defaults(handler=_export)

    rank = commands.add_parser(
        "rank", help="apply the decision protocol to configurations measured elsewhere"
    )
    rank.add_argument(
        "file", type=Path, metavar="FILE", help="recommender, tradeoff, divergence, map, mace, mrmc"
    )
    rank.set_defaults(handler=_rank)

    report = commands.add_parser("report", help="write a run's self-contained HTML report")
    report.add_argument("name", metavar="NAME")
    report.add_argument("--output", type=Path, metavar="FILE", help="default: after the run's name")
    report.set_defaults(handler=_report)


def put_out(table: "pd.DataFrame", output: Path | None = None) -> None:
    """Write the table to `output`, or else as CSV to standard output."""
    import pyarrow as pa

    from calibcore.io.writing import write_csv, write_table

    batches = [pa.Table.from_pandas(table, preserve_index=False)]
    if output:
        write_table(batches, output)
    else:
        write_csv(batches, sys.stdout.buffer)


def _export(args: argparse.Namespace) -> None:
    from calibcore.analysis.results import Results
    from calibcore.analysis.study_runs import reported_runs
    from calibcore.errors import InputError
    from calibcore.io.writing import write_csv
    from calibcore.reports import caveats
    from calibcore.reports.table_sources import RESULTS, RunTables, StudyTables
    from calibcore.storage.finding import find_folder
    from calibcore.storage.studies import study_named

    tables: RunTables | StudyTables
    if study := study_named(args.name):
        tables = StudyTables(reported_runs(study), study.design.table)
        notes = [
            f"On {run.levels['dataset']}: {note}"
            for run in tables.runs
            for note in caveats.opening(run.results)
        ]
    else:
        tables = RunTables(Results(find_folder(args.name)))
        notes = caveats.opening(tables.results) if len(tables.results.means) else []
    table = args.table or (RESULTS if study else "ranking")
    if table != RESULTS and (given := [name for name in _OF_THE_TABLE if getattr(args, name)]):
        raise InputError(f"--{given[0].replace('_', '-')} is for --table {RESULTS}.")
    for note in dict.fromkeys(notes):
        print(f"calibcore: {note}", file=sys.stderr)
    choice = {name: getattr(args, name) for name in ("split", "user", "by", "bins", "binning")}
    choice |= {name: value for name, value in table_choice_from(args).items() if value is not None}
    if args.output:
        tables.export(table, args.output, **choice)
    else:
        write_csv(tables.batches(table, **choice), sys.stdout.buffer)


def _rank(args: argparse.Namespace) -> None:
    from calibcore.datasets.importer.side_files import read_configurations
    from calibcore.stats.protocol import rank_systems

    put_out(rank_systems(read_configurations(args.file)))


def _report(args: argparse.Namespace) -> None:
    from calibcore.api.results import open_run
    from calibcore.workspace import slug

    path = args.output or Path(f"{slug(args.name)}.html")
    open_run(args.name).report(path)
    print(path)
