//! The cosine kernel.

use mercer_linalg::{Real, set_product};
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2, Axis, CowArray, Ix2};
use serde::{Deserialize, Serialize};

use crate::catalogue::linear::Linear;
use crate::example::{Draw, Example};
use crate::kernel::{Kernel, Metric};
use crate::parametric::{Contraction, Parameter, Parametric, Values, Wanted};

/// The cosine of the angle between two rows, which is the linear kernel normalised.
///
/// k(x, x') = x·x' / |x||x'|
///
/// A row of zeros gives 0.
///
/// ```
/// use mercer_kernels::{Cosine, Kernel};
/// use ndarray::aview1;
///
/// let kernel = Cosine;
/// let value: f64 = kernel.eval(aview1(&[3.0, 4.0]), aview1(&[2.0, 0.0]));
/// assert!((value - 0.6).abs() < 1e-12);
/// ```
///
/// Source: Manning, Raghavan and Schütze (2008), *Introduction to Information Retrieval*, chapter
/// 6.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Cosine;

impl<F: Real> Kernel<F> for Cosine {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        let x = self.coordinates(x.insert_axis(Axis(0)));
        let y = self.coordinates(y.insert_axis(Axis(0)));
        x.row(0).dot(&y.row(0))
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        set_product(out, self.coordinates(x).view(), self.coordinates(y).t());
    }

    fn is_psd(&self) -> Option<bool> {
        Some(true)
    }

    fn coordinates<'a>(&self, points: ArrayView2<'a, F>) -> CowArray<'a, F, Ix2> {
        let mut directions = points.as_standard_layout().into_owned();
        for mut row in directions.rows_mut() {
            let squares_are_in_range = (row.dot(&row) * F::epsilon()).is_normal();
            if !squares_are_in_range {
                let largest = row.fold(F::min_positive_value(), |largest, x| largest.max(x.abs()));
                row /= largest;
            }
            let length = row.dot(&row).sqrt().max(F::min_positive_value());
            row *= length.recip();
        }
        directions.into()
    }

    fn metric(&self) -> Option<Metric> {
        Some(Metric::Euclidean)
    }
}

impl<F: Real> Parametric<F> for Cosine {
    fn parameters(&self) -> Vec<Parameter> {
        Vec::new()
    }

    fn set_parameters(&mut self, _: &mut Values) {}

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        let directions = self.coordinates(points);
        let mut contraction = Linear::new().contract(directions.view(), weights, wanted);
        let mut by_points = contraction.take_points();
        for (row, mut slopes) in by_points.rows_mut().into_iter().enumerate() {
            // Moving a row along itself changes nothing, and across itself turns a long row less.
            let direction = directions.row(row);
            let length = direction.dot(&points.row(row));
            let along = slopes.dot(&direction);
            slopes.scaled_add(-along, &direction);
            slopes *= if length > F::zero() {
                length.recip()
            } else {
                F::zero()
            };
        }
        contraction.points = Some(by_points);
        contraction
    }
}

impl Example for Cosine {
    fn example(_: Draw) -> Option<Self> {
        Some(Self)
    }
}
