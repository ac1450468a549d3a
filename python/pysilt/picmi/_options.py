"""Reading a PICMI object so that none of its options can be overlooked."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn

import picmistandard

Config = dict[str, Any]


class UnsupportedError(NotImplementedError):
    """The script asks for something that Silt lacks."""


def implementation(standard: Any) -> Any:
    """The standard's class, but one that tells of the other codes' options which it drops."""
    name = standard.__name__.removeprefix("PICMI_")

    def initialise(self: Any, **options: Any) -> None:
        foreign = [key for key in options if key.split("_")[0] in picmistandard.supported_codes]
        if foreign:
            text = f"{name}: {', '.join(foreign)}: Silt passes over another code's options"
            warnings.warn(text, stacklevel=2)
        standard.__init__(self, **options)

    return type(standard)(name, (standard,), {"__init__": initialise, "__module__": __package__})


def kind_of(given: Any) -> str:
    return str(type(given).__name__).removeprefix("PICMI_")


def _asks_for_something(value: Any) -> bool:
    return any(map(_asks_for_something, value)) if isinstance(value, list) else bool(value)


class Options:
    """Gives an object's options as attributes, and remembers which were read."""

    def __init__(self, given: Any) -> None:
        self.kind = kind_of(given)
        self._given = given
        self._read: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        self._read.add(name)
        return getattr(self._given, name)

    def accept(self, *names: str) -> None:
        """For options that another has stood for, or that Silt meets whatever their value."""
        self._read.update(names)

    def refuse(self, name: str, reason: str = "") -> NoReturn:
        text = f"Silt lacks {self.kind}.{name} = {getattr(self._given, name)!r}"
        raise UnsupportedError(f"{text}; {reason}" if reason else text)

    def require(self, name: str, *allowed: Any) -> None:
        """The option may also be left out."""
        if getattr(self, name) not in (None, *allowed):
            self.refuse(name, f"it takes {' or '.join(map(repr, allowed))}")

    def translate(self, name: str, words: Mapping[Any, str], value: Any) -> str:
        if value not in words:
            self.refuse(name, f"it takes {', '.join(repr(w) for w in words if w is not None)}")
        return words[value]

    def refuse_the_rest(self) -> None:
        for name in type(self._given).model_fields:
            if name not in self._read and _asks_for_something(getattr(self._given, name)):
                self.refuse(name)


@contextmanager
def reading(given: Any, *kinds: str) -> Iterator[Options]:
    """Afterwards, an option that is set and was not read is an error."""
    if kind_of(given) not in kinds:
        raise UnsupportedError(f"Silt lacks {kind_of(given)}; here it takes {', '.join(kinds)}")
    options = Options(given)
    yield options
    options.refuse_the_rest()
