"""A simulation as a config, and running it."""

import itertools
import json
import math
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

import picmistandard

from .._errors import Error
from ._fields import Box, add_solver, external_fields, laser_of
from ._options import Config, Options, UnsupportedError, implementation, kind_of, reading
from ._species import members, species_of

SHAPES = {1: "linear", 2: "quadratic", 3: "cubic"}
VECTORS = {"electromagnetic": "EBJ", "electrostatic": "EB"}
SCALARS = {"electromagnetic": ["rho"], "electrostatic": ["rho", "phi"]}
PARTICLE_DATA = "position", "momentum", "weighting", "x", "y", "z", "ux", "uy", "uz"
USUAL_CFL = 0.999
RADIAL_CELLS = 256  # more do not change the longest time step
NEVER = 2**52


class RunError(Error, RuntimeError):
    """`silt run` refused the simulation, or failed. The text is its own message."""


def _shape(simulation: Options) -> str:
    words: dict[Any, str] = {**SHAPES, **{word: word for word in SHAPES.values()}}
    usual = simulation.particle_shape or "linear"
    asked = {member.particle_shape or usual for member in members(simulation.species)} or {usual}
    if not asked <= words.keys() or len({words[shape] for shape in asked}) > 1:
        raise UnsupportedError(
            f"Silt lacks the particle_shape {' with '.join(map(repr, asked))}; all species share "
            f"one of {', '.join(SHAPES.values())}"
        )
    return words[asked.pop()]


def _step_length(config: Config, cfl: float) -> float:
    """Only the program knows how the modes limit it. It is asked about a corner of the grid."""
    grid = dict(config["grid"])
    most = [RADIAL_CELLS if axis == "r" else 1 for axis in grid["axes"]]
    cells = list(map(min, most, grid["cells"]))
    ends = zip(grid["lower"], grid["upper"], cells, grid["cells"], strict=True)
    upper = [(high - low) * some / whole for low, high, some, whole in ends]
    grid |= {"cells": cells, "lower": [0] * len(cells), "upper": upper}
    corner = {"grid": grid, "shape": config["shape"], "time": {"steps": 1, "cfl": cfl}}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "corner.json")
        file.write_text(json.dumps(corner | {"fields": {"solver": "electromagnetic"}}))
        command = [_program(), "check", str(file), "--backend", "cpu"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    found = re.search(r"dt = (\S+)", done.stdout)
    if not found:
        raise RunError(done.stderr.strip())
    return float(found[1])


def _time(simulation: Options, config: Config, cfl: float | None) -> Config:
    """Without a limit, it has no steps."""
    is_static = config["fields"]["solver"] == "electrostatic"
    dt, steps = simulation.time_step_size, simulation.max_steps
    if dt is None and is_static:
        raise ValueError("an ElectrostaticSolver needs the simulation's time_step_size")
    if dt is not None and cfl is not None:
        simulation.refuse("time_step_size", "give it or the solver's cfl, and not both")
    time: Config = {"dt": dt} if dt else {"cfl": cfl or USUAL_CFL}
    if simulation.max_time is not None:
        needed = math.ceil(
            simulation.max_time / (dt or _step_length(config, time["cfl"])) * (1 - 1e-8)
        )
        steps = needed if steps is None else min(steps, needed)
    return time if steps is None else {"steps": steps, **time}


def _output(diagnostics: list[Any], box: Box, solver: str, names: dict[Any, list[str]]) -> Config:
    """All diagnostics share one series of files, which has every step that any asks for."""
    components = "rtz" if box.is_cylindrical else "xyz"
    meshes = [vector + axis for vector in VECTORS[solver] for axis in ("", *components)]
    kinds = "FieldDiagnostic", "ElectrostaticFieldDiagnostic", "ParticleDiagnostic"
    periods, folders = [], set()
    written: dict[str, None] = {}
    for given in diagnostics:
        with reading(given, *kinds) as diagnostic:
            diagnostic.accept("name", "parallelio")
            of_particles = diagnostic.kind == "ParticleDiagnostic"
            known = PARTICLE_DATA if of_particles else (*meshes, *SCALARS[solver])
            if not set(diagnostic.data_list or ()) <= set(known):
                diagnostic.refuse("data_list", f"it writes {', '.join(known)}")
            if diagnostic.step_max is not None:
                diagnostic.refuse("step_max")
            periods.append(diagnostic.period)
            folders.add(diagnostic.write_dir)
            if of_particles:
                for species in members(diagnostic.species or list(names)):
                    if species not in names:
                        raise ValueError(f"the species {species.name!r} is not in the simulation")
                    written |= dict.fromkeys(names[species])
            else:
                box.require_grid(diagnostic)
                diagnostic.require("number_of_cells", box.cells)
                diagnostic.require("lower_bound", box.lower)
                diagnostic.require("upper_bound", box.upper)
    folders.discard(None)
    if len(folders) > 1:
        raise UnsupportedError(f"Silt lacks a write_dir for each diagnostic: {sorted(folders)}")
    output: Config = {"directory": folders.pop() if folders else "diags"}
    if every := math.gcd(*(period for period in periods if period > 0)):
        output["every"] = every
    return output | ({"particles": True, "species": list(written)} if written else {})


def _add_species(simulation: Options, box: Box, file: Path, config: Config) -> dict[Any, list[str]]:
    """Gives the names that each species has in the config."""
    names: dict[Any, list[str]] = {}
    config["species"] = []
    is_static = config["fields"]["solver"] == "electrostatic"
    if any(position is not None for position in simulation.injection_plane_positions):
        raise UnsupportedError("Silt lacks add_species_through_plane")
    for given, layout, has_field in itertools.zip_longest(
        simulation.species, simulation.layouts, simulation.initialize_self_fields
    ):
        for member in members(given):
            parts = list(species_of(member, layout, box, file, len(names)))
            names[member] = [part["name"] for part in parts]
            config["species"] += [
                {**part, "self_field": is_static or bool(has_field)} for part in parts
            ]
    return names


def config_of(given: Any, file: Path) -> Config:
    config: Config = {}
    with reading(given, "Simulation") as simulation:
        if simulation.solver is None:
            raise ValueError("the simulation has no solver")
        for interaction in simulation.interactions:
            raise UnsupportedError(f"Silt lacks {kind_of(interaction)}")
        simulation.accept("verbose", "silt_backend")
        simulation.require("gamma_boost", 1)
        box, cfl = add_solver(simulation.solver, config)
        fields = config["fields"]
        config["shape"], config["precision"] = _shape(simulation), simulation.silt_precision
        config["time"] = _time(simulation, config, cfl)
        lasers = zip(simulation.lasers, simulation.laser_injection_methods, strict=True)
        if simulation.lasers:
            fields["lasers"] = list(itertools.starmap(laser_of, lasers))
        if simulation.applied_fields:
            fields["external"] = external_fields(simulation.applied_fields)
        names = _add_species(simulation, box, file, config)
        config["output"] = _output(simulation.diagnostics, box, fields["solver"], names)
    return config


def _program() -> str:
    beside = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    found = os.environ.get("SILT_PROGRAM") or shutil.which("silt", path=beside)
    if not found:
        raise RunError("the program silt was not found; install it, or set SILT_PROGRAM")
    return found


def _set_aside(folder: Path) -> None:
    """Scripts are run again without a thought for their earlier output, so that is kept."""
    steps = list(folder.glob("silt_[0-9]*.h5"))
    if not steps:
        return
    places = (folder / f"earlier-run-{number}" for number in itertools.count(1))
    place = next(place for place in places if not place.exists())
    place.mkdir()
    for path in *steps, *(folder / name for name in ("history.csv", "checkpoint.silt", "post")):
        if path.exists():
            path.rename(place / path.name)


def _run(command: list[Any]) -> None:
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        line = ""
        for line in process.stderr or ():
            sys.stderr.write(line)
    if process.returncode != 0:
        raise RunError(line.strip() or f"silt ended with status {process.returncode}")


class Simulation(implementation(picmistandard.PICMI_Simulation)):  # type: ignore[misc]  # made here
    """`silt_backend` and `silt_precision` are those of `silt run` and of its config."""

    silt_backend: str = "auto"
    silt_precision: str = "float64"
    _steps_taken: int = 0

    def write_input_file(self, file_name: str | os.PathLike[str] = "silt.json") -> None:
        """Writes the config for `silt run`, and beside it a table for each list of particles."""
        file = Path(file_name)
        file.write_text(json.dumps(config_of(self, file), indent=2) + "\n")

    def step(self, nsteps: int | None = None) -> None:
        """Takes so many more steps; by default all up to `max_steps` or `max_time`, or else one."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "picmi.json")
            config = config_of(self, file)
            taken, limit = self._steps_taken, config["time"].get("steps")
            end = taken + nsteps if nsteps is not None else taken + 1 if limit is None else limit
            end = end if limit is None else min(end, limit)
            if end <= taken:
                return
            config["time"]["steps"] = end
            if end != limit:
                config["output"]["checkpoint_every"] = NEVER  # but at the end, to go on from
            file.write_text(json.dumps(config))
            options = ["--backend", self.silt_backend, *["--quiet"] * (self.verbose == 0)]
            if taken == 0:
                _set_aside(Path(config["output"]["directory"]))
            _run([_program(), "run", file, *options, *["--resume"] * (taken > 0)])
            self._steps_taken = end

    def run(self) -> None:
        if self.max_steps is None and self.max_time is None:
            raise ValueError("run needs the simulation's max_steps or max_time")
        self.step()
