"""The spectrum verb."""

import math
import re
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from pysilt._modes import Estimator, Field, Spectrum, check_poles, estimate
from pysilt._window import Spline

from .destination import PICTURES, Destination
from .drawing import draw, figure_for
from .errors import BadInput, listing
from .figures import label, new_figure, save, style_chart
from .output import Step, find_output, open_step
from .panels import Picture, panels_of
from .phase_space import binned
from .power import check_same_lattice, lattice_of, shape_of, transform_of
from .records import Mesh, Species, cell_volume
from .scales import choose_scales
from .shot_noise import cloud_gain, override_adding, sum_of_squares
from .tables import write_csv, write_table
from .units import Unit, typeset
from .view import Selection, describe, select, total_of

# Rounding leaves a neutral float32 mesh a mean of about 1e-7 of its values.
LEAST_MEAN = 1e-5
MESH_OPTIONS = (
    *("contrast", "deconvolve", "shot_noise", "log_bins", "particles", "project"),
    *("interlace", "poles", "los", "cross"),
)


def is_position(expression: str) -> bool:
    """Whether it is x, y or z, perhaps with something added, as in redshift space."""
    while (outer := re.sub(r"\([^()]*\)", "_", expression)) != expression:
        expression = outer
    return bool({term.strip() for term in re.split("[-+]", expression)} & set("xyz"))


def common_unit(mesh: Mesh) -> Unit:
    """Silt may not know the unit of a shifted position, but it is that of the others."""
    known = {axis.unit for axis in mesh.axes if not axis.unit.vague}
    positions = {is_position(axis.name) for axis in mesh.axes}
    all_known = not any(axis.unit.vague for axis in mesh.axes)
    if len(known) > 1 or not (all_known or positions == {True} or not (known or any(positions))):
        names = listing(axis.name for axis in mesh.axes)
        raise BadInput(
            f"the axes {names} have no common wavenumber; --project one away, or give them one "
            "unit in grid.units"
        )
    return known.pop() if known else mesh.axes[0].unit


def check(mesh: Mesh, arguments: Namespace) -> None:
    common_unit(mesh)
    if arguments.deconvolve and not mesh.recipe.adds_up:
        raise BadInput(f"{mesh.name} is no sum or count, so it has no window for --deconvolve")
    if arguments.contrast and mesh.kind != "scalar":
        raise BadInput(f"--contrast needs a real scalar; choose from {listing(mesh.parts)}")


def unit_sample(mesh: Mesh) -> float:
    """The integral of the mesh over space, for each 1 that particles add to it."""
    if mesh.recipe.is_density:
        return 1 / math.prod(axis.spacing_factor for axis in mesh.axes)
    return cell_volume(mesh.axes)


def mean_of(mesh: Mesh) -> float:
    (component,) = mesh.components
    as_sum = replace(mesh.recipe, reduce="sum", per_volume=True)
    volume = lattice_of(mesh).volume * math.prod(axis.spacing_factor for axis in mesh.axes)
    floats = component.data.mapped(lambda values: values.astype(float))
    mean, size = (
        total_of(replace(component, data=data), as_sum).real / volume
        for data in (floats, floats.mapped(np.abs))
    )
    if abs(mean) <= LEAST_MEAN * size:
        raise BadInput(f"the mean of {mesh.name} is 0, so it has no contrast; drop --contrast")
    return mean


def shifted_twin(step: Step, whole: Mesh) -> Mesh:
    """The same deposit, half a cell away along every axis."""
    name, recipe = f"{whole.name}_shifted", whole.recipe
    if whole.name not in step.meshes or not recipe.adds_up:
        raise BadInput(f"--interlace needs a whole sum or count, and {whole.name} is neither")
    if walls := [axis.name for axis in whole.axes if not axis.periodic]:
        raise BadInput(f"--interlace needs a periodic grid, and {listing(walls)} is not")
    centering = ["node" if axis.position else "cell" for axis in whole.axes]
    entry = recipe.entry | {"name": name, "grid": recipe.grid | {"centering": centering}}
    twin = step.meshes.get(name)

    def deposited(mesh: Mesh) -> object:
        return mesh.recipe.entry | {"name": None, "grid": None, "shape": mesh.recipe.shape}

    def places(mesh: Mesh, shift: float) -> object:
        return [(a.name, a.lower, a.spacing, a.cells, (a.position + shift) % 1) for a in mesh.axes]

    if not twin or deposited(twin) != deposited(whole) or places(twin, 0.5) != places(whole, 0):
        raise BadInput(
            f"--interlace needs {name}, the same deposit half a cell away; run again with "
            f"{override_adding(step, entry)}"
        )
    return twin


def fields_of(
    step: Step, whole: Mesh, origin: Mesh, arguments: Namespace
) -> tuple[Iterator[Field], float]:
    """A field for each component, one at a time, and what the mesh has been divided by."""
    wholes = [whole, shifted_twin(step, whole)] if arguments.interlace else [whole]
    meshes = [select(one, Selection(projections=arguments.project)) for one in wholes]
    check(meshes[0], arguments)
    check_same_lattice(origin, meshes[0])
    # The 1 of mesh/mean - 1 is in the mode k = 0 alone, which is in no bin.
    divisor = cloud_gain(whole) if arguments.deconvolve else 1
    divisor = mean_of(meshes[0]) if arguments.contrast else divisor
    return (
        [transform_of(mesh.components[c], part.axes, divisor) for mesh in meshes]
        for c, part in enumerate(origin.components)
    ), divisor


def line_of_sight(mesh: Mesh, arguments: Namespace) -> int:
    names = [axis.name for axis in mesh.axes]
    if arguments.los is None:
        return len(names) - 1
    if arguments.los not in names:
        raise BadInput(f"--los {arguments.los}: choose one of the axes {listing(names)}")
    return names.index(arguments.los)


def measure(step: Step, whole: Mesh, other: Mesh, mesh: Mesh, arguments: Namespace) -> Spectrum:
    """`mesh` is `whole` after any projections. `other` is `whole` unless it is a cross spectrum."""
    lattice, noise = lattice_of(mesh), 0.0
    try:
        poles = check_poles(arguments.poles)
        edges = lattice.bin_edges(arguments.bins, arguments.log_bins)
    except ValueError as problem:
        raise BadInput(str(problem)) from None
    ones, divisor = fields_of(step, whole, mesh, arguments)
    if other is whole:
        pairs: Iterator[tuple[Field, Field]] = ((one, one) for one in ones)
    else:
        pairs = zip(ones, fields_of(step, other, mesh, arguments)[0], strict=True)
    if arguments.shot_noise or arguments.particles:
        if other is not whole:
            raise BadInput("a cross spectrum is taken to have no shot noise; drop that option")
        squares = sum_of_squares(step, whole, arguments.particles)
        noise = squares * (cloud_gain(whole) * unit_sample(mesh) / divisor) ** 2 / lattice.volume
    has_window = noise or arguments.deconvolve
    shapes = (shape_of(whole), shape_of(other)) if has_window else (Spline(1), Spline(1))
    los = line_of_sight(mesh, arguments)
    by = Estimator(lattice, edges, shapes, noise, arguments.deconvolve, poles, los)
    parts = [estimate(by, *pair) for pair in pairs]
    return replace(parts[0], power=np.sum([part.power for part in parts], axis=0))


def units_of(mesh: Mesh, other: Mesh, contrast: bool) -> tuple[Unit, Unit]:
    """Of k and of the power."""
    length = common_unit(mesh)
    return length**-1, (Unit() if contrast else mesh.unit * other.unit) * length ** len(mesh.axes)


def power_names(poles: list[int]) -> list[str]:
    return [f"power_{pole}" if pole else "power" for pole in poles]


def draw_spectrum(
    found: Spectrum, poles: list[int], title: str, k_unit: Unit, power_unit: Unit
) -> Figure:
    figure = new_figure(6.4, 4.4)
    chart = figure.add_subplot()
    style_chart(chart)
    for pole, power in zip(poles, found.power, strict=True):
        (line,) = chart.plot(found.k, power, ".-", label=f"pole {pole}" if any(poles) else "power")
        if (below := power < 0).any():
            colour, k = line.get_color(), found.k[below]
            chart.plot(k, -power[below], "o", color=colour, mfc="none", ms=4, label="negative")
    if found.noise.any():
        chart.plot(found.k, found.noise, "--", color="0.4", label="shot noise, subtracted")
    if found.noise.any() or any(poles):
        chart.legend()
    chart.set(xscale="log", xlabel=label("k", k_unit), ylabel=label("P(k)", power_unit))
    if 3 < found.k[-1] / found.k[0] < 100:
        chart.xaxis.set_minor_locator(LogLocator(subs=(2, 5)))
    if found.power.any():
        chart.set_yscale("log", nonpositive="mask")
    chart.set_title(typeset(title), fontsize=11, wrap=True)
    return figure


def title_of(step: Step, whole: Mesh, selection: Selection, arguments: Namespace) -> str:
    name = f"{whole.name}/mean \u2212 1" if arguments.contrast else whole.name
    name += f" with {arguments.cross}" if arguments.cross else ""
    window = ["window divided out"] if arguments.deconvolve else []
    when = [step.caption(whole.time_offset)] if step.simulates else []
    return ", ".join([f"spectrum of {name}", *describe(whole, selection), *window, *when])


def paths_for(stem: str, arguments: Namespace) -> list[Path]:
    destination = Destination.of(arguments)
    if arguments.output:
        return [destination.path(stem, (".csv", *PICTURES))]
    return [destination.path(stem, (".csv",)), destination.path(stem, PICTURES)]


def print_summary(found: Spectrum, mesh: Mesh, k_unit: Unit, power_unit: Unit) -> None:
    peak = found.power[0].argmax()
    print(f"{len(found.k)} bins, k = {found.k[0]:.6g} to {k_unit.after(f'{found.k[-1]:.6g}')}")
    power, k = power_unit.after(f"{found.power[0, peak]:.6g}"), k_unit.after(f"{found.k[peak]:.6g}")
    print(f"largest power: {power} at k = {k}")
    if walls := [axis.name for axis in mesh.axes if not axis.periodic]:
        print(f"not periodic in {listing(walls)}: a jump between opposite walls adds power")


def write_energies(step: Step, species: Species, arguments: Namespace) -> None:
    for option in MESH_OPTIONS:
        if getattr(arguments, option) not in (None, False, [], [0]):
            raise BadInput(
                f"--{option.replace('_', '-')} is for a mesh, and {species.name} is a species"
            )
    if species.count == 0:
        raise BadInput(
            f"{step.file} has no particles of '{species.name}'; "
            "see output.particles, or choose another --step"
        )
    paths = paths_for(f"{species.name}_{step.number:06d}_energies", arguments)
    mesh = binned(step, species, ["energy"], [], arguments.bins)
    (axis,) = mesh.axes
    peak = axis.coordinates[mesh.components[0].data.whole().argmax()]
    print(
        f"{axis.samples} bins, energy = {axis.lower:.6g} to {axis.unit.after(f'{axis.upper:.6g}')}"
    )
    print(f"most particles at {axis.unit.after(f'{peak:.6g}')}")
    picture = Picture(
        f"energy spectrum of {species.name}, {step.caption()}", panels_of(mesh, False)
    )
    for path in paths:
        if path.suffix.lower() == ".csv":
            write_csv(path, mesh)
        else:
            figure = figure_for(picture)
            draw(
                figure,
                picture,
                choose_scales([picture], Namespace(log=arguments.log, limits=None, colormap=None)),
            )
            save(figure, path)


def run(arguments: Namespace) -> None:
    selection = Selection(projections=arguments.project)
    with open_step(find_output(arguments.path).file(arguments.step)) as step:
        if species := step.species_named(arguments.record):
            write_energies(step, species, arguments)
            return
        whole = step.mesh(arguments.record)
        other = step.mesh(arguments.cross) if arguments.cross else whole
        if whole.recipe.modes or other.recipe.modes:
            raise BadInput("a spectrum needs a Cartesian grid; give the deposit one of its own")
        name = f"{whole.name}_{other.name}" if arguments.cross else whole.name
        paths = paths_for(f"{name}_{step.number:06d}_spectrum", arguments)
        mesh = select(whole, selection)
        found = measure(step, whole, other, mesh, arguments)
        k_unit, power_unit = units_of(mesh, select(other, selection), arguments.contrast)
    print_summary(found, mesh, k_unit, power_unit)
    for path in paths:
        if path.suffix.lower() == ".csv":
            header = [
                k_unit.label("k"),
                *map(power_unit.label, [*power_names(arguments.poles), "shot_noise"]),
                "modes",
            ]
            write_table(path, header, [[found.k, *found.power, found.noise, found.modes]])
        else:
            title = title_of(step, whole, selection, arguments)
            save(draw_spectrum(found, arguments.poles, title, k_unit, power_unit), path)
