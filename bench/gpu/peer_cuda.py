"""The kernels of kernels.cu through CuPy, at its default NVRTC flags, with buffers allocated beforehand."""

from functools import cache
from functools import partial as bind
from itertools import pairwise
from pathlib import Path
from typing import Any

import cupy as cp
import numpy as np

from gpu.waiting import offer

VERSION = f"cupy {cp.__version__}"
HEAD, *PARTS = Path(__file__).with_name("kernels.cu").read_text().split("\n//: ")
SOURCES = dict(part.split("\n", 1) for part in PARTS)
SKIPPED = {"splat": "atomics add floats in any order"}


@cache
def module(workload: str) -> Any:
    return cp.RawModule(code=HEAD + SOURCES[workload])


def launch(path: str, shape: Any, *args: Any) -> Any:
    """A launch of "workload.kernel" over (n,) or (h, w), which the kernel receives as its first arguments."""
    workload, kernel = path.split(".")
    block = (256,) if len(shape) == 1 else (64, 4)
    grid = tuple(-(-n // b) for n, b in zip(shape[::-1], block, strict=True))
    args = tuple(np.int32(a) if type(a) is int else np.float32(a) if type(a) is float else a for a in (*shape, *args))
    return bind(module(workload).get_function(kernel), grid, block, args)


def frame(result: Any, *steps: Any) -> Any:
    def run() -> Any:
        for step in steps:
            step()
        return result

    return run


def empty(*shape: Any, dtype: Any = "f4") -> Any:
    return cp.empty(shape, dtype)


def clear(array: Any) -> Any:
    return bind(array.data.memset_async, 0, array.nbytes)


def repeat(path: str, times: int, state: Any, *fixed: Any) -> Any:
    buffers = [state] + [cp.empty_like(state), cp.empty_like(state)] * (times // 2)
    return frame(buffers[-1], *[launch(path, state.shape, a, *fixed, b) for a, b in pairwise(buffers)])


def saxpy(a: Any, x: Any, y: Any) -> Any:
    return frame(y, launch("saxpy.saxpy", y.shape, a, x, y))


def partial(x: Any, m: int) -> Any:
    return frame(out := empty(m), launch("partial.partial", (m,), x.size // m, x, out))


def matmul(a: Any, b: Any) -> Any:
    return frame(c := cp.empty_like(a), launch("matmul.matmul", a.shape, a, b, c))


def grade(photo: Any, gain: Any = 1.3) -> Any:
    shape, a, b = photo.shape[:2], cp.empty_like(photo), cp.empty_like(photo)
    return frame(
        a,
        launch("grade.lit", shape, gain, photo, a),
        launch("grade.toned", shape, a, b),
        launch("grade.vivid", shape, b, a),
        launch("grade.framed", shape, a, b),
        launch("grade.encoded", shape, b, a),
    )


def sharpen(photo: Any) -> Any:
    shape, a, b = photo.shape, cp.empty_like(photo), cp.empty_like(photo)
    return frame(
        a,
        launch("sharpen.across", shape, photo, a),
        launch("sharpen.down", shape, a, b),
        launch("sharpen.sharp", shape, photo, b, a),
    )


def jacobi(u: Any, f: Any) -> Any:
    return repeat("jacobi.sweep", 40, u, f)


def life(cells: Any) -> Any:
    return repeat("life.generation", 16, cells)


def mandelbrot(h: int, w: int) -> Any:
    return frame(out := empty(h, w, dtype="i4"), launch("mandelbrot.escape", (h, w), out))


def raymarch(h: int, w: int) -> Any:
    traced, out = (empty(h, w, 4), empty(h, w, 3), empty(h, w)), empty(h, w, 4)
    return frame(out, launch("raymarch.trace", (h, w), *traced), launch("raymarch.light", (h, w), *traced, out))


def nbody(bodies: Any) -> Any:
    return frame(out := empty(len(bodies), 3), launch("nbody.pull", (len(bodies),), bodies, out))


def options(s: Any, x: Any, t: Any) -> Any:
    return frame(out := (cp.empty_like(s), cp.empty_like(s)), launch("options.price", s.shape, s, x, t, *out))


def luma(photo: Any) -> Any:
    n, out = photo.size // 4, empty(3, dtype="i4")
    return frame(
        (out[:1].view("f4"), out[1:2].view("f4"), out[2:]),
        clear(out),
        launch("luma.stats", (min(n, 1 << 18),), n, photo, out),
    )


def histogram(values: Any) -> Any:
    return frame(bins := empty(256, dtype="i4"), clear(bins), launch("histogram.tally", values.shape, values, bins))


def compact(values: Any) -> Any:
    flags, ranks, out = empty(values.size, dtype="i4"), empty(values.size, dtype="i4"), cp.empty_like(values)
    return frame(
        out,
        launch("compact.flag", values.shape, values, flags),
        bind(cp.cumsum, flags, dtype="i4", out=ranks),
        clear(out),
        launch("compact.pack", values.shape, values, ranks, out),
    )


def fft(signal: Any, roots: Any) -> Any:
    return frame(out := cp.empty_like(signal), launch("fft.spectrum", (len(signal),), signal, roots, out))


offer(globals(), cp.from_dlpack, lambda _: cp.cuda.runtime.deviceSynchronize())
