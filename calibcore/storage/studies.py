"""One folder a study, which names its runs and says how far they have come."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calibcore import workspace
from calibcore.errors import InputError
from calibcore.experiment.design import Design
from calibcore.storage.activity import Activity, Status
from calibcore.storage.folder import RUN_FILE, RunFolder, claiming, folder_name
from calibcore.storage.progress import Progress
from calibcore.storage.study_manifest import STUDY_MANIFEST, Member, StudyManifest, study_manifests


@dataclass(frozen=True)
class StudyFolder(Activity):
    """A study in the workspace."""

    kind = "study"
    manifest: StudyManifest

    @classmethod
    def at(cls, path: Path) -> "StudyFolder":
        """The study in the folder `path`, as it is now."""
        if not (manifest := study_manifests().get(path)):
            raise InputError("The study has been removed.")
        return cls(path, manifest)

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def design(self) -> Design:
        return self.manifest.design

    @property
    def members(self) -> list[Member]:
        return self.manifest.members

    def path_of(self, member: Member) -> Path:
        """Where its run is, or will be."""
        return self.path.parent.parent / "runs" / member.place

    def has_finished(self, member: Member) -> bool:
        """Whether its run has."""
        return (self.path_of(member) / RUN_FILE).exists()

    @property
    def is_finished(self) -> bool:
        return all(map(self.has_finished, self.members))

    def status(self) -> Status:
        """The last note knows nothing of runs that have been removed since."""
        status = super().status()
        if status.state in ("running", "finished") or status.progress.share < 1:
            return status
        share = sum(map(self.has_finished, self.members)) / len(self.members)
        return Status("interrupted", Progress(share=share), "Some of its runs have been removed.")

    def run_of(self, member: Member) -> RunFolder | None:
        """None if its run has yet to begin, or has been removed or damaged."""
        with suppress(InputError):
            return RunFolder.at(self.path_of(member))
        return None

    def runs(self) -> list[RunFolder | None]:
        """What `run_of` gives for each member."""
        return [self.run_of(member) for member in self.members]

    @property
    def extent(self) -> str:
        """Its size in words."""
        return extent_of(self.design, len(self.members))

    def changed(self, **fields: Any) -> "StudyFolder":
        """Store these fields of its manifest."""
        manifest = StudyFolder.at(self.path).manifest.model_copy(update=fields)
        workspace.write_text(self.path / STUDY_MANIFEST, manifest.model_dump_json())
        return StudyFolder(self.path, manifest)

    def rename(self, name: str) -> None:
        """Change its name. Its runs keep theirs."""
        if name.strip() != self.name:
            with claiming(name) as name:
                self.changed(name=name)


def extent_of(design: Design, n_runs: int) -> str:
    """Such as "9 runs: 3 datasets × 3 values of list size"."""
    n_datasets = len(design.grids)
    factors = [f"{n_datasets} datasets" if n_datasets > 1 else "1 dataset"]
    factors += [f"{len(values)} values of {name.replace('_', ' ')}" for name, values in design.varied.items()]
    validation = ", with validation runs" if n_runs > n_datasets * len(design.ablations) else ""
    return f"{n_runs} run{'s' * (n_runs != 1)}: {' × '.join(factors)}{validation}"


def all_studies() -> list[StudyFolder]:
    """Newest first."""
    studies = [StudyFolder(path, manifest) for path, manifest in study_manifests().items()]
    return sorted(studies, key=lambda study: -study.manifest.created)


def study_named(name: str) -> StudyFolder | None:
    """The study with this name, if there is one."""
    return next((study for study in all_studies() if study.name == name.strip()), None)


def study_of(run: RunFolder) -> StudyFolder | None:
    """The study that the run belongs to, if it does to one."""
    return next((one for one in all_studies() if run.path in map(one.path_of, one.members)), None)


def find_study(name: str) -> StudyFolder:
    """The study with this name. Raises InputError if there is none."""
    if study := study_named(name):
        return study
    names = ", ".join(study.name for study in all_studies()[:10])
    raise InputError(
        f"There is no study called {name}. " + (f"There are: {names}." if names else "There are none yet.")
    )


def new_study(name: str, design: Design, members: list[Member]) -> StudyFolder:
    """Make the folder of a study that has yet to begin."""
    path = workspace.folder("studies") / folder_name(name)
    with claiming(name) as name, workspace.atomically(path) as hidden:
        hidden.mkdir()
        manifest = StudyManifest(name=name, created=time.time(), design=design, members=members)
        (hidden / STUDY_MANIFEST).write_text(manifest.model_dump_json(), "utf-8")
    return StudyFolder(path, manifest)
