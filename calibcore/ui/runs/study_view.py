"""One study: how far it has come, its main table, and its runs."""

from functools import partial

import streamlit as st

from calibcore.analysis.main_table import MainTable, main_table
from calibcore.analysis.study_runs import Reported, reported_runs, runs_table
from calibcore.charts.labels import Names, divergence_label, dotted
from calibcore.experiment.table_settings import NOT_CALIBRATED, TableSettings
from calibcore.metrics.registry import METRICS
from calibcore.reports import results_table, sheet_notes
from calibcore.reports.paper import paper_zip
from calibcore.reports.sheets import sheets
from calibcore.stats.paired import TESTS
from calibcore.storage.folder import named
from calibcore.storage.studies import StudyFolder, find_study
from calibcore.ui.state import url
from calibcore.ui.state.decision import as_percent
from calibcore.ui.widgets.launching import first_page, follow
from calibcore.ui.widgets.showing import download, pick_row, table_downloads
from calibcore.ui.widgets.text import plain, showing_mistakes
from calibcore.workspace import slug


def show_study(name: str) -> None:
    """Draw the study with this name."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title(plain(name), anchor=False)
        if st.button("All runs", type="tertiary", icon=":material/arrow_back:"):
            url.go_to("runs")
    url.place_notices()
    study = find_study(name)
    st.caption(plain(f"A study of {study.extent}, on {', '.join(study.design.datasets)}."))
    if (state := study.status().state) != "finished":
        follow(study, state)
    else:
        with showing_mistakes():
            _show_results(study, _edit_table(study))
    st.subheader("Its runs", anchor=False)
    st.caption("Each is an ordinary run. Click one to see its curves, ranking, users and groups.")
    st.fragment(_show_runs, run_every=2 if state == "running" else None)(study)


def _show_runs(study: StudyFolder) -> None:
    row = pick_row(runs_table(study), f"runs-of-{study.path.name}")
    if row is not None and (folder := named(row["run"])):
        url.go_to(first_page(folder), run=folder.name)


def _edit_table(study: StudyFolder) -> TableSettings:
    grid = study.design.grids[0]
    usual = study.design.table
    measures = [str(one) for one in usual.measures([cell.grid for cell in study.design.cells()])]
    names = Names.of(grid.names)
    own = ",".join(filter(None, usual.baseline_of(grid)))
    baselines = {NOT_CALIBRATED: "The uncalibrated list"} | {name: name for name in grid.used_tradeoffs}
    for name in grid.names if len(grid.names) > 1 else ():
        baselines[f"{name},{NOT_CALIBRATED}"] = f"{names[name]}, uncalibrated"
        baselines |= {f"{name},{one}": dotted(names[name], one) for one in grid.used_tradeoffs}
    baselines.setdefault(own, dotted(*map(divergence_label, own.split(","))))
    with st.container(horizontal=True):
        typed = [one for one in st.query_params.get_all("metrics") if one]
        metrics = url.several(
            "Metrics",
            list(dict.fromkeys([*measures, *METRICS, *typed])),
            "metrics",
            measures,
            format_func=lambda name: METRICS[name].label if name in METRICS else name,
            accept_new_options=True,
            help="For a cut-off, type it after the metric, as ndcg@5. Without one it is the list's size.",
        )
        about = (
            "Each system is tested against this one of its own recommender, unless a recommender is named."
        )
        baseline = url.choice(
            "Baseline", list(baselines), "baseline", own, baselines.__getitem__, help=about, width=220
        )
        test = url.choice("Test", list(TESTS), "test", usual.test, TESTS.__getitem__, width=230)
        limit = grid.max_loss if usual.max_loss is None else usual.max_loss
        loss = url.number(
            "Loss of MAP in %", "loss", float(as_percent(limit)), 0.0, 100.0, step=1.0, format="%g", width=140
        )
    return usual.changed(metrics=metrics, baseline=baseline, test=test, max_loss=loss / 100)


@st.cache_resource(max_entries=2, show_spinner=False)
def _reported(_study: StudyFolder, runs: list[tuple[str, float]]) -> list[Reported]:
    """Each run keeps the means that it has read, so that another baseline need not read them again."""
    return reported_runs(_study)


@st.cache_resource(max_entries=16, show_spinner="Measuring the systems")
def _main_table(_study: StudyFolder, runs: list[tuple[str, float]], settings: str) -> MainTable:
    return main_table(_reported(_study, runs), TableSettings.model_validate_json(settings))


def _show_results(study: StudyFolder, settings: TableSettings) -> None:
    runs = [(run.name, run.manifest.created) for run in study.runs() if run]
    table = _main_table(study, runs, settings.model_dump_json())
    by_title = {sheet.title: sheet for sheet in sheets(table)}
    title = (
        url.choice("With", list(by_title), "with", width=460) if len(by_title) > 1 else next(iter(by_title))
    )
    sheet = by_title[title]
    for doubt in sheet_notes.doubts(sheet):
        st.warning(plain(doubt), icon=":material/warning:")
    st.html(f'<div class="results">{results_table.as_html(sheet)}</div>')
    for note in [*sheet_notes.legend(table, sheet), *sheet_notes.beyond_limit(sheet)]:
        st.caption(plain(note))
    stem = slug(study.name)
    with st.container(horizontal=True, vertical_alignment="center"):
        download(
            "Everything for a paper",
            partial(paper_zip, study.design, table),
            f"{stem}.zip",
            type="primary",
            help="All tables and figures, the methods, the references and the settings, with a main.tex.",
        )
        st.space("stretch")
        latex = partial(results_table.results_latex, table, sheet)
        table_downloads(sheet.rows, f"{stem}-results{sheet.key}", latex, inline=True)
