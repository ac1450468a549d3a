"""Arrays that stay on the disk until a part of them is asked for."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import reading

Array = NDArray[Any]
Box = tuple[slice, ...]
SLAB_SAMPLES = 1 << 19


@dataclass(frozen=True)
class Stored:
    """`read` takes a box whose slices all have a start and a stop."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[Box], Array]

    def whole(self) -> Array:
        return self.read(whole_box(self.shape))

    def slabs(self) -> Iterator[Array]:
        return map(self.read, slab_boxes(self.shape))

    def mapped(self, function: Callable[[Array], Array]) -> "Stored":
        dtype = function(np.zeros(1, self.dtype)).dtype
        return Stored(self.shape, dtype, lambda box: function(self.read(box)))


def whole_box(shape: tuple[int, ...]) -> Box:
    return tuple(slice(0, count) for count in shape)


def box_shape(box: Box) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in box)


def replaced(box: Box, axis: int, start: int, stop: int) -> Box:
    return (*box[:axis], slice(start, stop), *box[axis + 1 :])


def split_box(box: Box, axis: int = 0) -> Iterator[Box]:
    """Cuts a box along one axis into slabs that are small, or else one sample thick."""
    shape = box_shape(box)
    thickness = max(1, SLAB_SAMPLES // math.prod(shape[:axis] + shape[axis + 1 :]))
    for start in range(box[axis].start, box[axis].stop, thickness):
        yield replaced(box, axis, start, min(start + thickness, box[axis].stop))


def slab_boxes(shape: tuple[int, ...]) -> Iterator[Box]:
    return split_box(whole_box(shape))


def along(values: Array, axis: int, dimensions: int) -> Array:
    """Shapes a row to broadcast along one axis."""
    return values.reshape([-1 if other == axis else 1 for other in range(dimensions)])


def widened(values: Array) -> Array:
    """Squares and sums of SI values leave float32's range easily."""
    return values.astype(np.result_type(values, np.float64), copy=False)


def from_dataset(dataset: Any) -> Stored:
    file = dataset.file.filename

    def read(box: Box) -> Array:
        with reading(file):
            return np.asarray(dataset[box])

    return Stored(dataset.shape, dataset.dtype, read)


def constant(value: Any, shape: tuple[int, ...]) -> Stored:
    return Stored(shape, np.asarray(value).dtype, lambda box: np.full(box_shape(box), value))


def in_memory(values: Array) -> Stored:
    return Stored(values.shape, values.dtype, lambda box: values[box])


def joined(real: Stored, imaginary: Stored) -> Stored:
    dtype = np.result_type(real.dtype, np.complex64)

    def read(box: Box) -> Array:
        values = real.read(box).astype(dtype)
        values.imag = imaginary.read(box)
        return values

    return Stored(real.shape, dtype, read)


def stacked(parts: list[Stored]) -> Stored:
    """The parts become a last axis."""

    def read(box: Box) -> Array:
        return np.stack([part.read(box[:-1]) for part in parts[box[-1]]], axis=-1)

    return Stored((*parts[0].shape, len(parts)), parts[0].dtype, read)
