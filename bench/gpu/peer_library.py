"""Vendor libraries: cuBLAS without TF32 and cuFFT through eager PyTorch; CUB directly, in cub.cu."""

import ctypes
from functools import cache
from functools import partial as bind
from pathlib import Path
from typing import Any

import torch

from gpu.waiting import offer
from harness.native import build

VERSION = f"CUDA {torch.version.cuda}"


@cache
def cub_library() -> Any:
    source = Path(__file__).with_name("cub.cu")
    return ctypes.CDLL(str(build("cub.so", "nvcc", "-O2", "-arch=native", "-shared", "-Xcompiler=-fPIC", source)))


def cub(name: str, result: Any, *args: Any, room: int = 0) -> Any:
    f, scratch = getattr(cub_library(), name), torch.empty(room + (1 << 28), dtype=torch.uint8, device="cuda")
    args = scratch, len(scratch), *args
    raw = [ctypes.c_void_p(a.data_ptr()) if torch.is_tensor(a) else ctypes.c_size_t(a) for a in args]

    def run(keep_alive: Any = args) -> Any:
        if error := f(*raw):
            raise RuntimeError(f"CUDA error {error} in {name}")
        return result

    return run


def ints(n: int) -> Any:
    return torch.empty(n, dtype=torch.int32, device="cuda")


def saxpy(a: Any, x: Any, y: Any) -> Any:
    return bind(y.add_, x, alpha=a)


def partial(x: Any, m: int) -> Any:
    return bind(torch.mv, x.view(-1, m).T, x.new_ones(len(x) // m), out=x.new_empty(m))


def matmul(a: Any, b: Any) -> Any:
    return bind(torch.mm, a, b, out=torch.empty_like(a))


def luma(photo: Any) -> Any:
    out = ints(3)
    return cub(
        "luma", (out[:1].view(torch.float32), out[1:2].view(torch.float32), out[2:]), photo.numel() // 4, photo, out
    )


def splat(particles: Any, canvas: Any) -> Any:
    n, out = len(particles), torch.empty_like(canvas)
    return cub("splat", out, n, *canvas.shape, particles, canvas, ints(2 * n), canvas.new_empty(2 * n), out)


def histogram(values: Any) -> Any:
    return cub("histogram", bins := ints(256), len(values), values, bins)


def compact(values: Any) -> Any:
    return cub("compact", out := torch.empty_like(values), len(values), values, ints(1), out)


def sort(pairs: Any) -> Any:
    n = len(pairs)
    out = ints(n), ints(n)
    return cub("sort", out, n, *pairs.T.contiguous(), *out, room=8 * n)


def fft(signal: Any, _: Any) -> Any:
    return bind(torch.fft.fft, torch.view_as_complex(signal).view(-1, 256))


offer(globals(), lambda tensor: tensor, lambda _: torch.cuda.synchronize(), variants=True)
