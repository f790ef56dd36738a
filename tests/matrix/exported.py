"""Exports a file as C, compiles it, and calls it by what its header declares."""

import ctypes
import hashlib
import os
import re
import shutil
import subprocess

import numpy as np
from command import isobit

COMPILERS = ["gcc", *[name for name in ("clang", "clang-19", "clang-22") if shutil.which(name)][:1]]
IS_THOROUGH = os.environ.get("ISOBIT_TEST_EXPORT") == "all"
SCALARS = {
    "bool": ctypes.c_bool,
    "int32_t": ctypes.c_int32,
    "uint32_t": ctypes.c_uint32,
    "int64_t": ctypes.c_int64,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}


def build(source, folder, compiler, *flags, cwd=None):
    """Returns the library and its header. No flag asks for exact arithmetic, and only libc may be linked."""
    done = isobit("export-c", source, "-o", folder / "made", folder=cwd)
    assert done.returncode == 0, done.stderr
    options = ["-O3", "-march=native", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-Wl,--no-undefined", *flags]
    subprocess.run([compiler, *options, "made.c", "-o", "made.so", "-lm"], cwd=folder, check=True)
    return ctypes.CDLL(folder / "made.so"), (folder / "made.h").read_text()


class Result(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("sides", ctypes.c_int64 * 3)]


class Environment(ctypes.Structure):
    _fields_ = [
        ("fps", ctypes.c_double),
        ("has_time", ctypes.c_bool),
        ("time", ctypes.c_double),
        ("rate", ctypes.c_float),
        ("window", ctypes.c_float * 2),
        ("scale", ctypes.c_float),
        ("pointer", ctypes.c_float * 2),
        ("wheel", ctypes.c_float * 2),
        ("pointer_down", ctypes.c_bool),
        ("buttons", ctypes.c_bool * 32),
        ("keys", ctypes.c_bool * 256),
    ]


class Scene:
    def __init__(self, library, header):
        self.library, self.header = library, header
        library.made_new.restype = ctypes.c_void_p
        self.handle = ctypes.c_void_p(library.made_new())
        self.environment = self.call("surroundings", ctypes.POINTER(Environment)).contents
        self.outputs = {name: int(size) for name, size in re.findall(r"made_get_(\w+)\(.*, (\d+) bytes? each", header)}

    def call(self, name, result, *arguments):
        function = self.library[f"made_{name}"]
        function.restype = result
        return function(self.handle, *arguments)

    def bind(self, name, array):
        axes = re.search(rf"made_bind_{name}\(.*?\*data(.*)\)", self.header)[1].count(",")
        sides = [ctypes.c_int64(side) for side in reversed(array.shape[:axes])]
        assert self.call(f"bind_{name}", ctypes.c_bool, np.ascontiguousarray(array).ctypes, *sides)

    def set(self, name, value):
        type, star = re.search(rf"made_set_{name}\(.*? (\w+) (\*?)value", self.header).groups()
        if star:
            self.call(f"set_{name}", None, (SCALARS[type] * len(value))(*value))
        else:
            self.call(f"set_{name}", None, SCALARS[type](value))

    def advance(self):
        """The failure, or None."""
        return None if self.call("advance", ctypes.c_bool) else self.call("error", ctypes.c_char_p).decode()

    def get(self, name):
        result = self.call(f"get_{name}", Result)
        return ctypes.string_at(result.data, int(np.prod(result.sides)) * self.outputs[name])

    def run(self, frames):
        """What `isobit run --digest` writes to its two streams."""
        digests = ""
        for _ in range(frames):
            if failure := self.advance():
                return digests, f"{failure}\n"
            digests += "".join(f"{name} sha256:{hashlib.sha256(self.get(name)).hexdigest()}\n" for name in self.outputs)
        return digests, ""
