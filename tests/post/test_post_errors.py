import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from matplotlib.figure import Figure
from silt_post.verbs import VERBS

SOURCE = Path(__file__).parents[2]


@pytest.mark.parametrize("verb", VERBS)
def test_help(post, capsys, verb):
    assert f"\n  {verb} " in post("--help").out
    with pytest.raises(SystemExit, match="0"):
        post(verb, "--help")
    assert f"example: silt-post {verb} " in capsys.readouterr().out


def test_as_a_module_with_no_display(yee, tmp_path):
    command = [sys.executable, "-m", "silt_post", "plot", yee, "-o", tmp_path / "e.png"]
    environment = {**os.environ, "PYTHONPATH": str(SOURCE / "python"), "MPLBACKEND": "TkAgg"}
    environment.pop("DISPLAY", None)
    first, again = (subprocess.run(command, env=environment, capture_output=True) for _ in "12")
    assert (first.returncode, first.stdout.decode()) == (0, f"wrote {tmp_path / 'e.png'}\n")
    assert (again.returncode, b"Traceback" in again.stderr) == (2, False)


@pytest.mark.parametrize("verb", [verb for verb in VERBS if verb != "history"])
def test_bad_files(yee, refusal, verb):
    whole = (yee / "silt_000000.h5").read_bytes()
    Path("empty").mkdir()
    Path("cut.h5").write_bytes(whole[: len(whole) // 2])
    Path("blank.h5").write_bytes(whole[:3000] + bytes(len(whole) - 3000))
    Path("whole.h5").write_bytes(whole)
    for path, words in [
        ("missing", "No such file"),
        ("empty", "holds no silt_NNNNNN.h5"),
        ("cut.h5", "cut short"),
        ("blank.h5", "damaged"),
        (SOURCE / "configs" / "beam.json", "not HDF5"),
        (SOURCE / "inputs" / "snapshot.0.hdf5", "not an output file"),
    ]:
        assert words in refusal(verb, path, "whole.h5" if verb == "compare" else "")


@pytest.mark.parametrize("blocks", [1, 40])
def test_xdmf_that_does_not_fit(mixed, tmp_path, blocks):
    """A limit on file size fails a write as a full disk does."""
    export = [sys.executable, "-m", "silt_post", "export", mixed(), "-o", tmp_path / "new/a.xdmf"]
    command = ["sh", "-c", f'ulimit -f {blocks}; exec "$@"', "sh", *export]
    environment = {**os.environ, "PYTHONPATH": str(SOURCE / "python")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "cannot write" in line, list(tmp_path.iterdir())) == (1, True, [])


def test_a_lost_attribute(yee, refusal):
    shutil.copy(yee / "silt_000000.h5", "a.h5")
    with h5py.File("a.h5", "r+") as file:
        del file["data/0/meshes/E"].attrs["gridSpacing"]
    assert "a.h5 is damaged or was changed" in refusal("info a.h5")


def test_a_folder_of_runs(yee, refusal):
    assert f"choose from {yee}" in refusal("plot", yee.parent)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("plto", "did you mean 'plot'"),
        ("plot Rho", "did you mean 'rho'"),
        ("plot flow/w", "did you mean 'flow/"),
        ("plot p --project x", "particles have no slices"),
        ("plot --step 3", "the nearest is 0"),
        ("plot --slice w", "choose from x, y, z"),
        ("plot --slice z=2", "z goes from 0.001 to 0.005 m"),
        ("plot --slice z=nan", "not a finite number"),
        ("plot --slice z --project z", "twice"),
        ("plot --slice z --range z=0:1", "twice"),
        ("plot --slice x --slice y --project z", "no axis"),
        ("plot --range z=1:2", "no sample"),
        ("plot --range z=1", "AXIS=LOW:HIGH"),
        ("plot --limits 1 -1e-3", "must be below"),
        ("plot --colormap viridus", "did you mean 'viridis'"),
        ("plot --dpi 0", "whole number"),
        ("plot -o a.h5", "must end in"),
        ("movie", "two steps"),
        ("export p --slice x", "not for particles"),
        ("export p -o p.npy", "as .npz"),
        ("export --format csv -o a.npz", "must end in"),
    ],
)
def test_bad_usage(mixed, refusal, command, words):
    assert words in refusal(command.split()[0], mixed(), *command.split()[1:])


def test_no_verb_changes_its_input(yee, post, drawn, refusal):
    run = Path(shutil.copytree(yee, "run", ignore=shutil.ignore_patterns("post")))
    before = {file: file.read_bytes() for file in run.iterdir()}
    for verb in ["plot", "history", "spectrum"]:
        drawn(verb, run)
    for command in ["info", "export", "export --format xdmf", "compare run"]:
        post(command, run)
    assert "run's own file" in refusal("export run -o run/history.csv --overwrite")
    assert {file: file.read_bytes() for file in run.iterdir() if file.name != "post"} == before


def test_a_named_file_is_replaced_only_on_request(yee, post, refusal):
    Path("mine.csv").write_text("precious")
    assert "--overwrite" in refusal("export", yee, "-o mine.csv")
    assert Path("mine.csv").read_text() == "precious"
    post("export", yee, "-o mine.csv --overwrite")
    assert Path("mine.csv").read_text().startswith("x (normalized),")


def test_a_failed_write_keeps_the_earlier_file(yee, post, monkeypatch):
    def fill_the_disk(_figure, path):
        path.write_text("half")
        raise OSError(28, "")

    monkeypatch.setattr(Figure, "savefig", fill_the_disk)
    Path("a.png").write_text("earlier")
    assert "No space left" in post("plot", yee, "-o a.png --overwrite", status=1).err
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("a.png", "earlier")]
