"""On a GPU, a call comes after the work that its framework has queued, on the arrays' device."""

import numpy as np
import pysilt
import pytest
from array_kinds import GPU_KINDS, only

ROWS = 2**24
STEPS = 200
LINE = {"cells": 2, "lower": 0, "upper": 1, "boundary": "periodic"}


def side_stream(kind):
    """One that the default stream does not wait for."""
    cuda = kind.module.cuda
    return (
        cuda.stream(cuda.Stream()) if kind.name == "torch-gpu" else cuda.Stream(non_blocking=True)
    )


def depositor(places, planned):
    if planned:
        return pysilt.Plan(places, **LINE).deposit
    return lambda values: pysilt.deposit(places, values, **LINE)


@only("torch-gpu", "cupy-gpu")
@pytest.mark.parametrize("planned", [False, True])
def test_a_call_sees_the_work_queued_on_the_current_stream(kind, planned):
    deposit = depositor(kind.put(np.zeros(ROWS)), planned)
    values = kind.put(np.zeros(ROWS))
    # Allocating and loading kernels wait for the whole device, which would hide a race.
    values += 0
    deposit(values)
    with side_stream(kind):
        for turn in (1, 2, 3):
            for _ in range(STEPS):
                values += 1
            assert kind.get(deposit(values)).tolist() == [turn * STEPS * ROWS, 0]


@only("jax-cpu", "jax-gpu")
@pytest.mark.parametrize("planned", [False, True])
def test_a_call_sees_the_work_that_jax_has_queued(kind, planned):
    rows = ROWS if kind.name == "jax-gpu" else 2**18
    values = kind.put(np.zeros(rows, "float32"))
    deposit = depositor(values, planned)
    for turn in (1, 2, 3):
        for _ in range(STEPS):
            values = values + 1
        assert kind.get(deposit(values)).tolist() == [turn * STEPS * rows, 0]


@only("jax-cpu", "jax-gpu")
@pytest.mark.parametrize("planned", [False, True])
def test_results_that_jax_allocates_ahead_are_each_given_once(kind, planned):
    deposit = depositor(kind.put(np.zeros(3, "float32")), planned)
    results = [deposit(kind.put(np.full(3, turn, "float32"))) for turn in range(5)]
    with pytest.raises(pysilt.InvalidRowError) as caught:
        deposit(kind.put(np.array([1, np.nan, 1], "float32")))
    assert caught.value.row == 1
    results.append(deposit(kind.put(np.full(3, 5, "float32"))))
    assert [kind.get(result).tolist() for result in results] == [[3 * n, 0] for n in range(6)]


@only("jax-gpu")
def test_release_memory_frees_the_spare_result(kind):
    ones = kind.put(np.ones(3, "float32"))
    results = []

    def spares():
        kind.put([0]) + 1  # JAX lets go of an exported array only in a later operation
        alive = [array for array in kind.module.live_arrays() if array.shape == (4321,)]
        return len({array.unsafe_buffer_pointer() for array in alive}) - len(results)

    for expected in (0, 1, 1):
        results.append(pysilt.deposit(ones, **{**LINE, "cells": 4321}))
        assert spares() == expected
    pysilt.release_memory()
    assert spares() == 0


@only(*GPU_KINDS)
def test_arrays_on_another_gpu_run_there(kind):
    if len(pysilt.gpus()) < 2:
        pytest.skip("there is only one GPU")
    package, ones = kind.module, np.ones(5, "float32")
    if kind.name == "torch-gpu":
        values = package.as_tensor(ones, device="cuda:1")
    elif kind.name == "jax-gpu":
        values = package.device_put(ones, package.devices("gpu")[1])
    else:
        with package.cuda.Device(1):
            values = package.asarray(ones)
    first_device = kind.put(ones).device
    total = pysilt.accumulate(None, values)
    assert (total.item(), total.device) == (5, values.device)
    assert kind.put(ones).device == first_device
