//! Kernels that first apply a linear map to their input.

use mercer_core::CoreError;
use mercer_core::dataset::{check_finite, check_width};
use mercer_linalg::{Real, simd};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, CowArray, Ix2};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::kernel::{Kernel, forward};
use crate::parameters::check_positive;
use crate::prepared::Prepared;

/// A kernel applied after a linear map of its input, from the methods of
/// [`Algebra`](crate::Algebra).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mapped<K> {
    /// The kernel that is applied to the mapped rows.
    pub kernel: K,
    /// The map that is applied to each row first.
    pub map: InputMap,
}

/// A linear map of the rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum InputMap {
    /// Divides each column by its length scale.
    LengthScales(Vec<f64>),
    /// Multiplies each row by this matrix on the right.
    Matrix(Array2<f64>),
    /// Keeps these columns.
    Columns(Vec<usize>),
}

impl InputMap {
    /// Applies the map to each row.
    ///
    /// # Panics
    ///
    /// It panics if the rows lack the columns that the map takes.
    pub fn apply<F: Real>(&self, points: ArrayView2<F>) -> Array2<F> {
        match self {
            Self::LengthScales(scales) => {
                let scales: Array1<F> = scales.iter().map(|&scale| F::cast(scale)).collect();
                &points / &scales
            }
            Self::Matrix(matrix) => simd::product_by_rows(points, matrix.mapv(F::cast).view()),
            Self::Columns(columns) => {
                Array2::from_shape_fn((points.nrows(), columns.len()), |(i, j)| {
                    points[[i, columns[j]]]
                })
            }
        }
    }

    /// The transposed map, which takes rows such as gradients back to the data's `columns`.
    #[doc(hidden)]
    pub fn apply_transposed<F: Real>(&self, rows: ArrayView2<F>, columns: usize) -> Array2<F> {
        match self {
            Self::LengthScales(_) => self.apply(rows),
            Self::Matrix(matrix) => simd::product_by_rows(rows, matrix.mapv(F::cast).t()),
            Self::Columns(chosen) => {
                let mut spread = Array2::zeros((rows.nrows(), columns));
                for (&column, values) in chosen.iter().zip(rows.columns()) {
                    spread.column_mut(column).scaled_add(F::one(), &values);
                }
                spread
            }
        }
    }

    /// Refuses length scales that are not positive, and a matrix that is not finite.
    pub(crate) fn check<F: Real>(&self) -> Result<(), KernelError> {
        match self {
            Self::LengthScales(scales) => {
                for &scale in scales {
                    check_positive::<F>("a length scale", scale, scale)?;
                }
            }
            Self::Matrix(matrix) => check_finite("linear map", matrix.mapv(F::cast).view())?,
            Self::Columns(_) => {}
        }
        Ok(())
    }

    /// Refuses points that lack the columns that the map takes.
    fn check_columns<F>(&self, points: ArrayView2<F>) -> Result<(), KernelError> {
        match self {
            Self::LengthScales(scales) => check_width(points, Some(scales.len()))?,
            Self::Matrix(matrix) => check_width(points, Some(matrix.nrows()))?,
            Self::Columns(chosen) => {
                let columns = points.ncols();
                if let Some(&column) = chosen.iter().find(|&&column| column >= columns) {
                    return Err(KernelError::NoSuchColumn { column, columns });
                }
            }
        }
        Ok(())
    }

    /// Makes an error about a chosen column name that column as the data numbers it.
    fn renumber_column(&self, mut error: KernelError) -> KernelError {
        if let Self::Columns(chosen) = self
            && let KernelError::Core(CoreError::Domain { column, .. }) = &mut error
        {
            *column = chosen[*column];
        }
        error
    }
}

impl<F: Real, K: Kernel<F>> Kernel<F> for Mapped<K> {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        let both = self.map.apply(ndarray::stack![Axis(0), x, y].view());
        self.kernel.eval(both.row(0), both.row(1))
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        let x = self.map.apply(x);
        let y = self.map.apply(y);
        self.kernel.block(x.view(), y.view(), out);
    }

    fn prepare(&self, points: ArrayView2<F>) -> Prepared<F> {
        let image = self.map.apply(points);
        self.kernel.prepare(image.view()).of_image(image)
    }

    fn check(&self) -> Result<(), KernelError> {
        self.map.check::<F>()?;
        self.kernel.check()
    }

    fn check_points(&self, points: ArrayView2<F>) -> Result<(), KernelError> {
        self.map.check_columns(points)?;
        let image = self.map.apply(points);
        check_width(image.view(), None)?;
        check_finite("mapped records", image.view())?;
        self.kernel
            .check_points(image.view())
            .map_err(|error| self.map.renumber_column(error))
    }

    fn coordinates<'a>(&self, points: ArrayView2<'a, F>) -> CowArray<'a, F, Ix2> {
        let image = self.map.apply(points);
        self.kernel.coordinates(image.view()).into_owned().into()
    }

    forward!(self => self.kernel; prepared_block, is_psd, metric, bandwidth);

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        Some(Self {
            kernel: self.kernel.with_bandwidth(sigma)?,
            map: self.map.clone(),
        })
    }

    fn centred_on(&self, points: ArrayView2<F>) -> Option<Self> {
        Some(Self {
            kernel: self.kernel.centred_on(self.map.apply(points).view())?,
            map: self.map.clone(),
        })
    }
}
