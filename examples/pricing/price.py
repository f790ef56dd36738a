"""Prices options by Monte Carlo, beside Black and Scholes's formula, and draws the paths in price.ppm.

Usage: price.py [PATHS]
"""

import math
import sys
from pathlib import Path
from statistics import NormalDist

import isobit

SPOT, INTEREST, VOLATILITY, YEARS = 100.0, 0.03, 0.25, 1.0
STRIKES = [80.0, 90.0, 100.0, 110.0, 120.0]


def black_scholes(strike: float) -> float:
    spread = VOLATILITY * math.sqrt(YEARS)
    d = (math.log(SPOT / strike) + INTEREST * YEARS) / spread + spread / 2
    return SPOT * NormalDist().cdf(d) - strike * math.exp(-INTEREST * YEARS) * NormalDist().cdf(d - spread)


scene = isobit.Scene(Path(__file__).with_name("options.esn"))
scene.set(strikes=STRIKES, spot=SPOT, interest=INTEREST, volatility=VOLATILITY, years=YEARS)
results = scene.run(paths=int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
prices, picture = results["prices"][0], results["picture"]

print("strike   formula  European     Asian")
for strike, european, asian in zip(STRIKES, prices["european"], prices["asian"], strict=True):
    print(f"{strike:6.0f}{black_scholes(strike):10.4f}{european:10.4f}{asian:10.4f}")

height, width, _ = picture.shape
Path("price.ppm").write_bytes(f"P6 {width} {height} 255\n".encode() + picture.tobytes())
