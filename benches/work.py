"""The work of each job by its textbook method, from which a time becomes a rate."""

from collections.abc import Callable
from dataclasses import dataclass

from case import Settings


@dataclass(frozen=True)
class Size:
    rows: int
    columns: int
    test_rows: int
    settings: Settings


def gram(size: Size) -> float:
    return size.rows**2 * size.columns


def exact(size: Size) -> float:
    return gram(size) + size.rows**3 / 3


def on_features(size: Size) -> float:
    rows, features = size.settings.batches * 20_000 or size.rows, size.settings.features
    return rows * features * (features + 2 * size.columns)


def predict(size: Size) -> float:
    return 2 * size.rows * size.test_rows * size.columns


def resampled(size: Size) -> float:
    return 8 * size.rows * size.settings.replicates


def cells(size: Size) -> float:
    return 8 * size.rows * (size.columns + 1)


# A resample has 63.2% of the rows, and a tridiagonal eigensolver takes about 10n³/3.
OPERATIONS: dict[str, Callable[[Size], float]] = {
    "kernels.graph": gram,
    "judging.auc": lambda size: 6 * size.rows * size.settings.replicates,
    "judging.importance": lambda size: 2 * 5 * 2000 * size.rows * size.columns**2,
    "toolkit.one_class": gram,
    "toolkit.mmd": lambda size: size.rows**2 * size.settings.replicates,
    "toolkit.hsic": lambda size: size.rows**2 * size.settings.replicates,
    "toolkit.sparse": lambda size: 2 * size.rows * size.settings.features**2,
    "ridge.predict": predict,
    "ridge.predict_singly": predict,
    "ridge.choose_lambda": lambda size: 10 * size.rows**3 / 3,
    # A gradient takes a factorisation and an inverse, and L-BFGS takes about 30 of them.
    "process.learn": lambda size: 30 * size.rows**3,
    "process.variance": lambda size: predict(size) + size.rows**2 * size.test_rows,
    "bootstrap.band": lambda size: size.settings.replicates * (0.632 * size.rows) ** 3 / 3,
    "bootstrap.wild_band": lambda size: exact(size) + 2 * size.rows**2 * size.settings.replicates,
    **dict.fromkeys(["ridge.fit", "ridge.one_hot"], exact),
    **dict.fromkeys(
        ["classifiers." + job for job in ("svm", "perceptron", "logistic")]
        + ["unsupervised.pca", "unsupervised.spectral"],
        gram,
    ),
    "classifiers.nearest": predict,
    **dict.fromkeys(
        [
            "ridge.fourier",
            "ridge.nystroem",
            "ridge.nystroem_in_f32",
            "ridge.batches",
            "distributed.two",
        ]
        + ["classifiers." + job for job in ("logistic_loss", "fourier_ridge", "fourier_svm")]
        + ["unsupervised.landmark_pca", "unsupervised.landmark_k_means"],
        on_features,
    ),
}
BYTES: dict[str, Callable[[Size], float]] = {
    "kernels.gram": lambda size: 8 * size.rows**2,
    **dict.fromkeys(["files.predict", "files.fit_csv", "files.fit_parquet"], cells),
    "bootstrap.percentile": resampled,
    "bootstrap.bca": resampled,
    "ridge.knn": lambda size: 12 * size.rows * size.settings.neighbours,
}


@dataclass(frozen=True)
class Limits:
    """The machine's best, per second."""

    operations: float
    narrow_operations: float
    fresh_bytes: float

    def __str__(self) -> str:
        return (
            f"matrix products at {self.operations / 1e9:.0f} Gflop/s in f64 and "
            f"{self.narrow_operations / 1e9:.0f} in f32, "
            f"fresh memory at {self.fresh_bytes / 1e9:.1f} GB/s"
        )

    def rate(self, job: str, size: Size, seconds: float) -> str:
        if job in BYTES:
            rate, limit, unit = BYTES[job](size) / seconds, self.fresh_bytes, "GB/s"
        else:
            rate, limit, unit = OPERATIONS[job](size) / seconds, self.operations, "Gflop/s"
        decimals = (rate < 1e9) + (rate < 1e10)
        return f"{rate / 1e9:,.{decimals}f} {unit}, {rate / limit:.0%}"
