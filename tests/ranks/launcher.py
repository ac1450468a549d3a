"""Runs `silt` alone or under mpirun, and compares what it wrote."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

SOURCE = Path(os.environ.get("SILT_SOURCE_DIR", Path(__file__).parents[2])).resolve()
PROGRAM = Path(os.environ.get("SILT_PROGRAM", SOURCE / "build" / "silt")).resolve()
RANK_COUNTS = [int(count) for count in os.environ.get("SILT_TEST_RANKS", "2 3").split()]
BACKEND = "gpu" if os.environ.get("SILT_REQUIRE_GPU") == "1" else "auto"
MPIRUN = os.environ.get("SILT_MPIRUN", "mpirun")
QUICK = os.environ.get("SILT_TEST_QUICK") == "1"
HANG_SECONDS = 300

# Open MPI's settings for a container with few cores. It never frees its own memory.
LAUNCH_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": os.environ.get("SILT_TEST_BTL", "self,vader"),
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "HWLOC_COMPONENTS": "-pci",  # under ASan, naming the PCI devices takes seconds a launch
    "ASAN_OPTIONS": "detect_leaks=0",
}


def require_mpi():
    version = subprocess.run([PROGRAM, "--version"], capture_output=True, text=True, check=True)
    if "MPI: none" in version.stdout or not shutil.which(MPIRUN):
        (pytest.fail if os.environ.get("SILT_REQUIRE_MPI") == "1" else pytest.skip)("no MPI")


def require_fftw_mpi():
    require_mpi()
    version = subprocess.run([PROGRAM, "--version"], capture_output=True, text=True, check=True)
    if "distributed FFT" not in version.stdout:
        pytest.skip("this build lacks FFTW's MPI library")


def command_for(ranks, config, output, *options, verb="run", backend=BACKEND):
    """With no ranks, there is no mpirun."""
    require_mpi()
    if isinstance(config, dict):
        path = output.with_suffix(".json")
        path.write_text(json.dumps(config))
        config = path
    launcher = [MPIRUN, "-n", str(ranks)] if ranks else []
    return [*launcher, PROGRAM, verb, config, "--output", output, "--backend", backend, *options]


def environment(**variables):
    return {**os.environ, **LAUNCH_ENVIRONMENT, **variables}


def launch(command, status=0, **variables):
    done = subprocess.run(
        command, env=environment(**variables), capture_output=True, text=True, timeout=HANG_SECONDS
    )
    assert done.returncode in np.ravel(status), done.stderr
    return done


def run(ranks, config, output, *options, status=0, verb="run", **variables):
    return launch(command_for(ranks, config, output, *options, verb=verb), status, **variables)


def own_lines(text):
    """Those of silt, without the launcher's."""
    return [line for line in text.splitlines() if line.startswith("silt: ")]


def contents(file):
    """Every dataset, and every attribute below the root."""
    found = {}

    def visit(name, item):
        found.update({f"{name}@{key}": np.asarray(value) for key, value in item.attrs.items()})
        if isinstance(item, h5py.Dataset):
            found[name] = item[...]

    with h5py.File(file) as opened:
        opened.visititems(visit)
    return found


def step_files(folder):
    return sorted(path.name for path in folder.glob("silt_*"))


def compared_arrays(expected_folder, folder):
    assert step_files(folder) == step_files(expected_folder) != []
    for name in step_files(folder):
        expected, got = contents(expected_folder / name), contents(folder / name)
        assert got.keys() == expected.keys()
        for key, array in expected.items():
            assert (got[key].shape, got[key].dtype) == (array.shape, array.dtype), key
            yield f"{name}: {key}", array, got[key]


def assert_same_bits(expected_folder, folder):
    pairs = compared_arrays(expected_folder, folder)
    different = [key for key, expected, got in pairs if expected.tobytes() != got.tobytes()]
    assert not different, different


def assert_close(expected_folder, folder, tolerance):
    """Relative to the largest magnitude in each record."""
    pairs = list(compared_arrays(expected_folder, folder))
    scales = {}
    for key, expected, _ in pairs:
        if expected.dtype.kind in "fc":
            largest = np.nanmax(np.abs(expected), initial=0)
            scales[record_of(key)] = max(scales.get(record_of(key), 0), largest)
    for key, expected, got in pairs:
        if expected.dtype.kind in "fc":
            limit = tolerance * scales[record_of(key)]
            np.testing.assert_allclose(got, expected, rtol=0, atol=limit, err_msg=key)
        else:
            np.testing.assert_array_equal(got, expected, err_msg=key)


def record_of(key):
    return key[:-2] if key[-2:] in ("/x", "/y", "/z") else key


def history(folder):
    return np.genfromtxt(folder / "history.csv", delimiter=",", names=True)


def assert_same_history(expected_folder, folder, tolerance=1e-12):
    expected, got = history(expected_folder), history(folder)
    for name in ("step", "time", "particles"):
        np.testing.assert_array_equal(got[name], expected[name])
    for name in set(expected.dtype.names) - {"step", "time", "particles", "gauss_residual"}:
        limit = tolerance * np.abs(expected[name]).max()
        np.testing.assert_allclose(got[name], expected[name], rtol=0, atol=limit, err_msg=name)
    np.testing.assert_allclose(got["gauss_residual"], expected["gauss_residual"], atol=tolerance)
