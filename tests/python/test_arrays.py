"""Arrays of every layout, type and library give their logical values, or an error that names the argument."""

import array
import ctypes
import gc
import weakref

import numpy as np
import pytest

import isobit

HIT = "struct Hit { t: Float; seen: Bool; id: Long; at: Vec2; }"
HIT_DTYPE = np.dtype([("t", "<f4"), ("seen", "?"), ("id", "<i8"), ("at", "<f4", (2,))], align=True)


class OnlyDLPack:
    def __init__(self, inner):
        self.inner = inner

    def __dlpack__(self, **options):
        return self.inner.__dlpack__(**options)


def read_only(values):
    values.flags.writeable = False
    return values


def unaligned(values):
    moved = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    moved[...] = values
    return moved


LAYOUTS = {
    "dense": lambda a: a,
    "transposed": lambda a: a.transpose(1, 0, 2),
    "fortran": np.asfortranarray,
    "stepped": lambda a: a[::2, ::3],
    "reversed": lambda a: a[::-1, ::-1, ::-1],
    "broadcast": lambda a: np.broadcast_to(a[:1], a.shape),
    "read-only": read_only,
    "swapped": lambda a: a.astype(">f4"),
    "unaligned": unaligned,
    "empty": lambda a: a[:0],
    **{name: lambda a, name=name: a.astype(name) for name in "f2 f8 g i1 u1 i2 u2 i4 u4 i8 u8 ? >i8".split()},
    "list": lambda a: a.tolist(),
    "memoryview": lambda a: memoryview(a[::-1]),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_gives_its_logical_values(gain, kernels, layout):
    given = layout(np.arange(70, dtype=np.float32).reshape(5, 7, 2))
    values = np.array(given, np.float32)
    np.testing.assert_array_equal(gain.run(photo=given)["result"], values * 2 + 1, strict=True)
    y = np.zeros(values.size, np.float32)
    for _ in range(2):  # the second launch knows the dtype
        kernels.saxpy(1, given, y)
    np.testing.assert_array_equal(y, values.ravel() * 2)


def test_buffers_and_dlpack_are_written_in_place(kernels):
    for y in array.array("f", [1, 2]), (ctypes.c_float * 2)(1, 2), memoryview(np.array([1, 2], np.float32)):
        kernels.saxpy(2, b"\1\2", y)
        assert list(y) == [3, 6]
    y = np.ones(2, np.float32)
    kernels.saxpy(2, OnlyDLPack(np.arange(4)[::-2]), OnlyDLPack(y))
    assert list(y) == [7, 3]


@pytest.mark.parametrize("name", ["transposed", "stepped", "read-only", "swapped", "unaligned", "f8", "i4", "list"])
def test_a_mut_slice_is_never_a_copy(kernels, name):
    x = np.ones((4, 4, 2), np.float32)
    for _ in range(2):
        with pytest.raises(isobit.ArgumentError, match="`y`"):
            kernels.saxpy(1, LAYOUTS[name](x.copy()), LAYOUTS[name](x.copy()))


def test_an_array_without_axes_is_never_a_slice(kernels):
    for _ in range(2):
        with pytest.raises(isobit.ArgumentError, match="`x` must be an array with at least one axis"):
            kernels.saxpy(1, np.ones((), np.float32), np.ones(1, np.float32))


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="needs DLPack 1.0")
def test_read_only_dlpack(kernels):
    frozen, y = OnlyDLPack(read_only(np.ones(2, np.float32))), np.zeros(2, np.float32)
    kernels.saxpy(1, frozen, y)
    assert list(y) == [1, 1]
    with pytest.raises(isobit.ArgumentError, match="`y`"):
        kernels.saxpy(1, y, frozen)


def test_overlap_is_refused_exactly(kernels):
    memory = np.ones((3, 4), np.float32)
    flat = memory.ravel()
    for x, y in (flat, flat), (flat[:6], flat[5:11]), (flat[::-1], flat), (memory[:, 0], memory[1, :3]):
        with pytest.raises(isobit.ArgumentError, match="`x` and `y` of `saxpy` overlap"):
            kernels.saxpy(1, x, y)
    assert (memory == 1).all()
    kernels.saxpy(1, memory[::2, :2], memory[1])
    kernels.saxpy(1, flat[:4], flat[4:8])
    assert memory.tolist() == [[1] * 4, [3] * 4, [1] * 4]


STORED = {
    "Bool": "?", "Int as u8": "u1", "Int as i16": "i2", "Int": "i4", "Long": "i8", "Float as f16": "f2", "Float": "f4",
    "Double": "f8",
}  # fmt: skip


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("element", STORED)
def test_conversion_rounds_once_or_names_the_element(echo, element):
    scene, stored = echo(f"Grid<{element}>"), np.dtype(STORED[element])
    edges = [0, 0.1, -1, 255, 256, 2**15, 65519, 65520, 2**31 - 1, 2**31, -(2**31), 2**53 + 1, 2**63, 1e39, np.inf]
    edges.append(2**60 + 2**36 + 1)  # through a double, it would round twice
    for given in "? u1 >i2 i4 u4 i8 >u8 f2 >f4 f8 g".split():
        for edge in edges:
            x = (np.arange(40 * 60).reshape(40, 60) % 3 == 0).astype(given)[::-1, 1:31]
            x[30, 7] = np.array(edge).astype(given)
            exact = x.astype(np.longdouble)
            expected = x.astype(stored)
            fits = np.isinf(expected) == np.isinf(exact) if stored.kind == "f" else expected == exact
            if fits.all():
                np.testing.assert_array_equal(scene.run(x=x)["y"], expected, strict=True)
            else:
                with pytest.raises(isobit.ArgumentError, match=r"input `x`: element 907 \(at \[30, 7\]\)"):
                    scene.run(x=x)


def test_a_value_that_does_not_fit_is_named(echo):
    with pytest.raises(isobit.ArgumentError, match=r"input `x`: element 1 is 0.5, which is a fraction"):
        echo("Rows<Int>").run(x=[1, 0.5])
    with pytest.raises(isobit.ArgumentError, match=r"input `x`: element 0 is 256"):
        echo("Rows<Int as u8>").run(x=[256])


@pytest.mark.parametrize(
    "shape, dtype, sides",
    [
        ("Rows<Bool>", "?", (3,)),
        ("Grid<Vec4 as unorm8>", "u1", (2, 3, 4)),
        ("Volume<Double>", "f8", (2, 3, 4)),
        ("Rows<Mat2>", "f4", (3, 2, 2)),
        ("Grid<[LVec2; 3]>", "i8", (1, 2, 3, 2)),
        ("Rows<Float as f16>", "f2", (0,)),
    ],
)
def test_shapes_and_dtypes_of_results(echo, shape, dtype, sides):
    x = np.arange(np.prod(sides)).astype(dtype).reshape(sides)
    np.testing.assert_array_equal(echo(shape).run(x=x)["y"], x, strict=True)


def test_an_output_that_numpy_cannot_hold_is_named():
    element = "[" * 70 + "Int" + "; 1]" * 70
    with pytest.raises(isobit.RunError, match="output `y`"):
        isobit.Scene(source=f"node n: Rows<{element}> {{ domain = 1; }} output y <- n.result;").run()


def test_structs_are_structured_dtypes(echo):
    scene = echo("Rows<Hit>", HIT)
    hits = np.array([(0.5, True, 2**40, (1, 2)), (1.5, False, -1, (3, 4))], HIT_DTYPE)
    packed = hits.astype([("a", ">f8"), ("b", "u1"), ("c", "<i8"), ("d", "<f2", (2,))])
    for given in hits, packed, [[0.5, 1, 2**40, 1, 2], [1.5, 0, -1, 3, 4]]:
        result = scene.run(x=given)["y"]
        assert result.dtype == HIT_DTYPE and (result == hits).all()
    with pytest.raises(isobit.ArgumentError, match="input `x`"):
        scene.run(x=hits[["t", "id"]])


def test_members_in_another_order_are_refused(echo):
    scene = echo("Rows<Point>", "struct Point { x: Float; y: Float; }")
    with pytest.raises(isobit.ArgumentError, match="must come in the order of .*'x'.*'y'.*not as y,x"):
        scene.run(x=np.zeros(1, [("y", "f4"), ("x", "f4")]))
    assert scene.run(x=np.array([(1, 2)], [("y", "f4"), ("z", "f4")]))["y"].tolist() == [(1, 2)]


def test_nested_records_with_padding(echo):
    scene = echo("Rows<Pair>", "struct Cell { a: Double; b: Bool; } struct Pair { cells: [Cell; 2]; n: Int; }")
    first = scene.run(x=[[1.5, 1, 2.5, 0, 7]])["y"]
    assert first["n"] == 7 and scene.run(x=first)["y"].tobytes() == first.tobytes()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_frame_sees_what_its_input_holds_by_then(echo, dtype):
    scene, x = echo("Rows<Float>"), np.zeros(2, dtype)
    before = scene.run(x=x)["y"]
    x[0] = 5
    assert list(scene.run()["y"]) == [5, 0] and list(before) == [0, 0]


def test_an_input_may_move_between_frames(echo):
    scene, x = echo("Rows<Int as u8>"), bytearray(b"\1")
    scene.run(x=x)
    x.extend(bytes(1 << 20))
    assert scene.run()["y"].shape == (len(x),)


@pytest.mark.parametrize("wrap", [lambda a: a, OnlyDLPack])
def test_an_input_may_change_its_form_where_it_lies(echo, wrap):
    scene, x = echo("Grid<Float>"), np.arange(16, dtype="f4").reshape(4, 4)
    scene.set(x=wrap(x))
    for name, value in ("strides", (4, 16)), ("strides", (16, 4)), ("shape", (2, 8)), ("dtype", "i4"), ("dtype", "f4"):
        setattr(x, name, value)
        for _ in range(2):
            np.testing.assert_array_equal(scene.run()["y"], x.astype("f4"))
    x.shape = (16,)
    for _ in range(2):
        with pytest.raises(isobit.ArgumentError, match="needs an array of shape"):
            scene.run()


def test_inputs_live_as_long_as_they_are_set(echo):
    scene, x = echo("Rows<Float>"), OnlyDLPack(np.ones(3, np.float32))
    alive = weakref.ref(x)
    scene.set(x=x)
    del x
    with pytest.raises(isobit.ArgumentError):
        scene.run(x=np.ones((3, 3)))
    assert list(scene.run()["y"]) == [1, 1, 1]
    scene.run(x=[2])
    assert alive() is None

    x = OnlyDLPack(np.ones(3, np.float32))
    alive, x.scene = weakref.ref(x), scene
    scene.run(x=x)
    del x, scene
    gc.collect()
    assert alive() is None


class Raises:
    def __dlpack__(self, **options):
        raise RuntimeError("no tensor today")


class NoCapsule:
    def __dlpack__(self, **options):
        return 7


NOT_ARRAYS = [
    None, "text", 1.5, 1j, object(), {}, [[1], [1, 2]], [None], np.float32(1), np.ones(2, "c8"), np.ones(2, "O"),
    np.ones(2, "U1"), np.ones(2, "M8[s]"), np.zeros(2, "V4"), np.zeros(2, [("a", "O")]), np.zeros(2, []),
    np.zeros(1, [("a", "u1", (70_000,))]), OnlyDLPack(np.ones(2, "c8")), Raises(), NoCapsule(), np.ndarray,
]  # fmt: skip


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("value", NOT_ARRAYS, ids=range(len(NOT_ARRAYS)))
def test_anything_else_is_refused_by_name(gain, kernels, value):
    with pytest.raises(isobit.ArgumentError, match="`photo`"):
        gain.run(photo=value)
    with pytest.raises(isobit.ArgumentError, match="`result`"):
        gain.run(photo=np.ones((1, 1, 2)), out={"result": value})
    with pytest.raises(isobit.RunError, match="`y`|pre x.len == y.len"):
        kernels.saxpy(1, [1, 2, 3], value)
    with pytest.raises(isobit.RunError, match="`x`|pre x.len == y.len"):
        kernels.saxpy(1, value, np.ones(3, np.float32))


def test_huge_views_are_refused_quickly(echo, kernels):
    endless = np.broadcast_to(np.float32(1), (1 << 50,))
    with pytest.raises(isobit.ArgumentError, match="input `x`.*limit"):
        echo("Rows<Float>").run(x=endless)
    with pytest.raises(isobit.OutOfMemoryError, match="bytes"):
        kernels.saxpy(1, endless, np.ones(1, np.float32))


def test_torch(gain, kernels):
    torch = pytest.importorskip("torch")
    photo = torch.arange(24.0).reshape(3, 4, 2)
    for given in photo, photo.transpose(0, 1), photo[1:, 1:], photo.bfloat16(), photo.long(), photo > 3:
        np.testing.assert_array_equal(gain.run(photo=given)["result"], given.float() * 2 + 1)
    y = torch.ones(4)
    kernels.saxpy(torch.tensor(2.0), torch.arange(3), y[1:])
    assert y.tolist() == [1, 1, 3, 5]
    gain.run(photo=photo)
    photo.resize_(512, 512, 2).fill_(1)
    assert (torch.from_numpy(gain.run()["result"]) == 3).all()
    for bad in torch.ones(4, requires_grad=True), torch.ones(4, device="meta"), torch.ones(8)[::2]:
        with pytest.raises(isobit.ArgumentError, match="`y`"):
            kernels.saxpy(1, y, bad)


def test_jax(gain, kernels):
    jnp = pytest.importorskip("jax.numpy")
    photo = jnp.arange(24.0).reshape(3, 4, 2)
    for given in photo, photo.astype(jnp.bfloat16), np.asarray(photo.astype(jnp.bfloat16)), photo.astype(jnp.int32):
        np.testing.assert_array_equal(gain.run(photo=given)["result"], np.asarray(photo) * 2 + 1)
    with pytest.raises(isobit.ArgumentError, match="`y`"):
        kernels.saxpy(1, np.ones(3), jnp.ones(3))
    gain.run(photo=photo)
    photo.delete()
    with pytest.raises(isobit.ArgumentError, match="`photo`"):
        gain.run()
