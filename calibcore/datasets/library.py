"""The datasets in the workspace. Each is imported once, and never changed afterwards."""

import hashlib
import itertools
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from filelock import FileLock

from calibcore import workspace
from calibcore.datasets import reading, storage
from calibcore.datasets.catalogue import BUNDLED, CATALOGUE
from calibcore.datasets.cleaning import clean
from calibcore.datasets.model import Dataset, DatasetInfo, Feedback
from calibcore.datasets.publishers import Tables
from calibcore.datasets.source import Options, Source
from calibcore.errors import InputError
from calibcore.io.tables import from_frame


def load(name: str) -> Dataset:
    return _bundled() if name == BUNDLED else storage.read(_existing_folder(name))


def info(name: str) -> DatasetInfo:
    return _bundled().info if name == BUNDLED else storage.read_info(_existing_folder(name))


def installed() -> list[DatasetInfo]:
    """The bundled dataset, then the others by name. One that cannot be read says why when it is loaded."""
    found = []
    for folder in workspace.folder("datasets").glob("[!.]*"):
        with suppress(InputError, OSError):
            found.append(storage.read_info(folder))
    return [info(BUNDLED), *sorted(found, key=lambda each: each.name.casefold())]


def remove(name: str) -> None:
    if name == BUNDLED:
        raise InputError(f"{BUNDLED} comes with calibcore and cannot be removed.")
    with _lock():
        folder = _existing_folder(name)
        # Renamed first, so that no reader finds half a dataset.
        folder.rename(folder.with_name(f".{uuid.uuid4().hex}{workspace.PARTIAL_SUFFIX}"))
        _sweep()


def add(source: Source, name: str | None = None) -> DatasetInfo:
    """Import files. Adding the same content again returns the dataset that already holds it."""
    name = None if name is None else workspace.checked_name(name)
    raw, key = reading.read_source(source)
    return _store(clean(name or key or _name_of(source.ratings), raw), key, is_named=name is not None)


def add_frames(
    name: str,
    ratings: pd.DataFrame,
    items: pd.DataFrame,
    test: pd.DataFrame | None = None,
    users: pd.DataFrame | None = None,
    feedback: Feedback | None = None,
    **options: Any,
) -> DatasetInfo:
    """Import DataFrames. `options` are the fields of `Options`, such as `class_columns=("country",)`."""
    name = workspace.checked_name(name)
    tables = Tables(
        from_frame("ratings", ratings),
        from_frame("items", items),
        None if users is None else from_frame("users", users),
    )
    raw = reading.read(
        tables, Options(feedback=feedback, **options), None if test is None else from_frame("test", test)
    )
    return _store(clean(name, raw), None, is_named=True)


def download(key: str, on_progress: Callable[[int, int], None] | None = None) -> DatasetInfo:
    """Fetch and import a catalogue entry, unless it is there already. Progress is in bytes: done, total."""
    from calibcore.datasets.downloads import fetch  # pooch is slow to import, and rarely needed

    if key not in CATALOGUE:
        raise InputError(f"The catalogue has no “{key}”. It has: {', '.join(CATALOGUE)}.")
    if key == BUNDLED or _folder(key).is_dir():
        return info(key)
    with TemporaryDirectory(dir=workspace.folder("downloads")) as folder:
        return add(fetch(key, Path(folder), on_progress), key)


def _name_of(path: Path) -> str:
    stem = Path(Path(path).absolute().name.removesuffix(".gz")).stem
    return "".join(filter(str.isprintable, stem))[: workspace.MAX_NAME_LENGTH - 10].strip() or "dataset"


def _store(dataset: Dataset, key: str | None, is_named: bool) -> DatasetInfo:
    wanted = name = dataset.info.name
    with _lock():
        _sweep()
        same = {each.name: each for each in installed() if each.fingerprint == dataset.info.fingerprint}
        if same and not (is_named or key):
            return same.get(wanted) or next(iter(same.values()))
        suffixes = itertools.count(2)
        # A catalogue key always means the publisher's data.
        while name not in same and (_folder(name).exists() or (name in CATALOGUE and name != key)):
            if is_named:
                raise InputError(
                    f"The name “{name}” belongs to other data, in the workspace or the catalogue. Choose "
                    "another name, or remove that dataset first."
                )
            name = f"{wanted}-{next(suffixes)}"
        if name not in same:
            with workspace.atomically(_folder(name)) as partial:
                storage.write(replace(dataset, info=replace(dataset.info, name=name)), partial)
        return info(name)


def _sweep() -> None:
    """Delete removed datasets, and what a killed import left behind. The caller holds the lock."""
    for folder in workspace.folder("datasets").glob(f".*{workspace.PARTIAL_SUFFIX}"):
        shutil.rmtree(folder, ignore_errors=True)


def _lock() -> FileLock:
    return FileLock(workspace.folder("datasets") / ".lock")


def _folder(name: str) -> Path:
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return workspace.folder("datasets") / f"{workspace.slug(name)}-{digest}"


def _existing_folder(name: str) -> Path:
    if _folder(name).is_dir():
        return _folder(name)
    if name in CATALOGUE:
        raise InputError(f"{name} is not imported yet. Get it with `calibcore datasets add {name}`.")
    names = ", ".join(each.name for each in installed())
    raise InputError(f"There is no dataset called “{name}”. The workspace has: {names}.")


@cache
def _bundled() -> Dataset:
    ratings, items = (workspace.shipped(f"data/ml-small-{part}.parquet") for part in ("ratings", "items"))
    tables = replace(reading.open_source(Source(ratings, items)), key=BUNDLED)
    return clean(BUNDLED, reading.read(tables, Options()))
