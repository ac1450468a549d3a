"""Every sample is right on any number of ranks, whatever lies in the others."""

import itertools

import h5py
import numpy as np
import pytest
from launcher import QUICK, RANK_COUNTS, assert_same_bits, contents, run

BOUNDS = {"float32": 1e-5, "float64": 1e-12}
CUT, POOLED = (64, 24, 24), (20, 9, 8)


def meshes(folder):
    found = contents(folder / "silt_000000.h5")
    return {key.split("/")[-1]: array for key, array in found.items() if "@" not in key}


def linear_sums(positions, terms, cells):
    """The periodic deposit, and the sum of the magnitudes of the terms that touch each sample."""
    scaled = positions.astype(np.longdouble) * cells
    below = np.floor(scaled)
    sums, scales = np.zeros((2, *cells), np.longdouble)
    for corner in itertools.product((0, 1), repeat=3):
        samples = tuple(((below.astype(int) + corner) % cells).T)
        shares = np.where(corner, scaled - below, 1 - (scaled - below)).prod(axis=1)
        np.add.at(sums, samples, shares * terms)
        np.add.at(scales, samples, abs(terms))
    return sums, scales


@pytest.mark.parametrize("precision", ["float32"] if QUICK else BOUNDS)
def test_masses_that_span_many_decades(tmp_path, precision):
    random, rows = np.random.default_rng(1), 150_000
    positions = random.random((rows, 3), np.float32)
    mass = np.exp(5 * random.normal(size=rows)).astype(np.float32)
    energy = np.exp(5 * random.normal(size=rows)) * random.choice([1, 1, -1], rows)
    with h5py.File(tmp_path / "p.h5", "w") as file:
        file.create_group("Header").attrs["MassTable"] = [0.0]
        file.create_group("PartType0").update(Coordinates=positions, Masses=mass, u=energy)
    deposits, expected = [], {}
    for name, cells in {"cut": CUT, "pooled": POOLED}.items():
        grid = {"cells": cells, "lower": [0] * 3, "upper": [1] * 3, "boundary": "periodic"}
        weights = linear_sums(positions, mass.astype(float), cells)
        sums, scales = linear_sums(positions, mass * energy, cells)
        for kind, own, reference in [
            ("mass", {"value": "mass"}, weights),
            ("heat", {"value": "u", "weight": "mass"}, (sums, scales)),
            (
                "mean",
                {"value": "3*u", "weight": "mass", "reduce": "mean"},
                (3 * sums / weights[0], 3 * scales / weights[0]),
            ),
        ]:
            deposits.append({"name": f"{name}_{kind}", "grid": grid, **own})
            expected[f"{name}_{kind}"] = reference
    config = {
        "precision": precision,
        "species": [{"name": "p", "source": {"file": "p.h5"}}],
        "deposits": deposits,
    }
    run(0, config, tmp_path / "alone")
    for ranks in RANK_COUNTS:
        assert run(ranks, config, tmp_path / f"on{ranks}").stdout.count("in slabs") == 3
        assert_same_bits(tmp_path / "alone", tmp_path / f"on{ranks}")
    streamed = run(RANK_COUNTS[0], {**config, "memory_limit": 8_000_000}, tmp_path / "streamed")
    assert "streaming" in streamed.stdout
    for folder in ("alone", "streamed"):
        found = meshes(tmp_path / folder)
        for name, (sums, scales) in expected.items():
            assert np.all(abs(found[name] - sums) <= BOUNDS[precision] * scales), (folder, name)


DECADES = [10.0**-i for i in range(12)]
CASES = {
    "three_cells": ("float32", "sum", [0, 1, 2], [1e9, 100, 1], [1e9, 100, 1]),
    "twelve_decades": ("float32", "sum", range(12), DECADES, DECADES),
    "ones": ("float32", "sum", [0] * (2**16 + 1), [2**28] + [1] * 2**16, [2**28 + 2**16]),
    "faint_bins": ("float64", "sum", [0, 1, 2], [1, 1e-20, 1e-25], [1, 1e-20, 1e-25]),
    "fill_value": ("float64", "mean", [0, 1, 0], [280, 9.97e36, 300], [290, 9.97e36]),
}


@pytest.mark.parametrize("precision", BOUNDS)
def test_small_values_beside_large_ones(tmp_path, precision):
    """Each case is a species whose rows, between others that are outside, go to different ranks."""
    cases = {name: case[1:] for name, case in CASES.items() if case[0] == precision}
    species, deposits = [], []
    with h5py.File(tmp_path / "p.h5", "w") as file:
        for name, (reduce, cells, values, _) in cases.items():
            x, v = np.full((2, len(values), 8), -1.0)
            x[:, 0], v[:, 0] = np.add(cells, 0.5), values
            file.create_group(name).update(x=x.ravel(), v=v.ravel())
            species.append({"name": name, "source": {"file": "p.h5", "group": name}})
            for length in (12, 40_000):
                grid = {"cells": [length], "lower": [0], "upper": [length], "centering": "cell"}
                own = {"grid": grid, "value": "v", "reduce": reduce, "species": [name]}
                deposits.append({"name": f"{name}_{length}", **own})
    config = {"precision": precision, "shape": "nearest", "species": species, "deposits": deposits}
    done = run(RANK_COUNTS[-1], config, tmp_path / "shared")
    assert done.stdout.count("in slabs") == len(cases)
    found = meshes(tmp_path / "shared")
    for (name, (*_, expected)), length in itertools.product(cases.items(), (12, 40_000)):
        got = found[f"{name}_{length}"][: len(expected)]
        np.testing.assert_allclose(got, expected, rtol=BOUNDS[precision], err_msg=name)
