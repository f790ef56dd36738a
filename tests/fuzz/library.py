"""Runs a case through the C library."""

import ctypes as c
import math
import os
from pathlib import Path

import numpy as np
from data import make_data

isobit = c.CDLL(os.environ.get("ISOBIT_LIBRARY", Path(__file__).parents[2] / "build" / "libisobit.so"))
isobit.isobit_error.restype = c.c_char_p


def struct(**members):
    return type("struct", (c.Structure,), {"_fields_": list(members.items())})


TEXT, SIZE, POINTER = c.c_char_p, c.c_size_t, c.c_void_p
Extent = struct(width=c.c_int64, height=c.c_int64, depth=c.c_int64)
Part = struct(scalar=c.c_int, offset=SIZE, swapped=c.c_bool)
Element = struct(type=POINTER, parts=c.POINTER(Part), part_count=SIZE, bytes=SIZE)
Port = struct(name=TEXT, type=TEXT, element=c.POINTER(Element), axes=c.c_uint, file=TEXT, optional=c.c_bool)
PORTS = c.POINTER(Port)
SceneInfo = struct(inputs=PORTS, params=PORTS, outputs=PORTS, input_count=SIZE, param_count=SIZE, output_count=SIZE)
FieldInfo = struct(element=c.POINTER(Element), axes=c.c_uint, extent=Extent, count=SIZE, bytes=SIZE)
Parameter = struct(name=TEXT, passing=c.c_int, scalar=c.c_int)
Kernel = struct(name=TEXT, parameters=c.POINTER(Parameter), parameter_count=SIZE)
Argument = struct(kind=c.c_int, bits=c.c_int64, count=SIZE)
Backend = struct(name=TEXT, present=c.c_bool, description=TEXT)
isobit.isobit_scene_describe.restype = c.POINTER(SceneInfo)
isobit.isobit_field_describe.restype = c.POINTER(FieldInfo)

DTYPES = [np.dtype(code) for code in "? i1 u1 i2 u2 i4 u4 i8 f2 f4 f8 u1 u2".split()]  # by isobit_scalar
INTEGER, FLOAT, MEMORY = range(3)
BY_VALUE, SLICE, MUT_SLICE = range(3)


class Refused(Exception):
    pass


def dtype_of(element):
    parts = element.parts[: element.part_count]
    formats, offsets = [DTYPES[part.scalar] for part in parts], [part.offset for part in parts]
    names = [str(offset) for offset in offsets]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": element.bytes})


def by_name(ports, count):
    return {port.name.decode(): dtype_of(port.element.contents) for port in ports[:count]}


def copy_of(data, extent, dtype):
    shape = extent.depth, extent.height, extent.width
    return np.frombuffer(c.string_at(data, math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


def as_argument(value, dtype):
    if isinstance(value, np.ndarray):
        return Argument(MEMORY, value.ctypes.data, value.size)
    return Argument(FLOAT, np.float64(value).view(np.int64)) if dtype.kind == "f" else Argument(INTEGER, value)


class Context:
    """`setup` is a back end's name, or cpu/ISA/THREADS. An outcome is a failure's text, or the arrays by name."""

    def __init__(self, setup):
        backend, isa, threads = setup.split("/") if "/" in setup else (setup, "", 0)
        os.environ["ISOBIT_CPU_ISA"] = isa
        self.handle = POINTER()
        status = isobit.isobit_context_new(backend.encode(), int(threads), c.byref(self.handle))
        del os.environ["ISOBIT_CPU_ISA"]
        self.check(status)

    def error(self):
        return isobit.isobit_error(self.handle).decode()

    def check(self, status):
        if status:
            raise Refused(self.error())

    def backends(self):
        listed, count = c.POINTER(Backend)(), SIZE()
        self.check(isobit.isobit_backends(self.handle, c.byref(listed), c.byref(count)))
        return [backend.name.decode() for backend in listed[: count.value] if backend.present]

    def outcomes(self, case):
        case.write_used_files()
        is_scene = case.language == "esn"
        new = isobit.isobit_scene_new if is_scene else isobit.isobit_module_new
        program = POINTER()
        self.check(new(self.handle, case.path.encode(), case.main_file.encode(), c.byref(program)))
        try:
            return [self.frame(program, run) if is_scene else self.launch(program, run) for run in case.runs]
        finally:
            (isobit.isobit_scene_free if is_scene else isobit.isobit_module_free)(program)

    def frame(self, scene, run):
        info = isobit.isobit_scene_describe(scene).contents
        for name in (port.name.decode() for port in info.params[: info.param_count]):
            self.set_param(scene, name, run.scalars[name])
        inputs = {name: make_data(run, name, dtype) for name, dtype in by_name(info.inputs, info.input_count).items()}
        for name, array in inputs.items():
            self.bind(scene, name, POINTER(array.ctypes.data), run.extents[name])
        outputs = by_name(info.outputs, info.output_count)
        return self.advance(scene) or {name: self.result(scene, name, dtype) for name, dtype in outputs.items()}

    def launch(self, module, run):
        kernel, arguments, written = c.POINTER(Kernel)(), [], {}
        self.check(isobit.isobit_module_find_kernel(module, b"subject", c.byref(kernel)))
        for parameter in kernel.contents.parameters[: kernel.contents.parameter_count]:
            name, dtype = parameter.name.decode(), DTYPES[parameter.scalar]
            is_scalar = parameter.passing == BY_VALUE
            arguments.append((run.scalars[name] if is_scalar else make_data(run, name, dtype), dtype))
            if parameter.passing == MUT_SLICE:
                written[name] = arguments[-1][0]
        return self.call_kernel(module, kernel, arguments) or written

    def set_param(self, scene, name, value):
        text = str(value).lower()
        self.check(isobit.isobit_scene_set_param_text(scene, name.encode(), text.encode()))

    def bind(self, scene, name, address, sides):
        self.check(isobit.isobit_scene_bind(scene, name.encode(), address, Extent(*sides), None))

    def advance(self, scene):
        """The failure, if any."""
        return isobit.isobit_scene_run(scene) and self.error()

    def call_kernel(self, module, kernel, arguments):
        """The failure, if any."""
        passed = (Argument * len(arguments))(*(as_argument(*each) for each in arguments))
        return isobit.isobit_module_launch(module, kernel, passed, SIZE(len(passed))) and self.error()

    def result(self, scene, name, dtype):
        field, data = POINTER(), POINTER()
        self.check(isobit.isobit_scene_result(scene, name.encode(), c.byref(field)))
        self.check(isobit.isobit_field_data(field, c.byref(data)))
        values = copy_of(data, isobit.isobit_field_describe(field).contents.extent, dtype)
        isobit.isobit_field_release(field)
        return values


def difference(found, wanted):
    """How two outcomes differ, or None."""
    if isinstance(found, str) or isinstance(wanted, str):
        found, wanted = (each if isinstance(each, str) else "success" for each in (found, wanted))
        return None if found == wanted else f"{found}\ninstead of\n{wanted}"
    for name, right in wanted.items():
        if found[name].shape != right.shape:
            return f"{name} has the shape {found[name].shape} instead of {right.shape}"
        wrong = np.flatnonzero(found[name].view(np.uint8) != right.view(np.uint8)) // right.itemsize
        if wrong.size:
            values = f"{found[name].flat[wrong[0]]} instead of {right.flat[wrong[0]]}"
            return f"{name} differs at {np.unique(wrong).size} of {right.size} elements; {wrong[0]} is {values}"
    return None


def first_difference(found, wanted):
    texts = (
        f"run {run}: {text}" for run, pair in enumerate(zip(found, wanted, strict=True)) if (text := difference(*pair))
    )
    return next(texts, None)


def backends():
    """Those that ISOBIT_TEST_BACKENDS lists, with commas, or else all that are present."""
    listed = os.environ.get("ISOBIT_TEST_BACKENDS")
    return listed.split(",") if listed else [name for name in Context("interp").backends() if name != "interp"]


def instruction_sets():
    def runs(isa):
        try:
            isobit.isobit_context_free(Context(f"cpu/{isa}/1").handle)
        except Refused:
            return False
        return True

    return list(filter(runs, ["avx512", "avx2", "neon", "baseline"]))
