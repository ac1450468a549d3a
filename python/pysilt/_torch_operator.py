"""Operations as one operator of PyTorch, for autograd, torch.func and torch.compile."""

from importlib import import_module
from typing import Any

from ._frameworks import framework_named
from ._operations import Operands, Operation
from ._operators import Calculus, decode, encode, result_type
from ._view import Array

torch: Any = import_module("torch")
FRAMEWORK = framework_named("torch")


def _run(settings: str, *arrays: Array) -> Array:
    return decode(settings).run(Operands(*(a if a is None else a.detach() for a in arrays)))


def _fake(settings: str, *arrays: Array) -> Array:
    shape, dtype = result_type(decode(settings), Operands(*arrays), FRAMEWORK.type_name)
    like = next(array for array in arrays if array is not None)
    return like.new_empty(shape, dtype=getattr(torch, dtype))


_SCHEMA = f"(str settings, {', '.join(f'Tensor? {name}' for name in Operands._fields)}) -> Tensor"
OPERATOR = torch.library.custom_op("silt::run", _run, mutates_args=(), schema=_SCHEMA)
OPERATOR.register_fake(_fake)


def _keep(ctx: Any, inputs: tuple[Any, ...], output: Array) -> None:
    ctx.operation, ctx.dtype = decode(inputs[0]), output.dtype
    ctx.save_for_backward(*inputs[1:])


class Differentiable(torch.autograd.Function):  # type: ignore[misc]  # torch is not typed here
    """An operator's own rules know neither forward mode nor torch.func."""

    @staticmethod
    def forward(settings: str, *arrays: Array) -> Array:
        return OPERATOR(settings, *arrays)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Array) -> None:
        _keep(context, inputs, output)
        context.set_materialize_grads(False)
        context.save_for_forward(*inputs[1:])

    @staticmethod
    def backward(context: Any, cotangent: Array) -> tuple[Array, ...]:
        arrays, wanted = Operands(*context.saved_tensors), context.needs_input_grad[1:]
        # The mask has no gradient, and one by the radius is refused by any rule.
        names = "source", "places", *["weights"] * 3
        return None, *(
            CALCULUS.backward(name, context.operation, arrays, cotangent).to(array.dtype)
            if is_wanted and cotangent is not None
            else None
            for name, array, is_wanted in zip(names, arrays, wanted, strict=True)
        )

    @staticmethod
    def jvp(context: Any, _: None, *changes: Array) -> Array:
        if context.operation.reduce == "count":
            return None
        forward = torch.autograd.forward_ad
        # PyTorch turns forward mode off here, which would make an outer derivative 0.
        with forward._set_fwd_grad_enabled(True):
            primals = (a if a is None else forward.unpack_dual(a)[0] for a in context.saved_tensors)
            change = CALCULUS.tangent(context.operation, Operands(*primals), Operands(*changes))
            return change.to(context.dtype)

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], *inputs: Any) -> tuple[Array, int]:
        def entry(n: int) -> list[Any]:
            return [x if a is None else x.select(a, n) for x, a in zip(inputs, axes, strict=True)]

        return torch.stack([Differentiable.apply(*entry(n)) for n in range(info.batch_size)]), 0


def _apply(operation: Operation, arrays: Operands) -> Array:
    return Differentiable.apply(encode(operation), *arrays)


# A graph that was exported or traced holds the bare operator.
OPERATOR.register_autograd(Differentiable.backward, setup_context=_keep)
CALCULUS = Calculus(FRAMEWORK, _apply, torch.conj)


def _call_by_name(name: str, /, *arguments: Any, **keywords: Any) -> Array:
    return getattr(import_module(__package__), name)(*arguments, **keywords)


# torch.compile cannot read pysilt's Python, but it can trace the operators that this calls.
call_in_graph = torch.compiler.allow_in_graph(_call_by_name)
