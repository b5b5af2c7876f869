use std::fmt::Write;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

/// A folder to run the command in.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write(name, contents);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mercer"));
        command
            .current_dir(self.0.path())
            .args(line.split_whitespace());
        command
    }

    /// Standard output and standard error of a run that succeeds.
    #[track_caller]
    pub fn run(&self, line: &str) -> (String, String) {
        let Output {
            status,
            stdout,
            stderr,
        } = self.command(line).output().unwrap();
        let notes = String::from_utf8(stderr).unwrap();
        assert!(status.success(), "mercer {line} failed: {notes}");
        (String::from_utf8(stdout).unwrap(), notes)
    }

    /// The rows of numbers that a run prints under its header.
    #[track_caller]
    pub fn numbers(&self, line: &str) -> Vec<Vec<f64>> {
        let parse = |row: &str| {
            row.split(',')
                .filter_map(|cell| cell.parse().ok())
                .collect()
        };
        let rows: Vec<_> = self.run(line).0.lines().skip(1).map(parse).collect();
        assert!(!rows.is_empty(), "mercer {line} printed no rows");
        rows
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, words: &str) {
        let Output {
            status,
            stdout,
            stderr,
        } = self.command(line).output().unwrap();
        let message = String::from_utf8(stderr).unwrap();
        assert!(
            matches!(status.code(), Some(1 | 2)) && stdout.is_empty(),
            "mercer {line}: {status}, {message}"
        );
        assert!(
            message.contains(words),
            "mercer {line} does not say {words:?}: {message}"
        );
    }
}

/// y = sin x, plus 2 at site b, with a little noise. Each x comes twice.
pub fn wave() -> String {
    (0..60).fold("x,site,y\n".to_owned(), |mut text, row| {
        let x = f64::from(row / 2) / 4.0;
        let is_b = row % 3 == 0;
        let y = x.sin() + 2.0 * f64::from(is_b) + 0.1 * f64::from(row * row).cos();
        writeln!(text, "{x:.2},{},{y:.4}", if is_b { "b" } else { "a" }).unwrap();
        text
    })
}

/// The same at x that never repeat, of which some are blank.
pub fn long_wave(rows: usize) -> String {
    (0..rows).fold("x,site,y\n".to_owned(), |mut text, row| {
        let x = (row as f64 * 0.618_033_988_75).fract() * 7.5;
        let is_b = row % 3 == 0;
        let y = x.sin() + 2.0 * f64::from(is_b) + 0.1 * ((row * row) as f64).cos();
        let x = if row % 100 == 50 {
            String::new()
        } else {
            format!("{x:.8}")
        };
        writeln!(text, "{x},{},{y:.8}", if is_b { "b" } else { "a" }).unwrap();
        text
    })
}

#[track_caller]
pub fn assert_close(actual: &[Vec<f64>], expected: &[Vec<f64>], tolerance: f64) {
    let actual = actual.concat();
    let expected = expected.concat();
    assert!(actual.len() == expected.len() && !actual.is_empty());
    for (a, e) in actual.iter().zip(expected) {
        assert!(
            (a - e).abs() <= tolerance,
            "{a} is not within {tolerance:e} of {e}"
        );
    }
}

impl Folder {
    /// The numbers in each row of a command's output, by the text in the row's first cell.
    pub fn named(&self, line: &str) -> std::collections::BTreeMap<String, Vec<f64>> {
        let (output, _) = self.run(line);
        let row_of = |line: &str| {
            let mut cells = line.split(',');
            let name = cells.next().unwrap().to_owned();
            (name, cells.map(|cell| cell.parse().unwrap()).collect())
        };
        output.lines().skip(1).map(row_of).collect()
    }
}

/// Numbers from -1 to 1 that look random.
pub fn scattered(seed: u64) -> impl FnMut() -> f64 {
    let mut state = seed;
    move || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1_u64 << 52) as f64 - 1.0
    }
}
