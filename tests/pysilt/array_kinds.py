"""The frameworks and devices, behind the few operations that the tests need."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module, util

import numpy as np
import pysilt
import pytest

GPU_KINDS = ["torch-gpu", "cupy-gpu", "jax-gpu"]
KINDS = ["numpy-cpu", "torch-cpu", "jax-cpu", *GPU_KINDS]
MUTABLE_KINDS = [name for name in KINDS if not name.startswith("jax")]


def only(*names):
    return pytest.mark.parametrize("kind", names, indirect=True)


@dataclass
class Kind:
    name: str
    module: object
    _put: Callable
    _get: Callable

    def put(self, array):
        return self._put(np.array(array))

    def get(self, array):
        """Also checks that a result is of this kind and on its device."""
        model = self.put([0])
        assert type(array) is type(model)
        assert str(getattr(array, "device", "")) == str(getattr(model, "device", ""))
        return self._get(array)

    def call(self, function, *arguments, **keywords):
        """Makes a call that is written for NumPy with this kind of array instead."""

        def moved(argument):
            return self.put(argument) if isinstance(argument, np.ndarray) else argument

        keywords = {name: moved(argument) for name, argument in keywords.items()}
        return self.get(function(*map(moved, arguments), **keywords))


def no_gpu(finder):
    required = os.environ.get("SILT_REQUIRE_GPU") == "1"
    (pytest.fail if required else pytest.skip)(f"{finder} finds no GPU")


def torch_kind(torch, gpu):
    if gpu and not torch.cuda.is_available():
        no_gpu("PyTorch")
    put = partial(torch.as_tensor, device="cuda" if gpu else "cpu")
    return put, lambda tensor: tensor.numpy(force=True)


def jax_kind(jax, gpu):
    if gpu and jax.default_backend() != "gpu":
        no_gpu("JAX")

    def put(array):
        # Only while an array is made, so that pysilt meets JAX's default of 32 bits.
        home = jax if hasattr(jax, "enable_x64") else import_module("jax.experimental")
        with home.enable_x64(True):
            return jax.device_put(array, jax.devices("gpu" if gpu else "cpu")[0])

    return put, np.asarray


def import_or_skip(name):
    package = name.split(".")[0]
    if not util.find_spec(package):
        required = package in os.environ.get("SILT_REQUIRE_PACKAGES", "").split()
        (pytest.fail if required else pytest.skip)(f"{package} is not installed")
    return import_module(name)


def load_kind(name):
    package, device = name.split("-")
    if device == "gpu" and not pysilt.gpus():
        no_gpu("libsilt")
    module = import_or_skip(package)
    if package in ("numpy", "cupy"):
        return Kind(name, module, module.asarray, getattr(module, "asnumpy", np.asarray))
    return Kind(
        name, module, *(torch_kind if package == "torch" else jax_kind)(module, device == "gpu")
    )
