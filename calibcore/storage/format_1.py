"""Reading what version 0.1.0 stored about runs and splits. Its files are never changed.

Tables that did not exist yet are read as empty, and settings that did not exist get the values that say what
0.1.0 did.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from calibcore.experiment.fingerprints import digest

LACKED_TABLES = ("metric_means",)
_NEW_SETTINGS = {"min_hit": 0.0, "repeats": "never", "split_date": None, "metrics": ()}


def _upgraded_grid(grid: dict[str, Any]) -> dict[str, Any]:
    return grid | _NEW_SETTINGS | {"method": grid["method"] | {"unclassed": "drop"}}


def upgraded_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """The content of a `run.json` as today's code expects it."""
    if "format" in stored:
        return stored
    return stored | {"format": 1, "grid": _upgraded_grid(stored["grid"])}


def upgraded_meta(stored: dict[str, Any]) -> dict[str, Any]:
    """Its calibrators let an unknown item compete for a position, with no class."""
    if stored.get("format") != 1:
        return stored
    return stored | {"grid": _upgraded_grid(stored["grid"]), "serves_unknown_items": True}


def identity(essence: dict[str, Any], fingerprint: str, offer_digests: list[str]) -> str:
    """What a run with these settings, and no code of the user's, had as its identity."""
    settings = {name: value for name, value in essence.items() if name not in _NEW_SETTINGS}
    settings["method"] = {name: value for name, value in essence["method"].items() if name != "unclassed"}
    settings["recommenders"] = [
        {name: value for name, value in one.items() if name not in ("model", "order")}
        for one in essence["recommenders"]
    ]
    return digest(settings, fingerprint, offer_digests, [])


def hand_outs(folder: Path) -> Iterator[dict[str, Any]]:
    """There is a file for each split, named by a digest. Neither a name nor a date was kept."""
    n_splits: dict[str, int] = {}
    for file in folder.glob("[0-9a-f]" * 32):
        fingerprint, settings, number = json.loads(file.read_bytes())
        key = json.dumps([fingerprint, settings])
        n_splits[key] = max(number, n_splits.get(key, 0))
    for key, count in n_splits.items():
        fingerprint, settings = json.loads(key)
        yield {
            "name": f"seed-{settings['seed']}-{digest(key)[:4]}",
            "created": 0,
            "fingerprint": fingerprint,
            "unclassed": "drop",
            "settings": settings | {"splits": count},
        }
