"""The power spectrum of particles in a periodic box."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ._arguments import integer
from ._call import REALS, Call
from ._dispatch import per_row
from ._frameworks import adopted, framework_of
from ._grid import Bounds, Cells, Shape, bounds_for, grid_of, lengths_for
from ._modes import Estimator, Field, Lattice, Numbers, Transform, check_poles, estimate
from ._operations import Operands, Table, Transfer
from ._rows import dimensions_of
from ._view import Array
from ._window import gain, window_of


@dataclass(frozen=True)
class PowerSpectrum:
    """NumPy arrays with an entry for each bin that has modes."""

    k: Numbers
    """The mean wavenumber of the bin's modes."""
    power: Numbers
    """A row for each pole. `shot_noise` has been taken from pole 0."""
    modes: Numbers
    """Their number, with k and -k counted apart."""
    shot_noise: float
    poles: tuple[int, ...]


def _moments(name: str, arrays: Operands, threads: int | None) -> tuple[float, float]:
    """The sums of the weights and of their squares."""
    total = squares = float(len(arrays.places))
    if (weights := arrays.weights) is not None:
        table = Table(threads=threads, dtype="float64")
        total = float(table.run(Operands(None, None, weights)))
        squares = float(table.run(Operands(weights, None, weights)))
    if total == 0:
        raise ValueError(
            f"{name} has no particles, or their weights add up to 0: it has no contrast"
        )
    return total, squares


def _field(deposit: Transfer, arrays: Operands, total: float, interlace: bool) -> Field:
    """Of the density over its mean. The 1 that a contrast lacks is in no bin."""
    framework = framework_of(arrays.places)

    def transform(centering: str, offset: float) -> Transform:
        grid = replace(deposit, centering=centering).run(arrays)
        grid *= math.prod(grid.shape) / total
        return Transform(framework.rfftn(grid, _threads(deposit.threads)), (offset,) * grid.ndim)

    return [transform("node", 0), *([transform("cell", 0.5)] if interlace else [])]


def _threads(asked: int | None) -> int:
    """As many as OpenMP takes."""
    given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return asked or (int(given) if given.isdigit() else 0) or len(os.sched_getaffinity(0))


def _operands(positions: Array, weights: Array) -> Operands:
    positions = Call("positions", adopted(positions), REALS).leader.array
    return Operands(None, positions, per_row(adopted(weights), positions))


def power_spectrum(
    positions: Array,
    *,
    box: Bounds,
    cells: Cells,
    weights: Array | None = None,
    shape: Shape = "tsc",
    interlace: bool = True,
    poles: Sequence[int] = (0,),
    los: int = 2,
    other: Array | None = None,
    other_weights: Array | None = None,
    bins: int | None = None,
    log_bins: bool = False,
    threads: int | None = None,
) -> PowerSpectrum:
    """The spectrum of the density contrast of (N, D) positions, in a periodic box of sides `box`.

    The shape's window is divided out, and the shot noise subtracted. `poles` are even Legendre
    multipoles about the axis `los`. With `other`, it is the cross spectrum with those positions,
    which are taken to share no shot noise. Bins are centred on multiples of the lowest k, unless
    `bins` gives their number or `log_bins` is set.
    """
    if other is None and other_weights is not None:
        raise ValueError("other_weights needs other, the positions that they belong to")
    if bins is not None and integer("bins", bins) < 1:
        raise ValueError(f"bins is {bins}; use 1 or more")
    call = Call("positions", adopted(positions), REALS)
    axes, poles = dimensions_of(call.leader), check_poles(tuple(poles))
    if any(poles) and integer("los", los) not in range(axes):
        raise ValueError(f"los is {los}; use an axis from 0 to {axes - 1}")
    if other is not None and dimensions_of(call.read("other", adopted(other), REALS)) != axes:
        raise ValueError(f"other must have the {axes} dimensions of the positions")
    _, box = bounds_for(positions, 0, box)
    sides = np.asarray(box.tolist() if hasattr(box, "tolist") else box, float)
    if sides.shape not in ((), (axes,)) or not (np.isfinite(sides) & (sides > 0)).all():
        raise ValueError(f"box is {box}; give one positive length, or one for each axis")
    grid = grid_of(cells, axes, 0, box, "periodic", "node", shape)
    window = window_of(shape)
    deposit = Transfer(False, grid.samples, 0, box, "periodic", "node", shape, threads=threads)
    lattice = Lattice(grid.samples, tuple(map(float, sides / grid.samples)))
    edges = lattice.bin_edges(bins, log_bins)
    with call.framework.wide_types():
        arrays = _operands(positions, weights)
        total, squares = _moments("positions", arrays, threads)
        first = second = _field(deposit, arrays, total * gain(window) ** axes, interlace)
        noise = lattice.volume * squares / total / total
        if other is not None:
            arrays, noise = _operands(lengths_for(positions, "other", other), other_weights), 0.0
            total, _ = _moments("other", arrays, threads)
            second = _field(deposit, arrays, total * gain(window) ** axes, interlace)
        by = Estimator(lattice, edges, (window, window), noise, True, poles, los)
        found = estimate(by, first, second, _threads(threads))
    return PowerSpectrum(found.k, found.power, found.modes, noise, poles)
