"""Compare calibrated recommender systems, and ship the one that wins.

>>> import calibcore
>>> run = calibcore.run("svd and als", recommenders=["svd", "als"])
>>> run.ranking()
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from calibcore.installed import needing_more

if TYPE_CHECKING:
    from calibcore.api.data import add_dataset, split
    from calibcore.api.results import Run, compare, open_run, rank
    from calibcore.api.running import audit, run
    from calibcore.api.studies import Study, open_study, study
    from calibcore.calibration.divergences import add_divergence
    from calibcore.calibrator.calibrator import Calibrator
    from calibcore.errors import InputError, RunError
    from calibcore.experiment.grid import Grid
    from calibcore.metrics.own import add_metric

__all__ = [
    "Calibrator",
    "Grid",
    "InputError",
    "Run",
    "RunError",
    "Study",
    "add_dataset",
    "add_divergence",
    "add_metric",
    "audit",
    "compare",
    "open_run",
    "open_study",
    "rank",
    "run",
    "split",
    "study",
]
_HOMES = {
    "Calibrator": "calibrator.calibrator",
    "Grid": "experiment.grid",
    "InputError": "errors",
    "Run": "api.results",
    "RunError": "errors",
    "Study": "api.studies",
    "add_dataset": "api.data",
    "add_divergence": "calibration.divergences",
    "add_metric": "metrics.own",
    "audit": "api.running",
    "compare": "api.results",
    "open_run": "api.results",
    "open_study": "api.studies",
    "rank": "api.results",
    "run": "api.running",
    "split": "api.data",
    "study": "api.studies",
}


def __getattr__(name: str) -> Any:
    """Names load on first use, so that `--help` and a deployed Calibrator import only what they need."""
    if name not in __all__:
        raise AttributeError(f"module 'calibcore' has no attribute {name!r}")
    with needing_more(f"calibcore.{name}"):
        return getattr(import_module(f"calibcore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
