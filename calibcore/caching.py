"""Where compiled kernels are kept. numba alone ignores a folder that it cannot write to, and needs one."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core import caching, config
from numba.core.runtime import rtsys


class _Cache(caching.FunctionCache):
    """Loading a kernel needs only numba's runtime. numba would first import and set up its whole compiler."""

    _guard_against_spurious_io_errors: Any
    _load_overload: Any
    _cache_file: Any

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    @property
    def is_filled(self) -> bool:
        return bool(self._cache_file._load_index())


class _NoCache(caching.NullCache):
    is_filled = False


class _ReadOnlyLocator:
    """Finds kernels in the folders that numba passes over on its way to a writable one."""

    @staticmethod
    def from_function(function: Callable[..., Any], file: str) -> Any:
        is_named = config.CACHE_DIR  # type: ignore[attr-defined]
        kinds: list[Any] = [caching.UserProvidedCacheLocator] if is_named else []
        for kind in (*kinds, caching.InTreeCacheLocator, caching.UserWideCacheLocator):
            if kind.from_function(function, file):
                return None
            locator = kind(function, file)
            with suppress(OSError):
                if any(name.endswith(".nbi") for name in os.listdir(locator.get_cache_path())):  # noqa: PTH208
                    return locator
        return None


class _ReadOnlyFiles(caching.CompileResultCacheImpl):
    _locator_classes: Any = (_ReadOnlyLocator,)


class _ReadOnlyCache(_Cache):
    """What it lacks, such as code for another processor, is looked up in `writable` and saved there."""

    _impl_class: Any = _ReadOnlyFiles

    def __init__(self, function: Callable[..., Any], writable: Any) -> None:
        super().__init__(function)
        self._writable = writable

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        return super().load_overload(sig, target_context) or self._writable.load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        self._writable.save_overload(sig, data)

    @property
    def is_filled(self) -> bool:
        return super().is_filled or self._writable.is_filled


def cache_for(function: Callable[..., Any]) -> Any:
    """A cache for numba to keep `function` in. Without any folder, it is compiled in every process."""
    cache: Any = _NoCache()
    with suppress(RuntimeError):  # which is how numba says that it found no folder
        cache = _Cache(function)
    with suppress(RuntimeError):
        cache = _ReadOnlyCache(function, cache)
    return cache


def is_compiled(kernel: Any) -> bool:
    """Whether this process or the cache has code for the kernel."""
    return bool(kernel.signatures) or kernel._cache.is_filled
