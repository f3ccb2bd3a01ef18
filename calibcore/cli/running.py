"""`calibcore run`, `split` and `runs`."""

import argparse
from pathlib import Path
from typing import Any

from calibcore.cli.grid_options import add_grid_options, grid_from


def register(commands: Any) -> None:
    run = commands.add_parser("run", help="run a grid, or resume it")
    run.add_argument("--name", required=True, help="the run's name")
    run.add_argument(
        "--candidates",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="user, item, score from your own model; repeatable; needs --test or `calibcore split`'s splits",
    )
    _add_execution_options(run)
    add_grid_options(run, with_systems=True)
    run.set_defaults(handler=_run)

    split = commands.add_parser("split", help="write the splits to train your own model on")
    split.add_argument(
        "--output", type=Path, default=Path("splits"), metavar="FOLDER", help="default: splits"
    )
    add_grid_options(split, with_systems=False)
    split.set_defaults(handler=_split)

    actions = commands.add_parser("runs", help="list, resume, cancel, rename, remove or add runs")
    actions = actions.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="every run, its state and its file").set_defaults(handler=_list)
    for action in ("resume", "cancel", "rename", "remove"):
        parser = actions.add_parser(action, help=f"{action} a run")
        parser.add_argument("name", metavar="NAME")
        parser.set_defaults(handler=_act)
        if action == "resume":
            _add_execution_options(parser)
        if action == "rename":
            parser.add_argument("new_name", metavar="NEW_NAME")
    add = actions.add_parser("add", help="copy someone's .duckdb file into the workspace")
    add.add_argument("file", type=Path, metavar="FILE")
    add.add_argument("--name")
    add.set_defaults(handler=_add)


def _add_execution_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=int, metavar="N", help="default: one for each core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="send the work to a Dask scheduler")


def _run(args: argparse.Namespace) -> None:
    from calibcore import api

    api.run(
        args.name, grid_from(args), candidates=args.candidates, workers=args.workers, scheduler=args.scheduler
    )
    _summarise(args.name)


def _summarise(name: str) -> None:
    from calibcore.reports import sentences
    from calibcore.runs.deploying import deploy
    from calibcore.runs.folder import find_folder
    from calibcore.runs.results import Results

    results = Results(find_folder(name))
    ranking, deployment, names = results.ranking(), deploy(results), sentences.names_of(results)
    paragraphs = [
        f"Winner: {sentences.winner_name(ranking, names)}\n{sentences.winner(ranking, names)}",
        sentences.against_popularity(results, ranking),
        sentences.deployment(deployment, names),
        "\n".join([f"{sentences.users_measured(results)}.", *sentences.footnotes(results)]),
        f"Stored in {results.folder.file}",
    ]
    print(*filter(None, paragraphs), sep="\n\n")


def _split(args: argparse.Namespace) -> None:
    from calibcore.runs.own_candidates import write_splits

    print(*write_splits(grid_from(args), args.output), sep="\n")
    print(
        "Train on each train file, leave out the pairs in its exclude file, and write user, item, score, "
        "split.\nThen give that file to `calibcore run --candidates FILE` with the same data and split "
        "options."
    )


def _list(_: argparse.Namespace) -> None:
    from calibcore.runs.folder import all_folders

    folders = all_folders()
    for folder in folders:
        status = folder.status()
        detail = folder.file if status.state == "finished" else f"{status.progress.share:.0%} {status.error}"
        print(f"{folder.name:<{max(len(one.name) for one in folders)}}  {status.state:<11}  {detail}")
    if not folders:
        print("There are no runs yet. Start one with: calibcore run --name first")


def _act(args: argparse.Namespace) -> None:
    from calibcore.runs.folder import find_folder

    folder = find_folder(args.name)
    if args.action == "resume":
        from calibcore import api

        api.resume(folder, workers=args.workers, scheduler=args.scheduler)
        _summarise(args.name)
    elif args.action == "rename":
        folder.rename(args.new_name)
    elif args.action == "cancel":
        folder.cancel()
    else:
        folder.delete()


def _add(args: argparse.Namespace) -> None:
    from calibcore.runs.starting import add_run_file

    print(f"Added {add_run_file(args.file, args.name).name}.")
