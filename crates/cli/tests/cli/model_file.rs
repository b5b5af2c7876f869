use std::fs;

use crate::support::{Folder, wave};

/// Text must be equal, and numbers close.
#[track_caller]
fn assert_same_table(actual: &str, expected: &str, name: &str) {
    let actual_cells: Vec<_> = actual.split([',', '\n']).collect();
    let expected_cells: Vec<_> = expected.split([',', '\n']).collect();
    assert_eq!(actual_cells.len(), expected_cells.len(), "{name}: {actual}");
    for (actual, expected) in actual_cells.into_iter().zip(expected_cells) {
        match (actual.parse::<f64>(), expected.parse::<f64>()) {
            (Ok(actual), Ok(expected)) => assert!(
                (actual - expected).abs() <= 1e-10,
                "{name}: {actual} was {expected}"
            ),
            _ => assert_eq!(actual, expected, "{name}"),
        }
    }
}

/// Beside each model in `models` is what it predicted when it was saved.
#[test]
fn models_of_every_released_format_open() {
    let folder = Folder::with(
        "new.csv",
        "x,site,day,grade,shop,y\n1.5,a,2024-03-01,>3,s1,1\n,b,2025-01-01,2,new,2\n",
    );
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/models")).unwrap();
    let models: Vec<_> = files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().unwrap() == "mercer")
        .collect();
    assert!(models.len() >= 15);
    for path in models {
        folder.write("m", fs::read(&path).unwrap());
        let then = fs::read_to_string(path.with_extension("csv")).unwrap();
        let mut line = String::from("predict m new.csv");
        if then.contains("lower") || then.contains("labels") {
            line += " --level 0.5";
        }
        // These were saved when the percentile band was the default of a bootstrap.
        let name = path.file_name().unwrap().to_string_lossy();
        if then.contains("lower") && (name.starts_with("v1") || name.contains("two-targets")) {
            line += " --band percentile";
        }
        if name.contains("confidence") {
            line += " --band simultaneous";
        }
        if then.contains("score:") || then.contains("probability:") {
            line += " --scores";
        }
        assert_same_table(&folder.run(&line).0, &then, &path.display().to_string());
    }
}

#[test]
fn a_damaged_or_newer_model_is_refused() {
    let folder = Folder::with("t.csv", wave());
    folder.run("fit t.csv --target y --out m");
    let model = folder.read("m");
    let flipped = |at: usize| [&model[..at], &[model[at] ^ 2], &model[at + 1..]].concat();
    let cases = [
        (model[..10].to_vec(), "damaged"),
        (model[..model.len() - 1].to_vec(), "damaged"),
        (flipped(model.len() / 2), "damaged"),
        (
            [&model[..8], &[3], &model[9..]].concat(),
            "format version 3",
        ),
        (wave().into_bytes(), "not a Mercer model"),
    ];
    for (bytes, words) in cases {
        folder.write("bad", bytes);
        folder.refuses("predict bad t.csv", words);
    }
}

#[test]
fn a_failed_fit_loses_nothing() {
    let folder = Folder::with("t.csv", wave());
    folder.run("fit t.csv --target y --out m");
    let model = folder.read("m");
    folder.refuses("fit t.csv --target y --memory 100B --out m", "budget");
    folder.refuses("fit t.csv --target y --out ./t.csv", "overwrite a table");
    folder.refuses("fit - --target y --out t.csv", "overwrite a table");
    folder.write("notes.dat", "a;b\n1;2\n");
    folder.refuses("fit t.csv --target y --out notes.dat", "overwrite a table");
    assert_eq!(folder.read("notes.dat"), b"a;b\n1;2\n");
    folder.refuses(
        "fit t.csv --target y --out missing/m",
        "cannot write missing/m",
    );
    folder.refuses("fit t.csv --target y --out .", "not an ordinary file");
    assert_eq!(
        (folder.read("m"), folder.read("t.csv")),
        (model, wave().into_bytes())
    );
    assert_eq!(std::fs::read_dir(folder.path(".")).unwrap().count(), 3);
}
