"""The decision protocol (da Silva and Durão, Eq. 17-20)."""

import numpy as np
import pandas as pd

from calibcore.metrics.names import PROTOCOL_METRICS, SYSTEM
from calibcore.ragged import Array


def per_map(error: Array, accuracy: Array) -> Array:
    """A coefficient of the protocol. It is infinite for a system without hits, which therefore ranks last."""
    return np.divide(error, accuracy, out=np.full(np.shape(error), np.inf), where=accuracy > 0)


def rank_systems(configurations: pd.DataFrame) -> pd.DataFrame:
    """Average each system's configurations; the lowest (MACE + MRMC)/MAP wins, and ties share a rank."""
    systems = configurations.groupby(SYSTEM, sort=False)[list(PROTOCOL_METRICS)].mean().reset_index()
    accuracy = systems["map"].to_numpy()
    systems["cce"] = per_map(systems["mace"].to_numpy(), accuracy)
    systems["cmc"] = per_map(systems["mrmc"].to_numpy(), accuracy)
    systems["score"] = systems["cce"] + systems["cmc"]
    # The order of a sum must not break a tie.
    comparable = systems["score"].map(lambda score: float(f"{score:.12g}"))
    systems.insert(0, "rank", comparable.rank(method="min").astype(int))
    return systems.sort_values("rank", kind="stable", ignore_index=True)
