"""The greedy kernel for a wide grid. It picks what `greedy.py` picks, from the same numbers, bit for bit.

All lists of a user grow together. Configurations whose lists agree so far are one *branch*, and each branch
has a lane of a vector, so that one pass over the slots serves `LANES` branches. Candidates that have the same
slots have the same divergence, which is found once.
"""

from typing import NamedTuple

import numpy as np

from calibcore.calibration.problem import NO_PICK, Problem
from calibcore.compiled import LANES, call, kernel_using, padded, strict_inner
from calibcore.ragged import Array
from calibcore.rerankers.objectives import Step, best_candidate, leaped, prepare_user
from calibcore.rerankers.slots import (
    Candidates,
    Sizes,
    Slots,
    allocate,
    clear,
    describe_user,
    entries_of,
    insert_held,
    list_free_positions,
)
from calibcore.rerankers.ties import earliest_best
from calibcore.vectors import aligned_zeros, filled, load, store, transposed

_FEWEST_CONFIGURATIONS = 10  # with fewer, too many lanes are empty
_MOST_CLASSES = 256  # with more, the lanes outgrow the processor's cache
_HASHES = 1024


class _Branches(NamedTuple):
    """One user's branches. The number of branches that there is room for is a multiple of `LANES`."""

    of_configuration: Array
    latest: Array  # each branch's pick at this position
    sibling: Array  # the next branch that has parted from it at this position, or 0
    relevance: Array
    part: Array  # classes × branches
    barrier: Array  # branches × candidates
    divergence: Array


class _Lanes(NamedTuple):
    """Flat, with a vector for each slot or, in the last two, each node."""

    target: Array
    q: Array
    term: Array
    change: Array
    total: Array
    divergence: Array


class _Tree(NamedTuple):
    """A node for each sequence of slots that some candidate's begins with. Node 0 is the empty one."""

    parent: Array
    slot: Array
    of_candidate: Array
    latest: Array  # the last node made for each hash of parent and slot


def suits(problem: Problem, n_configurations: int) -> bool:
    """Whether this kernel is the quicker one. Unequal weights, or a line for each class, make many slots."""
    return (
        n_configurations >= _FEWEST_CONFIGURATIONS
        and problem.target.shape[1] <= _MOST_CLASSES
        and len(problem.attribute_end) == 1
        and not problem.per_class
        and bool((problem.weight == 1).all())
    )


@kernel_using(allocate, best_candidate, earliest_best, aligned_zeros)
def select(
    problem: Problem, lambdas: Array, logarithmic: Array, leaps: bool, divergence: tuple[int, int]
) -> Array:
    """As `greedy.select`, without a trace, for a problem that it `suits`."""
    n_users, n_configurations = lambdas.shape
    size = len(problem.position_weight)
    picks = np.full((n_users, n_configurations, size), NO_PICK, np.int16)
    slots, candidates = allocate(problem)
    depth = len(candidates.score)
    boosts = aligned_zeros(size * depth).reshape(size, depth)
    branches = _allocate_branches(padded(n_configurations), problem.target.shape[1], depth)
    of_slots = aligned_zeros(4 * LANES * len(slots.q)).reshape(4, -1)
    most_nodes = len(candidates.entry_slot) + 1
    of_nodes = aligned_zeros(2 * LANES * most_nodes).reshape(2, -1)
    lanes = _Lanes(of_slots[0], of_slots[1], of_slots[2], of_slots[3], of_nodes[0], of_nodes[1])
    links = np.zeros((4, max(most_nodes, depth, _HASHES)), np.uint32)
    tree = _Tree(links[0], links[1], links[2], links[3])
    for user in range(n_users):
        sizes = describe_user(problem, user, slots, candidates)
        settings = lambdas[user], logarithmic, leaps, divergence
        room = branches, lanes, tree, boosts
        _select_for_user(problem, user, slots, candidates, sizes, settings, room, picks)
        insert_held(problem, user, picks)
    return picks


@kernel_using(aligned_zeros)
def _allocate_branches(room: int, n_classes: int, depth: int) -> _Branches:
    links = np.zeros((3, room), np.int64)
    by_class = aligned_zeros(n_classes * room).reshape(n_classes, room)
    rows = aligned_zeros(2 * room * depth).reshape(2, room, depth)
    return _Branches(links[0], links[1], links[2], np.zeros(room), by_class, rows[0], rows[1])


@strict_inner
def _select_for_user(
    problem: Problem,
    user: int,
    slots: Slots,
    candidates: Candidates,
    sizes: Sizes,
    settings: tuple[Array, Array, bool, tuple[int, int]],
    room: tuple[_Branches, _Lanes, _Tree, Array],
    picks: Array,
) -> None:
    lambdas, logarithmic, leaps, divergence = settings
    branches, lanes, tree, boosts = room
    n = problem.start[user + 1] - problem.start[user]
    length = list_free_positions(problem, user, candidates.discount)
    is_large = prepare_user(candidates, n, length, logarithmic, boosts)
    clear(problem, user, slots, candidates, 0)
    _begin(branches, candidates, n)
    n_nodes = _grow(tree, candidates, n, sizes[1])
    for slot in range(sizes[0]):
        store(lanes.target, slot * LANES, filled(slots.target[slot]))
    n_branches = 1
    whole = 0.0
    for position in range(length):
        discount = candidates.discount[position]
        whole += discount
        for first in range(0, n_branches, LANES):
            _find_changes(slots, branches, first, discount, whole, divergence, lanes)
            _evaluate(slots, tree, n_nodes, divergence, lanes)
            _store_rows(lanes.divergence, tree.of_candidate, n, branches.divergence, first)
        for one in range(len(lambdas)):
            branch = np.uint64(branches.of_configuration[one])
            step = Step(
                position, branches.relevance[branch], branches.divergence[branch], branches.barrier[branch]
            )
            lambda_ = leaped(lambdas[one], position) if leaps else lambdas[one]
            pick = best_candidate(candidates, n, step, lambda_, logarithmic[one], is_large, boosts)
            picks[user, one, position] = pick
        if position < length - 1:
            n_branches = _part(branches, n_branches, picks[user, :, position], n)
            for each in range(n_branches):
                _append(problem, user, discount, branches, each)


@strict_inner
def _begin(branches: _Branches, candidates: Candidates, n: int) -> None:
    """With all configurations on one branch, whose list is empty."""
    branches.of_configuration[:] = 0
    branches.relevance[0] = 0.0
    for g in range(len(branches.part)):
        branches.part[g, 0] = 0.0
    for at in range(0, padded(n), LANES):
        store(branches.barrier, at, load(candidates.barrier, at))


@strict_inner
def _find_changes(
    slots: Slots,
    branches: _Branches,
    first: int,
    discount: float,
    whole: float,
    divergence: tuple[int, int],
    lanes: _Lanes,
) -> None:
    """Each slot's term, and how it differs from its resting slot's, on the branches from `first` on."""
    n_classes, room = branches.part.shape
    for g in range(n_classes):
        part = load(branches.part, g * room + first)
        for slot in range(np.uint64(slots.start[g]), np.uint64(slots.start[g + 1])):
            above = part + discount * slots.added_part[slot]
            store(lanes.q, np.int64(slot) * LANES, above / whole)
    n_slots = np.int64(slots.start[n_classes])
    call(divergence[0], lanes.target, lanes.q, lanes.term, n_slots * LANES)
    for at in range(n_slots):
        resting = load(lanes.term, np.int64(slots.resting[at]) * LANES)
        store(lanes.change, at * LANES, load(lanes.term, at * LANES) - resting)


@strict_inner
def _grow(tree: _Tree, candidates: Candidates, n: int, n_entries: int) -> int:
    """Returns the number of nodes. A few may be alike, where two share a hash."""
    tree.of_candidate[: padded(n)] = 0
    n_nodes = 1
    for entry in range(np.uint64(n_entries)):
        candidate = candidates.entry_candidate[entry]
        parent = tree.of_candidate[candidate]
        slot = candidates.entry_slot[entry]
        hashed = np.uint64((parent * 37 + slot) % _HASHES)
        node = tree.latest[hashed]
        is_there = (node < n_nodes) & (tree.parent[node] == parent) & (tree.slot[node] == slot)
        tree.parent[np.uint64(n_nodes)] = parent
        tree.slot[np.uint64(n_nodes)] = slot
        tree.of_candidate[candidate] = tree.latest[hashed] = node if is_there else np.uint32(n_nodes)
        n_nodes += not is_there
    return n_nodes


@strict_inner
def _evaluate(slots: Slots, tree: _Tree, n_nodes: int, divergence: tuple[int, int], lanes: _Lanes) -> None:
    """The divergence of each lane's list with an item appended that has a node's slots."""
    resting = filled(0.0)
    for g in range(np.uint64(len(slots.start) - 1)):
        resting = resting + load(lanes.term, np.int64(slots.start[g]) * LANES)
    store(lanes.total, 0, resting)
    for node in range(1, n_nodes):
        before = load(lanes.total, np.int64(tree.parent[np.uint64(node)]) * LANES)
        change = load(lanes.change, np.int64(tree.slot[np.uint64(node)]) * LANES)
        store(lanes.total, node * LANES, before + change)
    call(divergence[1], lanes.total, lanes.total, lanes.divergence, n_nodes * LANES)


@strict_inner
def _store_rows(by_node: Array, node_of: Array, n: int, rows: Array, first: int) -> None:
    """Copy each lane into a row of candidates, from the row `first` on."""
    for candidate in range(0, n, LANES):
        nodes = node_of[np.uint64(candidate) :]
        square = (
            load(by_node, nodes[0] * LANES),
            load(by_node, nodes[1] * LANES),
            load(by_node, nodes[2] * LANES),
            load(by_node, nodes[3] * LANES),
            load(by_node, nodes[4] * LANES),
            load(by_node, nodes[5] * LANES),
            load(by_node, nodes[6] * LANES),
            load(by_node, nodes[7] * LANES),
        )
        for lane, row in enumerate(transposed(square)):
            store(rows, (first + lane) * rows.shape[1] + candidate, row)


@strict_inner
def _part(branches: _Branches, n_branches: int, picks: Array, n: int) -> int:
    """Give configurations that have picked differently a branch each. Returns the number of branches."""
    for branch in range(n_branches):
        branches.latest[branch] = NO_PICK
        branches.sibling[branch] = 0
    for one in range(len(picks)):
        branch = branches.of_configuration[one]
        if branches.latest[branch] == NO_PICK:
            branches.latest[branch] = picks[one]
        while branches.latest[branch] != picks[one]:
            if not branches.sibling[branch]:
                _copy(branches, branch, n_branches, n)
                branches.sibling[branch] = n_branches
                branches.latest[n_branches] = picks[one]
                branches.sibling[n_branches] = 0
                n_branches += 1
            branch = branches.sibling[branch]
        branches.of_configuration[one] = branch
    return n_branches


@strict_inner
def _copy(branches: _Branches, source: int, to: int, n: int) -> None:
    branches.relevance[to] = branches.relevance[source]
    for g in range(len(branches.part)):
        branches.part[g, to] = branches.part[g, source]
    width = branches.barrier.shape[1]
    for at in range(0, padded(n), LANES):
        store(branches.barrier, to * width + at, load(branches.barrier, source * width + at))


@strict_inner
def _append(problem: Problem, user: int, discount: float, branches: _Branches, branch: int) -> None:
    """Add the branch's latest pick to its list."""
    pick = np.uint64(branches.latest[branch])
    at = np.uint64(problem.start[user]) + pick
    branches.relevance[branch] += problem.score[at]
    branches.barrier[branch, pick] = -np.inf
    for entry in entries_of(problem, at):
        g = np.uint32(problem.class_index[entry])
        branches.part[g, branch] += discount * problem.class_share[entry]
