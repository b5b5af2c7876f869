"""One job's data and settings, passed between processes as files in a folder."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    repeats: int = 3
    gamma: float = 1 / 64
    lambdas: tuple[float, ...] = (0.1,)
    replicates: int = 0
    features: int = 0
    batches: int = 0
    kernel: str = "rbf"
    neighbours: int = 15
    c: float = 1.0
    epochs: int = 1
    components: int = 10
    memory: int | None = None
    basis: str = "exact"
    precision: str = "float64"
    solver: str = "auto"


@dataclass(frozen=True)
class Case:
    folder: Path
    settings: Settings

    @classmethod
    def open(cls, folder: Path) -> "Case":
        return cls(folder, Settings(**json.loads((folder / "case.json").read_text())))

    def write_settings(self) -> None:
        (self.folder / "case.json").write_text(json.dumps(asdict(self.settings)))

    def load(self, name: str) -> Floats:
        return np.asarray(np.load(self.folder / f"{name}.npy"))

    def save(self, name: str, values: Floats) -> None:
        np.save(self.folder / f"{name}.npy", values)

    def time(self, work: Callable[[], T]) -> T:
        """Prints the seconds that each repeat of `work` takes, and returns its last result."""

        def timed() -> T:
            start = time.perf_counter()
            result = work()
            print(time.perf_counter() - start)
            return result

        for _ in range(1, self.settings.repeats):
            timed()
        return timed()

    def time_next(self, work: Callable[[], T]) -> T:
        """The same for a second stage, which has a row of its own."""
        print("next")
        return self.time(work)
