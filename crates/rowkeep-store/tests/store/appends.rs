use std::fs;

use rowkeep_store::Append;

use crate::scratch::Scratch;

#[test]
fn runs_share_a_file_and_each_line_is_written_once() {
    let scratch = Scratch::new();
    let store = &scratch.store;
    let path = scratch.folder.path().join("t.bad");
    let lines = |text: &str| Append { path: path.clone(), text: text.into(), subjects: Vec::new() }.pack().unwrap();
    let (first, _first_lock) = scratch.start_run();
    let (second, _second_lock) = scratch.start_run();
    store.add_append(first.number, 1, &lines("a\n")).unwrap();
    store.add_append(first.number, 2, &lines("never committed\n")).unwrap();
    store.add_append(second.number, 1, &lines("b\n")).unwrap();
    store.drop_appends(first.number, 1).unwrap();
    for run in [&second, &first, &first] {
        store.publish(run.number, 1).unwrap();
    }
    assert_eq!(fs::read_to_string(&path).unwrap(), "b\na\n");

    let mut own = Vec::new();
    store.copy_published(first.number, &path, &mut own).unwrap();
    assert_eq!(own, b"a\n");
    fs::write(&path, "b\nc\n").unwrap();
    assert!(store.copy_published(first.number, &path, &mut own).unwrap_err().to_string().contains("has been changed"));
}
