"""The workloads' inputs, sizes, tolerances and targets. Every output is checked against reference.py."""

import os
from pathlib import Path

import numpy as np

from harness.frames import Inputs, Outputs, as_outputs
from harness.native import cache_folder
from harness.suite import FLOOR, SMALL, SUBJECT, Goal, Program, Random, Suite
from harness.verdict import Tolerance, judge
from workloads import reference

FOLDER = Path(__file__).resolve().parent
MI = 1 << 20


def saxpy(random: Random, count: int) -> Inputs:
    return {"a": 0.5, "x": random.uniform(count), "y": random.uniform(count)}


def partial(random: Random, values: int, sums: int) -> Inputs:
    return {"x": random.uniform(values), "count": sums}


def matmul(random: Random, side: int) -> Inputs:
    return {"a": random.uniform(side, side), "b": random.uniform(side, side)}


def colour_photo(random: Random, height: int, width: int) -> Inputs:
    return {"photo": random.uniform(height, width, 4)}


def gray_photo(random: Random, height: int, width: int) -> Inputs:
    return {"photo": random.uniform(height, width)}


def jacobi(random: Random, height: int, width: int) -> Inputs:
    return {"guess": random.uniform(height, width), "load": random.uniform(height, width)}


def life(random: Random, height: int, width: int) -> Inputs:
    return {"start": (random.uniform(height, width) < np.float32(0.3)).astype(np.int32)}


def extent(_: Random, height: int, width: int) -> Inputs:
    return {"height": height, "width": width}


def nbody(random: Random, count: int) -> Inputs:
    return {"bodies": random.uniform(count, 4)}


def options(random: Random, count: int) -> Inputs:
    return {
        "spot": random.uniform(count, low=5, high=30),
        "strike": random.uniform(count, low=1, high=100),
        "years": random.uniform(count, low=0.25, high=10),
    }


def splat(random: Random, count: int, side: int) -> Inputs:
    particles = np.hstack([random.peaked(count, 2), random.uniform(count, 2)])
    return {"particles": particles, "canvas": random.uniform(side, side)}


def histogram(random: Random, count: int) -> Inputs:
    return {"values": random.peaked(count)}


def compact(random: Random, count: int) -> Inputs:
    return {"values": random.uniform(count)}


def fft(random: Random, count: int) -> Inputs:
    angle = -2 * np.pi * np.arange(128) / 256
    twiddles = np.stack([np.cos(angle), np.sin(angle)], -1).astype(np.float32)
    return {"signal": random.uniform(count, 2), "twiddles": twiddles}


def lowpass(random: Random, count: int) -> Inputs:
    return {"sound": random.uniform(count)}


EQUAL, ROUNDING = Tolerance(0), Tolerance(1e-5)
PROGRAMS = {
    "saxpy": Program(saxpy, [(4 * MI,), (4096,)], ROUNDING, 0.95),
    "partial": Program(partial, [(4 * MI, 65536), (4096, 256)], ROUNDING, 0.95),
    "matmul": Program(matmul, [(512,), (64,)], ROUNDING, 0.8),
    "grade": Program(colour_photo, [(2160, 3840), (64, 64)], Tolerance(1e-4, 1e-4), 1.5),  # pow is steep near zero
    "sharpen": Program(gray_photo, [(4096, 4096), (64, 64)], ROUNDING, 2.2),
    "jacobi": Program(jacobi, [(4096, 4096), (64, 64)], ROUNDING, 4),
    "life": Program(life, [(2048, 2048), (64, 64)], EQUAL, 4),
    # In these two, one rounding can change a loop's length.
    "mandelbrot": Program(extent, [(2048, 2048), (64, 64)], Tolerance(0, 5e-3), 1.2),
    "raymarch": Program(extent, [(1080, 1920), (64, 64)], Tolerance(2e-3, 5e-3), 1.7),
    "nbody": Program(nbody, [(8192,), (256,)], Tolerance(1e-2), 0.5),
    "options": Program(options, [(4 * MI,), (4096,)], Tolerance(2e-4), 1.1),
    "luma": Program(colour_photo, [(2160, 3840), (64, 64)], Tolerance(1e-3), 0.95),
    "splat": Program(splat, [(4 * MI, 1024), (4096, 64)], ROUNDING, 1.6),
    "histogram": Program(histogram, [(16 * MI,), (4096,)], EQUAL, 1.5),
    "compact": Program(compact, [(16 * MI,), (4096,)], EQUAL, 2),
    "fft": Program(fft, [(4 * MI,), (4096,)], Tolerance(1e-4), 1.6),
    "lowpass": Program(lowpass, [(16 * MI,), (4096,)], ROUNDING, 0.85),
}
# isobit must give the reference's very bits, except where the reference goes on in float64.
STRICT = {"grade": Tolerance(1e-6), "options": Tolerance(5e-5), "luma": Tolerance(1e-5)}
GENERAL_PEERS = ("numba", "jax", "torch", "warp", "c")  # those that have every workload, or all but one


def expected(name: str, size: str) -> Outputs:
    """Kept in the cache, because the reference is slow and every peer asks."""
    path = cache_folder() / f"{name}-{size}.npz"
    if not path.exists() or any(source.stat().st_mtime > path.stat().st_mtime for source in FOLDER.glob("*.py")):
        draft = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(draft, *as_outputs(getattr(reference, name)(**SUITE.inputs(name, size))))
        draft.replace(path)
    with np.load(path) as arrays:
        return tuple(arrays.values())


def verdict(peer: str, name: str, size: str, found: Outputs) -> str:
    return judge(found, expected(name, size), STRICT.get(name) if peer == SUBJECT else PROGRAMS[name].tolerance)


SUITE: Suite = Suite(
    folder=FOLDER,
    sizes={"cpu": "the full size", SMALL: "the small size"},
    programs=PROGRAMS,
    peers={peer: f"peers.peer_{peer}" for peer in (SUBJECT, *GENERAL_PEERS, "ispc", "halide", "library", FLOOR)},
    goals=[Goal("cpu", 1.5), *(Goal("cpu", 3, peer) for peer in GENERAL_PEERS), Goal(SMALL, 1)],
    verdict=verdict,
)
