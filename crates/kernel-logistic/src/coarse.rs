//! The coarse subspace, on which Newton's equations are solved outright.

use mercer_estimator::budget::matrix_bytes;
use mercer_estimator::{FunctionSpace, GramSubset};
use mercer_kernels::{
    Budget, FeatureRows, FeatureUse, GramOperator, KernelError, Linear, PivotFeatures, Real,
    RecomputedGram, points,
};
use mercer_linalg::orthonormalise_rows;
use ndarray::{Array2, Axis, CowArray, Ix2};

/// The dimension of the subspace, if the budget allows it.
const MOST_RANK: usize = 320;
/// The pivots are chosen from a random pool of this many sites for each.
const POOL_PER_PIVOT: usize = 4;
/// Features are graded if the squares of the largest tenth are this many times those of the smallest.
const GRADED_RATIO: f64 = 1e5;

/// Orthonormal functions that span the directions of most curvature, with a column for each.
pub(crate) struct Coarse<'a> {
    pub(crate) coefficients: Array2<f64>,
    /// The [images](FunctionSpace::image) of the coefficients.
    pub(crate) images: Array2<f64>,
    /// The values of the functions at the sites.
    pub(crate) values: CowArray<'a, f64, Ix2>,
    /// Whether the subspace is empty because the features are better scaled one by one.
    pub(crate) is_diagonal: bool,
}

impl<'a> Coarse<'a> {
    /// How to store so many features. If they are few, they are the subspace's own values.
    pub(crate) fn use_of_features(count: usize) -> FeatureUse {
        if count <= MOST_RANK {
            FeatureUse::Rows
        } else {
            FeatureUse::Products
        }
    }

    /// The span of the kernel at some pivots or, with few features, of all the features. It leaves
    /// room in the budget to factorise a Hessian for each of so many `margins`.
    pub(crate) fn new<F: Real>(
        space: &'a FunctionSpace<F>,
        margins: usize,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        let rank = affordable_rank(space.sites().max(space.dimension()), margins, budget);
        let pool = points::sample(space.sites(), POOL_PER_PIVOT * rank, 0);
        match space {
            FunctionSpace::Dual(gram) => Self::of_gram(&**gram, &pool, rank, budget),
            FunctionSpace::Primal(rows) => Self::of_features(rows, &pool, rank, budget),
        }
    }

    pub(crate) fn rank(&self) -> usize {
        self.values.ncols()
    }

    fn of_gram<F: Real>(
        gram: &dyn GramOperator<F>,
        pool: &[usize],
        rank: usize,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        let pivots = choose_pivots(gram, pool, rank, budget)?;
        let features = PivotFeatures::new(gram, &pivots, budget)?;
        let at_pivots = features.coefficients(Array2::eye(pivots.len()));
        let mut coefficients = Array2::zeros((gram.order(), pivots.len()));
        for (&pivot, row) in pivots.iter().zip(at_pivots.rows()) {
            coefficients.row_mut(pivot).assign(&row);
        }
        Ok(Self {
            coefficients,
            images: features.values.clone(),
            values: features.values.into(),
            is_diagonal: false,
        })
    }

    fn of_features<F: Real>(
        rows: &'a FeatureRows<F>,
        pool: &[usize],
        rank: usize,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        let (sites, features) = rows.dim();
        if features > rank
            && (rows.sparse().is_some()
                || (!rows.is_of_landmarks() && are_graded(&rows.select(pool)?)))
        {
            return Ok(Self {
                coefficients: Array2::zeros((features, 0)),
                images: Array2::zeros((features, 0)),
                values: Array2::zeros((sites, 0)).into(),
                is_diagonal: true,
            });
        }
        let coefficients = if features <= rank {
            Array2::eye(features)
        } else {
            let candidates = rows.select(pool)?;
            let kernel = Linear::new();
            let gram = RecomputedGram::new(&kernel, candidates.view());
            let all: Vec<_> = (0..pool.len()).collect();
            let pivots = choose_pivots(&gram, &all, rank, budget)
                .map_err(|error| error.map_row(|row| pool[row]))?;
            let mut chosen = points::select(candidates.view(), &pivots);
            orthonormalise_rows(chosen.view_mut());
            chosen.t().as_standard_layout().into_owned()
        };
        Ok(Self {
            values: match rows.whole() {
                Some(whole) if features <= rank => whole.into(),
                _ => rows.times(&coefficients).into(),
            },
            images: coefficients.clone(),
            coefficients,
            is_diagonal: false,
        })
    }
}

/// Whether the columns differ far more in size than a subspace of a few of them could even out.
fn are_graded(sample: &Array2<f64>) -> bool {
    let mut squares = sample.pow2().sum_axis(Axis(0)).to_vec();
    squares.retain(|&square| square > 0.0);
    squares.sort_by(f64::total_cmp);
    let tenth = squares.len() / 10;
    tenth > 0 && squares[squares.len() - tenth] > GRADED_RATIO * squares[tenth]
}

/// The greatest rank at which the subspace, whose functions have so many values or coefficients,
/// and the Hessians' factors each take at most a quarter of the budget.
fn affordable_rank(length: usize, margins: usize, budget: Budget) -> usize {
    // Building the subspace takes up to four matrices with a column for each function.
    let needed = |rank: usize| {
        let subspace = matrix_bytes::<f64>(length, 4 * rank);
        let factors = matrix_bytes::<f64>(margins * rank, rank);
        subspace.max(factors).saturating_mul(4)
    };
    if budget.allow(needed(MOST_RANK)).is_ok() {
        return MOST_RANK;
    }
    let limit = budget.limit();
    (1..MOST_RANK)
        .rfind(|&rank| needed(rank) <= limit)
        .unwrap_or(1)
}

/// Up to `rank` members of the pool, far enough apart that the functions at them can be made
/// orthonormal accurately.
fn choose_pivots<F: Real>(
    gram: &dyn GramOperator<F>,
    pool: &[usize],
    rank: usize,
    budget: Budget,
) -> Result<Vec<usize>, KernelError> {
    let cutoff = F::epsilon().widen().powf(0.4);
    let in_pool = GramSubset::new(gram, pool);
    let factor = in_pool.factorise(rank, cutoff, budget)?;
    Ok(factor.pivots().iter().map(|&k| pool[k]).collect())
}
