"""Runs a job of the sweep through the command, and its peer on the same files."""

import subprocess
import time
from pathlib import Path

import numpy as np
import polars
from case import Floats, Settings
from compare import HERE
from tables import Data

COMMAND = str(HERE.parent / "target/release/mercer")


def write_tables(folder: Path, data: Data) -> None:
    x, y, test, _ = data
    polars.DataFrame(x).with_columns(y=y).write_csv(folder / "train.csv")
    polars.DataFrame(test).write_csv(folder / "test.csv")


def read_tables(folder: Path) -> tuple[Floats, Floats, Floats]:
    train = polars.read_csv(folder / "train.csv").to_numpy(order="c")
    return train[:, :-1], train[:, -1], polars.read_csv(folder / "test.csv").to_numpy(order="c")


def options(job: str, settings: Settings) -> list[str]:
    """The options of `mercer fit` that ask for a job."""
    task, name = job.split("_", 1)
    penalty = f"--lambda {settings.lambdas[0]}"
    model = {
        "ridge": f"ridge {penalty}",
        "tuned_ridge": "ridge",
        "logistic": f"logistic {penalty}",
        "tuned_logistic": "logistic",
        "svm": f"svm --c {settings.c}",
        "svr": f"svr --c {settings.c} --epsilon 0.1",
        "neighbours": f"knn --neighbors {settings.neighbours}",
    }[name]
    words = f"--task {task} --model {model} --kernel {settings.kernel}"
    if settings.kernel == "rbf":
        words += f" --sigma {(2 * settings.gamma) ** -0.5}"
    if settings.basis != "exact":
        words += f" --basis {settings.basis}:{settings.features}"
    return words.split()


def fit_and_predict(folder: Path, job: str, settings: Settings) -> tuple[float, Floats]:
    """The seconds that both commands take, and their predictions."""
    fit = [COMMAND, "fit", "train.csv", "--target", "y", "--out", "m", *options(job, settings)]
    predict = [COMMAND, "predict", "m", "test.csv"]
    start = time.perf_counter()
    subprocess.run(fit, cwd=folder, check=True, capture_output=True)
    output = subprocess.run(predict, cwd=folder, check=True, capture_output=True).stdout
    return time.perf_counter() - start, np.array(output.split()[1:], dtype=float)
