"""Operations as one primitive of JAX, for jit, vmap and derivatives."""

from collections.abc import Sequence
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
PRIMITIVE = import_module("jax.extend.core").Primitive("silt")
FRAMEWORK = framework_named("jax")

# A primitive takes no None. Its parameter `names` says which operands it has.
Names = tuple[str, ...]


def _operands(arrays: Sequence[Array], names: Names) -> Operands:
    return Operands(None, None)._replace(**dict(zip(names, arrays, strict=True)))


def _apply(operation: Operation, arrays: Operands) -> Array:
    given = {name: array for name, array in arrays._asdict().items() if array is not None}
    return PRIMITIVE.bind(*given.values(), settings=encode(operation), names=tuple(given))


CALCULUS = Calculus(FRAMEWORK, _apply, lambda partner: partner)


def _abstract(*arrays: Array, settings: str, names: Names) -> Any:
    shape, dtype = result_type(decode(settings), _operands(arrays, names), FRAMEWORK.type_name)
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


def _jvp(arrays: Sequence[Array], changes: Sequence[Array], **parameters: Any) -> Any:
    operation, names = decode(parameters["settings"]), parameters["names"]
    result = PRIMITIVE.bind(*arrays, **parameters)
    given = [None if type(c) is ad.Zero or c.dtype == jax.dtypes.float0 else c for c in changes]
    if operation.reduce == "count" or all(change is None for change in given):
        return result, ad.Zero(jax.typeof(result).to_tangent_aval())
    change = CALCULUS.tangent(operation, _operands(arrays, names), _operands(given, names))
    return result, change.astype(result.dtype)


def _transpose(cotangent: Array, *arrays: Array, settings: str, names: Names) -> list[Array]:
    linear = [ad.is_undefined_primal(array) for array in arrays]
    if type(cotangent) is ad.Zero:
        return [None] * len(arrays)
    known = [a.aval if is_linear else a for a, is_linear in zip(arrays, linear, strict=True)]
    rules = {"source": CALCULUS.by_source, "weights": CALCULUS.by_weights}
    return [
        rules[name](decode(settings), _operands(known, names), cotangent).astype(array.dtype)
        if is_linear
        else None
        for name, array, is_linear in zip(names, known, linear, strict=True)
    ]


def _batch(arrays: Sequence[Array], axes: Sequence[int | None], **parameters: Any) -> Any:
    def one(entries: dict[int, Array]) -> Array:
        return PRIMITIVE.bind(*(entries.get(n, a) for n, a in enumerate(arrays)), **parameters)

    moved = {n: jax.numpy.moveaxis(arrays[n], a, 0) for n, a in enumerate(axes) if a is not None}
    return jax.lax.map(one, moved), 0


PRIMITIVE.def_impl(_run)
PRIMITIVE.def_abstract_eval(_abstract)
mlir.register_lowering(PRIMITIVE, mlir.lower_fun(_compiled, multiple_results=False))
ad.primitive_jvps[PRIMITIVE] = _jvp
ad.primitive_transposes[PRIMITIVE] = _transpose
batching.primitive_batchers[PRIMITIVE] = _batch
