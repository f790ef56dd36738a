"""Runs the command line on a source under a cap on its address space, with an empty cache."""

import os
import resource
import subprocess
from pathlib import Path

import pytest

BINARY = Path(os.environ.get("ISOBIT", Path(__file__).parents[2] / "build" / "isobit")).resolve()


@pytest.fixture
def run(tmp_path):
    def run(name, text, *options, backend="cpu", megabytes=256, stack_megabytes=8, **variables):
        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)
            resource.setrlimit(resource.RLIMIT_STACK, (stack_megabytes << 20,) * 2)

        (tmp_path / name).write_text(text)
        command = [BINARY, "run", name, "--backend", backend, "--threads", "1", *options]
        environment = os.environ | {"ISOBIT_CACHE": str(tmp_path / "cache")} | variables
        done = subprocess.run(command, cwd=tmp_path, env=environment, preexec_fn=cap, capture_output=True, text=True)
        assert done.returncode == bool(done.stderr), done.stderr[:1000]
        return done.stdout + done.stderr

    return run
