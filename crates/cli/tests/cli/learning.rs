//! Kernels that are written as expressions, and Gaussian processes.

use std::f64::consts::TAU;
use std::fmt::Write;
use std::ops::Range;

use crate::support::{Folder, assert_close, long_wave, wave};

/// A number from -1 to 1 that looks random.
fn scatter(index: usize) -> f64 {
    2.0 * ((index as f64 * 12.9898).sin() * 43_758.545_3).rem_euclid(1.0) - 1.0
}

/// Noise with a deviation of 1, which is nearly normal.
fn noise(index: usize) -> f64 {
    (3 * index..3 * index + 3).map(scatter).sum()
}

fn trend_and_season(month: usize) -> f64 {
    let angle = TAU * month as f64 / 12.0;
    200.0 - 0.4 * month as f64 + 9.0 * angle.cos() + 4.0 * (2.0 * angle + 1.0).sin()
}

fn series(months: Range<usize>) -> String {
    let mut text = "date,t,y\n".to_owned();
    for month in months {
        let date = format!("{}-{:02}-15", 2001 + month / 12, 1 + month % 12);
        let y = trend_and_season(month) + noise(month);
        writeln!(text, "{date},{month},{y:.3}").unwrap();
    }
    text
}

fn with_series() -> Folder {
    let folder = Folder::with("past.csv", series(0..108));
    folder.write("future.csv", series(108..132));
    folder
}

fn rmse(folder: &Folder, table: &str) -> f64 {
    let scores = folder.run(&format!("score m {table}")).0;
    let line = scores.lines().find_map(|line| line.strip_prefix("rmse,"));
    line.unwrap().parse().unwrap()
}

/// The kernel that the notes give.
fn noted_kernel(notes: &str) -> &str {
    let after = notes.split("--kernel '").nth(1);
    after.and_then(|rest| rest.split('\'').next()).expect(notes)
}

/// Standard output and standard error of a run with a kernel that may hold spaces.
fn run_with_kernel(folder: &Folder, line: &str, kernel: &str) -> (String, String) {
    let mut command = folder.command(line);
    let output = command.args(["--kernel", kernel]).output().unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{line} with {kernel}: {notes}");
    (String::from_utf8(output.stdout).unwrap(), notes)
}

#[test]
fn a_process_forecasts_a_trend_and_a_season_with_honest_intervals() {
    let folder = with_series();
    folder.run(
        "fit past.csv --target y --features t --model gp --kernel linear+periodic(12)*rbf --out m",
    );
    assert!(rmse(&folder, "future.csv") < 2.0);

    let bands = folder.numbers("predict m future.csv --level 0.9");
    let mut covered = 0;
    for (month, band) in (108..132).zip(&bands) {
        let y = trend_and_season(month) + noise(month);
        covered += usize::from((band[1]..band[2]).contains(&y));
        // The noise alone needs a width of 3.3.
        assert!((2.5..6.0).contains(&(band[2] - band[1])), "{band:?}");
    }
    assert!(covered >= 20, "{covered} of 24");
}

#[test]
fn a_process_says_which_interval_it_gives() {
    let folder = Folder::with("t.csv", wave());
    folder.run("fit t.csv --target y --model gp --out m");
    // The rows are too few to calibrate this level, so both intervals are those of the posterior.
    let of_observation = "predict m t.csv --level 0.999";
    let of_function = "predict m t.csv --level 0.999 --band pointwise";
    assert!(
        folder
            .run(of_observation)
            .1
            .contains("for a new observation")
    );
    assert!(folder.run(of_function).1.contains("for the true function"));

    // The squared widths differ by the noise, whose deviation is 0.1 / √2.
    for (wide, narrow) in folder
        .numbers(of_observation)
        .iter()
        .zip(folder.numbers(of_function))
    {
        let variance = |band: &[f64]| ((band[2] - band[0]) / 3.290_526_7).powi(2);
        let deviation = (variance(wide) - variance(&narrow)).sqrt();
        assert!((0.05..0.09).contains(&deviation), "{deviation}");
    }
    folder.refuses(
        "predict m t.csv --level 0.9 --band simultaneous",
        "--intervals",
    );
}

#[test]
fn the_default_process_follows_a_trend() {
    let line = |rows: Range<usize>| {
        let cells = rows.map(|t| format!("{t},{}\n", 3.0 * t as f64 + noise(t)));
        "t,y\n".to_owned() + &cells.collect::<String>()
    };
    let folder = Folder::with("past.csv", line(0..60));
    folder.write("future.csv", line(60..120));
    folder.run("fit past.csv --target y --model gp --out m");
    assert!(rmse(&folder, "future.csv") < 2.0);
}

#[test]
fn a_process_is_not_misled_by_many_levels_that_mean_nothing() {
    let table = |rows: Range<usize>| {
        let mut text = "x,shop,town,y\n".to_owned();
        for row in rows {
            let x = 3.0 * scatter(1000 + row);
            let level = |offset: usize| (6.0 * (1.0 + scatter(offset + row))) as usize;
            let y = x.sin() + 0.3 * noise(2000 + row);
            writeln!(text, "{x},s{},t{},{y}", level(20_000), level(30_000)).unwrap();
        }
        text
    };
    let folder = Folder::with("t.csv", table(0..70));
    folder.write("new.csv", table(70..570));
    folder.run("fit t.csv --target y --model gp --out m");
    let error = rmse(&folder, "new.csv");
    assert!(error < 0.38, "{error}");
}

#[test]
fn the_mean_of_a_process_is_ridge_with_any_weights_targets_and_basis() {
    let mut table = "x,w,y,z\n".to_owned();
    for row in 0..80 {
        let x = row as f64 / 10.0;
        let y = x.sin() + 0.1 * noise(row);
        let z = 500.0 * (x.cos() + 0.1 * noise(100 + row));
        writeln!(table, "{x},{},{y},{z}", 1 + row % 3).unwrap();
    }
    let folder = Folder::with("t.csv", table);
    let fit = "fit t.csv --target y,z --weights w --out m";
    let predicted = |options: &str| {
        folder.run(&format!("{fit} {options}"));
        folder.numbers("predict m t.csv")
    };
    let ridge = predicted("--sigma 0.7 --lambda 0.05");
    assert_close(
        &predicted("--sigma 0.7 --lambda 0.05 --model gp"),
        &ridge,
        1e-7,
    );

    for basis in ["exact", "nystroem:30", "fourier:60"] {
        // Each target is found to well within its noise.
        let mut squares = 0.0;
        for (row, found) in predicted(&format!("--model gp --basis {basis}"))
            .iter()
            .enumerate()
        {
            let x = row as f64 / 10.0;
            squares += (found[0] - x.sin()).powi(2) + (found[1] / 500.0 - x.cos()).powi(2);
        }
        let error = (squares / 160.0).sqrt();
        assert!(error < 0.05, "{basis}: {error}");

        let band = &folder.numbers("predict m t.csv --level 0.9")[40];
        let ratio = (band[5] - band[4]) / (band[2] - band[1]);
        assert!((350.0..700.0).contains(&ratio), "{basis}: {ratio}");
    }
}

#[test]
fn a_process_takes_landmarks_when_memory_is_short() {
    let folder = Folder::with("t.csv", long_wave(700));
    let notes = folder
        .run("fit t.csv --target y --model gp --memory 1MB --out m")
        .1;
    assert!(notes.contains("--basis nystroem"), "{notes}");
    assert!(rmse(&folder, "t.csv") < 0.15);
}

#[test]
fn a_period_is_in_the_units_of_its_column() {
    let folder = with_series();
    for (options, kernel) in [
        ("--features t --no-scale", "linear + periodic(12)"),
        ("--features date", "linear[date] + periodic(365.25)"),
        (
            "--features date,t --model svr",
            "linear[T] + periodic(12)[1]",
        ),
    ] {
        let line = format!("fit past.csv --target y {options} --out m");
        run_with_kernel(&folder, &line, kernel);
        assert!(rmse(&folder, "future.csv") < 2.0, "{options}");
    }
}

#[test]
fn a_category_stands_for_all_its_columns() {
    let folder = Folder::with("t.csv", wave());
    let predicted = |options: &str| {
        folder.run(&format!(
            "fit t.csv --target y --lambda 0.1 {options} --out m"
        ));
        folder.numbers("predict m t.csv")
    };
    assert_close(
        &predicted("--kernel rbf(0.8)[site]"),
        &predicted("--features site --sigma 0.8"),
        1e-9,
    );
    assert_close(
        &predicted("--kernel rbf(0.8)[x]*rbf(0.8)[site]"),
        &predicted("--sigma 0.8"),
        1e-9,
    );
}

#[test]
fn the_noted_kernel_keeps_what_was_given_and_repeats_the_fit() {
    let folder = Folder::with("t.csv", long_wave(150));
    let kernel = "0.5 * linear[site] + periodic(6.25)[x] * rbf + rational_quadratic(alpha=2)";
    for model in [
        "--model gp --lambda 0.01",
        "--model ridge",
        "--model ridge --basis nystroem:40",
        "--model svr",
        "--model knn",
    ] {
        let line = format!("fit t.csv --target y {model} --out m");
        let notes = run_with_kernel(&folder, &line, kernel).1;
        let first = folder.numbers("predict m t.csv");
        let noted = noted_kernel(&notes);
        for given in ["0.5 * linear[site] + ", "periodic(6.25, sigma=", "alpha=2)"] {
            assert!(noted.contains(given), "{noted}");
        }
        run_with_kernel(&folder, &line, noted);
        assert_close(&folder.numbers("predict m t.csv"), &first, 1e-6);
    }
}

#[test]
fn a_classifier_learns_which_part_of_a_sum_matters() {
    let mut table = "x,other,y\n".to_owned();
    for row in 0..120 {
        let x = 6.0 * scatter(row);
        let label = if x.sin() > 0.0 { "up" } else { "down" };
        writeln!(table, "{x},{},{label}", scatter(500 + row)).unwrap();
    }
    let folder = Folder::with("t.csv", table);
    for model in ["ridge", "svm", "logistic"] {
        folder.run(&format!(
            "fit t.csv --target y --model {model} --kernel rbf[other]+rbf[x] --out m"
        ));
        let error = folder.numbers("score m t.csv")[0][0];
        assert!(error < 0.05, "{model}: {error}");
    }
}

#[test]
fn without_a_target_open_numbers_suit_the_data() {
    let folder = Folder::with("t.csv", wave());
    let (scores, notes) =
        run_with_kernel(&folder, "embed t.csv --ignore y", "rbf[x] + linear[site]");
    assert!(
        noted_kernel(&notes).contains("[x] + 1 * linear[site]"),
        "{notes}"
    );
    let again = run_with_kernel(&folder, "embed t.csv --ignore y", noted_kernel(&notes)).0;
    assert_eq!(again, scores);
    assert_close(
        &folder.numbers("embed t.csv --ignore y --kernel rbf[x]"),
        &folder.numbers("embed t.csv --features x"),
        1e-3,
    );

    for method in ["spectral", "kmeans"] {
        let line = format!("cluster t.csv --clusters 2 --method {method} --kernel rbf(0.5)[site]");
        for (row, cluster) in folder.numbers(&line).iter().enumerate() {
            assert_eq!(cluster[0] == 0.0, row % 3 == 0, "{method}");
        }
    }
}

#[test]
fn what_cannot_be_done_is_refused_in_words() {
    let folder = Folder::with("t.csv", wave());
    for (options, words) in [
        ("--kernel rbf+", "at character"),
        ("--kernel gauss", "no kernel is called"),
        ("--kernel rbf[y]", "the features there are"),
        ("--kernel rbf[2]", "the features there are"),
        ("--kernel periodic(2)[site]", "numbers or dates"),
        ("--kernel length_scales(rbf,[1])", "column"),
        ("--kernel chi_squared", "add --no-scale"),
        ("--kernel rbf+linear --sigma 1", "write rbf(2)"),
        ("--kernel rbf+linear --learn-metric", "no expression"),
        ("--kernel rbf+linear --basis fourier:50", "spectral density"),
        ("--model gp --bootstrap 20", "intervals of its own"),
        ("--model gp --learn-metric", "by itself"),
        ("--model gp --basis knn:5", "no variance"),
        ("--model gp --lambda 0", "above 0"),
        ("--model gp --task classify", "--model logistic"),
        ("--model gp --kernel sigmoid", "positive semidefinite"),
    ] {
        folder.refuses(&format!("fit t.csv --target y {options} --out m"), words);
    }
    folder.refuses(
        "fit t.csv --target site --model gp --out m",
        "--model logistic",
    );
}
