"""Neither the schema's defaults, written out, nor a `$schema` key change a run."""

import copy

import h5py
import pytest
from config_schema import DEPOSIT, LASER, SIMULATION, changed, keyword, objects_in, silt


def with_defaults(config):
    config = copy.deepcopy(config)
    for _, value, schema in list(objects_in(config)):
        for key, member in schema["properties"].items():
            for default in keyword(member, "default"):
                value.setdefault(key, default)
    return config


def results(config, folder, *options):
    """The contents of each dataset and of the history."""
    folder.mkdir(exist_ok=True)
    run = silt("run", config, folder, *options)
    assert run.returncode == 0, run.stderr
    found = {file.name: file.read_text() for file in folder.glob("output/*.csv")}
    for file in folder.glob("output/silt_*.h5"):
        with h5py.File(file) as contents:
            names = []
            contents.visit(names.append)
            for name in names:
                if isinstance(contents[name], h5py.Dataset):
                    found[name] = contents[name][...].tobytes()
    assert found
    return found


@pytest.mark.parametrize(
    "config",
    [DEPOSIT, SIMULATION, LASER, changed(SIMULATION, "fields", {"external": {"E": [1, 0, 0]}})],
    ids=["deposit", "simulation", "laser", "test particles"],
)
def test_defaults_are_the_readers(config, tmp_path):
    explicit = with_defaults(config)
    assert explicit != config
    assert results(explicit, tmp_path / "explicit") == results(config, tmp_path / "plain")


def test_a_checkpoint_resumes_with_a_schema_added(tmp_path):
    config = changed(SIMULATION, "output.checkpoint_every", 4)
    whole = results(config, tmp_path / "whole")
    results(changed(config, "time.steps", 8), tmp_path / "resumed")
    resumed = results(changed(config, "$schema", "silt.json"), tmp_path / "resumed", "--resume")
    assert whole.pop("history.csv").splitlines()[-1] == resumed["history.csv"].splitlines()[-1]
    assert whole.items() <= resumed.items()
