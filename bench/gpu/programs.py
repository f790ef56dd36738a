"""Which of isobit's programs each row is, for all the ways of running them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpu.inputs import Tensors, torch
from gpu.suite import OTHERS, SUITE


@dataclass(frozen=True)
class Launch:
    path: Path
    kernel: str
    arguments: list[Any]
    output: int  # among the arguments
    clearing: str | None = None  # a kernel that takes the output first


def folder_of(name: str) -> Path:
    return SUITE.folder.with_name("algorithms" if name == "sort" else "programs" if name in OTHERS else "workloads")


def launch_of(name: str, given: Tensors) -> Launch | None:
    """None for a scene."""
    path = Path(__file__).with_name(f"{name}.ssp") if name == "matmul_fma" else SUITE.folder / "grid.ssp"
    if name == "saxpy":
        return Launch(path, name, [given["a"], given["x"], given["y"]], 2)
    if name == "partial":
        return Launch(path, name, [given["x"], given["x"].new_zeros(given["count"])], 1)
    if name.startswith("matmul"):
        return Launch(path, "matmul", [given["a"], given["b"], given["a"] * 0, len(given["a"])], 2)
    path = folder_of(name) / f"{name}.ssp"
    if name == "sparse":
        return Launch(path, name, [*given.values(), given["x"] * 0], 4)
    if name == "transpose":
        height, width = given["source"].shape
        result = given["source"].new_zeros(width * given["pitch"])
        return Launch(path, name, [given["source"], result, width, height], 1)
    if name == "density":
        bins = given["xs"].new_zeros(given["side"] ** 2).view(torch().uint32)
        return Launch(path, name, [given["xs"], given["ys"], bins, given["side"]], 2, "clear")
    return None


def scene_of(name: str) -> Path:
    return folder_of(name) / f"{name.partition('_')[0]}.esn"


def on_host(value: Any) -> Any:
    return value.cpu().numpy() if torch().is_tensor(value) else value
