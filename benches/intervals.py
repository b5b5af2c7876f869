"""Compares Mercer's 90% prediction intervals with LightGBM's conformalised quantiles."""

import argparse
import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import lightgbm
import numpy as np
from case import Floats
from compare import MERCER, run
from trees import Contest, Table, print_header, print_row, small_tables

LEVEL = 0.9
FIRST_ROWS = 3000
# The peer is fitted to the other rows.
CALIBRATION_SHARE = 0.25


@dataclass(frozen=True)
class Intervals:
    predictions: Floats
    lower: Floats
    upper: Floats

    def covers(self, known: Floats) -> Floats:
        return np.asarray((self.lower <= known) & (known <= self.upper), dtype=float)

    def worst_fifth(self, known: Floats) -> float:
        """The least coverage among the fifths of the rows, in the order of their predictions."""
        in_order = self.covers(known)[np.argsort(self.predictions)]
        return float(min(fifth.mean() for fifth in np.array_split(in_order, 5)))

    def score(self, known: Floats) -> float:
        """The interval score of Gneiting and Raftery (2007): the width, plus a cost for misses."""
        misses = np.maximum(self.lower - known, 0) + np.maximum(known - self.upper, 0)
        return float(np.mean(self.upper - self.lower + 2 / (1 - LEVEL) * misses))


def by_mercer(contest: Contest) -> Intervals:
    answer = run(MERCER, "default.intervals", contest.case, contest.threads).answer
    predictions, lower, upper = answer.reshape(3, -1)
    return Intervals(predictions, lower, upper)


def by_lightgbm(contest: Contest) -> Intervals:
    """Conformalised quantile regression, from Romano, Patterson and Candès (2019)."""
    train, test = contest.for_lightgbm()
    targets = contest.train_targets.to_numpy()
    held_out = int(CALIBRATION_SHARE * len(train))

    def quantile(share: float) -> tuple[Floats, Floats]:
        model = lightgbm.LGBMRegressor(
            objective="quantile", alpha=share, n_jobs=contest.threads, verbose=-1
        )
        model.fit(train[held_out:], targets[held_out:])
        return np.asarray(model.predict(train[:held_out])), np.asarray(model.predict(test))

    held_out_lower, lower = quantile((1 - LEVEL) / 2)
    held_out_upper, upper = quantile((1 + LEVEL) / 2)
    known = targets[:held_out]
    misses = np.sort(np.maximum(held_out_lower - known, known - held_out_upper))
    margin = misses[int(np.ceil(LEVEL * (held_out + 1))) - 1]
    return Intervals((lower + upper) / 2, lower - margin, upper + margin)


def compare(table: Table, threads: int) -> list[float] | None:
    """Both sides' coverage overall and in the worst fifth, and then the ratio of their scores."""
    with tempfile.TemporaryDirectory() as folder:
        whole = Contest(table, Path(folder), threads)
        if not whole.is_regression:
            return None
        known = whole.test_targets.to_numpy()
        figures = []
        for side in (by_mercer(whole), by_lightgbm(whole)):
            figures += [float(side.covers(known).mean()), side.worst_fifth(known)]
        first = Contest(replace(table, train=table.train[:FIRST_ROWS]), Path(folder), threads)
        return [*figures, by_mercer(first).score(known) / by_lightgbm(first).score(known)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the real tables")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()

    def print_figures(name: str, figures: list[float]) -> None:
        print_row([name, *(f"{share:.1%}" for share in figures[:-1]), f"{figures[-1]:.3f}"])

    print_header(
        ["table", "Mercer covers", "in its worst fifth", "LightGBM covers", "in its worst fifth"]
        + ["Mercer's interval score over LightGBM's"]
    )
    rows = []
    for table in small_tables(options.data):
        if figures := compare(table, options.threads):
            print_figures(table.name, figures)
            rows.append(figures)
    columns = np.array(rows).T
    print_figures("mean", [*columns[:-1].mean(axis=1), np.exp(np.log(columns[-1]).mean())])


if __name__ == "__main__":
    main()
