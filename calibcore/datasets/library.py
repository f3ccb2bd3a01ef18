"""The datasets in the workspace. Each is imported once, and never changed afterwards."""

import hashlib
import shutil
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd
from filelock import FileLock

from calibcore import workspace
from calibcore.datasets import storage
from calibcore.datasets.catalogue import BUNDLED, CATALOGUE
from calibcore.datasets.cleaning import Log, Raw, clean
from calibcore.datasets.model import Dataset, DatasetInfo
from calibcore.errors import InputError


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
        doomed = folder.rename(folder.with_name(f".{uuid.uuid4().hex}{workspace.PARTIAL_SUFFIX}"))
    shutil.rmtree(doomed)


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
    rows, items = (
        pd.read_parquet(workspace.shipped(f"data/ml-small-{p}.parquet")) for p in ("ratings", "items")
    )
    items["item"] = items.movieId.astype(str)
    log = Log(
        BUNDLED,
        *(pd.Categorical(rows[c].astype(str)) for c in ("userId", "movieId")),
        rows.rating.to_numpy(),
        rows.timestamp.to_numpy(float),
    )
    pairs = (
        items.assign(label=items.genres.str.split("|"))
        .explode("label")
        .query("label != '(no genres listed)'")
    )
    return clean(
        BUNDLED, Raw(log, pairs, items.set_index("item").title, "ratings", filters=CATALOGUE[BUNDLED].filters)
    )
