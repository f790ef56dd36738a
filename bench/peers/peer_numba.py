"""Numba with parallel=True and fastmath=True. Chains of maps are written as one loop, as its users write them."""

import math
from collections.abc import Callable
from typing import TypeAlias, TypeVar

import numba
import numpy as np
from numba import float32 as F
from numba import int32, int64, prange

from harness.frames import THREADS, Array, Frame, empty
from workloads.reference import GENERATIONS, SWEEPS, TAPS

VERSION = f"Numba {numba.__version__}"
SHARES = 1 << (THREADS - 1).bit_length()  # one or two a thread; a power of two divides every length
HANDS = min(SHARES, 8)  # divides every height

Float: TypeAlias = numba.float32
Boolean: TypeAlias = numba.boolean
Function = TypeVar("Function", bound=Callable[..., object])


def jit(**options: object) -> Callable[[Function], Function]:
    decorator: Callable[[Function], Function] = numba.njit(fastmath=True, error_model="numpy", cache=True, **options)
    return decorator


parallel = jit(parallel=True)
serial = jit()
inline = jit(inline="always")


def bind(kernel: Callable[..., object], outputs: object, *arguments: object) -> Frame:
    return lambda: kernel(*arguments) or outputs


@inline
def light(r: Float, g: Float, b: Float) -> Float:
    return r * F(0.2126) + g * F(0.7152) + b * F(0.0722)


def saxpy(a: float, x: Array, y: Array) -> Frame:
    @parallel
    def kernel(a: Float, x: Array, y: Array) -> None:
        for i in prange(len(y)):
            y[i] += a * x[i]

    return bind(kernel, y, np.float32(a), x, y)


def partial(x: Array, count: int) -> Frame:
    @parallel
    def kernel(x: Array, sums: Array) -> None:
        for block in prange(len(sums)):
            total = sums[block]
            total[:] = 0
            for step in range(len(x)):
                row = x[step, block]
                for i in range(len(row)):
                    total[i] += row[i]

    sums = empty(count).reshape(-1, min(count, 4096))
    return bind(kernel, sums, x.reshape(-1, *sums.shape), sums)


def matmul(a: Array, b: Array) -> Frame:
    @parallel
    def kernel(a: Array, b: Array, c: Array) -> None:
        for i in prange(len(a)):
            c[i] = 0
            for k in range(len(a)):
                scale = a[i, k]
                for j in range(len(a)):
                    c[i, j] += scale * b[k, j]

    c = empty(a.shape)
    return bind(kernel, c, a, b, c)


@inline
def tone(c: Float) -> Float:
    x = c * F(1.3)
    return min(max(x * (x * F(2.51) + F(0.03)) / (x * (x * F(2.43) + F(0.59)) + F(0.14)), F(0)), F(1))


@inline
def encode(c: Float, gray: Float, shade: Float) -> Float:
    return max((gray + (c - gray) * F(1.2)) * shade, F(0)) ** F(0.4545)


def grade(photo: Array) -> Frame:
    @parallel
    def kernel(photo: Array, out: Array) -> None:
        height, width, _ = photo.shape
        for y in prange(height):
            for x in range(width):
                r, g, b = tone(photo[y, x, 0]), tone(photo[y, x, 1]), tone(photo[y, x, 2])
                u, v = (F(x) + F(0.5)) / F(width) - F(0.5), (F(y) + F(0.5)) / F(height) - F(0.5)
                gray, shade = light(r, g, b), F(1) - (u * u + v * v) * F(0.8)
                out[y, x, 0], out[y, x, 1] = encode(r, gray, shade), encode(g, gray, shade)
                out[y, x, 2], out[y, x, 3] = encode(b, gray, shade), photo[y, x, 3]

    out = empty(photo.shape)
    return bind(kernel, out, photo, out)


def sharpen(photo: Array) -> Frame:
    @parallel
    def kernel(photo: Array, across: Array, out: Array) -> None:
        height, width = photo.shape
        for y in prange(height):
            row, inner = photo[y], across[y, 4:]
            for x in range(width - 8):
                total = F(0)
                for i in range(9):
                    total += TAPS[i] * row[x + i]
                inner[x] = total
            for x in (0, 1, 2, 3, width - 4, width - 3, width - 2, width - 1):
                total = F(0)
                for i in range(9):
                    total += TAPS[i] * row[min(max(x + i - 4, 0), width - 1)]
                across[y, x] = total
        for y in prange(height):
            for x in range(width):
                total = F(0)
                for i in range(9):
                    total += TAPS[i] * across[min(max(int64(y) + i - 4, 0), height - 1), x]
                out[y, x] = photo[y, x] + (photo[y, x] - total) * F(1.5)

    out = empty(photo.shape)
    return bind(kernel, out, photo, empty(photo.shape), out)


@parallel
def sweep(u: Array, load: Array, out: Array) -> None:
    height, width = u.shape
    for y in prange(height):
        up, row, down, f, new = u[max(int64(y) - 1, 0)], u[y], u[min(int64(y) + 1, height - 1)], load[y], out[y]
        for x in range(width - 2):
            new[x + 1] = (row[x] + row[x + 2] + up[x + 1] + down[x + 1] - f[x + 1]) * F(0.25)
        new[0] = (row[0] + row[1] + up[0] + down[0] - f[0]) * F(0.25)
        new[-1] = (row[-2] + row[-1] + up[-1] + down[-1] - f[-1]) * F(0.25)


def jacobi(guess: Array, load: Array) -> Frame:
    @serial
    def kernel(guess: Array, load: Array, even: Array, odd: Array) -> None:
        for i in range(0, SWEEPS, 2):
            sweep(odd if i else guess, load, even)
            sweep(even, load, odd)

    out = empty(guess.shape)
    return bind(kernel, out, guess, load, empty(guess.shape), out)


@inline
def fate(up: Array, row: Array, down: Array, left: int, x: int, right: int) -> Boolean:
    block = int32(up[left] + up[x] + up[right] + row[left] + row[x] + row[right] + down[left] + down[x] + down[right])
    return (block == int32(3)) | ((block == int32(4)) & (row[x] == int32(1)))


@parallel
def generation(cells: Array, out: Array) -> None:
    height, width = cells.shape
    for y in prange(height):
        up, row, down, new = cells[int64(y) - 1], cells[y], cells[(int64(y) + 1) % height], out[y]
        for x in range(width - 2):
            new[x + 1] = fate(up, row, down, x, x + 1, x + 2)
        new[0], new[-1] = fate(up, row, down, -1, 0, 1), fate(up, row, down, -2, -1, 0)


def life(start: Array) -> Frame:
    @serial
    def kernel(cells: Array, spare: Array) -> None:
        for _ in range(GENERATIONS // 2):
            generation(cells, spare)
            generation(spare, cells)

    return bind(kernel, start, start, empty(start.shape, np.int32))


def mandelbrot(height: int, width: int) -> Frame:
    @parallel
    def kernel(out: Array) -> None:
        height, width = out.shape
        for py in prange(height):
            for px in range(width):
                cx, cy = F(px) / F(width) * F(3) - F(2.1), F(py) / F(height) * F(2.5) - F(1.25)
                x, y, steps = F(0), F(0), 0
                while steps < 256 and x * x + y * y <= F(4):
                    x, y, steps = x * x - y * y + cx, F(2) * x * y + cy, steps + 1
                out[py, px] = steps

    out = empty((height, width), np.int32)
    return bind(kernel, out, out)


@inline
def surface(x: Float, y: Float, z: Float) -> Float:
    cx, cz = x * F(0.5) - np.floor(x * F(0.5)), z * F(0.5) - np.floor(z * F(0.5))
    cx, cy, cz = cx * F(2) - F(1), y - F(0.5), cz * F(2) - F(1)
    return min(math.sqrt(cx * cx + cy * cy + cz * cz) - F(0.5), y)


@serial
def shade(u: Float, v: Float) -> tuple[Float, Float, Float]:
    rz = F(1) / math.sqrt(u * u + v * v + F(1))
    rx, ry, t = u * rz, v * rz, F(0)
    for _ in range(96):
        gap = surface(F(0.3) + rx * t, F(2) + ry * t, rz * t)
        t += gap
        if gap < F(0.001) or t > F(40):
            break
    if t > F(40):
        return F(0.5), F(0.7), F(0.9)
    x, y, z, e = F(0.3) + rx * t, F(2) + ry * t, rz * t, F(0.01)
    here = surface(x, y, z)
    nx, ny, nz = surface(x + e, y, z) - here, surface(x, y + e, z) - here, surface(x, y, z + e) - here
    facing = (nx * F(0.48) + ny * F(0.8) - nz * F(0.36)) / math.sqrt(nx * nx + ny * ny + nz * nz)
    r, g, b = (F(0.6), F(0.6), F(0.6)) if y < e else (F(0.9), F(0.3), F(0.2))
    fog = t / F(40)
    sun = (max(facing, F(0)) * F(0.85) + F(0.15)) * (F(1) - fog)
    return r * sun + F(0.5) * fog, g * sun + F(0.7) * fog, b * sun + F(0.9) * fog


def raymarch(height: int, width: int) -> Frame:
    @parallel
    def kernel(out: Array) -> None:
        height, width, _ = out.shape
        for i in prange(height):
            y = (i * HANDS) % height + (i * HANDS) // height  # deals rows out in turn: near rows cost less
            v = -(F(y) + F(0.5) - F(height) * F(0.5)) / F(height) - F(0.35)
            for x in range(width):
                out[y, x, 0], out[y, x, 1], out[y, x, 2] = shade((F(x) + F(0.5) - F(width) * F(0.5)) / F(height), v)
                out[y, x, 3] = 1

    out = empty((height, width, 4))
    return bind(kernel, out, out)


def nbody(bodies: Array) -> Frame:
    @parallel
    def kernel(bodies: Array, out: Array) -> None:
        xs, ys, zs, mass = bodies[:, 0].copy(), bodies[:, 1].copy(), bodies[:, 2].copy(), bodies[:, 3].copy()
        for i in prange(len(xs)):
            x, y, z = F(0), F(0), F(0)
            for j in range(len(xs)):
                dx, dy, dz = xs[j] - xs[i], ys[j] - ys[i], zs[j] - zs[i]
                r = F(1) / math.sqrt(dx * dx + dy * dy + dz * dz + F(0.01))
                weight = mass[j] * r * r * r
                x, y, z = x + dx * weight, y + dy * weight, z + dz * weight
            out[i, 0], out[i, 1], out[i, 2] = x, y, z

    out = empty((len(bodies), 3))
    return bind(kernel, out, bodies, out)


@inline
def normal_cdf(d: Float) -> Float:
    k = F(1) / (F(1) + F(0.2316419) * abs(d))
    series = k * (F(0.31938153) + k * (F(-0.35656378) + k * (F(1.7814779) + k * (F(-1.821256) + k * F(1.3302744)))))
    tail = F(0.3989423) * math.exp(F(-0.5) * d * d) * series
    return F(1) - tail if d > 0 else tail


def options(spot: Array, strike: Array, years: Array) -> Frame:
    @parallel
    def kernel(spot: Array, strike: Array, years: Array, calls: Array, puts: Array) -> None:
        for i in prange(len(spot)):
            s, x, t = spot[i], strike[i], years[i]
            spread = F(0.3) * math.sqrt(t)
            d1 = (math.log(s / x) + F(0.065) * t) / spread
            n1, n2, owed = normal_cdf(d1), normal_cdf(d1 - spread), x * math.exp(F(-0.02) * t)
            calls[i], puts[i] = s * n1 - owed * n2, owed * (F(1) - n2) - s * (F(1) - n1)

    outputs = empty(spot.shape), empty(spot.shape)
    return bind(kernel, outputs, spot, strike, years, *outputs)


def luma(photo: Array) -> Frame:
    @parallel
    def kernel(rows: Array) -> tuple[Float, Float, int]:
        total, peak, bright = F(0), F(0), 0
        for y in prange(len(rows)):
            row, row_total, row_peak, row_bright = rows[y], F(0), F(0), int32(0)
            for x in range(len(row) // 4):
                lit = light(row[4 * x], row[4 * x + 1], row[4 * x + 2])
                row_total, row_peak, row_bright = (
                    row_total + lit,
                    max(row_peak, lit),
                    int32(row_bright + (lit > F(0.75))),
                )
            total += row_total
            peak = max(peak, row_peak)
            bright += row_bright
        return total, peak, bright

    return bind(kernel, None, photo.reshape(len(photo), -1))


def splat(particles: Array, canvas: Array) -> Frame:
    @serial  # Numba has no atomics on the CPU
    def kernel(particles: Array, canvas: Array, out: Array) -> None:
        height, width = canvas.shape
        for y in range(height):
            for x in range(width):
                out[y, x] = canvas[y, x]
        for i in range(len(particles)):
            out[np.uint32(particles[i, 1] * F(height)), np.uint32(particles[i, 0] * F(width))] += particles[i, 2]

    out = empty(canvas.shape)
    return bind(kernel, out, particles, canvas, out)


def histogram(values: Array) -> Frame:
    @parallel
    def kernel(shares: Array, tallies: Array, out: Array) -> None:
        for thread in prange(len(shares)):
            tally = tallies[thread]
            tally[:] = 0
            for value in shares[thread]:
                tally[np.uint32(value * F(256))] += 1
        for i in range(256):
            out[i] = 0
            for thread in range(len(shares)):
                out[i] += tallies[thread, i]

    out = empty(256, np.int32)
    return bind(kernel, out, values.reshape(SHARES, -1), empty((SHARES, 2048), np.int32), out)


def compact(values: Array) -> Frame:
    @parallel
    def kernel(shares: Array, starts: Array, out: Array) -> None:
        for thread in prange(len(shares)):
            count = 0
            for i in range(shares.shape[1]):
                count += shares[thread, i] > F(0.5)
            starts[thread + 1] = count
        for thread in range(len(shares)):
            starts[thread + 1] += starts[thread]
        for thread in prange(len(shares)):
            share, to, end, i = shares[thread], np.uint64(starts[thread]), np.uint64(starts[thread + 1]), 0
            while to < end:  # no branch on the value: a rejected one is overwritten
                out[to] = share[i]
                to, i = to + np.uint64(share[i] > F(0.5)), i + 1
        out[starts[-1] :] = 0

    out = empty(values.shape)
    return bind(kernel, out, values.reshape(SHARES, -1), np.zeros(SHARES + 1, np.int64), out)


def fft(signal: Array, twiddles: Array) -> Frame:
    @parallel
    def kernel(lines: Array, roots: Array, order: Array, out: Array) -> None:
        for line in prange(len(lines)):
            x = lines[line].copy()
            for stage in range(8):
                half = 128 >> stage
                for pair in range(128):
                    k = pair & (half - 1)
                    low, high = np.uint64(2 * pair - k), np.uint64(2 * pair - k + half)
                    x[low], x[high] = x[low] + x[high], (x[low] - x[high]) * roots[np.uint64(k << stage)]
            for i in range(256):
                out[line, i] = x[order[i]]

    order, out = np.array([int(f"{i:08b}"[::-1], 2) for i in range(256)], np.uint8), empty(signal.shape)
    lines, result = (array.view(np.complex64).reshape(-1, 256) for array in (signal, out))
    return bind(kernel, out, lines, twiddles.view(np.complex64).ravel(), order, result)


def lowpass(sound: Array) -> Frame:
    @serial
    def kernel(sound: Array, out: Array) -> None:
        y = F(0)
        for i in range(len(sound)):
            y = y + (sound[i] - y) * F(0.1)
            out[i] = y

    out = empty(sound.shape)
    return bind(kernel, out, sound, out)
