"""Float sums into busy cells, from totals near the ends of their binades, against NumPy's adding in order."""

import numpy as np
import pytest

import isobit

SOURCE = """
    input amounts: Rows<TYPE>;
    input cells: Rows<Int>;
    input totals: Rows<TYPE>;
    struct Pair { cell: Int; amount: TYPE; }
    node add: kernel {
        input a: Rows<TYPE> <- amounts;
        input c: Rows<Int> <- cells;
        input t: Rows<TYPE> <- totals;
        output result: Rows<TYPE>;
        scatter over a into t with sum { Pair { cell: sample(c), amount: sample(a) } }
    }
    output result <- add.result;
"""
AMOUNTS = [
    lambda rng, count: rng.random(count),
    lambda rng, count: rng.normal(rng.normal() / 10, 1, count),
    lambda rng, count: rng.integers(-3, rng.integers(1, 9), count) / 4,  # ties
    lambda rng, count: rng.standard_cauchy(count),
    lambda rng, count: (rng.random(count) < 0.001) * rng.normal(size=count),
    lambda rng, count: np.full(count, rng.choice([1, -1, 0.1, 0.75])),
]


def make_inputs(seed, dtype):
    rng, limits = np.random.default_rng(seed), np.finfo(dtype)
    pairs, cells = rng.integers(66_000, 100_000), rng.integers(1, 20)
    steps = rng.choice([0, 1, 1e3, 1e5], cells) * rng.integers(-9, 9, cells)
    totals = rng.choice([-1, 0, 1], cells) * 2.0 ** rng.integers(0, limits.nmant + 4, cells) * (1 + steps * limits.eps)
    scale = 2.0 ** rng.choice([0, 0, limits.minexp - 14, limits.maxexp - limits.nmant - 6])
    return {
        "amounts": (AMOUNTS[seed % len(AMOUNTS)](rng, pairs) * scale).astype(dtype),
        "cells": (rng.random(pairs) ** 3 * cells).astype(np.int32),
        "totals": (totals * scale).astype(dtype),
    }


@pytest.mark.parametrize(("type", "dtype"), [("Float", np.float32), ("Double", np.float64)])
def test_leaps_give_the_bits_of_adding_in_order(gpu, type, dtype):
    scene = isobit.Scene(source=SOURCE.replace("TYPE", type), backend=gpu)
    for seed in range(24):
        inputs = make_inputs(seed, dtype)
        wanted = inputs["totals"].copy()
        np.add.at(wanted, inputs["cells"], inputs["amounts"])
        assert scene.run(**inputs)["result"].tobytes() == wanted.tobytes(), seed
    assert "busy cells leap" in scene.explain()
