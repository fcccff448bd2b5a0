//! Names for the columns whose header is blank.

use rowkeep_core::names;

/// The positions of the blank headers.
pub fn blanks(header: &[String]) -> Vec<usize> {
    (0..header.len()).filter(|at| header[*at].is_empty()).collect()
}

/// Calls a blank header `column_N` if that name is expected, or if it is one of those that are `filled` with values.
/// It gives a warning for each of the latter.
pub fn name_blanks(header: &mut [String], expected: &[String], filled: &[usize]) -> Vec<String> {
    let mut warnings = Vec::new();
    if filled.len() > header.iter().filter(|name| !name.is_empty()).count() {
        warnings.push("most headers are blank; if that line is a title, --skip passes over it".into());
    }
    for at in blanks(header) {
        let is_taken = |name: &str| header.iter().any(|other| names::alike(other, name));
        let name = format!("column_{}", at + 1);
        let name = if is_taken(&name) { names::numbered(&name, is_taken) } else { name };
        if filled.contains(&at) {
            warnings
                .push(format!("header {} is blank, so its column is {name}; --rename {name}=NAME names it", at + 1));
            header[at] = name;
        } else if expected.iter().any(|other| names::alike(other, &name)) {
            header[at] = name;
        }
    }
    warnings
}
