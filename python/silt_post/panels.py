"""What a picture of a mesh shows: the numbers and labels of each of its panels."""

from argparse import Namespace
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Array, widened
from .cylinder import chosen_view
from .envelope import laser_envelope
from .errors import BadInput
from .output import Step
from .phase_space import binned
from .records import Axis, Mesh
from .units import Unit, symbol_unit
from .view import Selection, describe, select


@dataclass(frozen=True)
class Layer:
    """A curve or an image."""

    name: str
    axes: tuple[Axis, ...]
    values: Array


@dataclass(frozen=True)
class Panel:
    """`arrows` are a vector's components along an image's two axes. `envelope` is the lasers'.

    An image `has_fringes` if it is a sum of clouds, whose rims can be faint without limit.
    """

    name: str
    unit: Unit
    layers: list[Layer]
    is_phase: bool = False
    arrows: tuple[Array, Array] | None = None
    envelope: "Panel | None" = None
    has_fringes: bool = False


@dataclass(frozen=True)
class Picture:
    title: str
    panels: list[Panel]


def at_most_flat(mesh: Mesh, selection: Selection) -> Selection:
    """Slices a volume through the middle of its shortest axis, and drops axes of one sample."""
    left = [axis for axis in mesh.axes if axis.name not in selection.removed]
    slices = list(selection.slices)
    while len(left) > 1:
        shortest = min(reversed(left), key=lambda axis: axis.cells)
        if len(left) == 2 and shortest.samples > 1:
            break
        left.remove(shortest)
        slices.append((shortest.name, None))
    return replace(selection, slices=slices)


def layers_of(mesh: Mesh, transpose: bool) -> list[Layer]:
    layers = [Layer(part.name, part.axes, widened(part.data.whole())) for part in mesh.components]
    return (
        [Layer(old.name, old.axes[::-1], old.values.T) for old in layers] if transpose else layers
    )


def complex_panels(mesh: Mesh, layer: Layer) -> list[Panel]:
    magnitude = np.abs(layer.values)
    phase = np.where(magnitude > 0, np.angle(layer.values), np.nan)
    return [
        Panel(f"|{mesh.name}|", mesh.unit, [replace(layer, values=magnitude)]),
        Panel(f"phase of {mesh.name}", symbol_unit("rad"), [replace(layer, values=phase)], True),
    ]


def vector_panel(mesh: Mesh, layers: list[Layer]) -> Panel:
    x, y, z = (layer.values for layer in layers)
    magnitude = replace(layers[0], values=np.hypot(np.hypot(x, y), z))
    by_direction = {"x": x, "y": y, "z": z}
    first, second = (by_direction.get(axis.name) for axis in magnitude.axes)
    arrows = None if first is None or second is None else (first, second)
    return Panel(f"|{mesh.name}|", mesh.unit, [magnitude], arrows=arrows)


def panels_of(mesh: Mesh, transpose: bool) -> list[Panel]:
    layers = layers_of(mesh, transpose)
    if len(mesh.axes) == 1:
        is_complex = mesh.kind == "complex"
        return (
            complex_panels(mesh, layers[0]) if is_complex else [Panel(mesh.name, mesh.unit, layers)]
        )
    if mesh.kind == "complex":
        panels = complex_panels(mesh, layers[0])
    elif mesh.kind == "vector":
        panels = [vector_panel(mesh, layers)]
    else:
        panels = [Panel(layer.name, mesh.unit, [layer]) for layer in layers]
    has_fringes = mesh.recipe.reduce == "sum" and mesh.recipe.shape not in ("nearest", "ngp")
    return [replace(panel, has_fringes=has_fringes) for panel in panels]


def comoving(step: Step) -> Step:
    """Its meshes on the simulation's grid, with the window's axis back where it began."""
    if step.window_axis is None:
        raise BadInput(f"--comoving follows a window, and the run of {step.file} has none")
    meshes = {
        name: mesh
        if "grid" in mesh.recipe.entry
        else mesh.shifted(step.window_axis, -step.window_distance)
        for name, mesh in step.meshes.items()
    }
    return replace(step, meshes=meshes)


def record_name(step: Step, name: str | None) -> str:
    species = step.species_named(name)
    return f"particles/{species.name}" if species else step.mesh(name).name


def chosen_mesh(step: Step, arguments: Namespace) -> tuple[Mesh, Selection]:
    species = step.species_named(arguments.record)
    if species is None:
        if arguments.axes or arguments.bins:
            raise BadInput("--axes and --bins are for a species' particles; name one as the RECORD")
        return step.mesh(arguments.record), Selection(
            arguments.slice, arguments.project, arguments.range
        )
    if arguments.slice or arguments.project:
        raise BadInput("particles have no slices or projections; choose some with --range")
    back = step.window_distance if arguments.comoving else 0
    return binned(step, species, arguments.axes, arguments.range, arguments.bins, back), Selection()


def read_picture(step: Step, arguments: Namespace) -> Picture:
    step = comoving(step) if arguments.comoving else step
    mesh, selection = chosen_mesh(step, arguments)
    # Curves of a 1-D mesh keep their own positions. Elsewhere components must share a plane.
    mesh = mesh.collocated() if len(mesh.axes) > 1 else mesh
    mesh, view = chosen_view(mesh, arguments)
    selection = at_most_flat(mesh, selection)
    shown = select(mesh, selection)
    # A window moves to the right, and a cylinder lies on its side.
    transpose = arguments.transpose != (shown.axes[-1].name == ("z" if view else step.window_axis))
    panels = panels_of(shown, transpose)
    if arguments.envelope:
        envelope = laser_envelope(step, mesh, selection, arguments)
        (overlay,) = panels_of(envelope, transpose)
        panels = [replace(panel, envelope=overlay) for panel in panels]
    when = [step.caption(mesh.time_offset)] if step.simulates else []
    frame = ["in the window"] if arguments.comoving else []
    title = ", ".join([mesh.name, *view, *describe(mesh, selection), *frame, *when])
    return Picture(title if arguments.title is None else arguments.title, panels)
