"""Ridge in the peer libraries."""

import numpy as np
from case import Case, Floats
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline


def ridge(case: Case) -> KernelRidge:
    return KernelRidge(kernel="rbf", gamma=case.settings.gamma, alpha=case.settings.lambdas[0])


def fit(case: Case) -> Floats:
    x, y = case.load("x"), case.load("y")
    return np.ravel(case.time(lambda: ridge(case).fit(x, y)).predict(case.load("test")))


def predict(case: Case) -> Floats:
    # The coefficients are given, so that the peak memory is that of predicting.
    model, test = ridge(case), case.load("test")
    model.X_fit_, model.dual_coef_ = case.load("x"), case.load("save_model")
    return np.ravel(case.time(lambda: model.predict(test)))


def predict_singly(case: Case) -> Floats:
    model, test = ridge(case).fit(case.load("x"), case.load("y")), case.load("test")
    return np.ravel(case.time(lambda: [model.predict(row[None]) for row in test]))


def choose_lambda(case: Case) -> Floats:
    from himalaya.kernel_ridge import KernelRidgeCV

    x, y = case.load("x"), case.load("y")
    search = KernelRidgeCV(
        alphas=case.settings.lambdas, kernel="rbf", kernel_params={"gamma": case.settings.gamma}
    )
    return np.ravel(case.time(lambda: search.fit(x, y)).predict(case.load("test")))


def on_features(case: Case, kind: type[Nystroem | RBFSampler]) -> Floats:
    x, y, settings = case.load("x"), case.load("y"), case.settings
    pipeline = make_pipeline(
        kind(gamma=settings.gamma, n_components=settings.features, random_state=0),
        Ridge(alpha=settings.lambdas[0], copy_X=False),
    )
    return np.ravel(case.time(lambda: pipeline.fit(x, y)).predict(case.load("test")))


def fourier(case: Case) -> Floats:
    return on_features(case, RBFSampler)


def nystroem(case: Case) -> Floats:
    return on_features(case, Nystroem)
