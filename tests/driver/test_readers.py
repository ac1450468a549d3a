"""Silt's files pass openPMD-validator and open in openPMD-api and openPMD-viewer."""

import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import openpmd_api
import pytest
from openpmd_validator.check_h5 import check_file
from openpmd_viewer import OpenPMDTimeSeries

SOURCE = Path(os.environ.get("SILT_SOURCE_DIR", Path(__file__).parents[2])).resolve()
PROGRAM = Path(os.environ.get("SILT_PROGRAM", SOURCE / "build" / "silt")).resolve()
EXAMPLES = sorted((SOURCE / "configs").glob("*.json"))
VIEWER_BACKENDS = ["h5py", "openpmd-api"]


def run(config, folder, *overrides):
    options = [word for override in overrides for word in ("--set", override)]
    subprocess.run([PROGRAM, "run", config, "--output", folder / "output", *options], check=True)
    return folder / "output" / "silt_000000.h5"


def run_table(folder, table, *overrides):
    (folder / "p.csv").write_text(table)
    grid = {"cells": [2, 3, 4], "lower": [10, 20, 30], "upper": [12, 26, 42]}
    config = {
        "description": "Text beyond ASCII, such as µm, goes into the file's attributes.",
        "grid": {**grid, "boundary": "periodic"},
        "species": [{"name": "p", "source": {"file": "p.csv"}}],
        "deposits": [{"name": "n"}],
    }
    (folder / "config.json").write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")
    return run(folder / "config.json", folder, *overrides)


def stored_meshes(file, step=0):
    """Maps (record, component or None) to its array."""
    found = {}
    with h5py.File(file) as contents:
        for name, record in contents[f"data/{step}"].get("meshes", {}).items():
            parts = record.items() if isinstance(record, h5py.Group) else [(None, record)]
            found.update({(name, axis): part[...] for axis, part in parts})
    return found


def check_with_validator_and_api(file, step=0):
    errors, _warnings = check_file(str(file))
    assert errors == 0
    series = openpmd_api.Series(str(file.parent / "silt_%T.h5"), openpmd_api.Access.read_only)
    iteration = series.iterations[step]
    for (name, axis), expected in stored_meshes(file, step).items():
        data = iteration.meshes[name][axis or openpmd_api.Mesh_Record_Component.SCALAR].load_chunk()
        series.flush()
        assert data.dtype == expected.dtype
        np.testing.assert_array_equal(data, expected)
    with h5py.File(file) as contents:
        for name, species in contents[f"data/{step}"].get("particles", {}).items():
            assert set(iteration.particles[name]) == set(species)
    series.close()


@pytest.fixture(scope="module", params=EXAMPLES, ids=lambda path: path.stem)
def example(request, tmp_path_factory):
    overrides = ["output.particles=true"]
    if json.loads(request.param.read_text(encoding="utf-8")).get("time", {}).get("steps"):
        overrides.append("time.steps=1")
    return run(request.param, tmp_path_factory.mktemp("example"), *overrides)


def test_examples_are_valid_and_open_in_the_api(example):
    check_with_validator_and_api(example)


@pytest.mark.parametrize("backend", VIEWER_BACKENDS)
def test_examples_open_in_the_viewer(example, backend):
    series = OpenPMDTimeSeries(str(example.parent), backend=backend)
    meshes = stored_meshes(example)
    assert set(series.avail_fields or []) == {name for name, _ in meshes}
    for (name, axis), expected in meshes.items():
        data, _ = series.get_field(name, coord=axis, iteration=0)
        if series.fields_metadata[name]["geometry"] == "thetaMode":
            on_x = expected[0] + expected[1::2].sum(0)
            np.testing.assert_allclose(data[len(on_x) :], on_x, atol=1e-6 * np.abs(on_x).max())
        else:
            np.testing.assert_array_equal(data, expected)


@pytest.mark.parametrize(
    ("table", "overrides"),
    [
        ("x,y,z\n", ["output.particles=true"]),
        ("x,y,z\n11,24,33\n", ["output.particles=true", "deposits=[]"]),
        ("x,y,z\n11,24,33\n", ['grid.units="µm"', 'deposits.0.unit="µJy"']),
    ],
    ids=["no particles", "no meshes", "labels"],
)
def test_unusual_files_are_valid(tmp_path, table, overrides):
    check_with_validator_and_api(run_table(tmp_path, table, *overrides))


@pytest.mark.parametrize("backend", VIEWER_BACKENDS)
@pytest.mark.parametrize(
    ("centering", "position"), [("node", (11, 24, 33)), ("cell", (11.5, 25, 34.5))]
)
def test_the_viewer_gives_coordinates_back(tmp_path, backend, centering, position):
    table = "x,y,z\n{},{},{}\n".format(*position)
    file = run_table(tmp_path, table, f'grid.centering="{centering}"')
    data, info = OpenPMDTimeSeries(str(file.parent), backend=backend).get_field("n", iteration=0)
    assert np.argwhere(data).tolist() == [[1, 2, 1]]
    assert info.axes == {0: "x", 1: "y", 2: "z"}
    assert (info.x[1], info.y[2], info.z[1]) == position


@pytest.mark.parametrize("backend", VIEWER_BACKENDS)
def test_the_viewer_reads_particles(tmp_path, backend):
    table = "x,y,z,ux,uy,uz,weight\n11,24,33,599584916,0,0,5\n"
    overrides = ["output.particles=true", 'species.0.mass="m_e"', 'species.0.charge="-q_e"']
    series = OpenPMDTimeSeries(str(run_table(tmp_path, table, *overrides).parent), backend=backend)
    values = series.get_particle(["z", "ux", "w", "charge"], species="p", iteration=0)
    np.testing.assert_allclose(np.ravel(values), [33, 2, 5, -1.602176634e-19], rtol=1e-12)


@pytest.fixture(scope="module", params=["electromagnetic", "electrostatic"])
def simulation(request, tmp_path_factory):
    """The folder of 4 steps of one electron, with a history and a checkpoint in it."""
    boundary = "periodic" if request.param == "electrostatic" else ["periodic", "reflect", "open"]
    return run_table(
        tmp_path_factory.mktemp("simulation"),
        "x,y,z,ux,charge,mass\n11,24,33,1e6,-1.6e-19,9.1e-31\n",
        f"grid.boundary={json.dumps(boundary)}",
        f'fields={{"solver": "{request.param}", "initial": {{"E": ["1e-3*x", 0, 0]}}}}',
        "fields.self_field=false",
        'time={"steps": 4, "dt": 1e-9}',
        'output={"every": 2, "checkpoint_every": 2, "particles": true}',
    ).parent


def test_simulations_are_valid_and_open_in_the_api(simulation):
    check_with_validator_and_api(simulation / "silt_000004.h5", step=4)


@pytest.mark.parametrize("backend", VIEWER_BACKENDS)
def test_simulations_open_in_the_viewer(simulation, backend):
    series = OpenPMDTimeSeries(str(simulation), backend=backend)
    assert series.iterations.tolist() == [0, 2, 4]
    np.testing.assert_allclose(series.t, [0, 2e-9, 4e-9], rtol=1e-15)
    meshes = stored_meshes(simulation / "silt_000004.h5", step=4)
    for (name, axis), expected in meshes.items():
        data, _ = series.get_field(name, coord=axis, iteration=4)
        np.testing.assert_array_equal(data, expected)
    field, info = series.get_field("E", coord="x", iteration=0)
    assert info.x[0] == (10.5 if ("J", "x") in meshes else 10)
    np.testing.assert_allclose(field[:, 1, 1], 1e-3 * info.x, rtol=1e-4)
    (x,) = series.get_particle(["x"], species="p", iteration=4)
    np.testing.assert_allclose(x, [11.004], rtol=1e-6)


def test_a_missing_filter_is_named(tmp_path, capfd, monkeypatch):
    """h5py has the LZF filter built in, and HDF5 itself does not."""
    monkeypatch.setenv("HDF5_PLUGIN_PATH", str(tmp_path))
    with h5py.File(tmp_path / "lzf.h5", "w") as contents:
        contents.attrs["openPMD"] = "1.1.0"
        contents.create_dataset(
            "data/0/particles/e/position/x", data=np.ones(999), compression="lzf"
        )
    overrides = ['species.0.source.file="lzf.h5"', 'grid.axes=["x", "x", "x"]']
    with pytest.raises(subprocess.CalledProcessError) as failure:
        run_table(tmp_path, "", *overrides)
    assert failure.value.returncode == 2
    assert "position/x needs the HDF5 filter 32000" in capfd.readouterr().err
