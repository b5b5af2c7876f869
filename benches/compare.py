"""Runs Mercer and its peers on the same data, checks that they agree, and prints a table."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from case import Case, Floats
from rows import ROWS, Row
from threadpoolctl import threadpool_info

HERE = Path(__file__).resolve().parent
MERCER = [str(HERE.parent / "target/release/mercer-benches")]
PYTHON = [sys.executable, str(HERE / "peers.py")]

# Values agree to this share of the largest; test errors, to this share of the peer's.
VALUE_TOLERANCE = 1e-8
ERROR_TOLERANCE = 0.01


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    answer: Floats


def run(program: list[str], job: str, case: Case, threads: int) -> Run:
    """A fresh process prints its times, and then its status with its peak memory."""
    names = ["RAYON_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"]
    environment = os.environ | dict.fromkeys(names, str(threads))
    output = subprocess.check_output([*program, job, str(case.folder)], env=environment, text=True)
    times, _, status = output.partition("Name:")
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", status)
    seconds = min(map(float, times.split()), default=0.0)
    return Run(seconds, int(kibibytes) * 1024 / 1e6, case.load("answer"))


def agreement(row: Row, ours: Floats, theirs: Floats, truth: Floats) -> tuple[bool, str]:
    if row.same_values:
        gap = np.abs(ours - theirs).max() / np.abs(theirs).max()
        return bool(gap <= VALUE_TOLERANCE), f"to {gap:.0e}"
    our_error, their_error = (np.sqrt(np.mean((side - truth) ** 2)) for side in (ours, theirs))
    agrees = our_error <= their_error * (1 + ERROR_TOLERANCE)
    return bool(agrees), f"RMSE {our_error:.4f}, {their_error:.4f}"


def compare(row: Row, threads: int) -> bool:
    """Prints the row, and returns whether the answers agree."""
    with tempfile.TemporaryDirectory() as folder:
        case = Case(Path(folder), row.settings)
        case.write_settings()
        *inputs, truth = row.data()
        for name, values in zip(["x", "y", "test"], inputs, strict=True):
            case.save(name, values)
        if row.prepare:
            case.save(row.prepare, run(MERCER, row.prepare, case, threads).answer)
        ours = run(MERCER, row.job, case, threads)
        theirs = run(MERCER if row.rust_peer else PYTHON, row.rust_peer or row.job, case, threads)

    agrees, how = agreement(row, ours.answer, theirs.answer, truth)
    speedup, memory = theirs.seconds / ours.seconds, ours.megabytes / theirs.megabytes
    targets = []
    if row.speedup:
        targets.append(f"{row.speedup}× {'met' if speedup >= row.speedup else 'MISSED'}")
    if row.memory:
        targets.append(f"{row.memory:.0%} {'met' if memory <= row.memory else 'MISSED'}")
    cells = [
        row.title,
        row.peer,
        f"{ours.seconds:.3g} s, {ours.megabytes:,.0f} MB",
        f"{theirs.seconds:.3g} s, {theirs.megabytes:,.0f} MB",
        f"{speedup:.1f}×",
        f"{memory:.0%}",
        ", ".join(targets),
        how if agrees else f"DISAGREE: {how}",
    ]
    print("|", " | ".join(cells), "|", flush=True)
    return agrees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = sorted({row.job for row in ROWS})
    parser.add_argument("--only", nargs="+", choices=jobs, default=jobs, help="the jobs to run")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()

    kernels = {pool.get("architecture") for pool in threadpool_info() if pool["user_api"] == "blas"}
    print(f"{options.threads} threads; the peers' BLAS kernels: {', '.join(map(str, kernels))}\n")
    print("| job | peer | Mercer | the peer | speed | memory | target | agreement |")
    print("|---" * 8 + "|")
    agreed = [compare(row, options.threads) for row in ROWS if row.job in options.only]
    sys.exit(0 if all(agreed) else "some answers disagree")


if __name__ == "__main__":
    main()
