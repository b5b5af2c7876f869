//! The commands of the manual's tutorial.

use crate::support::Folder;

#[path = "../../../../examples/diabetes/tables.rs"]
mod tables;

#[test]
fn every_command_of_the_tutorial_runs() {
    let folder = Folder::with("empty", "");
    tables::write_tables(&folder.path("")).unwrap();
    let tutorial = include_str!("../../../../docs/tutorial.md");
    let commands: Vec<_> = tutorial
        .lines()
        .filter_map(|line| line.strip_prefix("mercer "))
        .collect();
    assert!(commands.len() >= 7);
    for command in commands {
        folder.run(command);
        if let Some((_, picture)) = command.split_once("--plot ") {
            assert!(folder.read(picture).starts_with(b"<svg"));
        }
    }
}
