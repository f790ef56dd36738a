"""jax.jit on XLA's CPU back end with fast math; every frame donates the last one's outputs.

matmul and fft end in XLA's bundled libraries, not in generated code.
"""

import os
from collections.abc import Callable
from typing import TypeAlias

import jax
import jax.numpy as jnp
from jax import lax

from harness.frames import Array, Frame
from workloads.reference import GENERATIONS, SWEEPS, TAPS

VERSION = f"JAX {jax.__version__}"

State: TypeAlias = jax.typing.ArrayLike  # or a tuple of them
Loop: TypeAlias = tuple[jax.Array, ...]

# XLA reads this when its back end starts, at the first use.
os.environ["XLA_FLAGS"] = (
    "--xla_cpu_enable_fast_math=true --xla_cpu_fast_math_honor_nans=false "
    "--xla_cpu_fast_math_honor_infs=false --xla_cpu_fast_math_honor_division=false "
    "--xla_cpu_fast_math_honor_functions=false --xla_cpu_enable_fast_min_max=true"
)
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_cpu_enable_async_dispatch", False)
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def carried(function: Callable[..., object], state: State, *arrays: Array) -> Callable[[], State]:
    """A frame that replaces `state` with function(state, *arrays), in the same buffers."""
    step = jax.jit(function, donate_argnums=0, keep_unused=True)
    state, arguments = jax.tree.map(jnp.array, state), [jnp.array(array) for array in arrays]

    def frame() -> State:
        nonlocal state
        state = step(state, *arguments)
        (state[0] if isinstance(state, tuple) else state).block_until_ready()
        return state

    return frame


def pure(function: Callable[..., object], *arrays: Array) -> Callable[[], State]:
    outputs = jax.tree.map(lambda s: jnp.zeros(s.shape, s.dtype), jax.eval_shape(function, *arrays))
    return carried(lambda _, *arguments: function(*arguments), outputs, *arrays)


def coord(height: int, width: int) -> list[jax.Array]:
    return list(jnp.meshgrid(jnp.arange(width, dtype=jnp.float32), jnp.arange(height, dtype=jnp.float32)))


def light(c: jax.Array) -> jax.Array:
    return c[..., 0] * 0.2126 + c[..., 1] * 0.7152 + c[..., 2] * 0.0722


def saxpy(a: float, x: Array, y: Array) -> Frame:
    return carried(lambda y, x: a * x + y, y, x)


def partial(x: Array, count: int) -> Frame:
    return pure(lambda x: x.reshape(-1, count).sum(0), x)


def matmul(a: Array, b: Array) -> Frame:
    return pure(jnp.matmul, a, b)


def grade(photo: Array) -> Frame:
    def graded(photo: jax.Array) -> jax.Array:
        height, width, _ = photo.shape
        c = photo * 1.3  # all four channels, which vectorises better than three
        c = jnp.clip(c * (c * 2.51 + 0.03) / (c * (c * 2.43 + 0.59) + 0.14), 0, 1)
        gray = light(c)[..., None]
        x, y = coord(height, width)
        shade = 1 - (((x + 0.5) / width - 0.5) ** 2 + ((y + 0.5) / height - 0.5) ** 2) * 0.8
        c = jnp.maximum((gray + (c - gray) * 1.2) * shade[..., None], 1e-30)
        return jnp.where(jnp.arange(4) < 3, jnp.exp(jnp.log(c) * 0.4545), photo)  # XLA's pow is scalar

    return pure(graded, photo)


def sharpen(photo: Array) -> Frame:
    height, width = photo.shape

    def sharpened(photo: jax.Array) -> jax.Array:
        wide = jnp.pad(photo, 4, "edge")
        tall: jax.Array = sum(TAPS[i] * wide[:, i : i + width] for i in range(9))
        return photo + (photo - sum(TAPS[i] * tall[i : i + height] for i in range(9))) * 1.5

    return pure(sharpened, photo)


def jacobi(guess: Array, load: Array) -> Frame:
    def solve(guess: jax.Array, load: jax.Array) -> jax.Array:
        def sweep(_: jax.Array, u: jax.Array) -> jax.Array:
            left, right = jnp.hstack([u[:, :1], u[:, :-1]]), jnp.hstack([u[:, 1:], u[:, -1:]])
            up, down = jnp.vstack([u[:1], u[:-1]]), jnp.vstack([u[1:], u[-1:]])
            return (left + right + up + down - load) * 0.25

        return lax.fori_loop(0, SWEEPS, sweep, guess, unroll=2)

    return pure(solve, guess, load)


def life(start: Array) -> Frame:
    def step(_: jax.Array, cells: jax.Array) -> jax.Array:
        rows = jnp.roll(cells, 1, 0) + cells + jnp.roll(cells, -1, 0)
        block = jnp.roll(rows, 1, 1) + rows + jnp.roll(rows, -1, 1)
        return ((block == 3) | ((block == 4) & (cells == 1))).astype(jnp.int32)

    return carried(lambda cells: lax.fori_loop(0, GENERATIONS, step, cells), start)


def by_rows(row: Callable[[jax.Array], jax.Array], height: int) -> Frame:
    """Maps over rows one at a time, so that a row's loop state stays in cache and it can stop early."""
    return pure(lambda: lax.map(row, jnp.arange(height, dtype=jnp.float32)))


def mandelbrot(height: int, width: int) -> Frame:
    def row(py: jax.Array) -> jax.Array:
        cx, cy = jnp.arange(width) / width * 3 - 2.1, py / height * 2.5 - 1.25

        def step(state: Loop) -> Loop:
            i, x, y, steps = state
            live = x * x + y * y <= 4
            return i + 1, jnp.where(live, x * x - y * y + cx, 9), jnp.where(live, 2 * x * y + cy, 9), steps + live

        start = 0, jnp.zeros(width), jnp.zeros(width), jnp.zeros(width, jnp.int32)
        return lax.while_loop(lambda s: (s[0] < 256) & (s[3].max() == s[0]), step, start)[3]

    return by_rows(row, height)


def raymarch(height: int, width: int) -> Frame:
    def surface(x: jax.Array, y: jax.Array, z: jax.Array) -> jax.Array:
        cx, cz = (x * 0.5 - jnp.floor(x * 0.5)) * 2 - 1, (z * 0.5 - jnp.floor(z * 0.5)) * 2 - 1
        return jnp.minimum(jnp.sqrt(cx * cx + (y - 0.5) ** 2 + cz * cz) - 0.5, y)

    def row(py: jax.Array) -> jax.Array:
        u, v = (jnp.arange(width) + 0.5 - width * 0.5) / height, -(py + 0.5 - height * 0.5) / height - 0.35
        rz = 1 / jnp.sqrt(u * u + v * v + 1)
        rx, ry = u * rz, v * rz

        def step(state: Loop) -> Loop:
            i, t, live = state
            gap = surface(0.3 + rx * t, 2 + ry * t, rz * t)
            t = jnp.where(live, t + gap, t)
            return i + 1, t, live & (gap >= 0.001) & (t <= 40)

        _, t, _ = lax.while_loop(lambda s: (s[0] < 96) & s[2].any(), step, (0, jnp.zeros(width), jnp.ones(width, bool)))
        x, y, z = 0.3 + rx * t, 2 + ry * t, rz * t
        here = surface(x, y, z)
        nx, ny, nz = surface(x + 0.01, y, z) - here, surface(x, y + 0.01, z) - here, surface(x, y, z + 0.01) - here
        sun = jnp.maximum((nx * 0.48 + ny * 0.8 - nz * 0.36) * lax.rsqrt(nx * nx + ny * ny + nz * nz), 0) * 0.85 + 0.15
        lit = [jnp.where(y < 0.01, 0.6, paint) * sun for paint in (0.9, 0.3, 0.2)]
        colour = [jnp.where(t > 40, sky, c + (sky - c) * (t / 40)) for c, sky in zip(lit, (0.5, 0.7, 0.9), strict=True)]
        return jnp.stack([*colour, jnp.ones_like(t)], -1)

    return by_rows(row, height)


def nbody(bodies: Array) -> Frame:
    def pull(bodies: jax.Array) -> jax.Array:
        *position, mass = bodies.T

        def on(me: jax.Array) -> jax.Array:
            d = [p - me[axis] for axis, p in enumerate(position)]
            weight = mass * lax.rsqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01) ** 3
            return jnp.stack([(axis * weight).sum() for axis in d])

        return lax.map(on, bodies, batch_size=64)

    return pure(pull, bodies)


def options(spot: Array, strike: Array, years: Array) -> Frame:
    def normal_cdf(d: jax.Array) -> jax.Array:
        k = 1 / (1 + 0.2316419 * jnp.abs(d))
        series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302744))))
        tail = 0.3989423 * jnp.exp(-0.5 * d * d) * series
        return jnp.where(d > 0, 1 - tail, tail)

    def price(s: jax.Array, x: jax.Array, t: jax.Array) -> tuple[jax.Array, jax.Array]:
        spread = 0.3 * jnp.sqrt(t)
        d1 = (jnp.log(s / x) + 0.065 * t) / spread
        n1, n2, owed = normal_cdf(d1), normal_cdf(d1 - spread), x * jnp.exp(-0.02 * t)
        return s * n1 - owed * n2, owed * (1 - n2) - s * (1 - n1)

    return pure(price, spot, strike, years)


def luma(photo: Array) -> Frame:
    def stats(photo: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        lit = light(photo)
        return lit.sum(), lit.max(), (lit > 0.75).sum()

    return pure(stats, photo)


def splat(particles: Array, canvas: Array) -> Frame:
    def splatted(p: jax.Array, canvas: jax.Array) -> jax.Array:
        height, width = canvas.shape
        cell = (p[:, 1] * height).astype(int) * width + (p[:, 0] * width).astype(int)
        return canvas.ravel().at[cell].add(p[:, 2], mode="promise_in_bounds")

    return pure(splatted, particles, canvas)


def histogram(values: Array) -> Frame:
    return pure(lambda v: jnp.zeros(256, int).at[(v * 256).astype(int)].add(1, mode="promise_in_bounds"), values)


def compact(values: Array) -> Frame:
    def packed(v: jax.Array) -> jax.Array:
        keep = v > 0.5
        return jnp.zeros(len(v) + 1).at[jnp.where(keep, keep.cumsum(), 0)].set(v, mode="promise_in_bounds")[1:]

    return pure(packed, values)


def fft(signal: Array, twiddles: Array) -> Frame:
    frame = pure(jnp.fft.fft, signal.view("complex64").reshape(-1, 256))
    return lambda: frame().__array__().view("float32")


def lowpass(sound: Array) -> Frame:
    return pure(lambda sound: lax.scan(lambda y, x: (y + (x - y) * 0.1,) * 2, jnp.float32(0), sound)[1], sound)
