//! What `--level` gives, for every kind of model and of rows.

use std::fmt::Write;

use crate::support::{Folder, assert_close};

/// Seeded numbers, which are the same on every platform.
struct Dice(u64);

impl Dice {
    fn uniform(&mut self) -> f64 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        (0..12).map(|_| self.uniform()).sum::<f64>() - 6.0
    }
}

fn table(
    header: &str,
    rows: usize,
    seed: u64,
    mut row: impl FnMut(usize, &mut Dice) -> String,
) -> String {
    let mut dice = Dice(seed);
    (0..rows).fold(format!("{header}\n"), |mut text, number| {
        writeln!(text, "{}", row(number, &mut dice)).unwrap();
        text
    })
}

/// A positive target whose noise is skewed, and grows with x.
fn prices(rows: usize, seed: u64) -> String {
    table("x,z,y", rows, seed, |_, dice| {
        let x = dice.uniform();
        format!(
            "{x:.5},{:.5},{:.5}",
            dice.uniform(),
            (0.05 + 10.0 * x * x) * (0.4 * dice.normal()).exp()
        )
    })
}

/// The share of the rows of `y,prediction,lower,upper` that are covered.
fn coverage(rows: &[Vec<f64>]) -> f64 {
    rows.iter()
        .filter(|row| (row[2]..=row[3]).contains(&row[0]))
        .count() as f64
        / rows.len() as f64
}

/// The number that follows `words` in some notes.
fn number_after(notes: &str, words: &str) -> f64 {
    let (_, rest) = notes
        .split_once(words)
        .unwrap_or_else(|| panic!("no {words:?} in {notes}"));
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn a_level_holds_new_rows_cheap_and_dear_without_a_bootstrap() {
    let folder = Folder::with("t.csv", prices(1500, 1));
    folder.write("new.csv", prices(3000, 2));
    for options in [
        "--effort 0.3",
        "--model ridge",
        "--basis nystroem:40",
        "--model gp --kernel rbf",
        "--model knn",
    ] {
        folder.run(&format!("fit t.csv --target y {options} --out m"));
        let mut rows = folder.numbers("predict m new.csv --level 0.9 --id y");
        rows.sort_by(|first, second| first[1].total_cmp(&second[1]));
        assert!(
            (0.86..0.94).contains(&coverage(&rows)),
            "{options}: {}",
            coverage(&rows)
        );
        assert!(
            coverage(&rows[2400..]) > 0.83,
            "{options}: {}",
            coverage(&rows[2400..])
        );
        assert!(rows.iter().all(|row| row[2] >= 0.0), "{options}");
        let width = |row: &Vec<f64>| row[3] - row[2];
        assert!(width(&rows[2900]) > 5.0 * width(&rows[300]), "{options}");
    }
    assert!(
        folder
            .run("predict m new.csv --level 0.9")
            .1
            .contains("90% prediction interval")
    );
}

#[test]
fn each_band_is_named_and_needs_what_it_is_made_from() {
    let folder = Folder::with("t.csv", prices(200, 1));
    let given = "fit t.csv --target y --sigma 2 --lambda 0.1 --out m";
    folder.run(given);
    folder.refuses("predict m t.csv --level 0.9", "--intervals");

    folder.run(&format!("{given} --intervals"));
    folder.refuses(
        "predict m t.csv --level 0.9 --band percentile",
        "--bootstrap",
    );
    folder.refuses("predict m t.csv --level 0.999", "held-out rows");
    folder.refuses("predict m t.csv --level 0.9 --per-class", "classifier");
    folder.refuses("predict m t.csv --level 0.9 --class a", "classifier");

    for fit in [
        given,
        "fit t.csv --target y --effort 0.1 --out m",
        "fit t.csv --target y --model knn --out m",
    ] {
        folder.run(&format!("{fit} --bootstrap 40"));
        let width_of = |band: &str, words: &str| {
            let line = format!("predict m t.csv --level 0.9 --band {band}");
            assert!(folder.run(&line).1.contains(words), "{fit}: {band}");
            folder
                .numbers(&line)
                .iter()
                .map(|row| row[2] - row[1])
                .sum::<f64>()
        };
        let pointwise = width_of("pointwise", "for the true function");
        assert!(
            pointwise < width_of("simultaneous", "for the true function"),
            "{fit}"
        );
        assert!(
            2.0 * pointwise < width_of("prediction", "new observation"),
            "{fit}"
        );
        assert!(width_of("percentile", "of the refits") > 0.0, "{fit}");
    }
}

#[test]
fn a_forecast_is_covered_although_its_season_is_not_modelled() {
    let month = |month: usize, dice: &mut Dice| {
        let season = 8.0 * (month as f64 * std::f64::consts::TAU / 12.0).sin();
        format!(
            "{month},{:.3}",
            30.0 + 0.25 * month as f64 + season + dice.normal()
        )
    };
    let folder = Folder::with("t.csv", table("t,y", 108, 1, month));
    folder.write(
        "new.csv",
        table("t,y", 24, 2, |row, dice| month(108 + row, dice)),
    );
    for options in [
        "",
        "--model ridge",
        "--time t",
        "--time t --model ridge",
        "--time t --model svr",
    ] {
        folder.run(&format!("fit t.csv --target y {options} --out m"));
        let covered = coverage(&folder.numbers("predict m new.csv --level 0.9 --id y"));
        assert!(covered >= 20.0 / 24.0, "{options}: {covered}");
    }
}

/// Each patient's rows lie close together, and share an effect of deviation 1 that no column explains.
fn patients(count: usize, seed: u64) -> String {
    let mut own = [0.0; 4];
    table("a,b,c,patient,y", 8 * count, seed, |row, dice| {
        if row % 8 == 0 {
            own = [(); 4].map(|()| dice.normal());
        }
        let [a, b, c] = [0, 1, 2].map(|column| own[column] + 0.03 * dice.normal());
        format!(
            "{a:.4},{b:.4},{c:.4},p{seed}-{},{:.4}",
            row / 8,
            a + own[3] + 0.2 * dice.normal()
        )
    })
}

#[test]
fn groups_give_the_error_and_the_intervals_of_new_groups() {
    let folder = Folder::with("t.csv", patients(90, 1));
    folder.write("new.csv", patients(300, 2));
    let leaky = folder
        .run("fit t.csv --target y --ignore patient --model ridge --out m")
        .1;
    assert!(number_after(&leaky, "RMSE ") < 0.4);

    for options in [
        "",
        "--model ridge",
        "--model svr",
        "--model gp",
        "--kernel linear+rbf",
    ] {
        let notes = folder
            .run(&format!(
                "fit t.csv --target y --groups patient {options} --out m"
            ))
            .1;
        let on_new = folder.numbers("score m new.csv")[0][0];
        assert!(on_new < 1.25, "{options}: {on_new}");
        if options != "--model gp" {
            assert!(
                (number_after(&notes, "RMSE ") / on_new - 1.0).abs() < 0.2,
                "{options}: {on_new}, {notes}"
            );
        }
    }

    // One draw of 90 patients fixes the coverage only to within 3 points, so it is taken over three.
    folder.write("second.csv", patients(90, 3));
    folder.write("third.csv", patients(90, 4));
    for options in ["", "--model ridge", "--model gp --kernel rbf"] {
        let coverage_after = |file: &str| {
            folder.run(&format!(
                "fit {file} --target y --groups patient {options} --out m"
            ));
            coverage(&folder.numbers("predict m new.csv --level 0.9 --id y"))
        };
        let covered = ["t.csv", "second.csv", "third.csv"]
            .map(coverage_after)
            .iter()
            .sum::<f64>()
            / 3.0;
        assert!((0.85..0.95).contains(&covered), "{options}: {covered}");
    }

    let width_under = |options: &str| {
        folder.run(&format!(
            "fit t.csv --target y --kernel linear --lambda 1 --bootstrap 200 {options} --out m"
        ));
        folder
            .numbers("predict m new.csv --level 0.9 --band percentile")
            .iter()
            .map(|row| row[2] - row[1])
            .sum::<f64>()
    };
    // Eight rows of a patient say about as much as one.
    assert!(width_under("--groups patient") > 2.2 * width_under("--ignore patient"));
}

#[test]
fn a_series_is_put_in_order_and_resampled_in_blocks() {
    let mut drift = 0.0;
    let series = table("day,x,y", 336, 1, |row, dice| {
        drift = 0.9 * drift + 0.4 * dice.normal();
        let x = dice.normal();
        format!(
            "2023-{:02}-{:02},{x:.4},{:.4}",
            1 + row / 28,
            1 + row % 28,
            x + drift
        )
    });
    let mut lines: Vec<_> = series.lines().collect();
    lines[1..].sort_by_key(|line| line.len() * 31 % 7);
    lines[1..].reverse();
    let folder = Folder::with("t.csv", &series);
    folder.write("shuffled.csv", lines.join("\n"));

    let fit = "--target y --features x --kernel linear --lambda 1 --bootstrap 200 --out m";
    let band_under = |file: &str, options: &str| {
        let notes = folder.run(&format!("fit {file} {fit} {options}")).1;
        let row = &folder.numbers("predict m t.csv --level 0.9 --band percentile")[0];
        (row[2] - row[1], notes)
    };
    let (in_blocks, notes) = band_under("t.csv", "--time day");
    assert!(number_after(&notes, "chose --block ") >= 8.0, "{notes}");
    assert!((band_under("shuffled.csv", "--time day").0 - in_blocks).abs() < 1e-6);
    assert!(in_blocks > 1.8 * band_under("t.csv", "--time day --block 1").0);

    let in_order = folder.run("interval t.csv --column y --block");
    assert!(in_order.1.contains("chose --block"));
    assert_eq!(
        folder.run("interval shuffled.csv --column y --time day").0,
        in_order.0
    );

    for (options, words) in [
        ("--time day --groups x", "not both"),
        ("--time day --learn-metric", "independent rows"),
        ("--block 5", "--bootstrap"),
        ("--time when", "when"),
    ] {
        folder.refuses(&format!("fit t.csv --target y {options} --out m"), words);
    }
    folder.write(
        "few.csv",
        "d,g,x,y\n01/02/2024,a,1,1\n02/01/2024,a,2,3\n03/01/2024,b,3,2\n",
    );
    folder.refuses(
        "fit few.csv --target y --features x --time d --out m",
        "day or its month first",
    );
    folder.refuses(
        "fit few.csv --target y --features x --time g --out m",
        "not a date",
    );
    folder.refuses(
        "fit few.csv --target y --features x --groups g --out m",
        "at least 4",
    );
}

#[test]
fn a_classifier_gives_sets_of_labels_and_the_band_of_one_class() {
    let row = |_, dice: &mut Dice| {
        let x = dice.normal();
        format!(
            "{x:.4},{}",
            if x + dice.normal() > 1.3 {
                "rare|odd"
            } else {
                "usual"
            }
        )
    };
    let folder = Folder::with("t.csv", table("x,y", 1300, 1, row));
    folder.write("new.csv", table("x,y", 4000, 2, row));
    let held = |options: &str, among: &str| {
        let output = folder
            .run(&format!("predict m new.csv --level 0.9 --id y {options}"))
            .0;
        assert!(output.starts_with("y,prediction,labels\n"));
        let rows: Vec<Vec<_>> = output
            .lines()
            .skip(1)
            .filter(|line| line.starts_with(among))
            .map(|line| line.split(',').collect())
            .collect();
        rows.iter()
            .filter(|cells| cells[2].contains(&cells[0].replace('|', r"\|")))
            .count() as f64
            / rows.len() as f64
    };
    for options in ["", "--model logistic --sigma 2", "--model knn"] {
        folder.run(&format!("fit t.csv --target y {options} --out m"));
        assert!(
            (0.87..0.94).contains(&held("", "")),
            "{options}: {}",
            held("", "")
        );
        assert!(
            held("", "rare") < 0.8 && held("--per-class", "rare") > 0.82,
            "{options}"
        );
    }
    folder.refuses("predict m new.csv --level 0.9 --class usual", "--bootstrap");

    folder.run(
        "fit t.csv --target y --model logistic --kernel linear --lambda 1 --bootstrap 40 --out m",
    );
    // The cells are x, the band, the class's probability, and both probabilities.
    for row in folder.numbers("predict m new.csv --level 0.9 --class usual --scores --id x") {
        assert!(
            row[1] <= row[3] && row[3] <= row[2] && row[3] == row[5],
            "{row:?}"
        );
    }
    folder.refuses(
        "predict m new.csv --level 0.9 --class other",
        "the classes are",
    );
}

#[test]
fn a_large_file_gets_its_replicates_and_bands_without_being_held() {
    let row = |_, dice: &mut Dice| {
        let x = 2.0 * dice.uniform() - 1.0;
        format!("{x:.7},{:.5}", 2.0 * x + dice.normal())
    };
    let folder = Folder::with("t.csv", table("x,y", 60_000, 1, row));
    folder.write("new.csv", "x\n0\n");
    folder.run("fit t.csv --target y --kernel linear --basis nystroem:5 --lambda 0.1 --bootstrap 300 --out m");
    for band in ["percentile", "pointwise"] {
        let row = &folder.numbers(&format!("predict m new.csv --level 0.9 --band {band}"))[0];
        let expected = 2.0 * 1.645 / 60_000_f64.sqrt();
        assert!(
            ((row[2] - row[1]) / expected - 1.0).abs() < 0.2,
            "{band}: {row:?}"
        );
    }
}

#[test]
fn replicates_add_no_copies_of_the_training_rows() {
    let names: Vec<_> = (0..60).map(|column| format!("x{column}")).collect();
    let row = |_, dice: &mut Dice| {
        let cells: Vec<_> = (0..60).map(|_| dice.normal()).collect();
        let text: Vec<_> = cells.iter().map(|cell| format!("{cell:.4}")).collect();
        format!("{},{}", text.join(","), cells[0] + dice.normal() > 0.0)
    };
    let folder = Folder::with("t.csv", table(&(names.join(",") + ",y"), 150, 1, row));
    let one_copy = 150 * 60 * 5;
    for options in [
        "--effort 0.02",
        "--model svm --sigma 8 --c 1",
        "--model knn --neighbors 5",
        "--model perceptron --sigma 8",
        "--model logistic --sigma 8 --lambda 1 --basis fourier:100",
    ] {
        let size_with = |replicates: usize| {
            folder.run(&format!(
                "fit t.csv --target y {options} --bootstrap {replicates} --out m"
            ));
            folder.read("m").len()
        };
        let few = size_with(4);
        let each = (size_with(24) - few) / 20;
        assert!(
            each < one_copy / 8,
            "{options}: {each} bytes for each replicate"
        );
        folder.run("predict m t.csv --level 0.9 --class true");
    }
}

#[test]
fn intervals_hold_where_the_model_is_flat_over_many_rows() {
    for doses in [1, 2, 3] {
        let trial = |rows, seed| {
            table("dose,y", rows, seed, |row, dice| {
                let effect = row % doses;
                format!(
                    "{},{:.5}",
                    row % doses.max(2),
                    effect as f64 + dice.normal()
                )
            })
        };
        let folder = Folder::with("t.csv", trial(600, 1));
        folder.write("new.csv", trial(3000, 2));
        for model in ["auto --effort 0.3", "ridge", "gp"] {
            folder.run(&format!(
                "fit t.csv --target y --model {model} --intervals --out m"
            ));
            let covered = coverage(&folder.numbers("predict m new.csv --level 0.9 --id y"));
            assert!(
                (0.86..0.94).contains(&covered),
                "{doses} doses, {model}: {covered}"
            );

            // No band can be narrower than that of the mean of all the rows.
            let band = &folder.numbers("predict m new.csv --level 0.9 --band simultaneous")[0];
            assert!(
                band[2] - band[1] > 0.9 * 3.29 / 600_f64.sqrt(),
                "{doses} doses, {model}: {band:?}"
            );
        }
    }
}

#[test]
fn error_bars_cover_whatever_a_guessed_cell_could_be() {
    let rows = table("site,x,idle,y,kind", 300, 1, |row, dice| {
        let site = ["a", "b", "c"][row % 3];
        let x = dice.uniform();
        let y = 10.0 * (row % 3) as f64 + 5.0 * x + 0.2 * dice.normal();
        format!("{site},{x:.4},{:.4},{y:.4},{site}", dice.uniform())
    });
    let folder = Folder::with("t.csv", rows);
    folder.write(
        "new.csv",
        "site,x,idle\nb,0.5,0.5\nb,0.5,\nb,,0.5\nz,0.5,0.5\n",
    );
    for model in ["auto --effort 0.3", "ridge", "gp"] {
        folder.run(&format!(
            "fit t.csv --target y --ignore kind --model {model} --out m"
        ));
        let rows = folder.numbers("predict m new.csv --level 0.9");
        let ends: Vec<_> = rows.iter().map(|row| row[1..].to_vec()).collect();
        // The noise reaches 0.33 to each side.
        assert_close(
            &ends,
            &[
                vec![12.2, 12.8],
                vec![12.2, 12.8],
                vec![9.7, 15.3],
                vec![2.2, 22.8],
            ],
            0.25,
        );
    }

    folder.run("fit t.csv --target kind --ignore y --model logistic --out m");
    let (sets, _) = folder.run("predict m new.csv --level 0.9");
    assert!(
        sets.contains("\nb,b\nb,b\nb,b\n") && sets.ends_with(",a|b|c\n"),
        "{sets}"
    );
}

#[test]
fn a_trend_that_passes_zero_takes_its_interval_along() {
    let series = |rows, start: usize| {
        table("day,y", rows, 1, |row, dice| {
            let day = start + row;
            format!("{day},{:.4}", 21.0 - 0.2 * day as f64 + 0.2 * dice.normal())
        })
    };
    let folder = Folder::with("t.csv", series(100, 0));
    folder.write("new.csv", series(30, 115));
    for model in ["ridge", "gp"] {
        folder.run(&format!("fit t.csv --target y --model {model} --out m"));
        let covered = coverage(&folder.numbers("predict m new.csv --level 0.9 --id y"));
        assert!(covered > 0.8, "{model}: {covered}");
    }
}

#[test]
fn the_unit_of_the_weights_does_not_change_the_intervals_of_a_process() {
    let intervals_under = |weight: f64| {
        let rows = table("x,w,y", 80, 1, |row, dice| {
            let x = dice.uniform();
            format!(
                "{x:.4},{},{:.4}",
                weight * (1 + row % 2) as f64,
                x + 0.3 * dice.normal()
            )
        });
        let folder = Folder::with("t.csv", rows);
        folder.run("fit t.csv --target y --weights w --model gp --out m");
        folder.numbers("predict m t.csv --level 0.9")
    };
    assert_close(&intervals_under(1024.0), &intervals_under(1.0), 0.02);
}
