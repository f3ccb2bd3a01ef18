"""The metrics kernel. A user's lists form a tree of prefixes, and each prefix is measured once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from calibcore.calibration.divergences import DIVERGENCES, Divergence
from calibcore.calibration.problem import NO_PICK, Problem, finish_attribute
from calibcore.compiled import LANES, call, inner, kernel_using, padded, ratio
from calibcore.metrics.names import LIST_METRICS
from calibcore.ragged import Array, Ragged, packed
from calibcore.vectors import aligned_zeros, load, maximum, store, times_plus, where

_MAP, _NDCG, _RECALL, _MACE, _MRMC, _MISCALIBRATION, _PRECISION, _MRR = range(len(LIST_METRICS))
_HITS, _PRECISIONS, _GAIN, _RECIPROCAL_RANK, _ERRORS, _DIVERGENCES, _LENGTH = range(7)
assert len(LIST_METRICS) == LANES  # a list's metrics are added up as one vector
NEVER_LISTED = 255


@dataclass(frozen=True)
class Measured:
    """A block of users' lists. The last axis of the first two follows `LIST_METRICS`."""

    per_user: Array  # users × calibrations × metrics, of the whole list
    position_sums: Array  # calibrations × positions × metrics
    class_sums: Array  # calibrations × classes, of q
    first_listed: Array  # calibrations × items: the best position (from 0) that the item reached
    first_hits: Array  # users × calibrations: whether the list begins with a hit


class _Tree(NamedTuple):
    """A node for each distinct prefix. Parents come before their children; node 0 is the empty list."""

    parent: Array
    pick: Array
    depth: Array
    child: Array
    sibling: Array
    path: Array  # calibrations × positions: the node reached


class _Classes(NamedTuple):
    """Distributions over the classes that some list holds, flat, with a padded row for each node."""

    column: Array  # of each class, or −1
    listed: Array  # the class in each column
    target: Array
    part: Array
    whole: Array
    q: Array
    term: Array
    shares: Array  # with a row for each candidate that some list holds; row 0 is of no item
    row_of: Array  # each candidate's, or 0, at its pick + 1
    picked: Array  # the candidate in each row


def measure(
    problem: Problem,
    picks: Array,
    test: Ragged,
    mrmc_divergence: Divergence,
    average_precision: bool,
    all_classes: bool,
    n_items: int | None = None,
) -> Measured:
    """The flags choose between the two MAPs and the two MACEs. Personal classes need `n_items`."""
    addresses = mrmc_divergence.addresses, DIVERGENCES["KL"].addresses
    n_items = n_items or len(problem.class_start) - 1
    picks = packed(picks, np.int16)
    return Measured(
        *_measure(problem, picks, test.start, test.index, addresses, average_precision, all_classes, n_items)
    )


@kernel_using(finish_attribute, aligned_zeros)
def _measure(
    problem: Problem,
    picks: Array,
    test_start: Array,
    test_item: Array,
    addresses: tuple[tuple[int, int], tuple[int, int]],
    average_precision: bool,
    all_classes: bool,
    n_items: int,
) -> tuple[Array, Array, Array, Array, Array]:
    n_users, n_lists, size = picks.shape
    n_classes = problem.target.shape[1]
    first_hits = np.zeros((n_users, n_lists), np.bool_)
    per_user = np.empty((n_users, n_lists, len(LIST_METRICS)))
    position_sums = aligned_zeros(n_lists * size * LANES).reshape(n_lists, size, LANES)
    class_sums = np.zeros((n_lists, n_classes))
    first_listed = np.full((n_items, n_lists), NEVER_LISTED, np.uint8)

    most_nodes = n_lists * size + 1
    links = np.zeros((5, most_nodes), np.int64)
    tree = _Tree(links[0], links[1], links[2], links[3], links[4], np.zeros((n_lists, size), np.int64))
    columns = np.zeros((2, n_classes), np.int64)
    d = np.empty((6, (most_nodes + 1) * padded(n_classes)))
    depth = 0
    for user in range(n_users):
        depth = max(depth, problem.start[user + 1] - problem.start[user])
    rows = np.zeros((2, depth + 2), np.uint32)
    classes = _Classes(columns[0], columns[1], d[0], d[1], d[2], d[3], d[4], d[5], rows[0], rows[1])
    errors = np.zeros(most_nodes)
    totals = np.zeros(most_nodes)
    for_mrmc = np.zeros(most_nodes)
    kl = np.zeros(most_nodes)
    running, metrics = np.zeros((most_nodes, LANES)), np.zeros((most_nodes, len(LIST_METRICS)))
    is_test = np.zeros(n_items, np.bool_)
    gain, ideal = np.zeros(size + 1), np.zeros(size + 1)
    for position in range(1, size + 1):
        gain[position] = 1 / np.log2(position + 1)
        ideal[position] = ideal[position - 1] + gain[position]

    for user in range(n_users):
        n_nodes = _grow(tree, picks, user)
        n_listed = _distribute(problem, user, tree, n_nodes, classes)
        _class_errors(classes, n_nodes, n_listed, all_classes, errors)
        _diverge(problem, classes, n_nodes, n_listed, addresses[0], totals, for_mrmc)
        if addresses[0] != addresses[1]:
            _diverge(problem, classes, n_nodes, n_listed, addresses[1], totals, kl)
        whole_list = kl if addresses[0] != addresses[1] else for_mrmc

        n_test = test_start[user + 1] - test_start[user]
        for at in range(test_start[user], test_start[user + 1]):
            is_test[test_item[at]] = True
        for node in range(1, n_nodes):
            is_item, depth = tree.pick[node] != NO_PICK, tree.depth[node]
            is_hit = is_item and is_test[problem.item[problem.start[user] + tree.pick[node]]]
            store(running, node * LANES, load(running, tree.parent[node] * LANES))
            if is_hit:
                running[node, _HITS] += 1
                running[node, _GAIN] += gain[depth]
                running[node, _RECIPROCAL_RANK] = max(running[node, _RECIPROCAL_RANK], 1 / depth)
            if is_item:
                running[node, _LENGTH] += 1
                running[node, _PRECISIONS] += running[node, _HITS] / depth * (is_hit or not average_precision)
                running[node, _ERRORS] += errors[node] / n_classes
                running[node, _DIVERGENCES] += for_mrmc[node] / for_mrmc[0] if for_mrmc[0] else 0.0
            length = running[node, _LENGTH]
            reachable = min(depth, n_test)
            metrics[node, _MAP] = ratio(
                running[node, _PRECISIONS], reachable if average_precision else length
            )
            metrics[node, _NDCG] = ratio(running[node, _GAIN], ideal[reachable])
            metrics[node, _RECALL] = ratio(running[node, _HITS], n_test)
            metrics[node, _PRECISION] = running[node, _HITS] / depth
            metrics[node, _MRR] = running[node, _RECIPROCAL_RANK]
            metrics[node, _MACE] = ratio(running[node, _ERRORS], length)
            metrics[node, _MRMC] = ratio(running[node, _DIVERGENCES], length)
            metrics[node, _MISCALIBRATION] = whole_list[node]
        for at in range(test_start[user], test_start[user + 1]):
            is_test[test_item[at]] = False
        _add_up(problem, user, tree, metrics, per_user, position_sums, first_listed)
        _add_up_classes(tree, classes, n_listed, class_sums)
        for one in range(n_lists):
            first_hits[user, one] = running[tree.path[one, 0], _HITS] > 0
    return per_user, position_sums, class_sums, first_listed.T, first_hits


@inner
def _grow(tree: _Tree, picks: Array, user: int) -> int:
    n_nodes, tree.child[0] = 1, 0
    for one in range(picks.shape[1]):
        node = 0
        for position in range(picks.shape[2]):
            pick, child = picks[user, one, position], tree.child[node]
            while child and tree.pick[child] != pick:
                child = tree.sibling[child]
            if not child:
                child, n_nodes = n_nodes, n_nodes + 1
                tree.parent[child], tree.pick[child], tree.depth[child] = node, pick, position + 1
                tree.child[child], tree.sibling[child] = 0, tree.child[node]
                tree.child[node] = child
            node = tree.path[one, position] = child
    return n_nodes


@inner
def _list_shares(problem: Problem, user: int, tree: _Tree, n_nodes: int, classes: _Classes) -> int:
    """Number the classes that some list holds, which it counts, and spell out the picked items' shares.

    A share of −1 says that the item lacks the class.
    """
    first = problem.start[user]
    classes.row_of[: problem.start[user + 1] - first + 1] = 0
    for node in range(1, n_nodes):
        classes.row_of[np.uint64(tree.pick[node] - NO_PICK)] = 1
    classes.row_of[0] = 0
    n_rows = 1
    for pick in range(problem.start[user + 1] - first):
        classes.picked[n_rows] = pick
        is_picked = classes.row_of[pick - NO_PICK]
        classes.row_of[pick - NO_PICK] = n_rows * is_picked
        n_rows += is_picked

    classes.column[:] = -1
    for row in range(1, n_rows):
        class_row = problem.class_row[first + classes.picked[row]]
        for entry in range(problem.class_start[class_row], problem.class_start[class_row + 1]):
            classes.column[problem.class_index[entry]] = 0
    n_listed = 0
    for g in range(len(classes.column)):
        if classes.column[g] == 0:
            classes.column[g], classes.listed[n_listed] = n_listed, g
            n_listed += 1

    width = padded(n_listed)
    classes.shares[: n_rows * width] = -1.0
    for row in range(1, n_rows):
        class_row = problem.class_row[first + classes.picked[row]]
        for entry in range(problem.class_start[class_row], problem.class_start[class_row + 1]):
            classes.shares[row * width + classes.column[problem.class_index[entry]]] = problem.class_share[
                entry
            ]
    return n_listed


@inner
def _distribute(problem: Problem, user: int, tree: _Tree, n_nodes: int, classes: _Classes) -> int:
    """Fill in p and q for every node, then one more row for the classes that no list holds."""
    n_listed = _list_shares(problem, user, tree, n_nodes, classes)
    width = padded(n_listed)
    for column in range(width):
        classes.target[column] = problem.target[user, classes.listed[column]] if column < n_listed else 0.0
        classes.part[column] = classes.whole[column] = classes.q[column] = 0.0
    for node in range(1, n_nodes):
        pick = tree.pick[node]
        at = np.uint64(problem.start[user] + pick)
        counts = pick != NO_PICK and not problem.is_held[at]
        weight = problem.weight[at] * problem.position_weight[tree.depth[node] - 1] if counts else 0.0
        if_lacked = 0.0 if problem.per_class else weight
        row = node * width
        above = tree.parent[node] * width
        of_item = np.int64(classes.row_of[np.uint64(pick - NO_PICK)]) * width
        for column in range(0, width, LANES):
            share = load(classes.shares, of_item + column)
            part = times_plus(weight, maximum(share, 0.0), load(classes.part, above + column))
            whole = load(classes.whole, above + column) + where(share >= 0.0, weight, if_lacked)
            store(classes.target, row + column, load(classes.target, column))
            store(classes.part, row + column, part)
            store(classes.whole, row + column, whole)
            store(classes.q, row + column, where(whole > 0.0, part / whole, 0.0))

    end = n_nodes * width
    for g in range(len(classes.column)):
        classes.target[end + g], classes.q[end + g] = problem.target[user, g], 0.0
    return n_listed


@inner
def _sum_terms(classes: _Classes, n_nodes: int, n_listed: int, begin: int, end: int, totals: Array) -> None:
    """For each node, over the classes from `begin` to before `end`."""
    width = padded(n_listed)
    unlisted = 0.0
    first_column = n_listed
    end_column = 0
    for g in range(begin, end):
        if classes.column[g] < 0:
            unlisted += classes.term[n_nodes * width + g]
        else:
            first_column = min(first_column, classes.column[g])
            end_column = classes.column[g] + 1
    for node in range(n_nodes):
        total = unlisted
        row = np.uint64(node * width)
        for column in range(np.uint64(first_column), np.uint64(end_column)):
            total += classes.term[row + column]
        totals[node] = total


@inner
def _class_errors(classes: _Classes, n_nodes: int, n_listed: int, all_classes: bool, errors: Array) -> None:
    for cell in range(n_nodes * padded(n_listed) + len(classes.column)):
        counts = all_classes | (classes.q[cell] > 0)
        classes.term[cell] = abs(classes.target[cell] - classes.q[cell]) * counts
    _sum_terms(classes, n_nodes, n_listed, 0, len(classes.column), errors)


@inner
def _diverge(
    problem: Problem,
    classes: _Classes,
    n_nodes: int,
    n_listed: int,
    divergence: tuple[int, int],
    totals: Array,
    out: Array,
) -> None:
    n_cells = n_nodes * padded(n_listed) + len(classes.column)
    call(divergence[0], classes.target, classes.q, classes.term, n_cells)
    begin = 0
    for attribute in range(len(problem.attribute_end)):
        end = problem.attribute_end[attribute]
        _sum_terms(classes, n_nodes, n_listed, begin, end, totals)
        finish_attribute(problem, attribute, divergence[1], totals, out, n_nodes)
        begin = end


@inner
def _add_up(
    problem: Problem,
    user: int,
    tree: _Tree,
    metrics: Array,
    per_user: Array,
    sums: Array,
    first_listed: Array,
) -> None:
    n_lists, size = tree.path.shape
    for one in range(n_lists):
        for position in range(size):
            node = np.uint64(tree.path[one, position])
            cell = (one * size + position) * LANES
            store(sums, cell, load(sums, cell) + load(metrics, np.int64(node) * LANES))
            if tree.pick[node] != NO_PICK:
                item = np.uint64(problem.item[np.uint64(problem.start[user] + tree.pick[node])])
                first_listed[item, one] = min(first_listed[item, one], position)
        store(per_user, (user * n_lists + one) * LANES, load(metrics, tree.path[one, size - 1] * LANES))


@inner
def _add_up_classes(tree: _Tree, classes: _Classes, n_listed: int, class_sums: Array) -> None:
    for one in range(len(tree.path)):
        row = np.uint64(tree.path[one, -1] * padded(n_listed))
        for column in range(np.uint64(n_listed)):
            class_sums[one, np.uint64(classes.listed[column])] += classes.q[row + column]
