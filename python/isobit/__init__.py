"""Data-parallel kernels that give the same bits, and the same first error, on every back end.

scene = isobit.Scene("grade.esn")
result = scene.run(photo=pixels, exposure=1.1)["result"]

kernels = isobit.load("grid.ssp")
kernels.saxpy(0.5, x, y)  # y is updated in place
"""

from isobit import _native
from isobit._native import (
    ArgumentError,
    Cancelled,
    CompileError,
    Error,
    OutOfMemoryError,
    RunError,
    Scene,
    __version__,
)

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from collections.abc import Callable
    from os import PathLike

__all__ = [
    "ArgumentError",
    "Cancelled",
    "CompileError",
    "Error",
    "Kernels",
    "OutOfMemoryError",
    "RunError",
    "Scene",
    "__version__",
    "load",
]


class Kernels:
    """The grid kernels of a .ssp file, each as a method of its name. `load` makes one.

    A kernel takes numbers for its scalars and arrays for its slices, and has finished when it returns.
    """

    __slots__ = ("__dict__", "__module")

    def __init__(self, module: _native.Module) -> None:
        self.__module = module
        vars(self).update(module.functions())

    def __repr__(self) -> str:
        return f"<isobit.Kernels: {', '.join(vars(self))}>"

    def cancel(self) -> None:
        """Makes the launch under way on another thread, if there is one, raise Cancelled."""
        self.__module.cancel()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., None]: ...


def load(
    path: "str | PathLike[str] | None" = None,
    *,
    source: str | None = None,
    backend: str | None = None,
    threads: int | None = None,
) -> Kernels:
    """Compiles the .ssp file at `path`, or the text `source`. `backend` and `threads` are the command line's."""
    return Kernels(_native.Module(path, source, backend, threads))
