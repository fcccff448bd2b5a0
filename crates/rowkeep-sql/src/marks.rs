//! The marks for arguments in the statement of an `sql` step.

use rowkeep_core::SqlDialect;

use crate::tokens::tokens;

pub struct Marked {
    /// The text before, between and after the marks.
    pub pieces: Vec<String>,
    /// For each mark, the column that it names, if any.
    pub columns: Vec<Option<String>>,
}

/// Cuts a statement at each `?` and `?name?` outside quotes and comments. `??` is a question mark.
pub fn split_at_marks(statement: &str, dialect: SqlDialect) -> Marked {
    let mut marked = Marked { pieces: Vec::new(), columns: Vec::new() };
    let mut piece = String::new();
    let mut done = 0;
    for token in tokens(statement, dialect) {
        if token.text != "?" || token.start < done {
            continue;
        }
        piece.push_str(&statement[done..token.start]);
        let name = statement[token.end()..].split_once('?').map(|(name, _)| name);
        let name = name.filter(|name| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_'));
        done = token.end() + name.map_or(0, |name| name.len() + 1);
        if name == Some("") {
            piece.push('?');
        } else {
            marked.pieces.push(std::mem::take(&mut piece));
            marked.columns.push(name.map(String::from));
        }
    }
    marked.pieces.push(piece + &statement[done..]);
    marked
}
