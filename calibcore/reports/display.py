"""How a result shows itself: as short text in a terminal, and as HTML in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from textwrap import fill

import pandas as pd

_MOST_ROWS = 12
_WIDEST_CELL = 44
_LINE = 110
_NUMBER = "{:z.4f}".format


def printable(text: object) -> str:
    """Users' text may hold a terminal's control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text))


@dataclass(frozen=True)
class Display:
    """A title, a few sentences, and tables whose columns are named as they should read. All is plain text."""

    title: str
    sentences: Sequence[str | None] = ()  # empty ones are left out
    tables: Sequence[pd.DataFrame] = ()
    most_rows: int = _MOST_ROWS  # of each table

    def _rest(self, table: pd.DataFrame) -> str:
        return f"… and {len(table) - self.most_rows:,} more" if len(table) > self.most_rows else ""

    def text(self) -> str:
        """For a terminal."""
        lines = [printable(self.title), *(fill(printable(one), _LINE) for one in self.sentences if one)]
        for table in self.tables:
            lines += ["", *_aligned(table.head(self.most_rows)), *filter(None, [self._rest(table)])]
        return "\n".join(lines)

    def html(self) -> str:
        """For a notebook, which is told not to take what stands between dollar signs for a formula."""
        parts = [f"<p><strong>{escape(self.title)}</strong></p>"]
        parts += [f"<p>{escape(sentence)}</p>" for sentence in self.sentences if sentence]
        for table in self.tables:
            shown = table.head(self.most_rows)
            parts.append(shown.to_html(index=False, border=0, float_format=_NUMBER, na_rep="–", escape=True))
            parts += [f"<p>{rest}</p>" for rest in [self._rest(table)] if rest]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _cell(value: object) -> str:
    if pd.isna(value):
        return "–"
    text = _NUMBER(value) if isinstance(value, float) else printable(value)
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 1]}…"


def _aligned(table: pd.DataFrame) -> list[str]:
    """A table's lines, with text to the left of its column and numbers to the right."""
    columns = []
    for name, values in table.items():
        cells = [_cell(name), *map(_cell, values.tolist())]
        align = str.rjust if pd.api.types.is_numeric_dtype(values) else str.ljust
        width = max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


class Displayed:
    """Gives a class that defines `_display` its `repr` and its look in a notebook."""

    def _display(self) -> Display:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._display().text()

    def _repr_html_(self) -> str:
        return self._display().html()
