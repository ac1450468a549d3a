"""Reads a DLPack capsule.

The capsule is borrowed, not consumed: its own destructor releases the array.
"""

from ctypes import (
    POINTER,
    PYFUNCTYPE,
    Structure,
    c_char_p,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint64,
    c_void_p,
    py_object,
    pythonapi,
)
from functools import cache
from math import prod

from ._view import CPU, Array, Device, View

# DLDeviceType: the CPU and pinned host memory, CUDA and its managed memory, and ROCm.
PLATFORMS = {1: "cpu", 3: "cpu", 11: "cpu", 2: "nvidia", 13: "nvidia", 10: "amd"}
FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
BOOL = 6


class Tensor(Structure):
    """DLTensor, with which a DLManagedTensor starts."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


# A prototype of its own, since other packages set the types of pythonapi's shared one.
_pointer_in = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))


@cache
def _device(device_type: int, number: int) -> Device:
    platform = PLATFORMS.get(device_type)
    if platform is None:
        raise TypeError(
            f"an array is on a device of DLPack type {device_type}; "
            "move it to the CPU, or to a CUDA or ROCm GPU"
        )
    return CPU if platform == "cpu" else Device(platform, number)


@cache
def _dtype(code: int, bits: int) -> str:
    return "bool" if code == BOOL else f"{FAMILIES.get(code, 'float')}{bits}"


def _strides(tensor: Tensor, shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    if not tensor.strides:
        return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))
    strides = tuple(tensor.strides[: len(shape)])
    if strides and max(strides) * itemsize >= 2**63:
        # Some releases of CuPy divide a negative stride in bytes as if it were unsigned.
        return tuple(c_int64(stride * itemsize).value // itemsize for stride in strides)
    return strides


def view_of(array: Array, capsule: object) -> View:
    tensor = Tensor.from_address(_pointer_in(capsule, b"dltensor"))
    address = (tensor.data or 0) + tensor.byte_offset
    shape, itemsize = tuple(tensor.shape[: tensor.ndim]), tensor.bits // 8
    strides = _strides(tensor, shape, itemsize)
    dtype, device = _dtype(tensor.code, tensor.bits), _device(tensor.device_type, tensor.device_id)
    return View(array, address, dtype, itemsize, shape, strides, device, capsule)
