"""The table and the filters in C, under gcc -O3 -march=native -fopenmp."""

from pathlib import Path

from harness.frames import Array, Frame, empty
from harness.native import bind, gcc_version, library

VERSION = gcc_version()


def call(name: str, *inputs: Array) -> Frame:
    """The output has the shape of the last input."""
    code = library("algorithms", "-O3", "-march=native", Path(__file__).with_name("filters.c"))
    out = empty(inputs[-1].shape)
    return bind(code[name], out, *out.shape, *inputs, out)


def table(picture: Array) -> Frame:
    return call("table", picture)


def table_tuned(picture: Array) -> Frame:
    return call("table_tuned", picture)


def planar(sound: Array, sections: Array) -> Frame:
    return call("planar", sections, sound)


def interleaved(sound: Array, sections: Array) -> Frame:
    return call("interleaved", sections, sound)
