"""The runs that a study reports, each with its place in the design."""

from dataclasses import dataclass

import pandas as pd

from calibcore.analysis.results import Results
from calibcore.errors import InputError
from calibcore.experiment.design import Level
from calibcore.storage.studies import StudyFolder


@dataclass(frozen=True)
class Reported:
    """A run, and the one on the validation set beside it, if there is one.

    Attributes:
        levels: Its dataset, and its value of each setting that the study varies.
    """

    levels: dict[str, Level]
    results: Results
    validation: Results | None = None

    @classmethod
    def alone(cls, results: Results) -> "Reported":
        """A finished run that stands for itself."""
        if not results.is_complete:
            raise InputError(f"The run {results.name} has not finished. Resume it first.")
        return cls({"dataset": results.grid.dataset}, results)

    @property
    def ablation(self) -> dict[str, Level]:
        """Its levels without the dataset."""
        return {name: value for name, value in self.levels.items() if name != "dataset"}

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` with a column for each level before its own."""
        return table.assign(**self.levels)[list(dict.fromkeys([*self.levels, *table.columns]))]


def reported_runs(study: StudyFolder) -> list[Reported]:
    """In the order of the design. Raises InputError unless all have finished."""
    folders = study.runs()
    if n_lacking := sum(not (folder and folder.is_finished) for folder in folders):
        raise InputError(
            f"The study {study.name} lacks {n_lacking} of its {len(folders)} runs. Resume it first."
        )
    reported: list[Reported] = []
    for member, folder in zip(study.members, filter(None, folders), strict=True):
        if member.is_for_choosing:
            reported[-1] = Reported(member.levels, reported[-1].results, Results(folder))
        else:
            reported.append(Reported(member.levels, Results(folder)))
    return reported


def runs_table(study: StudyFolder) -> pd.DataFrame:
    """A row for each run of the design. One that has yet to begin has no name."""
    rows = [
        member.levels
        | {
            "measured_on": "validation" if member.is_for_choosing else study.design.grids[0].measured_on,
            "run": folder.name if folder else "",
            "state": folder.status().state if folder else "waiting",
        }
        for member, folder in zip(study.members, study.runs(), strict=True)
    ]
    return pd.DataFrame(rows)
