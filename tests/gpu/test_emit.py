"""Exported device code: each target's own tools accept it, and its comments are enough to launch it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, command, has_nvrtc

# Between them: every mode, shared arrays, barriers, atomics, tables, narrow storage and doubles.
WORKLOADS = ["grid.ssp", "compact.esn", "fft.esn", "histogram.esn", "lowpass.esn", "luma.esn", "splat.esn"]
PROGRAMS = [*(ROOT / "bench/workloads" / name for name in WORKLOADS), Path(__file__).with_name("exported.ssp")]
ROW_SUM = "loop %s with s = 0 { s + at(a, element() * n + index()) }"
each_program = pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.name)


def needs(*tools):
    return pytest.mark.skipif(not all(map(shutil.which, tools)), reason=f"needs {' and '.join(tools)}")


def emit(path, form):
    return command("gpu", path, "--emit", form).stdout


def entries(text):
    return re.findall(r"^// entry (\w+)$", text, re.MULTILINE)


def tool(*words, text=None):
    done = subprocess.run(words, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:2000]
    return done.stdout


@each_program
def test_every_kernel_has_documented_entries(path):
    text = emit(path, "opencl")
    assert "__VA_ARGS__" not in text  # OpenCL C 1.2 has no variadic macros, though PoCL takes them
    assert "left out" not in text and "(null)" not in text
    assert entries(text) == re.findall(r"^KERNEL\((\w+),", text, re.MULTILINE)
    names = re.findall(r"^(?:kernel fn (\w+)|node (\w+): kernel)", path.read_text(), re.MULTILINE)
    assert names and {f"{grid or field}_kernel" for grid, field in names} <= set(entries(text))
    assert text.count("//   argument ") == len(re.findall(r" SLOT\(\d+\)", text))


@needs("clang-22", "spirv-val", "spirv-dis")
@each_program
def test_spirv_is_valid(path, tmp_path):
    command("gpu", path, "--emit", "spirv", "-o", tmp_path / "code.spv")
    tool("spirv-val", tmp_path / "code.spv")
    listing = tool("spirv-dis", tmp_path / "code.spv")
    assert re.findall(r'OpEntryPoint Kernel \S+ "(\w+)"', listing) == entries(emit(path, "opencl"))
    assert listing.count("ContractionOff") == listing.count("OpEntryPoint")


@needs("ptxas")
@pytest.mark.skipif(not has_nvrtc(), reason="needs NVRTC")
@each_program
def test_nvrtc_takes_the_cuda_and_ptxas_the_ptx(path, tmp_path):
    text = emit(path, "ptx")
    assert re.findall(r"\.entry (\w+)\(", text) == entries(text) == entries(emit(path, "cuda"))
    assert ".extern" not in text and not re.search(r"\.(ftz|approx)\b", text)
    (tmp_path / "code.ptx").write_text(text)
    tool("ptxas", "-arch=sm_90", tmp_path / "code.ptx", "-o", tmp_path / "code.cubin")


@pytest.mark.skipif(not has_nvrtc(), reason="needs NVRTC")
def test_nvrtc_finishes_extremes_of_complements():
    assert "max.s32" in emit(ROOT / "tests/cases/workgroups/complemented-extremes.esn", "ptx")


@needs("clang-22")
@each_program
def test_metal_is_well_formed(path):
    text = emit(path, "metal")
    assert entries(text) and "f64" not in text.split("// entry", 1)[1].split("\n// kernel ")[0]
    options = "-x", "c++", "-std=c++14", "-fsyntax-only", "-Wno-unknown-attributes", "-I", Path(__file__).parent
    tool("clang-22", *options, "-", text=text)


def test_metal_leaves_doubles_out_and_flags_subnormals():
    text = emit(PROGRAMS[-1], "metal")
    assert "// kernel thirds\n//   is left out: the target has no doubles" in text
    halve = [emit(PROGRAMS[-1], form).split("KERNEL(halve_kernel")[1].split("\n}\n")[0] for form in ("metal", "opencl")]
    assert halve[0].count("raise_flag") > halve[1].count("raise_flag")


def test_comments_name_the_arguments():
    manual = emit(PROGRAMS[-1], "cuda").split("// kernel halve\n")[1].split("typedef")[0]
    assert re.search(r"at \d+, f32: factor\n", manual) and re.search(r"at \d+, i64: y\.len\n", manual)
    assert re.search(r"argument \d: y\n", manual) and "y: input and output, 4 bytes an element: f32" in manual


def test_comments_name_what_a_kernel_takes_from_outside(tmp_path):
    (tmp_path / "a.ent").write_text("kernel k { output y: Rows<Int>; compute { frame() + pass() + int(time()) } }")
    manual = emit(tmp_path / "a.ent", "cuda")
    assert all(f": {name}()\n" in manual for name in ("frame", "pass", "time"))


@pytest.mark.parametrize(
    ("body", "threads"), [("at(a, 3)", 256), (ROW_SUM % "n", 64), (ROW_SUM % "at(a, element())", 256)]
)
def test_only_loops_of_one_length_get_narrow_groups(body, threads, tmp_path):
    ports = "input a: Rows<Int>; param n: Int = 9; output y: Rows<Int>;"
    (tmp_path / "a.ent").write_text(f"kernel k {{ {ports} compute {{ {body} }} }}")
    assert set(re.findall(r"threads in a group: (\d+)", emit(tmp_path / "a.ent", "cuda"))) == {str(threads)}


def emit_loop(head, body, folder):
    loop = f"loop count(a) with s = vec3(0.0) {head} {{ let d = at(a, index()) - sample(a); {body} }}"
    (folder / "a.ent").write_text(f"kernel k {{ input a: Rows<Vec3>; output y: Rows<Vec3>; compute {{ {loop} }} }}")
    return emit(folder / "a.ent", "cuda").split("KERNEL(k_kernel")[1]


@pytest.mark.parametrize(
    ("test", "is_usual"), [("index() != element()", True), ("dot(d, d) > 0.0", True), ("dot(d, d) < 0.5", False)]
)
def test_an_arm_that_most_trips_take_is_no_branch(test, is_usual, tmp_path):
    text = emit_loop("", f"if {test} {{ s + normalize(d) }} else {{ s }}", tmp_path)
    assert (text.count("} else {") == emit_loop("", "s + normalize(d)", tmp_path).count("} else {")) == is_usual
    assert "quick_quotient" in text


@pytest.mark.parametrize(("head", "branches"), [("until s.x > 9.0", True), ("", False)])
def test_a_search_branches_around_a_root(head, branches, tmp_path):
    body = "if d.x > 0.0 { vec3(max(s.x, d.y - sqrt(d.x) * d.z)) } else { s }"
    assert ("pmevent" in emit_loop(head, body, tmp_path)) == branches


def test_refusals(tmp_path):
    assert "needs --emit" in command("gpu", PROGRAMS[0], status=2).stderr
    assert "not `wgsl`" in command("gpu", PROGRAMS[0], "--emit", "wgsl", status=2).stderr
    (tmp_path / "bad.ssp").write_text("kernel fn k(y: &mut [F32]) @grid(y.len, 1)\n= y[0] := 1.0\n")
    options = "--emit", "spirv", "-o", tmp_path / "out"
    assert "E_KERNEL_RACE" in command("gpu", tmp_path / "bad.ssp", *options, status=1).stderr
    assert "SPIR-V needs clang" in command("gpu", PROGRAMS[0], *options, status=1, ISOBIT_CLANG="no-clang").stderr
    assert not (tmp_path / "out").exists()
