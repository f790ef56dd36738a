"""Every language feature in every form of execution gives the interpreter's bits and failures on every back end.

It needs only the command line (ISOBIT), NumPy and pytest. ISOBIT_TEST_BACKENDS=cuda,opencl chooses the back ends,
and ISOBIT_TEST_SHARD=3/8 the third of eight parts, which share no run.
"""

import functools
import os
import re
from dataclasses import dataclass

import forms
import numpy as np
import pytest
from command import backends, isobit
from features import BATCHES, FIELD_FORMS, SEVERAL_OUTPUTS, STORED

ROWS = [(batch, each) for batch, all in (BATCHES | {"outputs": [*STORED, SEVERAL_OUTPUTS]}).items() for each in all]
FORMS = (*FIELD_FORMS, "grid")


def allows(form, feature):
    return bool(feature.grid) if form == "grid" else form in feature.forms


def cells(wanted):
    shard, shards = map(int, os.environ.get("ISOBIT_TEST_SHARD", "1/1").split("/"))
    batches = list(dict.fromkeys(batch for batch, _ in ROWS))
    return [
        pytest.param(batch, each, form, id=f"{each.name}-{form}")
        for batch, each in ROWS
        for form in FORMS
        if wanted(form, each) and (batches.index(batch) + FORMS.index(form)) % shards == shard - 1
    ]


def make_inputs():
    rng = np.random.default_rng(5)
    xs = (rng.standard_normal(forms.COUNT) * 4).astype("f4")
    odd = [0.0, -0.0, np.nan, np.inf, -np.inf, 1e-45, -1e-39, 3e38, 0.5, 1.5, 2.5, 1 + 2**-12, 2**31, 1e-20]
    xs[rng.choice(forms.COUNT, len(odd), replace=False)] = odd
    integers = rng.integers(-1000, 1001, forms.COUNT, "i4")
    integers[[3, 50, 51, 700]] = 0, 1, -1, 0
    return {
        "xs": xs,
        "is": integers,
        "plane": rng.standard_normal((29, 37)).astype("f4"),
        "halves": np.frombuffer(rng.bytes(2000), "f2"),
        "pixels": rng.integers(0, 256, (700, 3), "u1"),
        "shorts": np.frombuffer(rng.bytes(2000), "i2"),
        "nothing": np.zeros(0, "f4"),
    }


@dataclass
class Outcome:
    columns: dict  # by feature
    launches: list  # names and back ends, without the reruns that find the text of a failure
    message: str


class Bench:
    """A folder with the inputs, in which each batch runs once in each form on each back end."""

    def __init__(self, folder):
        self.folder, self.inputs, self.run = folder, [], functools.cache(self.run)
        for name, array in make_inputs().items():
            np.save(folder / f"{name}.npy", array)
            self.inputs += ["--in", f"{name}={name}.npy"]

    def write(self, name, batch, form, features):
        if form == "grid":
            (self.folder / f"{name}.ssp").write_text(forms.grid_module(features))
            text = forms.grid_scene(f"{name}.ssp", features)
        elif batch == "outputs":
            text = forms.output_scene(form, features)
        else:
            text = forms.batch_scene(form, features, walks_plane=batch == "position")
        (self.folder / f"{name}.esn").write_text(text)
        return re.findall(r"^output (\w+) <-", text, re.MULTILINE)

    def run(self, batch, form, backend, trap=0):
        name = f"{batch}-{form}"
        outputs = self.write(name, batch, form, [each for own, each in ROWS if own == batch and allows(form, each)])
        files = {output: f"{name}-{backend}-{trap}-{output}.npy" for output in outputs}
        options = [*self.inputs, "--backend", backend, "--param", f"trap={trap}", "--frames", "2", "--window", "64x48"]
        options += [f"--out={output}={file}" for output, file in files.items()]
        done = isobit("run", f"{name}.esn", *options, folder=self.folder, ISOBIT_GPU_TRACE="1")
        trace = re.compile(r"^isobit: (\S+) ran on (\w+)(.*)\n", re.MULTILINE)
        launches = [line[:2] for line in trace.findall(done.stderr) if not (trap and line[2].startswith(": rerun"))]
        outcome = Outcome({}, launches, trace.sub("", done.stderr))
        assert done.returncode == (1 if trap else 0), done.stderr
        for output, file in {} if trap else files.items():
            array = np.load(self.folder / file)
            outcome.columns |= {member: array[member] for member in array.dtype.names or ()} or {
                output.removesuffix("_out"): array
            }
        return outcome


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("matrix"))


def bits(array):
    return np.ascontiguousarray(array).view(f"u{array.itemsize}")


def assert_ran_on(backend, outcome):
    assert {where for _, where in outcome.launches} == {backend}, outcome.launches


def test_size():
    assert len(ROWS) >= 36 and len(FIELD_FORMS) == 7 and backends()


@pytest.mark.parametrize("backend", backends())
@pytest.mark.parametrize("batch, feature, form", cells(allows))
def test_cell(bench, batch, feature, form, backend):
    found, wanted = bench.run(batch, form, backend), bench.run(batch, form, "interp")
    assert_ran_on(backend, found)
    assert form != "fused" or all("+" in name for name, _ in found.launches), found.launches
    for name in [forms.column(feature)] + ["other"] * (feature is SEVERAL_OUTPUTS and form != "fused"):
        assert form == "reduce" or np.unique(bits(wanted.columns[name])).size > 1 or feature.name == "empty fields"
        np.testing.assert_array_equal(bits(found.columns[name]), bits(wanted.columns[name]))


@pytest.mark.parametrize("backend", backends())
@pytest.mark.parametrize("batch, feature, form", cells(lambda form, each: each.failure and allows(form, each)))
def test_failure(bench, batch, feature, form, backend):
    found, wanted = (bench.run(batch, form, where, trap=len(feature.name)) for where in (backend, "interp"))
    assert_ran_on(backend, found)
    assert feature.failure in wanted.message
    assert found.message == wanted.message


@pytest.mark.parametrize("batch, feature, form", cells(lambda form, each: form != "grid" and form not in each.forms))
def test_refusal(bench, batch, feature, form):
    bench.write("refused", batch, form, [feature])
    done = isobit("check", "refused.esn", folder=bench.folder)
    assert done.returncode == 1
    assert "error[E_MODE]" in done.stderr
