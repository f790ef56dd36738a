"""The package `random`: Philox's known answers, and the distributions against SciPy's."""

import numpy as np
import pytest
import scipy.stats

# The published known answers: counter, key and result.
KNOWN_ANSWERS = """
00000000 00000000 00000000 00000000 00000000 00000000 6627e8d5 e169c58d bc57ac4c 9b00dbd8
ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 408f276d 41c83b0e a20bc7c6 6d5451fd
243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 d16cfe09 94fdcceb 5001e420 24126ea1
"""
WORDS = np.frombuffer(bytes.fromhex(KNOWN_ANSWERS), ">i4").astype(np.int32).reshape(3, 10)
DISTRIBUTIONS = [("uniform", "uniform"), ("normal", "norm")]


def test_philox_gives_the_known_answers(apply):
    call = "philox(ivec4(x[0], x[1], x[2], x[3]), ivec2(x[4], x[5]))"
    assert np.array_equal(apply("random", call, "[Int; 6]", "IVec4", WORDS[:, :6]), WORDS[:, 6:])


def test_a_seed_is_both_words_of_the_key(apply):
    found = apply("random", "random_bits(x, 0x299f31d0a4093822)", "IVec4", "IVec4", WORDS[2:, :4])
    assert np.array_equal(found, WORDS[2:, 6:])


@pytest.mark.parametrize(("name", "distribution"), DISTRIBUTIONS)
def test_four_numbers_are_independent_and_distributed(apply, name, distribution):
    found = apply("random", f"random_{name}(ivec4(x, 0, 0, 0), 1)", "Int", "Vec4", np.arange(20_000)).T
    assert min(scipy.stats.kstest(numbers, distribution).pvalue for numbers in found) > 0.001
    assert np.abs(np.corrcoef(found) - np.eye(4)).max() < 0.03


@pytest.mark.parametrize(("name", "distribution"), DISTRIBUTIONS)
def test_seeds_and_streams_are_independent(place, name, distribution):
    settings = ["", "seed = 1;", "stream = 1;"]
    found = [place(f"random.{name}", f"domain = 200_000; {each}", interpret=False) for each in settings]
    assert min(scipy.stats.kstest(numbers, distribution).pvalue for numbers in found) > 0.001
    assert np.abs(np.corrcoef(found) - np.eye(3)).max() < 0.01
