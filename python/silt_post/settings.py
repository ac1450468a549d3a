"""How each mesh was made, from the config and the --set overrides that every file carries."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
SOLVER_MESHES = {"electromagnetic": ["E", "B", "J", "rho"], "electrostatic": ["E", "rho", "phi"]}


@dataclass(frozen=True)
class Recipe:
    """A deposit. `reduce` is "field" for a solver's mesh that is no sum over particles."""

    name: str
    grid: Json
    shape: str | Json
    reduce: str
    per_volume: bool
    entry: Json

    @property
    def adds_up(self) -> bool:
        return self.reduce in ("sum", "count")

    @property
    def is_density(self) -> bool:
        """Whether it is integrated over space, where a plain sum or a count is added up."""
        return self.per_volume or self.reduce == "field"

    @property
    def modes(self) -> int:
        """0 unless the grid is cylindrical."""
        return int(self.grid.get("modes", 1)) if self.grid.get("geometry") == "cylindrical" else 0

    def of_axis(self, key: str, axis: int, default: str) -> str:
        value = self.grid.get(key, default)
        return str(value[axis] if isinstance(value, list) else value)


def apply_override(config: Json, override: str) -> None:
    key, _, value = override.partition("=")
    *path, last = key.split(".")
    parent: Any = config
    for part in path:
        parent = parent[slot(parent, part)]
    parent[slot(parent, last)] = json.loads(value, strict=False)


def slot(parent: Json | list[Any], part: str) -> Any:
    """The index or key that `part` names. As in silt, a new one gets an empty object."""
    if isinstance(parent, dict):
        parent.setdefault(part, {})
        return part
    if int(part) == len(parent):
        parent.append({})
    return int(part)


def load_config(text: str, overrides: Iterable[str]) -> Json:
    config: Json = json.loads(text.removeprefix("\ufeff"), strict=False)
    for override in overrides:
        apply_override(config, override)
    return config


def deposit_recipe(config: Json, entry: Json) -> Recipe:
    reduce = entry.get("reduce", "sum")
    shape: str | Json = entry.get("shape") or config.get("shape", "linear")
    return Recipe(
        name=entry["name"],
        grid=entry.get("grid") or config["grid"],
        shape=shape if reduce in ("sum", "mean") else "nearest",
        reduce=reduce,
        per_volume=reduce == "sum" and entry.get("per_volume", False),
        entry=entry,
    )


def solver_entry(name: str) -> Json:
    if name == "rho":
        return {"name": name, "value": "charge", "per_volume": True}
    return {"name": name, "reduce": "field"}


def recipes(config: Json, simulates: bool) -> list[Recipe]:
    """The deposits in the config's order, then the solver's meshes."""
    solver = config.get("fields", {}).get("solver") if simulates else None
    entries = {entry["name"]: entry for entry in config.get("deposits", [])}
    for name in SOLVER_MESHES.get(solver or "", []):
        entries.setdefault(name, solver_entry(name))
    return [deposit_recipe(config, entry) for entry in entries.values()]
