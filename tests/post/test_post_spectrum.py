import os
import shlex
from pathlib import Path

import numpy as np
import pysilt
import pytest
from numpy.testing import assert_allclose, assert_array_equal

PROGRAM = Path(os.environ.get("SILT_PROGRAM", Path(__file__).parents[2] / "build" / "silt"))
LIBRARY = PROGRAM.resolve().with_name("libsilt.so")
SHAPES = ["ngp", "linear", "tsc", "cubic", "quartic", {"kernel": "es", "width": 4}]


@pytest.fixture
def spectrum(post):
    def run(*parts):
        post("spectrum", *parts, "-o p.csv --overwrite")
        return np.loadtxt("p.csv", delimiter=",", skiprows=1, ndmin=2).T

    return run


def box(cells, upper, source, deposit=(), shape="linear", boundary="periodic"):
    return {
        "precision": "float64",
        "grid": {"cells": cells, "lower": [0] * len(cells), "upper": upper, "boundary": boundary},
        "shape": shape,
        "species": [{"name": "p", "source": {"generate": "box", "density": 3, **source}}],
        "deposits": [{"name": "n", "per_volume": True, **dict(deposit)}],
    }


def noise_box(shape="linear", **deposit):
    """A wide Gaussian, wrapped, is Poisson. A box generator puts the same number in each cell."""
    source = {"generate": "gaussian", "count": 24**3, "total": 648, "sigma": [100, 100, 100]}
    config = box([24, 24, 24], [6, 6, 6], {}, deposit, shape)
    return {**config, "species": [{"name": "p", "source": source}]}


def assert_consistent_with_zero(power, noise, modes):
    """Half of a real mesh's modes are independent, and each one's power varies by its mean."""
    deviations = power / (noise * np.sqrt(2 / modes))
    assert np.abs(deviations).max() < 4
    assert abs(np.average(power / noise, weights=modes)) < 4 * np.sqrt(2 / modes.sum())


@pytest.mark.parametrize("shape", SHAPES)
def test_a_known_mode_at_half_the_nyquist_wavenumber(silt, spectrum, shape):
    source = {"density": "3*(1 + 0.2*cos(2*pi*8*x/5))", "per_cell": 64, "placement": "quiet"}
    folder = silt(box([32], [5], source, shape=shape))
    k, power, _, modes = spectrum(folder, "--contrast --deconvolve")
    assert_allclose(k, 2 * np.pi * np.arange(1, 17) / 5)
    assert_array_equal(modes, [2] * 15 + [1])
    assert power[7] == pytest.approx(5 * 0.2**2 / 4, rel=1e-3)
    assert np.delete(power, 7).max() < 1e-12
    assert spectrum(folder, "--deconvolve")[1][7] == pytest.approx(9 * power[7], rel=1e-3)
    assert spectrum(folder, "--contrast")[1][7] < 0.82 * power[7]


def test_an_oblique_mode_on_unequal_axes(silt, spectrum):
    source = {"density": "1 + 0.5*sin(2*pi*(3*x/4 + 2*z/2))", "per_cell": 27, "placement": "quiet"}
    folder = silt(box([16, 9, 11], [4, 3, 2], source, shape="cubic"))
    k, power, _, modes = spectrum(folder, "--contrast --deconvolve")
    assert power.argmax() == np.abs(k - 2 * np.pi * 1.25).argmin()
    assert (power * modes).max() == pytest.approx(2 * 24 * 0.5**2 / 4, rel=1e-3)
    _, power, _, modes = spectrum(folder, "--contrast --deconvolve --project y --log-bins")
    assert (power * modes).max() == pytest.approx(2 * 8 * 0.5**2 / 4, rel=1e-3)


def test_a_mode_between_walls(silt, spectrum):
    source = {"density": "1 + 0.2*cos(2*pi*3*x/5)", "per_cell": 64, "placement": "quiet"}
    _, power, _, _ = spectrum(
        silt(box([16], [5], source, boundary="reflect")), "--contrast --deconvolve"
    )
    assert power[2] == pytest.approx(5 * 0.2**2 / 4, rel=1e-3)
    assert np.delete(power, 2).max() < 1e-12


@pytest.mark.parametrize("value", [{"abs": 1, "arg": "-3*x"}, ["cos(3*x)", 0, "sin(3*x)"]])
def test_complex_and_vector_power_sums_to_the_mean_square(silt, spectrum, value):
    config = box([15], ["2*pi"], {"per_cell": 64, "placement": "quiet"}, {"value": value})
    _, power, _, modes = spectrum(silt(config), "--deconvolve")
    assert power.argmax() == 2
    assert power @ modes / (2 * np.pi) == pytest.approx(9, rel=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_shot_noise_up_to_the_nyquist_wavenumber(silt, spectrum, shape):
    folder = silt(noise_box(shape))
    _, power, noise, modes = spectrum(folder, f"--contrast --deconvolve --particles {24**3}")
    assert noise[0] == pytest.approx(6**3 / 24**3, rel=0.03)
    assert_consistent_with_zero(power, noise, modes)
    assert_allclose(spectrum(folder, "--contrast --deconvolve")[1], power + noise)
    assert_consistent_with_zero(*spectrum(folder, f"--particles {24**3}")[1:])


@pytest.mark.parametrize("per_volume", [True, False])
@pytest.mark.parametrize("options", ["--contrast", "--deconvolve", "--project z"])
def test_weighted_shot_noise_by_the_advice_given(silt, spectrum, refusal, per_volume, options):
    weights = {"value": "1 + 9*(sin(id) > 0.9)", "weight": "2*weight", "where": "id > 999"}
    config = noise_box(per_volume=per_volume, **weights)
    advice = shlex.split(refusal("spectrum", silt(config), "--shot-noise").split("--set")[1])
    assert_consistent_with_zero(*spectrum(silt(config, *advice), "--shot-noise", options)[1:])


@pytest.mark.parametrize("change", [{"where": "id > 9"}, {"where": "id > 999", "species": ["p"]}])
def test_squares_of_other_particles_are_refused(silt, spectrum, refusal, change):
    config = noise_box(where="id > 999")
    config["species"].append({"name": "q", "source": {**config["species"][0]["source"], "seed": 5}})
    config["deposits"].append({"name": "n_squares", "weight": "weight^2", **change})
    message = refusal("spectrum", silt(config), "n --shot-noise")
    assert f"another {list(change)[-1]}" in message
    advice = shlex.split(message.split("--set")[1])
    assert_consistent_with_zero(*spectrum(silt(config, *advice), "n --shot-noise")[1:])


def test_a_shifted_position_is_a_length_too(silt, spectrum):
    shifted = silt(noise_box(), 'grid.axes=["x", "y", "z + vz/0.1"]')
    assert_array_equal(spectrum(shifted), spectrum(silt(noise_box())))


def test_a_count_knows_its_own_shot_noise(silt, spectrum):
    folder = silt(noise_box("cubic"), 'deposits.0={"name":"n","reduce":"count"}')
    _, power, noise, modes = spectrum(folder, "--contrast --shot-noise")
    assert_allclose(noise, 6**3 / 24**3)
    assert_consistent_with_zero(power, noise, modes)


def test_an_override_of_the_shape_is_honoured(silt, spectrum):
    by_override = silt(noise_box("ngp"), 'deposits.0.shape="cubic"')
    expected = spectrum(silt(noise_box("cubic")), "--deconvolve")
    assert_array_equal(spectrum(by_override, "--deconvolve"), expected)


def test_beta_as_a_number_and_as_an_expression(silt, spectrum, refusal):
    number, expression = (
        silt(noise_box({"kernel": "es", "width": 3, "beta": beta})) for beta in (4, "2*2")
    )
    assert_consistent_with_zero(*spectrum(number, f"--deconvolve --particles {24**3}")[1:])
    assert_array_equal(spectrum(expression), spectrum(number))
    assert "beta as a number" in refusal("spectrum", expression, "--deconvolve")


def test_no_option_gives_a_table_and_a_picture(mixed, post):
    table, picture = post("spectrum", mixed()).written
    assert table.read_text().startswith("k (1/m),power (C^2/m^3),shot_noise (C^2/m^3),modes\n")
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_what_has_no_spectrum(silt, mixed, yee, refusal):
    assert "NaN" in refusal("spectrum", mixed(), "depth")
    assert "no window" in refusal("spectrum", yee, "E --deconvolve")
    assert "flow/x" in refusal("spectrum", mixed(), "flow --contrast")
    assert "mean of E/y is 0" in refusal("spectrum", yee, "E/y --step 0 --contrast")
    assert "scalar sum" in refusal("spectrum", mixed(), "wave --shot-noise")
    assert "--project" in refusal("spectrum", silt("two_stream"))


def test_interlacing_poles_and_crossing_are_pysilt_s(silt, spectrum, refusal, stored, monkeypatch):
    config = noise_box("pcs", value="1 + sin(z)") | {"output": {"particles": True}}
    config["deposits"].append({"name": "even", "per_volume": True})
    overrides = []
    for name in "n", "even":
        message = refusal("spectrum", silt(config, *overrides), name, "--interlace")
        overrides.append(shlex.split(message)[-1])
    folder = silt(config, *overrides)
    if b"libasan" in LIBRARY.read_bytes():
        pytest.skip("Python cannot load a library that is built with ASan")
    monkeypatch.setenv("SILT_LIBRARY", str(LIBRARY))
    positions = np.stack([stored(folder, f"particles/p/position/{axis}") for axis in "xyz"], 1)
    same = {"box": 6, "cells": 24, "shape": "pcs", "poles": (0, 2), "los": 1}
    options = "--contrast --deconvolve --interlace --poles 0 2 --los y"
    weights = 1 + np.sin(positions[:, 2])
    for more, expected in (
        (f"even --particles {24**3}", pysilt.power_spectrum(positions, **same)),
        (
            "n --cross even",
            pysilt.power_spectrum(positions, weights=weights, other=positions, **same),
        ),
    ):
        k, *power, _, modes = spectrum(folder, more, options)
        assert_allclose(k, expected.k)
        assert_allclose(power, expected.power, rtol=1e-8)
        assert_array_equal(modes, expected.modes)
    assert "even numbers" in refusal("spectrum", folder, "--poles 1")
    assert "one of the axes" in refusal("spectrum", folder, "--los w")
    assert "no shot noise" in refusal("spectrum", folder, "n --cross even --shot-noise")


def test_clouds_with_a_radius_have_a_spectrum_but_no_window(silt, spectrum, refusal):
    folder = silt(
        box([8, 8], [1, 1], {"per_cell": 2}, shape={"kernel": "wendland_c2", "radius": 0.3})
    )
    assert spectrum(folder, "--contrast")[1].all()
    assert "no one window" in refusal("spectrum", folder, "--deconvolve")
