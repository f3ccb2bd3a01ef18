"""What a study's folder says of the study, in `study.json`. All results are in its runs."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel

from calibcore import workspace
from calibcore.experiment.design import Design, Level
from calibcore.storage.schema import FORMAT

STUDY_MANIFEST = "study.json"


class Member(BaseModel, defer_build=True):
    """One of a study's runs, which is made only when its turn comes."""

    levels: dict[str, Level]
    is_for_choosing: bool
    place: str  # the name of its folder, which a renaming leaves alone
    identity: str | None  # of its settings and data
    seconds: float  # as estimated


class StudyManifest(BaseModel, defer_build=True):
    """A study's name, its design with every default filled in, and a member for each cell of that."""

    format: int = FORMAT
    name: str
    created: float
    design: Design
    members: list[Member]


@lru_cache(maxsize=256)
def _parsed(content: bytes) -> StudyManifest:
    return StudyManifest.model_validate_json(content)


def study_manifests() -> dict[Path, StudyManifest]:
    """By their folders. The runs of a study whose manifest cannot be read are listed as ordinary runs."""
    manifests = {}
    for file in workspace.folder("studies").glob(f"[!.]*/{STUDY_MANIFEST}"):
        with suppress(OSError, ValueError):
            manifests[file.parent] = _parsed(file.read_bytes())
    return manifests


def study_names() -> set[str]:
    """Of the workspace's studies."""
    return {manifest.name for manifest in study_manifests().values()}
