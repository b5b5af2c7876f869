"""The rows of the benchmark: what is run, on what data, and what it should reach."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from case import Floats, Settings

# The training records and targets, then the test ones.
Data = tuple[Floats, Floats, Floats, Floats]


def generated(rows: int, test_rows: int) -> Callable[[], Data]:
    """32 standard normal columns, and a smooth function of a few of them with noise."""

    def make() -> Data:
        random = np.random.default_rng(0)
        x = random.standard_normal((rows + test_rows, 32))
        y = np.sin(x[:, 0]) + 0.5 * x[:, 1] * x[:, 2] + 0.3 * random.standard_normal(len(x))
        return x[:rows], y[:rows], x[rows:], y[rows:]

    return make


@dataclass(frozen=True)
class Row:
    title: str
    job: str
    data: Callable[[], Data]
    speedup: float | None
    """The least ratio of the peer's time to Mercer's."""
    settings: Settings = field(default_factory=Settings)
    memory: float | None = None
    """The greatest ratio of Mercer's peak memory to the peer's."""
    peer: str = "scikit-learn"
    rust_peer: str | None = None
    """The peer's job, if it runs in the Rust program."""
    prepare: str | None = None
    """An untimed job of Mercer's whose answer both sides can load."""
    same_values: bool = True
    """False where the methods differ, so that only the test errors can agree."""


ROWS = [
    Row("RBF Gram, 10,000 × 32", "gram", generated(10_000, 1), 3, Settings(repeats=5)),
    Row(
        "RBF Gram, 10,000 × 32",
        "gram",
        generated(10_000, 1),
        None,
        peer="linfa-kernel",
        rust_peer="linfa_gram",
    ),
    Row(
        "predict 10,000 rows from 10,000",
        "predict",
        generated(10_000, 10_000),
        4,
        Settings(repeats=5),
        prepare="save_model",
    ),
    Row("exact fit, 10,000 rows", "fit", generated(10_000, 1000), 1.3, memory=0.4),
    Row(
        "choose among 30 λ, 2,000 rows",
        "choose_lambda",
        generated(2000, 2000),
        8,
        Settings(lambdas=tuple(np.logspace(-5, 2, 30))),
        peer="himalaya",
        same_values=False,
    ),
    Row(
        "band from 200 replicates, 2,000 rows",
        "band",
        generated(2000, 500),
        8,
        Settings(repeats=2, replicates=200),
        prepare="draws",
    ),
]
