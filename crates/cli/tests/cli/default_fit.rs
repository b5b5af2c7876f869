//! The `auto` model, which is what `fit` gives with no options.

use std::fmt::Write;

use crate::support::{Folder, assert_close, wave};

/// A number from 0 to 1 that depends on the row and on a stream, and looks random.
fn uniform(row: usize, stream: u64) -> f64 {
    let mut bits = (row as u64 * 1000 + stream + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits >> 11) as f64 / (1_u64 << 53) as f64
}

/// Noise with a standard deviation of 1.
fn noise(row: usize) -> f64 {
    (uniform(row, 99) - 0.5) * 12_f64.sqrt()
}

fn table(header: &str, rows: std::ops::Range<usize>, line: impl Fn(usize) -> String) -> String {
    rows.fold(format!("{header}\n"), |mut text, row| {
        writeln!(text, "{}", line(row)).unwrap();
        text
    })
}

/// A folder with `t.csv` to train on and `new.csv` of the next 1,000 rows.
fn split(header: &str, rows: usize, line: impl Fn(usize) -> String) -> Folder {
    let folder = Folder::with("t.csv", table(header, 0..rows, &line));
    folder.write("new.csv", table(header, rows..rows + 1000, &line));
    folder
}

fn metric(folder: &Folder, name: &str) -> f64 {
    let (scores, _) = folder.run("score m new.csv");
    let value = scores
        .lines()
        .find_map(|line| line.strip_prefix(&format!("{name},")));
    value.unwrap().parse().unwrap()
}

/// The estimate that follows these words in the notes, and its standard error.
fn estimate(notes: &str, words: &str) -> (f64, f64) {
    let (_, rest) = notes.split_once(words).unwrap();
    let mut words = rest.split_whitespace();
    (
        words.next().unwrap().parse().unwrap(),
        words.nth(1).unwrap().parse().unwrap(),
    )
}

/// A step, a slanted wave in a skewed column, a category, blanks that matter, a date, and an idle
/// column, with noise of deviation 0.1.
fn mixed(row: usize) -> String {
    let [a, b, c, idle] = [0, 1, 2, 3].map(|stream| uniform(row, stream));
    let shop = row % 3;
    let month = 1 + row % 12;
    let is_blank = uniform(row, 4) < 0.1;
    let step = if is_blank { 3.0 } else { f64::from(a > 0.5) };
    let y =
        step + (3.0 * (b + c)).sin() + 0.5 * shop as f64 + 0.05 * month as f64 + 0.1 * noise(row);
    let a = if is_blank {
        String::new()
    } else {
        a.to_string()
    };
    format!(
        "{a},{},{c},{idle},s{shop},2024-{month:02}-15,{y}",
        (6.0 * b).exp()
    )
}

const MIXED: &str = "a,b,c,idle,shop,day,y";

#[test]
fn it_beats_a_tuned_ridge_and_knows_its_own_error() {
    let folder = split(MIXED, 400, mixed);
    let (_, notes) = folder.run("fit t.csv --target y --out m");
    let rmse = metric(&folder, "rmse");
    let (expected, standard_error) = estimate(&notes, "estimated RMSE ");
    assert!(
        (rmse - expected).abs() < 3.0 * standard_error,
        "{rmse}: {notes}"
    );

    folder.run("fit t.csv --target y --model ridge --out m");
    assert!(rmse < 0.5 * metric(&folder, "rmse") && rmse < 0.2, "{rmse}");
}

#[test]
fn cells_do_nearly_as_well_as_one_exact_fit() {
    let folder = split("a,b,c,y", 2600, |row| {
        let [a, b, c] = [0, 1, 2].map(|stream| uniform(row, stream));
        format!(
            "{a},{b},{c},{}",
            (9.0 * a).sin() * (9.0 * b).cos() + c + 0.1 * noise(row)
        )
    });
    let (_, notes) = folder.run("fit t.csv --target y --effort 0.1 --out m");
    assert!(notes.contains("fitted exactly"), "{notes}");
    let exact = metric(&folder, "rmse");

    let (_, notes) = folder.run("fit t.csv --target y --effort 0.1 --memory 5MB --out m");
    assert!(notes.contains("overlapping cells"), "{notes}");
    let rmse = metric(&folder, "rmse");
    assert!(
        rmse < 1.05 * exact && exact < 0.12,
        "{rmse} against {exact}"
    );
    let (expected, standard_error) = estimate(&notes, "estimated RMSE ");
    assert!(
        (rmse - expected).abs() < 3.0 * standard_error,
        "{rmse}: {notes}"
    );

    // A row's prediction does not depend on the rows around it.
    let all = folder.numbers("predict m new.csv");
    let text = String::from_utf8(folder.read("new.csv")).unwrap();
    folder.write(
        "one.csv",
        text.lines().take(2).collect::<Vec<_>>().join("\n"),
    );
    assert_close(&folder.numbers("predict m one.csv"), &all[..1], 1e-9);
}

/// The chance of each of so many classes at a row, from the softmax of some waves.
fn chances(row: usize, classes: usize) -> Vec<f64> {
    let angle = 6.0 * uniform(row, 0) + uniform(row, 1);
    let odds: Vec<_> = (0..classes)
        .map(|class| (2.0 * (angle + 6.3 * class as f64 / classes as f64).sin()).exp())
        .collect();
    odds.iter()
        .map(|own| own / odds.iter().sum::<f64>())
        .collect()
}

#[test]
fn scores_are_near_the_true_probabilities_of_two_classes_or_many() {
    for (classes, options) in [(2, ""), (3, ""), (10, ""), (2, "--memory 2MB")] {
        let folder = split("a,b,y", 1000, |row| {
            let mut left = uniform(row, 2);
            let class = chances(row, classes).iter().position(|chance| {
                left -= chance;
                left < 0.0
            });
            // Two numbers are classes unasked.
            let prefix = if classes > 2 { "k" } else { "" };
            format!(
                "{},{},{prefix}{}",
                uniform(row, 0),
                uniform(row, 1),
                class.unwrap()
            )
        });
        let (_, notes) = folder.run(&format!(
            "fit t.csv --target y --effort 0.3 --out m {options}"
        ));

        let mut divergence = 0.0;
        for (row, printed) in (1000..).zip(folder.numbers("predict m new.csv --scores")) {
            let found = &printed[printed.len() - classes..];
            assert!((found.iter().sum::<f64>() - 1.0).abs() < 1e-12);
            divergence += chances(row, classes)
                .iter()
                .zip(found)
                .map(|(p, q)| p * (p / q).ln())
                .sum::<f64>();
        }
        assert!(
            divergence / 1000.0 < 0.008 * classes as f64,
            "{classes}: {divergence}"
        );
        let (expected, standard_error) = estimate(&notes, "log loss ");
        assert!(
            (metric(&folder, "log_loss") - expected).abs() < 3.0 * standard_error,
            "{notes}"
        );
    }
}

#[test]
fn a_few_records_that_repeat_give_their_rates() {
    // Three doses, at which 10%, 50% and 90% of 200 subjects respond.
    let respond =
        |row: usize| format!("{},{}", row % 3, u8::from(row / 3 % 10 < 1 + 4 * (row % 3)));
    let folder = Folder::with("t.csv", table("dose,y", 0..600, respond));
    folder.write("new.csv", "dose\n0\n1\n2\n");
    folder.run("fit t.csv --target y --out m");
    let rates: Vec<_> = folder
        .numbers("predict m new.csv --scores")
        .iter()
        .map(|row| vec![row[2]])
        .collect();
    assert_close(&rates, &[vec![0.1, 0.5, 0.9]], 0.03);
}

#[test]
fn it_follows_a_trend_past_its_rows_and_shrugs_off_a_wild_cell() {
    let trend = |row: usize| {
        format!(
            "{row},{}",
            0.05 * row as f64 + (row as f64 / 4.0).sin() + 0.3 * noise(row)
        )
    };
    let folder = Folder::with("t.csv", table("t,y", 0..400, trend));
    folder.write("new.csv", table("t,y", 400..480, trend));
    folder.run("fit t.csv --target y --out m");
    // A line would give 0.77, and the last level 2.4.
    assert!(metric(&folder, "rmse") < 1.3);

    let folder = split("x,y", 200, |row| {
        let x = uniform(row, 0);
        format!(
            "{},{}",
            if row == 7 { 1e9 } else { x },
            (6.0 * x).sin() + 0.05 * noise(row)
        )
    });
    folder.run("fit t.csv --target y --out m");
    assert!(metric(&folder, "r2") > 0.99);
}

#[test]
fn a_skewed_target_keeps_its_mean_and_any_unit() {
    let predictions_in = |unit: f64| {
        let price = |row: usize| (3.0 * uniform(row, 0) + 0.4 * noise(row)).exp();
        let folder = split("x,y", 300, |row| {
            format!("{},{:e}", uniform(row, 0), unit * price(row))
        });
        let (_, notes) = folder.run("fit t.csv --target y --effort 0.2 --out m");
        assert!(notes.contains("square root"), "{notes}");
        let predictions = folder.numbers("predict m t.csv").concat();
        let ratio =
            predictions.iter().map(|y| y / unit).sum::<f64>() / (0..300).map(price).sum::<f64>();
        assert!((ratio - 1.0).abs() < 0.015, "{ratio}");
        vec![predictions.iter().map(|y| y / unit).collect()]
    };
    let plain = predictions_in(1.0);
    assert_close(&predictions_in(1e-170), &plain, 1e-3);
    assert_close(&predictions_in(1e160), &plain, 1e-3);
}

#[test]
fn rare_large_amounts_keep_the_mean_of_their_group() {
    // Both groups have the mean 10, and their roots have the means 3.2 and 1.
    let line = |row: usize| match row % 20 {
        0 => "lottery,100".to_owned(),
        1..10 => "lottery,0".to_owned(),
        _ => "salary,10".to_owned(),
    };
    let folder = Folder::with("t.csv", table("kind,y", 0..1000, line));
    folder.write("new.csv", "kind\nlottery\nsalary\n");
    folder.run("fit t.csv --target y --out m");
    assert_close(
        &folder.numbers("predict m new.csv"),
        &[vec![10.0, 10.0]],
        0.2,
    );
}

#[test]
fn a_line_goes_on_and_an_idle_column_does_not() {
    let line = |row: usize| {
        let x = -(1.0 - uniform(row, 0)).ln();
        format!(
            "{x},{},{}",
            uniform(row, 1),
            10.0 * x + 1.0 + 0.3 * noise(row)
        )
    };
    let folder = Folder::with("t.csv", table("x,idle,y", 0..300, line));
    folder.write("new.csv", "x,idle\n12,0.5\n24,0.5\n1,9999\n1,-1e30\n");
    folder.run("fit t.csv --target y --out m");
    let predictions = folder.numbers("predict m new.csv");
    assert_close(&predictions[..2], &[vec![121.0, 241.0]], 8.0);
    assert_close(&predictions[2..], &[vec![11.0, 11.0]], 0.5);
}

#[test]
fn a_frequency_table_is_fitted_as_its_cases_would_be() {
    let count = |cell: usize| 5 + cell * cell * 7 % 60;
    let cells = |cell: usize| format!("a{},b{},k{}", cell % 3, cell / 3 % 2, cell / 6);
    let counted = table("a,b,y,n", 0..12, |cell| {
        format!("{},{}", cells(cell), count(cell))
    });
    let folder = Folder::with("counted.csv", counted);
    folder.write(
        "cases.csv",
        table("a,b,y", 0..12, |cell| {
            vec![cells(cell); count(cell)].join("\n")
        }),
    );
    for model in ["auto", "ridge", "logistic"] {
        folder.run(&format!(
            "fit counted.csv --target y --weights n --model {model} --out counted"
        ));
        folder.run(&format!(
            "fit cases.csv --target y --model {model} --out cases"
        ));
        let scores = |model: &str| folder.numbers(&format!("predict {model} counted.csv --scores"));
        assert_close(&scores("counted"), &scores("cases"), 1e-9);
    }
}

#[test]
fn a_wild_target_is_named() {
    let line = |row: usize| format!("{row},{}", if row == 9 { 9999.0 } else { noise(row) });
    let folder = Folder::with("t.csv", table("x,y", 0..80, line));
    assert!(
        folder
            .run("fit t.csv --target y --out m")
            .1
            .contains("such as 9999.0")
    );
    assert!(
        !folder
            .run("fit t.csv --target y --out m --na 9999")
            .1
            .contains("far from all")
    );
}

#[test]
fn a_gaussian_process_takes_targets_without_noise() {
    let folder = Folder::with(
        "t.csv",
        table("x,y", 0..300, |row| format!("{row},{}", 2 * row + 1)),
    );
    folder.write("new.csv", "x\n10.5\n");
    folder.run("fit t.csv --target y --model gp --out m");
    assert_close(&folder.numbers("predict m new.csv"), &[vec![22.0]], 1e-2);
}

#[test]
fn weights_count_and_their_unit_does_not() {
    // Every second row is off by 5, and has almost no weight.
    let fit_with = |unit: f64| {
        let line = |row: usize| {
            let x = uniform(row, 0);
            let (offset, weight) = if row.is_multiple_of(2) {
                (0.0, 1.0)
            } else {
                (5.0, 1e-4)
            };
            format!(
                "{x},{},{}",
                unit * weight,
                2.0 * x + offset + 0.05 * noise(row)
            )
        };
        let folder = Folder::with("t.csv", table("x,w,y", 0..120, line));
        folder.write("new.csv", "x\n0.25\n0.75\n");
        folder.run("fit t.csv --target y --weights w --out m");
        folder.numbers("predict m new.csv")
    };
    assert_close(&fit_with(1.0), &[vec![0.5, 1.5]], 0.05);
    assert_close(&fit_with(1024.0), &fit_with(1.0), 1e-6);
}

#[test]
fn the_seed_decides_the_model_and_the_threads_do_not() {
    let folder = split(MIXED, 500, mixed);
    let model_with = |options: &str| {
        folder.run(&format!(
            "fit t.csv --target y --effort 0.1 --out m {options}"
        ));
        folder.read("m")
    };
    assert!(model_with("--threads 1") == model_with("--threads 3"));
    assert!(model_with("--threads 1 --memory 600kB") == model_with("--threads 3 --memory 600kB"));
    assert!(model_with("--seed 1") != model_with(""));
}

#[test]
fn it_takes_a_few_rows_many_columns_and_a_constant() {
    for rows in [2, 3, 10] {
        let folder = Folder::with(
            "t.csv",
            table("x,y", 0..rows, |row| format!("{row},{}", 2 * row + 1)),
        );
        folder.run("fit t.csv --target y --out m");
        let fitted = folder.numbers("predict m t.csv").concat();
        assert!(
            fitted.is_sorted() && (fitted[rows - 1] - fitted[0]) > rows as f64 - 1.0,
            "{fitted:?}"
        );
    }

    let names: Vec<_> = (0..1500).map(|column| format!("x{column}")).collect();
    let wide = |row: usize| {
        let common = uniform(row, 0);
        let cells: Vec<_> = (0..1500)
            .map(|column| format!("{:.3}", common + uniform(row * 2000 + column, 1)))
            .collect();
        format!("{},{common}", cells.join(","))
    };
    let header = names.join(",") + ",y";
    let folder = Folder::with("t.csv", table(&header, 0..30, wide));
    folder.write("new.csv", table(&header, 30..60, wide));
    folder.run("fit t.csv --target y --effort 0.2 --out m");
    assert!(metric(&folder, "r2") > 0.95);

    let folder = Folder::with("t.csv", table("x,y", 0..20, |row| format!("{row},7")));
    folder.run("fit t.csv --target y --out m");
    assert_eq!(folder.numbers("predict m t.csv"), [[7.0]; 20]);
}

#[test]
fn a_bootstrap_gives_bands_around_it() {
    let folder = split("x,y", 120, |row| {
        format!(
            "{},{}",
            uniform(row, 0),
            (6.0 * uniform(row, 0)).sin() + 0.2 * noise(row)
        )
    });
    folder.run("fit t.csv --target y --bootstrap 60 --out m");
    let bands = folder.numbers("predict m new.csv --level 0.9 --band prediction");
    let is_covered = |(row, band): &(usize, &Vec<f64>)| {
        (band[1]..band[2]).contains(&((6.0 * uniform(*row, 0)).sin() + 0.2 * noise(*row)))
    };
    assert!((820..960).contains(&(120..).zip(&bands).filter(is_covered).count()));

    let folder = Folder::with("t.csv", wave());
    folder.run("fit t.csv --target site --class-weights balanced --bootstrap 20 --out m");
    for band in folder.numbers("predict m t.csv --level 0.8 --class b") {
        assert!(0.0 <= band[0] && band[0] < band[1] && band[1] <= 1.0);
    }
}

#[test]
fn an_option_of_ridge_means_ridge_and_auto_refuses_it() {
    let folder = Folder::with("t.csv", wave());
    for option in [
        "--sigma 1",
        "--lambda 1",
        "--kernel rbf",
        "--basis exact",
        "--no-scale",
        "--no-intercept",
    ] {
        folder.run(&format!("fit t.csv --target y --out m {option}"));
        folder.run(&format!(
            "fit t.csv --target y --out ridge --model ridge {option}"
        ));
        assert!(folder.read("m") == folder.read("ridge"), "{option}");
        folder.refuses(
            &format!("fit t.csv --target y --out m --model auto {option}"),
            "does not apply to --model auto",
        );
    }
    folder.refuses(
        "fit t.csv --target y --out m --model svr --effort 2",
        "--effort does not apply",
    );
    folder.refuses(
        "fit t.csv --target y --out m --effort 0",
        "from 0.01 to 100",
    );
    folder.refuses(
        "fit t.csv --target x,y --out m --model auto",
        "several targets",
    );
    folder.refuses(
        "fit t.csv --target y --out m --model auto --keep kept",
        "do not apply",
    );
}
