"""What differs between NumPy, PyTorch, CuPy and JAX: memory, allocation, devices and streams."""

import sys
from importlib import import_module, util

import numpy as np

from .._dlpack import PLATFORMS
from .._view import Array
from .base import Framework
from .cupy import CuPy
from .jax import Jax
from .lent import Lent
from .torch import Torch

NUMPY = Framework(np)
_KINDS = {"cupy": ("ndarray", CuPy), "torch": ("Tensor", Torch), "jax": ("Array", Jax)}
_by_module: dict[str, Framework] = {}
_by_type: dict[type, Framework] = {np.ndarray: NUMPY, type(None): NUMPY}


def framework_named(name: str) -> Framework:
    return _by_module.get(name) or _by_module.setdefault(name, _KINDS[name][1](import_module(name)))


def framework_of(array: Array) -> Framework:
    """Whatever is not of the other three is left to numpy.asarray."""
    if known := _by_type.get(type(array)):
        return known
    if isinstance(array, Lent):
        return array.lender
    for name, (array_type, _) in _KINDS.items():
        module = sys.modules.get(name)  # one that was never imported has made no array
        if module and isinstance(array, getattr(module, array_type)):
            known = _by_type[type(array)] = framework_named(name)
            return known
    return NUMPY


def adopted(array: Array) -> Array:
    """Another library's array as one of NumPy or, on a GPU, of a framework that is installed."""
    if type(array) in _by_type or not hasattr(array, "__dlpack__"):
        return array
    if isinstance(array, np.ndarray) or framework_of(array) is not NUMPY:
        return array
    try:
        if PLATFORMS.get(array.__dlpack_device__()[0]) == "cpu":
            return np.from_dlpack(array)
    except (BufferError, TypeError):  # DLPack cannot hold it, as with Arrow's packed booleans
        return np.asarray(array)
    for name in sorted(_KINDS, key=lambda name: name not in sys.modules):
        if name in sys.modules or util.find_spec(name):
            return framework_named(name).xp.from_dlpack(array)
    raise TypeError("an array is not on the CPU; install CuPy, PyTorch or JAX to hold the result")


def frameworks_in_use() -> list[Framework]:
    return list(_by_module.values())
