//! The cells that an encoding had to guess, and what else they could have been.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::encoding::{Coding, Encoding, Feature};

/// A guessed number is tried at so many values across its range in training.
const NUMBERS_TRIED: usize = 7;
/// A guessed category is tried as at most so many of those of training.
const MOST_CATEGORIES_TRIED: usize = 32;

/// The cells of some rows for which training has no like: a category that it did not see, or a blank in a
/// column of numbers that has no flag for blanks.
///
/// A model's errors at held-out rows say nothing of such cells, so its error bars should cover all their
/// [`completions`](Self::completions).
#[derive(Debug, Clone)]
pub struct Guesses<'a> {
    pub(super) encoding: &'a Encoding,
    pub(super) rows_by_feature: Vec<Vec<usize>>,
}

/// Copies of some records, each with a guessed cell replaced by a value from training.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Completions {
    /// The row that each is a copy of.
    pub rows: Vec<usize>,
    /// The copies.
    pub records: Array2<f64>,
}

impl Guesses<'_> {
    /// The rows that have a category which training did not see, and which no column stands for. A row may come twice.
    pub fn rows_with_unseen_categories(&self) -> impl Iterator<Item = usize> {
        let features = self.encoding.features.iter().zip(&self.rows_by_feature);
        features
            .filter(|(feature, _)| matches!(feature.coding, Coding::OneHot(_)))
            .flat_map(|(_, rows)| rows.iter().copied())
    }

    /// What the `records` that came with these guesses could have been, a batch at a time.
    pub fn completions(&self, records: ArrayView2<f64>) -> impl Iterator<Item = Completions> {
        let mut next_column = 0;
        let features = self.encoding.features.iter().zip(&self.rows_by_feature);
        features.flat_map(move |(feature, rows)| {
            let first_column = next_column;
            next_column += feature.width();
            let rows_at_once = (self.encoding.rows_at_once() / MOST_CATEGORIES_TRIED).max(1);
            rows.chunks(rows_at_once)
                .map(move |rows| complete(records, rows, first_column, &stand_ins(feature)))
                .filter(|completions| !completions.rows.is_empty())
        })
    }
}

/// A copy of each of these rows for each stand-in, which is written from the `first_column` on.
fn complete(
    records: ArrayView2<f64>,
    rows: &[usize],
    first_column: usize,
    stand_ins: &Array2<f64>,
) -> Completions {
    let rows: Vec<_> = rows
        .iter()
        .flat_map(|&row| vec![row; stand_ins.nrows()])
        .collect();
    let mut records = records.select(Axis(0), &rows);
    let mut cells = records.slice_mut(s![.., first_column..first_column + stand_ins.ncols()]);
    for (mut own, stand_in) in cells.outer_iter_mut().zip(stand_ins.outer_iter().cycle()) {
        own.assign(&stand_in);
    }
    Completions { rows, records }
}

/// The first columns of a feature, with a row for each of some values that it had in training.
fn stand_ins(feature: &Feature) -> Array2<f64> {
    match &feature.coding {
        Coding::OneHot(categories) | Coding::Pooled(categories) => {
            let count = categories.len().min(MOST_CATEGORIES_TRIED);
            Array2::from_shape_fn((count, categories.len()), |(row, category)| {
                f64::from(category == row * categories.len() / count)
            })
        }
        Coding::Number(scaling)
        | Coding::Ordered { scaling, .. }
        | Coding::Time { scaling, .. } => {
            let values = match feature.range {
                Some(range) => Array1::linspace(
                    scaling.apply(range.least),
                    scaling.apply(range.greatest),
                    NUMBERS_TRIED,
                ),
                None => Array1::zeros(0),
            };
            values.insert_axis(Axis(1))
        }
    }
}
