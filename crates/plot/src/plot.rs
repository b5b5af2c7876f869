//! The builder of a plot.

use crate::axis::NamedTick;
use std::collections::BTreeMap;
use std::path::Path;

use crate::axis::Scale;
use crate::canvas::Canvas;
use crate::error::PlotError;
use crate::font::printable;
use crate::frame::Frame;
use crate::layer::{BLACK_IN_PALETTE, Layer, Mark};

const MAX_BINS: usize = 60;

/// Layers on one pair of axes, drawn in the order given. An empty label stays out of the legend.
///
/// Each line or set of rules takes the next colour, and a band takes that of the line that follows it.
#[derive(Debug, Clone, Default)]
pub struct Plot {
    pub(crate) frame: Frame,
}

/// Numbers by reference: a slice, a `Vec`, an ndarray vector or a column of a matrix.
pub trait Values<'a>: IntoIterator<Item = &'a Self::Number> {
    /// The type of each number, such as `f32` or `f64`.
    type Number: Copy + Into<f64> + 'a;
}

impl<'a, N: Copy + Into<f64> + 'a, T: IntoIterator<Item = &'a N>> Values<'a> for T {
    type Number = N;
}

fn to_vec<'a>(values: impl Values<'a>) -> Vec<f64> {
    values.into_iter().map(|&value| value.into()).collect()
}

impl Plot {
    /// Starts a plot with no layers yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a curve through these points, which may come in any order.
    pub fn line<'a>(self, label: &str, x: impl Values<'a>, y: impl Values<'a>) -> Self {
        self.with_layer(Mark::Line, label, to_vec(x), vec![to_vec(y)])
    }

    /// Adds a grey dot at each point.
    pub fn points<'a>(self, label: &str, x: impl Values<'a>, y: impl Values<'a>) -> Self {
        self.with_layer(Mark::Points, label, to_vec(x), vec![to_vec(y)])
    }

    /// Adds dots in the colour with this number, for a class or a cluster.
    pub fn group<'a>(
        self,
        label: &str,
        colour: usize,
        x: impl Values<'a>,
        y: impl Values<'a>,
    ) -> Self {
        self.points(label, x, y).coloured(colour)
    }

    /// Adds a ring around each point.
    pub fn rings<'a>(self, label: &str, x: impl Values<'a>, y: impl Values<'a>) -> Self {
        self.with_layer(Mark::Rings, label, to_vec(x), vec![to_vec(y)])
    }

    /// Tints the plane by colour numbers on a grid, given row by row: x runs fastest.
    pub fn regions<'a>(
        mut self,
        x: impl Values<'a>,
        y: impl Values<'a>,
        colours: impl IntoIterator<Item = usize>,
    ) -> Self {
        let x = to_vec(x);
        let y = to_vec(y);
        let colours: Vec<_> = colours.into_iter().collect();
        if x.is_empty() {
            return self;
        }

        // Each run of one colour along a row is one rectangle.
        let mut corners_by_colour = BTreeMap::<usize, Corners>::new();
        for (row, colours) in colours.chunks(x.len()).take(y.len()).enumerate() {
            let mut start = 0;
            for run in colours.chunk_by(usize::eq) {
                let end = start + run.len();
                let corners = corners_by_colour.entry(run[0]).or_default();
                corners.x.extend([cell_edge(&x, start), cell_edge(&x, end)]);
                corners
                    .y
                    .extend([cell_edge(&y, row), cell_edge(&y, row + 1)]);
                start = end;
            }
        }

        for (colour, corners) in corners_by_colour {
            self = self
                .with_layer(Mark::Cells, "", corners.x, vec![corners.y])
                .coloured(colour);
        }
        self
    }

    /// Draws black lines between the [`regions`](Self::regions) of the same arguments.
    pub fn borders<'a>(
        self,
        x: impl Values<'a>,
        y: impl Values<'a>,
        colours: impl IntoIterator<Item = usize>,
    ) -> Self {
        let x = to_vec(x);
        let y = to_vec(y);
        let colours: Vec<_> = colours.into_iter().take(x.len() * y.len()).collect();
        let mut ends = Corners::default();
        for (cell, colour) in colours.iter().enumerate() {
            let row = cell / x.len();
            let column = cell % x.len();
            let [left, right] = [column, column + 1].map(|edge| cell_edge(&x, edge));
            let [bottom, top] = [row, row + 1].map(|edge| cell_edge(&y, edge));
            if column > 0 && colours[cell - 1] != *colour {
                ends.x.extend([left, left]);
                ends.y.extend([bottom, top]);
            }
            if row > 0 && colours[cell - x.len()] != *colour {
                ends.x.extend([left, right]);
                ends.y.extend([bottom, bottom]);
            }
        }
        self.with_layer(Mark::Spans, "", ends.x, vec![ends.y])
            .coloured(BLACK_IN_PALETTE)
    }

    /// Shades the area between two curves.
    pub fn band<'a>(
        self,
        label: &str,
        x: impl Values<'a>,
        lower: impl Values<'a>,
        upper: impl Values<'a>,
    ) -> Self {
        self.with_layer(
            Mark::Band,
            label,
            to_vec(x),
            vec![to_vec(lower), to_vec(upper)],
        )
    }

    /// Adds an upright bar at each x, for ends that do not form curves.
    pub fn bars<'a>(
        self,
        label: &str,
        x: impl Values<'a>,
        lower: impl Values<'a>,
        upper: impl Values<'a>,
    ) -> Self {
        self.with_layer(
            Mark::Bars,
            label,
            to_vec(x),
            vec![to_vec(lower), to_vec(upper)],
        )
    }

    /// Adds a level line at each y, from `left` to `right`, in the colour with this number.
    pub fn spans<'a>(
        self,
        label: &str,
        colour: usize,
        y: impl Values<'a>,
        left: impl Values<'a>,
        right: impl Values<'a>,
    ) -> Self {
        let ends = to_vec(left)
            .into_iter()
            .zip(to_vec(right))
            .flat_map(<[f64; 2]>::from);
        let heights = to_vec(y).into_iter().flat_map(|y| [y, y]);
        self.with_layer(Mark::Spans, label, ends.collect(), vec![heights.collect()])
            .coloured(colour)
    }

    /// Adds a thin grey line through these points, for the eye to compare with.
    pub fn guide<'a>(self, x: impl Values<'a>, y: impl Values<'a>) -> Self {
        self.with_layer(Mark::Guide, "", to_vec(x), vec![to_vec(y)])
    }

    /// Adds an upright line across the plot at each x.
    pub fn rules<'a>(self, label: &str, x: impl Values<'a>) -> Self {
        self.with_layer(Mark::Rules, label, to_vec(x), Vec::new())
    }

    /// Adds a histogram of the values, in up to 60 equal bins.
    pub fn histogram<'a>(self, label: &str, values: impl Values<'a>) -> Self {
        let values = to_vec(values);
        let low = values.iter().copied().min_by(f64::total_cmp).unwrap_or(0.0);
        let high = values.iter().copied().max_by(f64::total_cmp).unwrap_or(0.0);
        let bins = values.len().isqrt().min(MAX_BINS);
        let width = (high - low) / bins as f64;

        let mut counts = vec![0.0; bins];
        for value in values {
            let bin = ((value - low) / width) as usize;
            counts[bin.min(bins - 1)] += 1.0;
        }

        // It is drawn as a band from 0 up to a staircase, which has two corners for each bin.
        let mut tops = Corners::default();
        for (bin, count) in counts.into_iter().enumerate() {
            tops.x.push(low + bin as f64 * width);
            tops.x.push(low + (bin + 1) as f64 * width);
            tops.y.extend([count, count]);
        }
        let floor = vec![0.0; tops.y.len()];
        self.with_layer(Mark::Band, label, tops.x, vec![floor, tops.y])
    }

    fn with_layer(mut self, mark: Mark, label: &str, x: Vec<f64>, y: Vec<Vec<f64>>) -> Self {
        let lines_so_far = self
            .frame
            .layers
            .iter()
            .filter(|layer| matches!(layer.mark, Mark::Line | Mark::Rules))
            .count();
        let colour = match mark {
            Mark::Points | Mark::Rings | Mark::Guide => None,
            _ => Some(lines_so_far),
        };
        self.frame.layers.push(Layer {
            mark,
            label: printable(label),
            colour,
            x,
            y,
        });
        self
    }

    /// Sets the colour of the layer that was added last.
    fn coloured(mut self, colour: usize) -> Self {
        if let Some(layer) = self.frame.layers.last_mut() {
            layer.colour = Some(colour);
        }
        self
    }

    /// Sets the title.
    pub fn title(mut self, title: &str) -> Self {
        self.frame.title = printable(title);
        self
    }

    /// Names the axes.
    pub fn axes(mut self, x: &str, y: &str) -> Self {
        self.frame.x_name = printable(x);
        self.frame.y_name = printable(y);
        self
    }

    /// Puts ticks on the x axis at these values alone, with these names in place of numbers.
    pub fn x_ticks(mut self, ticks: impl IntoIterator<Item = (f64, impl AsRef<str>)>) -> Self {
        self.frame.x_ticks = ticks.into_iter().map(named_tick).collect();
        self
    }

    /// Puts ticks on the y axis at these values alone, with these names in place of numbers.
    pub fn y_ticks(mut self, ticks: impl IntoIterator<Item = (f64, impl AsRef<str>)>) -> Self {
        self.frame.y_ticks = ticks.into_iter().map(named_tick).collect();
        self
    }

    /// Makes the x axis logarithmic.
    pub fn log_x(mut self) -> Self {
        self.frame.x_scale = Scale::Logarithmic;
        self
    }

    /// Makes the y axis logarithmic.
    pub fn log_y(mut self) -> Self {
        self.frame.y_scale = Scale::Logarithmic;
        self
    }

    /// Draws the picture as an SVG document.
    pub fn to_svg(&self) -> Result<String, PlotError> {
        Canvas::new(vec![&self.frame], 1)?.to_svg()
    }

    /// Writes the picture as SVG or PNG, by the ending of `path`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), PlotError> {
        Canvas::new(vec![&self.frame], 1)?.save(path.as_ref())
    }
}

/// A long name is cut short, so that it leaves room for the plot.
fn named_tick((value, name): (f64, impl AsRef<str>)) -> NamedTick {
    const MOST_CHARACTERS: usize = 28;
    let mut name = printable(name.as_ref());
    if let Some((end, _)) = name.char_indices().nth(MOST_CHARACTERS) {
        name.replace_range(end.., "..");
    }
    (value, name)
}

/// The coordinates of the corners of some shapes.
#[derive(Default)]
struct Corners {
    x: Vec<f64>,
    y: Vec<f64>,
}

/// The boundary before cell `index`, halfway between two points of the grid. The outer cells end at
/// the grid's own ends.
fn cell_edge(grid: &[f64], index: usize) -> f64 {
    let before = grid[index.saturating_sub(1)];
    let after = grid[index.min(grid.len() - 1)];
    before.midpoint(after)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line() -> Plot {
        Plot::new().line("fit", &[2.0, 0.0, 1.0], &[4.0, 0.0, 1.0])
    }

    #[test]
    fn markup_in_a_label_stays_text() {
        let svg = line()
            .axes("<script>a & b</script>", "bell\u{7}")
            .points("\"x\"", &[0.0, 1.0], &[1.0, 2.0])
            .to_svg()
            .unwrap();
        let document = roxmltree::Document::parse(&svg).unwrap();
        let count = |tag| {
            document
                .descendants()
                .filter(|node| node.has_tag_name(tag))
                .count()
        };
        assert_eq!(count("script"), 0);
        assert_eq!(count("circle"), 3);
        let mut texts = document.descendants().filter_map(|node| node.text());
        assert!(texts.any(|text| text.trim() == "<script>a & b</script>"));
    }

    #[test]
    fn flat_and_extreme_data_can_be_drawn() {
        for values in [
            [0.0, 0.0],
            [7.0, 7.0],
            [1e-320, 2e-320],
            [1e-200, 3e-200],
            [-1e299, 1e299],
            [1.0, 1.0 + 2e-12],
        ] {
            assert!(
                Plot::new()
                    .line("", &values, &values)
                    .to_svg()
                    .unwrap()
                    .contains("<polyline")
            );
        }
    }

    #[test]
    fn bad_series_are_refused() {
        assert!(matches!(
            line().band("", &[0.0, 1.0], &[0.0], &[1.0]).to_svg(),
            Err(PlotError::Length {
                expected: 2,
                found: 1,
                ..
            })
        ));
        assert!(matches!(
            line().points("", &[0.0], &[f64::NAN]).to_svg(),
            Err(PlotError::Value(_))
        ));
        assert!(matches!(
            line().log_x().to_svg(),
            Err(PlotError::Value(0.0))
        ));
        assert!(matches!(Plot::new().to_svg(), Err(PlotError::Empty)));
    }

    #[test]
    fn the_ending_picks_the_format() {
        let folder = tempfile::tempdir().unwrap();
        line().save(folder.path().join("a.PNG")).unwrap();
        assert!(
            std::fs::read(folder.path().join("a.PNG"))
                .unwrap()
                .starts_with(b"\x89PNG")
        );
        assert!(matches!(
            line().save(folder.path().join("a.pdf")),
            Err(PlotError::Format(_))
        ));
        assert!(matches!(
            line().save(folder.path().join("no/a.png")),
            Err(PlotError::Write { .. })
        ));
    }

    #[test]
    fn a_character_that_no_font_has_is_named_and_spoils_no_file() {
        // Unicode promises never to assign this one.
        let text = "a\u{10ffff}";
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.png");
        std::fs::write(&path, "older").unwrap();

        for plot in [
            line().title(text),
            line().axes(text, ""),
            line().axes("", text),
            line().points(text, &[0.0], &[1.0]),
        ] {
            let error = plot.save(&path).unwrap_err();
            assert!(matches!(error, PlotError::Character('\u{10ffff}')));
            assert!(error.to_string().contains("U+10FFFF"));
            assert!(plot.to_svg().unwrap().contains(text));
        }
        assert_eq!(std::fs::read(&path).unwrap(), b"older");
    }

    #[test]
    fn other_users_of_plotters_can_still_measure_text() {
        use plotters::style::IntoFont;

        // criterion does this, and it fails once plotters has its feature `ab_glyph`.
        assert!(("serif", 12).into_font().box_size("time").is_ok());
    }
}
