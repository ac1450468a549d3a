"""The export verb."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from .cylinder import chosen_view, is_asked_for, volume
from .destination import Destination
from .errors import BadInput
from .numpy_files import write_npy, write_npz
from .output import Output, Step, find_output, open_step
from .records import Mesh, Species
from .tables import write_csv
from .view import Selection, select
from .xdmf import write_xdmf

SUFFIXES = {"npz": [".npz"], "npy": [".npy"], "csv": [".csv"], "xdmf": [".xdmf", ".xmf"]}


def flat(mesh: Mesh, arguments: Namespace, suffix: str) -> Mesh:
    """Unless a view is asked for, modes stay as they are, or fill a volume for ParaView."""
    if is_asked_for(arguments):
        return chosen_view(mesh, arguments)[0]
    return volume(mesh) if mesh.recipe.modes and suffix == ".xdmf" else mesh


def chosen_records(step: Step, arguments: Namespace, suffix: str) -> list[Mesh | Species]:
    """Only .npz has room for each component's own coordinates."""
    records = step.records(arguments.record)
    selection = Selection(arguments.slice, arguments.project, arguments.range)
    if suffix in (".npy", ".csv") or selection.named or is_asked_for(arguments):
        records = records[:1]
    if not records:
        raise BadInput(f"{step.file} holds no mesh and no particles")
    if selection.named and isinstance(records[0], Species):
        raise BadInput("--slice, --project and --range are for meshes, not for particles")
    if is_asked_for(arguments) and isinstance(records[0], Species):
        raise BadInput("--theta and --mode are for meshes, not for particles")
    records = [flat(one, arguments, suffix) if isinstance(one, Mesh) else one for one in records]
    collocate = suffix != ".npz"
    return [
        select(record.collocated() if collocate else record, selection)
        if isinstance(record, Mesh)
        else record
        for record in records
    ]


def each_step(
    files: list[Path], arguments: Namespace
) -> Iterator[tuple[Step, list[Mesh | Species]]]:
    for file in tqdm(files, leave=False, unit="step", disable=None):
        with open_step(file) as step:
            yield step, chosen_records(step, arguments, ".xdmf")


def export_series(output: Output, arguments: Namespace) -> None:
    destination = Destination.of(arguments)
    path = destination.path(arguments.record or "series", SUFFIXES["xdmf"])
    # In XDMF, a colon ends the name of the HDF5 file.
    numbers = destination.permitted(path.with_name(path.name.replace(":", "_") + ".h5"))
    files = list(output.files.values()) if arguments.step is None else [output.file(arguments.step)]
    write_xdmf(path, numbers, each_step(files, arguments))


def export_step(step: Step, suffix: str, arguments: Namespace) -> None:
    records = chosen_records(step, arguments, suffix)
    stem = f"{records[0].name if len(records) == 1 else 'all'}_{step.number:06d}"
    path = Destination.of(arguments).path(stem, [suffix])
    if suffix == ".npz":
        write_npz(path, step, records)
    else:
        (write_npy if suffix == ".npy" else write_csv)(path, records[0])


def run(arguments: Namespace) -> None:
    output = find_output(arguments.path)
    every = [suffix for suffixes in SUFFIXES.values() for suffix in suffixes]
    suffix = Destination.of(arguments).suffix(SUFFIXES.get(arguments.format, every))
    if suffix in SUFFIXES["xdmf"]:
        export_series(output, arguments)
        return
    with open_step(output.file(arguments.step)) as step:
        export_step(step, suffix, arguments)
