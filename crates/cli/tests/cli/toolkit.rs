//! One-class and quantile models, the kernel tests, and sparse files.

use crate::support::{Folder, scattered};

/// The column `y` is x² plus noise that is uniform within `spread`. `z` has nothing to do with either.
fn parabola(rows: usize, spread: f64, seed: u64) -> String {
    let mut draw = scattered(seed);
    let mut table = String::from("x,z,y\n");
    for _ in 0..rows {
        let x = draw();
        table += &format!("{x},{},{}\n", draw(), x * x + spread * draw());
    }
    table
}

#[test]
fn a_one_class_model_needs_no_target() {
    let folder = Folder::with("t.csv", parabola(500, 0.1, 1));
    folder.run("fit t.csv --model one-class --nu 0.1 --out m");
    assert!((40..=50).contains(&folder.run("predict m t.csv").0.matches("outlier").count()));
    folder.write("new.csv", "x,z,y\n0.5,0,0.25\n0,0,4\n");
    assert_eq!(
        folder.run("predict m new.csv").0,
        "prediction\ninlier\noutlier\n"
    );
    folder.refuses("score m t.csv", "no target");
    folder.refuses(
        "fit t.csv --model one-class --target y --out m",
        "--target does not apply",
    );
    folder.refuses("fit t.csv --model one-class --nu 5 --out m", "nu is 5");
    folder.refuses("fit t.csv --out m", "--target");
    folder.refuses("predict m t.csv --level 0.9", "no error bars");
    folder.refuses(
        "fit t.csv --model one-class --kernel polynomial --out m",
        "falls with distance",
    );
}

#[test]
fn an_unseen_category_is_an_outlier() {
    let mut draw = scattered(1);
    let mut table = String::from("x,site\n");
    for row in 0..300 {
        table += &format!("{},{}\n", draw(), ["east", "west", "north"][row % 3]);
    }
    let folder = Folder::with("t.csv", table);
    folder.write("new.csv", "x,site\n0.5,east\n0.5,mars\n");
    for options in ["", "--sigma 3", "--basis nystroem:50"] {
        folder.run(&format!("fit t.csv --model one-class --out m {options}"));
        assert_eq!(
            folder.run("predict m new.csv").0,
            "prediction\ninlier\noutlier\n",
            "{options}"
        );
    }
}

#[test]
fn a_quantile_is_tuned_and_scored_by_its_loss() {
    let folder = Folder::with("t.csv", parabola(600, 0.5, 1));
    assert!(
        folder
            .run("fit t.csv --target y --features x --quantile 0.9 --out m")
            .1
            .contains("pinball")
    );
    folder.write("new.csv", "x\n0\n0.7\n");
    let found = folder.numbers("predict m new.csv");
    assert!(
        (found[0][0] - 0.4).abs() < 0.06 && (found[1][0] - 0.89).abs() < 0.06,
        "{found:?}"
    );
    assert!((folder.named("score m t.csv")["pinball"][0] - 0.045).abs() < 0.005);
    folder.run("fit t.csv --target y --quantile 0.1 --sigma 1 --c 1 --bootstrap 5 --out low");
    folder.refuses("score m t.csv --against low", "different quantiles");
    assert!(
        folder
            .run("explain low t.csv --column x")
            .1
            .contains("prediction interval")
    );
    folder.refuses(
        "fit t.csv --target y --model ridge --quantile 0.9 --out m",
        "does not apply",
    );
}

#[test]
fn several_targets_can_have_their_own_penalties() {
    let folder = Folder::with("t.csv", parabola(200, 0.01, 1));
    folder.run("fit t.csv --target y,z --sigma 1 --lambda-per-target --out m");
    folder.write("new.csv", parabola(200, 0.01, 2));
    let metrics = folder.named("score m new.csv");
    assert!(
        metrics["rmse:y"][0] < 0.008 && metrics["r2:z"][0] > -0.05,
        "{metrics:?}"
    );
}

#[test]
fn tables_are_tested() {
    let folder = Folder::with("a.csv", parabola(200, 0.1, 1));
    folder.write("b.csv", parabola(150, 0.1, 2));
    folder.write("c.csv", parabola(150, 0.9, 3));
    let p_value = |line: &str| folder.numbers(&format!("test {line} --permutations 199"))[0][1];
    assert!(p_value("same a.csv b.csv") > 0.05);
    assert_eq!(p_value("same a.csv c.csv --plot p.svg"), 0.005);
    assert!(p_value("same a.csv c.csv --ignore y --sigma 1") > 0.05);
    assert_eq!(p_value("independent a.csv --column x,z --of y"), 0.005);
    assert!(p_value("independent a.csv --column x,y --of z") > 0.05);

    folder.write("narrow.csv", "x,z\n1,2\n3,4\n");
    folder.write("none.csv", "x,z,y\n");
    folder.refuses("test same a.csv narrow.csv", "\"y\"");
    folder.refuses("test same narrow.csv a.csv", "\"y\"");
    folder.refuses("test same a.csv none.csv", "at least 2 rows");
    folder.refuses(
        "test independent a.csv --column x --of x",
        "none of the other's",
    );
}

#[test]
fn blanks_do_not_make_a_test_reject() {
    let with_blanks = |table: String| {
        let mut lines: Vec<_> = table.lines().collect();
        for line in lines.iter_mut().skip(1).step_by(5) {
            *line = ",,0";
        }
        lines.join("\n")
    };
    let folder = Folder::with("a.csv", with_blanks(parabola(400, 0.1, 1)));
    folder.write("b.csv", parabola(400, 0.1, 2));
    for test in ["independent a.csv --column x --of z", "same a.csv b.csv"] {
        let command = format!("test {test} --permutations 199");
        assert!(folder.numbers(&command)[0][1] > 0.05, "{test}");
        assert!(folder.run(&command).1.contains("80 rows"), "{test}");
    }
    folder.write("c.csv", "x,z,y\n1,2,3\ninf,2,3\n");
    folder.refuses("test same b.csv c.csv", "c.csv, line 3");
}

/// Each class has its own 30 words, among words that are drawn from a thousand million.
fn documents(rows: usize, seed: u64) -> String {
    let mut draw = scattered(seed);
    let mut text = String::new();
    for row in 0..rows {
        text += ["-1", "+1"][row % 2];
        for word in 0..30 {
            if draw() > 0.3 {
                text += &format!(" {}:1", 1 + word + 30 * (row % 2));
            }
        }
        text += &format!(" {}:0.5\n", 100 + (1e9 * draw().abs()) as u64);
    }
    text
}

#[test]
fn sparse_files_are_fitted_however_they_are_saved() {
    let folder = Folder::with("t.svm", documents(300, 1));
    folder.write("new.svm", documents(100, 2));
    for options in [
        "",
        "--kernel cosine --model logistic --basis nystroem:40",
        "--basis fourier:100 --model svm --c 10",
    ] {
        folder.run(&format!("fit t.svm --out m {options}"));
        assert!(
            folder.named("score m new.svm")["error"][0] < 0.03,
            "{options}"
        );
    }
    let messy = documents(100, 2)
        .replace('\n', " # a note\r\n\r\n")
        .replace(' ', "\t ");
    folder.write("messy.svm", format!("\u{feff}{messy}"));
    assert_eq!(
        folder.run("predict m messy.svm --scores").0,
        folder.run("predict m new.svm --scores").0
    );

    for (line, cause) in [
        ("1 3:x", "value"),
        ("1 3", "no pair"),
        ("1 -3:1", "column"),
        ("1 3:1 3:2", "twice"),
        ("a 3:1", "label"),
        ("1 3:nan", "finite"),
    ] {
        folder.write("bad.svm", format!("1 1:1\n{line}\n"));
        folder.refuses("fit bad.svm --out m", cause);
        folder.refuses("predict m bad.svm", "line 2");
    }
    folder.refuses(
        "fit t.svm --kernel matern32 --out m",
        "rbf, linear, polynomial or cosine",
    );
}
