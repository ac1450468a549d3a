"""Species, with their distributions and layouts."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import periodictable
from scipy.constants import atomic_mass, e, m_e, m_n, m_p, value

from ._expressions import translated, within
from ._fields import Box
from ._options import Config, Options, UnsupportedError, kind_of, reading

PARTICLES = {
    "electron": (-e, m_e),
    "positron": (e, m_e),
    "proton": (e, m_p),
    "anti-proton": (-e, m_p),
    "neutron": (0.0, m_n),
    "muon": (-e, value("muon mass")),
    "alpha": (2 * e, value("alpha particle mass")),
}
PUSHERS = {"Boris": "boris", "Vay": "vay", "Higuera-Cary": "higuera_cary"}
BOXES = "UniformDistribution", "AnalyticDistribution", "FoilDistribution"
FLUXES = "UniformFluxDistribution", "AnalyticFluxDistribution"
FAR = 1e30  # a bound that no window reaches


def _charge_and_mass(species: Options) -> Config:
    charge = mass = None
    if species.particle_type in PARTICLES:
        charge, mass = PARTICLES[species.particle_type]
    elif species.particle_type:
        isotope, _, symbol = re.sub(r"^#(\d+)", r"\1-", species.particle_type).rpartition("-")
        try:
            atom = periodictable.elements.isotope(f"{isotope}-{symbol}" if isotope else symbol)
        except ValueError:
            species.refuse("particle_type", f"it takes an element, or {', '.join(PARTICLES)}")
        state = species.charge_state
        charge = None if state is None else state * e
        mass = atom.mass * atomic_mass - (state or 0) * m_e
    both = {"charge": (species.charge, charge), "mass": (species.mass, mass)}
    chosen = {key: usual if own is None else own for key, (own, usual) in both.items()}
    return {key: number for key, number in chosen.items() if number is not None}


def _lattice(given: Any, box: Box) -> Config:
    with reading(given, "GriddedLayout", "PseudoRandomLayout") as layout:
        box.require_grid(layout)
        count = layout.n_macroparticles_per_cell
        if layout.kind == "GriddedLayout":
            sites = list(count) if box.is_cylindrical else box.along_axes(count)
            if math.prod(sites) != math.prod(count):
                layout.refuse("n_macroparticles_per_cell", f"the grid's axes are {box.axes}")
            return {"placement": "quiet", "per_cell": sites}
        if count is None:
            layout.refuse("n_macroparticles", "a plasma takes n_macroparticles_per_cell")
        return {"per_cell": count, **_seed(layout)}


def _seed(layout: Options) -> Config:
    return {} if layout.seed is None else {"seed": layout.seed}


def _foil(foil: Options) -> str:
    back = foil.front + foil.thickness
    parts = [within("1", "z", [foil.front], [back])]
    for side, depth in ("pre", f"({foil.front} - z)"), ("post", f"(z - {back})"):
        length = getattr(foil, f"exponential_{side}_plasma_length")
        cutoff = getattr(foil, f"exponential_{side}_plasma_cutoff")
        if length:
            inside = f"{depth} > 0 && {depth} < {FAR if cutoff is None else cutoff}"
            parts.append(f"if({inside}, exp(-{depth}/{length}), 0)")
    return f"{foil.density}*({' + '.join(parts)})"


def _box(plasma: Options, layout: Any, box: Box) -> Config | None:
    """None if it lies wholly off the grid."""
    drift, thermal = plasma.directed_velocity, plasma.rms_velocity
    if plasma.kind == "AnalyticDistribution":
        parameters = plasma.user_defined_kw
        density = translated(plasma.density_expression, parameters)
        drift, thermal = (
            [usual if own is None else translated(own, parameters) for own, usual in pairs]
            for pairs in (
                zip(plasma.momentum_expressions, drift, strict=True),
                zip(plasma.momentum_spread_expressions, thermal, strict=True),
            )
        )
    else:
        density = plasma.density if plasma.kind == "UniformDistribution" else _foil(plasma)
    if box.is_cylindrical and len(plasma.lower_bound) == 3:
        density = within(density, "y", plasma.lower_bound[1:2], plasma.upper_bound[1:2])
    lower = [-FAR if end is None else end for end in box.along_axes(plasma.lower_bound)]
    upper = [FAR if end is None else end for end in box.along_axes(plasma.upper_bound)]
    if not plasma.fill_in and box.window:
        along = box.axes.index(box.window)
        upper[along] = min(upper[along], box.upper[along])
    source = {"generate": "box", "density": density, "lower": lower, "upper": upper}
    source |= {"drift": drift, "thermal": thermal, **_lattice(layout, box)}
    return source if all(np.less(lower, upper)) else None


def _bunch(bunch: Options, given: Any, box: Box) -> Config:
    with reading(given, "PseudoRandomLayout") as layout:
        box.require_grid(layout)
        count = {"count": layout.n_macroparticles, **_seed(layout)}
    sigma, center = bunch.rms_bunch_size, bunch.centroid_position
    # On a smaller grid, it keeps the density of the slice through its centre.
    held = "xyz" if box.is_cylindrical else box.axes
    lacking = [width for axis, width in zip("xyz", sigma, strict=True) if axis not in held]
    depth = math.prod(math.sqrt(2 * math.pi) * width for width in lacking if width)
    motion = zip("xyz", center, bunch.centroid_velocity, bunch.velocity_divergence, strict=True)
    return {
        "generate": "gaussian",
        **count,
        "total": bunch.n_physical_particles / depth,
        "center": center,
        "sigma": sigma,
        "drift": [f"{u} + {rate}*({axis} - {at})" if rate else u for axis, at, u, rate in motion],
        "thermal": bunch.rms_velocity,
    }


def _flux(flux: Options, given: Any, box: Box) -> Config:
    if box.is_cylindrical:
        raise UnsupportedError(f"Silt lacks a {flux.kind} on a CylindricalGrid")
    with reading(given, "PseudoRandomLayout") as layout:
        box.require_grid(layout)
        count = {"per_cell": layout.n_macroparticles_per_cell, **_seed(layout)}
    flux.require("flux_normal_axis", *box.axes)
    axis, side = flux.flux_normal_axis, "lower" if flux.flux_direction > 0 else "upper"
    along = box.axes.index(axis)
    off_wall = abs(flux.surface_flux_position - getattr(box, side)[along])
    if off_wall > 1e-9 * (box.upper[along] - box.lower[along]):
        flux.refuse("surface_flux_position", f"this flux comes from the {side} wall")
    if flux.gaussian_flux_momentum_distribution is False and flux.rms_velocity["xyz".index(axis)]:
        flux.refuse("gaussian_flux_momentum_distribution", "it takes True")
    bounds = (
        [*box.along_axes(flux.lower_bound), flux.flux_tmin],
        [*box.along_axes(flux.upper_bound), flux.flux_tmax],
    )
    rate = within(translated(flux.flux, flux.user_defined_kw), box.axes + "t", *bounds)
    motion = {"drift": flux.directed_velocity, "thermal": flux.rms_velocity}
    return {"generate": "flux", "axis": axis, "side": side, "flux": rate, **count, **motion}


def _list(particles: Options, table: Path) -> Config:
    names = "x", "y", "z", "ux", "uy", "uz", "weight"
    rows = np.column_stack(np.broadcast_arrays(*(getattr(particles, name) for name in names)))
    np.savetxt(table, rows, "%.17g", ",", header=",".join(names), comments="")
    return {"file": table.name}


def _source(given: Any, layout: Any, box: Box, table: Path) -> Config:
    listed = "ParticleListDistribution", "FromFileDistribution"
    with reading(given, *BOXES, *FLUXES, "GaussianBunchDistribution", *listed) as distribution:
        if distribution.kind in BOXES:
            return _box(distribution, layout, box) or {"generate": "gaussian", "count": 0}
        if distribution.kind in FLUXES:
            return _flux(distribution, layout, box)
        if distribution.kind not in listed:
            return _bunch(distribution, layout, box)
        if layout is not None:
            raise UnsupportedError(f"a {distribution.kind} takes no {kind_of(layout)}; give None")
        if distribution.kind == "ParticleListDistribution":
            return _list(distribution, table)
        return {"file": str(Path(distribution.file_path).absolute())}


def members(given: Any) -> list[Any]:
    """Of a MultiSpecies, a list, or one species."""
    if isinstance(given, list):
        return [member for entry in given for member in members(entry)]
    return list(given.species_instances_list) if kind_of(given) == "MultiSpecies" else [given]


def species_of(given: Any, layout: Any, box: Box, file: Path, number: int) -> Iterator[Config]:
    """One for each of its distributions. A list of particles is written beside the config."""
    with reading(given, "Species") as species:
        species.accept("particle_shape")  # the simulation compares them
        name = re.sub(r"\W", "_", species.name or f"species{number}", flags=re.ASCII)
        common = _charge_and_mass(species)
        if species.method:
            common["pusher"] = species.translate("method", PUSHERS, species.method)
        if species.density_scale is not None:
            common["weight"] = f"{species.density_scale}*weight"
        distributions = species.initial_distribution
    if distributions is None:
        yield {"name": name, **common, "source": {"generate": "gaussian", "count": 0}}
        return
    distributions = distributions if isinstance(distributions, list) else [distributions]
    layouts = layout if isinstance(layout, list) else [layout] * len(distributions)
    for part, pair in enumerate(zip(distributions, layouts, strict=True)):
        own = f"{name}_{part}" if len(distributions) > 1 else name
        table = file.with_name(f"{file.stem}_{own}.csv")
        yield {"name": own, **common, "source": _source(*pair, box, table)}
