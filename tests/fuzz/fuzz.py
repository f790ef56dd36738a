"""Compares the back ends with the interpreter on random programs, and reduces each one on which they differ."""

import argparse
import collections
import itertools
import multiprocessing
import os
import random
import sys
import tempfile
import time

import kernels
import library
import scenes
from case import reduce
from library import Context, Refused, first_difference, instruction_sets

THREADS = 1, 2, 7
PATIENCE = 300  # seconds for one program


def generate(seed):
    return (kernels if seed % 3 == 2 else scenes).generate(random.Random(seed))


def setups_for(seed, backends, isas):
    """Each instruction set and each number of threads, paired differently from seed to seed."""
    pairs = zip(itertools.islice(itertools.cycle(isas), seed // 3 % len(isas), None), THREADS, strict=False)
    on_cpu = [f"cpu/{isa}/{threads}" for isa, threads in pairs]
    return [setup for backend in backends for setup in (on_cpu if backend == "cpu" else [backend])]


def serve(pipe, cache):
    os.environ.update(ISOBIT_VERIFY="1", ISOBIT_CACHE=cache)
    contexts = {"interp": Context("interp")}
    while True:
        case, setups = pipe.recv()
        try:
            wanted = contexts["interp"].outcomes(case)
        except Refused as refusal:
            pipe.send(str(refusal))
            continue
        pipe.send(sum(isinstance(outcome, str) for outcome in wanted))
        for setup in setups:
            contexts[setup] = contexts.get(setup) or Context(setup)
            pipe.send(first_difference(contexts[setup].outcomes(case), wanted))


class Judge:
    """Runs programs in another process, so that a crash or a hang is a finding like any other."""

    def __init__(self, cache):
        self.cache, self.worker, self.counts = cache, None, collections.Counter()

    def start(self):
        processes = multiprocessing.get_context("spawn")
        self.pipe, far_end = processes.Pipe()
        self.worker = processes.Process(target=serve, args=(far_end, self.cache), daemon=True)
        self.worker.start()
        far_end.close()

    def stop(self):
        if self.worker:
            self.worker.kill()
            self.worker.join()
        self.worker = None

    def receive(self):
        if not self.pipe.poll(PATIENCE):
            raise EOFError
        return self.pipe.recv()

    def differences(self, case, setups):
        """By setup. Raises Refused if the program does not compile."""
        if not self.worker:
            self.start()
        self.pipe.send((case, setups))
        found, setup = {}, "interp"
        try:
            failures = self.receive()
            if isinstance(failures, str):
                raise Refused(failures)
            self.counts.update(programs=1, runs=len(case.runs), failures=failures)
            for setup in setups:
                found[setup] = self.receive()
        except EOFError:
            self.stop()
            found[setup] = "it crashed or hung"
        return {setup: text for setup, text in found.items() if text}

    def reduced(self, case, setup):
        def differs(smaller):
            try:
                return setup in self.differences(smaller, [setup])
            except Refused:
                return False

        counts = self.counts.copy()
        case = reduce(case, differs)
        text = self.differences(case, [setup]).get(setup, "it differs only at times")
        self.counts = counts
        return f"{text}\n{case}"


def fuzz(seeds, seconds, backends, reduces=True, shows_refusals=False):
    """Prints what it finds. Returns how many programs, runs, failures of runs, refusals and differences there were."""
    isas, deadline = instruction_sets(), time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as cache:
        judge = Judge(cache)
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
    parser.add_argument("--backends", type=lambda text: text.split(","), help="such as cpu,cuda or cpu/avx2/7")
    parser.add_argument("--no-reduce", action="store_true", help="only name the seeds that differ")
    parser.add_argument("--refusals", action="store_true", help="show why programs did not compile")
    parser.add_argument("--show", action="store_true", help="print the first program and stop")
    options = parser.parse_args()
    if options.show:
        print(generate(options.seed))
        return 0
    seeds = range(options.seed, options.seed + options.count)
    counts = fuzz(
        seeds, options.seconds, options.backends or library.backends(), not options.no_reduce, options.refusals
    )
    print(", ".join(f"{counts[name]} {name}" for name in ("programs", "runs", "failures", "refused", "differences")))
    return 1 if counts["differences"] else 0


if __name__ == "__main__":
    sys.exit(main())
