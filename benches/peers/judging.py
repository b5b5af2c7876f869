"""Intervals for a metric, and permutation importance."""

import numpy as np
import rapidstats
from case import Case, Floats
from scipy.stats import bootstrap
from sklearn.inspection import permutation_importance
from sklearn.metrics import roc_auc_score

from peers.ridge import ridge

TRAINING_ROWS = 2000
SHUFFLES = 5


def auc(case: Case) -> Floats:
    both = (case.load("y") > 0, case.load("x")[:, 0])
    count = case.settings.replicates

    def interval() -> Floats:
        found = bootstrap(both, roc_auc_score, paired=True, n_resamples=count, method="percentile")
        return np.ravel(np.array(found.confidence_interval) - roc_auc_score(*both))

    return case.time(interval)


def rapid_auc(case: Case) -> Floats:
    both = (case.load("y") > 0, case.load("x")[:, 0])
    resampling = rapidstats.Bootstrap(case.settings.replicates, method="percentile", seed=0)
    lower, _, upper = case.time(lambda: resampling.roc_auc(*both))
    return np.ravel(np.array([lower, upper]) - roc_auc_score(*both))


def importance(case: Case) -> Floats:
    x, y = case.load("x"), case.load("y")
    model = ridge(case).fit(x[:TRAINING_ROWS], y[:TRAINING_ROWS])
    options = {"scoring": "neg_root_mean_squared_error", "n_repeats": SHUFFLES, "random_state": 0}
    found = case.time(lambda: permutation_importance(model, x, y, **options))
    return np.ravel(found.importances_mean)
