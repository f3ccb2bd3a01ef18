"""The two presets. Each is one value for every setting of the method, and its default systems."""

from calibcore.experiment.settings import GridSettings, Method
from calibcore.recommenders.registry import FOR_CLICKS, PAPER_SEVEN

PRESETS: dict[str, Method] = {
    "standard": Method(),
    "paper": Method(
        distribution="per-genre",
        play_counts="raw",
        nmf_init_high=1.0,
        list_weights="score",
        scores="clipped",
        unclassed="drop",
        filtering="once",
        bias_ratings="raw",
        ties="id",
        never_recommend="seen",
        map="mean-precision",
        mace="listed-genres",
        mrmc="own",
    ),
}
DEFAULT_RERANKERS = {"standard": GridSettings.model_fields["tradeoffs"].default, "paper": ("LIN", "LOG")}
DEFAULT_RECOMMENDERS = {"standard": (*PAPER_SEVEN, *FOR_CLICKS), "paper": PAPER_SEVEN}
