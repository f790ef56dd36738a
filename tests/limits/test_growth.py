"""Programs of ten times the usual size give the interpreter's result under a cap on memory."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench" / "scaling"))

from shapes import SHAPES  # noqa: E402


def assert_agrees(run, name, size, **options):
    shape = SHAPES[name]
    arguments = "a" + shape.suffix, shape.write(size), *(["--digest"] if shape.suffix == ".esn" else [])
    wanted = run(*arguments, backend="interp")
    assert "error" not in wanted and run(*arguments, **options) == wanted


@pytest.mark.parametrize("name", SHAPES)
def test_ten_times(run, name):
    assert_agrees(run, name, 10 * SHAPES[name].usual, megabytes=320)


@pytest.mark.parametrize("name", ["branches", "match-arms"])
def test_a_huge_kernel_without_masked_instructions(run, name):
    assert_agrees(run, name, 20 * SHAPES[name].usual, megabytes=512, ISOBIT_CPU_ISA="baseline")


def test_a_frame_larger_than_the_stack(run):
    assert_agrees(run, "branches", 2000, megabytes=768, stack_megabytes=1)
