//! The periodic kernel.

use std::f64::consts::PI;

use mercer_linalg::{Real, simd};
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut2, CowArray, Ix2};
use serde::{Deserialize, Serialize};

use crate::catalogue::rbf::Rbf;
use crate::error::KernelError;
use crate::example::{Draw, Example};
use crate::kernel::{Kernel, Metric};
use crate::parameters::check_positive;
use crate::parametric::{Contraction, Parameter, Parametric, Role, Values, Wanted};
use crate::points;

/// The periodic kernel, whose functions repeat with period p in every column.
///
/// k(x, x') = exp(-2 Σₖ sin²(π (xₖ - x'ₖ) / p) / σ²)
///
/// It is the RBF kernel after each column is wound round a circle. scikit-learn's `ExpSineSquared`
/// agrees in one column; in more it takes the sine of the distance, which is not positive
/// semidefinite.
///
/// ```
/// use mercer_kernels::{Kernel, Periodic};
/// use ndarray::aview1;
///
/// let kernel = Periodic::with_period(24.0);
/// let value: f64 = kernel.eval(aview1(&[1.0]), aview1(&[49.0]));
/// assert!((value - 1.0).abs() < 1e-12);
/// ```
///
/// Source: MacKay (1998), *Introduction to Gaussian Processes*.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Periodic {
    period: f64,
    sigma: f64,
}

impl Periodic {
    /// The kernel with period p in every column, and σ = 1.
    pub fn with_period(period: f64) -> Self {
        Self { period, sigma: 1.0 }
    }

    /// Sets the bandwidth σ, which is in radians of the cycle.
    pub fn with_sigma(self, sigma: f64) -> Self {
        Self { sigma, ..self }
    }

    /// The period p, in the units of the data.
    pub fn period(&self) -> f64 {
        self.period
    }

    /// The bandwidth σ, in radians of the cycle.
    pub fn sigma(&self) -> f64 {
        self.sigma
    }

    /// The place of `x` in the cycle, from -1/2 to 1/2. Whole periods drop out exactly, so
    /// timestamps keep their digits.
    #[inline(always)]
    fn turns(self, x: f64) -> f64 {
        let whole_periods = (x / self.period).round_ties_even();
        whole_periods.mul_add(-self.period, x) / self.period
    }
}

impl<F: Real> Kernel<F> for Periodic {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        let mut sum = 0.0;
        for (x, y) in x.iter().zip(y) {
            let gap = self.turns(x.widen()) - self.turns(y.widen());
            sum += (PI * gap).sin().powi(2);
        }
        F::cast((-2.0 * sum / self.sigma.powi(2)).exp())
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        Rbf::with_sigma(self.sigma).block(
            self.coordinates(x).view(),
            self.coordinates(y).view(),
            out,
        );
    }

    fn check(&self) -> Result<(), KernelError> {
        check_positive::<F>("period", self.period, self.period)?;
        Kernel::<F>::check(&Rbf::with_sigma(self.sigma))
    }

    fn coordinates<'a>(&self, points: ArrayView2<'a, F>) -> CowArray<'a, F, Ix2> {
        let kernel = *self;
        let mut turns: Vec<_> = points.iter().copied().collect();
        simd::apply(
            &mut turns,
            #[inline(always)]
            move |x| F::cast(kernel.turns(x.widen())),
        );
        let mut circles = vec![[F::zero(); 2]; turns.len()];
        simd::cos_sin_turns(&turns, F::one(), &mut circles);
        let shape = (points.nrows(), 2 * points.ncols());
        Array2::from_shape_vec(shape, circles.into_flattened())
            .expect("two for each entry")
            .into()
    }

    fn is_psd(&self) -> Option<bool> {
        Some(true)
    }

    fn metric(&self) -> Option<Metric> {
        Some(Metric::Euclidean)
    }

    fn bandwidth(&self) -> Option<f64> {
        Some(self.sigma)
    }

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        Some(Self { sigma, ..*self })
    }
}

impl<F: Real> Parametric<F> for Periodic {
    fn parameters(&self) -> Vec<Parameter> {
        vec![
            Parameter::positive("periodic.period", Role::Period, self.period),
            Parameter::positive("periodic.sigma", Role::Bandwidth, self.sigma),
        ]
    }

    fn set_parameters(&mut self, values: &mut Values) {
        self.period = values.take();
        self.sigma = values.take();
    }

    fn contract(&self, points: ArrayView2<F>, weights: ArrayView2<F>, _: Wanted) -> Contraction<F> {
        let circles = self.coordinates(points);
        let rbf = Rbf::with_sigma(self.sigma);
        let mut contraction = rbf.contract(circles.view(), weights, Wanted::ParametersAndPoints);
        let by_circles = contraction.take_points();

        let radians_per_unit = F::cast(2.0 * PI / self.period);
        let by_points = Array2::from_shape_fn(points.dim(), |(i, j)| {
            let cosine = [i, 2 * j];
            let sine = [i, 2 * j + 1];
            radians_per_unit
                * (by_circles[sine] * circles[cosine] - by_circles[cosine] * circles[sine])
        });
        // A longer period acts as smaller points would. A common shift changes nothing.
        let centred = points.mapv(F::widen) - points::mean(points);
        let by_period = -(centred * by_points.mapv(F::widen)).sum();
        contraction.parameters.insert(0, by_period);
        contraction.points = Some(by_points);
        contraction
    }
}

impl Example for Periodic {
    fn example(draw: Draw) -> Option<Self> {
        Some(Self::with_period(draw.shape).with_sigma(draw.scale))
    }
}
