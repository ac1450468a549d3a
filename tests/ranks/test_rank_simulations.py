"""A simulation on several ranks gives a single process's output, and resumes on any number."""

import copy
import shutil

import pytest
from launcher import (
    QUICK,
    RANK_COUNTS,
    SOURCE,
    assert_close,
    assert_same_bits,
    assert_same_history,
    contents,
    history,
    own_lines,
    run,
)

SLAB = "each rank has a slab"


def plasma(cells, boundary, shape, precision="float32", steps=24, **fields):
    """Hot enough that particles cross between slabs, and through walls, in every step."""
    box = {"generate": "box", "per_cell": 2, "thermal": [0.6, 0.6, 0.6]}
    return {
        "units": "normalized",
        "precision": precision,
        "grid": {"cells": cells, "lower": [0] * len(cells), "upper": cells, "boundary": boundary},
        "shape": shape,
        "time": {"steps": steps, "cfl": 0.95},
        "fields": {
            "solver": "electromagnetic",
            "self_field": False,
            "initial": {"E": [0, "0.01*sin(x)", 0], "B": ["0.02", 0, "0.01*cos(x)"]},
            **fields,
        },
        "species": [
            {
                "name": "electrons",
                "charge": -1,
                "mass": 1,
                "source": {**box, "density": "0.02*(1.5 + sin(x/5))", "drift": [0.4, 0, 0]},
            },
            {"name": "ions", "charge": 1, "mass": 5, "source": {**box, "density": 0.01}},
        ],
        "deposits": [{"name": "flow", "value": ["ux", "uy", "uz"], "reduce": "mean"}],
        "output": {"particles": True, "every": 12, "history_every": 4},
    }


def with_columns(config):
    """All that a step keeps by row: charges, masses, a turn, and columns that expressions read."""
    config = copy.deepcopy(config)
    config["species"][0].update(
        charge="-1 - 0.1*sin(id)",
        mass="1 + id/1e5",
        amplitude={"abs": "1", "arg": "0", "omega": "weight + ux + id/1e4"},
    )
    config["fields"]["external"] = {"E": ["0.01*cos(id + t)", 0, 0]}
    config["deposits"].append({"name": "wave", "value": "amplitude", "species": ["electrons"]})
    return config


def beam():
    """It starts in one slab, so the others start empty, outgrow their memory and empty again."""
    config = plasma([96], "periodic", "quadratic", steps=150)
    source = {"generate": "gaussian", "count": 5000, "total": 0.01, "center": [10, 0, 0]}
    config["species"][0]["source"] = {**source, "sigma": [2, 0, 0], "drift": [5, 0, 0]}
    config["species"][1]["source"] = {**source, "count": 3, "sigma": [1, 0, 0], "drift": [-5, 0, 0]}
    config["output"]["every"] = 75
    return config


def with_flux(config, axis, side):
    """A third species comes from a wall, and the ions stay where they are."""
    config = copy.deepcopy(config)
    source = {"generate": "flux", "axis": axis, "side": side, "flux": "1e-3*t*(2 + sin(x))"}
    source.update(per_cell=3, thermal=[0.5, 0.5, 0.5])
    config["species"][1]["frozen"] = True
    config["species"].append({"name": "emitted", "charge": -1, "mass": 1, "source": source})
    return config


def accelerator(axes, cells, walls, precision="float64", drift=0):
    """A laser, a filter and layers, and a window that meets a warm plasma and a frozen one."""
    config = plasma(cells, "open", "cubic", precision, filter=2, pml_cells=3)
    config["fields"]["boundary"] = walls
    config["grid"]["axes"] = axes
    config["window"] = {"axis": "z", "start": 1}
    laser = {"wavelength": 10, "a0": 1, "duration": 8, "peak_time": 6, "plane": 17, "waist": 9}
    laser.update(direction=[0, 0, 1], polarization=[1, 1, 0], center=[2, 2, 0])
    config["fields"]["lasers"] = [laser]
    del config["fields"]["initial"]
    config["species"][0]["source"].update(density="0.02 + 0.001*z", drift=[0, 0, drift])
    config["species"][1]["frozen"] = True
    return config


def cylinder(config, modes):
    config["grid"] |= {"geometry": "cylindrical", "modes": modes, "axes": ["r", "z"]}
    config["deposits"] = [{"name": "flow", "value": ["ux", "uy", "uz"], "per_volume": True}]
    for laser in config["fields"].get("lasers", ()):
        laser["center"] = [0, 0, 0]
    return config


EXACT = {
    "cylinder": cylinder(plasma([33, 9], ["reflect", "periodic"], "quadratic"), 3),
    "window_in_a_cylinder": cylinder(accelerator(["x", "z"], [26, 24], "open"), 2),
    "window_along_slabs": accelerator(["x", "z"], [26, 24], "pml"),
    "window_across_slabs": accelerator(
        ["z", "y", "x"], [36, 4, 5], ["pml", ["conductor", "pml"], ["pml", "open"]], "float32", -0.5
    ),
    "window_on_a_line": accelerator(["z"], [40], "pml", drift=0.3),
    "flux_along_slabs": with_flux(
        plasma([40, 9], [["reflect", "open"], "open"], "cubic"), "y", "upper"
    ),
    "flux_into_one_slab": with_flux(plasma([40, 9], "open", "linear", "float64"), "x", "lower"),
    "3d_periodic": plasma([37, 10, 9], "periodic", "cubic"),
    "3d_walls": plasma([33, 9, 5], ["reflect", "open", "periodic"], "linear", "float64"),
    "2d_open": plasma([270, 12], ["open", "reflect"], "quadratic"),
    "1d": plasma([2100], "reflect", "cubic", "float64"),
    "columns": with_columns(plasma([45, 20], "periodic", "linear", "float64")),
    "beam": beam(),
    "beam_with_columns": with_columns(beam()),
}


def compare_exactly(tmp_path, config, ranks, **variables):
    if not (tmp_path / "alone").exists():
        run(0, config, tmp_path / "alone")
    folder = tmp_path / f"on{ranks}{''.join(variables.values())}"
    shared = run(ranks, config, folder, **variables)
    assert_same_bits(tmp_path / "alone", folder)
    assert_same_history(tmp_path / "alone", folder)
    return shared


@pytest.mark.parametrize("name", EXACT)
def test_slabs_have_the_same_bits(tmp_path, name):
    config = copy.deepcopy(EXACT[name])
    if QUICK:
        config["time"]["steps"] //= 4
    for ranks in RANK_COUNTS:
        assert SLAB in compare_exactly(tmp_path, config, ranks).stdout


def test_progress_is_in_plain_lines(tmp_path):
    report = run(RANK_COUNTS[0], EXACT["1d"], tmp_path / "out").stdout
    assert report.count("\nstep 24 of 24: ") == 1
    assert report.count(" of 24: ") == 8
    assert "\x1b" not in report


def test_each_way_of_passing_buffers_has_the_same_bits(tmp_path):
    # On a GPU, "device" needs an MPI that takes device memory.
    config = {**EXACT["columns"], "description": "on the CPU"}
    run(0, config, tmp_path / "alone", "--backend", "cpu")
    for buffers in ("staged", "device"):
        run(RANK_COUNTS[-1], config, tmp_path / buffers, "--backend=cpu", SILT_MPI_BUFFERS=buffers)
        assert_same_bits(tmp_path / "alone", tmp_path / buffers)


@pytest.mark.parametrize(
    ("cells", "walls"),
    [
        ([40, 6, 7], "periodic"),
        ([50, 21], "periodic"),
        ([100], "periodic"),
        ([30, 6, 7], "open"),
        ([50, 21], [["reflect", "open"], "periodic"]),
    ],
)
def test_the_initial_field_and_external_fields_agree_to_rounding(tmp_path, cells, walls):
    external = {"B": [0, 0, "0.1*sin(x/3)"]}
    config = plasma(cells, walls, "quadratic", "float64", self_field=True, external=external)
    config["species"][0]["source"]["drift"] = [3, 0.2, 0]
    del config["fields"]["initial"], config["deposits"]
    run(0, config, tmp_path / "alone")
    for ranks in RANK_COUNTS:
        assert SLAB in run(ranks, config, tmp_path / f"on{ranks}").stdout
        assert_close(tmp_path / "alone", tmp_path / f"on{ranks}", 1e-11)
        assert_same_history(tmp_path / "alone", tmp_path / f"on{ranks}", 1e-11)
        assert history(tmp_path / f"on{ranks}")["gauss_residual"].max() < 1e-12


def test_a_cylinder_s_initial_field_has_the_same_bits(tmp_path):
    config = cylinder(plasma([33, 9], "open", "cubic", "float64", steps=4, self_field=True), 2)
    config["species"][0]["source"]["drift"] = [0, 0, 3]
    assert SLAB in compare_exactly(tmp_path, config, RANK_COUNTS[-1]).stdout


@pytest.mark.parametrize("walls", ["open", "conductor"])
def test_the_electrostatic_solver_has_the_same_bits_between_walls(tmp_path, walls):
    fields = {"solver": "electrostatic", "relativistic": True, "self_field": True}
    config = plasma([20, 12], "open", "quadratic", "float64", **fields)
    config["fields"]["boundary"] = walls
    config["species"][0]["source"]["drift"] = [3, 0.2, 0]
    if walls == "conductor":
        config["fields"]["potential"] = "0.1*x*cos(t)"
    compare_exactly(tmp_path, with_flux(config, "x", "lower"), RANK_COUNTS[-1])


def test_a_grid_too_short_to_cut_is_added_up_exactly(tmp_path):
    config = with_columns(plasma([7, 40], "periodic", "cubic", self_field=True))
    shared = compare_exactly(tmp_path, config, RANK_COUNTS[-1])
    assert "whole grid" in shared.stdout
    assert "list a longer axis first" in shared.stderr
    compare_exactly(tmp_path, config, RANK_COUNTS[0], SILT_MPI_BUFFERS="staged")


def test_a_window_on_a_grid_too_short_to_cut(tmp_path):
    compare_exactly(tmp_path, accelerator(["x", "z"], [7, 24], "pml"), RANK_COUNTS[-1])


@pytest.mark.parametrize("solver", ["electrostatic", "none"])
def test_particles_may_jump_over_several_periods(tmp_path, solver):
    config = plasma([48, 6], "periodic", "linear")
    config["time"] = {"steps": 12, "dt": 0.5}
    config["fields"] = {"solver": solver, "relativistic": False}
    config["species"][1]["source"]["drift"] = [333, 0, 0]
    alone = run(0, config, tmp_path / "alone")
    for ranks in RANK_COUNTS:
        assert own_lines(compare_exactly(tmp_path, config, ranks).stderr) == own_lines(alone.stderr)


def saved_state(folder):
    """A checkpoint's bytes, with the particles by id, as each rank saves them in its own order."""
    saved = contents(folder / "checkpoint.silt")
    for name in [name for name in saved if f"{name}_header" in saved]:
        attributes = len(saved[f"{name}_header"]) - 3
        rows = saved[name].reshape(-1, 9 + attributes)
        saved[name] = rows[rows[:, 8].argsort()]
        del saved[f"{name}@digest"]
    return {key: array.tobytes() for key, array in saved.items()}


@pytest.mark.parametrize(
    "name",
    ["2d_open", "beam_with_columns", "two_stream", "window_across_slabs", "window_in_a_cylinder"],
)
def test_a_checkpoint_resumes_on_any_number_of_ranks(tmp_path, name):
    config = EXACT.get(name, SOURCE / f"configs/{name}.json")
    options = ["--set", "output.every=6", "--set", "output.checkpoint_every=6", "--set"]
    run(0, config, tmp_path / "alone", *options, "time.steps=24")
    for number, ranks in enumerate([RANK_COUNTS[-1], RANK_COUNTS[0], 0, RANK_COUNTS[-1]]):
        resume = ["--resume"] if number else []
        run(ranks, config, tmp_path / "relay", *options, f"time.steps={6 * number + 6}", *resume)
    assert_same_bits(tmp_path / "alone", tmp_path / "relay")
    assert_same_history(tmp_path / "alone", tmp_path / "relay")
    assert saved_state(tmp_path / "alone") == saved_state(tmp_path / "relay")


def test_a_checkpoint_of_the_first_format_resumes_on_several_ranks(tmp_path):
    stored = SOURCE / "tests/driver/checkpoint_1"
    for ranks in (0, RANK_COUNTS[0]):
        folder = tmp_path / f"on{ranks}"
        folder.mkdir()
        shutil.copy(stored / "checkpoint.silt", folder)
        run(ranks, stored / "config.json", folder, "--resume", "--set", "time.steps=20")
    assert_close(tmp_path / "on0", tmp_path / f"on{RANK_COUNTS[0]}", 1e-6)
