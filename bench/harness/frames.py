"""What a peer is, and the arrays that it works on.

A peer is a module with a VERSION and one function for each program that it has. The function takes the inputs by name,
does all set-up, and returns a frame. SKIPPED, if present, maps a program that the peer cannot express to the reason.
"""

import os
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Inputs: TypeAlias = dict[str, Array | int | float]
Outputs: TypeAlias = tuple[Array, ...]
# Finishes one frame, and returns its output or a sequence of outputs, as anything that NumPy can read.
Frame: TypeAlias = Callable[[], object]

THREADS = int(os.environ.get("OMP_NUM_THREADS", "2"))
CACHE_LINE = 64


def empty(shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """A zeroed array that starts on a cache line."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def aligned(array: Array) -> Array:
    copy = empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def as_outputs(result: object) -> Outputs:
    """A frame's result as flat arrays of numbers; an array of structs gives one for each member."""
    outputs: list[Array] = []
    for item in result if isinstance(result, tuple | list) else [result]:
        array = np.asarray(item)
        outputs += [array[name].ravel() for name in array.dtype.names] if array.dtype.names else [array.ravel()]
    return tuple(outputs)
