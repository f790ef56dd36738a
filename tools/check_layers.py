"""Checks that includes between folders go one way: each folder uses only itself and the layers before its own."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "portable", "base", "ir", "analysis", "passes", "grid", "field", "plan", "lower", "backend", "runtime", "scene",
    "script", "export", "api"
]  # fmt: skip
PUBLIC_HEADER = "isobit.h"
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
ROOT = Path(__file__).resolve().parent.parent


def objection(user: Path, header: Path) -> str | None:
    """Why `user` may not include `header`. Both are inside the repository and relative to its root."""
    user_layer = user.parts[1] if user.parts[0] == "src" else user.parts[0]
    header_layer = header.parts[1] if header.parts[0] == "src" else header.parts[0]
    if user_layer == header_layer:
        is_sibling = user_layer == "backend" and len(header.parts) > 3 and header.parts[2] != user.parts[2]
        return "one back end may not use another" if is_sibling and header.parts[2] != "interp" else None
    if header.name == PUBLIC_HEADER:
        return f"{user_layer} comes before the public header" if user_layer in LAYERS[:-1] else None
    if user_layer not in LAYERS:
        return f"{user_layer} is not a layer of the library, so it may use only {PUBLIC_HEADER}"
    if header_layer not in LAYERS[: LAYERS.index(user_layer)]:
        return f"{header_layer} does not come before {user_layer}"
    return None


def find_header(user: Path, name: str) -> Path | None:
    """The file that the compiler would find, unless it is the system's."""
    places = (folder / name for folder in (user.parent, ROOT / "src", ROOT / "include"))
    return next((place.resolve() for place in places if place.is_file()), None)


def faults(user: Path) -> Iterator[str]:
    for number, line in enumerate(user.read_text(encoding="utf-8").splitlines(), 1):
        include = INCLUDE.match(line)
        header = find_header(user, include[1]) if include else None
        if header and (reason := objection(user.relative_to(ROOT), header.relative_to(ROOT))):
            yield f"{user.relative_to(ROOT)}:{number}: {reason}: {line.strip()}"


def main() -> int:
    files = sorted(file for folder in ("src", "include", "python") for file in (ROOT / folder).rglob("*.[ch]"))
    found = [fault for file in files for fault in faults(file)]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
