"""Tuned libraries: NumPy's BLAS sgemm, scipy.fft and scipy.signal.lfilter."""

import numpy as np
import scipy.fft
import scipy.signal

from harness.frames import THREADS, Array, Frame, empty

VERSION = f"NumPy {np.__version__}, SciPy {scipy.__version__}"


def matmul(a: Array, b: Array) -> Frame:
    c = empty(a.shape)
    return lambda: np.matmul(a, b, out=c)


def fft(signal: Array, twiddles: Array) -> Frame:
    lines = signal.view(np.complex64).reshape(-1, 256)
    return lambda: scipy.fft.fft(lines, workers=THREADS).view(np.float32)


def lowpass(sound: Array) -> Frame:
    forward, back = np.array([0.1], np.float32), np.array([1, -0.9], np.float32)
    return lambda: scipy.signal.lfilter(forward, back, sound)
