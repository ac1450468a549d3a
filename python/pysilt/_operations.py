"""Deposit, gather and accumulate as they run at once, with their keywords apart from the arrays."""

from dataclasses import dataclass
from typing import NamedTuple

from . import _abi
from ._arguments import Accumulation, Reduce, integer
from ._call import FLOATING, INTEGERS, REALS, Call, options_of
from ._grid import Bounds, Cells, Grid, Shape, Words, geometry_of, grid_of, grid_of_samples
from ._rows import MASKS, VALUES, WEIGHTS, Rows, check_rows, dimensions_of, reduction_options
from ._view import Array, View

INDICES = (*INTEGERS, "uint64")


class Operands(NamedTuple):
    """Any may be None. A sum is linear in the source and in the weights."""

    source: Array  # the values, or a gather's grid
    places: Array  # positions, or an index
    weights: Array = None
    where: Array = None
    radius: Array = None


@dataclass(slots=True)
class Transfer:
    """A deposit or a gather. Each is the other's adjoint."""

    gathers: bool
    cells: Cells  # a gather takes them from its grid
    lower: Bounds
    upper: Bounds
    boundary: Words
    centering: Words
    shape: Shape
    per_volume: bool = False
    skip_invalid: bool = False
    threads: int | None = None
    reduce: Reduce = "sum"
    accumulation: Accumulation = "reproducible"
    derivative: tuple[int, ...] = (0, 0, 0)
    gradient: bool = False  # of a gather

    def run(self, arrays: Operands, out: Array = None) -> Array:
        call = Call("positions", arrays.places, REALS)
        return self._gather(call, arrays) if self.gathers else self._deposit(call, arrays, out)

    def grid_with(self, samples: tuple[int, ...]) -> Grid:
        frame = self.lower, self.upper, self.boundary, self.centering, self.shape
        return grid_of_samples(geometry_of(len(samples), *frame), samples)

    def _deposit(self, call: Call, arrays: Operands, out: Array) -> Array:
        frame = self.lower, self.upper, self.boundary, self.centering, self.shape
        grid = grid_of(self.cells, dimensions_of(call.leader), *frame)
        options = reduction_options(
            self.reduce, self.accumulation, out, self.threads, self.skip_invalid
        )
        rows = self._rows(call, arrays.source, arrays, options)
        if (arrays.radius is None) == (grid.struct.shape > _abi.SHAPES["es"]):
            raise ValueError(
                "radius goes with the shape {'kernel': 'wendland_c2'} or {'kernel': "
                "'cubic_spline'}; give both or neither"
            )
        if arrays.radius is not None:
            radii = call.read("radius", arrays.radius, (*REALS, *INTEGERS))
            check_rows("radius", radii, rows.struct.count)
            rows.struct.radii = radii.describe(1)
        result = rows.result(grid.samples, self.reduce, out, call.leader.dtype)
        array = result.describe(len(grid.samples))
        call.run("silt_deposit", grid.struct, rows.struct, array, options=options)
        return result.array

    def _gather(self, call: Call, arrays: Operands) -> Array:
        axes, field = dimensions_of(call.leader), call.read("grid", arrays.source, FLOATING)
        if len(field.shape) - axes not in (0, 1) or 0 in field.shape:
            raise ValueError(
                f"grid has shape {field.shape}, but the positions have {axes} dimensions; "
                "give it an axis for each, and at most one more for components"
            )
        grid = self.grid_with(field.shape[:axes])
        options = options_of(self.threads, self.skip_invalid)
        rows = self._rows(call, None, arrays, options)
        result = rows.gathered(field, axes, options)
        call.run("silt_gather", grid.struct, field.describe(axes), rows.struct, options=options)
        return result.array

    def _rows(self, call: Call, values: Array, arrays: Operands, options: _abi.Options) -> Rows:
        options.per_volume = bool(self.per_volume)
        options.derivative, options.gradient = tuple(self.derivative), self.gradient
        rows = Rows(call, call.leader.shape[0], values, arrays.weights, arrays.where)
        rows.struct.positions = call.leader.describe(1)
        return rows


@dataclass(slots=True)
class Table:
    """A reduction by index. `dtype` is the result's, where that is not the usual one."""

    bins: int | None = None
    reduce: Reduce = "sum"
    index_base: int = 0
    accumulation: Accumulation = "reproducible"
    skip_invalid: bool = False
    threads: int | None = None
    dtype: str | None = None

    def run(self, arrays: Operands, out: Array = None) -> Array:
        options = reduction_options(
            self.reduce, self.accumulation, out, self.threads, self.skip_invalid
        )
        options.index_base = integer("index_base", self.index_base)
        options.result_is_new = out is None
        call = _lead(arrays)
        index = None if arrays.places is None else call.leader
        places = _table_shape(index, self.bins)
        rows = Rows(call, call.leader.shape[0], arrays.source, arrays.weights, arrays.where)
        if index:
            rows.struct.indices = _describe_indices(call, index)
        table = rows.result(places, self.reduce, out, None, self.dtype)
        array, bins = _describe_table(table, places), places[-1] if places else 1
        call.run("silt_accumulate", rows.struct, bins, array, options=options)
        return table.array


Operation = Transfer | Table


def _lead(arrays: Operands) -> Call:
    """The first array that is given settles the number of rows."""
    for name, array, dtypes, columns in (
        ("index", arrays.places, INDICES, "F"),
        ("values", arrays.source, VALUES, "L"),
        ("weights", arrays.weights, WEIGHTS, ""),
        ("where", arrays.where, MASKS, ""),
    ):
        if array is not None:
            call = Call(name, array, dtypes)
            check_rows(name, call.leader, columns=columns)
            return call
    raise TypeError("there is nothing to accumulate; give an index, values, weights or where")


def _table_shape(index: View | None, bins: int | None) -> tuple[int, ...]:
    if bins is None:
        if index:
            raise TypeError("an index needs bins, the length of the table")
        return ()
    bins = integer("bins", bins, 64)
    if not index and bins != 1:
        raise ValueError(f"bins is {bins}, but there is no index; leave bins out, or use 1")
    if not 1 <= bins <= _abi.MAX_SAMPLES:
        raise ValueError(f"bins is {bins}; use 1 to {_abi.MAX_SAMPLES}")
    return (*index.shape[1:], bins) if index else (bins,)


def _describe_indices(call: Call, index: View) -> _abi.Array:
    # Several indices a row cannot be given apart, as a broadcast array would need.
    if index.shape[1:] > (1,) and index.repeats_elements():
        index = call.packed_copy("index", index)
    return index.describe(1)


def _describe_table(table: View, places: tuple[int, ...]) -> _abi.Array:
    if len(places) == 2 and places[0] == 1:  # the library's table for one index has one axis
        return table.first().describe(1)
    return table.describe(len(places))
