//! Draws the gallery: a picture for each idea.

mod curves;
mod features;
mod learning;
#[path = "../shapes/mod.rs"]
#[expect(dead_code, reason = "the moons are for other examples")]
mod shapes;
mod toolkit;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    for (name, picture) in [
        ("polynomials.svg", curves::polynomials()?),
        ("bandwidths.svg", curves::bandwidths()?),
        ("bumps.svg", curves::bumps()?),
        ("ring.svg", features::ring()?),
        ("waves.svg", features::waves()?),
        ("growth.svg", features::growth()?),
        ("forecast.svg", learning::forecast()?),
        ("warps.svg", learning::warps()?),
        ("outliers.svg", toolkit::outliers()?),
        ("quantiles.svg", toolkit::quantiles()?),
        ("witness.svg", toolkit::witness()?),
        ("documents.svg", toolkit::documents()?),
        ("penalties.svg", toolkit::penalties()?),
    ] {
        picture.save(name)?;
        println!("drew {name}");
    }
    Ok(())
}
