//! The choice of landmarks for the Nyström approximation.

use mercer_core::CoreError;
use mercer_core::dataset::check_finite;
use mercer_kernels::{
    Basis, Budget, GramOperator, Kernel, KernelError, Landmarks, LinalgError, Real, RecomputedGram,
    points, tiles,
};
use mercer_linalg::{LowRank, unwatched};
use ndarray::{Array2, ArrayBase, ArrayView2, Data, Ix2};

/// Pivoting chooses each landmark from among this many rows.
const POOL_PER_LANDMARK: usize = 10;
/// More uniform landmarks than this are all kept, unless their rank is under one in so many of them.
const MOST_TO_THIN: usize = 4000;
const LANDMARKS_PER_TRIAL_PIVOT: usize = 5;
/// A kernel of unknown definiteness is tested on at least this many rows.
const MIN_TESTED_ROWS: usize = 500;
/// The rounding that this test allows on the diagonal, in units of ε for each row.
const SLACK_PER_ROW: f64 = 10.0;

/// The Nyström approximation: the kernel projected onto the span of k(·, zⱼ) at landmarks zⱼ.
///
/// It takes any positive semidefinite kernel, never exceeds it, and is exact on the landmarks.
/// Landmarks that the others already explain are dropped, and [`Landmarks::rank`] says how many
/// are left. Finding them is dear, so of over 4,000 uniform landmarks either most are dropped or
/// none, unless a [`cutoff`](Self::cutoff) is set.
///
/// Source: Williams and Seeger (2001), *Using the Nyström Method to Speed Up Kernel Machines*.
#[derive(Debug, Clone, PartialEq)]
pub struct Nystroem {
    choice: Choice,
    cutoff: Option<f64>,
    seed: u64,
}

#[derive(Debug, Clone, PartialEq)]
enum Choice {
    Uniform(usize),
    Pivoted(usize),
    Given(Array2<f64>),
}

impl Nystroem {
    /// Takes so many distinct training rows as landmarks, drawn uniformly, or all if there are
    /// fewer.
    pub fn new(landmarks: usize) -> Self {
        Self::choosing(Choice::Uniform(landmarks))
    }

    /// Chooses so many landmarks by randomly pivoted Cholesky, which favours rows that the others
    /// do not explain and so finds small clusters. It looks at ten rows for each landmark, or as
    /// many as memory allows.
    ///
    /// Source: Chen, Epperly, Tropp and Webber (2022), *Randomly Pivoted Cholesky: Practical
    /// Approximation of a Kernel Matrix with Few Entry Evaluations*.
    pub fn pivoted(landmarks: usize) -> Self {
        Self::choosing(Choice::Pivoted(landmarks))
    }

    /// Takes the rows of this matrix as the landmarks. They need not be training rows.
    pub fn at<F: Real>(landmarks: &ArrayBase<impl Data<Elem = F>, Ix2>) -> Self {
        Self::choosing(Choice::Given(landmarks.mapv(F::widen)))
    }

    /// Sets when a landmark z is dropped: when the others explain all but this share of k(z, z).
    /// The default, and the least that has any effect, is 100ε, which is the size of rounding.
    pub fn cutoff(self, cutoff: f64) -> Self {
        Self {
            cutoff: Some(cutoff),
            ..self
        }
    }

    /// Sets the seed from which the landmarks are drawn. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    fn choosing(choice: Choice) -> Self {
        Self {
            choice,
            cutoff: None,
            seed: 0,
        }
    }

    /// The most landmarks that are wanted.
    fn count(&self) -> usize {
        match &self.choice {
            Choice::Uniform(count) | Choice::Pivoted(count) => *count,
            Choice::Given(landmarks) => landmarks.nrows(),
        }
    }

    /// The rows from which pivoting chooses the landmarks.
    fn pool<F: Real>(&self, x: ArrayView2<F>, budget: Budget) -> Array2<F> {
        match &self.choice {
            Choice::Uniform(count) => self.sample(x, *count),
            Choice::Pivoted(count) => {
                let bytes_per_row = (*count).clamp(1, x.nrows()) * size_of::<F>();
                let affordable = budget.limit() / bytes_per_row as u64;
                let wanted = count.saturating_mul(POOL_PER_LANDMARK) as u64;
                let rows = wanted.min(affordable) as usize;
                self.sample(x, rows.max(*count))
            }
            Choice::Given(landmarks) => landmarks.mapv(F::cast),
        }
    }

    fn sample<F: Real>(&self, x: ArrayView2<F>, rows: usize) -> Array2<F> {
        points::select(x, &points::sample(x.nrows(), rows, self.seed))
    }

    /// The rows of the `pool` that a pivoted Cholesky factorisation takes, in its order.
    fn pivots<F: Real>(
        &self,
        kernel: &impl Kernel<F>,
        pool: ArrayView2<F>,
        most: usize,
        budget: Budget,
    ) -> Result<Vec<usize>, KernelError> {
        let cutoff = self.cutoff.unwrap_or(0.0).max(LowRank::<F>::rounding());
        let gram = RecomputedGram::new(kernel, pool.view());
        let mut factor = gram
            .low_rank(None, most, budget)?
            .cutoff(cutoff)
            .seed(self.seed);
        while factor.grow()? {}
        Ok(factor.pivots().to_vec())
    }
}

impl<F: Real, K: Kernel<F> + Clone> Basis<F, K> for Nystroem {
    type Fitted = Landmarks<F, K>;

    fn centred_kernel(&self, kernel: &K, points: ArrayView2<F>) -> Option<K> {
        kernel.centred_on(points)
    }

    fn fit(
        &self,
        kernel: &K,
        x: ArrayView2<F>,
        budget: Budget,
    ) -> Result<Self::Fitted, KernelError> {
        points::require_some(x)?;
        let cutoff = self.cutoff.unwrap_or(0.0);
        CoreError::require(
            (0.0..1.0).contains(&cutoff),
            "cutoff",
            cutoff,
            "at least 0 and below 1",
        )?;
        let count = self.count();
        CoreError::require(
            count > 0,
            "the number of landmarks",
            count as f64,
            "at least 1",
        )?;

        let pool = self.pool(x, budget);
        check_finite("landmarks", pool.view())?;
        points::check_for(kernel, pool.view(), Some(x.ncols()))?;
        match kernel.is_psd() {
            Some(true) => {}
            Some(false) => return Err(KernelError::NotPsd),
            None => {
                let tested = self.sample(x, count.max(MIN_TESTED_ROWS));
                test_psd(kernel, tested.view(), budget)?;
            }
        }

        let may_keep_all = matches!(self.choice, Choice::Uniform(_))
            && self.cutoff.is_none()
            && pool.nrows() > MOST_TO_THIN;
        let most = if may_keep_all {
            pool.nrows() / LANDMARKS_PER_TRIAL_PIVOT
        } else {
            count
        };
        let pivots = self.pivots(kernel, pool.view(), most, budget)?;
        if may_keep_all && pivots.len() == most {
            return Landmarks::at_sample(kernel, pool, budget);
        }
        Landmarks::at_pivots(kernel, pool.view(), &pivots, budget)
    }
}

/// Refuses a kernel whose Gram matrix on `x` is indefinite. Pivoting would step around the negative
/// directions, and be silently wrong in them.
fn test_psd<F: Real>(
    kernel: &impl Kernel<F>,
    x: ArrayView2<F>,
    budget: Budget,
) -> Result<(), KernelError> {
    let mut matrix = tiles(kernel, x.view(), x.view())
        .cast::<f64>()
        .to_symmetric(budget)?;
    let slack = SLACK_PER_ROW * x.nrows() as f64 * F::epsilon().widen();
    matrix.add_diagonal(|i| slack * kernel.eval(x.row(i), x.row(i)).widen() + f64::MIN_POSITIVE);
    match matrix.cholesky(&unwatched) {
        Ok(_) => Ok(()),
        Err(LinalgError::NotPositiveDefinite) => Err(KernelError::NotPsd),
        Err(other) => Err(other.into()),
    }
}
