//! The kernel that a member starts from, and its priors.
//!
//! It is a sum of three parts, each on its own warps of the columns:
//!
//! | part | what it is good at |
//! |---|---|
//! | Laplacian | steps and interactions along the columns, as a forest is |
//! | Matérn 3/2 after a linear map | smooth functions of combinations of columns |
//! | linear | trends, which it alone continues past the data |

use std::ops::Range;

use mercer_kernel_learning::{KernelLearningParams, LearnedKernel, Objective, Prior, Start};
use mercer_kernels::{
    Algebra, AnyKernel, BandwidthRange, Ends, Kernel, Laplacian, Linear, Matern, Warp, diagonal,
    tiles,
};
use ndarray::parallel::prelude::*;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};

/// With more columns than this the Matérn part has no linear map, whose entries would be too many.
const MOST_COLUMNS_TO_MIX: usize = 128;
/// The rows on which the warped columns' spread is measured.
const PROBE_ROWS: usize = 200;
/// The bandwidths start at this multiple of a typical distance between rows.
const BANDWIDTH: f64 = 1.5;
/// The linear part starts with this variance, where the others have 1.
const LINEAR_VARIANCE: f64 = 0.3;

/// λ starts at this, for independent rows.
pub(super) const LAMBDA: f64 = 0.3;

/// A rise starts no lower than this, so that learning keeps it within the range of `f32`.
const LEAST_RISE: f64 = 1e-12;

// The deviations of the priors, on the logarithmic scale. The last three are multiplied by a freedom.
const FACTOR_DEVIATION: f64 = 2.0;
const BANDWIDTH_DEVIATION: f64 = 1.5;
const FEATURE_DEVIATION: f64 = 0.7;
const PIECE_DEVIATION: f64 = 0.6;
/// That of a whole column of the linear map, about the identity.
const MAP_DEVIATION: f64 = 0.5;

/// How far one batch moves a parameter, in deviations of its prior at a freedom of 1.
const RATE: f64 = 0.2;

/// What the kernels of all the members start from.
pub(super) struct Template<'a> {
    warps: Vec<Warp>,
    /// Warps with the same knots that start as straight lines, and go on past their ends.
    lines: Vec<Warp>,
    /// The number of columns that encode each feature.
    feature_widths: &'a [usize],
    /// The sum of the variances of the warped columns.
    variance: f64,
    manhattan_distance: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Laplacian,
    Matern,
    Linear,
}

impl<'a> Template<'a> {
    /// `sample` is some of the rows, in a random order.
    pub(super) fn new(sample: ArrayView2<f32>, feature_widths: &'a [usize], pieces: usize) -> Self {
        let warp_of = |column: ArrayView1<f32>| {
            let warp = Warp::at_quantiles(column, pieces);
            match warp.knots() {
                // Standardising would put a rare category far from all the other rows.
                &[first, second] if column.iter().all(|&x| [first, second].contains(&x.into())) => {
                    Warp::new(vec![first, second], vec![1.0])
                }
                _ => warp,
            }
        };
        let warps: Vec<_> = sample
            .axis_iter(Axis(1))
            .into_par_iter()
            .map(warp_of)
            .collect();

        let lines = sample
            .columns()
            .into_iter()
            .zip(&warps)
            .map(|(column, warp)| straightened(warp, column))
            .collect();

        let probe = sample.slice(s![..sample.nrows().min(PROBE_ROWS), ..]);
        let warped = Linear::new().warped(warps);
        let image = warped.image(probe).mapv(f64::from);
        let variance = image.var_axis(Axis(0), 0.0).sum();
        let range = BandwidthRange::of(&Laplacian::with_sigma(1.0), &image);
        Self {
            warps: warped.warps,
            lines,
            feature_widths,
            variance: if variance.is_normal() { variance } else { 1.0 },
            manhattan_distance: range.map_or(1.0, |range| range.median),
        }
    }

    /// Learning by this objective, with priors whose deviations are multiplied by `freedom`.
    pub(super) fn learning(
        &self,
        objective: Objective,
        freedom: f64,
    ) -> KernelLearningParams<f32, AnyKernel> {
        let part = |part| self.part(part, objective);
        let kernel = part(Part::Laplacian) + part(Part::Matern) + part(Part::Linear);
        let mut params = LearnedKernel::params(AnyKernel::from(kernel))
            .objective(objective)
            .start(Start::AsGiven)
            .lambda(LAMBDA)
            .rate(RATE / freedom.sqrt())
            .max_rows(0);

        // The parameters of a part are its factor, its rises, its map and its bandwidth, in that order.
        let mut end = 0;
        let mut take = |count: usize| -> Range<usize> {
            end += count;
            end - count..end
        };
        for part in [Part::Laplacian, Part::Matern, Part::Linear] {
            params = params.prior(take(1), Prior::around_start(FACTOR_DEVIATION));

            let first_rise = take(0).start;
            let mut warps = self.warps.iter();
            for &width in self.feature_widths {
                let rises = take(
                    warps
                        .by_ref()
                        .take(width)
                        .map(|warp| warp.rises().len())
                        .sum(),
                );
                params = params.shared_prior(rises, freedom * FEATURE_DEVIATION);
            }
            let rises = first_rise..take(0).end;
            params = params.prior(
                rises.clone(),
                Prior::around_start(freedom * PIECE_DEVIATION),
            );

            if part == Part::Matern && self.mixes_columns() {
                let columns = self.warps.len();
                let deviation = freedom * MAP_DEVIATION / (columns as f64).sqrt();
                params = params
                    .prior(take(columns * columns), Prior::around_start(deviation))
                    .fix(take(1))
                    .shared_prior(rises, BANDWIDTH_DEVIATION);
            } else if part != Part::Linear {
                params = params.prior(take(1), Prior::around_start(BANDWIDTH_DEVIATION));
            }
        }
        params
    }

    fn mixes_columns(&self) -> bool {
        self.warps.len() <= MOST_COLUMNS_TO_MIX
    }

    fn part(&self, part: Part, objective: Objective) -> AnyKernel {
        let warps = self.warps.iter().cloned();
        match part {
            Part::Laplacian => {
                let laplacian = Laplacian::with_sigma(BANDWIDTH * self.manhattan_distance);
                (1.0 * laplacian.warped(warps)).into()
            }
            Part::Matern => {
                let matern = Matern::three_halves(BANDWIDTH * (2.0 * self.variance).sqrt());
                if !self.mixes_columns() {
                    return (1.0 * matern.warped(warps)).into();
                }
                let identity = Array2::<f64>::eye(self.warps.len());
                (1.0 * matern.after_linear_map(&identity).warped(warps)).into()
            }
            Part::Linear => {
                // Only the member that extrapolates starts from straight lines, which a long tail can tilt.
                let warps = if objective == Objective::MarginalLikelihood {
                    &self.lines
                } else {
                    &self.warps
                };
                (LINEAR_VARIANCE / self.variance * Linear::new().warped(warps.clone())).into()
            }
        }
    }
}

/// A straight line with the knots of `warp`, which spreads the column as much as that does.
fn straightened(warp: &Warp, column: ArrayView1<f32>) -> Warp {
    let rises = match warp.rises() {
        [_, _, ..] => {
            let deviation = column.mapv(f64::from).std(0.0);
            warp.knots()
                .windows(2)
                .map(|ends| ((ends[1] - ends[0]) / deviation).max(LEAST_RISE))
                .collect()
        }
        already_straight => already_straight.to_vec(),
    };
    Warp::new(warp.knots().to_vec(), rises).with_ends(Ends::Linear)
}

/// The terms of a sum, from left to right.
pub(super) fn parts(kernel: &AnyKernel) -> Vec<&AnyKernel> {
    match kernel {
        AnyKernel::Sum(sum) => [parts(&sum.0), parts(&sum.1)].concat(),
        term => vec![term],
    }
}

/// The variance over some rows that a kernel expects of a function.
pub(super) fn variance_over(kernel: &impl Kernel<f32>, sample: ArrayView2<f32>) -> f64 {
    let sample = sample.slice(s![..sample.nrows().min(PROBE_ROWS), ..]);
    let shares = Array2::from_elem((sample.nrows(), 1), (sample.nrows() as f32).recip());
    let between = tiles(kernel, sample.view(), sample.view()).times(shares.view());
    let gaps = diagonal(kernel, sample) - between.column(0);
    f64::from(gaps.mean().unwrap_or(0.0)).max(0.0)
}
