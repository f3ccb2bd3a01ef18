"""A run's summary tables: the best in bold, and significance marked."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from calibcore.charts.labels import METRIC_LABELS, Names, dotted, heading
from calibcore.experiment.configuration import is_uncalibrated
from calibcore.metrics.core import CORE
from calibcore.metrics.names import COEFFICIENTS, LOST, PROTOCOL_METRICS, SYSTEM
from calibcore.metrics.registry import LOWER_IS_BETTER, METRICS
from calibcore.reports.frontier import ABOUT_FRONTIER, with_intervals
from calibcore.reports.latex.cells import BLANK, Block, Cell, numbers
from calibcore.reports.latex.writing import frame_table, table
from calibcore.stats.paired import TESTS

_LEVELS = (0.05, 0.01, 0.001)


def _cells(rows: pd.DataFrame, metrics: Iterable[str]) -> pd.DataFrame:
    """A column of cells for each metric, under its label."""
    columns = {}
    for metric in metrics:
        lowest_wins = metric in LOWER_IS_BETTER or metric in COEFFICIENTS
        best = rows[metric].min() if lowest_wins else rows[metric].max()
        columns[METRIC_LABELS[metric]] = numbers(rows[metric], best, 2 if metric in COEFFICIENTS else 4)
    return pd.DataFrame(columns, rows.index)


def _marked(cells: Iterable[Cell], marks: Iterable[str]) -> list[Cell]:
    return [replace(cell, mark=mark) for cell, mark in zip(cells, marks, strict=True)]


def _systems(rows: pd.DataFrame, names: Names) -> pd.Series:
    return pd.Series([names.system(*row) for row in rows[SYSTEM].to_numpy()], rows.index, object)


def _blocks(cells: pd.DataFrame, headings: pd.Series) -> list[Block]:
    return [Block(rows.to_numpy().tolist(), name) for name, rows in cells.groupby(headings, sort=False)]


def ranking_latex(ranking: pd.DataFrame, names: Names, notes: Sequence[str] = (), of: str = "") -> str:
    """A row per system. A dagger marks those that cannot be told from the winner.

    `of` tells it from the rankings of other runs in the same paper.
    """
    cells = _cells(ranking, [*PROTOCOL_METRICS, *COEFFICIENTS])
    cells.insert(0, "#", ranking["rank"].astype(str))
    cells.insert(1, "System", _systems(ranking, names))
    if "win_probability" in ranking:
        ties = ranking["ties_winner"] & (ranking.index > 0)
        cells["Score"] = _marked(cells["Score"], ("†" if is_tied else "" for is_tied in ties))
        cells["P(win)"] = numbers(ranking["win_probability"], None, 3)
        notes = ["† Cannot be told from the winner, by simultaneous 95% bootstrap intervals.", *notes]
    caption = "The systems by the decision protocol's score, each averaged over its λs. The best is bold."
    if of:
        return frame_table(cells, 2, caption=f"{of}. {caption}", label=f"tab:ranking-{of}", notes=notes)
    return frame_table(cells, 2, caption=caption, label="tab:ranking", notes=notes)


def means_latex(
    means: pd.DataFrame, names: Names, notes: Sequence[str] = (), metrics: Sequence[str] = ()
) -> str:
    """For `curves`, `positions` and `baselines`, with these `metrics` or else the usual ones."""
    usual = [*PROTOCOL_METRICS, "miscalibration", "ndcg", "precision", "recall"]
    usual += [name for name in METRICS if name not in (*CORE, LOST)]
    cells = _cells(means, metrics or [name for name in usual if name in means])
    if "position" in means:
        return _by_position(means, cells, names, notes)
    if means.duplicated(SYSTEM).any():
        headings = list(cells.columns)
        cells.insert(0, "λ", means["weight"].replace("", BLANK))
        blocks = _blocks(cells, _systems(means, names))
        caption = "Each system at each λ. The best of each metric is bold."
        return table(["λ"], headings, blocks, caption=caption, label="tab:curves", notes=notes)
    if is_uncalibrated(means).all():
        return _baselines(means, cells, names, notes)
    cells.insert(0, "Configuration", _configurations(means, names))
    caption = "The metrics of each configuration. The best is bold."
    return frame_table(cells, 1, caption=caption, label="tab:means", notes=notes)


def _configurations(means: pd.DataFrame, names: Names) -> pd.Series:
    """With the system's name in full even at λ = 0, where the lists of several are the same."""
    lambdas = [f"λ = {weight}" if weight else "" for weight in means["weight"]]
    return pd.Series(list(map(dotted, _systems(means, names), lambdas)), means.index, object)


def _baselines(means: pd.DataFrame, cells: pd.DataFrame, names: Names, notes: Sequence[str]) -> str:
    """A recommender has a row for each divergence where MRMC is each system's own."""
    labels = ["recommender", "divergence"] if means["recommender"].duplicated().any() else ["recommender"]
    rows = pd.concat([names.readable(means[labels]).rename(columns=heading), cells], axis=1)
    caption = "Each recommender's uncalibrated lists. The best is bold."
    return frame_table(rows, len(labels), caption=caption, label="tab:baselines", notes=notes)


def _by_position(means: pd.DataFrame, cells: pd.DataFrame, names: Names, notes: Sequence[str]) -> str:
    rows = pd.concat([means["position"].astype(str), cells], axis=1)
    return table(
        ["Position"],
        list(cells.columns),
        _blocks(rows, _configurations(means, names)),
        caption="Each configuration's lists, down to each position. The best of each metric is bold.",
        label="tab:positions",
        notes=notes,
    )


def frontier_latex(frontier: pd.DataFrame, names: Names, notes: Sequence[str] = ()) -> str:
    """A block for each system, with a row for each loss."""
    cells = with_intervals(frontier).drop(columns=SYSTEM).rename(columns=heading)
    return table(
        list(cells.columns[:1]),
        list(cells.columns[1:]),
        _blocks(cells, _systems(frontier, names)),
        caption="The systems at equal loss of accuracy.",
        label="tab:frontier",
        notes=[ABOUT_FRONTIER, *notes],
    )


def heat_latex(ranking: pd.DataFrame, names: Names, value: str, notes: Sequence[str] = ()) -> str:
    """A row per divergence and re-ranker, and a column per recommender."""
    rows = names.readable(ranking).assign(cell=numbers(ranking[value], ranking[value].min(), 2))
    cells = rows.pivot(index=["divergence", "tradeoff"], columns="recommender", values="cell").fillna(BLANK)
    labels = cells.index.to_frame().rename(columns=heading)
    return frame_table(
        pd.concat([labels, cells[[label for label in names.labels.values() if label in cells]]], axis=1),
        2,
        caption=f"{METRIC_LABELS[value]} of each system. Lower is better, and the best is bold.",
        label=f"tab:{value}",
        notes=notes,
    )


def comparison_latex(
    differences: pd.DataFrame, contenders: Sequence[str], notes: Sequence[str] = (), test: str = "t"
) -> str:
    """A row per contender, starred where it differs from the first."""
    by_metric = differences.groupby("metric", sort=False)
    means = pd.DataFrame({metric: [rows["before"].iloc[0], *rows["after"]] for metric, rows in by_metric})
    cells = _cells(means, means.columns)
    for metric, rows in by_metric:
        stars = ["*" * sum(p < level for level in _LEVELS) for p in rows["p_holm"]]
        cells[METRIC_LABELS[metric]] = _marked(cells[METRIC_LABELS[metric]], ["", *stars])
    cells.insert(0, "Configuration", list(contenders))
    tests = (
        f"Against the first row, by {TESTS[test]}s, Holm-corrected: * p < 0.05, ** p < 0.01, *** p < 0.001."
    )
    caption = "Configurations compared on the same users. The best is bold."
    return frame_table(cells, 1, caption=caption, label="tab:comparison", notes=[tests, *notes])
