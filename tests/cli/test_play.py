"""`isobit play`, on an X server of the tests' own."""

import ast
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

WIDTH, HEIGHT = 480, 320

# Fills the window with `tint`, and counts its frames in `count`.
TINTED = """
param tint: Vec3 = vec3(1, 0, 0);
param steps: Int = 3;
node zero: Rows<Int> { domain = 1; }
node counter: kernel {
    input before: Rows<Int> <~ counter.result from zero.result;
    output result: Rows<Int>;
    compute { sample(before) + 1 }
}
node paint: kernel { output result: Grid<Vec3>; domain = window(); compute { tint } }
node other: Grid<Float> { domain = vec2(3, 2); value = 1; }
node shown: Rows<Int> { domain = 1; value = steps; }
output picture <- paint.result;
output white <- other.result;
output count <- counter.result;
"""


@pytest.fixture(scope="module")
def display():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{WIDTH}x{HEIGHT}x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture(autouse=True)
def surroundings(display, isobit, monkeypatch):
    settings = {"VIDEODRIVER": "x11", "RENDER_DRIVER": "software", "FRAMEBUFFER_ACCELERATION": "0"}
    for name, value in {**settings, "AUDIODRIVER": "disk", "DISKAUDIOFILE": "heard.raw"}.items():
        monkeypatch.setenv(f"SDL_{name}", value)
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:")
    act(f"mousemove {WIDTH - 1} {HEIGHT - 1}")


def act(commands):
    subprocess.run(["xdotool", *commands.split()], check=True)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def pixel(x=WIDTH - 20, y=HEIGHT // 2):
    return ImageGrab.grab(xdisplay=os.environ["DISPLAY"]).getpixel((x, y))


def printed(name):
    lines = Path("out.txt").read_text().split("\n")[:-1]
    return [ast.literal_eval(line.split(" = ")[1]) for line in lines if line.startswith(f"{name} = ")]


@contextmanager
def playing(isobit, source, *arguments):
    Path("scene.esn").write_text(source)
    with open("out.txt", "w") as out, open("err.txt", "w") as err:
        command = ("play", "scene.esn", "--window", f"{WIDTH}x{HEIGHT}", "--backend", "cpu", *arguments)
        process = isobit.start(*command, stdout=out, stderr=err)
    try:
        until(lambda: Path("out.txt").stat().st_size or process.poll() is not None)
        assert process.poll() is None, Path("err.txt").read_text()
        yield
        act("key ctrl+q")
        assert process.wait(60) == 0
    finally:
        process.kill()
        process.wait()


def test_a_scene_sees_the_pointer_and_the_keys(isobit):
    source = """
    node paint: Grid<Float> { domain = vec2(3, 1); }
    node seen: kernel {
        output result: Rows<[Vec2; 5]>;
        domain = 1;
        compute {
            let lowest = loop 256 with found = 0 until found > 0 { if key(index()) { index() } else { 0 } };
            [window(), pointer(), wheel(), vec2(float(pointer_down()), float(button(2))), vec2(float(lowest), scale())]
        }
    }
    output picture <- paint.result;
    output seen <- seen.result;
    """
    with playing(isobit, source, "--print", "seen"):
        # The picture is a band across the middle half of the window, and the pointer is measured over that.
        act("mousemove 120 200 mousedown 1 click 5 click 5 keydown Left")
        until(lambda: printed("seen")[-1] == [[[WIDTH, HEIGHT], [120, 240], [0, 2], [1, 0], [37, 1]]])
        act("mouseup 1 keyup Left mousedown 3")
        until(lambda: printed("seen")[-1][0][3:] == [[0, 1], [0, 1]])
        act("mouseup 3")
        for name, code in {"z": 90, "0": 48, "space": 32, "Tab": 9, "slash": 191, "F5": 116, "Shift_L": 16}.items():
            act(f"key --delay 0 {name}")
            until(lambda code=code: code in [frame[0][4][0] for frame in printed("seen")])


def test_a_save_keeps_the_state_and_a_fault_keeps_the_window(isobit):
    def save(text):
        Path("saved").write_text(text)
        Path("saved").rename("scene.esn")

    def shows_error():
        return pixel(WIDTH - 2, HEIGHT - 2) != pixel()

    green = TINTED.replace("vec3(1, 0, 0)", "vec3(0, 1, 0)")
    with playing(isobit, TINTED, "--print", "count"):
        until(lambda: pixel() == (255, 0, 0))
        save(TINTED.replace("{ tint }", "{ tnit }"))
        until(shows_error)
        frames = len(printed("count"))
        until(lambda: len(printed("count")) > frames)
        Path("scene.esn").write_text(green)
        until(lambda: pixel() == (0, 255, 0) and not shows_error())
        save(green.replace("+ 1", "+ 2147483647"))
        until(shows_error)
        endless = "loop 2000000000 with x = tint { loop 2000000000 with y = x { sin(y) + coord().x } }"
        save(green.replace("{ tint }", f"{{ {endless} }}"))
        time.sleep(0.3)
        save('use "blue.ent";' + TINTED.replace("{ tint }", "{ blue() }"))
        until(lambda: "blue.ent" in Path("err.txt").read_text())
        Path("blue.ent").write_text("fn blue() -> Vec3 { vec3(0, 0, 1) }")
        until(lambda: pixel() == (0, 0, 255) and not shows_error())
        Path("blue.ent").write_text("fn blue() -> Vec3 { vec3(0, 1, 1) }")
        until(lambda: pixel() == (0, 255, 255))
    counts = printed("count")
    assert counts == [[n + 1] for n in range(len(counts))]
    errors = Path("err.txt").read_text()
    assert errors.count("`tnit`") == 1 and errors.count("runtime error: integer overflow") == 1


def test_sliders_and_shortcuts(isobit):
    with playing(isobit, TINTED, "--print", "count", "--print", "shown.result", "--save-state", "end.state"):
        act("mousemove 10 47 mousedown 1 mousemove 300 200 mouseup 1")
        until(lambda: pixel() == (255, 255, 0))
        act("key ctrl+Down ctrl+Down ctrl+Right ctrl+Right")
        until(lambda: printed("shown.result")[-1] == [5])
        assert pixel(2, 2) != pixel()
        act("key F1 ctrl+o")
        until(lambda: pixel() == pixel(2, 2) == (255, 255, 255))
        act("key ctrl+p ctrl+r")
        until(lambda: printed("count")[-1] == [1])
        act("key ctrl+n")
        until(lambda: printed("count")[-1] == [2])
    assert printed("count")[-2:] == [[1], [2]]
    assert isobit("run", "scene.esn", "--load-state", "end.state", "--print", "count").stdout == "count = [3]\n"


def test_the_window_is_fitted_to_the_picture(isobit):
    source = "node n: Grid<Float> { domain = vec2(8, 8); value = 1; } output white <- n.result;"
    with playing(isobit, source, "--window", "0x0", "--print", "white"):
        act(f"mousemove {WIDTH // 2} {HEIGHT // 2}")
        left, right = (WIDTH - HEIGHT) // 2, (WIDTH + HEIGHT) // 2
        until(lambda: [pixel(x)[0] for x in (left - 1, left, right - 1, right)] == [0, 255, 255, 0])


def test_every_sample_is_heard_in_order(isobit):
    Path("ramp.esn").write_text("""
        node ramp: kernel {
            output result: Rows<Float>;
            domain = 300;
            compute { float(frame() * 300 + element() + 1) / 2048 }
        }
        output wave <- ramp.result;
    """)
    isobit("play", "ramp.esn", "--frames", 8)
    heard = np.fromfile("heard.raw", np.float32)
    assert np.array_equal(heard[heard != 0], np.minimum(np.arange(1, 2401) / 2048, 1).repeat(2))


def test_time_counts_frames_unless_it_is_real(isobit):
    Path("clock.esn").write_text("""
        node clock: kernel { output result: Grid<Double>; domain = vec2(1, 1); compute { double(time()) } }
        output now <- clock.result;
    """)
    arguments = ("clock.esn", "--frames", 3, "--fps", 128, "--print", "now")
    counted = isobit("run", *arguments).stdout
    assert isobit("play", *arguments).stdout == counted != isobit("play", *arguments, "--realtime").stdout


def test_refusals(isobit, counter, monkeypatch):
    assert "nothing to play" in isobit.refusal("play", counter)
    assert "division by zero" in isobit.refusal(
        "play", counter, "--print", "result", "--param", "stop=2", "--frames", 5
    )
    assert "cannot write it" in isobit.refusal("play", counter, "--print", "result", "--save-state", "absent/state")
    assert "takes a scene" in isobit.refusal("play", "script.ssp")
    assert "does not take --out" in isobit.refusal("play", counter, "--out", "x.png", status=2)
    for name in ("DISPLAY", "SDL_VIDEODRIVER", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"):
        monkeypatch.delenv(name, raising=False)
    assert "cannot open a window" in isobit.refusal("play", counter, "--print", "result")
