"""Runs every snippet of the manual, as docs/snippets.md describes, and follows its links."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ISOBIT", ROOT / "build/isobit")).resolve().parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(.*?)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
MARKS = {"refused", "untested"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("given"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for name in ("bench", "docs", "examples", "include"):
        Path(name).symlink_to(ROOT / name)
    Path("build").mkdir()
    for built in (BUILD / "isobit", BUILD / "python", *BUILD.glob("libisobit.so*")):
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
    monkeypatch.delenv("ISOBIT_BACKEND", raising=False)


def shell(commands, status=0):
    done = subprocess.run(["sh", "-ec", commands], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert status in (None, done.returncode), done.stdout
    return done.stdout


def check_program(file, text, is_refused):
    shell(f"isobit check {file}", status=int(is_refused))
    if not is_refused and re.search(r"^test ", text, re.MULTILINE):
        shell(f"isobit test {file}")


def run_briefly(commands):
    commands = re.sub("--backend (cuda|opencl)", "--backend cpu", commands)
    shell(re.sub(r"--frames \d+", "--frames 2", commands).replace("isobit play ", "isobit play --frames 2 "))


def replay(session):
    before, *steps = re.split(r"^\$ ", session, flags=re.MULTILINE)
    assert not before
    for command, expected in (step.split("\n", 1) for step in steps):
        printed = shell(command, status=None)
        if not re.fullmatch(".*".join(map(re.escape, expected.split("..."))), printed, re.DOTALL):
            assert printed == expected


def run_snippet(words, text, names):
    assert words, "the fence has no language; see docs/snippets.md"
    language, *files = (word for word in words if word not in MARKS)
    file = Path(files[0] if files else f"snippet.{language}")
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    if language == "text" or "untested" in words:
        return
    if file.suffix in (".esn", ".ent", ".ssp"):
        check_program(file, text, "refused" in words)
    elif language == "sh":
        run_briefly(text)
    elif language == "console":
        replay(text)
    elif language == "python":
        exec(text, names)
    else:
        assert language == "c", "the test does not know this language; see docs/snippets.md"
        shell(f"cc -fsyntax-only -Wall -Werror -Iinclude -include isobit.h -include stdio.h {file}")


@each_page
def test_snippets(page, folder):
    text, names = page.read_text(), {}
    for fence in FENCE.finditer(text):
        try:
            run_snippet(fence[1].split(), fence[2], names)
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
    for link in re.findall(r"\]\((?!\w+:)([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / (path or page.name)
        assert target.exists() and (not anchor or anchor in anchors(target)), link
