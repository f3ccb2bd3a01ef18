import io
import json
import re

import pandas as pd
import pytest

import calibcore
from calibcore.storage.finding import find_folder
from tests import made_up
from tests.browser.driving import wait_until_finished
from tests.browser.looking import POINTS, click_point, go_back, shown, table


@pytest.mark.exhaustive
def test_the_constraint_picker_and_every_kind_of_file(base, visitor):
    visitor.open("ranking")
    visitor.type("Loss in %", 20)
    visitor.choose("Accuracy metric", "Recall")
    visitor.sees("loses at most 20% of recall")
    visitor.choose("Constraint", "Cut miscalibration by")
    chosen = base.deploy("recall", min_gain=0.25).configuration
    visitor.sees(re.compile("the highest recall that cuts .* by at least 25%"))
    assert b"\\toprule" in visitor.download("LaTeX")
    scores = pd.read_parquet(io.BytesIO(visitor.download("Parquet")))["score"]
    assert scores.tolist() == base.ranking()["score"].tolist()
    visitor.click("Use this configuration")
    visitor.shoot("deploy")
    assert json.loads(visitor.download("calibrator.json"))["settings"]["calibration"] == list(chosen[1:])
    visitor.page.get_by_role("dialog").get_by_label("Close").click()
    visitor.click("Heat tables")
    assert b"\\textbf" in visitor.download("LaTeX")

    visitor.go("Curves")
    visitor.reads(f"λ = {chosen.weight}.")
    assert visitor.download("LaTeX").startswith(b"% Needs")
    visitor.click("Figure")
    visitor.shoot("figure")
    for name, start in {"SVG": b"<svg", "PNG": b"\x89PNG", "PDF": b"%PDF"}.items():
        assert visitor.download(name).startswith(start)
    assert b'width="343"' in visitor.download("SVG", 1)[:300]
    visitor.page.keyboard.press("Escape")
    for view in ("Against λ", "Against position"):
        visitor.click(view)
        visitor.choose("Metric", "MACE" if view == "Against λ" else "MAP")
        shown(visitor)
        labels = visitor.page.locator(POINTS).evaluate_all("marks => marks.map(mark => mark.ariaLabel)")
        drawn = [float(label.rpartition(": ")[2]) for label in labels]
        downloaded = table(visitor.download("CSV"))["mace" if view == "Against λ" else "map"]
        assert drawn == pytest.approx(downloaded.tolist(), abs=1e-4)

    visitor.go("Ranking")
    visitor.click("Export")
    visitor.choose("Table", "lists")
    visitor.choose("λ", chosen.weight, "stMultiSelect")
    expected = base.table("lists", weight=chosen.weight)
    assert table(visitor.download("CSV"))["item"].tolist() == expected["item"].astype(int).tolist()


@pytest.mark.whole_system
def test_compare_within_and_across_runs(base, visitor):
    few = made_up.GRID | {"weights": [0.6], "recommenders": "svd", "tradeoffs": "LIN"}
    wider = calibcore.run("wider", **few)
    calibcore.run("reseeded", **few | {"seed": 3, "recommenders": "popularity"})
    visitor.open("compare?run=base&also=reseeded")
    visitor.sees("tested on different splits")
    visitor.choose("Also from the runs", "wider", "stMultiSelect")
    visitor.choose("Configurations", "wider: SVD · LIN · KL · λ = 0.6", "stMultiSelect")
    answer = base.deploy()
    third = ("svd", "LIN", "KL", 0.6)
    expected = calibcore.compare((base, answer.reference), (base, answer.configuration), (wider, third))
    assert table(visitor.download("CSV"))["p_holm"].tolist() == pytest.approx(expected["p_holm"].tolist())
    assert b"$^{***}$" in visitor.download("LaTeX")
    visitor.choose("Configuration", "wider: SVD · LIN · KL · λ = 0.6")
    user = table(visitor.download("CSV", 1))["user"][0]
    before = shown(visitor)
    visitor.click_first_row(1)
    visitor.sees("These figures are of split 1 alone")
    titles = visitor.page.locator("table.items td:nth-child(2)").all_inner_texts()
    lists = [base.user(user, answer.reference).after, wider.user(user, third).after]
    assert [title.splitlines()[0] for title in titles] == pd.concat(lists)["title"].tolist()
    go_back(visitor, "Compare")
    assert shown(visitor) == before


@pytest.mark.whole_system
def test_fairness_from_a_bin_to_a_user(base, visitor, tmp_path):
    visitor.open("fairness?aspect=Each+recommender&by=Inconsistency")
    visitor.sees("flattens inconsistency")
    users = base.table("users", recommender="ease", tradeoff="LIN", divergence="KL", weight=0)
    users = users.groupby("user")["miscalibration"].mean()
    inconsistency = base.table("profiles").groupby("user")["inconsistency"].mean()
    summary = table(visitor.download("CSV", 1)).set_index("series")
    assert summary.loc["EASE", "over_users"] == pytest.approx(users.corr(inconsistency), abs=1e-5)
    visitor.sees("(n = 32)")
    visitor.choose("Group users by", "region")
    visitor.sees("(n = 107)")
    visitor.page.locator(
        "path[aria-label*='region: north'][aria-label*='lists: Popularity'][aria-roledescription=circle]"
    ).click(force=True)
    visitor.page.wait_for_url(re.compile("under=Popularity"))
    before = shown(visitor)
    members = table(visitor.download("CSV", 2))["user"]
    assert len(members) == 107
    visitor.click_first_row(1)
    visitor.sees("percentile")
    assert "recommender=popularity" in visitor.page.url
    assert visitor.page.get_by_label("User id").input_value() == members[0]
    go_back(visitor, "Fairness")
    assert shown(visitor) == before

    plans = pd.DataFrame({"userId": range(1, 161), "plan": ["free"] * 130 + ["paid"] * 30})
    plans.to_csv(tmp_path / "plans.csv", index=False)
    visitor.click("User file")
    visitor.upload("Users' attributes", tmp_path / "plans.csv")
    visitor.page.keyboard.press("Escape")
    visitor.choose("Group users by", "plan")
    visitor.click("Genres")
    visitor.click("Groups")
    visitor.sees("(n = 130)")
    visitor.click("Gap by λ")
    assert table(visitor.download("CSV"))["weight"].tolist() == ["0.0", "0.3", "0.9", "CGR"]

    visitor.choose("Group users by", "Rating entropy")
    visitor.click("Run it without the cut")
    visitor.go("Curves")
    wait_until_finished(visitor)
    assert find_folder("base without cut").grid.min_rating == 0


@pytest.mark.whole_system
def test_from_a_point_of_a_reranker_without_a_divergence_to_its_users(films, visitor):
    calibcore.run("mmr", **made_up.GRID | {"tradeoffs": "LIN,MMR", "splits": 1, "recommenders": "ease"})
    visitor.open("curves?plot=Against+λ&metric=novelty")
    visitor.reads("in bits")
    click_point(visitor, tradeoff="MMR", weight="0.3")
    assert "tradeoff=MMR" in visitor.page.url
    assert "Divergence" not in visitor.text()
    visitor.choose("Set against", "EASE · LIN · KL · λ = 0.9")
    headings = visitor.page.get_by_role("heading", level=3).all_inner_texts()
    assert [text.replace("\u2060", "") for text in headings] == [
        "EASE · LIN · KL · λ = 0.9",
        "EASE · MMR · λ = 0.3",
    ]
    visitor.choose("Re-ranker", "LIN")
    visitor.sees("Divergence")
