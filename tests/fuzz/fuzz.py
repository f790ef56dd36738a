"""Compares the back ends with the interpreter on random programs, and reduces each one on which they differ."""

import argparse
import itertools
import random
import sys
import tempfile
import time

import kernels
import library
import scenes
from judge import Judge
from library import Refused, instruction_sets

COUNTED = "programs", "exported", "runs", "failures", "refused", "differences"
THREADS = 1, 2, 7
EXPORTED_ONE_IN = 41  # the C compiler is slow


def generate(seed):
    return (kernels if seed % 3 == 2 else scenes).generate(random.Random(seed))


def setups_for(seed, backends, isas):
    """Compiling takes most of the time, so `cpu` is one instruction set and number of threads; they take turns."""
    on_cpu = list(itertools.product(isas, THREADS))
    meanings = {
        "cpu": ["cpu/{}/{}".format(*on_cpu[seed // 3 % len(on_cpu)])],
        "some-exports": [] if seed % EXPORTED_ONE_IN else ["export"],
    }
    return [setup for backend in backends for setup in meanings.get(backend, [backend])]


def fuzz(seeds, seconds, backends, reduces=True, shows_refusals=False):
    """Prints what it finds. Returns the COUNTED; `failures` are runs that fail on the interpreter."""
    isas, deadline = instruction_sets(), time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as folder:
        judge = Judge(folder)
        for seed in itertools.takewhile(lambda _: time.monotonic() < deadline, seeds):
            case = generate(seed)
            try:
                found = judge.differences(case, setups_for(seed, backends, isas))
            except Refused as refusal:
                judge.counts["refused"] += 1
                if shows_refusals:
                    print(f"seed {seed} was refused: {refusal}", flush=True)
                continue
            for setup, text in itertools.islice(found.items(), 1):
                judge.counts["differences"] += 1
                print(f"seed {seed} differs on {', '.join(found)}: {text}", flush=True)
                if reduces:
                    print(f"reduced, on {setup}: {judge.reduced(case, setup)}", flush=True)
        judge.stop()
    return judge.counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first program's")
    parser.add_argument("--count", type=int, default=sys.maxsize, help="the most programs to run")
    parser.add_argument("--seconds", type=float, default=60, help="when to start no more")
    parser.add_argument("--backends", type=lambda text: text.split(","), help="such as cpu,cuda or cpu/avx2/7,export")
    parser.add_argument("--no-reduce", action="store_true", help="only name the seeds that differ")
    parser.add_argument("--refusals", action="store_true", help="show why programs did not compile")
    parser.add_argument("--show", action="store_true", help="print the first program and stop")
    options = parser.parse_args()
    if options.show:
        print(generate(options.seed))
        return 0
    seeds = range(options.seed, options.seed + options.count)
    backends = options.backends or [*library.backends(), "some-exports"]
    counts = fuzz(seeds, options.seconds, backends, not options.no_reduce, options.refusals)
    print(", ".join(f"{counts[name]} {name}" for name in COUNTED))
    return 1 if counts["differences"] else 0


if __name__ == "__main__":
    sys.exit(main())
