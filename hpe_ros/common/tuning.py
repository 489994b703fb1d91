"""Sets a process up for large images."""

import ctypes

import cv2

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # mallopt's names for its settings


def release_freed_memory() -> None:
    """After loading a model, which frees more than the images will ever use again."""
    ctypes.CDLL(None).malloc_trim(0)


def tune_process() -> None:
    """For a program's entry point: the library itself leaves the process alone."""
    # glibc hands each freed image back to the kernel, and faulting it in again takes longer than inference.
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
    libc.mallopt(_TRIM_THRESHOLD, 256 << 20)
    libc.mallopt(_ARENA_MAX, 1)  # or each thread would keep what it has freed to itself
    cv2.setNumThreads(1)  # its pool would fight the network's for the cores
