//! The leading eigenfunctions of the covariance in feature space.

use mercer_estimator::{EstimatorError, FunctionSpace, Options};
use mercer_kernels::Real;
use mercer_linalg::{Davidson, Eigen, bordered_square, product};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

/// The relative residual of the last component. The error of its variance is the square of this.
const TOLERANCE: f64 = 1e-6;
/// Scores this close in size could be put in either order by rounding.
const NEARLY_ALL: f64 = 0.9999;
/// Up to so many features, one pass for their covariance is cheaper than iterating on the rows.
const FEW_FEATURES: usize = 400;

/// The principal components, with a column of coefficients for each.
pub(crate) struct Components {
    pub(crate) coefficients: Array2<f64>,
    pub(crate) intercept: Array1<f64>,
    pub(crate) variances: Array1<f64>,
    /// The variance in all directions of feature space.
    pub(crate) total_variance: f64,
}

impl Components {
    /// Finds `count` components of sites that have these `shares` of the weight.
    pub(crate) fn find<F: Real>(
        space: &FunctionSpace<F>,
        shares: &Array1<f64>,
        count: usize,
        options: &Options,
    ) -> Result<Self, EstimatorError> {
        let covariance = Covariance::new(space, shares.view());
        let mean_image = space.image(&covariance.mean);
        let second_moment = match &covariance.products {
            Some(products) => products.diag().sum(),
            None => shares.dot(&space.diagonal(options.budget)?),
        };
        let squared_mean = (&covariance.mean * &mean_image).sum();

        let noise = second_moment * covariance.rounding();
        let solver = Davidson {
            operator: &|vectors| covariance.times(vectors),
            preconditioner: None,
            tolerance: TOLERANCE,
            noise: 4.0 * noise,
        };
        let none_known = Array2::zeros((space.dimension(), 0));
        let watch = |done, _| options.observer.report("fitting", done, None);
        let Eigen { values, vectors } =
            solver.solve(count, none_known.view(), options.budget, &watch)?;

        // Components past the rank are left at 0.
        let rank = values.iter().take_while(|&&value| value > noise).count();
        let values = values.slice(s![..rank]);
        let vectors = vectors.slice(s![.., ..rank]).to_owned();
        let signs = covariance.signs(&vectors);
        let functions = covariance.unit_functions(vectors, values) * signs;

        let mut coefficients = options.budget.zeros(space.dimension(), count)?;
        coefficients.slice_mut(s![.., ..rank]).assign(&functions);
        let mut variances = Array1::zeros(count);
        variances.slice_mut(s![..rank]).assign(&values);
        Ok(Self {
            intercept: -mean_image.column(0).dot(&coefficients),
            coefficients,
            variances,
            total_variance: (second_moment - squared_mean).max(0.0),
        })
    }
}

/// A symmetric matrix whose eigenvalues are the variances. In the primal form it is the covariance
/// of the features. In the dual it is the centred Gram matrix, scaled on both sides by √share.
struct Covariance<'a, 'b, F: Real> {
    space: &'a FunctionSpace<'b, F>,
    shares: ArrayView1<'a, f64>,
    /// The square root of each share, as one column.
    roots: Array2<f64>,
    /// The coefficients of the mean in feature space, as one column.
    mean: Array2<f64>,
    /// The mean product of each two features, if they are few enough to sum that once.
    products: Option<Array2<f64>>,
}

impl<'a, 'b, F: Real> Covariance<'a, 'b, F> {
    fn new(space: &'a FunctionSpace<'b, F>, shares: ArrayView1<'a, f64>) -> Self {
        let column = shares.insert_axis(Axis(1));
        let size = space.dimension();
        let moments = match space {
            FunctionSpace::Primal(rows) if size <= FEW_FEATURES => {
                rows.whole().map(|whole| bordered_square(whole, shares))
            }
            _ => None,
        };
        Self {
            space,
            shares,
            roots: column.sqrt(),
            mean: match &moments {
                Some(moments) => moments.slice(s![..size, size..]).to_owned(),
                None => space.combine(&column.to_owned()),
            },
            products: moments.map(|moments| moments.slice_move(s![..size, ..size])),
        }
    }

    fn times(&self, vectors: &Array2<f64>) -> Array2<f64> {
        match self.space {
            FunctionSpace::Dual(_) => {
                let values = self.space.image(&self.centred_combination(vectors));
                (&values - self.shares.dot(&values)) * &self.roots
            }
            FunctionSpace::Primal(_) => {
                let at_mean = self.mean.column(0).dot(vectors);
                if let Some(products) = &self.products {
                    return product(products.view(), vectors.view()) - &self.mean * &at_mean;
                }
                let shares = self.share_column();
                self.space.combine_mapped(vectors, |sites, values| {
                    (values - &at_mean) * shares.slice(s![sites, ..])
                })
            }
        }
    }

    /// The share of the mean k(x, x) under which an eigenvalue is only rounding.
    fn rounding(&self) -> f64 {
        let epsilon = F::epsilon().widen();
        match self.space {
            FunctionSpace::Dual(_) => 8.0 * epsilon,
            // The products are in `f64`, and the features' own rounding enters squared.
            FunctionSpace::Primal(_) => 64.0 * f64::EPSILON + 64.0 * epsilon * epsilon,
        }
    }

    /// For each of these eigenvectors, the sign of its most extreme score.
    fn signs(&self, vectors: &Array2<f64>) -> Array1<f64> {
        match self.space {
            FunctionSpace::Dual(_) => {
                signs_of_extremes(&(vectors / &self.roots), &Array1::zeros(vectors.ncols()))
            }
            FunctionSpace::Primal(_) => signs_of_extremes(
                &self.space.values(vectors),
                &self.mean.column(0).dot(vectors),
            ),
        }
    }

    /// The coefficients of the functions of norm 1 that these eigenpairs stand for.
    fn unit_functions(&self, vectors: Array2<f64>, values: ArrayView1<f64>) -> Array2<f64> {
        match self.space {
            FunctionSpace::Dual(_) => self.centred_combination(&vectors) / values.sqrt(),
            FunctionSpace::Primal(_) => vectors,
        }
    }

    /// The dual coefficients of Σᵢ vᵢ √shareᵢ (k(·, xᵢ) - mean), for each column v of `vectors`.
    fn centred_combination(&self, vectors: &Array2<f64>) -> Array2<f64> {
        let scaled = vectors * &self.roots;
        &scaled - &self.share_column() * &scaled.sum_axis(Axis(0))
    }

    fn share_column(&self) -> ArrayView2<'a, f64> {
        self.shares.insert_axis(Axis(1))
    }
}

/// For each column, the side of its centre that its furthest value is on, or the first of several that nearly tie.
#[inline]
fn signs_of_extremes(values: &Array2<f64>, centres: &Array1<f64>) -> Array1<f64> {
    let values = values.as_standard_layout();
    let entries = values.as_slice().expect("standard layout");
    let mut least = centres.to_vec();
    let mut greatest = centres.to_vec();
    for row in entries.chunks_exact(centres.len().max(1)) {
        for ((least, greatest), &value) in least.iter_mut().zip(&mut greatest).zip(row) {
            *least = least.min(value);
            *greatest = greatest.max(value);
        }
    }

    let sign_of = |column: usize| {
        let centre = centres[column];
        let below = centre - least[column];
        let above = greatest[column] - centre;
        let far = NEARLY_ALL * below.max(above);
        if below.min(above) < far {
            return (above - below).signum();
        }
        let mut scores = values
            .column(column)
            .into_iter()
            .map(|value| value - centre);
        scores
            .find(|score| score.abs() >= far)
            .map_or(1.0, f64::signum)
    };
    (0..centres.len()).map(sign_of).collect()
}
