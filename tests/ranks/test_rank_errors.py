"""An error on any rank ends all of them with its message."""

import itertools
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from launcher import (
    BACKEND,
    HANG_SECONDS,
    MPIRUN,
    PROGRAM,
    RANK_COUNTS,
    SOURCE,
    assert_same_bits,
    command_for,
    contents,
    environment,
    launch,
    own_lines,
    require_mpi,
    run,
    step_files,
)
from test_rank_simulations import plasma, with_columns

RANKS = RANK_COUNTS[-1]
LAST = f"rank {RANKS - 1}: "
FAULT_NOT_REACHED = 70


def only_error(done):
    """It also shows that no rank had to be ended by force."""
    (line,) = [line for line in own_lines(done.stderr) if "error" in line]
    assert "MPI_ABORT" not in done.stderr.upper()
    return line


def on_last_rank(command, prelude):
    """Runs shell commands before the last rank's silt."""
    script = f'if [ "$OMPI_COMM_WORLD_RANK$PMI_RANK" = {RANKS - 1} ]; then {prelude}; fi; exec "$@"'
    return [*command[:3], "sh", "-c", script, "sh", *command[3:]]


def table_config(tmp_path, last_row):
    (tmp_path / "p.csv").write_text("x,ux\n" + "0.5,0\n" * 99 + last_row + "\n")
    return {
        "grid": {"cells": [64], "lower": [0], "upper": [1], "boundary": "periodic"},
        "species": [{"name": "p", "source": {"file": "p.csv"}, "charge": 1, "mass": 1}],
        "deposits": [{"name": "n"}],
    }


@pytest.mark.parametrize("last_row", ["nan,0", "0.5e,0"])
@pytest.mark.parametrize("steps", [0, 2])
def test_a_bad_row_of_the_last_rank(tmp_path, last_row, steps):
    config = table_config(tmp_path, last_row)
    if steps:
        config.update(time={"steps": steps, "cfl": 0.5}, fields={"solver": "electromagnetic"})
    alone = only_error(run(0, config, tmp_path / "out", status=2))
    shared = only_error(run(RANKS, config, tmp_path / "out", status=2))
    assert "line 101" in alone
    assert shared == alone.replace("error: ", "error: " + LAST)
    assert not (tmp_path / "out").exists()


def test_errors_of_every_rank_or_of_the_first_are_told_once(tmp_path):
    config = table_config(tmp_path, "0.5,0")
    misspelt = run(RANKS, {**config, "shap": "cubic"}, tmp_path / "out", status=2)
    assert "did you mean 'shape'" in only_error(misspelt)
    run(RANKS, config, tmp_path / "out")
    assert "--overwrite" in only_error(run(RANKS, config, tmp_path / "out", status=2))
    unknown = run(RANKS, config, tmp_path / "out", status=2, SILT_MPI_BUFFERS="stage")
    assert "did you mean 'staged'" in only_error(unknown)


def test_a_file_that_one_rank_cannot_see(tmp_path):
    table_config(tmp_path, "0.5,0")
    command = command_for(RANKS, "beam.json", tmp_path / "out")
    command = on_last_rank(command, f"cd {tmp_path}")
    done = subprocess.run(
        command, cwd=SOURCE / "configs", env=environment(), capture_output=True, text=True
    )
    assert done.returncode == 2
    assert LAST in only_error(done)
    assert "beam.json" in only_error(done)


def test_ranks_with_different_configs(tmp_path):
    command = command_for(RANKS, table_config(tmp_path, "0.5,0"), tmp_path / "out")
    other = f'set -- "$@" --set species.0.weight=2 --output {tmp_path}/other'
    assert "add --alone" in only_error(launch(on_last_rank(command, other), status=2))
    assert not (tmp_path / "out").exists()
    own = f'set -- "$@" --output {tmp_path}/out$OMPI_COMM_WORLD_RANK$PMI_RANK'
    apart = on_last_rank([*command, "--alone"], other)
    apart[5] = f"{own}; {apart[5]}"
    launch(apart)
    for folder, total in (("out0", 100), ("other", 200)):
        assert contents(tmp_path / folder / "silt_000000.h5")["data/0/meshes/n"].sum() == total


def test_a_last_output_that_fails_on_one_rank(tmp_path):
    config = plasma([96], "periodic", "linear", steps=2)
    run(0, config, tmp_path / "whole")
    fault = 'deposits=[{"name": "n", "value": "if(t > 0 && x > 90, sqrt(-t), 0)"}]'
    failed = run(RANKS, config, tmp_path / "out", "--set", fault, status=1)
    assert "--resume goes on from step 2" in only_error(failed)
    run(RANKS, config, tmp_path / "out", "--resume")
    last = [contents(tmp_path / folder / "silt_000002.h5") for folder in ("whole", "out")]
    np.testing.assert_equal(*last)


@pytest.mark.parametrize(
    "fields",
    [
        {"external": {"E": ["if(t > 3 && x > 90, 1e38*1e38, 0)", 0, 0]}},
        {"lasers": [{"plane": 49, "direction": [1, 0, 0], "E": [0, "sqrt(3 - t)", 0]}]},
    ],
    ids=["in the push", "after it"],
)
def test_a_fault_in_one_slab_during_a_step(tmp_path, fields):
    config = plasma([96], "reflect", "linear", **fields)
    alone = only_error(run(0, config, tmp_path / "alone", status=1))
    shared = only_error(run(RANKS, config, tmp_path / "shared", status=1))
    assert "not finite" in alone
    assert shared.endswith(alone.removeprefix("silt: error: "))
    assert_same_bits(tmp_path / "alone", tmp_path / "shared")


@pytest.mark.parametrize(("on", "stride", "fewest"), [("cpu", 83, 500), ("gpu", 13, 20)])
def test_allocations_that_fail_on_one_rank(tmp_path, on, stride, fewest):
    """Host memory fails only in a CPU run, since CUDA's own runtime does not survive that."""
    if on == "gpu" and BACKEND != "gpu":
        pytest.skip("SILT_REQUIRE_GPU is not set")
    config = with_columns(plasma([48, 8], "periodic", "linear", steps=4, self_field=True))
    config["output"] = {"particles": True, "every": 1, "checkpoint_every": 2}
    command = command_for(RANKS, config, tmp_path / "out", "--overwrite", backend=on)
    command = on_last_rank(command, f'shift; set -- {PROGRAM}_with_faults "$@"')
    for number in itertools.count(10, stride):
        fault = {"SILT_FAULT": f"{on} memory", "SILT_FAULT_AT": str(number)}
        done = launch(command, status=(1, FAULT_NOT_REACHED), **fault)
        if done.returncode == FAULT_NOT_REACHED:
            break
        (error,) = [line for line in own_lines(done.stderr) if "error" in line]
        assert "memory" in error or "allocate" in error
    assert number > fewest


@pytest.mark.parametrize("size", ["64k", "3m"])
def test_a_full_disk(tmp_path, size):
    (tmp_path / "disk").mkdir()
    on_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size={size} tmpfs {tmp_path}/disk"
    if subprocess.run([*on_disk, mount], capture_output=True).returncode != 0:
        pytest.skip("this user cannot mount a small disk")
    config = plasma([96, 600], "periodic", "linear", steps=1)
    command = [*command_for(RANKS, config, tmp_path / "out"), "--output", tmp_path / "disk/out"]
    script = f'{mount} && "$@"; status=$?; ls -A {tmp_path}/disk; exit $status'
    done = launch([*on_disk, script, "sh", *command], status=1)
    assert "silt_000000.h5: No space left" in only_error(done)
    assert done.stdout == ""


def test_a_limit_on_file_size(tmp_path):
    config = plasma([96, 600], "periodic", "linear", steps=1)
    command = command_for(RANKS, config, tmp_path / "out")
    # In blocks of 512 bytes: above what MPI's shared memory takes, and below the file.
    command = [*command[:3], "sh", "-c", 'ulimit -f 16000; exec "$@"', "sh", *command[3:]]
    errors = own_lines(launch(command, status=1).stderr)
    assert "cannot write" in errors[-1]
    assert "silt_000000.h5" in errors[-1]
    assert step_files(tmp_path / "out") == []


def test_a_damaged_checkpoint(tmp_path):
    config = plasma([96], "periodic", "linear", steps=2)
    config["output"]["checkpoint_every"] = 2
    run(0, config, tmp_path / "out")
    with h5py.File(tmp_path / "out/checkpoint.silt", "r+") as saved:
        saved["Ey"][-1] += 1
    assert "damaged" in only_error(run(RANKS, config, tmp_path / "out", "--resume", status=2))


def test_a_signal_to_one_rank_stops_all_with_a_checkpoint(tmp_path):
    config = plasma([96], "periodic", "linear", steps=10**9)
    del config["output"]["every"]
    command = command_for(RANKS, config, tmp_path / "out")
    command = on_last_rank(command, f"echo $$ > {tmp_path}/pid")
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as started:
        deadline = time.monotonic() + HANG_SECONDS
        while not (tmp_path / "out/history.csv").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        subprocess.run(["kill", f"-{signal.SIGTERM}", (tmp_path / "pid").read_text().strip()])
        assert "stopped by SIGTERM" in started.communicate(timeout=HANG_SECONDS)[1]
    assert started.returncode != 0
    assert (tmp_path / "out/checkpoint.silt").exists()


def test_other_commands_speak_once(tmp_path):
    require_mpi()
    checked = run(RANKS, SOURCE / "configs/filamentation.json", tmp_path / "out", verb="check")
    assert checked.stdout.count("is valid") == checked.stdout.count(f"{RANKS} ranks") == 1
    assert not (tmp_path / "out").exists()
    assert launch([MPIRUN, "-n", str(RANKS), PROGRAM, "devices"]).stdout.count("cpu:") == 1
