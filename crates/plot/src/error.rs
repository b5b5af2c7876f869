use std::path::PathBuf;

/// Why a plot could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlotError {
    /// There are no points.
    #[error("there is nothing to draw; give at least one row")]
    Empty,
    /// A series and its x values differ in length.
    #[error("the series {series:?} has {found} values for {expected} x values")]
    Length {
        /// Its label.
        series: String,
        /// The number of x values.
        expected: usize,
        /// Its length.
        found: usize,
    },
    /// A value cannot be placed on an axis.
    #[error("the value {0:?} cannot be drawn; leave it out, or change its scale or the axis")]
    Value(f64),
    /// There are too many panels.
    #[error("there are {0} panels; draw at most 100 in a picture")]
    Panels(usize),
    /// The file name gives no known format.
    #[error("cannot tell the format of {}; end the name in .svg or .png", .0.display())]
    Format(PathBuf),
    /// The file could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// The plotting library failed.
    #[error("drawing failed: {0}")]
    Drawing(String),
}
