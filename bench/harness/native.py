"""Compiles C into the cache, and calls it through ctypes with the arguments converted ahead of time."""

import ctypes
import functools
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np

from harness.frames import Array, Frame

Argument = Array | int | float


def cache_folder() -> Path:
    return Path(os.environ["BENCH_CACHE"])


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def gcc_version() -> str:
    return "gcc " + output_of("gcc", "-dumpfullversion")


def build(name: str, *command: str | Path) -> Path:
    """Runs a compiler, unless its output is newer than the paths in the command and the headers beside them."""
    output = cache_folder() / name
    sources = [word for word in command if isinstance(word, Path)]
    sources += [header for source in sources for header in source.parent.glob("*.h")]
    if not output.exists() or any(source.stat().st_mtime > output.stat().st_mtime for source in sources):
        subprocess.run([*command, "-o", output], check=True)
    return output


def library(name: str, *arguments: str | Path) -> ctypes.CDLL:
    """A shared library made by gcc, with OpenMP, from the given flags and files."""
    return ctypes.CDLL(str(build(f"{name}.so", "gcc", "-fopenmp", "-shared", "-fPIC", *arguments, "-lm")))


def converted(argument: Argument) -> ctypes.c_void_p | ctypes.c_float | ctypes.c_int:
    if isinstance(argument, np.ndarray):
        return ctypes.c_void_p(argument.ctypes.data)
    return ctypes.c_int(argument) if isinstance(argument, int) else ctypes.c_float(argument)


def bind(function: Callable[..., object], outputs: object, *arguments: Argument) -> Frame:
    """A frame that calls a C function and returns `outputs`."""
    call = functools.partial(function, *map(converted, arguments))

    def frame(keep_alive: object = arguments) -> object:
        call()
        return outputs

    return frame
