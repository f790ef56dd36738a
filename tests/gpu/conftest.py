"""The GPU back ends present, and the command line. These tests need only a build, NumPy and pytest."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("ISOBIT", ROOT / "build" / "isobit")).resolve()
TRACE = re.compile(r"^isobit: (\S+) ran on (\w+)(?:: (.*))?\n", re.MULTILINE)

# One workgroup runs it, if the input is short.
SUMS = """
input x: Rows<Int>;
node sums: kernel {
    input u: Rows<Int> <- x;
    output result: Rows<Int>;
    times = 3;
    carry u <- result;
    compute { (sample(u) + at(u, element() + 1)) >> 1 }
}
output result <- sums.result;
"""


def command(*arguments, status=0, **variables):
    done = subprocess.run(
        [BINARY, *map(str, arguments)], env=os.environ | variables, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def has_nvrtc():
    try:
        return bool(ctypes.CDLL("libnvrtc.so.13"))
    except OSError:
        return False


def present():
    rows = [line.split() for line in command("devices").stdout.splitlines()]
    return [row[0] for row in rows if row[0] in ("cuda", "opencl") and row[1] == "present"]


GPUS = present()


@pytest.fixture(params=GPUS)
def gpu(request):
    return request.param
