"""Random scenes: graphs of kernels in every mode, over a few extents that change from frame to frame."""

import itertools
import math

from case import FILE_HEADING, Case, Run, optional
from field_expressions import DECLARATIONS
from grammar import sides
from graph import Graph, declare_params
from node import PARAMS
from placed import SIZES, grow

FREE_EXTENTS = "main", "rows", "target"


class Program:
    """What a scene and its sub-scenes share."""

    def __init__(self, rng):
        self.rng, self.names = rng, itertools.count()
        self.is_large, self.has_timing = rng.random() < 0.3, rng.random() < 0.15
        self.daring = rng.choice([0, 0, 0.03, 0.15])
        self.params, self.axes, self.grid_kernels = dict(PARAMS), {"one": 1}, {}
        self.files = {"common.ent": "".join(optional(line + "\n") for line in DECLARATIONS)}
        for name, choices in zip(FREE_EXTENTS, ([1, 1, 2, 2, 2, 3], [1], [1, 1, 2, 3]), strict=True):
            self.new_extent(name, rng.choice(choices))
        self.new_extent("table", 1)
        self.new_extent("channels", 2)
        self.top = Graph(self)

    def new_extent(self, name, axes):
        self.axes[name] = axes
        self.params |= {f"{name}_{side}": "Int" for side in "whd"[:axes]}
        return name

    def text(self):
        uses = "".join(optional(f'use "{name}";\n') for name in self.files if not name.endswith(".esn"))
        outputs = {f"out{index}": field for index, field in enumerate(self.top.results())}
        files = "".join(f"{FILE_HEADING}{name}\n{text}" for name, text in self.files.items())
        return uses + declare_params(self.params) + self.top.text(outputs) + files

    def sizes(self, is_large):
        """The extents by name, and the params that go with them."""
        rng, extents, scalars = self.rng, {}, {}
        for name in FREE_EXTENTS:
            extents[name] = sides(rng, self.axes[name], is_large and (name == "main" or rng.random() < 0.4))
        channels = rng.choice([1, 2, 2, 4, 15])
        extents["channels"] = sides(rng, 1, is_large)[0] // channels + 1, channels, 1
        extents["table"] = rng.choice([256, 256, 256, 255, 128, 300]), 1, 1
        for node, kernel in self.grid_kernels.items():
            launch = kernel.run(is_large)
            scalars |= {f"{node}_{size}": launch.scalars[size] for size in SIZES}
            extents |= {f"{node}_{name}": (length, 1, 1) for name, (length,) in launch.extents.items()}
        for name, extent in extents.items():
            scalars |= {f"{name}_{side}": size for side, size in zip("whd", extent, strict=True)}
        return extents, scalars

    def run(self, extents, scalars):
        rng, count = self.rng, math.prod(extents["main"])
        anywhere = rng.randint(0, count)
        row_start = anywhere - anywhere % max(extents["main"][0], 1)
        scalars = scalars | {
            "k": rng.choice([0, 1, 2, 5, -3, 100, 65536, 2**31 - 1, -(2**31)]),
            "n": rng.choice([1, 2, 3, 7, 16, 17, 33, 64, 67, 130, 1000]),
            "trap": rng.choices([-9, anywhere, row_start - 1, row_start, count - 1, count], [16, 2, 2, 1, 2, 1])[0],
            "big": rng.choice([0, 3, -1, 2**31, -(2**40), 2**63 - 1]),
            "gain": rng.choice([0.0, 1.5, -0.25, 1e-40, 1e30]),
            "weights": [rng.choice([0.0, 0.25, -3.0, 1e-40]) for _ in range(9)],
            "on": rng.choice([True, False]),
        }
        inputs = {field.name: extents[field.extent] for field in self.top.sources}
        return Run(scalars, inputs, rng.getrandbits(32), rng.choice([0, 0, 0, 0.0001, 0.01, 0.3, 1]))

    def runs(self):
        """Sizes seldom change where nodes sleep or lag, or their old outputs would not fit their readers."""
        sizes = None
        for is_large in self.rng.sample([True, True, True, False], 4) if self.is_large else 6 * [False]:
            if not sizes or self.rng.random() < (0.25 if self.has_timing else 0.85):
                sizes = self.sizes(is_large)
            yield self.run(*sizes)


def generate(rng):
    program = Program(rng)
    for extent in ["main", *rng.choices(["main", "main", "rows"], k=rng.randint(0, 2))]:
        program.top.new_input(extent)
    grow(program.top, rng.randint(1, 4))
    return Case("esn", program.text(), tuple(program.runs()))
