"""Workspaces that outlive their calls: allocating scratch memory can take longer than the work."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import c_void_p

from ._errors import DeviceError, OutOfMemoryError
from ._frameworks import frameworks_in_use
from ._library import library
from ._view import Device

# A workspace is here only while no call uses it. A list's pop and append are atomic, so no lock is
# needed. Every call ends with a wait, so a workspace is tied to no stream.
_idle: dict[Device, list[c_void_p]] = {}


def _destroy(workspace: c_void_p) -> None:
    library().functions["silt_workspace_destroy"](workspace)


@contextmanager
def workspace_on(device: Device) -> Iterator[c_void_p]:
    idle = _idle.setdefault(device, [])
    try:
        workspace = idle.pop()
    except IndexError:
        workspace = c_void_p()
        library().call("silt_workspace_create", workspace)
    give_back = idle.append
    try:
        yield workspace
    except (OutOfMemoryError, DeviceError):
        give_back = _destroy
        raise
    finally:
        give_back(workspace)


def release_memory() -> None:
    """Frees the scratch memory that is kept between calls, on every device. Plans keep theirs."""
    for framework in frameworks_in_use():
        framework.release_memory()
    for idle in list(_idle.values()):
        with suppress(IndexError):
            while True:
                _destroy(idle.pop())
