"""What pysilt needs of a framework, and how NumPy does it."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from .._view import CPU, Array, Device, View, in_elements, packed_strides, packed_view

Context = AbstractContextManager[object]


class Framework:
    """NumPy. The others override what they do differently."""

    name = "NumPy"
    is_mutable = True
    prepares_calls = False
    runs = True  # or else calls are only checked
    operator = ""  # the module that makes operations its operators

    def __init__(self, module: Any) -> None:
        self.module = self.xp = module  # the second has NumPy's functions

    def view(self, array: Array) -> View:
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError("a masked array's mask would be ignored; pass its .data, and use where")
        # NumPy's own DLPack export refuses read-only arrays, such as those of a mapped file.
        array = np.asarray(array)
        size = array.itemsize or 1
        strides = in_elements(array.strides, size)
        if strides is None or not (array.dtype.isnative and array.flags.aligned):
            array = array.astype(array.dtype.newbyteorder("="), order="C")
            strides = packed_strides(array.shape)
        return View(
            array, array.ctypes.data, _name_of(array.dtype), size, array.shape, strides, CPU
        )

    def allocate(self, shape: tuple[int, ...], dtype: str, like: View) -> View:
        array = np.empty(shape, dtype)
        return packed_view(array, array.ctypes.data, dtype, shape, like.device)

    def copy(self, array: Array) -> Array:
        """A packed copy with memory of its own."""
        return array.astype(array.dtype, order="C")

    def head(self, array: Array, count: int) -> Array:
        """The first rows, without holding on to more than twice their memory."""
        return array[:count] if 2 * count >= len(array) else self.copy(array[:count])

    def can_write(self, given: Array, view: View) -> bool:
        """Whether writing to the view changes the array that it was made from."""
        same = isinstance(given, np.ndarray) and given.ctypes.data == view.address
        return same and view.array.flags.writeable

    def note_write(self, array: Array) -> None:
        """Tells the framework that the library writes to an array."""

    def is_traced(self, array: Array) -> bool:
        """Whether the framework has to see what is done with it, to compile or differentiate."""
        return False

    def as_constant(self, array: Array) -> Array:
        """In a trace, a NumPy array as one of this framework's, if it has that custom."""
        return array

    def type_name(self, array: Array) -> str:
        return _name_of(array.dtype) if isinstance(array.dtype, np.dtype) else str(array.dtype)

    def index_type(self) -> str:
        return "int64"

    def astype(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype)

    def wide_types(self) -> Context:
        """Outside it, a framework may give 32 bits where 64 are asked for."""
        return nullcontext()

    def beside(self, numbers: Array, like: Array) -> Array:
        """A number or a NumPy array, on the device of `like`."""
        return np.asarray(numbers)

    def to_numpy(self, array: Array) -> np.ndarray[Any, Any]:
        return np.asarray(array)

    def rfftn(self, array: Array, threads: int) -> Array:
        return import_module("scipy.fft").rfftn(array, workers=threads)

    def on(self, device: Device) -> Context:
        """Makes a GPU the thread's current one for a while."""
        return nullcontext()

    def stream(self, device: Device) -> int:
        """The stream on which the framework now queues work for a GPU; 0 is the default one."""
        return 0

    def wait(self, device: Device) -> None:
        """Waits for the work on that stream."""

    def prepare_next_call(self) -> None:
        """If `prepares_calls`, this runs while the GPU works."""

    def release_memory(self) -> None:
        """Frees what has been prepared."""


@cache
def _name_of(dtype: np.dtype[Any]) -> str:
    """Cached, because NumPy takes microseconds to spell it."""
    return dtype.name
