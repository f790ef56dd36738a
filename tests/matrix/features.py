"""The rows of the matrix. Each is an expression of `x`, a Float, and `i`, an Int of at most 1000 in size.

A batch of features shares one kernel for each form, since a GPU's compiler is slow. In the grid language `x` is an F32
and `i` an Int; lines are parted by semicolons, the last is the value, and @ makes a local's name the feature's own.
"""

from dataclasses import dataclass

FIELD_FORMS = "map", "fused", "reduce", "scan", "scatter", "prefix", "group"


@dataclass(frozen=True)
class Feature:
    name: str
    type: str
    field: str
    grid: str = ""  # if the grid language has it
    items: str = ""  # that its kernel needs
    statement: str = ""  # before the value
    forms: tuple = FIELD_FORMS  # that allow it; the others refuse it with E_MODE
    failure: str = ""  # its message when the param `trap` is its name's length


DECLARATIONS = """
const TAP_COUNT: Int = 3;
const TAPS: [Float; TAP_COUNT] = [0.25, 0.5, exp(1.0)];
struct Hit { t: Float; id: Int; }
type Mode = enum { Idle, Run = 10, Jump };
fn nearer(a: Hit, b: Hit) -> Hit { if a.t < b.t { return a; } b }
fn twice<T>(v: T) -> T { v + v }
fn last_of(f: Rows<Float>) -> Float { at(f, count(f) - 1) }
"""
HELPERS = """
fn square(v: F32) -> F32 = v * v
fn halve(v: F32) -> F32 = if v > 1.0 then square(v) / 2.0 else v
"""

INTEGERS = [
    Feature("integer arithmetic", "Long", "long(i * 3 - -i + abs(i) * (i - 7))", "i * 3 - -i + i.abs * (i - 7)"),
    Feature(
        "division", "Long", "long(i / 7 * 1000 + i % -5 + 9999 / (abs(i) + 1))", "i / 7 * 1000 + 9999 % (i.abs + 1)"
    ),
    Feature("floored remainder", "Long", "long(mod(i, 13) * 100 + mod(i, -6))"),
    Feature("bits", "Long", "long((i & 0xF0F) | (i ^ 0x55555555))", "i.band(0xF0F).bor(i.bxor(0x55555555))"),
    Feature("shifts", "Long", "long((i << i) ^ (i >> 3) ^ (i >>> (i + 1)))", "i.shl(i % 40).shr(20) + 99.shr(i)"),
    Feature("wrapping", "Long", "long(sub_wrap(add_wrap(mul_wrap(i, 0x9E3779B9), 0x7FFFFFFF), i))"),
    Feature(
        "unsigned",
        "Long",
        "long(udiv(i, 7) ^ urem(i, 1000) ^ umulhi(i, i) ^ mulhi(i, 0x7FFFFFFF) ^ int(ult(i, 5)))",
        "((i.abs.to_u32 + 4000000000) / 7).to_int",
    ),
    Feature("bit counts", "Long", "long(popcount(i) + clz(i) * 64 + ctz(i) * 4096) + long(rotl(i, i) ^ rotr(i, 5))"),
    Feature(
        "longs",
        "Long",
        "long(i) * 4294967311l / 13l + (mulhi(long(i), 0x7FFFFFFFFFFFFFFF) << 9l)",
        "i * 4294967311 / 13",
    ),
    Feature(
        "integer order", "Long", "long(clamp(i, -9, 99) * sign(i) + min(i, 3) - max(i, -3))", "i.min(3) - i.max(-3)"
    ),
    Feature(
        "logic",
        "Long",
        "long(i != 0 && 50 / i > 1) + 2l * long(i == 0 || !(x >= 1.0))",
        "if i != 0 and 50 / i > 1 or not (x >= 1.0) then 1 else 0",
    ),
    Feature("truncation", "Long", "long(int(x * 1e8)) + (long(x * 1e17) >> 16l)", "x.max(-1e9).min(1e9).to_i32.to_int"),
]
FLOATS = [
    Feature(
        "float arithmetic",
        "Float",
        "(x + 0.1) * (x - 3.0) / (x * 7.0 + 1.0)",
        "(x + 0.1) * (x - 3.0) / (x * 7.0 + 1.0)",
    ),
    Feature("no contraction", "Float", "x * x - fma(x, x, -1.0)", "x * x - x.fma(x, -1.0)"),
    Feature("roots", "Float", "sqrt(abs(x))", "x.abs.sqrt"),
    Feature(
        "rounding",
        "Float",
        "floor(x) + ceil(x) * 16.0 + trunc(x) * 256.0 + round(float(i) * 0.5) + fract(x)",
        "x.floor + x.ceil * 16.0 + (i.to_f32 * 0.5).round",
    ),
    Feature("subnormals", "Float", "x * 1e-30 * 1e-10 + x * 1e-20 / 1e21", "x * 1e-30 * 1e-10 + x * 1e-20 / 1e21"),
    Feature("NaNs", "Float", "if isinf(x) { x - x } else if isnan(x) { 5.0 } else { -sqrt(x) }", "-(x.sqrt)"),
    Feature(
        "float order", "Float", "min(x, -0.0) + 1.0 / max(-x, 0.0) + sign(x) + saturate(x)", "x.min(-0.0) + 1.0.max(x)"
    ),
    Feature("float remainder", "Float", "x % 0.7 + mod(x, -1.5)"),
    Feature("blending", "Float", "mix(x, 2.0, 0.3) + step(0.5, x) + smoothstep(-1.0, 2.0, x) + radians(x)"),
    Feature(
        "widening", "Float", "float(i * 2000003) + float(long(i) * 9007199254740993l)", "(i * 9007199254740993).to_f32"
    ),
    Feature(
        "doubles",
        "Double",
        "sqrt(abs(double(x))) / 0.1d + fma(double(i), 0.7d, double(float(double(x) / 3d)))",
        "x.to_f64.abs.sqrt / 0.1 + i.to_f64.fma(0.7, (x.to_f64 / 3.0).to_f32.to_f64)",
    ),
]
LIBRARY = [
    Feature("circular functions", "Float", "sin(x) + tan(x) * 0.01 + atan2(x, 2.0)", "x.sin + x.atan2(2.0)"),
    Feature("exponentials", "Float", "exp(-abs(x)) + log(abs(x)) + pow(abs(x), 0.3)", "x.tanh + x.abs.pow(0.3)"),
    Feature("library in doubles", "Double", "exp2(double(i) * 0.01d)", "(i.to_f64 * 0.01).exp"),
]
STRUCTURE = [
    Feature("vectors", "Float", "(vec4(vec2(x, 1.0), float(i), 0.5).wzyx * 3.0 + vec4(x))[i & 3]"),
    Feature("integer vectors", "Long", "long(((ivec3(i, 2, -i) * 5 + ivec3(1)) / ivec3(2, 3, 4))[mod(i, 3)])"),
    Feature("geometry", "Float", "length(cross(normalize(vec3(x, 1.0, 2.0)), reflect(vec3(x), vec3(0.6, 0.8, 0.0))))"),
    Feature(
        "matrices", "Float", "(inverse(mat2(vec2(x, 1.0), vec2(2.0, 3.0))) * transpose(mat2(0.5)) * vec2(1.0, x)).y"
    ),
    Feature("arrays", "Float", "[x, 2.0, x * x, -x, 5.0][mod(i, 5)] + [1.0, 4.0, 6.0, 4.0][i & 3]"),
    Feature("constants", "Float", "TAPS[mod(i, TAP_COUNT)] * x + [x; TAP_COUNT][1]"),
    Feature("replaced items", "Long", "long([..[1, 2, 3], i & 1: i][1] + [..[7; 40], mod(i, 40): i][i & 31])"),
    Feature("array arithmetic", "Float", "((TAPS * x - [1, 2, x]) / 3)[i & 1] + ([x; 40] * [0.3; 40] + 1)[i & 31]"),
    Feature("float bits", "Long", "long(bits(x * 0.0)) ^ (bits(double(x)) >> 20l) ^ long(bits(from_bits(i << 21)))"),
    Feature("each", "Long", "long([each 40 { index() * i }][mod(i, 40)])"),
    Feature("structs", "Long", "long(nearer(Hit { ..Hit { t: x, id: 0 }, id: i }, Hit { t: 0.5, id: 7 }).id)"),
    Feature("equality of values", "Long", "long(Hit { t: x, id: i & 1 } == Hit { t: abs(x), id: 1 })"),
    Feature("functions", "Float", "twice(x) + float(twice(i)) + last_of(xs)", "halve(x) + square(2.0)"),
    Feature(
        "branches",
        "Float",
        "if i > 100 { x * 2.0 } else if x < 0.0 { float(1000 / (i - 101)) } else { 3.0 }",
        "var @v = 3.0; if i > 100 then @v := x * 2.0; if i <= 100 and x < 0.0 then @v := (1000 / (i - 101)).to_f32; @v",
    ),
    Feature(
        "match", "Long", "long(match i & 31 { 0 => 5, 1 | 2 => i, 3..8 => -i, Mode.Jump => 77, 16..=20 => 1, _ => 0 })"
    ),
    Feature(
        "loops",
        "Float",
        "loop i % 23 with s = x { s * 0.9 + float(index()) }",
        "var @s = x; for @k in 2..i % 23;   @s := @s * 0.9 + @k.to_f32; @s",
    ),
    Feature("until", "Long", "long(loop 200 with n = abs(i) until n <= 1 { if n % 2 == 0 { n / 2 } else { n - 3 } })"),
    Feature(
        "break",
        "Long",
        "long(loop 50 with n = 0 { if n > i { break -index(); } n + loop index() with m = 1 { m + 1 } })",
    ),
]
READS = [
    Feature(
        "params", "Float", "x * gain + weights[i & 3]", "x * gain", "param weights: [Float; 4] = [0.1, 0.2, 0.3, 0.4];"
    ),
    Feature("neighbours", "Float", "at(xs, element() - 1) - at(xs, element() + 2)", "xs[(gid + 2).min(xs.len - 1)]"),
    Feature("gathers", "Float", "at(xs, i * 2) + at(plane, vec2(x * 9.0, float(i)))", "xs[i.abs]"),
    Feature("borders", "Float", "at_or(xs, i, 7) + at_or(plane, vec2(x * 9.0), x) + at_checked(xs, abs(i))"),
    Feature("wrapped reads", "Float", "at_wrap(xs, i * 9) + at_wrap(plane, vec2(x * 90.0, float(i)))"),
    Feature("frame and pass", "Long", "long(frame() * i + pass())"),
    Feature("interpolation", "Float", "at_linear(plane, vec2(x * 9.0, float(i) * 0.03))"),
    Feature(
        "extents", "Long", "long(count(plane) + isize(plane).y * element() + idomain())", "xs.len + grid_size * gid"
    ),
    Feature("narrow inputs", "Float", "at(halves, i) + at(pixels, i).g + float(at(shorts, i))"),
    Feature("empty fields", "Float", "at(nothing, i) + float(count(nothing))"),
    Feature("time", "Float", "time() + rate() * x + window().x + scale()"),
]
POSITION = [
    Feature(
        "coordinates",
        "Float",
        "coord().x / domain().y + at(xs, icoord() + ivec2(1, -1))",
        forms=("map", "fused", "reduce", "scatter", "group"),
    )
]
OF_ONE_MODE = [
    Feature("lanes", "Long", "long(lane())", "lid + group_id * 1000", forms=("group",)),
    Feature(
        "exchange",
        "Long",
        "long(exchange(i, lane() ^ 5) * 3 + exchange(i, i))",
        "@t = shared[Int](20); @t[lid] := i; barrier(); @t[i.abs % 20]",
        forms=("group",),
    ),
    Feature(
        "emit",
        "Long",
        "long(i)",
        "@t = shared[I32](4); @t.atomic_add(i.band(3), i.to_i32); barrier(); @t[lid % 4].to_int",
        statement="if i > 0 { emit(Pair { to: i, value: VALUE }); }",
        forms=("scatter",),
    ),
    Feature(
        "memory", "Long", "long(put(ram, i, at(ram, i / 2) + 1))", items="memory ram: Rows<Int> <- is;", forms=("scan",)
    ),
    Feature("step number", "Long", "long(index())", forms=("scan",)),
]
FAILURES = [
    Feature(
        "overflow",
        "Long",
        "long(i * if trap == 8 { 2200000 } else { 1 })",
        "(i * (if trap == 8 then 2200000 else 1)).to_i32.to_int",
        failure="integer overflow",
    ),
    Feature(
        "zero divisor",
        "Long",
        "long(9 / (element() % 400 - if trap == 12 { 333 } else { -1 }))",
        "9 / (gid % 400 - (if trap == 12 then 333 else -1))",
        failure="division by zero",
    ),
    Feature(
        "bad address",
        "Long",
        "long(at_checked(is, if trap == 11 && i > 900 { -i } else { abs(i) }))",
        failure="is outside is",
    ),
    Feature(
        "bad index",
        "Long",
        "long([i, 2, 3][if trap == 9 && i > 900 { i } else { i & 1 }])",
        "is[if trap == 9 and i > 900 then i * 2 else gid].to_int",
        failure="out of bounds for list",
    ),
]
BATCHES = {
    "integers": INTEGERS,
    "floats": FLOATS,
    "library": LIBRARY,
    "structure": STRUCTURE,
    "reads": READS,
    "position": POSITION,
    "modes": OF_ONE_MODE,
    "failures": FAILURES,
}

# These say what a kernel's output is, so each has a kernel of its own.
STORED = [
    Feature("unorm8 output", "Vec3 as unorm8", "vec3(x * 0.05, float(i) / 9e3, 0.5)"),
    Feature("f16 output", "Float as f16", "x * float(i) * 1e-3"),
    Feature("i16 output", "Int as i16", "i * 3 + element()"),
]
SEVERAL_OUTPUTS = Feature(
    "several outputs",
    "Float",
    "{ result: x * 2.0, other: i + 1 }",
    items="output other: Rows<Int>;",
    forms=("map", "fused", "group"),
)
