"""Clouds with a radius, against their definition with the projections taken by quadrature."""

import numpy as np
import plain_deposit as plain
import pysilt
import pytest
from array_kinds import only
from plain_deposit import GRID, assert_same

KERNELS = {
    "wendland_c2": lambda q: (1 - q) ** 4 * (1 + 4 * q),
    "cubic_spline": lambda q: 2 * (1 - q) ** 3 - np.maximum(1 - 2 * q, 0) ** 3,
}
NODES, WEIGHTS = np.polynomial.legendre.leggauss(60)
# Crowded towards the start, where the distance along a line of sight bends most.
STEPS, LENGTHS = ((NODES + 1) / 2) ** 3, WEIGHTS * 1.5 * ((NODES + 1) / 2) ** 2


def projected(kernel, dimensions, q):
    """In proportion, for q below 1. The spline's two pieces are taken apart."""
    if dimensions == 3:
        return KERNELS[kernel](q)
    q, total = q[:, None], 0
    middle, end = np.sqrt(np.maximum(0.25 - q * q, 0)), np.sqrt((1 - q) * (1 + q))
    for low, high in (0, middle), (middle, end):
        z = low + (high - low) * STEPS
        values = KERNELS[kernel](np.hypot(q, z)) * z ** (2 - dimensions)
        total = total + (values * (high - low)) @ LENGTHS
    return total


def along(x, radius, cells, lower, upper, boundary, centering):
    """The distances in radii of the nodes in reach, their samples, and the nearest node."""
    h, shift = (upper - lower) / cells, 0.5 * (centering == "cell")
    s, reach = (x - lower) / h - shift, radius / h
    nodes = np.arange(np.ceil(s - reach), s + reach) if reach > 0.5 else np.array([round(s)])
    count = cells + (boundary != "periodic" and centering == "node")
    samples = nodes % cells if boundary == "periodic" else nodes
    if boundary == "reflect":
        samples = nodes % (2 * cells)
        samples = np.where(samples < count, samples, 2 * cells - 2 * shift - samples)
    folding = (samples[:, None] == np.arange(count)).astype(float)
    return (nodes - s) / reach * (reach > 0.5), folding, nodes == round(s), reach > 0.5


def cloud(place, radius, kernel, grid):
    axes = [along(x, radius, *axis) for x, *axis in zip(place, *grid.values(), strict=False)]
    distances, foldings, nearest, resolved = zip(*axes, strict=True)
    q = np.sqrt(sum(d**2 for d in np.ix_(*distances)))
    weights = np.zeros(q.shape)
    weights[q < 1] = projected(kernel, sum(resolved) or 3, q[q < 1])
    if not weights.any():
        weights[np.ix_(*nearest)] = 1
    weights /= weights.sum()
    for folding in foldings:
        weights = np.tensordot(weights, folding, (0, 0))
    return weights


def problem(dimensions, count=40, widest=2.0):
    grid = {name: entry[:dimensions] for name, entry in GRID.items()}
    rng = np.random.default_rng(dimensions)
    places = rng.uniform(grid["lower"], grid["upper"], (count, dimensions))
    return grid, places, np.geomspace(0.01, widest, count)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_every_sample_of_sums_and_means(kind, kernel, dimensions):
    grid, places, radii = problem(dimensions)
    clouds = np.stack([cloud(*row, kernel, grid) for row in zip(places, radii, strict=True)], -1)
    options = {**grid, "shape": {"kernel": kernel}, "radius": radii}
    for dtype, bound in ("float32", 1e-5), ("float64", 1e-12):
        values = np.exp(20 * plain.numbers((len(places),))).astype(dtype)
        found = kind.call(pysilt.deposit, places, values, **options)
        assert found.dtype == dtype
        # Stricter than the guarantee, which counts each value whole.
        assert (abs(found - clouds @ values) <= bound * np.sqrt(clouds) @ values).all()
        small = {**options, "where": radii < 0.4, "reduce": "mean"}
        with np.errstate(invalid="ignore"):
            expected = clouds @ (values * (radii < 0.4)) / (clouds @ (radii < 0.4))
        found = kind.call(pysilt.deposit, places, values, **small)
        np.testing.assert_allclose(found, expected, rtol=30 * bound)


@only("numpy-cpu")
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("dtype", "bound"), [("float32", 1e-6), ("float64", 1e-13)])
def test_clouds_of_many_cells_on_many_tiles(kind, kernel, dtype, bound):
    grid = {
        "cells": (70, 150),
        "lower": (0, 0),
        "upper": (70, 150),
        "boundary": ("reflect", "periodic"),
        "centering": ("node", "cell"),
    }
    places = np.random.default_rng(5).uniform(0, grid["upper"], (12, 2))
    radii = np.geomspace(3, 60, len(places))
    expected = sum(cloud(*row, kernel, grid) for row in zip(places, radii, strict=True))
    found = pysilt.deposit(places, np.ones(12, dtype), **grid, shape=kernel, radius=radii)
    assert np.linalg.norm(found - expected) <= bound * np.linalg.norm(expected)


@pytest.mark.parametrize("boundary", ["periodic", "reflect"])
@pytest.mark.parametrize("radius", [0, 1e-300, 0.3, 0.7, 1.1, 7, 40, 200, 700, 1e6, 1e300])
def test_weights_add_up_to_one_at_any_radius(kind, boundary, radius):
    grid = {"cells": (3, 64), "lower": 0, "upper": (3, 64), "boundary": boundary}
    place = np.array([[1.49, 20.52]])
    for kernel in KERNELS:
        found = kind.call(pysilt.deposit, place, **grid, shape=kernel, radius=np.array([radius]))
        assert found.min() >= 0 and found.sum() == pytest.approx(1, abs=1e-12)
        if radius < 0.7:
            assert found[1, 21] == 1
    if radius > 1000:
        options = {**grid, "shape": "wendland_c2", "radius": radius, "per_volume": True}
        np.testing.assert_allclose(pysilt.deposit(place, **options), 1 / 192, rtol=1e-14)


@pytest.mark.parametrize("centering", ["node", "cell"])
@pytest.mark.parametrize(("dtype", "bound"), [("float32", 1e-6), ("float64", 1e-13)])
def test_a_cut_out_is_that_part_of_the_whole_map(kind, centering, dtype, bound):
    rng = np.random.default_rng(3)
    places, values = rng.uniform(0, 64, (300, 2)), np.ones(300, dtype)
    options = {"boundary": "open", "centering": centering, "shape": "wendland_c2"}
    options["radius"] = np.geomspace(0.2, 40, len(places))
    whole = kind.call(pysilt.deposit, places, values, cells=64, lower=0, upper=64, **options)
    part = kind.call(pysilt.deposit, places, values, cells=16, lower=20, upper=36, **options)
    expected = whole[20:, 20:][: len(part), : len(part)]
    assert np.linalg.norm(part - expected) <= bound * np.linalg.norm(expected)


def test_a_cloud_far_wider_than_an_open_grid_leaves_its_middle():
    grid = {"cells": 4, "lower": 0, "upper": 4, "boundary": "open", "shape": "wendland_c2"}
    found = pysilt.deposit(np.full((1, 3), 2.0), **grid, radius=1e9)
    np.testing.assert_allclose(found, 21 / (2 * np.pi) / 1e27, rtol=1e-12)


def test_bad_radii_and_shapes_are_named():
    grid, places, radii = problem(2)
    options = {**grid, "shape": "cubic_spline"}
    for bad in -1, np.nan, np.inf:
        given = np.where(np.arange(len(radii)) == 7, bad, radii)
        with pytest.raises(pysilt.InvalidRowError, match=r"particle 7 .*radius is negative"):
            pysilt.deposit(places, **options, radius=given)
        assert_same(
            pysilt.deposit(places, **options, radius=given, skip_invalid=True),
            pysilt.deposit(places, **options, radius=radii, where=given == radii),
        )
    frame = {name: entry for name, entry in options.items() if name != "cells"}
    for words, call in (
        ("give both or neither", lambda: pysilt.deposit(places, **options)),
        ("give both or neither", lambda: pysilt.deposit(places, **grid, radius=radii)),
        (r"radius has shape \(3,\)", lambda: pysilt.deposit(places, **options, radius=radii[:3])),
        ("a gather takes no", lambda: pysilt.gather(np.ones((5, 7)), places, **frame)),
        ("a plan takes no", lambda: pysilt.Plan(places, **options)),
    ):
        with pytest.raises(ValueError, match=words):
            call()
