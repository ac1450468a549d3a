"""Meshes and particles, with the place and the meaning of each sample."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Array, Box, Stored, replaced
from .settings import Recipe
from .units import Unit


@dataclass(frozen=True)
class Axis:
    """Sample i lies at lower + (i + position)·spacing.

    `wall_share` is the share of a cell that the first and the last sample stand for.
    Silt stores all lengths in the first axis' unit, but `per_volume` divides by each axis' own:
    that is `volume_unit`, and `spacing_factor` converts to it.
    """

    name: str
    unit: Unit
    lower: float
    spacing: float
    position: float
    samples: int
    periodic: bool
    volume_unit: Unit
    wall_share: tuple[float, float] = (1, 1)
    spacing_factor: float = 1

    @property
    def coordinates(self) -> Array:
        return self.lower + (np.arange(self.samples) + self.position) * self.spacing

    @property
    def cells(self) -> int:
        return self.samples - (not self.periodic and self.position == 0)

    @property
    def upper(self) -> float:
        return self.lower + self.cells * self.spacing

    @property
    def shares(self) -> Array:
        shares = np.ones(self.samples)
        shares[0], shares[-1] = self.wall_share
        return shares

    def at_cell_centres(self) -> "Axis":
        return replace(self, position=0.5, samples=self.cells, wall_share=(1, 1))


@dataclass(frozen=True)
class Component:
    """`name` is as the user gives it: "rho", "E/x" or "moments_0". A mean may have `weights`."""

    name: str
    axes: tuple[Axis, ...]
    data: Stored
    weights: Stored | None = None


@dataclass(frozen=True)
class Mesh:
    """`kind` is "scalar", "complex", "vector" or "list"."""

    name: str
    kind: str
    components: tuple[Component, ...]
    unit: Unit
    recipe: Recipe
    time_offset: float = 0

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.components[0].axes

    @property
    def staggered(self) -> bool:
        return any(component.axes != self.axes for component in self.components)

    @property
    def parts(self) -> dict[str, "Mesh"]:
        """Each component, or the real and the imaginary part, as a scalar mesh."""
        components = list(self.components)
        if self.kind == "complex":
            (whole,) = components
            components = [
                replace(whole, name=f"{self.name}_{suffix}", data=whole.data.mapped(part))
                for suffix, part in (("re", np.real), ("im", np.imag))
            ]
        return {
            part.name: replace(self, name=part.name, kind="scalar", components=(part,))
            for part in components
        }

    def shifted(self, name: str, distance: float) -> "Mesh":
        def moved(axes: tuple[Axis, ...]) -> tuple[Axis, ...]:
            return tuple(replace(a, lower=a.lower + distance * (a.name == name)) for a in axes)

        components = tuple(replace(part, axes=moved(part.axes)) for part in self.components)
        return replace(self, components=components)

    def collocated(self) -> "Mesh":
        """Along each axis on which the components are staggered, averages them to cell centres."""
        components = self.components
        for axis in range(len(self.axes)):
            if len({component.axes[axis].position for component in components}) > 1:
                components = tuple(centred(component, axis) for component in components)
        return replace(self, components=components)


@dataclass(frozen=True)
class Column:
    """`name` is the path below the species: "weighting" or "position/x"."""

    name: str
    unit: Unit
    data: Stored


@dataclass(frozen=True)
class Species:
    name: str
    columns: dict[str, Column]

    @property
    def count(self) -> int:
        return self.columns["id"].data.shape[0]


def shape_of(axes: tuple[Axis, ...]) -> tuple[int, ...]:
    return tuple(axis.samples for axis in axes)


def cell_volume(axes: tuple[Axis, ...]) -> float:
    return math.prod(axis.spacing for axis in axes)


def centred(component: Component, axis: int) -> Component:
    old = component.axes[axis]
    if old.position != 0:
        return component

    def read(box: Box) -> Array:
        start, stop = box[axis].start, box[axis].stop
        nodes = component.data.read(replaced(box, axis, start, min(stop + 1, old.samples)))
        if stop == old.samples:
            nodes = np.concatenate([nodes, component.data.read(replaced(box, axis, 0, 1))], axis)
        halves: Array = np.moveaxis(nodes / 2, axis, 0)
        return np.moveaxis(halves[:-1] + halves[1:], 0, axis)

    axes = (*component.axes[:axis], old.at_cell_centres(), *component.axes[axis + 1 :])
    return Component(component.name, axes, Stored(shape_of(axes), component.data.dtype, read))
