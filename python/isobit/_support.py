"""What the extension leaves to Python. It puts the argument's name before the text of any exception from here."""

import ast
import functools
import os
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
from numpy import float32, int64, integer, ndarray

from isobit._device import CUDA_DEVICES, DeviceArray

__all__ = ["DeviceArray", "float32", "int64", "integer", "ndarray"]  # for the extension

MOST_SCALARS = 1 << 16  # in the largest element
MOST_NAMES_LISTED = 12

Part = tuple[str, int, int, bool]  # kind, bytes, offset, and whether it is in the other byte order


def to_capsule(value: Any, stream: int | None = None) -> object:
    """Asks the array's library to make the CUDA stream, if one is given, wait for what it is still writing."""
    ordering = {} if stream is None else {"stream": stream}
    try:
        return value.__dlpack__(max_version=(1, 0), **ordering)
    except TypeError:
        return value.__dlpack__(**ordering)


def export(value: Any) -> object:
    """A NumPy array or a DLPack capsule over the value's own memory, or else a read-only array of its numbers.

    None for an array on a GPU, which needs a stream.
    """
    if isinstance(value, DeviceArray) and value.dtype.fields:
        return np.asarray(value)  # DLPack has no records
    if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in CUDA_DEVICES:
        return None
    if not isinstance(value, np.generic):
        try:
            return np.asarray(memoryview(value))
        except (TypeError, ValueError, BufferError):
            pass
    if hasattr(value, "__dlpack__"):
        return to_capsule(value)
    array = np.asarray(value).view()
    if array.dtype.kind in "OSU":
        raise TypeError(f"a {type(value).__name__} is not an array of numbers")
    array.flags.writeable = False
    return array


def find_exchange(value: Any) -> object:
    """The capsule of DLPack's C functions for a tensor like PyTorch's, or None. A subclass may export otherwise."""
    return vars(type(value)).get("__dlpack_c_exchange_api__") if hasattr(value, "requires_grad") else None


def to_number(value: Any) -> object:
    """The number in an array without axes, or in one of NumPy's scalars; None for anything else."""
    if getattr(value, "ndim", None) != 0:
        return None
    return float(value) if isinstance(value, np.floating) else value.item()


def scalars_of(dtype: np.dtype[Any], offset: int) -> Iterator[Part]:
    if dtype.subdtype:
        item = dtype.subdtype[0]
        for start in range(offset, offset + dtype.itemsize, max(item.itemsize, 1)):
            yield from scalars_of(item, start)
    elif dtype.fields is not None:
        for name in dtype.names or ():
            yield from scalars_of(dtype.fields[name][0], offset + dtype.fields[name][1])
    elif dtype.name == "bfloat16" or (dtype.kind in "biuf" and dtype.type.__module__ == "numpy"):
        yield "B" if dtype.name == "bfloat16" else dtype.kind, dtype.itemsize, offset, not dtype.isnative
    else:
        raise TypeError(f"it holds {dtype}, and not Bools, integers or floats")


@functools.lru_cache
def describe_dtype(dtype: np.dtype[Any]) -> tuple[int, tuple[Part, ...], bytes]:
    """The size of an item, its scalars in order, and the names of any members."""
    parts = tuple(part for _, part in zip(range(MOST_SCALARS + 1), scalars_of(dtype, 0), strict=False))
    if len(parts) > MOST_SCALARS:
        raise ValueError(f"its records hold more than {MOST_SCALARS} scalars")
    return dtype.itemsize, parts, ",".join(dtype.names or ()).encode(errors="replace")


@functools.lru_cache
def parse_dtype(text: str) -> np.dtype[Any]:
    """The dtype that the header of a .npy file writes so."""
    return np.lib.format.descr_to_dtype(ast.literal_eval(text))


def suggest(name: str, known: Collection[str]) -> str:
    import difflib

    if close := difflib.get_close_matches(name, known, n=1):
        return f"did you mean `{close[0]}`?"
    listed = ", ".join(f"`{each}`" for each in list(known)[:MOST_NAMES_LISTED]) or "none"
    return f"it has {listed}" + (" and more" if len(known) > MOST_NAMES_LISTED else "")


def describe_launches(counts: Mapping[tuple[str, str, str, int], int]) -> str:
    lines = []
    for number, ((name, backend, plan, kept), count) in enumerate(counts.items(), 1):
        repeats = f", {count} times" if count > 1 else ""
        lines.append(f"launch {number}: {name}, on {backend}{repeats}, keeps {kept:,} bytes")
        lines += [f"    {line}" for line in plan.splitlines()]
    total = sum(counts.values())
    return "\n".join([*lines, f"{total} launch{'' if total == 1 else 'es'}"])


def read_file(path: bytes, axes: int, scalar: str, count: int) -> tuple[object, float]:
    """An input's default file as an array, and its rate if it is sound, else 0.

    Pictures and sound are decoded by the command, so that they give its bits. Each element is `count` times `scalar`,
    which is written like "Float as unorm8".
    """
    import subprocess
    import tempfile

    from isobit.__main__ import COMMAND

    with open(path, "rb") as file:
        if file.peek().startswith(np.lib.format.MAGIC_PREFIX):
            return np.load(file), 0
    name, separator, storage = scalar.partition(" as ")
    program = f"""
        input data: {("Rows", "Grid", "Volume")[axes - 1]}<[{name}; {count}]{separator}{storage}>;
        node clock: kernel {{ domain = 1; output result: Rows<Float>; compute {{ rate() }} }}
        output data <- data;
        output rate <- clock.result;"""
    with tempfile.TemporaryDirectory() as folder:
        scene, data, rate = (os.path.join(folder, name) for name in ("read.esn", "data.npy", "rate.npy"))
        with open(scene, "w") as text:
            text.write(program)
        options = ["--in", f"data={os.fsdecode(path)}", "--out", f"data={data}", "--out", f"rate={rate}"]
        done = subprocess.run([COMMAND, "run", scene, "--backend", "interp", *options], capture_output=True)
        if done.returncode:
            raise ValueError(done.stderr.decode(errors="replace").strip().removeprefix("error: "))
        return np.load(data), float(np.load(rate)[0]) if axes == 1 else 0
