"""The divergence of a list with each candidate added to it, for all candidates at once.

A candidate changes only its own classes' terms, so each distinct change, a *slot*, is evaluated once.
A *held* candidate keeps its uncalibrated position. The others are picked for the positions that are left.
Sums are strict, so that `branches.py` can repeat them bit for bit.
"""

from typing import NamedTuple

import numpy as np

from calibcore.calibration.problem import NO_PICK, Problem, finish_attribute
from calibcore.compiled import LANES, call, inner, kernel, padded, ratio, strict_inner
from calibcore.ragged import Array

Sizes = tuple[int, int, int]  # one user's numbers of slots, entries and groups
_SHARE_KINDS = 63  # shares are told apart at this resolution when looking for an equal slot


class Slots(NamedTuple):
    """One user's slots, sorted by class. A class starts with its *resting* slot, which adds nothing to it."""

    start: Array  # of each class
    entries_end: Array  # of each class, among the candidates' entries
    target: Array
    added_part: Array  # what the slot's item would add above and below the line of q
    added_whole: Array
    resting: Array  # the slot that holds the class's term if the item lacks the class
    part: Array  # what the list so far holds above and below the line
    whole: Array
    q: Array
    term: Array
    change: Array
    latest: Array  # the last slot made for each kind of share
    below: Array  # as of the last `refresh`: the weight below the line of every class, and the discount


class Candidates(NamedTuple):
    """One user's candidates."""

    score: Array
    bias: Array
    barrier: Array  # −∞ if held, or once taken
    group: Array  # candidates of one group leave the classes that they lack in the same state
    group_whole: Array
    group_total: Array
    group_target: Array  # these three are of one class at a time
    group_q: Array
    group_term: Array
    entry_candidate: Array  # an entry for each class of each candidate
    entry_slot: Array
    entry_share: Array
    total: Array
    divergence: Array
    value: Array
    discount: Array  # the weight in q of each position that is not held


@kernel
def allocate(problem: Problem) -> tuple[Slots, Candidates]:
    """Room for any one user of the block."""
    depth, n_entries = 0, 0
    for user in range(len(problem.target)):
        first, end = problem.start[user], problem.start[user + 1]
        depth, count = max(depth, end - first), 0
        for at in range(first, end):
            count += (
                problem.class_start[problem.class_row[at] + 1] - problem.class_start[problem.class_row[at]]
            )
        n_entries = max(n_entries, count)
    n_classes = problem.target.shape[1]
    n_slots = padded(n_entries + n_classes) + LANES
    s, c = np.zeros((8, n_slots)), np.zeros((11, padded(depth) + LANES))
    entries, shares = np.zeros((2, n_entries), np.uint32), np.zeros(n_entries)
    discount = problem.position_weight.copy()
    start, resting = np.zeros(n_classes + 1, np.uint32), np.zeros(n_slots, np.uint32)
    group, latest = np.zeros(padded(depth), np.uint32), np.zeros(_SHARE_KINDS + 1, np.uint32)
    entries_end = np.zeros(n_classes, np.uint32)
    below = np.zeros(2)
    return (
        Slots(start, entries_end, s[0], s[1], s[2], resting, s[3], s[4], s[5], s[6], s[7], latest, below),
        Candidates(
            c[0],
            c[1],
            c[2],
            group,
            c[3],
            c[4],
            c[8],
            c[9],
            c[10],
            entries[0],
            entries[1],
            shares,
            c[5],
            c[6],
            c[7],
            discount,
        ),
    )


@inner
def describe_user(problem: Problem, user: int, slots: Slots, candidates: Candidates) -> Sizes:
    """Fill in one user's slots and candidates."""
    n_entries, n_groups = _list_entries(problem, user, candidates, slots.entries_end)
    return _assign_slots(problem, user, slots, candidates, slots.entries_end), n_entries, n_groups


@inner
def _list_entries(problem: Problem, user: int, candidates: Candidates, ends: Array) -> tuple[int, int]:
    """Sort a user's entries by class, with each class's end in `ends`. Counts entries and groups."""
    first, n = problem.start[user], problem.start[user + 1] - problem.start[user]
    n_groups = n_entries = 0
    ends[:] = 0
    for candidate in range(n):
        at = first + candidate
        candidates.score[candidate], candidates.bias[candidate] = problem.score[at], problem.bias[at]
        whole = 0.0 if problem.per_class else problem.weight[at]
        if n_groups == 0 or candidates.group_whole[n_groups - 1] != whole:
            candidates.group_whole[n_groups] = whole
            n_groups += 1
        candidates.group[candidate] = n_groups - 1
        for entry in entries_of(problem, at):
            ends[np.uint32(problem.class_index[entry])] += 1
    for one in range(len(ends)):
        ends[one], n_entries = n_entries, n_entries + ends[one]
    for candidate in range(n):
        for entry in entries_of(problem, first + candidate):
            g = np.uint32(problem.class_index[entry])
            candidates.entry_candidate[ends[g]] = candidate
            candidates.entry_share[ends[g]] = problem.class_share[entry]
            ends[g] += 1
    return n_entries, n_groups


@inner
def entries_of(problem: Problem, at: int) -> range:
    """Where the classes of the block's candidate `at` are in `class_index` and `class_share`."""
    item = np.uint32(problem.class_row[at])
    return range(np.uint64(problem.class_start[item]), np.uint64(problem.class_start[item + 1]))


@inner
def _assign_slots(problem: Problem, user: int, slots: Slots, candidates: Candidates, ends: Array) -> int:
    """Entries of a class that add the same amounts share a slot. Returns the number of slots."""
    n_slots = 0
    slots.latest[:] = 0
    for g in range(len(ends)):
        slots.start[g] = resting = n_slots
        _describe(slots, n_slots, problem.target[user, g], 0.0, candidates.group_whole[0], resting)
        n_slots += 1
        for entry in range(ends[g - 1] if g else np.uint32(0), ends[g]):
            candidate, share = candidates.entry_candidate[entry], candidates.entry_share[entry]
            weight = problem.weight[problem.start[user] + candidate]
            kind = np.uint32(min(share, 1.0) * _SHARE_KINDS)
            slot = slots.latest[kind]
            _describe(slots, n_slots, problem.target[user, g], weight * share, weight, resting)
            is_same = (slots.added_part[slot] == weight * share) & (slots.added_whole[slot] == weight)
            is_new = not (is_same & (slots.resting[slot] == resting) & (slot > resting))
            candidates.entry_slot[entry] = slots.latest[kind] = n_slots if is_new else slot
            n_slots += is_new
    slots.start[len(ends)] = n_slots
    return n_slots


@inner
def _describe(slots: Slots, slot: int, target: float, part: float, whole: float, resting: int) -> None:
    at = np.uint64(slot)
    slots.target[at] = target
    slots.added_part[at] = part
    slots.added_whole[at] = whole
    slots.resting[at] = resting


@inner
def list_free_positions(problem: Problem, user: int, discount: Array) -> int:
    """Count the positions that no held candidate takes, and note the weight of each."""
    first, n_free = problem.start[user], 0
    for position in range(min(problem.start[user + 1] - first, len(discount))):
        discount[n_free] = problem.position_weight[position]
        n_free += not problem.is_held[first + position]
    return n_free


@inner
def insert_held(problem: Problem, user: int, picks: Array) -> None:
    """Spread a user's picks over the free positions, and put the held candidates between them."""
    first = problem.start[user]
    length = min(problem.start[user + 1] - first, picks.shape[2])
    for position in range(length):
        if problem.is_held[first + position]:
            for one in range(picks.shape[1]):
                for later in range(length - 1, position, -1):
                    picks[user, one, later] = picks[user, one, later - 1]
                picks[user, one, position] = position


@inner
def clear(problem: Problem, user: int, slots: Slots, candidates: Candidates, n_slots: int) -> None:
    """Begin an empty list."""
    first, n = np.uint64(problem.start[user]), problem.start[user + 1] - problem.start[user]
    for slot in range(padded(n_slots)):
        slots.part[slot] = slots.whole[slot] = 0.0
    for candidate in range(n):
        candidates.barrier[candidate] = -np.inf if problem.is_held[first + np.uint64(candidate)] else 0.0
    for candidate in range(n, padded(n)):
        candidates.barrier[candidate] = -np.inf


@strict_inner
def append(problem: Problem, at: int, discount: float, slots: Slots) -> float:
    """Add an item to the list; return the weight that it adds below the line of every class."""
    weight = problem.weight[at] * discount
    for entry in entries_of(problem, at):
        g, part = np.uint32(problem.class_index[entry]), weight * problem.class_share[entry]
        first, end = np.uint64(slots.start[g]), np.uint64(slots.start[g + 1])
        for slot in range(first, end):
            slots.part[slot] += part
        for slot in range(first, end if problem.per_class else first):
            slots.whole[slot] += weight
    return 0.0 if problem.per_class else weight


@inner
def refresh(
    problem: Problem,
    user: int,
    slots: Slots,
    n_slots: int,
    discount: float,
    latest: int,
    whole: float,
    divergence: tuple[int, int],
) -> None:
    """Bring the terms up to date. `latest` is the pick since they last were, if nothing else has changed."""
    slots.below[0] = whole
    slots.below[1] = discount
    if problem.per_class and latest != NO_PICK:
        for entry in entries_of(problem, problem.start[user] + latest):  # no other class has moved
            g = np.uint32(problem.class_index[entry])
            _update_terms(slots, slots.start[g], slots.start[g + 1], whole, discount, divergence)
    else:
        _update_terms(slots, 0, n_slots, whole, discount, divergence)


@strict_inner
def _update_terms(
    slots: Slots, first: int, end: int, whole: float, discount: float, divergence: tuple[int, int]
) -> None:
    """For the slots of one or more whole classes."""
    at, size = np.uint64(first), padded(np.int64(end) - np.int64(first))
    for slot in range(at, at + np.uint64(size)):
        part = slots.part[slot] + discount * slots.added_part[slot]
        slots.q[slot] = ratio(part, whole + slots.whole[slot] + discount * slots.added_whole[slot])
    call(divergence[0], slots.target[at:], slots.q[at:], slots.term[at:], size)
    for slot in range(at, np.uint64(end)):
        slots.change[slot] = slots.term[slot] - slots.term[slots.resting[slot]]


@inner
def evaluate(
    problem: Problem, slots: Slots, candidates: Candidates, sizes: Sizes, n: int, divergence: tuple[int, int]
) -> None:
    """The divergence of the list so far with each candidate appended."""
    begin = 0
    for attribute in range(len(problem.attribute_end)):
        end = problem.attribute_end[attribute]
        _sum_terms(slots, candidates, sizes[2], n, begin, end, divergence)
        finish_attribute(
            problem, attribute, divergence[1], candidates.total, candidates.divergence, padded(n)
        )
        begin = end


@strict_inner
def _sum_terms(
    slots: Slots,
    candidates: Candidates,
    n_groups: int,
    n: int,
    begin: int,
    end: int,
    divergence: tuple[int, int],
) -> None:
    """For each candidate, over the classes from `begin` to before `end`."""
    if n_groups == 1:
        total = 0.0
        for g in range(np.uint64(begin), np.uint64(end)):
            total += slots.term[slots.start[g]]
        for candidate in range(padded(n)):
            candidates.total[candidate] = total
    else:
        _sum_resting_terms(slots, candidates, n_groups, begin, end, divergence)
        for candidate in range(n):
            candidates.total[candidate] = candidates.group_total[candidates.group[candidate]]
    for entry in range(
        np.uint64(slots.entries_end[begin - 1] if begin else 0), np.uint64(slots.entries_end[end - 1])
    ):
        candidates.total[candidates.entry_candidate[entry]] += slots.change[candidates.entry_slot[entry]]


@inner
def _sum_resting_terms(
    slots: Slots, candidates: Candidates, n_groups: int, begin: int, end: int, divergence: tuple[int, int]
) -> None:
    """For each group, the terms of the classes as its candidates leave those that they lack.

    A class that the list lacks too has q = 0 in every group, so its resting slot does for all. The few others
    are evaluated here one by one, which spares a table of groups × classes.
    """
    whole = slots.below[0]
    discount = slots.below[1]
    size = padded(n_groups)
    for group in range(size):
        candidates.group_total[group] = 0.0
    unlisted = 0.0
    for g in range(begin, end):
        resting = slots.start[g]
        part = slots.part[resting]
        target = slots.target[resting]
        if part == 0:
            unlisted += slots.term[resting]
            continue
        for group in range(size):
            candidates.group_target[group] = target
            candidates.group_q[group] = ratio(part, whole + discount * candidates.group_whole[group])
        call(divergence[0], candidates.group_target, candidates.group_q, candidates.group_term, size)
        for group in range(size):
            candidates.group_total[group] += candidates.group_term[group]
        for entry in range(np.uint64(slots.entries_end[g - 1] if g else 0), np.uint64(slots.entries_end[g])):
            slot = candidates.entry_slot[entry]
            its_group = candidates.group[candidates.entry_candidate[entry]]
            slots.change[slot] = slots.term[slot] - candidates.group_term[its_group]
    for group in range(size):
        candidates.group_total[group] += unlisted
