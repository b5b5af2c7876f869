"""Writes gaussian_process.json: scikit-learn's Gaussian process at fixed parameters."""

import json
from pathlib import Path

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

CONSTANT = 1.7
LENGTH_SCALES = [0.6, 1.4, 3.0]
NOISE = 0.09
ROWS = 30

generator = np.random.default_rng(0)
records = generator.uniform(-1, 1, (ROWS, 3)).round(3)
# Three rows repeat an earlier record, with targets of their own.
records[-3:] = records[[0, 0, 4]]
signal = np.sin(3 * records[:, 0]) + 0.5 * records[:, 1]
targets = (signal + generator.normal(0, 0.3, ROWS)).round(3)
row_noise = generator.uniform(0.01, 0.5, ROWS).round(3)
queries = np.vstack([generator.uniform(-1.5, 1.5, (5, 3)).round(3), records[0]])


def posterior(known_noise: NDArray[np.float64]) -> dict[str, object]:
    """The results of a fit. Its variances are those of an observation, with the white noise."""
    kernel = ConstantKernel(CONSTANT) * Matern(LENGTH_SCALES, nu=1.5) + WhiteKernel(NOISE)
    model = GaussianProcessRegressor(kernel, alpha=known_noise, optimizer=None)
    model.fit(records, targets)

    mean, deviation = model.predict(queries, return_std=True)
    _, covariance = model.predict(queries, return_cov=True)
    likelihood, gradient = model.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    return {
        "mean": mean.tolist(),
        "deviation": deviation.tolist(),
        "covariance": covariance.tolist(),
        "log_likelihood": float(likelihood),
        # With respect to the logarithms of the constant, each length scale and the noise.
        "gradient": gradient.tolist(),
    }


fixture = {
    "scikit_learn": sklearn.__version__,
    "constant": CONSTANT,
    "length_scales": LENGTH_SCALES,
    "noise": NOISE,
    "records": records.tolist(),
    "targets": targets.tolist(),
    "row_noise": row_noise.tolist(),
    "queries": queries.tolist(),
    "plain": posterior(np.zeros(ROWS)),
    "with_row_noise": posterior(row_noise),
}
Path(__file__).with_suffix(".json").write_text(json.dumps(fixture) + "\n")
