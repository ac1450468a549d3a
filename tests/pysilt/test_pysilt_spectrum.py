"""Power spectra, against sums over the particles themselves."""

import numpy as np
import pysilt
import pytest
from numpy.testing import assert_allclose

RNG = np.random.default_rng(4)
BOX, CELLS = np.array([50.0, 50.0, 60.0]), (30, 31, 36)
CENTRES = RNG.random((150, 3)) * BOX
CLUSTERED = CENTRES.repeat(12, 0) + RNG.normal(size=(1800, 3)) * [0.4, 0.4, 0.9]
WEIGHTS = RNG.uniform(0.5, 2, len(CLUSTERED))


def direct_modes(positions, weights, waves):
    turns = [np.exp(-1j * np.outer(x, k)) for x, k in zip(positions.T, waves, strict=True)]
    modes = turns[0] * (weights / weights.sum())[:, None]
    for turn in turns[1:-1]:
        modes = modes[..., None] * turn[:, None]
    return np.tensordot(modes, turns[-1], (0, 0)) if len(turns) > 1 else modes.sum(0)


def direct(one, other, box, cells, poles, los):
    """The mean k, the number of modes and each pole, with the shot noise left in."""
    waves = [2 * np.pi * np.fft.fftfreq(n, side / n) for n, side in zip(cells, box, strict=True)]
    power = (direct_modes(*one, waves) * direct_modes(*other, waves).conj()).real * np.prod(box)
    parts = np.meshgrid(*waves, indexing="ij")
    k = np.sqrt(sum(part**2 for part in parts))
    taken = (k > 0) & (k <= np.pi * min(np.divide(cells, box)) * (1 + 1e-9))
    bins = np.rint(k[taken] * max(box) / (2 * np.pi)).astype(int) - 1
    modes, mu = np.bincount(bins), parts[los][taken] / k[taken]
    terms = [power[taken] * np.polynomial.Legendre.basis(n)(mu) * (2 * n + 1) for n in poles]
    k, *power = (np.bincount(bins, term) / modes for term in (k[taken], *terms))
    return k, modes, np.array(power)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_three_poles_up_to_nine_tenths_of_nyquist(kind, dtype):
    positions, weights = CLUSTERED.astype(dtype), WEIGHTS.astype(dtype)
    particles = positions.astype(float), weights.astype(float)
    k, modes, power = direct(particles, particles, BOX, CELLS, (0, 2, 4), 2)
    found = pysilt.power_spectrum(
        kind.put(positions), box=BOX, cells=CELLS, weights=kind.put(weights), poles=(0, 2, 4)
    )
    assert_allclose(found.k, k, rtol=1e-12)
    assert np.array_equal(found.modes, modes)
    assert found.shot_noise == pytest.approx(BOX.prod() * (WEIGHTS**2).sum() / WEIGHTS.sum() ** 2)
    power[0] -= found.shot_noise
    below = k < 0.9 * np.pi * 0.6
    assert (abs(found.power - power)[:, below] < 2e-3 * power[0, below]).all()
    assert abs(power[1]).max() > 0.1 * power[0].max()


@pytest.mark.parametrize("shape", ["pcs", {"kernel": "es", "width": 7}])
@pytest.mark.parametrize("axes", [1, 2])
def test_a_cross_spectrum_in_fewer_dimensions(kind, shape, axes):
    one, other = (CLUSTERED[:, :axes], WEIGHTS), (CENTRES[:, :axes], np.ones(len(CENTRES)))
    k, modes, power = direct(one, other, BOX[:axes], CELLS[:axes], (0, 2), 0)
    found = pysilt.power_spectrum(
        kind.put(one[0]),
        weights=kind.put(WEIGHTS),
        other=kind.put(other[0]),
        **{"box": 50, "cells": CELLS[:axes], "shape": shape, "poles": (0, 2), "los": 0},
    )
    below = k < 0.7 * np.pi * 0.6
    assert found.shot_noise == 0 and np.array_equal(found.modes, modes)
    assert (abs(found.power - power)[:, below] < 2e-3 * abs(power[0]).max()).all()


@pytest.mark.parametrize("interlace", [False, True])
def test_random_particles_have_only_shot_noise_with_all_its_aliases(interlace):
    found = pysilt.power_spectrum(
        RNG.random((20000, 3)), box=1, cells=64, shape="ngp", interlace=interlace, bins=4
    )
    assert (abs(found.power[0]) < 5 * found.shot_noise * np.sqrt(2 / found.modes)).all()


def test_the_bits_depend_on_neither_order_nor_threads():
    one = pysilt.power_spectrum(CLUSTERED, box=BOX, cells=96, threads=1)
    other = pysilt.power_spectrum(CLUSTERED[::-1], box=BOX, cells=96, threads=3)
    assert np.array_equal(one.power, other.power)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"box": -1}, "box is -1"),
        ({"box": (1, 2)}, r"box is \(1, 2\)"),
        ({"cells": 1}, "one cell"),
        ({"poles": (0, 1)}, "use even numbers"),
        ({"poles": (2,), "los": 3}, "los is 3"),
        ({"shape": "wendland_c2"}, "no one window"),
        ({"weights": 0}, "add up to 0"),
        ({"other": CENTRES[:, :2]}, "3 dimensions"),
        ({"bins": 0}, "bins is 0"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        pysilt.power_spectrum(CENTRES, **{"box": 1, "cells": 8, **options})
