"""Writes the inputs from which each parser's fuzzer starts, into FOLDER/PARSER."""

import io
import sys
from pathlib import Path

import numpy as np

TESTS = Path(__file__).parents[1]
PARAMS = [
    "-12", "0x7F", "1.5e-3", "true", "vec2(1, 0.5)", "[true, 1 < 2]", "Hit { t: sqrt(2.0), id: 3 }", '"a\\n"',
    '(false, ["a", "b"])'
]  # fmt: skip
ARRAYS = [
    np.arange(3, dtype="<i4"),
    np.ones((2, 3, 2), ">f8", order="F"),
    np.ones(2, np.dtype([("t", "<f2"), ("id", "i8")], align=True)),
    np.ones(1, [("nested", [("pair", "u1", (2,))])]),
]


def files(pattern):
    return [path.read_bytes() for path in sorted(TESTS.glob(pattern))]


def npy(array, version):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, (version, 0))
    return file.getvalue()


SEEDS = {
    "field": files("cases/**/*.esn") + files("cases/**/*.ent"),
    "grid": files("cases/**/*.ssp"),
    "npy": [npy(array, version) for array in ARRAYS for version in (1, 2, 3)],
    "state": files("state/*.state"),
    "param": [text.encode() for text in PARAMS],
}

for parser, seeds in SEEDS.items():
    folder = Path(sys.argv[1], parser)
    folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds):
        (folder / f"seed-{index}").write_bytes(seed)
