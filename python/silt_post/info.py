"""The info verb."""

from argparse import Namespace

import numpy as np

from .arrays import Stored, widened
from .cylinder import one_mode
from .errors import listing
from .output import HISTORY, find_output, open_step
from .records import Axis, Column, Component, Mesh, Species
from .view import total_of


def format_number(value: complex) -> str:
    if isinstance(value, int):
        return str(value)
    return f"{value:.7g}".replace("j", "i")


def describe_range(data: Stored) -> str:
    lowest, highest, empty = [], [], 0
    for slab in data.slabs():
        values = np.abs(widened(slab)) if slab.dtype.kind == "c" else slab
        known = values[~np.isnan(values)]
        empty += values.size - known.size
        if known.size:
            lowest.append(known.min().item())
            highest.append(known.max().item())
    if not lowest:
        return "empty"
    low, high = format_number(min(lowest)), format_number(max(highest))
    text = f"always {low}" if min(lowest) == max(highest) else f"{low} to {high}"
    magnitude = "magnitude " if data.dtype.kind == "c" else ""
    return magnitude + text + (f", {empty} empty (NaN)" if empty else "")


def describe_axis(axis: Axis, mesh: Mesh, index: int) -> str:
    positions = {component.axes[index].position for component in mesh.components}
    places = "staggered" if len(positions) > 1 else "at centres" if axis.position else "on nodes"
    boundary = mesh.recipe.of_axis("boundary", index, "open")
    extent = f"{axis.lower:.12g} to {axis.upper:.12g}"
    return f"{axis.unit.label(axis.name)}: {extent}, {axis.cells} cells, {places}, {boundary}"


def describe_samples(component: Component, mesh: Mesh) -> str:
    text = describe_range(component.data)
    if not mesh.recipe.adds_up:
        return text
    unit = mesh.unit
    for axis in component.axes if mesh.recipe.per_volume else ():
        unit *= axis.volume_unit
    return f"{text}, total {unit.after(format_number(total_of(component, mesh.recipe)))}"


def print_mesh(mesh: Mesh, brief: bool) -> None:
    samples = np.max([component.data.shape for component in mesh.components], axis=0)
    made = mesh.recipe.reduce + (" per volume" if mesh.recipe.per_volume else "")
    kind = f"list of {len(mesh.components)}" if mesh.kind == "list" else mesh.kind
    shape = f"{' x '.join(map(str, samples))} {mesh.components[0].data.dtype}"
    print(f"\nmesh {mesh.unit.label(mesh.name)}: {kind}, {made}, {shape}")
    modes = [one_mode(mesh, mode) for mode in range(mesh.recipe.modes)]
    flat = modes[0] if modes else mesh
    for index, axis in enumerate(flat.axes):
        print(f"  axis {describe_axis(axis, flat, index)}")
    if modes:
        for number, mode in enumerate([] if brief else modes):
            for part in mode.components:
                print(f"  mode {number}, {part.name}: {describe_range(part.data)}")
        return
    for component in () if brief else mesh.components:
        print(f"  {component.name}: {describe_samples(component, mesh)}")


def describe_column(column: Column) -> str:
    text = describe_range(column.data)
    if column.name != "weighting":
        return text
    return f"{text}, total {format_number(sum(slab.sum() for slab in column.data.slabs()))}"


def print_species(species: Species, brief: bool) -> None:
    print(f"\nspecies {species.name}: {species.count} particles")
    for column in species.columns.values():
        name = column.unit.label(column.name)
        print(f"  {name}" if brief else f"  {name}: {describe_column(column)}")


def run(arguments: Namespace) -> None:
    output = find_output(arguments.path)
    with open_step(output.file(arguments.step)) as step:
        print(f"{step.file}, written by Silt {step.version}")
        if "description" in step.config:
            print(step.config["description"])
        print(f"steps: {listing(output.files)} ({len(output.files)} in all)")
        if (output.folder / HISTORY).is_file():
            print(f"history: {output.folder / HISTORY}")
        if step.simulates:
            print(f"shown: {step.caption()}")
        for mesh in step.meshes.values():
            print_mesh(mesh, arguments.brief)
        for species in step.species.values():
            print_species(species, arguments.brief)
