"""A minute of random programs, and checks on the tools that judge and reduce them."""

import itertools

import numpy as np
from case import Case, Run, mark, optional, reduce
from fuzz import fuzz, generate
from library import Context, backends, difference, first_difference


def test_back_ends_agree_with_the_interpreter():
    shares = dict.fromkeys(backends(), 2)
    shares |= {"cpu": 4, "export": 1} if "cpu" in shares else {}
    for backend, share in shares.items():
        counts = fuzz(itertools.count(), 50 * share / sum(shares.values()), [backend], reduces=False)
        assert counts["differences"] == 0, f"python3 tests/fuzz/fuzz.py --backends {backend} reduces them"
        assert counts["refused"] <= counts["programs"] / 10
        assert counts["failures"] < counts["runs"]


def test_a_seed_fixes_the_program_and_its_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    interpreter = Context("interp")
    for seed in range(6):
        assert str(generate(seed)) == str(generate(seed))
        assert first_difference(interpreter.outcomes(generate(seed)), interpreter.outcomes(generate(seed))) is None


def test_bits_and_whole_messages_are_compared():
    zeros = {"y": np.zeros(3, "f4")}
    assert "differs at 1 of 3 elements; 2 is -0.0" in difference({"y": np.array([0, 0, -0.0], "f4")}, zeros)
    assert difference("overflow\nelement 7", "overflow\nelement 8")
    assert difference("overflow", zeros) and difference(zeros, "overflow")


def test_the_reducer_keeps_only_what_matters():
    guilty = mark("1", f"({mark('1', 'a')} / {mark('1', 'b')})")
    text = optional("idle; ") + optional("let b; ") + mark("1", f"({mark('1', 'c')} + {guilty})")
    case = Case("esn", text, (Run(seed=1), Run(seed=2), Run(seed=3)))
    smallest = reduce(case, lambda each: "let b" in each.source and "/ b" in each.source and Run(seed=2) in each.runs)
    assert (smallest.source, smallest.runs) == ("let b; (1 / b)", (Run(seed=2),))
