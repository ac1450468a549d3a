"""An operation as a framework traces it: its result's type, and its derivatives.

PyTorch and JAX share all of this. A derivative by a position is the same operation with the
shape's derivative, and with the position's change in the weights. So every derivative is again made
of deposits and gathers, and can itself be differentiated.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache
from typing import Any

import numpy as np

from ._frameworks.base import Framework
from ._frameworks.lent import Lender
from ._operations import Operands, Operation, Table, Transfer
from ._view import Array, View, columns_of


def _plain(setting: Any) -> Any:
    if getattr(setting, "requires_grad", False):
        raise ValueError("a keyword requires a gradient, which only arrays of rows and grids get")
    if hasattr(setting, "tolist"):
        return setting.tolist()
    if isinstance(setting, Mapping):
        return {key: _plain(entry) for key, entry in setting.items()}
    if isinstance(setting, Iterable) and not isinstance(setting, str):
        return [_plain(entry) for entry in setting]
    return setting


def encode(operation: Operation) -> str:
    """As text, which a traced graph can hold, compare and save."""
    return json.dumps(asdict(operation), default=float)


@lru_cache(maxsize=256)
def decode(text: str) -> Operation:
    settings = json.loads(text)
    return Transfer(**settings) if "gathers" in settings else Table(**settings)


def gathers(operation: Operation) -> bool:
    return isinstance(operation, Transfer) and operation.gathers


def result_type(
    operation: Operation, arrays: Operands, type_name: Callable[[Array], str]
) -> tuple[tuple[int, ...], str]:
    """Makes all the checks that need no data. The number of rows may be a symbol, and stays one."""
    lender = Lender()
    rows = arrays._replace(source=None) if gathers(operation) else arrays
    count = next((a.shape[0] for a in rows if a is not None and a.shape), 0)

    def blank(array: Array, is_rows: bool) -> Array:
        shape = list(array.shape)
        if is_rows and shape and not isinstance(count, int) and shape[0] == count:
            shape[0] = 1
        return lender.blank(tuple(map(int, shape)), type_name(array))

    blanks = (
        a if a is None else blank(a, row is not None) for a, row in zip(arrays, rows, strict=True)
    )
    result: View = operation.run(Operands(*blanks)).view
    return ((count, *result.shape[1:]) if gathers(operation) else result.shape), result.dtype


def _along_rows(row: Array, like: Array) -> Array:
    return row[:, None] if like.ndim == 2 else row


@dataclass(frozen=True)
class Calculus:
    """`apply` is the framework's differentiable operator."""

    framework: Framework
    apply: Callable[[Operation, Operands], Array]
    conjugate: Callable[[Array], Array]  # what a cotangent's partner takes, by its convention

    def trace(self, operation: Operation, arrays: Operands) -> Array:
        settings = {f.name: _plain(getattr(operation, f.name)) for f in fields(operation)}
        operation = replace(operation, **settings)
        result_type(operation, arrays, self.framework.type_name)
        if isinstance(operation, Transfer) and operation.gathers:
            samples = arrays.source.shape[: columns_of(arrays.places)]
            axes = operation.grid_with(tuple(map(int, samples))).struct.axes
            operation.cells = [axis.cells for axis in axes[: len(samples)]]
        if operation.reduce == "sum":
            arrays = self._without_unused(operation, arrays)
        return self.apply(operation, arrays)

    def _without_unused(self, operation: Operation, arrays: Operands) -> Operands:
        """A row that is left out may hold a NaN, which must not reach a gradient as 0·NaN."""
        xp, used = self.framework.xp, None if arrays.where is None else arrays.where != 0
        names = ["weights"] if gathers(operation) else ["weights", "source"]
        rows = {name: row for name in names if (row := getattr(arrays, name)) is not None}
        for row in rows.values() if operation.skip_invalid else ():
            finite = xp.isfinite(row).all(1) if row.ndim == 2 else xp.isfinite(row)
            used = finite if used is None else used & finite
        if used is None:
            return arrays
        kept = {k: xp.where(_along_rows(used, r), r, xp.zeros_like(r)) for k, r in rows.items()}
        return arrays._replace(where=used, **kept)

    def tangent(self, operation: Operation, arrays: Operands, changes: Operands) -> Array:
        """The result's change. Of the operands' changes, at least one is not None."""
        _require_derivative(operation, arrays)
        if _is_gradient(operation):
            slopes = [self.tangent(slope, arrays, changes) for slope in _slopes(operation, arrays)]
            return self.framework.xp.stack(slopes, 1)
        parts = [
            self.apply(operation, arrays._replace(**{name: change}))
            for name in ("source", "weights")
            if (change := getattr(changes, name)) is not None
        ]
        if changes.places is not None:
            parts.append(self.moved(operation, arrays, changes.places))
        return _total(parts)

    def moved(self, operation: Operation, arrays: Operands, move: Array) -> Array:
        """The result's change when the positions move."""
        move = move.reshape(move.shape[0], columns_of(move))
        weights = move if arrays.weights is None else move * arrays.weights[:, None]
        return _total(
            self.apply(slope, arrays._replace(weights=weights[:, axis]))
            for axis, slope in enumerate(_slopes(operation, arrays))
        )

    def backward(
        self, name: str, operation: Operation, arrays: Operands, cotangent: Array
    ) -> Array:
        """The gradient by the operand of that name. A source or weights are not read for theirs."""
        _require_derivative(operation, arrays)
        if _is_gradient(operation):
            return _total(
                self.backward(name, slope, arrays, cotangent[:, axis])
                for axis, slope in enumerate(_slopes(operation, arrays))
            )
        if name == "source":
            return self._adjoint(operation, arrays, cotangent)
        if name == "weights":
            return self._products(operation, arrays, cotangent)
        assert isinstance(operation, Transfer)  # an index has no derivative
        gradient = self._products(replace(operation, gradient=True), arrays, cotangent)
        if arrays.weights is not None:
            gradient = gradient * arrays.weights[:, None]
        return gradient.reshape(arrays.places.shape)

    def _products(self, operation: Operation, arrays: Operands, cotangent: Array) -> Array:
        """Each row's share of the cotangent's product with the result, over its weight."""
        if gathers(operation):
            rows, partner = self.apply(operation, arrays._replace(weights=None)), cotangent
        else:
            rows = self._adjoint(operation, arrays, cotangent, weighted=False)
            partner = arrays.source
        if partner is not None:
            partner = self.conjugate(partner[:, None] if _is_gradient(operation) else partner)
            rows = (rows * partner).real
        return rows.sum(-1) if rows.ndim > 1 + _is_gradient(operation) else rows

    def _adjoint(
        self, operation: Operation, arrays: Operands, cotangent: Array, weighted: bool = True
    ) -> Array:
        weights = arrays.weights if weighted else None
        if isinstance(operation, Transfer):
            adjoint = replace(operation, gathers=not operation.gathers)
            return self.apply(adjoint, arrays._replace(source=cotangent, weights=weights))
        rows = self._look_up(operation, arrays, cotangent)
        if arrays.where is not None:
            rows = self.framework.xp.where(_along_rows(arrays.where != 0, rows), rows, 0)
        return rows if weights is None else rows * _along_rows(weights, rows)

    def _look_up(self, operation: Table, arrays: Operands, table: Array) -> Array:
        """Each row's bin of the table, added up over its indices."""
        xp, index = self.framework.xp, arrays.places
        if index is None:
            like = arrays.weights if arrays.source is None else arrays.source
            return xp.broadcast_to(table, like.shape)
        index = self.framework.astype(index, self.framework.index_type()) - operation.index_base
        valid = (index >= 0) & (index < operation.bins)
        index = xp.where(valid, index, 0)
        rows = table[index] if index.ndim == 1 else table[np.arange(index.shape[1]), index]
        rows = xp.where(valid[..., None] if rows.ndim > index.ndim else valid, rows, 0)
        return rows if index.ndim == 1 else rows.sum(1)


def _require_derivative(operation: Operation, arrays: Operands) -> None:
    if operation.reduce != "sum":
        raise ValueError(
            f"reduce={operation.reduce!r} has no gradient; only sums do. Divide two sums for a "
            "mean, or stop the gradient before this call"
        )
    if arrays.radius is not None:
        raise ValueError("a deposit with a radius has no gradient; stop the gradient before it")


def _is_gradient(operation: Operation) -> bool:
    return isinstance(operation, Transfer) and operation.gradient


def _total(parts: Iterable[Array]) -> Array:
    first, *others = parts
    return sum(others, first)


def _slopes(operation: Operation, arrays: Operands) -> Iterable[Operation]:
    """The operation's derivative along each axis of the positions, or a gradient's parts."""
    assert isinstance(operation, Transfer)
    for axis in range(columns_of(arrays.places)):
        orders = tuple(order + (a == axis) for a, order in enumerate(operation.derivative))
        yield replace(operation, derivative=orders, gradient=False)
