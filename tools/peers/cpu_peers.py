"""NumPy, and Pylians, abacusutils and FINUFFT, which may be missing and are imported on use."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module

import numpy as np
from cases import BOX, Array, Case, Rows, as_complex
from contest import Method, Settings

# For each width: the tolerance that selects it, and the beta/width of the nearest `es` kernel.
FINUFFT_KERNELS = {4: (1e-3, 2.14), 7: (1e-6, 2.235)}


def by_component(
    peer: str, how: str, case: Case, rows: Rows, add: Callable[[Array, Array], object]
) -> Method:
    """For a peer that takes one real weight a particle. Splitting the values is not timed."""
    columns = np.ascontiguousarray(rows.values.T)
    grids = np.empty((case.reals, *[case.cells] * 3), case.dtype)

    def run() -> Array:
        grids.fill(0)
        for grid, column in zip(grids, columns, strict=True):
            add(grid, column)
        return grids

    return Method(
        peer, how, run, lambda result: np.moveaxis(result, 0, -1), compiles=peer != "Pylians"
    )


def numpy_methods(case: Case, rows: Rows, settings: Settings) -> Iterator[Method]:
    """It gets the int64 indices and float64 columns that it would otherwise convert to."""
    if not case.bins or case.features > 1:
        return
    indices = rows.places[:, 0].astype(np.intp)
    columns = [*np.ascontiguousarray(rows.values.T, "float64")] or [None]
    yield Method(
        "NumPy",
        "bincount, one thread",
        lambda: [np.bincount(indices, column, case.bins) for column in columns],
        np.column_stack,
    )


def pylians_methods(case: Case, rows: Rows, settings: Settings) -> Iterator[Method]:
    if case.bins or case.is_gather or case.shape == "es" or case.dtype != "float32":
        return
    library = import_module("MAS_library")
    scheme = {"linear": "CIC", "quadratic": "TSC", "cubic": "PCS"}[case.shape]

    def serial(grid: Array, column: Array) -> None:
        library.MA(rows.places, grid, BOX, scheme, W=column)

    def parallel(grid: Array, column: Array) -> None:
        getattr(library, f"{scheme}Wc3D")(rows.places, grid, column, BOX, settings.threads)

    yield by_component("Pylians", f"MA, {scheme}", case, rows, serial)
    if settings.threads > 1:
        yield by_component("Pylians", f"{scheme}Wc3D", case, rows, parallel)


def abacus_methods(case: Case, rows: Rows, settings: Settings) -> Iterator[Method]:
    def linear(grid: Array, column: Array) -> None:
        import_module("abacusnbody.analysis.cic").cic_serial(rows.places, grid, BOX, column)

    def quadratic(stripes: int, grid: Array, column: Array) -> None:
        import_module("abacusnbody.analysis.tsc").tsc_parallel(
            rows.places, grid, BOX, column, settings.threads, wrap=False, npartition=stripes
        )

    if case.bins or case.is_gather:
        return
    if case.shape == "linear":
        yield by_component("abacusutils", "cic_serial", case, rows, linear)
    if case.shape == "quadratic":
        most = case.cells // 6 * 2  # an even number, at least three cells wide
        for stripes in sorted({min(2 * settings.threads, most), most}):
            how = f"tsc_parallel, {stripes} stripes"
            yield by_component("abacusutils", how, case, rows, partial(quadratic, stripes))


def finufft_methods(case: Case, rows: Rows, settings: Settings) -> Iterator[Method]:
    """It has no splines, so it spreads or interpolates with its own kernel of the same width."""
    if not case.is_complex:
        return
    finufft = import_module("finufft")
    tolerance, beta = FINUFFT_KERNELS[case.width]
    angles = np.ascontiguousarray((rows.places.T / BOX - 0.5) * 2 * np.pi, case.dtype)
    numbers = as_complex(rows.values)[:, 0]
    cube = (case.cells,) * 3
    source = numbers.reshape(cube) if case.is_gather else numbers
    target = np.empty(case.count if case.is_gather else cube, numbers.dtype)

    def method(how: str, **options: int) -> Method:
        plan = finufft.Plan(
            2 if case.is_gather else 1,
            cube,
            eps=tolerance,
            dtype=numbers.dtype.name,
            spreadinterponly=1,
            upsampfac=2.0,
            nthreads=settings.threads,
            allow_tol_too_small=1,
            showwarn=0,
            **options,
        )

        def run() -> Array:
            plan.setpts(*angles)
            plan.execute(source, out=target)
            return target

        # `es` is 1 at its centre, and FINUFFT's kernel need not be.
        impulse = np.zeros(cube if case.is_gather else 1, numbers.dtype)
        impulse[tuple(length // 2 for length in impulse.shape)] = 1
        plan.setpts(*np.zeros((3, 1), case.dtype))
        peak = plan.execute(impulse).real.max()
        return Method(
            "FINUFFT",
            f"width {case.width}, {how}",
            run,
            lambda result: (result / peak).view(case.dtype),
            beta * case.width,
        )

    yield method("sorting", spread_sort=1)
    if case.is_gather:
        yield method("not sorting", spread_sort=0)
    else:
        yield method("sorting, small subproblems", spread_sort=1, spread_max_sp_size=10_000)
