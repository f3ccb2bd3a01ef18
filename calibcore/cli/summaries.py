"""A command's answer on standard output: in words, or as JSON for a program."""

import argparse
import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from calibcore.analysis.results import Results


def add_json_option(parser: argparse.ArgumentParser) -> None:
    """Add the option that asks for JSON."""
    parser.add_argument("--json", action="store_true", help="print the answer as one JSON object")


def add_execution_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of a command that runs something."""
    add_json_option(parser)
    parser.add_argument("--workers", type=int, metavar="N", help="default: one for each core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="send the work to a Dask scheduler")


def print_json(values: dict[str, Any]) -> None:
    """Print `values` as strict JSON, in which a figure that is not finite is null."""
    loose = json.dumps(values, default=lambda number: number.item())
    print(json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=2))


def summarise(results: "Results", as_json: bool) -> None:
    """Print the answer of a finished run or audit."""
    from calibcore.reports import answers

    if as_json:
        print_json(answers.as_values(results))
    else:
        print(answers.as_text(results))
