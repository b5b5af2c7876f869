use crate::support::{Folder, wave};

/// Models that format version 1 wrote from `wave()`, and what they predicted then.
#[test]
fn models_of_every_released_format_open() {
    let folder = Folder::with("new.csv", "x,site\n1.5,a\n,b\n");
    let saved: [(&[u8], &str, &str); _] = [
        (include_bytes!("../models/v1-knn.mercer"), "", include_str!("../models/v1-knn.csv")),
        (
            include_bytes!("../models/v1-fourier.mercer"),
            "",
            include_str!("../models/v1-fourier.csv"),
        ),
        (
            include_bytes!("../models/v1-nystroem.mercer"),
            "",
            include_str!("../models/v1-nystroem.csv"),
        ),
        (include_bytes!("../models/v1-ridge.mercer"), "", include_str!("../models/v1-ridge.csv")),
        (
            include_bytes!("../models/v1-bootstrap.mercer"),
            "--level 0.5",
            include_str!("../models/v1-bootstrap.csv"),
        ),
    ];
    for (model, options, then) in saved {
        folder.write("m", model);
        let then: Vec<f64> = then
            .lines()
            .skip(1)
            .flat_map(|row| row.split(','))
            .map(|cell| cell.parse().unwrap())
            .collect();
        let now = folder.numbers(&format!("predict m new.csv {options}")).concat();
        assert!(
            now.len() == then.len() && now.iter().zip(&then).all(|(a, b)| (a - b).abs() < 1e-10),
            "{now:?} for {then:?}"
        );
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
        (flipped(8), "format version 3"),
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
    folder.refuses("fit t.csv --target y --out missing/m", "cannot write missing/m");
    folder.refuses("fit t.csv --target y --out .", "not an ordinary file");
    assert_eq!((folder.read("m"), folder.read("t.csv")), (model, wave().into_bytes()));
    assert_eq!(std::fs::read_dir(folder.path(".")).unwrap().count(), 2);
}
