"""What a run's folder says of the run, in `run.json`."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

from calibcore.datasets.model import Feedback
from calibcore.errors import InputError
from calibcore.experiment.grid import Grid, in_plain_words
from calibcore.storage import format_1
from calibcore.storage.schema import FORMAT


@dataclass(frozen=True)
class Work:
    """Estimated CPU seconds of each kind of step, for one split."""

    splitting: float
    trials: dict[str, float]  # by recommender, all of its trials
    fits: dict[str, float]
    reranking: float  # for one recommender
    finishing: float  # for the whole run


class Keys(BaseModel):
    """Digests that are equal for equal work. A run from someone else's file has none."""

    identity: str | None = None  # of the settings, the data and any files of candidates
    split_keys: list[str] = []
    candidates_keys: list[dict[str, str]] = []  # for each split, by recommender
    fit_keys: list[dict[str, str]] = []  # likewise; equal where the shallower candidates begin the deeper


class Manifest(Keys):
    """A run's name, its settings and the keys of its work."""

    format: int = FORMAT
    name: str
    created: float
    grid: Grid
    feedback: Feedback = "ratings"
    work: Work | None = None

    @property
    def estimated_work(self) -> Work:
        """A recovered run has lost its estimate, so all of its steps weigh the same."""
        each = dict.fromkeys(self.grid.names, 1.0)
        trials = each if self.grid.tuning != "none" else dict.fromkeys(each, 0.0)
        return self.work or Work(splitting=1.0, trials=trials, fits=each, reranking=1.0, finishing=1.0)

    def is_of(self, grid: Grid, keys: Keys, content: tuple[str, list[str], list[str]]) -> bool:
        """Whether the run has these settings and keys.

        An older run's keys were made in another way, from `content`: the dataset's fingerprint, the digests
        of the files of candidates, and the keys of the splits' rows.
        """
        if self.format == FORMAT:
            return self.identity == keys.identity
        return format_1.has_identity(dict(self), grid, *content)

    @staticmethod
    def read(path: Path) -> "Manifest":
        """Raises InputError, with what is wrong, if the file cannot be used."""
        try:
            return _parsed(path.read_bytes())
        except FileNotFoundError:
            problem = "it is missing"
        except InputError as error:
            problem = str(error)
        except ValidationError as error:
            problem = in_plain_words(error).rstrip(".")
            if error.errors()[0]["type"] == "extra_forbidden":
                problem += ", so it may be from a newer calibcore"
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            problem = "it is cut short or garbled"
        raise InputError(f"Its {path.name} cannot be used: {problem[0].lower()}{problem[1:]}.")


@lru_cache(maxsize=4096)  # a page lists all runs several times, and checking a grid takes a millisecond
def _parsed(content: bytes) -> Manifest:
    stored = json.loads(content)
    if stored.get("format", 1) > FORMAT:
        raise InputError("it is from a newer calibcore")
    return Manifest.model_validate(format_1.upgraded_manifest(stored))
