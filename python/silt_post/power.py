"""Meshes as the fields and the lattice of pysilt's estimator of power spectra."""

import math

import numpy as np
from pysilt._modes import Lattice, Transform
from pysilt._window import Shape, window_of

from .arrays import Array, widened
from .errors import BadInput
from .records import Axis, Component, Mesh


def lattice_of(mesh: Mesh) -> Lattice:
    return Lattice(tuple(a.cells for a in mesh.axes), tuple(a.spacing for a in mesh.axes))


def shape_of(mesh: Mesh) -> Shape:
    try:
        return window_of(mesh.recipe.shape)
    except ValueError as problem:
        raise BadInput(f"{mesh.name}: {problem}") from None


def one_period(component: Component) -> Array:
    """The node on an upper wall has the phase of the first in every mode, and is added to it."""
    values = widened(component.data.whole())
    if not np.isfinite(values).all():
        raise BadInput(
            f"{component.name} has empty (NaN) or infinite samples, so it has no spectrum; "
            "deposit a sum, or use a coarser grid"
        )
    for index, axis in enumerate(component.axes):
        if axis.samples > axis.cells:
            rows = np.moveaxis(values, index, 0)
            rows[0] = axis.wall_share[0] * rows[0] + axis.wall_share[1] * rows[-1]
            values = np.moveaxis(rows[:-1], 0, index)
    return values


def transform_of(component: Component, origin: tuple[Axis, ...], divisor: float) -> Transform:
    """Its offsets are from the samples of `origin`."""
    values = one_period(component) / divisor
    offsets = tuple(
        (own.coordinates[0] - other.coordinates[0]) / own.spacing
        for own, other in zip(component.axes, origin, strict=True)
    )
    return Transform((np.fft.fftn if values.dtype.kind == "c" else np.fft.rfftn)(values), offsets)


def check_same_lattice(mesh: Mesh, other: Mesh) -> None:
    if (other.kind, len(other.components)) != (mesh.kind, len(mesh.components)):
        raise BadInput(f"{mesh.name} is a {mesh.kind} mesh, and {other.name} must be one like it")
    same = len(mesh.axes) == len(other.axes) and all(
        a.cells == b.cells and math.isclose(a.spacing, b.spacing, rel_tol=1e-9)
        for a, b in zip(mesh.axes, other.axes, strict=True)
    )
    if not same:
        raise BadInput(f"{mesh.name} and {other.name} must have the same cells, of the same size")
