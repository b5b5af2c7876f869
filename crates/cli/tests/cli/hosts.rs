//! Real processes, on loopback.

use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use crate::support::{Folder, assert_close, long_wave, scattered, wave};

/// Free ports from below the range that outgoing connections take theirs from.
fn folder(processes: usize) -> Folder {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let address = || {
        format!(
            "127.0.0.1:{}",
            10_000 + std::process::id() as u16 % 200 * 100 + NEXT.fetch_add(1, Relaxed)
        )
    };
    let free = std::iter::repeat_with(address).filter(|address| TcpListener::bind(address).is_ok());
    Folder::with("hosts", free.take(processes).collect::<Vec<_>>().join("\n"))
}

fn start(folder: &Folder, process: usize, options: &str) -> Child {
    let line = format!("fit {options} --target y --out m --hosts hosts --process {process}");
    folder
        .command(&line)
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn finish(children: Vec<Child>, should_succeed: bool) -> Vec<String> {
    let notes = |child: Child| {
        let output = child.wait_with_output().unwrap();
        let notes = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(i32::from(!should_succeed)) && !notes.contains("panicked"),
            "{notes}"
        );
        notes
    };
    children.into_iter().map(notes).collect()
}

fn start_on(folder: &Folder, shards: &[String], options: &str) -> Vec<Child> {
    let each = |(process, shard)| {
        folder.write(&format!("{process}.csv"), shard);
        start(folder, process, &format!("{process}.csv {options}"))
    };
    shards.iter().enumerate().map(each).collect()
}

fn cut(table: &str, ends: &[usize]) -> Vec<String> {
    let lines: Vec<_> = table.split_inclusive('\n').collect();
    let starts = [0].into_iter().chain(ends.iter().copied());
    starts
        .zip(ends)
        .map(|(start, &end)| [&lines[..1], &lines[1..][start..end]].concat().concat())
        .collect()
}

fn alone(table: &str, options: &str, band: &str) -> Vec<Vec<f64>> {
    let folder = Folder::with("t.csv", table);
    folder.run(&format!("fit t.csv --target y --out m {options}"));
    predictions(&folder, band)
}

fn predictions(folder: &Folder, band: &str) -> Vec<Vec<f64>> {
    folder.write("new.csv", wave() + ",a,\n");
    folder.numbers(&format!("predict m new.csv {band}"))
}

/// The λ that a fit's notes name last.
fn last_lambda(notes: &str) -> f64 {
    let (_, rest) = notes.rsplit_once("--lambda ").unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

/// The gap between two orders of summing, times λ.
const ROUNDING_OF_SUMS: f64 = 1e-14;

#[test]
fn any_sharding_gives_the_fit_of_one_machine() {
    // The longer tables have more rows than the sample, so λ comes from the sums. The last is
    // ill-conditioned and takes a tiny λ, which magnifies the rounding of those sums.
    for (rows, options, is_ill_conditioned) in [
        (300, "--basis nystroem:20 --kernel matern32", false),
        (32_000, "--basis fourier:8 --sigma 0.5", false),
        (32_000, "--basis fourier:32 --sigma 1", true),
    ] {
        let table = long_wave(rows);
        let one_machine = Folder::with("t.csv", &table);
        let notes = one_machine
            .run(&format!("fit t.csv --target y --out m {options}"))
            .1;
        let expected = predictions(&one_machine, "");
        let tolerance = if is_ill_conditioned {
            ROUNDING_OF_SUMS / last_lambda(&notes)
        } else {
            1e-8
        };
        let mut with_nothing = cut(&table, &[0, 7, rows]);
        with_nothing[0].clear();
        for shards in [
            cut(&table, &[rows]),
            cut(&table, &[1, rows]),
            cut(&table, &[rows / 3, rows / 3, rows]),
            with_nothing,
        ] {
            let folder = folder(shards.len());
            finish(start_on(&folder, &shards, options), true);
            assert_close(&predictions(&folder, ""), &expected, tolerance);
        }
    }
}

#[test]
fn replicates_are_those_of_one_machine() {
    for model in ["ridge", "svr"] {
        let options = format!("--model {model} --bootstrap 60 --seed 3");
        let folder = folder(3);
        finish(start_on(&folder, &[wave(), wave(), wave()], &options), true);
        for band in ["--level 0.8", "--level 0.8 --band prediction"] {
            assert_close(
                &predictions(&folder, band),
                &alone(&wave(), &options, band),
                1e-9,
            );
        }
    }
}

#[test]
fn a_fault_ends_every_process_with_its_name_and_no_model() {
    let all_say = |folder: &Folder, children, words: &[&str]| {
        for notes in finish(children, false) {
            assert!(words.iter().all(|word| notes.contains(word)), "{notes}");
        }
        assert!(!folder.path("m").exists());
    };
    let options = "--basis fourier:16";
    let [a, b] = cut(&wave(), &[30, 60]).try_into().unwrap();
    for (shards, words) in [
        ([a.clone(), b.clone() + "1,a,one\n"], "1.csv, line 32"),
        (
            [a.clone(), b.clone() + "one,a,1\n"],
            "process 1, 1.csv, line 32",
        ),
        (
            [a.clone(), b.replace("site", "place")],
            "differs in its columns",
        ),
        ([a.clone(), a.clone()], "the same rows"),
    ] {
        let folder = folder(2);
        all_say(&folder, start_on(&folder, &shards, options), &[words]);
    }

    let three = folder(3);
    three.write("t.csv", wave());
    let others = |options| Vec::from([0, 2].map(|process| start(&three, process, options)));
    all_say(
        &three,
        others("t.csv --patience 1"),
        &["process 1", "did not join"],
    );

    let mut children = others("t.csv --lambda 1");
    children.push(start(&three, 1, "t.csv --lambda 2"));
    all_say(&three, children, &["process 1", "`lambda: 2.0`"]);

    // Once it has taken more than a pipe holds, it has joined and is at work.
    let children = others("t.csv");
    let mut victim = start(&three, 1, "-");
    std::io::Write::write_all(victim.stdin.as_mut().unwrap(), long_wave(50_000).as_bytes())
        .unwrap();
    victim.kill().and_then(|()| victim.wait()).unwrap();
    all_say(&three, children, &["process 1", "ended before"]);
}

#[test]
fn a_rerun_does_only_what_is_missing() {
    let folder = folder(2);
    let options = "--basis fourier:16 --keep parts";
    let mut shards = cut(&wave(), &[20, 60]);
    let reused = |shards: &[String], options: &str| {
        let notes = finish(start_on(&folder, shards, options), true);
        notes
            .iter()
            .filter(|notes| notes.contains("took the sums"))
            .count()
    };
    assert_eq!([reused(&shards, options), reused(&shards, options)], [0, 2]);
    assert_close(
        &predictions(&folder, ""),
        &alone(&wave(), "--basis fourier:16", ""),
        1e-9,
    );
    assert_eq!(reused(&shards, &format!("{options} --seed 1")), 0);
    shards[1] += "1.0,a,9.0\n";
    assert_eq!(reused(&shards, options), 0);

    for part in std::fs::read_dir(folder.path("parts"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let mut bytes = std::fs::read(&part).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        std::fs::write(part, bytes).unwrap();
    }
    assert_eq!(reused(&shards, options), 0);
}

#[test]
fn a_wild_cell_in_one_shard_is_wild_for_all() {
    let table = long_wave(300) + "1e9,a,0.5\n";
    let options = "--basis fourier:32 --sigma 1 --lambda 0.1";
    let folder = folder(2);
    let notes = finish(start_on(&folder, &cut(&table, &[299, 301]), options), true);
    assert!(notes[1].contains("1e9 (1.csv, line 3)"), "{notes:?}");
    assert_close(&predictions(&folder, ""), &alone(&table, options, ""), 1e-6);
}

#[test]
fn shards_get_the_bands_of_the_whole_table() {
    let table = long_wave(3000);
    let options = "--basis nystroem:30 --sigma 1 --lambda 0.1 --bootstrap 400";
    let folder = folder(3);
    folder.write("new.csv", "x,site\n2,a\n5,b\n");
    let bands = || {
        ["prediction", "pointwise", "percentile"]
            .map(|band| folder.numbers(&format!("predict m new.csv --level 0.9 --band {band}")))
    };
    finish(
        start_on(&folder, &cut(&table, &[1000, 1000, 3000]), options),
        true,
    );
    let sharded = bands();

    folder.write("t.csv", &table);
    folder.run(&format!("fit t.csv --target y --out m {options}"));
    for (sharded, whole) in sharded.concat().iter().zip(bands().concat()) {
        assert!(
            ((sharded[2] - sharded[1]) / (whole[2] - whole[1]) - 1.0).abs() < 0.25,
            "{sharded:?} for {whole:?}"
        );
    }
}

#[test]
fn a_sharded_classifier_is_that_of_one_machine() {
    // Sorted by class, so that no shard has them all.
    let mut table = String::from("x,g,y\n");
    for class in 0..3 {
        for row in 0..150 + 50 * class {
            let x = f64::from(class) * 1.5 + 2.0 * f64::from(row * 37 % 199) / 100.0;
            table += &format!("{x},{},class{class}\n", ["a", "b"][row as usize % 2]);
        }
    }
    let scores = |folder: &Folder| -> Vec<Vec<f64>> {
        let (output, _) = folder.run("predict m t.csv --scores");
        let numbers = |line: &str| {
            line.split(',')
                .skip(1)
                .map(|cell| cell.parse().unwrap())
                .collect()
        };
        output.lines().skip(1).map(numbers).collect()
    };
    for (model, tolerance) in [
        ("ridge --lambda 0.5 --no-intercept", 1e-3),
        ("logistic --lambda 0.1 --class-weights balanced", 1e-3),
        ("svm --c 2", 2e-2),
    ] {
        // So many landmarks span the kernel, whichever rows they are.
        let options = format!("--model {model} --sigma 1 --basis nystroem:200");
        let held = Folder::with("t.csv", &table);
        held.run(&format!("fit t.csv --target y --out m {options}"));

        let shared = folder(3);
        shared.write("t.csv", &table);
        finish(
            start_on(&shared, &cut(&table, &[100, 100, 600]), &options),
            true,
        );
        assert_close(&scores(&shared), &scores(&held), tolerance);
    }
}

#[test]
fn a_sharded_svm_learns_with_many_rows_and_a_high_cost() {
    let mut draw = scattered(1);
    let mut table = String::from("x,z,y\n");
    for _ in 0..6000 {
        let x = draw();
        let z = draw();
        let class = usize::from(x + 0.2 * draw() > 0.3) + 2 * usize::from(z + 0.2 * draw() > x);
        table += &format!("{x},{z},class{class}\n");
    }
    for cost in [1, 1000] {
        let options = format!("--model svm --sigma 2 --c {cost} --basis fourier:20");
        let held = Folder::with("t.csv", &table);
        held.run(&format!("fit t.csv --target y --out m {options}"));

        let shared = folder(2);
        shared.write("t.csv", &table);
        finish(
            start_on(&shared, &cut(&table, &[2500, 6000]), &options),
            true,
        );
        let [expected, actual] =
            [&held, &shared].map(|folder| folder.named("score m t.csv")["error"][0]);
        assert!(
            expected < 0.12 && (actual - expected).abs() < 0.002,
            "{actual} against {expected}"
        );
    }
}
