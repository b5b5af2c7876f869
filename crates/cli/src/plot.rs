//! The pictures of `interval`, `embed` and `cluster`.

use mercer::auto::{Clustering, IntervalOutcome, Plane};
use mercer::ndarray::Axis;
use mercer::pictures::percent;
use mercer::plot::Plot;

use crate::args::IntervalArgs;

/// More clusters than this are drawn without a legend.
const MOST_IN_LEGEND: usize = 10;

pub fn points(plane: &Plane) -> Plot {
    Plot::new()
        .points("", &plane.x, &plane.y)
        .title("Kernel principal components")
        .axes(&plane.x_name, &plane.y_name)
}

pub fn clusters(plane: &Plane, clustering: &Clustering) -> Plot {
    let labels = &clustering.labels;
    let count = clustering.sizes().len();
    let mut plot = Plot::new()
        .title("Clusters")
        .axes(&plane.x_name, &plane.y_name);
    for cluster in 0..count {
        let rows: Vec<_> = (0..labels.len())
            .filter(|&row| labels[row] == cluster)
            .collect();
        let name = if count <= MOST_IN_LEGEND {
            cluster.to_string()
        } else {
            String::new()
        };
        plot = plot.group(
            &name,
            cluster,
            &plane.x.select(Axis(0), &rows),
            &plane.y.select(Axis(0), &rows),
        );
    }
    plot
}

/// The histogram of the replicates, with the estimate and the interval's ends.
pub fn replicates(outcome: &IntervalOutcome, args: &IntervalArgs) -> Plot {
    let interval = &outcome.interval;
    let ends = [interval.lower, interval.upper];
    Plot::new()
        .title("Bootstrap distribution")
        .histogram("replicates", outcome.distribution.values())
        .rules("estimate", &[interval.estimate])
        .rules(
            &format!("{} interval", percent(args.level)),
            ends.iter().filter(|end| end.is_finite()),
        )
        .axes(
            &format!("statistic of {}", args.column.join(", ")),
            "replicates",
        )
}
