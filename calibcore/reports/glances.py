"""A run, a deployment, a user and a comparison at a glance, in the words of the pages."""

from collections.abc import Sequence

import pandas as pd

from calibcore.analysis.choice import Deployment, deploy
from calibcore.analysis.comparison import Comparison
from calibcore.analysis.findings import findings_of
from calibcore.analysis.results import Results
from calibcore.analysis.user import UserView
from calibcore.analysis.verdict import verdict_of
from calibcore.charts.labels import METRIC_LABELS, Names, heading
from calibcore.metrics.names import PROTOCOL_METRICS, SYSTEM
from calibcore.reports import caveats, plain_words, sentences
from calibcore.reports.display import Display
from calibcore.stats.paired import TESTS

_BEST_SYSTEMS = 5
_TOP_OF_A_LIST = 10


def of_run(results: Results) -> Display:
    """The verdict, the configuration to deploy and the best systems; or an audit's findings."""
    title = f"{'Audit' if results.grid.is_audit else 'Run'} “{results.name}”"
    if results.means.empty:
        return Display(title, [f"It has no results{'' if results.is_complete else ' yet'}."])
    names = sentences.names_of(results)
    opening = [caveats.summary(results), *caveats.opening(results)]
    if results.grid.is_audit:
        findings = findings_of(results)
        answers = [answer(findings[0]) for answer in plain_words.QUESTIONS.values()]
        means = pd.DataFrame([one.means for one in findings]).rename(columns=heading)
        means.insert(0, "Lists", [names.configuration(*one.configuration) for one in findings])
        return Display(title, [*opening, *(answers if len(findings) == 1 else ())], [means])
    verdict = verdict_of(results, deploy(results))
    answer = [
        f"{plain_words.headline(verdict)}. {plain_words.reason(verdict)}",
        sentences.deployment_warning(verdict.deployment),
        f"Deploy: {sentences.deployment_name(verdict.deployment, names)}",
        "The systems by the protocol's score, of which the lowest wins:",
    ]
    ranking = results.ranking()
    table = ranking[["rank", *PROTOCOL_METRICS, "score"]].rename(columns=heading)
    table.insert(1, "System", [names.system(*row) for row in ranking[SYSTEM].to_numpy()])
    return Display(title, [*opening, *answer], [table], _BEST_SYSTEMS)


def _differences(differences: pd.DataFrame, before: str, after: str) -> pd.DataFrame:
    ends = differences[["low", "high"]].to_numpy(float)
    columns = {
        "Metric": differences["metric"].map(heading),
        before: differences["before"].astype(float),
        after: differences["after"].astype(float),
        "Difference": differences["difference"].map("{:+z.4f}".format),
        "95% interval": [f"{low:+z.4f} to {high:+z.4f}" if pd.notna(low) else "–" for low, high in ends],
        "Users helped": differences["helped"].map("{:.0%}".format, na_action="ignore"),
        "Users hurt": differences["hurt"].map("{:.0%}".format, na_action="ignore"),
    }
    return pd.DataFrame(columns)


def of_deployment(deployment: Deployment, names: Names) -> Display:
    """The configuration, how it was chosen, and what it does to each metric."""
    about = [
        sentences.deployment_warning(deployment),
        sentences.deployment_effect(deployment, names),
        sentences.deployment_basis(deployment),
    ]
    effects = _differences(deployment.effects, "Before", "After")
    return Display(f"Deploy: {sentences.deployment_name(deployment, names)}", about, [effects])


def of_comparison(comparison: Comparison, labels: Sequence[str]) -> Display:
    """Each contender's paired differences from the first. `labels` name them all, from the first."""
    differences = comparison.differences
    table = _differences(differences, "First", "This one")
    table["p (Holm)"] = differences["p_holm"].map("{:.2g}".format, na_action="ignore")
    title = f"{labels[1]} against {labels[0]}"
    if len(labels) > 2:
        table.insert(0, "Configuration", [labels[at] for at in differences["contender"]])
        title = f"Against {labels[0]}"
    about = f"On the same {len(comparison.per_user[0]):,} users, by the {TESTS[comparison.test]}."
    return Display(title, [about, *comparison.notes], [table], len(table))


def of_user(view: UserView, title: str, is_served: bool) -> Display:
    """The user's figures and the top of their lists. Of served lists there is no other to show."""
    before, after = view.metrics.loc["before"], view.metrics.loc["after"]
    metrics = [name for name in ("map", "miscalibration", "mrmc", "mace") if name in view.metrics]
    figures = [
        f"{METRIC_LABELS[name]} {after[name]:.3f}" + ("" if is_served else f" (from {before[name]:.3f})")
        for name in metrics
    ]
    lists = {"Served list": view.after} if is_served else {"Before": view.before, "After": view.after}
    table = pd.DataFrame({name: _titles(one) for name, one in lists.items()}).rename_axis("#").reset_index()
    hits = "" if is_served else "✔ marks a held-out item."
    return Display(title, [f"{', '.join(figures)}.", hits], [table], _TOP_OF_A_LIST)


def _titles(listed: pd.DataFrame) -> pd.Series:
    titles = listed.set_index("position")["title"].map(str)
    return titles.mask(listed["hit"].to_numpy(), "✔ " + titles) if "hit" in listed else titles
