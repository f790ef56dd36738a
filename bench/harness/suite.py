"""A suite: programs with their inputs at several sizes, the peers that run them, the right answers and the targets."""

import importlib
import platform
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from harness.frames import Array, Inputs, Outputs, as_outputs
from harness.verdict import Tolerance

SUITES = ("workloads", "programs", "algorithms", "gpu")
SUBJECT = "isobit"
FLOOR = "floor"  # timed like a peer, but it computes nothing, so it is neither checked nor scored
SMALL = "small"  # the size that every suite has, where overhead decides


def cpu_name() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


class Random:
    """The seeded source of every input."""

    def __init__(self) -> None:
        self.generator = np.random.default_rng(1)

    def uniform(self, *shape: int, low: float = 0, high: float = 1) -> Array:
        values: Array = self.generator.random(shape, np.float32) * np.float32(high - low) + np.float32(low)
        return values

    def peaked(self, *shape: int) -> Array:
        total: Array = self.uniform(*shape) + self.uniform(*shape)
        total *= np.float32(0.5)
        return total


@dataclass(frozen=True)
class Program:
    make_inputs: Callable[..., Inputs]  # from a Random and the numbers of one extent
    extents: Sequence[tuple[int, ...]]  # for each of the suite's sizes, or for its first few
    tolerance: Tolerance  # for code that may contract, reorder and approximate
    target: float = 1  # the fastest peer's time over isobit's
    has_peers: bool = True  # without any, the target is for the floor's time


@dataclass(frozen=True)
class Goal:
    """A target for the geometric mean of the ratios at one size: against one peer, or against each row's fastest."""

    size: str
    ratio: float
    peer: str | None = None
    without: Sequence[str] = ()  # rows that are left out


@dataclass(frozen=True)
class Suite:
    folder: Path  # a program that is a scene is NAME.esn in here
    sizes: Mapping[str, str]  # their names and titles
    programs: Mapping[str, Program]
    peers: Mapping[str, str]  # their names and modules
    goals: Sequence[Goal]
    verdict: Callable[[str, str, str, Outputs], str]  # on the first frame, given the peer, the program and the size
    read: Callable[[object], Outputs] = as_outputs  # what a frame returns
    processor: Callable[[], str] = cpu_name
    first_result: float | None = None  # if set, that is timed with an empty cache, against this many seconds
    warming: Mapping[str, int] = field(default_factory=dict)  # how many processes fill a peer's caches beforehand

    def sizes_of(self, name: str, wanted: Sequence[str]) -> list[str]:
        return [size for size in wanted if list(self.sizes).index(size) < len(self.programs[name].extents)]

    def inputs(self, name: str, size: str) -> Inputs:
        program = self.programs[name]
        return program.make_inputs(Random(), *program.extents[list(self.sizes).index(size)])

    def target(self, name: str, size: str) -> float | None:
        return None if size == SMALL else self.programs[name].target


def load_suite(name: str) -> Suite:
    suite: Suite = importlib.import_module(f"{name}.suite").SUITE
    return suite
