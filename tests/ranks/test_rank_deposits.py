"""A deposit has the bits of a single process on any number of ranks."""

import itertools
import re

import h5py
import numpy as np
import pytest
from launcher import QUICK, RANK_COUNTS, SOURCE, assert_close, assert_same_bits, own_lines, run

SHAPES = ["nearest", "linear", "quadratic", "cubic", "quartic", {"kernel": "es", "width": 8}]
# 1/(1/49) is above 49; the others end a region exactly, one cell later and two cells later.
CELL_COUNTS = [49, 64, 65, 98, 82]
WIDE = 700  # cells on the second axis, which make a grid large enough to be cut


def awkward_particles(path, count=20_000):
    random = np.random.default_rng(1)
    edges = [np.arange(2 * cells + 1) / (2 * cells) for cells in CELL_COUNTS]
    edges = np.concatenate([*edges, [-1e-20, 1e-20, -1, 2, -7.3, 1e30]])
    x = np.concatenate([edges, np.nextafter(edges, 9), np.nextafter(edges, -9)])
    x = np.concatenate([x, random.uniform(-0.2, 1.2, count - len(x))])
    with h5py.File(path, "w") as file:
        file["x"] = random.permutation(x)
        file["y"] = random.uniform(-0.01, 1.01, count)
        file["z"] = random.uniform(0, 1, count)
        file["weight"] = random.uniform(0.5, 2, count)
        file["a"] = random.normal(size=count) * 10 ** random.uniform(-3, 0, count)
        file["id"] = random.integers(0, count // 2, count).astype(np.uint64) + np.uint64(2**60)


def grid(cells, boundary, centering="node", **more):
    ones = [1] * len(cells)
    bounds = {"lower": [0] * len(cells), "upper": ones}
    return {"cells": cells, **bounds, "boundary": boundary, "centering": centering, **more}


def every_geometry():
    kinds = itertools.product(SHAPES, ["periodic", "open", "reflect"], ["node", "cell"])
    for number, (shape, boundary, centering) in enumerate(kinds):
        for cells in (49, CELL_COUNTS[1 + (number + number // 4) % 4]):
            own = {"shape": shape, "value": "a", "per_volume": True}
            yield {**own, "grid": grid([cells, WIDE], boundary, centering)}
        yield {**own, "grid": grid([cells], boundary, centering)}
        yield {**own, "grid": grid([WIDE, cells], boundary, centering, axes=["1e-3*y", "x"])}
    round_grid = grid([49, WIDE], "open", geometry="cylindrical", modes=2)
    yield {"value": ["a", "x", "z"], "shape": "cubic", "per_volume": True, "grid": round_grid}


def every_reduction():
    automatic = {"lower": ["auto"] * 2, "upper": ["auto"] * 2, "axes": ["z", "a"]}
    grids = [
        grid([70, 24, 20], ["periodic", "open", "reflect"]),
        grid([20, 20, 18], ["reflect", "periodic", "open"]),
        grid([40_000], "periodic"),
        grid([14, 15, 170], ["open", "periodic", "reflect"]),
        grid([98, WIDE], "open", **automatic),
        grid([30, 30], "open", **automatic),
    ]
    values = [
        {"value": ["a", "x*a", "y", "z", "1e-30*a"]},
        {"value": {"abs": "a", "arg": "40*z"}, "where": "y > 0.3"},
        {"value": ["a", "1.1"], "reduce": "mean", "shape": "cubic"},
        {"value": "a", "reduce": "min"},
        {"value": ["a", "y", "z"], "reduce": "max"},
        {"reduce": "count"},
        {"value": "a", "where": "0"},
    ]
    for own, value in itertools.product(grids, values):
        yield {**value, "grid": own}


def config_of(folder, deposits, **more):
    if not (folder / "p.h5").exists():
        awkward_particles(folder / "p.h5")
    return {
        "species": [{"name": "p", "source": {"file": "p.h5"}}],
        "deposits": [{"name": f"d{number}", **own} for number, own in enumerate(deposits)],
        **more,
    }


def summary(done):
    """What a run says of its particles. The last digits of a total depend on the order."""
    lines = [line for line in done.stdout.splitlines() if re.match(r"  (particles|bounds)", line)]
    lost = re.findall(r"lost at open edges: (\S+?),?\s", done.stdout)
    return lines, own_lines(done.stderr), pytest.approx([float(number) for number in lost])


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_every_geometry_and_reduction_has_the_same_bits(tmp_path, precision):
    deposits = [*every_geometry(), *every_reduction()]
    if QUICK:  # the two precisions take different ones
        deposits = deposits[int(precision == "float64") :: 5]
    config = config_of(tmp_path, deposits, precision=precision, output={"particles": "y < 0.9"})
    alone = run(0, config, tmp_path / "alone")
    for ranks in RANK_COUNTS:
        shared = run(ranks, config, tmp_path / f"on{ranks}")
        assert_same_bits(tmp_path / "alone", tmp_path / f"on{ranks}")
        assert shared.stdout.count(f"{ranks} ranks") == 1
        assert len(deposits) / 2 < shared.stdout.count("in slabs") < len(deposits)
        *exact, lost = summary(shared)
        assert (*exact, lost.expected) == summary(alone)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_clouds_with_a_radius_have_the_same_bits(tmp_path, precision):
    own = {
        "grid": grid([200, 170], ["open", "periodic"]),
        "shape": {"kernel": "wendland_c2", "radius": "0.05*z^4"},
        "where": "weight < 0.8",
    }
    deposits = [{**own, "value": ["a", "y"]}, {**own, "value": "a", "reduce": "mean"}]
    config = config_of(tmp_path, deposits, precision=precision)
    alone = run(0, config, tmp_path / "alone")
    shared = run(RANK_COUNTS[-1], config, tmp_path / "shared")
    assert_same_bits(tmp_path / "alone", tmp_path / "shared")
    *exact, lost = summary(shared)
    assert lost.expected and (*exact, lost.expected) == summary(alone)


@pytest.mark.parametrize(
    ("center", "sigma", "cells", "shared_by"),
    [
        (0.2, [0.002, 0.3], [400, 400], "in slabs across y"),
        (0, [0.002, 0.3], [400, 400], "in slabs across y"),
        (0.2, [0.05, 0.002], [800, 200], "in slabs across x"),
        (0.2, [0.002, 0.002], [200, 170], ""),
    ],
    ids=["foil", "foil at the ends", "bunch", "point"],
)
def test_crowded_rows_are_shared_in_the_way_that_costs_least(
    tmp_path, center, sigma, cells, shared_by
):
    """A cut could halve either foil, but one slab would still need nearly all of its rows."""
    source = {"generate": "gaussian", "count": 300_000, "center": [center] * 3}
    source["sigma"] = [*sigma, 0]
    config = {"species": [{"name": "p", "source": source}], "grid": grid(cells, "periodic")}
    config["deposits"] = [{"name": "mean", "value": ["x", "y"], "reduce": "mean"}]
    run(0, config, tmp_path / "alone", "--backend=cpu")
    for ranks in RANK_COUNTS:
        report = run(ranks, config, tmp_path / f"on{ranks}", "--backend=cpu").stdout
        assert ("in slabs" in report) == ("slabs" in shared_by) and shared_by in report
        assert_same_bits(tmp_path / "alone", tmp_path / f"on{ranks}")


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_row_that_reaches_no_other_slab_still_sets_its_region_s_quantum(tmp_path, precision):
    """A few rows are far larger than the rest. So are some that float32 cannot hold whole."""
    random, count = np.random.default_rng(2), 200_000
    with h5py.File(tmp_path / "p.h5", "w") as file:
        file["x"], file["y"] = random.uniform(0, 1, (2, count))
        file["weight"] = random.uniform(0.5, 2, count)
        sizes = random.choice([1, 1e2, 1e4], count, p=[0.99, 0.005, 0.005])
        file["a"] = random.normal(size=count) * sizes
        file["b"] = np.where(sizes == 1e4, 1e-60, 1)
    own = {"grid": grid([96, 400], "periodic"), "shape": "cubic"}
    deposits = [{**own, "value": ["a", "b"]}, {**own, "value": ["y", "a"]}]
    config = config_of(tmp_path, deposits, precision=precision)
    run(0, config, tmp_path / "alone")
    assert run(RANK_COUNTS[-1], config, tmp_path / "shared").stdout.count("in slabs") == 2
    assert_same_bits(tmp_path / "alone", tmp_path / "shared")


def test_one_rank_is_a_plain_run(tmp_path):
    run(0, SOURCE / "configs/beam.json", tmp_path / "alone")
    assert "ranks" not in run(1, SOURCE / "configs/beam.json", tmp_path / "one").stdout
    assert_same_bits(tmp_path / "alone", tmp_path / "one")


@pytest.mark.parametrize(
    "name", ["bunching", "snapshot", "beam_current", "visibilities", "phase_space"]
)
def test_each_kind_of_source_is_shared(tmp_path, name):
    config, options = SOURCE / f"configs/{name}.json", ("--set", "output.particles=true")
    run(0, config, tmp_path / "alone", *options)
    run(RANK_COUNTS[-1], config, tmp_path / "shared", *options)
    assert_same_bits(tmp_path / "alone", tmp_path / "shared")


def test_ranks_without_rows_or_without_a_slab(tmp_path):
    (tmp_path / "few.csv").write_text("x,y\n0.1,0.2\n0.15,0.4\nnan,0\n")
    (tmp_path / "none.csv").write_text("x,y\n5,5\n")
    config = {
        "species": [
            {"name": "few", "source": {"file": "few.csv"}, "on_invalid": "skip"},
            {"name": "none", "source": {"file": "none.csv"}},
        ],
        "deposits": [
            {"name": "cut", "grid": grid([64, WIDE], "open")},
            {"name": "pooled", "grid": grid([40, 40], "open"), "reduce": "mean", "value": "y"},
            {"name": "outside", "grid": grid([64, WIDE], "open"), "species": ["none"]},
            {"name": "two_slabs", "grid": grid([32, 2**19], "open"), "shape": "cubic"},
        ],
        "output": {"particles": True},
    }
    alone = run(0, config, tmp_path / "alone")
    shared = run(RANK_COUNTS[-1], config, tmp_path / "shared")
    assert_same_bits(tmp_path / "alone", tmp_path / "shared")
    assert own_lines(shared.stderr) == own_lines(alone.stderr) != []
    assert re.search("two_slabs.*in slabs", shared.stdout)


def test_rows_travel_in_rounds_of_which_one_rank_needs_more(tmp_path):
    ranks = RANK_COUNTS[0]
    source = {"generate": "gaussian", "count": ranks * 2**18 + 3, "sigma": [0.5] * 3}
    config = {
        "species": [{"name": "p", "source": {**source, "total": 1}}],
        "deposits": [{"name": "z", "value": "z", "grid": grid([64, WIDE], "periodic")}],
    }
    run(0, config, tmp_path / "alone")
    assert "in slabs" in run(ranks, config, tmp_path / "shared").stdout
    assert_same_bits(tmp_path / "alone", tmp_path / "shared")


def test_streamed_and_float_sums_agree_to_rounding(tmp_path):
    count = 75_000 * RANK_COUNTS[-1] + 1  # more than each rank's limit holds
    source = {"generate": "gaussian", "count": count, "total": 1, "center": [0.5] * 3}
    cut, pooled = grid([64, WIDE], "open"), grid([20], "periodic", lower=["auto"], upper=["auto"])
    config = {
        "precision": "float64",
        "species": [{"name": "p", "source": {**source, "sigma": [0.2] * 3}}],
        "deposits": [
            {"name": "cut", "grid": cut},
            {"name": "pooled", "grid": pooled},
            {"name": "mean", "grid": cut, "reduce": "mean", "value": "z"},
            {"name": "count", "grid": pooled, "reduce": "count"},
        ],
    }
    run(0, config, tmp_path / "whole")
    streamed = run(RANK_COUNTS[-1], {**config, "memory_limit": 8_000_000}, tmp_path / "streamed")
    assert "streaming" in streamed.stdout
    assert_close(tmp_path / "whole", tmp_path / "streamed", 1e-13)
    run(RANK_COUNTS[0], {**config, "accumulate": "float"}, tmp_path / "float")
    assert_close(tmp_path / "whole", tmp_path / "float", 1e-12)
