"""Particles to a grid, and back."""

from ._arguments import Accumulation, Reduce
from ._call import FLOATING, REALS, Call
from ._grid import Bounds, Cells, Shape, Words, bounds_for, geometry_of, grid_of, grid_of_samples
from ._rows import dimensions_of
from ._transfer import Transfer
from ._view import Array


def deposit(
    positions: Array,
    values: Array | None = None,
    *,
    cells: Cells,
    lower: Bounds,
    upper: Bounds,
    boundary: Words,
    shape: Shape = "linear",
    centering: Words = "node",
    weights: Array | None = None,
    reduce: Reduce = "sum",
    where: Array | None = None,
    out: Array | None = None,
    per_volume: bool = False,
    accumulation: Accumulation = "reproducible",
    skip_invalid: bool = False,
    threads: int | None = None,
) -> Array:
    """Reduces weights * values * shape onto a grid, over the particles that `where` selects.

    Positions are (N, D), and values (N,) or (N, L), real or complex; no values means 1. The result
    has the values' type, and the grid's samples as its shape, with L last. `cells`, `lower`,
    `upper`, `boundary` ("periodic", "open", "reflect") and `centering` ("node", "cell") take one
    entry, or one for each axis. `shape` is "nearest", "linear", "quadratic", "cubic", "quartic" or
    {"kernel": "es", "width": 2 to 8, "beta": 2.3 * width}. `out` is combined into, not cleared.

    PyTorch can differentiate a sum with respect to the values.
    """
    call = Call("positions", positions, REALS)
    lower, upper = bounds_for(positions, lower, upper)
    grid = grid_of(cells, dimensions_of(call.leader), lower, upper, boundary, centering, shape)
    transfer = Transfer(grid, per_volume, accumulation, skip_invalid, threads)
    if call.framework.needs_gradient(values):
        if reduce == "sum" and out is None:
            return transfer.with_gradient(call, True, values, weights, where)
        if reduce == "count" and values is not None:
            values = values.detach()
    return transfer.deposit(call, values, weights, where, reduce, out)


def gather(
    grid: Array,
    positions: Array,
    *,
    lower: Bounds,
    upper: Bounds,
    boundary: Words,
    shape: Shape = "linear",
    centering: Words = "node",
    weights: Array | None = None,
    where: Array | None = None,
    per_volume: bool = False,
    skip_invalid: bool = False,
    threads: int | None = None,
) -> Array:
    """Interpolates a grid to (N, D) positions: the adjoint of a sum by `deposit`.

    The grid has D axes, and perhaps a last one of L components. The result is (N,) or (N, L), of
    the grid's type, and 0 for the particles that a deposit would skip.

    PyTorch can differentiate it with respect to the grid.
    """
    call = Call("positions", positions, REALS)
    dimensions = dimensions_of(call.leader)
    needs_gradient = call.framework.needs_gradient(grid)
    field = call.read("grid", grid.detach() if needs_gradient else grid, FLOATING)
    if len(field.shape) - dimensions not in (0, 1) or 0 in field.shape:
        raise ValueError(
            f"grid has shape {field.shape}, but the positions have {dimensions} dimensions; "
            "give it an axis for each, and at most one more for components"
        )
    lower, upper = bounds_for(positions, lower, upper)
    geometry = geometry_of(dimensions, lower, upper, boundary, centering, shape)
    samples = grid_of_samples(geometry, field.shape[:dimensions])
    transfer = Transfer(samples, per_volume, "reproducible", skip_invalid, threads)
    if needs_gradient:
        return transfer.with_gradient(call, False, grid, weights, where)
    return transfer.gather(call, field, weights, where)
