"""The last stage: bootstrap replicates, the configuration to deploy, and the one file that holds it all."""

from collections.abc import Callable, Sequence

import numpy as np

from calibcore.analysis.choice import deploy
from calibcore.analysis.extra_metrics import store_extra_metrics
from calibcore.analysis.lists import user_metrics
from calibcore.analysis.resampling import resample_stored
from calibcore.analysis.results import Results
from calibcore.engine.completeness import RESULTS, discard_incomplete
from calibcore.engine.executors import on_one_core
from calibcore.errors import PARTS_KEPT, RunError
from calibcore.experiment.grid import Grid
from calibcore.metrics.names import ACCURACY_METRICS, PROTOCOL_METRICS
from calibcore.stats.constraint import Constraint
from calibcore.storage.folder import RunFolder
from calibcore.storage.sealing import sealing
from calibcore.storage.store import Store, lists

_SHARE_OF_A_BOOTSTRAP = 0.15
_SHARE_OF_SEALING = 0.5


def finish(folder: RunFolder, store: Store, on_step: Callable[[float], None]) -> None:
    """`on_step` is told the share done since its last call."""
    results = Results(folder, is_complete=True, heartbeat=lambda: on_step(0.0))
    # Sealing has the other cores, on which idle BLAS threads would only spin.
    with on_one_core(), sealing(store, lambda share: on_step(share * _SHARE_OF_SEALING)) as copy_parts:
        if not results.means.empty:
            if not results.grid.is_audit:
                _add_replicates(results, on_step)
                copy_parts()
                _write_deployment(results)
                on_step(1 - 2 * _SHARE_OF_A_BOOTSTRAP - _SHARE_OF_SEALING)
            store_extra_metrics(results, f"{RESULTS}-metrics")
        require_complete(store, folder.grid)


def require_complete(store: Store, grid: Grid) -> None:
    """Raise RunError if a part is missing, so that no incomplete run is sealed."""
    if not discard_incomplete(store, grid):
        raise RunError(f"Some of the run's files went missing while it was under way. {PARTS_KEPT}")


def _add_replicates(results: Results, on_step: Callable[[float], None]) -> None:
    metrics = Constraint.of(results.grid).compared(results.grid.method.mrmc == "own")
    _write_replicates(results, "all", (*PROTOCOL_METRICS, "miscalibration"))
    on_step(_SHARE_OF_A_BOOTSTRAP)
    _write_replicates(results, "choosing", list(dict.fromkeys([*metrics, *ACCURACY_METRICS, "mrmc"])))
    on_step(_SHARE_OF_A_BOOTSTRAP)


def _write_deployment(results: Results) -> None:
    """At a λ between the grid's, each user's metrics are kept too, or every page would re-rank them all."""
    chosen = deploy(results)
    results.store.write_meta(RESULTS, deployment=chosen.stored())
    if results.key(chosen.configuration) is None:
        results.store.write("deployed_metrics", "all", **user_metrics(results, chosen.configuration))


def _write_replicates(results: Results, name: str, metrics: Sequence[str]) -> None:
    n_keys = results.grid.n_keys
    for metric, means in resample_stored(results, name, metrics).items():
        column = lists(np.arange(n_keys + 1) * len(means), means.T.ravel())
        results.store.write(
            "replicates",
            f"{name}-{metric}",
            users=name,
            metric=metric,
            configuration_key=np.arange(n_keys),
            means=column,
        )
