"""Reductions by index, and compaction."""

import numpy as np
import plain_deposit as plain
import pysilt
import pytest
from plain_deposit import COUNT, VALUES, WEIGHTS, WHERE, assert_close, assert_same

BINS = 9  # of which the last stays empty
INDICES = np.random.default_rng(5).integers(BINS - 1, size=(COUNT, 4))
INDEX = INDICES[:, 0]


def summed(index, values):
    table = np.zeros((BINS, *values.shape[1:]), values.dtype)
    np.add.at(table, index, values)
    return table


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int64", "uint64"])
def test_no_values_gives_int64_counts(kind, dtype, base):
    index = (INDEX + base).astype(dtype)
    counts = kind.call(pysilt.accumulate, index, bins=BINS, index_base=base, where=WHERE)
    assert_same(counts, np.bincount(INDEX[WHERE], minlength=BINS))


@pytest.mark.parametrize("columns", [(), (1,), (3,)], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_weighted_sums(kind, dtype, columns):
    values = plain.numbers((COUNT, *columns), dtype)
    table = kind.call(pysilt.accumulate, INDEX, values, bins=BINS, weights=WEIGHTS)
    assert_close(table, summed(INDEX, (values.T * WEIGHTS).T), dtype)


def test_sums_of_integers_and_booleans_are_exact(kind):
    large = 2**55 + np.arange(COUNT)
    assert_same(kind.call(pysilt.accumulate, INDEX, large, bins=BINS), summed(INDEX, large))
    assert_same(kind.call(pysilt.accumulate, INDEX, WHERE, bins=BINS), summed(INDEX, 1 * WHERE))


@pytest.mark.parametrize("reduce", ["mean", "min", "max"])
def test_other_reductions_give_nan_in_an_empty_bin(kind, reduce):
    expected = [getattr(np, reduce)(VALUES[b == INDEX], axis=0) for b in range(BINS - 1)]
    table = kind.call(pysilt.accumulate, INDEX, VALUES, bins=BINS, reduce=reduce)
    assert_close(table, np.array([*expected, [np.nan] * 3]), "float64")


@pytest.mark.parametrize("features", [1, 4])
def test_each_column_of_the_index_fills_its_own_table(kind, features):
    indices = INDICES[:, :features]
    tables = kind.call(pysilt.accumulate, indices, VALUES, bins=BINS)
    assert_close(tables, np.array([summed(index, VALUES) for index in indices.T]), "float64")
    counts = np.array([np.bincount(index, minlength=BINS) for index in indices.T])
    assert_same(kind.call(pysilt.accumulate, indices, bins=BINS, out=counts), 2 * counts)


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_no_index_reduces_the_whole_array(kind, reduce):
    expected = getattr(np, reduce)(VALUES[WHERE], axis=0)
    options = {"reduce": reduce, "where": WHERE}
    for values, bins, result in (
        (VALUES, None, expected),
        (VALUES[:, 0], None, expected[0]),
        (VALUES, 1, expected[None]),
    ):
        found = kind.call(pysilt.accumulate, None, values, bins=bins, **options)
        assert_close(found, result, "float64")


def test_a_mask_alone_is_counted(kind):
    assert_same(kind.call(pysilt.accumulate, None, where=WHERE), WHERE.sum())


def test_no_rows(kind):
    table = kind.call(pysilt.accumulate, INDICES[:0], VALUES[:0], bins=BINS)
    assert_same(table, np.zeros((4, BINS, 3)))
    assert_same(kind.call(pysilt.compact, VALUES[:0], WHERE[:0]), VALUES[:0])


@pytest.mark.parametrize("columns", [(), (3,)], ids=str)
@pytest.mark.parametrize(
    "dtype", ["bool", "float16", "float32", "int64", "complex64", "complex128"]
)
def test_compact_keeps_the_selected_rows_in_order(kind, dtype, columns):
    values = np.round(
        3 * plain.numbers((COUNT, *columns), "complex128" if "x" in dtype else "float64")
    )
    values = values.astype(dtype)
    for mask in (WHERE, ~WHERE, WHERE & False, WHERE | True):
        assert_same(kind.call(pysilt.compact, values, mask), values[mask])


def test_a_few_kept_rows_do_not_hold_the_memory_of_all():
    assert pysilt.compact(VALUES, np.arange(COUNT) < 3).base is None


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_rows_of_any_width(kind, reduce):
    index, values = np.arange(60) % 7, plain.numbers((60, 301))
    expected = np.stack([getattr(values[index == b], reduce)(0) for b in range(7)])
    found = kind.call(pysilt.accumulate, index, values, bins=7, reduce=reduce)
    plain.assert_close(found, expected, "float64")


def test_wide_rows_that_are_broadcast():
    rows = np.broadcast_to(np.arange(70.0), (5, 70))
    assert_same(pysilt.accumulate(None, rows), 5 * rows[0])
    assert_same(
        pysilt.accumulate(None, np.broadcast_to(rows[0, :5, None], (5, 70))), np.full(70, 10.0)
    )


def test_halves_are_summed_in_float32(kind):
    halves = [kind.put(np.full(5000, 1.5, "float16"))]
    if kind.name.startswith(("torch", "jax")):
        wide = halves[0]
        halves.append(wide.bfloat16() if kind.name.startswith("torch") else wide.astype("bfloat16"))
    for values in halves:
        assert_same(kind.get(pysilt.accumulate(None, values, weights=values)), np.float32(11250))


def test_uint64_is_exact_or_refused(kind):
    values = np.array([2**62 + 1, 2, 2**63], "uint64")
    total = kind.call(pysilt.accumulate, None, values, where=values < 2**63)
    assert_same(total, np.int64(2**62 + 3))
    assert kind.call(pysilt.accumulate, None, values, reduce="mean") == 2.0**62
    with pytest.raises(pysilt.ResultOverflowError, match="uint64"):
        kind.call(pysilt.accumulate, None, values)


@pytest.mark.parametrize("weight", [0, 2.5, np.float32(0.5), np.array(3.0)])
def test_one_weight_for_all_rows(kind, weight):
    found = kind.call(
        pysilt.accumulate, np.array([0, 1, 1]), np.float32([1, 2, 4]), bins=2, weights=weight
    )
    assert_same(found, np.float32([weight, 6 * weight]))
