"""Pages skip Vega-Lite's validation for speed, so it happens here."""

import re

import pandas as pd
import pytest

from calibcore.analysis import fairness
from calibcore.charts import curves, distributions, groups, protocol
from calibcore.charts.images import image, specification
from calibcore.charts.labels import Names
from calibcore.charts.lines import Lines, contenders
from calibcore.charts.printing import printed
from calibcore.experiment.configuration import Configuration
from calibcore.stats.groups import group_means, group_users


def test_every_chart_is_valid_vega_lite(base):
    results = base._results
    names = Names.of(base.grid.names)
    one = Configuration("ease", "LIN", "KL", "0.3")
    sizes = fairness.user_traits(results)["size"]
    values = fairness.user_values(results, {"0.0": one.uncalibrated, "0.3": one}, "mrmc")
    colours = groups.before_and_after(values)
    regions = group_users(fairness.user_attributes(results)["region"])
    lines = Lines.of(base.curves(), names, "recommender", {})
    positions = Lines.of(
        results.positions.query("weight == '0.3'"), names, "divergence", {"recommender": "svd"}
    )
    charts = [
        curves.trade_off_curves(
            lines.starring(base.deploy()), "map", "mrmc", log=True, pareto=True, limit=0.1
        ),
        curves.against_lambda(lines, "coverage"),
        curves.against_position(positions, "mace"),
        protocol.heat_table(base.ranking(), names, "cce", base.grid.divergences),
        protocol.score_intervals(base.ranking(), names),
        distributions.genre_bars(fairness.genre_shares(results, one)),
        distributions.histogram(sizes.to_numpy(), "Size", "Users", log=True),
        distributions.count_bars(sizes.value_counts(), "Size", "Users"),
        groups.group_curves(group_means(group_users(sizes), values), colours, "Size", "mrmc"),
        groups.group_curves(group_means(regions, values), colours, "Region", "mrmc"),
        groups.gap_bars(fairness.worst_and_best(group_means(regions, values), "mrmc"), "mrmc"),
    ]
    for chart in charts:
        (rows,) = chart.to_dict(validate=True)["datasets"].values()
        assert rows
        assert 'width="343"' in printed(specification(chart), "page", "svg").decode()[:300]


def test_an_axis_with_one_value_has_ticks_around_it():
    table = pd.DataFrame([("als", "LIN", "KL", "0.5", 0.25)], columns=[*Configuration._fields, "mrmc"])
    chart = curves.against_lambda(Lines.of(table, Names.of(["als"]), "recommender", {}), "mrmc")
    ticks = re.findall(r">([\d.]+)</text>", image(specification(chart), "svg").decode())
    assert {0, 1, 0.24, 0.26} <= set(map(float, ticks))


def test_the_pareto_front_by_hand():
    points = pd.DataFrame({"map": [0.1, 0.2, 0.3, 0.2, 0.1], "mrmc": [0.1, 0.3, 0.2, 0.15, 0.9]})
    assert curves.on_pareto_front(points, "map", "mrmc").tolist() == [True, False, True, True, False]


def test_every_reranker_has_one_line_whatever_divergences_it_takes():
    systems = [("LIN", "KL"), ("LIN", "HE"), ("exact", "TV"), ("exact", "JS"), ("MMR", "")]
    table = pd.DataFrame(
        [(recommender, *system, "0.5") for recommender in ("als", "svd") for system in systems],
        columns=Configuration._fields,
    )
    lines = Lines.of(table, Names.of(["als", "svd"]), "tradeoff", {"recommender": "svd", "divergence": "HE"})
    assert list(lines.series) == [("svd", "LIN", "HE"), ("svd", "exact", "TV"), ("svd", "MMR", "")]
    assert [label.split(" · ")[0] for label in lines.colours] == ["LIN", "exact", "MMR"]
    assert len(set(lines.colours.values())) == 3


def test_contenders_reach_a_quarter_of_the_best_accuracy():
    means = pd.DataFrame({"recommender": ["a", "a", "b", "c"], "map": [0.01, 0.4, 0.1, 0.09]})
    assert contenders(means) == ["a", "b"]


@pytest.mark.parametrize("name", ["constructor", "__proto__", "toString"])
def test_names_that_javascript_has_taken_are_drawn(name):
    genres = pd.DataFrame({"genre": [name, "Drama"], "target": 0.5, "before": 0.5, "after": 0.5})
    picture = image(specification(distributions.genre_bars(genres, before=name)), "svg").decode()
    assert picture.count('aria-roledescription="bar"') == 6


def test_a_chart_names_its_order_so_that_new_data_cannot_keep_the_old(base):
    ranking = base.ranking(recommender=["svd", "ease"])
    names = Names.of(base.grid.names)
    layer = specification(protocol.score_intervals(ranking, names))["layer"][0]
    systems = [names.system(*row) for row in ranking[["recommender", "tradeoff", "divergence"]].to_numpy()]
    assert layer["encoding"]["y"]["scale"]["domain"] == systems


def test_named_recommenders_get_colours_of_their_own():
    names = Names.of(["als", "svd", *(f"model {number}" for number in range(16))])
    assert len(set(names.colours.values())) == 18


def test_a_recommender_has_one_colour_in_every_run():
    one, other = Names.of(["svd", "mine", "als"]), Names.of(["als", "SVD"], warned=["als"])
    assert one.colours["als"] == other.colours["als"]
    assert len({one.colours[name] for name in one.labels}) == 3
    assert other.labels == {"als": "ALS ⚠", "SVD": "SVD (own)"}
