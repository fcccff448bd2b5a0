//! The variables and outputs of an expression step.
//!
//! Its slots are the input's columns, then each variable's value and its value in the row before, then the outputs.

mod carried;

use arrow_array::ArrayRef;
use rowkeep_core::fit::Faults;
use rowkeep_core::{Batch, Field, Result, bail, names};

use crate::bind::{Binder, Name};
use crate::definition::Compiled;
use crate::frame::Slot;
use crate::{Definition, DefinitionMistake, Effects, Scope};
use carried::Carried;

pub struct Block {
    inputs: usize,
    variables: Carried,
    outputs: Vec<Compiled>,
    fields: Vec<Field>,
    /// The slot of each field.
    sources: Vec<usize>,
    effects: Effects,
}

/// Puts a name in front, in place of those that it hides.
fn shadow(binder: &mut Binder, name: Name) {
    binder.names.retain(|other| !names::alike(&other.name, &name.name));
    binder.names.insert(0, name);
}

impl Block {
    pub fn compile(
        variables: Vec<Definition>,
        outputs: Vec<Definition>,
        scope: Scope,
    ) -> Result<Block, Vec<DefinitionMistake>> {
        let (carried, mut binder, mut mistakes) = Carried::compile(&variables, scope);
        let inputs = scope.columns.len();
        let mut fields = scope.columns.to_vec();
        let mut sources = (0..inputs).collect::<Vec<_>>();
        let mut compiled = Vec::new();
        for (at, definition) in outputs.iter().enumerate() {
            let output = definition.compile(&mut binder, (false, at), &mut mistakes);
            let slot = inputs + 2 * variables.len() + at;
            match names::position(&definition.name, fields.iter().map(|field| field.name.as_str())) {
                Some(namesake) => (fields[namesake], sources[namesake]) = (output.field.clone(), slot),
                None => {
                    fields.push(output.field.clone());
                    sources.push(slot);
                }
            }
            let data_type = (!output.is_untyped).then(|| output.field.data_type.clone());
            shadow(&mut binder, Name { name: definition.name.clone(), slot, data_type });
            compiled.push(output);
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        Ok(Block { inputs, variables: carried, outputs: compiled, fields, sources, effects: binder.effects })
    }

    /// The input's columns, with outputs in place of their namesakes or at the end.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn effects(&self) -> Effects {
        self.effects.clone()
    }

    pub fn evaluate(&mut self, batch: &Batch) -> Result<(Vec<ArrayRef>, Faults)> {
        let Some(columns) = batch.columns().get(..self.inputs) else { bail!("a batch lacks some of a step's columns") };
        let mut slots = Slot::all(columns);
        let mut faults = self.variables.evaluate(&mut slots, batch.operations())?;
        for output in &mut self.outputs {
            let (slot, more) = output.evaluate(&slots, batch.operations())?;
            slots.push(slot);
            faults.extend(more);
        }
        Ok((self.sources.iter().map(|slot| slots[*slot].array.clone()).collect(), faults))
    }
}
