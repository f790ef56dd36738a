"""Times cold starts: from the start of a process to its first small frame, with an empty disk cache and a full one."""

import contextlib
import dataclasses
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from harness.frames import Inputs
from harness.host import Host, Setting
from harness.results import ColdStart, Result
from harness.suite import SMALL, SUBJECT

COMMAND = "command line"
# The command line's targets, in seconds with an empty cache and with a full one.
TARGETS, OTHER_TARGET = {"raymarch": (0.1, 0.025)}, (0.3, 0.3)


class StartError(Exception):
    pass


def empty_then_cached(start: Callable[[Path], float], rounds: int) -> ColdStart:
    """`start` times one process that uses the given cache."""
    empty, cached = [], []
    try:
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as cache:
                empty.append(start(Path(cache)))
                cached.append(start(Path(cache)))
    except StartError as error:
        return {"error": str(error)}
    return {"empty": statistics.median(empty), "cached": statistics.median(cached)}


def input_options(inputs: Inputs, folder: Path) -> list[str]:
    options = []
    for name, value in inputs.items():
        if isinstance(value, np.ndarray):
            np.save(folder / f"{name}.npy", value)
            options += ["--in", f"{name}={folder / name}.npy"]
        else:
            options += ["--param", f"{name}={value}"]
    return options


def command_start(isobit: Path, scene: Path, inputs: Inputs, threads: int, rounds: int) -> ColdStart:
    """A whole `isobit run`, with the reading of its inputs and its exit."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(isobit), "run", str(scene), "--backend", "cpu", "--threads", str(threads)]
        command += input_options(inputs, Path(folder))

        def start(cache: Path) -> float:
            variables = os.environ | {"ISOBIT_CACHE": str(cache)}
            began = time.perf_counter()
            ended = subprocess.run(command, env=variables, capture_output=True, text=True)
            seconds = time.perf_counter() - began
            if ended.returncode:
                raise StartError(ended.stderr.strip() or f"status {ended.returncode}")
            return seconds

        return empty_then_cached(start, rounds)


def peer_start(peer: str, name: str, setting: Setting) -> ColdStart:
    """Python's start, the imports and the first frame; once, because some peers take many seconds."""

    def start(cache: Path) -> float:
        began = time.perf_counter()
        host = Host(peer, dataclasses.replace(setting, cache=cache))
        error = host.missing or host.ask("prepare", name, SMALL).get("error")
        seconds = time.perf_counter() - began
        host.close()
        if error:
            raise StartError(error)
        return seconds

    return empty_then_cached(start, 1)


def first_results(names: Sequence[str], sizes: Sequence[str], setting: Setting) -> dict[str, dict[str, Result]]:
    """In one new process. What only its very first result costs, such as loading the compiler, is added to each."""
    with contextlib.closing(Host(SUBJECT, setting)) as host:
        first, again = (host.ask("time_first", names[0], SMALL).get("seconds", 0) for _ in range(2))

        def timed(name: str, size: str) -> Result:
            result: Result = host.ask("time_first", name, size)
            return {"seconds": result["seconds"] + max(0, first - again)} if "seconds" in result else result

        return {name: {size: timed(name, size) for size in sizes} for name in names}
