"""Prints the coefficients of src/deposit/numerics/kernel_fits.h. It needs mpmath.

A kernel's projection is a power of 1 - q² times a factor with a logarithm at q = 0. That factor is
interpolated at nodes, which move until the relative error is level between them.
"""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import mpmath as mp

Number = Any
ROUNDS = 150
TINY = mp.mpf(10) ** -20


def wendland_c2(u: Number) -> Number:
    """Of u = q². The integral along a line of sight, over (1 - u)^4.5."""
    u = min(max(u, TINY**3), 1 - TINY)
    s = mp.sqrt(1 - u)
    line = 5 * u**2 * (u + 6) / 2 * mp.atanh(s) - (81 * u**2 + 28 * u - 4) / 6 * s
    return 21 / (2 * mp.pi) * line / s**9


def cubed_cone(q: Number) -> Number:
    """The same of (16/π)(1 - q)³, over (1 - q²)^3.5. The cubic spline is made of two."""
    u = min(max(q * q, TINY**3), 1 - TINY)
    s = mp.sqrt(1 - u)
    return 4 / mp.pi * ((13 * u + 2) * s - 3 * u * (u + 4) * mp.atanh(s)) / s**7


def interpolate(exact: Callable[[Number], Number], nodes: list[Number]) -> list[list[Number]]:
    """The numerator and the denominator, from the highest power down."""
    degree = len(nodes) // 2
    values = [exact(x) for x in nodes]
    rows = [
        [x**k for k in range(degree + 1)] + [-y * x**k for k in range(1, degree + 1)]
        for x, y in zip(nodes, values, strict=True)
    ]
    found = list(mp.lu_solve(rows, values))
    return [found[degree::-1], [*found[:degree:-1], mp.mpf(1)]]


def fit(exact: Callable[[Number], Number], degree: int) -> tuple[list[list[Number]], Number]:
    count = 2 * degree + 2
    edges = [(mp.mpf(i) / count) ** 6 for i in range(count + 1)]
    for _ in range(ROUNDS):
        above, below = interpolate(exact, edges[1:-1])
        errors = [
            max(
                abs(mp.polyval(above, x) / mp.polyval(below, x) / exact(x) - 1)
                for x in ([(a + b) / 2] if a > 0 and b < 1 else [a, (a + b) / 2, b])
            )
            for a, b in pairwise(edges)
        ]
        lengths = [(b - a) * e**-0.05 for (a, b), e in zip(pairwise(edges), errors, strict=True)]
        edges = [mp.mpf(0), *(end / sum(lengths) for end in accumulate(lengths[:-1])), mp.mpf(1)]
    return [[c / below[0] for c in part] for part in (above, below)], max(errors)


def fit_outskirts(degree: int, core: float) -> tuple[list[Number], Number]:
    """Wendland's projection over d⁴, in powers of d - core/2, for d = 1 - q² up to `core`.

    This is Lawson's method, which reweights a least-squares fit until the kernel's error is level.
    """
    depths = [core * (1 - mp.cospi((i + 0.5) / 100)) / 2 for i in range(100)]
    exact = mp.matrix([wendland_c2(1 - d) * d**4.5 for d in depths])
    basis = mp.matrix([[d**4 * (d - core / 2) ** k for k in range(degree, -1, -1)] for d in depths])
    weights = [mp.mpf(1)] * len(depths)
    for _ in range(ROUNDS // 5):
        weighted = basis.T * mp.diag(weights)
        found = mp.lu_solve(weighted * basis, weighted * exact)
        errors = [abs(error) for error in basis * found - exact]
        weights = [weight * error for weight, error in zip(weights, errors, strict=True)]
    return list(found), max(errors) / wendland_c2(0)


def main() -> None:
    mp.mp.dps = 150
    for exact in wendland_c2, cubed_cone:
        for degree, digits in (6, 9), (18, 17):
            parts, error = fit(exact, degree)
            print(f"{exact.__name__}, degree {degree}: errs by {float(error):.1e}")
            for part in parts:
                print(", ".join(f"{float(c):.{digits}g}" for c in part))
    part, error = fit_outskirts(8, 13 / 16)
    print(f"the outskirts: err by {float(error):.1e} of the peak")
    print(", ".join(f"{float(c):.9g}" for c in part))


if __name__ == "__main__":
    main()
