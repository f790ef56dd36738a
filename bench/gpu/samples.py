"""Brings just enough of a frame's outputs to the host to judge them."""

from typing import Any

import numpy as np
import torch

from harness.frames import Outputs

SAMPLES = 1 << 15
CHUNK = 1 << 24


def on_device(result: Any) -> list[Any]:
    """Flat tensors of real numbers; an array of structs gives one for each member."""
    if callable(result):  # it fetches the output
        return on_device(result())
    if isinstance(result, tuple | list):
        return [tensor for item in result for tensor in on_device(item)]
    if names := getattr(result.dtype, "names", None):
        records = np.asarray(result)
        return on_device([records[name] for name in names])
    tensor = torch.from_numpy(result.copy()).cuda() if isinstance(result, np.ndarray) else torch.from_dlpack(result)
    tensor = tensor.view(torch.int32) if tensor.dtype == torch.uint32 else tensor
    tensor = tensor.int() if tensor.dtype in (torch.int64, torch.uint8) else tensor
    return [(torch.view_as_real(tensor) if tensor.is_complex() else tensor).flatten()]


def digest(tensor: Any) -> int:
    """Of every bit of every value, and of its place."""
    total = 0
    words = tensor.view(torch.int32)
    for first in range(0, len(words), CHUNK):
        bits = words[first : first + CHUNK].long()
        mixed = (bits + (torch.arange(first, first + len(bits), device="cuda") << 32)) * 0x5851F42D4C957F2D
        total += int(((mixed ^ (mixed >> 29)) * 0x14057B7EF767814F).sum())
    return total % (1 << 64)


def sample(tensor: Any) -> Any:
    if len(tensor) <= SAMPLES:
        return tensor
    return tensor[torch.from_numpy(np.random.default_rng(0).integers(len(tensor), size=SAMPLES)).cuda()]


def take(result: object) -> Outputs:
    """The outputs' digests, then a sample of each at fixed places."""
    tensors = on_device(result)
    outputs = np.array(list(map(digest, tensors)), np.uint64), *(sample(tensor).cpu().numpy() for tensor in tensors)
    torch.cuda.empty_cache()
    return outputs
