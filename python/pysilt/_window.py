"""What a particle's shape does to a spectrum, along one axis. Distances are in cells."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
WIDTHS = {"nearest": 1, "linear": 2, "quadratic": 3, "cubic": 4, "quartic": 5}
ALIASES = {"ngp": "nearest", "cic": "linear", "tsc": "quadratic", "pcs": "cubic"}
NODES, WEIGHTS = np.polynomial.legendre.leggauss(96)


@dataclass(frozen=True)
class Spline:
    width: int

    def transform(self, phase: Array) -> Array:
        return np.sinc(phase / (2 * np.pi)) ** self.width

    def overlap(self, lag: float) -> float:
        """A B-spline convolved with itself is the B-spline of twice the width."""
        order, reach = 2 * self.width, self.width - lag
        terms = (
            (-1) ** j * math.comb(order, j) * (reach - j) ** (order - 1)
            for j in range(math.ceil(reach))
        )
        return float(sum(terms) / math.factorial(order - 1))


@dataclass(frozen=True)
class EsKernel:
    width: int
    beta: float

    def weight(self, distance: Array) -> Array:
        height = np.sqrt(1 - (2 * distance / self.width) ** 2)
        return np.asarray(np.exp(self.beta * (height - 1)))

    def transform(self, phase: Array) -> Array:
        distances = NODES * self.width / 2
        weights = WEIGHTS * self.weight(distances) * self.width / 2
        return np.asarray(
            sum(w * np.cos(phase * d) for w, d in zip(weights, distances, strict=True))
        )

    def overlap(self, lag: float) -> float:
        half = (self.width - lag) / 2
        products = self.weight(NODES * half - lag / 2) * self.weight(NODES * half + lag / 2)
        return float(half * WEIGHTS @ products)


Shape = Spline | EsKernel


def window_of(setting: Any) -> Shape:
    """Of a shape that is known to be valid."""
    if isinstance(setting, str) and (name := ALIASES.get(setting, setting)) in WIDTHS:
        return Spline(WIDTHS[name])
    if isinstance(setting, str) or setting["kernel"] != "es":
        raise ValueError("clouds with a radius have no one window; use a spline, such as tsc")
    width = int(setting["width"])
    beta = setting.get("beta", 2.3 * width)
    if isinstance(beta, str):
        raise ValueError(
            f"the window needs the shape's beta as a number, not '{beta}'; run with one"
        )
    return EsKernel(width, beta)


def gain(shape: Shape) -> float:
    """The sum of a cloud's weights: 1, except for the es kernel."""
    return float(shape.transform(np.zeros(1))[0])


def window_power(shape: Shape, phase: Array) -> Array:
    """W² at k·h = `phase`, with W(0) = 1."""
    return (shape.transform(phase) / gain(shape)) ** 2


def aliased_power(shape: Shape, phase: Array, shift: float = 0) -> Array:
    """Σ W²(phase + 2πn) over all n, which Poisson's formula turns into a short sum of overlaps.

    Between two meshes with a `shift` of half a cell, the odd n count negative.
    """
    lags = (whole + shift for whole in range(shape.width))
    cosines = ((2 if lag else 1) * shape.overlap(lag) * np.cos(lag * phase) for lag in lags)
    return np.asarray(sum(cosines) / gain(shape) ** 2)
