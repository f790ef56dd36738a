"""The programs in C, under gcc -O3 -march=native -fopenmp."""

import itertools
from pathlib import Path

import numpy as np

from harness.frames import Array, Frame, empty
from harness.native import Argument, bind, gcc_version, library

VERSION = gcc_version()


def call(name: str, outputs: object, *arguments: Argument) -> Frame:
    code = library(f"programs-{name}", "-O3", "-march=native", Path(__file__).with_name(f"{name}.c"))
    return bind(code[name], outputs, *arguments)


def into(name: str, out: Array, *arguments: Argument) -> Frame:
    return call(name, out, *arguments, out)


def heat(start: Array) -> Frame:
    return into("heat", empty(start.shape), *start.shape, start, empty(start.shape))


def lattice(start: Array, walls: Array) -> Frame:
    spare = empty(start.shape)
    there, back = (into("lattice", out, *walls.shape, walls, cells) for cells, out in ((start, spare), (spare, start)))
    turns = itertools.cycle((there, back))
    return lambda: next(turns)()


def fluid(velocity: Array, dye: Array) -> Frame:
    outputs = empty(velocity.shape), empty(dye.shape)
    return call("fluid", outputs, *dye.shape, velocity, dye, *(empty(dye.shape) for _ in range(3)), *outputs)


def kmeans(points: Array, centres: Array) -> Frame:
    outputs = empty(len(points), np.int32), empty(centres.shape)
    return call("kmeans", outputs, len(points), len(centres), points, centres, *outputs)


def sparse(starts: Array, columns: Array, values: Array, x: Array) -> Frame:
    return into("sparse", empty(len(x), np.float64), len(x), starts, columns, values, x)


def edges(photo: Array) -> Frame:
    planes = [empty(photo.shape[:2], np.uint8) for _ in range(2)]
    return into("edges", empty(photo.shape, np.uint8), *photo.shape[:2], photo, *planes)


def pathtrace(spheres: Array, height: int, width: int) -> Frame:
    return into("pathtrace", empty((height, width, 3)), height, width, len(spheres), spheres)


def transpose(source: Array, pitch: int) -> Frame:
    height, width = source.shape
    return into("transpose", empty((width, pitch)), height, width, pitch, source)


def density(xs: Array, ys: Array, side: int) -> Frame:
    return into("density", empty(side * side, np.uint32), len(xs), side, xs, ys)


def particles(start: Array) -> Frame:
    return into("particles", start, len(start))
