"""Images in and out, with Pillow as the other party, and a small PNG writer for what Pillow cannot make."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

GRAY, RGB, PALETTE, GRAY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {GRAY: 1, RGB: 3, PALETTE: 1, GRAY_ALPHA: 2, RGBA: 4}
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]


def save_png(samples, colour, depth, interlaced=False, size=None, **chunks):
    def pack(row):
        bits = (row.reshape(-1, 1) >> np.arange(depth)[::-1]) & 1
        return b"\0" + np.packbits(bits.astype("u1")).tobytes()

    def chunk(name, data):
        body = name.encode() + data
        return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))

    passes = [samples[y::down, x::across] for x, y, across, down in ADAM7] if interlaced else [samples]
    header = struct.pack(">IIBBBBB", *(size or samples.shape[1::-1]), depth, colour, 0, 0, interlaced)
    pixels = zlib.compress(b"".join(pack(row) for part in passes for row in part))
    chunks = {"IHDR": header, **chunks, "IDAT": pixels, "IEND": b""}
    Path("a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*item) for item in chunks.items()))


def as_rgba(samples, maximum=255):
    samples = np.atleast_3d(np.asarray(samples, "f4")) / np.float32(maximum)
    channels = samples.shape[2]
    colour = samples[..., :3] if channels >= 3 else samples[..., :1].repeat(3, 2)
    return np.dstack([colour, samples[..., -1] if channels % 2 == 0 else np.ones_like(samples[..., 0])])


@pytest.fixture
def photo():
    y, x = np.mgrid[:24, :40]
    return Image.fromarray(np.dstack([x * 6, y * 10, 255 - x * 3 - y * 4]).astype("u1"))


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(
    "colour, depth", [(GRAY, d) for d in (1, 2, 4)] + [(c, d) for c in (GRAY, GRAY_ALPHA, RGB, RGBA) for d in (8, 16)]
)
def test_png_of_each_type_and_depth(isobit, rng, colour, depth, interlaced):
    samples = rng.integers(2**depth, size=(9, 11, CHANNELS[colour]))
    save_png(samples, colour, depth, interlaced, gAMA=struct.pack(">I", 100000))
    assert np.array_equal(isobit.read("a.png", "Image"), as_rgba(samples, 2**depth - 1))


@pytest.mark.parametrize("depth", [1, 2, 4, 8])
def test_png_with_a_palette(isobit, rng, depth):
    palette = rng.integers(256, size=(2**depth, 4), dtype="u1")
    indices = rng.integers(2**depth, size=(9, 11, 1))
    save_png(indices, PALETTE, depth, PLTE=palette[:, :3].tobytes(), tRNS=palette[:, 3].tobytes())
    assert np.array_equal(isobit.read("a.png", "Image"), as_rgba(palette[indices[..., 0]]))


def test_png_with_a_transparent_colour(isobit):
    save_png(np.array([[[7], [8]]]), GRAY, 8, tRNS=b"\0\7")
    assert isobit.read("a.png", "Grid<Vec2 as unorm8>").tolist() == [[[7, 0], [8, 255]]]


@pytest.mark.parametrize(
    "port, pixels",
    [
        ("Grid<Float>", np.float32([0.2126, 0.2])),
        ("Grid<Double>", [0.2126, 0.2]),
        ("Grid<Vec2>", np.float32([[0.2126, 1], [0.2, 0.4]])),
        ("Grid<Vec3>", np.float32([[1, 0, 0], [0.2, 0.2, 0.2]])),
        ("Grid<Vec3 as f16>", np.float16([[1, 0, 0], [0.2, 0.2, 0.2]])),
        ("Grid<Vec4 as unorm8>", [[255, 0, 0, 255], [51, 51, 51, 102]]),
        ("Grid<Vec3 as unorm16>", [[65535, 0, 0], [13107, 13107, 13107]]),
        ("Grid<Int>", [54, 51]),
        ("Grid<IVec3 as u8>", [[255, 0, 0], [51, 51, 51]]),
        ("Grid<[Bool; 3]>", [[True, False, False], [False, False, False]]),
    ],
)
def test_pixels_into_each_kind_of_grid(isobit, port, pixels):
    save_png(np.array([[[255, 0, 0, 255], [51, 51, 51, 102]]]), RGBA, 8)
    assert np.array_equal(isobit.read("a.png", port), [pixels])


@pytest.mark.parametrize("port, mode", [("Float", "L"), ("Vec2", "LA"), ("Vec3", "RGB"), ("Vec4", "RGBA")])
def test_png_out(isobit, rng, port, mode):
    samples = rng.integers(256, size=(5, 7, len(mode)))
    isobit.write((samples / 255).squeeze(), f"Grid<{port}>", "out.png")
    with Image.open("out.png") as image:
        assert image.mode == mode
        assert np.array_equal(np.atleast_3d(image), samples)


@pytest.mark.parametrize(
    "port, values, samples",
    [
        ("Float", [-1, -np.inf, np.nan, 0.5, 1.5, np.inf], [0, 0, 0, 128, 255, 255]),
        ("Double", [-1e300, 0.25, 1e300], [0, 64, 255]),
        ("Float as f16", [0.25, 2], [64, 255]),
        ("Float as unorm8", [0, 1, 254], [0, 1, 254]),
        ("Float as unorm16", [0, 1, 65534], [0, 1, 65534]),
        ("Int", [-5, 7, 300], [0, 7, 255]),
        ("Int as u16", [7, 300], [7, 300]),
        ("Bool", [False, True], [0, 255]),
    ],
)
@pytest.mark.parametrize("file", ["out.png", "out.pgm"])
def test_samples_out(isobit, port, values, samples, file):
    isobit.write([values], f"Grid<{port}>", file)
    with Image.open(file) as image:
        assert np.array(image).tolist() == [samples]


@pytest.mark.parametrize("mode, options", [("RGB", {}), ("RGB", {"progressive": True}), ("L", {}), ("CMYK", {})])
def test_jpeg_in(isobit, photo, mode, options):
    source = photo.convert(mode)
    if mode == "CMYK":
        source = Image.merge(mode, [*source.split()[:3], Image.new("L", photo.size, 60)])
    source.save("a.jpg", **options)
    with Image.open("a.jpg") as image:
        assert np.allclose(isobit.read("a.jpg", "Image"), as_rgba(image.convert("RGB")), atol=2.5 / 255)


@pytest.mark.parametrize("orientation", range(10))
def test_jpeg_is_turned_upright(isobit, photo, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo.save("a.jpg", exif=exif)
    with Image.open("a.jpg") as image:
        assert np.allclose(isobit.read("a.jpg", "Image"), as_rgba(ImageOps.exif_transpose(image)), atol=2.5 / 255)


@pytest.mark.parametrize("file, error", [("out.JPEG", 4), ("out.ppm", 0)])
def test_formats_without_alpha_drop_it(isobit, photo, file, error):
    isobit.write(as_rgba(photo) * [1, 1, 1, 0.5], "Image", file)
    with Image.open(file) as image:
        assert np.abs(np.array(image, int) - np.array(photo)).max() <= error


@pytest.mark.parametrize(
    "contents, samples, maximum",
    [
        (b"P5 2 1 255\n\n\x20", [[10, 32]], 255),
        (b"P5\n# a comment\n1 2\n1000\n\x03\xe8\x00\x01", [[1000], [1]], 1000),
        (b"P6 1 1 15\n\1\2\3", [[[1, 2, 3]]], 15),
        (b"P2\r\n2 1\r\n9\r\n0 9", [[0, 9]], 9),
        (b"P3 1 1 300 1 # red\n 2 300\n", [[[1, 2, 300]]], 300),
    ],
)
def test_netpbm_in(isobit, contents, samples, maximum):
    Path("a.ppm").write_bytes(contents)
    assert np.array_equal(isobit.read("a.ppm", "Image"), as_rgba(samples, maximum))


@pytest.mark.parametrize(
    "contents, cause",
    [
        (b"P5 2 x", "height"),
        (b"P5 1 1 0\n\0", "1 to 65535"),
        (b"P5 0 1 255\n", "empty"),
        (b"P2 1 1 9 10", "pixel 0"),
        (b"P5 99999999 1 255\n", "limit"),
        (b"GIF89a", "none of the formats"),
        (b"", "empty"),
    ],
)
def test_damaged_images(isobit, contents, cause):
    Path("a.pgm").write_bytes(contents)
    assert cause in isobit.refusal_to_read("a.pgm", "Image")


@pytest.mark.parametrize("file, cause", [("a.png", "cut short"), ("a.jpg", "Premature end"), ("a.ppm", "cut short")])
def test_images_cut_short(isobit, photo, file, cause):
    photo.save(file)
    Path(file).write_bytes(Path(file).read_bytes()[:-30])
    assert cause in isobit.refusal_to_read(file, "Image")


def test_png_that_claims_a_huge_size(isobit):
    save_png(np.zeros((1, 1, 1), int), GRAY, 8, size=(2**30, 2**30))
    assert "limit" in isobit.refusal_to_read("a.png", "Image")


def test_contents_count_and_not_the_name(isobit, photo):
    photo.save("a.jpg", format="PNG")
    assert np.array_equal(isobit.read("a.jpg", "Image"), as_rgba(photo))


@pytest.mark.parametrize("port", ["Rows<Vec4>", "Volume<Float>", "Grid<Mat3>"])
def test_ports_that_are_no_images(isobit, photo, port):
    photo.save("a.png")
    assert port in isobit.refusal_to_read("a.png", port)
    assert port in isobit.refusal(*isobit.identity(port), "--in", "x=absent.npy", "--out", "b.png")


def test_an_empty_grid_is_no_image(isobit):
    assert "empty" in isobit.write(np.zeros((0, 3)), "Grid<Float>", "out.png", status=1).stderr
    assert not Path("out.png").exists()


def test_a_default_file_lies_beside_the_scene_and_gives_way(isobit):
    Path("art").mkdir()
    Path("art/scene.esn").write_text('input atlas: Grid<Int> = "atlas.png"; output result <- atlas;')
    assert "art/atlas.png" in isobit.refusal("run", "art/scene.esn")
    Image.new("L", (1, 1), 9).save("other.png")
    assert isobit("run", "art/scene.esn", "--in", "atlas=other.png", "--print", "result").stdout == "result = [[9]]\n"
    Image.new("L", (1, 1), 5).save("art/atlas.png")
    assert isobit("run", "art/scene.esn", "--print", "result").stdout == "result = [[5]]\n"
