"""Particle deposition, histograms and reductions: the Python binding of libsilt.

NumPy arrays run on the CPU. PyTorch, CuPy and JAX arrays run where they lie, without a copy, and
the result is of the same kind.
"""

from typing import TYPE_CHECKING

from . import _library
from ._deposit import deposit, gather
from ._errors import (
    ArgumentError,
    DeviceError,
    Error,
    InvalidRowError,
    OutOfMemoryError,
    ResultOverflowError,
)
from ._histogram import histogram
from ._index import accumulate, compact
from ._library import gpu_platform, gpus
from ._plan import Plan
from ._scratch import release_memory
from ._spectrum import PowerSpectrum, power_spectrum

__all__ = [
    "ArgumentError",
    "DeviceError",
    "Error",
    "InvalidRowError",
    "OutOfMemoryError",
    "Plan",
    "PowerSpectrum",
    "ResultOverflowError",
    "accumulate",
    "compact",
    "deposit",
    "gather",
    "gpu_platform",
    "gpus",
    "histogram",
    "power_spectrum",
    "release_memory",
]

__version__: str

if not TYPE_CHECKING:  # a checker would take it to mean that every name exists

    def __getattr__(name: str) -> str:
        if name == "__version__":
            return _library.library().version
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
