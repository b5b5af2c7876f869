"""The rows of the benchmark: what is run, on what data, and what it should reach."""

from dataclasses import dataclass, field, replace

import numpy as np
from case import Settings
from measures import ERROR, GRAM_ERROR, LIKELIHOOD, P_VALUE, RAND, RMSE, Measure
from tables import (
    Source,
    adult,
    blobs,
    documents,
    first_column,
    generated,
    mapped,
    matern_draw,
    mnist,
    own_labels,
    ripples,
    rugged,
    standardised,
    usps,
)


@dataclass(frozen=True)
class Row:
    title: str
    job: str
    data: Source
    settings: Settings = field(default_factory=Settings)
    megabytes: float | None = None
    """The most memory that Mercer may take."""
    as_files: bool = False
    """Whether the job reads its rows from CSV and Parquet files."""


@dataclass(frozen=True)
class Race(Row):
    """A job that a peer does too."""

    speedup: float | None = None
    """The least ratio of the peer's time to Mercer's."""
    memory: float | None = None
    """The greatest ratio of Mercer's peak memory to the peer's."""
    peer: str = "scikit-learn"
    peer_job: str | None = None
    """The peer's job, if it has another name."""
    next_speedup: float | None = None
    """The same ratio for the job's second stage."""
    prepare: str | None = None
    """An untimed job of Mercer's whose answer both sides can load."""
    check: float | Measure = 1e-8
    """The share of the largest value to which the answers agree, or what must be as good."""


@dataclass(frozen=True)
class Solo(Row):
    """A job too large for the peers."""

    check: Measure = RMSE
    error: float | None = None
    """The greatest test error: the RMSE, or the share of wrong labels."""


GRAM = "RBF Gram, 10,000 × 32"
FIVE_TIMES = Settings(repeats=5)
FEATURES = Settings(repeats=2, features=2048)

# Each kernel's data is made fit for it. The two periodic kernels agree only along one column.
KERNELS = dict.fromkeys(
    [
        "linear",
        "polynomial",
        "sigmoid",
        "cosine",
        "laplacian",
        "matern12",
        "matern32",
        "matern52",
        "rational quadratic",
        "constant",
    ],
    generated(10_000, 1),
) | {
    "chi2": mapped(generated(10_000, 1), np.abs),
    "periodic": mapped(generated(10_000, 1), first_column),
}

# These take no time beside that of the fresh pages for the matrix, and so have no target.
ONLY_FRESH_PAGES = ("constant", "linear", "cosine")

SVMS = [
    ("adult (σ 4, C 3)", adult(), Settings(gamma=1 / 32, c=3)),
    ("usps (σ 8, C 10)", usps, Settings(gamma=1 / 128, c=10)),
    ("mnist (σ 5, C 10)", mnist, Settings(repeats=1, gamma=1 / 50, c=10)),
]

RACES = [
    Race(GRAM, "kernels.gram", generated(10_000, 1), FIVE_TIMES, speedup=3),
    Race(
        GRAM,
        "kernels.gram",
        generated(10_000, 1),
        peer="linfa-kernel",
        peer_job="kernels.linfa_gram",
    ),
    *(
        Race(
            f"{name} Gram, 10,000 × 32",
            "kernels.gram",
            data,
            Settings(kernel=name),
            speedup=None if name in ONLY_FRESH_PAGES else 3,
        )
        for name, data in KERNELS.items()
    ),
    *(
        Race(
            f"15-neighbour Gram, {rows:,} × {columns}",
            "kernels.graph",
            generated(rows, 1, columns),
            Settings(repeats=1 if peer_job else 3, gamma=0.5 / columns),
            speedup=2,
            peer=peer,
            peer_job=peer_job,
        )
        for rows, columns in [(100_000, 8), (20_000, 256)]
        for peer, peer_job in [("scikit-learn", None), ("linfa-kernel", "kernels.linfa_graph")]
    ),
    Race(
        "predict 10,000 rows from 10,000",
        "ridge.predict",
        generated(10_000, 10_000),
        FIVE_TIMES,
        speedup=4,
        prepare="ridge.save_model",
    ),
    Race(
        "predict 1,000 rows one at a time, from 1,000 × 8",
        "ridge.predict_singly",
        generated(1000, 1000, 8),
    ),
    Race("exact fit, 10,000 × 32", "ridge.fit", generated(10_000, 1000), speedup=8, memory=0.4),
    Race(
        "exact fit, 10,000 rows of california (σ 2, λ 0.1)",
        "ridge.fit",
        standardised("california", "median_house_value", 10_000, skip="ocean_proximity"),
        Settings(gamma=1 / 8),
        speedup=8,
        check=1e-6,
    ),
    Race(
        "exact fit, 10,000 rows of kin40k (γ 0.2, λ 0.01)",
        "ridge.fit",
        standardised("kin40k", "y", 10_000),
        Settings(gamma=0.2, lambdas=(0.01,)),
        speedup=8,
        check=1e-6,
    ),
    Race(
        "choose among 30 λ, 2,000 rows",
        "ridge.choose_lambda",
        generated(2000, 2000),
        Settings(lambdas=tuple(np.logspace(-5, 2, 30))),
        speedup=8,
        peer="himalaya",
        check=RMSE,
    ),
    *(
        Race(
            f"Gaussian process: learn a Matérn 3/2 with 9 length scales, {rows:,} rows",
            "process.learn",
            matern_draw(rows),
            Settings(repeats=1),
            speedup=speedup,
            peer=peer,
            peer_job=peer_job,
            check=LIKELIHOOD,
        )
        for rows in (1500, 4000)
        for peer, peer_job, speedup in [
            ("scikit-learn", None, 10),
            ("GPBoost", "process.gpboost_learn", 2),
            ("egobox", "process.egobox_learn", 2),
        ]
    ),
    Race(
        "Gaussian process: variance at 10,000 rows from 10,000",
        "process.variance",
        generated(10_000, 10_000),
        Settings(repeats=2),
        speedup=2,
    ),
    Race(
        "band from 200 replicates, 2,000 rows",
        "bootstrap.band",
        generated(2000, 500),
        Settings(repeats=2, replicates=200),
        speedup=20,
        prepare="bootstrap.draws",
    ),
    Race(
        "band from 1,000 wild replicates, 2,000 rows",
        "bootstrap.wild_band",
        generated(2000, 500),
        Settings(repeats=1, replicates=1000),
        speedup=100,
        prepare="bootstrap.wild_targets",
    ),
    *(
        # The draws differ, and the Monte Carlo error of each end is about 1.5% of its distance.
        Race(
            f"{name} interval, mean of 10,000, 9,999 replicates",
            f"bootstrap.{name.lower()}",
            generated(10_000, 1, 3),
            Settings(replicates=9999),
            speedup=8,
            megabytes=50,
            peer="SciPy",
            check=0.08,
        )
        for name in ("percentile", "BCa")
    ),
    *(
        Race(
            f"{name} ridge, 200,000 × 32, D = 2,048",
            f"ridge.{name.lower()}",
            generated(200_000, 10_000),
            FEATURES,
            speedup=6,
            memory=1 / 15,
            check=RMSE,
        )
        for name in ("Fourier", "Nystroem")
    ),
    *(
        Race(
            "AUC interval, 25,000 rows, 2,000 replicates",
            "judging.auc",
            generated(25_000, 1, 3),
            Settings(repeats=repeats, replicates=2000),
            speedup=speedup,
            peer=peer,
            peer_job=peer_job,
            check=0.15,
        )
        for peer, peer_job, repeats, speedup in [
            ("rapidstats", "judging.rapid_auc", 3, 3),
            ("scikit-learn and SciPy", None, 1, 20),
        ]
    ),
    Race(
        "permutation importance, 10,000 × 20, 5 shuffles, ridge of 2,000 rows",
        "judging.importance",
        generated(10_000, 1, 20),
        Settings(repeats=2),
        speedup=5,
        check=0.03,
    ),
    Race(
        "one-class SVM fit and scores, 30,000 × 8 (ν 0.1)",
        "toolkit.one_class",
        generated(30_000, 3000, 8),
        Settings(repeats=2, gamma=1 / 8),
        speedup=5,
        check=1e-3,
    ),
    *(
        Race(
            f"{name} test, 2,000 × 4, 1,000 permutations",
            f"toolkit.{name.lower()}",
            generated(2000, 1, 4),
            Settings(repeats=1, replicates=1000),
            speedup=20,
            peer="hyppo",
            check=P_VALUE,
        )
        for name in ("MMD", "HSIC")
    ),
    Race(
        "sparse rows, 100,000 × 1,000,000, ridge on 1,000 landmarks",
        "toolkit.sparse",
        documents(100_000, 10_000),
        Settings(repeats=2, gamma=1 / 400, features=1000, lambdas=(0.01,)),
        speedup=2,
        megabytes=2000,
    ),
    *(
        Race(
            f"SVM fit + predict, {name}",
            "classifiers.svm",
            data,
            replace(settings, repeats=settings.repeats if peer == "intelex" or data is usps else 1),
            check=ERROR,
            peer=peer,
            peer_job=job,
            speedup=goals[0],
            next_speedup=goals[1],
        )
        for peer, job, goals in [
            ("intelex", "classifiers.intelex_svm", (1.5, 1.5)),
            ("scikit-learn", None, (None, None)),
        ]
        for name, data, settings in SVMS
    ),
    Race(
        "SVM fit + predict, 10,000 rows of adult",
        "classifiers.svm",
        adult(10_000),
        Settings(repeats=1, gamma=1 / 32, c=3),
        check=ERROR,
        peer="linfa-svm",
        peer_job="classifiers.linfa_svm",
    ),
    Race(
        "logistic on 2,000 landmarks, adult (σ 4, λ 0.1)",
        "classifiers.logistic_loss",
        adult(),
        Settings(repeats=2, gamma=1 / 32, features=2000),
        speedup=3,
        check=1e-5,
    ),
    Race(
        "kernel PCA, 10 components of usps (σ 8)",
        "unsupervised.pca",
        usps,
        Settings(gamma=1 / 128),
        speedup=3,
    ),
    Race(
        "spectral clustering, usps",
        "unsupervised.spectral",
        own_labels(usps),
        speedup=3,
        check=RAND,
    ),
    Race(
        "spectral clustering, 100,000 × 2 in 5 blobs that touch",
        "unsupervised.spectral",
        own_labels(blobs(100_000)),
        Settings(repeats=2, components=5),
        speedup=3,
        check=RAND,
    ),
    Race(
        "Fourier ridge on two processes of one thread, 2,000,000 × 32, D = 1,024",
        "distributed.two",
        generated(1, 10_000),
        Settings(repeats=1, features=1024, batches=100),
        speedup=1.7,
        peer="one process",
        peer_job="distributed.one",
    ),
    Race(
        "predict a CSV file of 1,000,000 × 33 with a linear model",
        "files.predict",
        generated(1_000_000, 10_000),
        as_files=True,
        speedup=0.5,
        peer="polars, reading alone",
    ),
    *(
        Race(
            f"linear ridge from a {kind} file of 1,000,000 × 33",
            f"files.fit_{kind.lower()}",
            generated(1_000_000, 10_000),
            as_files=True,
            speedup=speedup,
            peer="polars and scikit-learn",
            check=1e-6,
        )
        # Parquet's target is the time of the CSV row.
        for kind, speedup in [("CSV", 1 / 3), ("Parquet", None)]
    ),
]

SOLOS = [
    Solo(
        "Nystroem ridge, 2,000,000 × 32, D = 2,048",
        "ridge.nystroem",
        generated(2_000_000, 10_000),
        replace(FEATURES, repeats=1),
    ),
    Solo(
        "exact fit, 100,000 × 8 (σ 4, λ 0.1), 4 GB budget",
        "ridge.fit",
        generated(100_000, 10_000, 8),
        Settings(repeats=1, gamma=1 / 32, memory=4_000_000_000),
        megabytes=4000,
    ),
    Solo(
        "exact fit, all 32,000 rows of kin40k (γ 0.2, λ 0.01), 2 GB budget",
        "ridge.fit",
        standardised("kin40k", "y", 32_000),
        Settings(repeats=1, gamma=0.2, lambdas=(0.01,), memory=2_000_000_000),
        megabytes=2000,
        error=0.10,
    ),
    *(
        Solo(
            f"Fourier ridge, {batches * 20_000:,} × 32 in batches, D = 1,024",
            "ridge.batches",
            generated(1, 10_000),
            Settings(repeats=1, features=1024, batches=batches),
            megabytes=300,
        )
        for batches in (50, 500)
    ),
    *(
        Solo(
            f"1,000,000 × 2 ripples, {title}",
            job,
            ripples(1_000_000, 20_000),
            Settings(repeats=1, gamma=gamma, lambdas=(1.0,), features=features),
            megabytes=2000,
        )
        for title, job, gamma, features in [
            ("sparse ridge on 15 neighbours", "ridge.knn", 1e5, 1_000_000),
            ("sparse ridge on 15 of 30,000 centres", "ridge.knn", 8e3, 30_000),
            ("Nystroem on 3,000 landmarks", "ridge.nystroem", 1e3, 3000),
        ]
    ),
    *(
        Solo(
            f"1,000,000 × 8 rugged, in f32, Nystroem on {landmarks:,} landmarks, 6 GB budget",
            "ridge.nystroem_in_f32",
            rugged(1_000_000, 20_000),
            Settings(repeats=1, gamma=0.25, lambdas=(1.0,), features=landmarks, memory=6 * 10**9),
            megabytes=6000,
        )
        for landmarks in (1250, 5000, 20_000)
    ),
    Solo(
        "exact one-hot ridge, MNIST, 60,000 rows in f32 (σ 5, λ 0.01)",
        "ridge.one_hot",
        mnist,
        Settings(repeats=1, gamma=1 / 50, lambdas=(0.01,)),
        error=0.013,
        check=ERROR,
    ),
    *(
        Solo(
            title,
            f"classifiers.{job}",
            data,
            replace(settings, repeats=1),
            check=ERROR,
            error=error,
        )
        for title, job, data, settings, error in [
            (
                "averaged perceptron of degree 4, mnist, 1 epoch",
                "perceptron",
                mnist,
                Settings(),
                0.025,
            ),
            (
                "averaged perceptron of degree 4, mnist, 5 epochs",
                "perceptron",
                mnist,
                Settings(epochs=5),
                0.02,
            ),
            (
                "exact logistic, usps (σ 8, λ 0.01)",
                "logistic",
                usps,
                Settings(gamma=1 / 128, lambdas=(0.01,)),
                0.055,
            ),
            (
                "ridge classifier on 500 Fourier features, adult",
                "fourier_ridge",
                adult(),
                Settings(gamma=1 / 32, features=500),
                0.145,
            ),
            (
                "SVM on 500 Fourier features, adult",
                "fourier_svm",
                adult(),
                Settings(gamma=1 / 32, features=500, c=3),
                None,
            ),
            ("nearest neighbour, usps", "nearest", usps, Settings(), None),
        ]
    ),
    *(
        Solo(
            f"{name}, mnist, 1,000 landmarks (σ 8)",
            f"unsupervised.landmark_{job}",
            own_labels(mnist),
            Settings(repeats=1, gamma=1 / 128, features=1000, memory=1_000_000_000),
            megabytes=2000,
            check=check,
        )
        for name, job, check in [
            ("kernel PCA", "pca", GRAM_ERROR),
            ("kernel k-means", "k_means", RAND),
        ]
    ),
]
