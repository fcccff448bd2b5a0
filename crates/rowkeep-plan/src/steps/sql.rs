//! The `sql` step.

use rowkeep_core::{Column, DataType, Field};
use rowkeep_job::{Expression, Place, SqlSpec};
use rowkeep_steps::Append;

use crate::planner::{Planned, Planner};
use crate::schema::{At, Checked, Schema, all, both, mistake};
use crate::sql_syntax::Syntax;
use crate::{Call, Step};

impl Planner<'_> {
    pub(super) fn sql(&mut self, spec: &SqlSpec, input: &Schema, place: &Place) -> Checked<Planned> {
        let connected = self.connect(&spec.connection, false, &place.at("connection"));
        let connected = connected.map(|(name, database)| (name, Syntax::of(database)));
        let syntax = connected.as_ref().map_or(Syntax::Standard, |(_, syntax)| *syntax);
        let statement = self.parameters.paste_sql(&spec.statement, syntax).at(&place.at("statement"))?;
        let (statement, marks) = marks(&statement, syntax);
        let mut given = spec.arguments.iter().enumerate();
        let arguments = all(marks.into_iter().map(|mark| {
            let (text, place) = match (mark, &mut given) {
                (Some(column), _) => (Expression(column), place.at("statement").at("column")),
                (None, given) => match given.next() {
                    Some((at, text)) => (text.clone(), place.at("arguments").at(at)),
                    None => {
                        return mistake(
                            &place.at("statement"),
                            "the statement has more marks than there are `arguments`",
                        );
                    }
                },
            };
            Ok((text.0.clone(), self.expression(&text, input, &place)?))
        }));
        if let Some((at, _)) = given.next() {
            return mistake(&place.at("arguments").at(at), "the statement has no ? for this argument");
        }
        let (arguments, (connection, _)) = both(arguments, connected)?;
        let returned = spec.returned.iter().flat_map(|list| &list.0);
        let fields: Vec<Field> = returned
            .map(|column| Field::new(&column.name, column.data_type.clone().unwrap_or(DataType::TEXT)))
            .collect();
        let returned =
            fields.iter().map(|field| self.fitter(Column::new(&field.name, field.data_type.clone()))).collect();
        let call = Call { connection: self.written(connection), statement, returned };
        Ok(Planned::passing(Append(arguments), input.and(fields)).with(Step { call: Some(call), ..Step::default() }))
    }
}

/// The statement cut at its marks, and for each mark the column that it names, if any. `??` is a question mark.
fn marks(statement: &str, syntax: Syntax) -> (Vec<String>, Vec<Option<String>>) {
    let (mut pieces, mut marks, mut piece) = (Vec::new(), Vec::new(), String::new());
    let mut rest = statement;
    while let Some(letter) = rest.chars().next() {
        let length = match letter {
            '?' if rest.starts_with("??") => {
                rest = &rest[1..];
                1
            }
            '?' => {
                let is_name = |name: &&str| {
                    !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
                };
                let column = rest[1..].split_once('?').map(|(name, _)| name).filter(is_name);
                rest = &rest[column.map_or(1, |name| name.len() + 2)..];
                marks.push(column.map(String::from));
                pieces.push(std::mem::take(&mut piece));
                continue;
            }
            other => syntax.enclosure(rest).map_or(other.len_utf8(), |(_, length)| length.unwrap_or(rest.len())),
        };
        piece.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    pieces.push(piece);
    (pieces, marks)
}
