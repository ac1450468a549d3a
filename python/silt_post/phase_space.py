"""A species' particles as a histogram: its phase space, or its energy spectrum."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Array, Box, in_memory, slab_boxes, widened
from .errors import BadInput, unknown_name
from .output import Step
from .records import Axis, Component, Mesh, Species
from .settings import Recipe
from .units import Unit, symbol_unit

LIGHT_SPEED = 299792458.0
MEV = 1.602176634e-13
MOST_BINS, LEAST_BINS = 200, 20
MOMENTA = {f"u{direction}": f"momentum/{direction}" for direction in "xyz"}
Range = tuple[str, float, float]


@dataclass(frozen=True)
class Particles:
    """Gives a species' columns by short names, and `ux`, `uy`, `uz` and `energy`.

    `back` is taken from the positions along the window's axis.
    """

    step: Step
    species: Species
    back: float

    @property
    def normalized(self) -> bool:
        return self.step.config.get("units") == "normalized"

    @property
    def relativistic(self) -> bool:
        fields = self.step.config.get("fields", {})
        default = not (self.normalized and fields.get("solver") == "electrostatic")
        return bool(fields.get("relativistic", default))

    @property
    def units(self) -> dict[str, Unit]:
        columns = self.species.columns
        units = {
            path.removeprefix("position/"): column.unit
            for path, column in columns.items()
            if not path.startswith("positionOffset/")
        }
        # A file's own units of momentum may be any, but a simulation's are known.
        momenta = [name for name, path in MOMENTA.items() if path in columns]
        in_si = "mass" in columns and str(columns["mass"].unit) == "kg"
        in_si = in_si and all(str(columns[MOMENTA[name]].unit) == "m kg/s" for name in momenta)
        if momenta and "mass" in columns and (in_si or self.normalized):
            units |= dict.fromkeys(momenta, symbol_unit("c"))
            units["energy"] = self.step.unit("MeV")
        return units

    def stored(self, path: str, box: Box) -> Array:
        return widened(self.species.columns[path].data.read(box))

    def read(self, name: str, box: Box) -> Array:
        columns = self.species.columns
        c, energy_unit = (1, 1) if self.normalized else (LIGHT_SPEED, MEV)
        if name in columns:
            return self.stored(name, box)
        if name in MOMENTA:
            return self.stored(MOMENTA[name], box) / self.stored("mass", box) / c
        if name != "energy":
            return self.stored(f"position/{name}", box) - self.back * (
                name == self.step.window_axis
            )
        square = sum(self.read(u, box) ** 2 for u, path in MOMENTA.items() if path in columns)
        gamma = np.sqrt(1 + square) if self.relativistic else 1
        energy: Array = self.stored("mass", box) * c * c / energy_unit * square / (1 + gamma)
        return energy

    def pieces(self, names: Sequence[str], ranges: Sequence[Range]) -> Iterator[list[Array]]:
        for box in slab_boxes((self.species.count,)):
            columns = [self.read(name, box) for name in names]
            kept = np.isfinite(columns).all(axis=0)
            for name, low, high in ranges:
                values = self.read(name, box)
                kept &= (values >= low) & (values <= high)
            yield [column[kept] for column in columns]


def usual_axes(particles: Particles) -> list[str]:
    """Position and momentum along the window, or else along the grid's last axis."""
    grid = particles.step.config.get("grid", {})
    along = particles.step.window_axis or grid.get("axes", "xyz")[len(grid.get("cells", "xyz")) - 1]
    usual = [name for name in (along, f"u{along}") if name in particles.units]
    return usual or ["x"]


def find_bounds(particles: Particles, names: Sequence[str], ranges: Sequence[Range]) -> Array:
    bounds = np.tile([math.inf, -math.inf], (len(names), 1))
    for columns in particles.pieces(names, ranges):
        for ends, column in zip(bounds, columns, strict=True):
            ends[:] = column.min(initial=ends[0]), column.max(initial=ends[1])
    for ends, name in zip(bounds, names, strict=True):
        for ranged, *given in ranges:
            ends[:] = np.where(np.isfinite(given) & (ranged == name), given, ends)
        if not ends[0] < ends[1]:
            middle = next((end for end in ends if math.isfinite(end)), 0)
            ends[:] = middle + np.array([-0.01, 0.01]) * (abs(middle) or 1)
    return bounds


def binned(
    step: Step,
    species: Species,
    axes: Sequence[str] | None,
    ranges: Sequence[Range],
    bins: int | None,
    back: float = 0,
) -> Mesh:
    """Physical particles: in each bin of two axes, or for each unit of one."""
    particles = Particles(step, species, back)
    names, units = list(axes or usual_axes(particles)), particles.units
    for name in [*names, *(name for name, _, _ in ranges)]:
        if name in ("energy", *MOMENTA) and name not in units:
            raise BadInput(
                f"'{name}' needs a mass and momenta for '{species.name}', in SI or normalized"
            )
        if name not in units:
            raise unknown_name("quantity", name, units)
    if len(names) > 2 or len(set(names)) < len(names):
        raise BadInput("--axes takes one quantity, or two different ones")
    bins = bins or int(np.clip(2 * math.sqrt(species.count), LEAST_BINS, MOST_BINS))
    bounds = find_bounds(particles, names, ranges)
    counts = np.zeros([bins] * len(names))
    for *columns, weights in particles.pieces([*names, "weighting"], ranges):
        # Measured in bins, so that a narrow range far from 0 still has distinct edges.
        places = [
            (column - low) / (high - low)
            for column, (low, high) in zip(columns, bounds, strict=True)
        ]
        counts += np.histogramdd(places, bins, [(0, 1)] * len(names), weights=weights)[0]
    made = tuple(
        Axis(name, units[name], low, (high - low) / bins, 0.5, bins, False, units[name])
        for name, (low, high) in zip(names, bounds, strict=True)
    )
    unit = units["weighting"]
    if len(made) == 1:
        counts, unit = counts / made[0].spacing, unit * made[0].unit ** -1
    recipe = Recipe(species.name, {}, "nearest", "sum", len(made) == 1, {})
    return Mesh(
        species.name, "scalar", (Component(species.name, made, in_memory(counts)),), unit, recipe
    )
