"""The level and the power of the kernel tests beside hyppo's, each with its defaults."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from case import Case, Floats, Settings
from compare import MERCER, PYTHON, run

TRIALS = 500
LEVEL = 0.05
THREADS = len(os.sched_getaffinity(0))

random = np.random.default_rng(0)


def normal(rows: int, columns: int = 1) -> Floats:
    return random.standard_normal((TRIALS * rows, columns))


def studies() -> Iterator[tuple[str, str, Floats, Floats]]:
    """The test, what is true, and the two samples of all the trials."""
    yield "same", "no difference, 20 rows against 100", normal(20, 2), normal(100, 2)
    yield "same", "no difference, with ties", normal(20).round(), normal(100).round()
    yield "same", "a shift of 0.25 in 3 columns", normal(100, 3), normal(100, 3) + 0.25
    yield "same", "1.4 times the spread", normal(100), 1.4 * normal(100)
    yield (
        "same",
        "one peak against two",
        normal(100),
        0.9 * np.sign(normal(100)) + 0.436 * normal(100),
    )

    x = normal(100)
    yield "independent", "no dependence", normal(100, 2), normal(100)
    yield "independent", "no dependence, with ties", normal(100).round(), normal(100).round()
    yield "independent", "a correlation of 0.3", x, 0.3 * x + 0.954 * normal(100)
    yield "independent", "a spread that grows", x, np.exp(0.4 * x) * normal(100)
    yield "independent", "a wave", x, np.cos(4 * x) + 0.7 * normal(100)


def main() -> None:
    print("| test | the truth | Mercer rejects | hyppo rejects |\n|---|---|---|---|")
    for test, truth, first, second in studies():
        with tempfile.TemporaryDirectory() as folder:
            case = Case(Path(folder), Settings(batches=TRIALS, replicates=199))
            case.write_settings()
            case.save("x", first)
            case.save("test", second)
            runs = [run(side, f"toolkit.{test}", case, THREADS) for side in (MERCER, PYTHON)]
        rates = " | ".join(f"{np.mean(side.answer <= LEVEL):.1%}" for side in runs)
        print(f"| {test} | {truth} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
