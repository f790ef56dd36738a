"""Random grid kernels. Each writes in a shape that cannot race, and is launched at several sizes."""

import itertools
import math
from dataclasses import dataclass

import idioms
from case import Case, Run, droppable, indented, optional
from grammar import Scope, for_each, merged, sides, table

INTEGERS, FLOATS = ["Int", "I32", "U32"], ["F32", "F64"]
NUMBERS = INTEGERS + FLOATS
SCALARS = {
    "k": "Int",
    "n": "Int",
    "m": "Int",
    "trap": "Int",
    "s": "I32",
    "u": "U32",
    "a": "F32",
    "d": "F64",
    "on": "Bool",
}

CONSTANTS = table(
    Bool="true  false",
    Int="1  0  2  3  (-1)  7  32  64  1000  2147483647  2147483648  (-2147483649)  4294967296  9223372036854775807",
    Small="2  0  1  3  8  100  (-1)  (-7)",
    Place="0  1",
    Mask="1  2  3  4  7  8  15  16  31  48  (-2)  (-16)",
    Tiny="3  0  1  2  5",
    Divisor="4  1  2  3  7  16  17  64  1000  (-3)",
    I32="1.to_i32  0.to_i32  2.to_i32  (-1).to_i32  31.to_i32  2147483647.to_i32  (-2147483648).to_i32",
    U32="1.to_u32  0.to_u32  3.to_u32  255.to_u32  2147483648.to_u32  4294967295.to_u32",
    F32="1.to_f32  0.to_f32  0.5.to_f32  (-2.5).to_f32  (-0.0).to_f32  1e-37.to_f32  3e38.to_f32  (-1).to_f32.sqrt",
    F64="1.to_f64  0.to_f64  0.1.to_f64  (-1.5).to_f64  1e38.to_f64",
)
RULES = merged(
    for_each(NUMBERS, "$T.min($T)  $T.max($T)  ($T + $T)  (if $Bool then $T else $T)"),
    for_each(
        INTEGERS,
        """$T.band($T)  $T.bor($T)  $T.bxor($T)  $T.band(65535).shr($Tiny.@to)  $T.band(255).shl($Tiny.@to)
        ($T / $Divisor.abs.@to)  ($T % $Divisor.abs.@to)  $Small.abs.@to  $Int.band(2147483647).@to
        ($T.band(255) * $T.band(4095))
        $F32.max(0.0).min(1e9).@to""",
        to=["to_int", "to_i32", "to_u32"],
    ),
    for_each(
        FLOATS,
        """($T + $T)  ($T - $T)  ($T * $T)  ($T * $T)  ($T / $T)  (-$T)  $T.sqrt  $T.abs  $T.floor  $T.ceil  $T.round
        $T.fma($T, $T)  $Int.@to  $I32.@to  $U32.@to  $F32.@to  $F64.@to""",
        to=["to_f32", "to_f64"],
    ),
    table(
        Bool="""($Int < $Int)  ($Small <= $Small)  ($Small == $Tiny)  ($I32 > $I32)  ($U32 >= $U32)  ($U32 < $U32)
            ($Int != $Int)
            ($F32 < $F32)  ($F32 != $F32)  ($F64 >= $F64)  ($Bool and $Bool)  ($Bool or $Bool)  (not $Bool)
            ($Int % 2 == 0)""",
        Small="""$Int.band(255)  ($Int % 100)  $Int.max(-9).min(300)  ($Small + $Small)  ($Small - $Small)
            ($Small * $Tiny)
            ($Small / $Divisor)  ($I32.to_int % 50)  (if $Bool then $Small else $Small)""",
        Place="""($Place + $Tiny)  ($Place + $Place)  ($Place * $Tiny)  $Place.bxor($Mask.abs)  $Place.band($Mask)
            $Place.bor($Mask.abs)  $Place.shr($Tiny)  $Place.shl(1)  ($Place / $Divisor.abs)  ($Place % $Divisor)
            $Place.min(n)
            ($Place + k - k)  $Place.to_i32.to_int  $Place.to_u32.to_int  (if $Bool then $Place else $Place)""",
        Tiny="$Int.band(3)  $Int.band(7)  ($Small.abs % 6)",
        Divisor="($Int.band(63) + 1)  $Small.max(1)",
        Int="""$Small  $Small  $I32.to_int  $U32.to_int  ($Int - $Int)  ($Int * $Small)  ($Int / $Divisor)
            ($Int % $Divisor)
            $Int.shl($Small)  $Int.shr($Small)  (-$Int)  $Int.abs  ($I32.to_int * $U32.to_int)  twice($Int, $U32)""",
        I32="$Small.to_i32  ($I32 - $I32)  (-$I32)  $I32.abs  ($I32 / $Divisor.to_i32)",
        F32="$F32.exp",
    ),
)
RISKS = for_each(
    INTEGERS,
    """($T * $T)  ($T - $T)  ($T / $T)  ($T % $T)  $T.shl($T)  $T.shr($T)  $Int.@to  $I32.@to  $U32.@to  $F32.@to
    $F64.@to""",
    to=["to_int", "to_i32", "to_u32"],
)
UNBOUNDED = "0..$F32.max(0.0).min(5.0).to_int"  # as far as the compiler can tell
HELPER = "fn twice(x: Int, y: U32) -> Int = if y > 9 then x.band(1048575) * 2 else x\n"


@dataclass(frozen=True)
class Slice:
    name: str
    type: str
    length: object  # a function of the number of threads and the scalars
    is_written: bool

    def __str__(self):
        return f"{self.name}: &{'mut ' if self.is_written else ''}[{self.type}]"


class Kernel:
    def __init__(self, rng, is_large, types=NUMBERS):
        """Its slices and variables have those types."""
        self.rng, self.types, self.slices = rng, types, []
        self.is_large, self.axes = is_large, rng.choice([1, 1, 1, 1, 2, 2, 3])
        self.in_lockstep, self.depth = rng.random() < 0.3, 1 if self.is_large else rng.choice([1, 2, 2, 3])
        choices = [[1, 3, 8, 16, 20, 32, 64, 100, 256, 1024], [1, 2, 5, 8, 16, 32], [1, 2, 3, 4, 8]][self.axes - 1]
        self.group = [rng.choice(choices) for _ in range(self.axes)]
        self.size = math.prod(self.group)
        self.tallies = []
        scope = Scope(rng, RULES, RISKS, {}, CONSTANTS, rng.choice([0, 0, 0.03, 0.15]), itertools.count())
        scope = scope.knowing(*SCALARS.items(), ("n", "Divisor"), ("m", "Tiny"), ("n", "Small"))
        for name in "gid", "lid", "group_id":
            scope = scope.knowing(*((name + axis, "Int") for axis in self.suffixes()))
        self.scope = scope.knowing(
            ("(thread / n)", "Int"),
            ("(thread % n)", "Small"),
            ("(thread / (n * (m + 1)))", "Int"),
            ("(thread % ((m + 2) * n) / n)", "Small"),
            ("(thread % (n + m))", "Small"),
            ("(thread / n.to_f32.sqrt.to_int)", "Int"),
            ("thread", "Int"),
            ("lane", "Small"),
            ("m", "Place"),
            ("lane", "Place"),
            ("thread", "Place"),
            ("thread", "Place"),
        )

    def suffixes(self):
        return [""] if self.axes == 1 else [".x", ".y", ".z"][: self.axes]

    def number(self, name, sizes):
        """A thread's or a lane's, from its position."""
        text = name + self.suffixes()[-1]
        for axis in reversed(range(self.axes - 1)):
            text = f"({text} * {sizes[axis]} + {name}{self.suffixes()[axis]})"
        return text

    def slice(self, type, length, is_written=False):
        self.slices.append(Slice(f"x{len(self.slices)}", type, length, is_written))
        return self.slices[-1].name

    def add_input(self):
        rng, type = self.rng, self.rng.choice(self.types)
        stride, shift = rng.choice([1, 1, 1, 2, 3, 4, 5]), rng.choice([0, 0, 0, 1, 7])
        name = self.slice(type, lambda threads, scalars: threads * stride + shift)
        indices = [
            f"thread * {stride} + {rng.randrange(stride + shift)}",
            f"{name}.len - 1 - thread",
            "thread / n",
            "thread % n",
        ]
        indices += [f"(thread + $Small).max(0).min({name}.len - 1)", f"$Int.band(1048575) % {name}.len", "0"]
        indices += [
            f"(thread + 1) % {name}.len",
            "thread / 2",
            f"(thread + thread / 12).min({name}.len - 1)",
            "thread - lane",
            "thread",
        ]
        reads = [f"{name}[{index}]" for index in [indices[0], *rng.sample(indices, 2)]]
        if rng.random() < 0.15:
            turned = "gid.x * h + gid.y" if self.axes == 2 else "thread % n * m + thread / n"
            reads.append(
                f"{self.slice(type, lambda threads, scalars: threads + scalars['n'] * scalars['m'])}[{turned}]"
            )
        if rng.random() < 0.5:
            reads.append(f"{self.slice(type, lambda threads, scalars: threads * 30 + 2000)}[$Place]")
        if rng.random() < 0.4:
            reads.append(f"(if thread + k >= 0 and thread + k < {name}.len then {name}[thread + k] else ${type})")
        if rng.random() < self.scope.daring * 3:
            reads.append(f"{name}[thread + $Tiny]")
        reads = [self.scope.fill(read, 2) if "$Place" in read else read for read in reads]
        self.scope = self.scope.knowing(*((read, type) for read in reads))

    def add_tally(self):
        rng, type = self.rng, self.rng.choice([each for each in ("I32", "U32", "F32") if each in self.types])
        length = rng.choice([1, 7, 256, 5000, 70000])
        name = self.slice(type, lambda threads, scalars: length, is_written=True)
        places = ["$Int.band(1048575)", "thread", "thread * 1031", "thread / n", "$Tiny"]
        far = ["1000000000", "-5000"] * (self.scope.daring > 0.1)
        index = rng.choice([*(f"{place} % {name}.len" for place in places), "0", *far])
        how = "add" if type == "F32" else rng.choice(["add", "add", "min", "max", "cas"])
        self.tallies.append(f"{name}.atomic_{how}({index}, {'3, 77' if how == 'cas' else '$' + type})")

    def statement(self, scope, variables, nesting):
        """Its lines, and the scope after it."""
        rng, name, type = self.rng, scope.fresh(), self.rng.choice(self.types)
        kinds = {"let": 2, "var": 2, "set": 5 * bool(variables), "atomic": 2 * len(self.tallies), "trap": 0.6}
        if nesting < 2 and (variables or self.tallies):
            kinds |= {"if": 2, "cell": 1.2, "for": 0.3 if self.is_large else 2}
        kind = rng.choices(list(kinds), list(kinds.values()))[0]
        if kind in ("let", "var"):
            variables += [(name, type)] if kind == "var" else []
            line = f"{'var ' if kind == 'var' else ''}{name} = ${type}"
            return [scope.fill(line, self.depth)], scope.knowing((name, type))
        if kind == "trap":
            place = rng.choice(["thread", "thread % 4099", "thread + 3", "thread % 211 + trap / 211 * 211"])
            return [f"{name} = 1 / ({place} - trap)"], scope
        if kind == "atomic":
            return [scope.fill(rng.choice(self.tallies), self.depth)], scope
        if kind == "set":
            return [self.assignment(scope, variables)], scope
        if kind == "cell":
            inner = scope.knowing((name, "Int"), (name, "Small"), (f"({name} < $Int)", "Bool"))
            lines = [scope.fill(f"{name} = $F32.max(-1e12).min(1e12).to_int", 1), f"if {name} >= 0 and {name} < n then"]
            return lines + self.block(inner, variables, nesting), scope
        if kind == "for":
            bounds = scope.fill(
                rng.choice(["0..$Tiny", "0..m", "$Tiny..$Tiny + 3", "0..4", "thread..thread + 2", "0..20", UNBOUNDED]),
                1,
            )
            inner = scope.knowing((name, "Int"), (name, "Small"))
            return [f"for {name} in {bounds}", *self.block(inner, variables, nesting)], scope
        lines = [scope.fill("if $Bool then", self.depth), *self.block(scope, variables, nesting)]
        return lines + (["else", *self.block(scope, variables, nesting)] if rng.random() < 0.4 else []), scope

    def assignment(self, scope, variables):
        name, type = self.rng.choice(variables)
        return scope.fill(f"{name} := " + self.rng.choice([f"${type}", f"{name} + ${type}", f"{name} + 1"]), self.depth)

    def block(self, scope, variables, nesting):
        lines, variables = [], list(variables)
        for _ in range(self.rng.randint(0, 2)):
            more, scope = self.statement(scope, variables, nesting + 1)
            lines += droppable(more)
        last = self.assignment(scope, variables) if variables else scope.fill(self.rng.choice(self.tallies), 1)
        return indented([*lines, last])

    def statements(self, variables, most):
        lines = []
        for _ in range(self.rng.randint(0, most)):
            more, self.scope = self.statement(self.scope, variables, 0)
            lines += droppable(more)
        return lines

    def keep(self, variables, name, type):
        variables.append((name, type))
        self.scope = self.scope.knowing((name, type))

    def output(self, variables):
        rng, (latest, type) = self.rng, self.rng.choice(variables[-2:])
        shape = rng.choice(
            ["own", "own", "own", "literal", "run"]
            + ["group", "column"] * (self.axes == 1)
            + ["transposed"] * (self.axes == 2)
        )
        stride, shift, step = (
            rng.choice([2, 3, 4]) if shape == "literal" else 1,
            rng.choice([0, 0, 1, 5]),
            self.scope.fresh(),
        )
        size = self.size

        def length(threads, scalars):
            return {"run": threads * scalars["m"], "column": threads * scalars["m"], "group": -(-threads // size)}.get(
                shape, threads * stride
            ) + shift

        def store(index, scope=self.scope):
            place = f"{name}[{index} + {shift}]"
            scope = scope.knowing((place, type)) if rng.random() < 0.4 else scope
            value = rng.choice([latest, f"${type}", f"{latest} + ${type}", f"{place} + {latest}"])
            return scope.fill(f"{place} := {value}", self.depth)

        name = self.slice(type, length, is_written=True)
        if shape == "group":
            return [f"if lid == {rng.randrange(min(size, 3))} then {store('group_id')}"]
        if shape == "transposed":
            return [store("gid.x * h + gid.y")]
        if shape in ("run", "column"):
            index = f"thread * m + {step}" if shape == "run" else f"{step} * w + thread"
            return [f"for {step} in 0..m", "  " + store(index, self.scope.knowing((step, "Int")))]
        indices = [
            f"thread * {stride} + {offset}" for offset in rng.choices(range(stride), k=rng.randint(1, stride + 1))
        ]
        return [self.scope.fill("if $Bool then " if rng.random() < 0.3 else "", 1) + store(index) for index in indices]

    def under_guard(self, lines):
        """Threads beyond a bound do nothing, or only the first line or two."""
        rng, tests = self.rng, []
        for axis, side in zip(self.suffixes(), "whz", strict=False):
            bound = rng.choice([side, f"{side} - m", f"{side} - m", f"{side} * 2 / 3", "n", "k", f"{side} + k"])
            tests += [rng.choice([f"gid{axis} < {bound}", f"gid{axis} <= {bound}", f"not (gid{axis} >= {bound})"])]
        tests, before = rng.sample(tests, rng.randint(1, self.axes)), rng.choice([0, 0, 1, 2])
        lines, rest = lines[:before], lines[before:]
        for test in tests if rng.random() < 0.3 else [" and ".join(tests)]:
            rest = [f"if {test} then", *indented(rest)]
        return lines + rest

    def text(self, name="subject"):
        rng, first, type = self.rng, self.scope.fresh(), self.rng.choice(self.types)
        for _ in range(rng.randint(1, 3)):
            self.add_input()
        for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
            self.add_tally()
        lines = [f"thread = {self.number('gid', 'whz')}", f"lane = {self.number('lid', self.group)}"]
        lines.append(self.scope.fill(f"var {first} = ${type}", self.depth))
        variables, self.scope = [(first, type)], self.scope.knowing((first, type))
        lines += self.statements(variables, 2)
        for idiom in idioms.LOOPS:
            lines += droppable(idiom(self, variables)) if rng.random() < 0.1 else []
        for _ in range(rng.randint(1, 2) if self.in_lockstep else 0):
            lines += droppable(idioms.sharing(self, variables))
        only_tallies = len(self.tallies) == 1 and rng.random() < 0.8
        for _ in range(0 if only_tallies else rng.randint(1, 2)):
            lines += self.statements(variables, 2) + droppable(self.output(variables))
        lines += droppable([self.scope.fill(tally, self.depth) for tally in self.tallies]) + ["()"]
        if not self.in_lockstep and rng.random() < 0.2:
            lines = self.under_guard(lines)
        scalars = [f"{name}: {type}" for name, type in (SCALARS | dict.fromkeys("hz", "Int")).items()]
        parameters = "w: Int" + "".join(optional(f", {text}") for text in scalars + self.slices)
        grid = f"@grid{self.axes if self.axes > 1 else ''}({', '.join([*'whz'[: self.axes], *map(str, self.group)])})"
        body = "".join(line + "\n" for line in indented(lines))
        return f"kernel fn {name}({parameters}) {grid}\n= do\n{body}"

    def run(self, is_large):
        rng, sizes = self.rng, sides(self.rng, self.axes, is_large)
        if self.in_lockstep:
            sizes = [-(-side // group) * group for side, group in zip(sizes, [*self.group, 1, 1], strict=False)]
        threads = math.prod(sizes)
        scalars = dict(zip("whz", sizes, strict=True)) | {
            "k": rng.choice([0, 1, -1, 5, -40, 2**31 - 3, -(2**31), 2**33, 2**62]),
            "n": rng.choice([1, 2, 7, 16, 17, 33, 64, 67, 130, 1000]),
            "m": rng.choice([0, 1, 2, 3] + ([] if is_large else [5, 9, 16, 33, 70])),
            "trap": rng.choices([-9, rng.randint(0, threads), threads - 1, threads], [12, 3, 1, 1])[0],
            "s": rng.choice([0, 1, -7, 100, 2**31 - 1, -(2**31)]),
            "u": rng.choice([0, 1, 9, 2**31, 2**32 - 1]),
            "a": rng.choice([0.0, 1.5, -0.25, 1e-40, math.nan]),
            "d": rng.choice([-0.0, 0.1, 1e300, 5e-324]),
            "on": rng.choice([0, 1]),
        }
        lengths = {each.name: each.length(threads, scalars) for each in self.slices}
        extents = {name: (max(length - rng.choices([0, 1, 20], [50, 1, 1])[0], 0),) for name, length in lengths.items()}
        return Run(scalars, extents, rng.getrandbits(32), rng.choice([0, 0, 0, 0.0001, 0.01, 0.3]))


def generate(rng):
    kernel = Kernel(rng, is_large=rng.random() < 0.2)
    return Case(
        "ssp",
        optional(HELPER) + kernel.text(),
        tuple(map(kernel.run, [kernel.is_large, False, kernel.is_large, False, False, False])),
    )
