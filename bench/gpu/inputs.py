"""The workloads' inputs, made on the device. Each takes the suite's Random, and seeds PyTorch from it."""

import importlib
from typing import Any

from harness.native import output_of
from harness.suite import Random

Tensors = dict[str, Any]


def device_name() -> str:
    return output_of("nvidia-smi", "--query-gpu=name", "--format=csv,noheader", "--id=0")


def torch() -> Any:
    """Only a peer's process has it."""
    return importlib.import_module("torch")


def uniform(random: Random, *shape: int, low: float = 0, high: float = 1) -> Any:
    torch().manual_seed(int(random.generator.integers(1 << 30)))
    return torch().rand(shape, device="cuda") * (high - low) + low


def peaked(random: Random, *shape: int) -> Any:
    return (uniform(random, *shape) + uniform(random, *shape)) * 0.5


def saxpy(random: Random, count: int) -> Tensors:
    return {"a": 0.5, "x": uniform(random, count), "y": uniform(random, count)}


def partial(random: Random, values: int, sums: int) -> Tensors:
    return {"x": uniform(random, values), "count": sums}


def matmul(random: Random, side: int) -> Tensors:
    return {"a": uniform(random, side, side), "b": uniform(random, side, side)}


def colour_photo(random: Random, height: int, width: int) -> Tensors:
    return {"photo": uniform(random, height, width, 4)}


def gray_photo(random: Random, height: int, width: int) -> Tensors:
    return {"photo": uniform(random, height, width)}


def jacobi(random: Random, height: int, width: int) -> Tensors:
    return {"guess": uniform(random, height, width), "load": uniform(random, height, width)}


def life(random: Random, height: int, width: int) -> Tensors:
    return {"start": (uniform(random, height, width) < 0.3).int()}


def extent(_: Random, height: int, width: int) -> Tensors:
    return {"height": height, "width": width}


def nbody(random: Random, count: int) -> Tensors:
    return {"bodies": uniform(random, count, 4)}


def options(random: Random, count: int) -> Tensors:
    return {
        "spot": uniform(random, count, low=5, high=30),
        "strike": uniform(random, count, low=1, high=100),
        "years": uniform(random, count, low=0.25, high=10),
    }


def swarm(random: Random, places: Any, side: int) -> Tensors:
    return {
        "particles": torch().cat([places, uniform(random, len(places), 2)], 1),
        "canvas": uniform(random, side, side),
    }


def splat(random: Random, count: int, side: int) -> Tensors:
    return swarm(random, peaked(random, count, 2).clamp(max=0.9999), side)


def splat_uniform(random: Random, count: int, side: int) -> Tensors:
    return swarm(random, uniform(random, count, 2), side)


def splat_sorted(random: Random, count: int, side: int) -> Tensors:
    places = uniform(random, count, 2)
    cells = (places * side).long()
    return swarm(random, places[(cells[:, 1] * side + cells[:, 0]).argsort(stable=True)], side)


def splat_skewed(random: Random, count: int, side: int) -> Tensors:
    """At the full size, one cell takes a fiftieth of the pairs."""
    return swarm(random, uniform(random, count, 2) ** 4, side)


def splat_one_cell(random: Random, count: int, side: int) -> Tensors:
    return swarm(random, uniform(random, count, 2, low=0.5, high=0.5), side)


def histogram(random: Random, count: int) -> Tensors:
    return {"values": peaked(random, count).clamp(max=0.9999)}


def compact(random: Random, count: int) -> Tensors:
    return {"values": uniform(random, count)}


def fft(random: Random, count: int) -> Tensors:
    angle = torch().arange(128, dtype=torch().float64, device="cuda") * (-torch().pi / 128)
    return {"signal": uniform(random, count, 2), "twiddles": torch().stack([angle.cos(), angle.sin()], -1).float()}


def sort(random: Random, count: int) -> Tensors:
    torch().manual_seed(int(random.generator.integers(1 << 30)))
    return {"pairs": torch().randint(-(1 << 31), (1 << 31) - 1, (count, 2), dtype=torch().int32, device="cuda")}


def heat(random: Random, depth: int, height: int, width: int) -> Tensors:
    return {"start": uniform(random, depth, height, width)}


def rows_and_columns(height: int, width: int) -> Any:
    return torch().meshgrid(*(torch().arange(side, device="cuda") for side in (height, width)), indexing="ij")


def lattice(random: Random, height: int, width: int) -> Tensors:
    weights = torch().tensor([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4, device="cuda")
    y, x = rows_and_columns(height, width)
    walls = (x % 61 - 20) ** 2 + (y % 53 - 20) ** 2 < 100
    return {"start": uniform(random, height, width, 9, low=0.95, high=1.05) * weights, "walls": walls.byte()}


def fluid(random: Random, height: int, width: int) -> Tensors:
    y, x = (place / 23 for place in rows_and_columns(height, width))
    eddies = 6 * torch().stack([x.sin() * y.cos(), -x.cos() * y.sin()], -1)
    return {"velocity": eddies + uniform(random, height, width, 2, high=0.25), "dye": uniform(random, height, width)}


def kmeans(random: Random, count: int) -> Tensors:
    return {"points": peaked(random, count, 3), "centres": peaked(random, 24, 3)}


def sparse(random: Random, rows: int) -> Tensors:
    lengths = uniform(random, rows, low=4, high=29).long()
    own_row = torch().repeat_interleave(lengths)
    offsets = uniform(random, len(own_row), low=-2000, high=2001).long()
    return {
        "starts": torch().cat([lengths.new_zeros(1), lengths.cumsum(0)]).int(),
        "columns": ((own_row + offsets) % rows).int(),
        "values": uniform(random, len(own_row)).double() / 3,
        "x": uniform(random, rows).double() / 3,
    }


def edges(random: Random, height: int, width: int) -> Tensors:
    return {"photo": uniform(random, height, width, 3, high=256).byte()}


def transpose(random: Random, height: int, width: int) -> Tensors:
    return {"source": uniform(random, height, width), "pitch": (height + 31) // 32 * 32}


def density(random: Random, count: int) -> Tensors:
    return {name: peaked(random, count) * 1.125 - 0.0625 for name in ("xs", "ys")} | {"side": 64}
