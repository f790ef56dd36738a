"""The arrays that a run is given. Each lies against a page that cannot be touched."""

import ctypes as c
import functools
import math
import mmap

import numpy as np

mprotect = c.CDLL(None).mprotect
STOCK = 300_007  # drawing numbers anew would take longer than running most programs on them


def odd_numbers(dtype):
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal, info.tiny / 3, 0.5, 2.5, 1 + info.eps]
        sizes += [2.0**31, 2.0**32, 2.0**63, 65520, 1e-8] if dtype.itemsize > 2 else []
        signalling = (np.array([np.inf], dtype).view(f"u{dtype.itemsize}") + 1).view(dtype)
        return np.concatenate([np.array(sizes + [-size for size in sizes], dtype), signalling])
    info = np.iinfo(dtype)
    return np.array([0, 1, info.max, info.max - 1, info.max // 2 + 1, info.min, info.min + 1, -(info.min < 0)], dtype)


@functools.cache
def stock(dtype, is_wild):
    rng = np.random.default_rng(0)
    if dtype.kind == "b":
        return rng.random(STOCK) < 0.5
    if is_wild:
        any_bits = np.frombuffer(rng.bytes(STOCK * dtype.itemsize), dtype)
        return np.where(rng.random(STOCK) < 0.5, any_bits, rng.choice(odd_numbers(dtype), STOCK))
    if dtype.kind == "f":
        return (rng.standard_normal(STOCK) * 3).astype(dtype)
    return rng.integers(-20 if dtype.kind == "i" else 0, 100, STOCK).astype(dtype)


def draw(rng, numbers, count):
    if count > STOCK // 2:
        return np.concatenate([draw(rng, numbers, part) for part in (count // 2, count - count // 2)])
    return numbers[rng.integers(STOCK - count) :][:count]


def fill(rng, column, wildness):
    column[:] = draw(rng, stock(column.dtype, wildness == 1), column.size)
    if 0 < wildness < 1 and (count := rng.binomial(column.size, wildness)):
        column[rng.integers(column.size, size=count)] = draw(rng, stock(column.dtype, True), count)


def guarded(dtype, count, at_end):
    """Zeros between two pages that fault, touching the later one or else the earlier."""
    size, page = dtype.itemsize * count, mmap.PAGESIZE
    room = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page, mmap.MAP_PRIVATE), np.uint8)
    for guard in 0, page + room:
        assert mprotect(c.c_void_p(memory.ctypes.data + guard), c.c_size_t(page), 0) == 0
    start = page + (room - size if at_end else 0)
    return memory[start : start + size].view(dtype)


def make_data(run, name, dtype):
    if name in run.given:
        return run.given[name].view(dtype)
    rng = np.random.default_rng([run.seed, int.from_bytes(name.encode())])
    data = guarded(dtype, math.prod(run.extents[name]), at_end=run.seed % 3 != 1)
    for column in [data[part] for part in dtype.names] if dtype.names else [data]:
        fill(rng, column, run.wildness)
    return data
