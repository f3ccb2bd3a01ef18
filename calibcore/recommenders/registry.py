"""Every built-in recommender. An entry here appears in the form, the command line and the charts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from calibcore.recommenders import costs
from calibcore.recommenders.co_clustering import fit_co_clustering
from calibcore.recommenders.listrank import fit_listrank
from calibcore.recommenders.neighbours import SIMILARITIES, fit_knn, fit_slope_one
from calibcore.recommenders.nmf import fit_nmf
from calibcore.recommenders.rankers import fit_als, fit_ease, fit_popularity
from calibcore.recommenders.svd import fit_svd
from calibcore.recommenders.training import Scorer

Value = int | float | str
_MAY_BE_ZERO = ("shrinkage", "alpha", "reg_", "lr_")


@dataclass(frozen=True)
class Algorithm:
    label: str
    fit: Callable[..., Scorer]  # (training, seed, **parameters)
    cost: Callable[..., costs.Cost]  # (shape, **parameters)
    predicts_ratings: bool
    defaults: Mapping[str, Value] = field(default_factory=dict)
    for_counts: Mapping[str, Value] = field(default_factory=dict)  # defaults that differ on play counts
    search: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)

    def checked(self, name: str, value: Value) -> Value:
        """`value` as the type that parameter `name` takes."""
        if name not in self.defaults:
            known = f"It takes {', '.join(self.defaults)}" if self.defaults else "It takes none"
            raise ValueError(f"{self.label} has no parameter {name}. {known}")
        kind = type(self.defaults[name])
        if kind is str:
            if value not in SIMILARITIES:
                raise ValueError(f"{self.label}'s {name} is one of {', '.join(SIMILARITIES)}, not {value}")
            return value
        may_be_zero = name.startswith(_MAY_BE_ZERO)
        if (
            isinstance(value, str)
            or not 0 <= value <= 1e6
            or value != kind(value)
            or not (value or may_be_zero)
        ):
            number = (
                f"a {'whole ' * (kind is int)}number {'from' if may_be_zero else 'above'} 0, up to a million"
            )
            raise ValueError(f"{self.label}'s {name} is {number}, not {value}")
        return kind(value)


def _knn(label: str, by_item: bool, summed: bool, defaults: Mapping[str, Value]) -> Algorithm:
    fit, cost = partial(fit_knn, by_item=by_item, summed=summed), partial(costs.knn, by_item=by_item)
    search: dict[str, tuple[Value, ...]] = {
        "k": (20, 50, 100) if summed else (10, 20, 30),
        "similarity": SIMILARITIES,
    }
    return Algorithm(label, fit, cost, not summed, defaults, search=search)


_SGD: dict[str, Value] = {"n_factors": 50, "n_epochs": 50, "lr_all": 0.005, "reg_all": 0.01}
_SGD_SEARCH = {
    "n_factors": (50, 150),
    "n_epochs": (10, 50),
    "lr_all": (0.001, 0.005),
    "reg_all": (0.01, 0.05),
}
_NMF_RATES = dict.fromkeys(("lr_bu", "lr_bi", "reg_bu", "reg_bi", "reg_pu"), 0.005)

ALGORITHMS = {
    "user-knn": _knn("User KNN", False, False, {"k": 30, "similarity": "msd"}),
    "item-knn": _knn("Item KNN", True, False, {"k": 30, "similarity": "pearson"}),
    "slope-one": Algorithm("Slope One", fit_slope_one, costs.slope_one, True),
    "nmf": Algorithm(
        "NMF",
        fit_nmf,
        partial(costs.factors, passes=2.0),
        True,
        {"n_factors": 50, "n_epochs": 50, "init_high": 0.1, **_NMF_RATES, "reg_qi": 0.05},
        {"n_epochs": 30, "lr_bu": 0.003, "reg_pu": 0.003, "reg_bu": 0.003},
        {"n_factors": (50, 150), "n_epochs": (10, 50), "reg_qi": (0.01, 0.05)},
    ),
    "svd": Algorithm(
        "SVD",
        partial(fit_svd, implicit=False),
        costs.factors,
        True,
        _SGD,
        {"n_factors": 150, "n_epochs": 30, "lr_all": 0.001, "reg_all": 0.05},
        _SGD_SEARCH,
    ),
    "svdpp": Algorithm(
        "SVD++",
        partial(fit_svd, implicit=True),
        partial(costs.factors, passes=1.6),
        True,
        _SGD,
        {},
        _SGD_SEARCH,
    ),
    "co-clustering": Algorithm(
        "Co-clustering",
        fit_co_clustering,
        costs.co_clustering,
        True,
        {"n_cltr_u": 3, "n_cltr_i": 7, "n_epochs": 50},
        {"n_cltr_i": 3, "n_epochs": 10},
        {"n_cltr_u": (3, 5, 7), "n_cltr_i": (3, 5, 7)},
    ),
    "popularity": Algorithm("Popularity", fit_popularity, costs.scoring, False),
    "als": Algorithm(
        "ALS",
        fit_als,
        costs.als,
        False,
        {"factors": 32, "regularization": 30.0, "alpha": 1.0, "iterations": 15},
        search={"factors": (16, 32, 64), "regularization": (3.0, 30.0, 100.0)},
    ),
    "ease": Algorithm(
        "EASE",
        fit_ease,
        costs.ease,
        False,
        {"regularization": 500.0},
        search={"regularization": (50.0, 200.0, 500.0, 2000.0)},
    ),
    "listrank-mf": Algorithm(
        "ListRankMF",
        fit_listrank,
        partial(costs.factors, passes=7.0),
        False,
        {"n_factors": 10, "n_epochs": 50, "reg_all": 0.01},
        search={"n_factors": (10, 50), "reg_all": (0.001, 0.01, 0.1)},
    ),
    "user-knn-rank": _knn(
        "User KNN (rank)", False, True, {"k": 50, "similarity": "cosine", "shrinkage": 100}
    ),
    "item-knn-rank": _knn("Item KNN (rank)", True, True, {"k": 50, "similarity": "cosine", "shrinkage": 100}),
}
PAPER_SEVEN = ("user-knn", "item-knn", "slope-one", "nmf", "svd", "svdpp", "co-clustering")
FOR_CLICKS = ("popularity", "als")
