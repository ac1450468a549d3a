"""The kinds of value on the command line, and the options that several verbs share."""

import argparse
import math
import re
from pathlib import Path
from typing import Any, NoReturn

from .errors import BadInput


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, **settings)
        # Before Python 3.14, -1e-3 would be taken for an option.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}; see {self.prog} --help")


def number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(f"'{text}' is not a finite number")
    return value


def not_negative(text: str) -> float:
    if number(text) < 0:
        raise argparse.ArgumentTypeError(f"'{text}' is negative")
    return number(text)


def count_up_to(most: float) -> Any:
    def count(text: str) -> int:
        if not 1 <= number(text) <= most or number(text) % 1:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 to {most:g}")
        return int(number(text))

    return count


def axis_place(text: str) -> tuple[str, float | None]:
    """An axis is named by its expression, which may hold a comparison."""
    parts = re.fullmatch(r"(.*[^<>=!])=([^=]*)", text)
    return (parts[1], number(parts[2])) if parts else (text, None)


def axis_range(text: str) -> tuple[str, float, float]:
    parts = re.fullmatch(r"(.+)=(.*):(.*)", text)
    if not parts:
        raise argparse.ArgumentTypeError(f"'{text}' is not AXIS=LOW:HIGH, such as x=0:1e-3")
    name, low, high = parts.groups()
    return name, number(low) if low else -math.inf, number(high) if high else math.inf


def add_source(parser: Parser, record: str = "") -> None:
    parser.add_argument("path", type=Path, metavar="OUTPUT", help="a run's folder, or one file")
    if record:
        parser.add_argument("record", nargs="?", metavar="RECORD", help=record)


def add_step(parser: Parser, default: str = "the last") -> None:
    parser.add_argument("--step", type=int, metavar="N", help=f"the step (default: {default})")


def add_destination(parser: Parser, formats: str) -> None:
    group = parser.add_argument_group("the file to write")
    group.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help=f"{formats} (default: in OUTPUT/post/)"
    )
    group.add_argument("--overwrite", action="store_true", help="let --output replace a file")


def add_selection(parser: Parser, only_projections: bool = False) -> None:
    group = parser.add_argument_group("the part of the mesh; each may be given for several axes")
    group.add_argument(
        "--project",
        action="append",
        default=[],
        metavar="AXIS",
        help="integrate a density along the axis; add up a plain sum or a count; take the mean, "
        "min or max of such a mesh",
    )
    if only_projections:
        return
    group.add_argument(
        "--slice",
        action="append",
        default=[],
        type=axis_place,
        metavar="AXIS[=PLACE]",
        help="take the samples nearest to a coordinate, in the unit that info gives, or the middle",
    )
    group.add_argument(
        "--range",
        action="append",
        default=[],
        type=axis_range,
        metavar="AXIS=LOW:HIGH",
        help="keep only the samples between two coordinates",
    )
    view = parser.add_argument_group("a cylindrical grid").add_mutually_exclusive_group()
    view.add_argument(
        "--theta",
        type=number,
        metavar="DEGREES",
        help="the plane at this angle from x (default: 0)",
    )
    view.add_argument("--mode", type=int, metavar="M", help="one azimuthal mode instead")


def add_particles(parser: Parser) -> None:
    group = parser.add_argument_group("a species' histogram; --range chooses its particles")
    group.add_argument(
        "--axes",
        type=lambda text: text.split(","),
        metavar="A[,B]",
        help="of x, y, z, ux, uy, uz, energy and its columns (default: such as z,uz)",
    )
    group.add_argument(
        "--bins", type=count_up_to(4096), metavar="N", help="along each axis (default: up to 200)"
    )


def add_look(parser: Parser) -> None:
    group = parser.add_argument_group("the look")
    group.add_argument("--log", action="store_true", help="use a logarithmic scale")
    group.add_argument(
        "--limits", nargs=2, type=number, metavar=("LOW", "HIGH"), help="the ends of the scale"
    )
    group.add_argument("--colormap", metavar="NAME", help="one of Matplotlib's, such as viridis")
    group.add_argument("--transpose", action="store_true", help="swap the two axes")
    group.add_argument("--envelope", action="store_true", help="draw the lasers' envelope on top")
    group.add_argument(
        "--comoving", action="store_true", help="measure places in the moving window"
    )
    group.add_argument("--title", metavar="TEXT", help="replace the title")
    group.add_argument(
        "--dpi", type=count_up_to(1200), default=130, help="pixels an inch (default: 130)"
    )
