"""Times pysilt's maps, spectra, histograms, tables and gradients beside other packages.

Each task runs on the same arrays in one process, and says how far the results differ. A task whose
peer is not installed is passed over. pysilt must be importable, as after `pip install .`.
"""

import argparse
import contextlib
import io
import itertools
import os
import runpy
import statistics
import time
from collections.abc import Callable, Iterator
from importlib import import_module, util
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pysilt

Array = Any
RNG = np.random.default_rng(0)
THREADS = len(os.sched_getaffinity(0))


class Task(NamedTuple):
    name: str
    ours: Callable[[], Array]
    theirs: Callable[[], Array]
    note: str = ""


def maps(shrink: int) -> Iterator[Task]:
    """Radii from 0.1 to 100 cells, even in their logarithm."""
    backends = import_module("swiftsimio.visualisation.projection_backends")
    gamma = import_module("swiftsimio.visualisation.projection_backends.kernels").kernel_gamma
    count, cells = 10**7 // shrink**2, 2048 // shrink
    x, y = RNG.random((2, count))
    radius = (0.1 * 1000 ** RNG.random(count) / cells).astype("float32")
    mass, positions = RNG.uniform(0.5, 1.5, count).astype("float32"), np.stack([x, y], 1)
    frame: Any = {
        "cells": cells,
        "lower": 0,
        "upper": 1,
        "boundary": "periodic",
        "centering": "cell",
    }
    scatter = backends.backends_parallel["fast"]
    scatter(x[:THREADS], y[:THREADS], mass[:THREADS], radius[:THREADS], 8, 1.0, 1.0)  # compiles
    yield Task(
        "map",
        lambda: pysilt.deposit(
            positions, mass, **frame, shape="wendland_c2", radius=radius, per_volume=True
        ),
        lambda: scatter(x, y, mass, radius / np.float32(gamma), cells, 1.0, 1.0),
    )


def spectra(shrink: int) -> Iterator[Task]:
    """Only pysilt interlaces. The lowest bins are compared, where that changes nothing."""
    mas, pk = import_module("MAS_library"), import_module("Pk_library")
    cells, box = 256 // shrink, 1000.0
    positions = RNG.random((cells**3, 3), "float32") * np.float32(box)

    def ours() -> Array:
        found = pysilt.power_spectrum(positions, box=box, cells=cells, poles=(0, 2, 4))
        return np.average(found.power[0, :20], weights=found.modes[:20]) + found.shot_noise

    def theirs() -> Array:
        grid = np.zeros((cells,) * 3, "float32")
        mas.MA(positions, grid, box, "TSC")
        grid /= grid.mean()
        with contextlib.redirect_stdout(io.StringIO()):
            found = pk.Pk(grid - 1, box, 2, "TSC", THREADS, verbose=False)
        return np.average(found.Pk[:20, 0], weights=found.Nmodes3D[:20])

    yield Task("spectrum", ours, theirs)


def histograms(shrink: int) -> Iterator[Task]:
    points = RNG.normal(size=(10**7 // shrink**3, 3))

    def task(name: str, sample: Array, **options: Any) -> Task:
        return Task(
            f"histogram-{name}",
            lambda: pysilt.histogram(sample, **options)[0],
            lambda: np.histogramdd(sample, **options)[0],
        )

    yield task("10", points[:, 0].copy())
    yield task("256x256-weighted", points[:, :2].copy(), bins=256, weights=RNG.random(len(points)))
    yield task("64x64x64", points, bins=64)
    yield task("64x64x64-uneven", points, bins=[np.sinh(np.linspace(-2, 2, 65))] * 3)


def tables(shrink: int) -> Iterator[Task]:
    torch = import_module("torch")

    def task(bits: int, width: int, bins: int) -> Task:
        rows, dtype = (
            min(2**27 // width, 2**24) * 32 // bits // shrink**3,
            getattr(torch, f"float{bits}"),
        )
        index, values = (
            torch.randint(bins, (rows,)),
            torch.randn(rows, width, dtype=dtype).squeeze(1),
        )
        return Task(
            f"table-{bins}x{width}-float{bits}",
            lambda: pysilt.accumulate(index, values, bins=bins),
            lambda: values.new_zeros(bins, *values.shape[1:]).index_add_(0, index, values),
        )

    for case in itertools.product((32, 64), (1, 3, 6, 16, 64, 128, 512), (1000, 100_000)):
        yield task(*case)


def gradients(shrink: int) -> Iterator[Task]:
    """The forward and backward pass of the particle-mesh example, on JAX's default device."""
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "particle_mesh.py"))
    jax, jnp = example["jax"], example["jnp"]

    def corners(positions: Array, n: int) -> Iterator[tuple[Array, Array]]:
        below = jnp.floor(positions)
        for corner in map(jnp.array, itertools.product((0, 1), repeat=3)):
            weights = jnp.where(corner, positions - below, 1 - positions + below).prod(1)
            yield tuple(((below.astype(int) + corner) % n).T), weights

    def deposit(positions: Array, n: int) -> Array:
        grid = jnp.zeros((n, n, n))
        for index, weights in corners(positions, n):
            grid = grid.at[index].add(weights)
        return grid

    def gather(field: Array, positions: Array) -> Array:
        return sum(field[index] * w[:, None] for index, w in corners(positions, len(field)))

    def compiled(*transfers: Any) -> Any:
        gradient = jax.grad(lambda v: (example["final_density"](v, *transfers) ** 2).sum())
        return jax.jit(gradient).lower(flow).compile()

    flow = example["random_flow"]((256 if jax.default_backend() == "gpu" else 128) // shrink)
    ours, theirs = compiled(), compiled(deposit, gather)
    sizes = [f"{f.memory_analysis().temp_size_in_bytes / 2**20:.0f}" for f in (ours, theirs)]
    yield Task(
        "particle-mesh",
        lambda: ours(flow).block_until_ready(),
        lambda: theirs(flow).block_until_ready(),
        f"XLA's buffers: {' and '.join(sizes)} MiB",
    )


PEERS = {
    "swiftsimio": maps,
    "Pk_library": spectra,
    "numpy": histograms,
    "torch": tables,
    "jax": gradients,
}


def timed(run: Callable[[], Array]) -> tuple[float, Array]:
    """The median of three runs after a warm-up, or one run if it takes over five seconds."""
    seconds: list[float] = []
    while len(seconds) < 4 and sum(seconds[:1]) < 5:
        start = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - start)
    return 1e3 * statistics.median(seconds[1:] or seconds), np.asarray(result, float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--shrink", type=int, default=1, help="divides each axis")
    asked = parser.parse_args()
    print(f"{'task':28}{'Silt, ms':>10}{'peer, ms':>10}{'ratio':>7}  median difference")
    for peer in filter(util.find_spec, asked.peers):
        for task in PEERS[peer](asked.shrink):
            (ours, found), (theirs, expected) = timed(task.ours), timed(task.theirs)
            filled = expected != 0
            difference = np.median(abs(found[filled] / expected[filled] - 1))
            figures = f"{ours:10.1f}{theirs:10.1f}{theirs / ours:7.2f}  {difference:.1e}"
            print(f"{task.name:28}{figures}  {task.note}", flush=True)


if __name__ == "__main__":
    main()
