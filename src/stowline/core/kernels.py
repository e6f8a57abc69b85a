"""The names of `stowline.jit` that the kernels' modules import."""

from stowline.jit.decorators import inline, inline_source, kernel, subroutine, wide
from stowline.jit.timer import clock

__all__ = ["clock", "inline", "inline_source", "kernel", "subroutine", "wide"]
