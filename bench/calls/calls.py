#!/usr/bin/env python3
"""Times the smallest calls from C and from Python, beside Numba's if it is installed, and `import isobit`.

In a checkout: make && PYTHONPATH=build/python python3 bench/calls/calls.py
"""

import argparse
import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import isobit

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
GRID, FRAME = ROOT / "bench/workloads/grid.ssp", HERE / "frame.esn"
SIDE = 64
PAGE_BYTES = 4096

Floats = NDArray[np.float32]


def ones_on_a_page() -> Floats:
    """Placed as the C program's arrays are."""
    memory = np.ones(SIDE * SIDE + PAGE_BYTES, np.float32)
    return memory[-memory.ctypes.data % PAGE_BYTES // memory.itemsize :][: SIDE * SIDE]


def time_c(options: argparse.Namespace) -> list[float]:
    build = options.build.resolve()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "calls"
        libraries = [f"-L{build}", f"-Wl,-rpath,{build}", "-lisobit", "-lm"]
        subprocess.run(
            [options.cc, "-O2", f"-I{ROOT}/include", HERE / "calls.c", *libraries, "-o", program], check=True
        )
        output = subprocess.check_output([program, GRID, FRAME, str(options.calls), str(options.rounds)])
    return [float(word) for word in output.split()]


def time_python(options: argparse.Namespace, statement: str, **names: object) -> float:
    timer = timeit.Timer(statement, globals=names)
    timer.timeit(1)  # compiles
    return float(min(timer.repeat(options.rounds, options.calls)) / options.calls * 1e9)


def time_import(rounds: int) -> float:
    script = "import time; start = time.perf_counter(); import isobit; print(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(rounds)) * 1e9


def numba_saxpys() -> dict[str, Any]:
    if not importlib.util.find_spec("numba"):
        print("Numba is not installed, so its rows are left out.")
        return {}
    numba = importlib.import_module("numba")
    prange = numba.prange

    def saxpy(a: np.float32, x: Floats, y: Floats) -> None:
        for i in prange(len(y)):
            y[i] += a * x[i]

    settings = {"Numba": {}, "Numba, nogil": {"nogil": True}, "Numba, parallel": {"parallel": True}}
    return {name: numba.njit(fastmath=True, **more)(saxpy) for name, more in settings.items()}


def show(name: str, nanoseconds: float, note: str = "") -> None:
    print(f"{name:<56}{nanoseconds / 1e3:>10.2f} µs  {note}".rstrip())


def compare_launches(options: argparse.Namespace, from_c: float) -> None:
    x, y = ones_on_a_page(), ones_on_a_page()
    show("saxpy of 4,096 from C", from_c)
    for name, saxpy in {"Python": isobit.load(GRID, backend="cpu").saxpy, **numba_saxpys()}.items():
        y.fill(0)
        saxpy(np.float32(0.5), x, y)
        if not (y == 0.5).all():
            sys.exit(f"saxpy from {name} is wrong")
        taken = time_python(options, "saxpy(a, x, y)", saxpy=saxpy, a=np.float32(0.5), x=x, y=y)
        show(f"saxpy of 4,096 from {name}", taken)


def compare_frames(options: argparse.Namespace, from_c: float) -> None:
    scene, photo = isobit.Scene(FRAME, backend="cpu"), ones_on_a_page().reshape(SIDE, SIDE)
    if not (scene.run(photo=photo, gain=1.5)["result"] == 1.5).all():
        sys.exit("the frame from Python is wrong")
    show("64 x 64 frame from C", from_c)
    for name, arguments in ("inputs left as they are", ""), ("an input and a param given", "photo=photo, gain=1.5"):
        taken = time_python(options, f"scene.run({arguments})['result']", scene=scene, photo=photo)
        show(f"64 x 64 frame from Python, {name}", taken, f"{(taken - from_c) / 1e3:+.2f} over C")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder of libisobit.so")
    parser.add_argument("--cc", default=os.environ.get("CC", "cc"))
    parser.add_argument("--calls", type=int, default=2000, help="in a round")
    parser.add_argument("--rounds", type=int, default=30, help="times are the best of these")
    options = parser.parse_args()
    if min(options.calls, options.rounds) < 1:
        parser.error("--calls and --rounds must be at least 1")
    launch, frame = time_c(options)
    compare_launches(options, launch)
    compare_frames(options, frame)
    print(f"{'import isobit':<56}{time_import(options.rounds) / 1e6:>10.2f} ms")


if __name__ == "__main__":
    main()
