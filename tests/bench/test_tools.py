"""The peers script and the chart, at small sizes and with NumPy standing in for a peer."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

SOURCE = Path(__file__).parents[2].resolve()
BUILD = Path(os.environ.get("SILT_PROGRAM", SOURCE / "build" / "silt")).resolve().parent
sys.path.insert(0, str(SOURCE / "tools" / "peers"))

import contest  # noqa: E402
import cpu_peers  # noqa: E402
import plasma  # noqa: E402
import scatter  # noqa: E402
import silt_side  # noqa: E402
from cases import CASES, make_rows  # noqa: E402

SCATTERED = [
    replace(case, count=2000, cells=20, bins=min(case.bins, 70000))
    for case in CASES
    if scatter.forms(case) and not case.is_plasma
]


@pytest.fixture
def library():
    if b"libasan" in (BUILD / "libsilt.so").read_bytes():
        pytest.skip("Python cannot load a library that is built with ASan")
    return silt_side.Library(BUILD / "libsilt.so")


def add_up(case, form, places, values):
    sums = np.zeros(case.result_shape, scatter.sum_type(case))
    for samples, terms in scatter.scatters(
        np, case, form, places, values, scatter.offsets_of(case)
    ):
        np.add.at(sums, samples, terms)
    return sums


@pytest.mark.parametrize("case", SCATTERED, ids=lambda case: case.name)
def test_a_right_peer_passes_and_one_that_loses_a_row_fails(library, case):
    rows = make_rows(case)
    methods = [
        contest.Method(
            peer, form, lambda f=form, r=kept: add_up(case, f, rows.places[r], rows.values[r])
        )
        for form in scatter.forms(case)
        for peer, kept in {"right": slice(None), "wrong": slice(1, None)}.items()
    ]
    with silt_side.Deposit(library, case, rows, bool(library.gpu_names()), 1) as silt:
        silt.run()
        for outcome in contest.try_peer("numpy", methods, silt, silt.fetch_result(), 1):
            assert (outcome.failure is None) == (outcome.peer == "right"), outcome


@pytest.mark.parametrize("name", ["bins-256", "counts-256", "scalar-bins-65536"])
def test_bincount_agrees(library, name):
    case = replace(next(case for case in CASES if case.name == name), count=2000)
    rows = make_rows(case)
    with silt_side.Deposit(library, case, rows, False, 1) as silt:
        silt.run()
        methods = cpu_peers.numpy_methods(case, rows, None)
        (outcome,) = contest.try_peer("numpy", methods, silt, silt.fetch_result(), 1)
    assert outcome.failure is None
    assert outcome.error < 1e-6


def test_a_gather_and_the_deposit_it_is_timed_against_are_adjoint(library):
    case = next(case for case in CASES if case.name == "gather-complex-es7-float64").shrunk(16)
    rows = make_rows(case)
    field = rows.values.copy()
    with silt_side.Deposit(library, case, rows, False, 1) as silt:
        silt.run()
        silt.deposit_back()
        assert (field * rows.values).sum() == pytest.approx((silt.result**2).sum(), rel=1e-12)


def test_a_peer_counts_with_its_fastest_right_configuration():
    slow, fast = contest.Outcome("a", "slow", 3), contest.Outcome("a", "fast", 2)
    wrong = contest.Outcome("a", "wrong", 1, failure="differs")
    assert contest.best_of_each_peer([slow, wrong, fast]) == [fast, wrong]


def test_a_plasma_is_timed_before_its_last_output():
    case = next(case for case in CASES if case.is_plasma).shrunk(16)
    run = plasma.run_silt(BUILD / "silt", case, contest.Settings(False, 1, 1, 20, []))
    assert plasma.timed_steps(run, 20) == (10, 18)
    particles = plasma.DENSITY * (case.cells * plasma.DEBYE_LENGTH) ** 3
    thermal = 1.5 * particles * plasma.M_E * (plasma.THERMAL * plasma.C) ** 2
    assert run.energies[0] == pytest.approx(thermal, rel=0.05, abs=0)


def test_a_missing_peer_is_skipped(library, tmp_path):
    options = ["--backend", "cpu", "--peers", "warpx", "--only", "small", "pic", "--build", BUILD]
    command = [sys.executable, SOURCE / "tools/peers", *options, "--json", tmp_path / "out.json"]
    assert "warpx is not installed" in subprocess.check_output(command, env={"PATH": ""}, text=True)
    (case,) = json.loads((tmp_path / "out.json").read_text())["cases"]
    assert (case["case"], case["peers"]) == ("vector-linear-small", [])


def test_the_chart_joins_the_files_and_leaves_out_failures(tmp_path):
    peers = [{"peer": "a<b", "ms": 5, "failure": None}, {"peer": "c", "ms": 1, "failure": "wrong"}]
    for name, case in {
        "bench": {"ms": 2, "baseline_ms": 20},
        "peers": {"ms": 3, "peers": peers},
    }.items():
        (tmp_path / name).write_text(json.dumps({"device": "D", "cases": [{"case": "x", **case}]}))
    command = [sys.executable, SOURCE / "tools/chart.py", "bench", "peers"]
    svg = ElementTree.fromstring(subprocess.check_output(command, cwd=tmp_path))
    words = [text.text.split()[0] for text in svg.findall("{*}text")]
    assert words == ["D:", "x", "Silt", "2.00", "a<b", "5.00", "plain", "20.0"]
    assert [float(bar.get("width")) for bar in svg.findall("{*}rect")] == [15, 37.5, 150]
