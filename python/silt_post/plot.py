"""The plot verb."""

from argparse import Namespace

from .destination import PICTURES, Destination
from .drawing import draw, figure_for
from .figures import save
from .output import find_output, open_step
from .panels import read_picture, record_name
from .scales import choose_scales


def run(arguments: Namespace) -> None:
    output = find_output(arguments.path)
    with open_step(output.file(arguments.step)) as step:
        stem = "_".join(
            [record_name(step, arguments.record), *(arguments.axes or []), f"{step.number:06d}"]
        )
        path = Destination.of(arguments).path(stem, PICTURES)
        picture = read_picture(step, arguments)
    figure = figure_for(picture, arguments.dpi)
    draw(figure, picture, choose_scales([picture], arguments))
    save(figure, path)
