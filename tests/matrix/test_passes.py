"""Each transformation fires where its case says so. `isobit test` holds the same cases to their bits and failures.

After a `// run:`, `// explains: TEXT` is a text that `isobit explain` prints for it, and `// explains no: TEXT` is not.
"""

import re
import shlex
from pathlib import Path

import pytest
from command import isobit

CASES = sorted((Path(__file__).parents[1] / "cases" / "passes").iterdir())


def claims(case):
    for check in case.read_text().split("// run:")[1:]:
        if found := re.findall(r"^// explains( no)?: (.*)", check, re.MULTILINE):
            arguments = check.splitlines()[0].strip()
            yield pytest.param(case, arguments, found, id=f"{case.name} {arguments}")


@pytest.mark.parametrize("case, arguments, claimed", [claim for case in CASES for claim in claims(case)])
def test_explanation(case, arguments, claimed):
    plan = isobit("explain", case, "--backend", "cpu", "--threads", "2", *shlex.split(arguments)).stdout
    assert "launch 1: " in plan
    for denied, text in claimed:
        assert (text in plan) != bool(denied), plan
