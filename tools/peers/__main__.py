"""Times Silt and other programs on the same data, and checks that the results agree.

A peer that is not installed is skipped. A peer that fails or disagrees gives exit status 1.
"""

import argparse
import json
import os
import sys
from dataclasses import asdict
from importlib import metadata, util
from pathlib import Path

import plasma
from cases import CASES, Case, make_rows
from contest import Methods, Outcome, Settings, best_of_each_peer, median_ms, try_peer
from cpu_peers import abacus_methods, finufft_methods, numpy_methods, pylians_methods
from gpu_peers import jax_methods, torch_methods
from silt_side import Deposit, Error, Library

# By the name of the package: its module, and its methods.
LIBRARIES: dict[str, tuple[str, Methods]] = {
    "torch": ("torch", torch_methods),
    "jax": ("jax", jax_methods),
    "numpy": ("numpy", numpy_methods),
    "pylians": ("MAS_library", pylians_methods),
    "abacusutils": ("abacusnbody", abacus_methods),
    "finufft": ("finufft", finufft_methods),
}
GPU_PEERS = ["torch", "jax"]
CPU_PEERS = ["numpy", "pylians", "abacusutils", "finufft", "warpx"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tools/peers", description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default="build", help="the folder with silt and libsilt.so")
    add("--backend", choices=["auto", "cpu", "gpu"], default="auto")
    add("--only", nargs="+", default=[""], metavar="SUBSTRING", help="of the cases' names")
    add("--peers", nargs="+", choices=GPU_PEERS + CPU_PEERS, help="default: the back end's")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)), help="default: all")
    add("--repeats", type=positive, default=5, help="timed runs after the warm-up (5)")
    add("--steps", type=positive, default=200, help="of the pic- cases (200)")
    add(
        "--sort-intervals",
        nargs="+",
        type=int,
        default=[0, 4, 10, 20, 40],
        metavar="STEPS",
        help="for WarpX to try; 0 is never (0 4 10 20 40)",
    )
    add("--shrink", type=int, choices=[1, 2, 4, 8], help="divides each axis (GPU: 1, CPU: 2)")
    add("--json", type=Path, metavar="FILE", help="also write the results there")
    return parser


def version_of(peer: str, settings: Settings) -> str | None:
    """None if it is not installed."""
    if peer == "warpx":
        return plasma.warpx_version(settings)
    return metadata.version(peer) if util.find_spec(LIBRARIES[peer][0]) else None


def compare_deposits(
    library: Library, case: Case, peers: list[str], settings: Settings
) -> tuple[float, list[Outcome]]:
    rows = make_rows(case)
    with Deposit(library, case, rows, settings.gpu, settings.threads) as silt:
        silt.run()
        expected = silt.fetch_result()
        ms = median_ms(silt.run, settings.repeats)
        outcomes: list[Outcome] = []
        for peer in filter(LIBRARIES.__contains__, peers):
            methods = LIBRARIES[peer][1](case, rows, settings)
            outcomes += try_peer(peer, methods, silt, expected, settings.repeats)
        if case.is_gather:
            silt.deposit_back()
            back_ms = median_ms(silt.deposit_back, settings.repeats)
            outcomes.append(Outcome("Silt's deposit", "the same particles", back_ms))
        return ms, outcomes


def compare_plasmas(program: Path, case: Case, settings: Settings) -> tuple[float, list[Outcome]]:
    silt = plasma.run_silt(program, case, settings)
    ms = silt.ms_a_step(*plasma.timed_steps(silt, settings.steps))
    return ms, list(plasma.warpx_outcomes(case, settings, silt))


def print_case(name: str, ms: float, outcomes: list[Outcome]) -> None:
    print(f"{name:26} {'Silt':22} {ms:10.3f}")
    for peer in outcomes:
        if peer.failure or peer.ms is None:
            print(f"{'':26} {peer.peer:22} FAILED ({peer.configuration}): {peer.failure}")
        else:
            error = "" if peer.error is None else f"{peer.error:.1e}"
            figures = f"{peer.ms:10.3f} {peer.ms / ms:8.2f}x {error:>8}"
            print(f"{'':26} {peer.peer:22} {figures}  {peer.configuration}")
    sys.stdout.flush()


def compare(asked: argparse.Namespace, cases: list[Case]) -> bool:
    library = Library(asked.build.resolve() / "libsilt.so")
    gpu = None if asked.backend == "cpu" else next(iter(library.gpu_names()), None)
    if asked.backend == "gpu" and not gpu:
        raise RuntimeError("--backend gpu: this build or machine has no GPU")
    if gpu and set(asked.peers or []) & set(CPU_PEERS):
        raise RuntimeError(f"only {' and '.join(GPU_PEERS)} run on the GPU; add --backend cpu")
    settings = Settings(bool(gpu), asked.threads, asked.repeats, asked.steps, asked.sort_intervals)
    versions = {
        p: version_of(p, settings) for p in asked.peers or (GPU_PEERS if gpu else CPU_PEERS)
    }
    peers = [peer for peer, version in versions.items() if version]
    device = gpu or f"CPU, {asked.threads} thread{'s' * (asked.threads > 1)}"
    print(device, *(f"{p} {v or 'is not installed'}" for p, v in versions.items()), sep="; ")
    print(f"\n{'case':26} {'program':22} {'ms':>10} {'over Silt':>9} {'error':>8}  configuration")

    results = []
    right = True
    for full_case in cases:
        case = full_case.shrunk(asked.shrink or (1 if gpu else 2))
        if case.is_plasma and "warpx" in peers:
            ms, tried = compare_plasmas(asked.build.resolve() / "silt", case, settings)
        elif case.is_plasma or (case.bins and not set(peers) & {"numpy", *GPU_PEERS}):
            continue
        else:
            ms, tried = compare_deposits(library, case, peers, settings)
        best = best_of_each_peer(tried)
        print_case(case.name, ms, best)
        right = right and not any(outcome.failure for outcome in best)
        results.append(
            {
                "case": case.name,
                "ms": ms,
                "peers": [*map(asdict, best)],
                "tried": [*map(asdict, tried)],
            }
        )
        if asked.json:  # after each case, so that a run that is cut short keeps its results
            report = {"device": device, "versions": versions, "cases": results}
            asked.json.write_text(json.dumps(report, indent=1) + "\n")
    return right


def main() -> int:
    parser = make_parser()
    asked = parser.parse_args()
    cases = [case for case in CASES if any(part in case.name for part in asked.only)]
    if not cases:
        parser.error("--only selects none of " + ", ".join(case.name for case in CASES))
    if asked.steps < 10:
        parser.error("--steps must be at least 10")
    try:
        return 0 if compare(asked, cases) else 1
    except (OSError, RuntimeError, Error) as problem:
        print(f"{parser.prog}: {problem}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
