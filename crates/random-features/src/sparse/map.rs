//! The map from sparse rows to dense features, and its parameters.

use std::sync::{Arc, OnceLock};

use mercer_core::dataset::check_outputs;
use mercer_core::{CoreError, Persist};
use mercer_kernels::{Budget, KernelError, Real, points};
use ndarray::{Array2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sprs::CsMatView;

use super::fourier::HashedFourier;
use super::kernel::SparseKernel;
use super::landmarks::{Landmarks, Row, median_distance};

const MOST_FEATURES: usize = 100_000;
/// The rows between which the median distance is measured.
const MEDIAN_ROWS: usize = 400;
/// The rows that one task maps.
const STRIP: usize = 192;

/// The parameters of a [`SparseFeatureMap`].
///
/// Any estimator with the linear kernel on its features approximates that estimator with the kernel on the rows.
///
/// ```
/// use mercer_random_features::{SparseFeatures, SparseKernel};
/// use sprs::CsMat;
///
/// let rows = CsMat::new((2, 1_000_000), vec![0, 2, 3], vec![7, 900_000, 7], vec![3.0_f64, 4.0, 1.0]);
/// let map = SparseFeatures::nystroem(SparseKernel::Cosine, 100).fit(rows.view())?;
/// let features = map.transform(rows.view())?;
/// assert!((features.row(0).dot(&features.row(1)) - 0.6).abs() < 1e-6);
/// # Ok::<(), mercer_kernels::KernelError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SparseFeatures {
    kernel: SparseKernel,
    method: Method,
    count: usize,
    seed: u64,
    budget: Budget,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Method {
    Nystroem,
    Fourier,
}

impl SparseFeatures {
    /// The kernel at so many `landmarks`, drawn uniformly from the rows, or at all the rows if there are fewer.
    pub fn nystroem(kernel: SparseKernel, landmarks: usize) -> Self {
        Self {
            kernel,
            method: Method::Nystroem,
            count: landmarks,
            seed: 0,
            budget: Budget::default(),
        }
    }

    /// So many random Fourier `features`, rounded up to an even number. The kernel must be RBF.
    pub fn fourier(kernel: SparseKernel, features: usize) -> Self {
        Self {
            method: Method::Fourier,
            ..Self::nystroem(kernel, features)
        }
    }

    /// Sets the seed of the landmarks or the frequencies. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the most memory that the landmarks' matrix, or the features of some rows, may take.
    pub fn memory(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// Chooses the features for these training rows.
    pub fn fit<F: Real>(&self, rows: CsMatView<F>) -> Result<SparseFeatureMap, KernelError> {
        self.kernel.check()?;
        CoreError::require(
            (1..=MOST_FEATURES).contains(&self.count),
            "the number of features",
            self.count as f64,
            "from 1 to 100,000",
        )?;
        if rows.is_csc() {
            return self.fit(rows.to_csr().view());
        }
        check_entries(&rows)?;
        if rows.rows() == 0 {
            return Err(CoreError::NoRows.into());
        }

        let sample = |count| {
            points::sample(rows.rows(), count, self.seed)
                .into_iter()
                .map(|row| row_of(&rows, row))
                .collect::<Vec<_>>()
        };
        let kernel = match self.kernel {
            SparseKernel::Rbf { sigma: None } => SparseKernel::Rbf {
                sigma: Some(median_distance(&sample(MEDIAN_ROWS))),
            },
            given => given,
        };
        kernel.check()?;
        let recipe = match self.method {
            Method::Nystroem => Recipe::Landmarks(sample(self.count)),
            Method::Fourier => Recipe::Fourier {
                frequencies: self.count.div_ceil(2),
                seed: self.seed,
            },
        };
        let map = SparseFeatureMap {
            kernel,
            columns: rows.cols(),
            recipe,
            budget: self.budget,
            prepared: OnceLock::new(),
        };
        map.prepared()?;
        Ok(map)
    }
}

/// A fitted map from sparse rows to dense features, whose inner products approximate a [`SparseKernel`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SparseFeatureMap {
    kernel: SparseKernel,
    columns: usize,
    recipe: Recipe,
    #[serde(skip)]
    budget: Budget,
    #[serde(skip)]
    prepared: OnceLock<Arc<Prepared>>,
}

/// What is saved of the features.
#[derive(Debug, Clone, Serialize, Deserialize)]
enum Recipe {
    Landmarks(Vec<Row>),
    Fourier { frequencies: usize, seed: u64 },
}

#[derive(Debug)]
enum Prepared {
    Landmarks(Landmarks),
    Fourier(HashedFourier),
}

impl SparseFeatureMap {
    /// The kernel, with its bandwidth if that was left open.
    pub fn kernel(&self) -> SparseKernel {
        self.kernel
    }

    /// The number of features.
    pub fn size(&self) -> usize {
        match &self.recipe {
            Recipe::Landmarks(rows) => rows.len(),
            Recipe::Fourier { frequencies, .. } => frequencies.saturating_mul(2),
        }
    }

    /// The features of each row. The rows must have as many columns as the training rows.
    pub fn transform<F: Real>(&self, rows: CsMatView<F>) -> Result<Array2<F>, KernelError> {
        if rows.cols() != self.columns {
            return Err(CoreError::Width {
                expected: self.columns,
                found: rows.cols(),
            }
            .into());
        }
        self.transform_any_width(rows)
    }

    /// The features of rows with any number of columns, as those of a LIBSVM file have. A column that training did not
    /// have is one in which every training row was 0.
    pub fn transform_any_width<F: Real>(
        &self,
        rows: CsMatView<F>,
    ) -> Result<Array2<F>, KernelError> {
        if rows.is_csc() {
            return self.transform_any_width(rows.to_csr().view());
        }
        check_entries(&rows)?;
        let prepared = self.prepared()?;
        let mut features = self.budget.zeros(rows.rows(), self.size())?;
        features
            .axis_chunks_iter_mut(Axis(0), STRIP)
            .into_par_iter()
            .enumerate()
            .for_each(|(number, mut out)| {
                let strip: Vec<_> = (0..out.nrows())
                    .map(|row| row_of(&rows, number * STRIP + row))
                    .collect();
                let mut values = Array2::zeros(out.dim());
                match prepared {
                    Prepared::Landmarks(landmarks) => landmarks.fill(&strip, values.view_mut()),
                    Prepared::Fourier(fourier) => fourier.fill(&strip, values.view_mut()),
                }
                out.zip_mut_with(&values, |out, &value| *out = F::cast(value));
            });
        check_outputs(features.view())?;
        Ok(features)
    }

    fn prepared(&self) -> Result<&Prepared, KernelError> {
        if let Some(prepared) = self.prepared.get() {
            return Ok(prepared);
        }
        self.validate()?;
        let prepared = match (&self.recipe, self.kernel) {
            (Recipe::Landmarks(rows), kernel) => {
                Prepared::Landmarks(Landmarks::new(kernel, rows, self.budget)?)
            }
            (&Recipe::Fourier { frequencies, seed }, SparseKernel::Rbf { sigma: Some(sigma) }) => {
                Prepared::Fourier(HashedFourier::new(sigma, frequencies, seed))
            }
            _ => {
                return Err(CoreError::Unsuited(
                    "of the kernels on sparse rows, only RBF has Fourier features; use Nystroem",
                )
                .into());
            }
        };
        // Not computed inside `get_or_init`: the work is parallel, and a stolen task could come back here.
        Ok(self.prepared.get_or_init(|| Arc::new(prepared)))
    }
}

impl Persist for SparseFeatureMap {
    fn validate(&self) -> Result<(), CoreError> {
        let are_finite = match &self.recipe {
            Recipe::Landmarks(rows) => rows.iter().flatten().all(|(_, value)| value.is_finite()),
            Recipe::Fourier { .. } => true,
        };
        let has_kernel =
            self.kernel.check().is_ok() && self.kernel != SparseKernel::Rbf { sigma: None };
        if !are_finite || !has_kernel || !(1..=MOST_FEATURES).contains(&self.size()) {
            return Err(CoreError::Damaged(
                "its features of sparse rows are out of range",
            ));
        }
        Ok(())
    }
}

fn row_of<F: Real>(rows: &CsMatView<F>, row: usize) -> Row {
    let entries = rows.outer_view(row).expect("the row is in range");
    entries
        .iter()
        .map(|(column, value)| (column, value.widen()))
        .collect()
}

fn check_entries<F: Real>(rows: &CsMatView<F>) -> Result<(), CoreError> {
    match rows.iter().find(|(value, _)| !value.is_finite()) {
        Some((value, (row, column))) => Err(CoreError::NotFinite {
            array: "records",
            row,
            column,
            value: value.widen(),
        }),
        None => Ok(()),
    }
}
