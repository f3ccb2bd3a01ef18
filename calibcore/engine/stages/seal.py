"""The last stage: bootstrap replicates, the configuration to deploy, and the one file that holds it all."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from calibcore.analysis.choice import calibration_metric, deploy
from calibcore.analysis.extra_metrics import measure
from calibcore.analysis.resampling import all_users, halves, resample
from calibcore.analysis.results import Results
from calibcore.engine.completeness import RESULTS, discard_incomplete
from calibcore.errors import PARTS_KEPT, RunError
from calibcore.experiment.grid import Grid
from calibcore.metrics.names import ACCURACY_METRICS, CONFIGURATION, PROTOCOL_METRICS
from calibcore.ragged import Array
from calibcore.storage import queries
from calibcore.storage.folder import RunFolder
from calibcore.storage.store import Store, lists

_SHARE_OF_A_BOOTSTRAP = 0.15
_SHARE_OF_SEALING = 0.5


def finish(folder: RunFolder, store: Store, on_step: Callable[[float], None]) -> None:
    """`on_step` is told the share done since its last call."""
    results = Results(folder, is_complete=True, heartbeat=lambda: on_step(0.0))
    if not results.means.empty:
        add_uncertainty(results, on_step)
        _write_extra_metrics(results)
    require_complete(store, folder.grid)
    store.seal(lambda share: on_step(share * _SHARE_OF_SEALING))


def require_complete(store: Store, grid: Grid) -> None:
    """Raise RunError if a part is missing, so that no incomplete run is sealed."""
    if not discard_incomplete(store, grid):
        raise RunError(f"Some of the run's files went missing while it was under way. {PARTS_KEPT}")


def add_uncertainty(results: Results, on_step: Callable[[float], None]) -> None:
    """Store the bootstrap's replicates, and the configuration to deploy that follows from them."""
    _write_replicates(results, "all", all_users(results), PROTOCOL_METRICS, on_step)
    metrics = (*ACCURACY_METRICS, calibration_metric(results.grid))
    _write_replicates(results, "choosing", halves(results)[0], metrics, on_step)
    results.store.write_meta(RESULTS, deployment=deploy(results).stored())
    on_step(1 - 2 * _SHARE_OF_A_BOOTSTRAP - _SHARE_OF_SEALING)


def _write_extra_metrics(results: Results) -> None:
    if results.grid.metrics:
        configurations = results.means[CONFIGURATION].reset_index()
        results.store.write("metric_means", "all", **measure(results, configurations, results.grid.metrics))


def _write_replicates(
    results: Results, name: str, users: Array, metrics: Sequence[str], on_step: Callable[[float], None]
) -> None:
    n_keys = len(results.grid.names) * len(results.grid.calibrations)

    def rows_of(first: int, last: int) -> pd.DataFrame:
        on_step(_SHARE_OF_A_BOOTSTRAP * ((first <= users) & (users <= last)).mean())
        return queries.metrics_of_users(results.store, metrics, first, last)

    for metric, means in resample(results, users, metrics, n_keys, rows_of).items():
        column = lists(np.arange(n_keys + 1) * len(means), means.T.ravel())
        results.store.write(
            "replicates",
            f"{name}-{metric}",
            users=name,
            metric=metric,
            configuration_key=np.arange(n_keys),
            means=column,
        )
