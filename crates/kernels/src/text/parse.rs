//! Parses a kernel's text by recursive descent, with a method for each rule of the grammar.

use std::str::FromStr;

use ndarray::Array2;
use serde::{Deserialize, Deserializer, de};

use crate::algebra::any::AnyKernel;
use crate::algebra::mapped::InputMap;
use crate::algebra::operators::Algebra;
use crate::algebra::warp::Warp;
use crate::catalogue::Cosine;
use crate::kernel::Kernel;
use crate::parameters::check_positive;
use crate::text::column::Column;
use crate::text::cursor::Cursor;
use crate::text::error::{ExpressionError, ParseError, excerpt};
use crate::text::expression::Expression;
use crate::text::family::{Family, spells};
use crate::text::limits::Depth;
use crate::text::number::whole;
use crate::text::parse_leaf::parse_leaf;
use crate::text::warp::parse_warp;

impl FromStr for Expression {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse(text, ColumnNames::Allowed)
    }
}

/// Reads the grammar of [`Expression`], with columns by number alone.
impl FromStr for AnyKernel {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse(text, ColumnNames::Refused)?
            .kernel::<&str>(&[])
            .map_err(|cause| Cursor::new(text).error(cause))
    }
}

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map_err(de::Error::custom)
    }
}

fn parse(text: &str, column_names: ColumnNames) -> Result<Expression, ParseError> {
    let mut parser = Parser {
        cursor: Cursor::new(text),
        column_names,
        parentheses: Depth::default(),
    };
    let tree = parser.sum()?;

    let end = parser.cursor;
    match end.peek() {
        None => Ok(*tree.root),
        Some(bracket @ (')' | ']')) => Err(end.error(ExpressionError::Unopened(bracket))),
        Some(_) => Err(end.unexpected("`+`, `*` or the end of the text")),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum ColumnNames {
    Allowed,
    Refused,
}

/// An operation that is written as a function of a kernel.
#[derive(Clone, Copy)]
enum Function {
    Normalised,
    LengthScales,
    LinearMap,
    Warped,
}

impl Function {
    const ALL: [Self; 4] = [
        Self::Normalised,
        Self::LengthScales,
        Self::LinearMap,
        Self::Warped,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Normalised => "normalised",
            Self::LengthScales => "length_scales",
            Self::LinearMap => "linear_map",
            Self::Warped => "warped",
        }
    }

    fn find(written: &str) -> Option<Self> {
        if spells(written, "normalized") {
            return Some(Self::Normalised);
        }
        Self::ALL
            .into_iter()
            .find(|function| spells(written, function.name()))
    }
}

/// An expression with its depth, which is checked as it grows so that no tree is too deep to drop.
struct Tree {
    root: Box<Expression>,
    depth: Depth,
}

impl Tree {
    /// Puts the tree under the `operation` that is written at `place`.
    fn wrap(
        self,
        place: Cursor,
        operation: impl FnOnce(Box<Expression>) -> Expression,
    ) -> Result<Self, ParseError> {
        let depth = self.depth.with_operation();
        Ok(Self {
            depth: depth.map_err(|cause| place.error(cause))?,
            root: Box::new(operation(self.root)),
        })
    }

    /// Puts two trees under the `operation` that is written at `place`.
    fn join(
        mut self,
        second: Self,
        place: Cursor,
        operation: fn(Box<Expression>, Box<Expression>) -> Expression,
    ) -> Result<Self, ParseError> {
        self.depth = self.depth.max(second.depth);
        self.wrap(place, |first| operation(first, second.root))
    }

    fn scale(self, factor: f64, place: Cursor) -> Result<Self, ParseError> {
        self.wrap(place, |kernel| Expression::Scaled { kernel, factor })
    }
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    column_names: ColumnNames,
    /// The parentheses that are open, which bound the parser's own recursion.
    parentheses: Depth,
}

impl Parser<'_> {
    fn sum(&mut self) -> Result<Tree, ParseError> {
        let mut tree = self.product()?;
        loop {
            let place = self.cursor;
            if !self.cursor.eat('+') {
                return Ok(tree);
            }
            tree = tree.join(self.product()?, place, Expression::Sum)?;
        }
    }

    fn product(&mut self) -> Result<Tree, ParseError> {
        let start = self.cursor;
        let leading_factors = self.leading_factors()?;
        let mut tree = self.power()?;
        for factor in leading_factors.into_iter().rev() {
            tree = tree.scale(factor, start)?;
        }

        loop {
            let place = self.cursor;
            if !self.cursor.eat('*') {
                return Ok(tree);
            }
            tree = if self.cursor.is_at_number() {
                tree.scale(self.factor()?, place)?
            } else {
                tree.join(self.power()?, place, Expression::Product)?
            };
        }
    }

    /// Reads the numbers that come before a product's first kernel, each with its `*`.
    fn leading_factors(&mut self) -> Result<Vec<f64>, ParseError> {
        let mut factors = Vec::new();
        while self.cursor.is_at_number() {
            let place = self.cursor;
            factors.push(self.factor()?);
            if !self.cursor.eat('*') {
                return Err(place.error(ExpressionError::LoneNumber));
            }
        }
        Ok(factors)
    }

    fn factor(&mut self) -> Result<f64, ParseError> {
        let place = self.cursor;
        let factor = self.cursor.number()?;
        check_positive::<f64>("the factor", factor, factor).map_err(|cause| place.error(cause))?;
        Ok(factor)
    }

    fn power(&mut self) -> Result<Tree, ParseError> {
        let tree = self.selection()?;
        if !self.cursor.eat('^') {
            return Ok(tree);
        }
        let place = self.cursor;
        let exponent = to_exponent(self.cursor.number()?).map_err(|cause| place.error(cause))?;
        tree.wrap(place, |kernel| Expression::Power { kernel, exponent })
    }

    fn selection(&mut self) -> Result<Tree, ParseError> {
        let mut tree = self.atom()?;
        while self.cursor.peek() == Some('[') {
            let place = self.cursor;
            let columns = self.columns()?;
            tree = tree.wrap(place, |kernel| Expression::Columns { kernel, columns })?;
        }
        Ok(tree)
    }

    fn columns(&mut self) -> Result<Vec<Column>, ParseError> {
        let refuses_names = self.column_names == ColumnNames::Refused;
        self.cursor.list(|cursor| {
            let place = *cursor;
            match cursor.column()? {
                Column::Name(name) if refuses_names => {
                    Err(place.error(ExpressionError::NamedColumn(excerpt(&name))))
                }
                column => Ok(column),
            }
        })
    }

    fn atom(&mut self) -> Result<Tree, ParseError> {
        let start = self.cursor;
        if start.peek() == Some('(') {
            let tree = self.open_parenthesis()?;
            self.cursor.close(start, "`+`, `*` or `)`")?;
            return Ok(tree);
        }

        let Some(name) = self.cursor.name() else {
            return Err(start.unexpected("a kernel"));
        };
        match Function::find(name) {
            Some(function) => self.call(function),
            None => leaf(&mut self.cursor, name, start),
        }
    }

    /// Reads `(` and the sum after it.
    fn open_parenthesis(&mut self) -> Result<Tree, ParseError> {
        let place = self.cursor;
        self.cursor.expect('(', "`(` and a kernel")?;

        let outside = self.parentheses;
        let inside = outside.with_operation();
        self.parentheses = inside.map_err(|cause| place.error(cause))?;
        let tree = self.sum()?;
        self.parentheses = outside;
        Ok(tree)
    }

    /// Reads the parentheses after the name of a `function`.
    fn call(&mut self, function: Function) -> Result<Tree, ParseError> {
        let opening = self.cursor;
        let mut inner = self.open_parenthesis()?;
        let tree = match function {
            Function::Normalised => {
                let depth = inner.depth.with_normalisation();
                inner.depth = depth.map_err(|cause| opening.error(cause))?;
                inner.wrap(opening, Expression::Normalised)?
            }
            Function::LengthScales => {
                let scales = length_scales(&mut self.cursor)?;
                inner.wrap(opening, |kernel| Expression::LengthScales {
                    kernel,
                    scales,
                })?
            }
            Function::Warped => {
                let warps = warps(&mut self.cursor)?;
                inner.wrap(opening, |kernel| Expression::Warped { kernel, warps })?
            }
            Function::LinearMap => {
                let matrix = matrix(&mut self.cursor)?;
                inner.wrap(opening, |kernel| Expression::LinearMap { kernel, matrix })?
            }
        };
        self.cursor.close(opening, "`)`")?;
        Ok(tree)
    }
}

/// Reads the rest of the kernel whose `name` was at `start`.
fn leaf<'a>(cursor: &mut Cursor<'a>, name: &str, start: Cursor<'a>) -> Result<Tree, ParseError> {
    let mut families = Family::ALL.into_iter();
    let Some(family) = families.find(|family| spells(name, family.name())) else {
        let mut known = Family::ALL.map(Family::name).to_vec();
        known.extend(Function::ALL.map(Function::name));
        let name = excerpt(name);
        return Err(start.error(ExpressionError::UnknownKernel { name, known }));
    };
    Ok(Tree {
        root: Box::new(Expression::Leaf(parse_leaf(cursor, family, start)?)),
        depth: Depth::default(),
    })
}

fn to_exponent(value: f64) -> Result<u32, ExpressionError> {
    let exponent = whole("the exponent", value)?;
    // The range is the same whichever kernel is raised to the power.
    Kernel::<f64>::check(&Cosine.pow(exponent))?;
    Ok(exponent)
}

/// Reads the comma and the list that follow the kernel in `length_scales(..)`.
fn length_scales(cursor: &mut Cursor) -> Result<Vec<f64>, ParseError> {
    cursor.expect(',', "`,` and the length scales, such as `[1, 2]`")?;
    cursor.skip_label("scales");
    cursor.list(|cursor| {
        let place = *cursor;
        let scale = cursor.number()?;
        check_positive::<f64>("a length scale", scale, scale)
            .map_err(|cause| place.error(cause))?;
        Ok(scale)
    })
}

/// Reads the comma and the list that follow the kernel in `warped(..)`.
fn warps(cursor: &mut Cursor) -> Result<Vec<Warp>, ParseError> {
    cursor.expect(',', "`,` and a list with a warp for each column")?;
    cursor.skip_label("warps");
    cursor.list(parse_warp)
}

/// Reads the comma and the rows that follow the kernel in `linear_map(..)`.
fn matrix(cursor: &mut Cursor) -> Result<Array2<f64>, ParseError> {
    cursor.expect(',', "`,` and a matrix, such as `[[1, 0], [2, 1]]`")?;
    cursor.skip_label("matrix");

    let start = *cursor;
    let mut width = None;
    let rows = cursor.list(|cursor| {
        let place = *cursor;
        let row = cursor.numbers()?;
        let found = row.len();
        let expected = *width.get_or_insert(found);
        if found != expected {
            return Err(place.error(ExpressionError::RaggedMatrix { expected, found }));
        }
        Ok(row)
    })?;

    let matrix = Array2::from_shape_fn((rows.len(), rows[0].len()), |(i, j)| rows[i][j]);
    let map = InputMap::Matrix(matrix.clone());
    map.check::<f64>().map_err(|cause| start.error(cause))?;
    Ok(matrix)
}
