"""The schema and the reader, and four configs that between them hold every kind of object."""

import copy
import json
import os
import subprocess
from pathlib import Path

from jsonschema import Draft202012Validator

SOURCE = Path(os.environ.get("SILT_SOURCE_DIR", Path(__file__).parents[2])).resolve()
PROGRAM = Path(os.environ.get("SILT_PROGRAM", SOURCE / "build" / "silt")).resolve()
SCHEMA_FILE = SOURCE / "configs" / "schema" / "silt.schema.json"
SCHEMA = json.loads(SCHEMA_FILE.read_text(encoding="utf-8"))
VALIDATOR = Draft202012Validator(SCHEMA)
ABSENT = object()

DEPOSIT = {
    "grid": {"cells": [4], "lower": [-2], "upper": [2], "boundary": "periodic"},
    "species": [
        {"name": "read", "source": {"file": str(SOURCE / "inputs" / "vortex.csv")}},
        {"name": "bunch", "source": {"generate": "gaussian", "count": 8}},
    ],
    "deposits": [
        {"name": "n"},
        {
            "name": "wave",
            "value": {"re": "x", "im": 1},
            "shape": {"kernel": "es", "width": 4},
            "grid": {"cells": [8], "lower": [-1], "upper": [1]},
        },
        {"name": "smooth", "shape": {"kernel": "cubic_spline", "radius": 0.5}},
    ],
    "output": {},
}
SIMULATION = {
    "units": "normalized",
    "grid": {"cells": [4], "lower": [0], "upper": [1], "boundary": ["periodic"]},
    "time": {"steps": 12, "dt": 0.1},
    "fields": {"solver": "electromagnetic", "external": {}, "initial": {}},
    "species": [
        {
            "name": "electrons",
            "charge": -1,
            "mass": 1,
            "amplitude": {},
            "source": {"generate": "box", "density": 1, "per_cell": 2},
        }
    ],
    "deposits": [{"name": "wave", "value": "amplitude"}],
    "output": {},
}
EMISSION = {
    "units": "normalized",
    "grid": {"cells": [2, 2, 2], "lower": [0, 0, 0], "upper": [1, 1, 1], "boundary": "open"},
    "time": {"steps": 2, "dt": 0.1},
    "species": [
        {
            "name": "emitted",
            "source": {"generate": "flux", "axis": "x", "side": "lower", "flux": 1, "per_cell": 1},
        }
    ],
}
LASER = {
    "units": "normalized",
    "grid": {"cells": [2, 2, 12], "lower": [-1, -1, 0], "upper": [1, 1, 1], "boundary": "open"},
    "time": {"steps": 12, "dt": 0.05},
    "window": {"axis": "z"},
    "fields": {
        "solver": "electromagnetic",
        "boundary": "pml",
        "lasers": [
            {
                "wavelength": 1,
                "a0": 1,
                "duration": 1,
                "peak_time": 0,
                "plane": 0.9,
                "direction": [0, 0, 1],
                "polarization": [1, 0, 0],
            }
        ],
    },
}


def silt(command, config, folder, *options):
    (folder / "config.json").write_text(json.dumps(config))
    words = [PROGRAM, command, "config.json", "--backend", "cpu", *options]
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    return subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)


def changed(config, path, value):
    """A copy with another value, or with none, at a dotted path."""
    *parents, last = (int(part) if part.isdigit() else part for part in path.split("."))
    parent = result = copy.deepcopy(config)
    for part in parents:
        parent = parent[part]
    if value is ABSENT:
        del parent[last]
    else:
        parent[last] = value
    return result


def alternatives(schema):
    """A schema, and all that it refers to or offers a choice of."""
    yield schema
    if "$ref" in schema:
        yield from alternatives(SCHEMA["$defs"][schema["$ref"].removeprefix("#/$defs/")])
    for choice in schema.get("anyOf", []):
        yield from alternatives(choice)


def keyword(schema, name):
    return [part[name] for part in alternatives(schema) if name in part]


def words_of(schema):
    return {word for words in keyword(schema, "enum") for word in words}


def closed_objects(schema):
    return [part for part in alternatives(schema) if part.get("additionalProperties") is False]


def objects_in(value, schema=SCHEMA, prefix=""):
    """Yields each object with fixed keys: the prefix of its keys' paths, itself and its schema."""
    if isinstance(value, list):
        for items in keyword(schema, "items"):
            for index, entry in enumerate(value):
                yield from objects_in(entry, items, f"{prefix}{index}.")
    for part in closed_objects(schema):
        if VALIDATOR.evolve(schema=part).is_valid(value):
            yield prefix, value, part
            for key, member in value.items():
                yield from objects_in(member, part["properties"][key], f"{prefix}{key}.")


def distinct_objects():
    """For each kind of object, one config that holds it, its prefix and its schema."""
    found = {}
    for config in DEPOSIT, SIMULATION, EMISSION, LASER:
        for prefix, _, schema in objects_in(config):
            found.setdefault(id(schema), (config, prefix, schema))
    return list(found.values())
