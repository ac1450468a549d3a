"""The history verb."""

import math
from argparse import Namespace
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .arrays import Array
from .destination import PICTURES, Destination
from .errors import BadInput
from .figures import label, new_figure, prefixed, save, style_chart
from .fitting import LEAST_POINTS, Fit, fit_wave
from .history_table import ENERGIES, History, read_history
from .output import HISTORY, open_step, series_in
from .phase_space import MEV
from .units import Unit, quantity, typeset

SHOWN_DECADES = 14


def find_table(path: Path) -> Path:
    if path.is_file() and path.suffix != ".h5":
        return path
    if not path.exists():
        raise BadInput(f"cannot read {path}: No such file or directory")
    table = (path if path.is_dir() else path.parent) / HISTORY
    if not table.exists():
        raise BadInput(f"there is no {table}; only a run with time.steps above 0 writes one")
    return table


def units_beside(table: Path, *symbols: str) -> list[Unit]:
    """Only the run's HDF5 files tell whether they are SI."""
    for file in series_in(table.parent).values():
        with open_step(file) as step:
            return [step.unit(symbol) for symbol in symbols]
    return [Unit(vague="arbitrary")] * len(symbols)


def total_energy(history: History) -> Array:
    return np.asarray(sum(history[name] for name in ENERGIES))


def print_summary(history: History, time_unit: Unit, energy_unit: Unit) -> None:
    time, total = history["time"], total_energy(history)
    print(
        f"{len(time)} rows, t = {quantity(time[0], time_unit)} to {quantity(time[-1], time_unit)}"
    )
    change = f", a change of {100 * (total[-1] / total[0] - 1):+.3g}%" if total[0] else ""
    print(f"{energy_unit.label('total energy')}: {total[0]:.7g} to {total[-1]:.7g}{change}")
    entered, left = (
        sum(history[name][-1] - history[name][0] for name in names if name in history)
        for names in (["kinetic_energy_in"], ["kinetic_energy_out", "field_energy_out"])
    )
    if entered or left:
        print(f"{energy_unit.label('through the walls')}: {entered:.7g} in, {left:.7g} out")
    print(f"largest Gauss's residual: {history['gauss_residual'].max():.3g}")


def fit_energy(history: History, column: str, arguments: Namespace) -> Fit:
    time, energy = history["time"], history[column]
    start = -math.inf if arguments.start is None else arguments.start
    end = math.inf if arguments.end is None else arguments.end
    slack = 1e-9 * np.ptp(time)
    rows = (time >= start - slack) & (time <= end + slack) & (energy > 0) & np.isfinite(energy)
    if rows.sum() < LEAST_POINTS:
        raise BadInput(
            f"a fit needs {LEAST_POINTS} rows with {column} above 0, and has {rows.sum()}; choose "
            f"another --energy, or --from and --to within {time[0]:g} to {time[-1]:g}"
        )
    fit = fit_wave(time[rows], energy[rows], math.isfinite(start) and math.isfinite(end))
    if fit is None:
        raise BadInput(
            f"{column} has no three even peaks and no exponential stretch; give --from and --to, "
            "or run with a smaller output.history_every"
        )
    return fit


def print_fit(fit: Fit, column: str, time_unit: Unit) -> None:
    span = " to ".join(quantity(time, time_unit) for time in fit.times[[0, -1]])
    print(f"fit to {len(fit.times)} {'peaks' if fit.frequency else 'rows'} of {column}, t = {span}")
    rate, doubled = ((time_unit**-1).after(f"{n * fit.rate:.5g}") for n in (1, 2))
    print(f"growth rate of the amplitude: {rate} (of the energy: {doubled})")
    frequency = (time_unit**-1).after(f"{fit.frequency:.5g}") if fit.frequency else "none seen"
    print(f"angular frequency of the amplitude: {frequency}")


def draw_energies(chart: Axes, history: History, factor: float, fitted: bool) -> None:
    time = history["time"] * factor
    present = [name for name in ENERGIES if (history[name] > 0).any()]
    for name in present:
        chart.plot(time, history[name], f"C{ENERGIES.index(name)}", label=name.split("_")[0])
    if len(present) != 1:
        chart.plot(time, total_energy(history), "k", linewidth=0.8, label="total")
    values = np.concatenate([history[name] for name in ENERGIES])
    values = values[np.isfinite(values) & (values > 0)]
    if values.size and (fitted or values.max() > 100 * np.percentile(values, 10)):
        chart.set_yscale("log", nonpositive="mask")
        chart.set_ylim(max(values.min(), values.max() / 10**SHOWN_DECADES) / 2, 4 * values.max())


def draw_fit(chart: Axes, fit: Fit, factor: float, time_unit: Unit) -> None:
    text = f"fit: the amplitude's growth rate is {(time_unit**-1).after(f'{fit.rate:.4g}')}"
    if fit.frequency:
        text += f" and its angular frequency {(time_unit**-1).after(f'{fit.frequency:.4g}')}"
    style = "C3--o" if fit.frequency else "C3--"
    chart.plot(fit.times * factor, fit.energy(fit.times), style, markersize=3, label="fit")
    chart.set_title(typeset(text), fontsize=10, wrap=True)


def draw_history(history: History, fit: Fit | None, time_unit: Unit, energy_unit: Unit) -> Figure:
    figure = new_figure(7.6, 5.2)
    energies, residual = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    across, factor = prefixed("time", time_unit, history["time"])
    for chart in (energies, residual):
        style_chart(chart)
        chart.margins(x=0)
    draw_energies(energies, history, factor, fit is not None)
    if fit:
        draw_fit(energies, fit, factor, time_unit)
    energies.set_ylabel(label("energy", energy_unit))
    energies.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    residual.plot(history["time"] * factor, history["gauss_residual"], "C4")
    residual.set(xlabel=across, ylabel="Gauss's residual", ylim=(0, None))
    return figure


def draw_species(history: History, name: str, table: Path) -> Figure:
    time_unit, charge_unit, energy_unit, length_unit = units_beside(table, "s", "C", "MeV", "m")
    per_energy = 1 if energy_unit.vague else 1 / MEV
    figure = new_figure(7.6, 6.8)
    charts = figure.subplots(4, sharex=True)
    across, factor = prefixed("time", time_unit, history["time"])
    quantities = [
        ("charge", charge_unit, 1),
        ("mean_energy", energy_unit, per_energy),
        ("energy_spread", energy_unit, per_energy),
        ("emittance", length_unit, 1),
    ]
    for chart, (column, unit, scale) in zip(charts, quantities, strict=True):
        style_chart(chart)
        chart.margins(x=0)
        chart.set_ylabel(label(column.replace("_", "\n"), unit))
        for key in (key for key in history if key.startswith(f"species_{column}")):
            values = history[key] * scale
            chart.plot(history["time"] * factor, values, label=key[-1])
            whole_name = unit.label(key.replace("species", name, 1))
            print(f"{whole_name}: {values[0]:.7g} to {values[-1]:.7g}")
    charts[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    charts[-1].set_xlabel(across)
    figure.suptitle(name, fontsize=11)
    return figure


def run(arguments: Namespace) -> None:
    table = find_table(arguments.path)
    stem = "_".join(filter(None, [table.stem, arguments.species]))
    path = Destination.of(arguments).path(stem, PICTURES)
    history, fit = read_history(table, arguments.species), None
    fits = arguments.fit or arguments.energy or (arguments.start, arguments.end) != (None, None)
    if arguments.species:
        if fits:
            raise BadInput("a fit is of the whole run's energies; leave out the species")
        save(draw_species(history, arguments.species, table), path)
        return
    time_unit, energy_unit = units_beside(table, "s", "J")
    print_summary(history, time_unit, energy_unit)
    if fits:
        larger = max(ENERGIES[1:], key=lambda name: history[name].max())
        column = f"{arguments.energy}_energy" if arguments.energy else larger
        fit = fit_energy(history, column, arguments)
        print_fit(fit, column, time_unit)
    save(draw_history(history, fit, time_unit, energy_unit), path)
