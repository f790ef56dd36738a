"""The columns of the matrix: how features become a scene in each form of execution."""

from features import DECLARATIONS, HELPERS

COUNT = 1100
PORTS = {
    "xs": "Rows<Float>",
    "is": "Rows<Int>",
    "plane": "Grid<Float>",
    "halves": "Rows<Float as f16>",
    "pixels": "Rows<Vec3 as unorm8>",
    "shorts": "Rows<Int as i16>",
    "nothing": "Rows<Float>",
}
HEADER = "param trap: Int = 0;\nparam gain: Float = 0.3;\n" + "".join(
    f"input {name}: {PORTS[name]};\n" for name in PORTS
)
# A reduce or a prefix would lose most floats in a sum or a maximum, so it takes a hash of their bits.
FINGERPRINT = """
fn fingerprint<T>(v: T) -> Long {
    let bits = long(v) ^ long(fract(abs(v)) * 4e18) ^ long(v * 1e30 * 1e24) ^ long(v * 1e-20) ^ long(isnan(v));
    mul_wrap(bits, 0x9E3779B97F4A7C15) >> 16l
}
"""


def column(feature):
    return feature.name.replace(" ", "_") + "_"


def node(form, name, element, value, features, how, merge, walks_plane=False):
    """`value` has the type `element`; `how` combines it in a scatter or a prefix, and `merge` in a reduce."""
    computed, shape = element.split(" as ")[0], "Grid" if walks_plane else "Rows"
    statements = " ".join(feature.statement for feature in features).replace("VALUE", "value")
    wiring = {port: (PORTS[port], port) for port in PORTS} | ({"xs": (PORTS["plane"], "plane")} if walks_plane else {})
    items = [
        f"input {port}: {type} <- {source};" for port, (type, source) in wiring.items() if port in f"xs is {value}"
    ]
    items += ["param trap: Int = trap; param gain: Float = gain;", *(feature.items for feature in features)]
    items += [f"output result: {shape if form in ('map', 'fused', 'group') else 'Rows'}<{element}>;"]
    start = "let x = sample(xs); let i = at(is, element());"
    body = f"{start} let value = {value}; {statements} value" if statements else f"{start} {value}"
    before = ""
    if form == "scan":
        before = f"node {name}_zero: Rows<{computed}> {{ domain = 1; }}\n"
        items += [
            f"input zero: Rows<{computed}> <- {name}_zero.result;",
            f"scan over xs with y = at(zero, 0) {{ {body} }}",
        ]
    elif form == "scatter":
        before = f"node {name}_zero: Rows<{element}> {{ domain = 1009; }}\n"
        items += [f"input target: Rows<{element}> <- {name}_zero.result;"]
        pair = "Pair { to: element() * 7 % 1020, value: value }"
        items += [f"scatter over xs into target with {how} {{ {start} let value = {value}; {statements} {pair} }}"]
    else:
        heads = {
            "reduce": f"merge(a, b) {{ {merge} }} compute over xs",
            "prefix": f"prefix over xs with {how}",
            "group": "group 48",
        }
        items += [f"{heads.get(form, 'compute')} {{ {body} }}"]
    items += [f"struct Pair {{ to: Int; value: {computed}; }}"]
    lines = "".join(f"    {item}\n" for item in items if item)
    if form != "fused":
        return f"{before}node {name}: kernel {{\n{lines}}}\noutput {name}_out <- {name}.result;\n"
    other = f"input other: Rows<Int> <- {name}_first.other;" if "output other" in lines else ""
    return f"""node {name}_first: kernel {{\n{lines}}}
node {name}: kernel {{
    input first: {shape}<{element}> <- {name}_first.result; {other}
    output result: {shape}<{computed}>;
    compute {{ sample(first){" + float(sample(other))" if other else ""} }}
}}
output {name}_out <- {name}.result;
"""


def batch_scene(form, features, walks_plane):
    """Its output is a struct with a member for each feature."""
    is_hashed = form in ("reduce", "prefix")
    members = "".join(f" {column(each)}: {'Long' if is_hashed else each.type};" for each in features)

    def record(text_of):
        return "All {" + "".join(f"\n        {column(each)}: {text_of(each)}," for each in features) + " }"

    value = record(lambda each: f"fingerprint({each.field})" if is_hashed and each.type != "Long" else each.field)
    merge = record(lambda each: f"add_wrap(mul_wrap(a.{column(each)}, 31l), b.{column(each)})")
    subject = node(form, "subject", "All", value, features, "sum", merge, walks_plane)
    return f"{DECLARATIONS}{FINGERPRINT}{HEADER}struct All {{{members} }}\n{subject}"


def output_scene(form, features):
    nodes = [node(form, column(each), each.type, each.field, [each], "max", "a - b / 2") for each in features]
    extras = [f"output other_out <- {column(each)}.other;\n" for each in features if each.items and form != "fused"]
    return HEADER + "".join(nodes + extras)


def grid_module(features):
    types = {"Long": "Int", "Float": "F32", "Double": "F64"}
    slices = "".join(f", {column(each)}: &mut [{types[each.type]}]" for each in features)
    lines = ["x = xs[gid]", "i = is[gid].to_int"]
    for each in features:
        *statements, value = each.grid.replace("@", column(each)).split("; ")
        lines += [*statements, f"{column(each)}[gid] := {value}"]
    head = f"kernel fn all(trap: I32, gain: F32, xs: &[F32], is: &[I32]{slices}) @grid(xs.len, 20)\n= do\n"
    return HELPERS + head + "".join(f"  {line}\n" for line in lines)


def grid_scene(module, features):
    fills = "".join(f"node zero_{type}: Rows<{type}> {{ domain = {COUNT}; }}\n" for type in ("Long", "Float", "Double"))
    wires = "".join(f" {column(each)} <- zero_{each.type}.result;" for each in features)
    outputs = "".join(f"output {column(each)}_out <- subject.{column(each)};\n" for each in features)
    subject = f"node subject: all {{ trap = trap; gain = gain; xs <- xs; is <- is;{wires} }}\n"
    return f'use "{module}";\n{HEADER}{fills}{subject}{outputs}'
