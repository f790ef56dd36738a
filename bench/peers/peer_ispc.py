"""ispc/kernels.ispc, with the gang width and the math settings that ran each workload fastest within tolerance."""

import shutil
from pathlib import Path

import numpy as np

from harness.frames import Array, Frame, empty
from harness.native import Argument, bind, build, library, output_of

if not shutil.which("ispc"):
    raise ImportError("no ispc on the PATH")

VERSION = "ISPC " + output_of("ispc", "--version").partition("ISPC), ")[2].split()[0]
SOURCES = Path(__file__).with_name("ispc")
TARGET = ("avx512skx" if "avx512f" in Path("/proc/cpuinfo").read_text() else "avx2") + "-i32x16"


def call(name: str, outputs: list[Array], *arguments: Argument) -> Frame:
    flags = ["-O3", "--pic", "--woff", f"--target={TARGET}", f"-D{name.upper()}"]
    if name != "mandelbrot":
        flags += ["--opt=fast-math", "--math-lib=fast"]
    code = build(f"ispc-{name}.o", "ispc", *flags, SOURCES / "kernels.ispc")
    return bind(library(f"ispc-{name}", "-O2", code, SOURCES / "tasks.c").entry, outputs, *arguments, *outputs)


def mandelbrot(height: int, width: int) -> Frame:
    return call("mandelbrot", [empty((height, width), np.int32)], height, width)


def raymarch(height: int, width: int) -> Frame:
    return call("raymarch", [empty((height, width, 4))], height, width)


def nbody(bodies: Array) -> Frame:
    return call("nbody", [empty((len(bodies), 3))], len(bodies), bodies)


def grade(photo: Array) -> Frame:
    return call("grade", [empty(photo.shape)], *photo.shape[:2], photo)


def options(spot: Array, strike: Array, years: Array) -> Frame:
    return call("options", list(empty((2, len(spot)))), len(spot), spot, strike, years)
