"""Text in pandas, with one behaviour in pandas 2 and 3.

In pandas 2, "str" stands for Python objects: a missing value becomes the text "nan", and patterns are matched
by another engine. Naming pandas 3's type gives both versions the same ids, classes and dates.
"""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)


def text_series(cells: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Arrow's cells as text, without making a Python object of each."""
    return cells.cast(pa.large_string()).to_pandas(types_mapper=lambda _: TEXT)


def composed(texts: pa.Array) -> pa.Array:
    """With each accent joined to its letter. Older pyarrows' `utf8_normalize` splits accents off instead."""
    is_unusual = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    joined = [unicodedata.normalize("NFC", text) for text in texts.filter(is_unusual).to_pylist()]
    return pc.replace_with_mask(texts, is_unusual, pa.array(joined, texts.type))
