"""Meshes in azimuthal modes, against fields that are known, and silt-post's views of them."""

import json
import subprocess

import h5py
import numpy as np
import pytest
from conftest import PROGRAM
from openpmd_viewer import OpenPMDTimeSeries

SHAPES = ["nearest", "linear", "quadratic", "cubic", "quartic"]
CELLS, RADIUS = 24, 3.0


def grid(modes=3, outer="reflect", **more):
    extent = {"cells": [CELLS, 4], "lower": [0, 0], "upper": [RADIUS, 1]}
    walls = {"boundary": [outer, "periodic"]}
    return {"geometry": "cylindrical", "modes": modes, **extent, **walls, **more}


def config(deposits, density=1, per_cell=(2, 8, 2), shape="linear", **of_grid):
    sites = {"per_cell": per_cell, "placement": "random" if per_cell == 4000 else "quiet"}
    return {
        "precision": "float64",
        "units": "normalized",
        "grid": grid(**of_grid),
        "shape": shape,
        "species": [{"name": "p", "source": {"generate": "box", "density": density, **sites}}],
        "deposits": [{"per_volume": True, **deposit} for deposit in deposits],
    }


def stored(folder, name):
    with h5py.File(folder / "silt_000000.h5") as file:
        return file[f"data/0/meshes/{name}"][...]


def tilted(x, y):
    return 9 + x - 2 * y + x * y / 2


@pytest.fixture
def fields(silt):
    """Their modes are 0, 1 and 2."""
    value = "9 + x - 2*y + x*y/2"
    deposits = [
        {"name": "f", "value": value},
        {"name": "v", "value": ["1 - y", "x", "y"]},
        {"name": "psi", "value": {"abs": "r", "arg": "theta"}},
    ]
    return silt(config(deposits, modes=4, per_cell=(2, 12, 1)))


@pytest.mark.parametrize("centering", ["node", "cell"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_uniform_lattice_is_uniform_on_the_axis(silt, shape, centering):
    terms = stored(silt(config([{"name": "n"}], shape=shape, centering=centering)), "n")
    assert terms.shape == (5, CELLS + (centering == "node"), 4)
    tolerance = 1e-12 if shape in ("nearest", "linear") or centering == "node" else 0.01
    np.testing.assert_allclose(terms[0], 1, rtol=tolerance)
    np.testing.assert_allclose(terms[1:], 0, atol=1e-12)


def test_random_sites_are_uniform_on_the_axis_with_every_shape(silt):
    deposits = [{"name": shape, "shape": shape} for shape in SHAPES]
    folder = silt(config(deposits, per_cell=4000, modes=1, outer="open"))
    for shape in SHAPES:
        np.testing.assert_allclose(stored(folder, shape)[0, :-3].mean(1), 1, rtol=0.03)


def test_scalars_vectors_and_complex_numbers_have_their_modes(fields):
    r = np.linspace(0, RADIUS, CELLS + 1)[:-1]
    expected = {
        "f": {0: 9, 1: r, 2: -2 * r, 4: r**2 / 4},
        "v/r": {1: 1},
        "v/t": {0: r, 2: -1},
        "v/z": {2: r},
        "psi": {1: r, 2: 1j * r},
    }
    for name, known in expected.items():
        for term, found in enumerate(stored(fields, name)[:, :-1, 1]):
            # A ring's mean radius lies up to a sixth of a cell beyond its node.
            np.testing.assert_allclose(found, known.get(term, 0) + 0 * r, atol=0.05, err_msg=name)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_particle_that_crosses_the_axis_makes_no_spike(silt, tmp_path, shape):
    """It passes close by, so its angle swings round. Each place along z has it at another x."""
    table = tmp_path / "one.csv"
    places = np.linspace(-3e-4, 3e-4, 4)
    table.write_text("x,y,z\n" + "".join(f"{x},1e-4,{k / 4}\n" for k, x in enumerate(places)))
    asked = config([{"name": "n"}, {"name": "j", "value": [1, 0, 0]}], shape=shape, modes=2)
    asked["species"][0]["source"] = {"file": str(table)}
    folder = silt(asked)
    density = stored(folder, "n")
    peak = density[0, 0, 0]
    assert peak > 0
    assert np.ptp(density, axis=2).max() < 0.02 * peak
    for name, terms in {"j/r": [0, 1, 0], "j/t": [0, 0, -1]}.items():
        on_axis = stored(folder, name)[:, 0]
        np.testing.assert_allclose(on_axis, np.outer(terms, density[0, 0]), atol=1e-12 * peak)


def test_a_file_s_own_r_does_not_move_it_and_auto_bounds_hold_all(silt, tmp_path):
    table = tmp_path / "colours.csv"
    table.write_text("x,y,z,r\n0,3,0,255\n-1,0,2,17\n")
    asked = config([{"name": "red", "value": "r", "per_volume": False}], modes=2, outer="open")
    asked["grid"] |= {"lower": "auto", "upper": "auto", "boundary": "open"}
    asked["species"][0]["source"] = {"file": str(table)}
    expected = np.zeros((3, CELLS + 1, 5))
    expected[:, CELLS, 0], expected[:, CELLS // 3, 4] = (255, 0, 510), (17, -34, 0)
    np.testing.assert_allclose(stored(silt(asked), "red"), expected, atol=1e-11)


def test_a_cartesian_simulation_deposits_modes(silt):
    asked = config([{"name": "n", "grid": grid(modes=2, outer="open")}], "1 + x/4", 8)
    walls = {"boundary": "periodic"}
    asked["grid"] = {"cells": [64, 64, 4], "lower": [-4, -4, 0], "upper": [4, 4, 1], **walls}
    asked["species"][0] |= {"charge": 0, "mass": 1}
    asked["time"] = {"steps": 1, "dt": 1}
    terms = stored(silt(asked), "n")[:, 8:-1, 0]
    np.testing.assert_allclose(terms[0], 1, atol=0.03)
    np.testing.assert_allclose(terms[1], np.arange(8, CELLS) * RADIUS / CELLS / 4, atol=0.03)


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("grid.lower=[1,0]", "grid.lower.0: r starts on the axis"),
        ('grid.boundary="periodic"', "r cannot be periodic"),
        ("grid.cells=[3,4]", "4 or more along r"),
        ('grid.axes=["x","z"]', "axes are r and z"),
        ('grid.geometry="cartesian"', "only a cylindrical grid has modes"),
        ("grid.modes=9", "9 or more sites round the axis"),
        ('deposits.0={"name":"n","reduce":"max"}', "only a sum has azimuthal modes"),
        (f"deposits.0.value={[1] * 13}", "65 numbers a sample, and the limit is 64"),
        ('shape={"kernel":"es","width":4}', "and no kernel"),
        ('time={"steps":1,"dt":1}', "only the electromagnetic solver takes steps on a cylind"),
    ],
)
def test_what_a_cylinder_cannot_be_is_refused(tmp_path, override, words):
    (tmp_path / "c.json").write_text(json.dumps(config([{"name": "n"}])))
    command = [PROGRAM, "run", "c.json", "--set", override]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert words in result.stderr


@pytest.mark.parametrize("backend", ["h5py", "openpmd-api"])
def test_the_viewer_rebuilds_planes(fields, backend):
    series = OpenPMDTimeSeries(str(fields), backend=backend)
    for angle in (0, 0.7):
        found, info = series.get_field("f", iteration=0, m="all", theta=angle)
        # It shows the axis twice, and puts the samples half a cell out.
        r = np.sign(info.r) * np.abs(np.r_[-CELLS:1, : CELLS + 1]) * RADIUS / CELLS
        x, y = r * np.cos(angle), r * np.sin(angle)
        np.testing.assert_allclose(found[1:-1, 0], tilted(x, y)[1:-1], atol=0.05)
        found, _ = series.get_field("v", coord="x", iteration=0, m="all", theta=angle)
        np.testing.assert_allclose(found[1:-1, 0], 1 - y[1:-1], atol=0.05)


@pytest.fixture
def solved(silt):
    """The solver's own fields, which lie between the nodes."""
    asked = config([], modes=3, outer="open") | {"species": [], "time": {"steps": 1, "cfl": 1}}
    initial = {"E": ["1 - y", "x", "y"], "B": [0, 2, "x"]}
    return silt(asked | {"fields": {"solver": "electromagnetic", "initial": initial}})


def test_the_solver_s_fields_are_rebuilt_and_drawn(solved, post, drawn):
    series = OpenPMDTimeSeries(str(solved))
    for coordinate, known in ("x", lambda r: 1 + 0 * r), ("y", lambda r: r), ("z", lambda r: 0 * r):
        found, info = series.get_field("E", coordinate, iteration=0, m="all", theta=0)
        np.testing.assert_allclose(found[1:-1, 0], known(info.r[1:-1]), atol=RADIUS / CELLS)
    r = (np.arange(-CELLS, CELLS) + 0.5) * RADIUS / CELLS
    plane = np.load(post("export", solved, "B/z --step 0 --theta 60 -o b.npy").written[0])
    np.testing.assert_allclose(plane[:, 0], r / 2, atol=1e-12)
    for options in ("E", "E/r", "B --theta 30", "E/t --mode 1"):
        assert drawn("plot", solved, options).axes
    post("export", solved, "E -o e.xdmf")


def test_a_laser_s_envelope_is_round(silt, drawn):
    pulse = {"wavelength": 1, "a0": 1, "duration": 2, "peak_time": 4, "waist": 1.5, "plane": 0.5}
    pulse |= {"direction": [0, 0, 1], "polarization": [0, 1, 0], "focus": 2.5}
    asked = config([], modes=2, cells=[CELLS, 96], upper=[RADIUS, 8], boundary="open")
    asked |= {"species": [], "time": {"steps": 120, "dt": 0.05}}
    folder = silt(asked | {"fields": {"solver": "electromagnetic", "lasers": [pulse]}})
    for angle in (0, 70):
        envelope = drawn("plot", folder, f"rho --envelope --theta {angle}").axes[0].images[1]
        across = envelope.get_array().max(axis=1)
        r = np.linspace(-RADIUS, RADIUS, len(across))
        np.testing.assert_allclose(across / (2 * np.pi), np.exp(-((r / 1.5) ** 2)), atol=0.07)


def test_planes_and_modes_are_exported_and_drawn(fields, post, drawn):
    r = np.linspace(-RADIUS, RADIUS, 2 * CELLS + 1)[1:-1]
    plane = np.load(post("export", fields, "f --theta 120 -o f.npy").written[0])
    np.testing.assert_allclose(plane[1:-1, 0], tilted(-r / 2, r * 0.75**0.5), atol=0.07)
    mode = np.load(post("export", fields, "f --mode 1 -o m.npy").written[0])
    np.testing.assert_allclose(mode[:-1, 0], np.outer(r[CELLS - 1 :], [1, -2]), atol=0.05)
    image = drawn("plot", fields, "f").axes[0]
    np.testing.assert_allclose(image.images[0].get_array()[1:-1, 0], tilted(r, 0), atol=0.05)
    assert (image.get_xlabel()[0], image.get_ylabel()[0]) == ("z", "r")
    for options in ("v", "v/t --mode 1", "psi --theta 45", "psi --mode 1 --slice z"):
        assert drawn("plot", fields, options).axes
    assert "mode 2, f_sin: 0 to 2." in post("info", fields).out
    post("compare", fields, fields)


def test_paraview_gets_a_volume_in_x_y_and_z(fields, post):
    post("export", fields, "v -o v.xdmf")
    with h5py.File("v.xdmf.h5") as file:
        arrays = []
        file.visititems(lambda _, item: arrays.append(item[...]) if hasattr(item, "ndim") else None)
    (vector,) = (array for array in arrays if array.ndim == 4)
    y, x = np.meshgrid(*[np.linspace(-RADIUS, RADIUS, 2 * CELLS + 1)] * 2, indexing="ij")
    inside = np.hypot(x, y) < 2.8
    np.testing.assert_allclose(vector[0][inside], np.stack([1 - y, x, y], -1)[inside], atol=0.05)
    assert not vector[0, 0, 0].any()


def test_views_that_a_mesh_lacks_are_refused(fields, silt, refusal):
    assert "its highest is 3" in refusal("plot", fields, "--mode 4")
    assert "needs a Cartesian grid" in refusal("spectrum", fields)
    assert "for a cylindrical grid" in refusal("plot", silt("vortex"), "--theta 0")
