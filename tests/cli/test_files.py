"""An output appears whole or not at all, wherever it goes and whatever ends the run."""

import io
import os
import resource
import signal
import stat
from pathlib import Path

import numpy as np
import pytest

ENDLESS = 10**15


def files():
    return sorted(os.listdir())


@pytest.mark.parametrize(
    "pattern, names",
    [
        ("f%d.npy", ["f0.npy", "f1.npy"]),
        ("%04d-%d.npy", ["0000-0.npy", "0001-1.npy"]),
        ("%s%n%%%d.npy", ["%s%n%0.npy", "%s%n%1.npy"]),
        ("100%.npy", ["100%.npy"]),
        ("result=a=b ü.npy", ["a=b ü.npy"]),
    ],
)
def test_names(isobit, counter, pattern, names):
    isobit("run", counter, "--frames", 2, "--out", pattern)
    assert files() == sorted([counter, *names])
    assert np.load(names[-1]).tolist() == [2, 3]


SCRIPT = """// Грусть, 影, 🎲
kernel fn fill(y: &mut [Int]) @grid(y.len, 2)
= do
    y[gid] := 6 / (gid - 2)
fn main(n: Int) ! dev, log
= do
    var y = (0..n).map(i => 0)
    fill(&mut y)
    log("r = {y}")
"""
SCENE = """// Грусть, 影, 🎲
use "ядро 核.ssp";
param n: Int;
node zeros: Rows<Long> { domain = n; }
node filled: fill {
    y <- zeros.result; // مرحبا
}
output r <- filled.y;
"""


@pytest.mark.parametrize("start, end, indent", [("\ufeff", "\r\n", "\t"), ("", "\r", "    "), ("", "\n", "\t")])
def test_sources_as_editors_save_them(isobit, start, end, indent):
    for name, text in ("ядро 核.ssp", SCRIPT), ("σκηνή.esn", SCENE):
        Path(name).write_bytes((start + text.replace("    ", indent).replace("\n", end).rstrip()).encode())
    for file, *options in ("ядро 核.ssp",), ("σκηνή.esn", "--print", "r"):
        assert isobit("run", file, "--param", "n=2", *options).stdout == "r = [-3, -6]\n"
        assert "division by zero\n  at ядро 核.ssp:4:" in isobit.refusal("run", file, "--param", "n=3")


def test_a_failed_frame_writes_nothing(isobit, counter):
    for name in ("last.npy", "2.npy", "state"):
        Path(name).write_text("earlier")
    outputs = "--out", "last.npy", "--out", "%d.npy", "--save-state", "state"
    assert "division by zero" in isobit.refusal("run", counter, "--frames", 5, "--param", "stop=3", *outputs)
    assert files() == ["0.npy", "1.npy", "2.npy", counter, "last.npy", "state"]
    assert {Path(name).read_text() for name in ("last.npy", "2.npy", "state")} == {"earlier"}


@pytest.mark.parametrize(
    "option, value, cause",
    [
        ("--out", "absent/a.npy", "absent/a.npy: cannot write it: No such file"),
        ("--out", "folder.npy", "Is a directory"),
        ("--out", "loop.npy", "Too many levels"),
        ("--out", "x" * 300 + ".npy", "too long"),
        ("--out", "a.txt", "a.txt: its name ends in none of"),
        ("--out", "a.png", "Rows<Int>"),
        ("--out", "./good.npy", "two options"),
        ("--out", "reslt=a.npy", "reslt"),
        ("--print", "step.reslt", "reslt"),
        ("--in", "photo=a.npy", "photo"),
        ("--save-state", "absent/state", "absent/state"),
        ("--save-state", "good.npy", "two options"),
        ("--load-state", "absent", "absent"),
    ],
    ids=lambda value: value[:20],
)
def test_refused_before_any_frame(isobit, counter, option, value, cause):
    Path("folder.npy").mkdir()
    Path("loop.npy").symlink_to("loop.npy")
    done = isobit("run", counter, "--print", "result", "--out", "good.npy", option, value, status=1)
    assert cause in done.stderr
    assert (done.stdout, files()) == ("", [counter, "folder.npy", "loop.npy"])


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_read_only_file_is_not_replaced(isobit, counter):
    Path("a.npy").touch(0o444)
    assert "Permission denied" in isobit.refusal("run", counter, "--out", "a.npy")


def test_modes(isobit, counter):
    Path("old.npy").touch()
    Path("old.npy").chmod(0o604)
    isobit("run", counter, "--out", "old.npy", "--out", "new.npy", umask=0o027)
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in ("old.npy", "new.npy")] == [0o604, 0o640]


def test_links_are_followed_even_to_a_new_file(isobit, counter):
    Path("folder").mkdir()
    Path("folder/link").symlink_to("real")
    Path("a.npy").symlink_to("folder/link")
    for frames in (1, 2):
        isobit("run", counter, "--frames", frames, "--out", "a.npy")
        assert np.load("folder/real")[0] == frames
    assert Path("a.npy").is_symlink() and Path("folder/link").is_symlink()


def test_an_input_may_be_replaced_by_the_output(isobit):
    isobit.write(np.arange(3.0), "Rows<Int>", "given.npy")
    assert np.load("given.npy").dtype == "i4"


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_is_added_to(isobit, counter, name):
    Path("log").write_text("earlier\n")
    with open("log", "ab") as log:
        isobit("run", counter, "--print", "result", "--out", name, stdout=log)
    with open("log", "rb") as log:
        assert [log.readline(), log.readline(), np.load(log).tolist()] == [b"earlier\n", b"result = [1, 2]\n", [1, 2]]


@pytest.mark.parametrize("kind, port, values", [("wav", "Rows<Float>", [0.5]), ("png", "Grid<Float>", [[1.0]])])
def test_through_pipes(isobit, kind, port, values):
    np.save("a.npy", values)
    encoded = isobit(*isobit.identity(port), "--in", "x=a.npy", "--out", f"{kind}:-", text=False).stdout
    decoded = isobit(*isobit.identity(port), "--in", "x=-", "--out", "-", input=encoded, text=False).stdout
    assert np.load(io.BytesIO(decoded)).tolist() == values


def test_a_fifo_stays_one(isobit, counter):
    os.mkfifo("pipe.npy")
    with open(os.open("pipe.npy", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        isobit("run", counter, "--out", "pipe.npy")
        assert np.load(io.BytesIO(pipe.read())).tolist() == [1, 2]
    assert Path("pipe.npy").is_fifo()


@pytest.mark.parametrize("name", ["a.npy", "a.png", "a.jpg", "a.pgm", "a.wav", "a.flac"])
def test_running_out_of_room_keeps_the_earlier_file(isobit, rng, name):
    is_sound = name in ("a.wav", "a.flac")
    np.save("given.npy", rng.random(10_000 if is_sound else (100, 100)))
    Path(name).write_text("earlier")
    message = isobit.refusal(
        *isobit.identity("Rows<Float>" if is_sound else "Grid<Float>"),
        *("--in", "x=given.npy", "--out", name),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert message == f"error: {name}: cannot write it: File too large\n"
    assert (Path(name).read_text(), files()) == ("earlier", [name, "given.npy", "identity.esn"])


def test_one_output_that_fails_holds_back_the_others(isobit, counter):
    with open("/dev/full", "w") as full:
        message = isobit.refusal("run", counter, "--out", "a.npy", "--out", "-", "--save-state", "state", stdout=full)
    assert (message, files()) == ("error: standard output: cannot write it: No space left on device\n", [counter])


@pytest.mark.parametrize("command", [("run", "counter.esn", "--digest", "--frames", ENDLESS), ("run", "chatter.ssp")])
def test_a_closed_pipe_ends_the_run(isobit, counter, command):
    Path("chatter.ssp").write_text('fn main() ! log\n= do\n  while true\n    log("more")\n')
    with isobit.start(*command) as process:
        process.stdout.close()
        assert process.wait(60) == 1
        assert process.stderr.read() == "error: cannot write to standard output: Broken pipe\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_a_long_frame_and_leaves_nothing(isobit, number):
    Path("slow.esn").write_text("""
        node n: kernel {
            output result: Rows<Float>;
            domain = 1;
            compute { let n = int(time() * 1e12); loop n with x = 0.0 { loop n with y = x { y * 0.5 + 1.0 } } }
        }
        output result <- n.result;
    """)
    with isobit.start("run", "slow.esn", "--frames", 2, "--print", "result", "--out", "a.wav") as process:
        assert process.stdout.readline() == "result = [0.0]\n"
        process.send_signal(number)
        assert process.wait(60) == -number
    assert files() == ["slow.esn"]


def test_a_kill_while_writing_keeps_the_earlier_file_and_leaves_no_other(isobit):
    Path("hum.esn").write_text("node n: Rows<Float> { domain = 10000; } output result <- n.result;")
    Path("a.wav").write_text("earlier")
    with isobit.start("run", "hum.esn", "--frames", ENDLESS, "--digest", "--out", "a.wav") as process:
        for _ in range(100):
            assert process.stdout.readline()
        process.kill()
    assert Path("a.wav").read_text() == "earlier"
    try:
        os.close(os.open(".", os.O_WRONLY | os.O_TMPFILE))
    except OSError:
        pytest.skip("this file system has no files without a name")
    assert files() == ["a.wav", "hum.esn"]


def test_a_resumed_run_goes_on_counting(isobit, counter):
    isobit("run", counter, "--frames", 2, "--save-state", "state")
    isobit("run", counter, "--load-state", "state", "--save-state", "state", "--out", "%d.npy")
    assert np.load("2.npy").tolist() == [3, 4]
    assert isobit("run", counter, "--load-state", "state", "--print", "result").stdout == "result = [4, 5]\n"


def test_no_option_writes_over_a_program(isobit, counter):
    source = Path(counter).read_text()
    for words in (
        ("run", "--save-state", counter),
        ("run", "--out", f"npy:{counter}"),
        ("gpu", "--emit=cuda", "-o", counter),
    ):
        assert "the name of a program" in isobit.refusal(*words, counter)
    assert Path(counter).read_text() == source
