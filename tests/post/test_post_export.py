from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from silt_post import arrays


@pytest.fixture(autouse=True)
def thin_slabs(monkeypatch):
    monkeypatch.setattr(arrays, "SLAB_SAMPLES", 20)


def test_npz_has_every_record_exactly(mixed, post, stored):
    with np.load(post("export", mixed()).written[0]) as saved:
        for name in ["rho", "rows", "flow/y", "wave", "pair_1", "top", "particles/p/position/z"]:
            assert_array_equal(saved[name], stored(mixed(), name), strict=True)
        assert_array_equal(saved["particles/p/charge"], np.full(768, 1.602176634e-19))
        assert (saved["rho.unit"], list(saved["rho.axes"])) == ("C/m^3", ["x", "y", "z"])
        assert_allclose(saved["rho.axis1"], np.linspace(-1e-3, 1e-3, 5))
        assert_allclose(saved["rho.axis2"], np.linspace(1.25e-3, 4.75e-3, 8))


def test_npz_keeps_each_components_own_positions(yee, post):
    with np.load(post("export", yee, "E --step 0").written[0]) as saved:
        assert_array_equal(saved["E/x"][:, 0], saved["E/x.axis0"])
        assert_array_equal(saved["E/z"][:, 0], 2 * saved["E/z.axis0"])
        assert (saved["E/x"].shape, saved["E/z"].shape) == ((4, 8), (5, 8))


def test_npy_has_components_last(mixed, post, stored):
    post("export", mixed(), "pair --slice y=1e-3 -o pair.npy")
    expected = np.stack([stored(mixed(), f"pair_{index}")[:, -1] for index in range(2)], axis=-1)
    assert_array_equal(np.load("pair.npy"), expected, strict=True)


def test_a_projected_count_stays_exact(mixed, post, stored):
    post("export", mixed(), "rows --project x --project z -o rows.npy")
    assert_array_equal(np.load("rows.npy"), stored(mixed(), "rows").sum(axis=(0, 2)), strict=True)


def test_csv_gives_the_numbers_back(mixed, post, stored):
    (path,) = post("export", mixed(), "wave --format csv").written
    assert path.read_text().startswith("x (m),y (m),z (m),wave_re,wave_im\n0.0,-0.001,0.00125,")
    *_, real, imaginary = np.loadtxt(path, np.float32, delimiter=",", skiprows=1).T
    assert_array_equal(real + 1j * imaginary, stored(mixed(), "wave").ravel())


def test_csv_of_a_staggered_vector(yee, post):
    post("export", yee, "E --step 0 -o e.csv")
    x, z, along_x, along_y, along_z = np.loadtxt("e.csv", delimiter=",", skiprows=1).T
    assert len(x) == 4 * 8
    assert_allclose([along_x, along_z], [x, 2 * x])
    assert_allclose(along_y, np.cos(np.pi * z / 4) * np.cos(np.pi / 8))


def test_csv_of_particles(mixed, post, stored):
    (path,) = post("export", mixed(), "p -o p.csv").written
    header, *rows = (line.split(",") for line in path.read_text().splitlines())
    assert [row[0] for row in rows] == [str(index) for index in range(768)]
    positions = [float(row[header.index("position/y (m)")]) for row in rows]
    assert_array_equal(positions, stored(mixed(), "particles/p/position/y"))


def test_silt_reads_its_own_csv(mixed, post, stored):
    (path,) = post("export", mixed(), "p -o p.csv").written
    again = mixed(f'species.0.source={{"file": "{path.resolve()}"}}')
    for name in ("number", "flow/y"):
        assert_allclose(stored(again, name), stored(mixed(), name), 1e-5)


@pytest.mark.parametrize("suffix", ["npz", "csv", "xdmf"])
def test_a_species_with_no_particles(mixed, post, suffix):
    folder = mixed('output.particles="id < 0"')
    assert post("export", folder, f"p -o p.{suffix}").written[-1].stat().st_size > 0


def referred(path, item):
    file, name = item.text.split(":")
    with h5py.File(path.parent / file) as contents:
        assert contents[name].shape == tuple(map(int, item.get("Dimensions").split()))
        return contents[name][...]


def test_xdmf_has_x_vary_fastest(mixed, post, stored):
    path = post("export", mixed(), "--format xdmf").written[0]
    meshes, particles = ElementTree.parse(path).findall(".//Grid[@GridType='Uniform']")
    assert meshes.find("Topology").get("Dimensions") == "8 5 6"
    assert meshes.find("Geometry/DataItem").text == "0.00125 -0.001 0.0"
    found = {item.get("Name"): referred(path, item[0]) for item in meshes.findall("Attribute")}
    assert_array_equal(found["rho"], stored(mixed(), "rho").T)
    assert_array_equal(found["wave_im"], stored(mixed(), "wave").imag.T)
    assert_array_equal(found["flow"][..., 2], stored(mixed(), "flow/z").T)
    places = referred(path, particles.find("Geometry/DataItem"))
    assert_array_equal(places[:, 1], stored(mixed(), "particles/p/position/y"))


def test_xdmf_of_a_series_in_the_xz_plane(yee, post):
    path = post("export", yee, "E -o e.xmf").written[0]
    tree = ElementTree.parse(path)
    assert [time.get("Value") for time in tree.iter("Time")] == ["0.0", "0.25", "0.5"]
    assert [item.text for item in tree.find(".//Geometry")] == ["0.5 0 1.25", "1.0 0.5 0.5"]
    field = referred(path, tree.find(".//Attribute/DataItem"))
    assert field.shape == (8, 1, 4, 3)
    assert_array_equal(field[3, 0, :, 0], [1.25, 1.75, 2.25, 2.75])
