"""The benchmark's data: generated, or read from a folder of public tables."""

import csv
import gzip
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from case import Floats

# The training records and targets, then the test ones.
Data = tuple[Floats, Floats, Floats, Floats]
Source = Callable[[Path | None], Data | None]


def generated(rows: int, test_rows: int, columns: int = 32) -> Source:
    """Standard normal columns, and a smooth function of a few of them with noise."""

    def make(_: Path | None) -> Data:
        random = np.random.default_rng(0)
        x = random.standard_normal((rows + test_rows, columns))
        y = np.sin(x[:, 0]) + 0.5 * x[:, 1] * x[:, 2] + 0.3 * random.standard_normal(len(x))
        return x[:rows], y[:rows], x[rows:], y[rows:]

    return make


def rugged(rows: int, test_rows: int) -> Source:
    """Eight normal columns, and a function of them all with more detail than a few landmarks hold.

    Only the training rows have noise.
    """

    def make(_: Path | None) -> Data:
        random = np.random.default_rng(0)
        x = random.standard_normal((rows + test_rows, 8))
        y = np.sin(x * np.roll(x, 1, axis=1)).sum(axis=1) / np.sqrt(8)
        return x[:rows], y[:rows] + 0.1 * random.standard_normal(rows), x[rows:], y[rows:]

    return make


def documents(rows: int, test_rows: int) -> Source:
    """Each row lists 100 of 1,000,000 columns, one from each hundredth, and mostly common ones.

    A hidden topic decides half of them, and is what the target depends on.
    """

    def make(_: Path | None) -> Data:
        random = np.random.default_rng(0)
        shape = (rows + test_rows, 100)
        topics = random.integers(0, 20, rows + test_rows)
        common = (10_000 ** random.random(shape)).astype(int) - 1
        of_topic = (common + 500 * topics[:, None]) % 10_000
        x = np.where(random.random(shape) < 0.5, common, of_topic) + 10_000.0 * np.arange(100)
        y = np.sin(topics) + 0.3 * random.standard_normal(len(x))
        return x[:rows], y[:rows], x[rows:], y[rows:]

    return make


def tangled(rows: int, columns: int, noise: float) -> Data:
    """Standardised columns that are skewed and correlated, as those of a real table are.

    They are noisy mixtures of four hidden factors. The target has a variance of about 1, of which
    the share `noise` cannot be predicted. There are half as many test rows.
    """
    random = np.random.default_rng(0)
    hidden = random.standard_normal((rows + rows // 2, 4))
    mixtures = hidden @ (random.standard_normal((4, columns)) * [[1], [0.6], [0.4], [0.3]])
    x = np.exp(0.3 * mixtures) + 0.03 * random.standard_normal(mixtures.shape)
    x = (x - x.mean(0)) / x.std(0)

    signal = hidden[:, 0] + np.sin(2 * hidden[:, 1]) + 0.7 * hidden[:, 2] * hidden[:, 3]
    y = np.sqrt(1 - noise) * signal / signal.std() + np.sqrt(noise) * random.standard_normal(len(x))
    return x[:rows], y[:rows], x[rows:], y[rows:]


def ripples(rows: int, test_rows: int) -> Source:
    """The unit square, and waves that shorten towards a corner. The test targets have no noise."""

    def make(_: Path | None) -> Data:
        random = np.random.default_rng(0)
        x = random.random((rows + test_rows, 2))
        y = np.sin(80 * x[:, 0] ** 2) * np.sin(80 * x[:, 1] ** 2)
        return x[:rows], y[:rows] + 0.1 * random.standard_normal(rows), x[rows:], y[rows:]

    return make


def matern_draw(rows: int, columns: int = 9) -> Source:
    """A noisy draw from a Matérn 3/2 process whose length scales rise from 2 to 20.

    The truth is the training rows beside their targets, on which a likelihood is measured.
    """
    waves = 2000

    def make(_: Path | None) -> Data:
        random = np.random.default_rng(0)
        # The kernel's spectral density is a Student's t with 3 degrees of freedom.
        frequencies = random.standard_normal((columns, waves))
        frequencies /= np.sqrt(random.chisquare(3, waves) / 3)
        phases = random.uniform(0, 2 * np.pi, waves)

        x = random.standard_normal((rows, columns))
        angles = x / np.geomspace(2, 20, columns) @ frequencies + phases
        y = np.sqrt(2 / waves) * np.cos(angles).sum(axis=1) + 0.1 * random.standard_normal(rows)
        y -= y.mean()
        return x, y, x[:1], np.column_stack([x, y])

    return make


def write_files(data: Data, folder: Path) -> None:
    """Saves the training rows as CSV and as Parquet, and the test rows as CSV, to six decimals."""

    def frame(x: Floats, y: Floats) -> pl.DataFrame:
        names = [f"x{column}" for column in range(x.shape[1])]
        return pl.DataFrame(np.column_stack([x, y]).round(6), schema=[*names, "y"])

    x, y, test_x, test_y = data
    frame(x, y).write_csv(folder / "train.csv")
    frame(x, y).write_parquet(folder / "train.parquet")
    frame(test_x, test_y).write_csv(folder / "test.csv")


def mapped(source: Source, change: Callable[[Floats], Floats]) -> Source:
    def make(folder: Path | None) -> Data | None:
        data = source(folder)
        return data and (change(data[0]), data[1], change(data[2]), data[3])

    return make


def first_column(x: Floats) -> Floats:
    return np.where(np.arange(x.shape[1]) == 0, x, 0.0)


def read(path: Path, target: str, skip: str = "") -> tuple[Floats, Floats]:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        rows = csv.reader(file)
        header = next(rows)
        kept = [i for i, name in enumerate(header) if name not in (target, skip)]
        kept.append(header.index(target))
        table = np.array([np.array([row[i] or "nan" for i in kept], float) for row in rows])
    return np.ascontiguousarray(table[:, :-1]), table[:, -1].copy()


def standardised(name: str, target: str, rows: int, skip: str = "") -> Source:
    """The first rows of NAME.train.csv, and NAME.test.csv, with medians for blanks."""

    def make(folder: Path | None) -> Data | None:
        if folder is None:
            return None
        x, y = (part[:rows] for part in read(folder / f"{name}.train.csv", target, skip))
        test, truth = read(folder / f"{name}.test.csv", target, skip)
        medians = np.nanmedian(x, axis=0)
        x, test = (np.where(np.isnan(part), medians, part) for part in (x, test))
        return (x - x.mean(0)) / x.std(0), y, (test - x.mean(0)) / x.std(0), truth

    return make


def mnist(folder: Path | None) -> Data | None:
    if folder is None:
        return None
    x, y = read(folder / "mnist.train.csv.gz", "digit")
    test, truth = read(folder / "mnist.test.csv.gz", "digit")
    return x / 255, y, test / 255, truth


def usps(folder: Path | None) -> Data | None:
    if folder is None:
        return None
    return *read(folder / "usps.train.csv.gz", "digit"), *read(folder / "usps.test.csv.gz", "digit")


def adult(rows: int | None = None) -> Source:
    """Numbers standardised, and text one-hot."""

    def make(folder: Path | None) -> Data | None:
        if folder is None:
            return None
        train, test = (
            np.loadtxt(folder / f"adult.{part}.csv", str, delimiter=",", skiprows=1)
            for part in ("train", "test")
        )
        count, table, columns = len(train[:rows]), np.vstack([train[:rows], test]), []
        for cells in table.T[:-1]:
            if cells[0].isdigit():
                values = cells.astype(float)
                columns.append((values - values[:count].mean()) / values[:count].std())
            else:
                columns.extend((cells == level).astype(float) for level in np.unique(cells[:count]))
        x, y = np.column_stack(columns), (table[:, -1] == ">50K").astype(float)
        return x[:count], y[:count], x[count:], y[count:]

    return make


def blobs(rows: int) -> Source:
    """Five normal blobs of deviation 1 round a circle, each about six from the next."""

    def make(_: Path | None) -> Data:
        labels = (np.arange(rows) % 5).astype(np.float64)
        centres = 5 * np.column_stack([np.cos(0.4 * np.pi * labels), np.sin(0.4 * np.pi * labels)])
        x = centres + np.random.default_rng(0).standard_normal((rows, 2))
        return x, labels, x[:1], labels[:1]

    return make


def own_labels(source: Source) -> Source:
    """For clustering, where the truth is that of the training rows."""

    def make(folder: Path | None) -> Data | None:
        data = source(folder)
        return data and (data[0], data[1], data[2][:1], data[1])

    return make
