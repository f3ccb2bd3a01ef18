"""The metrics of every run, which `fused.py` measures in one pass."""

from calibcore.metrics.metric import OF_CALIBRATION, Metric

CORE = {
    "map": Metric(
        "MAP",
        "Mean average precision: how many of a user's held-out items the list holds, and how near the top.",
        uses=("test",),
    ),
    "mace": Metric(
        "MACE",
        "Mean average calibration error: the mean gap between a genre's place in the profile and in the "
        "list, over every prefix of the list.",
        lower_is_better=True,
        uses=OF_CALIBRATION,
    ),
    "mrmc": Metric(
        "MRMC",
        "Mean rank miscalibration: the divergence of each prefix of the list from the profile, as a share "
        "of an empty list's.",
        lower_is_better=True,
        uses=OF_CALIBRATION,
    ),
    "ndcg": Metric(
        "nDCG", "Hits discounted by position, as a share of the best possible list's.", uses=("test",)
    ),
    "precision": Metric("Precision", "The share of the list that is held-out items.", uses=("test",)),
    "recall": Metric("Recall", "The share of the held-out items that the list holds.", uses=("test",)),
    "mrr": Metric("MRR", "The mean of 1 / the position of the first hit.", uses=("test",)),
    "coverage": Metric(
        "Coverage",
        "The share of the training items that reach at least one list.",
        of_exposure=lambda exposure, catalogue: float((exposure[catalogue.counts > 0] > 0).mean()),
    ),
    "miscalibration": Metric(
        "Miscalibration",
        "The KL divergence of the whole list's genres from the profile's, in bits.",
        lower_is_better=True,
        uses=OF_CALIBRATION,
    ),
}
