//! What the defaults make of wild cells, far rows, two-valued targets and rare classes.

use crate::support::{Folder, long_wave};

/// The fractional part of a multiple of an irrational number, which fills 0 to 1 evenly.
fn even(row: usize, square: f64) -> f64 {
    (row as f64 * square.sqrt()).fract()
}

fn table(header: &str, rows: usize, line_of: impl Fn(usize) -> String) -> String {
    let lines: Vec<_> = (0..rows).map(line_of).collect();
    format!("{header}\n{}\n", lines.join("\n"))
}

#[test]
fn a_wild_cell_is_named_and_does_not_erase_its_column() {
    let folder = Folder::with("t.csv", long_wave(200) + "-999999,a,0.5\n");
    folder.write("test.csv", long_wave(49));
    for options in ["", "--model svr", "--model knn", "--basis nystroem:50"] {
        let (_, notes) = folder.run(&format!("fit t.csv --target y --out m {options}"));
        assert!(
            notes.contains("-999999 (t.csv, line 202)") && !notes.contains("far outside"),
            "{notes}"
        );
        let r2 = folder.numbers("score m test.csv")[1][0];
        assert!(r2 > 0.98, "{options}: {r2}");
    }
}

#[test]
fn a_wild_cell_takes_no_cluster() {
    let line_of = |row| {
        format!(
            "{},{}",
            (row % 2 * 8) as f64 + even(row, 2.0),
            (row % 2 * 8) as f64 + even(row, 3.0)
        )
    };
    let folder = Folder::with("t.csv", table("a,b", 60, line_of) + "1e7,0.5\n");
    let clusters = folder.numbers("cluster t.csv --clusters 2");
    assert_ne!(clusters[0], clusters[1]);
    assert!((0..60).all(|row| clusters[row] == clusters[row % 2]));
}

#[test]
fn far_rows_get_one_note() {
    let folder = Folder::with("t.csv", long_wave(40));
    folder.write("new.csv", "x,site,y\n3,a,0\n20,a,0\n-5,b,1\n");
    folder.run("fit t.csv --target y --out m");
    for command in ["predict", "score"] {
        let (_, notes) = folder.run(&format!("{command} m new.csv"));
        assert_eq!(
            notes
                .matches("2 rows far outside the training data in \"x\"")
                .count(),
            1
        );
        let (_, notes) = folder.run(&format!("{command} m t.csv"));
        assert!(
            notes
                .lines()
                .all(|note| note.starts_with("coverage and width")),
            "{notes}"
        );
    }
}

#[test]
fn two_numbers_are_classes_unless_a_regression_is_asked_for() {
    let line_of = |row| {
        format!(
            "{row},{},{}",
            if row < 20 { "0.50" } else { "2.0" },
            row % 2
        )
    };
    let folder = Folder::with("t.csv", table("x,y,z", 40, line_of));
    folder.write("new.csv", "x\n3\n35\n");
    let fit = |options: &str| {
        folder
            .run(&format!("fit t.csv --features x --out m {options}"))
            .1
    };
    for options in ["", "--model knn", "--basis fourier:50"] {
        assert!(fit(&format!("--target y {options}")).contains("taken for classes"));
        assert_eq!(folder.run("predict m new.csv").0, "prediction\n0.50\n2.0\n");
    }
    assert!(fit("--target y --model ridge").contains("Brier score"));
    for options in [
        "--target y --task regress",
        "--target y --model svr",
        "--target y,z",
    ] {
        assert!(!fit(options).contains("classes"), "{options}");
    }
    let (_, notes) = folder.run("fit t.csv --target y --out m --keep work");
    assert!(notes.contains("taken for classes"), "{notes}");
}

#[test]
fn a_third_value_in_a_later_block_makes_a_quantity() {
    let padding = "-".repeat(5000);
    let text = table("x,note,y", 2000, |row| {
        format!("{row},{padding},{}", row % 2)
    });
    let folder = Folder::with("t.csv", text + "5,-,2\n");
    let (_, notes) =
        folder.run("fit t.csv --target y --features x --kernel linear --lambda 1 --out m");
    assert!(!notes.contains("classes"), "{notes}");
}

#[test]
fn a_class_that_is_never_the_likelier_is_still_ranked() {
    // Its chance is 0.3 in the middle fifth of x and 0.02 elsewhere, so the best labels are all "no".
    let line_of = |row| {
        let x = even(row, 2.0);
        let chance = if (0.4..0.6).contains(&x) { 0.3 } else { 0.02 };
        format!("{x},{}", if even(row, 7.0) < chance { "yes" } else { "no" })
    };
    let folder = Folder::with("t.csv", table("x,y", 400, line_of));
    folder.write("new.csv", "x\n0.5\n0.1\n0.9\n");
    for model in ["logistic", "knn"] {
        let (_, notes) = folder.run(&format!("fit t.csv --target y --out m --model {model}"));
        assert!(notes.contains("cross-validated error"), "{notes}");
        let scores = folder.numbers("predict m new.csv --scores");
        assert!(
            scores[0][1] > 0.2 && scores[1][1] < 0.07 && scores[2][1] < 0.07,
            "{model}: {scores:?}"
        );
    }
}

#[test]
fn an_svr_carries_a_trend_beyond_its_rows() {
    let line_of = |row: usize| {
        let t = row as f64;
        format!("{t},{}", 0.2 * t + 4.0 * (t / 4.0).sin() + even(row, 2.0))
    };
    let folder = Folder::with("t.csv", table("t,y", 300, line_of));
    folder.write("later.csv", table("t,y", 60, |row| line_of(300 + row)));
    let (_, notes) = folder.run("fit t.csv --target y --model svr --out m");
    // The line alone has an RMSE of 2.8, and the mean one of 36.
    let scores = folder.numbers("score m later.csv");
    assert!(scores[0][0] < 6.0, "{scores:?}: {notes}");

    let chosen = notes
        .lines()
        .find_map(|line| line.strip_prefix("chose "))
        .unwrap();
    folder.run(&format!(
        "fit t.csv --target y --model svr --out m {chosen}"
    ));
    assert_eq!(folder.numbers("score m later.csv"), scores);
}

#[test]
fn a_ridge_carries_a_trend_beyond_its_rows() {
    let line_of = |row: usize| {
        let t = row as f64;
        format!("{t},{}", 0.15 * t + 4.0 * (t / 7.0).sin() + even(row, 2.0))
    };
    let folder = Folder::with("t.csv", table("t,y", 700, line_of));
    folder.write("later.csv", table("t,y", 140, |row| line_of(700 + row)));
    let (_, notes) = folder.run("fit t.csv --target y --model ridge --out m");
    // The line alone has an RMSE of 2.8, and the mean one of 63. The RBF still swings near the edge.
    let scores = folder.numbers("score m later.csv");
    assert!(scores[0][0] < 10.0, "{scores:?}: {notes}");
}
