"""Nodes that place something whole: a sub-scene, or a grid kernel."""

from dataclasses import replace

import kernels
import modes
from case import optional
from graph import Graph, declare_params
from node import ROWS, Field, Kernel, domain

FIELD_TYPES = {"Int": "Long", "I32": "Int", "F32": "Float", "F64": "Double"}
SIZES = "w", "h", "z", "n", "m", "trap"  # the scalars of a grid kernel that go with its slices' lengths
SETTINGS = ["k = big;", "s = k;", "u = 9;", "a = gain;", "d = double(gain);", "on = on;"]


def grow(scene, steps):
    weights = modes.weights(scene) | {sub_scene: 1 if scene.outer else 3.5, grid_kernel: 0 if scene.outer else 1.5}
    for make in scene.rng.choices(list(weights), list(weights.values()), k=steps):
        make(scene)


def map_to(scene, walked, like, value=Kernel.value):
    kernel = Kernel(scene, walked)
    if scene.is_repeated:
        kernel.know_pass()
    kernel.read(scene.fields[-1], "own")
    kernel.read(walked, scene.rng.choice(["own", "own", "clamped"]))
    kernel.plant_failure()
    output = kernel.output(like=like)
    kernel.finish("compute", value(kernel, output), [output], domain(walked.extent, walked.axes))
    return output


def repetition(scene, inner, carried):
    """The options that repeat a sub-scene, and the outputs that they name."""
    rng, outputs = scene.rng, {"again": map_to(inner, carried, carried)}
    options = [scene.times(), f"carry {carried.name} <- again;"]
    if rng.random() < 0.4:
        verdict = replace(carried, type="Int", storage="")
        outputs["done"] = map_to(inner, outputs["again"], verdict, lambda kernel, _: kernel.verdict())
        options.append(f"until = value(done, {rng.choice(ROWS)});")
    return options, outputs


def sub_scene(scene):
    rng, program, name = scene.rng, scene.program, f"node{next(scene.names)}"
    repeats = rng.random() < 0.55
    inner = Graph(program, scene, repeats or scene.is_repeated)
    first = inner.receive(scene.kernel().walked)
    grow(inner, rng.choice([1, 1, 2]))
    options, outputs = repetition(scene, inner, first) if repeats else ([], {})
    outputs |= {f"out{index}": field for index, field in enumerate(inner.results()) if field not in outputs.values()}
    given = [replace(field, name=f"{name}.{output}") for output, field in outputs.items() if output != "done"]
    options += [f"{field.name} <- {source.name};" for field, source in inner.sources.items()] + scene.timing(given)
    if rng.random() < 0.3:
        program.files[f"{name}.esn"] = 'use "common.ent";\n' + declare_params(program.params) + inner.text(outputs)
        head, options = f'"{name}.esn" {{\n', options + [f"{param} = {param};" for param in program.params]
    else:
        head = "{\n" + inner.text(outputs)
    scene.add(f"node {name}: graph {head}{''.join(optional(f'{text} ') for text in options)}}}", given[::-1])


def grid_kernel(scene):
    """Each slice has an extent of its own, and the launch's sizes are params of the scene."""
    rng, program, name = scene.rng, scene.program, f"node{next(scene.names)}"
    kernel = program.grid_kernels[name] = kernels.Kernel(rng, scene.is_large, list(FIELD_TYPES))
    program.files.setdefault("grid.ssp", optional(kernels.HELPER))
    program.files["grid.ssp"] += optional(kernel.text(f"{name}_kernel"))
    program.params |= {f"{name}_{size}": "Long" for size in SIZES}
    items, outputs = SETTINGS + [f"{size} = {name}_{size};" for size in SIZES], []
    for each in kernel.slices:
        extent = program.new_extent(f"{name}_{each.name}", 1)
        source = scene.new_input(extent, [FIELD_TYPES[each.type]], "")
        source = map_to(scene, source, source) if rng.random() < 0.25 else source
        items.append(f"{each.name} <- {source.name};")
        if each.is_written:
            outputs.append(Field(f"{name}.{each.name}", source.type, "", extent, 1))
    if rng.random() < 0.25:
        items += ["times = 2;", *(f"carry {each.name} <- {each.name};" for each in kernel.slices if each.is_written)]
    body = "".join(optional(f"{text} ") for text in items + scene.timing(outputs))
    scene.add(f"node {name}: {name}_kernel {{ {body}}}", outputs)
