//! Model files that are changed in one value, and then given a valid checksum.

use std::fs;
use std::path::Path;

use mercer::auto::{BandKind, Model};
use mercer::table::{Column, Table};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use rmpv::Value;

/// The signature and the version come before the checksum, and the body after it.
const CHECKSUM: std::ops::Range<usize> = 12..16;

#[derive(Debug, Clone)]
enum Mutation {
    Replace(Value),
    DropLastItem,
    RepeatLastItem,
}

fn mutation() -> impl Strategy<Value = Mutation> {
    let floats = select(&[0.0, -1.0, 1e-320, 1e200, f64::MAX, f64::INFINITY, f64::NAN][..]);
    let counts = select(&[0, 1, 2, 3, 59, 1 << 31, u64::MAX][..]);
    prop_oneof![
        3 => floats.prop_map(|number| Mutation::Replace(number.into())),
        3 => counts.prop_map(|count| Mutation::Replace(count.into())),
        1 => any::<bool>().prop_map(|flag| Mutation::Replace(flag.into())),
        1 => Just(Mutation::Replace(Value::Nil)),
        1 => Just(Mutation::DropLastItem),
        1 => Just(Mutation::RepeatLastItem),
    ]
}

/// Follows a path down the tree, so that a lone setting is as likely a target as a long array.
fn mutate(value: &mut Value, path: &[Index], mutation: &Mutation) {
    match (value, path, mutation) {
        (Value::Map(fields), [step, rest @ ..], _) if !fields.is_empty() => {
            mutate(&mut step.get_mut(fields).1, rest, mutation)
        }
        (Value::Array(items), [step, rest @ ..], _)
            if !items.is_empty()
                && (matches!(mutation, Mutation::Replace(_)) || step.index(2) == 0) =>
        {
            mutate(step.get_mut(items), rest, mutation)
        }
        (Value::Array(items), _, Mutation::DropLastItem) => drop(items.pop()),
        (Value::Array(items), _, Mutation::RepeatLastItem) => items.extend(items.last().cloned()),
        (value, _, Mutation::Replace(other)) => *value = other.clone(),
        _ => {}
    }
}

fn saved_models() -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models");
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|file| file.unwrap().path().display().to_string());
    let mut models: Vec<_> = paths.filter(|path| path.ends_with(".mercer")).collect();
    models.sort();
    models
}

fn rows() -> Table {
    Table::from_columns([
        ("x", Column::numbers([Some(1.5), None])),
        ("site", Column::text(["a", "b"])),
        ("day", Column::text(["2024-03-01", ""])),
        ("grade", Column::text([">3", "2"])),
        ("shop", Column::text(["s1", "new"])),
    ])
    .unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_changed_model_is_refused_or_predicts_finite_numbers(
        path in select(saved_models()),
        field in select(&["estimator", "estimator", "estimator", "estimator", "features", "metric", "error_bars", "error_bars"][..]),
        steps in any::<[Index; 14]>(),
        mutation in mutation(),
    ) {
        let mut bytes = fs::read(path).unwrap();
        let Value::Map(mut fields) = rmpv::decode::read_value(&mut &bytes[CHECKSUM.end..]).unwrap() else { panic!("a model is a map") };
        for (_, value) in fields.iter_mut().filter(|(name, _)| name.as_str() == Some(field)) {
            mutate(value, &steps, &mutation);
        }
        bytes.truncate(CHECKSUM.end);
        rmpv::encode::write_value(&mut bytes, &Value::Map(fields)).unwrap();
        let checksum = crc32fast::hash(&bytes[CHECKSUM.end..]);
        bytes[CHECKSUM].copy_from_slice(&checksum.to_le_bytes());
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();

        let Ok(model) = Model::load(&file) else { return Ok(()) };
        let with_bands = [BandKind::Pointwise, BandKind::Simultaneous, BandKind::Prediction, BandKind::Percentile].map(|kind| model.predictor().level(0.5).band(kind));
        for predictor in with_bands.into_iter().chain([model.predictor()]) {
            let Ok(predictions) = predictor.predict(&rows()) else { continue };
            let numbers = predictions.values().or(predictions.scores()).unwrap();
            prop_assert!(numbers.iter().all(|number| number.is_finite()), "{numbers}");
            if let Some(band) = predictions.band() {
                prop_assert!(band.lower.iter().chain(&band.upper).all(|end| !end.is_nan()), "{band:?}");
            }
        }
    }
}
