"""A hand-out: a named set of splits that was written for the user's own model to train on.

Candidates are tied to one, and its settings become the run's, so the model has not seen the run's test rows.
"""

import time
import zipfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from calibcore import workspace
from calibcore.datasets import library
from calibcore.datasets.model import DatasetInfo, Filters
from calibcore.datasets.splitting import Filtered, may_split_often
from calibcore.datasets.unclassed import without_unclassed
from calibcore.errors import InputError
from calibcore.experiment.fingerprints import digest
from calibcore.experiment.grid import Grid
from calibcore.storage.hand_outs import FOLDER, stored_hand_outs
from calibcore.storage.schema import FORMAT

FILE_NAME = "hand-out.json"
_MAX_BYTES = 100_000
_CLOCK_TICK = 0.02  # seconds by which a file's date can lag the clock
# These decide which rows a model trains on. The others do not, so a run may change them.
_BINDING = tuple(Grid.declared("split"))
_DEFAULTS = tuple(Grid.declared("hits"))


def _leak_error(problem: str) -> InputError:
    steps = "train on each train file, and give user, item, score and split; or bring a test file (--test)."
    return InputError(
        f"{problem} Write the splits with `calibcore split`, {steps}",
        f"{problem} Download the splits under “Your own model”, {steps}",
    )


def no_split_column(name: str) -> InputError:
    """The refusal of the candidates `name`, which cannot be tied to any split."""
    return _leak_error(f"{name} has no split column, so its model may have seen the test rows.")


class HandOut(BaseModel, frozen=True):
    """A named set of splits: the data that it is of, and the settings that made it."""

    format: int = FORMAT
    name: str
    created: float
    dataset: str | None = None  # its name at the time
    fingerprint: str  # of the dataset, once `unclassed` is applied
    unclassed: Literal["hold", "drop"]
    filtering: Literal["k-core", "once"] = "once"  # k-core only where that left fewer rows
    settings: dict[str, Any]  # of a grid

    @classmethod
    def of(cls, grid: Grid, filtered: Filtered, name: str | None) -> Self:
        """`grid` has its defaults filled in."""
        how = f"seed {grid.seed}" if grid.split_by == "random" else f"by {grid.split_by}"
        how += " validation" if grid.validation_share else ""
        return cls(
            name=workspace.checked_name(name or workspace.slug(f"{grid.dataset[:25]} {how}")),
            created=time.time(),
            dataset=grid.dataset,
            fingerprint=filtered.dataset.info.fingerprint,
            unclassed=grid.method.unclassed,
            filtering="k-core" if filtered.is_peeled else "once",
            settings=_settings_of(grid),
        )

    @property
    def binding(self) -> dict[str, Any]:
        """The settings that decide which rows a model trains on. Under k-fold, the number of folds does."""
        folds = {"splits": self.settings["splits"]} if self.settings.get("split_by") == "k-fold" else {}
        return {name: self.settings.get(name, Grid.model_fields[name].default) for name in _BINDING} | folds

    @property
    def method(self) -> dict[str, str]:
        """The settings of the method that decide which rows there are to split."""
        return {"unclassed": self.unclassed, "filtering": self.filtering}

    @property
    def key(self) -> str:
        """Equal for hand-outs with the same training rows."""
        return digest(self.fingerprint, self.binding, self.filtering)

    def __str__(self) -> str:
        shown = {name: value for name, value in self.binding.items() if value is not None}
        if not shown["validation_share"]:
            del shown["validation_share"]
        if Grid.declared()["test_share"].is_idle(shown):
            del shown["test_share"]
        if self.filtering == "k-core":
            shown["filtering"] = self.filtering
        settings = ", ".join(f"{name} {value}" for name, value in shown.items())
        return f"{self.name} ({settings})"

    def is_of(self, info: DatasetInfo) -> bool:
        """Whether its splits were made from this dataset's content."""
        return self.fingerprint == info.fingerprint or (
            self.unclassed == "drop" and self.fingerprint == _classed_fingerprint(info)
        )

    def grid(self, dataset: str) -> Grid:
        """A grid on `dataset` that has these splits."""
        return Grid.of(self.settings | {"dataset": dataset, "method": self.method})


def _settings_of(grid: Grid) -> dict[str, Any]:
    return grid.model_dump(include={*_BINDING, *_DEFAULTS}, exclude_none=True)


@cache
def _classed_fingerprint(info: DatasetInfo) -> str:
    return without_unclassed(library.load(info.name)).info.fingerprint


def all_hand_outs() -> list[HandOut]:
    """Oldest first, and one for each set of training rows."""
    found = []
    for stored in stored_hand_outs():
        with suppress(ValidationError):
            found.append(HandOut.model_validate(stored))
    return sorted({one.key: one for one in found}.values(), key=lambda one: one.created)


def hand_outs_of(info: DatasetInfo) -> list[HandOut]:
    """The hand-outs of a dataset, oldest first."""
    return [one for one in all_hand_outs() if one.is_of(info)]


def remember(new: HandOut, is_named: bool = False) -> HandOut:
    """Splits that were handed out before keep their date, and their name unless the user chose this one."""
    folder = workspace.folder(FOLDER)
    with FileLock(folder / ".lock"):
        known = {one.key: one for one in all_hand_outs()}
        same = known.pop(new.key, new)
        taken = {one.name for one in known.values()}
        name = new.name if is_named else same.name
        if name in taken and is_named:
            raise InputError(f"The hand-out {name} holds other splits. Choose another name.")
        changes = {
            "name": workspace.unused(name, taken),
            "created": min(same.created, new.created),
            "settings": new.settings | {"splits": max(same.settings["splits"], new.settings["splits"])},
        }
        kept = new.model_copy(update=changes)
        workspace.write_text(folder / f"{kept.key}.json", kept.model_dump_json())
    return kept


def add_hand_out(path: Path) -> HandOut:
    """From a hand-out's folder, its zip or its file of settings, wherever it was written."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                (member,) = (name for name in archive.namelist() if Path(name).name == FILE_NAME)
                content = archive.open(member).read(_MAX_BYTES)
        else:
            with (path / FILE_NAME if path.is_dir() else path).open("rb") as file:
                content = file.read(_MAX_BYTES)
        hand_out = HandOut.model_validate_json(content)
        if hand_out.format > FORMAT or not (grid := hand_out.grid("")).splits:
            raise ValueError
    except (OSError, ValueError, zipfile.BadZipFile):
        raise InputError(
            f"{path.name} holds no {FILE_NAME} that this version can read. Give the folder or the zip of the "
            "splits that the model was trained on."
        ) from None
    return remember(hand_out.model_copy(update={"settings": _settings_of(grid)}))


def hand_out_name(given: Path | str) -> str:
    """Of a hand-out that is given by its name, or by a path, from which it is then added."""
    is_name = isinstance(given, str) and any(one.name == given for one in all_hand_outs())
    return str(given) if is_name or not Path(given).exists() else add_hand_out(Path(given)).name


def needs_hand_out(grid: Grid, info: DatasetInfo) -> bool:
    """Whether calibcore picks rows that a model must not train on."""
    return not grid.is_audit and (not info.has_test or grid.validation_share > 0 or grid.is_on_validation)


def applied(
    grid: Grid, offers: Mapping[str, pd.DataFrame], load: Callable[[str, Filters, bool], Filtered]
) -> Grid:
    """The grid with the settings of the hand-out that it names, or that its candidates were made for."""
    if grid.hand_out:
        hand_out = _named(grid.hand_out)
        if grid.dataset == Grid().dataset and not hand_out.is_of(library.info(grid.dataset)):
            grid = grid.changed(dataset=hand_out.dataset)
        if not hand_out.is_of(library.info(grid.dataset)):
            raise InputError(f"The hand-out {hand_out.name} holds splits of other data than {grid.dataset}.")
    elif offers and needs_hand_out(grid, library.info(grid.dataset)):
        hand_out = _only_possible(grid, offers)
    else:
        return grid

    for name, value in hand_out.binding.items():
        if getattr(grid, name) not in (value, Grid.model_fields[name].default):
            raise InputError(
                f"This run asks for {name} {getattr(grid, name)}, and the hand-out {hand_out} has other "
                f"splits, so the model may have seen the run's test rows. Leave {name} out, or hand out "
                "those splits and train on them."
            )
    defaults = {name: hand_out.settings.get(name) for name in _DEFAULTS if getattr(grid, name) is None}
    grid = grid.changed(hand_out=hand_out.name, **defaults | hand_out.binding)
    is_one_of_many = may_split_often(grid.split_by, library.info(grid.dataset))
    if (grid.splits or 0) > hand_out.settings["splits"] and is_one_of_many:
        raise InputError(
            f"The hand-out {hand_out.name} has {hand_out.settings['splits']} splits. Run no more."
        )
    return _with_rows_of(hand_out, grid, load)


def _with_rows_of(hand_out: HandOut, grid: Grid, load: Callable[[str, Filters, bool], Filtered]) -> Grid:
    """The grid keeps its own method only as far as that leaves the same rows, or others would be held out."""

    def count_rows(one: Grid) -> int:
        return len(load(one.dataset, one.filters, one.method.unclassed == "drop").rows)

    # Each of these settings only adds rows or only takes some away, so equal counts mean equal rows.
    bound = grid.changed(method=hand_out.method)
    for name in hand_out.method:
        freed = bound.changed(method={name: getattr(grid.method, name)})
        if freed.method != bound.method:
            with suppress(InputError):  # it leaves no rows at all
                bound = freed if count_rows(freed) == count_rows(bound) else bound
    return bound


def _named(name: str) -> HandOut:
    known = {one.name: one for one in all_hand_outs()}
    if name not in known:
        others = f" There are: {', '.join(known)}." if known else ""
        raise InputError(f"There is no hand-out called {name}. Give its folder or zip (--hand-out).{others}")
    return known[name]


def evident(known: list[HandOut], files: Iterable[Path]) -> HandOut | None:
    """The hand-out that files of candidates were made for, where there is no other and they came after it."""
    if len(known) == 1 and all(file.stat().st_mtime >= known[0].created - _CLOCK_TICK for file in files):
        return known[0]
    return None


def _only_possible(grid: Grid, offers: Mapping[str, pd.DataFrame]) -> HandOut:
    for name, offer in offers.items():
        if "split" not in offer:
            raise no_split_column(name)
    known = hand_outs_of(library.info(grid.dataset))
    if not known:
        raise _leak_error(
            f"Splits of {grid.dataset} were never written here, so {next(iter(offers))} may have seen the "
            f"test rows. If they were written elsewhere, give their folder or zip (--hand-out)."
        )
    if hand_out := evident(known, (Path(one.file) for one in grid.entries if one.file)):
        return hand_out
    if len(known) > 1:
        raise InputError(
            f"{grid.dataset} was handed out {len(known)} times, and a model that was trained on one hand-out "
            "has seen the test rows of the others. Say which it was (--hand-out): "
            f"{'; '.join(map(str, known))}."
        )
    raise InputError(
        f"The candidates are older than the hand-out {known[0]}, so their model was trained on something "
        "else and may have seen the test rows. Train it on that hand-out, or name the one that it was "
        "trained on (--hand-out)."
    )
