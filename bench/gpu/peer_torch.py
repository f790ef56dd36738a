"""torch.compile in its default mode, plus CUDA graphs for repeated nodes. Loops that end early are masked steps."""

from functools import partial as bind
from typing import Any

import torch
import torch.nn.functional as F

from gpu.waiting import offer

VERSION = f"torch {torch.__version__}"
fuse = bind(torch.compile, dynamic=False)


def compiled(f: Any) -> Any:
    return lambda *args: bind(fuse(f), *args)


def coords(h: int, w: int) -> Any:
    return torch.arange(w, device="cuda").float().expand(h, w), torch.arange(h, device="cuda").float()[:, None].expand(
        h, w
    )


def clamped(grid: Any, dx: int, dy: int) -> Any:
    return F.pad(grid[None], (dx, dx, dy, dy), mode="replicate")[0]


def brightness(r: Any, g: Any, b: Any) -> Any:
    return r * 0.2126 + g * 0.7152 + b * 0.0722


@compiled
def saxpy(a: Any, x: Any, y: Any) -> Any:
    return y.add_(a * x)


@compiled
def partial(x: Any, m: int) -> Any:
    return x.view(-1, m).sum(0)


@compiled
def matmul(a: Any, b: Any) -> Any:
    return a @ b


def tone(x: Any) -> Any:
    return (x * (x * 2.51 + 0.03) / (x * (x * 2.43 + 0.59) + 0.14)).clamp(0, 1)


def vignette(h: int, w: int) -> Any:
    x, y = coords(h, w)
    return 1 - (((x + 0.5) / w - 0.5) ** 2 + ((y + 0.5) / h - 0.5) ** 2) * 0.8


@compiled
def grade(photo: Any, gain: Any = 1.3) -> Any:
    c = tone(photo * gain)
    gray = brightness(*c.unbind(-1)[:3])[..., None]
    c = ((gray + (c - gray) * 1.2) * vignette(*photo.shape[:2])[..., None]).clamp(min=0) ** 0.4545
    return torch.where(torch.arange(4, device="cuda") < 3, c, photo)


def blur(grid: Any, dx: int, dy: int) -> Any:
    (h, w), wide = grid.shape, clamped(grid, 4 * dx, 4 * dy)
    weights = [0.02, 0.06, 0.12, 0.18, 0.24, 0.18, 0.12, 0.06, 0.02]
    return sum(k * wide[i * dy : i * dy + h, i * dx : i * dx + w] for i, k in enumerate(weights))


def sharpen(photo: Any) -> Any:
    across, down = fuse(lambda p: blur(p, 1, 0)), fuse(lambda p, a: p + (p - blur(a, 0, 1)) * 1.5)
    return lambda: down(photo, across(photo))


def sweep(u: Any, f: Any) -> Any:
    p = clamped(u, 1, 1)
    return (p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1] - f) * 0.25


def generation(cells: Any) -> Any:
    block = sum(cells.roll((dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1))
    return ((block == 3) | ((block == 4) & (cells == 1))).int()


def repeat(step: Any, times: int, state: Any, *fixed: Any) -> Any:
    for _ in range(times):
        state = step(state, *fixed)
    return state


def repeated(step: Any, times: int, *fields: Any) -> Any:
    """A CUDA graph pays only where launches are the cost."""
    if fields[0].numel() > 1 << 16:
        return bind(repeat, fuse(step), times, *fields)
    return bind(fuse(lambda *given: repeat(step, times, *given), mode="reduce-overhead"), *fields)


jacobi = bind(repeated, sweep, 40)
life = bind(repeated, generation, 16)


def orbit(state: Any) -> Any:
    zx, zy, steps = state
    h, w = zx.shape
    x, y = coords(h, w)
    cx, cy = x / w * 3 - 2.1, y / h * 2.5 - 1.25
    for _ in range(32):  # an escaped orbit only grows, to infinity and NaN, so it needs no mask
        steps = steps + (zx * zx + zy * zy <= 4)
        zx, zy = zx * zx - zy * zy + cx, 2 * zx * zy + cy
    return zx, zy, steps


def mandelbrot(h: int, w: int) -> Any:
    step, zero = fuse(orbit), torch.zeros(h, w, device="cuda")
    start = zero, zero.clone(), zero.int()
    return lambda: repeat(step, 8, start)[2]


def surface(x: Any, y: Any, z: Any) -> Any:
    cx, cz = (x * 0.5 - (x * 0.5).floor()) * 2 - 1, (z * 0.5 - (z * 0.5).floor()) * 2 - 1
    return torch.minimum((cx * cx + (y - 0.5) * (y - 0.5) + cz * cz).sqrt() - 0.5, y)


def unit(x: Any, y: Any, z: Any) -> Any:
    length = (x * x + y * y + z * z).sqrt()
    return x / length, y / length, z / length


def rays(h: int, w: int) -> Any:
    x, y = coords(h, w)
    return unit((x + 0.5 - w * 0.5) / h, -(y + 0.5 - h * 0.5) / h - 0.35, 1.0)


def march(state: Any) -> Any:
    t, gap = state
    rx, ry, rz = rays(*t.shape)
    for _ in range(16):
        done = (gap < 0.001) | (t > 40)
        gap = torch.where(done, 0.0, surface(0.3 + rx * t, 2 + ry * t, rz * t))
        t = t + gap
    return t, gap


def shade_hits(t: Any) -> Any:
    rx, ry, rz = rays(*t.shape)
    x, y, z = 0.3 + rx * t, 2 + ry * t, rz * t
    here = surface(x, y, z)
    nx, ny, nz = unit(surface(x + 0.01, y, z) - here, surface(x, y + 0.01, z) - here, surface(x, y, z + 0.01) - here)
    sun = (nx * 0.48 + ny * 0.8 - nz * 0.36).clamp(min=0) * 0.85 + 0.15
    lit = [torch.where(y < 0.01, 0.6, paint) * sun for paint in (0.9, 0.3, 0.2)]
    rgb = [torch.where(t > 40, sky, c + (sky - c) * (t / 40)) for c, sky in zip(lit, (0.5, 0.7, 0.9), strict=True)]
    return torch.stack(rgb + [torch.ones_like(t)], -1)


def raymarch(h: int, w: int) -> Any:
    step, shade = fuse(march), fuse(shade_hits)
    start = torch.zeros(h, w, device="cuda"), torch.ones(h, w, device="cuda")
    return lambda: shade(repeat(step, 6, start)[0])


@compiled
def nbody(bodies: Any) -> Any:
    d = [bodies[None, :, i] - bodies[:, None, i] for i in range(3)]
    r = (d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01).rsqrt()
    pull = bodies[None, :, 3] * r * r * r
    return torch.stack([(c * pull).sum(1) for c in d], -1)


def normal_cdf(d: Any) -> Any:
    k = 1 / (1 + 0.2316419 * d.abs())
    series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302744))))
    tail = 0.3989423 * (-0.5 * d * d).exp() * series
    return torch.where(d > 0, 1 - tail, tail)


@compiled
def options(s: Any, x: Any, t: Any) -> Any:
    spread = 0.3 * t.sqrt()
    d1 = ((s / x).log() + (0.02 + 0.5 * 0.3 * 0.3) * t) / spread
    n1, n2, owed = normal_cdf(d1), normal_cdf(d1 - spread), x * (-0.02 * t).exp()
    return s * n1 - owed * n2, owed * (1 - n2) - s * (1 - n1)


@compiled
def luma(photo: Any) -> Any:
    light = brightness(*photo.unbind(-1)[:3])
    return light.sum(), light.max(), (light > 0.75).sum()


def deposit_cells(particles: Any, canvas: Any) -> Any:
    h, w = canvas.shape
    return (particles[:, 1] * h).long() * w + (particles[:, 0] * w).long()


def deposit(particles: Any, canvas: Any) -> Any:
    return canvas.flatten().index_add(0, deposit_cells(particles, canvas), particles[:, 2])


def splat(particles: Any, canvas: Any) -> Any:
    f = fuse(deposit)

    def run() -> Any:
        torch.use_deterministic_algorithms(True)
        try:
            return f(particles, canvas)
        finally:
            torch.use_deterministic_algorithms(False)

    return run


@compiled
def histogram(values: Any) -> Any:
    bins = torch.zeros(256, dtype=torch.int32, device="cuda")
    return bins.index_add(0, (values * 256).long(), torch.ones_like(values, dtype=torch.int32))


@compiled
def compact(values: Any) -> Any:  # a dropped value writes a zero behind the kept ones, so no two writes collide
    keep, n = values > 0.5, len(values)
    rank = keep.cumsum(0, dtype=torch.int32)
    to = torch.where(keep, rank - 1, n - 1 - torch.arange(n, device="cuda") + rank)
    return torch.empty_like(values).index_put_((to,), torch.where(keep, values, 0.0))


def fft(signal: Any, _: Any) -> Any:
    return bind(fuse(torch.fft.fft), torch.view_as_complex(signal).view(-1, 256))


offer(globals(), lambda tensor: tensor, lambda _: torch.cuda.synchronize())
