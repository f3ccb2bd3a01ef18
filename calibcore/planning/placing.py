"""Whether a run's local workers are threads or processes. The results are the same."""

from calibcore.caching import is_compiled
from calibcore.experiment.entries import FROM_PYTHON
from calibcore.experiment.grid import Grid
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.rerankers import greedy
from calibcore.storage.manifest import Work

# A thread cannot be stopped, so a command that is cancelled ends only once its units have.
_LONGEST_SECONDS = 5


def suits_threads(grid: Grid, work: Work | None) -> bool:
    """Processes take seconds to start, which is most of a short run, and built-in kernels release the GIL.

    Processes are for long units, for users' code, which may hold the GIL or crash, and for a first run,
    since one process compiles only one kernel at a time.
    """
    algorithms = {one.algorithm for one in grid.entries}
    return (
        work is not None
        and max([work.reranking, *work.fits.values()]) <= _LONGEST_SECONDS
        and FROM_PYTHON not in algorithms
        and not any(ALGORITHMS[name].needs_process for name in algorithms & ALGORITHMS.keys())
        and not any(variant.is_own for variant in grid.variants.values())
        and is_compiled(greedy.select)
    )
