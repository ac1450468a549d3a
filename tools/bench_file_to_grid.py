#!/usr/bin/env python3
"""Compares `silt run` with reading the same HDF5 columns by h5py and calling pysilt.

Usage: tools/bench_file_to_grid.py [--backend gpu] [--rows 1e8] [--only NAME ...] [--check]

SILT_PROGRAM and SILT_LIBRARY give the program and the library; by default those in build/. It needs
NumPy and h5py, CuPy for the GPU, and up to 32 bytes a row in the folder, which it leaves as it was.

Each side is a process of its own, with the file in the page cache. `to grid` is the time from
opening the file to the finished grid on the host, without starting the process or the GPU. `whole`
is the process's, which for silt includes writing its file. Memory is the host's peak resident size.

With --check it instead deposits a snapshot whose masses span many decades. Every sample must
be within the bound of a float64 reference, and the GPU's bits must be the CPU's.
"""

import argparse
import importlib
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from peak_memory import peaks_mib, watched

BUILD = Path(__file__).resolve().parents[1] / "build"
PROGRAM = Path(os.environ.get("SILT_PROGRAM", BUILD / "silt")).resolve()
ROWS_A_BLOCK = 1 << 22
BOX = 100.0
MICROMETRE = 1e-6
ELECTRONS = "data/0/particles/electrons"
BOUNDS = {"float32": 1e-5, "float64": 1e-12}

Floats = NDArray[np.float64]
Draw = Callable[[np.random.Generator, int], Floats]
Json = dict[str, Any]

# ---- Files ----


def in_box(random: np.random.Generator, rows: int) -> Floats:
    return BOX * random.random(rows)


def vectors_in_box(random: np.random.Generator, rows: int) -> Floats:
    return BOX * random.random((rows, 3))


def near_one(random: np.random.Generator, rows: int) -> Floats:
    return random.uniform(0.5, 1.5, rows)


def many_decades(random: np.random.Generator, rows: int) -> Floats:
    return np.exp(5 * random.standard_normal(rows))


def add_dataset(file: h5py.File, path: str, rows: int, dtype: str, draw: Draw) -> h5py.Dataset:
    random = np.random.default_rng(list((Path(file.filename).name + path).encode()))
    dataset = file.create_dataset(path, (rows, *draw(random, 1).shape[1:]), dtype)
    for first in range(0, rows, ROWS_A_BLOCK):
        count = min(ROWS_A_BLOCK, rows - first)
        dataset[first : first + count] = draw(random, count).astype(dtype)
    return dataset


@dataclass(frozen=True)
class Snapshot:
    """Gas in PartType0, and dark matter of one mass in PartType1."""

    coordinates: str = "f4"
    gas: tuple[tuple[str, Draw], ...] = (("Masses", near_one),)
    dark_share: float = 0
    pieces: int = 1

    def __call__(self, folder: Path, rows: int) -> None:
        dark = int(rows * self.dark_share) // self.pieces
        gas = rows // self.pieces - dark
        for piece in range(self.pieces):
            with h5py.File(folder / f"p.{piece}.hdf5", "w") as file:
                header = file.create_group("Header").attrs
                header.update(BoxSize=BOX, MassTable=[0, 5.3], NumFilesPerSnapshot=self.pieces)
                for group, count in (("PartType0", gas), ("PartType1", dark)):
                    if count:
                        path = f"{group}/Coordinates"
                        add_dataset(file, path, count, self.coordinates, vectors_in_box)
                for name, draw in self.gas if gas else ():
                    add_dataset(file, f"PartType0/{name}", gas, "f4", draw)


def write_columns(folder: Path, rows: int) -> None:
    with h5py.File(folder / "p.0.hdf5", "w") as file:
        for name in ("x", "y", "z"):
            add_dataset(file, name, rows, "f4", in_box)
        add_dataset(file, "weight", rows, "f4", near_one)


@dataclass(frozen=True)
class OpenPmd:
    """With `in_cells`, a position is an integer cell and a float32 within it, in micrometres."""

    in_cells: bool

    def __call__(self, folder: Path, rows: int) -> None:
        with h5py.File(folder / "p.0.hdf5", "w") as file:
            file.attrs.update(
                openPMD=np.bytes_("1.1.0"),
                basePath=np.bytes_("/data/%T/"),
                particlesPath=np.bytes_("particles/"),
            )
            for axis in "xyz":
                position, offset = (
                    f"{ELECTRONS}/{record}/{axis}" for record in ("position", "positionOffset")
                )
                if self.in_cells:
                    add_dataset(file, position, rows, "f4", lambda r, n: r.random(n))
                    add_dataset(file, offset, rows, "i4", in_box)
                else:
                    add_dataset(file, position, rows, "f8", lambda r, n: MICROMETRE * in_box(r, n))
                    file.create_group(offset).attrs.update(value=0.0, shape=[rows])
                for path in (position, offset):
                    file[path].attrs["unitSI"] = MICROMETRE if self.in_cells else 1.0
            weights = "f4" if self.in_cells else "f8"
            add_dataset(file, f"{ELECTRONS}/weighting", rows, weights, near_one)
            file.create_group(f"{ELECTRONS}/charge").attrs.update(value=-1.6e-19, shape=[rows])


# ---- What a user of h5py would write: pysilt's arguments, and a factor for the grid ----


def read(folder: Path, path: str) -> Any:
    files = [h5py.File(name) for name in sorted(folder.glob("p.*.hdf5"))]
    if len(files) == 1:
        return files[0][path][...]
    return np.concatenate([file[path][...] for file in files])


def read_gas(folder: Path, values: str = "", weights: str = "") -> Json:
    names = {"positions": "Coordinates", "values": values, "weights": weights}
    return {key: read(folder, f"PartType0/{name}") for key, name in names.items() if name}


def read_masses(folder: Path) -> Json:
    return read_gas(folder, values="Masses")


def read_dark(folder: Path) -> Json:
    return {"positions": read(folder, "PartType1/Coordinates"), "factor": 5.3}


def read_both(folder: Path) -> Json:
    positions = np.concatenate([read(folder, f"PartType{kind}/Coordinates") for kind in (0, 1)])
    masses = read(folder, "PartType0/Masses")
    dark = np.full(len(positions) - len(masses), 5.3, np.float32)
    return {"positions": positions, "values": np.concatenate([masses, dark])}


def read_hot(folder: Path) -> Json:
    return {**read_masses(folder), "where": read(folder, "PartType0/InternalEnergy") > 0.8}


def read_projection(folder: Path) -> Json:
    found = read_masses(folder)
    return {**found, "positions": found["positions"][:, :2]}


def read_columns(folder: Path) -> Json:
    positions = np.stack([read(folder, name) for name in "xyz"], axis=1)
    return {"positions": positions, "values": read(folder, "weight")}


def read_openpmd(folder: Path) -> Json:
    with h5py.File(folder / "p.0.hdf5") as file:
        species = file[ELECTRONS]
        positions = np.empty((len(species["weighting"]), 3))
        for number, axis in enumerate("xyz"):
            position, offset = species["position"][axis], species["positionOffset"][axis]
            positions[:, number] = position[...]
            if isinstance(offset, h5py.Dataset):
                positions[:, number] += offset[...]
                positions[:, number] *= position.attrs["unitSI"]
        weights = species["weighting"][...].astype(np.float32, copy=False)
        return {"positions": positions, "values": weights, "factor": -1.6e-19}


@dataclass(frozen=True)
class Case:
    write: Callable[[Path, int], None]
    read: Callable[[Path], Json]
    deposit: Json = field(default_factory=lambda: {"value": "mass"})
    groups: tuple[str, ...] = ("PartType0",)
    side: float = BOX
    dimensions: int = 3
    boundary: str = "periodic"
    shape: str = "linear"

    def grid(self, cells: int) -> Json:
        along = {"cells": cells if self.dimensions == 3 else 4 * cells, "lower": 0.0}
        along["upper"] = self.side
        lists = {key: [number] * self.dimensions for key, number in along.items()}
        return {**lists, "boundary": self.boundary}

    def config(self, cells: int) -> Json:
        sources = [{"group": group} for group in self.groups] or [{}]
        return {
            "grid": self.grid(cells),
            "shape": self.shape,
            "species": [
                {"name": f"s{number}", "source": {"file": "p.0.hdf5", **source}}
                for number, source in enumerate(sources)
            ],
            "deposits": [{"name": "d", **self.deposit}],
        }


HOT_GAS = Snapshot(gas=(("Masses", near_one), ("InternalEnergy", near_one)))
CASES = {
    "snapshot": Case(Snapshot(), read_masses),
    "projection": Case(Snapshot(), read_projection, dimensions=2),
    "open-quadratic": Case(Snapshot(), read_masses, boundary="open", shape="quadratic"),
    "snapshot-float64": Case(Snapshot("f8"), read_masses),
    "eight-files": Case(Snapshot(pieces=8), read_masses),
    "one-mass": Case(Snapshot(dark_share=1), read_dark, groups=("PartType1",)),
    "two-species": Case(Snapshot(dark_share=0.5), read_both, groups=("PartType0", "PartType1")),
    "momentum": Case(
        Snapshot(gas=(("Masses", near_one), ("Velocities", vectors_in_box))),
        lambda folder: read_gas(folder, "Velocities", "Masses"),
        {"value": ["mass*vx", "mass*vy", "mass*vz"]},
    ),
    "where": Case(HOT_GAS, read_hot, {"value": "mass", "where": "InternalEnergy > 0.8"}),
    "mean": Case(
        HOT_GAS,
        lambda folder: read_gas(folder, "InternalEnergy", "Masses"),
        {"value": "InternalEnergy", "weight": "mass", "reduce": "mean"},
    ),
    "columns": Case(write_columns, read_columns, {}, ()),
    "openpmd": Case(OpenPmd(False), read_openpmd, {"value": "charge"}, (), BOX * MICROMETRE),
    "openpmd-offsets": Case(OpenPmd(True), read_openpmd, {"value": "charge"}, (), BOX * MICROMETRE),
}

# ---- The two sides ----


def arrays_of(backend: str) -> Any:
    return importlib.import_module("cupy" if backend == "gpu" else "numpy")


def deposit_in_python(case: Case, folder: Path, backend: str, cells: int) -> None:
    import pysilt

    arrays = arrays_of(backend)
    if backend == "gpu":
        arrays.cuda.runtime.free(0)  # starts the GPU
    started = time.perf_counter()
    arguments = case.read(folder)
    factor = arguments.pop("factor", 1)
    arguments = {key: arrays.asarray(array) for key, array in arguments.items()}
    reduce = case.deposit.get("reduce", "sum")
    grid: Any = pysilt.deposit(**arguments, **case.grid(cells), shape=case.shape, reduce=reduce)
    grid = grid.get() if backend == "gpu" else grid
    if factor != 1:
        grid *= factor
    seconds = time.perf_counter() - started
    print(f"read and deposit {seconds:.6f}\nsample {float(grid.flat[grid.size // 3])!r}")


@dataclass
class Cost:
    to_grid: float
    whole: float
    peak_mib: float
    output: str


def measure(command: list[str]) -> Cost:
    started = time.perf_counter()
    output = subprocess.check_output(watched(command), text=True)
    whole = time.perf_counter() - started
    parts = re.findall(r"(?:\(open|read and deposit) ([\d.]+)", output)
    return Cost(sum(map(float, parts)), whole, peaks_mib(output)[0], output)


def silt_command(folder: Path, config: Json, backend: str) -> list[str]:
    path = folder / "config.json"
    path.write_text(json.dumps(config))
    options = ["--backend", backend, "--overwrite", "--output", str(folder / backend)]
    return [str(PROGRAM), "run", str(path), *options]


def read_mesh(folder: Path, backend: str, name: str) -> Any:
    with h5py.File(folder / backend / "silt_000000.h5") as file:
        mesh = file["data/0/meshes"][name]
        if isinstance(mesh, h5py.Dataset):
            return mesh[...]
        return np.stack([mesh[axis][...] for axis in "xyz"], axis=-1)


def compare(name: str, folder: Path, asked: argparse.Namespace) -> None:
    ours = silt_command(folder, CASES[name].config(asked.cells), asked.backend)
    theirs = [sys.executable, __file__, "--python-side", name, "--folder", str(folder)]
    theirs += ["--backend", asked.backend, "--cells", str(asked.cells)]
    pairs = [(measure(ours), measure(theirs)) for _ in range(asked.repeats)]
    mesh = read_mesh(folder, asked.backend, "d")
    sample = float(re.findall(r"sample (\S+)", pairs[0][1].output)[0])
    np.testing.assert_allclose(mesh.flat[mesh.size // 3], sample, rtol=1e-5)
    print(f"{name:17}", end="")
    for quantity, digits in (("to_grid", 3), ("whole", 3), ("peak_mib", 0)):
        silt, python = np.median([[getattr(side, quantity) for side in pair] for pair in pairs], 0)
        print(f" |{silt:8.{digits}f}{python:8.{digits}f}{silt / python:6.2f}", end="")
    print(flush=True)
    if asked.verbose:
        print(
            *re.findall(r"^(?:stream|time|  input|  work).*", pairs[-1][0].output, re.M), sep="\n"
        )


def compare_all(folder: Path, asked: argparse.Namespace) -> None:
    print(f"{asked.rows:.0e} rows, {asked.backend}: silt, h5py with pysilt, and their ratio")
    print(f"{'':17} |{'to grid, s':^22} |{'whole, s':^22} |{'peak MiB':^22}")
    written = None
    for name in asked.only or CASES:
        if CASES[name].write != written:
            for path in folder.glob("p.*.hdf5"):
                path.unlink()
            written = CASES[name].write
            written(folder, int(asked.rows))
            os.sync()
        compare(name, folder, asked)


# ---- Accuracy ----


def linear_clouds(positions: Any, cells: int, arrays: Any) -> Iterator[tuple[Any, Any]]:
    """For each of the 8 corners on the periodic grid: every row's sample, and its share."""
    scaled = positions.astype(np.float64) / (BOX / cells)
    below = arrays.floor(scaled)
    shares = (1 - (scaled - below), scaled - below)
    nodes = [(below.astype(np.int64) + side) % cells for side in (0, 1)]
    for i, j, k in itertools.product((0, 1), repeat=3):
        samples = (nodes[i][:, 0] * cells + nodes[j][:, 1]) * cells + nodes[k][:, 2]
        yield samples, shares[i][:, 0] * shares[j][:, 1] * shares[k][:, 2]


def reference_sums(folder: Path, cells: int, backend: str) -> Any:
    """In float64, of mass and of mass*energy: the deposit, and the sum over the rows that touch."""
    arrays = arrays_of(backend)
    sums = arrays.zeros((2, 2, cells**3))
    with h5py.File(folder / "p.0.hdf5") as file:
        gas = [file["PartType0"][name] for name in ("Coordinates", "Masses", "InternalEnergy")]
        block = max(ROWS_A_BLOCK, cells**3)
        for first in range(0, len(gas[0]), block):
            positions, mass, energy = (arrays.asarray(d[first : first + block]) for d in gas)
            terms = (mass.astype(np.float64), mass.astype(np.float64) * energy)
            for samples, shares in linear_clouds(positions, cells, arrays):
                for own, term in zip(sums, terms, strict=True):
                    own[0] += arrays.bincount(samples, term * shares, cells**3)
                    own[1] += arrays.bincount(samples, term, cells**3)
    return sums.get() if backend == "gpu" else sums


def check(folder: Path, asked: argparse.Namespace) -> bool:
    Snapshot(gas=(("Masses", many_decades), ("InternalEnergy", many_decades)))(
        folder, int(asked.rows)
    )
    (mass, mass_scale), (heat, heat_scale) = reference_sums(folder, asked.cells, asked.backend)
    weighted = {"value": "InternalEnergy", "weight": "mass"}
    with np.errstate(divide="ignore", invalid="ignore"):
        deposits = {
            "mass": ({"value": "mass"}, mass, mass_scale),
            "heat": (weighted, heat, heat_scale),
            "mean": ({**weighted, "reduce": "mean"}, heat / mass, heat_scale / mass),
        }
    config = CASES["snapshot"].config(asked.cells)
    config["deposits"] = [{"name": name, **own[0]} for name, own in deposits.items()]
    backends = sorted({"cpu", asked.backend})
    passed = True
    for precision, bound in BOUNDS.items():
        for backend in backends:
            command = silt_command(folder, {**config, "precision": precision}, backend)
            subprocess.run([*command, "--quiet"], check=True)
        for name, (_, expected, scale) in deposits.items():
            meshes = [read_mesh(folder, backend, name).ravel() for backend in backends]
            filled = mass > 0
            worst = np.max(np.abs(meshes[-1] - expected)[filled] / scale[filled])
            good = worst <= bound and np.array_equal(
                meshes[-1][~filled], expected[~filled], equal_nan=True
            )
            same = meshes[0].tobytes() == meshes[-1].tobytes()
            bits = "" if len(meshes) == 1 else ", the CPU's bits" if same else ", OTHER BITS"
            verdict = "within" if good else "BEYOND"
            print(f"{precision} {name}: worst error {worst:.2e}, {verdict} {bound:g}{bits}")
            passed = passed and good and same
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--backend", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--rows", type=float, default=1e7)
    parser.add_argument("--cells", type=int, default=256, help="an axis; a plane has 4 times that")
    parser.add_argument("--only", nargs="+", choices=CASES)
    parser.add_argument("--repeats", type=int, default=3, help="whose median counts")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="adds where silt's time goes")
    parser.add_argument("--python-side", choices=CASES, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    os.environ.setdefault("SILT_LIBRARY", str(PROGRAM.with_name("libsilt.so")))
    if asked.python_side:
        deposit_in_python(CASES[asked.python_side], asked.folder, asked.backend, asked.cells)
        return
    with tempfile.TemporaryDirectory(dir=asked.folder) as name:
        folder = Path(name).resolve()
        if not asked.check:
            compare_all(folder, asked)
        elif not check(folder, asked):
            sys.exit(1)


if __name__ == "__main__":
    main()
