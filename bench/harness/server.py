"""Holds one peer in a process of its own: `python -m harness.server SUITE PEER`.

Each line of standard input is a JSON list of a method of Server and its arguments, and gets one line in answer.
"""

import importlib
import json
import os
import statistics
import sys
import tempfile
import time
from types import ModuleType

import numpy as np

from harness.frames import Frame, aligned
from harness.results import Result
from harness.suite import load_suite

BATCH_SECONDS = 1e-3


def time_batch(frame: Frame, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        frame()
    return (time.perf_counter() - start) / count


def median_time(frame: Frame, seconds: float) -> float:
    """The median time of a frame over about `seconds`. Short frames are timed in batches."""
    first = time_batch(frame, 1)  # wakes the thread pool and fills the caches
    if first > 2 * seconds:
        return first
    count = max(1, int(BATCH_SECONDS / time_batch(frame, 1)))
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        times.append(time_batch(frame, count))
    return statistics.median(times)


class Server:
    module: ModuleType

    def __init__(self, suite: str, peer: str) -> None:
        self.suite, self.peer = load_suite(suite), peer
        self.frame: Frame | None = None
        self.first: object = None

    def load(self) -> dict[str, str]:
        self.module = importlib.import_module(self.suite.peers[self.peer])
        return {"version": self.module.VERSION}

    def prepare(self, name: str, size: str) -> Result:
        """Sets a program up and runs its first frame."""
        self.frame = self.first = None  # frees the last program's memory first
        if not hasattr(self.module, name):
            return {"skipped": getattr(self.module, "SKIPPED", {}).get(name, "")}
        given = self.suite.inputs(name, size)
        given = {key: aligned(value) if isinstance(value, np.ndarray) else value for key, value in given.items()}
        self.frame = getattr(self.module, name)(**given)
        assert self.frame
        self.first = self.frame()
        return {}

    def time_first(self, name: str, size: str) -> Result:
        """From inputs that are ready to the end of the first frame, with none of isobit's code in its cache."""
        given = self.suite.inputs(name, size)
        with tempfile.TemporaryDirectory() as os.environ["ISOBIT_CACHE"]:
            start = time.perf_counter()
            frame = getattr(self.module, name)(**given)
            frame()
            return {"seconds": time.perf_counter() - start}

    def check(self, name: str, size: str) -> Result:
        first, self.first = self.first, None
        return {"verdict": self.suite.verdict(self.peer, name, size, self.suite.read(first))}

    def measure(self, seconds: float) -> Result:
        assert self.frame
        return {"seconds": median_time(self.frame, seconds)}

    def rates(self) -> dict[str, dict[str, float]]:
        return {"rates": self.module.rates()}


def serve(server: Server) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a peer prints must stay out of the answers
    for line in sys.stdin:
        request, *arguments = json.loads(line)
        try:
            answer = getattr(server, request)(*arguments)
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"[:400]}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve(Server(*sys.argv[1:]))
