"""Kernel PCA and spectral clustering in scikit-learn. Each solver is timed, and the best counts."""

from functools import partial

import numpy as np
from case import Case, Floats
from sklearn.cluster import SpectralClustering
from sklearn.decomposition import KernelPCA

from peers.kernels import THREADS


def pca(case: Case) -> Floats:
    x, settings = case.load("x"), case.settings
    model = partial(
        KernelPCA, settings.components, kernel="rbf", gamma=settings.gamma, random_state=0
    )
    fits = [
        case.time(partial(model(eigen_solver=solver).fit, x)) for solver in ("arpack", "randomized")
    ]
    return np.ravel(fits[0].eigenvalues_)


def spectral(case: Case) -> Floats:
    x = case.load("x")
    model = partial(
        SpectralClustering,
        case.settings.components,
        affinity="nearest_neighbors",
        n_jobs=THREADS,
        random_state=0,
    )
    # Without a preconditioner, lobpcg does not converge on a large graph in the plane.
    solvers = ["arpack", "amg"] + ["lobpcg"] * (x.shape[1] > 2)
    fits = [case.time(partial(model(eigen_solver=solver).fit, x)) for solver in solvers]
    return np.ravel(fits[0].labels_).astype(float)
