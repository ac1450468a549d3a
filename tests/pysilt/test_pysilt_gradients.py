"""PyTorch's gradients against its own finite differences, and its ways of tracing."""

import numpy as np
import plain_deposit as plain
import pysilt
import pytest
from array_kinds import only
from plain_deposit import FRAME, GRID, VALUES, WEIGHTS, WHERE, assert_close, assert_same

pytestmark = only("torch-cpu", "torch-gpu")

PLACES = plain.positions()
ROWS = 6
SMALL = {"lower": (-1, 0), "upper": (1, 3), "boundary": ("periodic", "reflect"), "threads": 1}


def variable(kind, array):
    return kind.put(array).requires_grad_()


def check_to_second_order(kind, function, *arrays):
    variables = [variable(kind, array) for array in arrays]
    autograd = kind.module.autograd
    assert autograd.gradcheck(function, variables, check_forward_ad=True)
    assert autograd.gradgradcheck(function, variables, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize(
    ("dtype", "shape", "columns"),
    [("float64", "linear", ()), ("float64", "quadratic", (2,)), ("complex128", "cubic", (2,))],
)
def test_first_and_second_derivatives_on_a_grid(kind, dtype, shape, columns):
    assert 0 < WHERE[:ROWS].sum() < ROWS
    options = {**SMALL, "shape": shape}
    if columns:
        options |= {"where": kind.put(WHERE[:ROWS]), "per_volume": True}
    for function, samples in (
        (lambda x, v, w: pysilt.deposit(x, v, weights=w, cells=(3, 2), **options), (ROWS,)),
        (lambda x, grid, w: pysilt.gather(grid, x, weights=w, **options), (3, 3)),
    ):
        source = plain.numbers((*samples, *columns), dtype)
        check_to_second_order(kind, function, PLACES[:ROWS, :2], source, WEIGHTS[:ROWS])


def test_derivatives_of_a_density_and_of_a_gradient_in_one_dimension(kind):
    line = {"lower": -1, "upper": 1, "boundary": "open", "shape": "quartic"}
    x, grid = PLACES[:ROWS, 0], plain.numbers((5,))
    check_to_second_order(kind, lambda x: pysilt.deposit(x, cells=4, **line), x)
    check_to_second_order(kind, lambda x, g: pysilt.gather(g, x, gradient=True, **line), x, grid)


@pytest.mark.parametrize("index", [None, [1, 3, 3, 9, 0, 1], [[1, 2]] * 3 + [[3, 7]] * 3])
@pytest.mark.parametrize("columns", [(), (2,)])
def test_derivatives_by_index(kind, index, columns):
    options = {"where": kind.put(WHERE[:ROWS]), "skip_invalid": True}
    if index:
        index, options = kind.put(np.uint8(index)), options | {"bins": 3, "index_base": 1}
    check_to_second_order(
        kind,
        lambda v, w: pysilt.accumulate(index, v, weights=w, **options),
        plain.numbers((ROWS, *columns)),
        WEIGHTS[:ROWS],
    )


def energy(positions, values):
    grid = pysilt.deposit(positions, values, cells=(3, 2), **SMALL, shape="cubic")
    return (pysilt.gather(grid, positions, **SMALL, shape="cubic") ** 2).sum()


def test_every_way_to_a_hessian_agrees(kind):
    torch, x, v = kind.module, kind.put(PLACES[:3, :2]), kind.put(WEIGHTS[:3])
    expected = kind.get(torch.autograd.functional.hessian(lambda x: energy(x, v), x))
    assert np.abs(expected).max() > 0.1
    for outer in torch.func.jacfwd, torch.func.jacrev:
        for inner in torch.func.jacfwd, torch.func.jacrev:
            assert_close(kind.get(outer(inner(energy))(x, v)), expected, "float64")


def test_vmap_over_any_operand(kind):
    batch, places = kind.put(VALUES), kind.put(PLACES)
    found = kind.module.func.vmap(lambda v: pysilt.deposit(places, v, **GRID), 1, 3)(batch)
    assert_same(kind.get(found), pysilt.deposit(PLACES, VALUES, **GRID))


def test_compiling_keeps_the_bits_and_one_graph_for_any_number_of_rows(kind):
    torch, graphs = kind.module, []
    torch.compiler.reset()  # or it knows from another device that the rows vary

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    compiled = torch.compile(energy, fullgraph=True, backend=backend)
    for rows in 5, 6, 7, 8:
        results = []
        for function in energy, compiled:
            x, v = variable(kind, PLACES[:rows, :2]), variable(kind, WEIGHTS[:rows])
            total = function(x, v)
            results.append([total, *torch.autograd.grad(total, (x, v))])
        for expected, found in zip(*results, strict=True):
            assert_same(kind.get(found), kind.get(expected))
    assert len(graphs) == 2


def test_a_traced_graph_runs_on_other_data(kind):
    from torch.fx.experimental.proxy_tensor import make_fx

    graph = make_fx(lambda x, v: pysilt.deposit(x, v, **GRID, reduce="mean"))(
        kind.put(PLACES[::-1]), kind.put(VALUES * 0)
    )
    found = graph(kind.put(PLACES), kind.put(VALUES))
    assert_same(kind.get(found), pysilt.deposit(PLACES, VALUES, **GRID, reduce="mean"))


@pytest.mark.parametrize("masks", [True, False])
def test_a_nan_in_a_row_that_is_left_out_reaches_no_gradient(kind, masks):
    values = VALUES.copy()
    values[~WHERE, 1] = np.nan
    options = {"where": kind.put(WHERE)} if masks else {"skip_invalid": True}
    x, v, w = (variable(kind, array) for array in (PLACES, values, WEIGHTS))
    (pysilt.deposit(x, v, weights=w, **GRID, **options) ** 2).sum().backward()
    for gradient in (kind.get(array.grad) for array in (x, v, w)):
        assert np.isfinite(gradient).all() and gradient[WHERE].any() and not gradient[~WHERE].any()


def test_the_gradient_of_a_total_is_a_gather_of_ones(kind):
    values, weights = variable(kind, VALUES.astype("float32")), WEIGHTS.astype("float32")
    grid = pysilt.deposit(kind.put(PLACES), values, **GRID, weights=kind.put(weights))
    grid.sum().backward()
    ones = kind.get(kind.module.ones_like(grid))
    assert_same(kind.get(values.grad), pysilt.gather(ones, PLACES, **FRAME, weights=weights))


def test_a_gradient_that_is_not_given_is_refused_rather_than_dropped(kind):
    places, values = variable(kind, PLACES), variable(kind, VALUES)
    out, es = kind.put(VALUES[0]), {"kernel": "es", "width": 4}
    for words, call in (
        ("'mean' has no", lambda: pysilt.deposit(places, values, **GRID, reduce="mean")),
        ("radius has no", lambda: pysilt.deposit(places, **GRID, shape="cubic_spline", radius=1)),
        (
            "only a gather's first",
            lambda: pysilt.gather(
                values[:9].reshape(3, 3, 3), places, **FRAME, shape=es, gradient=True
            ),
        ),
        ("^values requires a", lambda: pysilt.Plan(places.detach(), **GRID).deposit(values)),
        ("^values requires a", lambda: pysilt.accumulate(None, values, out=out)),
        ("^sample requires a", lambda: pysilt.histogram(places)[0]),
    ):
        with pytest.raises(ValueError, match=words):
            call().sum().backward()
        with kind.module.no_grad():
            assert not call().requires_grad


def test_pytorch_notices_a_write_to_out(kind):
    factor, out = variable(kind, VALUES[0]), kind.put(VALUES[1])
    product = factor * out
    pysilt.accumulate(None, kind.put(VALUES), out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


def test_positions_that_moved_before_the_backward_pass_are_noticed(kind):
    places = kind.put(PLACES)
    grid = pysilt.deposit(places, variable(kind, VALUES), **GRID)
    places += 0.1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        grid.sum().backward()


def test_inference_mode(kind):
    with kind.module.inference_mode():
        out = kind.put(VALUES[0])
        pysilt.accumulate(None, kind.put(VALUES[1:2]), out=out)
    assert_same(kind.get(out), VALUES[0] + VALUES[1])
