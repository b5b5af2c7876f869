"""Writes judging.json: scikit-learn's metrics with ties and weights, and libsvm's one-class SVM."""

import json
from pathlib import Path

import numpy as np
import sklearn
from sklearn import metrics
from sklearn.svm import OneClassSVM

ROWS = 60

generator = np.random.default_rng(0)
weights = generator.integers(0, 4, ROWS) * 0.5


def regression() -> dict[str, object]:
    observed = generator.normal(size=ROWS).round(2)
    predicted = (observed + generator.normal(size=ROWS)).round(1)
    both = (observed, predicted)
    return {
        "observed": observed.tolist(),
        "predicted": predicted.tolist(),
        "pinball": metrics.mean_pinball_loss(*both, sample_weight=weights, alpha=0.8),
        "metrics": {
            "rmse": metrics.root_mean_squared_error(*both, sample_weight=weights),
            "r2": metrics.r2_score(*both, sample_weight=weights),
            "mae": metrics.mean_absolute_error(*both, sample_weight=weights),
        },
    }


def classification(classes: int) -> dict[str, object]:
    """The probabilities are shares of a few votes, so many of them tie, and some are 0."""
    observed = generator.integers(0, classes, ROWS)
    chances = (1 + 2 * np.eye(classes)[observed]) / (classes + 2)
    probabilities = generator.multinomial(4, chances) / 4
    labels = (observed, probabilities.argmax(axis=1))
    scored = (observed, probabilities[:, 1] if classes == 2 else probabilities)
    return {
        "observed": observed.tolist(),
        "scores": probabilities.tolist(),
        "metrics": {
            "error": metrics.zero_one_loss(*labels, sample_weight=weights),
            "balanced_error": 1 - metrics.balanced_accuracy_score(*labels, sample_weight=weights),
            "log_loss": metrics.log_loss(*scored, sample_weight=weights),
            "brier": metrics.brier_score_loss(*scored, sample_weight=weights),
            "auc": metrics.roc_auc_score(*scored, sample_weight=weights, multi_class="ovr"),
            "average_precision": metrics.average_precision_score(*scored, sample_weight=weights),
        },
    }


def one_class() -> dict[str, object]:
    records = generator.normal(size=(ROWS, 2)).round(3)
    queries = generator.uniform(-3, 3, (8, 2)).round(3)
    model = OneClassSVM(gamma=0.4, nu=0.2, tol=1e-9).fit(records, sample_weight=weights)
    scores = model.decision_function(queries)
    return {"records": records.tolist(), "queries": queries.tolist(), "scores": scores.tolist()}


oracle = {
    "scikit-learn": sklearn.__version__,
    "weights": weights.tolist(),
    "regression": regression(),
    "classifications": [classification(2), classification(4)],
    "one_class": one_class(),
}
Path(__file__).with_suffix(".json").write_text(json.dumps(oracle) + "\n")
