"""The package `image`, against SciPy, Pillow and colorsys."""

import colorsys

import numpy as np
import pytest
import scipy.ndimage
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

FILTERS = {"Linear": Image.Resampling.BILINEAR, "Cubic": Image.Resampling.BICUBIC, "Lanczos": Image.Resampling.LANCZOS}


@pytest.fixture
def picture(random):
    return random.random((29, 43, 4), np.float32)


@pytest.fixture
def colours(random):
    return np.vstack([np.eye(3), np.zeros(3), np.ones(3), random.random((200, 3))]).astype(np.float32)


@pytest.mark.parametrize("sigma", [0, 1.3, 12])
def test_blur(place, picture, sigma):
    found = place("image/blur.esn", f"sigma = {sigma};", source=("Image", picture))
    assert_allclose(found, scipy.ndimage.gaussian_filter(picture, (sigma, sigma, 0), mode="nearest"), atol=2e-6)


@pytest.mark.parametrize("shape", [(3, 5), (4, 2)])
def test_convolve(place, picture, random, shape):
    weights = random.standard_normal(shape, np.float32)
    found = place("image.convolve", source=("Image", picture), weights=("Grid<Float>", weights))
    assert_allclose(found, scipy.ndimage.convolve(picture, weights[..., None], mode="nearest"), atol=2e-6)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("size", [(100, 7), (10, 29)])
def test_resize(place, picture, name, size):
    settings = f"width = {size[0]}; height = {size[1]}; filter = Resampling.{name};"
    wanted = [Image.fromarray(picture[..., channel].copy()).resize(size, FILTERS[name]) for channel in range(4)]
    assert_allclose(place("image/resize.esn", settings, source=("Image", picture)), np.dstack(wanted), atol=2e-6)


def test_srgb(place, picture):
    linear = place("image.to_linear", source=("Image", picture))
    c = picture[..., :3].astype(np.float64)
    assert_allclose(linear[..., :3], np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4), rtol=2e-6)
    assert_array_equal(linear[..., 3], picture[..., 3])
    assert_allclose(place("image.to_srgb", source=("Image", linear)), picture, atol=1e-6)


@pytest.mark.parametrize(
    ("there", "back"),
    [("rgb_to_hsv", "hsv_to_rgb"), ("rgb_to_ycbcr", "ycbcr_to_rgb"), ("linear_to_oklab", "oklab_to_linear")],
)
def test_colours_come_back(apply, colours, there, back):
    assert_allclose(apply("image", f"{back}({there}(x))", "Vec3", "Vec3", colours), colours, atol=5e-6)


def test_colour_spaces(apply, colours):
    spaces = "[rgb_to_hsv(x), rgb_to_ycbcr(x), linear_to_oklab(x)]"
    hsv, ycbcr, oklab = apply("image", spaces, "Vec3", "[Vec3; 3]", colours).swapaxes(0, 1)
    assert_allclose(hsv, [colorsys.rgb_to_hsv(*colour) for colour in colours.tolist()], atol=1e-6)
    pillow = Image.fromarray(np.uint8(np.round(colours[None] * 255))).convert("YCbCr")
    assert_allclose(ycbcr * 255, np.asarray(pillow)[0], atol=1.5)
    red_green_blue = [[0.62796, 0.22486, 0.12585], [0.86644, -0.23389, 0.17950], [0.45201, -0.03246, -0.31153]]
    assert_allclose(oklab[:5], [*red_green_blue, [0, 0, 0], [1, 0, 0]], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "curve"),
    [
        ("Clip", lambda c: c),
        ("Reinhard", lambda c: c / (1 + c)),
        ("Aces", lambda c: np.polyval([2.51, 0.03, 0], c) / np.polyval([2.43, 0.59, 0.14], c)),
    ],
)
def test_tone_map(place, picture, name, curve):
    found = place("image.tone_map", f"stops = 3; curve = ToneCurve.{name};", source=("Image", picture))
    assert_allclose(found, np.dstack([np.clip(curve(picture[..., :3] * 8), 0, 1), picture[..., 3]]), atol=1e-6)


def test_histogram(place, picture):
    picture = picture * 1.2 - 0.1
    found = place("image/histogram.esn", "bins = 16;", source=("Image", picture))
    channels = [*picture.T[:3], picture[..., :3] @ [0.2126, 0.7152, 0.0722]]
    assert_array_equal(found.T, [np.histogram(np.clip(each, 0, 1), 16, (0, 1))[0] for each in channels])
