"""Short expressions on 0, -0, 1 and -1, for which a GPU's compiler may know an instruction that is nearly right."""

import functools
import itertools
import multiprocessing
import os
import random

import numpy as np
import pytest

import isobit

CONSTANTS = ["0.0", "(-0.0)", "1.0", "(-1.0)"]
ORDERS = ["<", "<=", ">", ">="]
SIZES = [0, 1e-40, 0.25, 0.5, 1, 2, np.inf, np.nan]
TYPES = {"Float": np.float32, "Double": np.float64}


def bounds(constant):
    yield from (f"{bound}(x, {constant})" for bound in ("min", "max"))
    for order, arms in itertools.product(ORDERS, itertools.permutations(["x", constant])):
        yield "if x {} {} {{ {} }} else {{ {} }}".format(order, constant, *arms)


def steps():
    for constant in CONSTANTS:
        yield from bounds(constant)
        yield from (f"x + {constant}", f"{constant} - x", f"x * {constant}", f"fma(x, x, {constant})")
        yield f"if x == {constant} {{ {constant} }} else {{ x }}"
    for order in ORDERS:
        yield from (f"if x {order} 0.0 {{ -x }} else {{ x }}", f"if x {order} 0.0 {{ x }} else {{ -x }}")
    for test, (yes, no) in itertools.product(["x > 0.25", "element() > 3"], itertools.permutations(CONSTANTS, 2)):
        yield f"if {test} {{ {yes} }} else {{ {no} }}"
    yield from ("sign(x)", "step(0.5, x)", "saturate(x)", "abs(x)")


def pairs():
    clamps = [bound for constant in CONSTANTS[:3] for bound in bounds(constant)]
    yield from itertools.product(clamps, clamps)
    yield from itertools.product(steps(), ["x", "-x", "x * -2.0", "abs(x)", "x + 0.0"])
    yield from itertools.product(["-x", "x * 2.0"], steps())


def differs(gpu, type, pair):
    """Each pair has a kernel to itself, since shared values and one guarded pattern would hide the others."""
    source = f"""
        fn first(x: {type}) -> {type} {{ {pair[0]} }}
        fn second(x: {type}) -> {type} {{ {pair[1]} }}
        input a: Rows<{type}>;
        node n: kernel {{ input a: Rows<{type}> <- a; output b: Rows<{type}>; compute {{ second(first(sample(a))) }} }}
        output b <- n.b;
    """
    values = np.array(SIZES + [-float(size) for size in SIZES], TYPES[type])
    found, wanted = (isobit.Scene(source=source, backend=backend).run(a=values)["b"] for backend in (gpu, "interp"))
    return found.tobytes() != wanted.tobytes()


@pytest.mark.parametrize("type", TYPES)
def test_pairs_of_steps(gpu, type):
    chosen = list(pairs())
    if not os.environ.get("ISOBIT_TEST_EVERY_FLOAT"):
        chosen = random.Random(0).sample(chosen, 4)
    with multiprocessing.get_context("spawn").Pool() as pool:
        verdicts = pool.map(functools.partial(differs, gpu, type), chosen)
    assert not any(verdicts), "\n".join(", then ".join(pair) for pair in itertools.compress(chosen, verdicts))
