"""Reads history.csv, also after a spreadsheet has saved it."""

import csv
import re
from pathlib import Path

import numpy as np

from .arrays import Array
from .errors import BadInput, listing, unknown_name

ENERGIES = ["kinetic_energy", "electric_energy", "magnetic_energy"]
FLOWS = ["charge_in", "charge_out", "kinetic_energy_in", "kinetic_energy_out", "field_energy_out"]
COLUMNS = ["step", "time", "particles", "charge", *ENERGIES, "gauss_residual", *FLOWS]
NEEDED = ["time", *ENERGIES, "gauss_residual"]
SPECIES_COLUMNS = ["charge", "mean_energy", "energy_spread", *(f"emittance_{a}" for a in "xyz")]
History = dict[str, Array]


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").replace("\u2212", "-").splitlines()
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text; give history.csv, saved as UTF-8 CSV") from error


def column_name(field: str) -> str:
    return "_".join(field.lower().split())


def find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Its index, its separator and its names. Titles may stand above it."""
    for index, line in enumerate(lines):
        for separator in ",;\t":
            fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            names = [column_name(field) for field in fields]
            if len(set(names) & set(COLUMNS)) < 2:
                continue
            for name in COLUMNS:
                if names.count(name) > 1 or (name in NEEDED and name not in names):
                    raise BadInput(f"{path}:{index + 1}: the header must name '{name}' once")
            return index, separator, names
    raise BadInput(f"{path} has no header with the columns of a history: {listing(COLUMNS)}")


def parse_row(
    place: str, fields: list[str], names: list[str], known: list[str], mark: str
) -> list[float]:
    if len(fields) < len(names) or any(field.strip() for field in fields[len(names) :]):
        raise BadInput(f"{place}: {len(fields)} fields under {len(names)} names; mend or remove it")
    # Beside decimal commas, 1.234 may be a thousand, but 1.234e-5 is not.
    number = rf"[-+]?((\d+([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|\d\.\d+e[-+]?\d+|nan|inf)"
    row = []
    for name, field in zip(names, fields, strict=False):
        if name not in known:
            continue
        if not re.fullmatch(number, field.strip(), re.IGNORECASE):
            example = f"1234{mark}5 or 1{mark}5e-3"
            raise BadInput(f"{place}: {name} is '{field}'; expected a number such as {example}")
        row.append(float(field.replace(",", ".")))
    return row


def in_order_of_time(path: Path, history: History) -> History:
    order = np.argsort(history["time"])
    time = history["time"][order]
    if not np.isfinite(time).all() or (np.diff(time) == 0).any():
        raise BadInput(f"{path}: a time is repeated or not finite; keep one row a step, unrounded")
    return {name: values[order] for name, values in history.items()}


def species_columns(path: Path, names: list[str], species: str | None) -> dict[str, str]:
    if species is None:
        return {}
    present = [name.removesuffix("_mean_energy") for name in names if name.endswith("_mean_energy")]
    if not present:
        raise BadInput(f"{path} has no columns for a species; run its config again")
    if species.lower() not in present:
        raise unknown_name("species", species, present)
    return {f"{species.lower()}_{name}": f"species_{name}" for name in SPECIES_COLUMNS}


def read_history(path: Path, species: str | None = None) -> History:
    """With a species, its columns too, as if its name were "species"."""
    lines = read_lines(path)
    try:
        header, separator, names = find_header(path, lines)
        reader = csv.reader(lines[header + 1 :], delimiter=separator, skipinitialspace=True)
        rows = {n: row for n, row in enumerate(reader, header + 2) if "".join(row).strip()}
    except csv.Error as error:
        raise BadInput(f"{path} is not a CSV table: {error}") from error
    if not rows:
        raise BadInput(f"{path} has a header but no rows")
    # A spreadsheet with decimal commas shows them in the times or in the energies.
    fractional = [index for index, name in enumerate(names) if name in NEEDED]
    commas = any("," in row[i] for row in rows.values() for i in fractional if i < len(row))
    mark = "," if commas else "."
    wanted = {name: name for name in COLUMNS} | species_columns(path, names, species)
    known = [name for name in names if name in wanted]
    table = np.array([parse_row(f"{path}:{n}", row, names, known, mark) for n, row in rows.items()])
    return in_order_of_time(
        path, {wanted[name]: column for name, column in zip(known, table.T, strict=True)}
    )
