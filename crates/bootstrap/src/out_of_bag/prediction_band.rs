//! Prediction intervals, from Kim, Xu and Barber (2020), "Predictive inference is free with the
//! jackknife+-after-bootstrap".

use linfa::Float;
use mercer_conformal::{Ends, Predicted, Sides, Support, conformal_rank};
use mercer_core::Persist;
use mercer_core::dataset::{check_outputs, widen};
use ndarray::{Array1, Array2, ArrayBase, ArrayView2, Axis, Data, Dimension, Ix2, s};
use rayon::prelude::*;

use super::calibration::Calibration;
use crate::band::{Band, BandPoint};
use crate::ensemble::{Ensemble, PredictEnsemble};
use crate::error::InputError;
use crate::model::Bootstrap;
use crate::quantile::check_level;

/// The number of points whose intervals one parallel task computes.
const POINTS_PER_TASK: usize = 64;

impl<E: Ensemble> Bootstrap<E> {
    /// The prediction interval for a new observation at each row, by the jackknife+-after-bootstrap.
    /// Get the `calibration` from [`calibrate`](Self::calibrate).
    ///
    /// It assumes only that the rows are exchangeable. On average over rows it covers about `level`
    /// of new observations, and provably about 2 · `level` - 1. It follows the size
    /// and the skew of the noise, widens away from the training rows, and stays at or above 0 if every
    /// training target did.
    pub fn prediction_band<F: Float, Y: Float, I: Dimension>(
        &self,
        calibration: &Calibration,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
        level: f64,
    ) -> Result<Band<Y, I>, InputError>
    where
        E: PredictEnsemble<F, Y, I>,
    {
        check_level(level)?;
        self.check()?;
        calibration.validate()?;
        if calibration.run != self.run {
            return Err(InputError::OtherRun);
        }
        let intervals = Intervals {
            level,
            rank: conformal_rank(level, calibration.residuals.nrows())?,
            averaging: calibration.averaging_matrix(self.replicate_count()),
            calibration,
        };

        let predict = |block: &Array2<F>| self.models.predict_members(block);
        let mut points = Vec::new();
        let shape = self.for_each_piece::<F, Y, I>(records.view(), predict, |piece| {
            if piece.targets != calibration.residuals.ncols() {
                return Err(InputError::OtherRun);
            }
            let first = piece.row(0);
            let own_records = records
                .slice(s![first..first + piece.values.nrows() / piece.targets, ..])
                .mapv(widen);
            let values = piece.values.mapv(widen);
            let by_target = (0..piece.targets).map(|target| {
                let own_values = values.slice(s![target.min(values.nrows())..;piece.targets, ..]);
                intervals.of_target(target, own_records.view(), own_values, |places| {
                    let members = predict(&places.mapv(F::cast))?;
                    let estimates = members.iter().step_by(self.models.members()).copied();
                    Ok(estimates
                        .skip(target)
                        .step_by(piece.targets)
                        .map(widen)
                        .collect())
                })
            });
            let by_target: Vec<_> = by_target
                .collect::<Result<_, _>>()
                .map_err(|error| error.map_row(|row| first + row))?;
            for row in 0..own_records.nrows() {
                points.extend(by_target.iter().map(|own| own[row]));
            }
            Ok(())
        })?;
        Band::new(&shape, &points, self.failures().len())
    }
}

/// What turns the members' predictions into prediction intervals of one level.
struct Intervals<'a> {
    level: f64,
    rank: usize,
    /// See [`Calibration::averaging_matrix`].
    averaging: Array2<f64>,
    calibration: &'a Calibration,
}

impl Intervals<'_> {
    /// The interval of one target at each record, given a row of every member's values for each.
    /// `estimate` gives the original fit's values at other records.
    fn of_target(
        &self,
        target: usize,
        records: ArrayView2<f64>,
        values: ArrayView2<f64>,
        estimate: impl FnOnce(Array2<f64>) -> Result<Array1<f64>, InputError>,
    ) -> Result<Vec<BandPoint>, InputError> {
        check_outputs(values)?;
        let estimates = values.column(0);
        let predicted = Predicted::new(records.view(), estimates.view());
        let noise = self.calibration.noises.get(target);
        let mut sides = match noise {
            Some(noise) => noise.model.sides(predicted)?,
            None => vec![
                Sides {
                    below: 1.0,
                    above: 1.0
                };
                records.nrows()
            ],
        };

        let scores = self.calibration.residuals.column(target);
        let tasks = sides
            .par_chunks_mut(POINTS_PER_TASK)
            .zip(values.axis_chunks_iter(Axis(0), POINTS_PER_TASK));
        tasks.for_each(|(sides, values)| {
            let shifts = values.slice(s![.., 1..]).dot(&self.averaging) - values.slice(s![.., ..1]);
            for (sides, shifts) in sides.iter_mut().zip(shifts.outer_iter()) {
                sides.below = self.ranked(&scores * sides.below - shifts);
                sides.above = self.ranked(&scores * sides.above + shifts);
            }
        });

        let nowhere = Support::default();
        let support = noise.map_or(&nowhere, |noise| &noise.support);
        let anchors = support.anchors(predicted, estimate)?;
        let ends = support.intervals(predicted.with_anchors(anchors.view()), &sides, self.level)?;
        let point_of = |(&estimate, ends): (&f64, Ends)| BandPoint {
            estimate,
            lower: ends.lower,
            upper: ends.upper,
        };
        Ok(estimates.iter().zip(ends).map(point_of).collect())
    }

    /// The `rank`th smallest of the candidates.
    fn ranked(&self, candidates: Array1<f64>) -> f64 {
        let mut candidates = candidates.to_vec();
        let (_, &mut ranked, _) = candidates.select_nth_unstable_by(self.rank - 1, f64::total_cmp);
        ranked
    }
}
