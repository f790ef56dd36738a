"""The command line under test, and the back ends to compare with the interpreter."""

import os
import subprocess
from pathlib import Path

BINARY = Path(os.environ.get("ISOBIT", Path(__file__).parents[2] / "build" / "isobit")).resolve()


def isobit(*arguments, folder=None, **variables):
    environment = os.environ | variables
    return subprocess.run(
        [BINARY, *arguments], cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )


def backends():
    """Those that ISOBIT_TEST_BACKENDS lists, with commas, or else all that are present."""
    if listed := os.environ.get("ISOBIT_TEST_BACKENDS"):
        return listed.split(",")
    rows = [line.split() for line in isobit("devices").stdout.splitlines()]
    return [row[0] for row in rows if row[1:2] == ["present"] and row[0] != "interp"]
