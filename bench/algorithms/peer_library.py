"""NumPy's stable argsort and take, and SciPy's FFT and its conjugate gradients on a CSR matrix."""

import numpy as np
import scipy.fft
import scipy.sparse
import scipy.sparse.linalg

from harness.frames import THREADS, Array, Frame

VERSION = f"NumPy {np.__version__}, SciPy {scipy.__version__}"


def sort(pairs: Array) -> Frame:
    keys, out = np.ascontiguousarray(pairs["key"]), np.empty_like(pairs)
    return lambda: np.take(pairs, np.argsort(keys, kind="stable"), out=out, mode="clip")


def poisson(b: Array, tolerance: float) -> Frame:
    down, across = (scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side)) for side in b.shape)
    matrix = scipy.sparse.kronsum(across, down, "csr")
    residual = tolerance * float(np.linalg.norm(b))  # the relative bound has another name in older SciPy

    def frame() -> tuple[Array, Array]:
        iterations: list[None] = []
        x, _ = scipy.sparse.linalg.cg(matrix, b.ravel(), atol=residual, callback=lambda _: iterations.append(None))
        return x, np.array([len(iterations)], np.int32)

    return frame


def fft(signal: Array, points: int) -> Frame:
    numbers = signal.view(np.complex64).ravel()
    return lambda: scipy.fft.fft(numbers, points, workers=THREADS).view(np.float32)
