"""`calibcore audit`."""

import argparse
from pathlib import Path
from typing import Any

from calibcore.cli.grid_options import add_setting
from calibcore.cli.source_options import FILES, READING, add_order_option, add_reading_options, given
from calibcore.cli.summaries import add_json_option, summarise


def register(commands: Any) -> None:
    """Add `audit` to the commands."""
    audit = commands.add_parser(
        "audit", help="measure the calibration of the lists that you serve today", more_options=_add_settings
    )
    audit.add_argument("--name", required=True, help="under which it is stored, like a run")
    audit.add_argument(
        "--history", type=Path, required=True, metavar="FILE", help="user, item, and perhaps rating and time"
    )
    audit.add_argument("--lists", type=Path, required=True, metavar="FILE", help="user, item and rank")
    for name in ("items", "users"):
        audit.add_argument(f"--{name}", type=Path, metavar="FILE", help=FILES[name])
    add_order_option(audit)
    audit.add_argument("--workers", type=int, metavar="N", help="default: one for each core")
    add_json_option(audit)
    add_reading_options(audit, READING)
    audit.set_defaults(handler=_audit)


def _add_settings(parser: argparse.ArgumentParser) -> None:
    from calibcore.experiment.settings import AUDIT_SETTINGS

    group = parser.add_argument_group(
        "how to measure", "Without --list-size, the longest list gives the size."
    )
    for name in AUDIT_SETTINGS:
        add_setting(group, name)


def _audit(args: argparse.Namespace) -> None:
    from calibcore.api import running
    from calibcore.experiment.settings import AUDIT_SETTINGS

    options = given(args, "items", "users", "order", "workers", *READING, *AUDIT_SETTINGS)
    summarise(running.audit(args.name, args.history, args.lists, **options)._results, args.json)
