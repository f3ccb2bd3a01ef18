"""Charts and tables on a page, each with its downloads."""

import io
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import altair as alt
import pandas as pd
import pyarrow as pa
import streamlit as st

from calibcore.charts.encodings import CLICKED
from calibcore.charts.images import IMAGE_TYPES, specification
from calibcore.charts.labels import heading
from calibcore.charts.printing import WIDTHS, printed
from calibcore.io.writing import WRITERS
from calibcore.metrics.names import COEFFICIENTS
from calibcore.ui.widgets.terms import TERMS
from calibcore.ui.widgets.text import plain

FORMATS = {".csv": "CSV", ".parquet": "Parquet", ".tex": "LaTeX"}
_WIDTHS = {"column": "One column", "page": "One-column page", "wide": "Two columns"}


def download(label: str, make: Callable[[], Any], file_name: str, **options: Any) -> None:
    """The file is made only when the button is clicked."""
    options = {"type": "tertiary", "icon": ":material/download:", "key": f"download-{file_name}"} | options
    st.download_button(label, make, file_name, on_click="ignore", **options)


def show_chart(
    chart: alt.TopLevelMixin,
    name: str,
    clickable: bool = False,
    notes: Iterable[str] = (),
    more: Callable[[], None] = lambda: None,
) -> dict[str, Any] | None:
    """Returns the point that was clicked, if any. `notes` are for a caption; `more` adds downloads."""
    spec = specification(chart)
    options: dict[str, Any] = {"on_select": "rerun", "selection_mode": CLICKED} if clickable else {}
    event: Any = st.vega_lite_chart(spec=spec, key=f"chart-{name}", **options)
    with st.container(horizontal=True, horizontal_alignment="right"):
        _figure_downloads(spec, name, list(notes))
        more()
    return next(iter(event.selection.get(CLICKED) or []), None) if clickable else None


def _figure_downloads(spec: dict[str, Any], name: str, notes: list[str]) -> None:
    with st.popover("Figure", type="tertiary", icon=":material/download:", key=f"figure-{name}"):
        st.caption("For a paper: with 8 pt text at this width, and readable in grey.")
        for width, label in _WIDTHS.items():
            with st.container(horizontal=True, vertical_alignment="center", width=450):
                st.text(f"{label}, {WIDTHS[width]} pt", width=190)
                for kind, mime in IMAGE_TYPES.items():
                    make = partial(printed, spec, width, kind)
                    download(kind.upper(), make, f"{name}-{width}.{kind}", mime=mime)
        if notes:
            st.caption(plain(f"For its caption: {' '.join(notes)}"), width=450)


def as_bytes(batches: Iterable[pa.Table], ending: str) -> bytes:
    """The content of a file with this `ending` that holds the tables."""
    sink = io.BytesIO()
    WRITERS[ending](batches, sink)
    return sink.getvalue()


def table_downloads(
    table: pd.DataFrame, name: str, latex: Callable[[], str] | None = None, inline: bool = False
) -> None:
    """Draw a download of `table` in each format. Files are made only when clicked."""

    def content(ending: str) -> bytes:
        return as_bytes([pa.Table.from_pandas(table, preserve_index=False)], ending)

    with st.container(
        horizontal=True, horizontal_alignment="right", width="content" if inline else "stretch"
    ):
        for ending in WRITERS:
            download(FORMATS[ending], partial(content, ending), name + ending)
        if latex:
            download(FORMATS[".tex"], latex, f"{name}.tex")


def number(label: str, format: str, help: str | None = None) -> Any:
    """A column of numbers. Its help defaults to the meaning of its label."""
    return st.column_config.NumberColumn(label, format=format, help=help or TERMS.get(label))


def show_table(table: pd.DataFrame, columns: Mapping[str, Any] | None = None, **options: Any) -> Any:
    """With readable headings that explain their terms. Cells are always plain text."""
    config: dict[str, Any] = {}
    for name in table:
        label = heading(name)
        if pd.api.types.is_float_dtype(table[name]):
            config[name] = number(label, "%.2f" if name in COEFFICIENTS else "%.4f")
        elif pd.api.types.is_integer_dtype(table[name]):
            config[name] = number(label, "localized")
        else:
            config[name] = st.column_config.Column(label, help=TERMS.get(label))
    return st.dataframe(
        table, hide_index=True, column_config=config | dict(columns or {}), placeholder="–", **options
    )


def pick_row(table: pd.DataFrame, key: str, columns: Mapping[str, Any] | None = None) -> pd.Series | None:
    """A table in which a click on any cell picks its row."""
    cells = show_table(
        table, columns, key=key, on_select="rerun", selection_mode="single-cell"
    ).selection.cells
    return table.iloc[cells[0][0]] if cells and cells[0][0] < len(table) else None
