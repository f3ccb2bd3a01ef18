"""Servers on loopback that stand for the outside: a publisher of datasets, and a Dask cluster."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import HTTPServer

from distributed import Client


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def web_server(handler, tls=None):
    """Yield its address."""
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def dask_cluster(folder, n_workers):
    """Yield its address, and the processes of its scheduler and then its workers."""
    address, dask = f"tcp://127.0.0.1:{free_port()}", [sys.executable, "-m", "dask"]
    apart = os.environ | {"CALIBCORE_HOME": str(folder / "no shared disk"), "OPENBLAS_NUM_THREADS": "1"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder, "env": apart}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", address.rsplit(":")[-1]]]
    commands += [["worker", address, "--nthreads", "1", "--no-nanny"]] * n_workers
    processes = [subprocess.Popen([*dask, *words, *local], **quiet) for words in commands]
    try:
        with Client(address, timeout=60) as client:
            client.wait_for_workers(n_workers)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()
