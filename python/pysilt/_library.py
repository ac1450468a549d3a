"""Loads libsilt, and calls it."""

import os
from ctypes import CDLL, c_void_p, cast, sizeof
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

from . import _abi
from ._errors import error_of


class Library:
    def __init__(self, path: Path) -> None:
        self.path = str(path)
        handle = CDLL(self.path)
        self.functions = {name: handle[name] for name in _abi.FUNCTIONS}
        for name, (result, *arguments) in _abi.FUNCTIONS.items():
            self.functions[name].restype = result
            self.functions[name].argtypes = arguments
        self.version: str = self.functions["silt_version"]().decode()
        self.platform: str = self.functions["silt_gpu_platform"]().decode()

    def call(self, name: str, *arguments: object) -> _abi.Report:
        """Adds the report to the arguments, and turns a failure into an exception."""
        report = _abi.Report(sizeof(_abi.Report))
        status = self.functions[name](*arguments, report)
        if status:
            raise error_of(status, report)
        return report

    def gpu_names(self) -> list[str]:
        names = []
        for device in range(self.functions["silt_device_count"](None)):
            info = _abi.DeviceInfo(sizeof(_abi.DeviceInfo))
            self.call("silt_device_describe", device, info)
            names.append(info.name.decode())
        return names


@cache
def hip_runtime_of(path: str) -> int | None:
    """Tells apart the copies of HIP's runtime that shared libraries were bound to."""
    return cast(CDLL(path).hipMalloc, c_void_p).value


@cache
def library() -> Library:
    """Loaded on first use, so that a framework imported before then brings its own runtimes."""
    # This PyTorch would load its copy of HIP's runtime beside libsilt's, but libsilt takes a copy
    # that is already there.
    if any("rocm" in found.version for found in metadata.distributions(name="torch")):
        import_module("torch")
    path = os.environ.get("SILT_LIBRARY") or Path(__file__).with_name("libsilt.so")
    try:
        return Library(Path(path).absolute())
    except (OSError, AttributeError) as problem:
        raise ImportError(
            f"cannot load libsilt: {problem}. Install Silt with pip, or set SILT_LIBRARY to the "
            "libsilt.so of a build"
        ) from problem


def gpu_platform() -> str:
    """What the library was built for: "nvidia", "amd" or "none"."""
    return library().platform


def gpus() -> list[str]:
    """The names of the GPUs that the library can use."""
    return library().gpu_names()
