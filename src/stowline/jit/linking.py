"""Compiling the functions that only kernels call without making machine code for each.

Numba optimises every function together with all that it calls, and makes machine code of it, even
if it only ever runs as part of its caller. The innermost functions thus go through LLVM a dozen
times. Here they only become LLVM's intermediate code, and their kernel optimises them once.

This relies on private members of Numba. `decorators` does without it if those have changed.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_OVERRIDDEN = ("_optimize_final_module", "_finalize_final_module", "get_pointer_to_function")
if not all(hasattr(JITCodeLibrary, name) for name in _OVERRIDDEN):
    raise ImportError("this version of Numba finalises its libraries in another way")


class _NoEngine:
    """Stands in for the code generator, which would look for the function's machine code."""

    def __init__(self, codegen: Any):
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        """Do nothing. Only code that makes Python objects needs an environment."""


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A function's intermediate code, which can be linked into others but not run by itself."""

    @property
    def codegen(self) -> _NoEngine:
        """The code generator, as Numba's compiler sees it."""
        return _NoEngine(self._codegen)

    def get_pointer_to_function(self, name: str) -> int:
        """Return the null pointer, as Numba does for any function that Python cannot call."""
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class LinkOnlyCompiler(Compiler):  # type: ignore[misc]
    """Numba's usual compiler, with a library that makes no machine code."""

    def compile_extra(self, function: Any) -> Any:
        """Compile a Python function."""
        codegen = self.state.targetctx.codegen()
        self.state.library = _LinkOnlyLibrary(codegen, function.__qualname__)
        return super().compile_extra(function)
