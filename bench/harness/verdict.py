"""Compares outputs with the expected ones. A verdict is "exact", "close", or a description of what is wrong."""

from dataclasses import dataclass

import numpy as np

from harness.frames import Array, Outputs

RIGHT = ("exact", "close")


@dataclass(frozen=True)
class Tolerance:
    """A bound on |found - wanted| / max(|wanted|, 1), and the share of each output's values that may exceed it."""

    error: float
    share: float = 0


def same_bits(found: Array, wanted: Array) -> bool:
    return found.dtype == wanted.dtype and np.array_equal(found.view(np.uint8), wanted.view(np.uint8))


def judge(found: Outputs, wanted: Outputs, tolerance: Tolerance | None) -> str:
    """With no tolerance, every bit must agree."""
    if [array.size for array in found] != [array.size for array in wanted]:
        return "wrong shape"
    if all(map(same_bits, found, wanted)):
        return "exact"
    if tolerance is None:
        return "wrong bits"
    for ours, theirs in zip(found, wanted, strict=True):
        error = np.abs(np.subtract(ours, theirs, dtype=np.float64)) / np.maximum(np.abs(theirs), 1)
        beyond = np.count_nonzero(~(error <= tolerance.error))  # a NaN is beyond every bound
        if beyond > tolerance.share * theirs.size:
            return f"wrong: {beyond} of {theirs.size} values off, by up to {error.max():.2g}"
    return "close"
