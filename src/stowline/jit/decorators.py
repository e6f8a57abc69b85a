"""The decorators that turn Python functions into compiled kernels."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
import numpy as np

# Numba imports this during a kernel's first call, where it would count against a time limit.
import numpy.ma
from numba.extending import overload, register_jitable

from stowline.jit.cache import enable_cache

F = TypeVar("F", bound=Callable[..., Any])

# Kernels store indices unsigned, which spares the check for negative ones, and widen them to count.
int64: Any = np.int64
# These casts are typed as `Any` too, since the annotations of kernels say only `int` and `float`.
uint32: Any = np.uint32
int32: Any = np.int32
float32: Any = np.float32

# Kernels allocate nothing, so they can do without reference counting, which would otherwise cost
# more than the work itself whenever a tuple of arrays is passed on.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS: dict[str, Any] = dict(_OPTIONS)
with suppress(ImportError):
    from stowline.jit.linking import LinkOnlyCompiler

    _HELPER_OPTIONS["pipeline_class"] = LinkOnlyCompiler


def kernel(function: F) -> F:
    """Compile a function that Python calls. It is cached, and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    enable_cache(dispatcher, function)
    return dispatcher


def subroutine(function: F) -> F:
    """Mark a function that only kernels call. It is compiled into them."""
    return register_jitable(**_HELPER_OPTIONS)(function)


def vectorised(function: F) -> F:
    """Mark a `subroutine` whose sums may be added up in any order, as vector instructions do."""
    return register_jitable(fastmath={"reassoc", "contract", "nsz"}, **_HELPER_OPTIONS)(function)


def inline(function: F) -> F:
    """Mark a `subroutine` so small that a call would cost more than its body."""
    return register_jitable(forceinline=True, **_HELPER_OPTIONS)(function)


def inline_source(function: F) -> F:
    """Copy a function's body into its callers, which lets it return a tuple that holds records."""
    return register_jitable(inline="always", **_HELPER_OPTIONS)(function)


def outlined(function: F) -> F:
    """Mark a `subroutine` that is large and has several callers, so that they share one copy."""
    return register_jitable(forceinline=False, **_HELPER_OPTIONS)(function)


def compiled_if(applies: Callable[[Any], bool], otherwise: Any) -> Callable[[F], F]:
    """Mark an `inline` function that a kernel needs only for some types of its first argument.

    `applies` is given that argument's Numba type. Where it returns False, a call gives `otherwise`,
    and neither the function nor those that it calls are compiled.
    """

    def constant(*arguments: Any) -> Any:
        return otherwise

    def mark(function: F) -> F:
        def choose(*types: Any) -> Any:
            return function if applies(types[0]) else constant

        options = {"forceinline": True, **_HELPER_OPTIONS}
        overload(function, jit_options=options, strict=False)(choose)
        return function

    return mark
