//! Variables, outputs and defaults, wherever the batches end.

use rowkeep_expr::Block;

use crate::support::*;

#[test]
fn results_do_not_depend_on_the_size_of_batches() {
    let (fields, batch) = table(&[
        ("key", "text", "a, a, b, b, b"),
        ("n", "integer", "1, 2, 0, 4, 5"),
        ("price", "numeric(2,1)", "9.5, 9.5, 9.5, 9.5, 9.5"),
    ]);
    let cases: [(&[&str], &[&str], &str); 12] = [
        (&["is_new: key <> prev", "prev: key"], &["out: is_new"], "1, 0, 1, 0, 0"),
        (&["rank: IIF(key = prev, rank + 1, 1)", "prev: key"], &["out: rank"], "1, 2, 1, 2, 3"),
        (&["total: total + price"], &["out: total"], "9.5, 19.0, 28.5, 38.0, 47.5"),
        (&["list: list || key"], &["out: list"], "a, aa, aab, aabb, aabbb"),
        (&["a: b", "b: c", "c: a + b + 1"], &["out: c"], "1, 2, 4, 7, 12"),
        (&["total: total + 20 % n + 1"], &["out: total"], "1, 2, !, 3, 4"),
        (&["before: rest", "rest: 7 % n"], &["out: before"], "0, 0, !, 1, 3"),
        (&[], &["a: 7 % n", "b: a + 1", "out: 9 % n"], "0, 1, !!, 1, 4"),
        (&[], &["n: n * 2", "out: CUME(n)"], "2, 6, 6, 14, 24"),
        (&[], &["out: 7 % n else -1"], "0, 1, -1, 3, 2"),
        (&[], &["out tinyint: n * 50"], "50, 100, 0, !, !"),
        (&[], &["out tinyint: n * 50 else 127"], "50, 100, 0, 127, 127"),
    ];
    for (variables, outputs, wanted) in cases {
        for size in [1, 2, 3, 5] {
            let context = context();
            let mut block =
                Block::compile(definitions(variables), definitions(outputs), scope(&fields, &context)).unwrap();
            let parts = (0..5).step_by(size).map(|start| {
                let (arrays, faults) = block.evaluate(&batch.slice(start..5.min(start + size))).unwrap();
                show(arrays.last().unwrap(), &faults)
            });
            assert_eq!(parts.collect::<Vec<_>>().join(", "), wanted, "{variables:?} {outputs:?} by {size}");
        }
    }
}

#[test]
fn outputs_replace_their_namesakes() {
    let (fields, _) = table(&[("a", "text", "x"), ("b", "text", "y")]);
    let context = context();
    let block =
        Block::compile(definitions(&["v: 1"]), definitions(&["c: v", "a: 2"]), scope(&fields, &context)).unwrap();
    assert_eq!(block.fields().iter().map(|field| &field.name).collect::<Vec<_>>(), ["a", "b", "c"]);
    assert!(!block.effects().relates_rows);
}

#[test]
fn a_variable_that_only_reads_itself_needs_a_type() {
    let mistakes = Block::compile(definitions(&["v: v"]), Vec::new(), scope(&[], &context())).err().unwrap();
    assert_eq!(mistakes[0].mistake.help.as_deref(), Some("give the variable a `type`"));
}
