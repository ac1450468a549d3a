"""PICMI scripts, against theory and against the configs that they stand for."""

import json
import os
import re
from pathlib import Path

import h5py
import jsonschema
import numpy as np
import pytest
from pysilt import picmi

SOURCE = Path(os.environ.get("SILT_SOURCE_DIR", Path(__file__).parents[2])).resolve()
PROGRAM = Path(os.environ.get("SILT_PROGRAM", SOURCE / "build" / "silt")).resolve()
C, Q, M, EPS0 = (getattr(picmi.constants, name) for name in ("c", "q_e", "m_e", "ep0"))
LENGTH, DENSITY = 32e-6, 1e25


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SILT_PROGRAM", str(PROGRAM))


def grid_of(*cells, walls="periodic", **options):
    return getattr(picmi, f"Cartesian{len(cells)}DGrid")(
        number_of_cells=list(cells),
        lower_bound=[0] * len(cells),
        upper_bound=[LENGTH] * len(cells),
        lower_boundary_conditions=[walls] * len(cells),
        upper_boundary_conditions=[walls] * len(cells),
        **options,
    )


def simulation(grid, solver=None, **options):
    solver = solver or picmi.ElectromagneticSolver(grid=grid, cfl=0.9)
    return picmi.Simulation(solver=solver, verbose=0, silt_backend="cpu", **options)


def add(sim, distribution, layout=None, name="e", **options):
    species = picmi.Species(
        particle_type="electron", name=name, initial_distribution=distribution, **options
    )
    sim.add_species(species, layout)
    return species


def lattice(*sites):
    return picmi.GriddedLayout(n_macroparticles_per_cell=list(sites))


def read(step, path, folder="diags"):
    with h5py.File(f"{folder}/silt_{step:06}.h5") as file:
        found = file[f"data/{step}/{path}"]
        return found[...] if isinstance(found, h5py.Dataset) else sorted(found)


def history(column):
    return np.genfromtxt("diags/history.csv", delimiter=",", names=True)[column]


def config_of(sim):
    sim.write_input_file("sim.json")
    config = json.loads(Path("sim.json").read_text())
    jsonschema.validate(
        config, json.loads((SOURCE / "configs/schema/silt.schema.json").read_text())
    )
    return config


def langmuir(method="electromagnetic", **options):
    grid, omega = grid_of(64), np.sqrt(DENSITY * Q * Q / (M * EPS0))
    solver = getattr(picmi, f"{method.title()}Solver")(grid=grid)
    sim = simulation(grid, solver, time_step_size=np.pi / 2 / omega / 40, **options)
    wave = [None, None, "speed*sin(2*pi*z/L)"]
    plasma = picmi.AnalyticDistribution(
        density_expression=DENSITY, momentum_expressions=wave, speed=1e5, L=LENGTH
    )
    add(sim, plasma, lattice(8))
    return sim, M * 1e5 * omega / Q


@pytest.mark.parametrize("method", ["electromagnetic", "electrostatic"])
def test_a_plasma_wave_after_a_quarter_of_its_period(method):
    sim, amplitude = langmuir(method, max_steps=40)
    config_of(sim)
    sim.step()
    assert read(40, "meshes/E/z").max() == pytest.approx(amplitude, rel=0.005)


def test_steps_in_parts_have_the_same_bits_and_an_earlier_run_is_kept():
    langmuir(max_steps=40)[0].run()
    sim = langmuir(max_steps=40)[0]
    for steps in 7, 13, 100, 1:
        sim.step(steps)
    assert history("step")[-1] == 40
    assert np.array_equal(read(40, "meshes/E/z"), read(40, "meshes/E/z", "diags/earlier-run-1"))


def laser_simulation(grid, laser):
    sim = simulation(grid, max_time=70e-15)
    sim.add_laser(laser, picmi.LaserAntenna(position=[0, 0, 2e-6]))
    return sim


PULSE = {
    "wavelength": 1e-6,
    "propagation_direction": [0, 0, 1],
    "polarization_direction": [0, 1, 0],
}
GAUSSIAN = {
    **PULSE,
    "waist": 5e-6,
    "duration": 8e-15,
    "focal_position": [0, 0, 2e-6],
    "centroid_position": [0, 0, -7e-6],
}


@pytest.mark.parametrize("is_analytic", [False, True])
def test_a_laser_has_the_standard_s_field(is_analytic):
    pulse = "1e9*exp(-((t - peak)/8e-15)**2)*cos(2*pi*c/1e-6*(t - peak) + 1)"
    laser = (
        picmi.AnalyticLaser(field_expression=pulse, Emax=1e9, peak=9e-6 / C, **PULSE)
        if is_analytic
        else picmi.GaussianLaser(E0=1e9, phi0=1, **GAUSSIAN)
    )
    laser_simulation(grid_of(4096, walls="open"), laser).step()
    ahead = np.linspace(0, LENGTH, 4097) + 7e-6 - C * history("time")[-1]
    expected = 1e9 * np.exp(-((ahead / (C * 8e-15)) ** 2)) * np.cos(2 * np.pi * ahead / 1e-6 - 1)
    assert history("time")[-1] == pytest.approx(70e-15, rel=1e-3)
    assert abs(read(int(history("step")[-1]), "meshes/E/y") - expected).max() < 3e6


def test_a_lattice_its_bounds_and_the_species_that_are_written():
    grid = grid_of(4, 4)
    sim = simulation(grid, max_steps=6, time_step_size=None)
    half = picmi.UniformDistribution(density=1e10, upper_bound=[None, None, LENGTH / 2])
    chosen = add(sim, half, lattice(1, 3), "chosen e-", density_scale=2)
    add(sim, half, picmi.PseudoRandomLayout(n_macroparticles_per_cell=2, seed=1))
    sim.add_diagnostic(picmi.ParticleDiagnostic(period=4, species=[chosen], write_dir="out"))
    sim.add_diagnostic(picmi.FieldDiagnostic(grid=grid, period=6, data_list=["Ex", "rho"]))
    assert config_of(sim)["output"]["every"] == 2
    sim.step()
    assert read(4, "particles", "out") == ["chosen_e_"]
    x, z, weights = (
        read(0, f"particles/chosen_e_/{path}", "out")
        for path in ("position/x", "position/z", "weighting")
    )
    np.testing.assert_allclose(np.unique(x), (np.arange(4) + 0.5) * LENGTH / 4)
    np.testing.assert_allclose(np.unique(z), (np.arange(6) + 0.5) * LENGTH / 12)
    assert weights.sum() == pytest.approx(1e10 * LENGTH**2)


@pytest.mark.parametrize("fill_in", [False, True])
def test_a_window_is_filled_only_if_asked(fill_in):
    sim = simulation(grid_of(16, walls="open", moving_window_velocity=[C]), max_steps=30)
    add(sim, picmi.UniformDistribution(density=1e10, fill_in=fill_in), lattice(1))
    sim.step()
    assert history("particles")[-1] == 16 * fill_in


def test_listed_particles_in_applied_fields():
    sim = simulation(grid_of(8), max_steps=10)
    add(sim, picmi.ParticleListDistribution(z=[4e-6, 28e-6], weight=1e-9))
    sim.add_applied_field(picmi.ConstantAppliedField(Ex=1e3, upper_bound=[None, None, 16e-6]))
    sim.add_applied_field(picmi.AnalyticAppliedField(Ex_expression="if(z > 0, a^2, 0)", a=10))
    sim.add_diagnostic(picmi.ParticleDiagnostic(period=10))
    sim.step()
    expected = -Q * np.array([1100, 100]) * history("time")[-1]
    np.testing.assert_allclose(read(10, "particles/e/momentum/x"), expected, rtol=1e-6)


def test_ions_a_foil_a_bunch_and_a_flux():
    sim = simulation(grid_of(640, walls="absorbing_silver_mueller"), max_steps=10)
    foil = picmi.FoilDistribution(
        density=1e12, front=10e-6, thickness=2e-6, exponential_pre_plasma_length=1e-6
    )
    ions = picmi.MultiSpecies(
        particle_types=["#3He", "Ar"],
        names=["helium", "argon"],
        charge_states=[2, 5],
        proportions=[0.25, 0.75],
        initial_distribution=foil,
    )
    sim.add_species(ions, lattice(1))
    bunch = picmi.GaussianBunchDistribution(
        n_physical_particles=2 * np.pi,
        rms_bunch_size=[1e-3, 2e-3, 1e-7],
        centroid_position=[0, 0, 2e-5],
    )
    add(sim, bunch, picmi.PseudoRandomLayout(n_macroparticles=50), "bunch", method="Vay")
    flux = picmi.UniformFluxDistribution(
        flux=1e20,
        flux_normal_axis="z",
        surface_flux_position=LENGTH,
        flux_direction=-1,
        directed_velocity=[0, 0, -1e6],
    )
    add(sim, flux, picmi.PseudoRandomLayout(n_macroparticles_per_cell=2), "flux")
    assert config_of(sim)["species"][0]["mass"] == pytest.approx(5.00641e-27, rel=1e-5)
    sim.step()
    charges = [history(f"{name}_charge")[-1] / Q for name in ("helium", "argon", "bunch", "flux")]
    expected = [0.5 * 3e6, 3.75 * 3e6, -5e5, -1e20 * history("time")[-1]]
    np.testing.assert_allclose(charges, expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-2^2 + 2**-1", -3.5),
        ("1 < 2 < 3 and not 1 > 2", 1),
        ("heaviside(0, 0.5) + ceil(1.2) + pow(2, 3)", 10.5),
        ("sinh(1) - cosh(1) + asin(-0.5) + acos(0.5) + atan(1)", 5 * np.pi / 12 - np.exp(-1)),
    ],
)
def test_expressions(text, expected):
    sim = simulation(grid_of(1), max_steps=1)
    add(sim, picmi.AnalyticDistribution(density_expression=f"10 + ({text})"), lattice(1))
    sim.step()
    assert history("e_charge")[0] == pytest.approx(-Q * LENGTH * (10 + expected), rel=1e-9, abs=0)


def with_solver(**options):
    return simulation(None, picmi.ElectromagneticSolver(grid=grid_of(8), **options))


def with_(method, *arguments):
    sim = simulation(grid_of(8))
    getattr(sim, method)(*arguments)
    return sim


PLASMA = picmi.UniformDistribution(density=1)
LACKING = {
    "ElectromagneticSolver.method = 'CKC'": lambda: with_solver(method="CKC"),
    "divE_cleaning": lambda: with_solver(divE_cleaning=True),
    "compensation": lambda: with_solver(
        source_smoother=picmi.BinomialSmoother(compensation=[True])
    ),
    "neumann": lambda: simulation(grid_of(8, walls="neumann")),
    "moving_window_velocity": lambda: simulation(grid_of(8, 8, moving_window_velocity=[C, C])),
    "gamma_boost": lambda: simulation(grid_of(8), gamma_boost=10),
    "NGP": lambda: simulation(grid_of(8), particle_shape="NGP"),
    "GaussianLaser.zeta": lambda: laser_simulation(
        grid_of(8), picmi.GaussianLaser(a0=1, zeta=1, **GAUSSIAN)
    ),
    "Mirror": lambda: with_("add_applied_field", picmi.Mirror(z_front_location=0)),
    "FieldDiagnostic.grid": lambda: with_(
        "add_diagnostic", picmi.FieldDiagnostic(grid=grid_of(4), period=1)
    ),
    "step_min": lambda: with_("add_diagnostic", picmi.ParticleDiagnostic(period=1, step_min=5)),
    "'erf(z)'": lambda: with_(
        "add_applied_field", picmi.AnalyticAppliedField(Ex_expression="1 + erf(z)")
    ),
    "Species.method = 'Li'": lambda: with_(
        "add_species", picmi.Species(method="Li", initial_distribution=PLASMA), lattice(1)
    ),
}


@pytest.mark.parametrize("words", LACKING)
def test_what_silt_lacks_is_named(words):
    with pytest.raises(picmi.UnsupportedError, match=re.escape(words)):
        LACKING[words]().step()
    assert not list(Path().iterdir())


def test_only_another_code_s_options_are_passed_over():
    with pytest.warns(UserWarning, match="Cartesian1DGrid: warpx_max_grid_size"):
        grid_of(8, warpx_max_grid_size=32)
    with pytest.raises(ValueError, match="max_grid_size"):
        grid_of(8, max_grid_size=32)


def test_the_program_s_refusal_is_raised():
    with pytest.raises(picmi.RunError, match="cfl"):
        with_solver(cfl=2).step()


def test_the_manual_s_script():
    script = re.search(r"```python\n(.*?)```", (SOURCE / "docs/picmi.md").read_text(), re.DOTALL)
    exec(script[1], {})
    assert abs(read(40, "meshes/E/z")).max() > 1e9


def cylinder(outer="dirichlet", **options):
    return picmi.CylindricalGrid(
        number_of_cells=[32, 16],
        lower_bound=[0, 0],
        upper_bound=[LENGTH, LENGTH],
        lower_boundary_conditions=[None, "periodic"],
        upper_boundary_conditions=[outer, "periodic"],
        n_azimuthal_modes=2,
        **options,
    )


def test_a_column_of_plasma_sways_in_mode_1():
    """A cylinder's surface plasmon has 1/sqrt(2) of the plasma frequency, shifted by the wall."""
    density, radius = 1e20, LENGTH / 2
    omega = np.sqrt(density * Q * Q / (M * EPS0) * (1 - (radius / LENGTH) ** 2) / 2)
    sim = simulation(cylinder(), max_time=np.pi / 2 / omega, particle_shape="quadratic")
    plasma = picmi.UniformDistribution(
        density=density, upper_bound=[radius, None, None], directed_velocity=[1e3, 0, 0]
    )
    add(sim, plasma, lattice(2, 4, 1))
    bunch = picmi.GaussianBunchDistribution(n_physical_particles=5, rms_bunch_size=[1e-6] * 3)
    add(sim, bunch, picmi.PseudoRandomLayout(n_macroparticles=10), "bunch")
    sim.add_diagnostic(picmi.FieldDiagnostic(grid=cylinder(), period=1000, data_list=["Er", "Bt"]))
    assert config_of(sim)["species"][1]["source"]["total"] == 5
    sim.run()
    times = history("time")
    assert times[-1] == pytest.approx(np.pi / 2 / omega, rel=0.01)
    field = read(int(history("step")[-1]), "meshes/E/r")[1, :8].mean()
    assert field == pytest.approx(M * 1e3 * omega / Q, rel=0.05)


def test_what_a_cylinder_lacks_is_named():
    grid = cylinder("open")
    assert config_of(simulation(grid, max_steps=1))["fields"]["boundary"] == ["open", "periodic"]
    with pytest.raises(picmi.UnsupportedError, match="pml_cells"):
        config_of(simulation(cylinder("open", pml_cells=[8, 8])))
    with pytest.raises(picmi.UnsupportedError, match="ElectrostaticSolver on a CylindricalGrid"):
        config_of(simulation(grid, picmi.ElectrostaticSolver(grid=grid), time_step_size=1))
