"""Taichi on CUDA at its defaults, which include fast math, on fields; a chain of maps is written as one loop.

A frame is one kernel where it can be: each outermost loop is a launch, and all are queued by one call from Python.
"""

# Taichi refuses `-> None`.
# mypy: disable-error-code="no-untyped-def"

import os
from collections.abc import Callable
from typing import Any, TypeAlias

import taichi as ti
from taichi import math as tm

from gpu.suite import PROGRAMS
from gpu.waiting import Builder, offer
from harness.frames import Frame
from harness.native import cache_folder
from workloads.reference import GENERATIONS, SWEEPS, TAPS

VERSION = "Taichi " + ".".join(map(str, ti.__version__))
SKIPPED = {"splat": "atomics add floats in any order"}
os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # it would call Taichi's server

Float: TypeAlias = ti.f32
Vec3: TypeAlias = tm.vec3
Field: Any = ti.template()

kernel: Callable[[Callable[[], None]], Callable[[], None]] = ti.kernel
device_function: Callable[[Callable[..., Any]], Callable[..., Any]] = ti.func
LUMA, WEIGHTS = tm.vec3(0.2126, 0.7152, 0.0722), TAPS.tolist()
BLOCK, THREADS = 256, 1 << 18  # of the loops that use shared arrays, and the threads of one that strides


def field_of(tensor: Any, element: Any = float) -> Any:
    field = ti.field(element, tensor.shape if element in (float, int) else tensor.shape[:-1])
    field.from_torch(tensor)
    return field


def frame(queue: Callable[[], None], *outputs: Any) -> Frame:
    def fetch() -> object:
        return [output.to_torch("cuda") for output in outputs]

    def run() -> object:
        queue()
        return fetch

    return run


def saxpy(a: float, x: Any, y: Any) -> Frame:
    x, y = field_of(x), field_of(y)

    @kernel
    def update():
        for i in y:
            y[i] = a * x[i] + y[i]

    return frame(update, y)


def partial(x: Any, count: int) -> Frame:
    x, sums = field_of(x), ti.field(float, count)

    @kernel
    def add():
        for i in sums:
            total = 0.0
            for step in range(x.shape[0] // count):
                total += x[step * count + i]
            sums[i] = total

    return frame(add, sums)


def matmul(a: Any, b: Any) -> Frame:
    """A thread holds 4 x 4 results, a quarter of the side apart."""
    side, apart = len(a), len(a) // 4
    a, b, c = field_of(a), field_of(b), ti.field(float, (side, side))

    @kernel
    def product():
        for y, x in ti.ndrange(apart, apart):
            total = ti.Matrix.zero(float, 4, 4)
            for k in range(side):
                column = tm.vec4([a[y + i * apart, k] for i in range(4)])
                total += column.outer_product(tm.vec4([b[k, x + j * apart] for j in range(4)]))
            for i, j in ti.static(ti.ndrange(4, 4)):
                c[y + i * apart, x + j * apart] = total[i, j]

    return frame(product, c)


def grade(photo: Any) -> Frame:
    height, width, _ = photo.shape
    photo, out = field_of(photo, tm.vec4), tm.vec4.field(shape=(height, width))

    @kernel
    def graded():
        for y, x in out:
            pixel = photo[y, x]
            lit = pixel.rgb * 1.3
            c = tm.clamp(lit * (lit * 2.51 + 0.03) / (lit * (lit * 2.43 + 0.59) + 0.14), 0.0, 1.0)
            off = (tm.vec2(x, y) + 0.5) / tm.vec2(width, height) - 0.5
            c = tm.mix(c.dot(LUMA), c, 1.2) * (1 - off.norm_sqr() * 0.8)
            out[y, x] = tm.vec4(ti.max(c, 0.0) ** 0.4545, pixel.a)

    return frame(graded, out)


@device_function
def at(grid: Field, y: int, x: int) -> Float:
    return grid[ti.min(ti.max(y, 0), grid.shape[0] - 1), ti.min(ti.max(x, 0), grid.shape[1] - 1)]


@device_function
def blur(grid: Field, y: int, x: int, dy: int, dx: int) -> Float:
    total = 0.0
    for i in ti.static(range(9)):
        total += WEIGHTS[i] * at(grid, y + dy * (i - 4), x + dx * (i - 4))
    return total


def sharpen(photo: Any) -> Frame:
    photo, wide, out = field_of(photo), ti.field(float, photo.shape), ti.field(float, photo.shape)

    @kernel
    def sharp():
        for y, x in wide:
            wide[y, x] = blur(photo, y, x, 0, 1)
        for y, x in out:
            out[y, x] = photo[y, x] + (photo[y, x] - blur(wide, y, x, 1, 0)) * 1.5

    return frame(sharp, out)


def repeat(step: Callable[..., None], times: int, start: Any) -> Frame:
    chain = [start] + [ti.field(start.dtype, start.shape), ti.field(start.dtype, start.shape)] * (times // 2)

    @kernel
    def steps():
        for i in ti.static(range(times)):
            step(chain[i], chain[i + 1])

    return frame(steps, chain[-1])


def jacobi(guess: Any, load: Any) -> Frame:
    f = field_of(load)

    @device_function
    def sweep(u: Field, out: Field):
        for y, x in out:
            out[y, x] = (at(u, y, x - 1) + at(u, y, x + 1) + at(u, y - 1, x) + at(u, y + 1, x) - f[y, x]) * 0.25

    return repeat(sweep, SWEEPS, field_of(guess))


def life(start: Any) -> Frame:
    height, width = start.shape

    @device_function
    def generation(cells: Field, out: Field):
        for y, x in out:
            ys = [ti.select(y == 0, height, y) - 1, y, ti.select(y == height - 1, 0, y + 1)]
            xs = [ti.select(x == 0, width, x) - 1, x, ti.select(x == width - 1, 0, x + 1)]
            block = 0
            for i, j in ti.static(ti.ndrange(3, 3)):
                block += cells[ys[i], xs[j]]
            out[y, x] = ti.select(block == 3, 1, ti.select(block == 4, cells[y, x], 0))

    return repeat(generation, GENERATIONS, field_of(start, int))


def mandelbrot(height: int, width: int) -> Frame:
    out = ti.field(int, (height, width))

    @kernel
    def escape():
        for y, x in out:
            c = tm.vec2(x / width * 3 - 2.1, y / height * 2.5 - 1.25)
            z, steps = tm.vec2(0), 0
            while steps < 256 and z.norm_sqr() <= 4:
                z = tm.vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c
                steps += 1
            out[y, x] = steps

    return frame(escape, out)


@device_function
def surface(p: Vec3) -> Float:
    return ti.min(tm.vec3(tm.fract(p.x * 0.5) * 2 - 1, p.y - 0.5, tm.fract(p.z * 0.5) * 2 - 1).norm() - 0.5, p.y)


def raymarch(height: int, width: int) -> Frame:
    out = tm.vec4.field(shape=(height, width))

    @kernel
    def trace():
        for y, x in out:
            uv = (tm.vec2(x, y) + 0.5 - tm.vec2(width, height) * 0.5) / height
            eye, ray, t = tm.vec3(0.3, 2, 0), tm.vec3(uv.x, -uv.y - 0.35, 1).normalized(), 0.0
            for _ in range(96):
                gap = surface(eye + ray * t)
                t += gap
                if gap < 0.001 or t > 40:
                    break
            c = tm.vec3(0.5, 0.7, 0.9)
            if t <= 40:
                p = eye + ray * t
                slope = tm.vec3([surface(p + ti.Vector.unit(3, i, float) * 0.01) for i in range(3)]) - surface(p)
                sun = ti.max(slope.normalized().dot(tm.vec3(0.48, 0.8, -0.36)), 0.0) * 0.85 + 0.15
                c = tm.mix(ti.select(p.y < 0.01, tm.vec3(0.6), tm.vec3(0.9, 0.3, 0.2)) * sun, c, t / 40)
            out[y, x] = tm.vec4(c, 1)

    return frame(trace, out)


def nbody(bodies: Any) -> Frame:
    bodies, out = field_of(bodies, tm.vec4), tm.vec3.field(shape=len(bodies))

    @kernel
    def pull():
        for i in out:
            me, total = bodies[i].xyz, tm.vec3(0)
            for j in range(bodies.shape[0]):
                d = bodies[j].xyz - me
                r = ti.rsqrt(d.norm_sqr() + 0.01)
                total += d * (bodies[j].w * r * r * r)
            out[i] = total

    return frame(pull, out)


@device_function
def normal_cdf(d: Float) -> Float:
    k = 1 / (1 + 0.2316419 * abs(d))
    series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302744))))
    tail = 0.3989423 * ti.exp(-0.5 * d * d) * series
    return ti.select(d > 0, 1 - tail, tail)


def options(spot: Any, strike: Any, years: Any) -> Frame:
    calls, puts = ti.field(float, len(spot)), ti.field(float, len(spot))
    spot, strike, years = field_of(spot), field_of(strike), field_of(years)

    @kernel
    def price():
        for i in calls:
            s, x, t = spot[i], strike[i], years[i]
            spread = 0.3 * ti.sqrt(t)
            d1 = (ti.log(s / x) + 0.065 * t) / spread
            n1, n2, owed = normal_cdf(d1), normal_cdf(d1 - spread), x * ti.exp(-0.02 * t)
            calls[i] = s * n1 - owed * n2
            puts[i] = owed * (1 - n2) - s * (1 - n1)

    return frame(price, calls, puts)


def luma(photo: Any) -> Frame:
    """Taichi turns atomics on a variable of the kernel into a reduction; on a field they stay atomics."""
    photo, totals, peaks, brights = field_of(photo, tm.vec4), ti.field(float, 1), ti.field(float, 1), ti.field(int, 1)

    @kernel
    def stats():
        total, peak, bright = 0.0, 0.0, 0
        for y, x in photo:
            lit = photo[y, x].rgb.dot(LUMA)
            total += lit
            ti.atomic_max(peak, lit)
            bright += ti.select(lit > 0.75, 1, 0)
        totals[0], peaks[0], brights[0] = total, peak, bright

    return frame(stats, totals, peaks, brights)


def histogram(values: Any) -> Frame:
    threads = min(len(values), THREADS)
    values, bins = field_of(values), ti.field(int, BLOCK)

    @kernel
    def tally():
        bins.fill(0)
        ti.loop_config(block_dim=BLOCK)
        for i in range(threads):
            own, lane = ti.simt.block.SharedArray((BLOCK,), ti.i32), i % BLOCK
            own[lane] = 0
            ti.simt.block.sync()
            for step in range(values.shape[0] // threads):
                own[int(values[step * threads + i] * 256)] += 1
            ti.simt.block.sync()
            bins[lane] += own[lane]

    return frame(tally, bins)


def compact(values: Any) -> Frame:
    count = len(values)
    values, ranks, out = field_of(values), ti.field(int, count), ti.field(float, count)
    prefix_sum = ti.algorithms.PrefixSumExecutor(count)

    @kernel
    def mark():
        for i in values:
            ranks[i] = ti.select(values[i] > 0.5, 1, 0)

    @kernel
    def pack():
        for i in values:
            if values[i] > 0.5:
                out[ranks[i] - 1] = values[i]
            if i >= ranks[count - 1]:
                out[i] = 0.0

    def steps() -> None:
        mark()
        prefix_sum.run(ranks)
        pack()

    return frame(steps, out)


@device_function
def exchange(re: Field, im: Field, value: tm.vec2, lane: int, source: int) -> tm.vec2:
    re[lane], im[lane] = value.x, value.y
    ti.simt.block.sync()
    other = tm.vec2(re[source], im[source])
    ti.simt.block.sync()
    return other


def fft(signal: Any, twiddles: Any) -> Frame:
    signal, roots, out = field_of(signal, tm.vec2), field_of(twiddles, tm.vec2), tm.vec2.field(shape=len(signal))

    @kernel
    def spectrum():
        ti.loop_config(block_dim=BLOCK)
        for i in range(signal.shape[0]):
            re, im = ti.simt.block.SharedArray((BLOCK,), ti.f32), ti.simt.block.SharedArray((BLOCK,), ti.f32)
            v, lane, mirrored = signal[i], i % BLOCK, 0
            for stage in ti.static(range(8)):
                half = 128 >> stage
                other = exchange(re, im, v, lane, lane ^ half)
                v = ti.select((lane & half) == 0, v + other, tm.cmul(other - v, roots[(lane & (half - 1)) << stage]))
                mirrored = (mirrored << 1) | ((lane >> stage) & 1)
            out[i] = exchange(re, im, v, lane, mirrored)

    return frame(spectrum, out)


def afresh(build: Builder) -> Builder:
    """Only a new start frees the last program's fields."""

    def prepare(*given: Any) -> Frame:
        cache = str(cache_folder() / "taichi")
        ti.init(ti.cuda, enable_fallback=False, unrolling_limit=SWEEPS, offline_cache_file_path=cache)
        return build(*given)

    return prepare


globals().update({name: afresh(globals()[name]) for name in PROGRAMS if name not in SKIPPED})
offer(globals(), lambda tensor: tensor, lambda _: ti.sync())
