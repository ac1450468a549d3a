"""Views of a mesh in azimuthal modes: a plane through the axis, one mode, or the whole volume.

Such a mesh's first axis holds the terms of F[0] + Σ F[2m-1]·cos(mθ) + F[2m]·sin(mθ).
"""

import math
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .arrays import Array, Box, Stored, widened
from .errors import BadInput
from .records import Axis, Component, Mesh, shape_of


def flattened(mesh: Mesh, components: list[Component], kind: str) -> Mesh:
    grid = {key: value for key, value in mesh.recipe.grid.items() if key != "geometry"}
    recipe = replace(mesh.recipe, grid=grid)
    return replace(mesh, components=tuple(components), kind=kind, recipe=recipe)


def one_term(of: Component, term: int, name: str) -> Component:
    def read(box: Box) -> Array:
        values: Array = of.data.read((slice(term, term + 1), *box))[0]
        return values

    return Component(name, of.axes[1:], Stored(of.data.shape[1:], of.data.dtype, read))


def one_mode(mesh: Mesh, mode: int) -> Mesh:
    """Mode 0 as it is, and any other as the factors of its cosine and its sine."""
    if not 0 <= mode < mesh.recipe.modes:
        raise BadInput(f"{mesh.name} has no mode {mode}; its highest is {mesh.recipe.modes - 1}")
    if mode == 0:
        return flattened(mesh, [one_term(of, 0, of.name) for of in mesh.components], mesh.kind)
    components = [
        one_term(part.components[0], 2 * mode - 1 + index, f"{name}_{wave}")
        for name, part in mesh.parts.items()
        for index, wave in enumerate(("cos", "sin"))
    ]
    return flattened(mesh, components, "list")


def across(radial: Axis, name: str) -> Axis:
    """From the far side of the cylinder to the near one."""
    last = radial.wall_share[1]
    samples = 2 * radial.samples - (radial.position == 0)
    return replace(radial, name=name, lower=-radial.upper, samples=samples, wall_share=(last, last))


def summed(of: Component, radii: Array, angles: Array, along: slice) -> Array:
    """The series at the given points, along z. It is linear in r between samples, and 0 outside."""
    terms, radial, _ = of.axes
    values = widened(of.data.read((slice(0, terms.samples), slice(0, radial.samples), along)))
    place = np.clip(radii / radial.spacing - radial.position, 0, radial.samples - 1)
    inner = np.minimum(place.astype(int), radial.samples - 2)
    share = (place - inner)[..., None]
    total = np.zeros((*radii.shape, values.shape[-1]), values.dtype)
    for term, rings in enumerate(values):
        wave = (np.sin if term > 0 and term % 2 == 0 else np.cos)((term + 1) // 2 * angles)
        total += wave[..., None] * ((1 - share) * rings[inner] + share * rings[inner + 1])
    return np.where((radii <= radial.upper * (1 + 1e-9))[..., None], total, 0)


def computed(of: Component, axes: tuple[Axis, ...], read: Callable[[Box], Array]) -> Component:
    dtype = of.data.dtype
    return Component(of.name, axes, Stored(shape_of(axes), dtype, lambda b: read(b).astype(dtype)))


def plane(mesh: Mesh, degrees: float) -> Mesh:
    """Its axis r is negative on the side that lies half a turn on."""

    def of_component(of: Component) -> Component:
        axes = (across(of.axes[1], "r"), of.axes[2])

        def read(box: Box) -> Array:
            places = axes[0].coordinates[box[0]]
            is_far = places < -axes[0].spacing / 4
            return summed(of, np.abs(places), math.radians(degrees) + math.pi * is_far, box[1])

        return computed(of, axes, read)

    return flattened(mesh, [of_component(of) for of in mesh.components], mesh.kind)


def volume(mesh: Mesh) -> Mesh:
    """On a grid of x, y and z with the spacing of r. A vector gets those components too."""
    radial, axial = mesh.axes[1:]
    axes = (across(radial, "x"), across(radial, "y"), axial)

    def of_component(index: int) -> Component:
        own = mesh.components[index]
        turns = mesh.kind == "vector" and index < 2

        def read(box: Box) -> Array:
            x, y = np.meshgrid(*(axes[i].coordinates[box[i]] for i in (0, 1)), indexing="ij")
            radii, angles = np.hypot(x, y), np.arctan2(y, x)
            if not turns:
                return summed(own, radii, angles, box[2])
            outward, around = (summed(of, radii, angles, box[2]) for of in mesh.components[:2])
            ahead = angles[..., None] - index * math.pi / 2
            turned: Array = outward * np.cos(ahead) - around * np.sin(ahead)
            return turned

        name = f"{mesh.name}/{'xy'[index]}" if turns else own.name
        return computed(replace(own, name=name), axes, read)

    return flattened(mesh, [of_component(i) for i in range(len(mesh.components))], mesh.kind)


def is_asked_for(arguments: Namespace) -> bool:
    return arguments.mode is not None or arguments.theta is not None


def chosen_view(mesh: Mesh, arguments: Namespace) -> tuple[Mesh, list[str]]:
    """The mesh to show, which is by default the plane of x and z, and the words for that choice."""
    if not mesh.recipe.modes:
        if is_asked_for(arguments):
            raise BadInput(
                f"--theta and --mode are for a cylindrical grid, and {mesh.name} has none"
            )
        return mesh, []
    if arguments.mode is not None:
        return one_mode(mesh, arguments.mode), [f"mode {arguments.mode}"]
    degrees = arguments.theta or 0
    return plane(mesh, degrees), [f"θ = {degrees:g}°"]
