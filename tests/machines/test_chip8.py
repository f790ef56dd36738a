"""The CHIP-8 of examples/machines, and its game."""

import os
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

import isobit

MACHINES = Path(__file__).parents[2] / "examples" / "machines"
assemble = runpy.run_path(MACHINES / "assemble.py")["assemble"]


def boot(program=None, backend="interp", **params):
    """With a param, `pressed`, in place of the keyboard."""
    source = (MACHINES / "chip8.esn").read_text() + "param pressed: Int = 0;"
    source = source.replace("fn tick(", "fn key(code: Int) -> Bool { code == pressed } fn tick(")
    scene = isobit.Scene(MACHINES / "chip8.esn", source=source, backend=backend)
    rom = assemble(program.replace(" / ", "\n")) if program else (MACHINES / "catch.ch8").read_bytes()
    scene.set(rom=np.frombuffer(rom, "u1"), zoom=1, **params)
    for port in "v", "screen", "after":
        scene.request(f"core.{port}")
    return scene


@pytest.mark.parametrize(
    "program, original, modern",
    [
        ("add v0, v1", (44, 1), None),
        ("add v0, 100", (44, 7), None),
        ("sub v0, v1", (100, 1), None),
        ("sub v0, v0", (0, 1), None),
        ("subn v0, v1", (156, 0), None),
        ("add vf, v1", (200, 0), None),
        ("or v0, v1", (236, 0), (236, 7)),
        ("and v0, v1", (64, 0), (64, 7)),
        ("xor v0, v1", (172, 0), (172, 7)),
        ("shr v0, vf", (3, 1), (100, 0)),
        ("shl v0, v1", (200, 0), (144, 1)),
        (
            "se v0, 200 / ld v0, 1 / sne v0, v1 / ld v0, 2 / se v0, v1 / ld vf, 3 / sne vf, 3 / ld v0, v1",
            (100, 3),
            None,
        ),
        ("jp main / one: add v0, 1 / ret / main: call one / call one", (202, 7), None),
        ("ld v0, 2 / jp v0, table / table: ld v0, 9 / add v0, 1", (3, 7), None),
        ("ld i, 0x300 / ld b, v0 / ld v0, [i] / ld v1, v0 / ld v0, [i] / ld vf, v1", (0, 2), (2, 2)),
        ("ld i, 0x300 / ld v1, 0 / ld [i], v0 / ld v0, [i]", (0, 7), (200, 7)),
        ("ld f, vf / ld v1, 4 / add i, v1 / ld v0, [i]", (0x40, 7), None),
        ("rnd v0, 0", (0, 7), None),
    ],
)
def test_instruction(program, original, modern):
    scene = boot(f"ld v0, 200 / ld v1, 100 / ld vf, 7 / {program} / end: jp end")
    for is_modern, wanted in (False, original), (True, modern or original):
        scene.reset()
        assert tuple(scene.run(modern=is_modern)["core.v"][[0, 15]]) == wanted


def test_sprites_wrap_clip_and_collide():
    scene = boot("ld v0, 126 / ld v1, 30 / ld f, v2 / drw v0, v1, 5 / drw v0, v1, 1 / cls", speed=4)
    result = scene.run()
    assert np.argwhere(result["core.screen"]).tolist() == [[30, 62], [30, 63], [31, 62]] and result["core.v"][15] == 0
    result = scene.run(speed=1)
    assert np.argwhere(result["core.screen"]).tolist() == [[31, 62]] and result["core.v"][15] == 1
    assert not scene.run()["core.screen"].any()


def test_timers_and_sound():
    scene = boot("ld v0, 3 / ld dt, v0 / ld st, v0 / again: ld v1, dt / jp again")
    frames = [scene.run() for _ in range(5)]
    assert [frame["core.v"][1] for frame in frames] == [3, 2, 1, 0, 0]
    assert [frame["sound"].any() for frame in frames] == [True, True, True, False, False]


def test_a_key_is_taken_at_its_release():
    scene = boot("ld v0, k / again: skp v0 / jp again / ld v0, 1")
    assert [scene.run(pressed=code)["core.v"][0] for code in (0, ord("V"), ord("V"), 0, ord("V"))] == [0, 0, 0, 15, 1]


@pytest.mark.parametrize("program, place", [("ret", "stack"), ("a: call a", "stack"), ("db" + " 0" * 3585, "memory")])
def test_failure(program, place):
    with pytest.raises(isobit.Error, match=f"is outside {place}"):
        boot(program).run(2)


def test_the_game_can_be_won_and_lost():
    assert assemble((MACHINES / "catch.s").read_text()) == (MACHINES / "catch.ch8").read_bytes()
    scene = boot(backend="cpu")
    v = scene.run()["core.v"]
    for _ in range(1000):
        gap = v[4] - v[3] - 3
        v = scene.run(pressed=ord("E") if gap > 1 else ord("Q") if gap < -1 else 0)["core.v"]
    assert v[6] >= 8 and v[7] == 3
    assert scene.run(1000, pressed=ord("Q"))["core.v"][7] == 0
    assert scene.run(3, pressed=0)["core.v"][[6, 7]].tolist() == [0, 3]


def test_a_rom_that_starts_like_an_image_is_still_raw(tmp_path):
    (tmp_path / "rom").write_bytes(b"P5\x00\xff")
    command = [os.environ["ISOBIT"], "run", MACHINES / "chip8.esn", "--in", "rom=rom", "--out", "core.ram=ram.bin"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "ram.bin").read_bytes()[0x200:0x205] == b"P5\x00\xff\x00"
