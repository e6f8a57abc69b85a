"""Choosing between two values in a kernel without a branch."""

from typing import Any

from numba.extending import intrinsic


def _select(typing_context: Any, condition: Any, first: Any, second: Any) -> Any:
    result = typing_context.unify_types(first, second)

    def select(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        instruction = builder.select(*arguments)
        instruction.set_metadata("unpredictable", builder.module.add_metadata([]))
        return instruction

    return result(condition, result, result), select


# `unpredictable(condition, a, b)` is `a if condition else b`. LLVM would often make a branch of
# that, which is slow where the processor cannot guess the condition.
unpredictable: Any = intrinsic(_select)
