"""Classifiers in scikit-learn, and in Intel's extension of it."""

import numpy as np
from case import Case, Floats
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.svm import SVC

# Megabytes of kernel rows, as many as Mercer keeps.
CACHE = 2048


def fit_and_predict(case: Case, kind: type[SVC]) -> Floats:
    x, y, test = case.load("x"), case.load("y"), case.load("test")
    model = kind(C=case.settings.c, gamma=case.settings.gamma, cache_size=CACHE)
    case.time(lambda: model.fit(x, y))
    return np.ravel(case.time_next(lambda: model.predict(test)))


def svm(case: Case) -> Floats:
    return fit_and_predict(case, SVC)


def intelex_svm(case: Case) -> Floats:
    from sklearnex.svm import SVC as IntelSVC

    return fit_and_predict(case, IntelSVC)


def logistic_loss(case: Case) -> Floats:
    """The objective reached, on the first rows as landmarks."""
    x, y, settings = case.load("x"), case.load("y"), case.settings
    features = Nystroem(gamma=settings.gamma, n_components=settings.features)
    model = LogisticRegression(
        C=1 / settings.lambdas[0], solver="newton-cg", tol=1e-5, max_iter=1000
    )
    case.time(lambda: model.fit(features.fit(x[: settings.features]).transform(x), y))
    loss = log_loss(y, model.predict_proba(features.transform(x)), normalize=False)
    return np.array([loss + settings.lambdas[0] / 2 * np.sum(model.coef_**2)])
