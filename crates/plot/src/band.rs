use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::PlotError;
use crate::axis::Axis;
use crate::canvas::{self, Drawing, FONT, failed, printable};

const CURVE: RGBColor = RGBColor(0x1f, 0x5f, 0xa8);
const POINTS: RGBColor = RGBColor(0x44, 0x44, 0x44);
const GRID: RGBColor = RGBColor(0xe8, 0xe8, 0xe8);

/// A fitted curve, with the band around it and the observations.
#[derive(Debug, Clone, Default)]
pub struct BandPlot {
    x: Vec<f64>,
    fit: Vec<f64>,
    band: Layer,
    as_bars: bool,
    points: Layer,
    title: String,
    axes: [String; 2],
}

/// Two series and their entry in the legend; without one the layer is absent.
#[derive(Debug, Clone, Default)]
struct Layer {
    label: Option<String>,
    series: [Vec<f64>; 2],
}

/// Numbers by reference: a slice, a `Vec`, an ndarray vector or a column of a matrix.
pub trait Values<'a>: IntoIterator<Item = &'a Self::Number> {
    /// `f32` or `f64`.
    type Number: Copy + Into<f64> + 'a;
}

impl<'a, N: Copy + Into<f64> + 'a, T: IntoIterator<Item = &'a N>> Values<'a> for T {
    type Number = N;
}

fn collect<'a>(values: impl Values<'a>) -> Vec<f64> {
    values.into_iter().map(|&value| value.into()).collect()
}

impl BandPlot {
    /// The curve through these points, which may come in any order.
    pub fn new<'a, 'b>(x: impl Values<'a>, fit: impl Values<'b>) -> Self {
        Self { x: collect(x), fit: collect(fit), ..Self::default() }
    }

    /// Shades between two more curves over the same x.
    pub fn band<'a, 'b>(self, label: &str, lower: impl Values<'a>, upper: impl Values<'b>) -> Self {
        Self {
            band: Layer { label: Some(printable(label)), series: [collect(lower), collect(upper)] },
            ..self
        }
    }

    /// Draws the band as an upright bar at each x, for ends that do not form curves.
    pub fn band_as_bars(self) -> Self {
        Self { as_bars: true, ..self }
    }

    /// Marks the observations.
    pub fn points<'a, 'b>(self, label: &str, x: impl Values<'a>, y: impl Values<'b>) -> Self {
        Self {
            points: Layer { label: Some(printable(label)), series: [collect(x), collect(y)] },
            ..self
        }
    }

    /// Sets the title.
    pub fn title(self, title: &str) -> Self {
        Self { title: printable(title), ..self }
    }

    /// Names the axes.
    pub fn axes(self, x: &str, y: &str) -> Self {
        Self { axes: [x, y].map(printable), ..self }
    }

    /// The picture as an SVG document.
    pub fn to_svg(&self) -> Result<String, PlotError> {
        canvas::to_svg(self)
    }

    /// Writes the picture as SVG or PNG, by the ending of `path`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), PlotError> {
        canvas::save(self, path.as_ref())
    }

    fn check(&self) -> Result<(), PlotError> {
        let ([lower, upper], [x, y]) = (&self.band.series, &self.points.series);
        let band = if self.band.label.is_some() { self.x.len() } else { 0 };
        let lengths = [
            ("fit", self.x.len(), &self.fit),
            ("lower curve", band, lower),
            ("upper curve", band, upper),
            ("set of points", x.len(), y),
        ];
        match lengths.into_iter().find(|(_, expected, values)| values.len() != *expected) {
            Some((series, expected, values)) => {
                Err(PlotError::Length { series, expected, found: values.len() })
            }
            None if self.x.is_empty() => Err(PlotError::Empty),
            None => Ok(()),
        }
    }
}

/// A line in separate pieces, since plotters draws long spikes at the sharp corners of a wide one.
fn segments(
    points: Vec<(f64, f64)>,
    style: ShapeStyle,
) -> impl Iterator<Item = PathElement<(f64, f64)>> {
    (1..points.len()).map(move |i| PathElement::new([points[i - 1], points[i]], style))
}

impl Drawing for BandPlot {
    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Result<(), PlotError> {
        self.check()?;
        let ([lower, upper], [x, y]) = (&self.band.series, &self.points.series);
        let across = Axis::around(self.x.iter().chain(x))?;
        let up = Axis::around([&self.fit, lower, upper, y].into_iter().flatten())?;
        let place = |x: f64, y: f64| (across.place(x), up.place(y));
        let mut order: Vec<_> = (0..self.x.len()).collect();
        order.sort_by(|&i, &j| self.x[i].total_cmp(&self.x[j]));
        let curve = |y: &[f64]| order.iter().map(|&i| place(self.x[i], y[i])).collect::<Vec<_>>();

        let mut builder = ChartBuilder::on(area);
        if !self.title.is_empty() {
            builder.caption(&self.title, (FONT, 42));
        }
        builder.margin(36).x_label_area_size(100).y_label_area_size(170);
        let mut chart =
            builder.build_cartesian_2d(across.range.clone(), up.range.clone()).map_err(failed)?;
        (chart.configure_mesh().max_light_lines(0).bold_line_style(GRID.stroke_width(2)))
            .x_labels(9)
            .x_label_formatter(&|&tick| across.label(tick))
            .y_label_formatter(&|&tick| up.label(tick))
            .label_style((FONT, 28))
            .axis_desc_style((FONT, 34))
            .x_desc(&self.axes[0])
            .y_desc(&self.axes[1])
            .draw()
            .map_err(failed)?;

        if let Some(label) = &self.band.label {
            let shade = CURVE.mix(0.2).filled();
            let (lower, upper) = (curve(lower), curve(upper));
            let drawn = if self.as_bars {
                let bar =
                    |(low, high)| PathElement::new([low, high], CURVE.mix(0.25).stroke_width(2));
                chart.draw_series(lower.into_iter().zip(upper).map(bar))
            } else {
                let outline: Vec<_> = lower.iter().chain(upper.iter().rev()).copied().collect();
                for edge in [lower, upper] {
                    chart
                        .draw_series(segments(edge, CURVE.mix(0.6).stroke_width(2)))
                        .map_err(failed)?;
                }
                chart.draw_series([Polygon::new(outline, shade)])
            };
            (drawn.map_err(failed)?)
                .label(label)
                .legend(move |(x, y)| Rectangle::new([(x, y - 10), (x + 36, y + 10)], shade));
        }
        if let Some(label) = &self.points.label {
            let (radius, opacity) = if x.len() > 1000 { (3, 0.25) } else { (5, 0.6) };
            let marks = x
                .iter()
                .zip(y)
                .map(|(&x, &y)| Circle::new(place(x, y), radius, POINTS.mix(opacity).filled()));
            (chart.draw_series(marks).map_err(failed)?)
                .label(label)
                .legend(|(x, y)| Circle::new((x + 18, y), 5, POINTS.filled()));
        }
        (chart.draw_series(segments(curve(&self.fit), CURVE.stroke_width(4))).map_err(failed)?)
            .label("fit")
            .legend(|(x, y)| PathElement::new([(x, y), (x + 36, y)], CURVE.stroke_width(4)));

        (chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft))
            .margin(16)
            .legend_area_size(52)
            .label_font((FONT, 28))
            .background_style(WHITE.mix(0.8))
            .draw()
            .map_err(failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line() -> BandPlot {
        BandPlot::new(&[2.0, 0.0, 1.0], &[4.0, 0.0, 1.0])
    }

    #[test]
    fn markup_in_a_label_stays_text() {
        let svg = line()
            .axes("<script>a & b</script>", "bell\u{7}")
            .points("\"x\"", &[0.0, 1.0], &[1.0, 2.0])
            .to_svg()
            .unwrap();
        let document = roxmltree::Document::parse(&svg).unwrap();
        let count = |tag| document.descendants().filter(|node| node.has_tag_name(tag)).count();
        assert_eq!((count("script"), count("circle")), (0, 3));
        assert!(
            document
                .descendants()
                .any(|node| node.text().map(str::trim) == Some("<script>a & b</script>"))
        );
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
            assert!(BandPlot::new(&values, &values).to_svg().unwrap().contains("<polyline"));
        }
    }

    #[test]
    fn bad_series_are_refused() {
        assert!(matches!(
            line().band("", &[0.0], &[1.0]).to_svg(),
            Err(PlotError::Length { expected: 3, found: 1, .. })
        ));
        assert!(matches!(
            line().points("", &[0.0], &[f64::NAN]).to_svg(),
            Err(PlotError::Value(_))
        ));
        assert!(matches!(BandPlot::default().to_svg(), Err(PlotError::Empty)));
    }

    #[test]
    fn the_ending_picks_the_format() {
        let folder = tempfile::tempdir().unwrap();
        line().save(folder.path().join("a.PNG")).unwrap();
        assert!(std::fs::read(folder.path().join("a.PNG")).unwrap().starts_with(b"\x89PNG"));
        assert!(matches!(line().save(folder.path().join("a.pdf")), Err(PlotError::Format(_))));
        assert!(matches!(
            line().save(folder.path().join("no/a.png")),
            Err(PlotError::Write { .. })
        ));
    }
}
