"""Which of isobit's programs each row is, for all the ways of running them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpu.inputs import Tensors
from gpu.suite import SUITE


@dataclass(frozen=True)
class Launch:
    path: Path
    kernel: str
    arguments: list[Any]
    output: int  # among the arguments


def launch_of(name: str, given: Tensors) -> Launch | None:
    """None for a scene."""
    path = Path(__file__).with_name(f"{name}.ssp") if name == "matmul_fma" else SUITE.folder / "grid.ssp"
    if name == "saxpy":
        return Launch(path, name, [given["a"], given["x"], given["y"]], 2)
    if name == "partial":
        return Launch(path, name, [given["x"], given["x"].new_zeros(given["count"])], 1)
    if name.startswith("matmul"):
        return Launch(path, "matmul", [given["a"], given["b"], given["a"] * 0, len(given["a"])], 2)
    return None


def scene_of(name: str) -> Path:
    folder = SUITE.folder.with_name("algorithms") if name == "sort" else SUITE.folder
    return folder / f"{name.partition('_')[0]}.esn"


def on_host(value: Any) -> Any:
    return value if isinstance(value, int | float) else value.cpu().numpy()
