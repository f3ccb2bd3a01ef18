"""Text that a spreadsheet would run as a formula: CSV files get an apostrophe before it, and ids lose it."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from calibcore.io.cells import FORMULA_SIGN, unmarked

_FORMULA = rf"^\s*{FORMULA_SIGN}|^[\t\r]"
_NUMBER = r"^[+\-]?\d+(\.\d+)?$"


def marked(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Quotes would not do: spreadsheets run a quoted cell too."""
    suspects = pc.unique(texts)
    suspects = suspects.filter(
        pc.and_not(*(pc.match_substring_regex(suspects, p) for p in (_FORMULA, _NUMBER)))
    )
    if not len(suspects):
        return texts
    return pc.if_else(pc.is_in(texts, suspects), pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def all_unmarked(texts: pd.Index) -> pd.Index:
    """`unmarked` for many, most of which have no mark."""
    return texts.map(unmarked).astype(texts.dtype) if texts.str.startswith("'").any() else texts
