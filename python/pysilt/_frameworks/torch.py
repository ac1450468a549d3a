"""PyTorch, whose ROCm builds also call their GPUs cuda."""

from typing import Any

from .._dlpack import view_of
from .._errors import DeviceError
from .._library import hip_runtime_of, library
from .._view import Array, Device, View, packed_view
from .base import Context, Framework


class Torch(Framework):
    name = "PyTorch"
    operator = "._torch_operator"

    def is_traced(self, array: Array) -> bool:
        torch = self.module
        keys, forward = torch._C._TorchDispatchModeKey, torch.autograd.forward_ad
        return bool(
            (array.requires_grad and torch.is_grad_enabled())
            or torch._C._functorch.is_functorch_wrapped_tensor(array)
            or torch.jit.is_tracing()
            or torch._C._get_dispatch_mode(keys.PROXY)
            or torch._C._get_dispatch_mode(keys.FAKE)
            or torch._C._get_dispatch_mode(keys.FUNCTIONAL)
            or torch._ops._len_torch_dispatch_stack_pre_dispatch()
            or (forward._current_level >= 0 and forward.unpack_dual(array).tangent is not None)
        )

    def view(self, array: Array) -> View:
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

    def type_name(self, array: Array) -> str:
        return str(array.dtype).removeprefix("torch.")

    def astype(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self.module, dtype))

    def beside(self, numbers: Array, like: Array) -> Array:
        dtype = self.module.float64 if isinstance(numbers, float) else None
        return self.module.as_tensor(numbers, dtype=dtype, device=like.device)

    def to_numpy(self, array: Array) -> Any:
        return array.numpy(force=True)

    def rfftn(self, array: Array, threads: int) -> Array:
        return self.module.fft.rfftn(array)

    def on(self, device: Device) -> Context:
        if device.platform == library().platform == "amd" and (
            hip_runtime_of(library().path) != hip_runtime_of(self.module._C.__file__)
        ):
            raise DeviceError(
                "libsilt and PyTorch have different HIP runtimes, which cannot share a stream; "
                f"build Silt with the ROCm of this PyTorch, {self.module.version.hip}"
            )
        context: Context = self.module.cuda.device(device.number)
        return context

    def stream(self, device: Device) -> int:
        return int(self.module.cuda.current_stream(device.number).cuda_stream)

    def wait(self, device: Device) -> None:
        self.module.cuda.current_stream(device.number).synchronize()
