"""Runs the command line in a folder of each test's own."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

BINARY = Path(os.environ.get("ISOBIT", Path(__file__).parents[2] / "build" / "isobit")).resolve()


class Isobit:
    binary = BINARY

    def __call__(self, *arguments, status=0, text=True, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run([BINARY, *map(str, arguments)], text=text, timeout=120, **options)
        assert done.returncode == status, done.stderr
        return done

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([BINARY, *map(str, arguments)], text=True, **options)

    def refusal(self, *arguments, status=1, **options):
        return self(*arguments, status=status, **options).stderr

    def identity(self, port, declarations=""):
        """The start of a command that runs a scene whose output is its input, `x`."""
        Path("identity.esn").write_text(f"{declarations}\ninput x: {port};\noutput result <- x;\n")
        return "run", "identity.esn", "--backend", "interp"

    def read(self, file, port, declarations=""):
        """The file's contents, as a port of this type receives them."""
        self(*self.identity(port, declarations), "--in", f"x={file}", "--out", "received.npy")
        return np.load("received.npy")

    def refusal_to_read(self, file, port, declarations=""):
        message = self.refusal(*self.identity(port, declarations), "--in", f"x={file}")
        assert message.startswith(f"error: {file}: ")
        return message

    def write(self, array, port, file, *arguments, status=0):
        np.save("given.npy", array)
        return self(*self.identity(port), "--in", "x=given.npy", "--out", file, *arguments, status=status)


@pytest.fixture
def isobit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("ISOBIT_BACKEND", "ISOBIT_GPU_TRACE"):
        monkeypatch.delenv(name, raising=False)
    return Isobit()


@pytest.fixture
def counter(isobit):
    """A scene whose result is [n, n + 1] in its nth frame, from 1, and which fails when n is `stop`."""
    Path("counter.esn").write_text("""
        param stop: Int = -1;
        node start: Rows<Int> { domain = 2; }
        node step: kernel {
            input before: Rows<Int> <~ step.result from start.result;
            param last: Int = stop;
            output result: Rows<Int>;
            compute { let n = at(before, 0) + 1; n + element() + 0 / (n - last) }
        }
        output result <- step.result;
    """)
    return "counter.esn"


@pytest.fixture
def rng():
    return np.random.default_rng(7)
