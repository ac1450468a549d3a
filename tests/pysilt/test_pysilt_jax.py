"""JAX's jit, vmap and derivatives, against calls that run at once and finite differences."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import plain_deposit as plain
import pysilt
import pytest
from array_kinds import only
from plain_deposit import FRAME, GRID, SAMPLES, VALUES, WEIGHTS, WHERE, assert_same

pytestmark = only("jax-cpu", "jax-gpu")

PLACES = plain.positions("float32")
NARROW = VALUES.astype("float32")
INDEX = np.arange(len(PLACES), dtype="int32") % 7


@pytest.mark.parametrize(
    ("function", "arrays"),
    [
        (partial(pysilt.deposit, **GRID, shape="cubic"), (PLACES, NARROW)),
        (partial(pysilt.deposit, **GRID, reduce="mean"), (PLACES, NARROW)),
        (partial(pysilt.deposit, **GRID, shape="wendland_c2", radius=0.5), (PLACES, NARROW)),
        (
            partial(pysilt.gather, **FRAME, gradient=True),
            (plain.numbers(SAMPLES, "complex64"), PLACES),
        ),
        (partial(pysilt.accumulate, bins=7), (INDEX, NARROW)),
    ],
)
def test_jit_gives_the_same_bits(kind, function, arrays):
    assert_same(kind.call(kind.module.jit(function), *arrays), function(*arrays))


def test_numpy_s_arrays_are_constants_of_a_trace(kind):
    traced = kind.module.jit(lambda x: pysilt.deposit(x, NARROW, **GRID))
    assert_same(kind.call(traced, PLACES), pysilt.deposit(PLACES, NARROW, **GRID))


def test_a_count_has_jax_s_own_integers(kind):
    count = kind.module.jit(partial(pysilt.accumulate, bins=7))
    assert_same(kind.call(count, INDEX), np.bincount(INDEX).astype("int32"))


def test_vmap_over_any_operands(kind):
    jax, deposit = kind.module, partial(pysilt.deposit, **GRID)
    found = kind.call(jax.jit(jax.vmap(deposit, (None, 1), 3)), PLACES, NARROW)
    assert_same(found, deposit(PLACES, NARROW))
    halves = PLACES.reshape(2, -1, 3)
    assert_same(kind.call(jax.vmap(deposit), halves), np.stack([deposit(x) for x in halves]))


def test_a_change_by_position_is_linear_in_the_values_too(kind):
    jax, places = kind.module, kind.put(plain.positions().astype("float32"))
    values = kind.put(plain.numbers((len(places),), "float32"))

    def change(values):
        deposit = lambda x: pysilt.deposit(x, values, **GRID, shape="cubic")  # noqa: E731
        return jax.jvp(deposit, (places,), (places,))[1]

    grid, backward = jax.vjp(change, values)
    (transposed,) = jax.linear_transpose(change, values)(grid)
    np.testing.assert_allclose(transposed, backward(grid)[0], rtol=1e-4, atol=1e-2)
    assert abs(transposed).max() > 1


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_first_and_second_derivatives(kind, dtype):
    from jax.test_util import check_grads

    jax, rows = kind.module, 12
    frame = {
        "lower": (-1, 0),
        "upper": (1, 3),
        "boundary": ("periodic", "reflect"),
        "shape": "cubic",
    }
    # The checker makes tangents of its own, on the default device.
    with jax.enable_x64(True), jax.default_device(kind.put(WHERE).device):
        where, index = kind.put(WHERE[:rows]), kind.put(INDEX[:rows])

        def chain(*arrays):
            x, values, weights = map(jax.numpy.asarray, arrays)
            grid = pysilt.deposit(x, values, weights=weights, where=where, cells=(3, 2), **frame)
            back = pysilt.gather(grid, x, weights=weights, **frame)
            return pysilt.accumulate(index, back, weights=weights, bins=7)

        arrays = plain.positions()[:rows, :2], plain.numbers((rows, 2), dtype), WEIGHTS[:rows]
        arrays = tuple(map(kind.put, arrays))
        check_grads(chain, arrays, order=2, eps=1e-6)

        def loss(x):
            return (abs(chain(x, *arrays[1:])) ** 2).sum()

        batch = jax.numpy.stack([arrays[0], arrays[0] / 2])
        found = jax.jit(jax.grad(lambda batch: jax.vmap(loss)(batch).sum()))(batch)
        np.testing.assert_allclose(found[1], jax.grad(loss)(batch[1]), rtol=1e-11)


def test_errors_name_their_cause(kind):
    jax, places = kind.module, kind.put(PLACES)
    with pytest.raises(ValueError, match=r"values has shape \(3,\)"):
        jax.jit(lambda x: pysilt.deposit(x, x[0], **GRID))(places)
    with pytest.raises(ValueError, match="'max' has no gradient"):
        jax.grad(lambda v: pysilt.accumulate(None, v, reduce="max"))(places[:, 0])
    with pytest.raises(Exception, match=r"particle 3 .* position is not finite"):
        jax.jit(partial(pysilt.deposit, **GRID))(places.at[3].set(np.nan)).block_until_ready()


def test_the_particle_mesh_example_improves_its_fit(kind, capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "particle_mesh.py"))["main"](8)
    first, *_, last = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert last < 0.7 * first
