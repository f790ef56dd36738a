"""Warp's CPU device with fast_math at -O3 and recorded launches; chains of maps are written as one kernel.

Warp runs a CPU launch on the calling thread and has no setting for more, so these are one-thread times.
gpu/peer_warp.py runs the same programs on CUDA, so a frame only queues its steps.
"""

# In a Warp kernel `float(0)` and `int(0)` declare variables, and a bare literal declares a constant.
# ruff: noqa: UP018

from collections.abc import Callable, Sequence
from typing import TypeAlias

import warp as wp

from harness.frames import Array, Frame
from workloads.reference import GENERATIONS, SWEEPS, TAPS

VERSION = f"Warp {wp.__version__}"
SKIPPED = {"fft": "no exchange between lanes on the CPU"}

wp.config.log_level, wp.config.optimization_level, wp.config.enable_backward = wp.LOG_WARNING, 3, False
wp.init()
wp.set_device("cpu")

Step: TypeAlias = Callable[[], object]
Float: TypeAlias = wp.float32
Floats: TypeAlias = wp.array[float]
Ints: TypeAlias = wp.array[int]
Vec3s: TypeAlias = wp.array[wp.vec3]
Vec4s: TypeAlias = wp.array[wp.vec4]
Grid: TypeAlias = wp.array2d[float]
IntGrid: TypeAlias = wp.array2d[int]
Image: TypeAlias = wp.array2d[wp.vec4]

kernel: Callable[[Callable[..., None]], wp.Kernel] = wp.kernel(module="unique", module_options={"fast_math": True})
device_function: Callable[[Callable[..., object]], wp.Function] = wp.func
LUMA, WEIGHTS = wp.vec3(0.2126, 0.7152, 0.0722), wp.types.vector(9, float)(*TAPS)


def launch(function: wp.Kernel, extent: int | tuple[int, ...], *arguments: object) -> Step:
    recorded: Step = wp.launch(function, extent, arguments, record_cmd=True).launch
    return recorded


def sequence(outputs: Sequence[wp.array], *steps: Step) -> Frame:
    def frame() -> object:
        for step in steps:
            step()
        return outputs

    return frame


def saxpy(a: float, x: Array, y: Array) -> Frame:
    @kernel
    def update(a: float, x: Floats, y: Floats) -> None:
        i = wp.tid()
        y[i] = a * x[i] + y[i]

    y = wp.array(y)
    return sequence([y], launch(update, len(y), a, wp.array(x), y))


def partial(x: Array, count: int) -> Frame:
    @kernel
    def add(x: Floats, sums: Floats) -> None:
        i = wp.tid()
        total = float(0)
        for step in range(x.shape[0] // sums.shape[0]):
            total += x[step * sums.shape[0] + i]
        sums[i] = total

    sums = wp.empty(count)
    return sequence([sums], launch(add, count, wp.array(x), sums))


def matmul(a: Array, b: Array) -> Frame:
    @kernel
    def product(a: Grid, b: Grid, c: Grid) -> None:
        i, j = wp.tid()
        total = float(0)
        for k in range(a.shape[1]):
            total += a[i, k] * b[k, j]
        c[i, j] = total

    c = wp.empty(a.shape)
    return sequence([c], launch(product, c.shape, wp.array(a), wp.array(b), c))


@device_function
def rgb(c: wp.vec4) -> wp.vec3:
    return wp.vec3(c[0], c[1], c[2])


@device_function
def tone(x: Float) -> Float:
    return wp.clamp(x * (x * 2.51 + 0.03) / (x * (x * 2.43 + 0.59) + 0.14), 0.0, 1.0)


def grade(photo: Array) -> Frame:
    @kernel
    def graded(photo: Image, out: Image) -> None:
        y, x = wp.tid()
        lit = rgb(photo[y, x]) * 1.3
        c = wp.vec3(tone(lit[0]), tone(lit[1]), tone(lit[2]))
        off = wp.vec2((float(x) + 0.5) / float(out.shape[1]) - 0.5, (float(y) + 0.5) / float(out.shape[0]) - 0.5)
        c = wp.max(wp.lerp(wp.vec3(wp.dot(c, LUMA)), c, 1.2) * (1.0 - wp.dot(off, off) * 0.8), wp.vec3(0.0))
        out[y, x] = wp.vec4(wp.pow(c[0], 0.4545), wp.pow(c[1], 0.4545), wp.pow(c[2], 0.4545), photo[y, x][3])

    out = wp.empty(photo.shape[:2], wp.vec4)
    return sequence([out], launch(graded, out.shape, wp.array(photo, wp.vec4), out))


@device_function
def at(grid: Grid, y: int, x: int) -> Float:
    return grid[wp.clamp(y, 0, grid.shape[0] - 1), wp.clamp(x, 0, grid.shape[1] - 1)]


@device_function
def blur(grid: Grid, y: int, x: int, dy: int, dx: int) -> Float:
    total = float(0)
    for i in range(9):
        total += WEIGHTS[i] * at(grid, y + dy * (i - 4), x + dx * (i - 4))
    return total


def sharpen(photo: Array) -> Frame:
    @kernel
    def across(photo: Grid, out: Grid) -> None:
        y, x = wp.tid()
        out[y, x] = blur(photo, y, x, 0, 1)

    @kernel
    def sharp(photo: Grid, wide: Grid, out: Grid) -> None:
        y, x = wp.tid()
        out[y, x] = photo[y, x] + (photo[y, x] - blur(wide, y, x, 1, 0)) * 1.5

    photo, wide, out = wp.array(photo), wp.empty(photo.shape), wp.empty(photo.shape)
    return sequence([out], launch(across, out.shape, photo, wide), launch(sharp, out.shape, photo, wide, out))


def jacobi(guess: Array, load: Array) -> Frame:
    @kernel
    def sweep(u: Grid, f: Grid, out: Grid) -> None:
        y, x = wp.tid()
        out[y, x] = (at(u, y, x - 1) + at(u, y, x + 1) + at(u, y - 1, x) + at(u, y + 1, x) - f[y, x]) * 0.25

    load, chain = wp.array(load), [wp.array(guess)] + [wp.empty(guess.shape), wp.empty(guess.shape)] * (SWEEPS // 2)
    return sequence(
        chain[-1:], *(launch(sweep, u.shape, u, load, out) for u, out in zip(chain, chain[1:], strict=False))
    )


@device_function
def wrap(place: int, side: int) -> wp.int32:
    return wp.where(place < 0, side - 1, wp.where(place == side, 0, place))


def life(start: Array) -> Frame:
    @kernel
    def step(cells: IntGrid, out: IntGrid) -> None:
        y, x = wp.tid()
        block = int(0)
        for i in range(9):
            block += cells[wrap(y + i // 3 - 1, cells.shape[0]), wrap(x + i % 3 - 1, cells.shape[1])]
        out[y, x] = wp.where(block == 3, 1, wp.where(block == 4, cells[y, x], 0))

    a, b = wp.array(start), wp.empty(start.shape, int)
    return sequence([a], *[launch(step, a.shape, a, b), launch(step, a.shape, b, a)] * (GENERATIONS // 2))


def mandelbrot(height: int, width: int) -> Frame:
    @kernel
    def escape(out: IntGrid) -> None:
        y, x = wp.tid()
        c = wp.vec2(float(x) / float(out.shape[1]) * 3.0 - 2.1, float(y) / float(out.shape[0]) * 2.5 - 1.25)
        z, steps = wp.vec2(0.0), int(0)
        while steps < 256 and wp.dot(z, z) <= 4.0:
            z = wp.vec2(z[0] * z[0] - z[1] * z[1], 2.0 * z[0] * z[1]) + c
            steps += 1
        out[y, x] = steps

    out = wp.empty((height, width), int)
    return sequence([out], launch(escape, out.shape, out))


@device_function
def surface(p: wp.vec3) -> Float:
    cell = wp.vec3(p[0] - 2.0 * wp.floor(p[0] * 0.5) - 1.0, p[1] - 0.5, p[2] - 2.0 * wp.floor(p[2] * 0.5) - 1.0)
    return wp.min(wp.length(cell) - 0.5, p[1])


def raymarch(height: int, width: int) -> Frame:
    @kernel
    def trace(out: Image) -> None:
        y, x = wp.tid()
        uv = wp.vec2(float(x) + 0.5 - float(out.shape[1]) * 0.5, float(y) + 0.5 - float(out.shape[0]) * 0.5)
        uv /= float(out.shape[0])
        eye, ray, t = wp.vec3(0.3, 2.0, 0.0), wp.normalize(wp.vec3(uv[0], -uv[1] - 0.35, 1.0)), float(0)
        for _ in range(96):
            gap = surface(eye + ray * t)
            t += gap
            if gap < 0.001 or t > 40.0:
                break
        c = wp.vec3(0.5, 0.7, 0.9)
        if t <= 40.0:
            p = eye + ray * t
            slope = wp.vec3(
                surface(p + wp.vec3(0.01, 0.0, 0.0)),
                surface(p + wp.vec3(0.0, 0.01, 0.0)),
                surface(p + wp.vec3(0.0, 0.0, 0.01)),
            ) - wp.vec3(surface(p))
            sun = wp.max(wp.dot(wp.normalize(slope), wp.vec3(0.48, 0.8, -0.36)), 0.0) * 0.85 + 0.15
            c = wp.lerp(wp.where(p[1] < 0.01, wp.vec3(0.6), wp.vec3(0.9, 0.3, 0.2)) * sun, c, t / 40.0)
        out[y, x] = wp.vec4(c[0], c[1], c[2], 1.0)

    out = wp.empty((height, width), wp.vec4)
    return sequence([out], launch(trace, out.shape, out))


@device_function
def attraction(me: wp.vec3, other: wp.vec4) -> wp.vec3:
    d = rgb(other) - me
    r = 1.0 / wp.sqrt(wp.dot(d, d) + 0.01)
    return d * (other[3] * r * r * r)


def nbody(bodies: Array) -> Frame:
    @kernel
    def pull(bodies: Vec4s, out: Vec3s) -> None:
        i = wp.tid()
        me, total = rgb(bodies[i]), wp.vec3(0.0)
        for j in range(bodies.shape[0]):
            total += attraction(me, bodies[j])
        out[i] = total

    out = wp.empty(len(bodies), wp.vec3)
    return sequence([out], launch(pull, len(out), wp.array(bodies, wp.vec4), out))


@device_function
def normal_cdf(d: Float) -> Float:
    k = 1.0 / (1.0 + 0.2316419 * wp.abs(d))
    series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302744))))
    tail = 0.3989423 * wp.exp(-0.5 * d * d) * series
    return wp.where(d > 0.0, 1.0 - tail, tail)


def options(spot: Array, strike: Array, years: Array) -> Frame:
    @kernel
    def price(s: Floats, x: Floats, t: Floats, calls: Floats, puts: Floats) -> None:
        i = wp.tid()
        spread = 0.3 * wp.sqrt(t[i])
        d1 = (wp.log(s[i] / x[i]) + 0.065 * t[i]) / spread
        n1, n2, owed = normal_cdf(d1), normal_cdf(d1 - spread), x[i] * wp.exp(-0.02 * t[i])
        calls[i] = s[i] * n1 - owed * n2
        puts[i] = owed * (1.0 - n2) - s[i] * (1.0 - n1)

    outputs = wp.empty(len(spot)), wp.empty(len(spot))
    return sequence(outputs, launch(price, len(spot), *map(wp.array, (spot, strike, years)), *outputs))


def luma(photo: Array) -> Frame:
    @kernel
    def stats(photo: Image, total: Floats, peak: Floats, bright: Ints) -> None:
        y = wp.tid()
        row_total, row_peak, row_bright = float(0), float(0), int(0)
        for x in range(photo.shape[1]):
            lit = wp.dot(rgb(photo[y, x]), LUMA)
            row_total += lit
            row_peak = wp.max(row_peak, lit)
            row_bright += wp.where(lit > 0.75, 1, 0)
        wp.atomic_add(total, 0, row_total)
        wp.atomic_max(peak, 0, row_peak)
        wp.atomic_add(bright, 0, row_bright)

    outputs = wp.empty(1), wp.empty(1), wp.empty(1, int)
    return sequence(outputs, *(o.zero_ for o in outputs), launch(stats, len(photo), wp.array(photo, wp.vec4), *outputs))


def splat(particles: Array, canvas: Array) -> Frame:
    @kernel
    def deposit(particles: Vec4s, out: Grid) -> None:
        p = particles[wp.tid()]
        wp.atomic_add(out, int(p[1] * float(out.shape[0])), int(p[0] * float(out.shape[1])), p[2])

    canvas, out = wp.array(canvas), wp.empty(canvas.shape)
    return sequence(
        [out], lambda: wp.copy(out, canvas), launch(deposit, len(particles), wp.array(particles, wp.vec4), out)
    )


def histogram(values: Array) -> Frame:
    @kernel
    def tally(values: Floats, bins: Ints) -> None:
        wp.atomic_add(bins, int(values[wp.tid()] * 256.0), 1)

    bins = wp.empty(256, int)
    return sequence([bins], bins.zero_, launch(tally, len(values), wp.array(values), bins))


def compact(values: Array) -> Frame:
    @kernel
    def mark(values: Floats, ranks: Ints) -> None:
        i = wp.tid()
        ranks[i] = wp.where(values[i] > 0.5, 1, 0)

    @kernel
    def pack(values: Floats, ranks: Ints, out: Floats) -> None:
        i = wp.tid()
        if values[i] > 0.5:
            out[ranks[i] - 1] = values[i]

    values, ranks, out = wp.array(values), wp.empty(len(values), int), wp.empty(len(values))
    return sequence(
        [out],
        launch(mark, len(out), values, ranks),
        lambda: wp.utils.array_scan(ranks, ranks),
        out.zero_,
        launch(pack, len(out), values, ranks, out),
    )


def lowpass(sound: Array) -> Frame:
    @kernel
    def smooth(sound: Floats, out: Floats) -> None:
        y = float(0)
        for i in range(sound.shape[0]):
            y += (sound[i] - y) * 0.1
            out[i] = y

    out = wp.empty(len(sound))
    return sequence([out], launch(smooth, 1, wp.array(sound), out))
