"""The settings on which the paper and common practice differ. A preset is one value for each."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from calibcore.recommenders.registry import FOR_CLICKS, PAPER_SEVEN

Preset = Literal["standard", "paper"]


class Settings(BaseModel):
    """Values that cannot change, and among which an unknown name is a mistake."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Method(Settings):
    """How lists are made and measured. The defaults are those of `standard`."""

    distribution: Literal["shares", "per-genre"] = Field("shares", title="Genre distribution")
    play_counts: Literal["log", "raw"] = Field("log", title="Play counts")
    nmf_init_high: float = Field(0.1, gt=0, title="NMF's highest starting value")
    list_weights: Literal["equal", "score"] = Field("equal", title="Weight of a list item")
    scores: Literal["rank", "scaled", "clipped"] = Field("rank", title="Scores")
    unclassed: Literal["hold", "drop"] = Field("hold", title="Items without a class")
    bias_ratings: Literal["scaled", "raw"] = Field("scaled", title="Ratings behind LOG's biases")
    ties: Literal["popular", "id"] = Field("popular", title="First among tied candidates")
    never_recommend: Literal["seen-or-disliked", "seen"] = Field(
        "seen-or-disliked", title="Never recommended"
    )
    map: Literal["average-precision", "mean-precision"] = Field("average-precision", title="MAP")
    mace: Literal["all-genres", "listed-genres"] = Field("all-genres", title="MACE sums over")
    mrmc: Literal["KL", "own"] = Field("KL", title="MRMC's divergence")


PRESETS: dict[str, Method] = {
    "standard": Method.model_validate({}),
    "paper": Method(
        distribution="per-genre",
        play_counts="raw",
        nmf_init_high=1.0,
        list_weights="score",
        scores="clipped",
        unclassed="drop",
        bias_ratings="raw",
        ties="id",
        never_recommend="seen",
        map="mean-precision",
        mace="listed-genres",
        mrmc="own",
    ),
}
DEFAULT_RECOMMENDERS = {"standard": (*PAPER_SEVEN, *FOR_CLICKS), "paper": PAPER_SEVEN}
