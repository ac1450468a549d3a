"""Bad arguments raise an exception that names the cause, and nothing is written."""

import pickle
import subprocess
import sys

import numpy as np
import plain_deposit as plain
import pysilt
import pytest
from array_kinds import GPU_KINDS, MUTABLE_KINDS, load_kind, only
from plain_deposit import COUNT, FRAME, GRID, SAMPLES, VALUES, WEIGHTS, WHERE

PLACES = plain.positions()
INDEX = np.arange(COUNT) % 4

DEPOSITS = [
    ({"positions": None}, TypeError, "positions is None"),
    ({"positions": PLACES.T}, ValueError, r"positions has shape \(3, 200\); use \(N, D\)"),
    ({"positions": PLACES.astype("int32")}, TypeError, "has type int32; use one of float32, "),
    ({"values": VALUES[1:]}, ValueError, r"values has shape \(199, 3\); use \(200,\) or"),
    ({"values": VALUES[:, :0]}, ValueError, r"values has shape \(200, 0\)"),
    ({"values": VALUES[..., None]}, ValueError, r"values has shape \(200, 3, 1\)"),
    ({"weights": WEIGHTS.astype("complex64")}, TypeError, "weights has type complex64"),
    ({"values": np.ones((COUNT, 65))}, pysilt.ArgumentError, "components is 65; use 1 to 64"),
    ({"weights": VALUES}, ValueError, r"weights has shape \(200, 3\); use \(200,\)$"),
    ({"weights": WEIGHTS * 1j}, TypeError, "weights has type complex128"),
    ({"where": INDEX}, TypeError, "where has type int64; use one of bool"),
    ({"where": WHERE[1:]}, ValueError, r"where has shape \(199,\)"),
    ({"cells": (4, 4)}, ValueError, "cells has 2 entries, but the positions have 3"),
    ({"cells": 4.0}, TypeError, "cells is 4.0; use an integer"),
    ({"cells": 2**64 + 4}, ValueError, "cells is .* out of range"),
    ({"cells": 0}, pysilt.ArgumentError, "cells is 0"),
    ({"cells": 2**20}, pysilt.ArgumentError, "too large"),
    ({"lower": "0"}, TypeError, "lower is '0'; use a number"),
    ({"lower": 9}, pysilt.ArgumentError, "lower"),
    ({"boundary": "wall"}, ValueError, "boundary is 'wall'; use one of periodic, open, reflect"),
    ({"centering": None}, ValueError, "centering is None; use one of node, cell"),
    ({"shape": (5, 6, 7)}, ValueError, "shape is .*; use one of linear, nearest"),
    ({"shape": "es"}, ValueError, "write the es kernel as"),
    ({"shape": {"kernel": "es", "width": 4, "bta": 1}}, ValueError, "write the es kernel as"),
    ({"shape": {"kernel": "es", "width": 4, "beta": 0}}, ValueError, "beta is 0"),
    ({"shape": {"kernel": "es", "width": 9}}, pysilt.ArgumentError, "es_width is 9"),
    ({"reduce": "median"}, ValueError, "reduce is 'median'; use one of sum, mean"),
    ({"threads": -1}, pysilt.ArgumentError, "threads is -1"),
    ({"out": np.zeros(SAMPLES)}, ValueError, r"but the result has \(5, 7, 7, 3\)"),
    ({"out": np.zeros((*SAMPLES, 3), "int64")}, pysilt.ArgumentError, "floating-point type"),
    ({"out": np.zeros((*SAMPLES, 3)), "reduce": "mean"}, ValueError, "a mean takes no out"),
    ({"values": np.full(COUNT, 3e38, "float32")}, pysilt.ResultOverflowError, "overflows"),
]
ACCUMULATIONS = [
    ({"index": WEIGHTS}, TypeError, "index has type float64"),
    ({"bins": None}, TypeError, "an index needs bins"),
    ({"bins": 0}, ValueError, "bins is 0; use 1 to"),
    ({"bins": 3}, pysilt.InvalidRowError, r"row 3 \(from 0\) is invalid: its index is out of"),
    ({"index_base": 1}, pysilt.InvalidRowError, "row 0 "),
    ({"index_base": 2}, pysilt.ArgumentError, "index_base is 2; use 0 or 1"),
    ({"index": None, "values": VALUES}, ValueError, "bins is 4, but there is no index"),
    ({"index": None}, TypeError, "nothing to accumulate"),
]


@pytest.mark.parametrize(("change", "error", "message"), DEPOSITS, ids=[c[2] for c in DEPOSITS])
def test_a_wrong_deposit(kind, change, error, message):
    with pytest.raises(error, match=message):
        kind.call(pysilt.deposit, **{"positions": PLACES, "values": VALUES, **GRID, **change})


@pytest.mark.parametrize(("change", "error", "message"), ACCUMULATIONS)
def test_a_wrong_accumulation(kind, change, error, message):
    with pytest.raises(error, match=message):
        kind.call(pysilt.accumulate, **{"index": INDEX, "bins": 4, **change})


def test_a_wrong_gather_or_compaction(kind):
    with pytest.raises(ValueError, match=r"grid has shape \(4, 4\), but the positions have 3"):
        kind.call(pysilt.gather, np.ones((4, 4)), PLACES, **FRAME)
    with pytest.raises(ValueError, match=r"these boundaries need \(1, 2, 1\) or more"):
        kind.call(pysilt.gather, np.ones((4, 1, 4)), PLACES, **FRAME)
    with pytest.raises(TypeError, match="grid has type int64"):
        kind.call(pysilt.gather, np.ones(SAMPLES, "int64"), PLACES, **FRAME)
    with pytest.raises(ValueError, match=r"mask has shape \(199,\); use \(200,\)"):
        kind.call(pysilt.compact, VALUES, WHERE[1:])


def test_an_invalid_row_is_named_and_leaves_out_alone(kind):
    places, out = PLACES.copy(), kind.put(np.ones(SAMPLES))
    places[[17, 90], 1] = np.nan
    with pytest.raises(ValueError, match=r"particle 17 .* position is not finite") as caught:
        pysilt.deposit(kind.put(places), **GRID, out=out)
    assert isinstance(caught.value, pysilt.Error)
    assert pickle.loads(pickle.dumps(caught.value)).row == 17
    assert (kind.get(out) == 1).all()
    assert kind.call(pysilt.deposit, PLACES, **GRID).sum() > 0


@only(*MUTABLE_KINDS)
def test_out_must_have_memory_of_its_own(kind):
    values = kind.put(VALUES)
    with pytest.raises(ValueError, match="out may share memory with values"):
        pysilt.accumulate(None, values, out=values[-1])
    with pytest.raises(ValueError, match="out cannot be written in place"):
        pysilt.accumulate(None, values, out=kind.module.broadcast_to(kind.put([0.0]), (3,)))
    pysilt.accumulate(None, values[:-1], out=values[-1])
    np.testing.assert_allclose(kind.get(values)[-1], VALUES.sum(0))


@pytest.mark.parametrize("out", [[0.0], np.zeros(1, ">f8"), np.frombuffer(bytes(8))], ids=repr)
def test_an_out_that_would_not_receive_the_result(out):
    with pytest.raises(ValueError, match="out cannot be written in place"):
        pysilt.accumulate(None, WEIGHTS, bins=1, out=out)


def test_arrays_that_numpy_would_misread():
    with pytest.raises(TypeError, match="masked array"):
        pysilt.accumulate(None, np.ma.array(WEIGHTS, mask=WHERE))
    with pytest.raises(TypeError, match="values has type object"):
        pysilt.compact(np.array([None, "text"]), [True, False])


@only("torch-cpu", "jax-cpu", *GPU_KINDS)
def test_mixed_frameworks(kind):
    with pytest.raises(TypeError, match="values is a NumPy array, but positions came from"):
        pysilt.deposit(kind.put(PLACES), VALUES, **GRID)
    with pytest.raises(TypeError, match="but the plan came from NumPy"):
        pysilt.Plan(PLACES, **GRID).deposit(kind.put(VALUES))


@only("torch-gpu", "jax-gpu")
def test_mixed_devices(kind):
    on_host = load_kind(kind.name.replace("gpu", "cpu"))
    with pytest.raises(ValueError, match=r"values is on the CPU, but positions on \w+ GPU"):
        pysilt.deposit(kind.put(PLACES), on_host.put(VALUES), **GRID)


@only("torch-cpu")
def test_tensors_without_plain_memory(kind):
    for tensor in (kind.put(PLACES).to("meta"), kind.put(PLACES).to_sparse()):
        with pytest.raises(TypeError, match="use a dense one on cpu or cuda"):
            pysilt.deposit(tensor, **GRID)


def test_a_missing_library(monkeypatch, tmp_path):
    monkeypatch.setenv("SILT_LIBRARY", str(tmp_path / "none.so"))
    script = "import pysilt; pysilt.gpus()"
    failed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "none.so" in failed.stderr
    assert "set SILT_LIBRARY" in failed.stderr
