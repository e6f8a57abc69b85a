"""A user's own rules, and how kernels ask them.

A kernel writes the legal moves on a rule's desk and calls it through a C function pointer. A plain
rule and a compiled one look alike from there, and no kernel is compiled anew for either.
"""

import ctypes
import functools
import re
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, is_jitted, overload

from stowline.core.env import Env
from stowline.core.errors import InputError
from stowline.core.user_rules import UserRule, find, place_of
from stowline.jit.decorators import inline, int64

# A desk is these whole numbers, and then a table with a row for each move.
FUNCTION, FAULT, HEADER = range(3)
RAISED, ILLEGAL = -(2**40), -(2**41)  # in place of a move
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)


class RuleCallback:
    """Where one environment asks one rule. Kernels know it by its `address`."""

    def __init__(self, own: UserRule, fields: Sequence[str], rows: int):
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
                f"{name} raised {type(error).__name__}: {error}", *place_of(error, file)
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


def open_callbacks(
    env: Env, problem: str, names: Sequence[str], fields: Sequence[str], rows: int
) -> np.ndarray:
    """Return the addresses at which an environment's kernels call these rules of the user."""
    env.callbacks = [RuleCallback(find(problem, name), fields, rows) for name in names]
    return np.array([callback.address for callback in env.callbacks], np.int64)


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
def _compiled(own: UserRule, record: np.dtype) -> Any:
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
def write_candidate(desk: int, place: int, values: Any) -> None:
    """Write one legal move's fields, a tuple or an array of floats, on a desk."""
    table = _pointer(desk + 8 * HEADER, 0.0)
    for at in range(len(values)):
        table[place * len(values) + at] = values[at]


@inline
def first_field(desk: int, place: int, fields: int) -> float:
    return _pointer(desk + 8 * HEADER, 0.0)[place * fields]


@inline
def call_rule(desk: int, count: int) -> int:
    """The rule's choice among the first `count` moves on its desk."""
    header = _pointer(desk, int64(desk))
    place = 0 if header[FAULT] else _call(header[FUNCTION], desk + 8 * HEADER, count)
    if place < 0:
        header[FAULT] = place
    return max(place, 0)
