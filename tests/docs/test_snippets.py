"""Runs every snippet of the manual, as docs/snippets.md describes, and follows its links."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ISOBIT", ROOT / "build/isobit")).resolve().parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
FENCE = re.compile(r"^```(.*?)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
MARKS = {"refused", "cuda", "slow"}
ABRIDGEMENTS = {
    r"--backend (cuda|opencl)": "--backend cpu",
    r"--frames \d+": "--frames 2",
    r"isobit play ": "isobit play --frames 2 ",
    r"fuzz\.py [^#\n]*": r"\g<0> --count 1 --backends cpu ",
    r"FUZZ_SECONDS=\d+": "FUZZ_SECONDS=1",
}
# By target. A snippet's own variables come after these, and so count instead.
BRIEF_MAKE = {
    "test": "ONLY=unit/base_text",
    "test-sanitized": "ONLY=unit/base_text",
    "test-aarch64": "ONLY=unit/base_text",
    "fuzz-parsers": "FUZZ_SECONDS=1",
    "bench": 'ONLY=saxpy PEERS="isobit c" OPTIONS=--rounds=1',
    "bench-programs": "ONLY=density OPTIONS=--rounds=1",
    "bench-algorithms": "ONLY=planar OPTIONS=--rounds=1",
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A copy with nothing built, for `make`. Its peers are this Python's packages, so that it downloads none."""
    copy = tmp_path_factory.mktemp("make") / "isobit"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", BUILD.name))
    venv.create(copy / "build/peers", system_site_packages=True, symlinks=True, with_pip=True)
    yield copy
    shutil.rmtree(copy)


@pytest.fixture
def folder(page, tmp_path, monkeypatch):
    given = page.parent if page.is_relative_to(ROOT / "examples") else Path(__file__).with_name("given")
    shutil.copytree(given, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for name in ("bench", "docs", "examples", "include", "tests", "tools"):
        Path(name).symlink_to(ROOT / name)
    Path("build").mkdir()
    for built in (BUILD / "isobit", BUILD / "python", BUILD / "cmake_install.cmake", *BUILD.glob("libisobit.so*")):
        Path("build", built.name).symlink_to(built)
    Path("build/python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    Path("build/python3").chmod(0o755)
    Path("frames").mkdir()
    for name in ("in.jpg", "atlas.png"):
        Image.radial_gradient("L").resize((48, 32)).convert("RGB").save(name)
    np.save("seed.npy", np.eye(8, dtype=np.int32))
    monkeypatch.setenv("PATH", f"{tmp_path / 'build'}:{os.environ['PATH']}")
    for name in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
        monkeypatch.setenv(name, "dummy")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("ISOBIT_BACKEND", "MAKEFLAGS"):
        monkeypatch.delenv(name, raising=False)
    yield
    shutil.rmtree(tmp_path / ".local", ignore_errors=True)  # an installation is large


def shell(commands, status=0):
    done = subprocess.run(["sh", "-ec", commands], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert status in (None, done.returncode), done.stdout
    return done.stdout


def check_program(file, text, is_refused):
    shell(f"isobit check {file}", status=int(is_refused))
    if not is_refused and re.search(r"^test ", text, re.MULTILINE):
        shell(f"isobit test {file}")


def run_briefly(commands, checkout, is_slow):
    for line in re.findall(r"^make [^#\n]*", commands, re.MULTILINE):
        for variable in re.findall(r" ([A-Z_]+)=", line):
            assert f"$({variable})" in (ROOT / "Makefile").read_text()
    make = f"make -C {shlex.quote(str(checkout))}"
    if is_slow and not os.environ.get("ISOBIT_TEST_HUGE"):
        make += " --dry-run"
    commands = re.sub(r"(?m)^make\b ?(\S*)", lambda line: f"{make} {line[1]} {BRIEF_MAKE.get(line[1], '')}", commands)
    for pattern, shorter in ABRIDGEMENTS.items():
        commands = re.sub(pattern, shorter, commands)
    shell(commands)


def has_cuda():
    return importlib.util.find_spec("torch") and importlib.import_module("torch").cuda.is_available()


def replay(session):
    before, *steps = re.split(r"^\$ ", session, flags=re.MULTILINE)
    assert not before
    for command, expected in (step.split("\n", 1) for step in steps):
        printed = shell(command, status=None)
        if not re.fullmatch(".*".join(map(re.escape, expected.split("..."))), printed, re.DOTALL):
            assert printed == expected


def run_snippet(words, text, names, checkout):
    assert words, "the fence has no language; see docs/snippets.md"
    language, *files = (word for word in words if word not in MARKS)
    file = Path(files[0] if files else f"snippet.{language}")
    assert file.suffix, "the fence has an unknown mark; see docs/snippets.md"
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    if language in ("text", "cmake"):
        return
    if file.suffix in (".esn", ".ent", ".ssp"):
        check_program(file, text, "refused" in words)
    elif language == "sh":
        run_briefly(text, checkout, "slow" in words)
    elif language == "console":
        replay(text)
    elif language == "python":
        code = compile(text, file, "exec")
        if "cuda" not in words or has_cuda():
            exec(code, names)
    else:
        assert language == "c", "the test does not know this language; see docs/snippets.md"
        shell(f"cc -fsyntax-only -Wall -Werror -Iinclude -include isobit.h -include stdio.h {file}")


@each_page
def test_snippets(page, folder, checkout):
    text, names = page.read_text(), {}
    for fence in FENCE.finditer(text):
        try:
            run_snippet(fence[1].split(), fence[2], names, checkout)
        except Exception as error:
            line = text.count("\n", 0, fence.start()) + 1
            error.add_note(f"in the snippet at {page.relative_to(ROOT)}:{line}")
            raise


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links(page):
    for link in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"]*)', re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / (path or page.name)
        assert target.exists() and (not anchor or anchor in anchors(target)), link
