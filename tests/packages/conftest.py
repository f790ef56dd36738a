"""Runs a package's node or function from a scene of its own, as a user would."""

import numpy as np
import pytest

import isobit


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def run():
    """Gives a scene's outputs, which must have the interpreter's bits unless the scene is too large for it."""

    def run(source, interpret=True, /, **values):
        found = isobit.Scene(source=source, backend="cpu").run(**values)
        if interpret:
            for name, wanted in isobit.Scene(source=source, backend="interp").run(**values).items():
                assert found[name].tobytes() == wanted.tobytes(), name
        return found

    return run


@pytest.fixture
def place(run):
    """Gives the outputs of a kernel, or of a scene if the name ends in .esn. An input is its type and its array."""

    def place(name, settings="", outputs=("result",), interpret=True, **inputs):
        package = name.replace("/", ".").split(".")[0]
        placed = f'graph "{name}"' if name.endswith(".esn") else name
        wires = "".join(f"{port} <- {port}; " for port in inputs)
        source = f'use "{package}/"; node placed: {placed} {{ {wires} {settings} }}'
        source += "".join(f"input {port}: {shape};" for port, (shape, _) in inputs.items())
        source += "".join(f"output {port} <- placed.{port};" for port in outputs)
        found = run(source, interpret, **{port: array for port, (_, array) in inputs.items()})
        return found[outputs[0]] if len(outputs) == 1 else [found[port] for port in outputs]

    return place


@pytest.fixture
def apply(run):
    """Gives an expression's value for each `x` of an array."""

    def apply(package, expression, given, result, array):
        source = f"""
            use "{package}/";
            input xs: Rows<{given}>;
            node applied: kernel {{
                input xs: Rows<{given}> <- xs;
                output result: Rows<{result}>;
                compute {{ let x = sample(xs); {expression} }}
            }}
            output result <- applied.result;
        """
        return run(source, xs=array)["result"]

    return apply
