"""The programs' inputs, sizes and tolerances.

isobit's output must be close to the C's at every size, and must have the interpreter's bits at the small one.
"""

from pathlib import Path

import numpy as np

from harness.against_peer import judge_against_peer
from harness.frames import Inputs, Outputs
from harness.suite import SMALL, SUBJECT, Goal, Program, Random, Suite
from harness.verdict import Tolerance

SPHERE = np.dtype([("centre", "f4", 3), ("radius", "f4"), ("albedo", "f4", 3), ("mirror", "i4")])
PARTICLE = np.dtype([("position", "f4", 3), ("velocity", "f4", 3), ("life", "f4"), ("bounces", "i4")])


def heat(random: Random, depth: int, height: int, width: int) -> Inputs:
    return {"start": random.uniform(depth, height, width)}


def lattice(random: Random, height: int, width: int) -> Inputs:
    """A fluid nearly at rest, among round pillars."""
    weights = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4, np.float32)
    y, x = np.ogrid[:height, :width]
    walls = (x % 61 - 20) ** 2 + (y % 53 - 20) ** 2 < 100
    return {"start": random.uniform(height, width, 9, low=0.95, high=1.05) * weights, "walls": walls.astype(np.uint8)}


def fluid(random: Random, height: int, width: int) -> Inputs:
    """Eddies and a little noise, in cells a step."""
    y, x = np.mgrid[:height, :width] / 23
    eddies = 6 * np.stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y)], -1).astype(np.float32)
    return {"velocity": eddies + random.uniform(height, width, 2, high=0.25), "dye": random.uniform(height, width)}


def kmeans(random: Random, count: int) -> Inputs:
    return {"points": random.peaked(count, 3), "centres": random.peaked(24, 3)}


def sparse(random: Random, rows: int) -> Inputs:
    """From 4 to 28 entries a row, within 2,000 columns of the diagonal."""
    lengths = random.generator.integers(4, 29, rows)
    own_row = np.repeat(np.arange(rows, dtype=np.int32), lengths)
    offsets = random.generator.integers(-2000, 2001, len(own_row), np.int32)
    return {
        "starts": np.concatenate([[0], lengths.cumsum()]).astype(np.int32),
        "columns": (own_row + offsets) % rows,
        "values": random.generator.random(len(own_row)),
        "x": random.generator.random(rows),
    }


def edges(random: Random, height: int, width: int) -> Inputs:
    return {"photo": random.generator.integers(0, 256, (height, width, 3), np.uint8)}


def pathtrace(random: Random, height: int, width: int) -> Inputs:
    """A large sphere for the ground, and two rows of four on it."""
    spheres = np.zeros(9, SPHERE)
    spheres["centre"] = [(0, -100, 0), *((2 * (i % 4) - 3.5 + i // 4, 0.75, 2.5 * (i // 4)) for i in range(8))]
    spheres["radius"] = [100] + [0.8] * 8
    spheres["albedo"] = random.uniform(9, 3, low=0.3, high=0.95)
    spheres["mirror"] = np.arange(9) % 3 == 2
    return {"spheres": spheres, "height": height, "width": width}


def transpose(random: Random, height: int, width: int) -> Inputs:
    return {"source": random.uniform(height, width), "pitch": (height + 31) // 32 * 32}


def density(random: Random, count: int) -> Inputs:
    """A few of the points lie outside the square."""
    xs, ys = random.peaked(2, count) * np.float32(1.125) - np.float32(0.0625)
    return {"xs": xs, "ys": ys, "side": 64}


def particles(random: Random, count: int) -> Inputs:
    swarm = np.zeros(count, PARTICLE)
    swarm["position"] = random.uniform(count, 3, high=2)
    swarm["velocity"] = random.uniform(count, 3, low=-5, high=5)
    swarm["life"] = random.uniform(count, low=-0.04, high=4)
    return {"start": swarm}


GRIDS = [(777, 1001), (2457, 3167), (45, 67)]
ROWS = [(height * width,) for height, width in GRIDS]
EQUAL, ROUNDING = Tolerance(0), Tolerance(1e-5)
PROGRAMS = {
    "heat": Program(heat, [(85, 91, 101), (185, 195, 217), (11, 13, 21)], ROUNDING),
    "lattice": Program(lattice, GRIDS, ROUNDING),
    "fluid": Program(fluid, GRIDS, Tolerance(1e-3)),  # an address near 3,000 rounds by 1e-4 of a cell
    "kmeans": Program(kmeans, ROWS, Tolerance(1e-4, 1e-5)),  # a rounding can break a tie the other way
    "sparse": Program(sparse, [(200_003,), (2_000_029,), (1009,)], Tolerance(1e-13)),
    "edges": Program(edges, GRIDS, EQUAL),
    "pathtrace": Program(pathtrace, GRIDS, Tolerance(1e-2, 5e-3)),  # a rounding can turn a hit into a miss
    "transpose": Program(transpose, GRIDS, EQUAL),
    "density": Program(density, ROWS, EQUAL),
    "particles": Program(particles, ROWS, Tolerance(1e-5, 1e-6)),  # a rounding can decide a bounce
}


def verdict(peer: str, name: str, size: str, found: Outputs) -> str:
    if peer != SUBJECT:
        return "close"  # the C is the reference
    from programs import peer_c, peer_isobit  # only isobit's own process may load these

    reference = getattr(peer_c, name)
    return judge_against_peer(SUITE, name, size, found, getattr(peer_isobit, name), reference)


SUITE: Suite = Suite(
    folder=Path(__file__).resolve().parent,
    sizes={"odd": "an odd size", "tenfold": "ten times that size", SMALL: "the small size"},
    programs=PROGRAMS,
    peers={SUBJECT: "programs.peer_isobit", "c": "programs.peer_c"},
    goals=[Goal("odd", 2, "c"), Goal("tenfold", 2, "c")],
    verdict=verdict,
)
