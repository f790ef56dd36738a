"""isobit itself, through its Python package, on the workloads as they are written."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import isobit
from harness.frames import THREADS, Array, Frame, empty

VERSION = f"isobit {isobit.__version__}"
WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"


def scene(
    name: str, outputs: Callable[[Mapping[str, Any]], object] = lambda result: tuple(result.values())
) -> Callable[..., Frame]:
    def prepare(**given: Any) -> Frame:
        loaded = isobit.Scene(str(WORKLOADS / f"{name}.esn"), backend="cpu", threads=THREADS)
        return lambda: outputs(loaded.run(**given))

    return prepare


def launch(name: str, output: Array, *arguments: Array | float) -> Frame:
    kernel = getattr(isobit.load(str(WORKLOADS / "grid.ssp"), backend="cpu", threads=THREADS), name)

    def frame() -> Array:
        kernel(*arguments)
        return output

    return frame


def saxpy(a: float, x: Array, y: Array) -> Frame:
    return launch("saxpy", y, a, x, y)


def partial(x: Array, count: int) -> Frame:
    sums = empty(count)
    return launch("partial", sums, x, sums)


def matmul(a: Array, b: Array) -> Frame:
    c = empty(a.shape)
    return launch("matmul", c, a.ravel(), b.ravel(), c.ravel(), len(a))


luma = scene("luma", lambda result: tuple(result["result"][field] for field in ("sum", "max", "bright")))
grade = scene("grade")
sharpen = scene("sharpen")
jacobi = scene("jacobi")
life = scene("life")
mandelbrot = scene("mandelbrot")
raymarch = scene("raymarch")
nbody = scene("nbody")
options = scene("options")
splat = scene("splat")
histogram = scene("histogram")
compact = scene("compact")
fft = scene("fft")
lowpass = scene("lowpass")
