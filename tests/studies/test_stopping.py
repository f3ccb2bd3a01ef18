"""Studies, stored lists and audits under kills and on a cluster. $CALIBCORE_KILLS counts the kills."""

import os
import random
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

import calibcore
from calibcore import workspace
from calibcore.storage.folder import all_folders
from calibcore.storage.removing import remove_run, remove_study
from calibcore.storage.studies import all_studies
from tests import made_up
from tests.browser.driving import ROOT
from tests.engine.test_resilience import is_alive, until
from tests.servers import dask_cluster

pytestmark = [pytest.mark.processes, pytest.mark.whole_system]


def study_with_own_reranker(**options):
    """Its lists are stored. Returns the tables that show whether it was disturbed."""

    def affinity(scores, classes, target, size, weight):
        return np.argsort(-((1 - weight) * scores + weight * classes @ target), kind="stable")[:size]

    settings = made_up.STUDY | {"dataset": "films", "list_size": 5, "depth": [20, 40], "tradeoffs": ["LIN"]}
    study = calibcore.study("own", rerankers={"affinity": affinity}, **settings, **options)
    return [study.table(name) for name in ("results", "users", "lists")]


def audit():
    history, items = made_up.films()
    lists = made_up.scores_for(history, per_user=6).drop(columns="score")
    run = calibcore.audit("served", history, lists.assign(rank=lists.groupby("user").cumcount() + 1), items)
    return [run.table(name) for name in ("curves", "users", "lists", "genres")]


def assert_same(tables, expected):
    for one, other in zip(tables, expected, strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


def clear():
    for study in all_studies():
        remove_study(study)
    for run in all_folders():
        remove_run(run)


def n_files():
    """A finished run counts for more than all of its parts, so that the count does not fall."""
    names = [name for _, _, names in os.walk(workspace.folder("runs")) for name in names]
    return sum(name.endswith(".parquet") for name in names) + 100 * names.count("run.duckdb")


@pytest.mark.parametrize(
    ("work", "n_runs"), [pytest.param(study_with_own_reranker, 2, marks=pytest.mark.exhaustive), (audit, 1)]
)
def test_every_resume_after_a_kill_gives_the_undisturbed_tables(films, work, n_runs):
    expected = work()
    moments = random.Random(0)
    for _ in range(int(os.environ.get("CALIBCORE_KILLS", "1"))):
        clear()
        script = f"from {__name__} import {work.__name__}; {work.__name__}()"
        process = psutil.Popen([sys.executable, "-c", script], cwd=ROOT, stderr=subprocess.DEVNULL)
        reached = 100 * moments.randrange(n_runs) + moments.randrange(1, 24)
        until(lambda reached=reached: n_files() >= reached)
        time.sleep(moments.uniform(0, 0.02))
        children = process.children(recursive=True)
        process.kill()
        process.wait()
        until(lambda children=children: not any(map(is_alive, children)), 20)
        assert {one.status().state for one in (*all_studies(), *all_folders())} <= {"interrupted", "finished"}
        assert_same(work(), expected)
        assert len(all_folders()) == n_runs and not list(workspace.folder("").rglob("*part*"))


@pytest.mark.exhaustive
def test_a_study_with_ones_own_reranker_is_the_same_on_a_cluster(films, tmp_path):
    expected = study_with_own_reranker()
    clear()
    with dask_cluster(tmp_path, n_workers=1) as (address, _):
        assert_same(study_with_own_reranker(scheduler=address), expected)
    assert "affinity" in set(expected[0]["tradeoff"])
