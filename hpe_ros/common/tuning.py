"""Sets a process up for large images."""

import ctypes
import os

import cv2

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # mallopt's names for its settings


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def release_freed_memory() -> None:
    """After loading a model, which frees more than the images will ever use again."""
    _call_glibc("malloc_trim", 0)


def tune_process() -> None:
    """For a program's entry point: the library itself leaves the process alone."""
    # glibc hands each freed image back to the kernel, and faulting it in again takes longer than inference.
    _call_glibc("mallopt", _MMAP_THRESHOLD, 32 << 20)
    _call_glibc("mallopt", _TRIM_THRESHOLD, 256 << 20)
    _call_glibc("mallopt", _ARENA_MAX, 1)  # or each thread would keep what it has freed to itself
    cv2.setNumThreads(1)  # its pool would fight the network's for the cores


def _call_glibc(name: str, *arguments: int) -> None:
    """Does nothing with another C library, such as musl or macOS's."""
    try:
        function = getattr(ctypes.CDLL(None), name)
    except (AttributeError, OSError):
        return
    function(*arguments)
