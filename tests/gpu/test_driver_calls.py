"""What a frame asks of CUDA's driver, seen by a fake one. Its kernels do nothing, so values come from the CPU."""

import os
import shutil
import subprocess
import sys
import textwrap

import pytest
from conftest import ROOT, SUMS, has_nvrtc

COMPILER = os.environ.get("CC", "cc")
pytestmark = pytest.mark.skipif(not (has_nvrtc() and shutil.which(COMPILER)), reason="needs NVRTC and a C compiler")

PRELUDE = """
import ctypes, os, numpy as np, isobit

DOUBLE = '''
input x: Rows<Float>;
node twice: kernel { input x: Rows<Float> <- x; output y: Rows<Float>; compute { sample(x) * 2.0 } }
output y <- twice.y;
output same <- x;'''

def count(name):
    return ctypes.c_int.in_dll(ctypes.CDLL("libcuda.so.1"), name).value

def put(values, port="Rows<Float>"):
    return isobit.Scene(source=f"input x: {port}; output y <- x;", backend="cpu", on_device=True).run(x=values)["y"]

def inside(array):
    address = array.__cuda_array_interface__["data"][0]
    return np.frombuffer((ctypes.c_char * (len(array) * array.dtype.itemsize)).from_address(address), array.dtype)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    source = ROOT / "tests/gpu/fake_cuda.c"
    subprocess.run([COMPILER, "-shared", "-fPIC", f"-I{ROOT}/src", source, "-o", folder / "libcuda.so.1"], check=True)
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))
    variables = os.environ | {"LD_LIBRARY_PATH": path, "ISOBIT_GPU": "1"}

    def run(script):
        words = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
        done = subprocess.run(words, env=variables, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr

    return run


def test_an_array_is_looked_up_once_for_as_long_as_it_is_set(run):
    run("""
        scene, x = isobit.Scene(source=DOUBLE, backend="cuda"), put(np.ones(64, "f4"))
        for given in {"x": x}, {}, {"x": x}:
            scene.run(**given)
        assert count("pointer_queries") == 1

        class Other:
            __dlpack__, __dlpack_device__ = x.__dlpack__, x.__dlpack_device__

        scene.run(x=Other())
        assert count("pointer_queries") == 2
    """)


def test_only_results_that_were_given_out_are_waited_for(run):
    run("""
        scene = isobit.Scene(source=DOUBLE, backend="cuda")
        scene.set(x=put(np.ones(64, "f4")))
        for _ in range(100):
            scene.run()
        assert count("device_waits") == 0
        for give_out in lambda y: y.__dlpack__(), lambda y: y.__cuda_array_interface__:
            before = count("device_waits")
            for _ in range(100):
                give_out(scene.run()["y"])
            assert count("device_waits") > before
    """)


@pytest.mark.parametrize(("port", "dtype"), [("Rows<Float>", "f4"), ("Rows<Double>", "f8")])
def test_a_frame_reads_its_input_afresh_and_changes_no_earlier_result(run, port, dtype):
    run(f"""
        scene, x = isobit.Scene(source=DOUBLE, backend="cpu"), put(np.ones(64, "{dtype}"), "{port}")
        scene.set(x=x)
        frames = []
        for value in range(40):
            inside(x)[:] = value
            frames.append(scene.run())
        for value, results in enumerate(frames):
            assert (inside(results["y"]) == 2 * value).all() and (np.asarray(results["same"]) == value).all()
    """)


@pytest.mark.parametrize(("length", "is_hasty"), [(4096, True), (1 << 20, False)])
def test_only_a_hasty_compiler_gets_overflow_tests_as_assembly(run, tmp_path, length, is_hasty):
    run(f"""
        os.environ["ISOBIT_DUMP"] = {str(tmp_path)!r}
        isobit.Scene(source={SUMS!r}, backend="cuda").run(x=np.zeros({length}, "i4"))
    """)
    assert any("= add_overflows(" in path.read_text() for path in tmp_path.glob("*.cuda")) == is_hasty
