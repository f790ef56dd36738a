"""Each workload's floor: the slowest of four bare loops, run and timed like a peer.

One moves the inputs and outputs through memory once; the others do the program's adds and multiplies (unfused), its
divides and square roots, and its dependent chain, each at the machine's peak with 256-bit vectors. Compares, shuffles
and index work count as free; an exp or a log counts as 14 operations.
"""

import statistics
import timeit
from pathlib import Path

from harness.frames import Array, Frame, empty
from harness.native import bind, library
from workloads import reference

VERSION = ""
LOOPS = library(
    "floor", "-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno", Path(__file__).with_name("floor.c")
)


def seconds(frame: Frame) -> float:
    return statistics.median(timeit.repeat(frame, number=1, repeat=9))


def traffic(read: int, written: int, in_place: bool = False) -> list[Frame]:
    """With plain stores, and with streaming ones."""
    source = empty(max(read // 4, 1))
    target = source if in_place else empty(max(written // 4, 1))
    source[:] = target[:] = 1
    return [bind(LOOPS.stream, None, source, read // 32, target, written // 32, bypass) for bypass in (0, 1)]


def floor(
    read: int, written: int, operations: int = 0, divides: int = 0, dependent: int = 0, in_place: bool = False
) -> Frame:
    """Bytes read and written, then counts of scalar operations."""
    return max(
        min(traffic(read, written, in_place), key=seconds),
        bind(LOOPS.add_multiply, None, operations // 8),
        bind(LOOPS.divide_root, None, divides // 8),
        bind(LOOPS.dependent, None, dependent),
        key=seconds,
    )


def rates() -> dict[str, float]:
    size, steps = 1 << 29, 1 << 24
    (read, _), (copy, bypass) = traffic(size, 0), traffic(size, size)

    def step_nanoseconds(loop: str) -> float:
        return seconds(bind(LOOPS[loop], None, steps)) / steps * 1e9

    return {
        "read, GB/s": size / seconds(read) / 1e9,
        "copy, GB/s read plus written": 2 * size / seconds(copy) / 1e9,
        "copy with streaming stores, GB/s": 2 * size / seconds(bypass) / 1e9,
        "separate add and multiply, GFLOP/s": 8 / step_nanoseconds("add_multiply"),
        "fused multiply-add, GFLOP/s": 16 / step_nanoseconds("fused"),
        "divide or square root, G/s": 8 / step_nanoseconds("divide_root"),
        "dependent operation, ns": step_nanoseconds("dependent"),
    }


def saxpy(a: float, x: Array, y: Array) -> Frame:
    return floor(2 * x.nbytes, y.nbytes, in_place=True)


def partial(x: Array, count: int) -> Frame:
    return floor(x.nbytes, 4 * count, x.size)


def matmul(a: Array, b: Array) -> Frame:
    return floor(2 * a.nbytes, a.nbytes, 2 * len(a) ** 3)


def grade(photo: Array) -> Frame:
    return floor(photo.nbytes, photo.nbytes, photo.size // 4 * (48 + 6 * 14), photo.size // 4 * 3)


def sharpen(photo: Array) -> Frame:
    return floor(photo.nbytes, photo.nbytes, 39 * photo.size)


def jacobi(guess: Array, load: Array) -> Frame:
    return floor(2 * load.nbytes, load.nbytes, 5 * reference.SWEEPS * load.size)


def life(start: Array) -> Frame:
    return floor(start.nbytes, start.nbytes, 8 * reference.GENERATIONS * start.size, in_place=True)


def mandelbrot(height: int, width: int) -> Frame:
    return floor(0, 4 * height * width, 8 * int(reference.mandelbrot(height, width).sum()))


def nbody(bodies: Array) -> Frame:
    return floor(bodies.nbytes, bodies.nbytes, 18 * len(bodies) ** 2, 2 * len(bodies) ** 2)


def options(spot: Array, strike: Array, years: Array) -> Frame:
    return floor(3 * spot.nbytes, 2 * spot.nbytes, (48 + 4 * 14) * spot.size, 5 * spot.size)


def luma(photo: Array) -> Frame:
    return floor(photo.nbytes, 0, photo.size // 4 * 6)


def splat(particles: Array, canvas: Array) -> Frame:
    return floor(particles.nbytes + canvas.nbytes, canvas.nbytes)


def histogram(values: Array) -> Frame:
    return floor(values.nbytes, 1024)


def compact(values: Array) -> Frame:
    return floor(values.nbytes, values.nbytes)


def fft(signal: Array, twiddles: Array) -> Frame:
    return floor(signal.nbytes, signal.nbytes, 40 * len(signal))


def lowpass(sound: Array) -> Frame:
    return floor(sound.nbytes, sound.nbytes, dependent=3 * sound.size)


def raymarch(height: int, width: int) -> Frame:
    pixels = height * width
    surfaces = reference.march(height, width)[2] + 4 * pixels
    return floor(0, 16 * pixels, 22 * surfaces + 35 * pixels, surfaces + 10 * pixels)
