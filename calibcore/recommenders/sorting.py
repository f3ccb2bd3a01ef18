"""A stable sort for long arrays of positive numbers, of which many are equal, as similarities are.

Only the distinct numbers are compared.
"""

from typing import NamedTuple

import numpy as np

from calibcore.compiled import kernel
from calibcore.ragged import Array

_DIGIT_BITS = 8
_SCATTERING = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


class Room(NamedTuple):
    """Scratch space. Equal numbers are a *group*, and groups count from 1."""

    table: Array  # a hash table of groups; 0 marks a free cell
    group: Array  # of each number
    bits: Array  # of each group's number
    cell: Array  # of each group in the table
    counts: Array  # of each group
    order: Array  # two rows of groups


@kernel
def room_to_rank(n: int) -> Room:
    """For up to `n` numbers."""
    n_cells = 2
    while n_cells < 2 * n:
        n_cells *= 2
    rows = np.zeros((5, n + 1), np.uint32)
    return Room(np.zeros(n_cells, np.uint32), rows[0], np.zeros(n + 1, np.uint64), rows[1], rows[2], rows[3:])


@kernel
def rank_descending(numbers: Array, labels: Array, n: int, room: Room) -> None:
    """Sort the first `n` columns of the first rows into the second rows."""
    bits = numbers.view(np.uint64)
    n_groups = _find_groups(bits[0, :n], room)
    _sort_groups(n_groups, room)
    total = 0
    for group in room.order[0, :n_groups]:
        count = room.counts[group]
        bits[1, total : total + count] = room.bits[group]
        room.counts[group] = total
        total += count
        room.table[room.cell[group]] = 0
    for at in range(n):
        to = room.counts[room.group[at]]
        room.counts[room.group[at]] = to + 1
        labels[1, to] = labels[0, at]


@kernel
def _find_groups(bits: Array, room: Room) -> int:
    mask = np.uint64(len(room.table) - 1)
    n_groups = 0
    for at in range(len(bits)):
        cell = (bits[at] ^ bits[at] >> np.uint64(32)) * _SCATTERING >> np.uint64(32) & mask
        while room.table[cell] and room.bits[room.table[cell]] != bits[at]:
            cell = cell + np.uint64(1) & mask
        if not room.table[cell]:
            n_groups += 1
            room.table[cell] = n_groups
            room.bits[n_groups] = bits[at]
            room.cell[n_groups] = cell
            room.counts[n_groups] = 0
        room.group[at] = group = room.table[cell]
        room.counts[group] += 1
    return n_groups


@kernel
def _sort_groups(n_groups: int, room: Room) -> None:
    """A radix sort, since the bits of positive numbers are in the same order as the numbers."""
    order = room.order
    counts = np.empty(1 << _DIGIT_BITS, np.uint32)
    mask = np.uint64(len(counts) - 1)
    for at in range(n_groups):
        order[0, at] = at + 1
    for digit in range(64 // _DIGIT_BITS):  # an even number of passes ends in the first row
        source = digit % 2
        shift = np.uint64(digit * _DIGIT_BITS)
        counts[:] = 0
        for at in range(n_groups):
            counts[~room.bits[at + 1] >> shift & mask] += 1
        total = 0
        for bucket in range(len(counts)):
            counts[bucket], total = total, total + counts[bucket]
        for group in order[source, :n_groups]:
            bucket = ~room.bits[group] >> shift & mask
            order[1 - source, counts[bucket]] = group
            counts[bucket] += 1
