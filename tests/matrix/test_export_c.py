"""Exported C gives the interpreter's bits and failures.

Compiling is slow, so each batch of the matrix takes one form, and the compilers take turns. With
ISOBIT_TEST_EXPORT=all, every cell and every scene of tests/cases goes through each compiler.
"""

import ast
import ctypes
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import isobit
from exported import COMPILERS, IS_THOROUGH, Scene, build
from test_matrix import FORMS, ROWS, Bench, allows

CASES = Path(__file__).parents[1] / "cases"
SOME_CASES = (
    "scene/async-asleep.esn",
    "scene/async-in-async.esn",
    "scene/sub-scene-state.esn",
    "field/builtins/borders.esn",
    "field/failures/group-stretch.esn",
    "field/builtins/nothing-is-below-zero.esn",
)


def with_compilers(items):
    if IS_THOROUGH:
        return [(*item, compiler) for item in items for compiler in COMPILERS]
    return [(*item, COMPILERS[turn % len(COMPILERS)]) for turn, item in enumerate(items)]


def batches_and_forms():
    batches = list(dict.fromkeys(batch for batch, _ in ROWS))
    every = [(batch, form) for batch in batches for form in FORMS if features_of(batch, form)]
    some = {(batches[turn % len(batches)], form) for turn, form in enumerate(FORMS)}
    return [cell for cell in every if IS_THOROUGH or cell in some]


def features_of(batch, form):
    return [each for own, each in ROWS if own == batch and allows(form, each)]


def interpret(path, folder, *options):
    done = isobit("run", path, "--backend", "interp", "--digest", *options, folder=folder)
    return done.stdout, done.stderr


@pytest.mark.parametrize("batch, form, compiler", with_compilers(batches_and_forms()))
def test_matrix(tmp_path, batch, form, compiler):
    bench, features = Bench(tmp_path), features_of(batch, form)
    bench.write("cell", batch, form, features)
    built = build("cell.esn", tmp_path, compiler, cwd=tmp_path)
    for trap in [0, *(len(each.name) for each in features if each.failure)]:
        scene = Scene(*built)
        for file in tmp_path.glob("*.npy"):
            scene.bind(file.stem, np.load(file))
        scene.set("trap", trap)
        scene.environment.window[:] = 64, 48
        wanted = interpret("cell.esn", tmp_path, *bench.inputs, f"--param=trap={trap}", "--frames=2", "--window=64x48")
        assert wanted[1 if trap else 0]
        assert scene.run(2) == wanted


def as_number(text):
    """Of a param that is a plain number, or a vector of them; otherwise None."""
    try:
        return ast.literal_eval(re.sub(r"^\w?vec\d(?=.*,)|(?<=\d)[ld]\b", "", text).capitalize())
    except (SyntaxError, ValueError):
        return None


def runs_of(path):
    """The options of each `// run:` that needs no more of the language than numbers."""
    runs = []
    for line in re.findall(r"^// run:(.*)", path.read_text(), re.MULTILINE):
        words = [word for word in shlex.split(line) if word != "--digest"]
        options = [pair for pair in zip(words[::2], words[1::2], strict=True) if pair[0] != "--print"]
        if all(as_number(value.split("=")[1]) is not None for option, value in options if option == "--param"):
            runs.append(options)
    return runs


def scenes():
    every = [str(path.relative_to(CASES)) for path in sorted(CASES.rglob("*.esn")) if runs_of(path)]
    return [(name,) for name in every if IS_THOROUGH or name in SOME_CASES]


@pytest.mark.parametrize("name, compiler", with_compilers(scenes()))
def test_case(tmp_path, name, compiler):
    path = CASES / name
    built = build(path.name, tmp_path, compiler, cwd=path.parent)
    for options in runs_of(path):
        scene, given = Scene(*built), dict(options)
        scene.environment.fps = float(given.get("--fps", 60))
        scene.environment.window[:] = [int(side) for side in given.get("--window", "0x0").split("x")]
        for param, value in (text.split("=") for option, text in options if option == "--param"):
            scene.set(param, as_number(value))
        wanted = interpret(path.name, path.parent, *(word for pair in options for word in pair))
        assert scene.run(int(given.get("--frames", 1))) == wanted


BUTTERFLIES = """
input a: Rows<Vec2>;
input b: Rows<DVec2>;
node single: kernel {
    input a: Rows<Vec2> <- a;
    output result: Rows<Vec2>;
    compute { let p = sample(a); let q = at(a, 0); vec2(p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x) }
}
node double: kernel {
    input b: Rows<DVec2> <- b;
    output result: Rows<DVec2>;
    compute { let p = sample(b); p * p.yx + dvec2(p.x * p.x - p.y * p.y, p.x * p.y + p.y * p.x) }
}
output narrow <- single.result;
output wide <- double.result;
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_nothing_is_contracted(tmp_path, compiler):
    (tmp_path / "products.esn").write_text(BUTTERFLIES)
    scene = Scene(*build("products.esn", tmp_path, compiler, cwd=tmp_path))
    for name, type in ("a", "f4"), ("b", "f8"):
        array = np.random.default_rng(1).standard_normal((500, 2)).astype(type)
        np.save(tmp_path / f"{name}.npy", array)
        scene.bind(name, array)
    assert scene.run(1) == interpret("products.esn", tmp_path, "--in=a=a.npy", "--in=b=b.npy")


@pytest.mark.parametrize("flags", ["-ffp-contract=fast", "-freciprocal-math", "-fno-signed-zeros"])
def test_options_that_clang_does_not_announce_are_caught(tmp_path, flags):
    if COMPILERS[-1] == "gcc":
        pytest.skip("needs clang")
    if flags == "-ffp-contract=fast" and not re.search(r"\b(fma|asimd)\b", Path("/proc/cpuinfo").read_text()):
        pytest.skip("this processor cannot contract")
    (tmp_path / "one.esn").write_text("node n: Rows<Float> { domain = 1; } output n <- n.result;")
    assert "change results" in Scene(*build("one.esn", tmp_path, COMPILERS[-1], "-O1", flags, cwd=tmp_path)).advance()


EDGES = """
param n: Int;
param bad: Int;
struct Pair { to: Int; value: Int; }
node some: Rows<Int as u8> { domain = n; value = 9; }
node four: Rows<Int> { domain = 4; value = 100; }
node block: Volume<Int> { domain = vec3(3, 4, 2 + n); }
node kept: kernel {
    input steps: Rows<Int> <- four.result;
    memory ram: Rows<Int as u8> <- some.result;
    output result: Rows<Int>;
    scan over steps with y = 0 { put(ram, 0, 7); y + at(ram, 0) + count(ram) }
}
node summed: kernel {
    input values: Rows<Int> <- four.result;
    input target: Rows<Int as u8> <- kept.ram;
    output result: Rows<Int as u8>;
    scatter over values into target with sum { Pair { to: 0, value: sample(values) - 30 * count(target) } }
}
node lines: kernel {
    input cells: Volume<Int> <- block.result;
    output result: Volume<Int>;
    scan over cells along y with s = 0 { s + 100 / (element() % 11 - bad) }
}
output a <- kept.result;
output b <- summed.result;
output c <- lines.result;
"""


def test_empty_fields_and_lines(tmp_path):
    (tmp_path / "edges.esn").write_text(EDGES)
    built = build("edges.esn", tmp_path, COMPILERS[-1], cwd=tmp_path)
    for n, bad, fails in (0, -1, False), (1, -1, True), (2, -1, False), (0, 7, True):
        scene = Scene(*built)
        scene.set("n", n)
        scene.set("bad", bad)
        wanted = interpret("edges.esn", tmp_path, f"--param=n={n}", f"--param=bad={bad}")
        assert bool(wanted[1]) == fails and scene.run(1) == wanted


OUTSIDE = """
node seen: kernel {
    output result: Rows<[Float; 14]>;
    domain = 1;
    compute {
        [time(), rate(), window().x, window().y, scale(), pointer().x, pointer().y, wheel().x, wheel().y,
         float(pointer_down()), float(button(30)), float(button(31)), float(key(254)), float(key(255))]
    }
}
output seen <- seen.result;
"""


def test_each_part_of_the_surroundings_reaches_its_builtin(tmp_path):
    (tmp_path / "outside.esn").write_text(OUTSIDE)
    scene = Scene(*build("outside.esn", tmp_path, COMPILERS[0], "-O0", cwd=tmp_path))
    given = scene.environment
    given.has_time, given.time, given.rate, given.scale = True, 2, 3, 6
    given.window[:], given.pointer[:], given.wheel[:] = (4, 5), (7, 8), (9, 10)
    given.pointer_down = given.buttons[31] = given.keys[255] = True
    assert scene.advance() is None
    assert np.frombuffer(scene.get("seen"), "f4").tolist() == [*range(2, 11), 1, 0, 1, 0, 1]


COUNTER = """
input int: Rows<Int>;
param errno: Int;
param fma: Double = 1;
require main: errno >= 0;
node zero: Rows<Int> { domain = fma; }
node static: kernel {
    input before: Rows<Int> <~ static.result from zero.result;
    input int: Rows<Int> <- int;
    output result: Rows<Int>;
    compute { sample(before) + at(int, 0) / errno + frame() }
}
output void <- static.result;
"""


def test_failed_frames_and_awkward_names(tmp_path):
    name = 'a "%s" \\ ??( * é\n.esn'
    (tmp_path / name).write_text(COUNTER)
    np.save(tmp_path / "six.npy", np.int32([6]))
    scene = Scene(*build(name, tmp_path, COMPILERS[0], "-std=c11", "-pedantic", cwd=tmp_path))
    assert scene.advance() == f"param `errno` of {name} has no default and has not been given"
    scene.set("errno", 2)
    assert scene.advance() == f"input `int` of {name} has not been given"
    scene.bind("int", np.int32([6]))
    for divisor, side in (0, 1), (-1, 1), (1, 0.1), (1, -1e-7), (1, 2.0**-44), (1, 1e16), (1, 3e9), (1, -12.5):
        scene.set("errno", divisor)
        scene.set("fma", side)
        options = "--in=int=six.npy", f"--param=errno={divisor}", f"--param=fma={side}"
        assert scene.run(1) == interpret(name, tmp_path, *options)
    scene.set("fma", 1)
    totals = []
    for divisor in 2, 0, 3:
        scene.set("errno", divisor)
        assert bool(scene.advance()) == (divisor == 0)
        totals += np.frombuffer(scene.get("void"), "i4").tolist()
    assert totals == [3, 3, 6]
    scene.call("reset", None)
    assert scene.advance() is None and scene.get("void") == np.int32(2).tobytes()
    scene.call("free", None)


KERNELS = """
kernel fn double(int: U32, error: &[F32], y: &mut [F32]) @grid(y.len, 64)
  pre int > 3000000000
= do
  y[gid] := 2.0 * error[gid] + y[gid]

fn main(n: Int) ! dev
= do
  var y = [1.0, 2.0, 3.0]
  double(n, &[0.5, 1.0], &mut y)
"""
CALLER = r"""
#include "made.h"
#include <stdio.h>
int main(void) {
    char error[made_ERROR_SIZE];
    float x[] = {0.5f, 1, 2}, y[] = {1, 2, 3};
    if (made_run_double(4000000000u, x, 3, y, 3, NULL)) printf("%g %g %g\n", y[0], y[1], y[2]);
    if (!made_run_double(4000000000u, x, 2, y, 3, error)) puts(error);
    if (!made_run_double(1, x, 3, y, 3, error)) puts(error);
    if (!made_run_double(4000000000u, y + 1, 2, y, 2, error)) puts(error);
}
"""


def test_grid_kernels(tmp_path):
    (tmp_path / "kernels.ssp").write_text(KERNELS)
    (tmp_path / "caller.c").write_text(CALLER)
    build("kernels.ssp", tmp_path, COMPILERS[-1], "-std=c11", "-pedantic", cwd=tmp_path)
    subprocess.run([COMPILERS[-1], "caller.c", "./made.so", "-o", "caller"], cwd=tmp_path, check=True)
    traps = [isobit("run", "kernels.ssp", f"--param=n={n}", folder=tmp_path).stderr for n in (4000000000, 1)]
    wanted = "".join(traps)
    overlap = "arguments `error` and `y` of `double` overlap, and `y` is written\n"
    assert subprocess.check_output("./caller", cwd=tmp_path, text=True) == f"2 4 7\n{wanted}{overlap}"


EXTREMES = """
kernel fn least(x: &[U32], y: &mut [U32]) @grid(x.len, 64) = y.atomic_min(gid % y.len, x[gid])
kernel fn most(x: &[U32], y: &mut [U32]) @grid(x.len, 64) = y.atomic_max(gid % y.len, x[gid])
"""


def test_extremes_are_unsigned(tmp_path):
    (tmp_path / "extremes.ssp").write_text(EXTREMES)
    made, _ = build("extremes.ssp", tmp_path, COMPILERS[0], "-O0", cwd=tmp_path)
    for cells in 3, 100_000:  # a private copy, and bands
        for run, combine in (made.made_run_least, np.min), (made.made_run_most, np.max):
            values = np.random.default_rng(1).integers(1 << 32, size=(9, cells), dtype="u4")
            x, y, wanted = values[1:], values[0], combine(values, axis=0)
            run(x.ctypes, ctypes.c_size_t(x.size), y.ctypes, ctypes.c_size_t(cells), None)
            assert (y == wanted).all()


@pytest.mark.parametrize("name", ["scene", "buffer", "job", "text"])
def test_a_name_that_the_fixed_code_also_starts_its_own_with(tmp_path, name):
    (tmp_path / "a.esn").write_text(COUNTER)
    assert isobit("export-c", "a.esn", "-o", name, folder=tmp_path).returncode == 0
    subprocess.run([COMPILERS[0], "-fsyntax-only", "-Werror", f"{name}.c"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_an_index_that_is_sure_to_be_outside_draws_no_warning(tmp_path, compiler):
    (tmp_path / "far.ssp").write_text(
        "kernel fn far(y: &mut [I32]) @grid(4, 4)\n= do\n  t = shared[I32](4)\n"
        "  t.atomic_add(1000000000, 1)\n  y.atomic_add(4611686018427387904, 1)\n"
    )
    build("far.ssp", tmp_path, compiler, cwd=tmp_path)
    assert "out of bounds" in (tmp_path / "made.c").read_text()


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_value_that_is_sure_not_to_fit_draws_no_warning(tmp_path, compiler):
    (tmp_path / "big.esn").write_text(
        "node big: kernel { domain = 4; output result: Rows<Int as u8>; compute { 300 } }\noutput result <- big.result;"
    )
    assert Scene(*build("big.esn", tmp_path, compiler, cwd=tmp_path)).run(1) == interpret("big.esn", tmp_path)


def test_only_an_export_is_replaced(tmp_path):
    (tmp_path / "a.esn").write_text(COUNTER)
    for _ in range(2):
        assert isobit("export-c", "a.esn", "-o", "made", folder=tmp_path).returncode == 0
    assert "leave the extension out" in isobit("export-c", "a.esn", "-o", "made.c", folder=tmp_path).stderr
    (tmp_path / "main.c").write_text("int main(void) {}")
    done = isobit("export-c", "a.esn", "-o", "main", folder=tmp_path)
    assert done.returncode == 1 and "main.c" in done.stderr and "was not written by" in done.stderr
    assert (tmp_path / "main.c").read_text() == "int main(void) {}" and not (tmp_path / "main.h").exists()


@pytest.mark.parametrize(
    "file, text, name, message",
    [
        ("a.ent", "fn one() -> Int { 1 }", "made", "a.ent holds no scene"),
        ("a.ssp", "fn one() -> Int = 1", "made", "a.ssp has no `kernel fn`"),
        ("a.esn", "output x <- y;", "made", "E_NAME"),
        ("a.esn", COUNTER, "3d", "`3d` cannot start names in C"),
        ("a.esn", COUNTER, 'a"b', "cannot start names in C"),
    ],
)
def test_refusals_write_nothing(tmp_path, file, text, name, message):
    (tmp_path / file).write_text(text)
    done = isobit("export-c", file, "-o", name, folder=tmp_path)
    assert done.returncode == 1 and message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == [file]
