"""isobit on CUDA, through its Python package, on the same CuPy arrays as the plain CUDA peer."""

import functools
from collections.abc import Callable
from typing import Any

import cupy
import torch

import isobit
from gpu.inputs import Tensors
from gpu.programs import launch_of, on_host, scene_of
from gpu.suite import SUITE
from harness.frames import Frame

VERSION = f"isobit {isobit.__version__}"


def prepare(name: str, backend: str, place: Callable[[Any], Any], **given: Any) -> Frame:
    launch = launch_of(name, given)
    torch.cuda.synchronize()
    if not launch:
        scene = isobit.Scene(scene_of(name), backend=backend, on_device=backend == "cuda")
        scene.set(**{key: place(value) for key, value in given.items()})
        return lambda: tuple(scene.run().values())
    module = isobit.load(launch.path, backend=backend)
    kernel, clear = getattr(module, launch.kernel), launch.clearing and getattr(module, launch.clearing)
    arguments = list(map(place, launch.arguments))

    def frame() -> object:
        if clear:
            clear(arguments[launch.output])
        kernel(*arguments)
        return arguments[launch.output]

    return frame


def in_cupy(value: Any) -> Any:
    return cupy.from_dlpack(value) if torch.is_tensor(value) else value


def on_cpu(name: str, given: Tensors) -> object:
    return prepare(name, "cpu", on_host, **given)()


globals().update({name: functools.partial(prepare, name, "cuda", in_cupy) for name in SUITE.programs})
