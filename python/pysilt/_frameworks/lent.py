"""Memory that a compiler lends for one call, or that does not exist yet."""

from typing import NamedTuple

import numpy as np

from .._view import CPU, Array, Device, View, packed_strides
from .base import Framework


class Lent(NamedTuple):
    lender: "Lender"
    view: View


class Lender(Framework):
    """With no `result`, a call only makes its checks, and gives a blank of the result's type."""

    name = "compiled"

    def __init__(self, result: View | None = None, stream: int = 0) -> None:
        super().__init__(np)
        self.runs = result is not None
        self._result, self._stream = result, stream

    def lend(self, view: View) -> Lent:
        view.array = Lent(self, view)
        return Lent(self, view)

    def blank(self, shape: tuple[int, ...], dtype: str) -> Lent:
        return self.lend(View(None, 0, dtype, 1, shape, packed_strides(shape), CPU))

    def view(self, array: Array) -> View:
        view: View = array.view
        return view

    def allocate(self, shape: tuple[int, ...], dtype: str, like: View) -> View:
        return (self.lend(self._result) if self._result else self.blank(shape, dtype)).view

    def stream(self, device: Device) -> int:
        return self._stream
