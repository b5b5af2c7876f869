//! What a scheme must provide: a plan, which makes each draw.

use crate::error::InputError;
use crate::random::Generator;
use crate::sample::Sample;

/// A way to draw resamples of a `D`.
///
/// This scheme draws permutations:
///
/// ```
/// use mercer_bootstrap::{Bootstrap, Draw, InputError, Plan, Population, Sample, Scheme};
/// use rand::seq::SliceRandom;
///
/// struct Shuffle;
///
/// impl<D: Sample> Scheme<D> for Shuffle {
///     fn plan<'a>(&'a self, _: &D, population: &Population) -> Result<Plan<'a, D>, InputError> {
///         let rows = population.rows.len();
///         Ok(Plan::new(move |generator| {
///             let mut order: Vec<_> = (0..rows).collect();
///             order.shuffle(generator);
///             Draw::Rows(order)
///         }))
///     }
/// }
///
/// let sums = Bootstrap::of(&vec![1.0, 2.0]).scheme(Shuffle).statistic(|x| x[0] + x[1])?;
/// assert_eq!(sums.distribution(0)?.standard_error(), 0.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Scheme<D: Sample>: Sync {
    /// Checks the scheme against the data, and prepares to draw from `population`. The rows that
    /// do not count have already been removed from `data`.
    fn plan<'a>(&'a self, data: &D, population: &Population) -> Result<Plan<'a, D>, InputError>;
}

impl<D: Sample> Scheme<D> for Box<dyn Scheme<D>> {
    fn plan<'a>(&'a self, data: &D, population: &Population) -> Result<Plan<'a, D>, InputError> {
        (**self).plan(data, population)
    }
}

impl<D: Sample> Scheme<D> for &dyn Scheme<D> {
    fn plan<'a>(&'a self, data: &D, population: &Population) -> Result<Plan<'a, D>, InputError> {
        (**self).plan(data, population)
    }
}

/// Marks a [`Scheme`] that never draws [`Draw::Fresh`], so that replicates can share their records.
pub trait KeepsRecords {}

/// The rows to draw from: all that count, or those of one independent part.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Population<'a> {
    /// The rows' numbers in the data as it was given. A draw refers to a row by its place in this
    /// list instead.
    pub rows: &'a [usize],
    /// The number of rows in the data as it was given.
    pub given: usize,
}

/// One resample, as a scheme's [`Plan`] describes it.
#[non_exhaustive]
pub enum Draw<D: Sample> {
    /// The resample has these rows of the population, which may repeat.
    Rows(Vec<usize>),
    /// The resample has every row, with its weight multiplied by one of these factors.
    Weights(Vec<f64>),
    /// The resample has every record, with these targets in place of its own.
    Targets(D::Targets),
    /// The resample is this new data.
    Fresh(D),
}

type Drawer<'a, D> = dyn Fn(&mut Generator) -> Draw<D> + Sync + 'a;

/// A [`Scheme`] that has been made ready to draw from one population.
pub struct Plan<'a, D: Sample> {
    pub(crate) draw: Box<Drawer<'a, D>>,
    pub(crate) units: Option<Vec<Unit>>,
    pub(crate) root: Option<f64>,
    /// Whether the draw is that of [`Sample::resample`].
    pub(crate) is_plain: bool,
}

/// Where a row belongs in the jackknife, which leaves out a unit at a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unit {
    /// The row's stratum. Strata are independent samples.
    pub stratum: usize,
    /// The row's unit within its stratum. Rows with the same number are left out together.
    pub number: usize,
}

impl<'a, D: Sample> Plan<'a, D> {
    /// A plan that makes each resample with `draw`. It supports BCa intervals only if it is also
    /// [given a jackknife](Self::with_jackknife).
    pub fn new(draw: impl Fn(&mut Generator) -> Draw<D> + Sync + 'a) -> Self {
        Self {
            draw: Box::new(draw),
            units: None,
            root: None,
            is_plain: false,
        }
    }

    /// Gives each row its unit in the jackknife.
    pub fn with_jackknife(self, units: impl IntoIterator<Item = Unit>) -> Self {
        Self {
            units: Some(units.into_iter().collect()),
            ..self
        }
    }

    /// Declares that `factor` · (replicate - estimate) is distributed as estimate - truth is, bias
    /// included. That difference is known as a root.
    ///
    /// Bands are then basic intervals. Percentile intervals are refused unless the factor is 1.
    pub fn with_root(self, factor: f64) -> Self {
        Self {
            root: Some(factor),
            ..self
        }
    }
}
