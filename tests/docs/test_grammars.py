"""The editors' grammars, whose patterns keep to what Python's `re` shares with TextMate."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def scopes(language, line):
    """The scope of each piece that the grammar marks. As in TextMate, the earliest match wins, then the first rule."""
    rules = json.loads((ROOT / f"editors/vscode/syntaxes/{language}.tmLanguage.json").read_text())["patterns"]
    patterns = [re.compile(rule.get("match") or f"{rule['begin']}.*?(?:{rule['end']})") for rule in rules]
    found, at = {}, 0
    while matches := [(m, rule) for p, rule in zip(patterns, rules, strict=True) if (m := p.search(line, at))]:
        match, rule = min(matches, key=lambda pair: pair[0].start())
        for group, capture in rule.get("captures", {0: rule}).items():
            found[match[int(group)].strip()] = capture["name"].split(".")[0]
        at = match.end()
    return found


@pytest.mark.parametrize("language", ["field", "grid"])
def test_every_reserved_word_is_marked(language):
    words = re.findall(r'X\(\w+,\s*"([a-z]+)"', (ROOT / f"src/{language}/lexer.h").read_text())
    assert len(words) > 8 and [word for word in words if word not in scopes(language, word)] == []


@pytest.mark.parametrize(
    ("language", "line", "expected"),
    [
        ("field", "input a: Rows <~ b.c from d;", {"input": "storage", "Rows": "entity", "<~ from": "keyword"}),
        ("field", "let input = scan * 0.1d;", {"let": "storage", "= *": "keyword", "0.1d": "constant"}),
        ("field", 'use "a//b"; //if', {"use": "storage", '"a//b"': "string", "//if": "comment"}),
        ("field", "scan over x { at(x, 0xFF) }", {"scan over": "keyword", "at": "support", "0xFF": "constant"}),
        ("grid", "kernel fn f(y: &mut [F32]) @grid(n)", {"kernel fn &mut @grid": "storage", "f F32": "entity"}),
        ("grid", "for i in 0..8 y[gid] := pre", {"for in .. :=": "keyword", "0 8": "constant", "gid": "variable"}),
    ],
)
def test_words_are_marked_by_their_place(language, line, expected):
    assert scopes(language, line) == {piece: scope for pieces, scope in expected.items() for piece in pieces.split()}
