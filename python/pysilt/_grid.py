"""The keywords that describe a grid, as the library's struct."""

from collections.abc import Iterable, Mapping
from ctypes import c_int64, sizeof
from typing import Any, NamedTuple, TypeAlias

from . import _abi
from ._arguments import choose, integer, real
from ._library import library
from ._window import ALIASES, WIDTHS

Cells: TypeAlias = int | Iterable[int]
Bounds: TypeAlias = float | Iterable[float]
Words: TypeAlias = str | Iterable[str]
Shape: TypeAlias = str | Mapping[str, str | float]

_SPLINES = {name: code for name, code in _abi.SHAPES.items() if name in WIDTHS}
_SPLINES |= {alias: _abi.SHAPES[name] for alias, name in ALIASES.items()}
_WITH_RADIUS = ("wendland_c2", "cubic_spline")


class Geometry(NamedTuple):
    """A grid but for its cells, with one entry an axis."""

    lower: list[float]
    upper: list[float]
    boundaries: list[int]
    centerings: list[int]
    shape: tuple[int, int, float]  # with the es kernel's width and beta


def unit_of(array: Any) -> Any:
    """That of an array of Astropy, unyt or Pint; None for any other."""
    return getattr(array, "unit", getattr(array, "units", None))


def in_unit(name: str, bounds: Any, unit: Any) -> Any:
    """Bare numbers are in the positions' unit already."""
    if isinstance(bounds, tuple | list):
        return [in_unit(name, bound, unit) for bound in bounds]
    if unit_of(bounds) is None:
        return bounds
    if unit is None:
        raise TypeError(
            f"{name} is in {unit_of(bounds)}, but the positions have no unit; give them one"
        )
    converted = bounds.to(unit)
    return converted.magnitude if hasattr(converted, "magnitude") else converted.value


def bounds_for(positions: Any, lower: Bounds, upper: Bounds) -> tuple[Bounds, Bounds]:
    if _are_plain((lower, upper)):
        return lower, upper
    unit = unit_of(positions)
    return in_unit("lower", lower, unit), in_unit("upper", upper, unit)


def lengths_for(positions: Any, name: str, lengths: Any) -> Any:
    """An array, which may be None, in the positions' unit."""
    return lengths if unit_of(lengths) is None else in_unit(name, lengths, unit_of(positions))


class Grid(NamedTuple):
    struct: _abi.Grid
    samples: tuple[int, ...]


MOST_GRIDS = 256
_grids: dict[str, Grid] = {}


def _per_axis(name: str, given: Any, dimensions: int) -> list[Any]:
    if hasattr(given, "tolist"):
        given = given.tolist()
    if isinstance(given, str) or not hasattr(given, "__iter__"):
        return [given] * dimensions
    entries = list(given)
    if len(entries) != dimensions:
        raise ValueError(
            f"{name} has {len(entries)} entries, but the positions have {dimensions} dimensions; "
            "give one entry for each, or a single one for all"
        )
    return entries


def _shape(shape: Shape) -> tuple[int, int, float]:
    for kernel in _WITH_RADIUS:
        if shape in (kernel, {"kernel": kernel}):
            return _abi.SHAPES[kernel], 0, 0
    if shape != "es" and not isinstance(shape, Mapping):
        return choose("shape", shape, _SPLINES), 0, 0
    if (
        isinstance(shape, str)
        or shape.get("kernel") != "es"
        or set(shape) - {"beta"} != {"kernel", "width"}
    ):
        raise ValueError(
            f"shape is {shape!r}; write the es kernel as {{'kernel': 'es', 'width': 2 to 8}}, "
            "with a 'beta' if need be. 'wendland_c2' and 'cubic_spline' take no other key"
        )
    beta = real("beta", shape.get("beta", 0))
    if "beta" in shape and beta == 0:  # which the library would take for the default
        raise ValueError("beta is 0; use a positive number, or leave it out for 2.3*width")
    return _abi.SHAPES["es"], integer("width", shape["width"]), beta


def geometry_of(
    dimensions: int, lower: Bounds, upper: Bounds, boundary: Words, centering: Words, shape: Shape
) -> Geometry:
    boundaries = _per_axis("boundary", boundary, dimensions)
    centerings = _per_axis("centering", centering, dimensions)
    return Geometry(
        [real("lower", bound) for bound in _per_axis("lower", lower, dimensions)],
        [real("upper", bound) for bound in _per_axis("upper", upper, dimensions)],
        [choose("boundary", word, _abi.BOUNDARIES) for word in boundaries],
        [choose("centering", word, _abi.CENTERINGS) for word in centerings],
        _shape(shape),
    )


def grid_of_cells(geometry: Geometry, cells: Cells) -> Grid:
    *per_axis, (shape, width, beta) = geometry
    dimensions = len(geometry.lower)
    counts = [integer("cells", count, 64) for count in _per_axis("cells", cells, dimensions)]
    axes = tuple(zip(counts, *per_axis, strict=True))
    struct = _abi.Grid(sizeof(_abi.Grid), dimensions, shape, axes, width, beta)
    samples = (c_int64 * 3)()
    library().call("silt_grid_samples", struct, samples)
    return Grid(struct, tuple(samples[:dimensions]))


def _are_plain(entries: Iterable[Any]) -> bool:
    """Whether their repr is exact."""
    for entry in entries:
        kind = type(entry)
        if kind not in (int, float, str) and not (kind in (tuple, list) and _are_plain(entry)):
            return False
    return True


def grid_of(cells: Cells, *geometry: Any) -> Grid:
    """Takes the arguments of geometry_of. Grids are remembered: one costs a quarter of a call."""
    given = (cells, *geometry)
    key = repr(given) if _are_plain(given) else None
    if key and (known := _grids.get(key)):
        return known
    grid = grid_of_cells(geometry_of(*geometry), cells)
    if len(_grids) >= MOST_GRIDS:
        _grids.clear()
    if key:
        _grids[key] = grid
    return grid


def grid_of_samples(geometry: Geometry, samples: tuple[int, ...]) -> Grid:
    """The library says which axes have a sample more than they have cells."""
    of_one_cell = grid_of_cells(geometry, 1).samples
    cells = [count - (least - 1) for count, least in zip(samples, of_one_cell, strict=True)]
    if min(cells) < 1:
        raise ValueError(f"grid has {samples} samples; these boundaries need {of_one_cell} or more")
    return grid_of_cells(geometry, cells)
