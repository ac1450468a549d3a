"""The level of a deposit's shot noise, which is set by Σ(weight·value)² over its particles."""

import json
import shlex

from pysilt._window import gain

from .errors import BadInput
from .output import Step
from .power import shape_of
from .records import Mesh
from .settings import Json
from .view import total_of


def cloud_gain(mesh: Mesh) -> float:
    return gain(shape_of(mesh)) ** len(mesh.axes)


def deposited_total(mesh: Mesh) -> float:
    return total_of(mesh.components[0], mesh.recipe).real / cloud_gain(mesh)


def override_adding(step: Step, entry: Json) -> str:
    """The --set that gives a run this deposit too."""
    names = [deposit["name"] for deposit in step.config.get("deposits", [])]
    index = names.index(entry["name"]) if entry["name"] in names else len(names)
    key, value = (f"deposits.{index}", entry) if names else ("deposits", [entry])
    return f"--set {shlex.quote(f'{key}={json.dumps(value)}')}"


def squares_override(step: Step, mesh: Mesh) -> str:
    """The --set that makes silt deposit the squares of what `mesh` sums."""
    entry = mesh.recipe.entry
    squares: Json = {
        "name": f"{mesh.name}_squares",
        "value": f"({entry.get('value', 1)})^2",
        "weight": f"({entry.get('weight', 'weight')})^2",
        **{key: entry[key] for key in ("where", "species", "grid") if key in entry},
    }
    return override_adding(step, squares)


def other_particles(step: Step, one: Mesh, other: Mesh) -> str | None:
    """The key by which two deposits take different particles."""

    def selection(mesh: Mesh) -> dict[str, object]:
        entry = mesh.recipe.entry
        every = [species["name"] for species in step.config["species"]]
        return {
            "where": "".join(str(entry.get("where", "")).split()),
            "species": set(entry.get("species", every)),
            "grid": {(a.name, f"{a.lower:.9g} {a.upper:.9g}") for a in mesh.axes if not a.periodic},
        }

    return next((key for key, own in selection(one).items() if own != selection(other)[key]), None)


def sum_of_squares(step: Step, mesh: Mesh, particles: int | None) -> float:
    if mesh.name not in step.meshes or mesh.kind != "scalar" or not mesh.recipe.adds_up:
        raise BadInput(
            f"shot noise is known for a scalar sum or a count, and {mesh.name} is neither"
        )
    if particles:
        return deposited_total(mesh) ** 2 / particles
    if mesh.recipe.reduce == "count":
        return deposited_total(mesh)
    squares = step.meshes.get(f"{mesh.name}_squares")
    if squares is None or squares.kind != "scalar" or squares.recipe.reduce != "sum":
        raise BadInput(
            f"the shot noise of {mesh.name} needs --particles N, if all N add the same amount, "
            f"or else a run with {squares_override(step, mesh)}"
        )
    if key := other_particles(step, mesh, squares):
        raise BadInput(
            f"{squares.name} has another {key} than {mesh.name}, so it does not give its shot "
            f"noise; run again with {squares_override(step, mesh)}"
        )
    return deposited_total(squares)
