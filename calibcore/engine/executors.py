"""Where units of work run: local threads or processes, or a Dask cluster. Each is an `Executor`."""

import gc
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import loky
import psutil
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from calibcore.errors import PARTS_KEPT, InputError, RunError
from calibcore.planning.machine import usable_cores

Pool = tuple[Executor, Callable[[], int]]  # and how many units it can run at this moment

# Every core already has a process, and one thread adds numbers in one order.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def local_workers(wanted: int | None) -> int:
    """The number of local workers: `wanted`, or one for each core."""
    if wanted is not None and not 1 <= wanted <= 1024:
        raise InputError(f"The number of workers is from 1 to 1024, not {wanted}.")
    return wanted or usable_cores()


def _start_worker(coordinator: int) -> None:
    """A coordinator that is killed cannot stop its workers, so each worker watches for that."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(coordinator)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    gc.set_threshold(50_000)  # loading numba makes many objects that last, and a unit makes few
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the coordinator's to handle
    tqdm.set_lock(threading.RLock())  # `implicit` uses tqdm, whose default lock would outlive a killed worker
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def open_executor(workers: int | None, scheduler: str | None) -> Iterator[Pool]:
    """Leaving stops unfinished units."""
    if scheduler:
        with _cluster(scheduler) as cluster:
            yield cluster
        return
    workers = local_workers(workers)
    executor = loky.ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    try:
        yield executor, lambda: workers
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def on_one_core() -> Iterator[Callable[[], object]]:
    """Keep BLAS and OpenMP to one thread. A new thread calls what is yielded, to do the same."""
    import scipy.linalg  # noqa: F401  # it brings a BLAS of its own, which can be limited only once it is loaded

    limit = partial(ThreadpoolController().limit, limits=1)
    with limit():
        yield limit


@contextmanager
def open_threads(workers: int | None) -> Iterator[Pool]:
    """Workers within this process. Leaving drops unfinished units; those that have begun run on unheeded."""
    workers = local_workers(workers)
    with on_one_core() as limit:
        executor = ThreadPoolExecutor(workers, initializer=limit)
        try:
            yield executor, lambda: workers
        finally:
            executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
        from distributed.comm import CommClosedError
    except ImportError:
        raise InputError('A scheduler needs Dask. Install it with: pip install "dask[distributed]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"There is no Dask scheduler at {address}. {error}") from None
    with client, warnings.catch_warnings():
        # Workers share no disk, so data travels with units.
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            # A batch queue starts its workers one by one, long after the run has begun.
            yield client.get_executor(pure=False), lambda: max(1, sum(client.nthreads().values()))
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise RunError(f"The Dask scheduler at {address} is gone. Start it again. {PARTS_KEPT}") from None
