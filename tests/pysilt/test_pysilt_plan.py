"""Plans, and calls from several threads."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import plain_deposit as plain
import pysilt
import pytest
from array_kinds import MUTABLE_KINDS, only
from plain_deposit import FRAME, GRID, VALUES, WEIGHTS, WHERE, assert_same
from pysilt import _scratch

PLACES = plain.positions()
FINE = {**GRID, "cells": (40, 30, 20), "shape": "cubic"}


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max", "count"])
def test_a_plan_gives_the_bits_of_a_deposit(kind, reduce):
    options = {"weights": WEIGHTS, "where": WHERE, "reduce": reduce}
    with pysilt.Plan(kind.put(PLACES), **FINE) as plan:
        for values in (VALUES, VALUES[:, 0].astype("float32"), None):
            expected = pysilt.deposit(PLACES, values, **FINE, **options)
            assert_same(kind.call(plan.deposit, values, **options), expected)


@pytest.mark.parametrize(("dtype", "columns"), [("float32", ()), ("complex128", (3,))])
def test_a_plan_gives_the_bits_of_a_gather(kind, dtype, columns):
    grid = plain.numbers((*pysilt.deposit(PLACES, **FINE).shape, *columns), dtype)
    with pysilt.Plan(kind.put(PLACES), **FINE) as plan:
        for options in ({}, {"weights": WEIGHTS, "where": WHERE, "per_volume": True}):
            expected = pysilt.gather(grid, PLACES, **{**FRAME, "shape": "cubic"}, **options)
            assert_same(kind.call(plan.gather, grid, **options), expected)


def test_a_plan_refuses_a_grid_of_another_shape():
    plan = pysilt.Plan(PLACES, **FINE)
    grid = plan.deposit(VALUES)
    for wrong in (grid[1:], grid[0], grid[..., None], grid[..., :0]):
        with pytest.raises(ValueError, match=r"grid has shape .* but the plan's grid has"):
            plan.gather(wrong)


def test_a_plan_combines_into_out(kind):
    first = pysilt.deposit(PLACES, VALUES, **FINE)
    expected = pysilt.deposit(PLACES, VALUES, **FINE, per_volume=True, out=first.copy())
    plan = pysilt.Plan(kind.put(PLACES), **FINE)
    assert_same(kind.call(plan.deposit, VALUES, per_volume=True, out=first), expected)


def test_an_update_changes_the_count_and_type(kind):
    others = plain.positions("float32", 999)
    plan = pysilt.Plan(kind.put(PLACES), **FINE)
    plan.update(kind.put(others))
    assert_same(kind.call(plan.deposit), pysilt.deposit(others, **FINE))
    with pytest.raises(ValueError, match=r"values has shape \(200, 3\); use \(999,\)"):
        kind.call(plan.deposit, VALUES)
    with pytest.raises(pysilt.ArgumentError, match="the grid has 3 dimensions"):
        plan.update(kind.put(PLACES[:, :2]))


@only(*MUTABLE_KINDS)
def test_a_plan_does_not_need_or_hold_the_callers_positions(kind):
    places = kind.put(PLACES)
    plan, reference = pysilt.Plan(places, **FINE), weakref.ref(places)
    places[:] = 0
    del places
    gc.collect()
    assert reference() is None
    assert_same(kind.call(plan.deposit), pysilt.deposit(PLACES, **FINE))


def test_a_closed_plan_says_so():
    with pysilt.Plan(PLACES, **FINE) as plan:
        plan.close()
    for use in (plan.deposit, lambda: plan.gather(VALUES), lambda: plan.update(PLACES)):
        with pytest.raises(ValueError, match="the plan is closed"):
            use()


def test_threads_share_a_plan_and_the_scratch_memory(kind):
    places, values = plain.positions(count=20_000), plain.numbers((8, 20_000))
    plan = pysilt.Plan(kind.put(places), **FINE, threads=1)

    def work(row):
        direct = kind.call(pysilt.deposit, places, row, **FINE, threads=1)
        pysilt.release_memory()
        return direct, kind.call(plan.deposit, row)

    with ThreadPoolExecutor(4) as pool:
        for row, grids in zip(values, pool.map(work, values), strict=True):
            for grid in grids:
                assert_same(grid, pysilt.deposit(places, row, **FINE))


def test_calls_reuse_one_workspace_until_it_is_released(kind):
    def kept():
        return [workspace.value for idle in _scratch._idle.values() for workspace in idle]

    pysilt.release_memory()
    kind.call(pysilt.deposit, PLACES, **FINE)
    first = kept()
    kind.call(pysilt.compact, VALUES, WHERE)
    assert len(first) == 1
    assert kept() == first
    pysilt.release_memory()
    assert kept() == []
