"""Usage: check_kernels.py ARCHITECTURE LLVM_TOOLS LAUNCHES_PROGRAM ARCHIVE...

Prints what each kernel uses, and fails if one breaks a rule that it is not excused from.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

from code_objects import SOURCE, output_of, read_kernels

LANES, SHARED_BYTES = 64, 65536

FLOAT_SUMS = r"SILT_SUM_(32|64)"
INTEGER_TILES = r"SILT_(FIXED_\d|RELATIVE|INTEGER|COUNTER)|^sweep_kernel<\w+, [1-9]"

# In a name, -1 stands for what is left to run time.
ANY_WIDTH = r"^spread_kernel<.*, -1>$"

# By rule: the kernels that are excused from it, and why.
EXCUSED = {
    "compare-and-swap": {
        f"{FLOAT_SUMS}|^(lose|cloud_step)_kernel": "floating-point adds",
        "^(prepass|bin)_kernel": "raises exponents that share a word, which is rare",
        "^faint_kernel": "adds a cell's finished sum to its partial result, with no rival",
        "^few_faint_kernel": "the same, and claims an entry of a hash table",
    },
    "no ds_add": {
        f"{ANY_WIDTH}|^current_kernel": "the tile may lie in global memory",
    },
}

# The kernels that are known to use scratch memory, and the bytes a lane that they may not exceed.
SCRATCH = {
    # The interpreter of expressions indexes its registers at run time. A sweep only calls it.
    r"^sweep_kernel<": 544,
    # The same interpreter.
    r"^(set_potentials|count_unresolved|count_particles|make_particles|add_sheet)_kernel": 576,
    # The general float32 kernel spills: a block of 1024 threads leaves each 128 registers.
    r"^spread_kernel<.*, SILT_FIXED_1, -1>$": 64,
}

# 64 KB must not turn these away to a more general kernel: a spline's tiles in 3-D, for each number
# of components.
TUNED = [
    *(
        f"spread_kernel<Layout<4, 3, 0, {terms}>, SILT_FIXED_1, {width}>"
        for terms in range(1, 5)
        for width in range(2, 5)
    ),
    "spread_kernel<Layout<8, 3, 1, 3>, SILT_FIXED_2, 2>",
]


def code_faults(kernel):
    """Pairs of a rule and the details."""
    facts = kernel.facts
    if swaps := kernel.count("cmpst|cmpswap"):
        yield "compare-and-swap", f"{swaps} instructions"
    if re.search(INTEGER_TILES, kernel.name) and not kernel.count(r"^ds_add_(rtn_)?u(32|64)"):
        yield "no ds_add", "an integer tile needs the native shared-memory add"
    allowed = [most for pattern, most in SCRATCH.items() if re.search(pattern, kernel.name)]
    if (scratch := facts["scratch"]) > max(allowed, default=0):
        yield "scratch", f"{scratch} bytes a lane, {facts['vgpr_spill_count']} registers spilled"
    if facts["wavefront_size"] != LANES:
        yield "lanes", f"a wavefront has {facts['wavefront_size']}"


def launch_faults(kernel, launches):
    if (shared := most_shared(kernel, launches)) > SHARED_BYTES:
        yield "shared memory", f"{shared} bytes a block"
    for threads in {threads for threads, _ in launches}:
        if threads % LANES or threads > kernel.facts["max_flat_workgroup_size"]:
            yield "threads", f"{threads} a block are not whole wavefronts, or are over its bound"


def most_shared(kernel, launches):
    dynamic = max((shared for _, shared in launches), default=0)
    return kernel.facts["group_segment_fixed_size"] + dynamic


def read_launches(program):
    launches = defaultdict(set)
    for symbol, threads, shared in map(str.split, output_of(program).splitlines()):
        launches[symbol].add((int(threads), int(shared)))
    return launches


def source_faults():
    """Lanes talk through vendor.h alone, whose masks have 64 bits and whose width is LANES."""
    direct = re.compile(r"\b(__(shfl|ballot|any|all|match|syncwarp|activemask|reduce)\w*|warpSize)")
    narrow_mask = re.compile(r"(__(popc|ffs|clz)\(|\(u?int(32_t)?\)|int(32_t)? \w+ = )lanes_where")
    for file in sorted((SOURCE / "hip").rglob("*.h*")):
        if file.parent.name == "emulator":  # it defines them
            continue
        text = file.read_text().replace("properties.warpSize", "")
        found = narrow_mask.search(text) or (file.name != "vendor.h" and direct.search(text))
        if found:
            yield f"{file.name}: '{found[0]}' may assume 32 lanes; see vendor.h"


def main(architecture, tools, program, *archives):
    kernels, launches = read_kernels(Path(tools), archives, architecture), read_launches(program)
    faults = list(source_faults())
    print("registers  scratch  shared  kernel (shared is - if it was not launched)")
    for symbol, kernel in kernels.items():
        facts, launched = kernel.facts, launches[symbol]
        shared = most_shared(kernel, launched) if launched else "-"
        registers, scratch = facts["vgpr_count"], facts["scratch"]
        print(f"{registers:9} {scratch:8} {shared:>7}  {kernel.name}")
        for rule, details in [*code_faults(kernel), *launch_faults(kernel, launched)]:
            if not any(re.search(excused, kernel.name) for excused in EXCUSED.get(rule, {})):
                faults.append(f"{kernel.name}: {rule}: {details}")

    # A renamed kernel must not slip out from under the rules.
    names = [kernel.name for symbol, kernel in kernels.items() if launches[symbol]]
    for pattern in ("SILT_FIXED_1", "SILT_FIXED_2", "SILT_COUNTER", r"^sweep_kernel<\w+, [1-9]"):
        if not any(re.search(pattern, name) for name in names):
            faults.append(f"no kernel like {pattern} was launched")
    idle = {kernel.name for symbol, kernel in kernels.items() if not launches[symbol]}
    faults += [f"{name}: was not launched" for name in TUNED if name in idle]
    return "\n".join(faults) or 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
