"""Faults that other kernel languages have had, at every vector width and at several numbers of threads.

An emulated GPU takes many minutes over these, so GPUs run them only if ISOBIT_TEST_BACKENDS names them.
"""

import functools
import os

import numpy as np
import pytest
from case import Case, Run
from data import guarded
from library import Context, first_difference, instruction_sets

BACKENDS = os.environ.get("ISOBIT_TEST_BACKENDS", "cpu").split(",")
ON_CPU = [f"cpu/{isa}/{threads}" for isa in instruction_sets() for threads in (1, 2, 7)] if "cpu" in BACKENDS else []
SETUPS = ON_CPU + [name for name in BACKENDS if name != "cpu"]
context = functools.cache(Context)
everywhere = pytest.mark.parametrize("setup", SETUPS)

VALUE = "let x = sample(f); let v = x * x - at(g, element() + 1) / 3.0 + float(0 / (element() - trap));"
BODIES = {
    "map": ("Vec3", f"compute {{ {VALUE} vec3(v, x, sqrt(v)) }}"),
    "reduce": ("Float", f"compute over f {{ {VALUE} v }} merge(a, b) {{ a + b * 0.7 }}"),
    "scan": ("Float", f"scan over f with y = 1.0 {{ {VALUE} y * 0.3 + v }}"),
    "prefix": ("Long", f"prefix over f with sum {{ {VALUE} long(int(v * 1e6)) }}"),
    "scatter": ("Float", f"scatter over f into g with sum {{ {VALUE} Drop {{ to: element() / 3, amount: v }} }}"),
    "tally": ("Float", f"scatter over f into g with max {{ {VALUE} Drop {{ to: element() % 5, amount: v }} }}"),
    "group": ("Float", f"group 12 {{ {VALUE} exchange(v, lane() + 5) - v }}"),
}
KERNEL = """
kernel fn subject(trap: Int, x: &[F32], y: &mut [F32]) @grid(y.len, 32)
= y[gid] := x[gid] * y[gid] - x[(gid + 1).min(x.len - 1)] + (0 / (gid - trap)).to_f32
"""
MODES = [*BODIES, *(f"fused {mode}" for mode in ("map", "reduce", "prefix", "scatter")), "grid"]


def program(mode, runs):
    if mode == "grid":
        return Case("ssp", KERNEL, tuple(runs))
    type, body = BODIES[mode.removeprefix("fused ")]
    text = f"""
        input x: Rows<Float>;
        param trap: Int = -1;
        struct Drop {{ to: Int; amount: Float; }}
        node scaled: kernel {{ input f: Rows<Float> <- x; output result: Rows<Float>; compute {{ sample(f) * 1.1 }} }}
        node subject: kernel {{
            param trap: Int = trap;
            input f: Rows<Float> <- {"scaled.result" if "fused" in mode else "x"};
            input g: Rows<Float> <- x;
            output result: Rows<{type}>;
            {body}
        }}
        output result <- subject.result;"""
    return Case("esn", text, tuple(runs))


def run_of(length, trap=-1, seed=0):
    return Run({"trap": trap}, dict.fromkeys("xy", (length, 1, 1)), seed)


def assert_agrees(case, setups=SETUPS):
    wanted = context("interp").outcomes(case)
    for setup in setups:
        assert first_difference(context(setup).outcomes(case), wanted) is None, setup
    return wanted


def scene(setup, text, **inputs):
    extents = {name: (len(array), 1, 1) for name, array in inputs.items()}
    (outcome,) = context(setup).outcomes(Case("esn", text, (Run(extents=extents, given=inputs),)))
    return outcome if isinstance(outcome, str) else outcome["result"]["0"].ravel()


@pytest.mark.parametrize("mode", MODES)
def test_every_tail(mode):
    runs = [run_of(length, trap, length) for length in range(1, 68) for trap in (length, length - 1)]
    outcomes = assert_agrees(program(mode, runs))
    assert [isinstance(outcome, str) for outcome in outcomes[1::2]] == 67 * [True]
    assert mode == "group" or not any(isinstance(outcome, str) for outcome in outcomes[::2])


@pytest.mark.parametrize("mode", MODES)
def test_the_lowest_failure_is_reported(mode):
    case = program(mode, [run_of(1_000_000)])
    text = case.marked.replace("(element() - trap)", "(element() % 899993 - 7)").replace(
        "(gid - trap)", "(gid % 899993 - 7)"
    )
    (message,) = assert_agrees(Case(case.language, text, case.runs))
    assert ("thread 7" if mode == "grid" else "element 7,") in message


def test_an_endless_thread_hides_no_earlier_trap():
    text = """kernel fn subject(trap: Int, x: &[I32], y: &mut [I32]) @grid(y.len, 64)
= do
  var state = x[gid].band(1)
  for i in 0..(if gid > 3 and trap >= 0 then 4611686018427387904 else 1)
    state := (state * 5 + 1).band(65535)
  y[gid] := state + (1 / (gid - trap)).to_i32
"""
    trapped, after = assert_agrees(Case("ssp", text, (run_of(67, trap=3), run_of(67))), ON_CPU[1::4])
    assert "thread 3" in trapped and after["y"].all()


@pytest.mark.skipif(not ON_CPU, reason="counts the CPU's entries in the cache")
@pytest.mark.parametrize("mode", MODES)
def test_many_sizes_share_a_handful_of_variants(mode, tmp_path, monkeypatch):
    monkeypatch.setenv("ISOBIT_CACHE", str(tmp_path))
    zeros = np.zeros(200_000, "f4")
    lengths = [*range(1, 901), *range(1000, 200_000, 1990)]
    runs = [
        Run({"trap": -length}, {"x": (length, 1, 1)}, given={"x": zeros[:length], "y": zeros[:length].copy()})
        for length in lengths
    ]
    assert not any(isinstance(outcome, str) for outcome in Context("cpu").outcomes(program(mode, runs)))
    assert 1 <= sum(path.is_file() for path in tmp_path.rglob("*")) <= 12


@pytest.mark.parametrize("element", ["Float", "Vec3", "Vec3 as unorm8", "Float as f16", "Double"])
def test_misaligned_rows_touch_nothing_beside_them(element):
    """Rows of 1,185 that end at a guard page start 1 to 3 elements into a vector; with seed 1 they start at one."""
    text = f"""
        input x: Grid<{element}>;
        node blur: kernel {{
            input f: Grid<{element}> <- x;
            output result: Grid<{element}>;
            times = 2;
            carry f <- result;
            compute {{ at(f, icoord() + ivec2(-3, -1)) * 0.3 + sample(f) * 0.2 + at(f, icoord() + ivec2(2, 1)) * 0.5 }}
        }}
        output result <- blur.result;"""
    runs = [
        Run(extents={"x": (1185, height, 1)}, seed=seed)
        for height, seed in [(13, 0), (14, 0), (63, 0), (3, 1), (57, 1)]
    ]
    assert_agrees(Case("esn", text, tuple(runs)))


def test_a_short_field_of_bytes_is_not_taken_for_a_whole_table():
    """Cut into rows of n, these lengths round up to 256."""
    text = """
        input x: Rows<Int as u8>;
        param n: Int = 1;
        node subject: kernel {
            param n: Int = n;
            input x: Rows<Int as u8> <- x;
            output result: Rows<Int>;
            compute { if element() % n > 2 { sample(x) + at(x, element() / n * n) } else { at(x, 0) } }
        }
        output result <- subject.result;"""
    runs = [Run({"n": n}, {"x": (length, 1, 1)}) for length, n in [(250, 64), (200, 128), (130, 128), (255, 32)]]
    assert_agrees(Case("esn", text, tuple(runs)))


def test_misaligned_slices_touch_nothing_beside_them():
    assert_agrees(program("grid", [run_of(1185 * rows, seed=seed) for rows in (13, 14, 15, 63) for seed in (0, 1)]))


def test_outputs_that_bypass_the_cache():
    assert_agrees(program("map", [run_of(2_200_003)]), ON_CPU[1::3])


@everywhere
def test_a_sum_does_not_drift(setup):
    text = """
        input x: Rows<Float>;
        node sum: kernel {
            input f: Rows<Float> <- x;
            output result: Float;
            compute { sample(f) }
            merge(a, b) { a + b }
        }
        output result <- sum.result;"""
    assert scene(setup, text, x=np.full(10**6, 100, "f4")) == 1e8


@everywhere
def test_nothing_is_contracted_or_flushed(setup):
    text = """
        input x: Rows<Float>;
        node both: kernel {
            input f: Rows<Float> <- x;
            output result: Rows<Float>;
            compute { let a = sample(f); if a < 1.0 { a * 2.0 } else { a * a - 1.00048828125 } }
        }
        output result <- both.result;"""
    assert list(scene(setup, text, x=np.array([1 + 2**-12, 2**-149] * 33, "f4")).view("u4")) == [0, 2] * 33


@everywhere
def test_roots_are_exact(setup):
    text = """
        node numbers: kernel { output result: Rows<Int>; domain = 1000000; compute { element() } }
        node primes: kernel {
            input f: Rows<Int> <- numbers.result;
            output result: Int;
            compute {
                let n = sample(f);
                int(loop int(sqrt(float(n))) - 1 with is_prime = n > 1 until !is_prime { n % (index() + 2) != 0 })
            }
            merge(a, b) { a + b }
        }
        output result <- primes.result;"""
    assert scene(setup, text) == 78498


is_huge = pytest.mark.skipif(not os.environ.get("ISOBIT_TEST_HUGE"), reason="maps 8 GiB; set ISOBIT_TEST_HUGE=1")


@is_huge
@pytest.mark.parametrize("setup", ON_CPU[1::3])
def test_the_end_of_a_slice_beyond_32_bits(setup):
    text = "kernel fn subject(y: &mut [I32]) @grid(y.len, 256)\n"
    text += "= if y[gid] != 0 then y[gid] := (gid - 2147483000).to_i32\n"
    slice = guarded(np.dtype("i4"), 2**31 + 17, at_end=True)
    slice[[5, -18, -1]] = 1
    context(setup).outcomes(Case("ssp", text, (Run(given={"y": slice}),)))
    assert list(slice[[4, 5, -18, -2, -1]]) == [0, -2147482995, 647, 0, 664]


@is_huge
@pytest.mark.parametrize("setup", ON_CPU[1::3])
def test_the_end_of_a_field_over_4_gib(setup):
    text = """
        input x: Rows<LVec2>;
        node sum: kernel {
            input f: Rows<LVec2> <- x;
            output result: Long;
            compute { sample(f).y * long(element()) + at(f, count(f) - 1 - element()).x }
            merge(a, b) { a + b }
        }
        output result <- sum.result;"""
    field = guarded(np.dtype([("x", "i8"), ("y", "i8")]), 2**28 + 17, at_end=True)
    field[-1] = 5, 3
    assert scene(setup, text, x=field) == 3 * (2**28 + 16) + 5
