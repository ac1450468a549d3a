"""Histograms of points, with NumPy's bins."""

from collections.abc import Sequence
from ctypes import POINTER, c_double
from math import prod
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._arguments import choose
from ._call import INTEGERS, REALS, Call, options_of
from ._dispatch import HALVES, per_row, widened
from ._errors import InvalidRowError
from ._frameworks import NUMPY, adopted, framework_of
from ._operations import Operands, Table
from ._rows import check_rows
from ._view import Array, columns_of

Statistic: TypeAlias = Literal["sum", "mean", "std", "min", "max", "count"]
Edges: TypeAlias = list[NDArray[Any]]
POINTS = (*REALS, *INTEGERS, "uint64")


def _points(sample: Any) -> Array:
    """As in NumPy, a sequence has an entry for each axis, and an array a row for each point."""
    if isinstance(sample, list | tuple):
        columns = [adopted(column) for column in sample]
        framework = framework_of(columns[0]) if columns else NUMPY
        if framework is NUMPY:
            return np.atleast_2d(columns).T
        with framework.wide_types():
            return framework.xp.stack(columns, 1)
    sample = adopted(sample)
    return np.asanyarray(sample) if framework_of(sample) is NUMPY else sample


def _per_axis(name: str, given: Any, axes: int, is_one: bool) -> list[Any]:
    if is_one:
        return [given] * axes
    if len(given) != axes:
        raise ValueError(f"{name} has {len(given)} entries, but the sample has {axes} axes")
    return list(given)


def _on_host(setting: Any) -> Any:
    return framework_of(setting).to_numpy(setting) if hasattr(setting, "shape") else setting


def _extremes(points: Array, dtype: str, threads: int | None) -> NDArray[Any]:
    """Two points that span the same range."""
    framework = framework_of(points)
    if len(points) == 0:
        return np.empty((0, columns_of(points)))
    arrays = Operands(widened(points), None)
    try:
        ends = [Table(reduce=end, threads=threads).run(arrays) for end in ("min", "max")]
    except InvalidRowError as error:
        raise ValueError(f"row {error.row} of the sample is NaN; give a range") from None
    both = np.stack([framework.to_numpy(end).reshape(-1) for end in ends])
    return both.astype(np.float32 if dtype == "bfloat16" else dtype)


def _edges(points: Array, dtype: str, bins: Any, ranges: Any, threads: int | None) -> Edges:
    """NumPy makes them, so that they have its types and roundings."""
    axes, bins, ranges = columns_of(points), _on_host(bins), _on_host(ranges)
    is_one = not hasattr(bins, "__len__") or getattr(bins, "shape", None) == ()
    bins = _per_axis("bins", bins, axes, is_one or (axes == 1 and len(bins) > 1))
    ranges = _per_axis("range", ranges, axes, ranges is None or (axes == 1 and len(ranges) == 2))
    pairs = [(_on_host(b), _on_host(r)) for b, r in zip(bins, ranges, strict=True)]
    needs_ends = any(np.ndim(own) == 0 and span is None for own, span in pairs)
    ends = _extremes(points, dtype, threads) if needs_ends else np.empty((0, axes))
    found = []
    for axis, (own, span) in enumerate(pairs):
        try:
            _, (edges,) = np.histogramdd(ends[:, axis : axis + 1], [own], [span])
        except (TypeError, ValueError) as error:
            message = str(error).replace("`bins[0]`", "bins")
            raise type(error)(f"axis {axis}: {message}") from None
        if edges.dtype.kind in "iu" and np.abs(edges.astype(float)).max() >= 2**53:
            raise ValueError(f"axis {axis}: an edge is 2^53 or more; subtract an offset first")
        found.append(edges)
    return found


def _digitize(call: Call, edges: Edges, threads: int | None) -> tuple[Array, Array]:
    count, total = call.leader.shape[0], prod(len(own) - 1 for own in edges)
    index = call.allocate(
        (count,), "int8" if total < 2**7 else "int32" if total < 2**31 else "int64"
    )
    inside = call.allocate((count,), "bool")
    exact = [np.ascontiguousarray(own, np.float64) for own in edges]
    each = [_abi.Edges(own.size, own.ctypes.data_as(POINTER(c_double))) for own in exact]
    given = (_abi.Edges * len(each))(*each)
    arrays = call.leader.describe(1), given, index.describe(1), inside.address
    call.run("silt_digitize", count, *arrays, options=options_of(threads))
    return index.array, inside.array


def _deviation(arrays: Operands, mean: Table) -> Array:
    """About the means, since a mean square less a squared mean loses the digits that matter."""
    framework = framework_of(arrays.places)
    bins = framework.astype(arrays.places, framework.index_type())
    distances = abs(arrays.source - mean.run(arrays)[bins])
    return framework.xp.sqrt(mean.run(arrays._replace(source=distances * distances)))


def _reduce(arrays: Operands, reduce: Statistic, bins: int, threads: int | None) -> Array:
    values = arrays.source
    if reduce == "count" or (values is None and arrays.weights is None):
        return Table(bins, "count", threads=threads).run(
            Operands(None, arrays.places, where=arrays.where)
        )
    is_complex = hasattr(values, "dtype") and "complex" in framework_of(values).type_name(values)
    if is_complex and reduce not in ("sum", "mean"):
        raise TypeError(f"complex values have no {reduce}; take their abs, real or imag")
    dtype = "complex128" if is_complex else "float64"
    if reduce == "std":
        return _deviation(arrays, Table(bins, "mean", threads=threads, dtype=dtype))
    return Table(bins, reduce, threads=threads, dtype=dtype).run(arrays)


def histogram(
    sample: Array | Sequence[Array],
    bins: Any = 10,
    range: Any = None,
    weights: Array | None = None,
    values: Array | None = None,
    reduce: Statistic = "sum",
    *,
    density: bool | None = False,
    threads: int | None = None,
) -> tuple[Array, Edges]:
    """Counts (N, D) points in the bins of `numpy.histogramdd`, whose arguments these are.

    Gives int64 counts, or float64 sums of the weights, and a list of each axis' edges.
    With (N,) or (N, L) `values`, it gives their "sum", "mean", "std", "min" or "max" in each bin
    instead. The first three are weighted, and all but a sum are NaN in an empty bin.
    """
    choose("reduce", reduce, {**_abi.REDUCTIONS, "std": -1})
    if values is None and reduce not in ("sum", "count"):
        raise ValueError(f"reduce={reduce!r} needs values")
    if density and values is not None:
        raise ValueError("density applies to counts and weights; leave it or the values out")
    points = _points(sample)
    framework = framework_of(points)
    dtype = framework.type_name(points)
    with framework.wide_types():
        if dtype in (*HALVES, "bool"):
            points = framework.astype(points, "float32")
        call = Call("sample", points, POINTS)
        check_rows("sample", call.leader, columns="D")
        edges = _edges(points, dtype, bins, range, threads)
        shape = tuple(len(own) - 1 for own in edges)
        index, inside = _digitize(call, edges, threads)
        values = np.asarray(values) if isinstance(values, list | tuple) else adopted(values)
        arrays = Operands(widened(values), index, per_row(adopted(weights), index), inside)
        table = _reduce(arrays, reduce, prod(shape), threads)
        table = table.reshape(shape + tuple(table.shape[1:]))
        if density:
            volumes = prod(np.ix_(*(np.diff(own).astype(float) for own in edges)))
            table = table / framework.beside(volumes, table) / table.sum()
    return table, edges
