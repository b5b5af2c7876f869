//! Makes a kernel from an expression, and an expression from a kernel.

use std::collections::HashMap;

use crate::algebra::any::AnyKernel;
use crate::algebra::mapped::{InputMap, Mapped};
use crate::algebra::operators::Algebra;
use crate::catalogue::Matern;
use crate::kernel::Kernel;
use crate::text::column::Column;
use crate::text::error::{ExpressionError, excerpt};
use crate::text::expression::Expression;
use crate::text::family::Family;
use crate::text::leaf::Leaf;
use crate::text::limits::Depth;

impl Expression {
    /// Makes the kernel for data whose columns have these names, with defaults for the arguments
    /// that were left out.
    ///
    /// A name that several columns have means the first of them. The columns that a linear map
    /// makes have no names.
    pub fn kernel<S: AsRef<str>>(&self, column_names: &[S]) -> Result<AnyKernel, ExpressionError> {
        let names = column_names.iter().map(|name| Some(name.as_ref()));
        let kernel = self.build(&Scope::new(names.collect()), Depth::default())?;
        Kernel::<f64>::check(&kernel)?;
        Ok(kernel)
    }

    /// Makes the kernel of a part that has so many operations `around` it.
    fn build(&self, scope: &Scope, around: Depth) -> Result<AnyKernel, ExpressionError> {
        let part = |part: &Self, scope: &Scope| part.build(scope, around.with_operation()?);
        Ok(match self {
            Self::Leaf(leaf) => leaf.kernel(),
            Self::Sum(first, second) => (part(first, scope)? + part(second, scope)?).into(),
            Self::Product(first, second) => (part(first, scope)? * part(second, scope)?).into(),
            Self::Scaled { kernel, factor } => (part(kernel, scope)? * *factor).into(),
            Self::Power { kernel, exponent } => part(kernel, scope)?.pow(*exponent).into(),
            Self::Normalised(kernel) => part(kernel, scope)?.normalised().into(),
            Self::LengthScales { kernel, scales } => {
                part(kernel, scope)?.with_length_scales(scales).into()
            }
            Self::LinearMap { kernel, matrix } => {
                let unnamed = Scope::new(Vec::new());
                part(kernel, &unnamed)?.after_linear_map(matrix).into()
            }
            Self::Warped { kernel, warps } => part(kernel, scope)?.warped(warps.clone()).into(),
            Self::Columns { kernel, columns } => {
                let numbers = scope.numbers_of(columns)?;
                let chosen = scope.select(&numbers);
                part(kernel, &chosen)?.on_columns(numbers).into()
            }
        })
    }
}

/// The names of the columns that reach a part of a kernel.
struct Scope<'a> {
    names: Vec<Option<&'a str>>,
    numbers: HashMap<&'a str, usize>,
}

impl<'a> Scope<'a> {
    fn new(names: Vec<Option<&'a str>>) -> Self {
        let mut numbers = HashMap::new();
        for (number, name) in names.iter().enumerate() {
            if let Some(name) = *name {
                numbers.entry(name).or_insert(number);
            }
        }
        Self { names, numbers }
    }

    fn numbers_of(&self, columns: &[Column]) -> Result<Vec<usize>, ExpressionError> {
        let number_of = |column: &Column| match column {
            Column::Number(number) => Ok(*number),
            Column::Name(name) => match self.numbers.get(name.as_str()) {
                Some(number) => Ok(*number),
                None => Err(ExpressionError::UnknownColumn(excerpt(name))),
            },
        };
        columns.iter().map(number_of).collect()
    }

    /// The scope inside brackets that choose the columns with these `numbers`.
    fn select(&self, numbers: &[usize]) -> Self {
        let name_of = |&number: &usize| self.names.get(number).copied().flatten();
        Self::new(numbers.iter().map(name_of).collect())
    }
}

/// The expression of a kernel gives every argument, and its columns by number.
impl From<&AnyKernel> for Expression {
    fn from(kernel: &AnyKernel) -> Self {
        let leaf = match kernel {
            AnyKernel::Sum(sum) => return Self::Sum(boxed(&sum.0), boxed(&sum.1)),
            AnyKernel::Product(product) => {
                return Self::Product(boxed(&product.0), boxed(&product.1));
            }
            AnyKernel::Scaled(scaled) => {
                return Self::Scaled {
                    kernel: boxed(&scaled.kernel),
                    factor: scaled.factor,
                };
            }
            AnyKernel::Power(power) => {
                return Self::Power {
                    kernel: boxed(&power.kernel),
                    exponent: power.exponent,
                };
            }
            AnyKernel::Warped(warped) => {
                return Self::Warped {
                    kernel: boxed(&warped.kernel),
                    warps: warped.warps.clone(),
                };
            }
            AnyKernel::Normalised(inner) => return Self::Normalised(boxed(&inner.kernel)),
            AnyKernel::Mapped(mapped) => return mapped_expression(mapped),

            AnyKernel::Rbf(rbf) => match rbf.given_gamma() {
                Some(gamma) => Leaf::new(Family::Rbf).with_number("gamma", gamma),
                None => Leaf::new(Family::Rbf).with_number("sigma", rbf.sigma()),
            },
            AnyKernel::Laplacian(kernel) => {
                Leaf::new(Family::Laplacian).with_number("sigma", kernel.sigma())
            }
            AnyKernel::ChiSquared(kernel) => {
                Leaf::new(Family::ChiSquared).with_number("sigma", kernel.sigma())
            }
            AnyKernel::Matern(kernel) => {
                Leaf::new(matern_family(kernel)).with_number("sigma", kernel.sigma())
            }
            AnyKernel::RationalQuadratic(kernel) => Leaf::new(Family::RationalQuadratic)
                .with_number("sigma", kernel.sigma())
                .with_number("alpha", kernel.alpha()),
            AnyKernel::Periodic(kernel) => Leaf::new(Family::Periodic)
                .with_number("period", kernel.period())
                .with_number("sigma", kernel.sigma()),
            AnyKernel::Wendland(kernel) => Leaf::new(Family::Wendland)
                .with_number("radius", kernel.radius())
                .with_number("smoothness", kernel.smoothness().into()),
            AnyKernel::Linear(kernel) => match kernel.origin() {
                Some(origin) => Leaf::new(Family::Linear).with_origin(origin.to_vec()),
                None => Leaf::new(Family::Linear),
            },
            AnyKernel::Cosine(_) => Leaf::new(Family::Cosine),
            AnyKernel::Polynomial(kernel) => Leaf::new(Family::Polynomial)
                .with_number("degree", kernel.degree().into())
                .with_number("gamma", kernel.gamma())
                .with_number("offset", kernel.offset()),
            AnyKernel::Sigmoid(kernel) => Leaf::new(Family::Sigmoid)
                .with_number("gamma", kernel.gamma())
                .with_number("offset", kernel.offset()),
            AnyKernel::Constant(kernel) => {
                Leaf::new(Family::Constant).with_number("value", kernel.value())
            }
        };
        Self::Leaf(leaf)
    }
}

fn boxed(kernel: &AnyKernel) -> Box<Expression> {
    Box::new(kernel.into())
}

fn mapped_expression(mapped: &Mapped<AnyKernel>) -> Expression {
    let kernel = boxed(&mapped.kernel);
    match &mapped.map {
        InputMap::LengthScales(scales) => Expression::LengthScales {
            kernel,
            scales: scales.clone(),
        },
        InputMap::Matrix(matrix) => Expression::LinearMap {
            kernel,
            matrix: matrix.clone(),
        },
        InputMap::Columns(numbers) => Expression::Columns {
            kernel,
            columns: numbers.iter().copied().map(Column::Number).collect(),
        },
    }
}

fn matern_family(kernel: &Matern) -> Family {
    match kernel.nu() {
        ..1.0 => Family::Matern12,
        ..2.0 => Family::Matern32,
        _ => Family::Matern52,
    }
}
