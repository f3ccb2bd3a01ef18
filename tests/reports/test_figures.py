"""Figures for print, judged by what is in their files."""

import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import calibcore
from calibcore.charts import curves, distributions, groups
from calibcore.charts.images import scene, specification
from calibcore.charts.labels import Names
from calibcore.charts.lines import Lines
from calibcore.charts.printing import for_print, printed
from calibcore.reports import latex
from calibcore.reports.figures import FIGURES
from tests import tex

EASE = {"recommender": "ease", "tradeoff": "LIN", "divergence": "KL", "weight": 0.3}


def marks_of(node, kind):
    """The items of every mark of this kind, but for those of axes."""
    if node.get("marktype") == kind:
        return node["items"]
    return [
        one for part in node.get("items", ()) if part.get("role") != "axis" for one in marks_of(part, kind)
    ]


def grey(colour):
    return np.dot(list(bytes.fromhex(colour[1:])), [0.299, 0.587, 0.114])


@pytest.fixture
def eleven_rerankers():
    """A chart of lines that fan out from one point, as re-rankers do from the uncalibrated list."""
    rows = [
        (
            "als",
            f"Method {at}",
            "KL",
            str(step / 10),
            0.3 - step**2 * (at + 1) / 5000,
            1 - step * (12 - at) / 130,
        )
        for at in range(11)
        for step in range(11)
    ]
    table = pd.DataFrame(rows, columns=["recommender", "tradeoff", "divergence", "weight", "map", "mrmc"])
    lines = Lines.of(table, Names.of(["als"]), "tradeoff", {"divergence": "KL"}).starring(None)
    return specification(curves.trade_off_curves(lines, "map", "mrmc"))


@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_has_its_width_and_8_pt_text_that_is_all_on_the_page(base, name, tmp_path):
    assert base.plot(name).to_dict(validate=True)["datasets"]
    assert base.figure(name, tmp_path / "figure.pdf").endswith(".")
    page = tex.page_of(tmp_path / "figure.pdf")
    assert (page.width, page.font_sizes) == (240, {8})
    assert all(left >= 0 and right <= 240 and top >= -1 for _, left, top, right, _ in page.words)


def test_a_figure_fits_a_plain_article_with_its_caption(base, tmp_path):
    caption = base.figure("tradeoff", tmp_path / "curves.pdf", width="page", star=False)
    paper = tex.article(latex.figure("curves.pdf", caption=caption), tmp_path)
    assert tex.overfull_boxes(paper) == []
    text = "".join(tex.text_of(paper.with_suffix(".pdf")).split())
    assert all(part in text for part in ("λ=0", "0.9", "LIN", "LOG", "alineforeachre-ranker"))
    assert ("limit" in text, "star" in text) == (False, False)


def test_lines_differ_in_grey_as_their_legend_shows(eleven_rerankers):
    drawn = scene(for_print(eleven_rerankers, "column"))
    shapes = {item["fill"]: item["shape"] for item in marks_of(drawn, "symbol") if item["y"] > 0}
    dashes = {item["stroke"]: tuple(item["strokeDash"]) for item in marks_of(drawn, "line")}
    assert len({(shapes[colour], dashes[colour]) for colour in dashes}) == 11
    assert {item["fill"]: item["shape"] for item in marks_of(drawn, "symbol") if item["y"] < 0} == shapes
    assert {item["stroke"]: tuple(item["strokeDash"]) for item in marks_of(drawn, "rule")} == dashes
    assert max(map(grey, dashes)) < 130


def test_lambdas_stand_beside_their_own_points_and_no_words_overlap(eleven_rerankers, tmp_path):
    drawn = scene(for_print(eleven_rerankers, "column"))
    points = [item for item in marks_of(drawn, "symbol") if item["y"] > 0]
    (rows,) = eleven_rerankers["datasets"].values()
    lambdas = {(item["x"], item["y"]): row["lambda"] for item, row in zip(points, rows, strict=True)}
    labels = [item for item in marks_of(drawn, "text") if item["y"] > 0]
    assert {"λ = 0", "0.5", "1"} <= {item["text"] for item in labels}
    assert all(float(item["text"].split()[-1]) == lambdas[item["x"], item["y"]] for item in labels)
    (tmp_path / "figure.pdf").write_bytes(printed(eleven_rerankers))
    assert overlapping(tmp_path / "figure.pdf") == []


def overlapping(pdf):
    """A word's box is taller than its letters, so two may share two points of height."""
    return [
        (one[0], other[0])
        for one, other in combinations(tex.page_of(pdf).words, 2)
        if min(one[3], other[3]) > max(one[1], other[1]) + 0.1
        and min(one[4], other[4]) > max(one[2], other[2]) + 2
    ]


def test_numbers_over_narrow_bars_stand_upright(tmp_path):
    gaps = pd.DataFrame({"series": [f"{at / 12:.1f}{at}" for at in range(13)], "gap": 0.123})
    (tmp_path / "gaps.pdf").write_bytes(printed(specification(groups.gap_bars(gaps, "mrmc"))))
    assert [word[0] for word in tex.page_of(tmp_path / "gaps.pdf").words].count("0.123") == 13
    assert overlapping(tmp_path / "gaps.pdf") == []


def test_bars_differ_in_grey():
    genres = pd.DataFrame({"genre": ["Drama"], "target": 0.5, "before": 0.4, "after": 0.3})
    bars = marks_of(scene(for_print(specification(distributions.genre_bars(genres)), "column")), "rect")
    assert np.diff(sorted(grey(bar["fill"]) for bar in bars)).min() > 60


def test_a_plot_holds_the_points_of_the_tables(base):
    drawn = base.plot("lambda", metric="novelty", recommender="svd", divergence="HE").data
    table = base.curves(metrics="novelty", recommender="svd", divergence="HE")
    assert drawn["novelty"].tolist() == table["novelty"].tolist()
    assert set(drawn["series"]) == {"LIN", "LOG"}
    assert set(base.plot(lines="recommender").data["series"]) == {"SVD", "Popularity", "EASE"}
    assert set(base.plot("position", weight=0.45).data["weight"]) == {"0.45"}
    lifts = base.plot("groups", metric="popularity_lift", by="region", **EASE).data
    table = base.table("groups", metrics="popularity_lift", by="region", **EASE)
    assert lifts.loc[lifts["series"].str.endswith("0.3"), "mean"].tolist() == table["mean"].tolist()
    starred = base.plot().data.query("to_deploy")
    assert starred["weight"].tolist() == [base.deploy().configuration.weight]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("pie", {}, "no figure pie. Choose from tradeoff"),
        ("score", {"metric": "map"}, "no option metric"),
        ("tradeoff", {"x": "luck"}, "no metric luck"),
        ("tradeoff", {"x": "mrmc", "y": "mrmc"}, "both axes"),
        ("tradeoff", {"lines": "weight"}, "not for each weight"),
        ("tradeoff", {"recommender": "als"}, "no recommender als"),
        ("groups", {"by": "height"}, "grouped by height"),
        ("groups", {"metric": "coverage"}, "no user has a value"),
        ("score", {"width": "tiny"}, "column, page, wide"),
        ("score", {"width": float("nan")}, "column, page, wide"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(base, name, options, message, tmp_path):
    with pytest.raises(calibcore.InputError, match=message):
        base.figure(name, tmp_path / "figure.pdf", **options)
    assert not (tmp_path / "figure.pdf").exists()


def test_the_command_writes_the_figure_and_prints_its_caption(base, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, caption, notes = cli("figure", "base", "--no-star", "--lines", "divergence", "--width", "300")
    assert (status, "a line for each divergence" in caption, "star" in caption) == (0, True, False)
    assert all(note in notes for note in (*base.caveats, "base-tradeoff.pdf"))
    assert tex.page_of(tmp_path / "base-tradeoff.pdf").width == 300
    assert cli("figure", "base", "--figure", "lambda", "--metric", "map", "--output", "f.svg")[0] == 0
    words = " ".join(ElementTree.parse("f.svg").getroot().itertext())
    assert re.search("MAP .higher is better", words)
    assert "End it in .pdf" in cli("figure", "base", "--output", "f.jpg")[2]
