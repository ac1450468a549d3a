"""A deposit as scatter-adds, written once for any array library `xp` that is like NumPy."""

from itertools import product
from typing import Any

import numpy as np
from cases import BOX, Array, Case, Rows

TERMS_A_BATCH = 2**27


def forms(case: Case) -> list[str]:
    """A scatter for a particle's whole stencil, or one for each of its corners."""
    if case.is_gather:
        return []
    if case.bins:
        return ["whole"]
    return {"linear": ["whole", "corners"], "es": []}.get(case.shape, ["whole"])


def batches(case: Case, rows: Rows) -> list[tuple[Array, Array]]:
    """Pieces whose terms fit in memory even where the library stores them."""
    size = TERMS_A_BATCH // (case.features if case.bins else case.width**3)
    pieces = (slice(first, first + size) for first in range(0, case.count, size))
    return [(rows.places[piece], rows.values[piece]) for piece in pieces]


def offsets_of(case: Case) -> Array:
    """Of each feature's histogram, or of each sample along an axis of the stencil."""
    if case.bins:
        return np.arange(case.features, dtype="int32") * case.bins
    return np.arange(1, case.width + 1, dtype=case.dtype)


def sum_type(case: Case) -> str:
    return case.dtype if case.reals else "int32"


def spline(xp: Any, shape: str, d: Any) -> Any:
    if shape == "linear":
        return 1 - d
    if shape == "quadratic":
        return xp.where(d < 0.5, 0.75 - d * d, 0.5 * (1.5 - d) ** 2)
    return xp.where(d < 1, 2 / 3 + d * d * (0.5 * d - 1), (2 - d) ** 3 * (1 / 6))


def along_axis(xp: Any, case: Case, x: Any, offsets: Any) -> tuple[Any, Any]:
    place = x[:, None] * (case.cells / BOX)
    samples = xp.floor(place - case.width / 2) + offsets
    weights = spline(xp, case.shape, abs(place - samples))
    return xp.asarray(samples, dtype=xp.int32) % case.cells, weights


def by_index(xp: Any, case: Case, indices: Any, values: Any, offsets: Any) -> tuple[Any, Any]:
    if case.features > 1:
        terms = xp.broadcast_to(values[:, None, :], (*indices.shape, case.reals))
        return (indices + offsets).reshape(-1), terms.reshape(-1, case.reals)
    return indices.reshape(-1), values if case.reals else xp.ones_like(indices)


def scatters(
    xp: Any, case: Case, form: str, places: Any, values: Any, offsets: Any
) -> list[tuple[Any, Any]]:
    """Pairs of the result's rows and the terms to add to them."""
    if case.bins:
        return [by_index(xp, case, places, values, offsets)]
    (i, wi), (j, wj), (k, wk) = [along_axis(xp, case, places[:, a], offsets) for a in range(3)]
    cells = case.cells
    if form == "corners":
        return [
            (
                (i[:, a] * cells + j[:, b]) * cells + k[:, c],
                (wi[:, a] * wj[:, b] * wk[:, c])[:, None] * values,
            )
            for a, b, c in product(range(case.width), repeat=3)
        ]
    samples = (i[:, :, None, None] * cells + j[:, None, :, None]) * cells + k[:, None, None, :]
    weights = wi[:, :, None, None] * wj[:, None, :, None] * wk[:, None, None, :]
    terms = weights[..., None] * values[:, None, None, None, :]
    return [(samples.reshape(-1), terms.reshape(-1, case.reals))]
