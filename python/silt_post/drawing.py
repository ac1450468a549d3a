"""Draws a picture's panels as curves or images."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure

from .arrays import Array
from .figures import label, new_figure, prefixed, style_chart
from .panels import Panel, Picture
from .records import Axis
from .scales import Scale
from .units import typeset

ARROWS_ACROSS = 22
SHORTEST_ARROW = 0.08
MOST_STRETCH = 4.5
LASER_COLOUR = "#00d0ff"
LASER_COLOURS = LinearSegmentedColormap.from_list(
    "laser", [to_rgba(LASER_COLOUR, 0), to_rgba(LASER_COLOUR, 0.9)]
)
PHASE_TICKS = {-math.pi: "\u2212π", 0: "0", math.pi: "π"}


def shape_ratio(axes: tuple[Axis, ...]) -> float | None:
    """An image's height over its width, where both axes are on one scale."""
    across, up = axes
    lengths = {across.name, up.name} <= set("xyz") or bool(across.unit.powers)
    ratio = up.samples * up.spacing / (across.samples * across.spacing)
    alike = lengths and across.unit == up.unit and 1 / MOST_STRETCH < ratio < MOST_STRETCH
    return ratio if alike else None


def arrangement(picture: Picture) -> tuple[int, int, float, float]:
    """The rows and columns of panels, and the width and height of one in inches."""
    count, axes = len(picture.panels), picture.panels[0].layers[0].axes
    if len(axes) == 1:
        return count, 1, 6.4, 3.8 if count == 1 else 2.4
    ratio = shape_ratio(axes) or 0.75
    height = min(5.0 * ratio, 4.8 if ratio > 1.2 else 4.0)
    columns = 1 if ratio < 0.6 and count < 4 else math.ceil(math.sqrt(count))
    return (
        math.ceil(count / columns),
        columns,
        height / ratio + (2.8 if picture.panels[0].envelope else 1.9),
        height + 0.6,
    )


def figure_for(picture: Picture, dpi: int = 130) -> Figure:
    rows, columns, width, height = arrangement(picture)
    title_width = min(0.095 * len(picture.title) + 0.5, 10)
    return new_figure(max(columns * width, title_width), rows * height + 0.35, dpi)


def value_label(panel: Panel, scale: Scale) -> str:
    return label(("\u2212" if scale.sign < 0 else "") + panel.name, panel.unit)


def set_value_axis(chart: Axes, scale: Scale) -> None:
    if scale.kind == "symlog":
        chart.set_yscale("symlog", linthresh=scale.linear_below)
    elif scale.kind == "log":
        chart.set_yscale("log")
    transform = chart.yaxis.get_transform()
    low, high = transform.transform(np.array([scale.low, scale.high]))
    margin = 0.04 * (high - low)
    chart.set_ylim(*transform.inverted().transform(np.array([low - margin, high + margin])))


def draw_curves(chart: Axes, panel: Panel, scale: Scale) -> None:
    axis = panel.layers[0].axes[0]
    across, factor = prefixed(axis.name, axis.unit, axis.coordinates)
    style_chart(chart)
    for layer in panel.layers:
        # A line would hide a sample between two empty ones, and join the jumps of a phase.
        dotted = panel.is_phase or layer.values.size <= 48 or np.isnan(layer.values).any()
        style = ("." if dotted else "") + ("" if panel.is_phase else "-")
        places = layer.axes[0].coordinates * factor
        chart.plot(places, scale.sign * layer.values, style, label=layer.name, markersize=4)
    chart.margins(x=0.01)
    set_value_axis(chart, scale)
    chart.set(xlabel=across, ylabel=value_label(panel, scale))
    if panel.is_phase:
        chart.set_yticks(list(PHASE_TICKS), list(PHASE_TICKS.values()))
    if panel.envelope:
        (layer,) = panel.envelope.layers
        limits, twin = chart.get_xlim(), chart.twinx()
        twin.fill_between(
            layer.axes[0].coordinates * factor,
            layer.values,
            color=LASER_COLOUR,
            alpha=0.35,
            linewidth=0,
        )
        twin.set(
            xlim=limits,
            ylim=(0, 1.04 * scale.envelope),
            ylabel=label(layer.name, panel.envelope.unit),
        )
        twin.ticklabel_format(axis="y", scilimits=(-3, 4), useMathText=True)
    if len(panel.layers) > 1:
        columns = math.ceil(len(panel.layers) / 14)
        chart.legend(
            loc="upper left",
            bbox_to_anchor=(1.15 if panel.envelope else 1, 1),
            frameon=False,
            ncols=columns,
        )


def arrow_parts(panel: Panel, picks: tuple[slice, ...], scale: Scale) -> list[Array]:
    """A whole vector's length goes from 0 to 1 with its magnitude, or with its log."""
    magnitude = panel.layers[0].values[picks]
    magnitude = np.where(magnitude > 0, magnitude, np.nan)
    share = (
        np.ma.filled(scale.norm()(magnitude), 0) if scale.kind == "log" else magnitude / scale.high
    )
    return [part[picks] / magnitude * np.clip(share, 0, 1) for part in panel.arrows or ()]


def draw_arrows(chart: Axes, panel: Panel, places: list[Array], scale: Scale) -> None:
    if panel.arrows is None or scale.high <= 0:
        return
    ratio = shape_ratio(panel.layers[0].axes) or 1
    counts = ARROWS_ACROSS / max(1, ratio), ARROWS_ACROSS * min(1, ratio)
    strides = [math.ceil(len(row) / count) for row, count in zip(places, counts, strict=True)]
    picks = tuple(slice(len(row) // 2 % n, None, n) for row, n in zip(places, strides, strict=True))
    x, y = np.meshgrid(places[0][picks[0]], places[1][picks[1]], indexing="ij")
    u, v = arrow_parts(panel, picks, scale)
    shown = np.hypot(u, v) > SHORTEST_ARROW
    if shown.any():
        arrows = chart.quiver(
            *(part[shown] for part in (x, y, u, v)),
            scale=1.1 * len(x),
            width=0.11 / max(len(x), counts[0] / 2),
            minshaft=1.6,
            pivot="middle",
        )
        arrows.set(facecolor="white", edgecolor="black", linewidth=0.4)


def style_colour_bar(bar: Colorbar, panel: Panel, scale: Scale) -> None:
    bar.set_label(value_label(panel, scale))
    if panel.is_phase:
        bar.set_ticks(list(PHASE_TICKS), labels=list(PHASE_TICKS.values()))
    elif scale.kind == "linear":
        bar.ax.ticklabel_format(axis="y", scilimits=(-3, 4), useMathText=True)
        bar.ax.yaxis.set_offset_position("left")


def edges(axis: Axis, factor: float) -> tuple[float, float]:
    first, last = axis.coordinates[[0, -1]]
    return (first - axis.spacing / 2) * factor, (last + axis.spacing / 2) * factor


def draw_envelope(
    chart: Axes, envelope: Panel, factors: list[float], top: float, thinness: float
) -> None:
    (layer,) = envelope.layers
    extent = (*edges(layer.axes[0], factors[0]), *edges(layer.axes[1], factors[1]))
    image = chart.imshow(
        layer.values.T,
        LASER_COLOURS,
        vmin=0,
        vmax=top,
        aspect="auto",
        origin="lower",
        extent=extent,
        interpolation="bilinear",
    )
    bar = chart.figure.colorbar(image, aspect=thinness, pad=0.02)
    style_colour_bar(bar, envelope, Scale("linear", 0, top, ""))


def draw_image(chart: Axes, panel: Panel, scale: Scale) -> None:
    (layer,) = panel.layers
    labels, factors, places, extent = [], [], [], []
    for axis in layer.axes:
        text, factor = prefixed(axis.name, axis.unit, axis.coordinates)
        labels.append(text)
        places.append(axis.coordinates * factor)
        factors.append(factor)
        extent.append(edges(axis, factor))
    # Clipping gives 0 a colour on a log scale, so that grey means empty alone.
    values = np.clip(scale.sign * layer.values.T, scale.low, scale.high)
    image = chart.imshow(
        values,
        scale.colours(),
        scale.norm(),
        aspect="auto",
        origin="lower",
        extent=(*extent[0], *extent[1]),
        interpolation="nearest" if panel.is_phase or min(values.shape) < 100 else None,
    )
    chart.set(xlabel=labels[0], ylabel=labels[1], box_aspect=shape_ratio(layer.axes))
    chart.ticklabel_format(scilimits=(-3, 4), useMathText=True)
    chart.locator_params(steps=[1, 2, 5, 10])
    draw_arrows(chart, panel, places, scale)
    thinness = 22 * min(shape_ratio(layer.axes) or 1, 1)
    if panel.envelope:
        draw_envelope(chart, panel.envelope, factors, scale.envelope, thinness)
    chart.set(xlim=extent[0], ylim=extent[1])
    style_colour_bar(chart.figure.colorbar(image, aspect=thinness, pad=0.03), panel, scale)


def draw(figure: Figure, picture: Picture, scales: list[Scale]) -> None:
    rows, columns, _, _ = arrangement(picture)
    for place, (panel, scale) in enumerate(zip(picture.panels, scales, strict=True), 1):
        draw_panel = draw_curves if panel.layers[0].values.ndim == 1 else draw_image
        draw_panel(figure.add_subplot(rows, columns, place), panel, scale)
    figure.suptitle(typeset(picture.title), fontsize=11)
