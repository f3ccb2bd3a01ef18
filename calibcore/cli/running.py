"""`calibcore run`, `split` and `runs`."""

import argparse
import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibcore.cli.grid_options import add_grid_options, grid_from
from calibcore.cli.source_options import add_order_option
from calibcore.cli.studies import summarise_study
from calibcore.cli.summaries import add_execution_options, summarise
from calibcore.errors import InputError

if TYPE_CHECKING:
    from calibcore.storage.studies import StudyFolder


def register(commands: Any) -> None:
    """Add the commands that start and manage runs."""
    run = commands.add_parser(
        "run", help="run a grid, or resume it", more_options=partial(add_grid_options, with_systems=True)
    )
    run.add_argument("--name", required=True, help="the run's name")
    run.add_argument(
        "--candidates",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="user, item, and score or rank from your own model; repeatable; needs --test or a hand-out",
    )
    run.add_argument(
        "--lists",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="finished lists: user, item, rank, and perhaps method and lambda; repeatable; needs the same",
    )
    add_order_option(run)
    run.add_argument(
        "--hand-out",
        metavar="NAME",
        help="the name, folder or zip of the splits that your model was trained on; it sets the run's splits",
    )
    add_execution_options(run)
    run.set_defaults(handler=_run)

    split = commands.add_parser(
        "split",
        help="write the splits to train your own model on",
        more_options=partial(add_grid_options, with_systems=False),
    )
    split.add_argument(
        "--output", type=Path, default=Path("splits"), metavar="FOLDER", help="default: splits"
    )
    split.add_argument("--name", help="of this hand-out (default: after the dataset and the seed)")
    split.set_defaults(handler=_split)

    actions = commands.add_parser(
        "runs", help="list, resume, cancel, rename, recover, remove or add runs and studies"
    )
    actions = actions.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="every run, its state and its file").set_defaults(handler=_list)
    for action in ("resume", "cancel", "rename", "recover", "remove"):
        parser = actions.add_parser(
            action, help=f"{action} a run{'' if action == 'recover' else ' or a study'}"
        )
        parser.add_argument("name", metavar="NAME")
        parser.set_defaults(handler=_act)
        if action == "resume":
            add_execution_options(parser)
        if action == "rename":
            parser.add_argument("new_name", metavar="NEW_NAME")
    add = actions.add_parser("add", help="copy someone's .duckdb file into the workspace")
    add.add_argument("file", type=Path, metavar="FILE")
    add.add_argument("--name")
    add.set_defaults(handler=_add)


def _run(args: argparse.Namespace) -> None:
    from calibcore.api import running

    options = {
        name: getattr(args, name)
        for name in ("candidates", "lists", "order", "hand_out", "workers", "scheduler")
    }
    summarise(running.run(args.name, grid_from(args), **options)._results, args.json)


def _split(args: argparse.Namespace) -> None:
    from calibcore.planning.handing_out import write_splits

    paths, hand_out = write_splits(grid_from(args), args.output, args.name)
    print(*paths, sep="\n")
    print(
        "Train on each train file, leave out the pairs in its exclude file, and write user, item, score, "
        "split."
    )
    if hand_out:
        print(f"Then run `calibcore run --candidates FILE --hand-out {shlex.quote(hand_out.name)}`.")


def _list(_: argparse.Namespace) -> None:
    from calibcore.storage.finding import damaged_runs
    from calibcore.storage.folder import RunFolder, all_folders
    from calibcore.storage.studies import StudyFolder, all_studies

    rows = []
    folders: list[RunFolder | StudyFolder] = [*all_studies(), *all_folders()]
    for folder in folders:
        status = folder.status()
        detail = str(folder.file) if isinstance(folder, RunFolder) else f"a study of {folder.extent}"
        if status.state != "finished":
            detail = f"{status.progress.share:.0%} {status.error}"
        rows.append((folder.name, str(status.state), detail))
    for run in damaged_runs():
        remedy = "Recover or remove it." if run.is_recoverable else "Remove it."
        rows.append((run.name, "damaged", f"{run.problem} {remedy}"))
    width = max((len(name) for name, _, _ in rows), default=0)
    for name, state, detail in rows:
        print(f"{name:<{width}}  {state:<11}  {detail}")
    if not rows:
        print("There are no runs yet. Start one with: calibcore run --name first")


def _act(args: argparse.Namespace) -> None:
    from calibcore.storage.finding import find_damaged, find_folder
    from calibcore.storage.folder import named
    from calibcore.storage.removing import remove_run
    from calibcore.storage.studies import study_named

    if study := study_named(args.name):
        _act_on_study(study, args)
    elif args.action == "resume":
        from calibcore.analysis.results import Results
        from calibcore.api import running

        folder = running.resume(find_folder(args.name), workers=args.workers, scheduler=args.scheduler)
        summarise(Results(folder), args.json)
    elif args.action == "rename":
        find_folder(args.name).rename(args.new_name)
    elif args.action == "cancel":
        find_folder(args.name).cancel()
    elif args.action == "remove":
        remove_run(named(args.name) or find_damaged(args.name) or find_folder(args.name))
    elif damaged := find_damaged(args.name):
        print(f"Recovered {damaged.recover().name}.")
    else:
        raise InputError(f"The run {find_folder(args.name).name} is not damaged.")


def _act_on_study(study: "StudyFolder", args: argparse.Namespace) -> None:
    from calibcore.storage.removing import remove_study

    if args.action == "resume":
        from calibcore.api.studies import resume_study

        summarise_study(resume_study(study, workers=args.workers, scheduler=args.scheduler), args.json)
    elif args.action == "rename":
        study.rename(args.new_name)
    elif args.action == "cancel":
        study.cancel()
    elif args.action == "remove":
        remove_study(study)
    else:
        raise InputError(f"{study.name} is a study. Recover its runs by their names.")


def _add(args: argparse.Namespace) -> None:
    from calibcore.engine.launch import add_run_file

    print(f"It is in the workspace as {add_run_file(args.file, args.name).name}.")
