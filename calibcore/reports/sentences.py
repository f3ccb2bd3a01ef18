"""A run's answers in plain sentences, the same on pages, in reports and on the command line."""

import pandas as pd

from calibcore.analysis.choice import NO_HITS, Deployment
from calibcore.analysis.results import Results
from calibcore.charts.labels import Names, metric_in_prose
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.names import FIRST_HIT, SYSTEM
from calibcore.stats.constraint import FEWEST_TO_CHOOSE_ON
from calibcore.stats.uncertainty import CONFIDENCE

_MOST_NAMED = 4


def names_of(results: Results) -> Names:
    """The labels and colours of a run's recommenders."""
    return Names.of(results.grid.names, results.warnings)


def contender_name(results: Results, contender: tuple[Results, Configuration]) -> str:
    """Its name for readers, after the name of its run if that is not the run of `results`."""
    its_results, configuration = contender
    label = names_of(its_results).configuration(*configuration)
    return label if its_results.name == results.name else f"{its_results.name}: {label}"


def listed(parts: list[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _systems(rows: pd.DataFrame, names: Names) -> str:
    systems = [names.system(*row) for row in rows[SYSTEM].to_numpy()]
    return listed(
        systems[:_MOST_NAMED] + [f"{len(systems) - _MOST_NAMED} more"] * (len(systems) > _MOST_NAMED)
    )


def winner_name(ranking: pd.DataFrame, names: Names) -> str:
    """The best system's name, unless none has a hit."""
    return names.system(*ranking.iloc[0][SYSTEM]) if ranking["map"].iloc[0] > 0 else "No winner"


def winner(ranking: pd.DataFrame, names: Names) -> str:
    """The winner's score, and how sure its lead is."""
    best = ranking.iloc[0]
    others = ranking.iloc[1:]
    if best["map"] == 0:
        return "No list holds a test item, so the protocol cannot tell the systems apart."
    text = f"It has the lowest score of {len(ranking)} systems, {best['score']:.2f}, averaged over their λs."
    if others.empty:
        return f"It is the only system here. Its score is {best['score']:.2f}."
    if (others["rank"] == 1).any():
        text += f" It shares first place with {_systems(others[others['rank'] == 1], names)}."
    if "win_probability" in ranking:
        text += f" It wins in {best['win_probability']:.0%} of resamples of the users"
        rivals = others[others["ties_winner"]]
        n_unknown = others["gap_low"].isna().sum()
        if len(rivals):
            text += f", and cannot be told from {_systems(rivals, names)}."
        else:
            text += "." if n_unknown else ", and is clearly ahead of every other."
        if n_unknown:
            text += f" There are too few hits to bound its lead over {n_unknown} of the others."
    return text


def against_popularity(results: Results, ranking: pd.DataFrame) -> str | None:
    """A warning if simply recommending the most popular items is more accurate than the winner."""
    popularity = results.baselines().query("recommender == 'popularity'")["map"]
    accuracy = ranking["map"].iloc[0]
    if popularity.empty or accuracy >= popularity.iloc[0]:
        return None
    return (
        f"The winner is less accurate than recommending the most popular items: its MAP is {accuracy:.4f}, "
        f"and uncalibrated popularity's is {popularity.iloc[0]:.4f}."
    )


def _change(effects: pd.DataFrame, metric: str) -> str:
    before, after = effects.set_index("metric").loc[metric, ["before", "after"]]
    share = f" ({(after - before) / abs(before):+z.1%})" if before else ""
    return f"{metric_in_prose(metric)} goes from {before:.4f} to {after:.4f}{share}"


def deployment_name(deployment: Deployment, names: Names) -> str:
    """The configuration's name, unless there is nothing to deploy."""
    return names.configuration(*deployment.configuration) if deployment.has_hits else "Nothing"


def deployment_warning(deployment: Deployment) -> str | None:
    """What must be read before the configuration itself."""
    constraint = deployment.constraint
    calibration = metric_in_prose(deployment.calibration_metric)
    if deployment.has_hits and deployment.basis == "confidence bound" and deployment.misses_limit:
        if constraint.min_gain is None:
            metric = deployment.most_lost
            limit = f"a loss of at most {100 * constraint.max_loss:g}%"
        else:
            metric = deployment.calibration_metric
            limit = f"a cut of at least {100 * constraint.min_gain:g}%"
        return (
            f"This choice misses the limit on the {deployment.n_checking:,} users who took no part in it: "
            f"{metric_in_prose(metric)} changes by {deployment.change(metric):+z.1%}, against {limit}. Ask "
            "for a stricter limit than you need, or measure more users."
        )
    if deployment.unproven_gain:
        return (
            "There are too few users for a useful choice. By their means, another configuration would cut "
            f"{calibration} by {deployment.unproven_gain:.0%} within the limit, but "
            f"{deployment.n_choosing:,} users cannot vouch for that. Measure more users, or widen the limit."
        )
    return None


def deployment_effect(deployment: Deployment, names: Names) -> str:
    """What the configuration changes against the uncalibrated list."""
    constraint = deployment.constraint
    effects = deployment.effects
    if not deployment.has_hits:
        return NO_HITS
    if deployment.configuration == deployment.reference:
        return (
            "No calibration here is sure to keep the limit and do better, so keep the most accurate list "
            "as it is."
        )
    metrics = [deployment.calibration_metric, constraint.metric, FIRST_HIT]
    changes = [_change(effects, metric) for metric in metrics if metric in set(effects["metric"])]
    reference = names[deployment.reference.recommender]
    return f"Against the most accurate uncalibrated list, {reference}'s, {listed(changes)}."


def deployment_basis(deployment: Deployment) -> str:
    """How the configuration was chosen, and what that promises."""
    constraint = deployment.constraint
    n_choosing = deployment.n_choosing
    accuracy = " and of ".join(map(metric_in_prose, constraint.limited))
    calibration = metric_in_prose(deployment.calibration_metric)
    if constraint.min_gain is None:
        goal = f"the lowest {calibration} that loses at most {100 * constraint.max_loss:g}% of {accuracy}"
    else:
        goal = f"the highest {accuracy} that cuts {calibration} by at least {100 * constraint.min_gain:g}%"
    if deployment.basis == "confidence bound":
        if not deployment.has_hits:
            return ""
        measured = f"its effects are measured on the other {deployment.n_checking:,}"
        if deployment.misses_limit:
            return f"It was {goal} on the {n_choosing:,} users that it was chosen on; {measured}."
        promise = f"It is {goal}, with {CONFIDENCE:.0%} confidence."
        return f"{promise} It was chosen on {n_choosing:,} users; {measured}."
    why = (
        "The run is unfinished"
        if deployment.basis == "unfinished run"
        else f"There are too few users to tell (it takes {2 * FEWEST_TO_CHOOSE_ON})"
    )
    if not deployment.has_hits:
        return f"{why}."
    return f"It is {goal} on these {n_choosing:,} users. {why}, so this is no promise for other users."


def deployment(chosen: Deployment, names: Names) -> str:
    """The whole answer as lines for a terminal, with any warning first."""
    lines = (
        deployment_warning(chosen),
        f"Deploy: {deployment_name(chosen, names)}",
        deployment_effect(chosen, names),
        deployment_basis(chosen),
    )
    return "\n".join(filter(None, lines))


def personal_lambdas(results: Results, names: list[str]) -> str:
    """The values that the personal λs took, for those that are stored with the profiles."""
    taken = {name: results.measured[name.lower()] for name in names if name.lower() in results.measured}
    spans = [
        f"{name} ran from {each.min():.3f} to {each.max():.3f} (median {each.median():.3f})"
        for name, each in taken.items()
    ]
    return f"Here {listed(spans)}." if spans else ""
