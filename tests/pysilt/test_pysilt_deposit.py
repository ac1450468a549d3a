"""Deposits and gathers agree with their definition, on every kind of array."""

import numpy as np
import plain_deposit as plain
import pysilt
import pytest
from plain_deposit import (
    COUNT,
    FRAME,
    GRID,
    SAMPLES,
    VALUES,
    WEIGHTS,
    WHERE,
    assert_close,
    assert_same,
)

PLACES = plain.positions()
FLOATING = ["float32", "float64", "complex64", "complex128"]
SHAPES = [*plain.DEGREES, {"kernel": "es", "width": 5}, {"kernel": "es", "width": 4, "beta": 7}]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_shape_deposits_and_gathers(kind, shape):
    grid = kind.call(pysilt.deposit, PLACES, VALUES, **GRID, shape=shape)
    assert_close(grid, plain.deposited(PLACES, VALUES, shape), "float64")
    gathered = kind.call(pysilt.gather, grid, PLACES, **FRAME, shape=shape)
    assert_close(gathered, np.tensordot(plain.matrix(PLACES, shape), grid, 3), "float64")


@pytest.mark.parametrize("columns", [(), (1,), (5,)], ids=str)
@pytest.mark.parametrize("dtype", FLOATING)
def test_the_result_has_the_type_and_columns_of_its_source(kind, dtype, columns):
    values = plain.numbers((COUNT, *columns), dtype)
    chosen = {"weights": WEIGHTS, "where": WHERE}
    grid = kind.call(pysilt.deposit, PLACES, values, **GRID, **chosen)
    assert_close(grid, plain.deposited(PLACES, values, weights=WEIGHTS * WHERE), dtype)
    expected = np.tensordot(plain.matrix(PLACES), grid, 3).T * (WEIGHTS * WHERE)
    assert_close(kind.call(pysilt.gather, grid, PLACES, **FRAME, **chosen), expected.T, dtype)


@pytest.mark.parametrize("dimensions", [1, 2])
def test_fewer_dimensions(kind, dimensions):
    axes = {name: entries[:dimensions] for name, entries in GRID.items()}
    places = PLACES[:, :dimensions]
    grid = kind.call(pysilt.deposit, places, VALUES, **axes)
    assert_close(grid, plain.deposited(places, VALUES), "float64")
    del axes["cells"]
    expected = np.tensordot(plain.matrix(places), grid, dimensions)
    assert_close(kind.call(pysilt.gather, grid, places, **axes), expected, "float64")


def test_lists_scalars_and_other_names_of_shapes():
    line = {"cells": 4, "lower": 0, "upper": 4, "boundary": "open"}
    assert pysilt.deposit([0.25, 4.0], [4.0, 2.0], **line, shape="cic").tolist() == [3, 1, 0, 0, 2]
    arrays = {name: np.array(entries) for name, entries in GRID.items()}
    expected = pysilt.deposit(PLACES, **GRID, shape="quadratic")
    assert_same(pysilt.deposit(PLACES, **arrays, shape="tsc"), expected)
    assert pysilt.deposit(PLACES, **line, centering="cell").shape == (4, 4, 4)


def test_no_values_are_ones_of_the_weights_type_or_else_the_positions(kind):
    places = plain.positions("float32")
    ones = np.ones(COUNT)
    assert_close(
        kind.call(pysilt.deposit, places, **GRID), plain.deposited(places, ones), "float32"
    )
    weighted = kind.call(pysilt.deposit, places, **GRID, weights=WEIGHTS)
    assert_close(weighted, plain.deposited(places, WEIGHTS), "float64")


def test_integers_are_summed_as_float64_and_compared_as_int64(kind):
    values = np.arange(COUNT, dtype="int16")
    total = kind.call(pysilt.deposit, PLACES, values, **GRID)
    assert_close(total, plain.deposited(PLACES, values), "float64")
    greatest = kind.call(pysilt.deposit, PLACES, values, **GRID, reduce="max")
    nearest = plain.matrix(PLACES, "nearest").T > 0
    assert_same(greatest, np.where(nearest, values.astype(int), -(2**63)).max(-1).T)


def test_mean(kind):
    mean = kind.call(pysilt.deposit, PLACES, VALUES, **GRID, weights=WEIGHTS, reduce="mean")
    with np.errstate(invalid="ignore"):
        total = plain.deposited(PLACES, VALUES, weights=WEIGHTS)
        expected = total / plain.deposited(PLACES, WEIGHTS)[..., None]
    assert np.isnan(expected).any()
    assert_close(mean, expected, "float64")


@pytest.mark.parametrize(("reduce", "combine"), [("min", np.fmin), ("max", np.fmax)])
def test_min_and_max(kind, reduce, combine):
    nearest = plain.matrix(PLACES, "nearest")[WHERE, ..., None] > 0
    expected = combine.reduce(np.where(nearest, VALUES[WHERE, None, None, None], np.nan))
    found = kind.call(pysilt.deposit, PLACES, VALUES, **GRID, reduce=reduce, where=WHERE)
    assert_same(found, expected)


def test_a_count_ignores_the_values(kind):
    count = kind.call(pysilt.deposit, PLACES, VALUES, **GRID, reduce="count")
    assert_same(count, plain.matrix(PLACES, "nearest").sum(0).astype("int64"))


@pytest.mark.parametrize("reduce", ["sum", "min", "max", "count"])
def test_out_is_combined_into(kind, reduce):
    options = {**GRID, "reduce": reduce}
    whole = kind.call(pysilt.deposit, PLACES, VALUES, **options)
    first = kind.call(pysilt.deposit, PLACES, VALUES, **options, where=WHERE)
    out = kind.put(first)
    rest = kind.put(PLACES[~WHERE]), kind.put(VALUES[~WHERE])
    result = pysilt.deposit(*rest, **options, out=out)
    assert_close(kind.get(result), whole, whole.dtype.name)
    if kind.name.startswith("jax"):
        assert_same(kind.get(out), first)
    else:
        assert result is out


def test_out_may_be_wider_than_the_values(kind):
    values, out = VALUES.astype("float32"), np.ones((*SAMPLES, 3))
    grid = kind.call(pysilt.deposit, PLACES, values, **GRID, weights=WEIGHTS, out=out)
    assert_close(grid, 1 + plain.deposited(PLACES, values, weights=WEIGHTS), "float64")


def test_per_volume(kind):
    volume = np.prod(np.subtract(GRID["upper"], GRID["lower"]) / GRID["cells"])
    density = kind.call(pysilt.deposit, PLACES, VALUES, **GRID, per_volume=True)
    assert_close(density * volume, plain.deposited(PLACES, VALUES), "float64")


@pytest.mark.parametrize("accumulation", ["reproducible", "float", "per_sample"])
def test_a_faint_neighbour_is_kept(kind, accumulation):
    line = {"cells": 4, "lower": 0, "upper": 4, "boundary": "periodic"}
    places, values = np.float32([0, 2]), np.float32([1, 2**-40])
    grid = kind.call(pysilt.deposit, places, values, **line, accumulation=accumulation)
    assert grid.tolist() == [1, 0, 2**-40, 0]


def test_invalid_rows_can_be_skipped(kind):
    places = np.where(WHERE[:, None], PLACES, np.nan)
    grid = kind.call(pysilt.deposit, places, VALUES, **GRID, skip_invalid=True)
    assert_same(grid, pysilt.deposit(PLACES, VALUES, **GRID, where=WHERE))
    gathered = kind.call(pysilt.gather, grid, places, **FRAME, skip_invalid=True)
    assert_same(gathered, pysilt.gather(grid, PLACES, **FRAME, where=WHERE))


def test_no_particles(kind):
    places, values = PLACES[:0], VALUES[:0].astype("complex64")
    grid = kind.call(pysilt.deposit, places, values, **GRID, weights=WEIGHTS[:0], where=WHERE[:0])
    assert_same(grid, np.zeros((*SAMPLES, 3), "complex64"))
    assert_same(kind.call(pysilt.gather, grid, places, **FRAME), values)


def test_the_bits_are_numpys_for_any_order_and_threads(kind):
    places, values = plain.positions("float32", 300_000), plain.numbers((300_000, 3), "float32")
    options = {**GRID, "cells": 40, "shape": "cubic"}
    expected = pysilt.deposit(places, values, **options, threads=1)
    assert_same(kind.call(pysilt.deposit, places[::-1], values[::-1], **options), expected)


@pytest.mark.parametrize("container", [list, np.array])
def test_bounds_that_change_between_calls_are_read_again(container):
    upper = container([1.0])
    grid = {"cells": 2, "lower": 0, "upper": upper, "boundary": "periodic"}
    assert pysilt.deposit([0.5], **grid).tolist() == [0, 1]
    upper[0] += 1e-12
    assert pysilt.deposit([0.5], **grid)[0] > 0
    with pytest.raises(TypeError, match="use an integer"):
        pysilt.deposit([0.5], **{**grid, "cells": 2.0})


def test_a_weight_is_not_narrowed_before_it_meets_its_value(kind):
    values, weights = np.array([1e30], "float32"), np.array([1e-50])
    line = {"cells": 1, "lower": 0, "upper": 1, "boundary": "periodic", "shape": "nearest"}
    grid = kind.call(pysilt.deposit, np.array([0.5]), values, weights=weights, **line)
    table = kind.call(pysilt.accumulate, np.array([0]), values, weights=weights, bins=1)
    for result in grid, table:
        assert result.dtype == "float32"
        np.testing.assert_allclose(result, [1e-20], rtol=1e-6)


def test_a_float32_out_takes_float64_values():
    out = pysilt.deposit(PLACES, VALUES, **GRID, out=np.zeros((*SAMPLES, 3), "float32"))
    assert_close(out, plain.deposited(PLACES, VALUES, "linear"), "float32")
    with pytest.raises(OverflowError):
        pysilt.accumulate(None, np.array([1.0, 1e60]), reduce="max", out=np.zeros((), "float32"))


@pytest.mark.parametrize(
    "shape", ["nearest", "linear", "pcs", "quartic", {"kernel": "es", "width": 6}]
)
def test_a_gather_s_gradient_is_its_change_with_the_position(kind, shape):
    places, grid = plain.positions(), plain.numbers((*SAMPLES, 2))
    options = {**FRAME, "shape": shape, "weights": WEIGHTS}
    found = kind.call(pysilt.gather, grid, places, **options, gradient=True)
    changes = [
        pysilt.gather(grid, places + step, **options)
        - pysilt.gather(grid, places - step, **options)
        for step in 1e-7 * np.eye(3)
    ]
    np.testing.assert_allclose(found, np.stack(changes, 1) / 2e-7, atol=1e-6)
    with pysilt.Plan(kind.put(places), **GRID, shape=shape) as plan:
        assert_same(kind.call(plan.gather, grid, weights=WEIGHTS, gradient=True), found)


def test_an_array_that_has_only_dlpack(kind):
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    places = plain.positions()
    found = pysilt.deposit(Foreign(kind.put(places)), Foreign(kind.put(VALUES)), **GRID)
    assert found.tolist() == pysilt.deposit(places, VALUES, **GRID).tolist()


def test_a_column_that_only_numpy_can_convert():
    class Column:
        dtype = object()

        def __dlpack__(self):
            raise BufferError

        __dlpack_device__ = __dlpack__

        def __array__(self, dtype=None, copy=None):
            return WEIGHTS

    places = plain.positions()
    expected = pysilt.deposit(places, WEIGHTS, **GRID)
    assert_same(pysilt.deposit(places, Column(), **GRID), expected)
    del Column.__dlpack__
    assert_same(pysilt.deposit(places, Column(), **GRID), expected)
