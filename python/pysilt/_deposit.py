"""Particles to a grid, and back."""

from ._arguments import Accumulation, Reduce
from ._dispatch import compilable, dispatch
from ._grid import Bounds, Cells, Shape, Words, bounds_for, lengths_for
from ._operations import Operands, Transfer
from ._view import Array


@compilable
def deposit(
    positions: Array,
    values: Array | None = None,
    *,
    cells: Cells,
    lower: Bounds,
    upper: Bounds,
    boundary: Words,
    shape: Shape = "linear",
    radius: Array | None = None,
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

    With the shape {"kernel": "wendland_c2"} or {"kernel": "cubic_spline"}, each particle's cloud
    ends at its own `radius`. PyTorch and JAX can trace a call, and differentiate any other sum.
    """
    lower, upper = bounds_for(positions, lower, upper)
    frame = lower, upper, boundary, centering, shape
    transfer = Transfer(
        False, cells, *frame, per_volume, skip_invalid, threads, reduce, accumulation
    )
    radius = lengths_for(positions, "radius", radius)
    return dispatch(transfer, Operands(values, positions, weights, where, radius), out)


@compilable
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
    gradient: bool = False,
    skip_invalid: bool = False,
    threads: int | None = None,
) -> Array:
    """Interpolates a grid to (N, D) positions: the adjoint of a sum by `deposit`.

    The grid has D axes, and perhaps a last one of L components. The result is (N,) or (N, L), of
    the grid's type, and 0 for the particles that a deposit would skip.
    With `gradient`, it is that result's derivative by the position: (N, D) or (N, D, L).

    PyTorch and JAX can trace a call, and differentiate it.
    """
    lower, upper = bounds_for(positions, lower, upper)
    frame = lower, upper, boundary, centering, shape
    transfer = Transfer(True, 0, *frame, per_volume, skip_invalid, threads, gradient=bool(gradient))
    return dispatch(transfer, Operands(grid, positions, weights, where))
