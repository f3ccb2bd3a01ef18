"""A column's cells as ids, numbers or times. A spelling is judged over the whole column, never by guess."""

import unicodedata
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from calibcore.io.cells import WIDE_DIGITS
from calibcore.io.counted_times import counted_times
from calibcore.io.formulas import all_unmarked
from calibcore.io.tables import AmbiguousError, Column
from calibcore.io.texts import composed, text_series
from calibcore.ragged import Array

DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]

NOT_FINITE = "is not a finite number. Correct it, or remove the row."
MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "\\n")
_NUMERIC_DATE = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4}|\d{2})\b"
_HAS_YEAR = r"\d{4}|\d[- ][A-Za-z]{3,}[- ]\d\d\b"


def labels(column: Column) -> pd.Categorical:
    """Text, in which only an empty cell is missing."""
    chunks = column.values.chunks
    merged = pa.chunked_array([chunk.dictionary for chunk in chunks]).combine_chunks().dictionary_encode()
    starts = np.cumsum([0] + [len(chunk.dictionary) for chunk in chunks])
    codes = merged.indices.to_numpy()
    # Text that looks the same is the same: macOS splits accents off, and web pages bring no-break spaces.
    names = pc.replace_substring(composed(merged.dictionary), "\xa0", " ")
    distinct = _categorical(codes, pd.Index(text_series(names)))
    parts = [
        distinct.codes[start:][chunk.indices.to_numpy()] for start, chunk in zip(starts, chunks, strict=False)
    ]
    return pd.Categorical.from_codes(np.concatenate(parts), dtype=distinct.dtype, validate=False)


def _categorical(codes: Array, names: pd.Index) -> pd.Categorical:
    recoded, distinct = pd.factorize(names.where(names != ""))
    return pd.Categorical.from_codes(np.append(recoded, -1).astype(np.int32)[codes], distinct, validate=False)


def spelling_key(name: str) -> str:
    """Equal for names that differ only in letter case, letter width or a full stop at the end."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def ids(column: Column) -> pd.Categorical:
    """The column as ids, with what spreadsheets and exports did to them undone."""
    found = labels(column)
    names = all_unmarked(found.categories)
    if (is_wide := names.str.fullmatch(WIDE_DIGITS)).any():
        names = names.where(~is_wide, names.str.normalize("NFKC"))
    if not names.equals(found.categories):
        found = _categorical(found.codes, names)
        names = found.categories
    if (is_rounded := names.str.fullmatch(r"\d([.,]\d+)?[eE]\+\d+")).any():
        column.refuse(
            np.append(is_rounded, False)[found.codes],
            "is an id that was rounded as a number. Format the column as text, and export it again.",
        )
    # pandas writes whole numbers as 12.0 once their column has a gap.
    if len(names) and names.str.fullmatch(r"-?\d+[.,]0").all():
        return _categorical(found.codes, names.str[:-2])
    for mark in ",. ":  # a spreadsheet's number format writes the id 1234 as 1,234
        if (
            names.str.contains(mark, regex=False).any()
            and names.str.fullmatch(rf"[1-9]\d{{0,2}}([{mark}]\d{{3}})*|0").all()
        ):
            return _categorical(found.codes, names.str.replace(mark, ""))
    return found


def numbers(column: Column, decimal: DecimalMark | None = None, are_counts: bool = False) -> Array:
    """Finite numbers, and NaN for what is missing."""
    if pa.types.is_float32(column.values.type):  # or 3.7 would become 3.70000005
        column = replace(column, values=column.values.cast(pa.string()))
    found = scores(column, decimal, are_counts)
    column.refuse(np.isinf(found), NOT_FINITE)
    return found


def scores(column: Column, decimal: DecimalMark | None = None, are_counts: bool = False) -> Array:
    """Numbers, of which some may be infinite, and NaN for what is missing."""
    found = _plain_numbers(column)
    is_text = pa.types.is_string(column.values.type)
    if found is None or (is_text and (decimal == "comma" or (are_counts and _has_points(column)))):
        found = _spelled_numbers(column, decimal, are_counts)
    return found


def scores_with_gaps(column: Column, decimal: DecimalMark | None = None) -> Array:
    """`scores`, where a word such as NA among plain numbers is expected, and so must not slow the reading."""
    if pa.types.is_string(column.values.type) and decimal != "comma":
        if (found := _plain_numbers(column)) is not None:
            return found
        is_gap = pc.is_in(pc.utf8_lower(column.values), pa.array(MISSING))
        column = replace(column, values=pc.if_else(is_gap, "", column.values))
    return scores(column, decimal)


def _has_points(column: Column) -> bool:
    return bool(pc.any(pc.match_substring(column.values, ".")).as_py())


def _plain_numbers(column: Column) -> Array | None:
    values = column.values
    if pa.types.is_string(values.type):
        values = pc.if_else(pc.equal(values, ""), None, values)
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return np.array(pc.cast(values, pa.float64(), safe=False), dtype=np.float64)
    return None


def _distinct_text(column: Column) -> tuple[Array, pd.Series]:
    """Each row's code, and the distinct cells, with NaN for the missing ones."""
    codes, cells = pd.factorize(text_series(column.values).fillna(""))
    text = pd.Series(cells).str.normalize("NFKC")
    return codes, text.mask(text.str.lower().isin(MISSING))


def _spelled_numbers(column: Column, decimal: DecimalMark | None, are_counts: bool) -> Array:
    codes, text = _distinct_text(column)
    text = text.str.lower().replace({"true": "1", "false": "0"}).str.replace("−", "-")
    text = text.str.replace(r"[ '’](\d{3})", r"\1", regex=True)
    readings = {"point": _read_with(text, ".", ","), "comma": _read_with(text, ",", ".")}
    faults = {mark: (text.notna() & found.isna()).to_numpy()[codes] for mark, found in readings.items()}
    mark: str = decimal or min(faults, key=lambda each: faults[each].sum())
    column.refuse(
        faults[mark], f"is not a number with a decimal {mark}. Correct it, or choose another column."
    )
    differs = text.notna() & (readings["point"] != readings["comma"])
    if decimal is None and not faults["comma"].any() and not faults["point"].any() and differs.any():
        # Every mark has three digits after it. Beside whole numbers like 987 it may well group thousands.
        if are_counts or (readings["point"][~differs].abs() >= 10).any():
            column.refuse(
                differs.to_numpy()[codes],
                "may have a decimal mark or a thousands mark. Save the numbers without thousands marks, or "
                "for ratings choose the decimal mark (--decimal).",
                AmbiguousError,
            )
        mark = "comma" if text.str.contains(",").any() else "point"
    return readings[mark].to_numpy()[codes]


def _read_with(text: pd.Series, mark: str, group: str) -> pd.Series:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+)"
    fits = text.str.fullmatch(rf"[-+]?({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)(e[-+]?[0-9]+)?|-inf(inity)?")
    plain = text.where(fits).str.replace(group, "").str.replace(mark, ".")
    return pd.Series(np.array(pc.cast(pa.array(plain), pa.float64()), dtype=np.float64))


def times(column: Column, date_order: DateOrder | None = None) -> Array:
    """Seconds since 1970, and NaN for what is missing. A time without a zone is taken as UTC."""
    if pa.types.is_timestamp(column.values.type):
        return _seconds(column.values.to_pandas())
    if _plain_numbers(column) is not None:
        return counted_times(numbers(column))
    with suppress(pa.ArrowInvalid):
        return _seconds(column.values.cast(pa.timestamp("us")).to_pandas())
    codes, text = _distinct_text(column)
    if text.str.fullmatch(r"-?[\d ,]+(\.\d+)?|[\d.]+,\d+|\d+(\.\d{3})+").sum() > text.count() / 2:
        return counted_times(numbers(column))
    dates = _year_first(column, codes, text, date_order)
    dated = dates.where(dates.str.contains(_HAS_YEAR))  # pandas would give "18:30" today's date
    dated = dated.str.removesuffix(" UTC")  # as BigQuery exports it; without, pandas parses 100 times faster
    found = _seconds(pd.to_datetime(dated, format="mixed", utc=True, errors="coerce"))
    column.refuse(
        (text.notna().to_numpy() & np.isnan(found))[codes],
        "is not a date. Write it like 2024-01-31 18:30:00, or choose another time column, or none.",
    )
    return found[codes]


def _seconds(stamps: pd.Series) -> Array:
    return (
        (pd.to_datetime(stamps, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(1, "s")
    ).to_numpy()


def _year_first(column: Column, codes: Array, text: pd.Series, date_order: DateOrder | None) -> pd.Series:
    """Rewrite dates like 31/01/2024, so that one order of day and month holds for the whole column."""
    is_numeric = text.str.match(_NUMERIC_DATE)
    if not is_numeric.any():
        return text
    first, mark, second, year, rest = (
        text.where(is_numeric).str.replace(_NUMERIC_DATE + "(.*)$", rf"\{group}", regex=True)
        for group in range(1, 6)
    )
    if date_order is None:
        if (first.astype(float) > 12).any() or (mark.dropna() == ".").all():
            date_order = "day-first"
        elif not (second.astype(float) > 12).any():
            column.refuse(
                (is_numeric & (first != second)).to_numpy()[codes],
                "may have the day or the month first. Choose the date order (--date-order).",
                AmbiguousError,
            )
    day, month = (first, second) if date_order == "day-first" else (second, first)
    column.refuse(
        (month.astype(float) > 12).to_numpy()[codes],
        "has day and month in another order than the rest. Write all dates like 2024-01-31.",
    )
    year = year.where(year.str.len() == 4, ("19" + year).where(year >= "70", "20" + year))
    return text.mask(is_numeric, year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + rest)
