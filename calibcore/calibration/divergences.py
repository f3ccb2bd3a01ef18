"""Divergences between a target p and a realized q: a term for each class, summed, then finished."""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from types import FunctionType
from typing import Any, Self

from numba.core.errors import NumbaError
from numba.extending import register_jitable

from calibcore.compiled import array_function, log2
from calibcore.errors import InputError

SMOOTHING = 0.01


def _as_it_is(total: float) -> float:
    return total


@dataclass(frozen=True)
class Divergence:
    """F(p, q) = finish(Σ term(p(g), q(g))). Both are plain functions of numbers, which numba compiles.

    With a `smoothing` α, the term is given q̃ = (1 − α)·q + α·p in place of q.
    """

    name: str
    label: str
    term: Callable[[float, float], float]
    finish: Callable[[float], float] = _as_it_is
    smoothing: float = 0.0

    def with_smoothing(self, smoothing: float) -> Self:
        """The same divergence at another α. One that is not smoothed stays as it is."""
        return self if self.smoothing in (0, smoothing) else replace(self, smoothing=smoothing)

    @property
    def addresses(self) -> tuple[int, int]:
        """Where kernels find `term` and `finish`, each applied to whole arrays."""
        terms, finishes = _compile(self)
        return terms.address, finishes.address

    @property
    def is_a_sum(self) -> bool:
        return self.finish is _as_it_is

    def at(self, p: float, q: float) -> float:
        """The divergence of two distributions over one class."""
        terms, finishes = _compile(self)
        return _at(finishes, _at(terms, p, q), 0.0)

    def probed(self) -> list[str]:
        """What it returns at many points, by which it is told from another of the same name."""
        shares = (0.0, 0.001, 0.03, 0.11, 0.29, 0.5, 0.73, 0.97, 1.0)
        return [f"{self.at(p, q):.9g}" for p, q in product(shares, repeat=2)]


@cache
def _compile(divergence: Divergence) -> tuple[Any, Any]:
    # A plain function pickles by name, which keeps numba's cache key the same in every process.
    term = _jitable(divergence.term)
    finish = _jitable(divergence.finish)
    smoothing = divergence.smoothing

    def terms(p: Any, q: Any, out: Any, n: int) -> None:
        for at in range(n):
            out[at] = term(p[at], (1 - smoothing) * q[at] + smoothing * p[at] if smoothing else q[at])

    def finishes(total: Any, _: Any, out: Any, n: int) -> None:
        for at in range(n):
            out[at] = finish(total[at])

    is_ours = divergence.with_smoothing(SMOOTHING) in BUILT_IN
    name = f"{divergence.name}_{smoothing!r}" if is_ours else "custom"
    try:
        return array_function(terms, f"terms_{name}", is_ours), array_function(
            finishes, f"end_{name}", is_ours
        )
    except NumbaError as error:
        raise InputError(
            f"Divergence {divergence.name} does not compile. Use only arithmetic and the math module "
            f"on the numbers p and q.\n{error}"
        ) from None


@cache
def _jitable(function: Callable[..., float]) -> Callable[..., float]:
    register_jitable(error_model="numpy", fastmath={"contract"}, forceinline=True)(function)
    return function


def _kullback_leibler(p: float, smoothed: float) -> float:
    """Σ p·log₂(p/q̃) over p > 0 (Steck, 2018)."""
    return p * log2(p / smoothed) if p > 0 else 0.0


def _hellinger(p: float, q: float) -> float:
    """√(2·Σ(√p − √q)²), unsmoothed (da Silva and Durão, Eq. 6)."""
    return (math.sqrt(p) - math.sqrt(q)) ** 2


def _root_of_twice(total: float) -> float:
    return math.sqrt(2 * total) if total > 0 else 0.0


def _chi_square(p: float, smoothed: float) -> float:
    """Σ (p − q̃)²/q̃ over q̃ > 0 (da Silva and Durão, Eq. 7)."""
    return (p - smoothed) ** 2 / smoothed if smoothed > 0 else 0.0


def _jensen_shannon(p: float, q: float) -> float:
    """½ Σ p·log₂(p/m) + ½ Σ q·log₂(q/m), with m = (p + q)/2."""
    middle = (p + q) / 2
    return ((p * log2(p / middle) if p > 0 else 0.0) + (q * log2(q / middle) if q > 0 else 0.0)) / 2


def _total_variation(p: float, q: float) -> float:
    """½ Σ |p − q|."""
    return abs(p - q) / 2


def _weighted_total_variation(p: float, q: float) -> float:
    """½ Σ (1 + p)·|p − q| (Seymen et al., 2021)."""
    return (1 + p) * abs(p - q) / 2


BUILT_IN = (
    Divergence("KL", "KL", _kullback_leibler, smoothing=SMOOTHING),
    Divergence("HE", "Hellinger", _hellinger, _root_of_twice),
    Divergence("CHI", "χ²", _chi_square, smoothing=SMOOTHING),
    Divergence("JS", "Jensen-Shannon", _jensen_shannon),
    Divergence("TV", "Total variation", _total_variation),
    Divergence("WTV", "Weighted total variation", _weighted_total_variation),
)
DIVERGENCES = {divergence.name: divergence for divergence in BUILT_IN}


def find_divergence(name: str) -> Divergence:
    """The divergence that is registered as `name`. Raises InputError if there is none."""
    if name not in DIVERGENCES:
        raise InputError(
            f"There is no divergence called {name}. Choose from {', '.join(DIVERGENCES)}, "
            "or define it from Python with calibcore.add_divergence."
        )
    return DIVERGENCES[name]


def add_divergence(
    name: str, term: Callable[[float, float], float], finish: Callable[[float], float] = _as_it_is
) -> None:
    """Make F(p, q) = finish(Σ term(p(g), q(g))) available to grids under `name`."""
    if not name.isidentifier() or name.upper() in {divergence.name for divergence in BUILT_IN}:
        raise InputError(f"A divergence needs a new name of letters, digits and _, which {name!r} is not.")
    divergence = Divergence(name, name, _frozen(term), _frozen(finish))
    for p, q in product((0.0, 0.5, 1.0), repeat=2):
        if not math.isfinite(divergence.at(p, q)):
            raise InputError(f"Divergence {name} is not finite at p = {p:g}, q = {q:g}. Smooth or skip that.")
    DIVERGENCES[name] = divergence


def _frozen(function: Callable[..., float]) -> Callable[..., float]:
    """A copy that keeps today's values of the globals that it reads, here and in every worker."""
    if not isinstance(function, FunctionType):
        return function
    return FunctionType(
        function.__code__, dict(function.__globals__), None, function.__defaults__, function.__closure__
    )


def _at(function: Any, a: float, b: float) -> float:
    first = ctypes.c_double(a)
    second = ctypes.c_double(b)
    out = ctypes.c_double()
    function.ctypes(first, second, out, 1)
    return out.value
