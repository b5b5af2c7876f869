//! The parameters and the derivatives of kernels that are made from kernels.
//!
//! An operation on a kernel's values changes the weights that the kernel is contracted with. A map of
//! the rows takes the derivatives by the mapped points back to its own parameters.

use mercer_linalg::{Real, product};
use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::algebra::mapped::{InputMap, Mapped};
use crate::algebra::pair::{Product, Sum};
use crate::algebra::pointwise::{Normalised, Power, Scaled, normaliser};
use crate::algebra::warped::Warped;
use crate::gram::matrices::{diagonal, tiles};
use crate::kernel::Kernel;
use crate::parametric::any_kernel::{
    contraction_of, parameters_of, set_parameters_of, suggestions_of, weighted_row_sums,
};
use crate::parametric::{Contraction, Parameter, Parametric, Role, Values, Wanted};

/// Inside an `impl Parametric<F>` for a sum or a product, the methods that only list both parts.
macro_rules! both_parts {
    () => {
        fn parameters(&self) -> Vec<Parameter> {
            [parameters_of(&self.0), parameters_of(&self.1)].concat()
        }

        fn set_parameters(&mut self, values: &mut Values) {
            set_parameters_of(&mut self.0, values);
            set_parameters_of(&mut self.1, values);
        }

        fn suggestions(&self, points: ArrayView2<F>) -> Option<Vec<Option<f64>>> {
            Some(
                [
                    suggestions_of(&self.0, points),
                    suggestions_of(&self.1, points),
                ]
                .concat(),
            )
        }
    };
}

/// Inside an `impl Parametric<F>` for an operation with no parameter of its own, the methods that
/// only list those of its kernel.
macro_rules! no_own_parameters {
    () => {
        fn parameters(&self) -> Vec<Parameter> {
            parameters_of(&self.kernel)
        }

        fn set_parameters(&mut self, values: &mut Values) {
            set_parameters_of(&mut self.kernel, values);
        }

        fn suggestions(&self, points: ArrayView2<F>) -> Option<Vec<Option<f64>>> {
            Some(suggestions_of(&self.kernel, points))
        }
    };
}

impl<F: Real, A: Kernel<F>, B: Kernel<F>> Parametric<F> for Sum<A, B> {
    both_parts!();

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        let mut first = contraction_of(&self.0, points, weights, wanted);
        let second = contraction_of(&self.1, points, weights, wanted);
        first.sum += second.sum;
        first.and_through(second)
    }
}

impl<F: Real, A: Kernel<F>, B: Kernel<F>> Parametric<F> for Product<A, B> {
    both_parts!();

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        let times = |kernel: &dyn Kernel<F>| reweighted(kernel, points, weights, |value| value);
        let first = contraction_of(&self.0, points, times(&self.1).view(), wanted);
        let second = contraction_of(&self.1, points, times(&self.0).view(), wanted);
        first.and_through(second)
    }
}

impl<F: Real, K: Kernel<F>> Parametric<F> for Scaled<K> {
    fn parameters(&self) -> Vec<Parameter> {
        let factor = Parameter::positive("factor", Role::Factor, self.factor);
        [vec![factor], parameters_of(&self.kernel)].concat()
    }

    fn set_parameters(&mut self, values: &mut Values) {
        self.factor = values.take();
        set_parameters_of(&mut self.kernel, values);
    }

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        let inner = contraction_of(&self.kernel, points, weights, wanted);
        let unscaled = std::iter::once(inner.sum).chain(inner.parameters);
        Contraction {
            sum: self.factor * inner.sum,
            parameters: unscaled.map(|slope| self.factor * slope).collect(),
            points: inner.points.map(|slopes| slopes * F::cast(self.factor)),
        }
    }

    /// The factor makes the kernel 1 between equal rows, on average.
    fn suggestions(&self, points: ArrayView2<F>) -> Option<Vec<Option<f64>>> {
        let height = diagonal(&self.kernel, points).mapv(F::widen).mean();
        let factor = height
            .map(f64::recip)
            .filter(|factor| factor.is_normal() && *factor > 0.0);
        Some([vec![factor], suggestions_of(&self.kernel, points)].concat())
    }
}

impl<F: Real, K: Kernel<F>> Parametric<F> for Power<K> {
    no_own_parameters!();

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        let slope = |value: F| F::cast(self.exponent) * value.powi(self.exponent as i32 - 1);
        let inner_weights = reweighted(&self.kernel, points, weights, slope);
        let mut contraction = contraction_of(&self.kernel, points, inner_weights.view(), wanted);
        contraction.sum /= f64::from(self.exponent);
        contraction
    }
}

impl<F: Real, K: Kernel<F>> Parametric<F> for Normalised<K> {
    no_own_parameters!();

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        let factors = diagonal(&self.kernel, points).mapv(normaliser);
        let mut inner_weights = &weights * &factors * factors.view().insert_axis(Axis(1));
        let row_sums = weighted_row_sums(&self.kernel, points, points, inner_weights.view());
        // An entry on the diagonal also divides its whole row and column.
        let through_factors = row_sums.mapv(F::cast) * &factors * &factors;
        inner_weights
            .diag_mut()
            .scaled_add(-F::one(), &through_factors);
        Contraction {
            sum: row_sums.sum(),
            ..contraction_of(&self.kernel, points, inner_weights.view(), wanted)
        }
    }
}

impl<F: Real, K: Kernel<F>> Parametric<F> for Mapped<K> {
    fn parameters(&self) -> Vec<Parameter> {
        let own = match &self.map {
            InputMap::LengthScales(scales) => {
                let describe = |(column, &scale)| {
                    Parameter::positive(format!("length_scale[{column}]"), Role::LengthScale, scale)
                };
                scales.iter().enumerate().map(describe).collect()
            }
            InputMap::Matrix(matrix) => {
                let describe = |((row, column), &entry)| {
                    Parameter::real(format!("map[{row}][{column}]"), Role::Map, entry)
                };
                // The bandwidth stays free, since it is the one number that can take up the data's scale.
                let entries = matrix.indexed_iter().map(describe);
                return entries.chain(parameters_of(&self.kernel)).collect();
            }
            InputMap::Columns(_) => return parameters_of(&self.kernel),
        };
        [own, parameters_under_scaling(&self.kernel)].concat()
    }

    fn set_parameters(&mut self, values: &mut Values) {
        match &mut self.map {
            InputMap::LengthScales(scales) => scales.fill_with(|| values.take()),
            InputMap::Matrix(matrix) => {
                for entry in matrix {
                    *entry = values.take();
                }
            }
            InputMap::Columns(_) => {}
        }
        set_parameters_of(&mut self.kernel, values);
    }

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        let image = self.map.apply(points);
        let inner_wanted = match self.map {
            InputMap::Columns(_) => wanted,
            _ => Wanted::ParametersAndPoints,
        };
        let mut inner = contraction_of(&self.kernel, image.view(), weights, inner_wanted);
        if inner_wanted == Wanted::Parameters {
            inner.points = None;
            return inner;
        }

        let by_image = inner.take_points();
        let own = match &self.map {
            InputMap::LengthScales(_) => {
                let terms = (image * &by_image).mapv(|term| -term.widen());
                terms.sum_axis(Axis(0)).to_vec()
            }
            InputMap::Matrix(_) => product(points.t(), by_image.view())
                .iter()
                .map(|slope| slope.widen())
                .collect(),
            InputMap::Columns(_) => Vec::new(),
        };
        inner.parameters.splice(..0, own);
        if wanted == Wanted::ParametersAndPoints {
            inner.points = Some(self.map.apply_transposed(by_image.view(), points.ncols()));
        }
        inner
    }

    fn suggestions(&self, points: ArrayView2<F>) -> Option<Vec<Option<f64>>> {
        let own = match &self.map {
            InputMap::LengthScales(_) => suggested_length_scales(&self.kernel, points),
            InputMap::Matrix(matrix) => vec![None; matrix.len()],
            InputMap::Columns(_) => Vec::new(),
        };
        Some(
            [
                own,
                suggestions_of(&self.kernel, self.map.apply(points).view()),
            ]
            .concat(),
        )
    }
}

impl<F: Real, K: Kernel<F>> Parametric<F> for Warped<K> {
    fn parameters(&self) -> Vec<Parameter> {
        let mut parameters = Vec::new();
        for (column, warp) in self.warps.iter().enumerate() {
            for (piece, &rise) in warp.rises().iter().enumerate() {
                parameters.push(Parameter::positive(
                    format!("rise[{column}][{piece}]"),
                    Role::Map,
                    rise,
                ));
            }
        }
        // The bandwidth stays free, since it is the one number that moves all the rises together.
        parameters.extend(parameters_of(&self.kernel));
        parameters
    }

    fn set_parameters(&mut self, values: &mut Values) {
        for warp in &mut self.warps {
            warp.rises.fill_with(|| values.take());
        }
        set_parameters_of(&mut self.kernel, values);
    }

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        let image = self.image(points);
        let mut inner = contraction_of(
            &self.kernel,
            image.view(),
            weights,
            Wanted::ParametersAndPoints,
        );
        let by_image = inner.take_points();

        let mut own = Vec::new();
        for (column, warp) in self.warps.iter().enumerate() {
            own.extend(warp.by_rises(
                &points.column(column).to_vec(),
                &by_image.column(column).to_vec(),
            ));
        }
        inner.parameters.splice(..0, own);
        if wanted == Wanted::ParametersAndPoints {
            let slope = |(row, column): (usize, usize)| {
                F::cast(self.warps[column].slope_at(points[[row, column]].widen()))
            };
            inner.points = Some(by_image * Array2::from_shape_fn(points.dim(), slope));
        }
        inner
    }

    fn suggestions(&self, points: ArrayView2<F>) -> Option<Vec<Option<f64>>> {
        let rises = self.warps.iter().map(|warp| warp.rises().len()).sum();
        Some(
            [
                vec![None; rises],
                suggestions_of(&self.kernel, self.image(points).view()),
            ]
            .concat(),
        )
    }
}

/// Each weight times `factor` of the kernel's value there.
fn reweighted<F: Real>(
    kernel: &dyn Kernel<F>,
    points: ArrayView2<F>,
    weights: ArrayView2<F>,
    factor: impl Fn(F) -> F + Sync,
) -> Array2<F> {
    const ROWS_AT_ONCE: usize = 192;

    let values = tiles(kernel, points.view(), points.view());
    let mut products = Array2::zeros(weights.dim());
    products
        .axis_chunks_iter_mut(Axis(0), ROWS_AT_ONCE)
        .into_par_iter()
        .zip(weights.axis_chunks_iter(Axis(0), ROWS_AT_ONCE))
        .enumerate()
        .for_each(|(strip, (mut products, weights))| {
            values.fill_rows(strip * ROWS_AT_ONCE, products.view_mut());
            products.zip_mut_with(&weights, |value, &weight| *value = weight * factor(*value));
        });
    products
}

/// The place of a bandwidth that a scaling of the rows can stand in for: the only one, in a kernel
/// with no period.
fn redundant_bandwidth(parameters: &[Parameter]) -> Option<usize> {
    let is_length =
        |parameter: &&Parameter| matches!(parameter.role, Role::Bandwidth | Role::Period);
    if parameters.iter().filter(is_length).count() != 1 {
        return None;
    }
    parameters
        .iter()
        .position(|parameter| parameter.role == Role::Bandwidth)
}

/// The parameters of a kernel whose rows are scaled first. A bandwidth is then fixed, or else only
/// its product with the scales would mean anything.
fn parameters_under_scaling<F: Real, K: Kernel<F>>(kernel: &K) -> Vec<Parameter> {
    let mut parameters = parameters_of(kernel);
    if let Some(place) = redundant_bandwidth(&parameters) {
        parameters[place].is_fixed = true;
    }
    parameters
}

/// Length scales in proportion to the columns' deviations, at which the kernel's bandwidth suits.
fn suggested_length_scales<F: Real, K: Kernel<F>>(
    kernel: &K,
    points: ArrayView2<F>,
) -> Vec<Option<f64>> {
    let parameters = parameters_of(kernel);
    if parameters
        .iter()
        .any(|parameter| parameter.role == Role::Period)
    {
        // Other scales would change what the period means.
        return vec![None; points.ncols()];
    }
    let deviations: Array1<f64> = points.mapv(F::widen).std_axis(Axis(0), 0.0);
    let divisors = deviations.mapv(|deviation| {
        if deviation.is_normal() {
            F::cast(deviation)
        } else {
            F::one()
        }
    });
    let stretch = redundant_bandwidth(&parameters).and_then(|place| {
        let suggested = suggestions_of(kernel, (&points / &divisors).view())[place]?;
        Some(suggested / parameters[place].value)
    });
    deviations
        .iter()
        .map(|deviation| Some(deviation * stretch.unwrap_or(1.0)).filter(|scale| scale.is_normal()))
        .collect()
}
