"""Scans along an axis, ranks and a solver under `until` give NumPy's answers on every back end."""

import re
from pathlib import Path

import numpy as np
import pytest
from command import backends, isobit

PLACES = [("cpu", 1), ("cpu", 3), *((backend, 2) for backend in backends() if backend != "cpu")]
# A GPU's compiler is slow, and it has only two ways to scan.
LINE_TRIALS = [
    (shape, axis, place)
    for shape in [(67, 1301), (300, 3), (5, 7, 45)]
    for axis in "xyz"[: len(shape)]
    for place in PLACES
    if place[0] == "cpu" or (shape, axis) in [((67, 1301), "x"), ((5, 7, 45), "y")]
]
KEYS = [
    ("Int", 100_003, -(2**31), 2**31),
    ("Int", 70_000, 0, 3000),
    ("Long", 70_001, -(2**63), 2**63),
    ("Int", 897, 5, 6),
    ("Long", 5000, 2**40, 2**40 + 2**23),
    ("Float", 70_001, -500, 500),
    ("Double", 33, -9, 9),
]
RANK_TRIALS = [(*keys, place) for place in PLACES for keys in (KEYS if place[0] == "cpu" else KEYS[:3])]
LINES = """
struct State { sum: Float; wide: Long; odd: Bool; }
input x: SHAPE<Float>;
node doubled: kernel { input x: SHAPE<Float> <- x; output result: SHAPE<Float>; compute { sample(x) * 2 } }
node scan: kernel {
    input x: SHAPE<Float> <- x;
    input doubled: SHAPE<Float> <- doubled.result;
    output result: SHAPE<State>;
    scan over x along AXIS with s = State { sum: -0.0, wide: long(element()), odd: false } {
        let wide = s.wide + long(at(x, icoord() - 1) > 0) * long(index());
        State { sum: s.sum + sample(doubled), wide: wide, odd: s.odd != (sample(x) > 0) }
    }
}
node parts: kernel {
    input s: SHAPE<State> <- scan.result;
    input x: SHAPE<Float> <- x;
    output sum: SHAPE<Float>;
    output wide: SHAPE<Long>;
    output odd: SHAPE<Bool>;
    compute { { sum: sample(s).sum - sample(x), wide: sample(s).wide, odd: sample(s).odd } }
}
output sum <- parts.sum;
output wide <- parts.wide;
output odd <- parts.odd;
"""
RANKS = """
input keys: Rows<KEY>;
node order: kernel { input keys: Rows<KEY> <- keys; output result: Rows<Int>; rank { sample(keys) } }
output result <- order.result;
"""


def run(folder, text, place, outputs, **inputs):
    """Returns the outputs, and the names of the launches, all of which must have run in that place."""
    (folder / "scene.esn").write_text(text)
    options = ["--backend", place[0], "--threads", str(place[1]), *(f"--out={name}={name}.npy" for name in outputs)]
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
        options.append(f"--in={name}={name}.npy")
    done = isobit("run", "scene.esn", *options, folder=folder, ISOBIT_GPU_TRACE="1")
    assert done.returncode == 0, done.stderr
    launches = re.findall(r"^isobit: (\S+) ran on (\w+)", done.stderr, re.MULTILINE)
    assert {where for _, where in launches} == {place[0]}, done.stderr
    return [np.load(folder / f"{name}.npy") for name in outputs], [name for name, _ in launches]


@pytest.mark.parametrize("shape, axis, place", LINE_TRIALS, ids=str)
def test_lines(tmp_path, shape, axis, place):
    x = np.random.default_rng(1).standard_normal(shape, "f4")
    text = LINES.replace("SHAPE", "Grid" if x.ndim == 2 else "Volume").replace("AXIS", axis)
    (total, wide, odd), launches = run(tmp_path, text, place, ["sum", "wide", "odd"], x=x)
    along = -1 - "xyz".index(axis)
    behind = np.pad(x, [(1, 0)] * x.ndim, "edge")[(slice(-1),) * x.ndim]
    first = np.arange(x.size).reshape(shape).take([0], along)
    np.testing.assert_array_equal(total, (x * 2).cumsum(along, "f4") - x)
    np.testing.assert_array_equal(wide, first + ((behind > 0) * np.indices(shape)[along]).cumsum(along))
    np.testing.assert_array_equal(odd, (x > 0).cumsum(along) % 2)
    assert launches == ["doubled+scan+parts"]


@pytest.mark.parametrize("key, count, low, high, place", RANK_TRIALS, ids=str)
def test_ranks(tmp_path, key, count, low, high, place):
    kind = {"Int": "i4", "Long": "i8", "Float": "f4", "Double": "f8"}[key]
    keys = np.random.default_rng(2).integers(low, high, count).astype(kind)
    (ranks,), _ = run(tmp_path, RANKS.replace("KEY", key), place, ["result"], keys=keys)
    np.testing.assert_array_equal(ranks[np.argsort(keys, kind="stable")], np.arange(count))


@pytest.mark.parametrize("place", PLACES, ids=str)
def test_conjugate_gradients(tmp_path, place):
    text = (Path(__file__).resolve().parents[2] / "bench/algorithms/poisson.esn").read_text()
    b = np.random.default_rng(3).standard_normal((29, 41))
    (x, iterations), _ = run(tmp_path, text, place, ["x", "iterations"], b=b)
    (wanted, wanted_iterations), _ = run(tmp_path, text, ("interp", 1), ["x", "iterations"], b=b)
    assert 50 < iterations[0] == wanted_iterations[0] < 500
    np.testing.assert_array_equal(x.view("u8"), wanted.view("u8"))
    around = np.pad(x, 1)
    residual = 4 * x - around[:-2, 1:-1] - around[2:, 1:-1] - around[1:-1, :-2] - around[1:-1, 2:] - b
    assert np.linalg.norm(residual) < 2e-8 * np.linalg.norm(b)
