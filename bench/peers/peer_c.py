"""The files in c/ under gcc -O3 -march=native -ffast-math -fopenmp."""

from pathlib import Path

import numpy as np

from harness.frames import Array, Frame, empty
from harness.native import Argument, bind, gcc_version, library
from workloads.reference import GENERATIONS, SWEEPS

VERSION = gcc_version()
SOURCES = Path(__file__).with_name("c")


def call(name: str, outputs: object, *arguments: Argument) -> Frame:
    code = library(f"c-{name}", "-O3", "-march=native", "-ffast-math", SOURCES / f"{name}.c")
    return bind(code[name], outputs, *arguments)


def into(name: str, out: Array, *arguments: Argument) -> Frame:
    return call(name, out, *arguments, out)


def saxpy(a: float, x: Array, y: Array) -> Frame:
    return into("saxpy", y, len(y), a, x)


def partial(x: Array, count: int) -> Frame:
    return into("partial", empty(count), len(x), count, x)


def matmul(a: Array, b: Array) -> Frame:
    return into("matmul", empty(a.shape), len(a), a, b)


def grade(photo: Array) -> Frame:
    return into("grade", empty(photo.shape), *photo.shape[:2], photo, empty(photo.shape))


def sharpen(photo: Array) -> Frame:
    return into("sharpen", empty(photo.shape), *photo.shape, photo, *empty((2, *photo.shape)))


def jacobi(guess: Array, load: Array) -> Frame:
    return into("jacobi", empty(load.shape), *load.shape, SWEEPS, guess, load, empty(load.shape))


def life(start: Array) -> Frame:
    return call("life", start, *start.shape, GENERATIONS, start, empty(start.shape, np.int32))


def mandelbrot(height: int, width: int) -> Frame:
    return into("mandelbrot", empty((height, width), np.int32), height, width)


def nbody(bodies: Array) -> Frame:
    return into("nbody", empty((len(bodies), 3)), len(bodies), bodies)


def splat(particles: Array, canvas: Array) -> Frame:
    return into("splat", empty(canvas.shape), len(particles), *canvas.shape, particles, canvas)


def histogram(values: Array) -> Frame:
    return into("histogram", empty(256, np.int32), len(values), values)


def compact(values: Array) -> Frame:
    return into("compact", empty(values.shape), len(values), values, empty(values.shape, np.int32))


def fft(signal: Array, twiddles: Array) -> Frame:
    return into("fft", empty(signal.shape), len(signal), signal, twiddles)


def lowpass(sound: Array) -> Frame:
    return into("lowpass", empty(sound.shape), len(sound), sound)


def raymarch(height: int, width: int) -> Frame:
    albedo, normal, depth, out = (empty((height, width, components)) for components in (4, 3, 1, 4))
    return into("raymarch", out, height, width, albedo, normal, depth)


def options(spot: Array, strike: Array, years: Array) -> Frame:
    outputs = empty(spot.shape), empty(spot.shape)
    return call("options", outputs, len(spot), spot, strike, years, *outputs)


def luma(photo: Array) -> Frame:
    outputs = empty(1), empty(1), empty(1, np.int32)
    return call("luma", outputs, photo.size // 4, photo, *outputs)
