"""jax.jit. Loops that end early are masked steps in a partly unrolled loop."""

import os
from functools import partial as bind
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from gpu.waiting import offer

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # read when the device is first used

VERSION = f"jax {jax.__version__}"


def compiled(f: Any, **settings: Any) -> Any:
    def build(*args: Any) -> Any:
        sizes = [i for i, arg in enumerate(args) if isinstance(arg, int)]
        return bind(jax.jit(f, static_argnums=sizes, **settings), *args)

    return build


def coords(h: int, w: int) -> Any:
    return jnp.meshgrid(jnp.arange(w, dtype=jnp.float32), jnp.arange(h, dtype=jnp.float32))


def brightness(r: Any, g: Any, b: Any) -> Any:
    return r * 0.2126 + g * 0.7152 + b * 0.0722


def saxpy(a: Any, x: Any, y: Any) -> Any:
    f = jax.jit(lambda x, y: a * x + y, donate_argnums=1)

    def run() -> Any:
        nonlocal y
        y = f(x, y)
        return y

    return run


@compiled
def partial(x: Any, m: int) -> Any:
    return x.reshape(-1, m).sum(0)


matmul = compiled(lambda a, b: jnp.matmul(a, b, precision="highest"))


def tone(x: Any) -> Any:
    return jnp.clip(x * (x * 2.51 + 0.03) / (x * (x * 2.43 + 0.59) + 0.14), 0, 1)


def vignette(h: int, w: int) -> Any:
    x, y = coords(h, w)
    return 1 - (((x + 0.5) / w - 0.5) ** 2 + ((y + 0.5) / h - 0.5) ** 2) * 0.8


@compiled
def grade(photo: Any, gain: Any = 1.3) -> Any:
    rgb = [tone(photo[..., i] * gain) for i in range(3)]
    gray, shade = brightness(*rgb), vignette(*photo.shape[:2])
    return jnp.stack([jnp.maximum((gray + (c - gray) * 1.2) * shade, 0) ** 0.4545 for c in rgb] + [photo[..., 3]], -1)


def shifted(grid: Any, by: int, axis: int) -> Any:
    n = grid.shape[axis]
    return jnp.take(grid, jnp.arange(n) + by, axis, mode="clip")


WEIGHTS = list(enumerate([0.02, 0.06, 0.12, 0.18, 0.24, 0.18, 0.12, 0.06, 0.02]))


@compiled
def sharpen(photo: Any) -> Any:
    (h, w), wide = photo.shape, jnp.pad(photo, 4, "edge")
    tall: Any = sum(k * wide[:, i : i + w] for i, k in WEIGHTS)
    return photo + (photo - sum(k * tall[i : i + h] for i, k in WEIGHTS)) * 1.5


def repeat(step: Any, times: int, state: Any) -> Any:
    """Unrolled with barriers: a rolled loop copies its state, and a bare unrolled one recomputes neighbours."""
    for _ in range(times):
        state = lax.optimization_barrier(step(state))
    return state


def sweep(f: Any, u: Any) -> Any:
    return (shifted(u, -1, 1) + shifted(u, 1, 1) + shifted(u, -1, 0) + shifted(u, 1, 0) - f) * 0.25


def generation(cells: Any) -> Any:
    block = sum(jnp.roll(cells, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1))
    return ((block == 3) | ((block == 4) & (cells == 1))).astype(jnp.int32)


jacobi = compiled(lambda u, f: repeat(bind(sweep, f), 40, u))
life = compiled(lambda cells: repeat(generation, 16, cells))


def escape(unroll: int, h: int, w: int) -> Any:
    x, y = coords(h, w)
    cx, cy = x / w * 3 - 2.1, y / h * 2.5 - 1.25

    def step(_: Any, state: Any) -> Any:  # an escaped orbit only grows, to infinity and NaN, so it needs no mask
        zx, zy, steps = state
        return zx * zx - zy * zy + cx, 2 * zx * zy + cy, steps + (zx * zx + zy * zy <= 4)

    zero = jnp.zeros((h, w))
    return lax.fori_loop(0, 256, step, (zero, zero, zero.astype(jnp.int32)), unroll=unroll)[2]


mandelbrot = compiled(bind(escape, 32))


def surface(x: Any, y: Any, z: Any) -> Any:
    cx, cz = (x * 0.5 - jnp.floor(x * 0.5)) * 2 - 1, (z * 0.5 - jnp.floor(z * 0.5)) * 2 - 1
    return jnp.minimum(jnp.sqrt(cx * cx + (y - 0.5) * (y - 0.5) + cz * cz) - 0.5, y)


def unit(x: Any, y: Any, z: Any) -> Any:
    length = jnp.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


@compiled
def raymarch(h: int, w: int) -> Any:
    x, y = coords(h, w)
    rx, ry, rz = unit((x + 0.5 - w * 0.5) / h, -(y + 0.5 - h * 0.5) / h - 0.35, 1.0)

    def step(_: Any, state: Any) -> Any:
        t, gap = state
        gap = jnp.where((gap < 0.001) | (t > 40), 0.0, surface(0.3 + rx * t, 2 + ry * t, rz * t))
        return t + gap, gap

    t, _ = lax.fori_loop(0, 96, step, (jnp.zeros((h, w)), jnp.ones((h, w))), unroll=16)
    x, y, z = 0.3 + rx * t, 2 + ry * t, rz * t
    here = surface(x, y, z)
    nx, ny, nz = unit(surface(x + 0.01, y, z) - here, surface(x, y + 0.01, z) - here, surface(x, y, z + 0.01) - here)
    sun = jnp.maximum(nx * 0.48 + ny * 0.8 - nz * 0.36, 0) * 0.85 + 0.15
    lit = [jnp.where(y < 0.01, 0.6, paint) * sun for paint in (0.9, 0.3, 0.2)]
    rgb = [jnp.where(t > 40, sky, c + (sky - c) * (t / 40)) for c, sky in zip(lit, (0.5, 0.7, 0.9), strict=True)]
    return jnp.stack(rgb + [jnp.ones_like(t)], -1)


@compiled
def nbody(bodies: Any) -> Any:
    d = [bodies[None, :, i] - bodies[:, None, i] for i in range(3)]
    r = lax.rsqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01)
    pull = bodies[None, :, 3] * r * r * r
    return jnp.stack([(c * pull).sum(1) for c in d], -1)


def normal_cdf(d: Any) -> Any:
    k = 1 / (1 + 0.2316419 * abs(d))
    series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302744))))
    tail = 0.3989423 * jnp.exp(-0.5 * d * d) * series
    return jnp.where(d > 0, 1 - tail, tail)


@compiled
def options(s: Any, x: Any, t: Any) -> Any:
    spread = 0.3 * jnp.sqrt(t)
    d1 = (jnp.log(s / x) + (0.02 + 0.5 * 0.3 * 0.3) * t) / spread
    n1, n2, owed = normal_cdf(d1), normal_cdf(d1 - spread), x * jnp.exp(-0.02 * t)
    return s * n1 - owed * n2, owed * (1 - n2) - s * (1 - n1)


@compiled
def luma(photo: Any) -> Any:
    light = brightness(photo[..., 0], photo[..., 1], photo[..., 2])
    return light.sum(), light.max(), (light > 0.75).sum()


def deposit(particles: Any, canvas: Any) -> Any:
    h, w = canvas.shape
    cell = (particles[:, 1] * h).astype(jnp.int32) * w + (particles[:, 0] * w).astype(jnp.int32)
    return canvas.ravel().at[cell].add(particles[:, 2])


splat = compiled(
    deposit, compiler_options={"xla_gpu_deterministic_ops": True, "xla_gpu_enable_scatter_determinism_expander": True}
)


@compiled
def histogram(values: Any) -> Any:
    return jnp.bincount((values * 256).astype(jnp.int32), length=256)


@compiled
def compact(values: Any) -> Any:
    keep = values > 0.5
    to = jnp.where(keep, jnp.cumsum(keep) - 1, len(values))
    return jnp.zeros_like(values).at[to].set(values, mode="drop")


def fft(signal: Any, _: Any) -> Any:
    return bind(jax.jit(jnp.fft.fft), lax.complex(signal[:, 0], signal[:, 1]).reshape(-1, 256))


offer(globals(), lambda tensor: jnp.from_dlpack(tensor).copy().block_until_ready(), jax.block_until_ready)
