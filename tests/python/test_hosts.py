"""What a host program may do to the library: set a locale, share its cache, sweep a param, and run for a long time."""

import os
import subprocess

import pytest

PI = """
param given: Double;
node n: kernel {
    param given: Double = given;
    output result: Rows<DVec3>;
    domain = 1;
    compute { dvec3(3.141592653589793d, 1.5707963267948966d * 2.0, given) }
}
output result <- n.result;
"""
PI_KERNEL = """
kernel fn pi(given: F64, y: &mut [F64]) @grid(3, 1)
= y[gid] := if gid == 0 then 3.141592653589793 else if gid == 1 then 1.5707963267948966 * 2.0 else given
"""
BACKENDS = os.environ.get("ISOBIT_TEST_BACKENDS", "cpu,opencl").split(",")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ISOBIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("backend", ["interp", *BACKENDS])
def test_pi_keeps_its_bits_under_a_decimal_comma(run_python, tmp_path, monkeypatch, cache, backend):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "comma"], check=True)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    script = f"""
        import locale, math
        import numpy as np
        import isobit
        locale.setlocale(locale.LC_ALL, "comma")
        scene, y = isobit.Scene(source={PI!r}, backend={backend!r}), np.zeros(3)
        isobit.load(source={PI_KERNEL!r}, backend={backend!r}).pi(math.pi, y)
        results = [y, *(scene.run(given=given)["result"][0] for given in (math.pi, "3.141592653589793"))]
        print(locale.localeconv()["decimal_point"], *np.concatenate(results).view(np.uint64))"""
    assert run_python(script).split() == [",", *[str(0x400921FB54442D18)] * 9]


def test_eight_processes_share_a_cache_and_see_an_edit_to_a_used_file(tmp_path, cache):
    (tmp_path / "main.esn").write_text(
        'use "factor.ent"; output r <- n.r;'
        "node n: kernel { output r: Rows<Int>; domain = 3; compute { element() * factor() } }"
    )
    command = [os.environ["ISOBIT"], "run", tmp_path / "main.esn", "--backend", "cpu", "--print", "r"]
    for factor in 2, 3:
        (tmp_path / "factor.ent").write_text(f"fn factor() -> Int {{ {factor} }}")
        os.utime(tmp_path / "factor.ent", (0, 0))
        children = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(8)]
        assert [child.communicate()[0] for child in children] == [f"r = [0, {factor}, {2 * factor}]\n"] * 8
    assert sum(path.is_file() for path in cache.rglob("*")) == 2


def test_a_thousand_float_arguments_compile_nothing_new(run_python, cache):
    script = """
        import numpy as np
        import isobit
        scene, kernels = isobit.Scene(source=GAIN, backend="cpu"), isobit.load(source=KERNELS, backend="cpu")
        x, y = np.ones(8, np.float32), np.zeros(8, np.float32)
        for value in range(1000):
            kernels.saxpy(value, x, y)
            assert scene.run(photo=x.reshape(2, 2, 2), gain=value)["result"].max() == value + 1
        print(y[0])"""
    assert run_python(script) == "499500.0"
    assert sum(path.is_file() for path in cache.rglob("*")) == 2


@pytest.mark.parametrize("backend", BACKENDS)
def test_code_and_device_memory_stay_flat(run_python, backend):
    """A GPU that is emulated takes long to load a kernel, and its memory is the host's."""
    script = f"""
        import isobit

        def measure(rounds):
            failures = 0
            for turn in range(rounds):
                try:
                    isobit.Scene(source=SOURCE, backend={backend!r}).run(divisor=turn % 2)
                except isobit.RunError:
                    failures += 1
            with open("/proc/self/statm") as sizes:
                return int(sizes.read().split()[1]), failures

        SOURCE = '''param divisor: Int;
            node n: kernel {{ output r: Rows<Int>; domain = 20000; compute {{ 7 / divisor }} }}
            output r <- n.r;'''
        rounds = {10_000 if backend == "cpu" else 200}
        (before, _), (after, failures) = measure(rounds // 10), measure(rounds)
        print(after - before < 500, 2 * failures == rounds)"""
    assert run_python(script) == "True True"
