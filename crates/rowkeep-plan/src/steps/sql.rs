//! The `sql` step.

use rowkeep_core::{Column, DataType, Field, SqlDialect};
use rowkeep_job::{Expression, Place, SqlSpec};
use rowkeep_sql::Marked;

use crate::planner::{Planned, Planner};
use crate::schema::{At, Checked, Schema, all, both, mistake};
use crate::{Call, Formulas, OperatorPlan, Step};

impl Planner<'_> {
    pub(super) fn sql(&mut self, spec: &SqlSpec, input: &Schema, place: &Place) -> Checked<Planned> {
        let connected = self.connect(&spec.connection, false, &place.at("connection"));
        let connected = connected.map(|(name, kind)| (name, kind.syntax));
        let dialect = connected.as_ref().map_or(SqlDialect::Generic, |(_, dialect)| *dialect);
        let statement = self.paste_sql(&spec.statement, dialect).at(&place.at("statement"))?;
        let Marked { pieces: statement, columns: marks } = rowkeep_sql::split_at_marks(&statement, dialect);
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
            self.expression(&text, input, &place).map(|_| (text.0.clone(), text.0))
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
        Ok(Planned::step(OperatorPlan::Append(Formulas(arguments)), input.and(fields))
            .with(Step { call: Some(call), ..Step::default() }))
    }
}
