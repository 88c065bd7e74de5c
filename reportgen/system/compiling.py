"""Compiles a loop with numba."""

from collections.abc import Callable
from typing import Any

import numba

from reportgen.system.folders import code_cache


def compiled(function: Callable[..., Any]) -> Any:
    """Kept in our cache folder. numba reads its setting as it wraps a function, so the host's is put back after."""
    config: Any = numba.config
    folder_before = config.CACHE_DIR
    config.CACHE_DIR = folder_before or str(code_cache() / "kernels")
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    finally:
        config.CACHE_DIR = folder_before
