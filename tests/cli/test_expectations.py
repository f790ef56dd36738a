"""`isobit test`: each kind of expectation can pass, and can fail."""

from pathlib import Path

import pytest

SCENE = """param d: Vec2 = vec2(1, 1);
node n: kernel { param by: Vec2 = d; output result: Rows<Int>; domain = 12; compute { 0 / (element() + int(by.x)) } }
node one: Rows<Int> { domain = 1; value = 1; }
output result <- one.result;
"""
TRAP = "// run: --print n.result --param 'd=vec2(-10, 0)'\n"
SCRIPT = "test good = 1 == 1\ntest bad = 1 == 2\n"
REPORT = "FAIL  bad: left 1, right 2\n1 passed, 1 failed\n"
DESCRIBED = SCRIPT + "// test:\n" + "".join(f"// expect: {line}\n" for line in REPORT.splitlines())


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


@pytest.mark.parametrize(
    "text",
    [
        SCENE + "// run: --print result\n// expect: result = [1]\n",
        SCENE + '// run: --param "d=vec2(1, 0)" --param d=vec2(1,\\ 0) --print result\n// expect: result = [1]',
        SCENE + TRAP + "// fails: division by zero\n// where: node n, element 10\n",
        "\ufeff// error: E_SYNTAX\r\nnode {\r\n",
        "\nnode { // error: E_SYNTAX\n",
    ],
)
@pytest.mark.parametrize("options", [[], ["--one-process"]])
def test_expectations_that_hold(isobit, text, options):
    write({"some folder/-a.esn": text})
    assert isobit("test", *options, "some folder/-a.esn").stdout == "1 passed, 0 failed\n"


@pytest.mark.parametrize(
    "text, reason",
    [
        (SCENE + "// run: --print result\n// expect: result = [2]", "`result = [1]` instead of `result = [2]`"),
        (SCENE + "// run: --print result\n", "instead of nothing"),
        (SCENE + "// run: --print result\n// expect: result = [1]\n// expect: more", "line 2 is nothing"),
        (SCENE + "// run: --digest\n// fails: division by zero", "exit status 0 instead of 1"),
        (SCENE + TRAP, "exit status 1 instead of 0:\nruntime error"),
        (SCENE + TRAP + "// fails: division", "no failure `division`"),
        (SCENE + TRAP + "// fails: division by zero\n// where: element 1", "at element 1:"),
        (SCENE + "// error: E_NAME", "exit status 0"),
        ("node { // error: E_SYN", "no E_SYN on this line"),
        ("node {{\nx // error: E_SYNTAX", "no E_SYNTAX on this line"),
        (SCENE + "// expect: result = [1]", "must come before"),
        (SCENE + "// run: --print 'result", "quote"),
        (SCENE + "// test:", "for a script"),
    ],
    ids=range(13),
)
@pytest.mark.parametrize("options", [[], ["--one-process"]])
def test_expectations_that_do_not(isobit, text, reason, options):
    write({"a.esn": text})
    report = isobit("test", *options, "a.esn", status=1).stdout
    assert report.startswith("FAIL  a.esn:") and reason in report and report.endswith("\n0 passed, 1 failed\n")


@pytest.mark.parametrize("text", [SCRIPT, DESCRIBED])
def test_a_script_alone_gives_its_own_report(isobit, text):
    write({"a.ssp": text})
    assert isobit("test", "a.ssp", status=1).stdout == REPORT


def test_folders_are_searched(isobit):
    write(
        {
            "cases/described.ssp": DESCRIBED,
            "cases/deep/er/plain.ssp": SCRIPT,
            "cases/both.ssp": 'fn main() ! log\n= log("hi")\ntest t = true\n// run:\n// expect: hi\n',
            "cases/used-by-others.ssp": "not a program",
            "cases/notes.txt": "// error: E_NAME",
            "cases/.hidden/a.esn": "// error: E_NAME",
        }
    )
    Path("cases/loop").symlink_to(".")
    report = "FAIL  cases/deep/er/plain.ssp: bad: left 1, right 2\n4 passed, 1 failed\n"
    assert isobit("test", "cases", status=1).stdout == report


def test_the_back_end_passes_through(isobit, monkeypatch):
    write({"a.esn": SCENE + "// run: --print result\n// expect: result = [1]\n"})
    monkeypatch.setenv("ISOBIT_BACKEND", "absent")
    isobit("test", "a.esn", status=1)
    isobit("test", "a.esn", "--backend", "interp", "--threads", 3)


def test_nothing_to_test(isobit):
    write({"a.ssp": "fn f() -> Int = 1\n", "broken.ssp": "test t = (\n"})
    assert isobit("test", "a.ssp").stdout == "0 passed, 0 failed\n"
    assert "E_SYNTAX" in isobit.refusal("test", "broken.ssp")
    assert "absent" in isobit.refusal("test", "a.ssp", "absent")
    Path("empty").mkdir()
    assert "found no tests" in isobit.refusal("test", "empty")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_end_as_they_do_for_the_compiler(isobit, end):
    good = ["// run: --print n", "// expect: n = [0]", "node n: Rows<Int> { domain = 1; } output n <- n.result;"]
    Path("good.esn").write_bytes(end.join(good).encode())
    Path("bad.esn").write_bytes(end.join(["", "", "output n <- absent; // error: E_NAME", ""]).encode())
    assert isobit("test", ".", "--backend", "interp").stdout == "2 passed, 0 failed\n"
