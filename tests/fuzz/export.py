"""Runs a case as exported C. The library still describes its ports, and makes no part of an outcome."""

import ctypes as c
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from library import POINTER, SIZE, TEXT, Context, Extent, Refused, copy_of, isobit, struct

COMPILER = os.environ.get("CC", "cc")
WRITER = c.CFUNCTYPE(None, c.py_object, POINTER, SIZE)
Result = struct(data=POINTER, extent=Extent)
SCALARS = {"bool": c.c_bool, "int32_t": c.c_int32, "int64_t": c.c_int64, "float": c.c_float, "double": c.c_double}
dlclose = c.CDLL(None).dlclose


@WRITER
def append(text, data, size):
    text.extend(c.string_at(data, size))


def as_c(value, dtype):
    if isinstance(value, np.ndarray):
        return [POINTER(value.ctypes.data), SIZE(value.size)]
    return [np.ctypeslib.as_ctypes_type(dtype)(value)]


class Export(Context):
    def __init__(self):
        super().__init__("interp")

    def build(self, case, folder):
        header, source = bytearray(), bytearray()
        given = case.path.encode(), case.main_file.encode(), b"made"
        self.check(isobit.isobit_export_c(self.handle, *given, append, c.py_object(header), c.py_object(source)))
        (folder / "made.h").write_bytes(header)
        (folder / "made.c").write_bytes(source)
        command = f"{COMPILER} -O1 -Wall -Wextra -Werror -shared -fPIC made.c -o made.so -lm"
        if (done := subprocess.run(command.split(), cwd=folder, capture_output=True, text=True)).returncode:
            raise Refused(done.stderr)
        self.header, self.made = header.decode(), c.CDLL(folder / "made.so")

    def call(self, name, result, *arguments):
        function = self.made[f"made_{name}"]
        function.restype = result
        return function(*arguments)

    def outcomes(self, case):
        case.write_used_files()
        with tempfile.TemporaryDirectory() as folder:
            self.build(case, Path(folder))
        self.scene = case.language == "esn" and POINTER(self.call("new", POINTER))
        try:
            return super().outcomes(case)
        finally:
            if self.scene:
                self.call("free", None, self.scene)
            dlclose(POINTER(self.made._handle))

    def set_param(self, _, name, value):
        scalar = SCALARS[re.search(rf"made_set_{name}\(.*? (\w+) \*?value", self.header)[1]]
        given = (scalar * len(value))(*value) if isinstance(value, list) else scalar(value)
        self.call(f"set_{name}", None, self.scene, given)

    def bind(self, _, name, address, sides):
        assert self.call(f"bind_{name}", c.c_bool, self.scene, address, *map(c.c_int64, sides))

    def advance(self, _):
        return not self.call("advance", c.c_bool, self.scene) and self.call("error", TEXT, self.scene).decode()

    def result(self, _, name, dtype):
        result = self.call(f"get_{name}", Result, self.scene)
        return copy_of(result.data, result.extent, dtype)

    def call_kernel(self, _module, _kernel, arguments):
        error = c.create_string_buffer(int(re.search(r"made_ERROR_SIZE = (\d+)", self.header)[1]))
        passed = [part for each in arguments for part in as_c(*each)]
        return not self.call("run_subject", c.c_bool, *passed, error) and error.value.decode()
