"""Reading what version 0.1.0 stored about runs and splits. Its files are never changed.

Tables that did not exist yet are read as empty. Columns and settings that did not exist get the values that
say what 0.1.0 did.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from calibcore.calibration.divergences import BUILT_IN
from calibcore.experiment.entries import FROM_PYTHON
from calibcore.experiment.fingerprints import digest
from calibcore.experiment.grid import Grid

LACKED_TABLES = ("metric_means", "lists", "effort", "item_attributes", "own_targets", "deployed_metrics")
# The SQL for each column that a table lacks.
LACKED_COLUMNS = {
    "split_items": {
        "shares": "list_resize([]::DOUBLE[], len(classes), 1 / greatest(len(classes), 1))",
        "neighbours": "[]",
    },
    "splits": {"attribute_ends": "[len(class_names)]", "mix": "[]"},
    "user_metrics": {"first_hit": "NULL", "lost_interests": "NULL"},
    "position_means": {"lost_interests": "NULL"},
    "class_means": {"viewers": "NULL", "get_none": "NULL"},
}
_SETTINGS = (
    *("dataset", "preset", "recommenders", "tradeoffs", "divergences", "weights", "list_size", "depth"),
    *("min_rating", "min_user", "min_item", "split_by", "splits", "test_share", "seed", "sample", "tuning"),
    *("calibrate_on", "profile_weights", "half_life_days", "position_weights", "max_loss", "method"),
)
# Any other new setting does by default what 0.1.0 did.
_NEW_SETTINGS: dict[str, Any] = {"min_hit": 0.0, "repeats": "never", "goal": "feed", "keep_first_slot": False}
_NEW_OF_METHOD = {"unclassed": "drop", "filtering": "once"}
_OF_THE_ANSWER = ("goal", "keep_first_slot")


def _upgraded_grid(grid: dict[str, Any]) -> dict[str, Any]:
    return grid | _NEW_SETTINGS | {"method": grid["method"] | _NEW_OF_METHOD}


def upgraded_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """The content of a `run.json` as today's code expects it."""
    if "format" in stored:
        return stored
    return stored | {"format": 1, "grid": _upgraded_grid(stored["grid"])}


def upgraded_meta(stored: dict[str, Any]) -> dict[str, Any]:
    """Its calibrators let an unknown item compete for a position, and it counted and timed nothing."""
    if stored.get("format") != 1:
        return stored
    no_facts = {f"split {number}": None for number in range(1, stored["grid"]["splits"] + 1)}
    if "deployment" in stored:
        stored["deployment"]["constraint"] |= {name: _NEW_SETTINGS[name] for name in _OF_THE_ANSWER}
    return (
        no_facts
        | stored
        | {"grid": _upgraded_grid(stored["grid"]), "drop_unknown": False, "has_all_tables": False}
    )


def has_identity(
    manifest: dict[str, Any], grid: Grid, fingerprint: str, offer_digests: list[str], rows_keys: list[str]
) -> bool:
    """Whether the run with this `manifest` was made from these settings, data and candidates.

    Its identity cannot be made again if it covered the user's code, so its splits decide then.
    """
    grid = grid.changed(**{name: _NEW_SETTINGS[name] for name in _OF_THE_ANSWER})  # no call could name these
    if manifest["split_keys"] == rows_keys:  # so a k-core left the same rows as one pass
        grid = grid.changed(method={"filtering": "once"})
    if manifest["grid"].essence != grid.essence:
        return False
    has_own_models = any(one.algorithm == FROM_PYTHON for one in grid.entries)
    has_own_divergences = not {one.name for one in BUILT_IN}.issuperset(grid.divergences)
    if has_own_models or has_own_divergences or not manifest["identity"]:
        return bool(manifest["split_keys"] == rows_keys)
    essence = grid.essence
    settings = {name: value for name, value in essence.items() if name in _SETTINGS}
    settings["method"] = {
        name: value for name, value in essence["method"].items() if name not in _NEW_OF_METHOD
    }
    settings["recommenders"] = [
        {name: value for name, value in one.items() if name not in ("model", "order", "lists")}
        for one in essence["recommenders"]
    ]
    return bool(manifest["identity"] == digest(settings, fingerprint, offer_digests, []))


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
