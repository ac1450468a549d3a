"""From the groups and attributes of one of Silt's files to records. No sample is read here."""

from dataclasses import replace
from typing import Any

import numpy as np

from .arrays import constant, from_dataset, joined
from .records import Axis, Column, Component, Mesh, Species, shape_of
from .settings import Recipe
from .units import Unit, metres_in, parse_unit, symbol_unit, with_derived_symbol

BASE_UNITS = ("m", "kg", "s", "A", "K", "mol", "cd")


def texts(holder: Any, name: str) -> list[str]:
    values = np.atleast_1d(holder.attrs.get(name, []))
    return [
        value.decode(errors="replace") if isinstance(value, bytes) else value for value in values
    ]


def text(holder: Any, name: str) -> str:
    return "".join(texts(holder, name))


def is_dataset(item: Any) -> bool:
    return hasattr(item, "dtype")


def read_axis(record: Any, dataset: Any, recipe: Recipe, index: int, normalized: bool) -> Axis:
    boundary = recipe.of_axis("boundary", index, "open")
    position = float(dataset.attrs["position"][index])
    walls = boundary != "periodic"
    on_nodes = recipe.of_axis("centering", index, "node") == "node"
    # An open wall's node collects from a whole cell, and a plain sum is whole wherever it lies.
    halved = not recipe.adds_up or (recipe.per_volume and boundary == "reflect")
    label = texts(record, "axisUnits")[index]
    own_label = recipe.of_axis("units", index, label)
    return Axis(
        name=texts(record, "axisLabels")[index],
        unit=parse_unit(label, normalized),
        lower=float(record.attrs["gridGlobalOffset"][index]),
        spacing=float(record.attrs["gridSpacing"][index]),
        position=position,
        # A staggered component between walls ends with a sample of padding.
        samples=dataset.shape[index + bool(recipe.modes)] - (walls and on_nodes and position != 0),
        periodic=not walls,
        volume_unit=parse_unit(own_label, normalized),
        wall_share=(0.5, 0.5) if walls and position == 0 and halved else (1, 1),
        spacing_factor=metres_in(label) / metres_in(own_label),
    )


def stored_names(meshes: Any, recipe: Recipe) -> tuple[str, list[str]]:
    """The kind of a mesh, and the paths of its datasets."""
    name, value = recipe.name, recipe.entry.get("value")
    if name in meshes and is_dataset(meshes[name]):
        return "complex" if meshes[name].dtype.kind == "c" else "scalar", [name]
    if name in meshes:
        return "vector", [f"{name}/{direction}" for direction in ("rtz" if recipe.modes else "xyz")]
    if isinstance(value, list):
        return "list", [f"{name}_{index}" for index in range(len(value))]
    return "complex", [f"{name}_re", f"{name}_im"]


def read_mesh(meshes: Any, recipe: Recipe, normalized: bool) -> Mesh | None:
    kind, paths = stored_names(meshes, recipe)
    if paths[0] not in meshes:
        return None
    record = meshes[paths[0].split("/")[0]]
    stored = meshes.file.get(f"siltWeights_{recipe.name}")
    weights = None if stored is None else from_dataset(stored)
    components = []
    for path in paths:
        dataset = meshes[path]
        spatial = range(len(record.attrs["gridSpacing"]))
        axes = tuple(read_axis(record, dataset, recipe, i, normalized) for i in spatial)
        if recipe.modes:
            axes = (Axis("term", Unit(), 0, 1, 0, len(dataset), True, Unit()), *axes)
        data = replace(from_dataset(dataset), shape=shape_of(axes))
        components.append(Component(path, axes, data, weights))
    if kind == "complex" and len(components) == 2:
        real, imaginary = components
        components = [replace(real, name=recipe.name, data=joined(real.data, imaginary.data))]
    unit = parse_unit(text(record, "unitLabel"), normalized)
    offset = float(record.attrs["timeOffset"])
    return Mesh(recipe.name, kind, tuple(components), unit, recipe, offset)


def particle_unit(record: Any, component: Any, normalized: bool) -> Unit:
    """A particle record has no label, so one without a dimension may be of any unit."""
    powers = zip(BASE_UNITS, record.attrs["unitDimension"], strict=True)
    unit = Unit(tuple((symbol, int(power)) for symbol, power in powers if power))
    if any(record.attrs["unitDimension"] % 1):
        return parse_unit("arbitrary")
    if not unit.powers and record.name.rsplit("/", 1)[-1] not in ("id", "weighting"):
        return parse_unit("arbitrary", normalized)
    factor = float(component.attrs["unitSI"])
    return (Unit() if factor == 1 else symbol_unit(f"{factor:g}")) * with_derived_symbol(unit)


def read_species(name: str, group: Any, normalized: bool) -> Species:
    columns = {}
    for record_name in ["id", *(other for other in group if other != "id")]:
        record = group[record_name]
        scalar = is_dataset(record) or "value" in record.attrs
        for path in [record_name] if scalar else [f"{record_name}/{part}" for part in record]:
            item = group[path]
            if is_dataset(item):
                data = from_dataset(item)
            else:
                data = constant(item.attrs["value"], (int(item.attrs["shape"][0]),))
            columns[path] = Column(path, particle_unit(record, item, normalized), data)
    return Species(name, columns)
