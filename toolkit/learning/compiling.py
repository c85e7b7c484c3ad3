"""Compiles trial loops with numba, which is imported only when the first one runs."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile `function` at its first call, and keep the machine code on disk."""

    @functools.cache
    def machine_code() -> Any:
        import numba

        options = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
        try:
            return numba.njit(function, cache=True, **options)
        except RuntimeError:  # Neither the install folder nor the user's cache can be written.
            return numba.njit(function, **options)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return machine_code()(*arguments)

    return cast(Function, call)
