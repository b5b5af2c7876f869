//! An increasing, piecewise linear map of one column.

use mercer_core::CoreError;
use mercer_linalg::{Real, simd};
use ndarray::{ArrayView1, aview1};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::parameters::check_positive;

/// The tails get a knot of their own at these shares of the rows from either end.
const TAIL_SHARES: [f64; 2] = [0.005, 0.025];

/// What a [`Warp`] does before its first knot and after its last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ends {
    /// It stays constant, so that a value far outside the data does no harm.
    #[default]
    Constant,
    /// It goes on at its mean slope, so that a trend can be followed.
    Linear,
}

/// An increasing, piecewise linear map of one column.
///
/// It is 0 at its middle knot, and goes up by a positive *rise* from each knot to the next. The rises
/// are parameters. Learning them lets a kernel see a step where a tree would split, or a logarithm
/// where a column has a long tail.
///
/// ```
/// use mercer_kernels::Warp;
///
/// let warp = Warp::new(vec![0.0, 1.0, 100.0], vec![2.0, 1.0]);
/// assert_eq!([warp.at(-5.0), warp.at(0.5), warp.at(1e9)], [-2.0, -1.0, 1.0]);
/// ```
///
/// Snoek, Swersky, Zemel and Adams (2014), *Input Warping for Bayesian Optimization of
/// Non-Stationary Functions*, learn such maps from a smooth family.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Warp {
    knots: Vec<f64>,
    pub(super) rises: Vec<f64>,
    ends: Ends,
}

/// The stretch between two knots.
#[derive(Clone, Copy)]
struct Piece<F> {
    start: F,
    inverse_width: F,
    /// 1 for a piece below the middle knot, and 0 for one above it.
    share_at_middle: F,
}

impl<F: Real> Piece<F> {
    /// The share of the piece's rise that lies between the middle knot and `x`, with its sign.
    #[inline(always)]
    fn share(self, x: F) -> F {
        let share = (x - self.start) * self.inverse_width;
        let share = if share > F::zero() { share } else { F::zero() };
        let share = if share < F::one() { share } else { F::one() };
        share - self.share_at_middle
    }
}

impl Warp {
    /// The warp with these strictly increasing knots, and one positive rise fewer than knots. It is
    /// constant past its ends. With a single knot it is 0 everywhere.
    pub fn new(knots: Vec<f64>, rises: Vec<f64>) -> Self {
        Self {
            knots,
            rises,
            ends: Ends::Constant,
        }
    }

    /// A warp to start learning from, with about so many `pieces` between quantiles of the `values`,
    /// and up to four more in the tails.
    ///
    /// It lies halfway between the values and their ranks, and gives them a standard deviation of 1.
    /// A column of few distinct values has a knot at each. Values that are not finite are ignored.
    pub fn at_quantiles<F: Real>(values: ArrayView1<F>, pieces: usize) -> Self {
        let mut sorted: Vec<f64> = values
            .iter()
            .map(|x| x.widen())
            .filter(|x| x.is_finite())
            .collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let knots = quantile_knots(&sorted, pieces);
        if knots.len() < 2 {
            return Self::new(vec![knots.first().copied().unwrap_or(0.0)], Vec::new());
        }

        let middle_rank = |knot: f64| {
            let below = sorted.partition_point(|&x| x < knot);
            let up_to = sorted.partition_point(|&x| x <= knot);
            (below + up_to) as f64
        };
        let standardised =
            |rises: Vec<f64>| Self::new(knots.clone(), rises).standardised_on(&sorted);
        let span = knots[knots.len() - 1] - knots[0];
        let by_value = standardised(
            knots
                .windows(2)
                .map(|ends| (ends[1] - ends[0]) / span)
                .collect(),
        );
        let by_rank = standardised(
            knots
                .windows(2)
                .map(|ends| middle_rank(ends[1]) - middle_rank(ends[0]))
                .collect(),
        );
        standardised((&aview1(&by_value.rises) + &aview1(&by_rank.rises)).to_vec())
    }

    /// Sets what the warp does past its ends.
    pub fn with_ends(self, ends: Ends) -> Self {
        Self { ends, ..self }
    }

    /// The warp times a positive number.
    pub fn times(mut self, factor: f64) -> Self {
        for rise in &mut self.rises {
            *rise *= factor;
        }
        self
    }

    /// The values at which its slope changes.
    pub fn knots(&self) -> &[f64] {
        &self.knots
    }

    /// How far it goes up from each knot to the next.
    pub fn rises(&self) -> &[f64] {
        &self.rises
    }

    /// What it does past its ends.
    pub fn ends(&self) -> Ends {
        self.ends
    }

    /// The value of the warp at `x`.
    pub fn at(&self, x: f64) -> f64 {
        let mut image = [0.0];
        self.apply(&[x], &mut image);
        image[0]
    }

    /// Refuses knots that do not increase, and rises that are not positive or do not match them.
    pub fn check<F: Real>(&self) -> Result<(), KernelError> {
        CoreError::require(
            self.knots.len() == self.rises.len() + 1,
            "the number of a warp's knots",
            self.knots.len() as f64,
            "one more than that of its rises",
        )?;
        let mut previous = f64::NEG_INFINITY;
        for &knot in &self.knots {
            let is_valid = knot > previous && F::cast(knot).is_finite();
            CoreError::require(
                is_valid,
                "a warp's knot",
                knot,
                "finite, and above the one before",
            )?;
            previous = knot;
        }
        for &rise in &self.rises {
            check_positive::<F>("a warp's rise", rise, rise)?;
        }
        Ok(())
    }

    fn standardised_on(self, values: &[f64]) -> Self {
        let mut image = vec![0.0; values.len()];
        self.apply(values, &mut image);
        let deviation = aview1(&image).std(0.0);
        self.times(deviation.recip())
    }

    fn pieces<F: Real>(&self) -> impl Iterator<Item = Piece<F>> {
        let middle = self.rises.len() / 2;
        self.knots
            .windows(2)
            .enumerate()
            .map(move |(number, ends)| Piece {
                start: F::cast(ends[0]),
                inverse_width: F::cast((ends[1] - ends[0]).recip()).min(F::max_value()),
                share_at_middle: if number < middle { F::one() } else { F::zero() },
            })
    }

    /// The function that gives how far a value lies past the ends, as a share of the distance between
    /// them. It is `None` where the warp is constant there.
    fn excess<F: Real>(&self) -> Option<impl Fn(F) -> F + use<F>> {
        let (&[first, .., last], Ends::Linear) = (&self.knots[..], self.ends) else {
            return None;
        };
        let span = F::cast(last - first);
        let first = F::cast(first);
        let last = F::cast(last);
        Some(move |x: F| (x - x.max(first).min(last)) / span)
    }

    /// Adds the warp at each of the `values` to `image`.
    pub(super) fn apply<F: Real>(&self, values: &[F], image: &mut [F]) {
        simd::widest(
            #[inline(always)]
            || {
                for (piece, &rise) in self.pieces().zip(&self.rises) {
                    let rise = F::cast(rise);
                    for (image, &x) in image.iter_mut().zip(values) {
                        *image += rise * piece.share(x);
                    }
                }
            },
        );
        if let Some(excess) = self.excess() {
            let whole_rise = F::cast(self.rises.iter().sum::<f64>());
            for (image, &x) in image.iter_mut().zip(values) {
                *image += whole_rise * excess(x);
            }
        }
    }

    /// Given a sum's derivatives by the warp at the `values`, its derivative by each log rise.
    pub(super) fn by_rises<F: Real>(
        &self,
        values: &[F],
        by_image: &[F],
    ) -> impl Iterator<Item = f64> {
        let past_the_ends = self.excess().map_or(F::zero(), |excess| {
            simd::sum_over_columns(aview1(values), aview1(by_image), |x, slope| {
                slope * excess(x)
            })
        });
        self.pieces().zip(&self.rises).map(move |(piece, rise)| {
            let within = simd::widest(
                #[inline(always)]
                || {
                    simd::sum_over_columns(
                        aview1(values),
                        aview1(by_image),
                        #[inline(always)]
                        |x, slope| slope * piece.share(x),
                    )
                },
            );
            rise * (within + past_the_ends).widen()
        })
    }

    /// The slope of the warp at `x`, or just above it at a knot.
    pub(super) fn slope_at(&self, x: f64) -> f64 {
        let last = self.rises.len();
        match self.knots.partition_point(|&knot| knot <= x) {
            next if (1..=last).contains(&next) => {
                self.rises[next - 1] / (self.knots[next] - self.knots[next - 1])
            }
            _ if self.ends == Ends::Linear && last > 0 => {
                self.rises.iter().sum::<f64>() / (self.knots[last] - self.knots[0])
            }
            _ => 0.0,
        }
    }
}

/// Every distinct value if there are few, and otherwise the distinct quantiles.
fn quantile_knots(sorted: &[f64], pieces: usize) -> Vec<f64> {
    let pieces = pieces.clamp(1, sorted.len().max(1));
    let mut distinct = sorted.to_vec();
    distinct.dedup();
    if distinct.len() <= pieces + 1 {
        return distinct;
    }

    let mut shares: Vec<f64> = (0..=pieces)
        .map(|knot| knot as f64 / pieces as f64)
        .collect();
    if pieces > 1 {
        shares.extend(TAIL_SHARES.iter().flat_map(|&share| [share, 1.0 - share]));
    }
    let quantiles_of = |values: &[f64], shares: &[f64]| -> Vec<f64> {
        let last = (values.len() - 1) as f64;
        shares
            .iter()
            .map(|share| values[(share * last).round() as usize])
            .collect()
    };
    let mut knots = quantiles_of(sorted, &shares);
    knots.sort_unstable_by(f64::total_cmp);
    knots.dedup();

    // Where one value fills most rows, the knots that it swallowed go to the other values.
    let spare = (pieces + 1).saturating_sub(knots.len());
    let spare_shares: Vec<f64> = (1..=spare)
        .map(|knot| knot as f64 / (spare + 1) as f64)
        .collect();
    knots.extend(quantiles_of(&distinct, &spare_shares));
    knots.sort_unstable_by(f64::total_cmp);
    knots.dedup();
    knots
}
