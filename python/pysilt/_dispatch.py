"""From a caller's arrays to an operation, which runs at once or as a framework's operator."""

import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any, ParamSpec

import numpy as np

from ._errors import ResultOverflowError
from ._frameworks import adopted, framework_of
from ._frameworks.base import Framework
from ._operations import Operands, Operation, Table
from ._operators import gathers
from ._view import Array

Parameters = ParamSpec("Parameters")
HALVES = ("float16", "bfloat16")


def compilable(function: Callable[Parameters, Array]) -> Callable[Parameters, Array]:
    """Lets torch.compile put a call of one of pysilt's functions into its graph whole."""
    name = function.__name__

    @wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Array:
        compiler: Any = getattr(sys.modules.get("torch"), "compiler", None)
        is_compiling = hasattr(compiler, "is_dynamo_compiling") and compiler.is_dynamo_compiling()
        if is_compiling and keywords.get("out") is None:
            from ._torch_operator import call_in_graph

            return call_in_graph(name, *arguments, **keywords)
        return function(*arguments, **keywords)

    return call


def widened(array: Array, exact: bool = False, where: Array = None) -> Array:
    """In a type that the library takes. An `exact` result is an int64, so uint64 becomes that."""
    if not hasattr(array, "dtype"):
        return array
    framework = framework_of(array)
    dtype = framework.type_name(array)
    if dtype in HALVES:
        return framework.astype(array, "float32")
    if dtype != "uint64" or framework.is_traced(array):
        return array
    with framework.wide_types():
        converted = framework.astype(array, "int64" if exact else "float64")
        if exact and (Table(reduce="min").run(Operands(converted, None, None, where)) < 0).any():
            raise ResultOverflowError("a uint64 value does not fit the result's int64; use float64")
        return converted


def per_row(number: Array, rows: Array, count: int | None = None) -> Array:
    """One number for all rows, repeated without a copy."""
    is_one = isinstance(number, int | float) or getattr(number, "shape", None) == ()
    if not is_one or rows is None:
        return widened(number)
    framework = framework_of(rows)
    if isinstance(number, int | float | np.generic | np.ndarray):  # Python's count as float64
        number = framework.beside(float(number) if isinstance(number, int) else number, rows)
    shape = np.shape(rows)[:1] if count is None else (count,)
    return framework_of(number).xp.broadcast_to(widened(number), tuple(shape))


def _tracer(arrays: Operands) -> Framework | None:
    for array in arrays:
        if array is not None and (framework := framework_of(array)).is_traced(array):
            return framework
    return None


def dispatch(operation: Operation, given: Operands, out: Array = None) -> Array:
    source, places, weights, where, radius = map(adopted, given)
    rows = next((array for array in (places, source, where) if array is not None), None)
    if not gathers(operation):
        is_exact_sum = isinstance(operation, Table) and weights is None
        exact = operation.reduce in ("min", "max") or (is_exact_sum and operation.reduce == "sum")
        source = widened(source, exact, where)
    arrays = Operands(source, places, per_row(weights, rows), where, per_row(radius, rows))
    framework = _tracer(arrays)
    if not framework or out is not None:
        return operation.run(arrays, adopted(out))
    arrays = Operands(*map(framework.as_constant, arrays))
    for name, array in zip(_names(operation), arrays, strict=True):
        if array is not None and (other := framework_of(array)) is not framework:
            raise TypeError(
                f"{name} is a {other.name} array, but another came from {framework.name}; "
                "give arrays of one kind"
            )
    return import_module(framework.operator, __package__).CALCULUS.trace(operation, arrays)


def _names(operation: Operation) -> tuple[str, ...]:
    places = "index" if isinstance(operation, Table) else "positions"
    return "grid" if gathers(operation) else "values", places, *Operands._fields[2:]
