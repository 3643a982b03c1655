"""Stops glibc from giving a model's activations back to the system after every pass."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# Left to itself, glibc raises its thresholds to these as it sees large blocks freed.
LARGEST_HEAP_BLOCK, USUALLY_KEPT = 32 << 20, 64 << 20
KEPT = 512 << 20


def _is_tuned_by_the_user() -> bool:
    names = "MMAP_MAX", "MMAP_THRESHOLD", "TOP_PAD", "TRIM_THRESHOLD"
    has_variable = any(f"MALLOC_{name}_" in os.environ for name in names)
    return has_variable or "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", "")


def keep_freed_memory(is_wanted: bool) -> None:
    """Faulting those pages in again would take up to half of a pass."""
    if platform.libc_ver()[0] == "glibc" and not _is_tuned_by_the_user():
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK)
        mallopt(M_TRIM_THRESHOLD, KEPT if is_wanted else USUALLY_KEPT)
