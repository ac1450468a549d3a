"""Positions that are binned once for many deposits and gathers."""

import threading
import weakref
from ctypes import c_void_p

from . import _abi
from ._arguments import Accumulation, Reduce
from ._call import FLOATING, REALS, Call, Later, options_of
from ._dispatch import per_row, widened
from ._grid import Bounds, Cells, Shape, Words, bounds_for, grid_of, unit_of
from ._library import library
from ._rows import Rows, dimensions_of, reduction_options
from ._view import CPU, Array


def _particles(call: Call) -> _abi.Particles:
    particles = Rows(call, call.leader.shape[0], None, None, None).struct
    particles.positions = call.leader.describe(1)
    return particles


def _run(call: Call, function: str, *arguments: object, later: Later | None = None) -> None:
    # A plan keeps its stream for life, and a framework's may be destroyed before then. So it has
    # the default stream, and work that is queued on another is waited for.
    if call.device != CPU and call.framework.stream(call.device):
        call.framework.wait(call.device)
    call.run_on_device(function, *arguments, later=later)


class Plan:
    """A sorted copy of the positions, on their device. The keywords are those of `deposit`.

    Its memory is freed by `close`, at the end of a `with` block, or when it is collected.
    Threads may share a plan, and then take turns.
    """

    def __init__(
        self,
        positions: Array,
        *,
        cells: Cells,
        lower: Bounds,
        upper: Bounds,
        boundary: Words,
        shape: Shape = "linear",
        centering: Words = "node",
        threads: int | None = None,
    ) -> None:
        call = Call("positions", positions, REALS)
        dimensions = dimensions_of(call.leader)
        lower, upper = bounds_for(positions, lower, upper)
        self._unit = unit_of(positions)
        self._grid = grid_of(cells, dimensions, lower, upper, boundary, centering, shape)
        # Stands for the positions' framework and device, without holding on to their memory.
        # Its view is kept, since exporting an array is much of a call's time in Python.
        self._token = call.allocate((1,), "float32")
        self._count, self._dtype = call.leader.shape[0], call.leader.dtype
        self._lock = threading.Lock()
        self._handle = c_void_p()
        self._destroy = weakref.finalize(
            self, library().functions["silt_plan_destroy"], self._handle
        )
        options = options_of(threads)
        options.memory = _abi.MEMORIES["host" if call.device == CPU else "device"]
        _run(call, "silt_plan_create", self._grid.struct, _particles(call), options, self._handle)

    def _call(self) -> Call:
        if not self._destroy.alive:
            raise ValueError("the plan is closed; make a new one")
        return Call("the plan", self._token, None)

    def _per_row(self, weights: Array) -> Array:
        return per_row(weights, self._token.array, self._count)

    def update(self, positions: Array) -> None:
        """Bins new positions, of any number, in the plan's memory."""
        if (unit := unit_of(positions)) is not None and unit != self._unit:
            raise ValueError(f"positions are in {unit}, but the plan's were in {self._unit}")
        with self._lock:
            call = self._call()
            call.leader = call.read("positions", positions, REALS)
            dimensions_of(call.leader)
            _run(call, "silt_plan_update", self._handle, _particles(call))
            self._count, self._dtype = call.leader.shape[0], call.leader.dtype

    def deposit(
        self,
        values: Array | None = None,
        *,
        weights: Array | None = None,
        reduce: Reduce = "sum",
        where: Array | None = None,
        out: Array | None = None,
        per_volume: bool = False,
        accumulation: Accumulation = "reproducible",
        skip_invalid: bool = False,
    ) -> Array:
        """Gives the bits of `pysilt.deposit`. Rows are in the order that the positions came in."""
        options = reduction_options(reduce, accumulation, out, None, skip_invalid)
        options.per_volume = bool(per_volume)
        with self._lock:
            call = self._call()
            values = widened(values, reduce in ("min", "max"), where)
            rows = Rows(call, self._count, values, self._per_row(weights), where)
            result = rows.result(self._grid.samples, reduce, out, self._dtype)
            array = result.describe(len(self._grid.samples))
            later = Later(options, "silt_plan_wait", self._handle)
            _run(call, "silt_plan_deposit", self._handle, rows.struct, array, options, later=later)
            return result.array

    def gather(
        self,
        grid: Array,
        *,
        weights: Array | None = None,
        where: Array | None = None,
        per_volume: bool = False,
        gradient: bool = False,
        skip_invalid: bool = False,
    ) -> Array:
        """Gives the bits of `pysilt.gather`. Rows are in the order that the positions came in."""
        options = options_of(None, skip_invalid)
        options.per_volume = bool(per_volume)
        samples = self._grid.samples
        axes = len(samples)
        with self._lock:
            call = self._call()
            field = call.read("grid", grid, FLOATING)
            if field.shape[:axes] != samples or len(field.shape) > axes + 1 or 0 in field.shape:
                raise ValueError(
                    f"grid has shape {field.shape}, but the plan's grid has {samples} samples; "
                    "give it those axes, and at most one more for components"
                )
            rows = Rows(call, self._count, None, self._per_row(weights), where)
            options.gradient = bool(gradient)
            result = rows.gathered(field, axes, options)
            _run(call, "silt_plan_gather", self._handle, field.describe(axes), rows.struct, options)
            return result.array

    def close(self) -> None:
        with self._lock:
            self._destroy()

    def __enter__(self) -> "Plan":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
