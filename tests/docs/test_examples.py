"""Each example, at a small size: the back ends agree, and the result is what the example is about."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import isobit

ROOT = Path(__file__).resolve().parents[2]
SMALL = {
    "demo": {"width": 16, "height": 9},
    "fluid": {"size": 27},
    "particles": {"particles": 3000, "width": 32, "height": 18},
    "pathtracer": {"width": 32, "height": 18},
    "photo": {},
    "synth": {"width": 16, "height": 24},
}


def small(name):
    scene = isobit.Scene(ROOT / f"examples/{name}.esn", backend="cpu")
    scene.set(**SMALL[name])
    return scene


@pytest.mark.parametrize("name", [file.stem for file in sorted(ROOT.glob("examples/*.esn"))])
def test_the_cpu_has_the_interpreters_bits(name, tmp_path):
    command = [os.environ["ISOBIT"], "verify", ROOT / f"examples/{name}.esn", "--backend=cpu", "--frames=2"]
    command += [f"--param={param}={value}" for param, value in SMALL[name].items()]
    if name == "photo":
        np.save(tmp_path / "photo.npy", np.random.default_rng(1).random((24, 40, 3)))
        command.append(f"--in=photo={tmp_path / 'photo.npy'}")
    subprocess.run(command, check=True)


def test_the_path_tracer_converges():
    scene = small("pathtracer")
    early, middle, late = (scene.run(frames=frames)["result"] for frames in (4, 60, 400))
    assert np.isfinite(late).all() and np.abs(middle - late).mean() < np.abs(early - late).mean() / 3


def test_pressure_takes_out_most_of_the_divergence():
    scene = small("fluid")
    scene.request("stirred.result")
    scene.request("flow.result")
    fields = scene.run(frames=60, size=90)
    before, after = (
        np.abs(np.gradient(v[..., 0], axis=1) + np.gradient(v[..., 1], axis=0))[3:-3, 3:-3].mean()
        for v in (fields["stirred.result"], fields["flow.result"])
    )
    assert after < before * 0.75 and fields["result"].max() > 1


def test_every_particle_lands_in_the_picture():
    scene = small("particles")
    scene.request("splat.result")
    light = scene.run()["splat.result"]
    stride = np.linalg.norm(scene.state["swarm.result"]["stride"], axis=1)
    hue = 0.5 + 0.5 * np.cos(stride[:, None] * 1.3 + [2.6, 3.5, 4.6])
    assert np.allclose(light.mean(axis=(0, 1)), (hue * hue).mean(axis=0), rtol=1e-4)


def test_a_dark_photo_and_a_bright_one_come_out_alike():
    dark, bright = (small("photo").run(photo=np.full((24, 40, 3), level))["result"] for level in (0.4, 0.9))
    assert np.abs(dark.astype(int) - bright).max() <= 4 and 100 < bright.mean() < 160


def test_the_synthesiser_starts_on_its_root_note():
    scene = small("synth")
    sound = np.concatenate([scene.run()["sound"][:, 0] for _ in range(8)])
    loudest = np.fft.rfftfreq(len(sound), 1 / 48000)[np.abs(np.fft.rfft(sound)).argmax()]
    assert abs(loudest - 220) < 8 and np.abs(sound).max() < 1
