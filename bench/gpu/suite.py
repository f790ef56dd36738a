"""The workloads' sizes and targets on a GPU. The right answer is what isobit's CPU back end gives."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gpu import inputs
from harness.frames import Inputs, Outputs
from harness.native import cache_folder
from harness.suite import FLOOR, SMALL, SUBJECT, Goal, Program, Suite
from harness.verdict import Tolerance, judge
from programs import suite as on_host

MI = 1 << 20
ROWS, GRID, FRAME = (4096,), (64, 64), (4320, 7680)
OPENCL = f"{SUBJECT}-opencl"
EQUAL, ROUNDING = Tolerance(0), Tolerance(1e-4)
SWARMS = [(32 * MI, 2048), (4096, 64)]

PROGRAMS = {
    "saxpy": Program(inputs.saxpy, [(256 * MI,), ROWS], ROUNDING, 0.96),
    "partial": Program(inputs.partial, [(256 * MI, MI), (4096, 256)], ROUNDING, 0.95),
    "matmul": Program(inputs.matmul, [(4096,), (64,)], ROUNDING, 0.48),
    "grade": Program(inputs.colour_photo, [FRAME, GRID], Tolerance(1e-4, 1e-4), 1.29),
    "sharpen": Program(inputs.gray_photo, [(16384, 16384), GRID], ROUNDING, 2.7),
    "jacobi": Program(inputs.jacobi, [(8192, 8192), GRID], ROUNDING, 7),
    "life": Program(inputs.life, [(8192, 8192), GRID], EQUAL, 5),
    "mandelbrot": Program(inputs.extent, [(8192, 8192), GRID], Tolerance(0, 0.01), 1),
    "raymarch": Program(inputs.extent, [FRAME, GRID], Tolerance(2e-3, 0.01), 1.33),
    "nbody": Program(inputs.nbody, [(65536,), (256,)], Tolerance(1e-2, 1e-3), 0.57),
    "options": Program(inputs.options, [(128 * MI,), ROWS], Tolerance(2e-4), 0.93),
    "luma": Program(inputs.colour_photo, [FRAME, GRID], Tolerance(1e-3), 0.94),
    "splat": Program(inputs.splat, SWARMS, ROUNDING, 2.15),
    "histogram": Program(inputs.histogram, [(256 * MI,), ROWS], EQUAL, 0.96),
    "compact": Program(inputs.compact, [(256 * MI,), ROWS], EQUAL, 1.03),
    "fft": Program(inputs.fft, [(128 * MI,), ROWS], ROUNDING, 0.65),
}
VARIANTS = {
    "matmul_fma": Program(inputs.matmul, [(4096,), (64,)], ROUNDING, 0.8),
    "sort": Program(inputs.sort, [(256 * MI,), ROWS], EQUAL, 0.67),
    "splat_uniform": Program(inputs.splat_uniform, SWARMS, ROUNDING),
    "splat_sorted": Program(inputs.splat_sorted, SWARMS, ROUNDING),
    "splat_skewed": Program(inputs.splat_skewed, SWARMS, ROUNDING),
    "splat_one_cell": Program(inputs.splat_one_cell, SWARMS, ROUNDING),
}


def floored(make_inputs: Callable[..., Inputs], *extent: int) -> Program:
    return Program(make_inputs, [extent], EQUAL, 0.5, has_peers=False)


OTHERS = {
    "heat": floored(inputs.heat, 397, 449, 499),
    "lattice": floored(inputs.lattice, 4001, 5003),
    "fluid": floored(inputs.fluid, 6007, 8009),
    "kmeans": floored(inputs.kmeans, 16_000_057),
    "sparse": floored(inputs.sparse, 8_000_009),
    "edges": floored(inputs.edges, 12007, 16001),
    "pathtrace": floored(on_host.pathtrace, 4001, 5003),
    "transpose": floored(inputs.transpose, 12007, 16001),
    "density": floored(inputs.density, 200_000_033),
    "particles": floored(on_host.particles, 16_000_057),
}


def read(result: object) -> Outputs:
    from gpu import samples  # only a peer's process has PyTorch

    return samples.take(result)


def expected(name: str, size: str) -> Outputs:
    from gpu import peer_isobit

    path = cache_folder() / f"gpu-{name}-{size}.npz"
    if not path.exists():
        draft = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(draft, *read(peer_isobit.on_cpu(name, SUITE.inputs(name, size))))
        draft.replace(path)
    with np.load(path) as arrays:
        return tuple(arrays.values())


def verdict(peer: str, name: str, size: str, found: Outputs) -> str:
    wanted = expected(name, size)
    exactly = judge(found, wanted, None)
    if exactly == "exact" or peer.startswith(SUBJECT):
        return exactly
    nearly = judge(found[1:], wanted[1:], SUITE.programs[name].tolerance)
    return "close" if nearly == "exact" else nearly


SUITE: Suite = Suite(
    folder=Path(__file__).resolve().parent.parent / "workloads",
    sizes={"gpu": "the full size", SMALL: "the small size"},
    programs=PROGRAMS | VARIANTS | OTHERS,
    peers={SUBJECT: "gpu.peer_isobit", OPENCL: "gpu.peer_opencl"}
    | {peer: f"gpu.peer_{peer}" for peer in ("cuda", "torch", "jax", "warp", "taichi", "library", FLOOR)},
    # The histograms of PyTorch and JAX are global atomics, which no one would keep.
    goals=[
        Goal("gpu", 2, "cuda"),
        *(Goal("gpu", 2, peer, without=("histogram",)) for peer in ("torch", "jax")),
        *(Goal("gpu", 1, peer) for peer in ("warp", "taichi")),
        Goal(SMALL, 1, without=tuple(VARIANTS)),
    ],
    verdict=verdict,
    read=read,
    processor=inputs.device_name,
    first_result=0.15,
    warming={SUBJECT: 3, OPENCL: 1, "torch": 6, "jax": 1, "warp": 2, "library": 1},
)
