"""A run's folder or one of its files, and the steps in it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

from .errors import BadInput, listing, reading, unknown_name
from .openpmd import read_mesh, read_species, text, texts
from .records import Mesh, Species
from .settings import Json, load_config, recipes
from .units import Unit, parse_unit, quantity

HISTORY = "history.csv"


@dataclass(frozen=True)
class Step:
    """Its records can be read while its file is open.

    Each laser has the axis across its plane, and its wavelength or else 0.
    """

    file: Path
    number: int
    time: float
    simulates: bool
    version: str
    config: Json
    meshes: dict[str, Mesh]
    species: dict[str, Species]
    lasers: list[tuple[str, float]]
    window_distance: float

    @property
    def window_axis(self) -> str | None:
        return (
            str(self.config["window"]["axis"])
            if self.simulates and "window" in self.config
            else None
        )

    def unit(self, si_symbol: str) -> Unit:
        normalized = self.config.get("units") == "normalized"
        return parse_unit("arbitrary" if normalized else si_symbol, normalized)

    def caption(self, time_offset: float = 0) -> str:
        return f"step {self.number}, t = {quantity(self.time + time_offset, self.unit('s'))}"

    def mesh(self, name: str | None) -> Mesh:
        """With no name, the first deposit, or else the solver's E."""
        if not self.meshes:
            raise BadInput(f"{self.file} holds no mesh; add a deposit to the config")
        parts = {key: part for mesh in self.meshes.values() for key, part in mesh.parts.items()}
        known = {**self.meshes, **parts, **self.meshes}
        if name is not None and name not in known:
            raise unknown_name("record", name, known)
        return known[name or next(iter(known))]

    def species_named(self, name: str | None) -> Species | None:
        """None where the name is not a species'. With no name, the first if there is no mesh."""
        if name is None:
            return None if self.meshes else next(iter(self.species.values()), None)
        species = name.removeprefix("particles/")
        if name in self.meshes:
            return None
        if species not in self.species and species in [
            entry["name"] for entry in self.config.get("species", [])
        ]:
            raise BadInput(f"{self.file} lacks the particles of '{species}'; set output.particles")
        return self.species.get(species)

    def records(self, name: str | None) -> list[Mesh | Species]:
        """With no name, all of them."""
        if name is None:
            return [*self.meshes.values(), *self.species.values()]
        if species := self.species_named(name):
            return [species]
        if not any(name in (mesh.name, *mesh.parts) for mesh in self.meshes.values()):
            raise unknown_name("record", name, [*self.meshes, *self.species])
        return [self.mesh(name)]


def open_file(file: Path) -> Any:
    try:
        return h5py.File(file, "r", locking=False)
    except OSError as error:
        if error.errno:
            raise BadInput(f"cannot read {file}: {os.strerror(error.errno)}") from error
        if h5py.is_hdf5(file):
            raise BadInput(f"{file} is cut short or damaged; copy or write it again") from error
        raise BadInput(f"{file} is not HDF5; give a silt_NNNNNN.h5 file or its folder") from error


def read_step(file: Path, root: Any) -> Step:
    if text(root, "software") != "Silt" or "openPMD" not in root.attrs:
        raise BadInput(f"{file} is not an output file of silt run, or is damaged")
    config = load_config(text(root, "siltConfig"), texts(root, "siltOverrides"))
    normalized = config.get("units") == "normalized"
    (number,) = root["data"]
    group = root["data"][number]
    steps = config.get("time", {}).get("steps", 0)
    simulates = steps not in (0, "0")
    made = recipes(config, simulates) if "meshesPath" in root.attrs else []
    meshes = [read_mesh(group["meshes"], recipe, normalized) for recipe in made]
    particles = group["particles"] if "particlesPath" in root.attrs else {}
    return Step(
        file=file,
        number=int(number),
        time=float(group.attrs["time"]),
        simulates=simulates,
        version=text(root, "softwareVersion"),
        config=config,
        meshes={mesh.name: mesh for mesh in meshes if mesh},
        species={name: read_species(name, particles[name], normalized) for name in particles},
        lasers=list(
            zip(
                texts(root, "siltLaserAxes"),
                root.attrs.get("siltLaserWavelengths", []),
                strict=True,
            )
        ),
        window_distance=float(root.attrs.get("siltWindowDistance", 0)),
    )


@contextmanager
def open_step(file: Path) -> Iterator[Step]:
    with open_file(file) as root:
        with reading(file):
            step = read_step(file, root)
        yield step


def series_in(folder: Path) -> dict[int, Path]:
    matches = (re.fullmatch(r"silt_([0-9]+)\.h5", file.name) for file in folder.iterdir())
    return dict(sorted((int(match[1]), folder / match[0]) for match in matches if match))


@dataclass(frozen=True)
class Output:
    """`files` is in order of step, and never empty."""

    path: Path
    folder: Path
    files: dict[int, Path]

    def file(self, step: int | None) -> Path:
        """With no step, the last."""
        if step is not None and step not in self.files:
            nearest = min(self.files, key=lambda number: abs(number - step))
            raise BadInput(
                f"{self.path} has no step {step}; the nearest is {nearest}, "
                f"of {listing(self.files)}"
            )
        return self.files[max(self.files) if step is None else step]


def find_output(path: Path) -> Output:
    if not path.is_dir():
        with open_step(path) as step:
            return Output(path, path.parent, {step.number: path})
    files = series_in(path)
    if not files:
        runs = sorted({file.parent for file in path.glob("*/silt_*.h5")})
        advice = f"choose from {listing(runs)}" if runs else "give the folder that silt run wrote"
        raise BadInput(f"{path} holds no silt_NNNNNN.h5 file; {advice}")
    return Output(path, path, files)
