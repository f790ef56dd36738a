"""Arrays of PyTorch, CuPy and JAX on a CUDA device. Each test is skipped without the device or its library."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import GPUS

import isobit

pytestmark = pytest.mark.skipif("cuda" not in GPUS, reason="needs a CUDA device")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

SAXPY = "kernel fn saxpy(a: F32, x: &[F32], y: &mut [F32]) @grid(y.len, 256)\n= y[gid] := a * x[gid] + y[gid]\n"
DOUBLE = """
input x: Grid<Vec2>;
node twice: kernel { input x: Grid<Vec2> <- x; output y: Grid<Vec2>; compute { sample(x) * 2.0 } }
output y <- twice.y;
"""
PIXELS = np.arange(1185 * 7 * 2, dtype="f4").reshape(7, 1185, 2)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["torch", "cupy", "jax"])
def library(request):
    """How to put an array on the device, take one over, find its address and fetch it."""
    module = pytest.importorskip(request.param)
    if request.param == "torch":
        return lambda a: module.tensor(a).cuda(), module.from_dlpack, lambda a: a.data_ptr(), lambda a: a.cpu().numpy()
    if request.param == "cupy":
        return module.asarray, module.from_dlpack, lambda a: a.data.ptr, lambda a: a.get()
    return module.numpy.asarray, module.dlpack.from_dlpack, lambda a: a.unsafe_buffer_pointer(), np.asarray


def test_arrays_go_in_and_out_without_a_copy(library, monkeypatch):
    put, take, address, fetch = library
    monkeypatch.setenv("ISOBIT_GPU_MEMORY", "6")  # room for the result alone
    given = np.resize(PIXELS, (512, 1024, 2))
    result = isobit.Scene(source=DOUBLE, backend="cuda").run(x=put(given))["y"]
    taken = take(result)
    assert address(taken) == result.__cuda_array_interface__["data"][0]
    del result
    np.testing.assert_array_equal(fetch(taken), given * 2)


@pytest.mark.parametrize("backend", ["auto", "cpu", "interp", *GPUS])
def test_every_back_end_takes_device_arrays(torch, backend):
    scene, x = isobit.Scene(source=DOUBLE, backend=backend), torch.tensor(PIXELS).cuda()
    first = scene.run(x=x)["y"]
    x += 1
    second = scene.run()["y"]
    np.testing.assert_array_equal(first, PIXELS * 2)
    np.testing.assert_array_equal(scene.run(x=second)["y"], (PIXELS + 1) * 4)
    y = torch.ones_like(x)
    isobit.load(source=SAXPY, backend=backend).saxpy(2, x, y)
    assert torch.equal(y, 2 * x + 1)
    assert scene.run(x=x, out={"y": y})["y"] is y and torch.equal(y, 2 * x)


def test_the_host_sees_managed_memory_as_soon_as_a_call_returns():
    cupy = pytest.importorskip("cupy")
    y = cupy.ndarray(4096, "f4", cupy.cuda.malloc_managed(4 * 4096))
    seen = np.ctypeslib.as_array((ctypes.c_float * len(y)).from_address(y.data.ptr))
    saxpy, x = isobit.load(source=SAXPY, backend="cuda").saxpy, cupy.ones(len(y), "f4")
    cupy.cuda.runtime.deviceSynchronize()
    seen[:] = 0
    for calls in range(1, 50):
        saxpy(2, x, y)
        assert (seen == 2 * calls).all()


def test_a_thread_that_has_not_used_cuda_can_give_arrays(torch):
    scene, x = isobit.Scene(source=DOUBLE, backend="cuda"), torch.tensor(PIXELS).cuda()
    with ThreadPoolExecutor(1) as other:
        np.testing.assert_array_equal(other.submit(scene.run, x=x).result()["y"], PIXELS * 2)


@pytest.mark.parametrize("offset", range(4))
def test_any_offset_is_right_and_nothing_beside_is_written(torch, offset):
    x, y = torch.arange(1200.0).cuda(), torch.ones(1200).cuda()
    wanted, part = y.clone(), slice(offset, offset + 1185)
    wanted[part] += 2 * x[3:1188]
    isobit.load(source=SAXPY).saxpy(2, x[3:1188], y[part])
    assert torch.equal(y, wanted)


def test_other_strides_and_types_are_converted(torch):
    scene, x = isobit.Scene(source=DOUBLE), torch.tensor(PIXELS).cuda()
    np.testing.assert_array_equal(scene.run(x=x.transpose(0, 1)[::2])["y"], PIXELS.transpose(1, 0, 2)[::2] * 2)
    np.testing.assert_array_equal(scene.run(x=x.double())["y"], PIXELS * 2)
    with pytest.raises(isobit.ArgumentError, match="written in place"):
        isobit.load(source=SAXPY).saxpy(2, x[..., 0], x[..., 1])


def test_work_on_the_callers_stream_comes_first_and_keeps_results_alive(torch):
    scene = isobit.Scene(source=DOUBLE)
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(512, 512, 2, device="cuda")
        scene.run(x=x)
        torch.cuda._sleep(100_000_000)
        x += 1
        result = torch.from_dlpack(scene.run()["y"])
        torch.cuda._sleep(100_000_000)
        total = result.sum()
    del result
    scene.run(x=torch.zeros_like(x))
    torch.cuda.synchronize()
    assert total.item() == 2 * x.numel()


def test_small_results_are_not_reused_under_a_reader_on_another_stream(torch):
    scene, totals = isobit.Scene(source=DOUBLE), []
    inputs = [torch.full((8, 8, 2), float(frame), device="cuda") for frame in range(60)]
    side = torch.cuda.Stream()
    for x in inputs:
        result = torch.from_dlpack(scene.run(x=x)["y"])
        with torch.cuda.stream(side):
            torch.cuda._sleep(2_000_000)
            totals.append(result.sum())
    torch.cuda.synchronize()
    assert [total.item() for total in totals] == [256 * frame for frame in range(60)]


@pytest.mark.parametrize("rows", [1, 7, 200])
def test_a_result_is_complete_for_a_stream_that_does_not_wait(torch, rows):
    scene, x, side = isobit.Scene(source=DOUBLE), torch.zeros(rows, 300, 2, device="cuda"), torch.cuda.Stream()
    for frame in range(300):
        result = scene.run(x=x.fill_(frame))["y"]
        with torch.cuda.stream(side):
            assert (torch.from_dlpack(result) == 2 * frame).all()


def test_one_place_takes_arrays_of_any_library_and_device_in_turn(torch, library):
    scene, put = isobit.Scene(source=DOUBLE), library[0]
    for make in put, put, torch.tensor, torch.tensor, put, np.array, put, lambda a: torch.tensor(a).cuda():
        np.testing.assert_array_equal(scene.run(x=make(PIXELS))["y"], PIXELS * 2)
    with pytest.raises(isobit.ArgumentError, match="gradient"):
        scene.run(x=torch.tensor(PIXELS).cuda().requires_grad_())


def test_a_slice_of_more_than_two_billion_elements(torch):
    count = 2**31 + 17
    if torch.cuda.mem_get_info()[0] < 8 * count:
        pytest.skip("needs 16 GiB of device memory")
    source = "kernel fn number(less: Int, y: &mut [I32]) @grid(y.len, 256)\n= y[gid] := y[gid] + (gid - less).to_i32\n"
    y = torch.zeros(count + 1, dtype=torch.int32, device="cuda")
    isobit.load(source=source).number(100, y[:count])
    assert y[0] == -100 and y[-2:].tolist() == [count - 101, 0]
