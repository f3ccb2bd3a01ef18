"""The recommenders and re-rankers that a grid names: built-in ones with their parameters, and the user's."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from calibcore.datasets.source import Order
from calibcore.experiment.settings import Settings
from calibcore.recommenders.algorithm import Value
from calibcore.recommenders.registry import ALGORITHMS, SHARED_NAMES
from calibcore.rerankers.own import stand_in
from calibcore.rerankers.registry import find_reranker, spelled_as_registered
from calibcore.rerankers.reranker import Reranker
from calibcore.workspace import checked_name

FROM_FILE = "file"
FROM_LISTS = "lists"
FROM_PYTHON = "python"
AS_GIVEN = "as given"  # the method of lists whose file names none
MAX_TRIALS = 500


def _is_reserved(name: str) -> bool:
    return name in ALGORITHMS and name not in SHARED_NAMES


class Recommender(Settings):
    """A built-in algorithm with its parameters, a file of candidates or lists, or a model from Python."""

    name: Annotated[str, AfterValidator(checked_name)]
    algorithm: str
    parameters: dict[str, Value] = Field(default_factory=dict)
    search: dict[str, Annotated[tuple[Value, ...], Field(min_length=1)]] | None = None
    file: str | None = None
    model: str | None = None  # which of the file's, where a column names several
    order: Order | None = None  # what the file's numbers are, where that cannot be told
    lists: tuple[tuple[str, str], ...] = ()  # each method and λ in a file of lists, once it has been read

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"name": given.strip().lower()}
        if not isinstance(given, dict):
            return given
        if given.get("file"):
            file = Path(str(given["file"]))
            stem = str(given.get("model") or re.sub(r"\.(csv|tsv|jsonl?|tar)$", "", file.stem))
            name = f"{stem} (file)" if _is_reserved(stem) else stem
            return {"name": name, "algorithm": FROM_FILE, **given, "file": str(file)}
        return {"name": given.get("algorithm"), "algorithm": given.get("name"), **given}

    @property
    def is_own(self) -> bool:
        return self.algorithm in (FROM_FILE, FROM_LISTS, FROM_PYTHON)

    @property
    def has_lists(self) -> bool:
        """Whether it is a file of finished lists, which no re-ranker of the grid touches."""
        return self.algorithm == FROM_LISTS

    @model_validator(mode="after")
    def _check(self) -> Self:
        if _is_reserved(self.name) and self.name != self.algorithm:
            raise ValueError(f"the name {self.name} belongs to a built-in recommender; choose another")
        if (self.algorithm in (FROM_FILE, FROM_LISTS)) != bool(self.file):
            raise ValueError(f"{self.name} needs either an algorithm or a file")
        if self.is_own:
            if self.parameters or self.search:
                raise ValueError(f"{self.name} is your own model, so it takes no parameters here")
            return self
        if self.algorithm not in ALGORITHMS:
            raise ValueError(f"there is no recommender {self.algorithm}. Choose from {', '.join(ALGORITHMS)}")
        for name, values in [*((n, (v,)) for n, v in self.parameters.items()), *(self.search or {}).items()]:
            for value in values:
                ALGORITHMS[self.algorithm].checked(name, value)
        if math.prod(map(len, (self.search or {}).values())) > MAX_TRIALS:
            raise ValueError(f"the search space of {self.name} has more than {MAX_TRIALS} combinations")
        return self


class Variant(Settings):
    """A built-in re-ranker with parameters of its own, or a function from Python. A grid gives it a name."""

    reranker: Annotated[str, AfterValidator(spelled_as_registered)]
    parameters: dict[str, Value] = Field(default_factory=dict)

    @property
    def is_own(self) -> bool:
        return self.reranker == FROM_PYTHON

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.made("")
        if self.is_own == bool(self.parameters):
            raise ValueError("a variant of a built-in re-ranker needs parameters, and a function takes none")
        return self

    def made(self, name: str) -> Reranker:
        """The re-ranker, under this `name`. Raises ValueError if it does not take the parameters."""
        if self.is_own:
            return stand_in(name, "is a re-ranker of your own, from Python.")
        reranker = find_reranker(self.reranker).with_parameters(self.parameters)
        values = ", ".join(f"{parameter} = {value}" for parameter, value in self.parameters.items())
        return replace(reranker, help=f"is {self.reranker} with {values}, which {reranker.help}")
