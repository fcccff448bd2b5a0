//! The README's first command does what the README says.

use rowkeep_testkit::Kind;

use crate::sandbox::Sandbox;

#[test]
fn the_first_load_prints_what_the_readme_shows() {
    let readme = include_str!("../../README.md");
    let block = |language: &str| readme.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    let command = block("sh").replace("cargo run --", "rowkeep");
    let sandbox = Sandbox::new(Kind::Sqlite);
    let copy = format!("cp -r '{}/examples' .; unset ROWKEEP_HOME", env!("CARGO_MANIFEST_DIR"));
    let printed = sandbox.sh(&format!("{copy}; {command}")).expect(0).stdout;
    // The first line has the time that it took.
    assert_eq!(printed.lines().skip(1).collect::<Vec<_>>(), block("text").lines().skip(1).collect::<Vec<_>>());
}
