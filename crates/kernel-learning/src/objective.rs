//! The two losses on a batch of sites, and their derivatives by the Gram matrix.
//!
//! With M = K + λ/w, let A be M⁻¹ less the part that an intercept takes up, α = Ay and d = diag A. A
//! loss changes by Σ Wᵢⱼ dMᵢⱼ for a matrix W, which the kernel then contracts with its derivatives.

use std::f64::consts::TAU;

use mercer_estimator::EstimatorError;
use mercer_kernels::parametric::{Wanted, contraction_of};
use mercer_kernels::{Budget, GramOperator, Kernel, Real, RecomputedGram, points, unwatched};
use mercer_linalg::{Cholesky, add_product, product, sandwich};
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

use crate::sites::Sites;

/// A sum of squares below this share of a unit for each term is rounding, and has no logarithm to use.
const LEAST_MEAN_SQUARE: f64 = 1e-24;

/// The share of a pooled variance that comes from the newest batch.
const NEWEST_SHARE: f64 = 0.2;

/// What kernel learning optimises.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objective {
    /// The marginal likelihood of a Gaussian process. It overfits less, and gives the variances that
    /// intervals need. With an intercept it is the restricted likelihood.
    #[default]
    MarginalLikelihood,
    /// The mean squared leave-one-out error of a ridge. It often predicts better where the kernel is
    /// not that of the process behind the data. Against priors, it counts as the likelihood of normal
    /// errors of that size.
    ///
    /// Source: Sundararajan and Keerthi (2001), *Predictive Approaches for Choosing Hyperparameters in
    /// Gaussian Processes*.
    LeaveOneOut,
}

/// Whether a loss is wanted with its gradient, which takes three to six times as long.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    Value,
    Gradient,
}

/// Some sites to measure a loss on.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub(crate) sites: &'a [usize],
    /// The [`Loss::variance`] of the batches before it, if they are pooled with it. A neighbourhood in
    /// which the targets hardly vary would otherwise count for more than all the other batches.
    pub(crate) earlier_variance: Option<f64>,
}

impl<'a> Batch<'a> {
    pub(crate) fn alone(sites: &'a [usize]) -> Self {
        Self {
            sites,
            earlier_variance: None,
        }
    }

    fn pooled_variance(self, own: &SumOfSquares) -> f64 {
        match self.earlier_variance {
            Some(earlier) => earlier + NEWEST_SHARE * (own.mean() - earlier),
            None => own.mean(),
        }
    }
}

/// A negative log likelihood on one batch.
pub(crate) struct Loss {
    pub(crate) value: f64,
    /// Its derivative by each of the kernel's parameters and then by log λ, if that was wanted.
    pub(crate) gradient: Vec<f64>,
    /// The number of values of the targets that it is the likelihood of.
    pub(crate) terms: f64,
    /// The variance that the likelihood gives each of those values, once they are made independent.
    pub(crate) variance: f64,
    /// The squared amplitude that suits the batch best, in the units of the sites' targets.
    pub(crate) squared_amplitude: f64,
}

/// What the losses depend on, besides the kernel, λ and the batch.
pub(crate) struct Criterion<'a, F: Real> {
    pub(crate) sites: Sites<'a, F>,
    pub(crate) objective: Objective,
    pub(crate) has_intercept: bool,
    pub(crate) has_fixed_amplitude: bool,
    pub(crate) budget: Budget,
}

/// A ridge fit to one batch.
struct Solved<'a, F> {
    batch: Batch<'a>,
    lambda: f64,
    /// The diagonal λ/w.
    shift: Array1<f64>,
    factor: Cholesky<F>,
    /// The coefficients α, with a column for each target.
    coefficients: Array2<f64>,
    /// M⁻¹1 / √(1ᵀM⁻¹1), whose outer product the intercept takes from M⁻¹. It is 0 without one.
    intercept_part: Array2<f64>,
    /// The number 1ᵀM⁻¹1, or 1 without an intercept.
    intercept_precision: f64,
}

/// A loss with its derivative by M, before the kernel is contracted.
struct Derivative<F> {
    /// The matrix W, but for the `factor`.
    weights: Array2<F>,
    factor: f64,
    /// The part of the derivative by log λ that does not pass through M.
    by_lambda: f64,
}

impl<F: Real> Criterion<'_, F> {
    /// The loss on the sites of `batch`. A matrix that is not positive definite is an error.
    pub(crate) fn loss<K: Kernel<F>>(
        &self,
        kernel: &K,
        lambda: f64,
        batch: Batch,
        order: Order,
    ) -> Result<Loss, EstimatorError> {
        let points = points::select(self.sites.points(), batch.sites);
        let solved = self.solve(kernel, lambda, batch, points.view())?;
        let shift = solved.shift.clone();
        let (mut loss, derivative) = match self.objective {
            Objective::MarginalLikelihood => self.marginal_likelihood(solved, order)?,
            Objective::LeaveOneOut => self.leave_one_out(solved, order)?,
        };

        if let Some(Derivative {
            weights,
            factor,
            by_lambda,
        }) = derivative
        {
            let contraction =
                contraction_of(kernel, points.view(), weights.view(), Wanted::Parameters);
            loss.gradient = contraction
                .parameters
                .iter()
                .map(|slope| factor * slope)
                .collect();
            loss.gradient
                .push(by_lambda + factor * weights.diag().mapv(F::widen).dot(&shift));
        }
        if !loss.value.is_finite() || !loss.gradient.iter().all(|slope| slope.is_finite()) {
            return Err(EstimatorError::Overflow);
        }
        Ok(loss)
    }

    fn solve<'b>(
        &self,
        kernel: &dyn Kernel<F>,
        lambda: f64,
        batch: Batch<'b>,
        points: ArrayView2<F>,
    ) -> Result<Solved<'b, F>, EstimatorError> {
        let shift = lambda / self.sites.weights.select(Axis(0), batch.sites);
        let factor = RecomputedGram::new(kernel, points.view())
            .cholesky(shift.view(), self.budget, &unwatched)
            .map_err(|error| {
                self.sites
                    .rows
                    .blame(EstimatorError::from(error).map_row(|row| batch.sites[row]))
            })?;

        let targets = points::select(self.sites.means.view(), batch.sites);
        let right_sides = concatenate![Axis(1), targets, Array2::ones((batch.sites.len(), 1))];
        let inverted = factor.solve(right_sides.mapv(F::cast)).mapv(F::widen);
        let mut coefficients = inverted.slice(s![.., ..-1]).to_owned();
        let mut intercept_part = Array2::zeros((batch.sites.len(), 1));
        let mut intercept_precision = 1.0;
        if self.has_intercept {
            let of_ones = inverted.slice(s![.., -1..]);
            intercept_precision = of_ones.sum();
            coefficients -= &(&of_ones * &coefficients.sum_axis(Axis(0)) / intercept_precision);
            intercept_part = &of_ones / intercept_precision.sqrt();
        }
        Ok(Solved {
            batch,
            lambda,
            shift,
            factor,
            coefficients,
            intercept_part,
            intercept_precision,
        })
    }

    /// What the likelihood needs to know of the observations within the sites of a batch.
    fn within_sites(&self, batch: &[usize]) -> WithinSites {
        let mut within = WithinSites::default();
        for &site in batch {
            within.repeats -= 1.0;
            for observation in self.sites.observations(site) {
                within.repeats += 1.0;
                within.scatter +=
                    observation.weight * observation.deviations.dot(&observation.deviations);
                within.log_weights += observation.weight.ln();
            }
            within.log_weights -= self.sites.weights[site].ln();
        }
        within
    }

    /// The quadratic form of the likelihood, with the number of terms that it sums.
    fn quadratic_form(&self, solved: &Solved<F>, within: &WithinSites) -> SumOfSquares {
        let targets = points::select(self.sites.means.view(), solved.batch.sites);
        let free_sites = solved.batch.sites.len() - usize::from(self.has_intercept);
        SumOfSquares {
            sum: (targets * &solved.coefficients).sum() + within.scatter_over(solved.lambda),
            terms: (free_sites as f64 + within.repeats) * self.sites.units.len() as f64,
        }
    }

    /// W = (t A - ααᵀ/a²) / 2 for t targets: Rasmussen and Williams (2006), equation 5.9.
    fn marginal_likelihood(
        &self,
        solved: Solved<F>,
        order: Order,
    ) -> Result<(Loss, Option<Derivative<F>>), EstimatorError> {
        let targets = self.sites.units.len() as f64;
        let within = self.within_sites(solved.batch.sites);
        let form = self.quadratic_form(&solved, &within);
        let squared_amplitude = if self.has_fixed_amplitude {
            1.0
        } else {
            solved.batch.pooled_variance(&form)
        };

        let mut log_determinant = solved.factor.log_determinant() + solved.intercept_precision.ln();
        if within.repeats > 0.0 {
            log_determinant += within.repeats * solved.lambda.ln() - within.log_weights;
        }
        let twice_value = targets * log_determinant
            + form.terms * (TAU * squared_amplitude).ln()
            + form.sum / squared_amplitude;
        let loss = Loss {
            value: twice_value / 2.0,
            terms: form.terms,
            variance: squared_amplitude,
            gradient: Vec::new(),
            squared_amplitude,
        };
        if order == Order::Value {
            return Ok((loss, None));
        }

        let fit_part = solved.coefficients / (targets * squared_amplitude).sqrt();
        let removed = concatenate![Axis(1), solved.intercept_part, fit_part];
        let mut weights = solved.factor.inverse(self.budget)?;
        subtract_product(&mut weights, &removed, &removed);
        let derivative = Derivative {
            weights,
            factor: targets / 2.0,
            by_lambda: (targets * within.repeats
                - within.scatter_over(solved.lambda) / squared_amplitude)
                / 2.0,
        };
        Ok((loss, Some(derivative)))
    }

    /// If the loss has the derivatives g by α and h by d, then W = -A diag(h) A - (A g αᵀ + α gᵀA) / 2.
    fn leave_one_out(
        &self,
        solved: Solved<F>,
        order: Order,
    ) -> Result<(Loss, Option<Derivative<F>>), EstimatorError> {
        let squared_amplitude = self
            .quadratic_form(&solved, &self.within_sites(solved.batch.sites))
            .mean();
        let Solved {
            batch,
            shift,
            factor,
            coefficients,
            intercept_part,
            ..
        } = solved;
        let loss_of = |squares: &SumOfSquares| {
            let variance = batch.pooled_variance(squares);
            Loss {
                value: (squares.terms * (TAU * variance).ln() + squares.sum / variance) / 2.0,
                terms: squares.terms,
                variance,
                gradient: Vec::new(),
                squared_amplitude: if self.has_fixed_amplitude {
                    1.0
                } else {
                    squared_amplitude
                },
            }
        };
        if order == Order::Value {
            let diagonal =
                factor.inverse_diagonal().mapv(F::widen) - intercept_part.column(0).pow2();
            let errors = self.left_out_errors(batch.sites, &shift, &coefficients, &diagonal);
            return Ok((loss_of(&errors.squares), None));
        }

        let mut inverse = factor.inverse(self.budget)?;
        subtract_product(&mut inverse, &intercept_part, &intercept_part);
        let diagonal = inverse.diag().mapv(F::widen);
        let errors = self.left_out_errors(batch.sites, &shift, &coefficients, &diagonal);

        let middle = errors.by_diagonal.mapv(|slope| F::cast(-slope));
        let mut weights = sandwich(inverse.view(), middle.view(), self.budget)?;
        let halved = errors.by_coefficients.mapv(|slope| F::cast(slope / 2.0));
        let pulled = product(inverse.view(), halved.view()).mapv(F::widen);
        let left = concatenate![Axis(1), pulled, coefficients];
        let right = concatenate![Axis(1), coefficients, pulled];
        subtract_product(&mut weights, &left, &right);

        // λ multiplies α and d wherever they appear in an error.
        let by_lambda =
            (errors.by_coefficients * coefficients).sum() + errors.by_diagonal.dot(&diagonal);
        let loss = loss_of(&errors.squares);
        let factor = 0.5 / loss.variance;
        let derivative = Derivative {
            weights,
            factor,
            by_lambda: factor * by_lambda,
        };
        Ok((loss, Some(derivative)))
    }

    /// An observation's error when left out is its residual over 1 less its leverage, and its leverage
    /// is its share of that of its site.
    fn left_out_errors(
        &self,
        batch: &[usize],
        shift: &Array1<f64>,
        coefficients: &Array2<f64>,
        diagonal: &Array1<f64>,
    ) -> LeftOutErrors {
        let mean_weight = self.sites.mean_weight;
        let mut errors = LeftOutErrors {
            squares: SumOfSquares {
                sum: 0.0,
                terms: 0.0,
            },
            by_coefficients: Array2::zeros(coefficients.dim()),
            by_diagonal: Array1::zeros(batch.len()),
        };
        for (i, &site) in batch.iter().enumerate() {
            for observation in self.sites.observations(site) {
                let share = observation.weight / self.sites.weights[site];
                let complement = 1.0 - share + share * shift[i] * diagonal[i];
                let weight = observation.weight / mean_weight;
                for (target, deviation) in observation.deviations.indexed_iter() {
                    let error = (deviation + shift[i] * coefficients[[i, target]]) / complement;
                    let slope = 2.0 * weight * error * shift[i] / complement;
                    errors.squares.sum += weight * error * error;
                    errors.squares.terms += 1.0;
                    errors.by_coefficients[[i, target]] += slope;
                    errors.by_diagonal[i] -= slope * error * share;
                }
            }
        }
        errors
    }
}

/// Sums over the observations that share their sites with others.
#[derive(Default)]
struct WithinSites {
    /// The number of observations less the number of sites.
    repeats: f64,
    /// The weighted squares of the targets about the means of their sites.
    scatter: f64,
    /// The log weights of the observations, less those of the sites.
    log_weights: f64,
}

impl WithinSites {
    fn scatter_over(&self, lambda: f64) -> f64 {
        if self.scatter > 0.0 {
            self.scatter / lambda
        } else {
            0.0
        }
    }
}

struct SumOfSquares {
    sum: f64,
    terms: f64,
}

impl SumOfSquares {
    fn mean(&self) -> f64 {
        self.sum / self.terms + LEAST_MEAN_SQUARE
    }
}

/// The squared leave-one-out errors of a batch, with the derivatives of their sum by α and by d.
struct LeftOutErrors {
    squares: SumOfSquares,
    by_coefficients: Array2<f64>,
    by_diagonal: Array1<f64>,
}

/// Subtracts `left` · `right`ᵀ from the matrix.
fn subtract_product<F: Real>(matrix: &mut Array2<F>, left: &Array2<f64>, right: &Array2<f64>) {
    add_product(
        matrix.view_mut(),
        -F::one(),
        left.mapv(F::cast).view(),
        right.mapv(F::cast).t(),
    );
}
