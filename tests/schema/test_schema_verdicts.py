"""The schema and `silt check` accept and refuse the same configs."""

import json

import pytest
from config_schema import (
    ABSENT,
    DEPOSIT,
    LASER,
    SCHEMA_FILE,
    SIMULATION,
    SOURCE,
    VALIDATOR,
    changed,
    silt,
)

EXAMPLES = sorted((SOURCE / "configs").glob("*.json"))
TEST_CONFIGS = sorted((SOURCE / "tests").rglob("config.json"))
FILE, BUNCH, BOX = "species.0.source.", "species.1.source.", "species.0.source."

# The config to change, the key, its good values and its bad ones.
TABLE = [
    (DEPOSIT, "$schema", ["no/such/file.json"], [1, ""]),
    (DEPOSIT, "description", ["µm"], [1]),
    (DEPOSIT, "grid.$schema", [], ["only at the top"]),
    (DEPOSIT, "precision", ["float64"], ["Float64", 64, None]),
    (DEPOSIT, "memory_limit", [2e9], [0, 1.5, "2e9", 2**53]),
    (DEPOSIT, "constants", [{"_a1": "2*b", "b": 1}], [{"1a": 1}, {"c": 1}, {"a": True}, []]),
    (DEPOSIT, "shape", ["tsc"], ["es", 2]),
    (DEPOSIT, "species", [], [ABSENT, {}]),
    (DEPOSIT, "grid.cells", [[4.0]], [ABSENT, 4, [], [0], [2.5], ["4"], [2**30 + 1], [2] * 4]),
    (DEPOSIT, "grid.lower", ["auto", ["auto"], ["-pi"]], [ABSENT, 0, "0", [None]]),
    (DEPOSIT, "grid.boundary", [["reflect"]], [ABSENT, [], ["wall"]]),
    (DEPOSIT, "grid.centering", [["cell"]], [["edge"]]),
    (DEPOSIT, "grid.axes", [["2*y"]], ["x"]),
    (DEPOSIT, "grid.units", ["m", ["m"]], ["", [1]]),
    (DEPOSIT, "species.0.name", ["1st", "n" * 128], [ABSENT, "", "a-b", "é", "n" * 129]),
    (DEPOSIT, "species.0.source", [], [ABSENT, {}, "beam.h5"]),
    (DEPOSIT, "species.0.weight", [2, "2*weight"], ["", [1], True]),
    (DEPOSIT, FILE + "columns", [{"a": 0, "b": "x"}], [{"a": -1}, {"a": ""}, {"a b": 0}]),
    (DEPOSIT, FILE + "iteration", [], [-1, "1"]),
    (DEPOSIT, FILE + "generate", [], ["gaussian"]),
    (DEPOSIT, BUNCH + "count", [0, "2^3"], [ABSENT, -1, 1.5]),
    (DEPOSIT, BUNCH + "total", [0], [-1]),
    (DEPOSIT, BUNCH + "sigma", [[1], [1, 0, "pi"]], [1, [-1]]),
    (DEPOSIT, BUNCH + "seed", [0], [-1]),
    (DEPOSIT, BUNCH + "per_cell", [], [1]),
    (DEPOSIT, "deposits.0.name", [], [ABSENT]),
    (DEPOSIT, "deposits.0.value", [[1] * 64, {"abs": 1, "arg": "x"}], [[], [1] * 65, [[1]], {}]),
    (DEPOSIT, "deposits.1.value.im", [], [ABSENT]),
    (DEPOSIT, "deposits.1.value.arg", [], [0]),
    (DEPOSIT, "deposits.0.where", ["x > 0", 1], [True]),
    (DEPOSIT, "deposits.0.per_volume", [True], [1]),
    (DEPOSIT, "deposits.0.species", [["read"]], ["read", [], ["read", "read"]]),
    (changed(DEPOSIT, "deposits.0.reduce", "max"), "deposits.0.per_volume", [False], [True]),
    (DEPOSIT, "deposits.1.shape.width", [2, 8], [ABSENT, 1, 9, "4"]),
    (DEPOSIT, "deposits.1.shape.beta", [80, "2*pi"], [0, 81]),
    (DEPOSIT, "output.particles", [True, "x > 0"], [1, ""]),
    (DEPOSIT, "output.directory", ["there"], [""]),
    (SIMULATION, "output.every", [1, "2*3"], [0, 1.5]),
    (SIMULATION, "time", [{"steps": "2^2", "cfl": 1}], [{"steps": 1, "dt": 0.1, "cfl": 1}]),
    (SIMULATION, "time.steps", [0], [-1, 0.5]),
    (SIMULATION, "time.dt", ["1/8"], [0]),
    (changed(SIMULATION, "deposits", []), "species", [ABSENT, []], []),
    (SIMULATION, "fields.external.B", [[0, 0, "sin(t)"]], [0, [0, 0], [0] * 4]),
    (SIMULATION, "fields.relativistic", [False], ["false"]),
    (LASER, "fields.filter", [2, [0, 0, 1]], [-1, 0.5, []]),
    (LASER, "fields.pml_cells", [2], [1]),
    (LASER, "fields.lasers.0", [{"plane": 0, "direction": [0, 0, 1], "E": ["t", 0, 0]}], [{}]),
    (LASER, "fields.lasers.0.a0", ["1/2"], [ABSENT]),
    (LASER, "fields.lasers.0.E", [], [[1, 0, 0]]),
    (LASER, "fields.lasers.0.ellipticity", [-1], [1.5]),
    (LASER, "window", [{"axis": "x", "speed": 0.5}], [{}, {"axis": "z", "start": -1}]),
    (SIMULATION, BOX + "density", ["1 + x"], [ABSENT]),
    (SIMULATION, BOX + "per_cell", [1], [ABSENT, 0]),
    (SIMULATION, BOX + "lower", [[0.5]], [0.5]),
]
CASES = [
    pytest.param(config, path, value, valid, id=f"{path}-{'good' if valid else 'bad'}{number}")
    for config, path, good, bad in TABLE
    for valid, values in ((True, good), (False, bad))
    for number, value in enumerate(values)
]


@pytest.mark.parametrize(("config", "path", "value", "valid"), CASES)
def test_same_verdict(config, path, value, valid, tmp_path):
    config = changed(config, path, value)
    check = silt("check", config, tmp_path)
    assert check.returncode == (0 if valid else 2), check.stderr
    assert VALIDATOR.is_valid(config) == valid


@pytest.mark.parametrize("file", EXAMPLES + TEST_CONFIGS, ids=lambda f: f"{f.parent.name}/{f.name}")
def test_config_is_valid(file):
    config = json.loads(file.read_text(encoding="utf-8"))
    VALIDATOR.validate(config)
    if file in EXAMPLES:
        assert file.parent / config["$schema"] == SCHEMA_FILE
