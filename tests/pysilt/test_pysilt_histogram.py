"""Histograms, against NumPy and SciPy."""

import numpy as np
import plain_deposit as plain
import pysilt
import pytest
from plain_deposit import assert_same
from scipy.stats import binned_statistic_dd

RNG = np.random.default_rng(3)
POINTS = RNG.normal(size=(3000, 3))
UNEVEN = [-np.inf, -1, -0.3, -0.3, 0, 0.1, 2, 2]


def histogram(kind, sample, *arguments, **keywords):
    moved = {k: kind.put(v) if k in ("weights", "values") else v for k, v in keywords.items()}
    table, edges = pysilt.histogram(kind.put(sample), *arguments, **moved)
    return kind.get(table), edges


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "int16"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bins": (3, 1, 17), "range": [(-1, 1), None, (0.1, 0.7)]},
        {"bins": [UNEVEN, 4, np.arange(-3, 4)]},
    ],
)
def test_numpy_s_bins_and_edges(kind, dtype, options):
    sample = (POINTS * 3).astype(dtype)
    expected, their_edges = np.histogramdd(sample, **options)
    counts, edges = histogram(kind, sample, **options)
    assert_same(counts, expected.astype("int64"))
    for found, theirs in zip(edges, their_edges, strict=True):
        assert_same(found, theirs)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("bins", [1, 2, 7, 1000])
def test_points_on_the_edges_and_next_to_them(kind, dtype, bins):
    edges = np.linspace(-0.3, 1.1, bins + 1).astype(dtype)
    sample = np.concatenate([edges, np.nextafter(edges, -9), np.nextafter(edges, 9)])
    sample = np.append(sample, np.array([np.nan, np.inf, -np.inf], dtype))
    expected, _ = np.histogramdd(sample, bins, [(-0.3, 1.1)])
    assert_same(histogram(kind, sample, bins, [(-0.3, 1.1)])[0], expected.astype("int64"))


def test_the_forms_of_numpy_s_arguments(kind):
    columns = [kind.put(column) for column in POINTS.T[:2]]
    assert_same(kind.get(pysilt.histogram(columns)[0]), histogram(kind, POINTS[:, :2])[0])
    for sample in POINTS[:0], POINTS[:1], RNG.random((50, 6)):
        assert np.array_equal(histogram(kind, sample, 2)[0], np.histogramdd(sample, 2)[0])
    assert np.array_equal(pysilt.histogram([1, 2, 2], [0, 1.5, 3])[0], [1, 2])
    for density in False, True:
        options = {"bins": [UNEVEN[4:7], 3, 4], "weights": abs(POINTS[:, 0]), "density": density}
        expected, _ = np.histogramdd(POINTS, **options)
        plain.assert_close(histogram(kind, POINTS, **options)[0], expected, "float64")


@pytest.mark.parametrize("reduce", ["sum", "mean", "std", "min", "max"])
def test_scipy_s_statistics(kind, reduce):
    values = 1e6 + POINTS[:, 2]
    expected = binned_statistic_dd(POINTS[:, :2], values, reduce, 12).statistic
    found, _ = histogram(kind, POINTS[:, :2], 12, values=values, reduce=reduce)
    assert reduce == "sum" or np.isnan(expected).any()
    np.testing.assert_allclose(found, expected, rtol=1e-8 if reduce == "std" else 1e-14, atol=1e-9)
    both, _ = histogram(
        kind, POINTS[:, :2], 12, values=np.stack([-values, values], 1), reduce=reduce
    )
    np.testing.assert_allclose(both[..., 1], found, rtol=1e-14)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bins": [3, [0, 2, 1], 3]}, "axis 1: bins must be monotonically increasing"),
        ({"bins": [3, 3, [0, np.nan, 1]]}, "edges of axis 2 are out of order"),
        ({"bins": [3, 3]}, "bins has 2 entries"),
        ({"bins": 0}, "axis 0: bins must be positive"),
        ({"bins": 10**5}, "the limit is"),
        ({"range": [None, (1, 0), None]}, "axis 1: max must be larger"),
        ({"reduce": "mean"}, "needs values"),
        ({"reduce": "median"}, "use one of"),
        ({"weights": np.ones(5)}, r"weights has shape \(5,\)"),
        ({"sample": np.array([1, np.nan])}, "row 1 of the sample is NaN"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        pysilt.histogram(**{"sample": POINTS, **options})
