"""The benchmark's verdicts and scores, and isobit's results on every suite at the small size. Nothing is timed."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

BENCH = Path(__file__).resolve().parents[2] / "bench"
sys.path.insert(0, str(BENCH))

from harness import report, rounds  # noqa: E402
from harness.host import Host, Setting  # noqa: E402
from harness.suite import load_suite  # noqa: E402
from harness.verdict import Tolerance, judge  # noqa: E402


def check_only(folder, suite, *options, **variables):
    path = folder / "run.json"
    command = [sys.executable, BENCH / "run.py", suite, "--sizes", "small", "--rounds", "0", "--json", path, *options]
    ended = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    return ended, json.loads(path.read_text())


@pytest.mark.parametrize("suite", ["workloads", "programs"])
def test_isobit_and_c_are_right(tmp_path, suite):
    ended, run = check_only(tmp_path, suite, "--peers", "isobit", "c")
    assert ended.returncode == 0, ended.stdout
    assert list(run["workloads"]) == list(load_suite(suite).programs)
    for rows in run["workloads"].values():
        assert {rows["small"][peer]["verdict"] for peer in ("isobit", "c")} <= {"exact", "close"}


def test_the_algorithms_are_right(tmp_path):
    ended, run = check_only(tmp_path, "algorithms")
    assert ended.returncode == 0, ended.stdout
    assert all(rows["small"]["isobit"]["verdict"] in ("exact", "close") for rows in run["workloads"].values())


def test_a_missing_peer_is_named_and_skipped(tmp_path):
    (tmp_path / "numba.py").write_text("raise ImportError('not here')")
    ended, run = check_only(tmp_path, "workloads", "--only", "saxpy", "--peers", "numba", "c", PYTHONPATH=str(tmp_path))
    assert ended.returncode == 0
    assert "numba did not run: ImportError: not here" in ended.stdout
    assert list(run["workloads"]["saxpy"]["small"]) == ["c"]


@pytest.mark.parametrize("peer", ["warp", "taichi"])
def test_a_gpu_peer_without_its_package_is_missing(tmp_path, monkeypatch, peer):
    (tmp_path / f"{peer}.py").write_text(f"raise ImportError('no {peer}')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    host = Host(peer, Setting("gpu", 1, tmp_path))
    host.close()
    assert host.missing == f"ImportError: no {peer}"


def test_a_wrong_result_gets_no_time(tmp_path):
    np.savez(tmp_path / "saxpy-small.npz", np.zeros(4096, np.float32))
    ended, run = check_only(
        tmp_path, "workloads", "--only", "saxpy", "--peers", "c", "--cache", tmp_path, "--rounds", "1"
    )
    assert ended.returncode == 1
    assert "c, saxpy, small size: wrong: 4096 of 4096 values off" in ended.stdout
    assert list(run["workloads"]["saxpy"]["small"]["c"]) == ["verdict"]


def test_a_crash_costs_one_result(tmp_path):
    host = Host("c", Setting("workloads", 1, tmp_path))
    try:
        host.send(signal.SIGKILL)
        assert host.ask("prepare", "saxpy", "small") == {"error": "its process ended: Killed"}
        assert rounds.checked(host, "life", "small") == {"verdict": "exact"}
    finally:
        host.close()


@pytest.mark.parametrize(
    ("found", "tolerance", "verdict"),
    [
        ([0.0, 1000], None, "exact"),
        ([-0.0, 1000], None, "wrong bits"),
        ([0.0], None, "wrong shape"),
        ([0.009, 1009], Tolerance(0.01), "close"),
        ([0.0, 1020], Tolerance(0.01), "wrong: 1 of 2 values off, by up to 0.02"),
        ([0.0, 1020], Tolerance(0.01, 0.5), "close"),
        ([np.nan, 1000], Tolerance(0.01), "wrong: 1 of 2 values off, by up to nan"),
    ],
)
def test_verdicts(found, tolerance, verdict):
    assert judge((np.float32(found),), (np.float32([0, 1000]),), tolerance) == verdict


def test_ratios_are_against_the_fastest_peer_and_not_the_floor():
    def row(**milliseconds):
        return {"cpu": {peer: {"verdict": "close", "seconds": time / 1e3} for peer, time in milliseconds.items()}}

    run = {
        "suite": "workloads",
        "processor": "",
        "threads": 2,
        "versions": dict.fromkeys(["isobit", "numba", "c", "floor"], ""),
        "missing": {},
        "workloads": {"life": row(isobit=2, numba=4, c=6, floor=1), "fft": row(isobit=1, numba=9, c=8, floor=1)},
        "cold": {"raymarch": {"command line": {"empty": 0.09, "cached": 0.03}}},
        "machine": {},
    }
    lines = [" ".join(line.split()) for line in report.markdown(run).splitlines()]
    assert "| life | 2.00 | 4.00 | 6.00 | 1.00 | 2.00x | missed 4x |" in lines
    assert "| fft | 1.00 | 9.00 | 8.00 | 1.00 | 8.00x | 1.6x |" in lines
    assert "| the fastest peer of each row at the full size | 2 | 4.00x | 1.5x |" in lines
    assert "| numba at the full size | 2 | 4.24x | 3x |" in lines
    assert "| raymarch | 90.0 / 30.0 | missed 100 / 25 |" in lines
