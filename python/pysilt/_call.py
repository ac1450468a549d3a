"""One call of the library: its arrays, which share a framework and a device, and where it runs."""

from collections.abc import Collection
from ctypes import c_void_p, sizeof
from typing import NamedTuple

from . import _abi
from ._arguments import integer
from ._errors import DeviceError
from ._frameworks import adopted, framework_of
from ._library import library
from ._scratch import BorrowedWorkspace
from ._view import CPU, Array, Device, View

REALS = ("float32", "float64")
FLOATING = (*REALS, "complex64", "complex128")
INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64")
REDUCTIONS = ("silt_deposit", "silt_accumulate", "silt_plan_deposit")


class Later(NamedTuple):
    """How to queue a call, and then wait for it."""

    options: _abi.Options
    wait: str
    handle: c_void_p


def options_of(threads: int | None, skip_invalid: bool = False) -> _abi.Options:
    return _abi.Options(
        sizeof(_abi.Options),
        threads=0 if threads is None else integer("threads", threads),
        skip_invalid=bool(skip_invalid),
    )


class Call:
    """It holds its arrays' views, and so their memory, and the library waits before it returns."""

    def __init__(self, name: str, leader: Array | View, dtypes: Collection[str] | None) -> None:
        self.name = name
        self.inputs: list[tuple[str, View]] = []
        if isinstance(leader, View):
            self.framework, self.leader = framework_of(leader.array), leader
            self.inputs.append((name, leader))
        else:
            leader = adopted(leader)
            self.framework = framework_of(leader)
            self.leader = self.read(name, leader, dtypes)

    @property
    def device(self) -> Device:
        return self.leader.device

    def _view(self, name: str, array: Array, dtypes: Collection[str] | None) -> View:
        if array is None:
            raise TypeError(f"{name} is None; give an array")
        array = adopted(array)
        if (framework := framework_of(array)) is not self.framework:
            raise TypeError(
                f"{name} is a {framework.name} array, but {self.name} came from "
                f"{self.framework.name}; give arrays of one kind"
            )
        if framework.is_traced(array):
            raise ValueError(
                f"{name} requires a gradient or is traced, which only deposit, gather and "
                "accumulate allow, and only without out; call this outside, or stop the gradient"
            )
        view = framework.view(array)
        if self.inputs and view.device != self.device:
            raise ValueError(
                f"{name} is on {view.device}, but {self.name} on {self.device}; "
                "put them on one device"
            )
        if dtypes is not None and view.dtype not in dtypes:
            raise TypeError(f"{name} has type {view.dtype}; use one of {', '.join(dtypes)}")
        return view

    def read(self, name: str, array: Array, dtypes: Collection[str] | None) -> View:
        view = self._view(name, array, dtypes)
        self.inputs.append((name, view))
        return view

    def packed_copy(self, name: str, view: View) -> View:
        return self.read(name, self.framework.copy(view.array), None)

    def allocate(self, shape: tuple[int, ...], dtype: str) -> View:
        return self.framework.allocate(shape, dtype, self.leader)

    def read_out(self, out: Array, shape: tuple[int, ...]) -> View:
        """Where arrays cannot be changed, the result is a copy of `out`."""
        view = self._view("out", out, (*FLOATING, "int64"))
        if view.shape != shape:
            raise ValueError(f"out has shape {view.shape}, but the result has {shape}")
        if not self.framework.is_mutable:
            return self._view("out", self.framework.copy(out), None)
        if not self.framework.can_write(out, view) or view.may_overlap_itself():
            raise ValueError(
                "out cannot be written in place; give an array that is not read-only, broadcast, "
                "conjugated, misaligned or of the other byte order"
            )
        written = view.span()
        for name, other in self.inputs:
            read = other.span()
            if max(written.start, read.start) < min(written.stop, read.stop):
                raise ValueError(f"out may share memory with {name}; give it memory of its own")
        self.framework.note_write(out)
        view.array = out
        return view

    def run(self, function: str, *arguments: object, options: _abi.Options) -> _abi.Report:
        """Runs a function that takes options, after the work on the framework's current stream."""
        device = self.device
        if not self.framework.runs:
            return _abi.Report()
        if device != CPU:
            options.memory = _abi.MEMORIES["device"]
            options.stream = self.framework.stream(device)
        with BorrowedWorkspace(device) as workspace:
            options.workspace = workspace
            later = Later(options, "silt_workspace_wait", workspace)
            return self.run_on_device(function, *arguments, options, later=later)

    def run_on_device(
        self, function: str, *arguments: object, later: Later | None = None
    ) -> _abi.Report:
        silt, device = library(), self.device
        if device == CPU:
            return silt.call(function, *arguments)
        if device.platform != silt.platform:
            raise DeviceError(
                f"{self.name} is on {device}, but libsilt was built with SILT_GPU={silt.platform}; "
                f"build it with SILT_GPU={device.platform}, or move the arrays to the CPU"
            )
        # The library's runtime and the framework's share the thread's current device, so the
        # framework is the one to put it back.
        with self.framework.on(device):
            silt.call("silt_device_select", device.number)
            if not (later and self.framework.prepares_calls and function in REDUCTIONS):
                return silt.call(function, *arguments)
            later.options.asynchronous = True
            try:
                silt.call(function, *arguments)
                self.framework.prepare_next_call()
            finally:
                report = silt.call(later.wait, later.handle)
            return report
