"""Units as products of the symbols in a file's labels. Nothing here converts a value."""

import math
import re
from dataclasses import dataclass

PREFIXES = {"f": -15, "p": -12, "n": -9, "µ": -6, "m": -3, "": 0, "k": 3}
OTHER_PREFIXES = {"u": -6, "\u03bc": -6, "c": -2, "M": 6, "G": 9, "T": 12}
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
FACTOR = r"([^\W\d]+)(?:\^(-?\d+))?"

# Silt spells the units that it works out in base units. These take any power of m beside them.
DERIVED = {
    "C": {"s": 1, "A": 1},
    "V": {"m": 2, "kg": 1, "s": -3, "A": -1},
    "T": {"kg": 1, "s": -2, "A": -1},
}


@dataclass(frozen=True)
class Unit:
    """`vague` is "arbitrary" or "normalized" where the unit is not known."""

    powers: tuple[tuple[str, int], ...] = ()
    vague: str = ""

    def __mul__(self, other: "Unit") -> "Unit":
        if self.vague or other.vague:
            return Unit(vague=self.vague or other.vague)
        powers = dict(self.powers)
        for symbol, power in other.powers:
            powers[symbol] = powers.get(symbol, 0) + power
        return Unit(tuple((symbol, power) for symbol, power in powers.items() if power))

    def __pow__(self, exponent: int) -> "Unit":
        return Unit(tuple((symbol, power * exponent) for symbol, power in self.powers), self.vague)

    def __str__(self) -> str:
        above = [raised(symbol, power) for symbol, power in self.powers if power > 0]
        below = [raised(symbol, -power) for symbol, power in self.powers if power < 0]
        return self.vague or "/".join([" ".join(above) or "1", *below])

    def after(self, number: str) -> str:
        return f"{number} {self}" if self.powers else number

    def label(self, name: str) -> str:
        return name if self == Unit() else f"{name} ({self})"


def raised(symbol: str, power: int) -> str:
    if power == 1:
        return symbol
    return f"({symbol})^{power}" if "^" in symbol else f"{symbol}^{power}"


def symbol_unit(symbol: str, power: int = 1) -> Unit:
    return Unit(((symbol, power),))


def parse_unit(label: str, normalized: bool = False) -> Unit:
    """Text that is no plain product of symbols stays whole, as one symbol."""
    if label == "arbitrary":
        return Unit(vague="normalized" if normalized else label)
    if label == "1":
        return Unit()
    if multiple := re.fullmatch(r"(\d[\d.]*(?:e[-+]?\d+)?) ([^\W\d].*)", label):
        size = re.sub(r"^1e\+?(-?)0*", r"10^\1", multiple[1])
        return symbol_unit(size) * parse_unit(multiple[2])
    if not re.fullmatch(rf"(1|{FACTOR}([ *]{FACTOR})*)(/{FACTOR})*", label):
        return symbol_unit(f"[{label}]")
    unit = Unit()
    for slash, symbol, power in re.findall(f"(/?){FACTOR}", label):
        unit *= symbol_unit(symbol, int(power or 1) * (-1 if slash else 1))
    return with_derived_symbol(unit)


def with_derived_symbol(unit: Unit) -> Unit:
    for symbol, powers in DERIVED.items():
        rest = unit * Unit(tuple(powers.items())) ** -1
        if all(name == "m" for name, _ in rest.powers):
            return symbol_unit(symbol) * rest
    return unit


def metres_in(label: str) -> float:
    """1 for a label that is no length."""
    exponent = (PREFIXES | OTHER_PREFIXES).get(label[:-1], 0) if label.endswith("m") else 0
    return 10.0**exponent


def with_prefix(unit: Unit, size: float) -> tuple[Unit, float]:
    """A multiple of m or s in which `size` reads well, and what to multiply numbers by."""
    if str(unit) not in ("m", "s") or not 0 < size < 0.1:
        return unit, 1.0
    exponent = max(3 * math.floor(math.log10(2 * size) / 3), min(PREFIXES.values()))
    prefix = next(prefix for prefix, power in PREFIXES.items() if power == exponent)
    return symbol_unit(f"{prefix}{unit}"), 10.0**-exponent


def quantity(value: float, unit: Unit, digits: int = 5) -> str:
    shown, factor = with_prefix(unit, abs(value))
    return shown.after(f"{value * factor:.{digits}g}")


def typeset(text: str) -> str:
    """For Matplotlib, to which a dollar sign opens a formula."""
    text = re.sub(r"\^(-?\d+)(?![.\d])", lambda power: power[1].translate(SUPERSCRIPTS), text)
    return text.replace("$", r"\$")
