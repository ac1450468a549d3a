"""JAX."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from math import prod
from typing import Any

import numpy as np

from .._dlpack import view_of
from .._view import CPU, Array, View
from .base import Context, Framework

# Beside the time that a larger result takes to compute, that of allocating it does not show.
LARGEST_SPARE_BYTES = 2**29

Allocator = Callable[[], Array]


class Jax(Framework):
    """JAX hides its streams, so the default one waits for each array. Only new ones are written."""

    name = "JAX"
    is_mutable = False
    prepares_calls = True
    operator = "._jax_operator"

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self.xp = module.numpy
        self._tracer = module.core.Tracer
        self._latest: Allocator | None = None
        self._repeated: Allocator | None = None
        self._spares: dict[Allocator, View] = {}  # at most one; pop is atomic

    def is_traced(self, array: Array) -> bool:
        return isinstance(array, self._tracer)

    def view(self, array: Array) -> View:
        view = view_of(array, array.__dlpack__(stream=_default_stream(_device_of(array))))
        if view.device == CPU:
            array.block_until_ready()
        return view

    def allocate(self, shape: tuple[int, ...], dtype: str, like: View) -> View:
        allocate = _allocator(self, shape, dtype, _device_of(like.array))
        if spare := self._spares.pop(allocate, None):
            return spare
        self._spares = {}
        view = self.view(allocate())
        repeats = allocate is self._latest and prod(shape) * view.itemsize <= LARGEST_SPARE_BYTES
        self._latest, self._repeated = allocate, allocate if repeats else None
        return view

    def prepare_next_call(self) -> None:
        """Allocating takes JAX as long as all the rest of a call, so a loop gets a spare result."""
        if allocate := self._repeated:
            with suppress(RuntimeError):  # out of memory, which must not cost this call its result
                self._spares = {allocate: self.view(allocate())}

    def release_memory(self) -> None:
        self._spares, self._latest = {}, None

    def copy(self, array: Array) -> Array:
        with self.wide_types():
            # The copy of an uncommitted array would go to the default device instead of its own.
            committed = self.module.device_put(array, _device_of(array))
            return self.module.numpy.array(committed, copy=True)

    def head(self, array: Array, count: int) -> Array:
        with self.wide_types():
            return array[:count]

    def as_constant(self, array: Array) -> Array:
        return self.xp.asarray(array) if isinstance(array, np.ndarray) else array

    def index_type(self) -> str:
        return str(self.module.dtypes.canonicalize_dtype("int64"))

    def beside(self, numbers: Array, like: Array) -> Array:
        if self.is_traced(like):
            return self.xp.asarray(numbers)
        return self.module.device_put(numbers, _device_of(like))

    def rfftn(self, array: Array, threads: int) -> Array:
        return self.xp.fft.rfftn(array)

    def wide_types(self) -> Context:
        jax = self.module
        home = jax if hasattr(jax, "enable_x64") else import_module("jax.experimental")
        context: Context = home.enable_x64(True)
        return context


def _device_of(array: Array) -> Any:
    """Any one: DLPack refuses an array that has several."""
    return next(iter(array.sharding.device_set))


@cache
def _default_stream(device: Any) -> int | None:
    """As DLPack numbers it."""
    if device.platform != "gpu":
        return None
    return 0 if "rocm" in device.client.platform_version else 1


@lru_cache(maxsize=256)
def _allocator(framework: Jax, shape: tuple[int, ...], dtype: str, device: object) -> Any:
    """Compiled ahead, since jax.numpy.empty takes longer than all the rest of a call."""
    jax = framework.module
    place = jax.sharding.SingleDeviceSharding(device)
    with framework.wide_types():
        return jax.jit(lambda: jax.numpy.empty(shape, dtype), out_shardings=place).lower().compile()
