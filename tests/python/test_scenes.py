"""Scenes: frames, params, results, state, reloading and files."""

import os
import pickle
import subprocess
import wave

import numpy as np
import pytest
from conftest import COUNTER, GAIN

import isobit

PHOTO = np.arange(12, dtype=np.float32).reshape(2, 3, 2)


def count(scene, **values):
    return int(scene.run(**values)["result"][0])


def test_inputs_and_params_stay_set(gain):
    assert (gain.inputs, gain.params) == ({"photo": "Grid<Vec2>"}, {"gain": "Float"})
    assert gain.outputs == {"result": "Grid<Vec2>"}
    gain.run(photo=PHOTO, gain=3)
    np.testing.assert_array_equal(gain.run()["result"], PHOTO * 3 + 1)
    assert gain.frame == 2


@pytest.mark.parametrize(
    "declared, shown, value, expected",
    [
        ("Double", "p", np.pi, np.pi),
        ("Long", "p", 2**62 + 1, 2**62 + 1),
        ("Float", "p", 10**30, np.float32(1e30)),
        ("Float", "p", np.float16(0.5), 0.5),
        ("Bool", "p", True, True),
        ("Vec2", "p", (1, 2.5), [1, 2.5]),
        ("Vec2", "p", "vec2(1, 2.5)", [1, 2.5]),
        ("Mat2", "p[1]", np.array([[1, 2], [3, 4]]), [3, 4]),
    ],
)
def test_params_of_each_kind(declared, shown, value, expected):
    scene = isobit.Scene(
        source=f"""param p: {declared};
        node n: kernel {{
            domain = 1; param p: {declared} = p; output result: Rows<{declared.replace("Mat", "Vec")}>;
            compute {{ {shown} }}
        }}
        output result <- n.result;"""
    )
    np.testing.assert_array_equal(scene.run(p=value)["result"][0], expected)


@pytest.mark.parametrize("value", [0.5, 2**31, 10**400, None, "bright", "\0", "\ud800", (1, 2), 1j, float("nan")])
def test_a_wrong_param_is_named(counter, value):
    with pytest.raises(isobit.ArgumentError, match="param `?step"):
        counter.run(step=value)
    assert count(counter) == 1


def test_wrong_names_and_shapes(gain):
    for call, message in [
        (lambda: gain.run(), r"input `photo` \(Grid<Vec2>\) has not been given"),
        (lambda: gain.run(foto=PHOTO), "no input or param `foto`; did you mean `photo`"),
        (lambda: gain.set(frames=2), "no input or param `frames`; it has `gain`, `photo`"),
        (lambda: gain.run(photo=PHOTO[0]), r"input `photo` is Grid<Vec2>, so it needs .*\[height, width, 2\]"),
        (lambda: gain.run(PHOTO), "`frames`"),
        (lambda: gain.run(1, frames=1), "`frames` is given twice"),
        (lambda: gain.run(photo=PHOTO, frames=0), "`frames` must be 1 or more"),
        (lambda: gain.run(photo=PHOTO, out=PHOTO), "`out` must be a dict"),
        (lambda: gain.run(photo=PHOTO, out={1: PHOTO}), "`out` must be a str"),
        (lambda: gain.explain(PHOTO), "by name"),
        (lambda: gain.request("lit.reslt"), "did you mean `lit.result`"),
        (lambda: gain.save_state(3), "`path`"),
        (lambda: isobit.Scene(), "`source`"),
        (lambda: isobit.Scene(source=b""), "`source` must be a str"),
        (lambda: isobit.Scene(source=GAIN, threads=-1), "`threads`"),
        (lambda: isobit.Scene(source=GAIN, fps=0), "`fps`"),
        (lambda: isobit.Scene(source=GAIN, window=3), "`window`"),
        (lambda: isobit.load(source="", backend=1), "`backend`"),
    ]:
        with pytest.raises(isobit.ArgumentError, match=message):
            call()
    with pytest.raises(isobit.RunError, match="no back end `abacus`"):
        isobit.Scene(source=GAIN, backend="abacus")
    with pytest.raises(isobit.CompileError, match="absent.esn"):
        isobit.Scene("absent.esn")


def test_the_scenes_own_names_come_first():
    scene = isobit.Scene(
        source=COUNTER.replace("step:", "frames:").replace("= step;", "= frames;").replace("+ step", "+ frames")
    )
    assert count(scene, frames=10) == 10
    assert list(scene.run(2, frames=100)["result"]) == [213] * 3


@pytest.mark.parametrize(
    "text, error, options",
    [("output x <- nowhere;", isobit.CompileError, []), (COUNTER, isobit.RunError, ["--param", "step=2147483647"])],
)
def test_errors_have_the_command_lines_text(tmp_path, text, error, options):
    path = tmp_path / "größe.esn"
    path.write_text(text)
    command = [os.environ["ISOBIT"], "run", path, "--frames", "2", *options]
    with pytest.raises(error) as raised:
        isobit.Scene(path).run(frames=2, step=2**31 - 1)
    assert f"{raised.value}\n" == subprocess.run(command, capture_output=True, text=True).stderr
    assert type(pickle.loads(pickle.dumps(raised.value))) is error


def test_results_are_the_callers(gain):
    held = [gain.run(photo=PHOTO, gain=n)["result"] for n in range(20)]
    held[0] += 1
    del gain
    for n, result in enumerate(held):
        np.testing.assert_array_equal(result, PHOTO * n + 1 + (n == 0))


def test_a_steady_loop_reuses_its_memory(gain):
    gain.set(photo=np.ones((256, 256, 2), np.float32))
    assert len({gain.run()["result"].ctypes.data for _ in range(20)}) <= 2


def test_shared_results_are_read_only(counter):
    twins = isobit.Scene(source=GAIN + "output twin <- lifted.result;").run(photo=PHOTO)
    for result in counter.run()["result"], counter.state["count.result"], *twins.values():
        with pytest.raises(ValueError):
            result.flags.writeable = True


def test_out(gain, counter):
    out = np.zeros_like(PHOTO)
    assert gain.run(photo=PHOTO, out={"result": out})["result"] is out
    np.testing.assert_array_equal(out, PHOTO * 2 + 1)
    for bad, message in [
        ({"result": PHOTO}, "output `result` and input `photo` overlap"),
        ({"result": out.astype("f8")}, "output `result` is Grid<Vec2>, so it needs a dense"),
        ({"result": out[::-1]}, "needs a dense"),
        ({"result": out.reshape(3, 2, 2)}, r"output `result` needs an array of shape \[2, 3, 2\], not \[3, 2, 2\]"),
        ({"results": out}, "no output `results`"),
    ]:
        with pytest.raises(isobit.ArgumentError, match=message):
            gain.run(out=bad)
    assert gain.frame == 1

    out = np.zeros(3, np.int32)
    counter.run(frames=4, out={"result": out})
    with pytest.raises(isobit.RunError, match="integer overflow"):
        counter.run(frames=4, step=2**30, out={"result": out})
    assert list(out) == [10] * 3 and counter.frame == 5


def test_requested_ports(gain):
    for port in "lit.result", "lit.result", "result":
        gain.request(port)
    results = gain.run(photo=PHOTO)
    assert list(results) == ["result", "lit.result"] and (results["lit.result"] == PHOTO * 2).all()


def test_state_can_be_read_and_set(counter):
    assert counter.state == {"frame": 0}
    counter.run(frames=3)
    saved = pickle.loads(pickle.dumps(counter.state))
    assert (saved["frame"], list(saved["count.result"])) == (3, [6] * 3)
    other = isobit.Scene(source=COUNTER)
    other.state = saved
    saved["count.result"].fill(0)
    assert count(other) == count(counter) == 10

    counter.state = {"count.result": [100.0]}
    assert list(counter.run()["result"]) == [105]
    for bad, message in [
        ({"count.result": [0.5]}, "state `count.result`: element 0"),
        ({"count.result": [1], "other": [1]}, "no state `other`"),
        ({"frame": -1}, "`frame`"),
        ({"frame": "x"}, "`frame`"),
        ([1], "`state`"),
    ]:
        with pytest.raises(isobit.ArgumentError, match=message):
            counter.state = bad
    assert count(counter) == 111
    counter.run(step=5)
    counter.reset()
    assert count(counter) == 5


def test_state_holds_an_async_run():
    source = COUNTER.replace("param step: Int = step;", "param step: Int = step; async = true;")
    first, second = isobit.Scene(source=source), isobit.Scene(source=source)
    first.run(frames=4, step=7)
    assert "async count" in first.state
    second.state = first.state
    assert [count(first) for _ in range(5)] == [count(second, step=7) for _ in range(5)]


def test_state_files(counter, tmp_path):
    path = tmp_path / "counter.state"
    counter.run(frames=3)
    counter.save_state(path)
    counter.run(frames=3)
    counter.load_state(str(path))
    assert count(counter) == 10
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(isobit.RunError, match="counter.state is damaged"):
        counter.load_state(path)


def test_reload(tmp_path, gain):
    path = tmp_path / "counter.esn"
    path.write_text(COUNTER)
    scene = isobit.Scene(path)
    before = scene.run(step=10)["result"]
    path.write_text("nonsense")
    with pytest.raises(isobit.CompileError):
        scene.reload()
    path.write_text(COUNTER.replace("+ step", "- 2 * step"))
    scene.reload()
    assert count(scene) == -9 and list(before) == [10] * 3

    gain.request("lit.result")
    gain.run(photo=PHOTO)
    gain.reload(source="input photo: Grid<IVec2>; output same <- photo;")
    assert {name: value.tolist() for name, value in gain.run().items()} == {"same": PHOTO.tolist()}


def test_explain_changes_nothing(counter):
    counter.run()
    lines = counter.explain(step=5).splitlines()
    assert lines[0].startswith("launch 1: ") and "count" in "".join(lines) and "launch" in lines[-1]
    assert counter.frame == 1 and count(counter) == 7


def test_surroundings():
    source = """node n: kernel { domain = 1; output result: Rows<Vec4>; compute { vec4(time(), rate(), window()) } }
                output result <- n.result;"""
    scene = isobit.Scene(source=source, fps=4, rate=8000, window=(640, 480))
    assert scene.run(frames=2)["result"].tolist() == [[0.25, 8000, 640, 480]]


def test_inputs_default_to_their_files(tmp_path):
    np.save(tmp_path / "table.npy", np.array([1, 2], ">i2"))
    (tmp_path / "a b.ppm").write_bytes(b"P6 1 1 255\n\xff\x00\x33")
    with wave.open(str(tmp_path / "tone.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(np.array([16384], "<i2").tobytes())
    source = """input table: Rows<Float> = "table.npy"; output table <- table;
                input atlas: Image = "a b.ppm"; output atlas <- atlas;
                input bytes: Grid<Vec3 as unorm8> = "a b.ppm"; output bytes <- bytes;
                input tone: Rows<Float> = "tone.wav"; output tone <- tone;
                node n: kernel { domain = 1; output result: Rows<Float>; compute { rate() } }
                output rate <- n.result;"""
    scene = isobit.Scene(tmp_path / "files.esn", source=source)
    results = {name: value.ravel().tolist() for name, value in scene.run(frames=2).items()}
    atlas = [1, 0, np.float32(0.2), 1]
    assert results == {"table": [1, 2], "atlas": atlas, "bytes": [255, 0, 51], "tone": [0.5], "rate": [8000]}
    assert list(scene.run(table=[3])["table"]) == [3]

    (tmp_path / "a b.ppm").write_bytes(b"P6 1")
    with pytest.raises(isobit.ArgumentError, match="input `atlas`: .*a b.ppm"):
        isobit.Scene(tmp_path / "files.esn", source=source).run()
