"""Operations as one primitive of JAX, for jit, vmap and derivatives."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

from ._dlpack import view_of
from ._frameworks import framework_named
from ._frameworks.lent import Lender
from ._operations import Operands, Operation
from ._operators import Calculus, decode, encode, result_type
from ._view import CPU, Array

jax: Any = import_module("jax")
ad, batching, mlir = (import_module(f"jax.interpreters.{n}") for n in ("ad", "batching", "mlir"))
buffer_callback = import_module("jax.experimental.buffer_callback").buffer_callback
Primitive = import_module("jax.extend.core").Primitive
PRIMITIVE = Primitive("silt")
# The change of a result when the positions move, which is its last operand. As one primitive, its
# transpose is one gather of a gradient, and not one for each axis.
MOVED = Primitive("silt_moved")
FRAMEWORK = framework_named("jax")

# A primitive takes no None. Its parameter `names` says which operands it has.
Names = tuple[str, ...]


def _operands(arrays: Sequence[Array], names: Names) -> Operands:
    return Operands(None, None)._replace(**dict(zip(names, arrays, strict=True)))


def _bind(primitive: Any, operation: Operation, arrays: Operands, *more: Array) -> Array:
    given = {name: array for name, array in arrays._asdict().items() if array is not None}
    return primitive.bind(*given.values(), *more, settings=encode(operation), names=tuple(given))


class _Calculus(Calculus):
    def moved(self, operation: Operation, arrays: Operands, move: Array) -> Array:
        return _bind(MOVED, operation, arrays, move)


CALCULUS = _Calculus(FRAMEWORK, partial(_bind, PRIMITIVE), lambda partner: partner)


def _abstract(*arrays: Array, settings: str, names: Names) -> Any:
    operands = _operands(arrays[: len(names)], names)
    shape, dtype = result_type(decode(settings), operands, FRAMEWORK.type_name)
    return jax.core.ShapedArray(shape, jax.dtypes.canonicalize_dtype(dtype))


def _run(*arrays: Array, settings: str, names: Names) -> Array:
    result = decode(settings).run(_operands(arrays, names))
    dtype = jax.dtypes.canonicalize_dtype(result.dtype)
    with FRAMEWORK.wide_types():
        return result.astype(dtype)


def _compiled(*arrays: Array, settings: str, names: Names) -> Array:
    """XLA lends its own buffers and its stream, so nothing is copied."""
    operation = decode(settings)

    def callback(context: Any, result: Any, *buffers: Any) -> None:
        out, *views = (view_of(buffer, buffer.__dlpack__()) for buffer in (result, *buffers))
        lender = Lender(out, 0 if out.device == CPU else context.stream)
        operation.run(_operands([lender.lend(view) for view in views], names))

    shape, dtype = result_type(operation, _operands(arrays, names), FRAMEWORK.type_name)
    usual = jax.dtypes.canonicalize_dtype(dtype)
    with FRAMEWORK.wide_types():
        return buffer_callback(callback, jax.ShapeDtypeStruct(shape, dtype))(*arrays).astype(usual)


def _is_change(change: Any) -> bool:
    return type(change) is not ad.Zero and change.dtype != jax.dtypes.float0


def _jvp(arrays: Sequence[Array], changes: Sequence[Array], **parameters: Any) -> Any:
    operation, names = decode(parameters["settings"]), parameters["names"]
    result = PRIMITIVE.bind(*arrays, **parameters)
    given = [change if _is_change(change) else None for change in changes]
    if operation.reduce == "count" or all(change is None for change in given):
        return result, ad.Zero(jax.typeof(result).to_tangent_aval())
    change = CALCULUS.tangent(operation, _operands(arrays, names), _operands(given, names))
    return result, change.astype(result.dtype)


def _transpose(cotangent: Array, *arrays: Array, settings: str, names: Names) -> list[Array]:
    linear = [ad.is_undefined_primal(array) for array in arrays]
    if type(cotangent) is ad.Zero:
        return [None] * len(arrays)
    known = [a.aval if is_linear else a for a, is_linear in zip(arrays, linear, strict=True)]
    operation, operands = decode(settings), _operands(known[: len(names)], names)
    return [
        CALCULUS.backward(name, operation, operands, cotangent).astype(array.dtype)
        if is_linear
        else None
        for name, array, is_linear in zip((*names, "places"), known, linear, strict=False)
    ]


def _moved(*arrays: Array, settings: str, names: Names) -> Array:
    change = Calculus.moved(CALCULUS, decode(settings), _operands(arrays[:-1], names), arrays[-1])
    return change.astype(_abstract(*arrays, settings=settings, names=names).dtype)


def _with_entries(function: Any, arrays: Sequence[Array], entries: dict[int, Array]) -> Array:
    return function(*(entries.get(n, array) for n, array in enumerate(arrays)))


def _jvp_of_moved(arrays: Sequence[Array], changes: Sequence[Array], **parameters: Any) -> Any:
    varied = {n: change for n, change in enumerate(changes) if _is_change(change)}
    of_varied = partial(_with_entries, partial(_moved, **parameters), arrays)
    return jax.jvp(of_varied, ({n: arrays[n] for n in varied},), (varied,))


def _transpose_moved(cotangent: Array, *arrays: Array, **parameters: Any) -> list[Array]:
    if ad.is_undefined_primal(arrays[-1]):
        return _transpose(cotangent, *arrays, **parameters)
    linear = {n: a.aval for n, a in enumerate(arrays) if ad.is_undefined_primal(a)}
    of_linear = partial(_with_entries, partial(_moved, **parameters), arrays)
    (found,) = jax.linear_transpose(of_linear, linear)(ad.instantiate_zeros(cotangent))
    return [found.get(n) for n in range(len(arrays))]


def _batch(
    primitive: Any, arrays: Sequence[Array], axes: Sequence[int | None], **parameters: Any
) -> Any:
    one = partial(_with_entries, partial(primitive.bind, **parameters), arrays)
    moved = {n: jax.numpy.moveaxis(arrays[n], a, 0) for n, a in enumerate(axes) if a is not None}
    return jax.lax.map(one, moved), 0


def _register(primitive: Any, run: Any, compiled: Any, jvp: Any, transpose: Any) -> None:
    primitive.def_impl(run)
    primitive.def_abstract_eval(_abstract)
    mlir.register_lowering(primitive, mlir.lower_fun(compiled, multiple_results=False))
    ad.primitive_jvps[primitive] = jvp
    ad.primitive_transposes[primitive] = transpose
    batching.primitive_batchers[primitive] = partial(_batch, primitive)


_register(PRIMITIVE, _run, _compiled, _jvp, _transpose)
_register(MOVED, _moved, _moved, _jvp_of_moved, _transpose_moved)
