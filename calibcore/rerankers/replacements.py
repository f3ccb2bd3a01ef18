"""The divergence of a set with each of its items replaced by each candidate, shown in the candidates' order.

Usually a replacement changes only the classes of its two items, and the whole table follows from a few
hundred terms. Where it changes the others' positions or their share of q, or attributes each take a root,
each list is evaluated in full.
"""

from typing import NamedTuple

import numpy as np

from calibcore.calibration.problem import Problem, finish_attribute
from calibcore.compiled import LANES, call, copy_plus, inner, kernel_using, padded, ratio, strict_inner
from calibcore.ragged import Array
from calibcore.rerankers.slots import Candidates, Sizes, Slots, allocate, entries_of

_CELLS_AT_A_TIME = 1 << 14  # where each candidate needs one for every class


class Cells(NamedTuple):
    """Room for the terms of one table, and for the sums of q that they come from."""

    target: Array
    part: Array  # above the line of q
    whole: Array  # below it
    term: Array
    totals: Array  # the sum of each list's terms
    before: Array  # positions × (above, below the line) × classes: what the items up to there add
    after: Array  # the same for the items from there on


@kernel_using(allocate)
def allocate_cells(problem: Problem, candidates: Candidates) -> Cells:
    """Room for any one user of the block."""
    size = len(problem.position_weight)
    n_classes = problem.target.shape[1]
    most_slots = len(candidates.entry_slot) + n_classes
    for_a_row = min(len(candidates.score) * n_classes, _CELLS_AT_A_TIME)
    cells = np.empty((4, max((size + 1) * most_slots, for_a_row) + 2 * LANES))
    totals = np.zeros(size * len(candidates.score))
    before = np.zeros((size + 1, 2, n_classes))
    after = np.zeros((size + 1, 2, n_classes))
    return Cells(cells[0], cells[1], cells[2], cells[3], totals, before, after)


@inner
def fill_table(
    problem: Problem,
    user: int,
    slots: Slots,
    candidates: Candidates,
    sizes: Sizes,
    cells: Cells,
    listed: Array,
    divergence: tuple[int, int],
    table: Array,
) -> None:
    """`listed` holds the items that are not held, in order. `table` gets a padded row for each of them."""
    width = padded(problem.start[user + 1] - problem.start[user])
    n_groups = sizes[2]
    if (
        n_groups == len(problem.attribute_end) == 1
        and problem.position_weight[0] == problem.position_weight[-1]
    ):
        n_cells = _list_cells(problem, user, slots, cells, listed)
        _evaluate_cells(cells, n_cells, divergence)
        _add_up_changes(problem, user, slots, candidates, sizes, cells, listed)
        call(divergence[1], cells.totals, cells.totals, table, len(listed) * width)
    else:
        for row in range(len(listed)):
            _sum_the_others(problem, user, candidates.discount, cells, listed, row)
            _fill_row(
                problem, user, candidates.discount, cells, listed, row, divergence, table[row * width :]
            )


@strict_inner
def _list_cells(problem: Problem, user: int, slots: Slots, cells: Cells, listed: Array) -> int:
    """A cell for each slot added to the list, then again for each listed item's classes without that item.

    The arithmetic is strict, so that a class is left with exactly 0 when its only item is taken out.
    """
    first = problem.start[user]
    sums = cells.before[0]
    for one in range(sums.shape[1]):
        sums[0, one] = sums[1, one] = 0.0
    shared = 0.0 if problem.per_class else problem.weight[first] * (len(listed) - 1)
    for row in range(len(listed)):
        weight = problem.weight[first + listed[row]]
        for entry in entries_of(problem, first + listed[row]):
            g = np.uint32(problem.class_index[entry])
            sums[0, g] += weight * problem.class_share[entry]
            sums[1, g] += weight if problem.per_class else 0.0
    n_cells = 0
    for one in range(sums.shape[1]):
        n_cells = _add_cells(slots, one, sums[0, one], shared + sums[1, one], cells, n_cells)
    for row in range(len(listed)):
        weight = problem.weight[first + listed[row]]
        for entry in entries_of(problem, first + listed[row]):
            g = np.uint32(problem.class_index[entry])
            part = sums[0, g] - weight * problem.class_share[entry]
            whole = sums[1, g] - weight if problem.per_class else shared
            n_cells = _add_cells(slots, g, part, whole, cells, n_cells)
    return n_cells


@inner
def _slots_of(slots: Slots, g: int) -> tuple[np.int64, np.int64]:
    """The class's first slot, and how many it has."""
    begin = np.int64(slots.start[np.uint32(g)])
    return begin, np.int64(slots.start[np.uint32(g) + 1]) - begin


@inner
def _add_cells(slots: Slots, g: int, part: float, whole: float, cells: Cells, cell: int) -> int:
    begin, count = _slots_of(slots, g)
    copy_plus(cells.target, cell, slots.target, begin, count, 0.0)
    copy_plus(cells.part, cell, slots.added_part, begin, count, part)
    copy_plus(cells.whole, cell, slots.added_whole, begin, count, whole)
    return cell + count


@inner
def _evaluate_cells(cells: Cells, n_cells: int, divergence: tuple[int, int]) -> None:
    for cell in range(padded(n_cells)):
        cells.part[cell] = ratio(cells.part[cell], cells.whole[cell])
    call(divergence[0], cells.target, cells.part, cells.term, padded(n_cells))


@inner
def _add_up_changes(
    problem: Problem,
    user: int,
    slots: Slots,
    candidates: Candidates,
    sizes: Sizes,
    cells: Cells,
    listed: Array,
) -> None:
    """Each candidate's sum of terms if it were added, corrected in each row for the classes that leave."""
    n_slots, n_entries, _ = sizes
    first = problem.start[user]
    width = padded(problem.start[user + 1] - first)
    term = cells.term
    totals = cells.totals
    correction = cells.whole  # its sums are no longer needed
    resting_total = 0.0
    for resting in slots.start[:-1]:
        resting_total += term[resting]
    for slot in range(n_slots):
        slots.change[slot] = term[slot] - term[slots.resting[slot]]
    for candidate in range(width):
        candidates.total[candidate] = resting_total
    for entry in range(n_entries):
        candidates.total[candidates.entry_candidate[entry]] += slots.change[candidates.entry_slot[entry]]

    cell = n_slots
    for row in range(len(listed)):
        loss = 0.0
        for entry in entries_of(problem, first + listed[row]):
            begin, count = _slots_of(slots, problem.class_index[entry])
            loss += term[np.uint64(cell)] - term[np.uint64(begin)]
            copy_plus(correction, cell, slots.change, begin, count, term[np.uint64(cell)])
            cell += count
        copy_plus(totals, row * width, candidates.total, 0, width, loss)
    for at in range(np.uint64(n_slots), np.uint64(n_slots + padded(cell - n_slots))):
        correction[at] = term[at] - correction[at]

    cell = n_slots
    for row in range(len(listed)):
        row_totals = totals[row * width :]
        for entry in entries_of(problem, first + listed[row]):
            g = np.uint32(problem.class_index[entry])
            begin, count = _slots_of(slots, g)
            by_slot = correction[cell - begin :]
            for other in range(
                np.uint64(slots.entries_end[g - 1] if g else 0), np.uint64(slots.entries_end[g])
            ):
                row_totals[candidates.entry_candidate[other]] += by_slot[candidates.entry_slot[other]]
            cell += count


@inner
def add_item(problem: Problem, at: int, discount: float, sums: Array, out: Array) -> None:
    """`out` becomes `sums`, (above, below the line) × classes, with the block's candidate `at` added."""
    weight = problem.weight[at] * discount
    shared = 0.0 if problem.per_class else weight
    for one in range(sums.shape[1]):
        out[0, one] = sums[0, one]
        out[1, one] = sums[1, one] + shared
    for entry in entries_of(problem, at):
        g = np.uint32(problem.class_index[entry])
        out[0, g] += weight * problem.class_share[entry]
        out[1, g] += weight - shared


@inner
def _sum_the_others(
    problem: Problem, user: int, discount: Array, cells: Cells, listed: Array, row: int
) -> None:
    """Without the item in `row`, for a newcomer at each position: the items before it, and those after."""
    first = problem.start[user]
    last = len(listed) - 1
    for g in range(problem.target.shape[1]):
        cells.before[0, 0, g] = cells.before[0, 1, g] = cells.after[last, 0, g] = cells.after[last, 1, g] = (
            0.0
        )
    for other in range(last):
        at = first + listed[other + (other >= row)]
        add_item(problem, at, discount[other], cells.before[other], cells.before[other + 1])
    for other in range(last - 1, -1, -1):
        at = first + listed[other + (other >= row)]
        add_item(problem, at, discount[other + 1], cells.after[other + 1], cells.after[other])


@inner
def _fill_row(
    problem: Problem,
    user: int,
    discount: Array,
    cells: Cells,
    listed: Array,
    row: int,
    divergence: tuple[int, int],
    out: Array,
) -> None:
    first = problem.start[user]
    n = problem.start[user + 1] - first
    sums = cells.before[len(listed)]
    room = (len(cells.target) - 2 * LANES) // sums.shape[1]
    position = n_done = 0
    for candidate in range(n):
        if position < len(listed) - 1 and listed[position + (position >= row)] < candidate:
            position += 1
        add_item(problem, first + candidate, discount[position], cells.before[position], sums)
        for g in range(sums.shape[1]):
            sums[0, g] += cells.after[position, 0, g]
            sums[1, g] += cells.after[position, 1, g]
        put_list(problem, user, sums, cells, candidate - n_done)
        if candidate + 1 == min(n_done + room, n):
            diverge_lists(problem, cells, candidate + 1 - n_done, divergence, out[n_done:])
            n_done = candidate + 1
    for candidate in range(n, padded(n)):
        out[candidate] = out[0]


@inner
def put_list(problem: Problem, user: int, sums: Array, cells: Cells, number: int) -> None:
    """Give the list with this `number` a cell for each class, from its `sums`."""
    begin = np.uint64(number * sums.shape[1])
    for g in range(np.uint64(sums.shape[1])):
        cells.target[begin + g] = problem.target[user, g]
        cells.part[begin + g] = sums[0, g]
        cells.whole[begin + g] = sums[1, g]


@inner
def diverge_lists(
    problem: Problem, cells: Cells, n_lists: int, divergence: tuple[int, int], out: Array
) -> None:
    """The divergence of each list, whose classes have a cell each."""
    n_classes = problem.target.shape[1]
    _evaluate_cells(cells, n_lists * n_classes, divergence)
    begin = 0
    for attribute in range(len(problem.attribute_end)):
        end = problem.attribute_end[attribute]
        for number in range(n_lists):
            total = 0.0
            for cell in range(np.uint64(number * n_classes + begin), np.uint64(number * n_classes + end)):
                total += cells.term[cell]
            cells.totals[number] = total
        finish_attribute(problem, attribute, divergence[1], cells.totals, out, n_lists)
        begin = end
