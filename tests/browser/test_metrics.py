"""More metrics on Compare and Fairness, and runs that measure only some things alike."""

import pytest

import calibcore
from tests import made_up


@pytest.mark.exhaustive
def test_from_popularity_bias_to_a_comparison_with_a_run_on_another_attribute(base, visitor):
    visitor.open("fairness")
    visitor.choose("Metric", "Popularity lift")
    visitor.reads("their popularity lift is")
    visitor.click("Popularity")
    visitor.reads("the most niche users get items that are")
    visitor.sees("Popularity lift (lower is better)")
    visitor.sees("Miscalibration (lower is better)")
    visitor.click("All recommenders")
    visitor.shoot("fairness-popularity", 1000)

    changes = {"recommenders": ["ease"], "calibrate_on": "country", "list_size": 5}
    calibcore.run("countries", **made_up.GRID | changes)
    both = "configurations=ease/LIN/KL/0.3&configurations=countries/ease/LIN/KL/0.9"
    visitor.open(f"compare?run=base&also=countries&{both}")
    visitor.reads("Every list is measured up to position 5.")
    visitor.choose("More metrics", "Diversity", "stMultiSelect")
    visitor.choose("More metrics", "Gini index", "stMultiSelect")
    visitor.choose("Test", "Wilcoxon signed-rank test")
    visitor.reads("MACE, MRMC, Miscalibration, Diversity.")
    visitor.shoot("compare-in-part", 1300)
    visitor.click_first_row(1)
    visitor.sees("percentile")
    assert "run=countries" in visitor.page.url
    assert "does not offer" not in visitor.text()
