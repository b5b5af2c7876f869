//! The text of a warp, such as `warp(knots=[0, 1, 5], rises=[2, 1], ends=linear)`.

use std::fmt::{self, Formatter};

use crate::algebra::warp::{Ends, Warp};
use crate::text::cursor::Cursor;
use crate::text::error::ParseError;
use crate::text::family::spells;
use crate::text::number::write_numbers;

pub(super) fn write_warp(f: &mut Formatter, warp: &Warp) -> fmt::Result {
    f.write_str("warp(knots=")?;
    write_numbers(f, warp.knots())?;
    f.write_str(", rises=")?;
    write_numbers(f, warp.rises())?;
    match warp.ends() {
        Ends::Constant => f.write_str(")"),
        Ends::Linear => f.write_str(", ends=linear)"),
    }
}

pub(super) fn parse_warp(cursor: &mut Cursor) -> Result<Warp, ParseError> {
    let start = *cursor;
    if !cursor.name().is_some_and(|name| spells(name, "warp")) {
        return Err(start.unexpected("a warp, such as `warp(knots=[0, 1], rises=[2])`"));
    }

    let opening = *cursor;
    cursor.expect('(', "`(` and the warp's knots")?;
    cursor.skip_label("knots");
    let knots = cursor.numbers()?;
    cursor.expect(',', "`,` and the warp's rises")?;
    cursor.skip_label("rises");
    let mut warp = Warp::new(knots, rises(cursor)?);
    if cursor.eat(',') {
        cursor.skip_label("ends");
        warp = warp.with_ends(ends(cursor)?);
    }
    cursor.close(opening, "`)`")?;

    warp.check::<f64>().map_err(|cause| start.error(cause))?;
    Ok(warp)
}

/// Reads the rises, of which a warp with a single knot has none.
fn rises(cursor: &mut Cursor) -> Result<Vec<f64>, ParseError> {
    let mut ahead = *cursor;
    if ahead.eat('[') && ahead.eat(']') {
        *cursor = ahead;
        return Ok(Vec::new());
    }
    cursor.numbers()
}

fn ends(cursor: &mut Cursor) -> Result<Ends, ParseError> {
    let start = *cursor;
    match cursor.name() {
        Some(name) if spells(name, "constant") => Ok(Ends::Constant),
        Some(name) if spells(name, "linear") => Ok(Ends::Linear),
        _ => Err(start.unexpected("`constant` or `linear` for the warp's ends")),
    }
}
