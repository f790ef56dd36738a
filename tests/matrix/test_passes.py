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
