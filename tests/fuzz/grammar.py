"""Typed expressions from tables of templates, for both languages. $Name stands for an expression of that type."""

import re
from dataclasses import dataclass, replace

from case import mark

WIDTHS = 4, 8, 16, 32, 64, 128, 256


def table(**rows):
    return {name: [text.strip() for text in re.split(r"\s{2,}|\n", row.strip())] for name, row in rows.items()}


def merged(*tables):
    return {name: [text for each in tables for text in each.get(name, [])] for other in tables for name in other}


def for_each(types, row, **words):
    """The same templates for several types: $T is the type itself, and @word what `words` gives for it."""
    rows = {}
    for index, name in enumerate(types):
        rows[name] = re.sub(
            r"@(\w+)", lambda word, index=index: words[word[1]][index], re.sub(r"\$T\b", f"${name}", row)
        )
    return table(**rows)


def length(rng):
    """Mostly close to a multiple of a vector's width."""
    close = rng.choice(WIDTHS) * rng.choice([1, 1, 2, 3]) + rng.randint(-1, 1)
    return rng.choices([close, rng.randint(1, 70), rng.randint(1, 3), 0, rng.randint(300, 9000)], [10, 8, 2, 1, 3])[0]


def sides(rng, axes, is_large):
    """Width, height and depth. Large is just over the 65,536 elements at which plans change."""
    if axes == 1:
        return (65537 + rng.randint(0, 9000) if is_large else length(rng)), 1, 1
    depth = rng.choice([1, 2, 3, 5, 8, 9, 13, 21]) if axes == 3 else 1
    if not is_large:
        return (
            min(length(rng), 300 if depth < 8 else 70),
            rng.choices([rng.randint(1, 9), rng.randint(10, 40), 0], [20, 12, 1])[0],
            depth,
        )
    widths = [rng.randint(8, 70), rng.randint(71, 600), 256, rng.randint(3000, 16384), rng.randint(1, 7), 16385]
    width = rng.choices(widths, [4, 8, 2, 3, 1, 1] if depth < 8 else [8, 8, 2, 0, 1, 0])[0]
    return width, 65536 // (width * depth) + rng.randint(1, 3), depth


@dataclass(frozen=True)
class Scope:
    """What an expression may use. `rules` never fail on tame data, or seldom; `risks` may well."""

    rng: object
    rules: dict
    risks: dict
    leaves: dict  # templates too, such as reads
    constants: dict  # the first of each type is its simplest form
    daring: float
    names: object  # a counter
    has_loops: bool = True

    def fresh(self):
        return f"v{next(self.names)}"

    def knowing(self, *pairs):
        """With more leaves, each a text and its type."""
        return replace(self, leaves=merged(self.leaves, *({type: [text]} for text, type in pairs)))

    def fill(self, template, depth):
        return re.sub(r"\$(\w+)", lambda name: self.expression(name[1], depth), template)

    def compound(self, type, depth):
        """An expression that binds names, which no template can."""
        return None

    def choose(self, type, depth):
        rng, leaves = self.rng, self.leaves.get(type)
        if depth < -1 or type not in self.rules or rng.random() < (0.06 if depth > 0 else 0.15):
            return rng.choice(self.constants[type])
        if leaves and (depth <= 0 or rng.random() < 0.2):
            return self.fill(leaves[-1 - int(len(leaves) * rng.random() ** 1.5)], min(depth, 1) - 1)
        if depth > 0 and rng.random() < 0.22 and (text := self.compound(type, depth - 1)):
            return text
        is_risky = type in self.risks and rng.random() < self.daring
        return self.fill(rng.choice((self.risks if is_risky else self.rules)[type]), depth - 1)

    def expression(self, type, depth):
        return mark(self.constants[type][0], self.choose(type, depth))
