"""The package `signal`, against SciPy."""

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from numpy.testing import assert_allclose

import isobit

WINDOWS = {"Rectangle": "boxcar", "Hann": "hann", "Hamming": "hamming", "Blackman": "blackman"}
WINDOWS["BlackmanHarris"] = "blackmanharris"


def noise(random, *shape):
    return random.standard_normal(shape, np.float32)


def as_complex(pairs):
    return pairs.view(np.complex64)[..., 0]


def assert_as_accurate(found, transform, given):
    """At most twice the error of SciPy in single precision, or one rounding where that happens to be exact."""
    wanted = transform(given.astype(np.promote_types(given.dtype, np.float64)))
    theirs = max(np.linalg.norm(transform(given) - wanted), 6e-8 * np.linalg.norm(wanted))
    assert found.size == wanted.size
    assert np.linalg.norm(found.reshape(wanted.shape) - wanted) <= 2 * theirs


@pytest.fixture(scope="module")
def fft():
    return isobit.Scene(
        source="""
        input x: Rows<Vec2>;
        param n: Int;
        param apart: Int = 1;
        param back: Bool = false;
        node fft: graph "signal/fft.esn" { source <- x; points = n; stride = apart; inverse = back; }
        output y <- fft.result;
        """,
        backend="cpu",
    )


@pytest.mark.parametrize("order", [*range(18), 20])
@pytest.mark.parametrize("inverse", [False, True])
def test_fft_of_each_size(fft, random, order, inverse):
    x = noise(random, 37 if order < 12 else 1, 1 << order, 2)
    y = fft.run(x=x.reshape(-1, 2), n=1 << order, apart=1, back=inverse)["y"]
    assert_as_accurate(as_complex(y), scipy.fft.ifft if inverse else scipy.fft.fft, as_complex(x))


@pytest.mark.parametrize("points", [1, 32, 1024, 4096])
def test_fft_of_a_constant_size_has_the_interpreters_bits(place, random, points):
    x = noise(random, 3, points, 2)
    y = place("signal/fft.esn", f"points = {points};", source=("Rows<Vec2>", x.reshape(-1, 2)))
    assert_as_accurate(as_complex(y), scipy.fft.fft, as_complex(x))


def test_the_largest_fft(fft, random):
    """Some bins of a sparse signal, by the definition: SciPy would take seconds."""
    n = 1 << 24
    places, bins = random.choice(n, 200, replace=False), random.choice(n, 2000)
    x = np.zeros((n, 2), np.float32)
    x[places] = noise(random, len(places), 2)
    y = as_complex(fft.run(x=x, n=n, apart=1, back=False)["y"])
    assert_allclose(y[bins], np.exp(-2j * np.pi * (np.outer(bins, places) % n) / n) @ as_complex(x)[places], atol=2e-5)


@pytest.mark.parametrize("stride", [2, 8, 16, 32, 128])
def test_fft_with_a_stride(fft, random, stride):
    for points in 1, 2, 16, 64, 2048:
        x = noise(random, 3, points, stride, 2)
        y = fft.run(x=x.reshape(-1, 2), n=points, apart=stride, back=False)["y"]
        assert_as_accurate(as_complex(y), lambda z: scipy.fft.fft(z, axis=1), as_complex(x))


def test_fft_refuses_other_sizes(fft, random):
    with pytest.raises(isobit.RunError, match="points_is_a_power_of_two"):
        fft.run(x=noise(random, 12, 2), n=12, apart=1)
    with pytest.raises(isobit.RunError, match="address 15 is outside source"):
        fft.run(x=noise(random, 12, 2), n=8)
    assert fft.run(x=noise(random, 0, 2), n=8)["y"].size == 0


@pytest.mark.parametrize("inverse", [False, True])
def test_fft2_pads_and_crops(place, random, inverse):
    x = noise(random, 70, 27, 2)
    y = place("signal/fft2.esn", f"width = 32; height = 64; inverse = {inverse};".lower(), source=("Grid<Vec2>", x))
    assert y.shape == (64, 32, 2)
    transform = scipy.fft.ifft2 if inverse else scipy.fft.fft2
    assert_as_accurate(as_complex(y), lambda z: transform(z, (64, 32)), as_complex(x))


@pytest.mark.parametrize("points", [2, 8, 2048])
def test_real_transforms(place, random, points):
    x, bins = noise(random, 5, points), noise(random, 5, points // 2 + 1, 2)
    y = place("signal/rfft.esn", f"points = {points};", source=("Rows<Float>", x.ravel()))
    assert_as_accurate(as_complex(y), scipy.fft.rfft, x)
    y = place("signal/irfft.esn", f"points = {points};", source=("Rows<Vec2>", bins.reshape(-1, 2)))
    assert_as_accurate(y, scipy.fft.irfft, as_complex(bins))


def test_windows(apply):
    weights = ", ".join(f"window_weight(Window.{name}, x, 50)" for name in WINDOWS)
    found = apply("signal", f"[{weights}]", "Int", "[Float; 5]", np.arange(50))
    assert_allclose(found.T, [scipy.signal.get_window(name, 50) for name in WINDOWS.values()], atol=1e-6)


def test_spectrogram(place, random):
    x = noise(random, 1000)
    found = place("signal/spectrogram.esn", "points = 128; hop = 48;", source=("Rows<Float>", x))
    segments = np.lib.stride_tricks.sliding_window_view(x, 128)[::48]
    assert_allclose(found, np.abs(scipy.fft.rfft(segments * scipy.signal.get_window("hann", 128))), atol=2e-5)
    assert place("signal/spectrogram.esn", "points = 128; hop = 48;", source=("Rows<Float>", x[:127])).size == 0


@pytest.mark.parametrize("count", [1, 30, 31])
def test_fir(place, random, count):
    taps = place("signal.low_pass_taps", f"domain = {count}; frequency = 0.1;")
    assert_allclose(taps, scipy.signal.firwin(count, 0.1, fs=1, scale=False), atol=1e-7)
    x, taps = noise(random, 500), noise(random, count)
    found = place("signal.fir", source=("Rows<Float>", x), taps=("Rows<Float>", taps))
    assert_allclose(found, scipy.signal.lfilter(taps, [1.0], x), atol=1e-5)


def test_biquad_designs(apply):
    # SciPy's bandwidth is that of the digital filter, and q is that of the analogue one.
    q = np.pi * 0.1 / np.arctan(np.sin(2 * np.pi * 0.1) / (2 * 3))
    wanted = [
        scipy.signal.butter(2, 0.1, "low", fs=1),
        scipy.signal.butter(2, 0.1, "high", fs=1),
        scipy.signal.iirpeak(0.1, q, fs=1),
        scipy.signal.iirnotch(0.1, q, fs=1),
    ]
    designs = "[low_pass(x, sqrt(0.5)), high_pass(x, sqrt(0.5)), band_pass(x, 3), notch(x, 3)]"
    found = apply("signal", designs, "Float", "[Biquad; 4]", [0.1])
    assert_allclose(np.frombuffer(found, np.float32).reshape(4, 5), [[*b, *a[1:]] for b, a in wanted], atol=1e-6)


def test_biquad(place, random):
    x = noise(random, 2000)
    found = place("signal/biquad.esn", "section = low_pass(0.05, sqrt(0.5));", source=("Rows<Float>", x))
    assert_allclose(found, scipy.signal.lfilter(*scipy.signal.butter(2, 0.05, fs=1), x), atol=1e-5)


def test_a_frequency_in_hertz_makes_no_filter(place, random):
    with pytest.raises(isobit.RunError, match="frequency_is_a_fraction"):
        place("signal/biquad.esn", "section = low_pass(1000, 1);", source=("Rows<Float>", noise(random, 8)))
    assert np.isnan(place("signal.low_pass_taps", "domain = 5; frequency = 1000;")).all()
