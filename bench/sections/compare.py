#!/usr/bin/env python3
"""Times sections.ssp beside sections.c, after checking that they print the same."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WHOLE = "whole program"


@dataclass(frozen=True)
class Run:
    output: str
    milliseconds: dict[str, float]
    peak_megabytes: float


def run(command: list[str]) -> Run:
    """Runs one program, whose standard error has a line `SECTION NANOSECONDS` for each section."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        redirections = [(os.POSIX_SPAWN_DUP2, out.fileno(), 1), (os.POSIX_SPAWN_DUP2, err.fileno(), 2)]
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ, file_actions=redirections), 0)
        whole = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if status:
            sys.exit(f"{command[0]} failed:\n{err.read()}")
        sections = {words[0]: int(words[1]) / 1e6 for words in map(str.split, err) if words[0] != "isobit:"}
        return Run(out.read(), sections | {WHOLE: whole * 1e3}, usage.ru_maxrss * 1024 / 1e6)


def build(compiler: str, folder: Path) -> Path:
    program = folder / "sections"
    subprocess.run([compiler, "-O2", "-ffp-contract=off", "-o", program, HERE / "sections.c"], check=True)
    return program


def print_table(theirs: list[Run], ours: list[Run]) -> None:
    print(f"{'':<16}{'C':>12}{'isobit':>12}{'ratio':>9}")
    for section in theirs[0].milliseconds:
        c, isobit = (min(each.milliseconds[section] for each in runs) for runs in (theirs, ours))
        print(f"{section:<16}{c:>9.1f} ms{isobit:>9.1f} ms{c / isobit:>8.2f}x")
    c, isobit = (max(each.peak_megabytes for each in runs) for runs in (theirs, ours))
    print(f"{'peak memory':<16}{c:>9.1f} MB{isobit:>9.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--isobit", type=Path, default=HERE.parent.parent / "build/isobit")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--threads", help="default: the cores that this process may use")
    parser.add_argument("--cc", default=os.environ.get("CC", "cc"))
    parser.add_argument("--rounds", type=int, default=3, help="times are the best of these, and memory the worst")
    options = parser.parse_args()
    if not options.isobit.is_file():
        parser.error(f"{options.isobit} is not built")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    script = [str(options.isobit), "run", str(HERE / "sections.ssp"), "--backend", options.backend]
    if options.threads:
        script += ["--threads", options.threads]
    theirs: list[Run] = []
    ours: list[Run] = []
    with tempfile.TemporaryDirectory() as folder:
        program = build(options.cc, Path(folder))
        for _ in range(options.rounds):
            theirs.append(run([str(program)]))
            ours.append(run(script))
            if theirs[-1].output != ours[-1].output:
                sys.exit(f"the outputs differ.\nC:\n{theirs[-1].output}isobit:\n{ours[-1].output}")
    print_table(theirs, ours)


if __name__ == "__main__":
    main()
