""".npy files in and out, with NumPy as the other party."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

HIT = "struct Hit { flag: Bool; at: Vec2; id: Long; }"
HIT_FIELDS = [("flag", "?"), ("at", "<f4", (2,)), ("id", "<i8")]
HITS = [(True, (1.5, -2), 2**40 + 1), (False, (0, 3), -7)]


def save_header(header, data=b""):
    text = header.encode()
    Path("a.npy").write_bytes(b"\x93NUMPY\x02\x00" + len(text).to_bytes(4, "little") + text + data)


@pytest.mark.parametrize(
    "port, dtype, shape",
    [
        ("Rows<Float>", "<f4", (5,)),
        ("Rows<Bool>", "?", (5,)),
        ("Rows<Vec2>", "<f4", (0, 2)),
        ("Grid<Long>", "<i8", (2, 3)),
        ("Grid<Vec4 as unorm8>", "u1", (2, 3, 4)),
        ("Grid<Float as f16>", "<f2", (2, 3)),
        ("Rows<Int as i16>", "<i2", (3,)),
        ("Volume<DVec3>", "<f8", (2, 3, 4, 3)),
        ("Rows<Mat3>", "<f4", (2, 3, 3)),
        ("Rows<[IVec2; 5]>", "<i4", (3, 5, 2)),
    ],
)
def test_each_type_keeps_its_dtype_shape_and_digest(isobit, rng, port, dtype, shape):
    given = (rng.random(shape) * 100).astype(dtype)
    done = isobit.write(given, port, "out.npy", "--digest")
    written = np.load("out.npy")
    assert (written.dtype, written.shape, written.tobytes()) == (given.dtype, shape, given.tobytes())
    assert done.stdout == f"result sha256:{hashlib.sha256(given.tobytes()).hexdigest()}\n"
    assert np.load("out.npy", mmap_mode="r" if given.size else None).flags.aligned


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype, order", [("<f4", "C"), (">f4", "C"), ("<f4", "F"), (">f8", "F")])
def test_versions_and_orders(isobit, version, dtype, order):
    given = np.arange(24).reshape(2, 4, 3).astype(dtype, order=order)
    with open("a.npy", "wb") as file:
        np.lib.format.write_array(file, given, version)
    assert np.array_equal(isobit.read("a.npy", "Grid<Vec3>"), given)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", ">i2", "u2", "i4", "u4", ">i8", "u8", ">f2", "f8", np.longdouble])
def test_other_dtypes_are_converted(isobit, dtype):
    given = np.array([0, 1, 100]).astype(dtype)
    np.save("a.npy", given)
    assert isobit.read("a.npy", "Rows<Int>").tolist() == given.astype(int).tolist()


@pytest.mark.parametrize("bad", [0.5, 2.0**31, np.nan])
def test_a_value_that_does_not_fit_names_its_element(isobit, bad):
    np.save("a.npy", np.array([1, 2, 3, bad]))
    assert "element 3" in isobit.refusal_to_read("a.npy", "Rows<Int>")


@pytest.mark.parametrize(
    "dtype",
    [
        np.dtype(HIT_FIELDS, align=True),
        np.dtype(HIT_FIELDS),
        np.dtype([(("a title", "it's"), "u1"), ("b", ">f8", (2,)), ("c", ">i8")]),
    ],
)
def test_structs_in_any_layout(isobit, dtype):
    np.save("a.npy", np.array(HITS, dtype))
    received = isobit.read("a.npy", "Rows<Hit>", HIT)
    assert received.dtype == np.dtype(HIT_FIELDS, align=True)
    assert np.array_equal(received, np.array(HITS, received.dtype))


def test_members_in_another_order_are_refused(isobit):
    np.save("a.npy", np.zeros(1, np.dtype([("y", "u1"), ("x", "f8")], align=True)))
    assert "not as y,x" in isobit.refusal_to_read("a.npy", "Rows<Point>", "struct Point { x: Float; y: Float; }")


def test_arrays_of_nested_structs(isobit):
    inner = np.dtype([("a", "<f8"), ("b", "<i4")], align=True)
    given = np.array([(1, [(2, 3), (4, 5)])], [("n", "<i4"), ("pairs", inner, (2,))])
    np.save("a.npy", given)
    assert isobit.read("a.npy", "Rows<[Int; 5]>").tolist() == [[1, 2, 3, 4, 5]]


def test_a_long_header_is_written_as_version_2(isobit):
    names = [f"member_with_a_long_name_{i}" for i in range(2000)]
    np.save("a.npy", np.arange(2000, dtype="i4")[None])
    wide = "struct Wide { " + " ".join(f"{name}: Int;" for name in names) + " }"
    isobit(*isobit.identity("Rows<Wide>", wide), "--in", "x=a.npy", "--out", "b.npy")
    assert np.load("b.npy", max_header_size=1 << 20)[names[-1]].tolist() == [1999]
    assert isobit.read("b.npy", "Rows<[Int; 2000]>")[0, -1] == 1999


def test_a_header_as_python_2_wrote_it(isobit):
    save_header('{"shape": (2L,), u"fortran_order": False, "descr": "<i2"}', b"\1\0\2\0")
    assert isobit.read("a.npy", "Rows<Int>").tolist() == [1, 2]


@pytest.mark.parametrize(
    "given, cause",
    [
        (np.zeros((2, 3), "f4"), "shape"),
        (np.float32(1), "shape"),
        (np.zeros(2, "c8"), "complex numbers"),
        (np.array(["a"]), "text"),
        (np.array([None]), "Python objects"),
        (np.zeros(2, "M8[s]"), "times"),
    ],
)
def test_arrays_of_the_wrong_kind(isobit, given, cause):
    np.save("a.npy", given)
    assert cause in isobit.refusal_to_read("a.npy", "Rows<Float>")


@pytest.mark.parametrize(
    "descr, shape, cause",
    [
        ("'<f4'", "(1000000000000,)", "cut short"),
        ("'<f4'", "(4294967296, 4294967296)", "too large"),
        ("'<f4'", "(-1,)", "expected the length of an axis"),
        ("'<f4'", "(" + "1," * 65 + ")", "at most 64 axes"),
        ("''", "(1,)", "dtype"),
        ("[]", "(1,)", "no numbers"),
        ("[('a', '<f4', (99999999999, 99999999999))]", "(1,)", "64 KiB"),
        ("[('a', " * 1000, "(1,)", "256 deep"),
        ("'<f4', 'descr': '<f4'", "(1,)", "once"),
    ],
    ids=lambda value: value[:20],
)
def test_damaged_headers(isobit, descr, shape, cause):
    save_header(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}")
    assert cause in isobit.refusal_to_read("a.npy", "Rows<Float>")


def test_a_file_cut_anywhere(isobit):
    np.save("whole.npy", np.arange(4, dtype="f4"))
    whole = Path("whole.npy").read_bytes()
    for length in (6, 7, 9, 40, 128, len(whole) - 1):
        Path("a.npy").write_bytes(whole[:length])
        assert "cut short" in isobit.refusal_to_read("a.npy", "Rows<Float>")
