"""Results that stay on the GPU."""

from typing import Any

import numpy as np

CUDA = 2  # DLPack's numbers
CUDA_DEVICES = (CUDA, 13)
TYPE_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}


class DeviceArray:
    """A result on the first CUDA device, complete for every stream.

    `torch.from_dlpack`, `cupy.from_dlpack` and `jax.dlpack.from_dlpack` share its memory. `numpy.asarray` copies it.
    """

    __slots__ = ("_field", "dtype", "shape")

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], field: Any) -> None:
        self.shape = shape
        self.dtype = dtype
        self._field = field

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("an array on a GPU reaches the host only as a copy")
        return np.array(np.ndarray(self.shape, self.dtype, self._field), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, 0

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if self.dtype.kind not in TYPE_CODES:
            raise BufferError("DLPack has no records; use __cuda_array_interface__ or numpy.asarray()")
        if copy or dl_device not in (None, (CUDA, 0)):
            raise BufferError("it can only be shared where it is; numpy.asarray() copies it to the host")
        is_versioned = max_version is not None and max_version[0] >= 1
        return self._field.capsule(self.shape, TYPE_CODES[self.dtype.kind], self.dtype.itemsize * 8, is_versioned)

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        form = {"shape": self.shape, "typestr": self.dtype.str, "descr": self.dtype.descr}
        return {**form, "data": self._field.locate(), "version": 3}
