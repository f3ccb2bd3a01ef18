"""What the answers claim, and that they are answers to what was asked."""

import html
import importlib
import io
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import calibcore
from calibcore.analysis import fairness
from calibcore.calibration.divergences import DIVERGENCES
from calibcore.experiment.configuration import Configuration
from calibcore.reports import sentences
from calibcore.storage.finding import find_folder
from tests import made_up
from tests.plain import ONE_SYSTEM

SMALL = made_up.GRID | ONE_SYSTEM | {"recommenders": None}


def test_a_miss_on_the_other_half_is_said_first_and_nothing_is_promised(base):
    chosen, names = base.deploy(), sentences.names_of(base._results)
    for after, is_missed in ((0.1905, False), (0.1876, True)):
        effects = chosen.effects.set_index("metric")
        effects.loc["map", ["before", "after"]] = 0.2, after
        text = sentences.deployment(replace(chosen, effects=effects.reset_index(), unproven_gain=None), names)
        assert text.startswith("This choice misses the limit on the 80 users") == is_missed
        assert ("MAP changes by -6.2%, against a loss of at most 5%" in text) == is_missed
        assert ("95% confidence" in text) != is_missed


def test_with_one_genre_no_accuracy_is_given_up():
    ratings, items = made_up.films()
    calibcore.add_dataset("films", ratings, items.assign(genres="Drama"))
    for name, sample in (("all", None), ("few", 40)):
        chosen = calibcore.run(name, sample=sample, **made_up.GRID).deploy(max_loss=0.5)
        assert chosen.configuration == chosen.reference


def test_too_few_users_for_a_useful_choice_are_named(films, cli):
    run = calibcore.run("few", **made_up.GRID | {"recommenders": "ease", "sample": 62, "splits": 1})
    chosen = run.deploy(max_loss=0.01)
    assert (chosen.basis, chosen.unproven_gain > 0.1) == ("confidence bound", True)
    assert "too few users for a useful choice" in cli("deploy", "few", "--max-loss", 0.01)[1]
    assert "too few users" not in cli("deploy", "few", "--max-loss", 0.9)[1]


@pytest.mark.whole_system
def test_any_weight_is_exported_as_a_run_with_it_would_be(base, cli):
    direct = calibcore.run("direct", **made_up.GRID | {"weights": [0.3, 0.48]})
    for table in ("ranking", "curves", "positions", "genres", "users", "lists"):
        for weight in (0.48, [0.3, 0.48]):
            found, expected = (one.table(table, weight=weight, divergence="HE") for one in (base, direct))
            by = [
                name
                for name in expected
                if name in (*Configuration._fields, "split", "user", "position", "genre")
            ]
            found, expected = (one.sort_values(by, ignore_index=True) for one in (found, expected))
            pd.testing.assert_frame_equal(found, expected, rtol=1e-4, atol=1e-6)
    printed = cli("export", "base", "--table", "users", "--weight", "0.48", "--user", "3")[1]
    assert len(pd.read_csv(io.StringIO(printed))) == 18 * 2
    narrow = {"weight": 0.48, "recommender": "ease", "max_loss": 0.5}
    assert base.deploy(**narrow).configuration == direct.deploy(**narrow).configuration
    assert base.deploy(**narrow).configuration.weight == "0.48"


def test_the_reports_charts_are_at_the_weight_to_deploy(base, tmp_path):
    chosen = base.deploy().configuration
    assert chosen.weight not in base.grid.weights
    base.report(tmp_path / "report.html")
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    assert f"Genres under {sentences.names_of(base._results).configuration(*chosen)}</h3>" in page
    genres = made_up.films()[1].astype({"item": str}).set_index("item")["genres"].str.get_dummies()
    listed = genres.div(genres.sum(axis=1), axis=0).loc[base.table("lists", **chosen._asdict())["item"]]
    drawn = fairness.genre_shares(base._results, chosen).set_index("genre")["after"]
    assert drawn.to_dict() == pytest.approx(listed.mean().to_dict())


def test_weights_from_arithmetic_have_their_plain_names(films):
    run = calibcore.run("even", **SMALL | {"recommenders": "ease", "weights": np.linspace(0, 1, 11)})
    assert run.grid.weights == tuple(f"{tenth / 10}" for tenth in range(11))
    assert run.curves(weight=0.3).equals(run.curves(weight=0.1 + 0.2))
    assert run.curves(weight=0.3).equals(run.curves().iloc[[3]].reset_index(drop=True))


def test_the_preset_in_a_downloaded_file_can_be_edited(base, tmp_path):
    path = tmp_path / "grid.toml"
    path.write_text(base.grid.to_toml().replace('"standard"', '"paper"'))
    assert calibcore.Grid.from_toml(path).method == calibcore.Grid.of({"preset": "paper"}).method
    whole = "\n".join(f"{name} = {value!r}" for name, value in base.grid.method if name != "unclassed")
    path.write_text(f"{path.read_text()}\n[method]\n{whole}")
    with pytest.raises(calibcore.InputError, match="undoes all of that preset"):
        calibcore.Grid.from_toml(path)


def test_a_changed_method_is_not_called_the_preset(films, cli):
    options = ["--dataset", "films", "--recommenders", "ease", "--splits", 1, "--preset", "paper"]
    assert "films, paper preset," in cli("run", "--name", "same", *options)[1]
    output = cli("run", "--name", "other", *options, "--method", "mrmc=KL")[1]
    assert ("changed method (paper with mrmc = KL)" in output, "paper preset" in output) == (True, False)


MODEL = """
import numpy as np
import knobs

FAIL_AT = []


class Counting:
    def fit(self, train):
        self.counts = train["item"].value_counts()
        assert len(FAIL_AT) < 1 or self.counts.iloc[:5].tolist() != FAIL_AT[0]

    def score(self, users, items):
        return SIGN * knobs.SIGN * np.tile(self.counts[items], (len(users), 1))


SIGN = 1
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / "counting.py").write_text(MODEL)
    (tmp_path / "knobs.py").write_text("SIGN = 1")
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("counting")
    del sys.modules["counting"], sys.modules["knobs"]


@pytest.mark.processes
@pytest.mark.whole_system
def test_a_model_that_reads_a_changed_global_gets_no_old_answer(films, module):
    def run(name):
        return calibcore.run(name, models={"mine": module.Counting()}, workers=1, **SMALL | {"splits": 1})

    first = run("own")
    assert run("own").file == first.file
    module.SIGN = -1
    with pytest.raises(calibcore.InputError, match="mine returned other scores"):
        run("own")
    assert run("reversed").curves()["map"][0] < first.curves()["map"][0] / 5
    module.knobs.SIGN = -1
    assert run("own").file == first.file


def test_an_unfinished_run_of_a_model_that_has_changed_is_measured_again(films, module, tmp_path):
    second = pd.read_csv(calibcore.split(tmp_path / "splits", **SMALL)[3])
    module.FAIL_AT.append(second["item"].value_counts().iloc[:5].tolist())
    with pytest.raises(calibcore.RunError):
        calibcore.run("own", models={"mine": module.Counting()}, **SMALL)
    assert any(find_folder("own").path.glob("parts/fits/*"))
    module.FAIL_AT.clear()
    module.SIGN = -1
    resumed, fresh = (
        calibcore.run(name, models={"mine": module.Counting()}, **SMALL) for name in ("own", "fresh")
    )
    pd.testing.assert_frame_equal(resumed.table("users"), fresh.table("users"))


POWER = 2


def powered(p, q):
    return abs(p - q) ** POWER


def test_a_divergence_that_reads_a_changed_global_gets_no_old_answer(films, monkeypatch):
    monkeypatch.setitem(DIVERGENCES, "Power", None)
    settings = SMALL | {"recommenders": "ease", "divergences": "Power"}
    calibcore.add_divergence("Power", powered)
    first = calibcore.run("own", **settings)
    monkeypatch.setitem(globals(), "POWER", 1)
    calibcore.add_divergence("Power", powered)
    with pytest.raises(calibcore.InputError, match="other settings"):
        calibcore.run("own", **settings)
    with pytest.raises(calibcore.InputError, match="Define the divergence Power as it was"):
        first.table("lists")


def test_changing_one_answer_leaves_the_next_as_it_was(base):
    first = base.deploy(max_loss=0.2)
    means, effects = dict(first.means), first.effects.copy()
    first.means.clear()
    first.effects["after"] = -1.0
    second = base.deploy(max_loss=0.2)
    assert second.means == means
    assert second.effects.equals(effects)
