"""What the peers share: a program takes its inputs in order, and each of its frames is waited for."""

from collections.abc import Callable
from typing import Any

import torch

from gpu.suite import SUITE
from harness.frames import Frame

Builder = Callable[..., Frame]
SAME_PROGRAMS = {"matmul_fma": "matmul"} | {name: "splat" for name in SUITE.programs if name.startswith("splat_")}


def finish_each_frame(build: Builder, put: Callable[[Any], Any], wait: Callable[[Any], object]) -> Builder:
    def prepare(**given: Any) -> Frame:
        torch.cuda.synchronize()
        queue = build(*(put(value) if torch.is_tensor(value) else value for value in given.values()))

        def frame() -> object:
            wait(result := queue())
            return result

        return frame

    return prepare


def offer(
    peer: dict[str, Any], put: Callable[[Any], Any], wait: Callable[[Any], object], variants: bool = False
) -> None:
    """Turns a module's builders of queued frames into its programs. `put` gives it a tensor in its own form."""
    peer |= {name: finish_each_frame(peer[name], put, wait) for name in SUITE.programs if name in peer}
    if variants:
        peer |= {variant: peer[name] for variant, name in SAME_PROGRAMS.items()}
