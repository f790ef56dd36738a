"""Sound in and out, with the standard wave module as the other party."""

import struct
import wave
from pathlib import Path

import numpy as np
import pytest

RATE = """
    input a: Rows<Float>; input b: Rows<Float>;
    node n: kernel { output result: Rows<Float>; domain = 1; compute { rate() } }
    output result <- n.result;
"""


def save_wav(samples, width=2, rate=8000, file="a.wav"):
    samples = np.array(samples, "<i4")
    stored = samples + 128 if width == 1 else samples
    with wave.open(file, "wb") as sound:
        sound.setparams((samples.shape[1], width, rate, 0, "NONE", ""))
        sound.writeframes(stored.reshape(-1, 1).view("u1")[:, :width].tobytes())


def load_wav(file):
    with wave.open(file) as sound:
        samples = np.frombuffer(sound.readframes(sound.getnframes()), "<i2")
        return samples.reshape(-1, sound.getnchannels()).tolist(), sound.getframerate()


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_integer_samples(isobit, width):
    full = 2 ** (8 * width - 1)
    save_wav([[-full, 0], [1, full - 1]], width)
    assert isobit.read("a.wav", "Rows<DVec2>").tolist() == [[-1, 0], [1 / full, (full - 1) / full]]


def test_float_samples_are_not_clipped(isobit):
    data = np.float32([0.1, -3]).tobytes()
    chunks = b"WAVEfmt " + struct.pack("<IHHIIHH", 16, 3, 1, 8000, 32000, 4, 32) + b"data\x08\0\0\0" + data
    Path("a.wav").write_bytes(b"RIFF" + struct.pack("<I", len(chunks)) + chunks)
    assert isobit.read("a.wav", "Rows<Float>").tobytes() == data


def test_channels_are_mixed_or_doubled(isobit):
    save_wav([[8192, 16384], [0, -16384]])
    assert isobit.read("a.wav", "Rows<Float>").tolist() == [0.375, -0.25]
    save_wav([[8192], [16384]])
    assert isobit.read("a.wav", "Rows<Vec2>").tolist() == [[0.25, 0.25], [0.5, 0.5]]
    save_wav([[1, 2, 3]])
    assert "3 channels" in isobit.refusal_to_read("a.wav", "Rows<Vec2>")


@pytest.mark.parametrize("length", [0, 10_000])
def test_a_recording_keeps_its_bits_and_rate_through_flac(isobit, rng, length):
    samples = rng.integers(-32768, 32768, size=(length, 2))
    save_wav(samples, rate=22050)
    isobit(*isobit.identity("Rows<Vec2>"), "--in", "x=a.wav", "--out", "b.flac")
    assert Path("b.flac").read_bytes()[:4] == b"fLaC"
    isobit(*isobit.identity("Rows<Vec2>"), "--in", "x=b.flac", "--out", "c.wav")
    assert load_wav("c.wav") == (samples.tolist(), 22050)


def test_samples_saturate(isobit):
    isobit.write([-np.inf, -2, np.nan, 0.5, 1, np.inf], "Rows<Float>", "out.wav")
    assert load_wav("out.wav") == ([[-32768], [-32768], [0], [16384], [32767], [32767]], 48000)


def test_frames_are_joined_unless_numbered(isobit):
    Path("tone.esn").write_text("""
        node n: kernel { output result: Rows<Float>; domain = 2; compute { (time() * 2 + float(element())) / 32768 } }
        output result <- n.result;
    """)
    isobit("run", "tone.esn", "--frames", 3, "--fps", 1, "--rate", 100, "--out", "all.wav", "--out", "%d.wav")
    assert load_wav("all.wav") == ([[n] for n in range(6)], 100)
    assert load_wav("2.wav") == ([[4], [5]], 100)


def test_rate_follows_the_input_unless_given(isobit):
    Path("rate.esn").write_text(RATE)
    save_wav([[0]], rate=11025)
    save_wav([[0]], rate=44100, file="b.wav")
    command = "run", "rate.esn", "--print", "result", "--in", "a=a.wav"
    assert isobit(*command, "--in", "b=a.wav").stdout == "result = [11025.0]\n"
    assert "a.wav is at 11025 Hz and b.wav at 44100 Hz" in isobit.refusal(*command, "--in", "b=b.wav")
    assert isobit(*command, "--in", "b=b.wav", "--rate", 5).stdout == "result = [5.0]\n"


@pytest.mark.parametrize("file", ["cut.wav", "cut.flac"])
def test_sound_cut_short(isobit, rng, file):
    isobit.write(rng.random(20_000), "Rows<Float>", file)
    whole = Path(file).read_bytes()
    for length in (20, len(whole) // 2):
        Path(file).write_bytes(whole[:length])
        isobit.refusal_to_read(file, "Rows<Float>")


@pytest.mark.parametrize("port", ["Grid<Float>", "Rows<Vec3>", "Rows<Int>"])
def test_ports_that_are_no_sound(isobit, port):
    save_wav([[0]])
    assert port in isobit.refusal_to_read("a.wav", port)


@pytest.mark.parametrize("file, rate", [("out.wav", 0.5), ("out.flac", 10**9)])
def test_rates_that_a_file_cannot_hold(isobit, file, rate):
    assert file in isobit.write([0.0], "Rows<Float>", file, "--rate", rate, status=1).stderr
    assert not Path(file).exists()
