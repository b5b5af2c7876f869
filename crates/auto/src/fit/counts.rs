//! Frequency tables, whose weights count the cases in each combination of a few levels.
//!
//! Tuning holds a row out with its whole weight. In such a table that holds out a whole cell, where
//! the same cases written one to a row would be held out singly. So they are written out.

use mercer_core::dataset::FEW_LEVELS;
use mercer_kernels::points::Distinct;
use mercer_table::Encoding;
use ndarray::s;

use super::targets::Training;

/// Weights that are smaller than this on average may as well be precisions.
const LEAST_MEAN_COUNT: f64 = 4.0;
/// The least share of the combinations of levels that must occur. In a survey with whole weights, where
/// a row is one respondent, most never do.
const LEAST_SHARE_OF_CELLS: f64 = 0.5;
/// Past about so many rows in all, each written row stands for several cases.
const MOST_ROWS: f64 = 100_000.0;

/// The rows with one for each case, if they are a frequency table.
pub(super) fn written_out(training: &Training, encoding: &Encoding) -> Option<Training> {
    let weights = training.weights.mapv(f64::from);
    let are_counts =
        weights.iter().all(|weight| weight.fract() == 0.0) && weights.mean()? >= LEAST_MEAN_COUNT;
    if !are_counts || !training.dependence.is_independent() || !fills_its_cells(training, encoding)
    {
        return None;
    }

    let cases_per_row = (weights.sum() / MOST_ROWS).max(1.0);
    let mut rows = Vec::new();
    let mut row_weights = Vec::new();
    for (row, count) in weights.iter().enumerate() {
        let copies = (count / cases_per_row).ceil();
        rows.extend(std::iter::repeat_n(row, copies as usize));
        row_weights.resize(rows.len(), (count / copies) as f32);
    }
    Some(Training {
        weights: row_weights.into(),
        ..training.select(&rows)
    })
}

/// Whether each feature has a few levels, and most of their combinations occur.
fn fills_its_cells(training: &Training, encoding: &Encoding) -> bool {
    let distinct_in = |columns: std::ops::Range<usize>| {
        let records = training.records.slice(s![.., columns]);
        Distinct::among(records, 0..records.nrows()).firsts.len()
    };
    let mut cells = 1.0;
    let mut first = 0;
    for width in encoding.feature_widths() {
        let levels = distinct_in(first..first + width);
        if levels > FEW_LEVELS.max(width) {
            return false;
        }
        cells *= levels as f64;
        first += width;
    }
    distinct_in(0..first) as f64 >= LEAST_SHARE_OF_CELLS * cells
}
