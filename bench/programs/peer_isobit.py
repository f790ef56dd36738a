"""The programs in isobit, through its Python package. Each takes a back end, so that it can be interpreted too."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import isobit
from harness.frames import THREADS, Array, Frame, empty

VERSION = f"isobit {isobit.__version__}"
FOLDER = Path(__file__).resolve().parent


def scene(name: str, folder: Path = FOLDER) -> Callable[..., Frame]:
    def prepare(backend: str = "cpu", **given: Any) -> Frame:
        loaded = isobit.Scene(str(folder / f"{name}.esn"), backend=backend, threads=THREADS)
        return lambda: tuple(loaded.run(**given).values())

    return prepare


def launches(name: str, backend: str, output: Array, **arguments: tuple[Array | int, ...]) -> Frame:
    """A frame that launches kernels of one file in turn, each on the arguments given under its name."""
    module = isobit.load(str(FOLDER / f"{name}.ssp"), backend=backend, threads=THREADS)
    calls = [(getattr(module, kernel), given) for kernel, given in arguments.items()]

    def frame() -> Array:
        for kernel, given in calls:
            kernel(*given)
        return output

    return frame


def sparse(starts: Array, columns: Array, values: Array, x: Array, backend: str = "cpu") -> Frame:
    y = empty(len(x), np.float64)
    return launches("sparse", backend, y, sparse=(starts, columns, values, x, y))


def transpose(source: Array, pitch: int, backend: str = "cpu") -> Frame:
    height, width = source.shape
    result = empty(width * pitch)
    return launches("transpose", backend, result, transpose=(source.ravel(), result, width, height))


def density(xs: Array, ys: Array, side: int, backend: str = "cpu") -> Frame:
    bins = empty(side * side, np.uint32)
    return launches("density", backend, bins, clear=(bins,), density=(xs, ys, bins, side))


heat = scene("heat")
lattice = scene("lattice")
fluid = scene("fluid")
kmeans = scene("kmeans")
edges = scene("edges")
pathtrace = scene("pathtrace")
particles = scene("particles")
