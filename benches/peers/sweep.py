"""The peers of each job in the sweep. Each fits and predicts, and the fastest counts."""

from collections.abc import Callable
from functools import partial

import numpy as np
import sklearnex.cluster
import sklearnex.decomposition
import sklearnex.linear_model
import sklearnex.neighbors
import sklearnex.svm
from case import Floats, Settings
from pykeops.numpy import LazyTensor
from scipy.stats import bootstrap
from sklearn import cluster, decomposition, linear_model, neighbors, svm
from sklearn.base import BaseEstimator
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline

from peers.classifiers import CACHE
from peers.kernels import THREADS

# From the training records and targets, and the test records, to an answer.
Peer = Callable[[Floats, Floats, Floats], Floats]
Peers = dict[str, Peer]


def on_basis(model: BaseEstimator, settings: Settings) -> BaseEstimator:
    """The model after the features that the settings name, if they name any."""
    kind = {"fourier": RBFSampler, "nystroem": Nystroem}.get(settings.basis)
    if kind is None:
        return model
    features = kind(gamma=settings.gamma, n_components=settings.features, random_state=0)
    return make_pipeline(features, model)


def predicting(settings: Settings, models: dict[str, BaseEstimator]) -> Peers:
    def predict(model: BaseEstimator, x: Floats, y: Floats, test: Floats) -> Floats:
        return np.ravel(on_basis(model, settings).fit(x, y).predict(test))

    return {name: partial(predict, model) for name, model in models.items()}


def is_dual(settings: Settings) -> bool:
    return settings.kernel == "rbf" and settings.basis == "exact"


def regress_ridge(settings: Settings) -> Peers:
    (alpha,) = settings.lambdas
    if is_dual(settings):
        exact = KernelRidge(kernel="rbf", gamma=settings.gamma, alpha=alpha)
        return predicting(settings, {"scikit-learn": exact})
    models = {
        "scikit-learn": linear_model.Ridge(alpha),
        "intelex": sklearnex.linear_model.Ridge(alpha),
    }
    return predicting(settings, models)


def regress_tuned_ridge(settings: Settings) -> Peers:
    return predicting(settings, {"scikit-learn": linear_model.RidgeCV(np.logspace(-4, 4, 17))})


def regress_svr(settings: Settings) -> Peers:
    if not is_dual(settings):
        linear = svm.LinearSVR(C=settings.c, epsilon=0.1, random_state=0)
        return predicting(settings, {"liblinear": linear})
    options = {"C": settings.c, "gamma": settings.gamma, "epsilon": 0.1, "cache_size": CACHE}
    return predicting(settings, {"intelex": sklearnex.svm.SVR(**options)})


def classify_svm(settings: Settings) -> Peers:
    if not is_dual(settings):
        linear = svm.LinearSVC(C=settings.c, loss="hinge", random_state=0)
        return predicting(settings, {"liblinear": linear})
    options = {"C": settings.c, "gamma": settings.gamma, "cache_size": CACHE}
    return predicting(settings, {"intelex": sklearnex.svm.SVC(**options)})


def classify_logistic(settings: Settings) -> Peers:
    options = {"C": 1 / settings.lambdas[0], "max_iter": 1000}
    models = {
        "newton-cholesky": linear_model.LogisticRegression(solver="newton-cholesky", **options),
        "lbfgs": linear_model.LogisticRegression(**options),
        "intelex": sklearnex.linear_model.LogisticRegression(**options),
    }
    return predicting(settings, models)


def classify_perceptron(settings: Settings) -> Peers:
    averaged = linear_model.SGDClassifier(
        loss="perceptron",
        penalty=None,
        learning_rate="constant",
        eta0=1,
        average=True,
        max_iter=settings.epochs,
        tol=None,
    )
    return predicting(settings, {"scikit-learn": averaged})


def classify_tuned_logistic(settings: Settings) -> Peers:
    costs = [0.1, 1, 10, 100, 1000]
    tuned = linear_model.LogisticRegressionCV(Cs=costs, cv=3, solver="newton-cholesky")
    return predicting(settings, {"newton-cholesky": tuned})


def product(settings: Settings) -> Peers:
    """The answer is the kernel between the test and the training rows, times the targets."""

    def by_keops(x: Floats, y: Floats, test: Floats) -> Floats:
        squares = LazyTensor(test[:, None, :]).sqdist(LazyTensor(x[None, :, :]))
        return np.ravel((-settings.gamma * squares).exp() @ y[:, None])

    return {"KeOps": by_keops}


def interval(statistic: Callable[..., Floats], settings: Settings) -> Peers:
    """The answer is a percentile interval for a statistic of the targets."""

    def by_scipy(_x: Floats, y: Floats, _test: Floats) -> Floats:
        count = settings.replicates
        found = bootstrap((y,), statistic, n_resamples=count, batch=20, method="percentile")
        return np.array(found.confidence_interval)

    return {"SciPy": by_scipy}


interval_mean = partial(interval, np.mean)
interval_median = partial(interval, np.median)
interval_std = partial(interval, np.std)


def neighbours(kind: str, settings: Settings) -> Peers:
    count = settings.neighbours
    models = {
        "scikit-learn": getattr(neighbors, kind)(count, n_jobs=THREADS),
        "intelex": getattr(sklearnex.neighbors, kind)(count),
    }
    return predicting(settings, models)


regress_neighbours = partial(neighbours, "KNeighborsRegressor")
classify_neighbours = partial(neighbours, "KNeighborsClassifier")


def pca(settings: Settings) -> Peers:
    """The answer is the variance along each component."""

    def in_dual_form(solver: str, x: Floats, _y: Floats, _test: Floats) -> Floats:
        model = decomposition.KernelPCA(
            settings.components, kernel="rbf", gamma=settings.gamma, eigen_solver=solver
        )
        return np.ravel(model.fit(x).eigenvalues_ / len(x))

    def on_features(kind: type[BaseEstimator], x: Floats, _y: Floats, _test: Floats) -> Floats:
        model = kind(settings.components)
        on_basis(model, settings).fit(x)
        return np.ravel(model.explained_variance_ * (1 - 1 / len(x)))

    if is_dual(settings):
        return {solver: partial(in_dual_form, solver) for solver in ("arpack", "randomized")}
    return {
        "scikit-learn": partial(on_features, decomposition.PCA),
        "intelex": partial(on_features, sklearnex.decomposition.PCA),
    }


def means(settings: Settings) -> Peers:
    """The answer is the cluster of each training row. Like Mercer's, a run ends when none moves."""

    def labels(kind: type[BaseEstimator], x: Floats, _y: Floats, _test: Floats) -> Floats:
        model = kind(settings.components, n_init=10, tol=0, random_state=0)
        return np.ravel(on_basis(model, settings).fit(x).predict(x)).astype(float)

    return {
        "scikit-learn": partial(labels, cluster.KMeans),
        "intelex": partial(labels, sklearnex.cluster.KMeans),
    }
