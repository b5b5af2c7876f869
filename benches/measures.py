"""How an answer is judged where two methods cannot agree digit for digit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from case import Floats
from scipy.linalg import cholesky, solve_triangular
from scipy.stats import norm
from sklearn.gaussian_process.kernels import Matern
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
# Two estimates from 1,000 permutations differ with a deviation of up to 0.022.
P_VALUE = Measure(
    "p",
    lambda answer, _: float(answer[0]),
    "{:.3f}".format,
    lambda ours, theirs: abs(ours - theirs) <= 0.07,
)
GRAM_ERROR = Measure(
    "Gram error", lambda answer, _: float(answer[0]), "{:.3f}".format, float.__le__
)


def log_likelihood(answer: Floats, training_rows: Floats) -> float:
    """Of a Matérn 3/2 process of mean 0, given its variance, its length scales and its noise.

    The targets are the last column of the rows.
    """
    variance, *scales, noise = answer
    covariance = variance * Matern(scales, nu=1.5)(training_rows[:, :-1])
    covariance[np.diag_indices_from(covariance)] += noise
    try:
        factor = cholesky(covariance, lower=True)
    except np.linalg.LinAlgError:
        return -np.inf
    whitened = solve_triangular(factor, training_rows[:, -1], lower=True)
    return float(norm.logpdf(whitened).sum() - np.log(factor.diagonal()).sum())


LIKELIHOOD = Measure(
    "log likelihood", log_likelihood, "{:.2f}".format, lambda ours, theirs: ours >= theirs - 0.01
)
