"""Each verb's options and help. The module of the verb's name does its work."""

from pathlib import Path

from . import options
from .options import Parser

RECORD = "a mesh, a component such as E/x, or a species (default: the first deposit, or else E)"
PICTURE = ".png, .pdf, .svg or .jpg"


def info(parser: Parser) -> None:
    options.add_source(parser)
    options.add_step(parser)
    parser.add_argument("--brief", action="store_true", help="read no samples: no totals or ranges")


def plot(parser: Parser) -> None:
    options.add_source(parser, RECORD)
    options.add_step(parser)
    options.add_selection(parser)
    options.add_particles(parser)
    options.add_look(parser)
    options.add_destination(parser, PICTURE)


def history(parser: Parser) -> None:
    parser.add_argument("path", type=Path, metavar="OUTPUT", help="a run's folder, or its CSV file")
    parser.add_argument(
        "species",
        nargs="?",
        metavar="SPECIES",
        help="draw its charge, energy, spread and emittance instead",
    )
    group = parser.add_argument_group("the fit")
    group.add_argument(
        "--fit", action="store_true", help="fit the growth rate and frequency of a wave's amplitude"
    )
    group.add_argument(
        "--energy",
        choices=["electric", "magnetic", "kinetic"],
        help="the energy to fit (default: the field energy that gets larger)",
    )
    for flag, name in (("--from", "start"), ("--to", "end")):
        group.add_argument(
            flag,
            dest=name,
            type=options.number,
            metavar="TIME",
            help=f"the {name} of the fit (default: found from the curve)",
        )
    options.add_destination(parser, PICTURE)


def movie(parser: Parser) -> None:
    options.add_source(parser, RECORD)
    parser.add_argument("--first", type=int, default=0, metavar="N", help="skip earlier steps")
    parser.add_argument("--last", type=int, metavar="N", help="skip later steps")
    parser.add_argument(
        "--stride", type=options.count_up_to(1e9), default=1, metavar="N", help="use each Nth file"
    )
    parser.add_argument(
        "--fps", type=options.count_up_to(50), default=10, help="frames a second (default: 10)"
    )
    options.add_selection(parser)
    options.add_particles(parser)
    options.add_look(parser)
    options.add_destination(parser, ".gif, or .mp4 where ffmpeg is installed")


def spectrum(parser: Parser) -> None:
    options.add_source(parser, RECORD)
    options.add_step(parser)
    for flag, meaning in {
        "--contrast": "take the spectrum of mesh/mean - 1",
        "--deconvolve": "divide out the window of the deposit's shape",
        "--shot-noise": "subtract the shot noise; needs --particles or a deposit RECORD_squares",
        "--interlace": "cancel most aliases with a deposit RECORD_shifted, half a cell away",
        "--log-bins": "space the bins evenly in log k",
    }.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    parser.add_argument("--cross", metavar="OTHER", help="take the cross spectrum with this mesh")
    parser.add_argument(
        "--poles",
        type=int,
        nargs="+",
        default=[0],
        metavar="L",
        help="even multipoles (default: 0)",
    )
    parser.add_argument(
        "--los", metavar="AXIS", help="their line of sight (default: the last axis)"
    )
    parser.add_argument(
        "--particles",
        type=options.count_up_to(1e18),
        metavar="N",
        help="the number of macroparticles, if all add the same amount; implies --shot-noise",
    )
    parser.add_argument(
        "--bins",
        type=options.count_up_to(1e6),
        metavar="N",
        help="how many (default: one for each multiple of the lowest k, or 20 in log k)",
    )
    parser.add_argument(
        "--log", action="store_true", help="draw a species' energies on a logarithmic scale"
    )
    options.add_selection(parser, only_projections=True)
    options.add_destination(parser, f".csv, {PICTURE}")


def compare(parser: Parser) -> None:
    parser.add_argument("first", type=Path, metavar="A", help="a run's folder, or one file")
    parser.add_argument("second", type=Path, metavar="B", help="another")
    parser.add_argument(
        "record", nargs="?", metavar="RECORD", help="a mesh, component or species (default: all)"
    )
    options.add_step(parser, "all")
    for flag, meaning in {
        "--tolerance": "the difference allowed, as a share of the record's largest magnitude",
        "--absolute": "the difference allowed on top of that, in the record's unit",
    }.items():
        parser.add_argument(
            flag, type=options.not_negative, default=0, metavar="X", help=f"{meaning} (default: 0)"
        )


def export(parser: Parser) -> None:
    options.add_source(
        parser, "a mesh, component or species (default: all for npz and xdmf, else the first)"
    )
    options.add_step(parser, "the last; all for xdmf")
    parser.add_argument(
        "--format", choices=["npz", "npy", "csv", "xdmf"], help="(default: by --output, or npz)"
    )
    options.add_selection(parser)
    options.add_destination(parser, ".npz, .npy, .csv, .xdmf or .xmf")


# The options, the purpose and an example of each.
VERBS = {
    "info": (info, "list the steps, records, shapes, units and totals", "output --step 0"),
    "plot": (
        plot,
        "draw a line, a slice, a projection or a phase space",
        "output rho --project y --log",
    ),
    "history": (
        history,
        "draw the energies and Gauss's residual, or a species' history",
        "output --fit --from 14 --to 24",
    ),
    "movie": (movie, "draw every step on one scale", "output E/z -o pulse.mp4"),
    "spectrum": (
        spectrum,
        "bin a mesh's power spectrum, or a species' energies",
        "output rho --contrast --deconvolve",
    ),
    "compare": (compare, "tell whether two outputs agree", "cpu gpu --tolerance 1e-5"),
    "export": (export, "write NumPy, CSV or XDMF files", "output rho --slice z=0 -o rho.csv"),
}
