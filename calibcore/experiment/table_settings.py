"""What the main table of a paper shows: its metrics, its baseline, and its test."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, ValidationError

from calibcore.errors import InputError
from calibcore.experiment.grid import Grid, in_plain_words
from calibcore.experiment.settings import Settings
from calibcore.experiment.spelling import as_list
from calibcore.metrics.measures import Measure

NOT_CALIBRATED = "uncalibrated"  # stands in the re-ranker's place


class Baseline(NamedTuple):
    """What each system is tested against. A part that is None is that of the system itself."""

    recommender: str | None = None
    tradeoff: str = NOT_CALIBRATED
    divergence: str | None = None


class TableSettings(Settings):
    """The `[table]` of a study's file.

    Attributes:
        metrics: Each perhaps with a cut-off, as "ndcg@5". By default MAP, miscalibration and MRMC.
        baseline: A recommender, a re-ranker and a divergence, or some of them.
        test: Of each difference from the baseline.
        max_loss: The share of MAP that a system's λ may lose. By default, the grid's.
    """

    metrics: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    baseline: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    test: Literal["t", "wilcoxon"] = "t"
    max_loss: Annotated[float | None, Field(ge=0, le=1)] = None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """Validate, and report mistakes in plain words."""
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            raise InputError(f"The table's settings are not valid. {in_plain_words(error)}") from None

    def changed(self, **changes: Any) -> Self:
        """A copy with those of `changes` that are not None."""
        return self.of(dict(self) | {name: value for name, value in changes.items() if value is not None})

    def measures(self, grids: Sequence[Grid]) -> list[Measure]:
        """The table's columns for each dataset. Raises InputError for one that no run can measure."""
        has_own_mrmc = any(grid.method.mrmc == "own" for grid in grids)  # so it differs between the rows
        usual = ("map", "miscalibration", "mace" if has_own_mrmc else "mrmc")
        measures = list(dict.fromkeys(map(Measure.of, self.metrics or usual)))
        longest = max(grid.list_size for grid in grids)
        if beyond := [one for one in measures if (one.cutoff or 0) > longest]:
            raise InputError(f"{beyond[0]} looks beyond the longest list, which has {longest} items.")
        return measures

    def baseline_of(self, grid: Grid) -> Baseline:
        """Raises InputError if the grid lacks a part of it."""
        offered = {
            "recommender": grid.names,
            "tradeoff": [NOT_CALIBRATED, *grid.used_tradeoffs],
            "divergence": grid.used_divergences,
        }
        whole = ",".join(self.baseline)
        # A name may have a comma, at which it was then split.
        names = [name for kind in offered.values() for name in kind]
        words = [whole] if _loosely(whole) in map(_loosely, names) else self.baseline
        parts: dict[str, str] = {}
        for word in words:
            found = [
                (part, name)
                for part, kind in offered.items()
                for name in kind
                if part not in parts and _loosely(name) == _loosely(word)
            ]
            if not found:
                raise InputError(
                    f"The baseline names {word}, but on {grid.dataset} it can have one recommender "
                    f"({', '.join(grid.names)}), one re-ranker ({', '.join(offered['tradeoff'])}) and one "
                    f"divergence ({', '.join(grid.used_divergences)})."
                )
            part, name = max(found, key=lambda one: one[1] == word)
            parts[part] = name
        baseline = Baseline(**parts)
        taken = grid.divergences_for(baseline.tradeoff) if baseline.tradeoff != NOT_CALIBRATED else ()
        if baseline.divergence and baseline.divergence not in taken:
            raise InputError(f"The baseline {baseline.tradeoff} was not run with {baseline.divergence}.")
        return baseline


def _loosely(name: str) -> str:
    return name.casefold().replace(" ", "")
