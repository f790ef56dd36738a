"""torch.compile (Inductor), static shapes, results copied into preallocated tensors inside the graph.

Long loops stay in Python around a compiled body. matmul and fft end in MKL, not in generated code.
"""

from collections.abc import Callable
from typing import TypeVar

import torch
import torch._inductor.config
from torch import Tensor

from harness.frames import Array, Frame
from workloads.reference import GENERATIONS, SWEEPS, TAPS

VERSION = f"torch {torch.__version__}"
SKIPPED = {"lowpass": "no sequential scan"}

Function = TypeVar("Function", bound=Callable[..., object])
tensor = torch.from_numpy

torch.set_grad_enabled(False)
torch._inductor.config.cpp.enable_unsafe_math_opt_flag = True
torch._inductor.config.cpp.enable_floating_point_contract_flag = "fast"


def jit(function: Function) -> Function:
    compiled: Function = torch.compile(function, dynamic=False)
    return compiled


def into(outputs: list[Tensor], function: Callable[..., Tensor], *arrays: Array) -> Frame:
    """A frame that stores function(*arrays) in `outputs`."""
    arguments = [tensor(array) for array in arrays]

    @jit
    def store(outputs: list[Tensor], arguments: list[Tensor]) -> None:
        values = function(*arguments)
        for output, value in zip(outputs, values if len(outputs) > 1 else [values], strict=True):
            output.copy_(value)

    torch.compiler.reset()  # every workload shares store's code, and so its list of compiled forms

    def frame() -> list[Tensor]:
        store(outputs, arguments)
        return outputs

    return frame


def coord(height: int, width: int) -> tuple[Tensor, Tensor]:
    return torch.arange(width, dtype=torch.float32)[None, :], torch.arange(height, dtype=torch.float32)[:, None]


def padded(grid: Tensor, sides: tuple[int, ...]) -> Tensor:
    return torch.nn.functional.pad(grid[None, None], sides, "replicate")[0, 0]


def light(c: Tensor) -> Tensor:
    return c[..., 0] * 0.2126 + c[..., 1] * 0.7152 + c[..., 2] * 0.0722


def saxpy(a: float, x: Array, y: Array) -> Frame:
    return into([tensor(y)], lambda x, y: a * x + y, x, y)


def partial(x: Array, count: int) -> Frame:
    return into([torch.empty(count)], lambda x: x.view(-1, count).sum(0), x)


def matmul(a: Array, b: Array) -> Frame:
    left, right, product = tensor(a), tensor(b), torch.empty(a.shape)
    return lambda: torch.mm(left, right, out=product)


def grade(photo: Array) -> Frame:
    def graded(photo: Tensor) -> Tensor:
        height, width, _ = photo.shape
        c = photo * 1.3  # all four channels, which vectorises better than three
        c = (c * (c * 2.51 + 0.03) / (c * (c * 2.43 + 0.59) + 0.14)).clamp(0, 1)
        gray = light(c)[..., None]
        x, y = coord(height, width)
        shade = 1 - (((x + 0.5) / width - 0.5) ** 2 + ((y + 0.5) / height - 0.5) ** 2) * 0.8
        c = ((gray + (c - gray) * 1.2) * shade[..., None]).clamp(min=0) ** 0.4545
        return torch.where(torch.arange(4) < 3, c, photo)

    return into([torch.empty(photo.shape)], graded, photo)


def sharpen(photo: Array) -> Frame:
    (height, width), taps = photo.shape, TAPS.tolist()

    def sharpened(photo: Tensor) -> Tensor:
        wide = padded(photo, (4, 4, 0, 0))
        tall = padded(sum(taps[i] * wide[:, i : i + width] for i in range(9)), (0, 0, 4, 4))
        return photo + (photo - sum(taps[i] * tall[i : i + height] for i in range(9))) * 1.5

    return into([torch.empty(photo.shape)], sharpened, photo)


def jacobi(guess: Array, load: Array) -> Frame:
    first, source, buffers = tensor(guess), tensor(load), [torch.empty(guess.shape) for _ in range(2)]

    @jit
    def sweep(u: Tensor, load: Tensor, out: Tensor) -> Tensor:
        p = padded(u, (1, 1, 1, 1))
        return out.copy_((p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1] - load) * 0.25)

    def frame() -> Tensor:
        u = first
        for i in range(SWEEPS):
            u = sweep(u, source, buffers[i % 2])
        return u

    return frame


def life(start: Array) -> Frame:
    buffers = tensor(start), tensor(start.copy())

    @jit
    def step(cells: Tensor, out: Tensor) -> None:
        rows = cells.roll(1, 0) + cells + cells.roll(-1, 0)
        block = rows.roll(1, 1) + rows + rows.roll(-1, 1)
        out.copy_((block == 3) | ((block == 4) & (cells == 1)))

    def frame() -> Tensor:
        for i in range(GENERATIONS):
            step(buffers[i % 2], buffers[1 - i % 2])
        return buffers[0]

    return frame


def mandelbrot(height: int, width: int) -> Frame:
    px, py = coord(height, width)
    cx, cy = px / width * 3 - 2.1, py / height * 2.5 - 1.25
    state = torch.empty(height, width), torch.empty(height, width), torch.empty(height, width, dtype=torch.int32)

    @jit
    def eight_steps(state: tuple[Tensor, ...], cx: Tensor, cy: Tensor) -> None:
        x, y, steps = state
        for _ in range(8):  # an escaped orbit never returns, so it needs no mask
            steps = steps + (x * x + y * y <= 4)
            x, y = x * x - y * y + cx, 2 * x * y + cy
        for old, new in zip(state, (x, y, steps), strict=True):
            old.copy_(new)

    def frame() -> Tensor:
        for part in state:
            part.zero_()
        for _ in range(32):
            eight_steps(state, cx, cy)
        return state[2]

    return frame


def raymarch(height: int, width: int) -> Frame:
    def surface(x: Tensor, y: Tensor, z: Tensor) -> Tensor:
        cx, cz = (x * 0.5 - (x * 0.5).floor()) * 2 - 1, (z * 0.5 - (z * 0.5).floor()) * 2 - 1
        return torch.minimum((cx * cx + (y - 0.5) ** 2 + cz * cz).sqrt() - 0.5, y)

    def along(t: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, y = coord(height, width)
        u, v = (x + 0.5 - width * 0.5) / height, -(y + 0.5 - height * 0.5) / height - 0.35
        scale = t * (u * u + v * v + 1).rsqrt()
        return 0.3 + u * scale, 2 + v * scale, scale

    @jit
    def four_steps(t_kept: Tensor, gap_kept: Tensor) -> None:
        t, gap = t_kept, gap_kept
        for _ in range(4):
            done = (gap < 0.001) | (t > 40)
            gap = torch.where(done, 0, surface(*along(t)))
            t = t + gap
        t_kept.copy_(t)
        gap_kept.copy_(gap)

    @jit
    def shade(t: Tensor, out: Tensor) -> Tensor:
        x, y, z = along(t)
        here = surface(x, y, z)
        nx, ny, nz = surface(x + 0.01, y, z) - here, surface(x, y + 0.01, z) - here, surface(x, y, z + 0.01) - here
        sun = ((nx * 0.48 + ny * 0.8 - nz * 0.36) * (nx * nx + ny * ny + nz * nz).rsqrt()).clamp(min=0) * 0.85 + 0.15
        lit = [torch.where(y < 0.01, 0.6, paint) * sun for paint in (0.9, 0.3, 0.2)]
        colour = [
            torch.where(t > 40, sky, c + (sky - c) * (t / 40)) for c, sky in zip(lit, (0.5, 0.7, 0.9), strict=True)
        ]
        return out.copy_(torch.stack([*colour, torch.ones_like(t)], -1))

    t, gap, out = torch.empty(height, width), torch.empty(height, width), torch.empty(height, width, 4)

    def frame() -> Tensor:
        t.zero_()
        gap.fill_(1)
        for _ in range(24):
            four_steps(t, gap)
        return shade(t, out)

    return frame


def nbody(bodies: Array) -> Frame:
    def pull(bodies: Tensor) -> Tensor:
        *position, mass = bodies.T.contiguous()
        d = [p[None, :] - p[:, None] for p in position]
        weight = mass * (d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01).rsqrt() ** 3
        return torch.stack([(axis * weight).sum(1) for axis in d], -1)

    return into([torch.empty(len(bodies), 3)], pull, bodies)


def options(spot: Array, strike: Array, years: Array) -> Frame:
    def normal_cdf(d: Tensor) -> Tensor:
        k = 1 / (1 + 0.2316419 * d.abs())
        series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302744))))
        tail = 0.3989423 * (-0.5 * d * d).exp() * series
        return torch.where(d > 0, 1 - tail, tail)

    def price(s: Tensor, x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        spread = 0.3 * t.sqrt()
        d1 = ((s / x).log() + 0.065 * t) / spread
        n1, n2, owed = normal_cdf(d1), normal_cdf(d1 - spread), x * (-0.02 * t).exp()
        return s * n1 - owed * n2, owed * (1 - n2) - s * (1 - n1)

    return into([torch.empty(spot.shape), torch.empty(spot.shape)], price, spot, strike, years)


def luma(photo: Array) -> Frame:
    def stats(photo: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        lit = light(photo)
        return lit.sum(), lit.max(), (lit > 0.75).sum()

    return into([torch.empty(()), torch.empty(()), torch.empty((), dtype=torch.int32)], stats, photo)


def splat(particles: Array, canvas: Array) -> Frame:
    height, width = canvas.shape
    p, blank, out = tensor(particles), tensor(canvas).view(-1), torch.empty(canvas.size)

    @jit
    def cells(p: Tensor) -> Tensor:
        return (p[:, 1] * height).long() * width + (p[:, 0] * width).long()

    return lambda: out.copy_(blank).scatter_add_(0, cells(p), p[:, 2])  # compiled, it would use atomics


def histogram(values: Array) -> Frame:
    @jit
    def bins(v: Tensor) -> Tensor:
        return (v * 256).to(torch.uint8)

    samples = tensor(values)
    return lambda: torch.bincount(bins(samples), minlength=256)


def compact(values: Array) -> Frame:
    def packed(v: Tensor) -> Tensor:
        keep = v > 0.5
        slot = torch.where(keep, keep.cumsum(0, dtype=torch.int32) - 1, len(v))
        return torch.zeros(len(v) + 1).index_put((slot,), v)[:-1]

    return into([torch.empty(values.shape)], packed, values)


def fft(signal: Array, twiddles: Array) -> Frame:
    lines = torch.view_as_complex(tensor(signal)).view(-1, 256)
    return lambda: torch.view_as_real(torch.fft.fft(lines))
