"""How an answer is judged where two methods cannot agree digit for digit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from case import Floats
from sklearn.metrics import adjusted_rand_score


@dataclass(frozen=True)
class Measure:
    name: str
    score: Callable[[Floats, Floats], float]
    """Of an answer and the truth."""
    show: Callable[[float], str]
    is_level: Callable[[float, float], bool]
    """Whether Mercer's score is as good as the peer's."""


RMSE = Measure(
    "RMSE",
    lambda answer, truth: float(np.sqrt(np.mean((answer - truth) ** 2))),
    "{:.4f}".format,
    lambda ours, theirs: ours <= 1.01 * theirs,
)
ERROR = Measure(
    "error",
    lambda answer, truth: float(np.mean(answer != truth)),
    "{:.2%}".format,
    lambda ours, theirs: ours <= theirs + 0.001,
)
RAND = Measure(
    "ARI", adjusted_rand_score, "{:.3f}".format, lambda ours, theirs: ours >= theirs - 0.01
)
GRAM_ERROR = Measure(
    "Gram error", lambda answer, _: float(answer[0]), "{:.3f}".format, float.__le__
)
