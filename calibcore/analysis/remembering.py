"""Answers about all of a run's users that several pages need, kept for as long as its `Results` lives."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Question = TypeVar("Question", bound=Callable[..., Any])
_MOST_ANSWERS = 8  # of one function for one run


def remembered(function: Question) -> Question:
    """For a function of a `Results` and of hashable values. Answers are shared, so none may be changed."""
    by_results: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()

    @wraps(function)
    def remembering(results: Any, *arguments: Hashable) -> Any:
        answers = by_results.setdefault(results, {})
        if (answer := answers.pop(arguments, None)) is None:
            answer = function(results, *arguments)
        answers[arguments] = answer
        for oldest in list(answers)[:-_MOST_ANSWERS]:
            answers.pop(oldest, None)
        return answer

    return cast(Question, remembering)
