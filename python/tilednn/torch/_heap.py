"""Stops glibc from giving a model's activations back to the system after every pass."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# The largest block that comes from the heap, and the free memory that the heap keeps at its end.
RAISED = {M_MMAP_THRESHOLD: 128 << 20, M_TRIM_THRESHOLD: 512 << 20}
# Left to itself, glibc comes to these as it sees large blocks freed.
USUAL = {M_MMAP_THRESHOLD: 32 << 20, M_TRIM_THRESHOLD: 64 << 20}


def _is_tuned_by_the_user() -> bool:
    names = "MMAP_MAX", "MMAP_THRESHOLD", "TOP_PAD", "TRIM_THRESHOLD"
    has_variable = any(f"MALLOC_{name}_" in os.environ for name in names)
    return has_variable or "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", "")


def keep_freed_memory(is_wanted: bool) -> None:
    """Faulting those pages in again would take up to half of a pass."""
    if platform.libc_ver()[0] == "glibc" and not _is_tuned_by_the_user():
        # Up to 2.34 glibc refuses the raised size of block, and would then stay at 128 KiB.
        for threshold, size in (*USUAL.items(), *(RAISED.items() if is_wanted else ())):
            ctypes.CDLL(None).mallopt(threshold, size)
