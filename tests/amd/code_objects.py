"""Reads one architecture's kernels out of files that hipcc compiled."""

import re
import struct
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
SCRATCH_USE = re.compile(r"\t(buffer|scratch)_(load|store)|private_base")
SOURCE = Path(__file__).parents[2]


@dataclass
class Kernel:
    name: str
    facts: dict  # the numbers of its metadata, such as vgpr_count
    instructions: Counter  # by mnemonic

    def count(self, pattern):
        return sum(n for mnemonic, n in self.instructions.items() if re.search(pattern, mnemonic))


def code_objects(file, architecture):
    data = Path(file).read_bytes()
    for bundle in re.finditer(BUNDLE, data):
        (entries,) = struct.unpack_from("<Q", data, bundle.end())
        at = bundle.end() + 8
        for _ in range(entries):
            offset, size, id_size = struct.unpack_from("<3Q", data, at)
            at += 24 + id_size
            if architecture.encode() in data[at - id_size : at]:
                yield data[bundle.start() + offset :][:size]


def output_of(*command):
    return subprocess.check_output(command, text=True)


def enumerators():
    """Maps what a demangler prints, such as (silt_kind)0, to the enumerator's name."""
    names = {}
    for header in (SOURCE / "src").rglob("*.h"):
        text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
        for enum, body in re.findall(r"enum (\w+) \{([\w\s,]*)\}", text.replace(" = 0", "")):
            names |= {f"({enum}){i}": name for i, name in enumerate(re.findall(r"\w+", body))}
    return names


def readable(tools, symbols):
    names = enumerators()
    text = output_of(tools / "llvm-cxxfilt", *symbols)
    text = re.sub(r"\(\w+\)\d+", lambda found: names.get(found[0], found[0]), text)
    text = re.sub(r"^void |silt::|\(anonymous namespace\)::", "", text, flags=re.MULTILINE)
    return [re.sub(r"\([^()]*\)$", "", name) for name in text.splitlines()]


def kernels_in(tools, code, architecture):
    with NamedTemporaryFile() as file:
        Path(file.name).write_bytes(code)
        notes = output_of(tools / "llvm-readelf", "--notes", file.name)
        listing = output_of(tools / "llvm-objdump", "-d", f"--mcpu={architecture}", file.name)
    _, *parts = re.split(r"^[0-9a-f]+ <(\S+)>:$", listing, flags=re.MULTILINE)
    bodies = dict(zip(parts[::2], parts[1::2], strict=True))
    entries = re.split(r"^  - (?=\.)", notes, flags=re.MULTILINE)[1:]
    symbols = [re.search(r"\.symbol: +(\S+)\.kd", entry)[1] for entry in entries]
    names = readable(tools, symbols) if symbols else []
    functions = "".join(body for symbol, body in bodies.items() if symbol not in symbols)
    for name, symbol, entry in zip(names, symbols, entries, strict=True):
        facts = {key: int(n) for key, n in re.findall(r"\.(\w+): +(\d+)$", entry, re.MULTILINE)}
        instructions = Counter(re.findall(r"^\t(\w+)", bodies[symbol], re.MULTILINE))
        # The compiler may reserve scratch memory and then find no use for it.
        calls = "s_swappc_b64" in instructions
        used = SCRATCH_USE.search(bodies[symbol] + (functions if calls else ""))
        facts["scratch"] = facts["private_segment_fixed_size"] if used else 0
        yield symbol, Kernel(name, facts, instructions)


def read_kernels(tools, files, architecture):
    """By symbol. `tools` is the folder of LLVM's programs."""
    codes = (code for file in files for code in code_objects(file, architecture))
    return {
        symbol: kernel for code in codes for symbol, kernel in kernels_in(tools, code, architecture)
    }
