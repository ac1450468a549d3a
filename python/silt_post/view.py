"""Slices, projections and ranges of a mesh, which read only the samples that they cover."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .arrays import Array, Box, Stored, along, box_shape, split_box, whole_box, widened
from .errors import BadInput, unknown_name
from .records import Axis, Component, Mesh, shape_of
from .settings import Recipe
from .units import quantity

EXTREMES = {"min": np.fmin, "max": np.fmax}
PROJECTIONS = {"mean": "averaged", "min": "least", "max": "greatest"}


@dataclass(frozen=True)
class Selection:
    """By the axes' names. A slice at None goes through the middle."""

    slices: Sequence[tuple[str, float | None]] = field(default_factory=list)
    projections: Sequence[str] = field(default_factory=list)
    ranges: Sequence[tuple[str, float, float]] = field(default_factory=list)

    @property
    def removed(self) -> list[str]:
        return [*(name for name, _ in self.slices), *self.projections]

    @property
    def named(self) -> list[str]:
        return [*self.removed, *(name for name, _, _ in self.ranges)]


def check(selection: Selection, mesh: Mesh) -> None:
    names = [axis.name for axis in mesh.axes]
    for name in selection.named:
        if name not in names:
            raise unknown_name("axis", name, names)
        ranges = sum(ranged == name for ranged, _, _ in selection.ranges)
        # A range may narrow a projection.
        if selection.named.count(name) > 1 + (ranges == 1 and name in selection.projections):
            raise BadInput(f"the axis '{name}' is chosen twice; keep one of the options")
    if selection.projections and mesh.recipe.reduce == "mean" and not mesh.components[0].weights:
        raise BadInput(
            f"this file lacks the weights that a projection of the mean {mesh.name} needs; "
            "run its config again, or use --slice"
        )
    if set(names) <= set(selection.removed):
        raise BadInput(f"no axis of {mesh.name} is left; keep one, or see its total with info")


def extent_of(axis: Axis) -> str:
    return f"{axis.name} goes from {axis.lower:.9g} to {axis.unit.after(f'{axis.upper:.9g}')}"


def nearest_sample(axis: Axis, place: float | None) -> int:
    if place is None:
        return axis.samples // 2
    cells = (place - axis.lower) / axis.spacing
    if not -1e-6 <= cells <= axis.cells + 1e-6:
        raise BadInput(f"{axis.name} = {place:g} is outside the grid: {extent_of(axis)}")
    index = int(np.floor(cells - axis.position + 0.5))
    return index % axis.samples if axis.periodic else min(max(index, 0), axis.samples - 1)


def covered(axis: Axis, selection: Selection) -> slice:
    for name, place in selection.slices:
        if name == axis.name:
            index = nearest_sample(axis, place)
            return slice(index, index + 1)
    for name, low, high in selection.ranges:
        if name == axis.name:
            margin = 1e-6 * axis.spacing
            start, stop = np.searchsorted(axis.coordinates, [low - margin, high + margin])
            if start >= stop:
                raise BadInput(f"no sample lies from {low:g} to {high:g}: {extent_of(axis)}")
            return slice(int(start), int(stop))
    return slice(0, axis.samples)


def cropped(axis: Axis, part: slice) -> Axis:
    lower = axis.lower + part.start * axis.spacing
    first, last = axis.shares[[part.start, part.stop - 1]]
    return replace(axis, lower=lower, samples=part.stop - part.start, wall_share=(first, last))


def project(of: Component, box: Box, over: tuple[int, ...], recipe: Recipe) -> Array:
    """Keeps the projected axes, with one sample each."""
    shape = [1 if axis in over else count for axis, count in enumerate(box_shape(box))]
    extreme = EXTREMES.get(recipe.reduce)
    total: Array = np.full(shape, np.nan if extreme else 0)
    filled = np.zeros(shape)
    for slab in split_box(box, over[0]):
        values = of.data.read(slab)
        if extreme:
            total = extreme(total, extreme.reduce(values, over, keepdims=True))
        elif of.weights:
            weights = np.where(np.isnan(values), 0, widened(of.weights.read(slab)))
            total = total + np.nansum(weights * values, over, keepdims=True)
            filled += weights.sum(over, keepdims=True)
        else:
            total = total + weighted(values, of.axes, slab, over, recipe).sum(over, keepdims=True)
    return total / np.where(filled != 0, filled, np.nan) if of.weights else total


def weighted(
    values: Array, axes: tuple[Axis, ...], box: Box, over: tuple[int, ...], recipe: Recipe
) -> Array:
    if values.dtype.kind == "i":
        return values
    values = widened(values)
    for index in over if recipe.is_density else ():
        axis = axes[index]
        lengths = axis.shares[box[index]] * axis.spacing * axis.spacing_factor
        values = values * along(lengths, index, len(axes))
    return values


def total_of(component: Component, recipe: Recipe) -> complex:
    """Σ weight·value of what lies on the grid."""
    over = tuple(range(len(component.axes)))
    plain = replace(component, weights=None)
    total: complex = project(plain, whole_box(plain.data.shape), over, recipe).item()
    return total


def select_component(of: Component, selection: Selection, recipe: Recipe) -> Component:
    outer = tuple(covered(axis, selection) for axis in of.axes)
    over = tuple(i for i, axis in enumerate(of.axes) if axis.name in selection.projections)
    kept = [i for i, axis in enumerate(of.axes) if axis.name not in selection.removed]

    def read(inner: Box) -> Array:
        box = list(outer)
        for i, part in zip(kept, inner, strict=True):
            box[i] = slice(outer[i].start + part.start, outer[i].start + part.stop)
        values = project(of, tuple(box), over, recipe) if over else of.data.read(tuple(box))
        return values.reshape(box_shape(inner))

    axes = tuple(cropped(of.axes[i], outer[i]) for i in kept)
    widens = over and of.data.dtype.kind != "i"
    dtype = np.result_type(of.data.dtype, np.float64) if widens else of.data.dtype
    return Component(of.name, axes, Stored(shape_of(axes), dtype, read))


def select(mesh: Mesh, selection: Selection) -> Mesh:
    check(selection, mesh)
    unit = mesh.unit
    for axis in mesh.axes:
        if axis.name in selection.projections and mesh.recipe.is_density:
            unit *= axis.volume_unit
    components = tuple(select_component(part, selection, mesh.recipe) for part in mesh.components)
    return replace(mesh, components=components, unit=unit)


def place_of(axis: Axis, index: int) -> str:
    """With enough digits to tell the sample from its neighbours."""
    place = axis.coordinates[index]
    cells = abs(place) / axis.spacing
    digits = 4 + int(np.log10(max(cells, 1)))
    return quantity(place if cells > 1e-9 else 0, axis.unit, digits)


def span_of(axis: Axis, part: slice) -> str:
    if part == slice(0, axis.samples):
        return axis.name
    return f"{axis.name} = {place_of(axis, part.start)} to {place_of(axis, part.stop - 1)}"


def describe(mesh: Mesh, selection: Selection) -> list[str]:
    """Where the slices really lie, and how the projections combine samples."""
    added = "integrated" if mesh.recipe.is_density else "summed"
    phrases = []
    for axis in mesh.axes:
        if axis.name in selection.projections:
            span = span_of(axis, covered(axis, selection))
            phrases.append(f"{PROJECTIONS.get(mesh.recipe.reduce, added)} over {span}")
        elif axis.name in selection.removed:
            phrases.append(f"{axis.name} = {place_of(axis, covered(axis, selection).start)}")
    return phrases
