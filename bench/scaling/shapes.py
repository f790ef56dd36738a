"""Programs that grow in one direction each. Their data is tiny, so running one is nearly all compiling."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    write: Callable[[int], str]
    suffix: str
    usual: int  # a size that a large program of the ordinary kind might reach


SHAPES: dict[str, Shape] = {}


def shape(suffix: str, usual: int) -> Callable[[Callable[[int], str]], None]:
    def register(write: Callable[[int], str]) -> None:
        SHAPES[write.__name__.replace("_", "-")] = Shape(write, suffix, usual)

    return register


def times(count: int, pattern: str) -> str:
    """In the pattern, `#` stands for the number of the repetition and `$` for the next."""
    return "".join(pattern.replace("#", str(i)).replace("$", str(i + 1)) for i in range(count))


# ---- Kernels of the field language

RAMP = "node ramp: kernel { output r: Rows<Float>; domain = 100; compute { float(element()) * 0.01 } }\n"


def mapped(body: str, element: str = "Float", items: str = "") -> str:
    """`ramp` is also an output, so that it is not fused away."""
    return f"""{RAMP}output ramps <- ramp.r;
node n: kernel {{
    input f: Rows<Float> <- ramp.r; output r: Rows<{element}>; {items}
    compute {{ let x = sample(f); let i = int(x * 1000.0); {body} }}
}}
output result <- n.r;
"""


@shape(".esn", 200)
def arithmetic(n: int) -> str:
    return mapped("let v = x;" + times(n, "let v = v * 0.5 + x * #.0;\n") + "v")


@shape(".esn", 200)
def checks(n: int) -> str:
    return mapped("let v = i;" + times(n, "let v = v / 2 + i * #;\n") + "v", "Int")


@shape(".esn", 200)
def live_values(n: int) -> str:
    """Every value is needed twice, far apart."""
    return mapped(times(n, "let v# = x + #.5;\n") + "let s = x" + times(n, " + v#") + "; s" + times(n, " + s / v#"))


@shape(".esn", 20)
def library_calls(n: int) -> str:
    return mapped("let v = x;" + times(n, "let v = sin(v) + x;\n") + "v")


@shape(".esn", 50)
def neighbours(n: int) -> str:
    return mapped("x" + times(n, " + at(f, element() + $)\n"))


@shape(".esn", 50)
def gathers(n: int) -> str:
    return mapped("x" + times(n, " + at(f, i ^ #)\n"))


@shape(".esn", 100)
def match_arms(n: int) -> str:
    return mapped("match i {" + times(n, "# => x * #.5 + 1.0,\n") + "_ => x }")


@shape(".esn", 100)
def else_ifs(n: int) -> str:
    return mapped(times(n, "if i == # { sqrt(x + #.5) } else\n") + "{ x }")


@shape(".esn", 20)
def loops(n: int) -> str:
    return mapped("let v = x;" + times(n, "let v = loop i & 3 with s = v { s * 0.5 + #.0 };\n") + "v")


@shape(".esn", 50)
def params(n: int) -> str:
    return mapped("x" + times(n, " + x * p#"), items=times(n, "param p#: Float = #.5;\n"))


def of_arrays(n: int, items: str) -> str:
    return f"""type Item = [Float; {n}];
node all: kernel {{ output r: Rows<Item>; domain = 20; compute {{ [each {n} {{ float(index() * element()) }}] }} }}
node n: kernel {{ input f: Rows<Item> <- all.r; output r: Rows<Item>; {items} }}
output items <- all.r;
output result <- n.r;
"""


@shape(".esn", 40)
def element_map(n: int) -> str:
    return of_arrays(n, f"compute {{ let a = sample(f); [each {n} {{ a[index()] * 2.0 }}] }}")


@shape(".esn", 40)
def element_reduce(n: int) -> str:
    return of_arrays(n, f"compute over f {{ sample(f) }} merge(a, b) {{ [each {n} {{ a[index()] + b[index()] }}] }}")


@shape(".esn", 40)
def element_scan(n: int) -> str:
    step = f"let a = sample(f); [each {n} {{ a[index()] + y[index()] }}]"
    return of_arrays(n, f"scan over f with y = [0.0; {n}] {{ {step} }}")


@shape(".esn", 40)
def element_prefix(n: int) -> str:
    return of_arrays(n, "prefix over f with max { sample(f) }")


@shape(".esn", 40)
def element_scatter(n: int) -> str:
    pair = "struct Pair { at: Int; value: Item; } input t: Rows<Item> <- all.r;"
    return of_arrays(n, pair + "scatter over f into t with sum { Pair { at: element() / 3, value: sample(f) } }")


@shape(".esn", 20)
def exchanges(n: int) -> str:
    body = "let v = sample(f);" + times(n, "let v = v * 0.5 + exchange(v, lane() + $);\n") + "v"
    node = f"node n: kernel {{ input f: Rows<Float> <- ramp.r; output r: Rows<Float>; group 64 {{ {body} }} }}"
    return f"{RAMP}{node}\noutput result <- n.r;"


# ---- Graphs


def chained(n: int, link: str, kernels: str = "") -> str:
    return RAMP.replace("ramp", "n0") + kernels + times(n, link + "\n") + f"output result <- n{n}.r;\n"


def step(body: str) -> str:
    return f"kernel step@1 {{ input f: Rows<Float>; param k: Float; output r: Rows<Float>; compute {{ {body} }} }}\n"


@shape(".esn", 100)
def fused_nodes(n: int) -> str:
    return chained(n, "node n$: step@1 { f <- n#.r; k = #.0; }", step("sample(f) * 0.5 + k"))


@shape(".esn", 100)
def stencil_nodes(n: int) -> str:
    return chained(n, "node n$: step@1 { f <- n#.r; k = #.0; }", step("at(f, element() + 1) * 0.5 + k"))


@shape(".esn", 100)
def distinct_nodes(n: int) -> str:
    ports = "input f: Rows<Float> <- n#.r; output r: Rows<Float>;"
    return chained(n, f"node n$: kernel {{ {ports} compute {{ sample(f) * 0.5 + #.0 }} }}")


@shape(".esn", 100)
def states(n: int) -> str:
    return chained(n, "node n$: step@1 { f <~ n#.r from n0.r; k = #.0; }", step("sample(f) + k"))


@shape(".esn", 100)
def outputs(n: int) -> str:
    return chained(n, "node n$: step@1 { f <- n0.r; k = #.0; } output o# <- n$.r;", step("sample(f) + k"))


# ---- Grid kernels


def launched(body: str, group: int = 64) -> str:
    return f"""kernel fn k(x: &[F32], y: &mut [F32]) @grid(y.len, {group})
= do
  var v = x[gid]
{body}  y[gid] := v

fn main() ! dev, log
= do
  y = dev_f32((0..128).map(i => 0.0))
  k(&(0..128).map(i => i.to_f64), &mut y)
  log("{{y.to_list.sum}}")
"""


@shape(".ssp", 200)
def statements(n: int) -> str:
    return launched(times(n, "  v := v * 0.5 + #.0\n"))


@shape(".ssp", 50)
def branches(n: int) -> str:
    return launched(times(n, "  if v < #.0 then y[gid] := v else v := v + y[gid] + x[(gid + #) % 128]\n"))


@shape(".ssp", 20)
def barriers(n: int) -> str:
    stretch = "  t[lid] := v\n  barrier()\n  v := v * 0.5 + t[(lid + $) % 64]\n  barrier()\n"
    return launched("  t = shared[F32](64)\n" + times(n, stretch))


@shape(".ssp", 50)
def phase(n: int) -> str:
    """No barrier separates these, so each read must be apart from each write."""
    access = "  if lid < 32 and v < #.0 then t[lid] := t[lid] + t[32 + (lid + #) % 32]\n"
    return launched("  t = shared[F32](64)\n  t[lid] := v\n  barrier()\n" + times(n, access) + "  v := t[lid]\n")


# ---- Scripts


def script(body: str, declarations: str = "") -> str:
    return f'{declarations}fn main() ! dev, log\n= do\n  var v = 1\n{body}  log("{{v}}")\n'


@shape(".ssp", 1000)
def script_lines(n: int) -> str:
    return script(times(n, "  a# = [v, #]\n  v := a#.sum % 1000\n"))


@shape(".ssp", 1000)
def script_functions(n: int) -> str:
    return script(times(n, "  v := f#(v)\n"), times(n, "fn f#(v: Int) -> Int = (v * 3 + #) % 1000\n"))


@shape(".ssp", 10)
def script_kernels(n: int) -> str:
    kernels = times(n, "kernel fn k#(y: &mut [Int]) @grid(y.len, 64)\n= y[gid] := y[gid] + #\n")
    return script("  y = dev_int([1, 2])\n" + times(n, "  k#(&mut y)\n") + "  v := y.to_list.sum\n", kernels)
