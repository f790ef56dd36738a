"""A scene or sub-scene while it is being written: its inputs, its nodes, and the fields that they give."""

from dataclasses import replace

from case import optional
from field_expressions import COMMON_TYPES, CONSTANTS, SPELLINGS
from node import RANGES, ROWS, Field, Kernel, domain


class Graph:
    def __init__(self, program, outer=None, is_repeated=False):
        self.program, self.outer, self.is_repeated = program, outer, is_repeated
        self.rng, self.names, self.is_large, self.daring = program.rng, program.names, program.is_large, program.daring
        self.items, self.fields = [], []
        self.sources = {}  # of each input, in the outer graph

    def new_field(self, type, extent):
        storages = ["unorm8", "unorm16", "f16"] if type in ("Float", "Vec2", "Vec3", "Vec4") else []
        storages += list(RANGES) if type in ("Int", "IVec2", "IVec3", "IVec4") else []
        storage = self.rng.choice(storages) if storages and self.rng.random() < 0.25 else ""
        return Field(f"field{next(self.names)}", type, storage, extent, self.program.axes[extent])

    def add(self, text, fields):
        self.items.append(text)
        self.fields += fields

    def receive(self, source):
        field = replace(source, name=f"field{next(self.names)}")
        self.add(f"input {field.name}: {field.port};", [field])
        self.sources[field] = source
        return field

    def new_input(self, extent, types=COMMON_TYPES, storage=None):
        if self.outer:
            return self.receive(self.outer.new_input(extent, types, storage))
        field = self.new_field(self.rng.choice(types), extent)
        return self.receive(field if storage is None else replace(field, storage=storage))

    def new_fill(self, extent, types=COMMON_TYPES):
        field = self.new_field(self.rng.choice(types), extent)
        value = f" value = {self.rng.choice(CONSTANTS[field.type][:3])};" if self.rng.random() < 0.5 else ""
        filled = replace(field, name=f"{field.name}.result")
        self.add(f"node {field.name}: {field.port} {{ {domain(extent, field.axes)}{value} }}", [filled])
        return filled

    def new_start(self, extent, types):
        return self.rng.choice([self.new_input, self.new_fill])(extent, types)

    def latest_of(self, extent):
        alike = [field for field in self.fields if field.extent == extent]
        return alike[-1] if alike else self.new_input(extent)

    def kernel(self, only_rows=False):
        fitting = [field for field in self.fields if field.extent != "one" and (field.axes == 1 or not only_rows)]
        if not fitting:
            return Kernel(self, self.new_input("rows"))
        return Kernel(self, fitting[-1] if self.rng.random() < 0.75 else self.rng.choice(fitting))

    def times(self):
        """Repeats within repeats stay few."""
        counts = [0, 1, 2, 3, "n % 4"] + ([] if self.is_repeated else [4, 5, 9])
        return f"times = {self.rng.choice(counts + ([] if self.is_large or self.is_repeated else [130]))};"

    def timing(self, outputs):
        """The options by which a node with those outputs sleeps, or runs on a thread of its own."""
        rng, options = self.rng, []
        if self.is_repeated or not self.program.has_timing:
            return options
        if rng.random() < 0.3:
            gates = [field for field in self.fields + outputs if field.type in ("Bool", "Mixed", "Int")]
            gate = rng.choice(gates) if gates and rng.random() < 0.4 else self.new_gate()
            options.append(f"awake = value({gate.name}, {rng.choice(ROWS)});")
        return options + (["async = true;"] if rng.random() < 0.25 else [])

    def new_gate(self):
        """An input that later nodes do not walk."""
        gate = self.new_input("rows", ["Bool"])
        self.fields.remove(gate)
        return gate

    def results(self):
        """The fields that no node reads, and a few of the others."""
        text = "".join(self.items)
        made = [field for field in self.fields if "." in field.name]
        return [field for field in made if f"<- {field.name};" not in text or self.rng.random() < 0.06]

    def text(self, outputs):
        lines = self.items + [f"output {name} <- {field.name};" for name, field in outputs.items()]
        return "".join(optional(line + "\n") for line in lines)


def declare_params(params):
    lines = (f"param {name}: {SPELLINGS.get(type, type)} = {CONSTANTS[type][0]};\n" for name, type in params.items())
    return "".join(map(optional, lines))
