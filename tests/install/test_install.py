"""The installed tree, after it has been moved, as a C or C++ programmer uses it."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["ISOBIT"]).parent

PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(app C)
find_package(isobit 0.1 REQUIRED)
add_executable(app app.c)
target_link_libraries(app PRIVATE isobit::isobit)
"""

CHECKER = """
#include <isobit.h>
#include <iostream>

int main(int, char **arguments) {
    isobit_context *context;
    if (isobit_context_new("interp", 0, &context) || isobit_check(context, arguments[1], nullptr))
        std::cout << isobit_error(context);
    else
        std::cout << "accepted by " << isobit_version();
    isobit_context_free(context);
}
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    yield (folder / "first").rename(folder / "moved")
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def library(prefix):
    return next(prefix.glob("**/libisobit.so"))


@pytest.fixture(scope="module")
def flags(library):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
    found = run("pkg-config", "--cflags", "--libs", "isobit", env=environment)
    return [*shlex.split(found), f"-Wl,-rpath,{library.parent}", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def test_pkg_config_and_find_package_build_the_example(prefix, flags, tmp_path):
    shutil.copy(ROOT / "examples/embed/embed.c", tmp_path / "app.c")
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    run("cc", "-std=c11", "app.c", *flags, "-o", "app", cwd=tmp_path)
    run("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    for folder in tmp_path, tmp_path / "build":
        run("./app", cwd=folder)
    picture = (tmp_path / "embed.ppm").read_bytes()
    assert len(picture) > 960 * 540 * 3 and (tmp_path / "build/embed.ppm").read_bytes() == picture


def test_cpp_and_the_command_find_the_shipped_packages(prefix, flags, tmp_path, monkeypatch):
    monkeypatch.delenv("ISOBIT_PACKAGES", raising=False)
    packages = prefix / "share/isobit/packages"
    assert {path.name for path in packages.glob("*")} == {path.name for path in ROOT.glob("packages/*")}
    (packages / "trial").mkdir(parents=True)
    (packages / "trial/seven.ent").write_text("fn seven() -> Int { 7 }")
    (tmp_path / "user.esn").write_text(
        'use "trial/"; node n: Rows<Int> { domain = 1; value = seven(); } output result <- n.result;'
    )
    assert run(prefix / "bin/isobit", "run", "user.esn", "--print", "result", cwd=tmp_path) == "result = [7]\n"

    (tmp_path / "checker.cpp").write_text(CHECKER)
    run("c++", "-std=c++11", "checker.cpp", *flags, "-o", "checker", cwd=tmp_path)
    version = run(prefix / "bin/isobit", "--version").split()[1]
    assert run("./checker", "user.esn", cwd=tmp_path) == f"accepted by {version}"


def test_the_library_exports_its_header_and_needs_only_libc(library):
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    header = (ROOT / "include/isobit.h").read_text()
    assert "isobit_scene_run" in exported
    assert [name for name in exported if not name.startswith("isobit_") or f"{name}(" not in header] == []
    needed = [line.split("[")[1] for line in run("readelf", "--dynamic", library).splitlines() if "NEEDED" in line]
    assert [name for name in needed if not name.startswith(("libc.", "libm.", "ld-linux"))] == []
