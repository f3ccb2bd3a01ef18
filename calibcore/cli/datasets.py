"""`calibcore datasets list|add|remove`."""

import argparse
from typing import TYPE_CHECKING, Any

from calibcore.cli.source_options import add_source_options, source_from
from calibcore.errors import InputError

if TYPE_CHECKING:
    from calibcore.datasets.model import DatasetInfo


def register(subparsers: Any) -> None:
    """Add `datasets` to the commands."""
    parser = subparsers.add_parser("datasets", help="list, add or remove datasets")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="the workspace's datasets, and the catalogue").set_defaults(handler=_list)
    add = actions.add_parser("add", help="download a catalogue entry, or import files")
    add.add_argument(
        "key",
        nargs="?",
        metavar="KEY",
        help="a catalogue entry, such as ml-1m: downloaded, unless you give its files",
    )
    add.add_argument("--name", help="for imported files (default: after the ratings file)")
    add_source_options(add)
    add.set_defaults(handler=_add)
    remove = actions.add_parser("remove", help="delete a dataset; runs made from it are kept")
    remove.add_argument("name", metavar="NAME")
    remove.set_defaults(handler=_remove)


def _list(_: argparse.Namespace) -> None:
    from calibcore.datasets import library
    from calibcore.datasets.catalogue.entries import CATALOGUE

    installed = {info.name: info for info in library.installed()}
    width = max(map(len, [*installed, *CATALOGUE]))
    print(f"{'dataset':<{width}}  {'feedback':<8}  {'users':>11}{'items':>11}{'rows':>13}")
    for name, info in installed.items():
        last = info.cleaning[-1]
        print(f"{name:<{width}}  {info.feedback:<8}  {last.users:>11,}{last.items:>11,}{last.rows:>13,}")
    if available := [key for key in CATALOGUE if key not in installed]:
        print("\nTo download with `calibcore datasets add KEY`:")
        print("\n".join(f"{key:<{width}}  {CATALOGUE[key].title}" for key in available))


def _add(args: argparse.Namespace) -> None:
    from calibcore.datasets import library
    from calibcore.datasets.catalogue.entries import entry_of

    if source := source_from(args):
        info = library.add(source, args.name, expected=args.key)
    elif args.key and args.name is None:
        info = _download(args.key)
    else:
        raise InputError(
            "Give either a catalogue KEY to download, or --ratings FILE and perhaps --name NAME."
        )
    _describe(info)
    if entry := entry_of(info):
        print(f"Licence: {entry.licence}\nCite: {entry.citation}")


def _download(key: str) -> "DatasetInfo":
    from tqdm import tqdm

    from calibcore.datasets import library

    with tqdm(desc=key, unit="B", unit_scale=True, disable=None, leave=False) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total or None
            bar.update(done - bar.n)

        return library.download(key, show)


def _describe(info: "DatasetInfo") -> None:
    from calibcore.datasets.model import steps_table

    print(f"{info.name} is ready ({info.feedback}).", steps_table(info.cleaning), sep="\n")
    cut = info.filters.min_rating
    user = info.filters.min_user
    item = info.filters.min_item
    print(f"Default filters: --min-rating {cut:g} --min-user {user} --min-item {item}", *info.notes, sep="\n")


def _remove(args: argparse.Namespace) -> None:
    from calibcore.storage.removing import remove_dataset

    remove_dataset(args.name)
    print(f"Removed {args.name}.")
