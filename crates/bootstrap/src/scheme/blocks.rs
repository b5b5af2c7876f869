//! Block bootstraps, for time series.

use linfa::Float;
use mercer_core::CoreError;
use mercer_core::dataset::widen;
use ndarray::{ArrayBase, Data, Ix1};
use rand::Rng;

use super::block_length::mean_block_length;
use super::plan::{Draw, KeepsRecords, Plan, Population, Scheme};
use crate::error::InputError;
use crate::random::Generator;
use crate::sample::Sample;

/// Draws blocks of consecutive rows, for a stationary time series. A block should be longer than
/// the dependence lasts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Blocks {
    length: usize,
    kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Moving,
    Circular,
    Stationary,
}

impl Blocks {
    /// Blocks of this length from within the series, whose ends are therefore drawn less often than
    /// its middle.
    ///
    /// See Künsch (1989), "The jackknife and the bootstrap for general stationary observations".
    pub fn moving(length: usize) -> Self {
        Self {
            length,
            kind: Kind::Moving,
        }
    }

    /// Blocks of this length that wrap round the end, so that every row is drawn equally often.
    ///
    /// See Politis and Romano (1992), "A circular block-resampling procedure for stationary data".
    pub fn circular(length: usize) -> Self {
        Self {
            length,
            kind: Kind::Circular,
        }
    }

    /// Blocks that wrap round the end, and have a geometric length with this mean. The choice of the
    /// mean matters less than that of a fixed length does.
    ///
    /// See Politis and Romano (1994), "The stationary bootstrap".
    pub fn stationary(mean_length: usize) -> Self {
        Self {
            length: mean_length,
            kind: Kind::Stationary,
        }
    }

    /// Stationary blocks of the mean length that suits `series`, which is in the order of time. Give it
    /// the values whose mean is wanted, or the residuals of a regression.
    ///
    /// See Politis and White (2004), "Automatic block-length selection for the dependent bootstrap".
    pub fn suited_to<F: Float>(
        series: &ArrayBase<impl Data<Elem = F>, Ix1>,
    ) -> Result<Self, InputError> {
        Ok(Self::stationary(mean_block_length(
            series.mapv(widen).view(),
        )?))
    }

    /// The length of a block, or the mean length of stationary ones.
    pub fn length(self) -> usize {
        self.length
    }

    /// Joins blocks until they are as long as the series, which has so many `rows`.
    fn draw(self, rows: usize, generator: &mut Generator) -> Vec<usize> {
        let possible_starts = match self.kind {
            Kind::Moving => rows - self.length + 1,
            Kind::Circular | Kind::Stationary => rows,
        };
        let mut drawn = Vec::with_capacity(rows);
        let mut row = 0;
        for place in 0..rows {
            let starts_block = match self.kind {
                Kind::Stationary => place == 0 || generator.gen_range(0..self.length as u64) == 0,
                Kind::Moving | Kind::Circular => place.is_multiple_of(self.length),
            };
            row = if starts_block {
                generator.gen_range(0..possible_starts as u64) as usize
            } else {
                (row + 1) % rows
            };
            drawn.push(row);
        }
        drawn
    }
}

impl KeepsRecords for Blocks {}

impl<D: Sample> Scheme<D> for Blocks {
    fn plan<'a>(&'a self, _: &D, population: &Population) -> Result<Plan<'a, D>, InputError> {
        let rows = population.rows.len();
        CoreError::require(
            (1..=rows / 2).contains(&self.length),
            "the block length",
            self.length as f64,
            "from 1 to half the number of rows",
        )?;
        Ok(Plan::new(move |generator| {
            Draw::Rows(self.draw(rows, generator))
        }))
    }
}
