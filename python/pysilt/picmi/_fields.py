"""The grid, the solver, lasers and applied fields."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.constants import c

from ._expressions import translated, within
from ._options import Config, Options, UnsupportedError, reading

GRIDS = {
    "Cartesian1DGrid": "z",
    "Cartesian2DGrid": "xz",
    "Cartesian3DGrid": "xyz",
    "CylindricalGrid": "xz",
}
FIELD_WALLS = {
    "periodic": "periodic",
    "open": "pml",
    "absorbing_silver_mueller": "open",
    **dict.fromkeys(("dirichlet", "reflective"), "conductor"),
}
PARTICLE_WALLS = {
    "periodic": "periodic",
    **dict.fromkeys(("absorbing", "open", "dirichlet", "absorbing_silver_mueller"), "open"),
    **dict.fromkeys(("reflect", "reflecting", "reflective"), "reflect"),
}


@dataclass
class Box:
    """The grid's extent, for what is placed on it. On a cylindrical grid, x stands for r."""

    axes: str
    cells: list[int]
    lower: list[float]
    upper: list[float]
    is_cylindrical: bool
    window: str | None = None

    def along_axes(self, vector: Any) -> list[Any]:
        """Takes an entry for each axis, or three for x, y and z."""
        if len(vector) not in (3, len(self.axes)):
            raise ValueError(f"{vector} needs an entry for each of the axes {self.axes}")
        return [vector["xyz".index(a)] for a in self.axes] if len(vector) == 3 else list(vector)

    def require_grid(self, user: Options) -> None:
        """Of a layout or a diagnostic."""
        own = [self.cells, self.lower, self.upper]
        grid = user.grid
        if grid and [grid.number_of_cells, grid.lower_bound, grid.upper_bound] != own:
            raise UnsupportedError(f"Silt lacks a {user.kind}.grid that is not the solver's")


def _walls(grid: Options, suffix: str, words: dict[str, str]) -> list[Any]:
    names = [f"{side}_boundary_conditions{suffix}" for side in ("lower", "upper")]
    lower, upper = (list(getattr(grid, name)) for name in names)
    if grid.kind == "CylindricalGrid":
        lower[0] = upper[0]  # the axis is no wall
    pairs = zip(names, (lower, upper), strict=True)
    sides = [[grid.translate(name, words, word) for word in given] for name, given in pairs]
    return [low if low == high else [low, high] for low, high in zip(*sides, strict=True)]


def _make_cylindrical(grid: Options, config: Config) -> None:
    """It has no matched layers, so an open wall absorbs by itself."""
    if grid.lower_bound[0] != 0:
        grid.refuse("lower_bound", "r starts on the axis")
    modes = grid.n_azimuthal_modes or 1
    config["grid"] |= {"geometry": "cylindrical", "modes": modes, "axes": ["r", "z"]}
    config["fields"]["boundary"] = _walls(grid, "", FIELD_WALLS | {"open": "open"})


def add_grid(given: Any, config: Config) -> Box:
    with reading(given, *GRIDS) as grid:
        extent = grid.number_of_cells, grid.lower_bound, grid.upper_bound
        box = Box(GRIDS[grid.kind], *extent, grid.kind == "CylindricalGrid")
        # The standard has already merged these into its lists.
        ends = [f"{axis}{end}" for axis in "xyzr" for end in ("min", "max")]
        grid.accept("nx", "ny", "nz", "nr")
        grid.accept(
            *(f"{a}{end}{b}" for a in ("", "bc_") for end in ends for b in ("", "_particles"))
        )
        grid.require("lower_bound_particles", box.lower)
        grid.require("upper_bound_particles", box.upper)
        config["grid"] = {
            "axes": list(box.axes),
            "cells": box.cells,
            "lower": box.lower,
            "upper": box.upper,
            "boundary": _walls(grid, "_particles", PARTICLE_WALLS),
        }
        config["fields"]["boundary"] = _walls(grid, "", FIELD_WALLS)
        if box.is_cylindrical:
            _make_cylindrical(grid, config)
        elif grid.pml_cells:
            grid.require("pml_cells", grid.pml_cells[:1] * len(grid.pml_cells))
            config["fields"]["pml_cells"] = grid.pml_cells[0]
        velocity = grid.moving_window_velocity or [0] * 3
        speeds = box.along_axes(velocity)
        if any(velocity):
            if np.count_nonzero(velocity) > 1 or max(speeds) <= 0:
                grid.refuse("moving_window_velocity", "a window moves up one axis of the grid")
            box.window = box.axes[speeds.index(max(speeds))]
            config["window"] = {"axis": box.window, "speed": max(speeds)}
    return box


def _filter(given: Any, box: Box) -> list[int]:
    with reading(given, "BinomialSmoother") as smoother:
        for name, usual in ("stride", 1), ("alpha", 0.5):
            if any(value != usual for value in getattr(smoother, name) or ()):
                smoother.refuse(name, f"it takes {usual}")
        return box.along_axes(smoother.n_pass or [1] * 3)


def add_solver(given: Any, config: Config) -> tuple[Box, float | None]:
    """Also gives the solver's share of the longest time step."""
    with reading(given, "ElectromagneticSolver", "ElectrostaticSolver") as solver:
        fields = config["fields"] = {"solver": solver.kind.removesuffix("Solver").lower()}
        box = add_grid(solver.grid, config)
        if solver.kind == "ElectrostaticSolver":
            if box.is_cylindrical:
                raise UnsupportedError("Silt lacks an ElectrostaticSolver on a CylindricalGrid")
            solver.accept("method", "required_precision", "maximum_iterations")  # it is exact
            return box, None
        solver.require("method", "Yee")
        solver.require("stencil_order", [2] * len(box.axes))
        if solver.source_smoother:
            fields["filter"] = _filter(solver.source_smoother, box)
        return box, solver.cfl


def _unit(vector: Any) -> Any:
    return np.asarray(vector, float) / np.linalg.norm(vector)


def _gaussian(laser: Options, direction: Any, axis: int, plane: float) -> Config:
    focus, centroid = np.array(laser.focal_position), np.array(laser.centroid_position)
    if np.linalg.norm(np.cross(centroid - focus, direction)) > 1e-3 * laser.waist:
        laser.refuse("centroid_position", "it must lie on the beam's axis, as the focus does")
    center = focus + direction * (plane - focus[axis]) / direction[axis]
    return {
        "wavelength": laser.wavelength,
        "a0": laser.a0,
        "duration": laser.duration,
        "peak_time": float((center - centroid) @ direction / c),
        "waist": laser.waist,
        "focus": float(focus[axis]),
        "center": center.tolist(),
        "phase": laser.phi0 or 0,
        "polarization": laser.polarization_direction,
    }


def _analytic(laser: Options, direction: Any, origin: list[float]) -> Config:
    if np.count_nonzero(direction) > 1:
        laser.refuse("propagation_direction", "an analytic laser goes along an axis")
    polarization = _unit(laser.polarization_direction)
    across = {
        name: " + ".join(f"({a} - {o})*{w}" for a, o, w in zip("xyz", origin, way, strict=True))
        for name, way in (("X", polarization), ("Y", np.cross(direction, polarization)))
    }
    field = translated(laser.field_expression, {**laser.user_defined_kw, **across})
    return {"E": [f"{share}*{field}" if share else 0 for share in polarization]}


def laser_of(given: Any, injection: Any) -> Config:
    if injection is None:
        raise UnsupportedError("Silt lacks a laser that starts on the grid; give a LaserAntenna")
    with (
        reading(given, "GaussianLaser", "AnalyticLaser") as laser,
        reading(injection, "LaserAntenna") as antenna,
    ):
        # The antenna must lie on the grid, so a window has nothing to fill in.
        laser.accept("name", "fill_in", "E0", "Emax", "amax", "wavelength")
        direction = _unit(laser.propagation_direction)
        if antenna.normal_vector and not np.allclose(_unit(antenna.normal_vector), direction):
            antenna.refuse("normal_vector", "it must be the laser's propagation_direction")
        axis = 2 - int(np.argmax(abs(direction[::-1])))
        plane = antenna.position[axis]
        own = (
            _gaussian(laser, direction, axis, plane)
            if laser.kind == "GaussianLaser"
            else _analytic(laser, direction, antenna.position)
        )
    return {"plane": plane, "direction": direction.tolist(), **own}


def external_fields(applied: list[Any]) -> Config:
    terms: dict[str, list[str]] = {field + axis: [] for field in "EB" for axis in "xyz"}
    for given in applied:
        with reading(given, "ConstantAppliedField", "AnalyticAppliedField") as field:
            is_constant = field.kind == "ConstantAppliedField"
            bounds = field.lower_bound, field.upper_bound
            parameters = {} if is_constant else field.user_defined_kw
            for name, own in terms.items():
                if value := getattr(field, name if is_constant else f"{name}_expression"):
                    own.append(within(translated(value, parameters), "xyz", *bounds))
    return {field: [" + ".join(terms[field + axis]) or 0 for axis in "xyz"] for field in "EB"}
