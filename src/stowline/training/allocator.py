"""Settings of glibc's memory allocator that speed up training."""

import ctypes
import os
import platform

# These two numbers come from malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3

TRIM_BYTES = 256 * 2**20
MMAP_BYTES = 32 * 2**20


def keep_freed_memory() -> None:
    """Stop glibc from giving back each freed activation and then faulting on every page of it.

    This cannot be undone, so only the command line and Stowline's own workers may call it.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_TRIM_THRESHOLD, TRIM_BYTES)
    libc.mallopt(M_MMAP_THRESHOLD, MMAP_BYTES)
    # Child processes, such as the study's workers, read the same settings when they start.
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(TRIM_BYTES))
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(MMAP_BYTES))
