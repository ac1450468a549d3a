"""The binding matches silt.h, imports no framework, and its benchmark runs."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import pysilt
from pysilt import _abi

SOURCE = Path(__file__).parents[2].resolve()
HEADER = SOURCE / "src" / "include" / "silt.h"
CODE = re.sub(r"/\*.*?\*/", "", HEADER.read_text(encoding="utf-8"), flags=re.DOTALL)
STRUCTS = {
    "silt_" + re.sub("(?<=.)([A-Z])", r"_\1", name).lower(): struct
    for name, struct in vars(_abi).items()
    if isinstance(struct, type) and ctypes.Structure in struct.__bases__
}
ENUMS = {
    "silt_status": {"ok": 0, **{f"error_{name}": code for name, code in _abi.STATUSES.items()}},
    "silt_type": _abi.TYPES,
    "silt_boundary": _abi.BOUNDARIES,
    "silt_centering": _abi.CENTERINGS,
    "silt_shape": _abi.SHAPES,
    "silt_memory": _abi.MEMORIES,
    "silt_reduce": _abi.REDUCTIONS,
    "silt_accumulation": _abi.ACCUMULATIONS,
}
SCALARS = {
    "void": None,
    "int": ctypes.c_int,
    "silt_status": ctypes.c_int,
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
}


def body_of(name):
    return re.search(rf"typedef (?:struct|enum) {name} {{(.*?)}}", CODE, re.DOTALL)[1]


def claims():
    for name, struct in STRUCTS.items():
        yield f"sizeof({name}) == {ctypes.sizeof(struct)}"
        for member, ctype in struct._fields_:
            field, access = getattr(struct, member), f"(({name} *)0)->{member}"
            yield f"offsetof({name}, {member}) == {field.offset}"
            yield f"sizeof({access}) == {field.size}"
            yield f"_Generic({access}, double: 1, default: 0) == {int(ctype is ctypes.c_double)}"
    for members in ENUMS.values():
        yield from (f"SILT_{member.upper()} == {code}" for member, code in members.items())
    yield f"SILT_MAX_COMPONENTS == {_abi.MAX_COMPONENTS}"
    yield f"SILT_MAX_SAMPLES == {_abi.MAX_SAMPLES}"


def test_the_compiler_confirms_every_size_offset_and_constant():
    program = "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims())
    compiler = [os.environ.get("CC", "cc"), "-std=c11", "-fsyntax-only", "-include", HEADER]
    subprocess.run([*compiler, "-x", "c", "-"], input=program, text=True, check=True)


def test_no_struct_member_or_constant_is_left_out():
    assert set(STRUCTS) == set(re.findall(r"typedef struct (\w+) {", CODE))
    for name, struct in STRUCTS.items():
        members = re.findall(r"(\w+)(?:\[\w+\])?[,;]", body_of(name))
        assert members == [member for member, _ in struct._fields_]
    for name, members in ENUMS.items():
        assert re.findall(r"SILT_(\w+)", body_of(name)) == [member.upper() for member in members]


def test_every_prototype_is_the_headers():
    for name, ctypes_given in _abi.FUNCTIONS.items():
        result, parameters = re.search(rf"SILT_API ([^;(]*)\b{name}\(([^)]*)\)", CODE).groups()
        declared = [result, *(part for part in parameters.split(",") if part != "void")]
        for text, ctype in zip(declared, ctypes_given, strict=True):
            base = text.replace("const", "").split()[0]
            if base in STRUCTS:
                assert ctype is ctypes.POINTER(STRUCTS[base]), name
            elif "*" in text or "[" in text:
                assert ctype in (ctypes.c_void_p, ctypes.c_char_p) or hasattr(ctype, "contents")
            else:
                assert ctype is SCALARS[base], name


def test_the_version_is_the_headers():
    assert f'#define SILT_VERSION "{pysilt.__version__}"' in CODE


def test_no_framework_is_imported():
    script = "import pysilt, sys; pysilt.accumulate([0], bins=1); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pysilt" in modules
    assert not {"torch", "cupy", "jax"} & set(modules)


def test_a_pool_of_processes_after_a_call():
    script = """
import multiprocessing, numpy, pysilt
def total(rows):
    places = numpy.full((rows, 3), 0.5)
    grid = pysilt.deposit(places, cells=16, lower=0, upper=1, boundary="open", threads=2)
    return float(grid.sum())
total(500_000)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(total, [400_000, 500_000]).get(100) == [400_000, 500_000]
assert total(500_000) == 500_000
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_benchmark_gets_the_same_bits_from_both_sides(library_path):
    command = [sys.executable, SOURCE / "tools/peers/binding_cost.py", "--backend", "cpu"]
    options = ["--build", library_path.parent, "--shrink", "16", "--repeats", "1"]
    assert subprocess.check_output([*command, *options], text=True).count("NumPy") == 4
