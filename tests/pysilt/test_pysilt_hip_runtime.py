"""libsilt beside a PyTorch that brings its own HIP runtime, with stand-ins for both runtimes."""

import os
import subprocess
import sys

import pytest
from pysilt._library import library

RUNTIME = "int hipMalloc(void) { return 0; }"
TORCH = """
import contextlib, ctypes, pathlib, types
_C = types.SimpleNamespace(__file__=str(pathlib.Path(__file__).with_name("_C.so")))
ctypes.CDLL(_C.__file__)
version = types.SimpleNamespace(hip="6.4")
cuda = types.SimpleNamespace(device=contextlib.nullcontext)
"""
SILT_FIRST = """
import pysilt
assert pysilt.gpu_platform() == "amd"
import torch
from pysilt._frameworks.torch import Torch
from pysilt._view import Device
Torch(torch).on(Device("amd"))
"""


def link(path, source, *options):
    command = ["cc", "-shared", "-fPIC", "-o", path, "-Wl,--no-as-needed", *options, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def use_silt_then_torch(folder, silts_major):
    """As in PyTorch's wheels, its library asks for the runtime by a name without a version."""
    torch, system = folder / "torch", folder / f"libamdhip64.so.{silts_major}"
    torch.mkdir()
    (torch / "__init__.py").write_text(TORCH)
    (folder / "torch-2.9.0+rocm6.4.dist-info").mkdir()
    (folder / "torch-2.9.0+rocm6.4.dist-info/METADATA").write_text(
        "Name: torch\nVersion: 2.9.0+rocm6.4\n"
    )
    link(torch / "libamdhip64.so", RUNTIME)
    link(torch / "_C.so", "", f"-L{torch}", "-lamdhip64", f"-Wl,-rpath,{torch}")
    link(torch / "libamdhip64.so", RUNTIME, "-Wl,-soname,libamdhip64.so.6")
    link(system, RUNTIME, f"-Wl,-soname,{system.name}")
    link(
        folder / "amd.so",
        'const char *silt_gpu_platform(void) { return "amd"; }',
        system,
        library().path,
        f"-Wl,-rpath,{folder}:{os.path.dirname(library().path)}",
    )
    settings = {
        "PYTHONPATH": os.pathsep.join([str(folder), *sys.path]),
        "SILT_LIBRARY": str(folder / "amd.so"),
    }
    return subprocess.run(
        [sys.executable, "-c", SILT_FIRST],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize(("silts_major", "refused"), [(6, False), (7, True)])
def test_one_runtime_serves_both_or_tensors_are_refused(tmp_path, silts_major, refused):
    run = use_silt_then_torch(tmp_path, silts_major)
    assert run.returncode == refused, run.stderr
    assert ("build Silt with the ROCm of this PyTorch, 6.4" in run.stderr) == refused
