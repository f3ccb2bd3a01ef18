"""The options that make a grid. Each overrides the TOML file's setting of the same name."""

import argparse
import sys
from typing import TYPE_CHECKING

from calibcore.cli.source_options import add_source_options, source_from
from calibcore.errors import InputError

if TYPE_CHECKING:
    from calibcore.experiment.grid import Grid

# name: (placeholder, help). Grid validates the values.
_SPLITTING = {
    "dataset": ("KEY", "ml-small (bundled, the default), or one of `calibcore datasets list`"),
    "preset": ("NAME", "standard (default), or paper to reproduce da Silva and Durão"),
    "min_rating": ("X", "the rating cut; 0 turns a filter off (default: what fits the dataset)"),
    "min_user": ("N", "keep users with at least N rows"),
    "min_item": ("N", "keep items with at least N rows"),
    "min_hit": ("X", "the lowest test rating that is a hit, where there is no rating cut"),
    "repeats": ("HOW", "never (default), or allow: items that a user has seen are candidates and hits"),
    "split_by": (
        "HOW",
        "random (default); date, one cut-off for all users; or time, each user's own latest rows, so that "
        "training sees other users' future",
    ),
    "split_date": ("DATE", "the cut-off, such as 2024-01-31 (default: where the test share begins)"),
    "splits": ("N", "the number of random splits (default 3)"),
    "test_share": ("X", "of each user's rows, or by date of all rows (default 0.3)"),
    "seed": ("N", "default 0"),
}
_SYSTEMS = {
    "recommenders": ("A,B", "such as svd,svdpp,als,ease (default: the preset's)"),
    "tradeoffs": ("A,B", "the re-rankers, such as MMR (default LIN,LOG)"),
    "divergences": ("A,B", "of KL,HE,CHI,JS,TV (default: the first three)"),
    "weights": ("A,B", "λs from 0 to 1, VAR, CGR (default 0.0,0.1,…,1.0,VAR,CGR)"),
    "metrics": ("A,B", "more metrics to store, such as novelty,gini"),
    "list_size": ("N", "default 10"),
    "depth": ("N", "candidates for each user (default 100)"),
    "sample": ("N", "evaluate only N users; every result says so"),
    "tuning": ("BY", "none (default), mae or precision"),
    "calibrate_on": ("WHAT", "genres (default) or popularity"),
    "profile_weights": ("HOW", "rating (default), uniform or recency"),
    "half_life_days": ("X", "for recency (default 365)"),
    "position_weights": ("HOW", "uniform (default) or discounted"),
    "max_loss": ("X", "the share of MAP that the configuration to deploy may lose (default 0.05)"),
}


def add_grid_options(parser: argparse.ArgumentParser, with_systems: bool) -> None:
    """Add the options of data and splits and, `with_systems`, of what is run on them."""
    parser.add_argument(
        "grid", nargs="?", metavar="GRID.toml", help="a grid file, or a ready-made study's name"
    )
    groups = {"data and splits": _SPLITTING} | ({"systems": _SYSTEMS} if with_systems else {})
    for title, options in groups.items():
        group = parser.add_argument_group(title)
        for name, (placeholder, meaning) in options.items():
            group.add_argument(f"--{name.replace('_', '-')}", metavar=placeholder, help=meaning)
    group.add_argument(
        "--method",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change one of the preset's settings, such as scores=scaled; repeatable",
    )
    add_source_options(parser)


def grid_from(args: argparse.Namespace) -> "Grid":
    """Files given by --ratings are imported into the workspace on the way."""
    from calibcore.datasets import library
    from calibcore.experiment.studies import grid_of

    grid = grid_of(args.grid or None, {name: getattr(args, name, None) for name in _SPLITTING | _SYSTEMS})
    grid = grid.changed(method=dict(change.partition("=")[::2] for change in args.method))
    if source := source_from(args):
        if args.dataset:
            raise InputError("Give either --dataset or --ratings, not both.")
        info = library.add(source)
        print(f"Dataset {info.name} ({info.feedback}).", *info.notes, sep="\n", file=sys.stderr)
        grid = grid.changed(dataset=info.name)
    return grid
