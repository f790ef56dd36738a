"""Random scenes: graphs of kernels in every mode, over a few extents that change from frame to frame."""

import itertools
from dataclasses import replace

from case import Case, Run, optional
from field_expressions import COMMON_TYPES, CONSTANTS, DECLARATIONS, SPELLINGS
from grammar import sides
from node import FLOAT_TYPES, INTEGER_TYPES, PARAMS, RANGES, Field, Kernel, address_type, domain, vector


class Scene:
    def __init__(self, rng):
        self.rng, self.names, self.items, self.fields, self.inputs = rng, itertools.count(), [], [], []
        self.is_large, self.daring = rng.random() < 0.3, rng.choice([0, 0, 0.03, 0.15])
        self.axes = {"main": rng.choice([1, 1, 2, 2, 2, 3]), "rows": 1, "target": rng.choice([1, 1, 2, 3]), "one": 1}
        self.new_input("main")
        for _ in range(rng.randint(0, 2)):
            self.new_input(rng.choice(["main", "main", "rows"]))

    def new_field(self, type, extent):
        storages = ["unorm8", "unorm16", "f16"] if type in ("Float", "Vec2", "Vec3", "Vec4") else []
        storages += list(RANGES) if type in ("Int", "IVec2", "IVec3", "IVec4") else []
        storage = self.rng.choice(storages) if storages and self.rng.random() < 0.25 else ""
        return Field(f"field{next(self.names)}", type, storage, extent, self.axes[extent])

    def add(self, text, fields):
        self.items.append(text)
        self.fields += fields

    def new_input(self, extent, types=COMMON_TYPES, storage=None):
        field = self.new_field(self.rng.choice(types), extent)
        field = replace(field, storage=storage or field.storage)
        self.add(f"input {field.name}: {field.port};", [field])
        self.inputs.append(field)
        return field

    def new_fill(self, extent, types=COMMON_TYPES):
        field = self.new_field(self.rng.choice(types), extent)
        value = f" value = {self.rng.choice(CONSTANTS[field.type][:3])};" if self.rng.random() < 0.5 else ""
        filled = replace(field, name=f"{field.name}.result")
        self.add(f"node {field.name}: {field.port} {{ {domain(extent, field.axes)}{value} }}", [filled])
        return filled

    def new_start(self, extent, types):
        return self.rng.choice([self.new_input, self.new_fill])(extent, types)

    def latest_of(self, extent):
        return [field for field in self.fields if field.extent == extent][-1]

    def kernel(self, only_rows=False):
        fitting = [field for field in self.fields if field.extent != "one" and (field.axes == 1 or not only_rows)]
        if not fitting:
            return Kernel(self, self.new_input("rows"))
        return Kernel(self, fitting[-1] if self.rng.random() < 0.75 else self.rng.choice(fitting))

    def map(self):
        kernel, options = self.kernel(), []
        kernel.read_inputs()
        if self.rng.random() < 0.15:
            kernel.read(kernel.walked, "clamped", f"<~ {kernel.name}.result from {kernel.walked.name}")
            options.append(domain(kernel.walked.extent, kernel.walked.axes))
        kernel.compute()
        outputs = [kernel.output(like=kernel.walked if options else None)]
        value = kernel.value(outputs[0])
        if self.rng.random() < 0.2:
            outputs.append(kernel.output(name="second"))
            value = f"{{ result: {value}, second: {kernel.value(outputs[1])} }}"
        kernel.finish("compute", value, outputs, *options)

    def chain(self):
        how = self.rng.choice(["clamped", "clamped", "wrapped"])
        for _ in range(self.rng.choice([1, 2, 2, 3, 5])):
            kernel = Kernel(self, self.latest_of("main"))
            if self.rng.random() < 0.3:
                kernel.know_position()
            alike = [field for field in self.fields if field.extent == kernel.walked.extent]
            if self.rng.random() < 0.4:
                kernel.read(self.rng.choice(alike), self.rng.choice([how, how, "own", "clamped"]))
            port = kernel.read(kernel.walked, how)
            kernel.plant_failure()
            kernel.scope = kernel.scope.knowing(("pass()", "Small")) if self.rng.random() < 0.15 else kernel.scope
            repeats = self.rng.random() < 0.4
            output = kernel.output(like=kernel.walked if repeats or self.rng.random() < 0.6 else None)
            times = self.rng.choice([0, 1, 2, 3, 4, 5, 9] + ([] if self.is_large else [130]))
            options = [f"times = {times}; carry {port} <- result;"] if repeats else []
            kernel.finish("compute", kernel.value(output), [output], *options)

    def product(self):
        kernel = self.kernel()
        left, right = (self.new_input(extent, ["Float"]) for extent in ("rows", "target"))
        row, column = ("element() / n", "element() % n") if kernel.walked.axes == 1 else ("icoord().y", "icoord().x")
        across = vector([f"index() * n + {column}"] if right.axes == 1 else [column, "index()", "0"][: right.axes])
        term = f"at({kernel.wire(left)}, {row} * 3 + index()) * at({kernel.wire(right)}, {across})"
        kernel.read(kernel.walked, "own")
        kernel.bind(f"(loop n % 5 + 1 with total = 0.0 {{ total + {term} }})", "Float")
        kernel.plant_failure()
        output = kernel.output(["Float", "Vec2"])
        kernel.finish("compute", kernel.value(output), [output])

    def reduce(self):
        kernel = self.kernel()
        port = kernel.read_inputs()
        kernel.compute()
        output = kernel.output(extent="one")
        merging = replace(kernel.scope, leaves={}).binding("a", output.type).binding("b", output.type)
        merges = [f"${output.type}", "(if $Bool { a } else { b })"]
        if output.type in FLOAT_TYPES + INTEGER_TYPES and output.type != "Ints":
            merges += ["a + b", "a + b", "a - b", "max(a, b)", f"min(a, b) + ${output.type}"]
        merge = f"merge(a, b) {{ {merging.fill(self.rng.choice(merges), kernel.depth)} }}"
        kernel.finish(f"compute over {port}", kernel.value(output), [output], merge)

    def scan(self):
        kernel = self.kernel(only_rows=True)
        output = kernel.output()
        outputs, start = [output], kernel.scope.expression(output.type, 1)
        port = kernel.read_inputs()
        kernel.bind("carried", output.type)
        kernel.bind("index()", "Int")
        if self.rng.random() < 0.5:
            memory = self.new_start("target", COMMON_TYPES)
            kernel.items.append(f"memory ram: {memory.port} <- {memory.name};")
            kernel.read_anywhere("ram", memory)
            put = f"put(ram, {vector(['$Small', '$Tiny', '$Tiny'][: memory.axes])}, {kernel.value(memory)})"
            kernel.statements.append(kernel.scope.fill(f"if $Bool {{ {put}; }}", 1))
            outputs.insert(0, replace(memory, name=f"{kernel.name}.ram"))
        kernel.compute()
        kernel.finish(f"scan over {port} with carried = {start}", kernel.value(output), outputs)

    def lines(self):
        kernel = self.kernel()
        if kernel.walked.axes == 1:
            return self.rank()
        output, axis = kernel.output(), self.rng.choice("xyz"[: kernel.walked.axes])
        start, port = kernel.scope.expression(output.type, 1), kernel.read_inputs()
        kernel.bind("index()", "Int")
        kernel.bind("carried", output.type)
        kernel.compute()
        kernel.finish(f"scan over {port} along {axis} with carried = {start}", kernel.value(output), [output])

    def rank(self):
        kernel = self.kernel(only_rows=True)
        port = kernel.read_inputs()
        kernel.compute()
        output = kernel.output(like=Field("", "Int", "", kernel.walked.extent, 1))
        key = replace(output, type=self.rng.choice(["Int", "Int", "Long", "Float", "Double"]))
        kernel.finish(f"rank over {port}", kernel.value(key), [output])

    def bytes(self):
        """Small integers alone, which may be computed in narrow lanes."""
        source = self.new_input(
            "main", ["Int", "Int", "IVec3", "IVec4"], self.rng.choice(["u8", "u8", "i8", "i16", "u16"])
        )
        for _ in range(self.rng.randint(1, 2)):
            kernel = Kernel(self, source)
            kernel.read(source, self.rng.choice(["own", "clamped", "wrapped"]))
            known = [leaf for leaf in kernel.scope.leaves["Int"] if leaf.startswith("v")]
            kernel.scope = kernel.scope.knowing(*((leaf, "Byte") for leaf in known))
            source = kernel.output(like=replace(source, type="Int", storage=self.rng.choice(["", *RANGES])))
            low, high = RANGES.get(source.storage, (-200, 40000))
            value = self.rng.choice([f"clamp($Byte, {low}, {high})", f"$Byte & {high}", f"$Byte & {high}", "$Byte"])
            kernel.finish("compute", kernel.scope.fill(value, self.rng.choice([2, 3])), [source])

    def prefix(self):
        kernel, how = self.kernel(only_rows=True), self.rng.choice(["sum", "sum", "min", "max"])
        port = kernel.read_inputs()
        kernel.compute()
        output = kernel.output(INTEGER_TYPES + ([] if how == "sum" else FLOAT_TYPES + ["Hit"]))
        is_tame = how == "sum" and output.type == "Int" and self.rng.random() < 0.7
        value = kernel.scope.expression("Small", kernel.depth) if is_tame else kernel.value(output)
        kernel.finish(f"prefix over {port} with {how}", value, [output])

    def finish_scatter(self, kernel, port, target, how, address):
        output, pair = kernel.output(like=target), f"Pair{next(self.names)}"
        members = f"to: {address_type(target.axes)}; value: {SPELLINGS.get(target.type, target.type)};"
        kernel.items.append(f"struct {pair} {{ {members} }}")

        def make_pair():
            return f"{pair} {{ to: {kernel.scope.fill(address, 1)}, value: {kernel.value(target)} }}"

        if (how in ("min", "max") or how == "sum" and target.type in INTEGER_TYPES) and self.rng.random() < 0.35:
            forms = [
                "emit(PAIR);",
                "if $Bool { emit(PAIR); }",
                "let unused = loop $Tiny with same = 0 { emit(PAIR); same };",
            ]
            kernel.statements.append(kernel.scope.fill(self.rng.choice(forms), 1).replace("PAIR", make_pair()))
        if self.rng.random() < 0.25:
            kernel.statements.append(kernel.scope.fill("if $Bool { PAIR }", 1).replace("PAIR", make_pair()))
        kernel.finish(f"scatter over {port} into {kernel.wire(target)} with {how}", make_pair(), [output])

    def scatter(self):
        kernel, how = self.kernel(), self.rng.choice(["sum", "sum", "min", "max", "last"])
        port = kernel.read_inputs()
        kernel.compute()
        types = COMMON_TYPES if how == "last" else FLOAT_TYPES + INTEGER_TYPES + ["Float", "Float", "Hit", "Floats"]
        target = self.new_start(self.rng.choice(["target", "target", "main"]), types)
        across = [
            "$Place",
            "$Small",
            "$Tiny",
            "$Int",
            "element()",
            "element() / 3",
            "urem(mul_wrap(element(), 40503), 70001)",
        ]
        down = self.rng.choice(["$Tiny", "$Small", "element() % 251"])
        self.finish_scatter(kernel, port, target, how, vector([self.rng.choice(across), down, "$Tiny"][: target.axes]))

    def compaction(self):
        ranker = self.kernel(only_rows=True)
        packer, walked = Kernel(self, ranker.walked), ranker.walked
        condition = replace(ranker.scope, leaves={}).binding("own", walked.type).knowing(("element()", "Int"))
        condition = self.rng.choice(["", "", "!"]) + condition.fill(
            self.rng.choice(["$Bool", "(($Int ^ element()) % 3 > 0)"]), 2
        )
        ports = [kernel.wire(walked) for kernel in (ranker, packer)]
        for kernel, port in zip((ranker, packer), ports, strict=True):
            kernel.statements.append(f"let own = sample({port}); let keep = {condition};")
            kernel.plant_failure()
        ranks = ranker.output(like=Field("", "Int", "", walked.extent, 1))
        ranker.finish(f"prefix over {ports[0]} with sum", "int(keep)", [ranks])
        packer.bind("own", walked.type)
        rank = (
            packer.bind(f"sample({packer.wire(ranks)})", "Int")
            if self.rng.random() < 0.3
            else f"sample({packer.wire(ranks)})"
        )
        target = self.new_start(self.rng.choice([walked.extent, "rows"]), [walked.type])
        address = f"if keep {{ {rank} - {self.rng.choice([1, 1, 1, 0, 3])} }} else {{ -1 }}"
        if self.rng.random() < 0.3:
            address = f"if !keep {{ -7 }} else {{ {rank} - 1 }}"
        self.finish_scatter(packer, ports[1], target, "last", address)

    def group(self):
        kernel = self.kernel()
        size = self.rng.choice([1, 2, 3, 4, 7, 8, 16, 24, 32, 33, 64, 100, 256, 1024])
        kernel.scope = kernel.scope.knowing(("lane()", "Int"), ("lane()", "Small"), ("lane()", "Place"))
        kernel.read_inputs()
        output = kernel.output()
        if not self.is_large and self.rng.random() < 0.2:
            statement, kernel.scope = kernel.scope.table()
            kernel.statements.append(statement)
        lanes = [
            "lane() ^ 1",
            "lane() ^ 4",
            "lane() ^ 16",
            "lane() ^ n",
            "lane() + $Offset",
            "$Offset",
            "$Place",
            "$Int",
            "-1 - lane()",
        ]
        forms = [
            "exchange($T, LANE)",
            "exchange($T, LANE)",
            "(if on { exchange($T, LANE) } else { $T })",
            "(loop n % 4 with held = $T { pick($Bool, exchange(held, LANE), $T) })",
            "(loop 2000000000 with held = $T until index() > n % 3 { pick($Bool, exchange(held, LANE), $T) })",
            "(loop n % 5 with held = $T { if index() == k { break exchange(held, LANE); } exchange($T, LANE) })",
            "(loop 3 with held = $T { pick($Bool, exchange(held, lane() ^ (1 << index())), held) })",
        ]
        for _ in range(self.rng.randint(1, 3)):
            type = self.rng.choice([output.type, self.rng.choice(COMMON_TYPES)])
            form = self.rng.choice(forms).replace("$T", f"${type}").replace("LANE", self.rng.choice(lanes))
            kernel.bind(kernel.scope.fill(form, 1), type)
            kernel.plant_failure()
        kernel.finish(f"group {size}", kernel.value(output), [output])

    def text(self):
        params = PARAMS | {f"{extent}_{side}": "Int" for extent in ("main", "rows", "target") for side in "whd"}
        lines = DECLARATIONS + [
            f"param {name}: {SPELLINGS.get(type, type)} = {CONSTANTS[type][0]};" for name, type in params.items()
        ]
        lines += self.items
        for index, field in enumerate(self.fields):
            is_read = sum(f"<- {field.name};" in item for item in self.items)
            if "." in field.name and (not is_read or self.rng.random() < 0.06):
                lines.append(f"output out{index} <- {field.name};")
        return "".join(optional(line + "\n") for line in lines)

    def run(self, is_large):
        rng = self.rng
        extents = {
            name: sides(rng, axes, is_large and (name == "main" or rng.random() < 0.4))
            for name, axes in self.axes.items()
        }
        count = extents["main"][0] * extents["main"][1] * extents["main"][2]
        scalars = {
            f"{name}_{side}": size for name, sizes in extents.items() for side, size in zip("whd", sizes, strict=True)
        }
        anywhere = rng.randint(0, count)
        row_start = anywhere - anywhere % max(extents["main"][0], 1)
        scalars |= {
            "k": rng.choice([0, 1, 2, 5, -3, 100, 65536, 2**31 - 1, -(2**31)]),
            "n": rng.choice([1, 2, 3, 7, 16, 17, 33, 64, 67, 130, 1000]),
            "trap": rng.choices([-9, anywhere, row_start - 1, row_start, count - 1, count], [16, 2, 2, 1, 2, 1])[0],
            "big": rng.choice([0, 3, -1, 2**31, -(2**40), 2**63 - 1]),
            "gain": rng.choice([0.0, 1.5, -0.25, 1e-40, 1e30]),
            "weights": [rng.choice([0.0, 0.25, -3.0, 1e-40]) for _ in range(9)],
            "on": rng.choice(["true", "false"]),
        }
        wildness = rng.choice([0, 0, 0, 0.0001, 0.01, 0.3, 1])
        return Run(scalars, {field.name: extents[field.extent] for field in self.inputs}, rng.getrandbits(32), wildness)


def generate(rng):
    scene = Scene(rng)
    makers = {
        scene.map: 6,
        scene.chain: 12 if scene.is_large else 5,
        scene.product: 1,
        scene.reduce: 2,
        scene.scan: 1.5,
    }
    makers |= {
        scene.prefix: 1.5,
        scene.scatter: 3,
        scene.compaction: 1.5,
        scene.group: 2,
        scene.lines: 2,
        scene.rank: 1,
        scene.bytes: 3,
    }
    for make in rng.choices(list(makers), list(makers.values()), k=rng.randint(1, 4)):
        make()
    sizes = rng.sample([True, True, True, False], 4) if scene.is_large else 6 * [False]
    return Case("esn", scene.text(), tuple(map(scene.run, sizes)))
