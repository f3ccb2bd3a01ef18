"""Text that a spreadsheet would run as a formula: CSV files get an apostrophe before it, and ids lose it."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_SIGN = r"[=+\-@]"
_FORMULA = rf"^\s*{_SIGN}|^[\t\r]"
_NUMBER = r"^[+\-]?\d+(\.\d+)?$"
_MARKED = re.compile(rf"^'+({_SIGN})")


def marked(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Quotes would not do: spreadsheets run a quoted cell too."""
    suspects = pc.unique(texts)
    suspects = suspects.filter(
        pc.and_not(*(pc.match_substring_regex(suspects, p) for p in (_FORMULA, _NUMBER)))
    )
    if not len(suspects):
        return texts
    return pc.if_else(pc.is_in(texts, suspects), pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def unmarked(text: str) -> str:
    """Without the apostrophe that an export put before a formula's first character."""
    return _MARKED.sub(r"\1", text)


def all_unmarked(texts: pd.Index) -> pd.Index:
    """`unmarked` for many, most of which have no mark."""
    return texts.map(unmarked) if texts.str.startswith("'").any() else texts
