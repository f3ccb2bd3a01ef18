"""Ready-made grids and studies. A TOML file here is offered by name; its first line is its title."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from calibcore.experiment.entries import FROM_PYTHON
from calibcore.experiment.grid import Grid
from calibcore.experiment.presets import DEFAULT_RECOMMENDERS
from calibcore.experiment.spelling import as_list

READY_MADE = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
STUDIES = {name: path for name, path in READY_MADE.items() if name != "protocol"}  # each is one grid
EXAMPLE = Grid.of({"recommenders": [*DEFAULT_RECOMMENDERS["standard"], "ease"]})


def study_title(name: str) -> str:
    """The comment on the first line of the study's file."""
    return READY_MADE[name].read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")


def grid_of(
    source: Grid | Path | str | None, settings: Mapping[str, Any], functions: Sequence[str] = ()
) -> Grid:
    """A grid, a study by its name, a TOML file or the defaults; changed by the settings that are not None.

    `functions` are the names of re-rankers from Python, which join the others.
    """
    if isinstance(source, Path | str):
        source = Grid.from_toml(READY_MADE.get(str(source), source))
    source = source or Grid.of({})
    changes = {name: value for name, value in settings.items() if value is not None}
    if functions:
        source = source.changed(preset=changes.get("preset", source.preset))
        changes["tradeoffs"] = [*as_list(changes.get("tradeoffs", source.tradeoffs)), *functions]
        own = {name: {"reranker": FROM_PYTHON} for name in functions}
        changes["variants"] = changes.get("variants", source.variants) | own
    return source.changed(**changes)
