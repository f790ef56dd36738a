"""Each transformation fires where its case says so. `isobit test` holds the same cases to their bits and failures.

After a `// run:`, `// explains: TEXT` is a text that `isobit explain` prints for it, and `// explains no: TEXT` is not.
"""

import re
import shlex
from pathlib import Path

import pytest
from command import backends, isobit

CASES = Path(__file__).parents[1] / "cases"
FOLDERS = {"cpu": "passes"} | {backend: "workgroups" for backend in backends() if backend != "cpu"}


def claims(backend, case):
    for check in case.read_text().split("// run:")[1:]:
        if found := re.findall(r"^// explains( no)?: (.*)", check, re.MULTILINE):
            arguments = check.splitlines()[0].strip()
            yield pytest.param(backend, case, arguments, found, id=f"{backend} {case.name} {arguments}")


def all_claims():
    for backend, folder in FOLDERS.items():
        for case in sorted((CASES / folder).iterdir()):
            yield from claims(backend, case)


@pytest.mark.parametrize("backend, case, arguments, claimed", list(all_claims()))
def test_explanation(backend, case, arguments, claimed):
    plan = isobit("explain", case, "--backend", backend, "--threads", "2", *shlex.split(arguments)).stdout
    assert "launch 1: " in plan
    for denied, text in claimed:
        assert (text in plan) != bool(denied), plan


# The plan only picks their launch; a later pass may still leave the loop as it is.
@pytest.mark.parametrize("backend", [backend for backend in FOLDERS if backend != "cpu"])
@pytest.mark.parametrize(
    "case, params, kernels", [("turned-rows.ssp", ["w=16", "short=0"], 2), ("shared-trips.esn", ["sources=131"], 1)]
)
def test_loops_go_through_workgroup_memory(backend, case, params, kernels, tmp_path):
    options = [word for param in params for word in ("--param", param)]
    ran = isobit("run", CASES / "workgroups" / case, "--backend", backend, *options, ISOBIT_DUMP=str(tmp_path))
    assert ran.returncode == 0, ran.stderr
    assert sum("SHARED u8 *s" in source.read_text() for source in tmp_path.glob(f"*.{backend}")) == kernels


@pytest.mark.parametrize("backend", [backend for backend in FOLDERS if backend != "cpu"])
def test_updates_are_loaded_ahead(backend, tmp_path):
    options = [word for param in ("n=70", "trips=300", "missing=0", "bad=-1") for word in ("--param", param)]
    case = CASES / "workgroups" / "updates-ahead.ssp"
    ran = isobit("run", case, "--backend", backend, *options, ISOBIT_DUMP=str(tmp_path))
    assert ran.returncode == 0, ran.stderr
    runs_of_loads = [
        stretch.count("*(GLOBAL f32 *)")
        for source in tmp_path.glob(f"*.{backend}")
        for stretch in re.split(r"^ *\*\(GLOBAL f32 \*\)", source.read_text(), flags=re.MULTILINE)
    ]
    assert 64 in runs_of_loads  # 32 trips of both slices, before any store
