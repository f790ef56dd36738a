"""Halide's JIT, with a schedule tuned for each workload."""

from importlib import metadata

import halide as hl

from harness.frames import Array, Frame, empty
from workloads.reference import SWEEPS, TAPS

VERSION = f"Halide {metadata.version('halide')}"
TARGET = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts).with_feature(hl.TargetFeature.NoBoundsQuery)
FUSED_SWEEPS, TILE_WIDTH, TILE_HEIGHT = 10, 512, 64

x, y, c, xo, yo, xi, yi = (hl.Var(name) for name in "x y c xo yo xi yi".split())
F = hl.f32


def buffer(array: Array) -> hl.Buffer:
    return hl.Buffer(array)  # reverses the axes, so that the first is the innermost


def define(value: hl.Expr, variables: tuple[hl.Var, ...] = (x, y)) -> hl.Func:
    function = hl.Func()
    function[variables] = value
    return function


def dense(parameter: hl.OutputImageParam, *extents: int) -> hl.OutputImageParam:
    """Promises the compiler a packed buffer of these extents."""
    stride = 1
    for axis, extent in enumerate(extents):
        parameter.dim(axis).set_bounds(0, extent).set_stride(stride)
        stride *= extent
    return parameter


def realizer(function: hl.Func, out: Array, *keep_alive: object) -> Frame:
    dense(function.output_buffer(), *out.T.shape)
    function.compile_jit(TARGET)
    target = buffer(out)

    def frame(keep_alive: object = keep_alive) -> Array:
        function.realize(target, TARGET)
        return out

    return frame


def grade(photo: Array) -> Frame:
    (height, width, _), source = photo.shape, buffer(photo)
    lit = [source[i, x, y] * F(1.3) for i in range(3)]
    toned = [hl.clamp(v * (v * F(2.51) + F(0.03)) / (v * (v * F(2.43) + F(0.59)) + F(0.14)), 0, 1) for v in lit]
    gray = toned[0] * F(0.2126) + toned[1] * F(0.7152) + toned[2] * F(0.0722)
    u, v = (F(x) + 0.5) / width - 0.5, (F(y) + 0.5) / height - 0.5
    shade = 1 - (u * u + v * v) * F(0.8)
    encoded = [hl.fast_pow(hl.max((gray + (t - gray) * F(1.2)) * shade, 0), F(0.4545)) for t in toned]
    planes = define(tuple(encoded) + (source[3, x, y],))
    result = define(hl.mux(c, [planes[x, y][i] for i in range(4)]), (c, x, y))
    result.bound(c, 0, 4).unroll(c).split(x, xo, xi, 16).vectorize(xi).parallel(y, min(height, 72))
    planes.compute_at(result, xo).vectorize(x)
    return realizer(result, empty(photo.shape), photo, source)


def sharpen(photo: Array) -> Frame:
    source = buffer(photo)
    edged = hl.BoundaryConditions.repeat_edge(source)
    across = define(sum(F(float(tap)) * edged[x + i - 4, y] for i, tap in enumerate(TAPS)))
    blurred = sum(F(float(tap)) * across[x, y + i - 4] for i, tap in enumerate(TAPS))
    result = define(source[x, y] + (source[x, y] - blurred) * 1.5)
    result.split(y, yo, yi, min(len(photo), 256)).parallel(yo).vectorize(x, 16)
    across.store_at(result, yo).compute_at(result, yi).vectorize(x, 16)
    return realizer(result, empty(photo.shape), photo, source)


def jacobi(guess: Array, load: Array) -> Frame:
    """FUSED_SWEEPS sweeps at a time over overlapping tiles. The grid is mirrored once per pass instead of
    clamped in every sweep: with this stencil the two agree, and the inner loops have no edges."""
    height, width = guess.shape
    start, rhs = dense(hl.ImageParam(hl.Float(32), 2), width, height), buffer(load)

    def mirrored(grid: hl.Buffer | hl.ImageParam) -> hl.Func:
        def fold(i: hl.Var, n: int) -> hl.Expr:
            return hl.clamp(hl.max(hl.min(hl.likely(i), 2 * n - 1 - i), -1 - i), 0, n - 1)

        return define(grid[fold(x, width), fold(y, height)])

    f, stages = mirrored(rhs), [mirrored(start)]
    for _ in range(FUSED_SWEEPS):
        u = stages[-1]
        stages.append(define((u[x - 1, y] + u[x + 1, y] + u[x, y - 1] + u[x, y + 1] - f[x, y]) * 0.25))
    result = stages.pop()
    result.tile(x, y, xo, yo, xi, yi, min(width, TILE_WIDTH), min(height, TILE_HEIGHT)).parallel(yo).vectorize(xi, 8)
    for stage in (f, *stages):
        stage.store_at(result, xo).compute_at(result, yi).vectorize(x, 8)
    arrays = [guess] + [empty(guess.shape), empty(guess.shape)] * SWEEPS
    passes = [
        (buffer(a), realizer(result, b, load, rhs))
        for a, b in zip(arrays, arrays[1 : SWEEPS // FUSED_SWEEPS + 1], strict=False)
    ]

    def frame(keep_alive: object = arrays) -> object:
        for source, realize in passes:
            start.set(source)
            out = realize()
        return out

    return frame
