"""Which lists the Fairness page looks at, and how it groups users."""

from contextlib import suppress
from dataclasses import dataclass

import streamlit as st

from calibcore.analysis import fairness
from calibcore.analysis.results import Results
from calibcore.calibration.lambdas import NO_LAMBDA, lambda_name, lambda_order
from calibcore.charts.labels import METRIC_LABELS
from calibcore.datasets.importer.side_files import read_user_attributes
from calibcore.experiment.configuration import Configuration
from calibcore.stats.groups import MOST_BINS, Grouping, group_users
from calibcore.ui.access import is_read_only
from calibcore.ui.state import metrics, url
from calibcore.ui.state.contenders import can_show, takes_any_weight
from calibcore.ui.state.current import BY_RESULTS, CurrentRun
from calibcore.ui.widgets.choosing import pick_system, weights_held
from calibcore.ui.widgets.files import pick_file
from calibcore.ui.widgets.terms import TERMS
from calibcore.ui.widgets.text import showing_mistakes

remembered = st.cache_resource(max_entries=16, hash_funcs=BY_RESULTS, show_spinner="Reading all users")
values_of = remembered(fairness.weighted_values)


@dataclass(frozen=True)
class Groups:
    """Users in groups by a trait, and the metric that says how well each is served."""

    trait: str  # its label
    grouping: Grouping
    metric: str


def pick_configuration(run: CurrentRun, default: Configuration, with_weight: bool = True) -> Configuration:
    """Draw the choice of a system, and of a λ that the run holds, that is to deploy, or that a link names."""
    system = pick_system(run, run.results.means, default)
    weights = set(weights_held(run, system))
    if not weights or not with_weight:
        return Configuration(**system, weight=NO_LAMBDA)
    if takes_any_weight(run.results, system["recommender"], system["tradeoff"]):
        for text in (default.weight, *st.query_params.get_all("weight")):
            with suppress(ValueError):
                weights.add(lambda_name(text))
    options = sorted(weights, key=lambda_order)
    usual = default.weight if default.weight in weights else options[len(options) // 2]
    return Configuration(
        **system, weight=url.choice("λ", options, "weight", usual, help=TERMS["λ"], width=110)
    )


def each_recommender(
    run: CurrentRun, configuration: Configuration
) -> tuple[dict[str, Configuration], dict[str, str]]:
    """By label: each recommender that the filters keep, re-ranked as `configuration` is, and its colour."""
    kept = {*run.kept["recommender"], configuration.recommender}
    each = (configuration._replace(recommender=name) for name in run.results.recommenders if name in kept)
    series = {run.names[one.recommender]: one for one in each if can_show(run.results, one)}
    return series, run.names.colours_by_label([one.recommender for one in series.values()])


def pick_groups(results: Results) -> Groups:
    """Draw the choice of a metric, a trait and its bins."""
    metric = url.choice(
        "Metric", metrics.of_users(results), "of", "miscalibration", METRIC_LABELS.__getitem__, width=190
    )
    chooser = st.container(horizontal=True, vertical_alignment="bottom", width="content")
    more = None
    if not is_read_only():
        with st.popover("User file", icon=":material/upload_file:"), showing_mistakes():
            if path := pick_file(
                "Users' attributes", "user-file", "A user id, and a column for each attribute."
            ):
                more = fairness.user_attributes(results, read_user_attributes(path))
    traits = fairness.user_traits(results).rename(columns=fairness.TRAITS)
    table = fairness.side_by_side(traits, fairness.user_attributes(results) if more is None else more)
    with chooser:
        usual = fairness.TRAITS[fairness.telling_trait(results)]
        tip = "A trait of the profile, or an attribute in the data."
        trait = url.choice("Group users by", list(table), "by", usual, resets=["group"], width=220, help=tip)
        if not (grouping := group_users(table[trait])).is_numeric:
            return Groups(trait, grouping, metric)
        kind = url.segments("Bins of", ["Quantiles", "Equal width"], "binning")
        bins = url.number("Bins", "bins", fairness.usual_bins(len(table)), 2, MOST_BINS, width=120)
    return Groups(trait, group_users(table[trait], bins, kind == "Quantiles"), metric)
