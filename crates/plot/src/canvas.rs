//! From a drawing to a file, in either format.

use std::path::Path;
use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;

use crate::PlotError;

/// Twice the size at which it is usually shown, since plotters draws on whole pixels.
const SIZE: (u32, u32) = (1600, 1000);
pub(crate) const FONT: &str = "sans-serif";

pub(crate) trait Drawing {
    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Result<(), PlotError>;
}

pub(crate) fn to_svg(drawing: &impl Drawing) -> Result<String, PlotError> {
    let mut svg = String::new();
    render(drawing, SVGBackend::with_string(&mut svg, SIZE))?;
    Ok(svg)
}

pub(crate) fn save(drawing: &impl Drawing, path: &Path) -> Result<(), PlotError> {
    let unwritten = |cause: String| PlotError::Write { path: path.into(), cause };
    match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(format) if format == "svg" => {
            std::fs::write(path, to_svg(drawing)?).map_err(|error| unwritten(error.to_string()))
        }
        Some(format) if format == "png" => {
            // The bitmap backend saves even when drawing fails, which would spoil an older picture.
            to_svg(drawing)?;
            render(drawing, BitMapBackend::new(path, SIZE)).map_err(|error| match error {
                PlotError::Drawing(cause) => unwritten(cause),
                other => other,
            })
        }
        _ => Err(PlotError::Format(path.into())),
    }
}

fn render(drawing: &impl Drawing, backend: impl DrawingBackend) -> Result<(), PlotError> {
    static FONT_LOADED: Once = Once::new();
    FONT_LOADED.call_once(|| {
        let loaded = register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
        assert!(loaded.is_ok(), "the built-in font is valid");
    });
    let area = backend.into_drawing_area();
    area.fill(&WHITE).map_err(failed)?;
    drawing.draw(&area)?;
    area.present().map_err(failed)
}

pub(crate) fn failed(error: impl std::error::Error) -> PlotError {
    PlotError::Drawing(error.to_string())
}

/// plotters escapes markup, but XML has no way to hold these characters.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}
