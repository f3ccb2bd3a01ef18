"""Keeping only some rows of a table, such as those where `event = purchase`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from calibcore.datasets.importer import mapping
from calibcore.errors import InputError
from calibcore.io.tables import Block, Table, encoded
from calibcore.io.texts import text_series
from calibcore.ragged import Array


@dataclass(frozen=True)
class Condition:
    """That a column equals a value, or does not."""

    column: str
    is_equal: bool
    value: str

    def __str__(self) -> str:
        return f"{self.column} {'=' if self.is_equal else '!='} {self.value}"

    def matches(self, cells: pd.Series) -> Array:
        """Letter case does not matter, and 1.0 is 1."""
        is_same = cells.str.casefold() == self.value.casefold()
        numbers = pd.to_numeric(cells, errors="coerce") == pd.to_numeric(self.value, errors="coerce")
        return (is_same | (numbers & (cells.str.len() < 16))).to_numpy()  # longer ones would be rounded


def _parsed(text: str) -> Condition:
    if not (parts := re.fullmatch(r"([^<>]+?)(!=|==?)(.*)", text, re.DOTALL)):
        raise InputError(
            f"Write a condition like “event = purchase” or “rating != 0”, not “{text}” (--where)."
        )
    column, value = (re.sub(r"""^(['"])(.*)\1$""", r"\2", part.strip()) for part in (parts[1], parts[3]))
    return Condition(column, parts[2] != "!=", value)


def assigned(where: Sequence[str], *tables: Table) -> list[list[Condition]]:
    """The conditions on each table. Each goes to the first table that has its column."""
    found: list[list[Condition]] = [[] for _ in tables]
    for condition in map(_parsed, where):
        having = [at for at, table in enumerate(tables) if mapping.find(table, condition.column)]
        if not having:
            listings = " ".join(f"{table.name}: {mapping.listing(table)}" for table in tables)
            raise InputError(f"No table has a column “{condition.column}” (--where). {listings}")
        found[having[0]].append(condition)
    return found


def kept(table: Table, conditions: Sequence[Condition]) -> Table:
    """A row has one of the values that are asked of a column, and none of those that are ruled out."""
    if not conditions:
        return table
    by_position: dict[int, list[Condition]] = {}
    for condition in conditions:
        position = table.columns.index(mapping.resolve(table, condition.column, "--where"))
        by_position.setdefault(position, []).append(condition)
    wording = ", ".join(map(str, conditions))

    def blocks(positions: list[int]) -> Iterator[Block]:
        read = list(dict.fromkeys([*positions, *by_position]))
        n_kept = 0
        seen: dict[str, None] = {}
        for arrays, place in table.blocks(read):
            keep = np.ones(len(place.numbers), dtype=bool)
            for position, its_conditions in by_position.items():
                codes = encoded(arrays[read.index(position)])
                cells = text_series(codes.dictionary)
                keep &= _passing(cells, its_conditions)[codes.indices.to_numpy()]
                seen |= dict.fromkeys(cells[:10])
            rows = np.flatnonzero(keep)
            n_kept += len(rows)
            yield [arrays[read.index(position)].take(rows) for position in positions], place.take(rows)
        if not n_kept:
            values = ", ".join(list(seen)[:10])
            raise InputError(
                f"{table.name}: no row has {wording} (--where). Some of its values are: {values}."
            )

    notes = (*table.header.notes, f"{table.name}: only the rows with {wording} were read.")
    return replace(table, header=replace(table.header, notes=notes), blocks=blocks)


def _passing(cells: pd.Series, conditions: list[Condition]) -> Array:
    wanted = [one.matches(cells) for one in conditions if one.is_equal] or [np.ones(len(cells), dtype=bool)]
    unwanted = [one.matches(cells) for one in conditions if not one.is_equal]
    return np.any(wanted, axis=0) & ~np.any(unwanted, axis=0)
