"""Gaussian processes in the peer libraries.

A job that learns gives the variance of the function, each length scale, and the noise's variance.
"""

import numpy as np
from case import Case, Floats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel


def learn(case: Case) -> Floats:
    x = case.load("x")
    y = case.load("y")
    kernel = ConstantKernel() * Matern(np.ones(x.shape[1]), nu=1.5) + WhiteKernel(0.1)
    model = case.time(lambda: GaussianProcessRegressor(kernel).fit(x, y))
    return np.asarray(np.exp(model.kernel_.theta))


def gpboost_learn(case: Case) -> Floats:
    import gpboost

    x = case.load("x")
    y = case.load("y")

    def fit() -> Floats:
        model = gpboost.GPModel(gp_coords=x, cov_function="matern_ard", cov_fct_shape=1.5)
        model.fit(y=y)
        return np.asarray(model.get_cov_pars(format_pandas=False))

    # GPBoost gives the noise first.
    return np.roll(np.ravel(case.time(fit)), -1)


def egobox_learn(case: Case) -> Floats:
    """egobox interpolates, with a product of one Matérn kernel for each column. It is the nearest
    model that it has, and it is given one start in place of its default ten."""
    import egobox

    x = case.load("x")
    y = case.load("y")
    builder = egobox.Gpx.builder(corr_spec=egobox.CorrelationSpec.MATERN32, theta_n_start=1, seed=0)
    model = case.time(lambda: builder.fit(x, y))
    scales = x.std(axis=0, ddof=1) / model.thetas[0]
    return np.concatenate([model.variances, scales, [0.0]])


def variance(case: Case) -> Floats:
    test = case.load("test")
    kernel = RBF(np.sqrt(0.5 / case.settings.gamma))
    model = GaussianProcessRegressor(kernel, alpha=case.settings.lambdas[0], optimizer=None)
    model.fit(case.load("x"), case.load("y"))
    _, deviations = case.time(lambda: model.predict(test, return_std=True))
    return np.asarray(deviations**2)
