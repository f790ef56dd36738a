"""Grid kernels as Python functions."""

import inspect
import math

import numpy as np
import pytest

import isobit


def test_arguments_by_position_and_name(kernels):
    x, y = np.arange(4096, dtype=np.float32), np.ones(4096, np.float32)
    assert kernels.saxpy(0.5, x, y) is None
    kernels.saxpy(0.5, y=y, x=x)
    np.testing.assert_array_equal(y, x + 1)
    assert str(inspect.signature(kernels.saxpy)) == "(a, x, y)"
    assert "saxpy(a: F32, x: &[F32], y: &mut [F32])" in kernels.saxpy.__doc__


@pytest.mark.parametrize(
    "small, large, real, flag",
    [
        (1, 2**40, math.pi, True),
        (np.int8(1), np.uint64(2**40), np.float64(math.pi), np.True_),
        (True, np.array(2**40), np.array(math.pi), 1),
        (1, 2**40, np.longdouble(math.pi), True),
    ],
)
def test_scalars_keep_all_their_bits(kernels, small, large, real, flag):
    y = np.zeros(1)
    kernels.fill(small, large, real, flag, y)
    assert y[0] == 1 + 2**40 + math.pi
    kernels.fill(small, large, real, False, y)
    assert y.view(np.uint64)[0] == 0x400921FB54442D18


@pytest.mark.parametrize(
    "name, value",
    [("small", 1.0), ("small", 2**31), ("large", 2**63), ("large", "1"), ("real", None), ("real", 10**400)]
    + [("real", 1j), ("real", np.ones(1)), ("real", np.complex64(1)), ("flag", 0.5), ("flag", 2), ("flag", [])],
)
def test_a_wrong_scalar_is_named(kernels, name, value):
    with pytest.raises(isobit.RunError, match=f"argument `?{name}"):
        kernels.fill(**{"small": 1, "large": 1, "real": 1, "flag": True, "y": np.zeros(1), name: value})


def test_wrong_lists_of_arguments(kernels):
    y = np.ones(1, np.float32)
    for arguments, keywords, message in [
        ((1, [1]), {}, "argument `y` of `saxpy` is missing"),
        ((1, [1], y, y), {}, "takes 3 arguments, not 4"),
        ((1, [1], y), {"a": 1}, "`a` of `saxpy` is given twice"),
        ((1, [1]), {"z": y}, "no parameter `z`"),
    ]:
        with pytest.raises(TypeError, match=message):
            kernels.saxpy(*arguments, **keywords)
    with pytest.raises(AttributeError, match="daxpy"):
        kernels.daxpy()


def test_a_launch_raises_its_own_trap(kernels):
    y = np.zeros(3, np.int32)
    with pytest.raises(isobit.RunError, match="^runtime error: index 9 out of bounds for list of length 2\n.*thread 1"):
        kernels.gather([5, 6], [0, 9, 8], y)
    kernels.gather([5, 6], [1, 0, 1], y)
    assert list(y) == [6, 5, 6]


def test_each_launch_checks_its_own_lengths(kernels):
    for length in 3, 3, 5, 0, 2:
        y = np.ones(length, np.float32)
        kernels.saxpy(2, y.copy(), y)
        assert list(y) == [3] * length
        for _ in range(2):
            with pytest.raises(isobit.RunError, match="pre x.len == y.len"):
                kernels.saxpy(2, np.ones(length + 1), y)


def test_a_kernel_outlives_its_file_and_may_have_any_name():
    cancel = isobit.load(source="kernel fn cancel(y: &mut [Int]) @grid(y.len, 1)\n= y[gid] := gid").cancel
    y = np.zeros(3, np.int64)
    cancel(y)
    assert list(y) == [0, 1, 2]


def test_a_refused_program():
    with pytest.raises(isobit.CompileError, match=r"racy.ssp:2:\d+: error\[E_KERNEL_RACE\]"):
        isobit.load("racy.ssp", source="kernel fn f(y: &mut [Int]) @grid(y.len, 1)\n= y[0] := gid")


def test_an_integer_for_a_float_rounds_once(kernels):
    y = np.zeros(1, np.float32)
    kernels.saxpy(2**60 + 2**36 + 1, np.ones(1, np.float32), y)
    assert y[0] == 2**60 + 2**37
    kernels.saxpy(2**100, np.ones(1, np.float32), y)
    assert y[0] == 2.0**100
