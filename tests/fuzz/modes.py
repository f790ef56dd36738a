"""Each adds a few nodes to a scene: a mode, or a pattern that the planner looks for."""

from dataclasses import replace

from field_expressions import COMMON_TYPES, CONSTANTS, SPELLINGS
from node import FLOAT_TYPES, INTEGER_TYPES, RANGES, ROWS, Field, Kernel, address_type, domain, position, vector


def plain_map(scene):
    kernel, options = scene.kernel(), []
    kernel.read_inputs()
    if not scene.is_repeated and scene.rng.random() < 0.15:
        kernel.read(kernel.walked, "clamped", f"<~ {kernel.name}.result from {kernel.walked.name}")
        options.append(domain(kernel.walked.extent, kernel.walked.axes))
    kernel.compute()
    outputs = [kernel.output(like=kernel.walked if options else None)]
    value = kernel.value(outputs[0])
    if scene.rng.random() < 0.2:
        outputs.append(kernel.output(name="second"))
        value = f"{{ result: {value}, second: {kernel.value(outputs[1])} }}"
    kernel.finish("compute", value, outputs, *options)


def chain(scene):
    how = scene.rng.choice(["clamped", "clamped", "wrapped"])
    for _ in range(scene.rng.choice([1, 2, 2, 3, 5])):
        kernel = Kernel(scene, scene.latest_of("main"))
        if scene.rng.random() < 0.3:
            kernel.know_position()
        alike = [field for field in scene.fields if field.extent == kernel.walked.extent]
        if scene.rng.random() < 0.4:
            kernel.read(scene.rng.choice(alike), scene.rng.choice([how, how, "own", "clamped"]))
        port = kernel.read(kernel.walked, how)
        kernel.plant_failure()
        if scene.rng.random() < 0.4:
            repeat(scene, kernel, port)
        else:
            output = kernel.output(like=kernel.walked if scene.rng.random() < 0.6 else None)
            kernel.finish("compute", kernel.value(output), [output])


def repeat(scene, kernel, port):
    rng, options = scene.rng, [scene.times(), f"carry {port} <- result;"]
    if rng.random() < 0.3:  # two time levels
        options.append(f"carry {kernel.read(kernel.walked, rng.choice(['own', 'own', 'clamped']))} <- {port};")
    if rng.random() < 0.25:
        kernel.know_pass()
    outputs = [kernel.output(like=kernel.walked)]
    value = kernel.value(outputs[0])
    if rng.random() < 0.2:
        kernel.output(like=replace(kernel.walked, type="Int", storage=""), name="done")
        value = f"{{ result: {value}, done: {kernel.verdict()} }}"
        options.append(f"until = value(done, {rng.choice(ROWS)});")
    kernel.finish("compute", value, outputs, *options)


def stencils(scene):
    """A chain that can nearly always be tiled, and in which every read shows in the result."""
    rng, type = scene.rng, scene.rng.choice(["Int", "Int", "Float", "Long", "IVec2", "Vec3", "Vec4", "DVec2"])
    clamped, wrapped, zero = "at({0}, {1})", "at_wrap({0}, {1})", "at_or({0}, {1}, {2})"
    fields = [scene.new_input("main", [type])]
    borders = rng.choice([[clamped], [clamped], [wrapped], [clamped, wrapped], [zero], [clamped, zero]])
    for _ in range(rng.randint(2, 5)):
        kernel, reach = Kernel(scene, fields[-1]), rng.choice([1, 1, 2, 4, 9])
        ports = [kernel.wire(field) for field in fields[-1:] + rng.sample(fields, rng.randint(0, 1))]
        for port in ports + rng.choices(ports, k=rng.randint(0, 2)):
            kernel.bind(rng.choice(borders).format(port, kernel.nearby(reach), CONSTANTS[type][0]), type)
        kernel.plant_failure()
        fields.append(kernel.output([type]))
        repeats = rng.random() < 0.2 and fields[-1].port == fields[-2].port
        options = [scene.times(), f"carry {ports[0]} <- result;"] if repeats else []
        kernel.finish("compute", kernel.value(fields[-1], is_plain=True), fields[-1:], *options)


def product(scene):
    kernel = scene.kernel()
    left, right = (scene.new_input(extent, ["Float"]) for extent in ("rows", "target"))
    row, column = ("element() / n", "element() % n") if kernel.walked.axes == 1 else ("icoord().y", "icoord().x")
    across = vector([f"index() * n + {column}"] if right.axes == 1 else [column, "index()", "0"][: right.axes])
    term = f"at({kernel.wire(left)}, {row} * 3 + index()) * at({kernel.wire(right)}, {across})"
    kernel.read(kernel.walked, "own")
    kernel.bind(f"(loop n % 5 + 1 with total = 0.0 {{ total + {term} }})", "Float")
    kernel.plant_failure()
    output = kernel.output(["Float", "Vec2"])
    kernel.finish("compute", kernel.value(output), [output])


def row_walk(scene):
    """Each element walks along a row of its own, which is known to lie inside the field."""
    kernel, rng = scene.kernel(), scene.rng
    type = rng.choice(["Float", "Vec2", "Vec2", "Vec3", "Vec4", "Vec4", "DVec2"])
    port, width = kernel.wire(scene.new_input("rows", [type])), rng.choice(["min(n, 40)", "min(n, 40)", "70"])
    kernel.read(kernel.walked, "own")
    kernel.know_position()
    row = f"element() % max(count({port}) / {width}, 1)"
    until = rng.choice(["", "", " until index() > element() % 23"])
    walk = f"(loop {width} with total = ${type}{until} {{ total * 0.5 + at({port}, {row} * {width} + index()) }})"
    kernel.bind(kernel.scope.fill(rng.choice([walk, walk, f"(if $Bool {{ {walk} }} else {{ ${type} }})"]), 1), type)
    kernel.plant_failure()
    output = kernel.output([type])
    kernel.finish("compute", kernel.value(output, is_plain=True), [output])


def row_fold(scene):
    """Each element folds a row of its own, in an order that often cannot show. Some sums come near overflow."""
    kernel, rng = scene.kernel(), scene.rng
    type = rng.choice(["Int", "Int", "Int", "Long", "IVec2", "Float", "Double"])
    storage = rng.choice({"Int": ["", "", *RANGES], "Float": ["", "unorm8", "f16"]}.get(type, [""]))
    port = kernel.wire(scene.new_input("rows", [type], storage))
    width = rng.choice(["min(n, 130)", "min(n, 130)", "n % 7 + 32", "16", "21", "70"])
    row = rng.choice([f"element() % max(count({port}) / ({width}), 1)", "element()"])
    term = f"at({port}, {row} * ({width}) + index())"
    steps = ["min(total, {})", "max({}, total)", "total + {}"]
    if type in INTEGER_TYPES:
        term += rng.choice(
            ["", "", " * 400000", f" * at({port}, index())", " << 56", " / (index() - trap)"][
                : 6 if type == "Int" else 5
            ]
        )
        steps += [
            "{} + total",
            "total - {}",
            "total ^ {}",
            "add_wrap(total, {}) + 7",
            "total + {0} - {0} / 2",
            "{} - total",
        ]
    step = rng.choice(steps).format(f"({term})")
    step = rng.choice([step, step, f"if (index() + element()) % 3 == n % 3 {{ total }} else {{ {step} }}"])
    fold = f"(loop {width} with total = START {{ {step} }})"
    start = rng.choice(CONSTANTS[type])
    nested = f"(loop n % 3 + 1 with outer = {start} {{ {fold.replace('START', 'outer')} }})"
    test = f"at({port}, {row} * ({width}) + index()) {rng.choice(['==', '!='])} at({port}, n)"
    found = (
        f"(loop {width} with seen = {rng.choice(['false', 'true', 'on'])} {{ seen {rng.choice(['||', '&&'])} {test} }})"
    )
    chosen = f"(if {found} {{ {start} }} else {{ at({port}, element()) }})"
    kernel.bind(rng.choice([fold.replace("START", start)] * 3 + [nested, chosen]), type)
    kernel.plant_failure()
    output = kernel.output([type])
    kernel.finish(
        "compute", kernel.value(output, is_plain=True), [output], domain(kernel.walked.extent, kernel.walked.axes)
    )


def float_shift(rng, axes):
    """Some sums round, to a whole number too."""
    sizes = ["0.0", "1.0", "-3.0", "0.5", "0.3", "-7.7", "0.99999", "-0.000001", "0.9999999", "40000.0", "1e30"]
    return f"vec{axes}({', '.join(f'float(n % 3) * {rng.choice(sizes)}' for _ in range(axes))})"


def taps(scene):
    """A loop whose radius no interval knows, over neighbours, with weights that depend only on the trip."""
    rng, type = scene.rng, scene.rng.choice(["Float", "Float", "Vec3", "Vec4", "Int", "Int", "Long"])
    kernel = Kernel(scene, scene.new_input("main", [type]))
    port, axes = kernel.read(kernel.walked, "own"), kernel.walked.axes
    radius = rng.choice(3 * ["int(float(n % 5) * 0.9)"] + ["int(float(element() % 3))", "min(element(), n % 7)"])
    far = rng.choice(["0", "0", "int(float(n % 4) * 715827800.0)"]) if rng.random() < 3 * scene.daring else "0"
    address = f"{position(axes)} + {vector([f'tap * {rng.choice([1, 1, -2])} + {far}', 'tap % 2', '0'][:axes])}"
    x, width = ("element()", f"count({port})") if axes == 1 else ("icoord().x", f"isize({port}).x")
    wrapped = f"if {x} + tap < 0 {{ {x} + tap + {width} }} else {{ {x} + tap }}"
    mirrored = f"if {x} + tap >= {width} || {x} == n {{ {width} - tap }} else {{ {x} + tap }}"
    reads = 2 * [f"at({port}, {address})"]
    reads += [f"at({port}, {vector([rng.choice([wrapped, mirrored]), 'icoord().y', '0'][:axes])})"]
    if axes > 1:
        shifted = f"coord() + {float_shift(rng, axes)} * float(tap) {rng.choice(['', '- ' + float_shift(rng, axes)])}"
        reads += [f"at({port}, {shifted})"] + [f"at_linear({port}, {shifted})"] * (type in FLOAT_TYPES)
    weights = ["exp(-float(tap * tap) / float(n))", "sin(float(tap + n))", "0.5"]
    if type in INTEGER_TYPES:
        weights = [f"{type.lower()}({weight})" for weight in ("tap", "1", "tap << n % 31", "1000 / (tap * tap + n)")]
    body = f"let tap = index() - {radius}; total + {rng.choice(reads)} * {rng.choice(weights)}"
    until = rng.choice(["", "", "", " until index() + element() > n * 9"])
    kernel.bind(f"(loop 2 * {radius} + 1 with total = {CONSTANTS[type][0]}{until} {{ {body} }})", type)
    kernel.plant_failure()
    output = kernel.output([type])
    kernel.finish("compute", kernel.value(output, is_plain=True), [output])


def long_records(scene):
    kernel = Kernel(scene, scene.new_input("rows", ["Wide"]))
    kernel.know_position()
    port, output = kernel.read(kernel.walked, "own"), kernel.output(["Wide"])
    place = scene.rng.choice(["element()", "element() + 1", "$Place"])
    other = kernel.bind(kernel.scope.fill(f"at({port}, {place})", 1), "Wide")
    kernel.plant_failure()
    kernel.finish("compute", f"[each 21 {{ sample({port})[20 - index()] - {other}[index()] }}]", [output])


def reduce(scene):
    kernel = scene.kernel()
    port = kernel.read_inputs()
    kernel.compute()
    output = kernel.output(extent="one")
    merging = replace(kernel.scope, leaves={}).binding("a", output.type).binding("b", output.type)
    merges = [f"${output.type}", "(if $Bool { a } else { b })"]
    if output.type in FLOAT_TYPES + INTEGER_TYPES and output.type != "Ints":
        merges += ["a + b", "a + b", "a - b", "max(a, b)", f"min(a, b) + ${output.type}"]
    merge = f"merge(a, b) {{ {merging.fill(scene.rng.choice(merges), kernel.depth)} }}"
    kernel.finish(f"compute over {port}", kernel.value(output), [output], merge)


def light_reduce(scene):
    """Merges whose order often cannot show, and sums that are just able to overflow."""
    rng, type = scene.rng, scene.rng.choice(["Int", "Int", "Long", "IVec2", "Float", "Vec2", "Double", "Bool"])
    kernel = Kernel(scene, scene.new_input("main", [type]))
    leaf, merges = f"sample({kernel.read(kernel.walked, rng.choice(['own', 'own', 'clamped']))})", ["a || b", "a && b"]
    if type != "Bool":
        merges = ["a + b", "a + b", "min(a, b)", "max(b, a)"]
    if type in INTEGER_TYPES:
        leaf = rng.choice([leaf, f"({leaf} & 1)", f"({leaf} & 65535)", f"({leaf} >> 14)", f"({leaf} & 1048575)"])
        merges += ["a & b", "a ^ b", "add_wrap(a, b)"]
    kernel.plant_failure()
    output = kernel.output([type], extent="one")
    kernel.finish("compute", leaf, [output], f"merge(a, b) {{ {rng.choice(merges)} }}")


def channels(scene):
    """A stencil that treats the scalars of its records alike, or nearly so."""
    rng, type = scene.rng, scene.rng.choice(["Vec2", "Vec3", "Vec4", "DVec2", "IVec2", "IVec3", "IVec4"])
    storage = rng.choice(["", "u8", "u8", "i16"] if type[0] == "I" else ["", "", "unorm8", "f16"]) * (type[0] != "D")
    kernel = Kernel(scene, scene.new_input("main", [type], storage))
    port = kernel.read(kernel.walked, "own")
    reads = [f"sample({port})", *(f"at({port}, {kernel.nearby(rng.choice([1, 2, 5]))})" for _ in range(3))]
    first, second, third = rng.choices(reads, k=3)
    third += rng.choice(["", "", "", "", "." + "yxzw"[: int(type[-1])], ".x"])
    forms = [f"max({first}, min({second}, {third}))", f"({first} + 2 * {second} + {third}) / 4", first]
    output = kernel.output(like=kernel.walked)
    kernel.plant_failure()
    kernel.finish("compute", rng.choice(forms), [output])


def enlarging(scene):
    """Neighbouring elements read the same one."""
    rng = scene.rng
    kernel = Kernel(scene, scene.new_input("main", COMMON_TYPES))
    port = kernel.read(kernel.walked, "own")
    shift = rng.choice(["0", "0", "1", "-1", "-20", "n", "n * -2"])
    halving = rng.choice(["/ 2", "/ 2", "/ 4", ">> 1", ">> 3", ">>> 1", ">> 4"])
    address = f"(({position(kernel.walked.axes)} + {shift}) {halving}) + {rng.choice(['0', '1', '-n'])}"
    read = f"{rng.choice(['at', 'at', 'at_wrap'])}({port}, {address})"
    kernel.plant_failure()
    kernel.finish("compute", read, [kernel.output(like=kernel.walked)])


def turning(scene):
    """A column of elements reads along a row, in either direction."""
    rng = scene.rng
    kernel = Kernel(scene, scene.new_input("main", COMMON_TYPES))
    if kernel.walked.axes != 2:
        return enlarging(scene)
    port = kernel.read(kernel.walked, "own")
    x = rng.choice(
        ["icoord().y", "icoord().y", f"isize({port}).x - 1 - icoord().y", "icoord().y + n", "icoord().y / 2"]
    )
    y = rng.choice(["icoord().x", f"isize({port}).y - 1 - icoord().x", f"icoord().x % isize({port}).y"])
    kernel.plant_failure()
    return kernel.finish("compute", f"at({port}, ivec2({x}, {y}))", [kernel.output(like=kernel.walked)])


def scan(scene):
    kernel = scene.kernel(only_rows=True)
    output = kernel.output()
    outputs, start = [output], kernel.scope.expression(output.type, 1)
    port = kernel.read_inputs()
    kernel.bind("carried", output.type)
    kernel.bind("index()", "Int")
    if scene.rng.random() < 0.5:
        memory = scene.new_start("target", COMMON_TYPES)
        kernel.items.append(f"memory ram: {memory.port} <- {memory.name};")
        kernel.read_anywhere("ram", memory)
        put = f"put(ram, {vector(['$Small', '$Tiny', '$Tiny'][: memory.axes])}, {kernel.value(memory)})"
        kernel.statements.append(kernel.scope.fill(f"if $Bool {{ {put}; }}", 1))
        outputs.insert(0, replace(memory, name=f"{kernel.name}.ram"))
    kernel.compute()
    kernel.finish(f"scan over {port} with carried = {start}", kernel.value(output), outputs)


def lines(scene):
    are_few = scene.is_large and scene.rng.random() < 0.5
    kernel = Kernel(scene, scene.new_input("channels")) if are_few else scene.kernel()
    if kernel.walked.axes == 1:
        return sort(scene)
    output, axis = kernel.output(), scene.rng.choice("xyz"[: 1 if are_few else kernel.walked.axes])
    start, port = kernel.scope.expression(output.type, 1), kernel.read_inputs()
    kernel.bind("index()", "Int")
    kernel.bind("carried", output.type)
    kernel.compute()
    kernel.finish(f"scan over {port} along {axis} with carried = {start}", kernel.value(output), [output])


def rank(scene):
    kernel = scene.kernel(only_rows=True)
    port = kernel.read_inputs()
    kernel.compute()
    output = kernel.output(like=Field("", "Int", "", kernel.walked.extent, 1))
    key = replace(output, type=scene.rng.choice(["Int", "Int", "Long", "Float", "Double"]))
    kernel.finish(f"rank over {port}", kernel.value(key), [output])
    return kernel.walked, output


def sort(scene):
    walked, ranks = rank(scene)
    for _ in range(scene.rng.choice([1, 1, 2])):
        kernel = Kernel(scene, walked)
        port, place = kernel.read(walked, "own"), f"sample({kernel.wire(ranks)})"
        kernel.plant_failure()
        address = scene.rng.choice([place, place, place, f"count({port}) - 1 - {place}", f"{place} / n"])
        how = "sum" if walked.type in FLOAT_TYPES and scene.rng.random() < 0.3 else "last"
        target = walked if scene.rng.random() < 0.4 else scene.new_start(walked.extent, [walked.type])
        finish_scatter(scene, kernel, port, target, how, address)


def small_integers(scene):
    """Small integers alone, which may be computed in narrow lanes."""
    source = scene.new_input(
        "main", ["Int", "Int", "IVec3", "IVec4"], scene.rng.choice(["u8", "u8", "i8", "i16", "u16"])
    )
    for _ in range(scene.rng.randint(1, 2)):
        kernel = Kernel(scene, source)
        kernel.read(source, scene.rng.choice(["own", "own", "clamped", "wrapped"]))
        if scene.rng.random() < 0.5:
            kernel.read(scene.new_input("main", ["Int"], scene.rng.choice(list(RANGES))), "own")
        known = [leaf for leaf in kernel.scope.leaves["Int"] if leaf.startswith("v")]
        kernel.scope = kernel.scope.knowing(*((leaf, "Byte") for leaf in known))
        if scene.rng.random() < 0.5:
            table = kernel.wire(scene.new_input("table", ["Int"], scene.rng.choice(["u8", "i8"])))
            kernel.scope = kernel.scope.knowing((kernel.bind(f"at({table}, {known[0]} & 255)", "Int"), "Byte"))
            known.append(kernel.scope.leaves["Byte"][-1])
        source = kernel.output(like=replace(source, type="Int", storage=scene.rng.choice(["", *RANGES])))
        low, high = RANGES.get(source.storage, (-200, 40000))
        value = scene.rng.choice([f"clamp($Byte, {low}, {high})", f"$Byte & {high}", f"$Byte & {high}", "$Byte"])
        if scene.rng.random() < 0.3:
            value = (
                f"(if {known[0]} {scene.rng.choice(['<', '<=', '==', '!='])} {known[-1]} {{ {value} }} else {{ 7 }})"
            )
        kernel.finish("compute", kernel.scope.fill(value, scene.rng.choice([0, 1, 2, 3])), [source])


def prefix(scene):
    kernel, how = scene.kernel(only_rows=True), scene.rng.choice(["sum", "sum", "min", "max"])
    port = kernel.read_inputs()
    kernel.compute()
    output = kernel.output(INTEGER_TYPES + ([] if how == "sum" else FLOAT_TYPES + ["Hit"]))
    is_tame = how == "sum" and output.type == "Int" and scene.rng.random() < 0.7
    value = kernel.scope.expression("Small", kernel.depth) if is_tame else kernel.value(output)
    kernel.finish(f"prefix over {port} with {how}", value, [output])


def finish_scatter(scene, kernel, port, target, how, address):
    output, pair = kernel.output(like=target), f"Pair{next(scene.names)}"
    members = f"to: {address_type(target.axes)}; value: {SPELLINGS.get(target.type, target.type)};"
    kernel.items.append(f"struct {pair} {{ {members} }}")

    def make_pair():
        return f"{pair} {{ to: {kernel.scope.fill(address, 1)}, value: {kernel.value(target)} }}"

    if (how in ("min", "max") or how == "sum" and target.type in INTEGER_TYPES) and scene.rng.random() < 0.35:
        forms = [
            "emit(PAIR);",
            "if $Bool { emit(PAIR); }",
            "let unused = loop $Tiny with same = 0 { emit(PAIR); same };",
        ]
        kernel.statements.append(kernel.scope.fill(scene.rng.choice(forms), 1).replace("PAIR", make_pair()))
    if scene.rng.random() < 0.25:
        kernel.statements.append(kernel.scope.fill("if $Bool { PAIR }", 1).replace("PAIR", make_pair()))
    kernel.finish(f"scatter over {port} into {kernel.wire(target)} with {how}", make_pair(), [output])


def scatter(scene):
    kernel, how = scene.kernel(), scene.rng.choice(["sum", "sum", "min", "max", "last"])
    port = kernel.read_inputs()
    kernel.compute()
    types = COMMON_TYPES if how == "last" else FLOAT_TYPES + INTEGER_TYPES + ["Float", "Float", "Hit", "Floats"]
    target = scene.new_start(scene.rng.choice(["target", "target", "main"]), types)
    across = [
        "$Place",
        "$Small",
        "$Tiny",
        "$Int",
        "element()",
        "element() / 3",
        "urem(mul_wrap(element(), 40503), 70001)",
    ]
    down = scene.rng.choice(["$Tiny", "$Small", "element() % 251"])
    finish_scatter(scene, kernel, port, target, how, vector([scene.rng.choice(across), down, "$Tiny"][: target.axes]))


def compaction(scene):
    ranker = scene.kernel(only_rows=True)
    packer, walked = Kernel(scene, ranker.walked), ranker.walked
    condition = replace(ranker.scope, leaves={}).binding("own", walked.type).knowing(("element()", "Int"))
    condition = scene.rng.choice(["", "", "!"]) + condition.fill(
        scene.rng.choice(["$Bool", "(($Int ^ element()) % 3 > 0)"]), 2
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
        if scene.rng.random() < 0.3
        else f"sample({packer.wire(ranks)})"
    )
    target = scene.new_start(scene.rng.choice([walked.extent, "rows"]), [walked.type])
    address = f"if keep {{ {rank} - {scene.rng.choice([1, 1, 1, 0, 3])} }} else {{ -1 }}"
    if scene.rng.random() < 0.3:
        address = f"if !keep {{ -7 }} else {{ {rank} - 1 }}"
    finish_scatter(scene, packer, ports[1], target, "last", address)


def group(scene):
    kernel = scene.kernel()
    size = scene.rng.choice([1, 2, 3, 4, 7, 8, 16, 24, 32, 33, 64, 100, 256, 1024])
    kernel.scope = kernel.scope.knowing(("lane()", "Int"), ("lane()", "Small"), ("lane()", "Place"))
    kernel.read_inputs()
    output = kernel.output()
    if not scene.is_large and scene.rng.random() < 0.2:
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
        "lane() + 1",
        f"lane() % 8 * {size // 8} + lane() / 8",
        f"(loop {size.bit_length() - 1} with turned = 0 {{ turned << 1 | (lane() >> index() & 1) }})",
    ]
    forms = [
        "exchange($T, LANE)",
        "exchange($T, LANE)",
        f"pick((lane() & {size // 2}) == 0, exchange($T, LANE), $T)",
        "(if on { exchange($T, LANE) } else { $T })",
        "(loop n % 4 with held = $T { pick($Bool, exchange(held, LANE), $T) })",
        "(loop 2000000000 with held = $T until index() > n % 3 { pick($Bool, exchange(held, LANE), $T) })",
        "(loop n % 5 with held = $T { if index() == k { break exchange(held, LANE); } exchange($T, LANE) })",
        "(loop 3 with held = $T { pick($Bool, exchange(held, lane() ^ (1 << index())), held) })",
    ]
    for _ in range(scene.rng.randint(1, 3)):
        type = scene.rng.choice([output.type, scene.rng.choice(COMMON_TYPES)])
        form = scene.rng.choice(forms).replace("$T", f"${type}").replace("LANE", scene.rng.choice(lanes))
        kernel.bind(kernel.scope.fill(form, 1), type)
        kernel.plant_failure()
    kernel.finish(f"group {size}", kernel.value(output), [output])


def weights(scene):
    """How often each is chosen."""
    return {
        plain_map: 6,
        chain: 9 if scene.is_large else 4,
        stencils: 4 if scene.is_large else 2,
        product: 1,
        row_walk: 0 if scene.is_large else 3,
        row_fold: 0 if scene.is_large else 3,
        taps: 0.7 if scene.is_large else 3,
        long_records: 0 if scene.is_large else 0.8,
        reduce: 2,
        light_reduce: 2 if scene.is_large else 0.5,
        channels: 1.5,
        enlarging: 1,
        turning: 2 if scene.is_large else 0,
        scan: 1.5,
        prefix: 1.5,
        scatter: 3,
        compaction: 1.5,
        group: 2,
        lines: 3 if scene.is_large else 2,
        rank: 0.5,
        sort: 0.5,
        small_integers: 3,
    }
