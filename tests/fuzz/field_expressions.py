"""Expressions of the field language. Small, Tiny, Byte and Divisor are Ints that tend to be so.

A Place is arithmetic on positions, in which the vectoriser looks for patterns.
"""

import re

from grammar import Scope, for_each, merged, table

DECLARATIONS = [
    "struct Hit { t: Float; id: Int; }",
    "struct Mixed { flag: Bool; big: Long; t: Float; wide: Double; id: Int; }",
    "fn pick<T>(first: Bool, a: T, b: T) -> T { if first { return a; } b }",
]
SPELLINGS = {"Ints": "[Int; 5]", "Floats": "[Float; 9]", "Points": "[Vec2; 3]", "Wide": "[Float; 21]"}
VECTORS = ["Vec2", "Vec3", "Vec4", "DVec2", "DVec3"]
INTEGER_VECTORS = ["IVec2", "IVec3", "IVec4", "LVec2"]
SCALARS = ["Bool", "Int", "Long", "Float", "Double"]
TYPES = SCALARS + VECTORS + INTEGER_VECTORS + ["Mat2", "Mat3", "Hit", "Mixed", "Ints", "Floats", "Points"]
COMMON_TYPES = TYPES + 6 * ["Int", "Float"] + 2 * ["Long", "Double", "Bool"]


def members(type):
    """Pairs of a suffix and the type that it gives."""
    if vector := re.fullmatch(r"([DIL]?)Vec(\d)", type):
        scalar = {"": "Float", "D": "Double", "I": "Int", "L": "Long"}[vector[1]]
        return [(f".{axis}", scalar) for axis in "xyzw"[: int(vector[2])]]
    return {
        "Mat2": [("[0].y", "Float"), ("[1]", "Vec2")],
        "Mat3": [("[2].x", "Float"), ("[1]", "Vec3")],
        "Hit": [(".t", "Float"), (".id", "Int")],
        "Mixed": [(".flag", "Bool"), (".big", "Long"), (".t", "Float"), (".wide", "Double"), (".id", "Int")],
        "Ints": [("[0]", "Int"), ("[4]", "Int")],
        "Floats": [("[8]", "Float"), ("[3]", "Float")],
        "Wide": [("[20]", "Float"), ("[2]", "Float")],
        "Points": [("[1]", "Vec2"), ("[2].x", "Float")],
    }.get(type, [])


CONSTANTS = merged(
    table(
        Bool="true  false",
        Int="1  0  2  3  7  (-1)  (-8)  31  32  255  1000  65536  int(2147483647)  int(-2147483648)  int(0x9E3779B9)",
        Small="2  0  1  3  5  (-1)  (-2)  8  16  100",
        Tiny="3  0  1  2  4  5  9  (-1)",
        Divisor="4  1  2  3  7  8  10  16  17  64  255  1000  (-3)  (-4)  65536  2147483647",
        Place="0  1",
        Byte="1  0  2  3  127  128  255  256  (-1)  (-128)  (-129)  32767",
        Offset="0  1  1  (-1)  (-1)  2  (-2)  3  (-4)  5  (-9)  17",
        Long="""1l  0l  2l  (-1l)  63l  64l  long(2147483648l)  long(4294967295l)  long(-4294967296l)
            long(9223372036854775807l)  long(0x8000000000000000)""",
        Float="""1.0  0.0  2.0  0.5  (-1.0)  0.1  255.0  float(-0.0)  float(1e-45)  float(1e-38)  float(3e38)
            float(16777216.0)  sqrt(-1.0)  (1.0 / float(0.0))""",
        Double="1.0d  0.0d  0.5d  (-3.0d)  0.1d  double(-0.0d)  double(5e-324d)  double(1e308d)  sqrt(-1.0d)",
        Hit="(Hit { t: 1.0, id: 1 })",
        Mixed="(Mixed { flag: true, big: 1l, t: 1.0, wide: 1.0d, id: 1 })",
        Ints="[1; 5]  [3, -1, 4, 0, 250]  [0, 1, 1, 0, 1]",
        Floats="[1.0; 9]  [1.0, 2.0, 1.0, 0.0, -0.5, 0.0, -1.0, -2.0, 1e-40]",
        Points="[vec2(1.0); 3]",
        Wide="[1.0; 21]",
        Mask="1  2  3  4  7  8  15  16  31  48  (-2)  (-16)",
    ),
    {type: [f"{type.lower()}(1)", f"{type.lower()}(0)"] for type in VECTORS + INTEGER_VECTORS + ["Mat2", "Mat3"]},
)

RULES = merged(
    for_each(
        ["Int", "Long", *INTEGER_VECTORS],
        """add_wrap($T, $T)  sub_wrap($T, $T)  mul_wrap($T, $T)  ($T & $T)  ($T | $T)  ($T ^ $T)  ($T << $T)  ($T >> $T)
        ($T >>> $T)  min($T, $T)  max($T, $T)  clamp($T, $T, $T)  sign($T)  ($T + $T)  ($T - $T)""",
    ),
    for_each(
        ["Int", "Long"],
        """mulhi($T, $T)  umulhi($T, $T)  popcount($T)  clz($T)  ctz($T)  rotl($T, $T)  rotr($T, $T)
        ($T / @to($Divisor))
        ($T % @to($Divisor))  mod($T, @to($Divisor))  udiv($T, @to($Divisor))  urem($T, @to($Divisor))  @to($Small)
        @to($Small)  @to($Float)  @to($Double)  @to($Bool)  @to($Int)  @to($Long)  ($T >> @to($Tiny))
        ($T << @to($Tiny))
        (@to($Small) * @to($Small))  abs($T)  (-$T)""",
        to=["int", "long"],
    ),
    for_each(
        ["Float", "Double", *VECTORS],
        """($T + $T)  ($T + $T)  ($T - $T)  ($T * $T)  ($T * $T)  (-$T)  abs($T)  floor($T)  ceil($T)
        trunc($T)
        round($T)  sqrt($T)  fma($T, $T, $T)  min($T, $T)  max($T, $T)  clamp($T, $T, $T)  saturate($T)  sign($T)
        fract($T)
        mod($T, $T)  mix($T, $T, $T)  step($T, $T)  smoothstep($T, $T, $T)""",
    ),
    for_each(
        ["Float", "Double"],
        """@to($Int)  @to($Int)  @to($Small)  @to($Long)  @to($Float)  @to($Double)  @to($Bool)  ($T + $T)  ($T * $T)
        (@to($T) / $T)  dot($@Vec3, $@Vec3)  length($@Vec2)  $@Vec3[$Int & 1]
        min($T * (if $Bool { @to(1) } else { $T }), $T)""",
        to=["float", "double"],
        Vec2=["Vec2", "DVec2"],
        Vec3=["Vec3", "DVec3"],
    ),
    for_each(VECTORS, "($T / $T)"),
    for_each(TYPES, "(if $Bool { $T } else { $T })  pick($Bool, $T, $T)"),
    table(
        Bool="""($Int < $Int)  ($Int <= $Small)  ($Small == $Small)  ($Small > $Small)  ($Int != $Int)  ($Long >= $Long)
            ult($Int, $Int)  ult($Long, $Long)  ($Float < $Float)  ($Float >= $Float)  ($Float == $Float)
            ($Float != $Float)
            ($Double <= $Double)  isnan($Float)  isinf($Double)  ($Bool && $Bool)  ($Bool || $Bool)  (!$Bool)
            ($Bool == $Bool)  ($Vec2 == $Vec2)  ($Hit != $Hit)  (($Int & 1) == 0)  ($Small < $Tiny)  $Mixed.flag""",
        Small="""($Int & 255)  ($Int & 7)  ($Int % 100)  clamp($Int, -9, 300)  ($Small + $Small)  ($Small - $Small)
            ($Small * $Tiny)  ($Small / $Divisor)  ($Small % $Divisor)  ($Int >>> 24)  ($Int >> 25)  int($Bool)
            (-$Small)
            min($Small, $Small)  max($Small, $Small)  (if $Bool { $Small } else { $Small })  ($Small ^ $Small)
            abs($Small)""",
        Byte="""($Byte + $Byte)  ($Byte + $Byte)  ($Byte - $Byte)  ($Byte * $Offset)  mul_wrap($Byte, $Byte)
            ($Byte & $Byte)
            ($Byte | $Byte)  ($Byte ^ $Byte)  ($Byte >> ($Offset & 15))  ($Byte >>> $Offset)  ($Byte << ($Offset & 7))
            ($Byte >> ($Byte & 31))  min($Byte, $Byte)  max($Byte, $Byte)  abs($Byte)  ($Byte / $Divisor)
            ($Byte % $Divisor)
            (if $Byte < $Byte { $Byte } else { $Byte })  int($Byte == $Byte)  int(ult($Byte, $Byte))  ($Byte & 255)
            int($Byte >= $Byte && $Byte != $Byte)  popcount($Byte)  int(float($Byte) * 0.5)""",
        Tiny="($Int & 3)  ($Int % 6)  ($Int & 7)  int($Bool)  clamp($Int, 0, 12)",
        Divisor="(($Int & 63) + 1)  max($Int, 1)  (abs($Small) + 1)  min($Int, -2)",
        Int="""$Place  $Ints[mod($Int, 5)]  $Ints[$Int & 3]  $Hit.id  $IVec3[$Int & 1]  $IVec2.y
            $IVec4.w  bits($Float)""",
        Long="bits($Double)  $LVec2.x  $Mixed.big  (long($Int) * long($Int))",
        Float="$Floats[mod($Int, 9)]  $Floats[$Int & 7]  $Hit.t  $Vec4.w  determinant($Mat2)  $Points[urem($Int, 3)].y",
        Double="from_bits($Long)",
        Vec2="vec2($Float, $Float)  vec2($Float, $Float)  vec2($IVec2)  $Vec3.zx  ($Mat2 * $Vec2)  $Points[$Int & 1]",
        Vec3="""vec3($Vec2, $Float)  vec3($Float)  $Vec4.rgb  cross($Vec3, $Vec3)  normalize($Vec3)
            reflect($Vec3, $Vec3)
            refract($Vec3, $Vec3, $Float)  ($Vec3 * $Mat3)  ($Vec3 * $Float)  $Mat3[$Int & 1]""",
        Vec4="vec4($Vec3, $Float)  vec4($Float, $Float, $Float, $Float)  $Vec2.xyyx  ($Float * $Vec4)",
        DVec2="dvec2($Double, $Double)  double($Vec2)  $DVec3.zy",
        DVec3="dvec3($DVec2, $Double)  double($Vec3)",
        IVec2="ivec2($Int, $Int)  ivec2($Small, $Small)  int($Vec2)  ($IVec2 / $Divisor)  int($LVec2)",
        IVec3="ivec3($IVec2, $Int)  ivec3($Small, $Small, $Tiny)  int($Vec3)  ($IVec3 % $Divisor)",
        IVec4="ivec4($IVec2, $IVec2)  int($Vec4)  $IVec3.zyxx",
        LVec2="lvec2($Long, $Long)  long($IVec2)  long($DVec2)",
        Mat2="mat2($Vec2, $Vec2)  mat2($Float)  ($Mat2 * $Mat2)  transpose($Mat2)  inverse($Mat2)",
        Mat3="mat3($Vec3, $Vec3, $Vec3)  mat3($Float)  ($Mat3 + $Mat3)  transpose($Mat3)",
        Hit="(Hit { t: $Float, id: $Int })  (Hit { t: $Float, id: $Small })  (Hit { ..$Hit, id: $Int })",
        Mixed="""(Mixed { flag: $Bool, big: $Long, t: $Float, wide: $Double, id: $Int })
            (Mixed { ..$Mixed, t: $Float })""",
        Ints="[$Int, $Small, $Int, $Tiny, $Int]  [$Int; 5]  [..$Ints, $Int & 3: $Int]  ($Ints - $Ints)",
        Floats="[$Float, $Float, 1.0, $Float, 0.0, $Float, 2.0, 3.0, $Float]  [$Float; 9]",
        Points="[$Vec2, $Vec2, $Vec2]  [..$Points, $Int & 1: $Vec2]",
        Wide="[..$Wide, 17: $Float]",
        Place="""($Place + $Offset)  ($Place - $Place)  ($Place + $Place)  ($Place * $Offset)  ($Place ^ $Mask)
            ($Place & $Mask)
            ($Place | $Mask)  ($Place >> $Offset)  ($Place >>> $Tiny)  ($Place << ($Offset & 3))  ($Place / $Divisor)
            ($Place % $Divisor)  (n - $Place)  min($Place, n)  int(long($Place) * 2l)
            (if $Bool { $Place } else { $Place })""",
    ),
)
RISKS = merged(
    for_each(
        ["Int", "Long"],
        "($T * $T)  (@to($T) / $T)  (@to($T) % $T)  mod($T, $T)  udiv($T, $T)  urem($T, $T)",
        to=["int", "long"],
    ),
    table(
        Int="$Ints[int($Tiny)]  $IVec4[int($Tiny)]",
        Float="$Floats[int($Small)]  $Vec3[int($Tiny)]",
        IVec2="($IVec2 * $IVec2)",
    ),
)
# Each is hundreds of ops, so they are kept rare.
LIBRARY = "sin cos tan asin acos atan sinh cosh tanh exp exp2 log log2 inversesqrt".split()
LONG_FORMS = [f"{name}($T)" for name in LIBRARY] + ["pow($T, $T)", "atan2($T, $T)"] + 4 * ["(min($T, $T) % $T)"]
ITEMS = {"Ints": (5, "Int"), "Floats": (9, "Float"), "Points": (3, "Vec2")}


class FieldScope(Scope):
    def binding(self, name, type):
        return self.knowing((name, type), *((name + suffix, member) for suffix, member in members(type)))

    def let(self, depth):
        if self.has_loops and depth > 0 and self.rng.random() < 0.08:
            return self.table()
        type, name = self.rng.choice(COMMON_TYPES), self.fresh()
        return f"let {name} = {self.expression(type, depth)};", self.binding(name, type)

    def table(self):
        """An array that is too long for registers, which may be rebuilt in a loop."""
        name, (let_index, inner) = self.fresh(), self.counting()
        items = inner.fill(f"[each 70 {{ {let_index} $Int }}]", 0)
        if self.rng.random() < 0.4:
            rebuilt = inner.fill(
                f"[each 70 {{ {let_index} old[({self.rng.randrange(70)} + index()) % 70] ^ $Int }}]", 0
            )
            rebuilt = self.rng.choice([rebuilt, self.fill("[..old, urem($Int, 70): old[index()] ^ $Int]", 0)])
            items = f"loop {self.expression('Tiny', 0)} with old = {items} {{ {rebuilt} }}"
        reads = f"{name}[urem($Int, 70)]", f"{name}[mod($Place, 70)]", f"{name}[n % 70]"
        return f"let {name} = {items};", self.knowing(*((read, "Int") for read in reads))

    def counting(self):
        name = self.fresh()
        return f"let {name} = index();", self.knowing((name, "Int"), (name, "Small"), (name, "Tiny"), (name, "Place"))

    def loop(self, type, depth):
        rng, carried = self.rng, self.fresh()
        count = self.fill(rng.choice(["$Tiny", "$Tiny", "$Tiny", "($Int & 31)", "2", "3", "20"]), depth - 1)
        until = f" until {self.binding(carried, type).expression('Bool', depth)}" if rng.random() < 0.3 else ""
        let_index, inner = self.binding(carried, type).counting()
        leave = inner.fill(f" if $Bool {{ break ${type}; }}", depth) if rng.random() < 0.3 else ""
        if rng.random() < 0.2:  # may be long, as far as the compiler can tell
            count, leave = (
                rng.choice(["2000000000", "max(k, 5)"]),
                inner.fill(f" if index() >= $Tiny {{ break ${type}; }}", 1),
            )
        step = rng.choice([f"${type}", f"{carried} + ${type}" if type in ("Int", "Float", "Long") else f"${type}"])
        if type == "Int" and rng.random() < 0.3:
            step = rng.choice([f"{carried} + int($Bool)", f"if $Bool {{ {carried} + $Offset }} else {{ {carried} }}"])
        start = self.expression(type, depth - 1)
        return f"(loop {count} with {carried} = {start}{until} {{ {let_index}{leave} {inner.fill(step, depth)} }})"

    def compound(self, type, depth):
        choice = self.rng.random()
        if type not in TYPES:
            return None
        if type in ITEMS and choice < 0.6 and self.has_loops:
            let_index, inner = self.counting()
            return f"[each {ITEMS[type][0]} {{ {let_index} {inner.expression(ITEMS[type][1], depth)} }}]"
        if choice < 0.45 and self.has_loops:
            return self.loop(type, depth)
        if choice < 0.6 and type in ("Float", "Double") and self.has_loops:
            return self.fill(self.rng.choice(LONG_FORMS).replace("$T", f"${type}"), depth)
        if choice < 0.72:
            return self.fill(
                "(match $Small { 0 => $T, 1 | 5 => $T, 8..=40 => $T, _ => $T })".replace("$T", f"${type}"), depth - 1
            )
        let, inner = self.let(depth)
        return self.fill(f"(if $Bool {{ ${type} }} else ", depth - 1) + f"{{ {let} {inner.expression(type, depth)} }})"
