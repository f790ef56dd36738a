"""Starts a peer's server and talks to it.

A server is stopped except while it answers, so that no idle thread pool spins beside a measurement. It has a process
group of its own: what it starts is stopped with it, and the kernel hangs the group up if this process dies.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent.parent
THREAD_POOLS = ("OMP", "MKL", "OPENBLAS", "NUMBA", "HL")
CACHE_VARIABLES = (
    "BENCH_CACHE",
    "ISOBIT_CACHE",
    "JAX_COMPILATION_CACHE_DIR",
    "NUMBA_CACHE_DIR",
    "TMPDIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "WARP_CACHE_PATH",
)
UNFAIR_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# Freed memory stays mapped, in huge pages, so a peer that allocates in every frame pays no page faults.
MALLOC_TUNING = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184:glibc.malloc.hugetlb=1"


@dataclass(frozen=True)
class Setting:
    suite: str
    threads: int
    cache: Path


def own_programs(peer: str) -> Path:
    """A peer from conda-forge has a prefix of its own inside the virtual environment; see install-peers."""
    return Path(sys.prefix, peer, "bin")


def environment(peer: str, setting: Setting) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name not in UNFAIR_VARIABLES}
    variables |= {f"{pool}_NUM_THREADS": str(setting.threads) for pool in THREAD_POOLS}
    variables |= dict.fromkeys(CACHE_VARIABLES, str(setting.cache))
    variables["GLIBC_TUNABLES"] = MALLOC_TUNING
    for name, folder in (("PATH", own_programs(peer)), ("PYTHONPATH", BENCH)):
        variables[name] = os.pathsep.join(filter(None, [variables.get(name), str(folder)]))
    return variables


class Host:
    def __init__(self, peer: str, setting: Setting) -> None:
        self.peer, self.setting = peer, setting
        loaded = self.start()
        self.version: str = loaded.get("version", "")
        self.missing: str | None = loaded.get("error")

    def start(self) -> Any:
        python = own_programs(self.peer) / "python"
        self.process = subprocess.Popen(
            [python if python.exists() else sys.executable, "-m", "harness.server", self.setting.suite, self.peer],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment(self.peer, self.setting),
            process_group=0,
        )
        return self.ask("load")

    def revive(self) -> None:
        """Lets a crash cost one result, not all that follow."""
        if self.process.poll() is not None:
            self.close()
            self.start()

    def ask(self, request: str, *arguments: str | float) -> Any:
        assert self.process.stdin and self.process.stdout
        self.send(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps([request, *arguments]), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            status = self.process.wait()
            return {"error": f"its process ended: {signal.strsignal(-status) if status < 0 else f'status {status}'}"}
        self.send(signal.SIGSTOP)
        return json.loads(answer)

    def send(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def close(self) -> None:
        self.send(signal.SIGKILL)
        self.process.communicate()
