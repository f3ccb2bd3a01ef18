"""The options that make a grid. Each overrides the TOML file's setting of the same name."""

import argparse
import sys
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

from calibcore.cli.source_options import add_source_options, source_from
from calibcore.errors import InputError

if TYPE_CHECKING:
    from calibcore.experiment.grid import Grid
    from calibcore.experiment.settings import Affects

_SPLITTING: tuple["Affects", ...] = ("data", "split", "hits")
_SYSTEMS: tuple["Affects", ...] = ("candidates", "lists", "metrics", "answer")
_PLACEHOLDERS = {tuple: "A,B", dict: "A=N,B=N", int: "N", float: "X", bool: "{true,false}", str: "TEXT"}


def _placeholder(kind: object) -> str:
    """How a value of this type is written. `Grid` validates it."""
    if any(get_origin(one) is dict for one in get_args(kind)):
        return "NAME|A=X,B=X"
    if get_origin(kind) is Literal:
        return f"{{{','.join(get_args(kind))}}}"
    plain = get_origin(kind) or kind
    return next((text for one, text in _PLACEHOLDERS.items() if plain is one), "") or _placeholder(
        get_args(kind)[0]
    )


def add_setting(group: Any, name: str) -> None:
    """Add the option for the grid's setting of that name."""
    from calibcore.experiment.settings import GridSettings

    field = GridSettings.model_fields[name]
    meaning = GridSettings.declared()[name].help
    usual = ",".join(field.default) if isinstance(field.default, tuple) else field.default
    meaning += "" if usual in (None, "", {}) else f" Default: {usual}"
    flag = f"--{name.replace('_', '-')}"
    group.add_argument(flag, metavar=_placeholder(field.annotation), help=meaning.replace("%", "%%"))


def add_grid_options(parser: argparse.ArgumentParser, with_systems: bool) -> None:
    """Add the options of data and splits and, `with_systems`, of what is run on them."""
    from calibcore.experiment.settings import GridSettings, Method

    parser.add_argument(
        "grid", nargs="?", metavar="GRID.toml", help="a grid file, or a ready-made study's name"
    )
    groups = {"data and splits": _SPLITTING} | ({"systems": _SYSTEMS} if with_systems else {})
    for title, affects in groups.items():
        group = parser.add_argument_group(title)
        for name in GridSettings.declared(*affects):
            add_setting(group, name)
    group.add_argument(
        "--method",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=f"change one of the preset's settings, which are {', '.join(Method.model_fields)}; repeatable",
    )
    add_source_options(parser)


def settings_from(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that the options give. Files given by --ratings are imported on the way."""
    return _typed(args) | _imported(args)


def grid_from(args: argparse.Namespace) -> "Grid":
    """The settings are checked before any files given by --ratings are imported, which can take long."""
    from calibcore.experiment.studies import grid_of

    return grid_of(args.grid or None, _typed(args)).changed(**_imported(args))


def _typed(args: argparse.Namespace) -> dict[str, Any]:
    from calibcore.experiment.settings import GridSettings

    given = {name: getattr(args, name, None) for name in GridSettings.declared()}
    given["method"] = dict(change.partition("=")[::2] for change in args.method) or None
    return {name: value for name, value in given.items() if value is not None}


def _imported(args: argparse.Namespace) -> dict[str, str]:
    from calibcore.datasets import library

    if not (source := source_from(args)):
        return {}
    if args.dataset:
        raise InputError("Give either --dataset or --ratings, not both.")
    info = library.add(source)
    print(f"Dataset {info.name} ({info.feedback}).", *info.notes, sep="\n", file=sys.stderr)
    return {"dataset": info.name}
