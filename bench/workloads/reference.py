"""The outputs of each workload's first frame, in NumPy.

Every function does the program's operations in float32 and in the program's order, so it gives the very bits, except
that grade, options and luma use float64 from their first pow, exp, log or float sum on.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from harness.frames import Array

F = np.float32
Vector = Array | Sequence[Array]  # the component comes first

LUMA = np.array([0.2126, 0.7152, 0.0722], F)
SUN = np.array([0.48, 0.8, -0.36], F)
TAPS = np.array([0.02, 0.06, 0.12, 0.18, 0.24, 0.18, 0.12, 0.06, 0.02], F)
SWEEPS, GENERATIONS = 40, 16


def dot(a: Vector, b: Vector) -> Array:
    total: Array = a[0] * b[0]
    for x, y in zip(a[1:], b[1:], strict=True):
        total = total + x * y
    return total


def mix(a: Array, b: Array, t: Array | np.float32) -> Array:
    blend: Array = a + (b - a) * t
    return blend


def fract(x: Array) -> Array:
    whole: Array = np.floor(x)
    return x - whole


def normalize(v: Array) -> Array:
    return v / np.sqrt(dot(v, v))


def coord(height: int, width: int) -> tuple[Array, ...]:
    return np.meshgrid(np.arange(width, dtype=F), np.arange(height, dtype=F))


def saxpy(a: float, x: Array, y: Array) -> Array:
    return F(a) * x + y


def partial(x: Array, count: int) -> Array:
    total = np.zeros(count, F)
    for row in x.reshape(-1, count):
        total += row
    return total


def matmul(a: Array, b: Array) -> Array:
    c = np.zeros_like(a)
    for top in range(0, len(a), 64):  # bands only keep the sums in cache
        for k in range(len(a)):
            c[top : top + 64] += a[top : top + 64, k, None] * b[k]
    return c


def grade(photo: Array) -> Array:
    height, width, _ = photo.shape
    c = np.moveaxis(photo, -1, 0)[:3].copy() * F(1.3)
    c = np.clip(c * (c * F(2.51) + F(0.03)) / (c * (c * F(2.43) + F(0.59)) + F(0.14)), F(0), F(1))
    c = mix(dot(c, LUMA), c, F(1.2))
    off = [(p + F(0.5)) / F(extent) - F(0.5) for p, extent in zip(coord(height, width), (width, height), strict=True)]
    c = c * (F(1) - dot(off, off) * F(0.8))
    return np.stack([*np.maximum(c, F(0)).astype(float) ** float(F(0.4545)), photo[..., 3]], -1)


def sharpen(photo: Array) -> Array:
    height, width = photo.shape
    wide = np.pad(photo, ((0, 0), (4, 4)), "edge")
    tall = np.pad(sum((TAPS[i] * wide[:, i : i + width] for i in range(9)), F(0)), ((4, 4), (0, 0)), "edge")
    blurred = sum((TAPS[i] * tall[i : i + height] for i in range(9)), F(0))
    sharp: Array = photo + (photo - blurred) * F(1.5)
    return sharp


def jacobi(guess: Array, load: Array) -> Array:
    u = guess
    for _ in range(SWEEPS):
        p = np.pad(u, 1, "edge")
        u = (p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1] - load) * F(0.25)
    return u


def life(start: Array) -> Array:
    cells = start
    for _ in range(GENERATIONS):
        block = sum(np.roll(cells, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1))
        cells = ((block == 3) | ((block == 4) & (cells == 1))).astype(np.int32)
    return cells


def mandelbrot(height: int, width: int) -> Array:
    px, py = coord(height, width)
    cx, cy = (px / F(width) * F(3) - F(2.1)).ravel(), (py / F(height) * F(2.5) - F(1.25)).ravel()
    live: Array = np.arange(cx.size)
    x, y = np.zeros_like(cx), np.zeros_like(cx)
    steps = np.full(cx.size, 256, np.int32)
    for step in range(256):
        done = x * x + y * y > F(4)
        steps[live[done]] = step
        x, y, cx, cy, live = (v[~done] for v in (x, y, cx, cy, live))
        x, y = x * x - y * y + cx, F(2) * x * y + cy
    return steps.reshape(height, width)


def surface(p: Array) -> Array:
    cell = fract(p[0] * F(0.5)) * F(2) - F(1), p[1] - F(0.5), fract(p[2] * F(0.5)) * F(2) - F(1)
    gap: Array = np.minimum(np.sqrt(dot(cell, cell)) - F(0.5), p[1])
    return gap


def column(*components: float) -> Array:
    return np.array(components, F)[:, None]


def march(height: int, width: int) -> tuple[Array, Array, int]:
    """Where every ray ends, how far it went, and the number of steps all rays took together."""
    u, v = (
        (p.ravel() + F(0.5) - F(extent) * F(0.5)) / F(height)
        for p, extent in zip(coord(height, width), (width, height), strict=True)
    )
    eye, ray = column(0.3, 2, 0), normalize(np.stack([u, -v - F(0.35), np.ones_like(u)]))
    t, live, steps = np.zeros_like(u), np.arange(u.size), 0
    for _ in range(96):
        steps += live.size
        gap = surface(eye + ray[:, live] * t[live])
        t[live] += gap
        live = live[~((gap < F(0.001)) | (t[live] > F(40)))]
    return eye + ray * t, t, steps


def raymarch(height: int, width: int) -> Array:
    p, t, _ = march(height, width)
    sky = t > F(40)
    slope = np.stack([surface(p + column(*nudge)) - surface(p) for nudge in np.eye(3) * 0.01])
    with np.errstate(invalid="ignore"):
        normal = np.where(sky, column(0, 1, 0), normalize(slope))
    paint = np.where(p[1] < F(0.01), column(0.6, 0.6, 0.6), column(0.9, 0.3, 0.2))
    albedo, depth = np.where(sky, column(0.5, 0.7, 0.9), paint), np.where(sky, F(40), t)
    sun = np.maximum(dot(normal, SUN), F(0)) * F(0.85) + F(0.15)
    colour = mix(albedo * sun, column(0.5, 0.7, 0.9), depth / F(40))
    return np.stack([*colour, np.ones_like(t)], -1).reshape(height, width, 4)


def nbody(bodies: Array) -> Array:
    me = bodies[:, :3].T.copy()
    total = np.zeros_like(me)
    for other in bodies:
        d = other[:3, None] - me
        r = F(1) / np.sqrt(dot(d, d) + F(0.01))
        total += d * (other[3] * r * r * r)
    return total.T.copy()


def options(spot: Array, strike: Array, years: Array) -> tuple[Array, Array]:
    def normal_cdf(d: Array) -> Array:
        k = 1 / (1 + 0.2316419 * np.abs(d))
        series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302744))))
        tail = 0.3989423 * np.exp(-0.5 * d * d) * series
        return np.where(d > 0, 1 - tail, tail)

    s, x, t = (v.astype(float) for v in (spot, strike, years))
    spread = 0.3 * np.sqrt(t)
    d1 = (np.log(s / x) + (0.02 + 0.5 * 0.3 * 0.3) * t) / spread
    n1, n2, owed = normal_cdf(d1), normal_cdf(d1 - spread), x * np.exp(-0.02 * t)
    return s * n1 - owed * n2, owed * (1 - n2) - s * (1 - n1)


def luma(photo: Array) -> tuple[np.float64, np.float32, np.int32]:
    """The sum, the maximum and the bright count; the last two are exact."""
    light = dot(np.moveaxis(photo, -1, 0)[:3], LUMA)
    return light.sum(dtype=float), light.max(), np.int32(np.count_nonzero(light > F(0.75)))


def splat(particles: Array, canvas: Array) -> Array:
    height, width = canvas.shape
    x, y = (np.floor(particles[:, i] * F(extent)).astype(int) for i, extent in enumerate((width, height)))
    result = canvas.copy()
    np.add.at(result.ravel(), y * width + x, particles[:, 2])  # unbuffered, so in element order
    return result


def histogram(values: Array) -> Array:
    return np.bincount((values * F(256)).astype(np.int32), minlength=256).astype(np.int32)


def compact(values: Array) -> Array:
    kept = values[values > F(0.5)]
    return np.pad(kept, (0, values.size - kept.size))


def fft(signal: Array, twiddles: Array) -> Array:
    x = signal.reshape(-1, 256, 2).copy()
    for stage in range(8):
        half = 128 >> stage
        low, high = np.moveaxis(x.reshape(-1, 2, half, 2), 1, 0)
        w, d = twiddles[np.arange(half) << stage], low - high
        low += high
        high[..., 0] = d[..., 0] * w[:, 0] - d[..., 1] * w[:, 1]
        high[..., 1] = d[..., 0] * w[:, 1] + d[..., 1] * w[:, 0]
    return x[:, [int(f"{lane:08b}"[::-1], 2) for lane in range(256)]].reshape(-1, 2)


def lowpass(sound: Array) -> Array:
    k = F(0.1)
    return np.fromiter(itertools.accumulate(sound, lambda y, x: y + (x - y) * k, initial=F(0)), F)[1:]
