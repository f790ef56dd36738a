"""Runs a case through the C library. Each array that it borrows lies against a page that cannot be touched."""

import ctypes as c
import mmap
import os
from pathlib import Path

import numpy as np

isobit = c.CDLL(os.environ.get("ISOBIT_LIBRARY", str(Path(__file__).parents[2] / "build" / "libisobit.so")))
isobit.isobit_error.restype = c.c_char_p
mprotect = c.CDLL(None).mprotect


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


def odd_numbers(dtype):
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal, info.tiny / 3, 0.5, 2.5, 1 + info.eps]
        sizes += [2.0**31, 2.0**32, 2.0**63, 65520, 1e-8] if dtype.itemsize > 2 else []
        return np.array(sizes + [-size for size in sizes], dtype)
    info = np.iinfo(dtype)
    return np.array([0, 1, info.max, info.max - 1, info.max // 2 + 1, info.min, info.min + 1, -(info.min < 0)], dtype)


def numbers(rng, dtype, count, wildness):
    if dtype.kind == "b":
        return rng.random(count) < 0.5
    if dtype.kind == "f":
        values = (rng.standard_normal(count) * 3).astype(dtype)
    else:
        values = rng.integers(-20 if dtype.kind == "i" else 0, 100, count).astype(dtype)
    odd = np.flatnonzero(rng.random(count) < wildness)
    values[odd] = np.frombuffer(rng.bytes(odd.size * dtype.itemsize), dtype)
    values[odd[::2]] = rng.choice(odd_numbers(dtype), odd[::2].size)
    return values


def guarded(dtype, count, at_end):
    """Zeros between two pages that fault, touching the later one or else the earlier."""
    size, page = dtype.itemsize * count, mmap.PAGESIZE
    room = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page, mmap.MAP_PRIVATE), np.uint8)
    for guard in 0, page + room:
        assert mprotect(POINTER(memory.ctypes.data + guard), SIZE(page), 0) == 0
    start = page + (room - size if at_end else 0)
    return memory[start : start + size].view(dtype)


def make_data(run, name, dtype):
    if name in run.given:
        return run.given[name].view(dtype)
    rng = np.random.default_rng([run.seed, *name.encode()])
    data = guarded(dtype, int(np.prod(run.extents[name])), at_end=run.seed % 3 != 1)
    for column in [data[part] for part in dtype.names] if dtype.names else [data]:
        column[:] = numbers(rng, column.dtype, data.size, run.wildness)
    return data


def dtype_of(element):
    parts = element.parts[: element.part_count]
    formats, offsets = [DTYPES[part.scalar] for part in parts], [part.offset for part in parts]
    names = [str(offset) for offset in offsets]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": element.bytes})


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
        is_scene = case.language == "esn"
        new = isobit.isobit_scene_new if is_scene else isobit.isobit_module_new
        program = POINTER()
        self.check(new(self.handle, f"case.{case.language}".encode(), case.source.encode(), c.byref(program)))
        try:
            return [self.frame(program, run) if is_scene else self.launch(program, run) for run in case.runs]
        finally:
            (isobit.isobit_scene_free if is_scene else isobit.isobit_module_free)(program)

    def result(self, scene, name):
        field, data = POINTER(), POINTER()
        self.check(isobit.isobit_scene_result(scene, name, c.byref(field)))
        self.check(isobit.isobit_field_data(field, c.byref(data)))
        info = isobit.isobit_field_describe(field).contents
        values = np.frombuffer(c.string_at(data, info.bytes), dtype_of(info.element.contents))
        values = values.reshape(info.extent.depth, info.extent.height, info.extent.width)
        isobit.isobit_field_release(field)
        return values

    def frame(self, scene, run):
        info, borrowed = isobit.isobit_scene_describe(scene).contents, []
        for port in info.params[: info.param_count]:
            self.check(
                isobit.isobit_scene_set_param_text(scene, port.name, str(run.scalars[port.name.decode()]).encode())
            )
        for port in info.inputs[: info.input_count]:
            name = port.name.decode()
            borrowed.append(make_data(run, name, dtype_of(port.element.contents)))
            address = POINTER(borrowed[-1].ctypes.data)
            self.check(isobit.isobit_scene_bind(scene, port.name, address, Extent(*run.extents[name]), None))
        if isobit.isobit_scene_run(scene):
            return self.error()
        return {port.name.decode(): self.result(scene, port.name) for port in info.outputs[: info.output_count]}

    def launch(self, module, run):
        kernel, arguments, slices, written = c.POINTER(Kernel)(), [], {}, []
        self.check(isobit.isobit_module_find_kernel(module, b"subject", c.byref(kernel)))
        for parameter in kernel.contents.parameters[: kernel.contents.parameter_count]:
            name, dtype = parameter.name.decode(), DTYPES[parameter.scalar]
            if parameter.passing != BY_VALUE:
                slices[name] = make_data(run, name, dtype)
                arguments.append(Argument(MEMORY, slices[name].ctypes.data, slices[name].size))
                written += [name] if parameter.passing == MUT_SLICE else []
            elif dtype.kind == "f":
                arguments.append(Argument(FLOAT, np.float64(run.scalars[name]).view(np.int64)))
            else:
                arguments.append(Argument(INTEGER, run.scalars[name]))
        if isobit.isobit_module_launch(module, kernel, (Argument * len(arguments))(*arguments), SIZE(len(arguments))):
            return self.error()
        return {name: slices[name] for name in written}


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
