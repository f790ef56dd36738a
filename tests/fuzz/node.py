"""One node of a random scene: its ports, reads and statements, whatever its mode."""

from dataclasses import dataclass, replace

from case import mark, optional
from field_expressions import COMMON_TYPES, CONSTANTS, RISKS, RULES, SPELLINGS, FieldScope

PARAMS = {"k": "Int", "n": "Int", "trap": "Int", "big": "Long", "gain": "Float", "on": "Bool", "weights": "Floats"}
FLOAT_TYPES = ["Float", "Double", "Vec2", "Vec3", "Vec4", "DVec2"]
INTEGER_TYPES = ["Int", "Int", "Int", "Long", "IVec2", "IVec3", "LVec2", "Ints"]
RANGES = {"u8": (0, 255), "i8": (-128, 127), "u16": (0, 65535), "i16": (-32768, 32767)}
ROWS = ["0", "0", "1", "n", "k"]  # that `awake` and `until` look at
MANY_PLACES = "element() % 211 + trap / 211 * 211"  # at which that equals `trap`, of which the first must be reported


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    storage: str
    extent: str  # "main", "rows", "target" or "one"
    axes: int

    @property
    def port(self):
        element = SPELLINGS.get(self.type, self.type) + (f" as {self.storage}" if self.storage else "")
        return f"{['Rows', 'Grid', 'Volume'][self.axes - 1]}<{element}>"


def address_type(axes):
    return "Int" if axes == 1 else f"IVec{axes}"


def vector(items):
    return items[0] if len(items) == 1 else f"ivec{len(items)}({', '.join(items)})"


def position(axes):
    return "element()" if axes == 1 else "icoord()"


def domain(extent, axes):
    names = [f"{extent}_{side}" for side in "whd"[:axes]]
    return "domain = " + ("1" if extent == "one" else names[0] if axes == 1 else f"vec{axes}({', '.join(names)})") + ";"


class Kernel:
    """A node while it is being written, which walks the extent of its first input."""

    def __init__(self, scene, walked):
        self.scene, self.rng, self.walked = scene, scene.rng, walked
        self.name, self.items, self.statements = f"node{next(scene.names)}", [], []
        self.scope = FieldScope(self.rng, RULES, RISKS, {}, CONSTANTS, scene.daring, scene.names, not scene.is_large)
        self.depth = self.rng.choice([1, 2] if scene.is_large else [1, 2, 2, 3])
        for name, type in PARAMS.items():
            is_fixed = name != "trap" and self.rng.random() < 0.25
            value = self.rng.choice(CONSTANTS["Divisor" if name == "n" else type]) if is_fixed else name
            self.items.append(optional(f"param {name}: {SPELLINGS.get(type, type)} = {value};"))
            self.scope = self.scope.knowing((name, type))
        self.scope = self.scope.knowing(("n", "Place"), ("n", "Divisor"), ("n", "Small"), ("(n & 7)", "Tiny"))

    def know_position(self):
        axes = self.walked.axes
        self.scope = self.scope.knowing(
            ("element()", "Place"), ("element()", "Int"), ("(element() / n)", "Int"), ("(element() % n)", "Small")
        )
        if axes > 1:
            self.scope = self.scope.binding("icoord()", address_type(axes)).binding("coord()", f"Vec{axes}")
            self.scope = self.scope.knowing(
                ("icoord().x", "Small"), ("icoord().y", "Place"), ("icoord().x", "Place"), ("idomain().y", "Small")
            )

    def know_pass(self):
        self.scope = self.scope.knowing(("pass()", "Small"), ("(pass() % 10)", "Tiny"), ("pass()", "Place"))
        self.bind(self.rng.choice(["pass()", "pass()", "7 / (pass() - k)"]), "Int")

    def verdict(self):
        """An Int that says whether to stop repeating."""
        tests = ["pass() >= n", "pass() == $Tiny", "pass() > 1 && $Bool", "$Bool", "pass() * element() > 9"]
        return self.scope.fill(f"int({self.rng.choice(tests)})", 1)

    def wire(self, field, source=None):
        port = f"p{next(self.scene.names)}"
        self.items.append(optional(f"input {port}: {field.port} {source or '<- ' + field.name};"))
        return port

    def bind(self, text, type):
        name = self.scope.fresh()
        self.statements.append(optional(f"let {name} = {mark(CONSTANTS[type][0], text)};"))
        self.scope = self.scope.binding(name, type)
        return name

    def nearby(self, reach):
        """An address at a literal offset, which often stays in its row."""
        axes, offsets = self.walked.axes, range(-reach, reach + 1)
        others = [self.rng.choice([0, self.rng.choice(offsets)]) for _ in range(axes - 1)]
        return f"{position(axes)} + {vector([str(offset) for offset in (self.rng.choice(offsets), *others)])}"

    def neighbour(self, port, type, wraps):
        axes = self.walked.axes
        shifted = f"{position(axes)} + {vector(axes * ['$Offset'])}"
        if wraps and self.rng.random() < 0.4:
            return f"at_wrap({port}, {shifted})"
        if wraps and self.rng.random() < 0.9:
            near = vector([str(self.rng.randint(-2, 2)) for _ in range(axes)])
            return f"at({port}, ({position(axes)} + {near} + isize({port})) % isize({port}))"
        if self.rng.random() < 0.15:
            return f"at_or({port}, {shifted}, ${type})"
        if axes > 1 and self.rng.random() < 0.1:
            return f"at({port}, coord() + float({vector(axes * ['$Offset'])}))"
        return f"at({port}, {shifted})"

    def read_anywhere(self, port, field):
        axes = field.axes
        addresses = [
            f"${address_type(axes)}",
            vector(axes * ["$Small"]),
            vector(["element() + $Small", "$Tiny", "0"][:axes]),
        ]
        addresses += (
            [f"$Vec{axes}"] if axes > 1 else ["element() * $Tiny", "count(PORT) - 1 - element()", "element() / 2"]
        )
        stretched = self.rng.choice(
            ["element() + element() / 12", "int(float(element()) * 1.07)"]
        )  # a little over a vector
        addresses += 2 * [vector([stretched, "0", "0"][:axes])]
        addresses += 4 * [vector(axes * ["$Place"])]
        at = self.rng.choices(["at", "at_wrap", "at_checked"], [8, 2, 10 * self.scene.daring])[0]
        reads = [f"{at}({port}, {address.replace('PORT', port)})" for address in self.rng.sample(addresses, 2)]
        if axes > 1 and field.type in ("Float", "Vec2", "Vec4") and self.rng.random() < 0.3:
            reads.append(f"at_linear({port}, $Vec{axes})")
        self.scope = self.scope.knowing((f"count({port})", "Int"), *((read, field.type) for read in reads))
        self.bind(self.scope.fill(reads[0], 2), field.type)

    def read(self, field, how, source=None):
        port = self.wire(field, source)
        if field.extent == self.walked.extent:
            self.bind(f"sample({port})", field.type)
        if how == "anywhere" or field.extent != self.walked.extent:
            self.read_anywhere(port, field)
        elif how != "own":
            for _ in range(self.rng.randint(1, 3)):
                self.bind(self.scope.fill(self.neighbour(port, field.type, how == "wrapped"), 0), field.type)
        return port

    def read_inputs(self, hows=("own", "own", "own", "clamped", "wrapped", "anywhere")):
        if self.rng.random() < 0.75:
            self.know_position()
        if self.scene.is_repeated and self.rng.random() < 0.4:
            self.know_pass()
        for _ in range(self.rng.choice([0, 0, 1, 1, 2])):
            self.read(self.rng.choice(self.scene.fields[-3:]), self.rng.choice(hows))
        return self.read(self.walked, self.rng.choice(hows))

    def plant_failure(self):
        if self.rng.random() < 0.35:
            place = self.rng.choice(["element()", "element()", "element() % 4099", "element() + 3", MANY_PLACES])
            failure = self.rng.choice([f"1 / ({place} - trap)", f"[1, 2][int({place} == trap) * (element() + 2)]"])
            self.statements.append(optional(f"let {self.scope.fresh()} = {failure};"))

    def compute(self):
        for _ in range(self.rng.randint(0, 1 if self.scene.is_large else 2)):
            statement, self.scope = self.scope.let(self.depth)
            self.statements.append(optional(statement))
        if not self.scene.is_large and self.rng.random() < 0.12:
            self.chase()
        self.plant_failure()

    def chase(self):
        """A loop that is mostly gathers, for which elements run one by one."""
        links = self.wire(self.scene.new_input("table", ["Int"]))
        start = f"at({links}, element() % 128)"
        self.bind(f"(loop {start} & 7 with place = {start} {{ at({links}, at({links}, place)) }})", "Int")

    def value(self, field, is_plain=False):
        """Most often it depends on all the latest values of its type, which a random expression seldom would."""
        type, text = field.type, self.scope.expression(field.type, 0 if is_plain else self.depth)
        named = [self.scope.fill(leaf, 0) for leaf in self.scope.leaves.get(type, []) if leaf.startswith("v")][-4:]
        if type in FLOAT_TYPES + INTEGER_TYPES and type != "Ints" and (is_plain or self.rng.random() < 0.8):
            for name in named:
                text = mark(
                    CONSTANTS[type][0],
                    f"({text} * 0.5 + {name})" if type in FLOAT_TYPES else f"add_wrap({text}, {name})",
                )
            if named and type in FLOAT_TYPES and not is_plain and self.rng.random() < 0.3:
                text = mark(CONSTANTS[type][0], f"{self.rng.choice(['min', 'max'])}({text}, {named[0]})")
        if field.storage in RANGES and self.rng.random() > self.scene.daring:
            return f"(({text} & {RANGES[field.storage][1] - RANGES[field.storage][0]}) + {RANGES[field.storage][0]})"
        if type == "Int" and self.rng.random() < 0.3:
            return self.rng.choice(
                ["({} & 1)", "({} % 100)", "({} >> 16)", "({} & 256)", "clamp({}, -128, 128)"]
            ).format(text)
        return text

    def output(self, types=COMMON_TYPES, like=None, extent=None, name="result"):
        field = like or self.scene.new_field(self.rng.choice(types), extent or self.walked.extent)
        field = replace(field, name=f"{self.name}.{name}")
        self.items.append(f"output {name}: {field.port};")
        return field

    def finish(self, head, value, outputs, *more):
        body = "".join(optional(f"\n        {text}") for text in self.statements)
        items = "".join(optional(f"\n    {text}") for text in [*self.items, *more, *self.scene.timing(outputs)])
        self.scene.add(f"node {self.name}: kernel {{{items}\n    {head} {{{body}\n        {value}\n    }}\n}}", outputs)
