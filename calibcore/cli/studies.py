"""`calibcore study` and `paper`."""

import argparse
import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibcore.cli.grid_options import add_grid_options, settings_from
from calibcore.cli.results import add_narrowing, add_table_options, table_choice_from
from calibcore.cli.summaries import add_execution_options, print_json

if TYPE_CHECKING:
    from calibcore.api.studies import Study


def register(commands: Any) -> None:
    """Add `study` and `paper` to the commands."""
    study = commands.add_parser(
        "study",
        help="run a grid on several datasets, list sizes or other settings, or resume that",
        description="As `run`, but --dataset, --list-size, --depth, --smoothing, --profile-weights and "
        "--position-weights each take several values, with commas between them.",
        more_options=partial(add_grid_options, with_systems=True),
    )
    study.add_argument("--name", required=True, help="the study's name")
    add_execution_options(study)
    study.set_defaults(handler=_study)

    paper = commands.add_parser(
        "paper", help="write a study's tables, figures, methods and references, with a main.tex"
    )
    paper.add_argument("name", metavar="NAME")
    paper.add_argument("--output", type=Path, metavar="FOLDER", help="default: after the study's name")
    paper.add_argument("--overwrite", action="store_true", help="replace files that are there")
    paper.add_argument("--metrics", metavar="A,B", help="of the main table, such as ndcg@5,miscalibration")
    add_table_options(paper)
    add_narrowing(paper)
    paper.set_defaults(handler=_paper)


def _study(args: argparse.Namespace) -> None:
    from calibcore.api.studies import study

    options = {"workers": args.workers, "scheduler": args.scheduler}
    summarise_study(study(args.name, args.grid or None, **options, **settings_from(args)), args.json)


def summarise_study(study: "Study", as_json: bool) -> None:
    """Print the main table of a finished study."""
    from calibcore.reports.results_table import as_text

    if as_json:
        print_json({"study": study.name, "results": study.table().to_dict("records")})
    else:
        print(
            as_text(study._main_table),
            f"For LaTeX and figures, run: calibcore paper {shlex.quote(study.name)}",
            sep="\n\n",
        )


def _paper(args: argparse.Namespace) -> None:
    from calibcore.api.studies import open_study
    from calibcore.workspace import slug

    folder = args.output or Path(slug(args.name))
    print(open_study(args.name).paper(folder, overwrite=args.overwrite, **table_choice_from(args)))
