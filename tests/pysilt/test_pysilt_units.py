"""Bounds are converted to the unit of the positions."""

import numpy as np
import pysilt
import pytest
from array_kinds import import_or_skip
from numpy.testing import assert_array_equal

PLACES = np.array([[0.0], [500], [1500], [1500]])
GRID = {"cells": 4, "boundary": "periodic", "shape": "nearest"}


@pytest.fixture(params=["unyt", "astropy.units"])
def units(request):
    return import_or_skip(request.param)


def test_a_bound_in_another_unit(units):
    places, upper = PLACES * units.kpc, 2 * units.Mpc
    for bound in (upper, [upper], 2000):
        assert_array_equal(pysilt.deposit(places, lower=0, upper=bound, **GRID), [1, 1, 0, 2])
    plan = pysilt.Plan(places, lower=0, upper=upper, **GRID)
    assert_array_equal(plan.deposit(), [1, 1, 0, 2])
    gathered = pysilt.gather(np.arange(4.0), places, lower=0, upper=upper, boundary="periodic")
    assert gathered == pytest.approx([0, 1, 3, 3])
    with pytest.raises(ValueError, match="in Mpc, but the plan's were in kpc"):
        plan.update(places.to(units.Mpc))


def test_a_bound_that_cannot_be_converted(units):
    with pytest.raises(TypeError, match="the positions have no unit"):
        pysilt.deposit(PLACES, lower=0, upper=2 * units.Mpc, **GRID)
    with pytest.raises(Exception, match="convert"):
        pysilt.deposit(PLACES * units.kpc, lower=0, upper=2 * units.s, **GRID)
