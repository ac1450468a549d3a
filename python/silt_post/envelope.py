"""The envelope of a run's lasers: the size of E, without the carrier and the plasma's fields."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from .arrays import Array, along, in_memory, widened
from .cylinder import chosen_view
from .errors import BadInput
from .output import Step
from .records import Axis, Component, Mesh
from .view import Selection, select

# Of a laser's wavenumber. It keeps over half along its axis, and a wake has far less.
LEAST_SHARE = 0.4
# Where a laser has no wavelength, as many waves as this across the grid.
LEAST_WAVES = 4


def squared_envelope(values: Array, index: int, axis: Axis, wavelength: float) -> Array:
    """From the analytic signal. Padding keeps a pulse at one end from showing at the other."""
    count = axis.samples if axis.periodic else 2 * axis.samples
    least = LEAST_SHARE / wavelength if wavelength else LEAST_WAVES / (axis.upper - axis.lower)
    kept = along(np.fft.fftfreq(count, axis.spacing) >= least, index, values.ndim)
    signal = np.fft.ifft(2 * kept * np.fft.fft(values, count, index), axis=index)
    square: Array = np.abs(signal.take(range(axis.samples), index)) ** 2
    return square


def laser_envelope(step: Step, beneath: Mesh, selection: Selection, arguments: Namespace) -> Mesh:
    """On the slices that `beneath` is drawn on, and through the middle of what is projected."""
    if not step.lasers:
        raise BadInput(f"--envelope shows fields.lasers, and the run of {step.file} has none")
    field = chosen_view(step.mesh("E").collocated(), arguments)[0]
    shown = [axis.name for axis in beneath.axes if axis.name not in selection.removed]
    places = dict(selection.slices)
    cut = [(axis.name, places.get(axis.name)) for axis in field.axes if axis.name not in shown]
    if [axis.name for axis in field.axes if axis.name in shown] != shown:
        raise BadInput(
            f"--envelope needs a mesh with the simulation's axes, and {beneath.name} has others"
        )
    field = select(field, Selection(cut))
    lasers = {(name, wavelength) for name, wavelength in step.lasers if name in shown}
    if not lasers:
        raise BadInput(f"--envelope needs a picture along the laser's axis, {step.lasers[0][0]}")
    # Along a window, E's own part is the wake's, whose spikes would pass for light.
    parts = [
        widened(part.data.whole())
        for part in field.components
        if part.name.split("_")[0] != f"E/{step.window_axis}"
    ]
    squares = []
    for name, wavelength in lasers:
        index = shown.index(name)
        each = [squared_envelope(part, index, field.axes[index], wavelength) for part in parts]
        squares.append(np.sum(each, axis=0))
    envelope = Component("laser envelope", field.axes, in_memory(np.sqrt(np.max(squares, axis=0))))
    return replace(field, name=envelope.name, kind="scalar", components=(envelope,))
