//! Checks a kernel's derivatives against finite differences.

use ndarray::{Array2, ArrayBase, ArrayView2, Data, Ix2};

use super::check::Violation;
use super::strategies::{Flavour, generate};
use crate::error::KernelError;
use crate::kernel::Kernel;
use crate::parametric::{Values, Wanted, set_parameters_of};
use crate::points;

/// Numbers of columns on both sides of the threshold at which distances change their method.
const WIDTHS: [usize; 5] = [1, 2, 3, 5, 8];
const ROWS: usize = 12;
/// The steps of the differences. A derivative must agree at one of them, since a long step can pass
/// a kink and a short one loses digits.
const STEPS: [f64; 3] = [1e-5, 1e-6, 1e-7];
/// The error allowed, as a share of the derivative's size plus Σ |W k|.
const TOLERANCE: f64 = 1e-6;

/// Runs [`check_gradient_on`] on fixed data of 1 to 8 columns.
///
/// Data that the kernel's `check_points` refuses is tried again in absolute value, and left out if it
/// is still refused.
pub fn check_gradient(kernel: &(impl Kernel<f64> + Clone)) -> Result<(), Violation> {
    let mut outcome = Err(KernelError::from(mercer_core::CoreError::NoRows).into());
    for columns in WIDTHS {
        let mut x = generate::<f64>(ROWS, columns, Flavour::Plain, 0);
        if kernel.check_points(x.view()).is_err() {
            x = x.abs();
        }
        match kernel.check_points(x.view()) {
            Ok(()) => outcome = Ok(check_gradient_on(kernel, &x)?),
            Err(refusal) => outcome = outcome.map_err(|_| refusal.into()),
        }
    }
    outcome
}

/// Checks the [`Parametric`](crate::Parametric) implementation of a kernel on the rows of `x`: that
/// its contraction with random weights has the sum and the derivatives that `eval` gives.
pub fn check_gradient_on<K: Kernel<f64> + Clone>(
    kernel: &K,
    x: &ArrayBase<impl Data<Elem = f64>, Ix2>,
) -> Result<(), Violation> {
    points::check_for(kernel, x.view(), None)?;
    let parametric = kernel.as_parametric().ok_or(Violation::NotParametric)?;
    let parameters = parametric.parameters();
    let noise = generate::<f64>(x.nrows(), x.nrows(), Flavour::Plain, 1);
    let weights = (&noise + &noise.t()).as_standard_layout().into_owned();
    let contraction = parametric.contract(x.view(), weights.view(), Wanted::ParametersAndPoints);

    let terms_at = |kernel: &K, x: ArrayView2<f64>| {
        Array2::from_shape_fn(weights.dim(), |(i, j)| {
            weights[[i, j]] * kernel.eval(x.row(i), x.row(j))
        })
    };
    let terms = terms_at(kernel, x.view());
    let size = terms.abs().sum();
    let compare = |what: String, given: f64, expected: &dyn Fn(f64) -> f64| {
        let agrees =
            |&step: &f64| (given - expected(step)).abs() <= TOLERANCE * (size + given.abs());
        if STEPS.iter().any(agrees) {
            return Ok(());
        }
        Err(Violation::Contraction {
            what,
            given,
            expected: expected(STEPS[0]),
        })
    };

    compare("the sum".into(), contraction.sum, &|_| terms.sum())?;
    let count = contraction.parameters.len() as f64;
    if contraction.parameters.len() != parameters.len() {
        return Err(Violation::Contraction {
            what: "the number of derivatives".into(),
            given: count,
            expected: parameters.len() as f64,
        });
    }

    for (place, parameter) in parameters.iter().enumerate() {
        let sum_at = |shift: f64| {
            let mut values: Vec<f64> = parameters.iter().map(|parameter| parameter.value).collect();
            values[place] = parameter.scale.value(parameter.unconstrained() + shift);
            let mut moved = kernel.clone();
            set_parameters_of(&mut moved, &mut Values::new(&values));
            terms_at(&moved, x.view()).sum()
        };
        let what = format!("the derivative by {}", parameter.name);
        compare(what, contraction.parameters[place], &|step| {
            (sum_at(step) - sum_at(-step)) / (2.0 * step)
        })?;
    }

    let Some(by_points) = contraction.points else {
        return Ok(());
    };
    for ((row, column), _) in x.indexed_iter() {
        let sum_at = |shift: f64| {
            let mut moved = x.to_owned();
            moved[[row, column]] += shift;
            terms_at(kernel, moved.view()).sum()
        };
        let what = format!("the derivative by column {column} of row {row}");
        let given = by_points.get([row, column]).copied().unwrap_or(f64::NAN);
        compare(what, given, &|step| {
            (sum_at(step) - sum_at(-step)) / (2.0 * step)
        })?;
    }
    Ok(())
}
