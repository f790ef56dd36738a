"""Each stated limit in both languages, under a cap on memory: at the limit the right value, past it an error."""

import contextlib

import pytest

MILLION = 1_000_000
FILE_BYTES = 16 << 20


def scene(value, element="Int", domain="2", before=""):
    return f"""{before}
        node n: kernel {{ output r: Rows<{element}>; domain = {domain}; compute {{ let x = element(); {value} }} }}
        output r <- n.r;"""


def script(value, before=""):
    return f"""{before}
kernel fn k(y: &mut [Int]) @grid(y.len, 64)
= do
  x = gid
  y[gid] := {value}
fn main() ! dev, log
= do
  var y = [0, 0]
  k(&mut y)
  log("r = {{y}}")
"""


@pytest.fixture(params=["field", "grid"])
def evaluate(request, run):
    """Prints a value for x = 0 and 1. `functions` are the bodies of f0(x), f1(x) and so on."""

    def evaluate(value, functions=(), size=0, **options):
        is_field = request.param == "field"
        form = "fn f{}(x: Int) -> Int {{ {} }}\n" if is_field else "fn f{}(x: Int) -> Int = {}\n"
        before = "".join(form.format(*each) for each in enumerate(functions))
        text = (scene if is_field else script)(value, before=before) + "//"
        if is_field:
            return run("a.esn", text.ljust(size), "--print", "r", **options)
        return run("a.ssp", text.ljust(size), **options)

    return evaluate


def assert_refused(output, limit):
    assert output.count("error[") == output.count("error[E_LIMIT]") > 0 and limit in output, output[:1000]


def test_a_source_file(evaluate):
    assert evaluate("x", size=FILE_BYTES) == "r = [0, 1]\n"
    assert_refused(evaluate("x", size=FILE_BYTES + 1), "16 MiB")


def test_nesting(evaluate):
    assert evaluate("(1 + " * 255 + "x" + ")" * 255) == "r = [255, 256]\n"
    for depth in 257, MILLION:
        assert_refused(evaluate("(1 + " * depth + "x" + ")" * depth, megabytes=512), "256")


def test_operations_as_written(evaluate):
    assert evaluate("x" + "+x" * (MILLION - 5), backend="interp", megabytes=1536) == "r = [0, 999996]\n"
    assert_refused(evaluate("x" + "+x" * (FILE_BYTES // 2 - 200), megabytes=512), "1,000,000")
    assert_refused(evaluate("f0(x)", ["x" + "+x" * (MILLION + 1)], megabytes=512), "1,000,000")


def filling(part):
    return part * ((FILE_BYTES - 1000) // len(part))


@pytest.mark.parametrize(
    "before, part, after",
    [("", "abs(x);", "x"), ("ivec2(x)", ".xy", ".x"), ("[", "1,", "][0]"), ("", "{}", "x"), ("[", "[1][0],", "][0]")],
    ids=["calls", "members", "items", "statements", "mixed"],
)
def test_a_vast_field_kernel(run, before, part, after):
    assert_refused(run("a.esn", scene(before + filling(part) + after), megabytes=512), "1,000,000")


@pytest.mark.parametrize(
    "before, part, after",
    [("x", ".abs", ""), ("f", "(x)", ""), ("[", "1,", "]"), ("x", "\n  x", "")],
    ids=["methods", "calls", "items", "statements"],
)
def test_a_vast_grid_kernel(run, before, part, after):
    assert_refused(run("a.ssp", script(before + filling(part) + after)), "1,000,000")


@pytest.mark.parametrize("doublings", [20, 200])
def test_operations_after_inlining(evaluate, doublings):
    functions = ["x + 1", *(f"f{i}(f{i}(x))" for i in range(doublings))]
    assert evaluate("f12(x)", functions) == "r = [4096, 4097]\n"
    assert_refused(evaluate(f"f{doublings}(x)", functions, megabytes=128), "1,000,000")


def test_text_that_is_no_source(run):
    assert "error[E_SYNTAX]" in run("a.esn", "1;2;3\n" * (FILE_BYTES // 6), megabytes=192)


def test_nodes(run):
    def chain(count):
        links = "".join(f"node n{i + 1}: next@1 {{ f <- n{i}.result; }}\n" for i in range(count - 1))
        kernel = "kernel next@1 { input f: Rows<Int>; output result: Rows<Int>; compute { sample(f) + 1 } }"
        text = f"{kernel} node n0: Rows<Int> {{ domain = 2; }} {links} output r <- n{count - 1}.result;"
        return run("a.esn", text, "--print", "r", megabytes=512)

    assert chain(65536) == "r = [65535, 65535]\n"
    assert_refused(chain(65537), "65,536")


def test_nodes_of_sub_scenes(run, tmp_path):
    (tmp_path / "0.esn").write_text(scene("x"))
    for level in range(1, 40):
        both = f'node a: graph "{level - 1}.esn" {{}} node b: graph "{level - 1}.esn" {{}} output r <- b.r;'
        (tmp_path / f"{level}.esn").write_text(both)
    assert run("a.esn", 'node a: graph "10.esn" {} output r <- a.r;', "--print", "r") == "r = [0, 1]\n"
    assert_refused(run("a.esn", both), "65,536")


@pytest.mark.parametrize("option", ["", "async = true;"])
def test_a_file_for_each_of_many_sub_scenes(run, tmp_path, option):
    """In quadratic time this takes most of a minute."""
    (tmp_path / "bytes").write_text("7")
    (tmp_path / "0.esn").write_text(
        'input d: Rows<Int as u8> = "bytes"; node z: Rows<Int> { domain = 1; } output r <- d;'
    )
    for level in range(1, 16):
        both = f'node a: graph "{level - 1}.esn" {{}} node b: graph "{level - 1}.esn" {{}} output r <- b.r;'
        (tmp_path / f"{level}.esn").write_text(both)
    text = f'node a: graph "15.esn" {{ {option} }} output r <- a.r;'
    assert run("a.esn", text, "--print", "r", megabytes=512) == "r = [55]\n"


def test_times(run):
    def repeated(times):
        text = f"""node zeros: Rows<Int> {{ domain = 2; }}
            node n: kernel {{
                input f: Rows<Int> <- zeros.result; output r: Rows<Int>; times = {times}; carry f <- r;
                compute {{ sample(f) + 1 + 0 / (sample(f) - 300000) }}
            }}
            output r <- n.r;"""
        return run("a.esn", text, "--print", "r")

    assert repeated(300000) == "r = [300000, 300000]\n"
    assert repeated(2**31 - 1).startswith("runtime error: division by zero")
    assert_refused(repeated(2**31), "2^31 - 1")


def last_of(shape, domain):
    """The field is a fill, so it needs no memory."""
    address = {"Rows": "count(f) - 1", "Grid": "isize(f) - 1", "Volume": "isize(f) - 1"}[shape]
    return f"""node all: {shape}<Int> {{ domain = {domain}; value = 1; }}
        node n: kernel {{
            input f: {shape}<Int> <- all.result; output r: Rows<Int>; domain = 1;
            compute {{ at(f, {address}) * count(f) }}
        }}
        output r <- n.r;"""


@pytest.mark.parametrize(
    "shape, within, count, past, limit",
    [
        ("Rows", "2147483647", 2**31 - 1, "2147483648", "2^31 - 1"),
        ("Grid", "vec2(65536, 32767)", 2**31 - 2**16, "vec2(65536, 32768)", "2^31 - 1"),
        ("Grid", "vec2(16777216, 1)", 2**24, "vec2(16777217, 1)", "2^24"),
        ("Volume", "vec3(1, 1, 16777216)", 2**24, "vec3(1, 1, 16777217)", "2^24"),
        ("Volume", "vec3(2, 63, 16777216)", 126 << 24, "vec3(16777216, 16777216, 16777216)", "2^31 - 1"),
    ],
)
def test_extents(run, shape, within, count, past, limit):
    assert run("a.esn", last_of(shape, within), "--print", "r") == f"r = [{count}]\n"
    refusal = run("a.esn", last_of(shape, past))
    assert refusal.startswith("runtime error: bad domain") and limit in refusal


def test_an_element(run):
    def last_scalar(members, values):
        return f"""struct Big {{ {members} }}
            node big: kernel {{ output r: Rows<Big>; domain = 2; compute {{ Big {{ {values} }} }} }}
            node n: kernel {{ input f: Rows<Big> <- big.r; output r: Rows<Long>; compute {{ sample(f).a[4095].y }} }}
            output big <- big.r;
            output r <- n.r;"""

    members, values = "a: [LVec2; 4096];", "a: [each 4096 { lvec2(0, long(index() + element())) }]"
    assert run("a.esn", last_scalar(members, values), "--print", "r", megabytes=512) == "r = [4095, 4096]\n"
    assert_refused(run("a.esn", last_scalar(members + "b: Bool;", values + ", b: true")), "64 KiB")


@pytest.mark.parametrize("backend", ["interp", "cpu"])
def test_memory_that_cannot_be_had_is_named(run, backend):
    assert "8589934588 bytes" in run("a.esn", scene("x", domain="2147483647"), backend=backend)
    for data in "dev_int((0..1000000000).map(i => i))", "(0..1000000000).map(i => i)":
        refusal = run("a.ssp", f'fn main() ! dev, log\n= log("{{{data}.len}}")', backend=backend)
        assert "out of memory" in refusal and " 80000000" in refusal


def test_memory_that_runs_out_while_compiling(run):
    def starts(megabytes):
        with contextlib.suppress(AssertionError, OSError):
            return run("a.esn", "", "--help", megabytes=megabytes)

    text = scene("let v = x;" + "let v = v / 2 + x * 7;" * 100 + "v")
    started = next(cap for cap in range(16, 200) if starts(cap))
    for megabytes in range(started, 200):
        if "out of memory" not in (output := run("a.esn", text, "--print", "r", megabytes=megabytes)):
            break
    assert megabytes > started and output == "r = [0, 13]\n"


@pytest.mark.parametrize(
    "function",
    ["f(n + 1) + 1", "f(n)", "[n].map(v => f(v)).sum", "do\n  (a, b) = par(f(n), f(n))\n  a + b"],
    ids=["plain", "tail", "lambda", "par"],
)
def test_runaway_recursion(run, function):
    text = f'fn f(n: Int) -> Int = {function}\nfn main() ! log = log("{{f(0)}}")'
    assert run("a.ssp", text, megabytes=512, stack_megabytes=1).startswith("runtime error: stack overflow")
