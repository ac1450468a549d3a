"""Pictures of runs with a window and a laser, and of a species' particles."""

import numpy as np
import pytest
from PIL import Image
from silt_post.phase_space import MEV

LASER = {"wavelength": 1, "a0": 0.5, "duration": 1.5, "peak_time": 5, "plane": 11, "waist": 20}
LASER |= {"direction": [0, 0, 1], "polarization": [0, 1, 0], "phase": 1}
WAKE = {
    "units": "normalized",
    "grid": {
        "axes": ["x", "z"],
        "cells": [4, 240],
        "lower": [-4, 0],
        "upper": [4, 12],
        "boundary": ["periodic", "open"],
    },
    "time": {"steps": 250, "dt": 0.048},
    "window": {"axis": "z"},
    "fields": {"solver": "electromagnetic", "self_field": False, "lasers": [LASER]},
    "species": [
        {
            "name": "electrons",
            "charge": -1,
            "mass": 1,
            "source": {"generate": "box", "density": 0.1, "per_cell": 1, "placement": "quiet"},
        }
    ],
    "deposits": [{"name": "n", "per_volume": True}],
    "output": {"every": 125, "particles": True},
}
# Protons with these kinetic energies, in MeV, and weights.
ENERGIES, WEIGHTS = np.array([100.0, 400.0, 1000.0]), np.array([1.0, 2.0, 4.0])
PROTON, LIGHT = 1.67262192595e-27, 299792458.0
MOMENTA = np.sqrt((1 + ENERGIES * MEV / (PROTON * LIGHT**2)) ** 2 - 1)


@pytest.fixture(scope="module")
def protons(silt, tmp_path_factory):
    table = tmp_path_factory.mktemp("protons") / "p.csv"
    rows = np.column_stack([[0.1, 0.2, 0.4], MOMENTA * LIGHT, WEIGHTS])
    np.savetxt(table, rows, header="z uz weight")
    grid = {"axes": ["z"], "cells": [4], "lower": [0], "upper": [1], "boundary": "open"}
    species = {"name": "Protons", "charge": "q_e", "mass": "m_p", "source": {"file": str(table)}}
    config = {"grid": grid, "time": {"steps": 1, "dt": 1e-20}, "species": [species]}
    return silt({**config, "output": {"particles": True}})


def test_a_picture_follows_the_window(silt, drawn):
    folder = silt(WAKE)
    chart = drawn("plot", folder).axes[0]
    assert chart.get_xlabel().startswith("z")
    assert chart.get_xlim() == pytest.approx((11.975, 24.025))
    chart = drawn("plot", folder, "--comoving --range z=2:6").axes[0]
    assert chart.get_xlim() == pytest.approx((1.975, 6.025))


def test_the_envelope_is_the_laser_s(silt, drawn):
    beneath, envelope = drawn("plot", silt(WAKE), "--envelope").axes[0].images
    assert np.median(beneath.get_array()) == pytest.approx(0.1, 0.05)
    line = envelope.get_array()[2]
    z = np.linspace(12.025, 23.975, len(line))
    assert np.abs(line - np.pi * np.exp(-(((z - 18) / 1.5) ** 2))).max() < 0.03 * np.pi


def test_a_movie_of_a_line_with_its_envelope(silt, post):
    (file,) = post("movie", silt(WAKE), "E/z --slice x --envelope --comoving --dpi 40").written
    assert Image.open(file).n_frames == 3


def test_an_energy_spectrum(protons, post):
    table, picture = post("spectrum", protons, "Protons --bins 9 --log").written
    assert table.read_text().startswith("energy (MeV),Protons (1/MeV)\n")
    energy, density = np.loadtxt(table, delimiter=",", skiprows=1).T
    assert energy == pytest.approx(np.arange(150, 1000, 100))
    assert np.cumsum(density)[[0, 4, 8]] * 100 == pytest.approx([1, 3, 7])
    assert picture.stat().st_size > 0


def test_a_phase_space(protons, drawn):
    chart = drawn("plot", protons, "Protons --bins 2").axes[0]
    assert (chart.get_xlabel(), chart.get_ylabel()) == ("z (m)", "uz (c)")
    assert chart.get_ylim() == pytest.approx(MOMENTA[[0, -1]])
    assert chart.images[0].get_array().tolist() == [[3, 0], [0, 4]]
    chart = drawn("plot", protons, "Protons --axes z --bins 1 --range energy=200:").axes[0]
    assert chart.lines[0].get_ydata() == pytest.approx([6 / 0.2])


def test_a_species_history(protons, post):
    printed = post("history", protons, "Protons").out
    assert f"Protons_mean_energy (MeV): {np.average(ENERGIES, weights=WEIGHTS):.7g} to" in printed


def test_refusals(silt, protons, refusal):
    assert "has none" in refusal("plot", protons, "--comoving")
    assert "has none" in refusal("plot", protons, "--envelope")
    assert "along the laser's axis, z" in refusal("plot", silt(WAKE), "--envelope --slice z")
    assert "simulation's axes" in refusal("plot", silt(WAKE), "electrons --envelope")
    assert "energy" in refusal("plot", protons, "Protons --axes enrgy")
    assert "--range" in refusal("plot", protons, "Protons --slice z")
    assert "name one" in refusal("plot", silt(WAKE), "--axes z,uz")
    assert "is for a mesh" in refusal("spectrum", protons, "Protons --contrast")
    assert "protons" in refusal("history", protons, "ions")
    assert "output.particles" in refusal("plot", silt(WAKE, "output.particles=false"), "electrons")
