"""An array's memory, whichever framework owns it, and its description for the library."""

from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple, TypeAlias

from . import _abi

# Of NumPy, PyTorch, CuPy or JAX. They share no type, and none of them is imported to name its own.
Array: TypeAlias = Any


class Device(NamedTuple):
    platform: str  # "cpu", "nvidia" or "amd"
    number: int = 0

    def __str__(self) -> str:
        return "the CPU" if self == CPU else f"{self.platform} GPU {self.number}"


CPU = Device("cpu")


@dataclass(slots=True)
class View:
    array: Array  # the caller's own, unless that had to be copied
    address: int
    dtype: str
    itemsize: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    device: Device
    capsule: object = None  # keeps the memory in place while the view lives

    def first(self) -> "View":
        """What lies at 0 along the first axis."""
        shape, strides = self.shape[1:], self.strides[1:]
        return View(None, self.address, self.dtype, self.itemsize, shape, strides, self.device)

    def repeats_elements(self) -> bool:
        """Whether it is broadcast along an axis."""
        if 0 not in self.strides or 0 in self.shape:
            return False
        return any(
            stride == 0 and length > 1
            for stride, length in zip(self.strides, self.shape, strict=True)
        )

    def may_overlap_itself(self) -> bool:
        reach = 0
        for stride, length in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if length > 1 and stride <= reach:
                return True
            reach += stride * (length - 1)
        return False

    def span(self) -> range:
        """The addresses from its lowest byte to its highest."""
        if 0 in self.shape:
            return range(0)
        ends = [(n - 1) * s * self.itemsize for n, s in zip(self.shape, self.strides, strict=True)]
        below, above = sum(end for end in ends if end < 0), sum(end for end in ends if end > 0)
        return range(self.address + below, self.address + above + self.itemsize)

    def describe(self, axes: int, dtype: str | None = None) -> _abi.Array:
        """The first `axes` are rows or samples; one further axis holds the components."""
        array = _copy_array(_layout(dtype or self.dtype, self.shape, self.strides, axes))
        if not self.repeats_elements() or array.components > _abi.MAX_COMPONENTS:
            array.data = self.address
            return array
        # The library reads strides of 0 as "packed", except in components that are given apart.
        components, step = array.components, array.component_stride * self.itemsize
        starts, strides = (self.address + c * step for c in range(components)), self.strides[:axes]
        separate = (_abi.Component * components)(*(_abi.Component(at, strides) for at in starts))
        return _abi.Array(None, array.type, components, separate=separate)


_copy_array = _abi.Array.from_buffer_copy


@lru_cache(maxsize=256)
def _layout(dtype: str, shape: tuple[int, ...], strides: tuple[int, ...], axes: int) -> bytes:
    """A description without its address, since ctypes copies one faster than it fills one."""
    components = shape[axes] if len(shape) > axes else 1
    step = strides[axes] if components > 1 else 1
    # Along an axis of at most one element, any stride will do but 0.
    leading = tuple(stride or 1 for stride in strides[:axes]) or (1,)
    return bytes(_abi.Array(None, _abi.TYPES[dtype], components, leading, step))


@lru_cache(maxsize=256)
def packed_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


@lru_cache(maxsize=256)
def in_elements(byte_strides: tuple[int, ...], itemsize: int) -> tuple[int, ...] | None:
    """None if a stride is no whole number of elements."""
    if any(stride % itemsize for stride in byte_strides):
        return None
    return tuple(stride // itemsize for stride in byte_strides)


def packed_view(
    array: Array, address: int, dtype: str, shape: tuple[int, ...], device: Device
) -> View:
    """Of a new array, whose layout is known without an export."""
    return View(array, address, dtype, array.itemsize, shape, packed_strides(shape), device)


def columns_of(rows: Array) -> int:
    """Of an array that is (N,) or (N, columns)."""
    return int(rows.shape[1]) if len(rows.shape) > 1 else 1
