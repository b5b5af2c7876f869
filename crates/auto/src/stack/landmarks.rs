//! The part of a fit in cells that all the cells share: a Nyström fit to all the rows.
//!
//! The kernel is split as K = ZᵀZ + R, where Z are the features of some landmarks. The weights of the
//! features are fitted to every row, and each cell then fits what they leave with the remainder R. So a
//! cell does not estimate again, from its few rows, what the whole table has already settled.
//!
//! Source: Snelson and Ghahramani (2007), *Local and Global Sparse Gaussian Process Approximations*.

use mercer_kernels::{
    AnyKernel, Budget, Cholesky, GramOperator, LinalgError, RecomputedGram, Tiled, diagonal,
    points, tiles, unwatched,
};
use mercer_linalg::{add_upper_square, mirror_upper, product};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use rayon::prelude::*;

/// The rows whose features one task computes.
const ROWS_PER_TASK: usize = 384;
/// The rows whose features are held at a time.
const ROWS_AT_ONCE: usize = 16 * ROWS_PER_TASK;
/// The width of the tiles of the normal equations.
const PANEL: usize = 192;
/// This share of k(x, x) is added to the landmarks' Gram matrix, which keeps it far from singular in
/// `f32`. What the features then miss goes to the cells.
const JITTER: f64 = 1e-4;

pub(super) struct Landmarks<'a> {
    kernel: &'a AnyKernel,
    pub(super) sites: Vec<usize>,
    points: Array2<f32>,
    factor: Cholesky<f32>,
}

impl<'a> Landmarks<'a> {
    pub(super) fn new(
        kernel: &'a AnyKernel,
        all: ArrayView2<f32>,
        sites: Vec<usize>,
        budget: Budget,
    ) -> Result<Self, LinalgError> {
        let points = points::select(all, &sites);
        let gram = RecomputedGram::new(kernel, points.view());
        let factor = gram.cholesky(
            (gram.diagonal().mapv(f64::from) * JITTER).view(),
            budget,
            &unwatched,
        )?;
        Ok(Self {
            kernel,
            sites,
            points,
            factor,
        })
    }

    /// The features of each of the points, in its row.
    pub(super) fn features(
        &self,
        points: ArrayView2<f32>,
        budget: Budget,
    ) -> Result<Array2<f32>, LinalgError> {
        let values = tiles(self.kernel, points.view(), self.points.view());
        let mut features = budget.zeros(points.nrows(), self.sites.len())?;
        let strips: Vec<_> = features
            .axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK)
            .collect();
        strips
            .into_par_iter()
            .enumerate()
            .for_each(|(number, mut strip)| {
                values.fill_rows(number * ROWS_PER_TASK, strip.view_mut());
                self.factor.solve_lower(strip.reversed_axes());
            });
        Ok(features)
    }

    /// The weights of the features that fit the targets at these `sites`. What the features miss of a
    /// site's prior variance counts as noise there.
    pub(super) fn fit(
        &self,
        all: ArrayView2<f32>,
        sites: &[usize],
        targets: ArrayView2<f64>,
        noise: ArrayView1<f64>,
        options: &mercer_estimator::Options,
    ) -> Result<Array2<f32>, LinalgError> {
        let size = self.sites.len();
        let mut normal = Array2::<f64>::eye(size);
        let mut right_sides = Array2::<f64>::zeros((size, targets.ncols()));
        for (number, chunk) in sites.chunks(ROWS_AT_ONCE).enumerate() {
            let points = points::select(all, chunk);
            let mut features = self.features(points.view(), options.budget)?;
            let explained: Array1<f32> = features.outer_iter().map(|row| row.dot(&row)).collect();
            let missed = (diagonal(self.kernel, points.view()) - explained)
                .mapv(|gap| f64::from(gap.max(0.0)));
            let roots = (missed + noise.select(Axis(0), chunk))
                .sqrt()
                .recip()
                .insert_axis(Axis(1));
            features *= &roots.mapv(|root| root as f32);
            let weighted_targets =
                (points::select(targets, chunk) * roots).mapv(|target| target as f32);

            // Only one chunk is summed in `f32`.
            let mut squares = Array2::zeros((size, size));
            let panels: Vec<_> = features.axis_chunks_iter(Axis(1), PANEL).collect();
            add_upper_square(squares.view_mut(), &panels);
            normal.zip_mut_with(&squares, |sum, &square| *sum += f64::from(square));
            right_sides += &product(features.t(), weighted_targets.view()).mapv(f64::from);
            options.observer.report(
                "fitting the landmarks",
                number * ROWS_AT_ONCE,
                Some(sites.len()),
            )?;
        }

        mirror_upper(normal.view_mut());
        // The prior's 1 on the diagonal can be less than the rounding of the sums.
        normal
            .diag_mut()
            .mapv_inplace(|entry| entry * (1.0 + 8.0 * f64::from(f32::EPSILON)));
        let matrix = Tiled::new(size, size, |rows, columns, mut out| {
            out.assign(&normal.slice(s![rows, columns]))
        });
        let factor = matrix.to_symmetric(options.budget)?.cholesky(&unwatched)?;
        Ok(factor.solve(right_sides).mapv(|weight| weight as f32))
    }

    /// Turns weights of the features into coefficients of the kernel at the landmarks.
    pub(super) fn coefficients(&self, mut weights: Array2<f32>) -> Array2<f32> {
        self.factor.solve_upper(weights.view_mut());
        weights
    }
}
