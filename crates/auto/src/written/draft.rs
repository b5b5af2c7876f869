//! From a kernel's text to a kernel on the encoded columns, in which some numbers are still open.

use mercer_core::{CoreError, ErrorExt};
use mercer_kernels::parametric::{
    Parameter, Values, parameters_of, set_parameters_of, suggestions_of,
};
use mercer_kernels::text::{Column, Leaf};
use mercer_kernels::{AnyKernel, Expression, points};
use mercer_table::Encoding;
use ndarray::ArrayView2;

use super::columns::Scope;
use crate::error::AutoError;

/// The families that depend only on the difference of two rows, and do not repeat.
const STATIONARY: [&str; 7] = [
    "rbf",
    "laplacian",
    "matern12",
    "matern32",
    "matern52",
    "rational_quadratic",
    "wendland",
];

/// The significant digits that an open number keeps, so that the kernel's text is short and exact.
const DIGITS: usize = 4;

/// The rows on which the data's scales are measured.
const MEASURED_ROWS: usize = 1000;

/// What stands in for a bandwidth that the text leaves out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bandwidths {
    /// One number for all the columns.
    Common,
    /// A length scale for each column, if the kernel is stationary.
    ForEachColumn,
}

/// A kernel on the encoded columns, with defaults for the numbers that its text left out.
pub(crate) struct Draft {
    pub(crate) kernel: AnyKernel,
    /// The positions, among the kernel's parameters, of those that the text left out.
    pub(crate) open: Vec<usize>,
    /// For each kernel that was given length scales, those scales.
    pub(crate) length_scales: Vec<Vec<LengthScale>>,
    /// Whether it is a sum in which the text gave no factor, so that any multiple of it would do.
    pub(crate) has_open_height: bool,
}

/// An open length scale.
pub(crate) struct LengthScale {
    /// Its position among the kernel's parameters.
    pub(crate) position: usize,
    /// The column of the records that it divides.
    pub(crate) column: usize,
    /// Whether that column is an axis of numbers or times, and not an indicator or a cycle.
    pub(crate) is_of_axis: bool,
}

impl Draft {
    pub(crate) fn new(
        text: &Expression,
        encoding: &Encoding,
        bandwidths: Bandwidths,
    ) -> Result<Self, AutoError> {
        let mut binder = Binder::default();
        let bound = binder.bind(text, &Scope::of(encoding), bandwidths)?;
        Ok(Self {
            kernel: bound.kernel::<&str>(&[])?,
            open: binder.open,
            length_scales: binder.length_scales,
            has_open_height: matches!(text, Expression::Sum(..)) && !gives_any_factor(text),
        })
    }

    pub(crate) fn parameter_count(&self) -> usize {
        parameters(&self.kernel).len()
    }

    /// Refuses records that lack the kernel's columns, or on which it is not defined.
    pub(crate) fn check_on(&self, records: ArrayView2<f64>) -> Result<(), AutoError> {
        points::check_for(&self.kernel, records, None).map_err(|error| match error.core() {
            Some(CoreError::Domain { .. }) => AutoError::unsuited(
                "in `kernel`, chi_squared takes no negative values; give it columns that have none, and add `no-scale` so that they are not centred",
            ),
            _ => error.into(),
        })
    }

    /// The kernel with its open numbers at the data's own scales, for want of a target to learn from.
    pub(crate) fn scaled_to(&self, records: ArrayView2<f64>) -> Result<AnyKernel, AutoError> {
        /// The first pass settles the bandwidths, and the second the factors on those.
        const PASSES: usize = 2;

        self.check_on(records)?;
        let sample = points::select(records, &points::sample(records.nrows(), MEASURED_ROWS, 0));
        let mut kernel = self.kernel.clone();
        for _ in 0..PASSES {
            let suggestions = suggestions_of(&kernel, sample.view());
            self.change_open(&mut kernel, |position, value| {
                suggestions[position].unwrap_or(value)
            });
        }
        Ok(self.rounded(kernel))
    }

    /// A kernel of the draft's form, with its open numbers cut to a few digits.
    pub(crate) fn rounded(&self, mut kernel: AnyKernel) -> AnyKernel {
        self.change_open(&mut kernel, |_, value| to_digits(value, DIGITS));
        kernel
    }

    /// Replaces each open number by what `change` makes of its position and its value.
    fn change_open(&self, kernel: &mut AnyKernel, change: impl Fn(usize, f64) -> f64) {
        if self.open.is_empty() {
            return;
        }
        let mut values: Vec<_> = parameters(kernel)
            .iter()
            .map(|parameter| parameter.value)
            .collect();
        for &position in &self.open {
            values[position] = change(position, values[position]);
        }
        set_parameters_of::<f64, _>(kernel, &mut Values::new(&values));
    }
}

fn parameters(kernel: &AnyKernel) -> Vec<Parameter> {
    parameters_of::<f64, _>(kernel)
}

/// The number rounded to so many significant digits.
pub(super) fn to_digits(value: f64, digits: usize) -> f64 {
    let decimals = digits - 1;
    format!("{value:.decimals$e}").parse().unwrap_or(value)
}

/// Whether some number inside already multiplies this part of a sum, or will once it is bound.
pub(super) fn has_factor(part: &Expression) -> bool {
    match part {
        Expression::Scaled { .. } | Expression::Sum(..) => true,
        Expression::Leaf(leaf) => leaf.family() == "constant",
        Expression::Normalised(_) => false,
        Expression::Product(first, second) => has_factor(first) || has_factor(second),
        Expression::Power { kernel, .. }
        | Expression::LengthScales { kernel, .. }
        | Expression::LinearMap { kernel, .. }
        | Expression::Warped { kernel, .. }
        | Expression::Columns { kernel, .. } => has_factor(kernel),
    }
}

fn gives_any_factor(sum: &Expression) -> bool {
    match sum {
        Expression::Sum(first, second) => gives_any_factor(first) || gives_any_factor(second),
        part => has_factor(part),
    }
}

/// Rewrites an expression for the encoded columns. It meets the numbers in the order of the kernel's
/// parameters, and notes which are open.
#[derive(Default)]
struct Binder {
    /// The position of the next parameter.
    next: usize,
    open: Vec<usize>,
    length_scales: Vec<Vec<LengthScale>>,
}

impl Binder {
    fn pass_given(&mut self, count: usize) {
        self.next += count;
    }

    /// Notes that the next parameter is open, and returns its position.
    fn pass_open(&mut self) -> usize {
        self.open.push(self.next);
        self.next += 1;
        self.next - 1
    }

    fn bind(
        &mut self,
        text: &Expression,
        scope: &Scope,
        bandwidths: Bandwidths,
    ) -> Result<Box<Expression>, AutoError> {
        let bound = match text {
            Expression::Leaf(leaf) if leaf.family() == "periodic" => self.periodic(leaf, scope)?,
            Expression::Leaf(leaf) => self.leaf(leaf, scope, bandwidths),
            Expression::Sum(first, second) => Expression::Sum(
                self.part_of_sum(first, scope, bandwidths)?,
                self.part_of_sum(second, scope, bandwidths)?,
            ),
            Expression::Product(first, second) => Expression::Product(
                self.bind(first, scope, bandwidths)?,
                self.bind(second, scope, bandwidths)?,
            ),
            Expression::Scaled { kernel, factor } => {
                self.pass_given(1);
                Expression::Scaled {
                    kernel: self.bind(kernel, scope, bandwidths)?,
                    factor: *factor,
                }
            }
            Expression::Power { kernel, exponent } => Expression::Power {
                kernel: self.bind(kernel, scope, bandwidths)?,
                exponent: *exponent,
            },
            Expression::Normalised(kernel) => {
                Expression::Normalised(self.bind(kernel, scope, bandwidths)?)
            }
            Expression::LengthScales { kernel, scales } => {
                self.pass_given(scales.len());
                Expression::LengthScales {
                    kernel: self.bind(kernel, scope, Bandwidths::Common)?,
                    scales: scales.clone(),
                }
            }
            Expression::LinearMap { kernel, matrix } => {
                self.pass_given(matrix.len());
                Expression::LinearMap {
                    kernel: self.bind(kernel, &Scope::Mixed, Bandwidths::Common)?,
                    matrix: matrix.clone(),
                }
            }
            Expression::Warped { kernel, warps } => {
                self.pass_given(warps.iter().map(|warp| warp.rises().len()).sum());
                Expression::Warped {
                    kernel: self.bind(kernel, scope, bandwidths)?,
                    warps: warps.clone(),
                }
            }
            Expression::Columns { kernel, columns } => {
                let mut positions = Vec::new();
                for column in columns {
                    positions.extend(scope.positions_of(column)?);
                }
                Expression::Columns {
                    kernel: self.bind(kernel, &scope.select(&positions), bandwidths)?,
                    columns: positions.into_iter().map(Column::Number).collect(),
                }
            }
        };
        Ok(Box::new(bound))
    }

    fn part_of_sum(
        &mut self,
        part: &Expression,
        scope: &Scope,
        bandwidths: Bandwidths,
    ) -> Result<Box<Expression>, AutoError> {
        if has_factor(part) {
            return self.bind(part, scope, bandwidths);
        }
        self.pass_open();
        Ok(Box::new(Expression::Scaled {
            kernel: self.bind(part, scope, bandwidths)?,
            factor: 1.0,
        }))
    }

    fn leaf(&mut self, leaf: &Leaf, scope: &Scope, bandwidths: Bandwidths) -> Expression {
        let columns = scope.columns();
        let takes_length_scales = bandwidths == Bandwidths::ForEachColumn
            && columns.len() > 1
            && STATIONARY.contains(&leaf.family())
            && !leaf.is_given(leaf.argument_names()[0]);
        if !takes_length_scales {
            self.pass_arguments(leaf, &parameters(&leaf.kernel()));
            return Expression::Leaf(leaf.clone());
        }

        let mut scales = Vec::new();
        for column in columns {
            scales.push(LengthScale {
                position: self.pass_open(),
                column: column.number,
                is_of_axis: column.unit.is_some(),
            });
        }
        self.length_scales.push(scales);
        // The bandwidth comes first, and stays at 1.
        self.pass_given(1);
        self.pass_arguments(leaf, &parameters(&leaf.kernel())[1..]);
        Expression::LengthScales {
            kernel: Box::new(Expression::Leaf(leaf.clone())),
            scales: vec![1.0; columns.len()],
        }
    }

    /// A parameter such as `rbf.sigma` is named after its argument in the text.
    fn pass_arguments(&mut self, leaf: &Leaf, parameters: &[Parameter]) {
        for parameter in parameters {
            let argument = parameter.name.rsplit('.').next().unwrap_or_default();
            if leaf.is_given(argument) {
                self.pass_given(1);
            } else {
                self.pass_open();
            }
        }
    }

    /// A periodic kernel is the product of one for each axis, so each can have its period in its own
    /// unit. Indicators and the cycles of a date have nothing to repeat along.
    fn periodic(&mut self, leaf: &Leaf, scope: &Scope) -> Result<Expression, AutoError> {
        let Scope::Encoded(columns) = scope else {
            return Ok(self.leaf(leaf, scope, Bandwidths::Common));
        };
        let period = leaf.argument("period").unwrap_or(1.0);

        let mut parts = Vec::new();
        for (position, column) in columns.iter().enumerate() {
            let Some(unit) = column.unit else { continue };
            let rescaled = leaf.with_argument("period", period / unit)?;
            let part = self.leaf(&rescaled, scope, Bandwidths::Common);
            if columns.len() == 1 {
                return Ok(part);
            }
            parts.push(Expression::Columns {
                kernel: Box::new(part),
                columns: vec![Column::Number(position)],
            });
        }
        parts
            .into_iter()
            .reduce(|product, part| Expression::Product(Box::new(product), Box::new(part)))
            .ok_or(AutoError::unsuited(
                "in `kernel`, periodic needs a column of numbers or dates",
            ))
    }
}
