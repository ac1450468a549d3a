"""What pysilt asks of the library for a GPU's arrays, seen on a machine that has none.

Host memory is passed off as CuPy's by editing NumPy's DLPack capsules, and the library's calls are
recorded and then run on the CPU. This checks pysilt's side only: test_pysilt_streams needs a GPU.
"""

import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pysilt
import pytest
from pysilt import _abi, _dlpack, _frameworks
from pysilt._library import library

CUDA, METAL, ROCM, MANAGED = 2, 8, 10, 13
STREAM = 0xBEEF


class Device(nullcontext):
    def __init__(self, number):
        super().__init__()
        self.id = number


class Pretend(np.ndarray):
    device, device_type = Device(1), CUDA

    @property
    def data(self):
        return SimpleNamespace(ptr=self.ctypes.data)

    def __dlpack__(self, stream):
        assert stream == -1
        capsule = np.asarray(self).__dlpack__()
        tensor = _dlpack.Tensor.from_address(_dlpack._pointer_in(capsule, b"dltensor"))
        tensor.device_type = self.device_type
        tensor.device_id = 0 if self.device_type == MANAGED else self.device.id
        for axis in range(self.ndim if tensor.strides else 0):  # as some releases of CuPy do
            tensor.strides[axis] = self.strides[axis] % 2**64 // self.itemsize
        return capsule


@pytest.fixture
def events(monkeypatch):
    log, silt = [], library()
    stream = SimpleNamespace(ptr=STREAM, synchronize=lambda: log.append("wait"))
    cupy = SimpleNamespace(
        ndarray=Pretend,
        empty=lambda shape, dtype: np.empty(shape, dtype).view(Pretend),
        cuda=SimpleNamespace(Device=Device, get_current_stream=lambda: stream),
    )

    def call(name, *arguments, real=silt.call):
        if name == "silt_device_select":
            return log.append(("select", *arguments))
        for options in arguments:
            if isinstance(options, _abi.Options):
                log.append((name, options.memory, options.stream))
                options.memory, options.stream = _abi.MEMORIES["host"], None
        return real(name, *arguments)

    pysilt.release_memory()
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(_frameworks, "_by_module", {})
    monkeypatch.setattr(_frameworks, "_by_type", {})
    monkeypatch.setattr(silt, "call", call)
    monkeypatch.setattr(silt, "platform", "nvidia")
    yield log
    pysilt.release_memory()


def pretend(*numbers):
    return np.array(numbers, float).view(Pretend)


@pytest.mark.parametrize(
    ("device_type", "platform"), [(CUDA, "nvidia"), (MANAGED, "nvidia"), (ROCM, "amd")]
)
def test_a_call_selects_the_device_and_takes_the_current_stream(
    events, monkeypatch, device_type, platform
):
    monkeypatch.setattr(Pretend, "device_type", device_type)
    monkeypatch.setattr(library(), "platform", platform)
    total = pysilt.accumulate(None, pretend(1, 2, 4)[:0:-1])
    assert (type(total), total.tolist()) == (Pretend, 6)
    assert events == [("select", 1), ("silt_accumulate", _abi.MEMORIES["device"], STREAM)]


def test_a_plan_waits_for_the_current_stream_and_runs_on_the_default_one(events):
    plan = pysilt.Plan(pretend(0, 0.5), cells=2, lower=0, upper=1, boundary="periodic")
    assert events == ["wait", ("select", 1), ("silt_plan_create", _abi.MEMORIES["device"], None)]
    assert plan.deposit(pretend(3, 4)).tolist() == [3, 4]
    assert events[3:5] == ["wait", ("select", 1)]


def test_arrays_on_two_gpus(events):
    weights = pretend(1)
    weights.device = Device(0)
    with pytest.raises(ValueError, match="weights is on nvidia GPU 0, but values on nvidia GPU 1"):
        pysilt.accumulate(None, pretend(1), weights=weights)
    assert events == []


def test_a_gpu_that_the_library_was_not_built_for(events, monkeypatch):
    monkeypatch.setattr(Pretend, "device_type", ROCM)
    with pytest.raises(pysilt.DeviceError, match="build it with SILT_GPU=amd"):
        pysilt.accumulate(None, pretend(1))
    monkeypatch.setattr(Pretend, "device_type", METAL)
    with pytest.raises(TypeError, match="DLPack type 8"):
        pysilt.accumulate(None, pretend(1))
    assert events == []


@pytest.mark.parametrize(
    ("status", "workspaces_made"), [("argument", 1), ("memory", 2), ("device", 2)]
)
def test_a_workspace_is_reused_unless_memory_or_the_gpu_failed(
    events, monkeypatch, status, workspaces_made
):
    silt, made = library(), []
    create = silt.functions["silt_workspace_create"]

    def counted(*arguments):
        made.append(arguments)
        return create(*arguments)

    monkeypatch.setitem(silt.functions, "silt_workspace_create", counted)
    with monkeypatch.context() as failing:
        failing.setitem(silt.functions, "silt_accumulate", lambda *_: _abi.STATUSES[status])
        with pytest.raises(pysilt.Error):
            pysilt.accumulate(None, pretend(1))
    assert pysilt.accumulate(None, pretend(1, 2)).tolist() == 3
    assert len(made) == workspaces_made
