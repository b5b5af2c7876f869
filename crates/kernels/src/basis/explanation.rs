//! Why a fitted function has the value that it has at a point.

use mercer_core::CoreError;
use mercer_core::dataset::check_records;
use mercer_linalg::{Budget, Real};
use ndarray::{
    Array1, Array2, Array3, ArrayBase, ArrayView1, ArrayView2, Axis, Data, Ix2, concatenate, s,
};

use super::combination::Combination;
use super::fitted::{FittedBasis, Form};
use crate::error::KernelError;
use crate::points::Distinct;

/// A step is chosen for so many rows at a time.
const ROWS_PER_STEP: usize = 64;
/// The first step that is tried, as a share of the column's size. No round period divides it.
const FIRST_STEP: f64 = 0.739_085;
/// The most times that a step is divided by 4.
const MOST_SHRINKS: usize = 40;

/// What one training row adds to a prediction.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Contribution {
    /// The number of the training row. Of equal records, the first stands for all.
    pub row: usize,
    /// Its coefficient times the kernel between it and the point.
    pub amount: f64,
}

impl<F: Real, B: FittedBasis<F>> Combination<F, B> {
    /// The derivative of each output in each column, indexed by the row of `x`, the column and the output.
    ///
    /// It is a central difference of the fourth order, whose step suits the basis functions. On a smooth kernel, about
    /// seven digits are right in `f64`, and three in `f32`. At a kink it is the mean of the slopes on either side.
    pub fn gradient(
        &self,
        x: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array3<F>, KernelError> {
        self.evaluate(x.view())?;
        if self.basis.as_sparse().is_some() && matches!(self.basis.form()?, Form::Primal(_)) {
            return Err(CoreError::Unsuited(
                "a function of the nearest centres has jumps, and so no gradient",
            )
            .into());
        }
        let mut gradient = Array3::zeros((x.nrows(), x.ncols(), self.intercept.len()));
        for (x, mut gradient) in x
            .axis_chunks_iter(Axis(0), ROWS_PER_STEP)
            .zip(gradient.axis_chunks_iter_mut(Axis(0), ROWS_PER_STEP))
        {
            for column in 0..x.ncols() {
                let step = self.step_for(x, column);
                let rise_over = |step: F| -> Result<Array2<F>, KernelError> {
                    let at = |shift| {
                        self.basis
                            .combine(moved(x, column, shift).view(), self.coefficients.view())
                    };
                    Ok(at(step)? - at(-step)?)
                };
                let slopes = (rise_over(step)? * F::cast(8) - rise_over(step + step)?)
                    / (F::cast(12) * step);
                gradient.slice_mut(s![.., column, ..]).assign(&slopes);
            }
        }
        Ok(gradient)
    }

    /// The longest step along a column over which the basis functions are nearly straight.
    fn step_for(&self, x: ArrayView2<F>, column: usize) -> F {
        let most_bend = F::epsilon().widen().powf(0.17);
        let size = x
            .column(column)
            .fold(0.0, |size: f64, value| size.max(value.widen().abs()));
        let shortest = 64.0 * F::epsilon().widen() * size;
        let functions_at = |shift: f64| {
            let points = moved(x, column, F::cast(shift));
            self.basis.check_points(points.view()).ok()?;
            self.basis
                .tiles(points.view())
                .cast::<f64>()
                .to_dense(Budget::default())
                .ok()
        };
        let here = functions_at(0.0);
        let is_straight = |step: f64| {
            let ahead = functions_at(2.0 * step)?;
            let behind = functions_at(-2.0 * step)?;
            let bend = (&ahead + &behind - here.as_ref()? * 2.0).abs().sum();
            Some(bend <= most_bend * (ahead - behind).abs().sum())
        };

        let mut step = FIRST_STEP * size.max(1.0);
        for _ in 0..MOST_SHRINKS {
            if step < shortest || is_straight(step) == Some(true) {
                break;
            }
            step /= 4.0;
        }
        // A step that the largest value can take exactly leaves no error in the distance.
        (F::cast(size) + F::cast(step)) - F::cast(size)
    }

    /// The training rows that add most to one `output` at `point`, the largest in size first.
    ///
    /// The amounts and the intercept sum to the prediction. The basis must be made of the kernel at training rows, as the
    /// exact and the Nystroem bases are. `training` must be the records that the model was fitted to.
    pub fn contributions(
        &self,
        training: &ArrayBase<impl Data<Elem = F>, Ix2>,
        point: ArrayView1<F>,
        output: usize,
    ) -> Result<Vec<Contribution>, KernelError> {
        let point = point.insert_axis(Axis(0));
        self.evaluate(point)?;
        CoreError::require(
            output < self.intercept.len(),
            "the output",
            output as f64,
            "one of the model's, from 0",
        )?;
        let centres = self.basis.centres().ok_or(CoreError::Unsuited(
            "this model is made of features, and not of training rows; its coefficients or its gradient explain it",
        ))?;
        check_records(training.view(), Some(centres.ncols()))?;

        let both =
            concatenate(Axis(0), &[training.view(), centres.view()]).expect("the widths agree");
        let distinct = Distinct::among(both.view(), 0..both.nrows());
        let values = self.basis.tiles(point.view()).to_dense(Budget::default())?;
        let amounts: Array1<F> = &values.row(0) * &self.coefficients.column(output);
        let mut contributions = Vec::with_capacity(amounts.len());
        for (&group, amount) in distinct.groups[training.nrows()..].iter().zip(amounts) {
            let row = distinct.firsts[group];
            if row >= training.nrows() {
                return Err(CoreError::Unsuited(
                    "these are not the records that the model was fitted to",
                )
                .into());
            }
            contributions.push(Contribution {
                row,
                amount: amount.widen(),
            });
        }
        contributions.sort_by(|a, b| b.amount.abs().total_cmp(&a.amount.abs()));
        Ok(contributions)
    }
}

fn moved<F: Real>(x: ArrayView2<F>, column: usize, shift: F) -> Array2<F> {
    let mut moved = x.to_owned();
    moved.column_mut(column).mapv_inplace(|value| value + shift);
    moved
}
