//! The feature matrix of the training rows, stored or recomputed.

use std::ops::Range;

use mercer_linalg::{Aligned, Budget, Real, add_product, set_product};
use mercer_linalg::{Sparse, keep_freed_memory, simd};
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::basis::fitted::Features;
use crate::error::KernelError;
use crate::points;

/// The rows whose features are held at a time by each thread.
const STRIP: usize = 96;
/// Stored rows are read this many bytes at a time, so that they are in cache for a second product.
const STORED_STRIP_BYTES: usize = 400_000;
/// The rows for which a partial sum of its own is worth keeping.
const ROWS_PER_GROUP: usize = 4 * STRIP;
/// The most partial sums. Their number does not depend on the threads, so neither does rounding.
const MAX_GROUPS: usize = 64;

/// Up to so many columns are multiplied by features in `f32` one at a time.
const MOST_NARROW_COLUMNS: usize = 2;

/// From some rows of the product of Z with the weights to the same rows of V.
type RowsOfV<'a> = dyn Fn(Range<usize>, Array2<f64>) -> Array2<f64> + Sync + 'a;

/// How a solver will use stored features, which decides the form in which they are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub enum FeatureUse {
    /// It only multiplies by them, so whitening can be applied to the vectors instead.
    Products,
    /// It also reads single rows, so they are whitened once, when they are stored.
    Rows,
    /// It reads single rows, and after a few passes only a small part of them.
    Subsets,
}

/// The features Z of some points, for solvers that pass over them many times.
#[doc(hidden)]
pub struct FeatureRows<'a, F> {
    features: Features<'a, F>,
    x: ArrayView2<'a, F>,
    stored: Option<Array2<f64>>,
    /// The features of a sparse basis, which are held in place of `stored`.
    sparse: Option<Box<Sparse>>,
    /// Whether what is stored is the features, and not the functions before whitening.
    is_whitened: bool,
}

impl<'a, F: Real> FeatureRows<'a, F> {
    /// The features of `x`, computed afresh on every pass.
    pub fn streamed(features: Features<'a, F>, x: ArrayView2<'a, F>) -> Self {
        Self {
            features,
            x,
            stored: None,
            sparse: None,
            is_whitened: false,
        }
    }

    /// The features of `x`, stored if they take at most half the budget, and otherwise streamed.
    /// Those of a sparse basis are always stored, without their zeros.
    pub fn stored(
        features: Features<'a, F>,
        x: ArrayView2<'a, F>,
        usage: FeatureUse,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        if let Some(basis) = features.as_sparse() {
            return Ok(Self {
                sparse: Some(Box::new(basis.rows(x, budget)?)),
                ..Self::streamed(features, x)
            });
        }
        let bytes = size_of::<f64>() as u64 * x.nrows() as u64 * features.size() as u64;
        if budget.allow(2 * bytes).is_err() {
            return Ok(Self::streamed(features, x));
        }
        let stored = match usage {
            FeatureUse::Rows | FeatureUse::Subsets => features.to_dense(x, budget)?,
            FeatureUse::Products => features.functions(x.view()).to_dense(budget)?,
        };
        Ok(Self {
            features,
            x,
            stored: Some(stored),
            sparse: None,
            is_whitened: usage != FeatureUse::Products,
        })
    }

    /// The numbers of rows and of features.
    pub fn dim(&self) -> (usize, usize) {
        (self.x.nrows(), self.features.size())
    }

    /// All of Z, if it is stored as it is.
    pub fn whole(&self) -> Option<ArrayView2<'_, f64>> {
        self.stored
            .as_ref()
            .filter(|_| self.is_whitened)
            .map(Array2::view)
    }

    /// Whether the features are the whitened functions of some landmarks.
    pub fn is_of_landmarks(&self) -> bool {
        self.features.is_whitened()
    }

    /// All of Z, if the basis is sparse.
    pub fn sparse(&self) -> Option<&Sparse> {
        self.sparse.as_deref()
    }

    /// The given rows of Z.
    pub fn select(&self, rows: &[usize]) -> Result<Array2<f64>, KernelError> {
        if let Some(sparse) = &self.sparse {
            return Ok(sparse.select(rows).to_dense());
        }
        if let Some(whole) = self.whole() {
            return Ok(points::select(whole, rows));
        }
        let chosen = points::select(self.x, rows);
        self.features
            .to_dense(chosen.view(), Budget::default())
            .map_err(|error| error.map_row(|row| rows[row]))
    }

    /// The product of Z with `weights`.
    pub fn times(&self, weights: &Array2<f64>) -> Array2<f64> {
        if let Some(sparse) = &self.sparse {
            return sparse.times(weights.view());
        }
        let coefficients = self.coefficients(weights);
        match &self.stored {
            Some(stored) => mercer_linalg::product(stored.view(), coefficients.view()),
            None => self
                .features
                .functions(self.x.view())
                .times(coefficients.view()),
        }
    }

    /// Computes ZᵀV in one pass over Z, where V may depend on the product of Z with `weights`.
    ///
    /// For each strip of rows, `rows_of_v(rows, values)` is given those rows of that product, and
    /// returns those rows of V, which has `columns` columns. `weights` may have no columns.
    pub fn transposed_times_mapped(
        &self,
        weights: &Array2<f64>,
        columns: usize,
        rows_of_v: impl Fn(Range<usize>, Array2<f64>) -> Array2<f64> + Sync,
    ) -> Array2<f64> {
        let (row_count, size) = self.dim();
        if let Some(sparse) = &self.sparse {
            let v = rows_of_v(0..row_count, sparse.times(weights.view()));
            let mut sum = Array2::zeros((size, columns));
            sparse.add_transposed_times(0..row_count, v.view(), sum.view_mut());
            return sum;
        }

        let coefficients = self.coefficients(weights);
        let is_narrow = size_of::<F>() < size_of::<f64>()
            && self.stored.is_none()
            && columns <= MOST_NARROW_COLUMNS;
        let groups = row_count.div_ceil(ROWS_PER_GROUP).min(MAX_GROUPS);
        let sum_over_group = |group: usize| {
            let rows = group * row_count / groups..(group + 1) * row_count / groups;
            let mut sum = Array2::zeros((columns, size));
            if is_narrow {
                self.add_row_by_row(rows, &coefficients, &rows_of_v, &mut sum);
            } else {
                self.add_by_products(rows, &coefficients, &rows_of_v, &mut sum);
            }
            sum
        };
        keep_freed_memory();
        let partial_sums: Vec<_> = (0..groups)
            .into_par_iter()
            .with_max_len(1)
            .map(sum_over_group)
            .collect();

        let mut sum = Array2::zeros((columns, size));
        for partial_sum in &partial_sums {
            sum += partial_sum;
        }
        self.as_weights(sum)
    }

    /// Adds the part of VᵀZ that some rows give, with Z in `f64`.
    fn add_by_products(
        &self,
        rows: Range<usize>,
        coefficients: &Array2<f64>,
        rows_of_v: &RowsOfV,
        sum: &mut Array2<f64>,
    ) {
        let size = self.features.size();
        let functions = self.features.functions(self.x.view());
        let height = self.strip_height();
        let mut scratch = Aligned::new(if self.stored.is_some() {
            0
        } else {
            height * size
        });
        for start in rows.clone().step_by(height) {
            let rows = start..rows.end.min(start + height);
            let mut computed;
            let strip = match &self.stored {
                Some(stored) => stored.slice(s![rows.clone(), ..]),
                None => {
                    computed = scratch.matrix(rows.len(), size);
                    functions.fill_rows(start, computed.view_mut());
                    computed.view()
                }
            };
            let mut values = Array2::zeros((rows.len(), coefficients.ncols()));
            set_product(values.view_mut(), strip, coefficients.view());
            add_product(sum.view_mut(), 1.0, rows_of_v(rows, values).t(), strip);
        }
    }

    /// Adds the part of VᵀZ that some rows give, with Z left in its own precision. For few columns, a copy
    /// in `f64` would cost more than the products.
    fn add_row_by_row(
        &self,
        rows: Range<usize>,
        coefficients: &Array2<f64>,
        rows_of_v: &RowsOfV,
        sum: &mut Array2<f64>,
    ) {
        let size = self.features.size();
        let functions = self.features.basis.tiles(self.x.view());
        let vectors: Vec<_> = coefficients
            .columns()
            .into_iter()
            .map(|column| column.to_vec())
            .collect();
        let mut scratch = Aligned::new(STRIP * size);
        for start in rows.clone().step_by(STRIP) {
            let rows = start..rows.end.min(start + STRIP);
            let mut strip = scratch.matrix(rows.len(), size);
            functions.fill_rows(start, strip.view_mut());
            let strip: Vec<_> = strip
                .as_slice()
                .expect("standard layout")
                .chunks(size)
                .collect();

            let value_at =
                |(row, column): (usize, usize)| simd::widened_dot(strip[row], &vectors[column]);
            let v = rows_of_v(
                rows,
                Array2::from_shape_fn((strip.len(), vectors.len()), value_at),
            );
            for (sum, amounts) in sum.rows_mut().into_iter().zip(v.columns()) {
                let sum = sum.into_slice().expect("standard layout");
                simd::add_multiples(sum, amounts.iter().copied().zip(strip.iter().copied()));
            }
        }
    }

    /// The product of the transpose of Z, with every entry squared, with `v`.
    pub fn squares_transposed_times(&self, v: &Array2<f64>) -> Result<Array2<f64>, KernelError> {
        let (row_count, size) = self.dim();
        let mut sums = Array2::zeros((size, v.ncols()));
        if let Some(sparse) = &self.sparse {
            for row in 0..row_count {
                for (feature, value) in sparse.row(row) {
                    sums.row_mut(feature).scaled_add(value * value, &v.row(row));
                }
            }
            return Ok(sums);
        }
        let all_rows: Vec<_> = (0..row_count).collect();
        for (rows, v) in all_rows
            .chunks(STRIP)
            .zip(v.axis_chunks_iter(Axis(0), STRIP))
        {
            add_product(sums.view_mut(), 1.0, self.select(rows)?.pow2().t(), v);
        }
        Ok(sums)
    }

    /// The product of Zᵀ with `v`.
    pub fn transposed_times(&self, v: &Array2<f64>) -> Array2<f64> {
        self.transposed_times_mapped(
            &Array2::zeros((self.features.size(), 0)),
            v.ncols(),
            |rows, _| v.slice(s![rows, ..]).to_owned(),
        )
    }

    /// The product of the given rows of Z with `weights`.
    pub fn times_at(&self, rows: &[usize], weights: &Array2<f64>) -> Array2<f64> {
        if let Some(sparse) = &self.sparse {
            return sparse.select(rows).times(weights.view());
        }
        let coefficients = self.coefficients(weights);
        let height = self.strip_height();
        let mut values = Array2::zeros((rows.len(), weights.ncols()));
        let strips = values.axis_chunks_iter_mut(Axis(0), height).into_par_iter();
        strips.zip(rows.par_chunks(height)).for_each(|(out, rows)| {
            set_product(out, self.strip_at(rows).view(), coefficients.view());
        });
        values
    }

    /// The product of the transpose of the given rows of Z with `v`.
    pub fn transposed_times_at(&self, rows: &[usize], v: &Array2<f64>) -> Array2<f64> {
        if let Some(sparse) = &self.sparse {
            let mut sum = Array2::zeros((self.features.size(), v.ncols()));
            sparse.add_transposed_times(rows.iter().copied(), v.view(), sum.view_mut());
            return sum;
        }
        let height = self.strip_height();
        let mut sum = Array2::zeros((v.ncols(), self.features.size()));
        for (rows, v) in rows.chunks(height).zip(v.axis_chunks_iter(Axis(0), height)) {
            add_product(sum.view_mut(), 1.0, v.t(), self.strip_at(rows).view());
        }
        self.as_weights(sum)
    }

    /// The given rows of whatever the strips hold.
    fn strip_at(&self, rows: &[usize]) -> Array2<f64> {
        if let Some(stored) = &self.stored {
            return points::select(stored.view(), rows);
        }
        let chosen = points::select(self.x, rows);
        let mut strip = Array2::zeros((rows.len(), self.features.size()));
        self.features
            .functions(chosen.view())
            .fill_rows(0, strip.view_mut());
        strip
    }

    /// Turns sums of the strips' rows, with a row for each sum, into a column of weights for each.
    fn as_weights(&self, mut sums: Array2<f64>) -> Array2<f64> {
        if !self.is_whitened {
            self.features.whiten(sums.view_mut());
        }
        sums.t().as_standard_layout().into_owned()
    }

    /// The number of rows that are multiplied at a time.
    fn strip_height(&self) -> usize {
        if self.stored.is_none() {
            return STRIP;
        }
        let row_bytes = size_of::<f64>() * self.features.size().max(1);
        (STORED_STRIP_BYTES / row_bytes).clamp(8, 1024)
    }

    /// The weights on the features, as coefficients of whatever the strips hold.
    fn coefficients(&self, weights: &Array2<f64>) -> Array2<f64> {
        if self.is_whitened || weights.is_empty() {
            weights.clone()
        } else {
            self.features.coefficients(weights.clone())
        }
    }
}
