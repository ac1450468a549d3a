"""Where results go. A file gets its name only once it is whole, and never an input's name."""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .errors import BadInput, Failure, listing
from .output import HISTORY

OWN_FOLDER = "post"
PICTURES = (".png", ".pdf", ".svg", ".jpg")


@dataclass(frozen=True)
class Destination:
    """`chosen` is the file of --output, and `source` the file or folder that is read."""

    source: Path
    chosen: Path | None
    overwrite: bool

    @classmethod
    def of(cls, arguments: Namespace) -> "Destination":
        return cls(arguments.path, arguments.output, arguments.overwrite)

    def suffix(self, suffixes: Sequence[str]) -> str:
        """The first is the default."""
        if self.chosen and self.chosen.suffix.lower() not in suffixes:
            raise BadInput(f"--output {self.chosen} must end in one of {listing(suffixes)}")
        return self.chosen.suffix.lower() if self.chosen else suffixes[0]

    def path(self, stem: str, suffixes: Sequence[str]) -> Path:
        name = stem.replace("/", "_") + self.suffix(suffixes)
        folder = self.source if self.source.is_dir() else self.source.parent
        return self.permitted(self.chosen or folder / OWN_FOLDER / name)

    def permitted(self, path: Path) -> Path:
        if path.name == HISTORY or (path.exists() and path.samefile(self.source)):
            raise BadInput(f"{path} is the name of a run's own file; choose another")
        if path.is_dir():
            raise BadInput(f"{path} is a folder; give --output the name of a file")
        if path.exists() and self.chosen and not self.overwrite:
            raise BadInput(f"{path} exists; choose another name, or add --overwrite")
        return path


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Gives a name to write to. It keeps the suffix, from which the writers take the format."""
    partial = path.with_name(f".partial-{os.getpid()}{path.suffix.lower()}")
    new_folders = [folder for folder in path.parents if not os.path.lexists(folder)]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
            with suppress(OSError):  # they are not empty
                for folder in new_folders:
                    folder.rmdir()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise Failure(f"cannot write {path}: {cause}; --output chooses another place") from error
    print(f"wrote {path}")
