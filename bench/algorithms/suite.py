"""The algorithms' inputs, sizes and tolerances.

isobit's output must be close to its one peer's at every size, and must have the interpreter's bits at the small one.
"""

from pathlib import Path

import numpy as np

from harness.against_peer import judge_against_peer
from harness.frames import Array, Inputs, Outputs
from harness.suite import SMALL, SUBJECT, Program, Random, Suite
from harness.verdict import Tolerance

PAIR = np.dtype([("key", "i4"), ("value", "i4")])
SECTION = np.dtype([(name, "f4") for name in ("b0", "b1", "b2", "a1", "a2")])


def sort(random: Random, count: int) -> Inputs:
    return {"pairs": random.generator.integers(-(2**31), 2**31, 2 * count, np.int32).view(PAIR)}


def table(random: Random, height: int, width: int) -> Inputs:
    return {"picture": random.uniform(height, width)}


def low_passes(channels: int) -> Array:
    """Butterworth sections whose corners rise from channel to channel."""
    k = np.tan(np.linspace(0.05, 1.2, channels))
    terms = np.stack([k * k, 2 * k * k, k * k, 2 * (k * k - 1), 1 - 2**0.5 * k + k * k], -1)
    sections: Array = (terms / (1 + 2**0.5 * k + k * k)[:, None]).astype(np.float32).view(SECTION).ravel()
    return sections


def planar(random: Random, channels: int, samples: int) -> Inputs:
    return {"sound": random.uniform(channels, samples, low=-1), "sections": low_passes(channels)}


def interleaved(random: Random, channels: int, samples: int) -> Inputs:
    return {"sound": random.uniform(samples, channels, low=-1), "sections": low_passes(channels)}


def poisson(random: Random, side: int) -> Inputs:
    """Both solvers must stop at the same iteration, so the ratio is also that of one. The large problem stops early."""
    return {"b": random.generator.standard_normal((side, side)), "tolerance": 0.04 if side > 100 else 2e-5}


def fft(random: Random, points: int) -> Inputs:
    """Scaled so that the bins are near 1, where the tolerance is meant."""
    return {"signal": random.uniform(points, 2, low=-1) / np.float32(points**0.5), "points": points}


SOUNDS = [(256, 48_000), (19, 301)]
PROGRAMS = {
    "sort": Program(sort, [(16 << 20,), (3001,)], Tolerance(0), 2),
    "table": Program(table, [(4096, 4096), (45, 67)], Tolerance(0), 2),
    "table_tuned": Program(table, [(4096, 4096), (45, 67)], Tolerance(0)),
    "planar": Program(planar, SOUNDS, Tolerance(1e-4), 2),
    "interleaved": Program(interleaved, SOUNDS, Tolerance(1e-4), 2),
    "poisson": Program(poisson, [(1024,), (24,)], Tolerance(1e-8), 2),
    "fft": Program(fft, [(1 << 20,), (2048,)], Tolerance(2e-6), 1),
}


def verdict(peer: str, name: str, size: str, found: Outputs) -> str:
    if peer != SUBJECT:
        return "close"  # the peer is the reference
    from algorithms import peer_c, peer_isobit, peer_library  # only isobit's own process may load these

    reference = getattr(peer_c if hasattr(peer_c, name) else peer_library, name)
    return judge_against_peer(SUITE, name, size, found, getattr(peer_isobit, name), reference)


SUITE: Suite = Suite(
    folder=Path(__file__).resolve().parent,
    sizes={"large": "the large size", SMALL: "the small size"},
    programs=PROGRAMS,
    peers={SUBJECT: "algorithms.peer_isobit", "c": "algorithms.peer_c", "library": "algorithms.peer_library"},
    goals=[],
    verdict=verdict,
)
