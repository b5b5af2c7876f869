//! The functions that a perceptron holds, and the kernel values that it computes them from.

use mercer_core::CoreError;
use mercer_core::dataset::check_outputs;
use mercer_kernels::{Budget, Features, Form, KernelError, Real, tiles};
use mercer_linalg::{add_product, product};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A function and an intercept for each two-class problem.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Function {
    /// A row for each support vector or feature, and a column for each problem.
    pub(crate) coefficients: Array2<f64>,
    pub(crate) intercept: Array1<f64>,
}

impl Function {
    pub(crate) fn zeros(rows: usize, problems: usize) -> Self {
        Self {
            coefficients: Array2::zeros((rows, problems)),
            intercept: Array1::zeros(problems),
        }
    }

    pub(crate) fn has_shape(&self, rows: usize, problems: usize) -> bool {
        self.coefficients.dim() == (rows, problems) && self.intercept.len() == problems
    }

    pub(crate) fn is_finite(&self) -> bool {
        let mut values = self.coefficients.iter().chain(&self.intercept);
        values.all(|value| value.is_finite())
    }

    /// Adds a row of zeros, for a new support vector.
    pub(crate) fn push_row(&mut self) {
        let zeros = Array1::zeros(self.intercept.len());
        self.coefficients
            .push_row(zeros.view())
            .expect("the widths agree");
    }

    /// Returns a row of coefficients, and leaves zeros in its place.
    pub(crate) fn take_row(&mut self, row: usize) -> Array1<f64> {
        let taken = self.coefficients.row(row).to_owned();
        self.coefficients.row_mut(row).fill(0.0);
        taken
    }
}

/// The kernel that a basis stands for, with the limits on how much of it is held at a time.
#[derive(Clone, Copy)]
pub(crate) struct Similarity<'a, F> {
    pub(crate) form: Form<'a, F>,
    /// The most rows whose features are held at a time.
    pub(crate) block_rows: usize,
    pub(crate) budget: Budget,
}

impl<F: Real> Similarity<'_, F> {
    /// The kernel between two sets of rows, one of which must be no more than a block.
    pub(crate) fn between(
        &self,
        x: ArrayView2<F>,
        y: ArrayView2<F>,
    ) -> Result<Array2<f64>, KernelError> {
        let features = match self.form {
            Form::Dual(kernel) => {
                let unfilled = tiles(kernel, x.view(), y.view());
                return Ok(unfilled.cast().to_dense(self.budget)?);
            }
            Form::Primal(features) => features,
        };
        if let Some(basis) = features.as_sparse() {
            return Ok(basis
                .rows(x, self.budget)?
                .inner_products(&basis.rows(y, self.budget)?));
        }
        let mut values = self.budget.zeros(x.nrows(), y.nrows())?;
        let strips = values.axis_chunks_iter_mut(Axis(1), self.block_rows);
        for (y, mut strip) in y.axis_chunks_iter(Axis(0), self.block_rows).zip(strips) {
            let of_y = self.features_of(features, y)?;
            for (number, x) in x.axis_chunks_iter(Axis(0), self.block_rows).enumerate() {
                let top = number * self.block_rows;
                let tile = product(self.features_of(features, x)?.view(), of_y.t());
                strip.slice_mut(s![top..top + x.nrows(), ..]).assign(&tile);
            }
        }
        Ok(values)
    }

    /// The margins at `x` of a function, whose coefficients go with the `support` if there is one,
    /// and with the features if there is none.
    pub(crate) fn evaluate(
        &self,
        function: &Function,
        support: Option<&Array2<F>>,
        x: ArrayView2<F>,
    ) -> Result<Array2<f64>, KernelError> {
        let coefficients = &function.coefficients;
        let values = match (self.form, support) {
            (Form::Dual(kernel), Some(support)) => {
                let unfilled = tiles(kernel, x.view(), support.view());
                unfilled.cast().times(coefficients.view())
            }
            (Form::Dual(_), None) => {
                return Err(CoreError::Damaged("it has no support vectors").into());
            }
            (Form::Primal(features), support) => {
                let weights = match support {
                    Some(support) => {
                        Cow::Owned(self.weights_of(features, support, coefficients)?)
                    }
                    None => Cow::Borrowed(coefficients),
                };
                match features.as_sparse() {
                    Some(basis) => basis.rows(x, self.budget)?.times(weights.view()),
                    None => {
                        let of_functions = features.coefficients(weights.into_owned());
                        features.functions(x.view()).times(of_functions.view())
                    }
                }
            }
        };
        check_outputs(values.view())?;
        Ok(values + &function.intercept)
    }

    /// Adds Σᵢ vᵢ z(xᵢ) to the weights of the features z, for each pair of a v and some weights.
    pub(crate) fn add_features<const N: usize>(
        &self,
        features: Features<F>,
        x: ArrayView2<F>,
        updates: [(ArrayView2<f64>, &mut Array2<f64>); N],
    ) -> Result<(), KernelError> {
        if let Some(basis) = features.as_sparse() {
            let rows = basis.rows(x, self.budget)?;
            for (v, weights) in updates {
                rows.add_transposed_times(0..x.nrows(), v, weights.view_mut());
            }
            return Ok(());
        }
        let rows = self.features_of(features, x)?;
        for (v, weights) in updates {
            add_product(weights.view_mut(), 1.0, rows.t(), v);
        }
        Ok(())
    }

    fn features_of(
        &self,
        features: Features<F>,
        x: ArrayView2<F>,
    ) -> Result<Array2<f64>, KernelError> {
        features.to_dense(x, self.budget)
    }

    /// The weights on the features that equal these coefficients on the support.
    fn weights_of(
        &self,
        features: Features<F>,
        support: &Array2<F>,
        coefficients: &Array2<f64>,
    ) -> Result<Array2<f64>, KernelError> {
        let mut weights = Array2::zeros((features.size(), coefficients.ncols()));
        let blocks = support.axis_chunks_iter(Axis(0), self.block_rows);
        for (block, coefficients) in
            blocks.zip(coefficients.axis_chunks_iter(Axis(0), self.block_rows))
        {
            self.add_features(features, block, [(coefficients, &mut weights)])
                .map_err(blame_support)?;
        }
        Ok(weights)
    }
}

/// The features of each support vector were finite when it was learnt, so no input is at fault.
fn blame_support(error: KernelError) -> KernelError {
    match error {
        KernelError::Core(CoreError::Overflow { .. }) => {
            CoreError::Damaged("a support vector is out of range").into()
        }
        other => other,
    }
}
