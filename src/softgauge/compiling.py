"""Loops that Numba compiles once, and that then load quickly."""

from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache first imports the whole compiler, which takes longer than a small job does."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def compiled[Loop: Callable[..., Any]](*fast_math: str) -> Callable[[Loop], Loop]:
    """`fast_math` are LLVM's flags for the liberties that it may take with floating point."""

    def decorate(loop: Loop) -> Loop:
        made = njit(nogil=True, error_model="numpy", fastmath=set(fast_math), no_cfunc_wrapper=True)(loop)
        made._cache = _QuickCache(loop)
        return made

    return decorate
