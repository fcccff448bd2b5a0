//! Calls that drop text are noted, for just the rows that make them.

use rowkeep_core::fit::{Faults, Lenient};
use rowkeep_expr::{Block, Expression};

use crate::support::*;

fn noted(faults: &Faults) -> String {
    let show =
        |Lenient { position, function, text, result }: &Lenient| format!("{position} {function}({text})={result}");
    faults.lenient.iter().map(show).collect::<Vec<_>>().join("; ")
}

#[test]
fn only_calls_that_drop_text_are_noted() {
    let (fields, batch) = table(&[("t", "text", "12.5, 1,234.50,  +7. , NULL, abc, 1e3")]);
    let cases = [
        ("TO_DECIMAL(t, 2)", "1 TO_DECIMAL(1,234.50)=1.00; 4 TO_DECIMAL(abc)=0.00; 5 TO_DECIMAL(1e3)=1.00"),
        ("TO_INTEGER(t)", "1 TO_INTEGER(1,234.50)=1; 4 TO_INTEGER(abc)=0; 5 TO_INTEGER(1e3)=1"),
        ("TO_BIGINT(t, t = 'abc')", "4 TO_BIGINT(abc)=0; 1 TO_BIGINT(1,234.50)=1; 5 TO_BIGINT(1e3)=1"),
        ("TO_FLOAT(t)", "1 TO_FLOAT(1,234.50)=1; 4 TO_FLOAT(abc)=0"),
        ("IIF(IS_NUMBER(t), TO_FLOAT(t), 0)", ""),
        ("IS_NUMBER(t) AND TO_INTEGER(t) > 0", "5 TO_INTEGER(1e3)=1"),
        ("DECODE(t, 'abc', TO_INTEGER('') + 1, 0)", "4 TO_INTEGER()=0"),
        ("IIF(t = 'none', TO_INTEGER('x'), 0)", ""),
        ("TO_DECIMAL('123456789012345678901234.5', 1)", ""),
        ("RPAD(t, 4)", "1 RPAD(1,234.50)=1,23"),
    ];
    let context = context();
    let run = |text| Expression::compile(text, scope(&fields, &context)).unwrap().evaluate(&batch).unwrap().1;
    check(cases.map(|(text, wanted)| (text, wanted, noted(&run(text)))));
}

#[test]
fn variables_note_their_rows_and_a_default_takes_the_note_away() {
    let (fields, batch) = table(&[("t", "text", "1, 2 kg, 300 kg")]);
    let context = context();
    let variables = definitions(&["total: total + TO_INTEGER(t)"]);
    let outputs = definitions(&["small tinyint: TO_BIGINT(t) else 0"]);
    let mut block = Block::compile(variables, outputs, scope(&fields, &context)).unwrap();
    let wanted = "1 TO_INTEGER(2 kg)=2; 2 TO_INTEGER(300 kg)=300; 1 TO_BIGINT(2 kg)=2";
    assert_eq!(noted(&block.evaluate(&batch).unwrap().1), wanted);
}
