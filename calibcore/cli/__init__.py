"""The command line. Modules here import nothing heavy at the top, so that `--help` answers at once."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from calibcore.cli import auditing, dashboard, datasets, figures, results, running, serving, studies
from calibcore.errors import InputError, RunError
from calibcore.installed import needing_more


class _Command(argparse.ArgumentParser):
    """A command's parser. Options that take an import to list are added only once the command is given."""

    def __init__(
        self, more_options: Callable[[argparse.ArgumentParser], None] | None = None, **keywords: Any
    ) -> None:
        super().__init__(**keywords)
        self._more_options = more_options

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._more_options:
            self._more_options(self)
            self._more_options = None
        return super().parse_known_args(args, namespace)


def build_parser() -> argparse.ArgumentParser:
    """The parser of all commands. It imports nothing heavy, so that help is quick."""
    parser = argparse.ArgumentParser(prog="calibcore", description="Compare calibrated recommender systems.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", parser_class=_Command)
    for module in (dashboard, auditing, running, studies, results, figures, serving, datasets):
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Carry out the command `argv`, and return its exit code."""
    gc.set_threshold(1_000_000)  # imports make many objects that last, which it would keep walking
    atexit.register(gc.freeze)  # a last collection would walk all that numba has loaded, to no purpose
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console may lack λ and χ
    try:
        with needing_more("This command"):
            args = build_parser().parse_args(argv)
            args.handler(args)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print(
            "\ncalibcore: stopped. A run keeps its finished parts, and the same command resumes it.",
            file=sys.stderr,
        )
        return 130
    except (InputError, OSError, RunError) as error:
        print(f"calibcore: {error}", file=sys.stderr)
        return 1 if isinstance(error, RunError) else 2
    return 0
