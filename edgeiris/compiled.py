"""numba's decorators, as the hot loops use them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use and keep the result on disk. Other threads run meanwhile."""
    return _kept(function, fastmath=False)


def vectorised(function: Function) -> Function:
    """As `compiled`, and free to add floats in any order, so that sums use the vector unit."""
    return _kept(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """numba's own raises for good once a power cut has torn one of its files, and whenever the disk is full."""

    def load_overload(self, *key: object) -> object:
        try:
            return super().load_overload(*key)
        except Exception:  # noqa: BLE001  Unpickling can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *entry: object) -> None:
        with suppress(Exception):
            super().save_overload(*entry)


def _kept(function: Function, fastmath: bool | set[str]) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError):  # This user can write nowhere, so it compiles on every run.
        dispatcher._cache = _ForgivingCache(function)
    return cast("Function", dispatcher)


def inlined(function: Function) -> Function:
    """For helpers of compiled functions."""
    return cast("Function", numba.njit(inline="always", error_model="numpy")(function))
