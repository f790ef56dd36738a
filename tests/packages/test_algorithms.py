"""The package `algorithms`, against NumPy."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

COUNTS = [0, 1, 20_011]


def with_ties_and_nans(random, count):
    x = random.integers(-500, 500, count).astype(np.float32) / 8
    x[:-1:7] = np.nan
    return x


def test_sum_keeps_its_accuracy(place, random):
    x = random.random(1_000_003, np.float32)
    found = place("algorithms.sum", source=("Rows<Float>", x), interpret=False)
    assert found[0] == pytest.approx(math.fsum(x), rel=2e-7)


@pytest.mark.parametrize("count", COUNTS[1:])
def test_extrema(place, random, count):
    x = with_ties_and_nans(random, count)
    found = place("algorithms.extrema", source=("Rows<Float>", x))
    assert found.tolist() == [(np.nanmin(x), np.nanargmin(x), np.nanmax(x), np.nanargmax(x))]


@pytest.mark.parametrize("count", COUNTS)
def test_sort(place, random, count):
    x = with_ties_and_nans(random, count)
    result, order = place("algorithms/sort.esn", outputs=("result", "order"), source=("Rows<Float>", x))
    assert_array_equal(result, np.sort(x))
    assert_array_equal(order, np.argsort(x, kind="stable"))


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_compact(place, random, count, share):
    keep = random.random(count) < share
    found = place("algorithms/compact.esn", outputs=("indices",), keep=("Rows<Bool>", keep))
    assert_array_equal(found, np.flatnonzero(keep))


@pytest.mark.parametrize("count", COUNTS)
def test_bin(place, random, count):
    keys = random.integers(-3, 104, count)
    counts, starts, order = place(
        "algorithms/bin.esn", "bins = 100;", ("counts", "starts", "order"), keys=("Rows<Int>", keys)
    )
    bins = np.where((keys >= 0) & (keys < 100), keys, 100)
    assert_array_equal(counts, np.bincount(bins, minlength=101)[:100])
    assert_array_equal(starts, [0, *np.cumsum(counts)])
    assert_array_equal(order, np.argsort(bins, kind="stable"))
