"""`calibcore figure`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from calibcore.cli.results import add_grouping, add_narrowing, subset_from

_OPTIONS = ("x", "y", "metric", "lines", "by", "bins", "binning", "log", "pareto", "star")


def register(commands: Any) -> None:
    """Add `figure` to the commands."""
    parser = commands.add_parser("figure", help="write a run's figure for a paper, and print its caption")
    parser.add_argument("name", metavar="NAME")
    parser.add_argument(
        "--figure",
        default="tradeoff",
        help="tradeoff (default), lambda, position, score, cce, cmc, intervals, genres or groups",
    )
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="ending in .pdf, .svg or .png; default: NAME-FIGURE.pdf"
    )
    parser.add_argument(
        "--width", default="column", help="column (240 pt, the default), page (343), wide (504), or points"
    )
    add_narrowing(parser)
    parser.add_argument("--x", metavar="METRIC", help="of tradeoff: the horizontal axis")
    parser.add_argument("--y", metavar="METRIC", help="of tradeoff: the vertical axis")
    parser.add_argument("--metric", help="of lambda, position and groups")
    parser.add_argument(
        "--lines", metavar="FIELD", help="a line for each tradeoff, recommender or divergence"
    )
    add_grouping(parser)
    switch = argparse.BooleanOptionalAction
    parser.add_argument("--log", action=switch, help="logarithmic axes")
    parser.add_argument("--pareto", action=switch, help="of tradeoff: shade the Pareto front")
    parser.add_argument(
        "--star", action=switch, help="of tradeoff: mark the configuration to deploy (default)"
    )
    parser.set_defaults(handler=_figure)


def _figure(args: argparse.Namespace) -> None:
    from calibcore.analysis.results import Results
    from calibcore.reports import caveats
    from calibcore.reports.display import printable
    from calibcore.reports.figures import figure
    from calibcore.storage.finding import find_folder
    from calibcore.workspace import slug

    results = Results(find_folder(args.name))
    options = {name: getattr(args, name) for name in _OPTIONS if getattr(args, name) is not None}
    drawn = figure(results, args.figure, **options, **vars(subset_from(args)))
    path = args.output or Path(f"{slug(results.name)}-{args.figure}.pdf")
    drawn.save(path, args.width)
    for note in (*caveats.footnotes(results), f"wrote {path}"):
        print(f"calibcore: {printable(note)}", file=sys.stderr)
    print(printable(drawn.caption))
