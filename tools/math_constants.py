"""Derives the constants of the math library and prints them as C.

    python3 tools/math_constants.py | clang-format-19 > src/ir/math/constants.c

Each polynomial is a weighted minimax fit, found by Lawson's reweighted least squares. Its coefficients are rounded
one at a time, lowest first, and the rest are fitted again, so that they absorb the rounding error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mpmath import mp  # type: ignore[import-untyped, import-not-found, unused-ignore]

Real = Any  # mpmath has no type hints
mp.prec = 400
SAMPLES = 200


@dataclass(frozen=True)
class Format:
    bits: int
    precision: int
    bias: int

    def round(self, value: Real, mode: str = "n") -> Real:
        return mp.mpf(value, prec=self.precision, rounding=mode)

    def split(self, value: Real, count: int, mode: str = "n") -> list[Real]:
        """Numbers of this format that add up to nearly `value`, largest first."""
        parts: list[Real] = []
        for _ in range(count):
            parts.append(self.round(value - sum(parts), mode))
        return parts


@dataclass(frozen=True)
class Fit:
    """function(x) ~ lead + x P(x), or P(x) with no lead. Pairs are for 32 and 64 bits."""

    name: str
    function: Callable[[Real], Real]
    lead: int | None
    interval: tuple[float, float]
    terms: tuple[int, int]
    unit: Callable[[Real], Real] = abs  # what the error is measured in, given the function's value
    wide_terms: tuple[int, int] = (0, 0)  # how many coefficients get a second word


def odd(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda square: function(mp.sqrt(square)) / mp.sqrt(square)


def even(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda square: function(mp.sqrt(square))


def last_place(value: Real) -> Real:
    return 1 if value < 1 else 2


MANTISSA = (-0.2929, 0.4143)
FITS = [
    Fit("exp", mp.exp, 1, (-0.3466, 0.3466), (5, 11), last_place),
    Fit("exp2", lambda x: 2**x, 1, (-0.5, 0.5), (5, 11), last_place),
    Fit("sinh", odd(mp.sinh), 1, (0, 0.3466**2), (2, 5)),
    Fit("cosh", even(mp.cosh), 1, (0, 0.3466**2), (3, 5)),
    Fit("tanh", odd(mp.tanh), 1, (0, 0.8125**2), (6, 13)),
    Fit("log", lambda x: mp.log1p(x) / x, 1, MANTISSA, (8, 20)),
    Fit("log2", lambda x: mp.log1p(x) / x / mp.ln2 - 1, None, MANTISSA, (9, 21), lambda value: value + 1),
    Fit("log2_wide", odd(lambda x: 2 * mp.atanh(x) / mp.ln2), None, (0, 0.1716**2), (5, 9), wide_terms=(1, 2)),
    Fit("sin", odd(mp.sin), 1, (0, 0.8**2), (3, 6)),
    Fit("cos", even(mp.cos), 1, (0, 0.8**2), (4, 7)),
    Fit("asin", odd(mp.asin), 1, (0, 0.5625**2), (5, 14)),
    Fit("atan", odd(mp.atan), 1, (0, 1), (8, 20)),
]


@dataclass
class Sample:
    powers: list[Real]  # what each coefficient is multiplied by here, in units of error
    rest: Real  # what the coefficients that are still free have to add up to
    weight: Real = 1


def take_samples(fit: Fit, count: int) -> list[Sample]:
    low, high = fit.interval
    first = 0 if fit.lead is None else 1
    samples = []
    for i in range(SAMPLES):
        x = low + (high - low) * (1 - mp.cospi((i + mp.mpf(0.5)) / SAMPLES)) / 2
        value = fit.function(x)
        unit = fit.unit(value)
        samples.append(Sample([x ** (first + k) / unit for k in range(count)], (value - (fit.lead or 0)) / unit))
    return samples


def refine(samples: list[Sample]) -> Real:
    """One least-squares fit, after which samples weigh more where it is bad. Returns its lowest coefficient."""
    columns = list(zip(*(sample.powers for sample in samples), strict=True))
    weighted = [[sample.weight * power for sample, power in zip(samples, column, strict=True)] for column in columns]
    rests = [sample.rest for sample in samples]
    normal = [[mp.fdot(row, column) for column in columns] for row in weighted]
    coefficients = list(mp.lu_solve(normal, [mp.fdot(row, rests) for row in weighted]))
    errors = [abs(mp.fdot(sample.powers, coefficients) - sample.rest) for sample in samples]
    worst = max(errors)
    for sample, error in zip(samples, errors, strict=True):
        sample.weight *= error / worst
    return coefficients[0]


def literals(values: list[Real]) -> str:
    parts = (float(value).hex().partition("p") for value in values)
    return ", ".join(f"{digits.rstrip('0').rstrip('.')}p{exponent}" for digits, _, exponent in parts)


def polynomial(fit: Fit, form: Format) -> str:
    count, wide = fit.terms[form.bits == 64], fit.wide_terms[form.bits == 64]
    samples = take_samples(fit, count)
    for _ in range(30):
        refine(samples)
    terms, lows = [], []
    for k in range(count):
        refine(samples)
        words = form.split(refine(samples), 2 if k < wide else 1)
        terms.append(words[0])
        lows += words[1:]
        for sample in samples:
            sample.rest -= sum(words) * sample.powers.pop(0)
    error = float(max(abs(sample.rest) for sample in samples) * 2**form.precision)
    second_words = f", .wide_count = {wide}, .lows = {{{literals(lows)}}}" if wide else ""
    return (
        f"// off by at most {error:.2g} * 2^-{form.precision}\n"
        f".{fit.name} = {{.count = {count}, .terms = {{{literals(terms)}}}{second_words}}},"
    )


def two_over_pi(form: Format) -> list[str]:
    """A zero word, then enough words of the fraction for a window of three at the largest exponent."""
    count = (form.bias + 1) // form.bits + 4
    with mp.workprec(count * form.bits + 64):
        words = [int(mp.ldexp(2 / mp.pi, k * form.bits)) % 2**form.bits for k in range(count)]
    return [f"{{.i = (int{form.bits}_t)0x{word:0{form.bits // 4}x}}}" for word in words]


def print_format(form: Format) -> None:
    words = two_over_pi(form)
    print(f"\nstatic const ir_scalar two_over_pi_{form.bits}[] = {{{', '.join(words)},}};")
    print(f"\nconst math_format math_f{form.bits} = {{")
    print(f".real = IR_F{form.bits}, .integer = IR_I{form.bits}, .width = {form.bits},")
    print(f".fraction_bits = {form.precision - 1}, .bias = {form.bias},")
    print(f".ln2 = {{{literals(form.split(mp.ln2, 2))}}},")
    print(f".half_pi = {{{literals(form.split(mp.pi / 2, 2))}}},")
    print(f".half_pi_down = {{{literals(form.split(mp.pi / 2, 3, 'd'))}}},")
    print(f".two_over_pi = two_over_pi_{form.bits}, .two_over_pi_length = {len(words)},")
    for fit in FITS:
        print(polynomial(fit, form))
    print("};")


if __name__ == "__main__":
    print("// constants.c: the two formats. Made by tools/math_constants.py; change that, not this.")
    print('#include "ir/math/format.h"')
    print_format(Format(bits=32, precision=24, bias=127))
    print_format(Format(bits=64, precision=53, bias=1023))
