"""CuPy."""

from typing import Any

from .._dlpack import view_of
from .._view import Array, Device, View, in_elements, packed_view
from .base import Context, Framework


class CuPy(Framework):
    name = "CuPy"

    def view(self, array: Array) -> View:
        strides = in_elements(array.strides, array.itemsize)
        if strides is None:
            return self.view(self.copy(array))
        # -1 asks for no ordering between streams: the library runs on CuPy's own.
        view = view_of(array, array.__dlpack__(stream=-1))
        # Some releases export a negative stride as if it were unsigned.
        view.strides = strides
        # DLPack numbers all managed memory as device 0.
        if (number := array.device.id) != view.device.number:
            view.device = Device(view.device.platform, number)
        return view

    def allocate(self, shape: tuple[int, ...], dtype: str, like: View) -> View:
        with like.array.device:
            array = self.module.empty(shape, dtype)
        return packed_view(array, array.data.ptr, dtype, shape, like.device)

    def copy(self, array: Array) -> Array:
        with array.device:
            return super().copy(array)

    def beside(self, numbers: Array, like: Array) -> Array:
        with like.device:
            return self.module.asarray(numbers)

    def to_numpy(self, array: Array) -> Any:
        return array.get()

    def rfftn(self, array: Array, threads: int) -> Array:
        return self.module.fft.rfftn(array)

    def can_write(self, given: Array, view: View) -> bool:
        return view.array is given

    def on(self, device: Device) -> Context:
        context: Context = self.module.cuda.Device(device.number)
        return context

    def stream(self, device: Device) -> int:
        with self.on(device):
            return int(self.module.cuda.get_current_stream().ptr)

    def wait(self, device: Device) -> None:
        with self.on(device):
            self.module.cuda.get_current_stream().synchronize()
