//! The tree that a kernel's text is parsed into.

use ndarray::Array2;

use crate::algebra::warp::Warp;
use crate::text::column::Column;
use crate::text::leaf::Leaf;

/// A kernel as it was written, with the names of its columns and without the arguments that were
/// left out.
///
/// It is parsed from text, and is printed and saved as text. [`kernel`](Self::kernel) makes an
/// [`AnyKernel`](crate::AnyKernel) of it. An `AnyKernel` can also be parsed directly if its columns
/// are given by number, and is printed with all its arguments.
///
/// ```
/// use mercer_kernels::{AnyKernel, Expression};
///
/// let expression: Expression = "Linear + periodic(12)[month] * RBF".parse()?;
/// assert_eq!(expression.to_string(), "linear + periodic(12)[month] * rbf");
///
/// let kernel = expression.kernel(&["price", "month"])?;
/// assert_eq!(kernel.to_string(), "linear + periodic(12, sigma=1)[1] * rbf(1)");
/// assert_eq!(kernel.to_string().parse::<AnyKernel>()?, kernel);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Grammar
///
/// ```text
/// sum       = product { "+" product }
/// product   = factor { "*" factor }                 at least one factor is not a number
/// factor    = number | selection [ "^" number ]
/// selection = atom { "[" column { "," column } "]" }
/// atom      = "(" sum ")"
///           | family [ "(" [ argument { "," argument } ] ")" ]
///           | "normalised" "(" sum ")"
///           | "length_scales" "(" sum "," [ "scales=" ] list ")"
///           | "linear_map" "(" sum "," [ "matrix=" ] "[" list { "," list } "]" ")"
///           | "warped" "(" sum "," [ "warps=" ] "[" warp { "," warp } "]" ")"
/// warp      = "warp" "(" [ "knots=" ] list "," [ "rises=" ] ( list | "[]" )
///             [ "," [ "ends=" ] ( "constant" | "linear" ) ] ")"
/// argument  = [ name "=" ] ( number | list )        those with names come last
/// list      = "[" number { "," number } "]"
/// column    = digits | name | quoted name
/// ```
///
/// | family | arguments in order, with their defaults |
/// |---|---|
/// | `rbf`, `laplacian`, `chi_squared` | `sigma=1`, or `gamma` by name in its place |
/// | `matern12`, `matern32`, `matern52` | `sigma=1` |
/// | `rational_quadratic` | `sigma=1`, `alpha=1` |
/// | `periodic` | `period`, which is required, and `sigma=1` |
/// | `wendland` | `radius=1`, `smoothness=1` |
/// | `linear` | `origin`, a list, by default zero |
/// | `cosine` | none |
/// | `polynomial` | `degree=3`, `gamma=1`, `offset=1` |
/// | `sigmoid` | `gamma=1`, `offset=0` |
/// | `constant` | `value=1` |
///
/// `+` and `*` group from the left, as in Rust, so `2 * a * b` is `(2 * a) * b`. Operations may be
/// nested 256 deep, and at most 6 of those may be normalisations.
///
/// Letter case, `-` and `_` do not matter in the names of kernels and arguments. A column's name is
/// exact. It needs quotation marks, single or double, if it is all digits or holds a comma, a
/// square bracket or a double quotation mark. Inside them, the mark itself is written twice.
/// Columns are chosen from those that the enclosing brackets chose, and numbers count from 0.
///
/// # Printing
///
/// Parsing what was printed gives an equal expression. A precision, as in `{:.3}`, rounds the
/// numbers to so many significant digits. That is for reading, and can make a warp's knots equal.
#[derive(Debug, Clone, PartialEq)]
pub enum Expression {
    /// A kernel of the catalogue, such as `rbf(2)`.
    Leaf(Leaf),
    /// The sum `a + b`.
    Sum(Box<Self>, Box<Self>),
    /// The product `a * b`.
    Product(Box<Self>, Box<Self>),
    /// A kernel times a number, `2 * k` or `k * 2`.
    Scaled {
        /// The kernel that is scaled.
        kernel: Box<Self>,
        /// The factor, which is positive.
        factor: f64,
    },
    /// A kernel raised to a whole power, `k^3`.
    Power {
        /// The kernel that is raised to the power.
        kernel: Box<Self>,
        /// The exponent, from 1 to 1,000.
        exponent: u32,
    },
    /// A kernel scaled to be 1 between equal rows, `normalised(k)`.
    Normalised(Box<Self>),
    /// A kernel with a length scale for each column, `length_scales(k, [1, 2])`.
    LengthScales {
        /// The kernel that is applied to the divided columns.
        kernel: Box<Self>,
        /// The number by which each column is divided.
        scales: Vec<f64>,
    },
    /// A kernel applied after a linear map, `linear_map(k, [[1, 0], [2, 1]])`.
    LinearMap {
        /// The kernel that is applied to the mapped rows.
        kernel: Box<Self>,
        /// The matrix, with a row for each column of the data.
        matrix: Array2<f64>,
    },
    /// A kernel applied after a warp of each column, `warped(k, [warp([0, 1], [2])])`.
    Warped {
        /// The kernel that is applied to the warped rows.
        kernel: Box<Self>,
        /// The warp of each column.
        warps: Vec<Warp>,
    },
    /// A kernel on some of the columns, `k[age, income]`.
    Columns {
        /// The kernel that is applied to the columns.
        kernel: Box<Self>,
        /// The columns, in the order in which the kernel receives them.
        columns: Vec<Column>,
    },
}
