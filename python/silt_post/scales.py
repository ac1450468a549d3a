"""The scale of a panel, which all the frames of a movie share."""

import math
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import matplotlib
import numpy as np
from matplotlib.colors import Colormap, LogNorm, Normalize, SymLogNorm

from .arrays import Array
from .errors import BadInput, unknown_name
from .panels import Panel, Picture

EMPTY_COLOUR = "0.62"
# A signed logarithmic scale is linear below this share of its end.
LINEAR_SHARE = 1e-4
# Data count as signed once the lesser sign reaches this share of the greater.
SIGNED_SHARE = 0.02
# A log scale leaves out the faintest samples of an image with zeros.
FAINT_PERCENTILE = 2
# In a sum of clouds, it leaves out those that together hold this share: the clouds' fringes.
FRINGE_SHARE = 1e-3


def above_fringes(sizes: Array) -> float:
    rising = np.sort(sizes)
    held = np.cumsum(rising / rising[-1])
    return float(rising[np.searchsorted(held, FRINGE_SHARE * held[-1])])


@dataclass
class Spread:
    """Of the finite values so far. `faint` is where a logarithmic scale starts."""

    low: float = math.inf
    high: float = -math.inf
    faint: float = math.inf
    envelope: float = 0

    def include(self, panel: Panel) -> None:
        if panel.envelope:
            self.envelope = max(self.envelope, float(panel.envelope.layers[0].values.max()))
        for layer in panel.layers:
            values = layer.values[np.isfinite(layer.values)]
            self.low = values.min(initial=self.low)
            self.high = values.max(initial=self.high)
            if values.any():
                sizes = np.abs(values[values != 0])
                percentile = FAINT_PERCENTILE if layer.values.ndim == 2 else 0
                faint = (
                    above_fringes(sizes) if panel.has_fringes else np.percentile(sizes, percentile)
                )
                self.faint = min(self.faint, float(faint))


@dataclass(frozen=True)
class Scale:
    """`kind` is "linear", "log" or "symlog". With a `sign` of -1, the values are negated.

    `envelope` is the top of the lasers' own scale.
    """

    kind: str
    low: float
    high: float
    colormap: str
    sign: int = 1
    envelope: float = 0

    @property
    def linear_below(self) -> float:
        return 10.0 ** math.floor(math.log10(LINEAR_SHARE * max(-self.low, self.high)))

    def norm(self) -> Normalize:
        if self.kind == "symlog":
            return SymLogNorm(self.linear_below, vmin=self.low, vmax=self.high)
        return (LogNorm if self.kind == "log" else Normalize)(self.low, self.high)

    def colours(self) -> Colormap:
        if self.colormap not in matplotlib.colormaps:
            raise unknown_name("colormap", self.colormap, matplotlib.colormaps)
        return matplotlib.colormaps[self.colormap].with_extremes(bad=EMPTY_COLOUR)


def is_signed(low: float, high: float) -> bool:
    return min(-low, high) > SIGNED_SHARE * max(-low, high)


def automatic_limits(spread: Spread, log: bool, is_image: bool) -> tuple[float, float]:
    low, high = (spread.low, spread.high) if spread.low <= spread.high else (0, 0)
    if low == high:
        return (low - abs(low) / 2, high + abs(high) / 2) if low else (0, 1)
    if (is_image and is_signed(low, high)) or (log and low < 0 < high):
        return -max(-low, high), max(-low, high)
    return low, high


def log_scale(low: float, high: float, faint: float, trims: bool, colormap: str | None) -> Scale:
    """It starts at `faint` if the data reach 0, or if it `trims`."""
    if low < 0 < high:
        return Scale("symlog", low, high, colormap or "RdBu_r")
    least, most = sorted((abs(low), abs(high)))
    if trims or not least:
        least = faint if faint < most else max(least, most / 10)
    return Scale("log", least, most, colormap or "magma", 1 if high > 0 else -1)


def choose_scale(panel: Panel, spread: Spread, arguments: Namespace) -> Scale:
    if panel.is_phase:
        return Scale("linear", -math.pi, math.pi, "twilight")
    is_image = panel.layers[0].values.ndim == 2
    low, high = arguments.limits or automatic_limits(spread, arguments.log, is_image)
    if low >= high:
        raise BadInput(f"--limits {low:g} {high:g}: the first must be below the second")
    if arguments.log:
        trims = panel.has_fringes and not arguments.limits
        return log_scale(low, high, spread.faint, trims, arguments.colormap)
    # The largest magnitude is the brightest, also for a negative charge.
    colormap = "RdBu_r" if is_signed(low, high) else "magma" if high >= -low else "magma_r"
    return Scale("linear", low, high, arguments.colormap or colormap)


def choose_scales(pictures: Iterable[Picture], arguments: Namespace) -> list[Scale]:
    """One for each panel, which covers that panel in all the pictures."""
    spreads: defaultdict[int, Spread] = defaultdict(Spread)
    panels: list[Panel] = []
    for picture in pictures:
        panels = picture.panels
        for index, panel in enumerate(panels):
            spreads[index].include(panel)
    return [
        replace(
            choose_scale(panel, spreads[index], arguments), envelope=spreads[index].envelope or 1
        )
        for index, panel in enumerate(panels)
    ]
