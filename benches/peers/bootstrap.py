"""The bootstrap in SciPy, and as a loop around scikit-learn."""

from functools import partial

import numpy as np
from case import Case, Floats
from scipy.stats import bootstrap

from peers.ridge import ridge

# Each is timed, and the best counts.
BATCHES = [2, 5, 20, 100, 500]


def interval(case: Case, method: str) -> Floats:
    y, count = case.load("y"), case.settings.replicates
    run = partial(bootstrap, (y,), np.mean, n_resamples=count, method=method, rng=0)
    results = [case.time(partial(run, batch=batch)) for batch in BATCHES]
    return np.ravel(np.array(results[0].confidence_interval) - y.mean())


def percentile(case: Case) -> Floats:
    return interval(case, "percentile")


def bca(case: Case) -> Floats:
    return interval(case, "BCa")


def band(case: Case) -> Floats:
    x, y, test = case.load("x"), case.load("y"), case.load("test")
    draws = case.load("draws").astype(np.intp).reshape(-1, len(x))

    def refit_loop() -> Floats:
        curves = [ridge(case).fit(x[rows], y[rows]).predict(test) for rows in draws]
        return np.ravel(np.quantile(curves, [0.05, 0.95], axis=0, method="weibull"))

    return case.time(refit_loop)


def wild_band(case: Case) -> Floats:
    x, y, test = case.load("x"), case.load("y"), case.load("test")
    targets = case.load("wild_targets").reshape(-1, len(x))

    def refit_loop() -> Floats:
        curves = [ridge(case).fit(x, drawn).predict(test) for drawn in targets]
        ends = np.quantile(curves, [0.95, 0.05], axis=0, method="weibull")
        return np.ravel(2 * ridge(case).fit(x, y).predict(test) - ends)

    return case.time(refit_loop)
