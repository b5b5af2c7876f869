//! From a kernel on the encoded columns to the text that gives it again, with nothing left open.

use mercer_kernels::text::Column;
use mercer_kernels::{AnyKernel, Expression};
use mercer_table::Encoding;

use super::columns::Scope;
use super::draft::{has_factor, to_digits};

/// The digits of a period that survive its way to the encoded unit and back.
const PERIOD_DIGITS: usize = 14;

/// The kernel with the table's names for its columns, and its periods in the table's units.
pub(crate) fn text_of(kernel: &AnyKernel, encoding: &Encoding) -> Expression {
    let mut text = Expression::from(kernel);
    rewrite(&mut text, &Scope::of(encoding));
    text
}

fn rewrite(text: &mut Expression, scope: &Scope) {
    match text {
        Expression::Leaf(leaf) => {
            if let [column] = scope.columns()
                && let (Some(period), Some(unit)) = (leaf.argument("period"), column.unit)
                && let Ok(own) =
                    leaf.with_argument("period", to_digits(period * unit, PERIOD_DIGITS))
            {
                *leaf = own;
            }
        }
        Expression::Sum(first, second) => {
            rewrite_part_of_sum(first, scope);
            rewrite_part_of_sum(second, scope);
        }
        Expression::Product(first, second) => {
            rewrite(first, scope);
            rewrite(second, scope);
        }
        Expression::Scaled { kernel, .. }
        | Expression::Power { kernel, .. }
        | Expression::Warped { kernel, .. }
        | Expression::Normalised(kernel) => rewrite(kernel, scope),
        Expression::LinearMap { kernel, .. } => rewrite(kernel, &Scope::Mixed),
        Expression::LengthScales { kernel, scales } => {
            rewrite(kernel, scope);
            // The names say which scale is whose.
            let all: Vec<_> = (0..scales.len()).collect();
            *text = Expression::Columns {
                kernel: Box::new(text.clone()),
                columns: scope.names_for(&all),
            };
        }
        Expression::Columns { kernel, columns } => {
            let positions: Vec<_> = columns.iter().filter_map(number_of).collect();
            let chosen = scope.select(&positions);
            match kernel.as_mut() {
                // These brackets already name the columns of the scales.
                Expression::LengthScales { kernel, .. } => rewrite(kernel, &chosen),
                other => rewrite(other, &chosen),
            }
            *columns = scope.names_for(&positions);
        }
    }
}

/// A part without a factor would have one learned, so a factor of 1 is written out.
fn rewrite_part_of_sum(part: &mut Expression, scope: &Scope) {
    rewrite(part, scope);
    if !has_factor(part) {
        *part = Expression::Scaled {
            kernel: Box::new(part.clone()),
            factor: 1.0,
        };
    }
}

fn number_of(column: &Column) -> Option<usize> {
    match column {
        Column::Number(number) => Some(*number),
        Column::Name(_) => None,
    }
}
