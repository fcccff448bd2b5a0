//! Whoever corrects a number may write its decimals with the mark by which the input sets off thousands.

use rowkeep_core::parse::{DecimalMark, Number};
use rowkeep_core::{Cause, DataType, Fault, names};
use rowkeep_plan::Plan;

/// The input's columns that are read as numbers with decimals, and their decimal marks.
pub(super) struct Fractions(Vec<(String, DecimalMark)>);

impl Fractions {
    pub fn of(plan: &Plan) -> Fractions {
        let typed = plan.stages.iter().flat_map(|stage| &stage.fields).map(|field| (&field.name, &field.data_type));
        let sent = plan.targets().flat_map(|(stage, target)| {
            target.columns.iter().filter_map(move |column| {
                Some((&plan.stages[stage].fields.get(column.field?)?.name, &column.fitter.column.data_type))
            })
        });
        let has_decimals = |it: &DataType| it.is_number() && !matches!(it, DataType::Integer { .. });
        let fractional = typed.chain(sent).filter(|(_, data_type)| has_decimals(data_type));
        let sources = || plan.stages.iter().filter_map(|stage| Some((stage, plan.pins.sources.get(&stage.name)?)));
        let mark = |name: &str| {
            let mut spelled = sources().flat_map(|(stage, pins)| stage.fields.iter().zip(&pins.spellings));
            spelled.find(|(field, _)| names::alike(&field.name, name))?.1.decimal
        };
        Fractions(fractional.filter_map(|(name, _)| Some((name.clone(), mark(name)?))).collect())
    }

    /// Refuses a new value such as `1,250` that would be read a thousand times larger than it may be meant.
    pub fn check(&self, column: &str, text: &str) -> Result<(), Fault> {
        let Some((_, mark)) = self.0.iter().find(|(name, _)| names::alike(name, column)) else { return Ok(()) };
        let reads_both_ways = [*mark, mark.other()].iter().all(|mark| Number::parse(text, *mark).is_some());
        if !reads_both_ways || !text.contains(mark.other().symbol()) {
            return Ok(());
        }
        let message = format!(
            "'{text}' may have decimals or thousands; write decimals with '{}', as the input does, and thousands \
             without a mark",
            mark.symbol()
        );
        Err(Fault::new(Cause::NotANumber, message).at(column, Some(text.into())))
    }
}
