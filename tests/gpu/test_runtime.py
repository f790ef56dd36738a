"""Where work runs, what stays on the device, and what happens after a flag."""

import itertools
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import BINARY, GPUS, SUMS, TRACE, command

import isobit

KERNELS = """
kernel fn scale(a: F32, y: &mut [F32]) @grid(y.len, 64)
= y[gid] := a * y[gid]

kernel fn bump(by: I32, y: &mut [I32]) @grid(y.len, 64)
= y[gid] := y[gid] + by

kernel fn bump_twice(by: I32, y: &mut [I32]) @grid(y.len, 64)
= do
  y[gid] := y[gid] + by
  y[gid] := y[gid] + by

kernel fn widen(y: &mut [F64]) @grid(y.len, 64)
= y[gid] := y[gid] / 3.0

kernel fn mirror(y: &mut [F32]) @grid(y.len, 64)
= do
  t = shared[F32](8192)
  t[lid] := y[gid]
  barrier()
  y[gid] := t[63 - lid]
"""
KERNELS += (Path(__file__).parents[1] / "python/spin.ssp").read_text()

CHAIN = """
input x: Rows<Float>;
param gain: Float = 0.5;
param divisor: Int = 1;
node scaled: kernel {
    input x: Rows<Float> <- x;
    param gain: Float = gain;
    param divisor: Int = divisor;
    output result: Rows<Float>;
    compute { sample(x) * gain + float(0 / (divisor + element())) }
}
output scaled <- scaled.result;
"""

MIXED = """
param n: Int = 1000;
node first: kernel { domain = n; param n: Int = n; output result: Rows<Float>; compute { float(element()) } }
node wide: kernel {
    input x: Rows<Float> <- first.result;
    output result: Rows<Float>;
    compute over x { sample(x) }
    merge(a, b) { float(double(a) / 3.0d + double(b)) }
}
node last: kernel {
    input x: Rows<Float> <- first.result;
    input total: Rows<Float> <- wide.result;
    domain = n;
    param n: Int = n;
    output result: Rows<Float>;
    compute { sample(x) + at(total, 0) }
}
output result <- last.result;
"""

# Its estimate of work is high, though each element stops at once.
HEAVY = """
param n: Int = 1000000;
param trips: Int = 2000000;
node heavy: kernel {
    domain = n;
    param n: Int = n;
    param trips: Int = trips;
    output result: Rows<Float>;
    compute { if element() == 7 { loop trips with a = 1.0 { a * 0.5 + 1.0 } } else { 0.0 } }
}
output result <- heavy.result;
"""


@pytest.fixture
def run(tmp_path):
    """Runs a program, and gives its output, its messages and its launches."""

    def run(name, text, *arguments, status=0, **variables):
        (tmp_path / name).write_text(text)
        done = command("run", tmp_path / name, *arguments, status=status, ISOBIT_GPU_TRACE="1", **variables)
        return done.stdout, TRACE.sub("", done.stderr), TRACE.findall(done.stderr)

    return run


def script(*lines):
    return KERNELS + "\nfn main() ! dev, log\n= do\n" + "".join(f"  {line}\n" for line in lines)


def test_hidden_gpus_are_missing_and_naming_one_is_an_error(run):
    assert command("devices", ISOBIT_GPU="0").stdout.count("missing  ISOBIT_GPU=0 hides it") == 2
    _, message, launches = run("a.esn", MIXED, "--backend", "opencl", status=1, ISOBIT_GPU="0")
    assert message == "error: the back end `opencl` is missing: ISOBIT_GPU=0 hides it\n" and not launches


def test_borrowed_memory_is_read_afresh_and_results_stay(gpu):
    scene, x = isobit.Scene(source=CHAIN, backend=gpu), np.arange(1000, dtype="f4")
    first = scene.run(x=x)["scaled"]
    x += 2
    np.testing.assert_array_equal(scene.run()["scaled"], x / 2)
    np.testing.assert_array_equal(first, x / 2 - 1)


def test_a_failed_frame_has_the_cpus_text_and_the_next_works(gpu):
    messages = set()
    for backend in gpu, "interp":
        scene = isobit.Scene(source=CHAIN, backend=backend)
        with pytest.raises(isobit.RunError, match="element 700") as failure:
            scene.run(x=np.ones(1000, "f4"), divisor=-700)
        messages.add(str(failure.value))
        assert (scene.run(divisor=1)["scaled"] == 0.5).all()
    assert len(messages) == 1


@pytest.mark.parametrize("kernel, rerun", [("bump", "interp"), ("bump_twice", "cpu")])
def test_a_queued_trap_is_the_first_and_later_launches_do_not_run(run, gpu, kernel, rerun):
    text = script(
        "y = dev_i32((0..5000).map(i => if i == 777 or i == 4000 then 2147483600 else i))",
        "for i in 0..300",
        "  bump(0, &mut y)",
        f"{kernel}({48 if kernel == 'bump' else 24}, &mut y)",
        "bump(2147483647, &mut y)",
        'log("queued")',
        'log("{y.to_list[0]}")',
    )
    output, message, launches = run("a.ssp", text, "--backend", gpu, status=1)
    assert (output, message) == run("a.ssp", text, "--backend", "interp", status=1)[:2]
    assert "thread 777" in message and output == "queued\n"
    assert [(name, where) for name, where, _ in launches if where != gpu] == [(kernel, rerun)]


def test_a_launch_works_after_a_trap(gpu):
    kernels = isobit.load(source=KERNELS, backend=gpu)
    for kernel in kernels.bump, kernels.bump_twice:
        with pytest.raises(isobit.RunError, match="thread 1"):
            kernel(2, np.array([0, 2**31 - 1], "i4"))
        y = np.arange(3, dtype="i4")
        kernels.bump(1, y)
        assert y.tolist() == [1, 2, 3]


@pytest.mark.parametrize("gain, reruns", [("0.5", 0), ("1e-37", 1)])
def test_a_scene_is_exact_on_a_device_that_flushes(run, tmp_path, gpu, gain, reruns):
    np.save(tmp_path / "x.npy", np.linspace(0, 1, 999, dtype="f4"))
    options = "--in", f"x={tmp_path}/x.npy", "--param", f"gain={gain}", "--digest", "--backend"
    output, _, launches = run("a.esn", CHAIN, *options, gpu, ISOBIT_GPU_LACKS="subnormals")
    assert output == run("a.esn", CHAIN, *options, "interp")[0]
    assert launches == [("scaled", gpu, "")] + [("scaled", "cpu", "rerun after a flag")] * reruns


def test_a_buffer_is_restored_before_its_rerun(run, gpu):
    launches = [f"scale({a}, &mut y)" for a in ("2.0", "1e-30", "1e30")]
    text = script("y = dev_f32([1e-10, 1.0, 3.0])", *launches, 'log("{y.to_list}")')
    output, _, launches = run("a.ssp", text, "--backend", gpu, ISOBIT_GPU_LACKS="subnormals")
    assert output == run("a.ssp", text, "--backend", "interp")[0]
    assert [where for _, where, _ in launches] == [gpu, gpu, "cpu", gpu, "cpu"]


def test_a_node_with_doubles_is_left_to_the_cpu(run, tmp_path, gpu):
    output, _, launches = run("a.esn", MIXED, "--digest", "--backend", gpu, ISOBIT_GPU_LACKS="doubles")
    assert output == run("a.esn", MIXED, "--digest", "--backend", "interp")[0]
    assert launches == [("first", gpu, ""), ("wide", "cpu", "the device has no doubles"), ("last", gpu, "")]
    explained = command("explain", tmp_path / "a.esn", "--backend", gpu, ISOBIT_GPU_LACKS="doubles").stdout
    assert "why there: the device has no doubles" in explained
    _, message, _ = run("a.esn", MIXED, "--backend", gpu, status=1, ISOBIT_GPU_LACKS="doubles", ISOBIT_GPU="only")
    assert "wide cannot run on" in message and "no doubles" in message


def test_a_scatter_to_stored_ranks_needs_no_atomics(gpu):
    scene = Path(__file__).parents[1] / "cases" / "passes" / "sort-stored-ranks.esn"
    assert "values are simply stored" in command("explain", scene, "--backend", gpu, "--param", "n=600").stdout


def test_kernels_that_the_least_device_lacks_room_for_are_left_to_the_cpu(run, gpu):
    launches = "scale(2.0, &mut y)", "mirror(&mut y)", "widen(&mut z)", "scale(2.0, &mut y)"
    text = script(
        "y = dev_f32([1.0, 2.0] + (0..62).map(i => 0.0))",
        "z = dev_f64([1.0])",
        *launches,
        'log("{y.to_list} {z.to_list}")',
    )
    output, _, launches = run("a.ssp", text, "--backend", gpu, ISOBIT_GPU_LACKS="all")
    assert output == run("a.ssp", text, "--backend", "interp")[0]
    assert [where for _, where, _ in launches[-4:]] == [gpu, "cpu", "cpu", gpu]
    assert "workgroup memory" in launches[-3][2] and "doubles" in launches[-2][2]


def test_memory_that_runs_out_is_an_error_and_the_next_frame_works(gpu, monkeypatch):
    monkeypatch.setenv("ISOBIT_GPU_MEMORY", "1")
    scene = isobit.Scene(source=CHAIN, backend=gpu)
    with pytest.raises(isobit.OutOfMemoryError, match=f"{gpu} cannot allocate 800000 bytes on .*out of memory"):
        scene.run(x=np.ones(200_000, "f4"))
    for count in range(100_000, 120_000, 100):  # and nothing leaks
        assert scene.run(x=np.ones(count, "f4"))["scaled"].sum() == count / 2
        with pytest.raises(isobit.RunError):
            scene.run(divisor=0)
        scene.set(divisor=1)


@pytest.mark.skipif(not GPUS, reason="needs a GPU or PoCL")
def test_auto_moves_only_work_that_repays_it(run):
    def places(*options, **variables):
        return [launch[1:] for launch in run("a.esn", HEAVY, "--backend", "auto", *options, **variables)[2]]

    assert places(ISOBIT_GPU="any") == [(GPUS[0], "")]
    assert places("--param", "trips=1", "--param", "n=100", ISOBIT_GPU="any") == [("cpu", "")]
    assert places(ISOBIT_GPU="0") == [("cpu", "")]
    assert places(ISOBIT_GPU="any", ISOBIT_GPU_MEMORY="1") == [("cpu", "the GPU is out of memory")]
    if GPUS == ["opencl"] and "emulated" in command("devices").stdout:
        assert places() == [("cpu", "")]


def test_a_small_job_loads_no_driver(run):
    _, loaded, _ = run("a.esn", MIXED, "--backend", "auto", "--frames", "20", ISOBIT_GPU="any", LD_DEBUG="files")
    assert "libc.so" in loaded and "libcuda" not in loaded and "libOpenCL" not in loaded


def test_cancel_stops_a_kernel_and_the_next_works(gpu):
    kernels, y = isobit.load(source=KERNELS, backend=gpu), np.zeros(1, "f4")
    for _ in range(2):  # the second time, nothing has to be compiled first
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(kernels.spin, 2**62, y)
            while not threading.Event().wait(0.2) and not running.done():
                kernels.cancel()
        assert isinstance(running.exception(), isobit.Cancelled)
    y[0] = 0
    kernels.spin(1, y)
    assert y[0] == 1


def test_an_interrupt_ends_the_command(tmp_path, gpu):
    (tmp_path / "a.ssp").write_text(script("y = dev_f32([0.0])", "spin(4000000000000000000, &mut y)"))
    words, environment = (
        [BINARY, "run", tmp_path / "a.ssp", "--backend", gpu],
        os.environ | {"ISOBIT_GPU_TRACE": "1", "ISOBIT_GPU": "only"},
    )
    with subprocess.Popen(words, env=environment, stderr=subprocess.PIPE, text=True) as process:
        assert "spin ran on" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT and process.stderr.read() == "interrupted\n"


def test_threads_give_the_serial_results(gpu):
    def work(n):
        scene = isobit.Scene(source=CHAIN, backend=gpu)
        return sum(scene.run(x=np.full(3000, n, "f4"), gain=gain)["scaled"].sum() for gain in range(20))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [n * 3000 * 190 for n in range(4)]


SWEEPS = """
param side: Int;
node start: kernel { output result: Grid<Float>; domain = vec2(side, side); compute { float(element() % 97) } }
node swept: kernel {
    input u: Grid<Float> <- start.result;
    output result: Grid<Float>;
    times = 60;
    carry u <- result;
    compute { at(u, icoord() + ivec2(1, 0)) * 0.5 + at(u, icoord() - ivec2(0, 1)) * 0.25 + float(pass()) }
}
output result <- swept.result;
"""


@pytest.mark.parametrize(("side", "most_launches"), [(40, 1), (400, 8)])
def test_passes_share_their_code(gpu, run, tmp_path, side, most_launches):
    options = "--digest", f"--param=side={side}", "--backend"
    output, _, launches = run("a.esn", SWEEPS, *options, gpu, ISOBIT_DUMP=str(tmp_path))
    assert output == run("a.esn", SWEEPS, *options, "interp")[0]
    assert len(launches) <= most_launches and len(list(tmp_path.glob(f"*.{gpu}"))) <= min(most_launches, 4)


def test_a_lone_workgroup_finds_the_sums_that_overflow(gpu):
    scene, reference = (isobit.Scene(source=SUMS, backend=backend) for backend in (gpu, "interp"))
    for pair in itertools.product([-(2**31), -(2**30) - 1, -(2**30), -1, 0, 1, 2**30 - 1, 2**30, 2**31 - 1], repeat=2):
        x = np.array([0, *pair, 0], "i4")
        if -(2**31) <= sum(pair) < 2**31:
            np.testing.assert_equal(scene.run(x=x), reference.run(x=x))
        else:
            with pytest.raises(isobit.RunError, match="integer overflow"):
                scene.run(x=x)


def test_async_nodes_take_new_memory_at_the_same_time(gpu):
    node = """
        node n{0}: kernel {{
            input x: Rows<Int> <- x; output result: Rows<Int>; async = true; domain = count(x) * {0};
            compute {{ loop 200 with total = 0 {{ total + at(x, element() + index()) }} }}
        }}
        output out{0} <- n{0}.result;"""
    source = "input x: Rows<Int>;" + "".join(map(node.format, range(1, 7)))
    for _ in range(5):
        scene = isobit.Scene(source=source, backend=gpu)
        for power in range(20):
            outputs = scene.run(x=np.ones(int(100 * 1.3**power), "i4"))
            assert all((values == 200).all() for values in outputs.values())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_is_told_to_use_the_cpu(gpu):
    scene, x = isobit.Scene(source=CHAIN, backend=gpu), np.ones(10, "f4")
    scene.run(x=x)
    if not (child := os.fork()):
        status = 1
        try:
            with pytest.raises(isobit.Error, match="forked process"):
                scene.run()
            del scene
            status = int(isobit.Scene(source=CHAIN).run(x=x)["scaled"].sum() != 5)
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


def test_params_too_many_for_arguments_go_through_memory(gpu):
    source = """
        param table: [Int; 2000] = [0; 2000];
        node pick: kernel {
            domain = 2000;
            param table: [Int; 2000] = table;
            output result: Rows<Int>;
            compute { table[1999 - element()] }
        }
        output result <- pick.result;"""
    table = np.arange(2000, dtype="i4") * 3
    np.testing.assert_array_equal(isobit.Scene(source=source, backend=gpu).run(table=table)["result"], table[::-1])


def test_one_workgroup_and_several_give_the_same_as_sizes_change(gpu):
    source = """
        input x: Rows<Int>;
        input bins: Rows<Int>;
        node tally: kernel {
            input x: Rows<Int> <- x;
            input bins: Rows<Int> <- bins;
            output result: Rows<Int>;
            struct Vote { bin: Int; weight: Int; }
            scatter over x into bins with sum { Vote { bin: element() % 1100, weight: sample(x) } }
        }
        node total: kernel {
            input x: Rows<Int> <- x;
            output result: Rows<Int>;
            compute over x { sample(x) }
            merge(a, b) { a / 2 - b / 3 }
        }
        output bins <- tally.result;
        output total <- total.result;"""
    scene, reference = (isobit.Scene(source=source, backend=backend) for backend in (gpu, "interp"))
    for count, cells in (1, 1), (2048, 1024), (2049, 7), (4097, 1025), (8192, 1024), (8193, 300), (100, 5):
        given = {"x": np.random.default_rng(count).integers(1, 1 << 20, count, "i4"), "bins": np.ones(cells, "i4")}
        np.testing.assert_equal(scene.run(**given), reference.run(**given))
        with pytest.raises(isobit.RunError, match="integer overflow"):
            scene.run(bins=np.full(cells, 2**31 - 1, "i4"))
