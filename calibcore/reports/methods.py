"""A methods paragraph, made from a run's settings."""

import pandas as pd

from calibcore.analysis.results import Results
from calibcore.calibration.divergences import DIVERGENCES, SMOOTHING
from calibcore.charts.labels import Names, divergence_label
from calibcore.experiment.grid import Grid
from calibcore.metrics.registry import METRICS
from calibcore.recommenders.registry import RUN_BY_SURPRISE
from calibcore.recommenders.tuning import FOLDS
from calibcore.reports.caveats import users_measured
from calibcore.reports.sentences import listed

_LIBRARIES = dict.fromkeys(("als", "bpr"), "implicit") | dict.fromkeys(RUN_BY_SURPRISE, "Surprise")
_WORDS = {
    "mae": "MAE",
    "shares": "shares that sum to 1",
    "per-genre": "values normalised genre by genre",
    "rating": "by rating",
    "recency": "by recency",
    "steps": "by how many came after them",
    "uniform": "equally",
    "equal": "equally",
    "score": "by score",
    "rank": "replaced by 1 − ln(rank)/ln(depth), with ties sharing their mean rank",
    "hold": "kept their uncalibrated positions, and counted in neither distribution",
    "drop": "were dropped",
    "scaled": "min-max scaled for each user",
    "clipped": "held to the rating range",
    "average-precision": "average precision at",
    "mean-precision": "the mean of precision at 1 to",
    "all-genres": "all genres",
    "listed-genres": "the genres listed",
    "KL": "KL for every system",
    "own": "each system's own divergence",
}


def methods(results: Results) -> str:
    """The paragraph on a run's data, systems and evaluation."""
    if results.grid.is_audit:
        return " ".join(filter(None, _audit(results)))
    return " ".join([*data_sentences(results), *method_sentences(results)])


def data_sentences(results: Results) -> list[str]:
    """On the dataset, its filters and its splits."""
    grid = results.grid
    dataset = results.meta["dataset"]
    last = results.meta["steps"][-1]
    counts = listed([f"{last[unit]:,} {unit}" for unit in ("users", "items", "rows")])
    is_logged = dataset["feedback"] != "ratings" and grid.method.play_counts == "log"
    sentences = [
        f"We used {dataset['name']}{_filters(grid)}: {counts}.",
        "Counts were replaced by ln(1 + count)." if is_logged else "",
        _test_rows(results),
        *_validation_rows(results),
        f"Held-out rows with a value of at least {grid.min_hit:g} were hits." if grid.min_hit else "",
        "Items that a user had seen could be recommended again." if grid.repeats == "allow" else "",
        f"Means are over the {users_measured(results)}.",
    ]
    return list(filter(None, sentences))


def method_sentences(results: Results) -> list[str]:
    """On the systems and their evaluation, which are the same on every dataset."""
    grid = results.grid
    method = grid.method
    evaluation = (
        f"MAP is {_WORDS[method.map]} {grid.list_size}, MACE sums over {_WORDS[method.mace]}, and MRMC uses "
        f"{_WORDS[method.mrmc]}. Metrics are means over users, then splits. "
        "Systems are ranked by (MACE + MRMC) / MAP, following da Silva and Durão, with intervals from a "
        "paired bootstrap over users."
    )
    sentences = [*_systems(grid), *_rules(grid), *_distributions(grid), *_extras(grid), evaluation]
    return [*filter(None, sentences), _version(results)]


def _audit(results: Results) -> list[str]:
    grid = results.grid
    return [
        f"We measured each user's served list, up to {grid.list_size} items, against their history in "
        f"{grid.dataset} ({users_measured(results)}).",
        f"Only values of at least {grid.min_rating:g} counted." if grid.min_rating else "",
        *_distributions(grid),
        *_extras(grid),
        "Miscalibration is the KL divergence, in bits.",
        _version(results),
    ]


def _version(results: Results) -> str:
    return f"All figures are from calibcore {results.meta['versions']['calibcore']}."


def _extras(grid: Grid) -> list[str]:
    return [f"{METRICS[name].label}: {METRICS[name].help}" for name in grid.metrics]


def _filters(grid: Grid) -> str:
    rules = {
        "values of at least {:g}": grid.min_rating,
        "users with at least {} rows": grid.min_user,
        "items with at least {} rows": grid.min_item,
    }
    filters = listed([rule.format(least) for rule, least in rules.items() if least])
    if grid.filters.interact:
        is_core = grid.filters.are_repeated
        filters += (
            " (a k-core: the filters were repeated until all held)"
            if is_core
            else " (each filter applied once, in that order)"
        )
    return f", keeping {filters}" if filters else ""


def _percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def _test_rows(results: Results) -> str:
    grid = results.grid
    dataset = results.meta["dataset"]
    held_out = f"{_percent(grid.test_share)} of each user's rows were held out for testing"
    repeated = f"in {grid.splits} split{'s' * (grid.splits != 1)} from seed {grid.seed}"
    if dataset["has_test"]:
        return "The test set was given with the data."
    if grid.split_by == "date":
        cut_off = pd.Timestamp(results.split_facts[0].cut_off, unit="s").floor("s")
        return f"All rows from {cut_off} UTC on were held out for testing."
    if grid.split_by == "time":
        return f"The latest {held_out}."
    if grid.split_by == "k-fold":
        return (
            f"Each user's rows were dealt at random to {grid.splits} folds from seed {grid.seed}, and each "
            "fold was held out once for testing."
        )
    if grid.split_by == "random":
        return f"A random {held_out}, {repeated}."
    ranked = "for testing (leave-one-out), and ranked without sampling negatives"
    if dataset["has_times"]:
        return f"Each user's latest item was held out {ranked}."
    return f"A random item of each user was held out {ranked}, {repeated}."


def _validation_rows(results: Results) -> list[str]:
    grid = results.grid
    if not grid.validation_share:
        return []
    share = _percent(grid.validation_share)
    which = "the latest" if results.meta["dataset"]["has_times"] else "a random one"
    rows = {
        "date": f"the latest {share} were",
        "time": f"the latest {share} of each user's were",
        "leave-one-out": f"{which} of each user's was",
    }.get(grid.split_by, f"a random {share} of each user's were")
    return [
        f"Of the training rows, {rows} set aside for validation, and no model was fitted on those.",
        "All figures are measured on the validation rows, without the test rows."
        if grid.is_on_validation
        else "",
    ]


def _systems(grid: Grid) -> list[str]:
    labels = Names.of(grid.names).labels
    reranked = [labels[one.name] for one in grid.entries if not one.has_lists]
    finished = [labels[one.name] for one in grid.entries if one.has_lists]
    sentences = []
    if grid.tuning != "none":
        sentences.append(
            f"Hyper-parameters were tuned by {_WORDS.get(grid.tuning, grid.tuning)}, with {FOLDS}-fold "
            "cross-validation on training rows."
        )
    if reranked:
        sentences.append(
            f"Each user's {grid.depth} best candidates from {listed(reranked)} were re-ranked into a list of "
            f"{grid.list_size} by {listed(list(grid.tradeoffs))}, with λ ∈ {{{', '.join(grid.weights)}}}."
        )
        sentences += _libraries(grid)
        sentences += [f"{name} {grid.reranker(name).help}" for name in grid.tradeoffs]
        sentences += _divergences(grid)
        sentences += _smoothing(grid)
        sentences.append(f"Scores were {_WORDS[grid.method.scores]}.")
    if finished:
        sentences.append(f"The lists of {listed(finished)} were made elsewhere, and cut to {grid.list_size}.")
    return sentences


def _libraries(grid: Grid) -> list[str]:
    labels = Names.of(grid.names).labels
    fitted: dict[str, list[str]] = {}
    for one in grid.entries:
        if library := _LIBRARIES.get(one.algorithm):
            fitted.setdefault(library, []).append(labels[one.name])
    return [f"The {library} library fitted {listed(names)}." for library, names in fitted.items()]


def _divergences(grid: Grid) -> list[str]:
    users: dict[tuple[str, ...], list[str]] = {}
    for name in grid.tradeoffs:
        if grid.reranker(name).takes_divergence:
            users.setdefault(grid.divergences_for(name), []).append(name)
    return [
        f"{listed(names)} used {listed([divergence_label(one) for one in divergences])} as the divergence."
        for divergences, names in users.items()
    ]


def _smoothing(grid: Grid) -> list[str]:
    if not any(name in DIVERGENCES and DIVERGENCES[name].smoothing for name in grid.used_divergences):
        return []
    where = (
        "" if grid.smoothing == SMOOTHING else f" while re-ranking, and with α = {SMOOTHING:g} in the metrics"
    )
    return [f"A list's distribution was smoothed towards its target with α = {grid.smoothing:g}{where}."]


def _rules(grid: Grid) -> list[str]:
    rules = [f"had none of {len(grid.blocked):,} blocked items"] if grid.blocked else []
    rules += [f"had the item {item} at position {position}" for item, position in grid.pinned.items()]
    rules += [f"had at least {count} of {name} where it could" for name, count in grid.at_least.items()]
    return [f"Every list {listed(rules)}."] if rules else []


def _distributions(grid: Grid) -> list[str]:
    method = grid.method
    weights = grid.attribute_weights
    attributes = [
        f"{name} (weight {weight:.3g})" if len(weights) > 1 else name for name, weight in weights.items()
    ]
    half_lives = {"recency": f"{grid.half_life_days:g} days", "steps": f"{grid.half_life_steps:g} items"}
    profiles = _WORDS[grid.profile_weights]
    if grid.profile_weights in half_lives:
        profiles += f" (half-life {half_lives[grid.profile_weights]})"
    discount = " and discounted by rank" if grid.position_weights == "discounted" else ""
    mix = "the population's mean" if grid.blend_with == "population" else "a given mix"
    return [
        f"Distributions were over {listed(attributes)}, as {_WORDS[method.distribution]}, with profile items "
        f"weighted {profiles} and list items {_WORDS[method.list_weights]}{discount}.",
        f"Only a user's latest {grid.last_items} items made their target." if grid.last_items else "",
        f"Targets were blended with {mix}, which counted for {grid.blend_strength:g} items."
        if grid.blend_with != "none"
        else "",
        "Users in a given table had their targets from it." if grid.targets else "",
        f"Items without a class {_WORDS[method.unclassed]}.",
    ]
