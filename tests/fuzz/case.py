"""A generated program with the runs to give it, and the smaller programs that it can become.

Generators write plain text in which each replaceable part is marked «simplest¦text». Parts with the same simplest form
have the same type, so a part may give way to that form or to such a part inside it. Nothing here knows either language.
"""

import functools
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

FILE_HEADING = "// file: "  # with a name, it starts the text of a file that the program uses


def mark(simplest, text):
    return f"«{simplest}¦{text}»"


def optional(text):
    return mark("", text)


def droppable(lines):
    """Marks the lines as one part, which takes their indentation with it."""
    return optional("\n".join(lines)).split("\n") if lines else []


def indented(lines):
    return [re.sub("^((«¦)*)", r"\1  ", line) for line in lines]


@dataclass(frozen=True)
class Run:
    """One frame of a scene, or one launch of a kernel."""

    scalars: dict = field(default_factory=dict)
    extents: dict = field(default_factory=dict)  # by input: width, height and depth
    seed: int = 0  # of the data
    wildness: float = 0  # the share of its numbers that are NaNs, subnormals, extremes and the like
    given: dict = field(default_factory=dict, repr=False)  # arrays to use in place of random ones


@dataclass(frozen=True)
class Case:
    language: str  # the file's extension
    marked: str
    runs: tuple

    @functools.cached_property
    def source(self):
        return re.sub(r"\n\s*\n", "\n", re.sub("«[^¦]*¦|»", "", self.marked))

    @property
    def path(self):
        return f"case.{self.language}"

    @property
    def main_file(self):
        return self.source.split(FILE_HEADING)[0]

    def write_used_files(self):
        """In the current folder."""
        for section in self.source.split(FILE_HEADING)[1:]:
            name, text = section.split("\n", 1)
            Path(name).write_text(text)

    def __str__(self):
        return self.source + "".join(f"\n// {run}" for run in self.runs)


def parts(marked):
    """The start, end and simplest form of each part, the outer ones first."""
    found, begun = [], []
    for token in re.finditer("«([^¦]*)¦|»", marked):
        if token[0] == "»":
            start = begun.pop()
            found.append((start.start(), token.end(), start[1]))
        else:
            begun.append(token)
    return sorted(found)


def replacements(marked, start, end, simplest):
    inner = marked[marked.index("¦", start) + 1 : end - 1]
    alike = [inner[first:last] for first, last, form in parts(inner) if form == simplest]
    return [simplest, *sorted(alike, key=len, reverse=True)[:4]]


def drop_runs(case, differs):
    for index in reversed(range(len(case.runs))):
        smaller = replace(case, runs=case.runs[:index] + case.runs[index + 1 :])
        if smaller.runs and differs(smaller):
            case = smaller
    return case


def drop_parts(case, differs):
    """Works from the end, since a later part may be all that needs an earlier one."""
    for index in reversed(range(len(listed := parts(case.marked)))):
        start, end, simplest = listed[index]
        if not simplest and differs(smaller := replace(case, marked=case.marked[:start] + case.marked[end:])):
            case, listed = smaller, parts(smaller.marked)
    return case


def simplify_parts(case, differs):
    index = 0
    while index < len(listed := parts(case.marked)):
        start, end, simplest = listed[index]
        texts = replacements(case.marked, start, end, simplest) if simplest else ()
        smaller = (replace(case, marked=case.marked[:start] + text + case.marked[end:]) for text in texts)
        found = next(filter(differs, smaller), None)
        case, index = (found, index) if found else (case, index + 1)
    return case


def reduce(case, differs):
    """A case that still differs, and from which no one run or part can go."""
    before = None
    while case != before:
        before = case
        for step in drop_runs, drop_parts, simplify_parts:
            case = step(case, differs)
    return case
