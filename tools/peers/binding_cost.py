"""Times pysilt beside the same call as C makes it, on the same data, and compares the bits.

The C side is one call of the library, with its structs, result and workspace already in place, less
the time of an empty foreign call. pysilt's time includes allocating the result. The two take turns.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from ctypes import c_int64
from functools import partial
from importlib import import_module, util
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from cases import BOX, CASES, Array, Case, Rows, make_rows
from contest import time_once
from silt_side import Deposit, Library

pysilt = import_module("pysilt")  # which silt_side has put on the path

DEFAULT_CASES = [
    "vector-linear-random",
    "vector-linear-binned",
    "complex-cubic-random",
    "bins-65536",
]
TARGET = 0.05

Put = Callable[[Array], Any]


def frameworks(gpu: bool) -> Iterator[tuple[str, Put, Callable[[Any], Array]]]:
    """Each one that is installed: its name, and how to copy an array to its device and back."""
    if not gpu:
        yield "NumPy", np.asarray, np.asarray
    if util.find_spec("torch"):
        put = partial(import_module("torch").as_tensor, device="cuda" if gpu else "cpu")
        yield "PyTorch", put, lambda tensor: tensor.cpu().numpy()
    if gpu and util.find_spec("cupy"):
        yield "CuPy", import_module("cupy").asarray, import_module("cupy").asnumpy
    if util.find_spec("jax"):
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        jax = import_module("jax")
        jax.config.update("jax_enable_x64", True)
        device = jax.devices("gpu" if gpu else "cpu")[0]
        yield "JAX", partial(jax.device_put, device=device), np.asarray


def python_call(case: Case, rows: Rows, put: Put, stack: ExitStack) -> Callable[[], Any]:
    places = put(rows.places)
    values = put(rows.values.view("complex64") if case.is_complex else rows.values)
    given = {
        "values": values if case.reals else None,
        "accumulation": "reproducible" if case.reproducible else "float",
    }
    shape = {"kernel": "es", "width": case.width} if case.shape == "es" else case.shape
    grid = {"cells": case.cells, "lower": 0, "upper": BOX, "boundary": "periodic", "shape": shape}
    if case.bins:
        return partial(pysilt.accumulate, places, bins=case.bins, **given)
    if case.order == "binned":
        return partial(stack.enter_context(pysilt.Plan(places, **grid)).deposit, **given)
    return partial(pysilt.deposit, places, **grid, **given)


def median_times(calls: list[Callable[[], Any]], repeats: int) -> list[float]:
    rounds = [[time_once(call) for call in calls] for _ in range(1 + repeats)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def ms_outside_library(call: Callable[[], Any], repeats: int) -> float:
    """Unlike the difference from C, it does not depend on where the two sides' arrays lie."""
    library = import_module("pysilt._library").library()
    stamps: list[float] = []

    def stamped(name: str, *arguments: object, real: Any = library.call) -> Any:
        start, report = time.perf_counter(), real(name, *arguments)
        if name.endswith(("_deposit", "_accumulate", "_wait")):
            stamps.extend((start, time.perf_counter()))
        return report

    def once() -> float:
        stamps.clear()
        return time_once(call) - 1e3 * (stamps[-1] - stamps[0])

    with patch.object(library, "call", stamped):
        return statistics.median(once() for _ in range(repeats))


def compare(library: Library, case: Case, gpu: bool, repeats: int) -> bool:
    rows, agree = make_rows(case), True
    with Deposit(library, case, rows, gpu, 0) as from_c:
        empty_call = partial(library.call, "silt_grid_samples", from_c.grid, (c_int64 * 3)())
        for name, put, fetch in frameworks(gpu):
            with ExitStack() as stack:
                call = python_call(case, rows, put, stack)
                c_ms, python_ms = median_times([from_c.run, call], repeats)
                c_ms -= median_times([empty_call], 100)[0]
                outside = ms_outside_library(call, repeats)
                same = fetch(call()).tobytes() == from_c.fetch_result().tobytes()
            pysilt.release_memory()
            extra = python_ms / c_ms - 1
            wrong = case.reproducible and not same
            note = "DIFFERENT BITS" if wrong else "over 5%" if gpu and extra > TARGET else ""
            figures = f"{c_ms:10.3f} {python_ms:10.3f} {extra:+8.1%} {outside:10.3f}"
            print(f"{case.name:24} {name:8} {figures}  {note}")
            agree = agree and not wrong
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default="build", help="the folder with libsilt.so")
    add("--backend", choices=["auto", "cpu", "gpu"], default="auto")
    add("--only", nargs="+", default=[], metavar="SUBSTRING", help="of the cases' names")
    add("--repeats", type=int, default=501, help="timed runs after the warm-up (501)")
    add("--shrink", type=int, choices=[1, 2, 4, 8, 16], help="divides each axis (GPU: 1, CPU: 4)")
    asked = parser.parse_args()
    cases = [c for c in CASES if not c.is_plasma and any(part in c.name for part in asked.only)]
    if not asked.only:
        cases = [c for c in CASES if c.name in DEFAULT_CASES]
    path = asked.build.resolve() / "libsilt.so"
    if not cases or asked.repeats < 1 or not path.exists():
        parser.error("give --only part of a case's name, --repeats 1 or more, and a built --build")
    os.environ["SILT_LIBRARY"] = str(path)
    gpus = [] if asked.backend == "cpu" else pysilt.gpus()
    if asked.backend == "gpu" and not gpus:
        parser.error("--backend gpu: this build or machine has no GPU")
    shrink = asked.shrink or (1 if gpus else 4)
    print(f"{gpus[0] if gpus else 'CPU'}; 1/{shrink**3} of each case's rows\n")
    print(f"{'case':24} {'arrays':8} {'C ms':>10} {'pysilt ms':>10} {'extra':>8} {'in Python':>10}")
    agree = [compare(Library(path), c.shrunk(shrink), bool(gpus), asked.repeats) for c in cases]
    return 0 if all(agree) else 1


if __name__ == "__main__":
    sys.exit(main())
