"""What results look like in a terminal and in a notebook."""

import errno
import pickle
import re

import pandas as pd
import pytest

import calibcore
from calibcore.charts.images import image, specification
from tests import made_up

EASE = ("ease", "LIN", "KL", 0.3)
HOSTILE = "<img src=x> $a$"


def test_a_run_shows_its_answer_and_its_best_systems(base):
    lines = repr(base).splitlines()
    best = base.ranking().iloc[0]
    assert lines[0] == "Run “base”"
    assert repr(base.deploy()).splitlines()[0] in lines
    assert lines[-6].split()[-4:] == [f"{best[name]:.4f}" for name in ("map", "mace", "mrmc", "score")]
    assert lines[-1] == f"… and {len(base.ranking()) - 5} more"
    assert base._repr_html_().count("<tr") == 6


def test_a_deployment_shows_its_effects(base):
    chosen = base.deploy(max_loss=0.5)
    before, after = chosen.effects.set_index("metric").loc["ndcg", ["before", "after"]]
    (row,) = [line.split() for line in repr(chosen).splitlines() if line.startswith("nDCG")]
    assert row[1:3] == [f"{before:.4f}", f"{after:.4f}"]
    assert "at most 50% of MAP" in chosen._repr_html_()


def test_a_user_shows_both_lists_briefly(base):
    view = base.user("7", EASE)
    text = repr(view)
    rows = text.splitlines()[-10:]
    assert text.startswith("User 7 under EASE · LIN · KL · λ = 0.3, on split 1")
    assert len(text) < 1500
    assert all(row.endswith(title) for row, title in zip(rows, view.after["title"], strict=True))
    assert "".join(rows).count("✔") == view.before["hit"].sum() + view.after["hit"].sum()
    assert set(view.plot().data["genre"]) == set(view.genres["genre"])


def test_a_comparison_is_a_frame_that_shows_the_pages_table_until_it_is_changed(base):
    compared = calibcore.compare((base, ("ease", "LIN", "KL", 0)), (base, EASE))
    assert repr(compared).startswith("EASE · LIN · KL · λ = 0.3 against EASE, uncalibrated\nOn the same")
    assert "<th>p (Holm)</th>" in compared._repr_html_()
    assert repr(pickle.loads(pickle.dumps(compared))) == repr(compared)
    assert type(compared.query("metric == 'map'")) is pd.DataFrame
    compared["mine"] = 1
    assert "mine" in repr(compared)
    assert "<th>mine</th>" in compared._repr_html_()
    three = calibcore.compare((base, EASE), (base, ("svd", *EASE[1:])), (base, ("popularity", *EASE[1:])))
    assert repr(three).count("Popularity · LIN") == repr(three).count("SVD · LIN") == len(three) / 2


def test_a_comparison_says_what_it_cut_short_and_could_not_test(base):
    with pytest.warns(UserWarning, match="up to position 5"):
        compared = calibcore.compare(
            (base, EASE), (base, ("svd", *EASE[1:])), metrics="ndcg,gini", cutoff=5, test="wilcoxon"
        )
    lines = repr(compared).splitlines()
    assert ("Wilcoxon" in lines[1], "up to position 5" in lines[2]) == (True, True)
    assert (lines[-1].split()[0], lines[-1].split()[-4:]) == ("Gini", ["–"] * 4)


def test_users_text_stays_text():
    ratings, items = made_up.films(70)
    calibcore.add_dataset(HOSTILE, ratings, items.assign(title=HOSTILE + "\x1b[2J"))
    entries = [{"name": HOSTILE, "algorithm": "ease"}]
    run = calibcore.run(HOSTILE, **made_up.GRID | {"dataset": HOSTILE, "recommenders": entries, "splits": 1})
    one = (HOSTILE, *EASE[1:])
    for shown in (run, run.deploy(), run.user("7", one), calibcore.compare((run, one), (run, one))):
        page = shown._repr_html_()
        assert ("<img" in page, "&lt;img src=x&gt;" in page, "mathjax_ignore" in page) == (False, True, True)
        assert ("\x1b" in repr(shown), HOSTILE in repr(shown)) == (False, True)


def test_an_audit_shows_and_draws_nothing_of_accuracy():
    history, items = made_up.films(60)
    lists = made_up.scores_for(history, 10)
    audit = calibcore.audit("today", history, lists, items)
    assert repr(audit).startswith("Audit “today”")
    assert "Served list" in repr(audit.user("7"))
    assert "MAP" not in repr(audit) + repr(audit.user("7"))
    assert set(audit.user("7").plot().data["series"]) == {"Profile (target)", "Served list"}
    for name in ("genres", "groups", "position"):
        assert audit.plot(name).to_dict()["datasets"]
    for name, options in {"tradeoff": {}, "score": {}, "lambda": {}, "position": {"metric": "map"}}.items():
        with pytest.raises(calibcore.InputError, match=r"is an audit|has no λ"):
            audit.plot(name, **options)


def test_an_unfinished_run_says_so(films, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("calibcore.engine.coordinator.finish", full_disk)
    with pytest.raises(calibcore.RunError):
        calibcore.run("stopped", **made_up.GRID | {"recommenders": ["ease"], "splits": 1})
    run = calibcore.open_run("stopped")
    assert "Partial results" in repr(run)
    assert set(run.plot().data["series"]) == {"LIN", "LOG"}
    with pytest.raises(calibcore.InputError, match="when the run finishes"):
        run.plot("intervals")


def test_a_name_that_javascript_objects_have_is_drawn_in_a_notebook_too():
    ratings, items = made_up.films(70)
    calibcore.add_dataset(
        "films", ratings, items.assign(genres=items["genres"].str.replace("Drama", "constructor"))
    )
    entries = [{"name": "constructor", "algorithm": "popularity"}]
    run = calibcore.run("named", **made_up.GRID | {"recommenders": entries, "splits": 1})
    for chart in (run.plot(lines="recommender"), run.user("7").plot()):
        specs = chart.to_dict(), specification(chart)
        in_a_notebook, on_a_page = (re.sub(rb"clip\d+", b"", image(spec, "svg")) for spec in specs)
        assert b">constructor" in in_a_notebook
        assert in_a_notebook == on_a_page
