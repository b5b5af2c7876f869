//! Prints how often 90% intervals cover the truth, over many simulated data sets.
//!
//! Name `statistics`, `schemes` or `curves` to print only that table.

mod curves;
mod schemes;
mod statistics;
mod study;

use study::Outcome;

fn main() -> Outcome<()> {
    let wanted = std::env::args().nth(1);
    let is_wanted = |name: &str| wanted.as_deref().is_none_or(|wanted| wanted == name);
    if is_wanted("statistics") {
        statistics::print()?;
    }
    if is_wanted("schemes") {
        schemes::print()?;
    }
    if is_wanted("curves") {
        curves::print()?;
    }
    Ok(())
}
