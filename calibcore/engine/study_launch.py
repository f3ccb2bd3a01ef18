"""Making a study from its plan, or finding that it has been made already."""

from filelock import FileLock

from calibcore import workspace
from calibcore.engine.launch import launch
from calibcore.errors import InputError
from calibcore.planning.study_plan import StudyPlan
from calibcore.storage.folder import folder_name
from calibcore.storage.studies import StudyFolder, new_study, study_named
from calibcore.storage.study_manifest import Member


def is_study_of(study: StudyFolder, plan: StudyPlan) -> bool:
    """Whether it has this plan's runs."""
    return [member.identity for member in study.members] == plan.identities


def same_study(name: str, plan: StudyPlan) -> StudyFolder | None:
    """The study of that name, if there is one: it must be of this very plan. It takes on the plan's table."""
    study = study_named(name)
    if study and not is_study_of(study, plan):
        raise InputError(
            f"A study called {name} exists with other settings or data, and a study is never overwritten. "
            "Choose another name: the new study reuses this one's splits and candidates."
        )
    if study and study.design.table != plan.design.table:
        return study.changed(design=study.design.model_copy(update={"table": plan.design.table}))
    return study


def create_study(name: str, plan: StudyPlan, is_local: bool = True) -> StudyFolder:
    """Make the folder of a study that has yet to begin, unless it cannot fit."""
    plan.estimate.check_fits(is_local)
    members = [
        Member(
            levels=cell.levels,
            is_for_choosing=cell.is_for_choosing,
            place=folder_name(f"{name} {cell.grid.dataset}"),
            identity=identity,
            seconds=expected.seconds,
        )
        for cell, identity, expected in zip(plan.design.cells(), plan.identities, plan.estimates, strict=True)
    ]
    return new_study(name, plan.design, members)


def start_study_detached(name: str, plan: StudyPlan) -> StudyFolder:
    """Doing this twice at once, as a double click does, starts one study."""
    with FileLock(workspace.folder("runs") / "starting.lock"):
        study = same_study(name, plan) or create_study(name, plan)
        launch(study)
    return study
