"""Each program's floor on the GPU: the slower of two bare loops, run and timed like a peer.

One moves the inputs and outputs through memory once. One does the program's arithmetic, unfused and at the rate of
float adds, with compares and index work free.
"""

import statistics
import timeit
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from harness.frames import Frame

VERSION = ""
LOOPS = cupy.RawModule(code=Path(__file__).with_name("floor.cu").read_text())
LANES, WORD_BYTES, OPERATIONS_A_THREAD = 256, 16, 1024
RAYS_A_PIXEL = 3.8  # counted in this scene


def seconds(frame: Frame) -> float:
    return statistics.median(timeit.repeat(frame, number=1, repeat=9))


def loop(name: str, threads: int, *arguments: Any) -> Frame:
    kernel, grid, block = LOOPS.get_function(name), (threads // LANES + 1,), (LANES,)

    def frame() -> None:
        kernel(grid, block, arguments)
        cupy.cuda.runtime.deviceSynchronize()

    return frame


def traffic(read: int, written: int) -> Frame:
    source, target = (cupy.ones(size // 4 + 4, "f4") for size in (read, written))
    words = read // WORD_BYTES, written // WORD_BYTES
    return loop("traffic", max(words), source, words[0], target, words[1])


def arithmetic(operations: float) -> Frame:
    return loop("add_multiply", int(operations / OPERATIONS_A_THREAD), cupy.zeros(1, "f4"), np.float32(0.5))


def floor(read: int, written: int, operations: float = 0) -> Frame:
    return max(traffic(read, written), arithmetic(operations), key=seconds)


def rates() -> dict[str, float]:
    size = 1 << 30
    return {
        "copy, GB/s read plus written": 2 * size / seconds(traffic(size, size)) / 1e9,
        "separate add and multiply, GFLOP/s": 64 * size / seconds(arithmetic(64 * size)) / 1e9,
    }


def heat(start: Any) -> Frame:
    return floor(start.nbytes, start.nbytes, 8 * 9 * start.numel())


def lattice(start: Any, walls: Any) -> Frame:
    return floor(start.nbytes + walls.nbytes, start.nbytes, 150 * walls.numel())


def fluid(velocity: Any, dye: Any) -> Frame:
    return floor(3 * dye.nbytes, 3 * dye.nbytes, (20 * 5 + 55) * dye.numel())


def kmeans(points: Any, centres: Any) -> Frame:
    return floor(points.nbytes, 4 * len(points), (8 * len(centres) + 3) * len(points))


def sparse(starts: Any, columns: Any, values: Any, x: Any) -> Frame:
    return floor(starts.nbytes + columns.nbytes + values.nbytes + x.nbytes, x.nbytes, 2 * len(values))


def edges(photo: Any) -> Frame:
    return floor(photo.nbytes, photo.nbytes, 53 * photo.numel() / 3)


def pathtrace(spheres: Any, height: int, width: int) -> Frame:
    return floor(0, 12 * height * width, (17 * len(spheres) + 60) * RAYS_A_PIXEL * height * width)


def transpose(source: Any, pitch: int) -> Frame:
    return floor(source.nbytes, source.nbytes)


def density(xs: Any, ys: Any, side: int) -> Frame:
    return floor(xs.nbytes + ys.nbytes, 4 * side * side)


def particles(start: Any) -> Frame:
    return floor(start.nbytes, start.nbytes, 25 * len(start))
