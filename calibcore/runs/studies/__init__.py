"""Ready-made grids. A TOML file here is offered by name; its first line is its title."""

from pathlib import Path

from calibcore.runs.grid import Grid
from calibcore.runs.method import DEFAULT_RECOMMENDERS

STUDIES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
EXAMPLE = Grid.of({"recommenders": [*DEFAULT_RECOMMENDERS["standard"], "ease"]})


def study_title(name: str) -> str:
    return STUDIES[name].read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")


def read_grid(source: Path | str) -> Grid:
    """A study by its name, or a TOML file."""
    return Grid.from_toml(STUDIES.get(str(source), source))
