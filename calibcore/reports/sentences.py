"""A run's answers in plain sentences, the same on pages, in reports and on the command line."""

import pandas as pd

from calibcore.charts.labels import WARNING_MARK, Names, metric_in_prose
from calibcore.evaluation.deployment import FEWEST_TO_CHOOSE_ON
from calibcore.evaluation.names import SYSTEM
from calibcore.evaluation.uncertainty import CONFIDENCE
from calibcore.runs.deploying import Deployment
from calibcore.runs.results import Results

_MOST_NAMED = 4


def names_of(results: Results) -> Names:
    return Names.of(results.grid.names, results.warnings)


def listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _systems(rows: pd.DataFrame, names: Names) -> str:
    systems = [names.system(*row) for row in rows[SYSTEM].to_numpy()]
    return listed(
        systems[:_MOST_NAMED] + [f"{len(systems) - _MOST_NAMED} more"] * (len(systems) > _MOST_NAMED)
    )


def winner_name(ranking: pd.DataFrame, names: Names) -> str:
    return names.system(*ranking.iloc[0][SYSTEM]) if ranking["map"].iloc[0] > 0 else "No winner"


def winner(ranking: pd.DataFrame, names: Names) -> str:
    best, others = ranking.iloc[0], ranking.iloc[1:]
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
        text += (
            f", and cannot be told from {_systems(rivals, names)}."
            if len(rivals)
            else ", and is clearly ahead of every other."
        )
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
    share = f" ({(after - before) / abs(before):+.1%})" if before else ""
    return f"{metric_in_prose(metric)} goes from {before:.4f} to {after:.4f}{share}"


def deployment_effect(deployment: Deployment, names: Names) -> str:
    constraint, effects = deployment.constraint, deployment.effects
    if deployment.configuration == deployment.reference:
        return (
            "No calibration here is sure to keep the limit and do better, so keep the most accurate list "
            "as it is."
        )
    return (
        f"Against the most accurate uncalibrated list, {names[deployment.reference.recommender]}'s, "
        f"{_change(effects, deployment.calibration_metric)} and {_change(effects, constraint.metric)}."
    )


def deployment_basis(deployment: Deployment) -> str:
    constraint = deployment.constraint
    accuracy, calibration = metric_in_prose(constraint.metric), metric_in_prose(deployment.calibration_metric)
    if constraint.min_gain is None:
        goal = f"the lowest {calibration} that loses at most {100 * constraint.max_loss:g}% of {accuracy}"
    else:
        goal = f"the highest {accuracy} that cuts {calibration} by at least {100 * constraint.min_gain:g}%"
    if deployment.basis == "confidence bound":
        return (
            f"It is {goal}, with {CONFIDENCE:.0%} confidence. It was chosen on {deployment.n_choosing:,} "
            f"users; its effects are measured on the other {deployment.n_checking:,}."
        )
    why = (
        "The run is unfinished"
        if deployment.basis == "unfinished run"
        else f"There are too few users to tell (it takes {2 * FEWEST_TO_CHOOSE_ON})"
    )
    return (
        f"It is {goal} on these {deployment.n_choosing:,} users. {why}, so this is no promise for other "
        "users."
    )


def deployment(chosen: Deployment, names: Names) -> str:
    lines = (
        f"Deploy: {names.configuration(*chosen.configuration)}",
        deployment_effect(chosen, names),
        deployment_basis(chosen),
    )
    return "\n".join(lines)


def caveats(results: Results) -> list[str]:
    """Whatever a reader must know before trusting the run's figures."""
    names, grid, notes = names_of(results), results.grid, []
    if not results.is_complete:
        done = len(results.per_split.groupby(["split", "recommender"]))
        total = len(grid.names) * len(grid.split_numbers)
        notes.append(
            f"Partial results: {done} of {total} recommenders × splits are measured, so rankings may still "
            "change."
        )
    if grid.sample:
        notes.append(f"Measured on a sample of {grid.sample:,} users.")
    return notes + [f"{names[name]} failed and is left out: {why}" for name, why in results.failures.items()]


def recommender_notes(results: Results) -> list[str]:
    names, plain = names_of(results), Names.of(results.grid.names)
    warnings = "; ".join(f"{plain[name]}: {text}" for name, text in results.warnings.items())
    noted = results.fits[results.fits["note"] != ""]
    notes = [f"{names[fit.recommender]}, split {fit.split}: {fit.note}" for fit in noted.itertuples()]
    return [f"{WARNING_MARK} {warnings}."] * bool(warnings) + notes


def users_measured(results: Results) -> str:
    counts = results.profiles.groupby("left_out").size()
    per_split = results.measured.groupby("split").size()
    span = f"{per_split.min():,}" + f" to {per_split.max():,}" * int(per_split.max() > per_split.min())
    left_out = listed([f"{count / len(per_split):,.0f} ({reason})" for reason, count in counts.items()])
    return f"{span} user{'s' * int(per_split.max() > 1)} measured" + (
        f"; left out of a split: {left_out}" if left_out else ""
    )


def personal_weights(results: Results, names: list[str]) -> str:
    """The values that VAR and CGR took."""
    taken = {name: results.measured[name.lower()] for name in names}
    spans = [
        f"{name} ran from {each.min():.3f} to {each.max():.3f} (median {each.median():.3f})"
        for name, each in taken.items()
    ]
    return f"Here {listed(spans)}."


def footnotes(results: Results) -> list[str]:
    return [*caveats(results), *recommender_notes(results)]
