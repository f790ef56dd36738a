"""Usage, and what run, check, bench, explain, verify and devices print."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

SCRIPT = """
kernel fn share(y: &mut [Int], parts: Int) @grid(y.len, 4)
= y[gid] := 12 / parts

fn main(parts: Int) ! dev, log, io
= do
  var y = [0, 0]
  log("before")
  eprint("aside")
  share(&mut y, parts)
  log("{y}")
"""


@pytest.fixture
def script(isobit):
    Path("share.ssp").write_text(SCRIPT)
    return "share.ssp"


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("", "Usage"),
        ("jump", "unknown command `jump`"),
        ("run", "needs a file"),
        ("run a.esn b.esn", "one file"),
        ("devices a.esn", "no file"),
        ("run a.esn --frame 2", "unknown option `--frame`"),
        ("run a.esn --frames", "--frames needs"),
        ("run a.esn --frames 0", "not `0`"),
        ("run a.esn --frames 99999999999999999999", "--frames needs"),
        ("run a.esn --threads=2x", "not `2x`"),
        ("run a.esn --fps nan", "--fps needs"),
        ("run a.esn --rate -1", "--rate needs"),
        ("run a.esn --window 640", "640x480"),
        ("run a.esn --backend fast", "auto, interp, cpu"),
        ("run a.esn --in photo.png", "NAME=FILE"),
        ("run a.esn --in a=x --in a=y", "twice"),
        ("run a.esn --param gain=", "NAME=VALUE"),
        ("run a.esn --digest=yes", "no value"),
        ("run a.esn --json", "`run` does not take --json"),
        ("verify a.esn --realtime", "does not take"),
        ("run a.ssp --frames 2", "is a script"),
    ],
)
def test_bad_usage(isobit, arguments, message):
    done = isobit(*arguments.split(), status=2)
    assert message in done.stderr and not done.stdout


def test_help_and_version(isobit):
    assert re.fullmatch(r"isobit \d+\.\d+\.\d+\n", isobit("--version").stdout)
    overview = isobit("--help").stdout
    for command in ("run", "check", "test", "bench", "explain", "verify", "devices"):
        assert f"\n  {command} " in overview
        assert ("--json" in isobit(command, "--help").stdout) == (command == "bench")
    assert isobit("help", "run").stdout == isobit("run", "--help").stdout
    assert isobit("help", "help").stdout == overview


def test_a_misspelt_wish_to_hide_gpus_is_refused(isobit, counter, monkeypatch):
    monkeypatch.setenv("ISOBIT_GPU", "off")
    assert "ISOBIT_GPU is `off`, but must be 0" in isobit.refusal("run", counter)


def test_every_option_is_documented(isobit):
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text()
    assert [option for option in re.findall(r"--[a-z-]+", isobit("--help").stdout) if option not in page] == []


def test_media_libraries_are_not_needed_to_start(isobit):
    assert not re.search("png|jpeg|exif|sndfile|nettle", subprocess.check_output(["ldd", isobit.binary], text=True))


@pytest.mark.parametrize(
    "port, values, line",
    [
        ("Grid<Float>", [[1, 2, 6.5], [0, 0, -0.5]], "3 x 2, Grid<Float>, min -0.5, max 6.5, mean 1.5"),
        ("Rows<IVec2>", [[1, 2**31 - 1]], "1, Rows<IVec2>, min 1, max 2147483647, mean 1.073742e+09"),
        ("Rows<Float>", [np.nan, 2], "2, Rows<Float>, min 2.0, max 2.0, mean 2.0, 1 NaN"),
        ("Rows<Float as unorm8>", [0, 255], "2, Rows<Float as unorm8>, min 0.0, max 1.0, mean 0.5"),
        ("Rows<Float>", [], "0, Rows<Float>"),
    ],
)
def test_summary(isobit, port, values, line):
    np.save("a.npy", values)
    assert isobit(*isobit.identity(port), "--in", "x=a.npy").stdout == f"result: {line}\n"


def test_prints_come_after_each_frame_in_order(isobit, counter):
    done = isobit("run", "--print=start.result", "--frames=2", "--print", "result", "--", counter)
    assert done.stdout == "start.result = [0, 0]\nresult = [1, 2]\nstart.result = [0, 0]\nresult = [2, 3]\n"


def test_missing_files_and_inputs(isobit):
    assert "absent.esn" in isobit.refusal("run", "absent.esn")
    assert "--in x=FILE" in isobit.refusal(*isobit.identity("Image"))
    assert "No such file" in isobit.refusal_to_read("absent.png", "Image")
    assert "Is a directory" in isobit.refusal_to_read(".", "Image")


def test_a_bare_out_needs_one_output(isobit):
    Path("two.esn").write_text("node n: Rows<Int> { domain = 1; } output a <- n.result; output b <- n.result;")
    assert "--out a=x.npy" in isobit.refusal("run", "two.esn", "--out", "x.npy")


@pytest.mark.parametrize("param", ["stop=1.5", "stop=1 +", "stp=1"])
def test_bad_params(isobit, counter, param):
    assert param.partition("=")[0] in isobit.refusal("run", counter, "--param", param)


def test_a_trap_keeps_the_log_before_it(isobit, script):
    done = isobit("run", script, "--param", "parts=4")
    assert (done.stdout, done.stderr) == ("before\n[3, 3]\n", "aside\n")
    merged = isobit("run", script, "--param", "parts=0", status=1, stderr=subprocess.STDOUT).stdout
    assert merged.startswith("before\naside\nruntime error: division by zero\n")


def test_check_goes_through_every_file(isobit, counter, script):
    done = isobit("check", counter, script)
    assert done.stdout + done.stderr == ""
    Path("a.esn").write_text("output result <- nothing.result;")
    Path("b.ssp").write_text("fn main(")
    message = isobit.refusal("check", "a.esn", "absent.ent", "b.ssp", counter)
    assert re.search(r"a\.esn:1:.*absent\.ent.*b\.ssp:1:", message, re.DOTALL)


def test_bench_figures(isobit, counter):
    figures = json.loads(isobit("bench", counter, "--json", "--frames", 7, "--param", "stop=8").stdout)
    assert figures["frames"] == 7
    assert 0 < figures["min_ms"] <= figures["median_ms"] <= figures["max_ms"]
    assert sum(row["per_frame"] for row in figures["launches"] if "step" in row["name"]) == pytest.approx(1, 1e-4)


def test_bench_gives_the_results_of_run(isobit, counter):
    lines = isobit("bench", counter, "--print", "result").stdout.splitlines()
    assert lines[0].startswith("median ") and "step" in lines[-2] and lines[-1] == "result = [1, 2]"


def test_bench_silences_a_script(isobit, script):
    done = isobit("bench", script, "--param", "parts=1", "--json", "--frames", 2)
    assert [row["name"] for row in json.loads(done.stdout)["launches"]] == ["share"]
    assert done.stderr == ""


def test_explain(isobit, counter, script):
    plan = isobit("explain", counter, "--frames", 3, "--backend", "interp").stdout
    assert re.search(r"^launch \d: step, on interp, 3 times, keeps 8 B$", plan, re.MULTILINE)
    assert isobit("explain", script, "--param", "parts=1").stdout.startswith("launch 1: share, on ")


def test_verify_agrees(isobit, counter, script):
    assert "cpu agrees with interp on 3 frames\n" in isobit("verify", counter, "--frames", 3).stdout
    assert "cpu agrees with interp" in isobit("verify", script, "--param", "parts=1").stdout


def test_verify_compares_failures(isobit, counter):
    done = isobit("verify", counter, "--frames", 3, "--param", "stop=2", "--backend", "cpu", status=1)
    assert done.stdout == "cpu agrees with interp on 2 frames and the failure\n"
    assert done.stderr.count("runtime error: division by zero") == 1


def verify_with_fault(isobit, right, wrong):
    """Back ends do not differ on demand, so the scene is replaced once the interpreter has opened it."""
    scene = """
        node flat: kernel { output result: Grid<Int>; domain = vec2(3, 2); compute { element() } }
        node pair: kernel { input n: Grid<Int> <- flat.result; output result: Grid<IVec2>;
                            compute { ivec2(0, sample(n) + int(time())) } }
        node last: kernel { input n: Grid<IVec2> <- pair.result; output result: Grid<Int>; compute { sample(n).y } }
        output result <- last.result;
    """
    os.mkfifo("scene.esn")
    with isobit.start(
        "verify", "scene.esn", "--backend", "cpu", "--frames", 3, "--fps", 1, "--out", "a.npy"
    ) as process:
        with open("scene.esn", "w") as pipe:
            os.remove("scene.esn")
            Path("scene.esn").write_text(scene.replace(right, wrong))
            pipe.write(scene)
        assert process.wait(60) == 1 and not Path("a.npy").exists()
        return process.stdout.read().splitlines()


def test_verify_names_the_first_node_and_element(isobit):
    values = "6 (0x00000006) instead of 5 (0x00000005)"
    assert verify_with_fault(isobit, "int(time())", "int(time()) * (1 + element() / 4)") == [
        f"cpu differs from interp: frame 1, output result, element 4 (x = 1, y = 1): {values}",
        f"cpu first differs in frame 1, node pair.result, element 4 (x = 1, y = 1), scalar 1: {values}",
    ]


@pytest.mark.parametrize(
    "right, wrong, difference",
    [
        ("vec2(3, 2)", "vec2(2, 3)", "output result, the extent is 2 x 3 instead of 3 x 2"),
        (".y", ".y / element()", "the failure, line 1 is `runtime error: division by zero` instead of nothing"),
    ],
)
def test_verify_finds_other_differences(isobit, right, wrong, difference):
    assert verify_with_fault(isobit, right, wrong)[0] == f"cpu differs from interp: frame 0, {difference}"


def test_verify_finds_a_log_that_differs(isobit):
    Path("clock.ssp").write_text('fn main() ! log, time\n= do\n  log("same")\n  log("{mono_ns()}")\n')
    assert "cpu differs from interp: the log, line 2 is `" in isobit("verify", "clock.ssp", status=1).stdout


def test_devices_and_absent_back_ends(isobit, counter):
    hidden = {**os.environ, "ISOBIT_GPU": "0"}
    assert re.findall(r"^(\w+) +present", isobit("devices", env=hidden).stdout, re.MULTILINE) == ["interp", "cpu"]
    assert "cuda" in isobit.refusal("run", counter, "--backend", "cuda", env=hidden)
    assert "cuda" in isobit.refusal("run", counter, env={**hidden, "ISOBIT_BACKEND": "cuda"})


def test_progress_shows_only_on_a_terminal(isobit, counter):
    screen, terminal = pty.openpty()
    command = "run", counter, "--frames", 10**15, "--threads", 1
    with isobit.start(*command) as piped:
        with isobit.start(*command, stderr=terminal, env={**os.environ, "TERM": "xterm"}) as shown:
            os.close(terminal)
            try:
                line = os.read(screen, 200)
            finally:
                shown.kill()
                piped.kill()
        assert piped.stderr.read() == ""
    os.close(screen)
    assert re.match(rb"\rframe \d+ of 1000000000000000, ", line)


def test_a_scene_with_no_outputs_says_so(isobit):
    Path("quiet.esn").write_text("node n: Rows<Int> { domain = 1; }")
    assert "quiet.esn has no outputs" in isobit("run", "quiet.esn").stderr
    assert isobit("run", "quiet.esn", "--print", "n.result").stderr == ""


def test_a_script_is_known_by_its_extension_in_either_case(isobit):
    Path("A.SSP").write_text('fn main() ! log = log("hello")')
    isobit("check", "A.SSP")
    assert isobit("run", "A.SSP").stdout == "hello\n"
