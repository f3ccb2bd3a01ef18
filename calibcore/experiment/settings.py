"""Every setting of a run, declared once: its type, default, label and help, and what it affects.

The form's fields, the command's options, the keys by which work is reused, and which runs can be compared
all follow from this file. It imports nothing heavy, so that `--help` answers at once.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat

LONGEST_LIST = 200
MOST_CANDIDATES = 10_000
# A study may give several values for each of these.
FACTORS = ("dataset", "list_size", "depth", "smoothing", "profile_weights", "position_weights")
Preset = Literal["standard", "paper"]
Affects = Literal["data", "split", "hits", "candidates", "lists", "metrics", "answer"]


class Setting(NamedTuple):
    """What a setting says of itself.

    Attributes:
        label: Its name on a page.
        help: A sentence or two on what it does.
        affects: The earliest thing that changes with it. `split` decides which rows a model trains on, and
            `hits` which held-out rows count. Runs that differ in `metrics` are compared only on the
            metrics that the setting does not change.
        only_if: Another setting, and then the values of it under which this one has an effect.
    """

    label: str
    help: str
    affects: Affects
    only_if: tuple[str, ...] | None = None

    def is_idle(self, values: Mapping[str, Any]) -> bool:
        """Whether it has no effect beside these `values` of the other settings."""
        return self.only_if is not None and values[self.only_if[0]] not in self.only_if[1:]


class Settings(BaseModel):
    """Values that cannot change, and among which an unknown name is a mistake."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def declared(cls, *affects: Affects) -> dict[str, Setting]:
        """The settings by name: all of them, or those that affect one of `affects`."""
        return {
            name: setting
            for name, field in cls.model_fields.items()
            for setting in field.metadata
            if isinstance(setting, Setting) and (not affects or setting.affects in affects)
        }

    def in_effect(self, *affects: Affects) -> Iterator[tuple[str, Any]]:
        """The names and values of the `declared` settings. One that has no effect here has the value None."""
        for name, setting in self.declared(*affects).items():
            yield name, None if setting.is_idle(vars(self)) else getattr(self, name)


class Method(Settings):
    """The settings on which the paper and common practice differ. The defaults are those of `standard`."""

    distribution: Annotated[
        Literal["shares", "per-genre"],
        Setting("Genre distribution", "Shares sum to 1. The paper normalises genre by genre.", "metrics"),
    ] = "shares"
    play_counts: Annotated[
        Literal["log", "raw"],
        Setting("Play counts", "Large raw counts make some recommenders diverge.", "hits"),
    ] = "log"
    nmf_init_high: Annotated[
        float,
        Field(gt=0),
        Setting("NMF's highest starting value", "From Surprise's default of 1, NMF diverges.", "candidates"),
    ] = 0.1
    list_weights: Annotated[
        Literal["equal", "score"],
        Setting("Weight of a list item", "How much an item counts in the list's distribution.", "metrics"),
    ] = "equal"
    scores: Annotated[
        Literal["rank", "scaled", "clipped"],
        Setting("Scores", "How a recommender's scores become the relevance that λ weighs.", "candidates"),
    ] = "rank"
    unclassed: Annotated[
        Literal["hold", "drop"],
        Setting("Items without a class", "They hold their positions, or leave the data.", "data"),
    ] = "hold"
    filtering: Annotated[
        Literal["k-core", "once"],
        Setting(
            "Filters of users and items",
            "k-core repeats them until both hold. Applied once, they leave some users with fewer rows.",
            "data",
        ),
    ] = "k-core"
    bias_ratings: Annotated[
        Literal["scaled", "raw"],
        Setting("Ratings behind LOG's biases", "Scaled ratings run from 0 to 1, as scores do.", "lists"),
    ] = "scaled"
    ties: Annotated[
        Literal["popular", "id"],
        Setting("First among tied candidates", "The more popular item, or the lower id.", "candidates"),
    ] = "popular"
    never_recommend: Annotated[
        Literal["seen-or-disliked", "seen"],
        Setting("Never recommended", "A disliked item is one that is rated below the cut.", "hits"),
    ] = "seen-or-disliked"
    map: Annotated[
        Literal["average-precision", "mean-precision"],
        Setting("MAP", "Precision is averaged over the hits' positions, or over all positions.", "metrics"),
    ] = "average-precision"
    mace: Annotated[
        Literal["all-genres", "listed-genres"],
        Setting("MACE sums over", "The paper's code skips the genres that a list lacks.", "metrics"),
    ] = "all-genres"
    mrmc: Annotated[
        Literal["KL", "own"],
        Setting("MRMC's divergence", "KL for every system, or each system's own.", "metrics"),
    ] = "KL"


class GridSettings(Settings):
    """The fields of a `Grid`. None stands for the default that fits the dataset or the preset."""

    dataset: Annotated[
        str, Setting("Dataset", "The bundled ml-small, or one that you have added.", "data")
    ] = "ml-small"
    preset: Annotated[
        Preset,
        Setting(
            "Preset",
            "standard: distributions sum to 1, and relevance follows rank. paper: da Silva and Durão's "
            "method to the letter, for reproducing and citing.",
            "data",
        ),
    ] = "standard"
    recommenders: Annotated[
        tuple[Any, ...] | None,
        Setting("Recommenders", "Such as svd, als and ease. By default, the preset's.", "candidates"),
    ] = None
    tradeoffs: Annotated[
        tuple[str, ...],
        Field(min_length=1),
        Setting(
            "Re-rankers",
            "The ways to choose a list from a user's candidates. The paper's are LIN and LOG.",
            "lists",
        ),
    ] = ("LIN", "LOG", "SWAP")
    divergences: Annotated[
        tuple[str, ...],
        Field(min_length=1),
        Setting(
            "Divergences",
            "How the distance between the profile's genres and the list's is measured while re-ranking.",
            "lists",
        ),
    ] = ("KL", "HE", "CHI")
    weights: Annotated[
        tuple[str, ...],
        Field(min_length=1, max_length=250),
        Setting(
            "Weights λ",
            "The weight of calibration against relevance: 0 ignores genres, 1 ignores relevance.",
            "lists",
        ),
    ] = (*(str(tenth / 10) for tenth in range(11)), "VAR", "CGR")
    smoothing: Annotated[
        float,
        Field(gt=0, lt=1),
        Setting(
            "Smoothing α",
            "The share of the target that KL and χ² mix into the list's distribution while re-ranking. "
            "Metrics always use 0.01, so that runs stay comparable.",
            "lists",
        ),
    ] = 0.01
    metrics: Annotated[
        tuple[str, ...], Setting("More metrics", "To store beside the usual ones, such as novelty.", "answer")
    ] = ()
    list_size: Annotated[
        int, Field(ge=1, le=LONGEST_LIST), Setting("List size", "The number of items in a list.", "metrics")
    ] = 10
    depth: Annotated[
        int,
        Field(ge=1, le=MOST_CANDIDATES),
        Setting("Candidates for each user", "How many of the best items are re-ranked.", "candidates"),
    ] = 100
    min_rating: Annotated[
        float | None, Setting("Lowest rating", "The rating cut. 0 turns this filter off.", "split")
    ] = None
    min_user: Annotated[
        int | None,
        Field(ge=0),
        Setting("Fewest rows of a user", "Users with fewer are dropped. 0 turns this filter off.", "split"),
    ] = None
    min_item: Annotated[
        int | None,
        Field(ge=0),
        Setting("Fewest rows of an item", "Items with fewer are dropped. 0 turns this filter off.", "split"),
    ] = None
    min_hit: Annotated[
        float | None,
        Field(ge=0),
        Setting(
            "Lowest test value that is a hit",
            "Held-out rows below it are dropped. A value of 0 or below is never a hit.",
            "hits",
        ),
    ] = None
    repeats: Annotated[
        Literal["never", "allow"] | None,
        Setting(
            "Repeats",
            "Allow them if users come back to items and you recommend those again. Otherwise a test row "
            "whose item the user had already seen is dropped.",
            "hits",
        ),
    ] = None
    hand_out: str | None = None
    split_by: Annotated[
        Literal["random", "time", "date", "leave-one-out", "k-fold"],
        Setting(
            "Split",
            "random: a share of each user's rows, several times. date: all rows from one moment on, as in "
            "production. time: each user's own latest rows, so training sees other users' future. "
            "leave-one-out: each user's latest item, or a random one where the data has no times. k-fold: "
            "every row once, with a split for each fold.",
            "split",
        ),
    ] = "random"
    split_date: Annotated[
        str | None,
        Setting(
            "Cut-off date",
            "Such as 2024-01-31. Rows from then on are held out. By default, where the test share begins.",
            "split",
            only_if=("split_by", "date"),
        ),
    ] = None
    splits: Annotated[
        int | None,
        Field(ge=1, le=50),
        Setting(
            "Number of splits",
            "By default 3, or 5 folds.",
            "hits",
            only_if=("split_by", "random", "k-fold", "leave-one-out"),
        ),
    ] = None
    test_share: Annotated[
        float,
        Field(gt=0, lt=1),
        Setting(
            "Test share",
            "The share of each user's rows that is held out; by date, of all rows.",
            "split",
            only_if=("split_by", "random", "time", "date"),
        ),
    ] = 0.3
    validation_share: Annotated[
        float,
        Field(ge=0, lt=1),
        Setting(
            "Validation share",
            "The share of the training rows that no model trains on, taken as the test rows are. Under "
            "leave-one-out, any share above 0 is one item. The test rows stay the same.",
            "split",
        ),
    ] = 0.0
    measured_on: Annotated[
        Literal["test", "validation"],
        Setting(
            "Measure on",
            "On validation rows, to choose λ or a model without a look at the test rows.",
            "hits",
        ),
    ] = "test"
    seed: Annotated[
        int, Field(ge=0, lt=2**32), Setting("Seed", "Of the splits, the fits and the bootstrap.", "split")
    ] = 0
    sample: Annotated[
        int | None,
        Field(ge=1),
        Setting("Evaluate a sample of users", "Faster, and labelled on every result.", "candidates"),
    ] = None
    tuning: Annotated[
        Literal["none", "mae", "precision"],
        Setting(
            "Tune by",
            "Grid search with 3-fold cross-validation on training rows. Models that only rank are tuned by "
            "precision.",
            "candidates",
        ),
    ] = "none"
    calibrate_on: Annotated[
        str | dict[str, NonNegativeFloat],
        Setting(
            "Calibrate on",
            "genres, popularity, subprofiles or a column of the item table; or several with weights, as "
            "genres=0.7,popularity=0.3. One with the weight 0 is only measured.",
            "metrics",
        ),
    ] = "genres"
    subprofile_neighbours: Annotated[
        int,
        Field(ge=1, le=200),
        Setting("Neighbours of an item", "For sub-profiles, and for SPAD, which uses them.", "lists"),
    ] = 10
    profile_weights: Annotated[
        Literal["rating", "uniform", "recency", "steps"],
        Setting("Weigh profile items", "How much an item of the history counts in the target.", "metrics"),
    ] = "rating"
    half_life_days: Annotated[
        float,
        Field(gt=0),
        Setting(
            "Half-life in days",
            "The age at which an item counts half.",
            "metrics",
            only_if=("profile_weights", "recency"),
        ),
    ] = 365.0
    half_life_steps: Annotated[
        float,
        Field(gt=0),
        Setting(
            "Half-life in items",
            "An item counts half once so many have come after it.",
            "metrics",
            only_if=("profile_weights", "steps"),
        ),
    ] = 20.0
    last_items: Annotated[
        int | None,
        Field(ge=1),
        Setting("Only the latest items", "So many of a user's items make their target.", "metrics"),
    ] = None
    blend_with: Annotated[
        Literal["none", "population"] | dict[str, NonNegativeFloat],
        Setting(
            "Blend targets with",
            "none, population, or a mix of your own, as Drama=0.6,Comedy=0.4. It counts for more where a "
            "history is short.",
            "metrics",
        ),
    ] = "none"
    blend_strength: Annotated[
        float,
        Field(gt=0),
        Setting(
            "Strength of the blend", "The mix counts for as much as so many items of a history.", "metrics"
        ),
    ] = 5.0
    targets: Annotated[
        str | None,
        Setting(
            "Table of targets", "A file of user, class and share, for the users that it names.", "metrics"
        ),
    ] = None
    blocked: Annotated[
        tuple[str, ...], Setting("Blocked items", "The ids of items that no list may have.", "lists")
    ] = ()
    pinned: Annotated[
        dict[str, int], Setting("Pinned items", "Items that every list has at a position, as 318=1.", "lists")
    ] = {}
    at_least: Annotated[
        dict[str, int],
        Setting(
            "Fewest items of a class", "As Documentary=2. It holds where the candidates allow it.", "lists"
        ),
    ] = {}
    is_audit: bool = False  # nothing is held out, and only the given lists' calibration is measured
    position_weights: Annotated[
        Literal["uniform", "discounted"],
        Setting("Weigh list positions", "Discounted: by 1/log₂(position + 1).", "metrics"),
    ] = "uniform"
    max_loss: Annotated[
        float,
        Field(ge=0, le=1),
        Setting(
            "Share of MAP that deploying may lose", "The limit for the configuration to deploy.", "answer"
        ),
    ] = 0.05
    goal: Annotated[
        Literal["shelf", "feed"],
        Setting(
            "The list is seen as a",
            "A shelf is seen whole, so deploying lowers the whole list's miscalibration. A feed is read from "
            "the top, so it lowers MRMC.",
            "answer",
        ),
    ] = "shelf"
    keep_first_slot: Annotated[
        bool,
        Setting("Protect the first slot", "The limit holds for the first item's hit rate too.", "answer"),
    ] = True


AUDIT_SETTINGS = ("min_rating", *GridSettings.declared("metrics"), "metrics")
