"""The pic- cases in float64, through the programs `silt` and WarpX.

Each draws its own particles from the same distribution. The check is on the energies at the last
step: the field's is the particles' noise, which depends on the shape, the counts and the step.
"""

import csv
import json
import math
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cases import Case
from contest import Outcome, Settings, judged

C, Q_E, M_E, EPS0 = 299792458.0, 1.602176634e-19, 9.1093837139e-31, 8.8541878188e-12
DENSITY, THERMAL, CFL, PER_CELL = 1e24, 0.1, 0.99, 32
DEBYE_LENGTH = THERMAL * C / math.sqrt(DENSITY * Q_E**2 / (EPS0 * M_E))
WARPX, WARPX_RZ = "warpx.3d", "warpx.rz"
CYLINDER_STEP = CFL * DEBYE_LENGTH / (C * math.sqrt(3))  # the cube's, which is stable there too

WAVELENGTH, WAKE_PER_CELL, LAYER_CELLS = 0.8e-6, 4, 10
WAKE_DENSITY = 0.01 * EPS0 * M_E * (2 * math.pi * C / (WAVELENGTH * Q_E)) ** 2


@dataclass(frozen=True)
class Wake:
    """The pulse enters at the back, so that a layer takes the wave which WarpX's antenna also sends
    backwards. It is in by half of the steps, and the window then starts to follow it."""

    cells: tuple[int, int, int]
    upper: tuple[float, float, float]
    start: float  # of the window
    plane: float
    duration: float
    waist: float
    peak_field: float = 2 * 2 * math.pi * M_E * C**2 / (Q_E * WAVELENGTH)


def wake_of(case: Case, steps: int) -> Wake:
    across, along = 0.4 * WAVELENGTH, WAVELENGTH / 20
    width, start = (
        case.cells * across,
        steps // 2 * CFL / (C * math.hypot(2**0.5 / across, 1 / along)),
    )
    cells = (case.cells, case.cells, 8 * case.cells)
    return Wake(cells, (width, width, cells[2] * along), start, 4 * along, start / 5, width / 6)


@dataclass(frozen=True)
class Run:
    seconds_at: dict[int, float]  # by step, from any origin
    energies: tuple[float, float]  # kinetic and field

    def ms_a_step(self, first: int, last: int) -> float:
        return 1e3 * (self.seconds_at[last] - self.seconds_at[first]) / (last - first)


def output_of(command: list[str], folder: str, settings: Settings) -> str:
    environment = os.environ | {"OMP_NUM_THREADS": str(settings.threads)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} gave status {done.returncode}: {done.stderr[-500:]}")
    return done.stdout


def silt_wake(wake: Wake) -> dict[str, object]:
    laser = {
        "wavelength": WAVELENGTH,
        "a0": 2,
        "duration": wake.duration,
        "peak_time": wake.start / 2,
        "waist": wake.waist,
        "plane": wake.plane,
        "center": [wake.upper[0] / 2, wake.upper[1] / 2, 0],
        "direction": [0, 0, 1],
        "polarization": [1, 0, 0],
    }
    source = {"generate": "box", "density": WAKE_DENSITY, "per_cell": WAKE_PER_CELL}
    return {
        "grid": {"cells": wake.cells, "lower": [0] * 3, "upper": wake.upper, "boundary": "open"},
        "window": {"axis": "z", "speed": C, "start": wake.start},
        "fields": {
            "solver": "electromagnetic",
            "self_field": False,
            "boundary": "pml",
            "pml_cells": LAYER_CELLS,
            "filter": 1,
            "lasers": [laser],
        },
        "species": [{"name": "electrons", "charge": -Q_E, "mass": M_E, "source": source}],
    }


def warpx_wake(wake: Wake, steps: int) -> dict[str, object]:
    return {
        "amr.n_cell": " ".join(map(str, wake.cells)),
        "amr.max_grid_size": 32,  # its layers and window share only whole boxes among threads
        "geometry.prob_hi": " ".join(map(str, wake.upper)),
        "boundary.field_lo": "pml pml pml",
        "boundary.field_hi": "pml pml pml",
        "warpx.pml_ncell": LAYER_CELLS,
        "warpx.use_filter": 1,
        "warpx.do_moving_window": 1,
        "warpx.moving_window_dir": "z",
        "warpx.moving_window_v": 1,
        "warpx.start_moving_window_step": steps // 2,
        "electrons.num_particles_per_cell": WAKE_PER_CELL,
        "electrons.density": WAKE_DENSITY,
        "electrons.momentum_distribution_type": "at_rest",
        "electrons.do_continuous_injection": 1,
        "lasers.names": "pulse",
        "pulse.profile": "Gaussian",
        "pulse.position": f"{wake.upper[0] / 2} {wake.upper[1] / 2} {wake.plane}",
        "pulse.direction": "0 0 1",
        "pulse.polarization": "1 0 0",
        "pulse.wavelength": WAVELENGTH,
        "pulse.e_max": wake.peak_field,
        "pulse.profile_waist": wake.waist,
        "pulse.profile_duration": wake.duration,
        "pulse.profile_t_peak": wake.start / 2,
        "pulse.profile_focal_distance": 0,
    }


def cylinder_of(case: Case) -> tuple[list[int], list[float]]:
    """Its cells and its size. With twice the particles a cell, it has as many as the cube."""
    radial = round(math.sqrt(case.cells**3 / 8))
    return [radial, 4 * radial], [radial * DEBYE_LENGTH, 4 * radial * DEBYE_LENGTH]


def silt_cylinder(case: Case, steps: int) -> dict[str, object]:
    cells, upper = cylinder_of(case)
    grid = {"geometry": "cylindrical", "modes": 2, "boundary": ["reflect", "periodic"]}
    return {
        "grid": {**grid, "cells": cells, "lower": [0, 0], "upper": upper},
        "time": {"steps": steps, "dt": CYLINDER_STEP},
    }


def warpx_cylinder(case: Case) -> dict[str, object]:
    cells, upper = cylinder_of(case)
    return {
        "geometry.dims": "RZ",
        "warpx.n_rz_azimuthal_modes": 2,
        "amr.n_cell": " ".join(map(str, cells)),
        "amr.max_grid_size": cells[1],
        "amr.blocking_factor": 1,
        "geometry.prob_lo": "0 0",
        "geometry.prob_hi": " ".join(map(str, upper)),
        "boundary.field_lo": "none periodic",
        "boundary.field_hi": "pec periodic",
        "boundary.particle_lo": "none periodic",
        "boundary.particle_hi": "reflecting periodic",
        "warpx.const_dt": CYLINDER_STEP,
        "electrons.num_particles_per_cell": 2 * PER_CELL,
    }


def run_silt(program: Path, case: Case, settings: Settings) -> Run:
    per_cell = PER_CELL * (2 if case.is_cylinder else 1)
    source = {"generate": "box", "density": DENSITY, "per_cell": per_cell}
    config: dict[str, object] = {
        "precision": "float64",
        "shape": case.shape,
        "grid": {
            "cells": [case.cells] * 3,
            "lower": [0] * 3,
            "upper": [case.cells * DEBYE_LENGTH] * 3,
            "boundary": "periodic",
        },
        "time": {"steps": settings.steps, "cfl": CFL},
        "fields": {"solver": "electromagnetic", "self_field": False},
        "species": [
            {
                "name": "electrons",
                "charge": -Q_E,
                "mass": M_E,
                "source": source | {"thermal": [THERMAL * C] * 3},
            }
        ],
        "output": {"history_every": settings.steps},
    }
    if case.is_wake:
        config |= silt_wake(wake_of(case, settings.steps))
    if case.is_cylinder:
        config |= silt_cylinder(case, settings.steps)
    with TemporaryDirectory() as folder:
        Path(folder, "plasma.json").write_text(json.dumps(config))
        text = output_of([str(program), "run", "plasma.json", "--backend", "cpu"], folder, settings)
        *_, last = csv.DictReader(Path(folder, "output/history.csv").read_text().splitlines())
    progress = re.findall(r"^step (\d+) of \d+: (\S+) steps/s", text, re.MULTILINE)
    field = float(last["electric_energy"]) + float(last["magnetic_energy"])
    return Run(
        {int(step): int(step) / float(rate) for step, rate in progress},
        (float(last["kinetic_energy"]), field),
    )


def warpx_output(case: Case, settings: Settings, sort_interval: int, folder: str) -> str:
    def thrice(value: object) -> str:
        return f"{value} {value} {value}"

    inputs: dict[str, object] = {
        "max_step": settings.steps,
        "amr.n_cell": thrice(case.cells),
        "amr.max_level": 0,
        "amr.max_grid_size": case.cells,
        "geometry.dims": 3,
        "geometry.prob_lo": thrice(0),
        "geometry.prob_hi": thrice(case.cells * DEBYE_LENGTH),
        "boundary.field_lo": thrice("periodic"),
        "boundary.field_hi": thrice("periodic"),
        "algo.particle_shape": case.width - 1,
        "algo.current_deposition": "esirkepov",
        "warpx.cfl": CFL,
        "warpx.use_filter": 0,
        "warpx.sort_intervals": sort_interval or -1,
        "warpx.reduced_diags_names": "kinetic field",
        "kinetic.type": "ParticleEnergy",
        "kinetic.intervals": settings.steps,
        "field.type": "FieldEnergy",
        "field.intervals": settings.steps,
        "particles.species_names": "electrons",
        "electrons.species_type": "electron",
        "electrons.injection_style": "NRandomPerCell",
        "electrons.num_particles_per_cell": PER_CELL,
        "electrons.profile": "constant",
        "electrons.density": DENSITY,
        "electrons.momentum_distribution_type": "gaussian",
        **{f"electrons.u{axis}_th": THERMAL for axis in "xyz"},
    }
    if case.is_wake:
        inputs |= warpx_wake(wake_of(case, settings.steps), settings.steps)
    if case.is_cylinder:
        inputs |= warpx_cylinder(case)
    Path(folder, "inputs").write_text("".join(f"{k} = {v}\n" for k, v in inputs.items()))
    return output_of([WARPX_RZ if case.is_cylinder else WARPX, "inputs"], folder, settings)


def last_total(folder: str, diagnostic: str) -> float:
    *_, row = Path(folder, f"diags/reducedfiles/{diagnostic}.txt").read_text().splitlines()
    return float(row.split()[2])


def run_warpx(case: Case, settings: Settings, sort_interval: int) -> Run:
    with TemporaryDirectory() as folder:
        text = warpx_output(case, settings, sort_interval, folder)
        kinetic, field = last_total(folder, "kinetic"), last_total(folder, "field")
    progress = re.findall(r"STEP (\d+) ends.*\s+Evolve time = (\S+) s", text)
    return Run({int(step): float(seconds) for step, seconds in progress}, (kinetic, field))


def timed_steps(silt: Run, steps: int) -> tuple[int, int]:
    """The second half, as far as the last progress line before the final output is written."""
    shown = [step for step in silt.seconds_at if steps // 2 <= step < steps]
    return min(shown), max(shown)


def warpx_outcomes(case: Case, settings: Settings, silt: Run) -> Iterator[Outcome]:
    # Several times the spread between two draws. WarpX's antenna gives a slightly different pulse.
    tolerance = 0.1 if case.is_wake else 10 / math.sqrt(case.cells**3)
    for interval in settings.sort_intervals:
        how = f"sorting every {interval} steps" if interval else "no sorting"
        try:
            run = run_warpx(case, settings, interval)
        except RuntimeError as problem:
            yield Outcome("WarpX", how, failure=str(problem))
            continue
        pairs = zip(run.energies, silt.energies, strict=True)
        kinetic, field = (abs(theirs / ours - 1) for theirs, ours in pairs)
        error = field if case.is_wake else max(kinetic, field)
        ms = run.ms_a_step(*timed_steps(silt, settings.steps))
        yield judged("WarpX", how, ms, error, tolerance)


def warpx_version(settings: Settings) -> str | None:
    """None if it is not installed. Releases share their number with AMReX, which prints it."""
    if not shutil.which(WARPX):
        return None
    with TemporaryDirectory() as folder:
        text = warpx_output(Case("", cells=8), replace(settings, steps=0), 0, folder)
    found = re.search(r"AMReX \((.+?)\)", text)
    return f"on AMReX {found[1]}" if found else "of unknown version"
