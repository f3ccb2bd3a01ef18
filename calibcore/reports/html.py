"""One self-contained HTML page for a run."""

import base64
from dataclasses import replace
from typing import Any

import altair as alt
import jinja2
import pandas as pd

from calibcore.analysis import fairness
from calibcore.analysis.choice import Deployment, deploy
from calibcore.analysis.extra_metrics import with_metrics
from calibcore.analysis.findings import findings_of
from calibcore.analysis.frontier import frontier
from calibcore.analysis.groups import GroupBy
from calibcore.analysis.off_grid import covering
from calibcore.analysis.results import Results, baseline_columns
from calibcore.analysis.verdict import typical_lists, verdict_of
from calibcore.charts.distributions import MOST_GENRES
from calibcore.charts.groups import before_and_after, group_curves
from calibcore.charts.images import image, specification
from calibcore.charts.labels import METRIC_LABELS, Names, filters_in_words, heading
from calibcore.charts.protocol import heat_table
from calibcore.experiment.configuration import EVERYTHING, Configuration, Subset
from calibcore.experiment.grid import Grid
from calibcore.metrics.names import COEFFICIENTS, SYSTEM
from calibcore.reports import caveats, plain_words, sentences
from calibcore.reports.figures import Figures, by_group, genres_chart
from calibcore.reports.frontier import ABOUT_FRONTIER, with_intervals
from calibcore.reports.groups import who_is_worse_off
from calibcore.reports.methods import methods
from calibcore.stats.constraint import Constraint


def _picture(chart: alt.TopLevelMixin) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(image(specification(chart), "svg")).decode()


def _table(table: pd.DataFrame) -> str:
    return table.rename(columns=heading).to_html(
        index=False, border=0, float_format="{:.4f}".format, na_rep="–", escape=True
    )


def _curves(results: Results, subset: Subset, answer: Deployment) -> dict[str, alt.TopLevelMixin]:
    """The re-rankers on the answer's recommender, and the recommenders under its re-ranker."""
    figures = Figures(results, subset, answer)
    drawn = {by: figures.tradeoff(lines=by) for by in ("tradeoff", "recommender")}
    return {by: figure.chart.properties(title=figure.subject) for by, figure in drawn.items()}


def _page(template: str, results: Results, **parts: Any) -> str:
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "templates"), autoescape=True)
    return templates.get_template(template).render(
        name=results.name,
        meta=results.meta,
        method=results.grid.method_label,
        notes=caveats.details(results),
        interest=plain_words.INTEREST,
        methods=methods(results),
        **parts,
    )


def _fairness(results: Results, chosen: Configuration, names: Names) -> dict[str, str]:
    """Who is served worst under `chosen`, and which genres lose."""
    means, trait = by_group(results, chosen, "miscalibration", GroupBy())
    label = names.configuration(*chosen)
    about = trait, "miscalibration"
    shares = fairness.genre_shares(results, chosen)
    return {
        "label": label,
        "worse_off": who_is_worse_off(means[means["series"] == label], label, *about),
        "groups": _picture(group_curves(means, before_and_after(means["series"].unique()), *about)),
        "gaps": _table(fairness.worst_and_best(means, "miscalibration").rename(columns={"series": "lists"})),
        "genres": _picture(genres_chart(results, shares)),
        "shares": _table(shares.head(MOST_GENRES)),
    }


def _audit_report(results: Results) -> str:
    names = sentences.names_of(results)
    parts = [
        {
            "answers": {question: answer(one) for question, answer in plain_words.QUESTIONS.items()},
            "fairness": _fairness(results, one.configuration, names),
        }
        for one in findings_of(results)
    ]
    return _page("audit.html", results, caveats=caveats.opening(results), parts=parts)


def report(
    results: Results, subset: Subset = EVERYTHING, constraint: Constraint | None = None, refine: bool = True
) -> str:
    """The answers within `subset` and under `constraint`, as one HTML page that needs no network.

    `refine` is as for `deploy`.
    """
    if results.grid.is_audit:
        return _audit_report(results)
    results = covering(results, subset)
    deployment = deploy(results, constraint, subset, refine)
    ranking = results.ranking(subset)
    grid = Grid.of(results.meta["grid"])
    names = sentences.names_of(results)
    chosen = deployment.configuration
    baselines = Subset(subset.recommender).apply(results.baselines())
    verdict = verdict_of(results, deployment)
    tables = {
        "effects": deployment.effects.assign(metric=deployment.effects["metric"].map(METRIC_LABELS)),
        "ranking": ranking.drop(columns=["warning", "gap_low", "gap_high"], errors="ignore"),
        "frontier": with_intervals(
            frontier(
                results, replace(subset, recommender=(chosen.recommender,)), deployment.constraint.metric
            )
        ),
        "split_winners": results.split_winners(subset)[["split", *SYSTEM, "score"]],
        "baselines": with_metrics(results, baselines, grid.metrics)[baseline_columns(grid)],
        "steps": pd.DataFrame(results.meta["steps"]).rename(columns={"label": "step"}),
        "fits": subset.apply(results.fits)[["split", "recommender", "parameters"]],
    }
    charts = {
        **_curves(results, subset, deployment),
        **{value: heat_table(ranking, names, value, grid.used_divergences) for value in COEFFICIENTS},
    }
    return _page(
        "report.html",
        results,
        verdict=(
            plain_words.headline(verdict),
            plain_words.reason(verdict),
            plain_words.who_is_hurt(verdict),
        ),
        typical_user=verdict.typical_user,
        typical_lists=list(zip(*typical_lists(results, verdict), strict=False)),
        why=plain_words.why_the_winner_differs(verdict, ranking),
        fairness=_fairness(results, chosen, names),
        caveats=list(
            filter(None, [*caveats.opening(results), sentences.against_popularity(results, ranking)])
        ),
        winner=(sentences.winner_name(ranking, names), sentences.winner(ranking, names)),
        deployed=(
            sentences.deployment_name(deployment, names),
            f"{sentences.deployment_effect(deployment, names)} {sentences.deployment_basis(deployment)}",
        ),
        deployment_warning=sentences.deployment_warning(deployment),
        about_frontier=ABOUT_FRONTIER,
        accuracy=METRIC_LABELS[deployment.constraint.metric],
        filters=filters_in_words(subset, names),
        toml=grid.to_toml(),
        tables={name: _table(names.readable(table)) for name, table in tables.items()},
        charts={name: _picture(chart) for name, chart in charts.items()},
    )
