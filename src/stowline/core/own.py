"""A user's own rules, and how kernels ask them.

A kernel writes the legal moves on a rule's desk and calls it through a C function pointer. A plain
rule and a compiled one look alike from there, and no kernel is compiled anew for either.
"""

import ctypes
import functools
import re
import runpy
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, is_jitted, overload

from stowline.core.errors import InputError
from stowline.core.kernels import inline, wide

# A desk is these whole numbers, and then a table with a row for each move.
FUNCTION, FAULT, HEADER = range(3)
RAISED, ILLEGAL = -(2**40), -(2**41)  # in place of a move
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)

_known: dict[tuple[str, str], "OwnRule"] = {}


@dataclass(frozen=True)
class OwnRule:
    problem: str
    name: str
    function: Callable[[Any], Any]

    def __call__(self, moves: Any) -> Any:
        return self.function(moves)


def rule(problem: str, name: str | None = None) -> Callable[[Callable[[Any], Any]], OwnRule]:
    """Make a function a rule: from the legal moves to a score for each, or the place of one."""

    def register(function: Callable[[Any], Any]) -> OwnRule:
        made = OwnRule(problem, name or function.__name__, function)
        _known[problem, made.name] = made
        return made

    return register


def find(problem: str, name: str) -> OwnRule:
    if (problem, name) not in _known:
        raise InputError(f"this needs your {problem} rule {name!r}; load its file with --rules")
    return _known[problem, name]


def load(path: Path) -> list[OwnRule]:
    """Run a Python file, and return the rules that it defines."""
    if not path.is_file():
        raise InputError("there is no such file of rules", path)
    if (folder := str(path.absolute().parent)) not in sys.path:
        sys.path.append(folder)  # for the modules beside it
    try:
        names = runpy.run_path(str(path.absolute()))
    except Exception as error:
        line = getattr(error, "lineno", None) or _place(error, str(path.absolute()))[1]
        raise InputError(f"{type(error).__name__}: {error}", path, line) from error
    return [*dict.fromkeys(it for it in names.values() if isinstance(it, OwnRule))]


class Desk:
    """Where one environment asks one rule. Kernels know it by its `address`."""

    def __init__(self, own: OwnRule, fields: Sequence[str], rows: int):
        self.own, self.error = own, None
        names = (re.sub(r"\W+", "_", name.replace("'", "")) for name in fields)
        self._record = np.dtype([(name, np.float64) for name in names])
        for name in set(self._record.names or ()) & set(dir(np.ndarray)):
            raise InputError(f"a feature named {name!r} would be hidden by NumPy's own; rename it")
        self._memory = np.zeros(HEADER + rows * len(fields), np.int64)
        self._moves = self._memory[HEADER:].view(self._record).view(np.recarray)
        self._moves.flags.writeable = False
        if is_jitted(own.function):
            self._callback = _compiled(own, self._record).ctypes
        else:
            self._callback = _SIGNATURE(self._answer)
        function = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self._memory[FUNCTION] = function
        self.address = self._memory.ctypes.data

    def check(self) -> None:
        """Raise what went wrong while a kernel ran. That went on with the first move."""
        if not (fault := self._memory[FAULT]):
            return
        name, error = f"the rule {self.own.name!r}", self.error
        if error and not isinstance(error, Exception):
            raise error
        if error:
            file = getattr(getattr(self.own.function, "__code__", None), "co_filename", "")
            raise InputError(
                f"{name} raised {type(error).__name__}: {error}", *_place(error, file)
            ) from error
        if fault == RAISED:
            raise InputError(f"{name} raised an exception; run it without Numba to see which")
        raise InputError(
            f"{name} picked an illegal move. It must return a place among the moves that it is "
            "given, counted from 0, or a score for each that is not NaN"
        )

    def _answer(self, _: int, count: int) -> int:
        try:
            return choice(self.own.function(self._moves[:count]), count)
        except BaseException as error:  # it cannot pass through a kernel
            self.error = error  # type: ignore[assignment]
            return RAISED


def choice(answer: Any, count: int) -> int:
    """The place that a rule's answer stands for."""
    if isinstance(answer, int | np.integer):
        return int(answer) if 0 <= answer < count else ILLEGAL
    scores = np.asarray(answer, float)
    return (
        int(scores.argmax()) if scores.shape == (count,) and not np.isnan(scores).any() else ILLEGAL
    )


@overload(choice, strict=False)  # type: ignore[untyped-decorator]
def _compiled_choice(answer: Any, count: Any) -> Any:
    if isinstance(answer, numba.types.Integer):
        return lambda answer, count: np.int64(answer) if 0 <= answer < count else ILLEGAL

    def best(answer: Any, count: Any) -> int:
        if len(answer) != count:
            return ILLEGAL
        top = 0
        for at in range(count):
            if answer[at] != answer[at]:
                return ILLEGAL
            top = at if answer[at] > answer[top] else top
        return top

    return best


@functools.cache
def _compiled(own: OwnRule, record: np.dtype) -> Any:
    function, kind = own.function, numba.from_dtype(record)

    def answer(table: Any, count: int) -> int:
        try:
            return choice(function(numba.carray(table, count)), count)
        except Exception:
            return RAISED

    try:
        return numba.cfunc(numba.int64(numba.types.CPointer(kind), numba.int64))(answer)
    except numba.core.errors.NumbaError as error:
        fields = ", ".join(record.names or ())
        raise InputError(
            f"the rule {own.name!r} does not compile. Moves have {fields}.\n{error}"
        ) from None


def _place(error: BaseException, file: str) -> tuple[str | None, int | None]:
    """The last line of that file that the error passed through."""
    lines = [it.lineno for it in traceback.extract_tb(error.__traceback__) if it.filename == file]
    return (file, lines[-1]) if lines else (None, None)


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(_: Any, address: Any, like: Any) -> Any:
    """To numbers of the type of `like`."""
    kind = numba.types.CPointer(like)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(kind))

    return kind(numba.int64, like), generate


@intrinsic  # type: ignore[untyped-decorator]
def _call(_: Any, function: Any, table: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 2)
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return numba.int64(numba.int64, numba.int64, numba.int64), generate


@inline
def offer(desk: int, place: int, values: Any) -> None:
    """Write one legal move's fields, a tuple or an array of floats, on a desk."""
    table = _pointer(desk + 8 * HEADER, 0.0)
    for at in range(len(values)):
        table[place * len(values) + at] = values[at]


@inline
def first_field(desk: int, place: int, fields: int) -> float:
    return _pointer(desk + 8 * HEADER, 0.0)[place * fields]


@inline
def ask(desk: int, count: int) -> int:
    """The rule's choice among the first `count` moves on its desk."""
    header = _pointer(desk, wide(desk))
    place = 0 if header[FAULT] else _call(header[FUNCTION], desk + 8 * HEADER, count)
    if place < 0:
        header[FAULT] = place
    return max(place, 0)
