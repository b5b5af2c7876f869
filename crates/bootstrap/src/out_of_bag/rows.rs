//! Finds the training rows that each replicate left out, by drawing its resample again.

use linfa::Float;
use linfa::dataset::{Dataset, TargetDim};
use mercer_core::CoreError;
use mercer_core::dataset::weighted_rows;
use ndarray::{Array2, ArrayView1};
use rayon::prelude::*;

use crate::draws::Draws;
use crate::ensemble::{Ensemble, PredictEnsemble};
use crate::error::InputError;
use crate::model::Bootstrap;
use crate::predictions::Piece;
use crate::random::generator;
use crate::sample::Sample;
use crate::scheme::{Draw, Scheme};
use crate::settings::Settings;

/// Some of the training rows, and which replicates did not see each.
pub(super) struct OutOfBag<F, T, I: TargetDim> {
    pub(super) data: Dataset<F, T, I>,
    /// A row for each row of `data`, and a column for each replicate.
    pub(super) is_out: Array2<bool>,
    /// The group of each row of `data`, if the scheme says which rows are drawn together.
    pub(super) groups: Option<Vec<usize>>,
    /// The number that each row of `data` has in the caller's dataset.
    given_rows: Vec<usize>,
}

impl<F: Float, T: Clone + Sync, I: TargetDim> OutOfBag<F, T, I> {
    /// Follows up to `most_rows` random rows of `train` through every resample of a bootstrap.
    pub(super) fn new(
        bootstrap: &Bootstrap<impl Ensemble>,
        train: &Dataset<F, T, I>,
        scheme: &impl Scheme<Dataset<F, T, I>>,
        most_rows: usize,
    ) -> Result<Self, InputError> {
        bootstrap.check_records(train.records.view())?;
        let settings = Settings {
            seed: bootstrap.run.seed,
            ..Settings::default()
        };
        let draws = Draws::of_dataset(train, scheme, &settings)?;
        if draws.run.digest != bootstrap.run.digest {
            return Err(InputError::OtherRun);
        }

        let counted = weighted_rows(train)?;
        let count = counted.len();
        let mut rows =
            rand::seq::index::sample(&mut generator(0, 0), count, most_rows.min(count)).into_vec();
        rows.sort_unstable();

        let numbers: Vec<_> = bootstrap.run.successes().collect();
        let columns: Vec<_> = numbers
            .into_par_iter()
            .map(|number| Ok(left_out(draws.draw(number), count)?.select(&rows)))
            .collect::<Result<_, CoreError>>()?;
        let shape = (rows.len(), columns.len());
        Ok(Self {
            data: draws.data().select(&rows),
            is_out: Array2::from_shape_fn(shape, |(row, replicate)| columns[replicate][row]),
            groups: draws
                .units()
                .map(|units| rows.iter().map(|&row| units[row].number).collect()),
            given_rows: rows.iter().map(|&row| counted[row]).collect(),
        })
    }

    /// Calls `visit` on every member's predictions for these rows, a few rows at a time.
    ///
    /// The row of any error is renumbered to that of the caller's dataset.
    pub(super) fn for_each_piece(
        &self,
        bootstrap: &Bootstrap<impl PredictEnsemble<F, T, I>>,
        mut visit: impl FnMut(Piece<T>) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        let records = self.data.records.view();
        let predict = |block: &_| bootstrap.models.predict_members(block);
        let outcome = bootstrap.for_each_piece::<F, T, I>(records, predict, |piece| {
            if records.nrows() * piece.targets != self.data.targets.len() {
                return Err(InputError::OtherRun);
            }
            visit(piece)
        });
        outcome.map_err(|error| {
            error.map_row(|row| self.given_rows.get(row).copied().unwrap_or(row))
        })?;
        Ok(())
    }

    /// Of every member's value at a point of `row`, those of the replicates that did not see it.
    pub(super) fn unseen_values<'a>(
        &'a self,
        row: usize,
        values: ArrayView1<'a, T>,
    ) -> impl Iterator<Item = &'a T> {
        let replicates = values.into_iter().skip(1);
        replicates
            .zip(self.is_out.row(row))
            .filter(|&(_, &is_out)| is_out)
            .map(|(value, _)| value)
    }
}

/// For each of `count` rows, whether a draw leaves it out.
fn left_out<D: Sample>(draw: Draw<D>, count: usize) -> Result<Vec<bool>, CoreError> {
    let Draw::Rows(drawn) = draw else {
        return Err(CoreError::Unsuited(
            "this scheme leaves no row out of a replicate; draw rows",
        ));
    };
    let mut is_out = vec![true; count];
    for row in drawn {
        is_out[row] = false;
    }
    Ok(is_out)
}
