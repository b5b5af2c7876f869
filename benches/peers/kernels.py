"""Gram matrices in scikit-learn."""

import os
from collections.abc import Callable
from functools import partial

import numpy as np
from case import Case, Floats
from sklearn.gaussian_process import kernels
from sklearn.metrics import pairwise
from sklearn.neighbors import kneighbors_graph

THREADS = int(os.environ["OMP_NUM_THREADS"])


def named(name: str, gamma: float) -> Callable[[Floats], Floats]:
    length = gamma**-0.5
    # These two use no BLAS, so scikit-learn's own threads serve them best.
    threaded = partial(pairwise.pairwise_kernels, gamma=gamma, n_jobs=THREADS)
    known: dict[str, Callable[[Floats], Floats]] = {
        "rbf": partial(pairwise.rbf_kernel, gamma=gamma),
        "linear": pairwise.linear_kernel,
        "polynomial": partial(pairwise.polynomial_kernel, gamma=gamma),
        "sigmoid": partial(pairwise.sigmoid_kernel, gamma=gamma),
        "cosine": pairwise.cosine_similarity,
        "laplacian": partial(threaded, metric="laplacian"),
        "chi2": partial(threaded, metric="chi2"),
        "matern12": kernels.Matern(length, nu=0.5),
        "matern32": kernels.Matern(length, nu=1.5),
        "matern52": kernels.Matern(length, nu=2.5),
        "rational quadratic": kernels.RationalQuadratic(length, alpha=1.5),
        "periodic": kernels.ExpSineSquared(periodicity=3.0),
        "constant": kernels.ConstantKernel(2.0),
    }
    return known[name]


def gram(case: Case) -> Floats:
    x, kernel = case.load("x"), named(case.settings.kernel, case.settings.gamma)
    return np.ravel(case.time(lambda: kernel(x))[::97, ::89])


def graph(case: Case) -> Floats:
    """Only the search is timed, not the kernel's values or the union."""
    x, count = case.load("x"), case.settings.neighbours
    edges = case.time(lambda: kneighbors_graph(x, count, mode="distance", n_jobs=THREADS))
    edges.data = np.exp(-case.settings.gamma * edges.data**2)
    return np.ravel(edges.maximum(edges.T).sum(axis=1) + 1)
