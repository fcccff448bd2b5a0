//! One of the user's statements, with a parameter for each argument and for each value from data that can be one.

use rowkeep_core::{SqlDialect, Value};

use crate::dialect::Dialect;

pub struct Statement {
    pub sql: String,
    /// For each parameter in turn: its value from data, or `None` for the next argument.
    parameters: Vec<Option<String>>,
}

impl Statement {
    /// An argument stands between each two of the pieces.
    pub fn new(dialect: &dyn Dialect, pieces: &[impl AsRef<str>], syntax: SqlDialect) -> Statement {
        let mut marked = String::new();
        let mut places = Vec::new();
        for (at, piece) in pieces.iter().enumerate() {
            if at > 0 {
                places.push((marked.len()..marked.len() + 1, None));
                marked.push('?');
            }
            marked.push_str(piece.as_ref());
        }
        if dialect.binds_like_literals() {
            places.extend(rowkeep_sql::bindable(&marked, syntax).into_iter().map(|it| (it.range, Some(it.text))));
            places.sort_by_key(|(range, _)| range.start);
        }
        let mut statement = Statement { sql: String::new(), parameters: Vec::new() };
        let mut done = 0;
        for (range, value) in places {
            statement.parameters.push(value);
            statement.sql.push_str(&marked[done..range.start]);
            statement.sql.push_str(&dialect.parameter(statement.parameters.len()));
            done = range.end;
        }
        statement.sql.push_str(&marked[done..]);
        statement
    }

    pub fn has_parameters(&self) -> bool {
        !self.parameters.is_empty()
    }

    /// The values of all its parameters.
    pub fn values<'a>(&'a self, arguments: &[Value<'a>]) -> Vec<Value<'a>> {
        let mut arguments = arguments.iter().copied();
        self.parameters.iter().filter_map(|own| own.as_deref().map(Value::Text).or_else(|| arguments.next())).collect()
    }
}
