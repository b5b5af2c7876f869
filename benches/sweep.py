"""Times each estimator against its fastest peer, over sizes, widths, noise and precisions."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import command
import numpy as np
from case import Case, Floats, Settings
from compare import MERCER, run
from tables import Data, tangled

THREADS = len(os.sched_getaffinity(0))
os.environ["OMP_NUM_THREADS"] = str(THREADS)

from peers import sweep as peers  # noqa: E402

SIZES = (200, 5000, 100_000)
# Each pair of a width, a share of noise and a precision occurs once.
VARIANTS = [(9, 0.6, "float64"), (9, 0.02, "float32"), (60, 0.6, "float32"), (60, 0.02, "float64")]
# A peer is repeated until it has run for so many seconds, and Mercer as often.
SECONDS = 0.5
MOST_REPEATS = 10
# The peers' threads spin for a moment after their work, and would take Mercer's cores.
SECONDS_TO_SETTLE = 0.1


@dataclass(frozen=True)
class Job:
    family: str
    name: str
    settings: Settings
    most_rows: int = max(SIZES)
    """The largest size is cut to this, where the peers would take many minutes."""
    side: Literal["library", "command", "solvers"] = "library"
    """What is timed: the library or the command against the peers, or Auto against each solver."""

    def title(self) -> str:
        form = self.settings.kernel if self.settings.basis == "exact" else self.settings.basis
        return f"{self.side} {self.name} {form}"


EXACT = Settings(lambdas=(1.0,), c=10, neighbours=10, epochs=5, components=8)
LINEAR = replace(EXACT, kernel="linear", c=1)
FOURIER = replace(EXACT, basis="fourier", features=200, c=1)
NYSTROEM = replace(FOURIER, basis="nystroem")
RESAMPLED = replace(EXACT, replicates=1000)
SOLVERS = ("direct", "conjugate gradient", "mixed precision")

JOBS = [
    Job("ridge", "regress_ridge", EXACT, 10_000),
    *(Job("ridge", "regress_ridge", form) for form in (LINEAR, FOURIER, NYSTROEM)),
    *(Job("tuned ridge", "regress_tuned_ridge", form) for form in (LINEAR, NYSTROEM)),
    Job("SVM", "classify_svm", replace(EXACT, c=100), 30_000),
    *(Job("SVM", "classify_svm", form) for form in (LINEAR, NYSTROEM)),
    Job("SVR", "regress_svr", EXACT, 30_000),
    *(Job("SVR", "regress_svr", form) for form in (LINEAR, NYSTROEM)),
    *(Job("logistic", "classify_logistic", form) for form in (LINEAR, FOURIER, NYSTROEM)),
    *(Job("perceptron", "classify_perceptron", form) for form in (LINEAR, FOURIER)),
    Job("neighbours", "classify_neighbours", EXACT, 30_000),
    Job("neighbours", "regress_neighbours", EXACT),
    Job("PCA", "pca", EXACT, 10_000),
    *(Job("PCA", "pca", form) for form in (LINEAR, NYSTROEM)),
    Job("k-means", "means", LINEAR),
    Job("k-means", "means", NYSTROEM, 30_000),
    Job("kernel products", "product", EXACT, 20_000),
    *(Job("statistics", f"interval_{name}", RESAMPLED) for name in ("mean", "median", "std")),
    *(
        Job("the command", name, form, rows, "command")
        for name, form, rows in [
            ("regress_ridge", EXACT, 10_000),
            ("regress_ridge", NYSTROEM, 100_000),
            ("regress_tuned_ridge", LINEAR, 100_000),
            ("regress_svr", EXACT, 10_000),
            ("classify_svm", EXACT, 10_000),
            ("classify_logistic", NYSTROEM, 100_000),
            ("classify_tuned_logistic", LINEAR, 100_000),
            ("classify_neighbours", EXACT, 30_000),
        ]
    ),
    Job("`Solver::Auto`", "regress_ridge", EXACT, 10_000, "solvers"),
    Job("`Solver::Auto`", "regress_ridge", replace(FOURIER, features=1000), side="solvers"),
    Job("`Solver::Auto`", "regress_ridge", replace(NYSTROEM, features=1000), side="solvers"),
]


@dataclass(frozen=True)
class Cell:
    job: Job
    rows: int
    columns: int
    noise: float
    precision: str

    def title(self) -> str:
        shape = f"{self.rows:,} × {self.columns}"
        return f"{self.job.title()}, {shape}, {self.noise:.0%} noise, {self.precision}"

    def settings(self) -> Settings:
        # σ is 1 on 9 columns, and grows as the distances between rows do.
        return replace(self.job.settings, gamma=4.5 / self.columns, precision=self.precision)

    def data(self) -> Data:
        x, y, test, truth = tangled(self.rows, self.columns, self.noise)
        if self.job.name.startswith("classify"):
            return x, np.heaviside(y, 0), test, np.heaviside(truth, 0)
        return x, y, test, truth

    def loss(self, answer: Floats, data: Data) -> float:
        """A measure of an answer, of which less is better."""
        x, _, _, truth = data
        if self.job.name == "pca":
            return float(1 / answer.sum())
        if self.job.name == "product":
            return float(np.linalg.norm(answer))
        if self.job.name.startswith("interval"):
            return float(np.ptp(answer))
        if self.job.name == "means":
            return sum(
                x[answer == label].var(0).sum() * np.mean(answer == label)
                for label in np.unique(answer)
            )
        return float(np.sqrt(np.mean((answer - truth) ** 2)))


@dataclass(frozen=True)
class Timing:
    peer: str
    seconds: float
    answer: Floats


def cells(words: list[str]) -> Iterator[Cell]:
    for job in JOBS:
        for rows in SIZES:
            for variant in VARIANTS:
                cell = Cell(job, min(rows, job.most_rows), *variant)
                # The command has only f64, and a statistic has only one column.
                is_in_f64 = job.side == "command" or job.name.startswith("interval")
                if is_in_f64 and cell.precision == "float32":
                    continue
                if all(word in cell.title() for word in words):
                    yield cell


def time_peer(name: str, work: Callable[[], Floats]) -> Timing:
    times: list[float] = []
    while len(times) < MOST_REPEATS and sum(times) < SECONDS:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return Timing(name, min(times), answer)


def time_library(cell: Cell, folder: Path, solver: str, repeats: int) -> Timing:
    case = Case(folder, replace(cell.settings(), repeats=repeats, solver=solver))
    case.write_settings()
    ours = run(MERCER, f"sweep.{cell.job.name}", case, THREADS)
    return Timing(solver, ours.seconds[0], ours.answer)


def time_rivals(cell: Cell, folder: Path, data: Data) -> Iterator[Timing]:
    if cell.job.side == "solvers":
        for solver in SOLVERS:
            # A solver may refuse a problem that does not suit it.
            with suppress(subprocess.CalledProcessError):
                yield time_library(cell, folder, solver, 1 if cell.rows > SIZES[1] else 3)
        return

    arrays = [values.astype(cell.precision) for values in data[:3]]

    def answer_of(peer: peers.Peer) -> Floats:
        return peer(*(command.read_tables(folder) if cell.job.side == "command" else arrays))

    contenders: peers.Peers = getattr(peers, cell.job.name)(cell.settings())
    for name, peer in contenders.items():
        if name == "KeOps":
            # It compiles its formula on the first call.
            answer_of(peer)
        yield time_peer(name, partial(answer_of, peer))


def race(cell: Cell, folder: Path) -> float:
    """Prints the cell's row, and returns the fastest peer's time over Mercer's."""
    data = cell.data()
    if cell.job.side == "command":
        command.write_tables(folder, data)
    for name, values in zip(["x", "y", "test"], data[:3], strict=True):
        Case(folder, cell.settings()).save(name, values)
    theirs = min(time_rivals(cell, folder, data), key=lambda timing: timing.seconds)

    time.sleep(SECONDS_TO_SETTLE)
    repeats = min(MOST_REPEATS, 1 + int(SECONDS / theirs.seconds))
    if cell.job.side == "command":
        job = partial(command.fit_and_predict, folder, cell.job.name, cell.settings())
        ours = min((Timing("", *job()) for _ in range(repeats)), key=lambda timing: timing.seconds)
    else:
        ours = time_library(cell, folder, "auto", repeats)

    speed = theirs.seconds / ours.seconds
    loss = cell.loss(ours.answer, data) / max(cell.loss(theirs.answer, data), 1e-12)
    times = f"{ours.seconds:.3g} s | {theirs.seconds:.3g} s"
    print(f"| {cell.title()} | {theirs.peer} | {times} | {speed:.2f}× | {loss:.3f} |", flush=True)
    return speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[], help="words that a row's title must have")
    options = parser.parse_args()
    # liblinear often stops at its limit of iterations, and its time counts all the same.
    warnings.simplefilter("ignore")

    print("| job | fastest peer | Mercer | the peer | speed | Mercer's loss over the peer's |")
    print("|---" * 6 + "|")
    speeds: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for cell in cells(options.only):
        with tempfile.TemporaryDirectory() as folder:
            speeds[cell.job.family].append((race(cell, Path(folder)), cell.title()))

    print("\n| family | jobs | slower than the peer | median | worst | the worst job |")
    print("|---" * 6 + "|")
    for family, results in speeds.items():
        median = statistics.median(speed for speed, _ in results)
        slower = sum(speed < 1 for speed, _ in results)
        worst, title = min(results)
        print(f"| {family} | {len(results)} | {slower} | {median:.1f}× | {worst:.2f}× | {title} |")


if __name__ == "__main__":
    main()
