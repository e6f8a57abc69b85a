"""How kernels call a user's own rules.

A kernel writes the legal moves into a callback's memory, and calls the rule through a C function
pointer. A plain rule and a compiled one look alike from there, and no kernel is compiled anew for
either. Kernels know a callback only by the address of its memory.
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
from stowline.core.user_rules import UserRule, find
from stowline.jit.decorators import inline, int64

# The memory begins with two int64 values. A float64 table with a row for each move follows them.
FUNCTION = 0  # This value is the address of the C function.
FAULT = 1  # This value is 0, RAISED or ILLEGAL.
HEADER_SIZE = 2
HEADER_BYTES = 8 * HEADER_SIZE

# The C function returns one of these in place of a move's index.
RAISED = -(2**40)
ILLEGAL = -(2**41)
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)


class RuleCallback:
    """The memory through which one environment calls one rule, for up to `max_moves` moves."""

    def __init__(self, rule: UserRule, fields: Sequence[str], max_moves: int):
        self.rule = rule
        self._error: BaseException | None = None
        record = move_type(fields)
        self._memory = np.zeros(HEADER_SIZE + max_moves * len(fields), np.int64)
        self._moves = self._memory[HEADER_SIZE:].view(record).view(np.recarray)
        self._moves.flags.writeable = False
        if is_jitted(rule.function):
            self._function = _compiled(rule, record).ctypes
        else:
            self._function = _SIGNATURE(self._call_python)
        self._memory[FUNCTION] = ctypes.cast(self._function, ctypes.c_void_p).value or 0
        self.address = self._memory.ctypes.data

    def check(self) -> None:
        """Raise what went wrong while a kernel ran. The kernel went on with the first move."""
        fault = self._memory[FAULT]
        if not fault:
            return
        name = f"the rule {self.rule.name!r}"
        error = self._error
        if isinstance(error, Exception):
            raise self.rule.failure(error) from error
        if error:
            raise error
        if fault == RAISED:
            raise InputError(f"{name} raised an exception; run it without Numba to see which")
        raise InputError(
            f"{name} picked an illegal move. It must return a place among the moves that it is "
            "given, counted from 0, or a score for each that is not NaN"
        )

    def _call_python(self, _: int, count: int) -> int:
        try:
            return choice(self.rule.function(self._moves[:count]), count)
        except BaseException as error:  # An exception cannot pass through a kernel.
            self._error = error
            return RAISED


def move_type(fields: Sequence[str]) -> np.dtype:
    """Return the record type of a move, with the fields' names made into identifiers."""
    names = [re.sub(r"\W+", "_", field.replace("'", "")) for field in fields]
    hidden = [name for name in names if hasattr(np.ndarray, name)]
    if hidden:
        raise InputError(f"a feature named {hidden[0]!r} would be hidden by NumPy's own; rename it")
    return np.dtype([(name, np.float64) for name in names])


def open_callbacks(
    env: Env, problem: str, names: Sequence[str], fields: Sequence[str], rows: int
) -> np.ndarray:
    """Return the addresses at which an environment's kernels call these rules of the user."""
    env.callbacks = [RuleCallback(find(problem, name), fields, rows) for name in names]
    return np.array([callback.address for callback in env.callbacks], np.int64)


def choice(answer: Any, count: int) -> int:
    """Return the index of the move that a rule's answer stands for, or ILLEGAL."""
    if isinstance(answer, int | np.integer):
        return int(answer) if 0 <= answer < count else ILLEGAL
    scores = np.asarray(answer, float)
    if scores.shape != (count,) or np.isnan(scores).any():
        return ILLEGAL
    return int(scores.argmax())


@overload(choice, strict=False)  # type: ignore[untyped-decorator]
def _compiled_choice(answer: Any, count: Any) -> Any:
    if isinstance(answer, numba.types.Integer):
        return lambda answer, count: np.int64(answer) if 0 <= answer < count else ILLEGAL

    def best(answer: Any, count: Any) -> int:
        if len(answer) != count:
            return ILLEGAL
        best_index = 0
        for index in range(count):
            is_nan = answer[index] != answer[index]
            if is_nan:
                return ILLEGAL
            if answer[index] > answer[best_index]:
                best_index = index
        return best_index

    return best


@functools.cache
def _compiled(rule: UserRule, record: np.dtype) -> Any:
    """Return a C function that calls a rule which Numba has compiled."""
    function = rule.function
    move_type = numba.from_dtype(record)

    def answer(table: Any, count: int) -> int:
        try:
            return choice(function(numba.carray(table, count)), count)
        except Exception:
            return RAISED

    try:
        return numba.cfunc(numba.int64(numba.types.CPointer(move_type), numba.int64))(answer)
    except numba.core.errors.NumbaError as error:
        fields = ", ".join(record.names or ())
        raise InputError(
            f"the rule {rule.name!r} does not compile. Moves have {fields}.\n{error}"
        ) from None


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(_: Any, address: Any, like: Any) -> Any:
    """Turn an address into a pointer to numbers of the type of `like`."""
    pointer_type = numba.types.CPointer(like)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer_type))

    return pointer_type(numba.int64, like), generate


@intrinsic  # type: ignore[untyped-decorator]
def _call(_: Any, function: Any, table: Any, count: Any) -> Any:
    """Call the C function at an address, with the table's address and the number of moves."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 2)
        return builder.call(
            builder.inttoptr(arguments[0], function_type.as_pointer()), arguments[1:]
        )

    return numba.int64(numba.int64, numba.int64, numba.int64), generate


@inline
def write_candidate(callback: int, index: int, values: Any) -> None:
    """Write one legal move's fields, a tuple or an array of floats, into a callback's table."""
    table = _pointer(callback + HEADER_BYTES, 0.0)
    for field in range(len(values)):
        table[index * len(values) + field] = values[field]


@inline
def first_field(callback: int, index: int, num_fields: int) -> float:
    """Return the first field of a move that has been written into a callback's table."""
    return _pointer(callback + HEADER_BYTES, 0.0)[index * num_fields]


@inline
def call_rule(callback: int, count: int) -> int:
    """Return the index of the rule's choice among the first `count` moves of its table.

    After a fault it returns 0, and `RuleCallback.check` raises the fault once the kernel is done.
    """
    header = _pointer(callback, int64(callback))
    if header[FAULT]:
        return 0
    index = _call(header[FUNCTION], callback + HEADER_BYTES, count)
    if index < 0:
        header[FAULT] = index
        return 0
    return index
