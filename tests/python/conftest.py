"""Programs and helpers that the tests of the Python package share."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import isobit

KERNELS = """
kernel fn saxpy(a: F32, x: &[F32], y: &mut [F32]) @grid(y.len, 256)
  pre x.len == y.len
= y[gid] := a * x[gid] + y[gid]

kernel fn fill(small: I32, large: Int, real: F64, flag: Bool, y: &mut [F64]) @grid(1, 1)
= y[gid] := if flag then small.to_f64 + large.to_f64 + real else real

kernel fn gather(x: &[I32], at: &[Int], y: &mut [I32]) @grid(y.len, 64)
= y[gid] := x[at[gid]]
"""
KERNELS += Path(__file__).with_name("spin.ssp").read_text()

GAIN = """
input photo: Grid<Vec2>;
param gain: Float = 2.0;
node lit: kernel {
    input source: Grid<Vec2> <- photo;
    output result: Grid<Vec2>;
    compute { sample(source) * gain }
    param gain: Float = gain;
}
node lifted: kernel {
    input source: Grid<Vec2> <- lit.result;
    output result: Grid<Vec2>;
    compute { sample(source) + 1.0 }
}
output result <- lifted.result;
"""

# Adds `step` and the frame's number to its state, after `steps` idle trips.
COUNTER = """
param step: Int = 1;
param steps: Int = 0;
node zeros: Rows<Int> { domain = 3; }
node count: kernel {
    input before: Rows<Int> <~ count.result from zeros.result;
    param step: Int = step;
    param steps: Int = steps;
    output result: Rows<Int>;
    compute {
        let idle = loop steps with a = 2.0 { loop steps with b = a { b * 0.5 + 1.0 } };
        sample(before) + step + int(round(time() * 60.0)) + int(idle) - 2
    }
}
output result <- count.result;
"""


@pytest.fixture(scope="session")
def kernels():
    return isobit.load(source=KERNELS)


@pytest.fixture
def gain():
    return isobit.Scene(source=GAIN)


@pytest.fixture
def counter():
    return isobit.Scene(source=COUNTER)


@pytest.fixture
def echo():
    """Makes a scene whose output `y` is its input `x`."""
    return lambda shape, prelude="": isobit.Scene(source=f"{prelude} input x: {shape}; output y <- x;")


@pytest.fixture
def run_python():
    """Runs a script in a new interpreter that has the programs above, and gives what it prints."""

    def run(script):
        programs = f"KERNELS, GAIN, COUNTER = {(KERNELS, GAIN, COUNTER)!r}\n"
        command = [sys.executable, "-c", programs + textwrap.dedent(script)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
