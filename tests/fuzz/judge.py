"""Compares a program's outcomes with the interpreter's, in a process that may crash."""

import collections
import functools
import multiprocessing
import os
import signal

from case import reduce
from export import Export
from library import Context, Refused, first_difference

PATIENCE = 120  # seconds of processor time for one program; a wait that uses none may take 30 times as long


@functools.cache
def context(setup):
    return Export() if setup == "export" else Context(setup)


def serve(pipe, folder):
    os.chdir(folder)
    os.environ.update(ISOBIT_VERIFY="1", ISOBIT_CACHE=os.devnull)  # no program comes twice
    while True:
        case, setups = pipe.recv()
        signal.setitimer(signal.ITIMER_PROF, PATIENCE * len(setups))
        try:
            wanted = context("interp").outcomes(case)
        except Refused as refusal:
            pipe.send(str(refusal))
            continue
        pipe.send(sum(isinstance(outcome, str) for outcome in wanted))
        for setup in setups:
            try:
                pipe.send(first_difference(context(setup).outcomes(case), wanted))
            except Refused as refusal:
                pipe.send(f"it refused the program: {refusal}")


class Judge:
    """Runs programs in another process, so that a crash or a hang is a finding like any other."""

    def __init__(self, folder):
        self.folder, self.worker, self.counts = folder, None, collections.Counter()

    def start(self):
        processes = multiprocessing.get_context("spawn")
        self.pipe, far_end = processes.Pipe()
        self.worker = processes.Process(target=serve, args=(far_end, self.folder), daemon=True)
        self.worker.start()
        far_end.close()

    def stop(self):
        if self.worker:
            self.worker.kill()
            self.worker.join()
        self.worker = None

    def receive(self):
        if not self.pipe.poll(30 * PATIENCE):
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
            self.counts.update(programs=1, exported=setups.count("export"), runs=len(case.runs), failures=failures)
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
