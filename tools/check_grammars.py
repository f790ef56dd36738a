"""Checks the editors' grammars with a TextMate engine: that of the editor babi, whose patterns run on Oniguruma."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from babi.highlight import Grammars, highlight_line

ROOT = Path(__file__).resolve().parent.parent
GRAMMARS = Grammars(str(ROOT / "editors/vscode/syntaxes"))
LANGUAGES = {"field": ("*.ent", "*.esn"), "grid": ("*.ssp",)}

# A line, and the kind of scope that each piece of it has. No other piece may have one.
SAMPLES = [
    ("field", "input a: Rows <~ b.c from d;", {"input": "storage", "Rows": "entity", "<~ from": "keyword"}),
    ("field", "let input = scan * 0.1d;", {"let": "storage", "= *": "keyword", "0.1d": "constant"}),
    ("field", 'use "a//b"; //if', {"use": "storage", '" a//b': "string", "//if": "comment"}),
    ("field", "scan over x { at(x, 0xFF) }", {"scan over": "keyword", "at": "support", "0xFF": "constant"}),
    ("field", "kernel a {} kernel b.c@1", {"kernel": "storage", "a b.c@1": "entity"}),
    ("grid", "kernel fn f(y: &mut [F32]) @grid(n)", {"kernel fn &mut @grid": "storage", "f F32": "entity"}),
    ("grid", "for i in 0..8 y[gid] := pre", {"for in .. :=": "keyword", "0 8": "constant", "gid": "variable"}),
    ("grid", r'"if\n{1}"', {'" if': "string", r"\n 1": "constant", "{ }": "meta"}),
]


def marks(language: str, line: str) -> tuple[dict[str, str], bool]:
    """The kind of the innermost scope of each marked piece, and whether a scope is still open at the line's end."""
    compiler = GRAMMARS.compiler_for_scope(f"{language}.tmLanguage")
    state, regions = highlight_line(compiler, compiler.root_state, line + "\n", first_line=True)
    kinds = {line[each.start : each.end].strip(): each.scope[-1].split(".")[0] for each in regions if each.scope[1:]}
    return kinds, len(state.entries) > 1


def faults_in_samples() -> Iterator[str]:
    for language, line, kinds in SAMPLES:
        found, _ = marks(language, line)
        if found != {piece: kind for pieces, kind in kinds.items() for piece in pieces.split()}:
            yield f"the {language} grammar marks `{line}` as {found}"


def unmarked_words(language: str) -> Iterator[str]:
    words = re.findall(r'X\(\w+,\s*"([a-z]+)"', (ROOT / f"src/{language}/lexer.h").read_text())
    if not words:
        yield f"src/{language}/lexer.h seems to have no reserved word"
    yield from (f"the {language} grammar leaves out `{word}`" for word in words if word not in marks(language, word)[0])


def scopes_left_open(language: str) -> Iterator[str]:
    """Neither language has a string or a comment of several lines."""
    for path in sorted(path for pattern in LANGUAGES[language] for path in (ROOT / "tests/cases").rglob(pattern)):
        for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
            if marks(language, line)[1]:
                yield f"{path.relative_to(ROOT)}:{number}: the {language} grammar leaves a scope open"


def main() -> int:
    found = list(faults_in_samples())
    for language in LANGUAGES:
        found += [*unmarked_words(language), *scopes_left_open(language)]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
