"""A simulation on several ranks gives a single process's output, and resumes on any number."""

import copy
import re
import shutil

import pytest
from launcher import (
    BACKEND,
    QUICK,
    RANK_COUNTS,
    SOURCE,
    assert_close,
    assert_same_bits,
    assert_same_history,
    contents,
    history,
    own_lines,
    require_fftw_mpi,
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
    """The cuts follow it round the grid, and slabs outgrow their memory and empty again."""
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


def lit_at_the_seam(direction):
    """A laser's sheets lie on the guard planes where a periodic axis closes, or cut across them."""
    config = plasma([18, 5], "periodic", "cubic")
    laser = {"wavelength": 10, "a0": 0.5, "duration": 8, "peak_time": 5, "waist": 9, "plane": 1}
    laser.update(direction=direction, polarization=[0, 0, 1], center=[1, 1, 0])
    config["fields"]["lasers"] = [laser]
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
    "window_along_slabs": accelerator(["x", "z"], [46, 24], "pml"),
    "window_across_the_last_axis": accelerator(["x", "y", "z"], [5, 4, 36], "pml", drift=0.3),
    "cylinder_across_z": cylinder(plasma([5, 30], ["open", "reflect"], "cubic", filter=1), 2),
    "across_the_middle_axis": plasma([2, 13, 4], ["periodic", "periodic", "open"], "cubic"),
    "window_across_slabs": accelerator(
        ["z", "y", "x"], [36, 4, 5], ["pml", ["conductor", "pml"], ["pml", "open"]], "float32", -0.5
    ),
    "window_on_a_line": accelerator(["z"], [40], "pml", drift=0.3),
    "flux_along_slabs": with_flux(
        plasma([40, 9], [["reflect", "open"], "open"], "cubic"), "y", "upper"
    ),
    "flux_into_one_slab": with_flux(plasma([40, 9], "open", "linear", "float64"), "x", "lower"),
    "laser_on_the_seam": lit_at_the_seam([1, 0, 0]),
    "laser_across_the_seam": lit_at_the_seam([0, 1, 0]),
    "thinnest_slabs": plasma([2 * max(RANK_COUNTS), 3], ["reflect", "open"], "linear", filter=1),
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
    assert (folder / "history.csv").read_text() == (tmp_path / "alone/history.csv").read_text()
    return shared


@pytest.mark.parametrize("name", EXACT)
def test_slabs_have_the_same_bits(tmp_path, name):
    config = copy.deepcopy(EXACT[name])
    if QUICK:
        config["time"]["steps"] //= 4
    for ranks in RANK_COUNTS:
        assert SLAB in compare_exactly(tmp_path, config, ranks).stdout


def with_bunch(config, center, sigma, drift):
    config = copy.deepcopy(config)
    source = {"generate": "gaussian", "count": 40_000, "total": 0.01, "thermal": [0.1] * 3}
    source.update(center=center, sigma=sigma, drift=drift)
    heavy = {"name": "bunch", "charge": -1, "mass": 1000}  # or the plasma's fields would stop it
    config["species"].append(heavy | {"source": source})
    return config


def cuts_of(report):
    """How often they moved, their last axis, and the slabs' cells."""
    moves, axis, cells = re.search(r"the cuts moved (\d+) .* across (\w): (.*)", report).groups()
    return int(moves), axis, [int(count) for count in cells.split()]


@pytest.mark.parametrize(("normal", "across"), ["xy", "yx"])
def test_a_foil_is_cut_along_its_face(tmp_path, normal, across):
    config = plasma([30, 30], "periodic", "linear", steps=4)
    config["species"][0]["source"].update(per_cell=400, density=f"0.02*(abs({normal} - 7) < 1)")
    for ranks in RANK_COUNTS:
        moves, axis, cells = cuts_of(compare_exactly(tmp_path, config, ranks).stdout)
        assert (moves, axis) == (0, across)
        assert max(cells) - min(cells) <= 1


def test_the_cuts_gather_at_a_bunch_in_a_corner(tmp_path):
    config = plasma([90, 90], "periodic", "linear", steps=4)
    config["species"] = []
    config = with_bunch(config, [15, 15, 0], [5, 5, 0], [0, 0, 0])
    *cut, last = cuts_of(compare_exactly(tmp_path, config, RANK_COUNTS[-1]).stdout)[2]
    assert 15 <= sum(cut) <= 25 < last


MOVING = {
    "on_a_line": with_bunch(plasma([80], "periodic", "cubic"), [9, 0, 0], [3, 0, 0], [0.5, 0, 0]),
    "under_a_window": with_bunch(accelerator(["z"], [80], "pml"), [0, 0, 65], [0, 0, 4], [0, 0, 1]),
    "in_a_cylinder": with_bunch(
        cylinder(plasma([5, 80], ["reflect", "periodic"], "linear"), 2),
        [0, 0, 9],
        [1, 1, 3],
        [0, 0, 0.5],
    ),
    "between_layers": with_bunch(
        accelerator(["x", "z"], [5, 80], "pml"), [2, 0, 65], [0.5, 0, 4], [0, 0, 1]
    ),
}


@pytest.mark.parametrize("name", MOVING)
def test_the_cuts_follow_a_bunch_and_change_no_bit(tmp_path, name):
    config = MOVING[name] | {"time": {"steps": 200, "cfl": 0.95}}  # a GPU's cuts move reluctantly
    assert cuts_of(compare_exactly(tmp_path, config, RANK_COUNTS[-1]).stdout)[0] > 0


def test_the_cuts_turn_to_lie_along_a_fast_bunch_s_path(tmp_path):
    config = plasma([72, 24], "periodic", "quadratic", steps=200)
    config = with_bunch(config, [36, 12.5, 0], [6, 3, 0], [9, 0, 0])
    report = compare_exactly(tmp_path, config, RANK_COUNTS[0]).stdout
    assert f"{SLAB} of the grid across x" in report
    assert cuts_of(report)[1] == "y"


@pytest.mark.skipif(BACKEND != "gpu", reason="SILT_REQUIRE_GPU is not set")
def test_ranks_that_take_turns_at_long_sweeps_have_the_same_bits(tmp_path):
    config = plasma([64, 32, 32], "periodic", "cubic", steps=6)
    config["species"][0]["source"]["per_cell"] = 1000
    config["output"] = {"history_every": 2}
    del config["deposits"]
    compare_exactly(tmp_path, config, 3)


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
        ([5, 41], [["open", "reflect"], "reflect"]),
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


def electrostatic(cells, walls, **fields):
    config = plasma(cells, walls, "quadratic", "float64", self_field=True, **fields)
    config["fields"]["solver"] = "electrostatic"
    config["time"] = {"steps": 12, "dt": 0.5}
    del config["deposits"]
    return config


IN_SLABS = {
    "periodic": electrostatic([7, 30, 5], "periodic", filter=1),
    "conductors": electrostatic([31, 14], "reflect", potential="0.1*x*y*cos(t)"),
    "free_space": with_flux(electrostatic([25, 6, 7], "open", relativistic=True), "x", "lower"),
    "one_open_wall": electrostatic([12, 33], [["open", "reflect"], "periodic"]),
}
IN_SLABS["periodic"]["species"][1]["source"]["drift"] = [0, 133, 0]  # over all slabs in a step
IN_SLABS["conductors"]["species"][1]["source"]["drift"] = [-77, 0, 0]
IN_SLABS["free_space"]["species"][0]["source"]["drift"] = [3, 0.2, 0]


@pytest.mark.parametrize("name", IN_SLABS)
def test_the_electrostatic_solver_in_slabs_agrees_to_rounding(tmp_path, name):
    require_fftw_mpi()
    run(0, IN_SLABS[name], tmp_path / "alone")
    for ranks in RANK_COUNTS:
        folder = tmp_path / f"on{ranks}"
        assert SLAB in run(ranks, IN_SLABS[name], folder, "--set", "fields.in_slabs=true").stdout
        assert_close(tmp_path / "alone", folder, 1e-10)
        assert_same_history(tmp_path / "alone", folder, 1e-10)


def test_an_electrostatic_grid_that_no_rank_can_hold_is_cut(tmp_path):
    require_fftw_mpi()
    config = electrostatic([48, 32, 32], "open") | {"time": {"steps": 1, "dt": 0.5}}
    config |= {"species": config["species"][:1], "output": {}}

    def needed(*options):
        refused = run(2, config | {"memory_limit": 1}, tmp_path / "out", *options, status=2)
        return int(re.search(r"\((\d+) bytes\)", refused.stderr)[1])

    whole, cut = needed("--set", "fields.in_slabs=false"), needed()
    assert cut < 0.75 * whole
    assert "whole grid" in run(2, config | {"memory_limit": whole}, tmp_path / "whole").stdout
    assert "to rounding" in run(2, config | {"memory_limit": cut}, tmp_path / "cut").stdout
    assert_close(tmp_path / "whole", tmp_path / "cut", 1e-10)


def test_a_grid_too_short_to_cut_is_added_up_exactly(tmp_path):
    config = with_columns(plasma([5, 4, 5], "periodic", "cubic", self_field=True))
    assert "whole grid" in compare_exactly(tmp_path, config, RANK_COUNTS[-1]).stdout
    compare_exactly(tmp_path, config, RANK_COUNTS[0], SILT_MPI_BUFFERS="staged")


def test_a_window_on_a_grid_too_short_to_cut(tmp_path):
    config = accelerator(["x", "z"], [5, 5], "pml")
    del config["fields"]["lasers"]
    assert "whole grid" in compare_exactly(tmp_path, config, RANK_COUNTS[-1]).stdout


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
    [
        "2d_open",
        "beam_with_columns",
        "two_stream",
        "window_across_slabs",
        "window_across_the_last_axis",
        "window_in_a_cylinder",
    ],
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
