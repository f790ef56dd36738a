"""The programs of peers/peer_warp.py on CUDA, each frame as a CUDA graph; tiles where threads can share work."""

# In a Warp kernel `float(0)` and `int(0)` declare variables, and a bare literal declares a constant.
# ruff: noqa: UP018

from typing import Any, TypeAlias

import warp as wp

from gpu.suite import PROGRAMS
from gpu.waiting import Builder, offer
from harness.frames import Frame
from peers import peer_warp as portable
from peers.peer_warp import LUMA, Floats, Grid, Ints, Vec3s, Vec4s, attraction, kernel, launch, rgb, sequence

VERSION = portable.VERSION
wp.set_device("cuda")
wp.config.default_grid_stride = False  # a thread runs one element, with no loop around it

Lines: TypeAlias = wp.array2d[wp.vec2]
BLOCK, THREADS = 256, 1 << 18  # a launch's default block, and the threads of a loop that strides
SIDE, DEPTH = 64, 32  # of matmul's tiles
POINTS = 256


def matmul(a: Any, b: Any) -> Frame:
    @kernel
    def product(a: Grid, b: Grid, c: Grid) -> None:
        i, j, _ = wp.tid()
        total = wp.tile_zeros((SIDE, SIDE), float)
        for k in range(0, a.shape[1], DEPTH):
            rows = wp.tile_load(a, (SIDE, DEPTH), (i * SIDE, k))
            columns = wp.tile_load(b, (DEPTH, SIDE), (k, j * SIDE))
            wp.tile_matmul(rows, columns, total)
        wp.tile_store(c, total, (i * SIDE, j * SIDE))

    c, tiles = wp.empty(a.shape), len(a) // SIDE
    return sequence([c], launch(product, (tiles, tiles, BLOCK), wp.array(a), wp.array(b), c))


def nbody(bodies: Any) -> Frame:
    @kernel
    def pull(bodies: Vec4s, out: Vec3s) -> None:
        i = wp.tid()
        me, total = rgb(bodies[i]), wp.vec3(0.0)
        for first in range(0, bodies.shape[0], BLOCK):
            others = wp.tile_load(bodies, BLOCK, first, storage="shared")
            for j in range(BLOCK):
                total += attraction(me, others[j])
        out[i] = total

    out = wp.empty(len(bodies), wp.vec3)
    return sequence([out], launch(pull, len(out), wp.array(bodies, wp.vec4), out))


def luma(photo: Any) -> Frame:
    @kernel
    def stats(pixels: Vec4s, total: Floats, peak: Floats, bright: Ints) -> None:
        own_total, own_peak, own_bright = float(0), float(0), int(0)
        for i in range(wp.tid(), pixels.shape[0], THREADS):
            lit = wp.dot(rgb(pixels[i]), LUMA)
            own_total += lit
            own_peak = wp.max(own_peak, lit)
            own_bright += wp.where(lit > 0.75, 1, 0)
        wp.tile_atomic_add(total, wp.tile_sum(wp.tile(own_total)))
        wp.tile_atomic_add(bright, wp.tile_sum(wp.tile(own_bright)))
        block_peak = wp.tile_max(wp.tile(own_peak))[0]
        if wp.tid() % BLOCK == 0:
            wp.atomic_max(peak, 0, block_peak)

    pixels, outputs = wp.array(photo.view(-1, 4), wp.vec4), (wp.empty(1), wp.empty(1), wp.empty(1, int))
    return sequence(outputs, *(o.zero_ for o in outputs), launch(stats, min(len(pixels), THREADS), pixels, *outputs))


def splat(particles: Any, canvas: Any) -> Frame:
    """A kernel keeps the mode in which it was defined."""
    wp.config.deterministic = wp.DeterministicMode.RUN_TO_RUN
    try:
        return portable.splat(particles, canvas)
    finally:
        wp.config.deterministic = wp.DeterministicMode.NOT_GUARANTEED


def histogram(values: Any) -> Frame:
    @kernel
    def tally(values: Floats, bins: Ints) -> None:
        own = wp.tile_zeros(256, int, "shared")
        for i in range(wp.tid(), values.shape[0], THREADS):
            wp.tile_scatter_add(own, int(values[i] * 256.0), 1, True)
        wp.tile_atomic_add(bins, own)

    bins = wp.empty(256, int)
    return sequence([bins], bins.zero_, launch(tally, min(len(values), THREADS), wp.array(values), bins))


def fft(signal: Any, _: Any) -> Frame:
    @kernel
    def spectrum(lines: Lines, out: Lines) -> None:
        i, _ = wp.tid()
        line = wp.tile_load(lines, (1, POINTS), (i, 0))
        wp.tile_fft(line)
        wp.tile_store(out, line, (i, 0))

    lines = wp.array(signal.view(-1, POINTS, 2), wp.vec2)
    out = wp.empty_like(lines)
    recorded = wp.launch_tiled(spectrum, dim=len(lines), inputs=[lines, out], block_dim=64, record_cmd=True)
    return sequence([out], recorded.launch)


def captured(build: Builder) -> Builder:
    def prepare(*given: Any) -> Frame:
        queue = build(*given)
        with wp.ScopedCapture() as capture:
            outputs = queue()

        def frame(keep_alive: object = queue) -> object:
            wp.capture_launch(capture.graph)
            return outputs

        return frame

    return prepare


globals().update({name: captured(globals().get(name) or getattr(portable, name)) for name in PROGRAMS})
offer(globals(), lambda tensor: tensor, lambda _: wp.synchronize_stream())
