"""The cases of `silt bench` that some peer can do, and their input."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BOX = 10.0
WIDTHS = {"linear": 2, "quadratic": 3, "cubic": 4, "es": 7}


@dataclass(frozen=True)
class Case:
    name: str
    count: int = 2**27
    cells: int = 256  # on each axis of a periodic cube
    shape: str = "linear"
    reals: int = 3  # in a row of values; 0 for a count
    is_complex: bool = False
    dtype: str = "float32"
    order: str = "random"
    reproducible: bool = True
    bins: int = 0  # above 0, the case is by index
    features: int = 1
    is_plasma: bool = False
    is_wake: bool = False  # a plasma whose last axis has 8 times the cells
    is_cylinder: bool = False  # a plasma in two azimuthal modes
    is_gather: bool = False

    @property
    def width(self) -> int:
        return WIDTHS[self.shape]

    @property
    def result_shape(self) -> tuple[int, int]:
        places = self.count if self.is_gather else self.features * self.bins or self.cells**3
        return places, max(self.reals, 1)

    def shrunk(self, factor: int) -> "Case":
        return replace(self, count=self.count // factor**3, cells=self.cells // factor)


CASES = [
    Case("vector-linear-random"),
    Case("vector-linear-binned", order="binned"),
    Case("vector-linear-clustered", order="clustered"),
    Case("vector-cubic-random", shape="cubic"),
    Case("vector-cubic-binned", shape="cubic", order="binned"),
    Case("scalar-linear-random", reals=1),
    # Not in `silt bench`: it is the one shape that abacusutils does in parallel.
    Case("scalar-quadratic-random", reals=1, shape="quadratic"),
    Case("complex-cubic-random", reals=2, is_complex=True, shape="cubic"),
    Case("complex-es7-random", reals=2, is_complex=True, shape="es"),
    Case("vector-linear-float64", dtype="float64"),
    Case("vector-linear-float", reproducible=False),
    Case("vector-linear-small", count=2**17, cells=64),
    Case("bins-256", bins=256),
    Case("bins-65536", bins=65536),
    Case("bins-16m", bins=2**24),
    Case("counts-256", bins=256, reals=0),
    Case("features-100", count=2**23, bins=256, features=100),
    # Not in `silt bench` either: what numpy.bincount does in one call, and FINUFFT's interpolation.
    Case("scalar-bins-256", bins=256, reals=1, dtype="float64"),
    Case("scalar-bins-65536", bins=65536, reals=1, dtype="float64"),
    Case("scalar-bins-16m", bins=2**24, reals=1, dtype="float64"),
    Case("gather-complex-es7", reals=2, is_complex=True, shape="es", is_gather=True),
    Case(
        "gather-complex-es7-float64",
        reals=2,
        is_complex=True,
        shape="es",
        is_gather=True,
        dtype="float64",
    ),
    Case("gather-linear-random", is_gather=True),
    Case("gather-quadratic-random", shape="quadratic", is_gather=True),
    Case("pic-linear", count=2**26, cells=128, is_plasma=True),
    Case("pic-quadratic", count=2**26, cells=128, shape="quadratic", is_plasma=True),
    Case("pic-cubic", count=2**26, cells=128, shape="cubic", is_plasma=True),
    Case("pic-wake", count=2**26, cells=128, shape="quadratic", is_plasma=True, is_wake=True),
    *(
        Case(
            f"pic-rz-{shape}", count=2**26, cells=128, shape=shape, is_plasma=True, is_cylinder=True
        )
        for shape in ("linear", "quadratic", "cubic")
    ),
]


@dataclass(frozen=True)
class Rows:
    places: Array  # positions, or indices
    values: Array  # of a gather, the field


def as_complex(pairs: Array) -> Array:
    return pairs.view(np.result_type(pairs, np.complex64))


def make_rows(case: Case) -> Rows:
    if case.bins:
        places = np.empty((case.count, case.features), "uint8" if case.features > 1 else "int32")
    else:
        places = np.empty((case.count, 3), case.dtype)
    values = np.empty((case.count, case.reals), case.dtype)
    piece = 2**18

    def fill(first: int) -> None:
        random = np.random.default_rng(first)
        where, what = places[first : first + piece], values[first : first + piece]
        what[:] = random.uniform(-1, 1, what.shape)
        if case.bins:
            where[:] = random.integers(case.bins, size=where.shape, dtype=where.dtype)
        elif case.order == "clustered":
            where[:] = BOX * (random.normal(0.5, 2 / case.cells, where.shape) % 1)
        else:
            where[:] = random.uniform(0, BOX, where.shape)

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, range(0, case.count, piece)))
    if case.is_gather:
        values = np.resize(values, (case.cells**3, case.reals))
    return Rows(places, values)
