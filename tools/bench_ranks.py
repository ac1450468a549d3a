#!/usr/bin/env python3
"""Measures how runs scale under mpirun, with one CPU thread a rank, and each rank's memory.

Weak scaling gives every rank the same work, beside as many independent runs of that work at once.
Strong scaling divides one job, beside one process with as many threads.
Balance puts the plasma's particles into a foil or a bunch, beside the even plasma.
Memory is that of the electrostatic solver and of an initial field, for one grid between open walls.
Sharing puts two ranks on one GPU, beside one rank.
"""

import argparse
import json
import math
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from peak_memory import peaks_mib, watched

Config = dict[str, object]

STEPS = 20
PER_CELL = 16
STRONG_SLABS = 4  # the job of strong scaling, in those of one rank in weak scaling


def box(cells: list[int]) -> Config:
    return {"cells": cells, "lower": [0] * 3, "upper": cells, "boundary": "periodic"}


def plasma(cells: list[int]) -> Config:
    """Warm electrons in cells of one Debye length."""
    source = {"generate": "box", "density": 0.01, "per_cell": PER_CELL, "thermal": [0.1] * 3}
    return {
        "units": "normalized",
        "grid": box(cells),
        "time": {"steps": STEPS, "cfl": 0.99},
        "precision": "float32",
        "fields": {"solver": "electromagnetic", "self_field": False},
        "species": [{"name": "electrons", "charge": -1, "mass": 1, "source": source}],
        "output": {"history_every": STEPS},
    }


def wake(cells: list[int]) -> Config:
    """A laser in a window that moves along the longest axis, with a filter and matched layers."""
    across, along = cells[1], cells[0]
    laser: Config = {"wavelength": 16, "a0": 2, "duration": 8, "peak_time": 4, "waist": across / 4}
    laser |= {"plane": along - 16, "direction": [0, 0, 1], "polarization": [1, 0, 0]}
    laser["center"] = [across / 2, across / 2, 0]
    source = {"generate": "box", "density": 0.002, "per_cell": PER_CELL // 4}
    fields = {"solver": "electromagnetic", "self_field": False, "filter": 1, "lasers": [laser]}
    return plasma(cells) | {
        "grid": box([across, across, along]) | {"boundary": "open"},
        "shape": "quadratic",
        "window": {"axis": "z"},
        "fields": fields | {"boundary": "pml"},
        "species": [{"name": "electrons", "charge": -1, "mass": 1, "source": source}],
    }


def crowded(cells: list[int], source: Config) -> Config:
    species = {"name": "electrons", "charge": -1, "mass": 1, "source": source}
    return plasma(cells) | {"species": [species]}


def foil(cells: list[int]) -> Config:
    """All the particles lie in four cells across the first axis."""
    source = {"generate": "box", "density": 0.01, "per_cell": PER_CELL * cells[0] // 4}
    bounds = {"lower": [8, 0, 0], "upper": [12, *cells[1:]], "thermal": [0.1] * 3}
    return crowded(cells, source | bounds)


def bunch(cells: list[int]) -> Config:
    """A Gaussian, three of its widths from the grid's lowest corner."""
    sigma = [length / 12 for length in cells]
    source = {"generate": "gaussian", "count": PER_CELL * math.prod(cells), "total": 1}
    place = {"sigma": sigma, "center": [3 * width for width in sigma], "thermal": [0.1] * 3}
    return crowded(cells, source | place)


def deposit(cells: list[int]) -> Config:
    """Rows lie anywhere, so nearly all of them change ranks."""
    count = PER_CELL * cells[0] * cells[1] * cells[2]
    source = {"generate": "gaussian", "count": count, "sigma": cells, "thermal": [0.1] * 3}
    return {
        "units": "normalized",
        "grid": box(cells),
        "species": [{"name": "cloud", "source": source}],
        "deposits": [{"name": "flow", "value": ["ux", "uy", "uz"]}],
    }


def seconds_in(report: str) -> float:
    """A simulation's mean step, away from its outputs, or a deposit's whole run."""
    progress = re.findall(r"^step (\d+) of \d+: (\S+) steps/s", report, re.MULTILINE)
    if not progress:
        return float(re.findall(r"^time: ([\d.]+)", report, re.MULTILINE)[0])
    (first, first_rate), (last, last_rate) = (map(float, progress[at]) for at in (1, -2))
    return (last / last_rate - first / first_rate) / (last - first)


@dataclass(frozen=True)
class Way:
    config: Config
    ranks: int = 0  # none means no mpirun
    copies: int = 1
    threads: int = 1
    backend: str = "cpu"


@dataclass(frozen=True, order=True)
class Result:
    ms: float  # the mean of the copies
    slowest_ms: float
    peak_mib: float  # of the largest process


@dataclass(frozen=True)
class Bench:
    silt: Path
    mpirun: list[str]
    folder: Path
    repeats: int

    def start(self, launcher: list[str], copy: int, way: Way) -> subprocess.Popen[str]:
        command = [
            str(self.silt),
            "run",
            str(self.folder / "config.json"),
            "--backend",
            way.backend,
        ]
        command += ["--overwrite", "--output", str(self.folder / str(copy))]
        return subprocess.Popen(
            launcher + watched(command),
            env=os.environ | {"OMP_NUM_THREADS": str(way.threads)},
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, way: Way) -> Result:
        (self.folder / "config.json").write_text(json.dumps(way.config))
        launcher = [*self.mpirun, "-n", str(way.ranks)] if way.ranks else []
        started = [self.start(launcher, copy, way) for copy in range(way.copies)]
        reports = [process.communicate()[0] for process in started]
        if any(process.returncode != 0 for process in started):
            sys.exit(f"{shlex.join([*launcher, str(self.silt)])} failed")
        ms = [1e3 * seconds_in(report) for report in reports]
        return Result(statistics.mean(ms), max(ms), max(peaks_mib("".join(reports))))

    def compare(self, *ways: Way) -> list[Result]:
        """Medians. The ways take turns, so that a machine's slow spell falls on all of them."""
        rounds = [[self.run(way) for way in ways] for _ in range(self.repeats)]
        return [sorted(results)[self.repeats // 2] for results in zip(*rounds, strict=True)]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(title: str, *names: str) -> None:
    print(f"\n{title}\n")
    print_row(*names)
    print_row(*["---"] * len(names))


def scale_weakly(
    bench: Bench, job: Callable[[list[int]], Config], side: int, counts: list[int]
) -> None:
    title = f"{job.__name__}, weak: {side}^3 cells a rank"
    names = "ms", "independent ms", "efficiency", "slowest independent ms"
    print_head(title, "ranks", *names, "MiB a rank", "MiB alone")
    for ranks in counts:
        shared, apart = bench.compare(
            Way(job([ranks * side, side, side]), ranks), Way(job([side] * 3), copies=ranks)
        )
        times = f"{shared.ms:.0f}", f"{apart.ms:.0f}", f"{apart.ms / shared.ms:.0%}"
        others = apart.slowest_ms, shared.peak_mib, apart.peak_mib
        print_row(ranks, *times, *(f"{number:.0f}" for number in others))


def scale_strongly(
    bench: Bench, job: Callable[[list[int]], Config], side: int, counts: list[int]
) -> None:
    config = job([STRONG_SLABS * side, side, side])
    title = f"{job.__name__}, strong: {STRONG_SLABS * side} x {side} x {side} cells"
    print_head(title, "ranks", "ms", "speed-up", "as threads, ms", "MiB a rank")
    (serial,) = bench.compare(Way(config))
    print_row(1, f"{serial.ms:.0f}", 1, f"{serial.ms:.0f}", f"{serial.peak_mib:.0f}")
    for ranks in counts:
        shared, threaded = bench.compare(Way(config, ranks), Way(config, threads=ranks))
        times = f"{shared.ms:.0f}", f"{serial.ms / shared.ms:.2f}", f"{threaded.ms:.0f}"
        print_row(ranks, *times, f"{shared.peak_mib:.0f}")


def balance(bench: Bench, side: int, counts: list[int]) -> None:
    cells = [2 * side] * 3
    print_head(f"balance: {cells[0]}^3 cells", "ranks", "plasma, ms", "foil, ms", "bunch, ms")
    for ranks in counts:
        even, *others = bench.compare(*(Way(job(cells), ranks) for job in (plasma, foil, bunch)))
        print_row(ranks, f"{even.ms:.0f}", *(f"{o.ms:.0f} ({even.ms / o.ms:.0%})" for o in others))


def memory(bench: Bench, side: int, counts: list[int]) -> None:
    cells = [2 * side] * 3
    source = {"generate": "box", "density": 0.01, "per_cell": 1, "thermal": [0.1] * 3}
    config = crowded(cells, source) | {"grid": box(cells) | {"boundary": "open"}}
    config["time"] = {"steps": 4, "dt": 0.5}
    static = {"solver": "electrostatic", "in_slabs": True}
    waves = {"solver": "electromagnetic", "self_field": True}
    print_head(f"MiB a rank: {cells[0]}^3 cells", "ranks", "electrostatic", "initial field")
    for ranks in [1, *counts]:
        results = bench.compare(*(Way(config | {"fields": own}, ranks) for own in (static, waves)))
        print_row(ranks, *(f"{result.peak_mib:.0f}" for result in results))


def share_gpu(bench: Bench, side: int, _: list[int]) -> None:
    print_head("one GPU", "cells", "one rank, ms", "two ranks, ms", "ratio")
    for cells in ([2 * side] * 3, [4 * side] * 3):
        source = {"generate": "box", "density": 0.01, "per_cell": 32, "thermal": [0.1] * 3}
        config = crowded(cells, source) | {"time": {"steps": 5 * STEPS, "cfl": 0.99}}
        config["output"] = {"history_every": 5 * STEPS}
        one, two = bench.compare(*(Way(config, ranks, backend="gpu") for ranks in (1, 2)))
        print_row(cells, f"{one.ms:.2f}", f"{two.ms:.2f}", f"{two.ms / one.ms:.2f}")


def main() -> None:
    jobs = {job.__name__: job for job in (plasma, wake, deposit)}
    scalings = {"weak": scale_weakly, "strong": scale_strongly}
    others = {"balance": balance, "memory": memory, "sharing": share_gpu}
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("silt", type=Path)
    parser.add_argument(
        "--scaling",
        choices=[*scalings, *others],
        nargs="+",
        default=list(scalings),
        help="what to measure",
    )
    parser.add_argument(
        "--ranks", type=int, nargs="+", help="default: powers of 2, up to the cores"
    )
    parser.add_argument("--cells", type=int, default=64, help="along each axis of one rank's cube")
    parser.add_argument("--only", choices=jobs, nargs="+", default=list(jobs), help="to scale")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--mpirun", default="mpirun", help="the launcher, with its options")
    asked = parser.parse_args()
    counts = asked.ranks or [1 << power for power in range(1, cores.bit_length())]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(asked.silt.resolve(), shlex.split(asked.mpirun), Path(folder), asked.repeats)
        for kind in asked.scaling:
            if kind in others:
                others[kind](bench, asked.cells, counts)
            for name in asked.only if kind in scalings else ():
                scalings[kind](bench, jobs[name], asked.cells, counts)


if __name__ == "__main__":
    main()
