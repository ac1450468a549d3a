"""PyTorch, whose ROCm builds also call their GPUs cuda."""

from .._dlpack import view_of
from .._view import Array, Device, View, packed_view
from .base import Context, Framework


class Torch(Framework):
    name = "PyTorch"

    def _refuse_transforms(self, array: Array) -> None:
        """The library writes behind PyTorch's back, so a trace or a tangent would miss its work."""
        torch = self.module
        keys, forward = torch._C._TorchDispatchModeKey, torch.autograd.forward_ad
        if (
            torch.jit.is_tracing()
            or torch._C._get_dispatch_mode(keys.PROXY)
            or torch._C._get_dispatch_mode(keys.FAKE)
            or torch._ops._len_torch_dispatch_stack_pre_dispatch()
        ):
            raise TypeError(
                "pysilt cannot be traced by make_fx, export or jit.trace; call it outside"
            )
        if forward._current_level >= 0 and forward.unpack_dual(array).tangent is not None:
            raise TypeError("pysilt has no forward-mode derivative; use backward mode, or detach()")

    def view(self, array: Array) -> View:
        self._refuse_transforms(array)
        if not (array.is_cuda or array.is_cpu) or array.layout != self.module.strided:
            raise TypeError(
                f"a tensor is {array.layout} on {array.device}; use a dense one on cpu or cuda"
            )
        # conj() and its .imag only set a flag, of which DLPack knows nothing.
        if array.is_conj() or array.is_neg():
            array = array.resolve_conj().resolve_neg()
        return view_of(array, self.module.utils.dlpack.to_dlpack(array))

    def allocate(self, shape: tuple[int, ...], dtype: str, like: View) -> View:
        torch = self.module
        array = torch.empty(shape, dtype=getattr(torch, dtype), device=like.array.device)
        return packed_view(array, array.data_ptr(), dtype, shape, like.device)

    def copy(self, array: Array) -> Array:
        return array.to(array.dtype, copy=True, memory_format=self.module.contiguous_format)

    def can_write(self, given: Array, view: View) -> bool:
        return view.array is given

    def note_write(self, array: Array) -> None:
        self.module.autograd.graph.increment_version(array)

    def needs_gradient(self, array: Array) -> bool:
        return getattr(array, "requires_grad", False) and self.module.is_grad_enabled()

    def on(self, device: Device) -> Context:
        context: Context = self.module.cuda.device(device.number)
        return context

    def stream(self, device: Device) -> int:
        return int(self.module.cuda.current_stream(device.number).cuda_stream)

    def wait(self, device: Device) -> None:
        self.module.cuda.current_stream(device.number).synchronize()
