"""Runs a script of the PICMI standard, by translating it to a config of `silt run`.

What Silt lacks raises an UnsupportedError that names it. Only another code's own options, such as
those that start with `warpx_`, are passed over, with a warning.
"""

from types import SimpleNamespace
from typing import Any

import picmistandard
import scipy.constants

from ._options import UnsupportedError, implementation
from ._simulation import RunError, Simulation

codename = "silt"
constants = SimpleNamespace(
    c=scipy.constants.c,
    ep0=scipy.constants.epsilon_0,
    mu0=scipy.constants.mu_0,
    q_e=scipy.constants.e,
    m_e=scipy.constants.m_e,
    m_p=scipy.constants.m_p,
    hbar=scipy.constants.hbar,
    kb=scipy.constants.k,
)
picmistandard.register_codename(codename, case_insensitive_options=True)
picmistandard.register_constants(constants)

# Every class of the standard can be made, so that a script may build what it then does not use.
_CLASSES = {
    name.removeprefix("PICMI_"): implementation(standard)
    for name, standard in vars(picmistandard).items()
    if name.startswith("PICMI_") and isinstance(standard, type) and name != "PICMI_Simulation"
}
picmistandard.PICMI_MultiSpecies.Species_class = _CLASSES["Species"]

__all__ = ["RunError", "Simulation", "UnsupportedError", "codename", "constants"]
__all__ += _CLASSES


def __getattr__(name: str) -> Any:
    if name not in _CLASSES:
        raise AttributeError(f"the PICMI standard has no {name}")
    return _CLASSES[name]
