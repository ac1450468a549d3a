"""From Fourier modes to a binned power spectrum, for pysilt and for silt-post.

P(k) = |∫ f·exp(-ik·x) dV|² / V. The modes stay with their framework; only the bins' sums leave it.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._frameworks import NUMPY, framework_of
from ._operations import Operands, Table
from ._view import Array
from ._window import Shape, aliased_power, window_power

Numbers = NDArray[Any]
LOG_BINS, MOST_POLE = 20, 16
# The modes in a slab: what a CPU's cache holds, and what keeps a GPU busy.
SLAB_MODES = {True: 1 << 17, False: 1 << 24}


class Transform(NamedTuple):
    """The fftn or rfftn of a mesh, and how many cells its samples lie past the lattice's nodes."""

    modes: Array
    offsets: tuple[float, ...]


# One transform, or two of meshes that lie half a cell apart, which are then interlaced.
Field = Sequence[Transform]


@dataclass(frozen=True)
class Lattice:
    cells: tuple[int, ...]
    spacings: tuple[float, ...]

    @property
    def volume(self) -> float:
        return math.prod(self.cells) * math.prod(self.spacings)

    def bin_edges(self, count: int | None = None, logarithmic: bool = False) -> Numbers:
        """From the lowest k to the coarsest axis' Nyquist k, within which shells are whole."""
        waving = [(n, h) for n, h in zip(self.cells, self.spacings, strict=True) if n > 1]
        if not waving:
            raise ValueError("a mesh of one cell has no spectrum")
        lowest = min(2 * math.pi / (n * h) for n, h in waving)
        top = min(math.pi / h for _, h in waving) * (1 + 1e-9)
        if logarithmic:
            return np.geomspace(lowest * (1 - 1e-9), top, (count or LOG_BINS) + 1)
        if count:
            return np.linspace(lowest / 2, top, count + 1)
        return np.minimum((np.arange(round(top / lowest) + 1) + 0.5) * lowest, top)


@dataclass(frozen=True)
class Estimator:
    """`noise` is the flat power of the shot noise, before the shape acts on it.

    `shapes` are those of the one or two fields. The poles are about the axis `los`.
    """

    lattice: Lattice
    edges: Numbers
    shapes: tuple[Shape, Shape]
    noise: float = 0
    deconvolve: bool = False
    poles: tuple[int, ...] = (0,)
    los: int = 0


@dataclass(frozen=True)
class Spectrum:
    """Means over the modes of each bin that has any. `noise` has been taken from pole 0."""

    k: Numbers
    power: Numbers  # a row for each pole
    noise: Numbers
    modes: Numbers


def check_poles(poles: Sequence[int]) -> tuple[int, ...]:
    if not poles or any(pole not in range(0, MOST_POLE + 1, 2) for pole in poles):
        raise ValueError(f"poles is {list(poles)}; use even numbers from 0 to {MOST_POLE}")
    return tuple(map(int, poles))


def _legendre(pole: int, mu_squared: Array) -> Array:
    coefficients = np.polynomial.legendre.leg2poly([0] * pole + [2 * pole + 1])[::-2]
    return reduce(lambda value, c: value * mu_squared + c, map(float, coefficients))


class _Slabs:
    """All that is binned is even in each component of k. So the powers at ±k are added along each
    axis first, and the rest is worked out for an eighth of the modes."""

    def __init__(self, by: Estimator, one: Field, other: Field) -> None:
        self.by, self.one, self.other, self.like = by, one, other, one[0].modes
        self.framework, cells = framework_of(self.like), by.lattice.cells
        self.phases = [2 * np.pi * np.arange(n // 2 + 1) / n for n in cells]
        self.twins = [
            1.0 + ((np.arange(n // 2 + 1) > 0) & (2 * np.arange(n // 2 + 1) < n)) for n in cells
        ]
        ones, others = ([window_power(shape, p) for p in self.phases] for shape in by.shapes)
        self.windows = [np.sqrt(a * b) for a, b in zip(ones, others, strict=True)]
        self.aliases = [
            [aliased_power(by.shapes[0], phases, lag) for phases in self.phases]
            for lag in (0, 0.5)[: len(one)]
        ]

    def cuts(self) -> list[slice]:
        plane = math.prod(self.like.shape[1:])
        step = max(1, SLAB_MODES[self.framework is NUMPY] // (2 * plane))
        count = len(self.phases[0])
        return [slice(first, min(first + step, count)) for first in range(0, count, step)]

    def _spread(self, rows: Sequence[Numbers], cut: slice) -> list[Array]:
        spread = np.ix_(rows[0][cut], *rows[1:])
        return [self.framework.beside(row, self.like) for row in spread]

    def _product(self, rows: Sequence[Numbers], cut: slice) -> Array:
        return math.prod(self._spread(rows, cut))

    def _modes(self, field: Field, planes: slice) -> Array:
        """The sum of its transforms, each with its samples moved to the nodes."""
        total = None
        for modes, offsets in field:
            part, dtype = modes[planes], self.framework.type_name(modes)
            if any(offsets):
                turns = [
                    np.exp(-2j * np.pi * offset * np.fft.fftfreq(cells)[:count]).astype(dtype)
                    for offset, cells, count in zip(
                        offsets, self.by.lattice.cells, modes.shape, strict=True
                    )
                ]
                first, *others = self._spread(turns, planes)
                part = part * first * math.prod(others) if others else part * first
            total = part if total is None else total + part
        return total

    def _power(self, planes: slice) -> Array:
        a = self._modes(self.one, planes)
        b = a if self.other is self.one else self._modes(self.other, planes)
        return a.real * b.real + a.imag * b.imag

    def _fold(self, power: Array, mirror: Array, axis: int, first: int) -> Array:
        """Adds `mirror`, which is in reverse order, to the entries from `first` on."""
        xp, before = self.framework.xp, (slice(None),) * axis
        end = first + mirror.shape[axis]
        middle = power[(*before, slice(first, end))] + xp.flip(mirror, (axis,))
        parts = power[(*before, slice(first))], middle, power[(*before, slice(end, None))]
        return xp.concatenate(parts, axis)

    def _folded_power(self, cut: slice) -> Array:
        cells, power = self.by.lattice.cells, self._power(cut)
        is_real = self.like.shape[-1] < cells[-1]
        first, end = max(cut.start, 1), min(cut.stop, (cells[0] + 1) // 2)
        if first < end and not (is_real and len(cells) == 1):
            mirror = self._power(slice(cells[0] - end + 1, cells[0] - first + 1))
            power = self._fold(power, mirror, 0, first - cut.start)
        for axis in range(1, len(cells) - is_real):
            before, kept = (slice(None),) * axis, cells[axis] // 2 + 1
            halves = power[(*before, slice(kept))], power[(*before, slice(kept, None))]
            power = self._fold(*halves, axis, 1)
        power = self.framework.astype(power, "float64")
        return power * self._spread(self.twins, cut)[-1] if is_real else power

    def _add_up(self, k: Array, terms: list[Array]) -> Numbers:
        edges = self.framework.beside(self.by.edges, k)
        bins, count = self.framework.xp.searchsorted(edges, k.reshape(-1)), len(edges) + 1
        if self.framework is NUMPY:  # silt-post works without libsilt
            return np.array([np.bincount(bins, term.reshape(-1), count) for term in terms])
        rows = self.framework.xp.stack([term.reshape(-1) for term in terms], 1)
        return self.framework.to_numpy(Table(count).run(Operands(rows, bins))).T

    def sums(self, cut: slice) -> Numbers:
        """The rows are the sums of 1, k, the noise and each pole."""
        by, xp = self.by, self.framework.xp
        rows = [(p / h) ** 2 for p, h in zip(self.phases, by.lattice.spacings, strict=True)]
        squares, twins = self._spread(rows, cut), self._product(self.twins, cut)
        k_squared = sum(squares)
        k = xp.sqrt(k_squared)
        transforms = len(self.one) * len(self.other)
        scale = by.lattice.volume / math.prod(by.lattice.cells) ** 2 / transforms
        divisors = self.windows if by.deconvolve else [np.ones_like(w) for w in self.windows]

        def weighted(rows: Sequence[Numbers]) -> Array:
            parts = zip(rows, self.twins, divisors, strict=True)
            return self._product([row * twin / divisor for row, twin, divisor in parts], cut)

        noise = sum(map(weighted, self.aliases)) * (by.noise / len(self.aliases))
        power = self._folded_power(cut) * self._product([1 / d for d in divisors], cut) * scale
        terms = [twins, k * twins, noise]
        power = power - noise
        if any(by.poles):  # the noise's aliases are taken from every pole, and itself from pole 0
            mu_squared = squares[by.los] / xp.where(k_squared > 0, k_squared, 1)
            with_noise = power + by.noise * weighted(self.windows)
        terms += [with_noise * _legendre(n, mu_squared) if n else power for n in by.poles]
        return self._add_up(k, terms)


def estimate(by: Estimator, one: Field, other: Field, threads: int = 1) -> Spectrum:
    """The cross spectrum of two fields. A field paired with itself gives its own."""
    slabs = _Slabs(by, one, other)
    if slabs.framework is NUMPY and threads > 1:
        with ThreadPoolExecutor(threads) as pool:
            parts = list(pool.map(slabs.sums, slabs.cuts()))
    else:
        parts = [slabs.sums(cut) for cut in slabs.cuts()]
    sums = np.sum(parts, axis=0)[:, 1:-1]
    sums = sums[:, sums[0] > 0]
    means = sums / sums[0]
    return Spectrum(means[1], means[3:], means[2], sums[0].astype(np.int64))
