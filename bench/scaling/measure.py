#!/usr/bin/env python3
"""The processor time and peak memory of a first run, with an empty cache, as programs grow tenfold."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from shapes import SHAPES

HERE = Path(__file__).resolve().parent


def measure(command: list[str], cache: str) -> str:
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    child = os.posix_spawn(command[0], command, os.environ | {"ISOBIT_CACHE": cache}, file_actions=silence)
    _, status, usage = os.wait4(child, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return f"{usage.ru_utime + usage.ru_stime:7.2f} s {usage.ru_maxrss * 1024 / 1e6:5.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"default: all of {', '.join(SHAPES)}")
    parser.add_argument("--isobit", type=Path, default=HERE.parent.parent / "build/isobit")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--factors", type=int, nargs="+", default=[1, 10, 100], help="of each shape's usual size")
    options = parser.parse_args()
    for name in options.shapes or SHAPES:
        shape = SHAPES[name]
        print(f"{name:<17}", end="")
        for size in (shape.usual * factor for factor in options.factors):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, name + shape.suffix)
                path.write_text(shape.write(size))
                command = [str(options.isobit), "run", str(path), "--backend", options.backend, "--threads", "1"]
                print(f" |{size:>7}{measure(command, folder)}", end="", flush=True)
        print()


if __name__ == "__main__":
    main()
