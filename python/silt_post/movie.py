"""The movie verb. It reads the series twice: for the scale, then for the frames."""

import subprocess
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from matplotlib.animation import AbstractMovieWriter, FFMpegWriter, PillowWriter
from tqdm import tqdm

from .destination import Destination, writing
from .drawing import draw, figure_for
from .errors import BadInput, Failure, listing
from .output import Output, find_output, open_step
from .panels import Picture, read_picture, record_name
from .scales import choose_scales


def chosen_files(output: Output, arguments: Namespace) -> list[Path]:
    last = max(output.files) if arguments.last is None else arguments.last
    files = [file for step, file in output.files.items() if arguments.first <= step <= last]
    if len(files[:: arguments.stride]) < 2:
        raise BadInput(
            f"a movie needs two steps or more, and {output.path} has {listing(output.files)}; "
            "give a simulation's folder and a wider choice of steps, or use plot"
        )
    return files[:: arguments.stride]


def pictures(files: list[Path], arguments: Namespace, purpose: str) -> Iterator[Picture]:
    for file in tqdm(files, purpose, leave=False, unit="step", disable=None):
        with open_step(file) as step:
            yield read_picture(step, arguments)


def alike(series: Iterator[Picture], first: Picture) -> Iterator[Picture]:
    """A resumed run may change its deposits."""
    for picture in series:
        if layout(picture) != layout(first):
            raise BadInput(f"the mesh changes at '{picture.title}'; use --first or --last")
        yield picture


def layout(picture: Picture) -> list[object]:
    return [(panel.name, panel.unit, panel.layers[0].values.ndim) for panel in picture.panels]


def writer_for(path: Path, fps: int) -> AbstractMovieWriter:
    if path.suffix.lower() == ".gif":
        return PillowWriter(fps)
    if not FFMpegWriter.isAvailable():
        raise BadInput(f"{path} needs ffmpeg, which is not installed; write a .gif instead")
    return FFMpegWriter(fps)


def film(files: list[Path], arguments: Namespace, writer: AbstractMovieWriter, path: Path) -> None:
    with open_step(files[0]) as step:
        first = read_picture(step, arguments)
    scales = choose_scales(alike(pictures(files, arguments, "scale"), first), arguments)
    figure = figure_for(first, arguments.dpi)
    draw(figure, first, scales)
    with writing(path) as partial, writer.saving(figure, str(partial), arguments.dpi):
        for picture in pictures(files, arguments, "frames"):
            figure.clear()
            draw(figure, picture, scales)
            writer.grab_frame()


def run(arguments: Namespace) -> None:
    files = chosen_files(find_output(arguments.path), arguments)
    with open_step(files[-1]) as step:
        arguments.record = record_name(step, arguments.record)
    path = Destination.of(arguments).path(arguments.record, (".gif", ".mp4"))
    try:
        film(files, arguments, writer_for(path, arguments.fps), path)
    except subprocess.CalledProcessError as error:
        raise Failure(f"ffmpeg could not write {path}: {error.stderr}") from error
