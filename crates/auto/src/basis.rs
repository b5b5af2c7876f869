//! Chooses how the kernel is represented.

use std::str::FromStr;

use mercer_core::CoreError;
use mercer_estimator::Options;
use mercer_kernels::{AnyKernel, Budget, Kernel, Knn};
use mercer_random_features::{AnyBasis, Fourier, Nystroem};
use serde::{Deserialize, Serialize};

use crate::event::AutoEvent;

/// Up to these numbers of rows, an exact fit takes about a minute on two cores.
pub(crate) const MOST_ROWS_TO_SOLVE: usize = 50_000;
const MOST_ROWS_TO_ITERATE: usize = 20_000;
const MOST_ROWS_TO_FACTORISE: usize = 15_000;
const MOST_ROWS_TO_SELECT: usize = 100_000;

/// An exact solve needs room for a preconditioner of about this rank, or else for half its matrix.
const USEFUL_RANK: u64 = 2000;

const MOST_LANDMARKS: u64 = 3000;

/// Fewer landmarks would not make a model worth having, so a smaller budget is refused.
const FEWEST_LANDMARKS: u64 = 20;

/// What tuning takes for each pair of landmarks, which is more than the fit does.
const BYTES_PER_PAIR: u64 = 64;

/// What a fit takes for each landmark in a chunk of rows, which is the greater with few landmarks.
const BYTES_PER_LANDMARK: u64 = 12_000;

/// How the kernel is represented. It parses from `auto`, `exact`, `fourier:D`, `nystroem:M` or `knn:K`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BasisChoice {
    /// Exact where time and memory allow, and otherwise up to 3,000 Nyström landmarks.
    #[default]
    Auto,
    /// The kernel itself.
    Exact,
    /// This many random Fourier features.
    Fourier(usize),
    /// This many Nyström landmarks.
    Nystroem(usize),
    /// The kernel at this many nearest centres.
    Knn(usize),
}

impl FromStr for BasisChoice {
    type Err = CoreError;

    fn from_str(text: &str) -> Result<Self, CoreError> {
        let count = |digits: &str| match digits.parse() {
            Ok(count) if count > 0 => Ok(count),
            _ => Err(CoreError::Unsuited(
                "the number after the colon must be 1 or more",
            )),
        };
        match text.split_once(':') {
            None if text == "auto" => Ok(Self::Auto),
            None if text == "exact" => Ok(Self::Exact),
            Some(("fourier", features)) => count(features).map(Self::Fourier),
            Some(("nystroem", landmarks)) => count(landmarks).map(Self::Nystroem),
            Some(("knn", neighbors)) => count(neighbors).map(Self::Knn),
            _ => Err(CoreError::Unsuited(
                "expected auto, exact, fourier:D, nystroem:M or knn:K, such as fourier:2048",
            )),
        }
    }
}

/// What an exact fit does with its Gram matrix, which decides how many rows it can take.
#[derive(Debug, Clone, Copy)]
pub(crate) enum GramUse {
    /// It solves one linear system.
    Solve,
    /// It multiplies by the matrix many times, so the matrix should be stored.
    Iterate,
    /// It needs the matrix's Cholesky factor, in the fit and again for intervals.
    Factorise,
    /// It reads some of the rows.
    Select,
    /// It has no Gram matrix.
    Nothing,
}

/// The size of a fit, from which `auto` chooses.
pub(crate) struct Workload<'a> {
    /// The most demanding of the kernels that may be used.
    pub(crate) kernel: &'a AnyKernel,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) gram_use: GramUse,
}

impl Workload<'_> {
    /// Whether the exact kernel is a few monomials, so that any number of rows is cheap.
    pub(crate) fn has_few_monomials(&self, budget: Budget) -> bool {
        Kernel::<f64>::monomials(self.kernel, self.columns, affordable_landmarks(budget)).is_some()
    }

    fn can_be_exact(&self, budget: Budget) -> bool {
        let rows = self.rows as u64;
        let is_affordable = match self.gram_use {
            GramUse::Solve => {
                self.rows <= MOST_ROWS_TO_SOLVE
                    && 5 * rows * rows.min(2 * USEFUL_RANK) <= budget.limit()
            }
            GramUse::Iterate => {
                self.rows <= MOST_ROWS_TO_ITERATE && 6 * rows * rows <= budget.limit()
            }
            GramUse::Factorise => {
                self.rows <= MOST_ROWS_TO_FACTORISE && 6 * rows * rows <= budget.limit()
            }
            GramUse::Select => self.rows <= MOST_ROWS_TO_SELECT,
            GramUse::Nothing => true,
        };
        let has_no_landmarks = Kernel::<f64>::is_psd(self.kernel) == Some(false);
        is_affordable || has_no_landmarks || self.has_few_monomials(budget)
    }
}

impl BasisChoice {
    /// What `auto` means for a fit. The observer hears if that is not the exact basis.
    pub(crate) fn resolve(self, workload: &Workload, options: &Options) -> Self {
        if self != Self::Auto {
            return self;
        }
        if workload.can_be_exact(options.budget) {
            return Self::Exact;
        }
        let landmarks = affordable_landmarks(options.budget);
        options.observer.emit(AutoEvent::TooLargeForExact {
            rows: workload.rows,
            landmarks,
        });
        Self::Nystroem(landmarks)
    }

    /// The basis of a choice that has been resolved.
    pub(crate) fn basis(self, seed: u64) -> AnyBasis {
        match self {
            Self::Auto | Self::Exact => AnyBasis::Exact,
            Self::Fourier(features) => AnyBasis::Fourier(Fourier::new(features).seed(seed)),
            Self::Nystroem(landmarks) => AnyBasis::Nystroem(Nystroem::new(landmarks).seed(seed)),
            Self::Knn(neighbors) => AnyBasis::Knn(Knn::new(neighbors).seed(seed)),
        }
    }
}

pub(crate) fn affordable_landmarks(budget: Budget) -> usize {
    let bytes = budget.limit();
    let affordable = (bytes / BYTES_PER_PAIR)
        .isqrt()
        .min(bytes / BYTES_PER_LANDMARK);
    affordable.clamp(FEWEST_LANDMARKS, MOST_LANDMARKS) as usize
}
