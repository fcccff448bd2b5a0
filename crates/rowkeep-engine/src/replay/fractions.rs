//! Whoever corrects a number may write its decimals with the mark by which the input sets off thousands.

use rowkeep_core::parse::{DecimalMark, Number};
use rowkeep_core::{Cause, DataType, Fault, Reject, names};
use rowkeep_plan::{Pins, Plan};

/// The input's columns that are read as numbers with decimals, and their decimal marks.
pub(super) struct Fractions(Vec<(String, DecimalMark)>);

impl Fractions {
    pub fn of(plan: &Plan, pins: &Pins) -> Fractions {
        let typed = plan.stages.iter().flat_map(|stage| &stage.fields).map(|field| (&field.name, &field.data_type));
        let sent = plan.targets().flat_map(|(stage, target)| {
            target.columns.iter().filter_map(move |column| {
                Some((&plan.stages[stage].fields.get(column.field?)?.name, &column.fitter.column.data_type))
            })
        });
        let has_decimals = |it: &DataType| it.is_number() && !matches!(it, DataType::Integer { .. });
        let fractional = typed.chain(sent).filter(|(_, data_type)| has_decimals(data_type));
        let sources = || plan.stages.iter().filter_map(|stage| Some((stage, pins.sources.get(&stage.name)?)));
        let mark = |name: &str| {
            let mut spelled = sources().flat_map(|(stage, pins)| stage.fields.iter().zip(&pins.spellings));
            spelled.find(|(field, _)| names::alike(&field.name, name))?.1.decimal
        };
        Fractions(fractional.filter_map(|(name, _)| Some((name.clone(), mark(name)?))).collect())
    }

    /// Refuses a new value such as `1,250` that would be read a thousand times larger than it may be meant.
    pub fn check(&self, reject: &Reject, columns: &[String], values: &[Option<String>]) -> Result<(), Fault> {
        for (at, (column, text)) in columns.iter().zip(values).enumerate() {
            let mark = self.0.iter().find(|(name, _)| names::alike(name, column)).map(|(_, mark)| *mark);
            let Some((text, mark)) = text.as_ref().zip(mark) else { continue };
            let is_old = match &reject.values {
                Some(old) => old[at].as_ref() == Some(text),
                None => String::from_utf8_lossy(&reject.origin.record).contains(text),
            };
            let reads_both_ways = [mark, mark.other()].iter().all(|mark| Number::parse(text, *mark).is_some());
            if !is_old && reads_both_ways && text.contains(mark.other().symbol()) {
                let message = format!(
                    "'{text}' may have decimals or thousands; write decimals with '{}', as the input does, and \
                     thousands without a mark",
                    mark.symbol()
                );
                let fault = Fault::new(Cause::NotANumber, message);
                return Err(Fault { column: Some(column.clone()), value: Some(text.clone()), ..fault });
            }
        }
        Ok(())
    }
}
