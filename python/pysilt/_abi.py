"""silt.h in ctypes. The tests compare every name, size, offset and value with the header."""

from ctypes import POINTER, Structure, c_char, c_char_p, c_double, c_int, c_int64, c_size_t
from ctypes import c_void_p as Address
from typing import Any


def _numbered(names: str, first: int = 0) -> dict[str, int]:
    return {name: number for number, name in enumerate(names.split(), first)}


MAX_COMPONENTS = 64
MAX_SAMPLES = 2**36
STATUSES = _numbered("argument particle too_large memory no_gpu device overflow", 1)
TYPES = _numbered(
    "float32 float64 complex64 complex128 int8 uint8 int16 uint16 int32 uint32 int64 uint64"
)
BOUNDARIES = _numbered("periodic open reflect", 1)
CENTERINGS = _numbered("node cell")
SHAPES = _numbered("linear nearest quadratic cubic quartic es wendland_c2 cubic_spline")
MEMORIES = _numbered("host device")
REDUCTIONS = _numbered("sum mean min max count")
ACCUMULATIONS = _numbered("reproducible float per_sample")


class Report(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("backend", c_int),
        ("used", c_int64),
        ("outside", c_int64),
        ("invalid", c_int64),
        ("unselected", c_int64),
        ("first_invalid", c_int64),
        ("message", c_char * 256),
        ("routes", c_int),
    )


class Component(Structure):
    _fields_ = (("data", Address), ("strides", c_int64 * 3))


class Array(Structure):
    _fields_ = (
        ("data", Address),
        ("type", c_int),
        ("components", c_int),
        ("strides", c_int64 * 3),
        ("component_stride", c_int64),
        ("separate", POINTER(Component)),
    )


class Particles(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("count", c_int64),
        ("positions", Array),
        ("indices", Array),
        ("values", Array),
        ("weights", Array),
        ("mask", Address),
        ("radii", Array),
    )


class Axis(Structure):
    _fields_ = (
        ("cells", c_int64),
        ("lower", c_double),
        ("upper", c_double),
        ("boundary", c_int),
        ("centering", c_int),
    )


class Grid(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("dimensions", c_int),
        ("shape", c_int),
        ("axes", Axis * 3),
        ("es_width", c_int),
        ("es_beta", c_double),
    )


class Options(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("backend", c_int),
        ("memory", c_int),
        ("reduce", c_int),
        ("accumulation", c_int),
        ("add", c_int),
        ("skip_invalid", c_int),
        ("per_volume", c_int),
        ("index_base", c_int),
        ("asynchronous", c_int),
        ("threads", c_int),
        ("scale", c_double),
        ("stream", Address),
        ("workspace", Address),
        ("lost", Address),
        ("divisors", Address),
        ("derivative", c_int * 3),
        ("gradient", c_int),
        ("result_is_new", c_int),
    )


class Edges(Structure):
    _fields_ = (("count", c_int64), ("at", POINTER(c_double)))


class DeviceInfo(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("name", c_char * 256),
        ("total_bytes", c_size_t),
        ("free_bytes", c_size_t),
        ("shared_bytes", c_size_t),
        ("multiprocessors", c_int),
        ("lanes", c_int),
    )


_array, _grid, _particles = POINTER(Array), POINTER(Grid), POINTER(Particles)
_options, _report = POINTER(Options), POINTER(Report)

# The type of each function's result, then those of its arguments.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "silt_deposit": (c_int, _grid, _particles, _array, _options, _report),
    "silt_gather": (c_int, _grid, _array, _particles, _options, _report),
    "silt_grid_samples": (c_int, _grid, POINTER(c_int64), _report),
    "silt_accumulate": (c_int, _particles, c_int64, _array, _options, _report),
    "silt_digitize": (c_int, c_int64, _array, POINTER(Edges), _array, Address, _options, _report),
    "silt_compact": (c_int, c_int64, Address, _array, _array, _options, _report),
    "silt_sort": (c_int, _grid, _particles, Address, _options, _report),
    "silt_plan_create": (c_int, _grid, _particles, _options, POINTER(Address), _report),
    "silt_plan_update": (c_int, Address, _particles, _report),
    "silt_plan_deposit": (c_int, Address, _particles, _array, _options, _report),
    "silt_plan_gather": (c_int, Address, _array, _particles, _options, _report),
    "silt_plan_wait": (c_int, Address, _report),
    "silt_plan_destroy": (None, Address),
    "silt_workspace_create": (c_int, POINTER(Address), _report),
    "silt_workspace_wait": (c_int, Address, _report),
    "silt_workspace_destroy": (None, Address),
    "silt_version": (c_char_p,),
    "silt_gpu_platform": (c_char_p,),
    "silt_device_count": (c_int, _report),
    "silt_device_describe": (c_int, c_int, POINTER(DeviceInfo), _report),
    "silt_device_select": (c_int, c_int, _report),
    "silt_device_allocate": (c_int, c_size_t, POINTER(Address), _report),
    "silt_device_free": (None, Address),
    "silt_device_copy": (c_int, Address, Address, c_size_t, _report),
}
