"""isobit on OpenCL, through its C library, since only that can leave data on such a device."""

import ast
import ctypes
import functools
import weakref
from ctypes import POINTER, Structure, Union, byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

import isobit
from gpu.inputs import Tensors
from gpu.programs import Launch, launch_of, on_host, scene_of
from gpu.suite import PROGRAMS
from harness.frames import Array, Frame

VERSION = f"isobit {isobit.__version__}"
LIBRARY = ctypes.CDLL("libisobit.so.0")  # which the package has loaded
F32, INTEGER, FLOAT, BUFFER = 9, 0, 1, 4


class Extent(Structure):
    _fields_ = [("width", c_int64), ("height", c_int64), ("depth", c_int64)]


class Element(Structure):
    _fields_ = [("others", c_size_t * 6), ("dtype", c_char_p)]


class FieldInfo(Structure):
    _fields_ = [("element", POINTER(Element)), ("others", c_size_t * 5), ("bytes", c_size_t)]


class Value(Union):
    _fields_ = [("integer", c_int64), ("real", c_double), ("buffer", c_void_p)]


class Argument(Structure):
    _fields_ = [("kind", c_int), ("value", Value), ("count", c_size_t)]


LIBRARY.isobit_error.restype = c_char_p
LIBRARY.isobit_field_describe.restype = POINTER(FieldInfo)
CONTEXT = c_void_p()


def call(name: str, *arguments: Any) -> None:
    if getattr(LIBRARY, f"isobit_{name}")(*arguments):
        raise RuntimeError(LIBRARY.isobit_error(CONTEXT).decode())


def get(name: str, *arguments: Any) -> c_void_p:
    call(name, *arguments, byref(handle := c_void_p()))
    return handle


def new(kind: str, *arguments: Any) -> c_void_p:
    handle = get(f"{kind}_new", *arguments)
    weakref.finalize(handle, getattr(LIBRARY, f"isobit_{kind}_free"), c_void_p(handle.value))
    return handle


def address(array: Array) -> c_void_p:
    return c_void_p(array.ctypes.data)


def fetch_result(scene: c_void_p, name: str) -> Array:
    field = get("scene_result", scene, name.encode())
    info = LIBRARY.isobit_field_describe(field).contents
    dtype = np.lib.format.descr_to_dtype(ast.literal_eval(info.element.contents.dtype.decode()))
    call("field_data", field, byref(data := c_void_p()))
    ctypes.memmove(address(result := np.empty(info.bytes // dtype.itemsize, dtype)), data, info.bytes)
    LIBRARY.isobit_field_release(field)
    return result


def scene_frame(path: Path, given: Tensors) -> Frame:
    scene, described = new("scene", CONTEXT, bytes(path), None), isobit.Scene(path, backend="interp")
    held = {name: on_host(value) for name, value in given.items()}
    for name, value in held.items():
        if name in described.params:
            call("scene_set_param_text", scene, name.encode(), str(value).encode())
            continue
        is_rows = described.inputs[name].startswith("Rows")
        extent = Extent(len(value), 1, 1) if is_rows else Extent(value.shape[1], len(value), 1)
        call("scene_bind", scene, name.encode(), address(value), extent, None)
        call("scene_freeze", scene, name.encode())
    outputs = [functools.partial(fetch_result, scene, name) for name in described.outputs]

    def frame(keep_alive: object = held) -> object:
        call("scene_run", scene)
        return outputs

    return frame


def launch_frame(launch: Launch) -> Frame:
    module = new("module", CONTEXT, bytes(launch.path), None)
    kernel = get("module_find_kernel", module, launch.kernel.encode())
    arguments, buffers = (Argument * len(launch.arguments))(), {}
    for place, value in enumerate(map(on_host, launch.arguments)):
        if isinstance(value, np.ndarray):
            buffers[place] = new("buffer", module, F32, c_size_t(value.size), address(value))
            arguments[place] = Argument(BUFFER, Value(buffer=buffers[place]))
        else:
            arguments[place] = Argument(
                *((FLOAT, Value(real=value)) if isinstance(value, float) else (INTEGER, Value(value)))
            )

    def fetch() -> Array:
        result = np.empty(launch.arguments[launch.output].numel(), np.float32)
        call("buffer_read", buffers[launch.output], c_size_t(0), c_size_t(result.size), address(result))
        return result

    def frame() -> object:
        call("module_launch", module, kernel, arguments, c_size_t(len(arguments)))
        call("module_sync", module)
        return fetch

    return frame


def prepare(name: str, **given: Any) -> Frame:
    launch = launch_of(name, given)
    return launch_frame(launch) if launch else scene_frame(scene_of(name), given)


call("context_new", b"opencl", 0, byref(CONTEXT))
globals().update({name: functools.partial(prepare, name) for name in PROGRAMS})
