import atexit
import gc
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from calibcore.engine.executors import local_workers, open_executor
from tests import made_up
from tests.browser.driving import chromium, chromium_path

# Set before numba is imported: its cache does not notice every change to a kernel's inputs.
if "CALIBCORE_TEST_CACHE" not in os.environ:
    os.environ["CALIBCORE_TEST_CACHE"] = tempfile.mkdtemp(prefix="calibcore-numba-")
    atexit.register(shutil.rmtree, os.environ["CALIBCORE_TEST_CACHE"], ignore_errors=True)
os.environ["NUMBA_CACHE_DIR"] = os.environ["CALIBCORE_TEST_CACHE"]


# numba and pandas keep millions of objects alive, and the collector would walk them all again and again.
gc.set_threshold(100_000)


def pytest_runtest_setup(item):
    if item.get_closest_marker("whole_system") and not os.environ.get("CI"):
        pytest.skip("a slow check of the whole system; set CI=true to run it")
    if item.get_closest_marker("exhaustive") and not os.environ.get("CALIBCORE_EXHAUSTIVE"):
        pytest.skip("one of the longest checks; `.ci/run --all` or CALIBCORE_EXHAUSTIVE=1 runs it")


@pytest.fixture(autouse=True)
def without_worker_processes(request, monkeypatch):
    """Starting workers takes longer than most tests' runs. Commands, pages and marked tests use real ones."""

    @contextmanager
    def one_thread(workers):
        local_workers(workers)
        with ThreadPoolExecutor(1) as executor:
            yield executor, lambda: 1

    def open_here(workers, scheduler):
        return open_executor(workers, scheduler) if scheduler else one_thread(workers)

    if not request.node.get_closest_marker("processes"):
        monkeypatch.setattr("calibcore.engine.coordinator.open_executor", open_here)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty workspace."""
    monkeypatch.setenv("CALIBCORE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def films():
    """The name of a made-up dataset in the workspace."""
    import calibcore

    return calibcore.add_dataset("films", *made_up.films())


@pytest.fixture(scope="session")
def prepared_home(tmp_path_factory):
    import calibcore

    path = tmp_path_factory.mktemp("prepared")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CALIBCORE_HOME", str(path))
        calibcore.add_dataset("films", *made_up.films(), users=made_up.viewers())
        calibcore.run("base", **made_up.GRID)
    return path


@pytest.fixture
def base(prepared_home, home):
    """A finished run of `made_up.GRID`, in a workspace that the test may change."""
    import calibcore

    shutil.copytree(prepared_home, home, dirs_exist_ok=True)
    return calibcore.open_run("base")


@pytest.fixture(scope="session")
def home_with_study(tmp_path_factory):
    import calibcore

    path = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CALIBCORE_HOME", str(path))
        for seed, name in enumerate(made_up.STUDY["dataset"]):
            calibcore.add_dataset(name, *made_up.films(seed=seed))
        calibcore.study("paper", **made_up.STUDY)
    return path


@pytest.fixture
def study(home_with_study, home):
    """A finished study of `made_up.STUDY`, in a workspace that the test may change."""
    import calibcore

    shutil.copytree(home_with_study, home, dirs_exist_ok=True)
    return calibcore.open_study("paper")


@pytest.fixture(scope="session")
def needs_chromium():
    if not chromium_path():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "Chromium is not on PATH, nor named by $CHROMIUM"
        )


@pytest.fixture
def browser(needs_chromium):
    with chromium() as browser:
        yield browser


@pytest.fixture
def cli(capfd):
    """Run a command in this process; returns its exit code, output and messages."""
    from calibcore.cli import main

    def run(*words):
        capfd.readouterr()
        return main([str(word) for word in words]), *capfd.readouterr()

    return run
