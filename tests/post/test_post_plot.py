import json
import shutil

import h5py
import numpy as np
import pytest
from matplotlib.animation import FFMpegWriter
from matplotlib.colors import LogNorm, SymLogNorm
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence
from silt_post import movie


def image_of(figure, index=0):
    return [image for chart in figure.axes for image in chart.images][index]


def values_of(figure, index=0):
    return image_of(figure, index).get_array().filled(np.nan).T


def title_of(figure):
    return figure.texts[0].get_text()


def test_no_option_gives_a_picture(mixed, post):
    (path,) = post("plot", mixed()).written
    assert path == mixed() / "post" / "rho_000000.png"
    with Image.open(path) as picture:
        assert len(picture.getcolors(1 << 24)) > 100


def test_a_volume_is_sliced_and_labelled(mixed, drawn, stored):
    figure = drawn("plot", mixed())
    assert_array_equal(values_of(figure), stored(mixed(), "rho")[:, 2, :])
    assert_allclose(image_of(figure).get_extent(), [-0.25, 2.75, 1, 5])
    chart, bar = figure.axes
    assert (chart.get_xlabel(), chart.get_ylabel()) == ("x (mm)", "z (mm)")
    assert bar.get_ylabel() == "rho (C/m³)"
    assert title_of(figure) == "rho, y = 0 m"


def test_slice_range_and_transpose(mixed, drawn, stored):
    figure = drawn("plot", mixed(), "--slice z=2.2e-3 --range y=-5e-4: --transpose rows")
    assert_array_equal(values_of(figure), stored(mixed(), "rows")[:, 1:, 2].T)
    assert_allclose(image_of(figure).get_extent(), [-0.75, 1.25, -0.25, 2.75])
    assert title_of(figure) == "rows, z = 2.25 mm"


def test_an_axis_that_is_an_expression_far_from_zero(mixed, drawn):
    grid = '{"axes":["x","if(z>=0,1+z/1e3,0)"],"cells":[2,4],"lower":[0,1],"upper":[1,1.000004]}'
    figure = drawn("plot", mixed(f"deposits.1.grid={grid}"), "number --slice if(z>=0,1+z/1e3,0)")
    assert title_of(figure) == "number, if(z>=0,1+z/1e3,0) = 1.000002"


def test_a_slice_wraps_round_a_periodic_axis(mixed, drawn, stored):
    assert_array_equal(
        values_of(drawn("plot", mixed(), "--slice x=2.9e-3")), stored(mixed(), "rho")[0]
    )


def test_a_projected_density_is_the_deposit_on_fewer_axes(mixed, drawn, stored):
    line = '{"cells":[6],"lower":[0],"upper":[3e-3],"boundary":"periodic"}'
    (chart,) = drawn("plot", mixed(), "--project y --project z").axes
    assert_allclose(
        chart.lines[0].get_ydata(), stored(mixed(f"deposits.0.grid={line}"), "rho"), 1e-6
    )
    assert chart.get_ylabel() == "rho (C/m)"


@pytest.mark.parametrize(
    ("name", "combine"), [("number", np.sum), ("rows", np.sum), ("top", np.nanmax)]
)
def test_a_projection_follows_the_reduction(mixed, drawn, stored, name, combine):
    found = values_of(drawn("plot", mixed(), name, "--project z"))
    assert_allclose(found, combine(stored(mixed(), name), axis=2), 1e-6)


def test_a_projected_mean_is_weighted(mixed, drawn, stored, refusal):
    weighted = {"weight": "exp(z/3e-4)", "where": "z < 4e-3"}
    mean = {"name": "mean", "value": "z", "reduce": "mean", **weighted}
    sums = [{"name": "above", "value": "z", **weighted}, {"name": "below", **weighted}]
    folder = mixed(f"deposits={json.dumps([mean, *sums])}")
    expected = stored(folder, "above").sum(axis=2) / stored(folder, "below").sum(axis=2)
    assert_allclose(values_of(drawn("plot", folder, "mean --project z")), expected, 1e-6)
    assert (expected > 1.2 * np.nanmean(stored(folder, "mean"), axis=2)).all()
    with h5py.File(shutil.copy(folder / "silt_000000.h5", "old.h5"), "r+") as file:
        del file["siltWeights_mean"]
    assert "lacks the weights" in refusal("plot old.h5 mean --project z")
    assert_array_equal(
        values_of(drawn("plot old.h5 mean --slice y=0")), stored(folder, "mean")[:, 2, :]
    )


@pytest.mark.parametrize("weight", ["exp(z/3e-4 + 200)", "exp(z/3e-4 - 200)"])
def test_a_projected_mean_with_weights_beyond_float32(mixed, drawn, weight):
    def projected(weight):
        mean = {"name": "mean", "value": "z", "reduce": "mean", "weight": weight}
        return values_of(drawn("plot", mixed(f"deposits={json.dumps([mean])}"), "--project z"))

    assert_allclose(projected(weight), projected("exp(z/3e-4)"), 1e-5, equal_nan=False)


def test_a_range_narrows_a_projection(mixed, drawn, stored):
    figure = drawn("plot", mixed(), "--project z --range z=2e-3:3e-3")
    assert_allclose(values_of(figure), stored(mixed(), "rho")[..., 2:4].sum(axis=2) * 5e-4, 1e-6)
    assert title_of(figure) == "rho, integrated over z = 2.25 mm to 2.75 mm"


def test_empty_samples_stay_empty(mixed, drawn, stored):
    found = values_of(drawn("plot", mixed(), "depth --project y --log"))
    assert_array_equal(np.isnan(found), np.isnan(stored(mixed(), "depth")).all(axis=1))
    assert np.isnan(found).any()
    assert np.isnan(values_of(drawn("plot", mixed(), "depth --slice z=5e-3 --log"))).all()


@pytest.mark.parametrize(("options", "slope"), [("", 3), ("--transpose", 1 / 3), ("--log", 3)])
def test_arrows_lie_along_the_planes_components(mixed, drawn, options, slope):
    figure = drawn("plot", mixed(), "flow --limits 1 400", options)
    (arrows,) = figure.axes[0].collections
    assert_allclose(values_of(figure), np.sqrt(100**2 + 200**2 + 300**2), 1e-6)
    assert_allclose(arrows.V / arrows.U, slope, 1e-6)


@pytest.mark.parametrize("form", ["compound", "split"])
def test_complex_is_magnitude_and_phase(mixed, drawn, stored, form):
    folder, wave = mixed(f'output.complex="{form}"'), stored(mixed(), "wave")[:, 2, :]
    figure = drawn("plot", folder, "wave")
    assert_allclose(values_of(figure, 0), np.abs(wave), 1e-6)
    assert_allclose(values_of(figure, 1), np.angle(wave), 1e-6)
    assert_array_equal(values_of(drawn("plot", folder, "wave_im")), wave.imag)


def test_a_list_has_a_panel_for_each_component(mixed, drawn, stored):
    figure = drawn("plot", mixed(), "pair")
    assert_array_equal(values_of(figure, 1), stored(mixed(), "pair_1")[:, 2, :])


def test_a_staggered_component_is_at_its_place_without_padding(yee, drawn):
    (line,) = drawn("plot", yee, "E/x --step 0 --slice z").axes[0].lines
    assert_array_equal(line.get_xdata(), [1.25, 1.75, 2.25, 2.75])
    assert_array_equal(line.get_ydata(), line.get_xdata())


def test_a_staggered_vector_is_taken_at_cell_centres(yee, drawn):
    x, z = np.meshgrid(1.25 + np.arange(4) / 2, 0.5 + np.arange(8), indexing="ij")
    averaged_wave = np.cos(np.pi * z / 4) * np.cos(np.pi / 8)
    figure = drawn("plot", yee, "E --step 0")
    assert_allclose(values_of(figure), np.sqrt(5 * x**2 + averaged_wave**2))
    assert_allclose(image_of(figure).get_extent(), [1, 3, 0, 8])


def test_the_current_is_half_a_step_behind(yee, drawn):
    assert title_of(drawn("plot", yee, "J")) == "J, step 2, t = 0.375"


def test_log_scales(mixed, drawn, stored):
    electrons = drawn("plot", mixed('species.0.charge="-q_e"'), "--log")
    assert type(image_of(electrons).norm) is LogNorm
    assert electrons.axes[1].get_ylabel() == "\u2212rho (C/m³)"
    assert values_of(electrons).max() == stored(mixed(), "rho")[:, 2, :].max()
    assert type(image_of(drawn("plot", mixed(), "pair_1 --slice x --log")).norm) is SymLogNorm


def test_a_movie_has_one_scale(yee, post, drawn, monkeypatch):
    peaks = [values_of(drawn("plot", yee, f"B/x --step {step}")).max() for step in range(3)]
    assert peaks[0] < peaks[1] < peaks[2]
    limits, draw = set(), movie.draw

    def watch(figure, *rest):
        draw(figure, *rest)
        limits.add(image_of(figure).get_clim())

    monkeypatch.setattr(movie, "draw", watch)
    (path,) = post("movie", yee, "B/x --dpi 40 --fps 5").written
    assert [*limits] == [pytest.approx((-peaks[2], peaks[2]))]
    with Image.open(path) as film:
        assert [frame.info["duration"] for frame in ImageSequence.Iterator(film)] == [200] * 3


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_mp4(yee, post):
    (path,) = post("movie", yee, "--first 1 --dpi 41 -o e.mp4").written
    assert path.read_bytes()[4:8] == b"ftyp"


def test_mp4_without_ffmpeg(yee, refusal, monkeypatch):
    monkeypatch.setattr(FFMpegWriter, "isAvailable", lambda: False)
    assert "needs ffmpeg" in refusal("movie", yee, "-o e.mp4")


def test_a_log_scale_leaves_out_the_clouds_fringes(silt, drawn, stored):
    source = {"generate": "gaussian", "count": 30, "total": 1, "sigma": [1, 1, 1]}
    grid = {"cells": [96, 96], "lower": [-4, -4], "upper": [4, 4], "boundary": "periodic"}
    folder = silt(
        {
            "grid": grid,
            "shape": {"kernel": "wendland_c2", "radius": 1},
            "species": [{"name": "p", "source": source}],
            "deposits": [{"name": "n", "unit": "1e+10 Msun h/kpc^2"}],
        }
    )
    figure, values = drawn("plot", folder, "--log"), stored(folder, "n")
    low, high = figure.axes[0].images[0].get_clim()
    assert values[values > 0].min() < 1e-12 * high and low > 1e-3 * high
    assert values[values >= low].sum() > 0.998
    assert figure.axes[1].get_ylabel() == "n (10¹⁰ Msun h/kpc²)"
