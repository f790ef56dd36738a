"""Assembles CHIP-8: python3 assemble.py catch.s catch.ch8"""

import re
import sys
from pathlib import Path

START = 0x200
# X and Y are registers, and a run of N is a number or a label of that many hex digits.
FORMS = {
    "cls": "00E0", "ret": "00EE", "jp N": "1NNN", "call N": "2NNN", "se V N": "3XNN", "sne V N": "4XNN",
    "se V V": "5XY0", "ld V N": "6XNN", "add V N": "7XNN", "ld V V": "8XY0", "or V V": "8XY1", "and V V": "8XY2",
    "xor V V": "8XY3", "add V V": "8XY4", "sub V V": "8XY5", "shr V V": "8XY6", "subn V V": "8XY7", "shl V V": "8XYE",
    "sne V V": "9XY0", "ld i N": "ANNN", "jp V N": "BNNN", "rnd V N": "CXNN", "drw V V N": "DXYN", "skp V": "EX9E",
    "sknp V": "EXA1", "ld V dt": "FX07", "ld V k": "FX0A", "ld dt V": "FX15", "ld st V": "FX18", "add i V": "FX1E",
    "ld f V": "FX29", "ld b V": "FX33", "ld [i] V": "FX55", "ld V [i]": "FX65",
}  # fmt: skip


def encode(name: str, operands: list[str], labels: dict[str, int]) -> bytes:
    if name == "db":
        return bytes(int(word, 0) for word in operands)
    kinds = [
        "V" if re.fullmatch("v[0-9a-f]", word) else "N" if word in labels or word[0].isdigit() else word
        for word in operands
    ]
    digits, registers = FORMS[" ".join([name, *kinds])], iter("XY")
    for kind, word in zip(kinds, operands, strict=True):
        if kind == "V":
            digits = digits.replace(next(registers), word[1])
        elif kind == "N":
            width, number = digits.count("N"), labels.get(word) or int(word, 0)
            if number >= 16**width:
                raise ValueError(f"{word} is too large for {name}")
            digits = digits.replace("N" * width, f"{number:0{width}x}")
    return bytes.fromhex(digits)


def assemble(source: str) -> bytes:
    labels, statements, address = {}, [], START
    for line in source.lower().splitlines():
        words = line.partition(";")[0].replace(",", " ").split()
        if words and words[0].endswith(":"):
            labels[words.pop(0)[:-1]] = address
        if words:
            statements.append(words)
            address += len(words) - 1 if words[0] == "db" else 2
    return b"".join(encode(name, operands, labels) for name, *operands in statements)


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(assemble(Path(sys.argv[1]).read_text()))
