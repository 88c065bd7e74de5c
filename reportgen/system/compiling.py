"""Compiles a loop with numba."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

from reportgen.system.folders import code_cache


class _QuickCache(FunctionCache):
    """numba sets up its whole compiler before it looks in the cache. Compiled code needs only the runtime."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def compiled(function: Callable[..., Any]) -> Any:
    """Kept in our cache folder. numba reads its setting as it makes a cache, so the host's is put back after."""
    config: Any = numba.config
    folder_before = config.CACHE_DIR
    config.CACHE_DIR = folder_before or str(code_cache() / "kernels")
    try:
        dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
        dispatcher._cache = _QuickCache(function)
        return dispatcher
    finally:
        config.CACHE_DIR = folder_before
