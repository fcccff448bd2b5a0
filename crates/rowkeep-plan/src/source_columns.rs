//! Gives a source's columns their types, and says how each is converted from what is read.

use rowkeep_core::fit::Fitter;
use rowkeep_core::parse::DecimalMark;
use rowkeep_core::{Column, DataType, Field};
use rowkeep_job::{ColumnSpec, OnError, Place, SourceSpec};
use rowkeep_steps::Convert;

use crate::planner::Planner;
use crate::schema::{At, Checked, Col, Schema, all};
use crate::source::PlannedSource;

impl Planner<'_> {
    /// Adds the source to the plan's. It gives its text, how that is converted, and the result.
    pub fn converted(
        &mut self,
        source: PlannedSource,
        spec: &SourceSpec,
        declared: Vec<ColumnSpec>,
        place: &Place,
    ) -> Checked<(Schema, Convert, Schema)> {
        let number = self.sources.len();
        let as_text = |(at, field): (usize, &Field)| Col {
            origin: Some((number, at)),
            ..Field::new(&field.name, DataType::TEXT).into()
        };
        let text = Schema {
            columns: source.fields.iter().enumerate().map(as_text).collect(),
            open: false,
            marked: spec.format().has_operations(),
        };
        let mut columns: Vec<Column> =
            source.fields.iter().map(|field| Column::new(&field.name, field.data_type.clone())).collect();
        let is_query = source.query.is_some();
        columns.iter_mut().for_each(|column| column.rules.infinite_dates = is_query);
        self.sources.push(source);
        let positions =
            all(declared.iter().map(|column| text.find(&column.name, &place.at("columns").at(&column.name))))?;
        let mut passed: Vec<usize> = if spec.pick.is_some() { positions.clone() } else { (0..columns.len()).collect() };
        let file_name = columns.len().checked_sub(1).filter(|_| spec.file_name_column.is_some() && !is_query);
        passed.extend(file_name.filter(|at| !passed.contains(at)));
        let mut forgiven = Vec::new();
        for (at, ColumnSpec { name, data_type, not_null, layout, .. }) in positions.into_iter().zip(declared) {
            forgiven.extend((layout.on_error == Some(OnError::Null) && !not_null).then_some(at));
            columns[at] = Column {
                name,
                data_type: data_type.unwrap_or(columns[at].data_type.clone()),
                not_null,
                ..columns[at].clone()
            };
        }

        let is_converted = |column: &Column| column.not_null || column.data_type != DataType::TEXT;
        let output = passed.iter().map(|at| (&columns[*at], &text.columns[*at])).map(|(column, raw)| Col {
            origin: raw.origin.filter(|_| column.data_type.is_text()),
            ..Field::new(&column.name, column.data_type.clone()).into()
        });
        let output = text.with(output.collect());
        let mut fitters: Vec<Option<Fitter>> =
            columns.into_iter().map(|column| is_converted(&column).then(|| self.fitter(column))).collect();
        for (_, dropped) in fitters.iter_mut().enumerate().filter(|(at, _)| !passed.contains(at)) {
            *dropped = None;
        }
        for at in forgiven {
            fitters[at].iter_mut().for_each(|fitter| fitter.null_on_error = true);
        }
        self.spell(
            fitters.iter_mut().enumerate().filter_map(|(at, fitter)| Some(((number, at), fitter.as_mut()?))).collect(),
        )
        .at(place)?;
        Ok((text, Convert(passed.into_iter().map(|at| (at, fitters[at].clone())).collect()), output))
    }
}

/// The field's type, if its conversion makes the same of a typed value as of that value's text.
pub(crate) fn own_type(field: &Field, conversion: &Fitter) -> Option<DataType> {
    let is_plain = conversion.spelling.mask.is_none() && conversion.spelling.mark() == DecimalMark::Point;
    let is_own = conversion.column.data_type == field.data_type && !field.data_type.is_text();
    (is_plain && is_own).then(|| field.data_type.clone())
}
