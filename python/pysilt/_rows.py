"""The arrays that have one row a particle, and the type of the result that they reduce to."""

from ctypes import sizeof
from dataclasses import replace
from math import prod

from . import _abi
from ._arguments import Accumulation, Reduce, choose
from ._call import FLOATING, INTEGERS, REALS, Call, options_of
from ._view import Array, View

VALUES = (*FLOATING, *INTEGERS, "bool")
WEIGHTS = (*REALS, *INTEGERS, "bool")
MASKS = ("bool", "uint8")


def describe_rows(view: View) -> _abi.Array:
    return view.describe(1, "uint8" if view.dtype == "bool" else None)


def check_rows(name: str, view: View, count: int | None = None, columns: str = "") -> None:
    """`columns` is the letter for a second axis, where there may be one."""
    shape = view.shape
    has_columns = bool(columns) and len(shape) == 2 and 0 < shape[1] < 2**31
    if not (len(shape) == 1 or has_columns) or count not in (None, shape[0]):
        rows = "N" if count is None else count
        wanted = f"({rows},) or ({rows}, {columns})" if columns else f"({rows},)"
        raise ValueError(f"{name} has shape {shape}; use {wanted}")


def dimensions_of(positions: View) -> int:
    shape = positions.shape
    if len(shape) not in (1, 2) or shape[1:] not in ((), (1,), (2,), (3,)):
        raise ValueError(f"positions has shape {shape}; use (N, D) with D from 1 to 3, or (N,)")
    return shape[1] if len(shape) == 2 else 1


def read_mask(call: Call, name: str, mask: Array, count: int) -> int:
    """Gives its address. The library takes no strides for a mask."""
    view = call.read(name, mask, MASKS)
    check_rows(name, view, count)
    return (view if view.strides == (1,) else call.packed_copy(name, view)).address


class Rows:
    def __init__(self, call: Call, count: int, values: Array, weights: Array, where: Array) -> None:
        self.call = call
        self.struct = _abi.Particles(sizeof(_abi.Particles), count)
        self.values = self.weights = None
        if values is not None:
            self.values = call.read("values", values, VALUES)
            check_rows("values", self.values, count, "L")
            if self.values.shape[1:] > (_abi.MAX_COMPONENTS,) and self.values.repeats_elements():
                self.values = call.packed_copy("values", self.values)  # too many to give apart
            self.struct.values = describe_rows(self.values)
        if weights is not None:
            self.weights = call.read("weights", weights, WEIGHTS)
            check_rows("weights", self.weights, count)
            self.struct.weights = describe_rows(self.weights)
        if where is not None:
            self.struct.mask = read_mask(call, "where", where, count)

    def _result_type(self, reduce: Reduce, positions_type: str | None) -> str:
        values, weights = self.values, self.weights
        if reduce == "count":
            return "int64"
        source = values or weights
        if source and source.dtype in FLOATING:
            return source.dtype
        if positions_type and not source:
            return positions_type
        is_exact_sum = reduce == "sum" and not positions_type and not weights
        return "int64" if is_exact_sum or reduce in ("min", "max") else "float64"

    def result(
        self,
        places: tuple[int, ...],
        reduce: Reduce,
        out: Array,
        positions_type: str | None,
        dtype: str | None = None,
    ) -> View:
        """`places` is the shape of the grid or table. A table has no positions."""
        shape = places + self.values.shape[1:] if self.values and reduce != "count" else places
        if out is None:
            return self.call.allocate(shape, dtype or self._result_type(reduce, positions_type))
        return self.call.read_out(out, shape)

    def gathered(self, field: View, axes: int, options: _abi.Options) -> View:
        """Allocates a gather's result, as the values."""
        each = (*[axes] * options.gradient, *field.shape[axes:])
        result = self.call.allocate((self.struct.count, *each), field.dtype)
        flat = replace(result, shape=(self.struct.count, prod(each)), strides=(prod(each), 1))
        self.struct.values = flat.describe(1)
        return result


def reduction_options(
    reduce: Reduce, accumulation: Accumulation, out: Array, threads: int | None, skip_invalid: bool
) -> _abi.Options:
    options = options_of(threads, skip_invalid)
    options.reduce = choose("reduce", reduce, _abi.REDUCTIONS)
    options.accumulation = choose("accumulation", accumulation, _abi.ACCUMULATIONS)
    options.add = out is not None
    if options.add and reduce == "mean":
        raise ValueError("a mean takes no out; combine two sums instead, and divide at the end")
    return options
