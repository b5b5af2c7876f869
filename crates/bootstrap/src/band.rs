use linfa::Float;
use ndarray::{Array, ArrayBase, Axis, Data, Dimension, Ix1, Ix2, RemoveAxis, Slice, Zip};

use crate::distribution::Tails;
use crate::{Bootstrap, InputError, PredictEnsemble};

/// Predictions are made for as many rows at a time as keep about this many values in memory.
const VALUES_AT_ONCE: usize = 1 << 22;

/// A pointwise confidence band for the fitted function, shaped like the predictions.
///
/// It shows how much the fit varies with the sample. It does not cover new observations, which
/// also carry noise, nor the bias of a model that smooths too much.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Band<F, I: Dimension = Ix1> {
    /// The predictions of the fit to the original data.
    pub estimate: Array<F, I>,
    /// The lower curve.
    pub lower: Array<F, I>,
    /// The upper curve.
    pub upper: Array<F, I>,
}

impl<E> Bootstrap<E> {
    /// The percentile interval of the prediction at each row: at level 0.9, the 5% and 95% curves.
    ///
    /// The quantiles are those of [`Distribution::interval`](crate::Distribution::interval).
    pub fn band<F: Float, Y: Float, I: RemoveAxis>(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
        level: f64,
    ) -> Result<Band<Y, I>, InputError>
    where
        E: PredictEnsemble<F, Y, I>,
        I::Larger: RemoveAxis<Smaller = I>,
    {
        self.check_records(records.view())?;
        let members = self.models.members();
        let tails = Tails::new(level, members - 1)?;
        let rows_at_once = (VALUES_AT_ONCE / members).max(1);

        let mut pieces = Vec::new();
        // At least one piece, so that no rows give an empty band of the right shape.
        for start in (0..records.nrows().max(1)).step_by(rows_at_once) {
            let rows = Slice::from(start..records.nrows().min(start + rows_at_once));
            let piece = records.slice_axis(Axis(0), rows).as_standard_layout().into_owned();
            let predictions = self.models.predict_members(&piece).map_err(|error| match error {
                InputError::UndefinedPrediction { row } => {
                    InputError::UndefinedPrediction { row: start + row }
                }
                other => other,
            })?;
            let finite = |row: ndarray::ArrayView<Y, I>| row.iter().all(|value| value.is_finite());
            if let Some(row) = predictions.outer_iter().position(|row| !finite(row)) {
                return Err(InputError::UndefinedPrediction { row: start + row });
            }
            let points = Zip::from(predictions.lanes(Axis(predictions.ndim() - 1)));
            pieces.push(points.par_map_collect(|values| {
                let (lower, upper) = tails.cut(&mut values.to_vec()[1..]);
                [values[0], lower, upper]
            }));
        }

        let views: Vec<_> = pieces.iter().map(Array::view).collect();
        let points =
            ndarray::concatenate(Axis(0), &views).expect("the pieces differ only in their rows");
        let [estimate, lower, upper] = [0, 1, 2].map(|curve| points.map(|point| point[curve]));
        Ok(Band { estimate, lower, upper })
    }
}
