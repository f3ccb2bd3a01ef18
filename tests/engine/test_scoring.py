"""Candidates that take long to find are found in parts, which outlive a stop."""

import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

import calibcore
from calibcore.engine.stages import scoring
from calibcore.recommenders import costs
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.storage.folder import named
from calibcore.storage.progress import FITTING, Tracker
from calibcore.storage.scoring import ScoringFolder
from calibcore.storage.store import Store
from tests import made_up

GRID = made_up.GRID | {"splits": 1, "tradeoffs": ["LIN"], "divergences": ["KL"], "weights": [0, 0.5]}
SHORT_PARTS = 3e-4  # seconds, which makes about eight parts of the made-up users
KILLED = f"""
import os
import calibcore
from calibcore.recommenders import costs
from calibcore.storage.scoring import ScoringFolder

costs.SECONDS_A_PART = {SHORT_PARTS}
write_top = ScoringFolder.write_top
written = []

def write_and_die(*arguments):
    written.append(write_top(*arguments))
    if len(written) == 3:
        os._exit(9)

ScoringFolder.write_top = write_and_die
calibcore.run("parted", **{GRID | {"recommenders": ["als"]}!r})
"""


def stored(name):
    store = Store(named(name).path)
    return [store.rows(table).to_pylist() for table in ("candidates", "fits", "user_metrics")]


def at_once(tmp_path, **settings):
    """In another workspace, so that nothing of it is reused."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CALIBCORE_HOME", str(tmp_path / "other"))
        calibcore.add_dataset("films", *made_up.films())
        calibcore.run("whole", **GRID | settings)
        return stored("whole")


def in_parts(monkeypatch):
    """Returns how often a model is fitted or a part is stored from here on."""
    monkeypatch.setattr(costs, "SECONDS_A_PART", SHORT_PARTS)
    calls = Counter()

    def count(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: calls.update([name]) or function(*arguments))

    count(ScoringFolder, "write_factors")
    count(ScoringFolder, "write_top")
    return calls


def stop_at_the_third_part(**settings):
    write_part = scoring.Scoring._write_part
    written = []

    def write_and_stop(*arguments):
        written.append(write_part(*arguments))
        if len(written) == 3:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(scoring.Scoring, "_write_part", write_and_stop)
        calibcore.run("parted", **GRID | settings)


@pytest.mark.parametrize(
    ("settings", "n_fits"),
    [
        ({"recommenders": ["als"], "preset": "paper"}, 1),
        ({"recommenders": ["svd"], "preset": "paper", "sample": 100}, 1),
        ({"recommenders": ["popularity"]}, 1),
        ({"recommenders": ["user-knn"]}, 0),
    ],
)
def test_a_resume_keeps_the_parts_and_equals_scoring_at_once(films, tmp_path, monkeypatch, settings, n_fits):
    expected = at_once(tmp_path, **settings)
    calls = in_parts(monkeypatch)
    parts = []
    write_top = ScoringFolder.write_top
    monkeypatch.setattr(
        ScoringFolder,
        "write_top",
        lambda self, rows, top: parts.append(rows[0]) or write_top(self, rows, top),
    )
    stop_at_the_third_part(**settings)
    calibcore.run("parted", **GRID | settings)
    assert len(parts) == len(set(parts)) > 3
    assert calls["write_factors"] == n_fits
    assert stored("parted") == expected


@pytest.mark.parametrize(("file", "n_fits"), [("items.parquet", 2), ("00000-*.parquet", 1)])
def test_a_damaged_file_is_made_again(films, tmp_path, monkeypatch, file, n_fits):
    expected = at_once(tmp_path, recommenders=["als"])
    calls = in_parts(monkeypatch)
    stop_at_the_third_part(recommenders=["als"])
    (path,) = named("parted").path.glob(f"parts/scoring-*/{file}")
    content = bytearray(path.read_bytes())
    content[1000:1008] = b"damaged!"
    path.write_bytes(content)
    calibcore.run("parted", **GRID | {"recommenders": ["als"]})
    assert calls["write_factors"] == n_fits
    assert stored("parted") == expected


def test_progress_moves_with_each_part_and_adds_up_after_a_resume(films, monkeypatch):
    in_parts(monkeypatch)
    stop_at_the_third_part(recommenders=["als"])
    steps = []
    add = Tracker.add

    def note(self, stage, seconds, skipped=False):
        steps.append((stage, seconds, skipped))
        add(self, stage, seconds, skipped)

    monkeypatch.setattr(Tracker, "add", note)
    calibcore.run("parted", **GRID | {"recommenders": ["als"]})
    (total,) = named("parted").manifest.estimated_work.fits.values()
    assert sum(seconds for stage, seconds, _ in steps if stage == FITTING) == pytest.approx(total)
    assert sum(stage == FITTING and seconds > 0 and not skipped for stage, seconds, skipped in steps) > 2


def test_a_fit_that_diverges_is_reported_from_parts_too(films, tmp_path, monkeypatch):
    settings = {"recommenders": [{"algorithm": "svd", "parameters": {"lr_all": 50}}, "ease"]}
    expected = at_once(tmp_path, **settings)
    calls = in_parts(monkeypatch)
    calibcore.run("parted", **GRID | settings)
    assert calls["write_top"] > 3
    assert stored("parted") == expected
    assert "diverged" in expected[1][0]["warning"]


def test_a_model_that_keeps_its_factors_to_itself_is_scored_at_once(films, tmp_path, monkeypatch):
    als = ALGORITHMS["als"]
    hiding = replace(als, fit=lambda *given, **named: replace(als.fit(*given, **named), factors=None))
    monkeypatch.setitem(ALGORITHMS, "als", hiding)
    expected = at_once(tmp_path, recommenders=["als"])
    calls = in_parts(monkeypatch)
    calibcore.run("parted", **GRID | {"recommenders": ["als"]})
    assert not calls
    assert stored("parted") == expected


@pytest.mark.processes
@pytest.mark.whole_system
def test_a_killed_run_keeps_its_model_and_candidates(films, tmp_path, monkeypatch):
    expected = at_once(tmp_path, recommenders=["als"])
    assert subprocess.run([sys.executable, "-c", KILLED], check=False).returncode == 9
    kept = {path.name for path in named("parted").path.glob("parts/scoring-*/0*.parquet")}
    calls = in_parts(monkeypatch)
    at_the_end = set()
    monkeypatch.setattr(
        ScoringFolder, "discard", lambda self: at_the_end.update(self._path.glob("0*.parquet"))
    )
    calibcore.run("parted", **GRID | {"recommenders": ["als"]})
    assert len(kept) == 3
    assert calls == {"write_top": len(at_the_end) - 3}
    assert stored("parted") == expected
