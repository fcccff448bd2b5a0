//! A block's variables, which carry their values from row to row.

use arrow_array::{Array, ArrayRef, new_empty_array, new_null_array};
use arrow_select::interleave::interleave;
use rowkeep_core::fit::Faults;
use rowkeep_core::{DataType, Operation, Result, names};

use super::shadow;
use crate::bind::{Binder, Name};
use crate::definition::Compiled;
use crate::frame::{Slot, bitmap};
use crate::{Definition, DefinitionMistake, Mistake, Scope, cast, cell};

/// Enough for a scale that grows by a digit each round to reach its limit.
const SPARE_ROUNDS: usize = 40;

pub struct Carried {
    first_slot: usize,
    variables: Vec<Variable>,
    /// In an order in which each reads only itself and those before it.
    groups: Vec<Group>,
}

struct Variable {
    compiled: Compiled,
    reads: Vec<usize>,
    /// Its value in the last row in which it didn't fail.
    last: ArrayRef,
    is_read_early: bool,
}

struct Group {
    members: Vec<usize>,
    /// They need their own values from the row before, so they go row by row.
    is_cyclic: bool,
}

fn start(data_type: &DataType) -> ArrayRef {
    let text = match data_type {
        DataType::Boolean => "false",
        _ if data_type.is_number() => "0",
        _ if data_type.is_date() => "0001-01-01",
        _ => "",
    };
    cast::from_plain("", data_type, Some(text)).unwrap_or_else(|_| new_null_array(&data_type.arrow(), 1))
}

impl Carried {
    /// Compiles again and again until the types of the variables that are read early stop changing.
    pub fn compile<'a>(definitions: &[Definition], scope: Scope<'a>) -> (Carried, Binder<'a>, Vec<DefinitionMistake>) {
        let first_slot = scope.columns.len();
        let declared = |definition: &Definition| definition.fitter.as_ref().map(|it| it.column.data_type.clone());
        let mut types: Vec<_> = definitions.iter().map(declared).collect();
        let mut rounds_left = definitions.len() + SPARE_ROUNDS;
        loop {
            let (variables, mut binder, mut mistakes) = Carried::round(definitions, &types, scope);
            let found = |it: &Variable| (!it.compiled.is_untyped).then(|| it.compiled.field.data_type.clone());
            let changed = |at: usize| variables[at].is_read_early && found(&variables[at]) != types[at];
            if rounds_left > 0 && mistakes.is_empty() && (0..types.len()).any(changed) {
                types = variables.iter().map(found).collect();
                rounds_left -= 1;
                continue;
            }
            if mistakes.is_empty() && !scope.open {
                let unsettled = |at: &usize| changed(*at) || variables[*at].is_read_early && types[*at].is_none();
                mistakes.extend((0..types.len()).filter(unsettled).map(|at| {
                    let Definition { name, text, .. } = &definitions[at];
                    let mistake = Mistake::new(&(0..text.len()), format!("the type of '{name}' can't be worked out"))
                        .help("give the variable a `type`");
                    DefinitionMistake { is_variable: true, definition: at, in_default: false, mistake }
                }));
            }
            binder.effects.relates_rows |= variables.iter().any(|variable| variable.is_read_early);
            return (Carried { first_slot, groups: groups(&variables, first_slot), variables }, binder, mistakes);
        }
    }

    fn round<'a>(
        definitions: &[Definition],
        types: &[Option<DataType>],
        scope: Scope<'a>,
    ) -> (Vec<Variable>, Binder<'a>, Vec<DefinitionMistake>) {
        let slot = |at: usize| scope.columns.len() + 2 * at;
        let mut binder = Binder::new(scope);
        let mut mistakes = Vec::new();
        for (at, definition) in definitions.iter().enumerate() {
            // A column keeps its name until its namesake is computed; nothing else could read it.
            if !scope.columns.iter().any(|column| names::alike(&column.name, &definition.name)) {
                binder.names.push(Name {
                    name: definition.name.clone(),
                    slot: slot(at) + 1,
                    data_type: types[at].clone(),
                });
            }
        }
        let mut variables: Vec<Variable> = Vec::new();
        for (at, definition) in definitions.iter().enumerate() {
            let mut compiled = definition.compile(&mut binder, (true, at), &mut mistakes);
            let reads = std::mem::take(&mut binder.reads);
            let mut earlier_reads = variables.iter().flat_map(|variable| &variable.reads).chain(&reads);
            let is_read_early = earlier_reads.any(|read| *read == slot(at) + 1);
            if is_read_early && reads.iter().any(|read| *read >= slot(0)) {
                compiled = compiled.widened();
            }
            let data_type = (!compiled.is_untyped).then(|| compiled.field.data_type.clone());
            shadow(&mut binder, Name { name: definition.name.clone(), slot: slot(at), data_type });
            variables.push(Variable { last: start(&compiled.field.data_type), compiled, reads, is_read_early });
        }
        (variables, binder, mistakes)
    }

    /// Appends the variables' slots.
    pub fn evaluate(&mut self, slots: &mut Vec<Slot>, operations: &[Operation]) -> Result<Faults> {
        slots.extend(self.variables.iter().flat_map(|it| [it.compiled.placeholder(), it.compiled.placeholder()]));
        let mut faults = vec![Faults::default(); self.variables.len()];
        for group in &self.groups {
            let results = if group.is_cyclic {
                row_by_row(&mut self.variables, &group.members, self.first_slot, slots, operations)?
            } else {
                vec![self.variables[group.members[0]].compiled.evaluate(slots, operations)?]
            };
            for (&at, (slot, more)) in group.members.iter().zip(results) {
                if self.variables[at].is_read_early {
                    slots[self.first_slot + 2 * at + 1] = Slot::new(self.variables[at].shift(&slot)?);
                }
                (slots[self.first_slot + 2 * at], faults[at]) = (slot, more);
            }
        }
        let mut all = Faults::default();
        faults.into_iter().for_each(|more| all.extend(more));
        Ok(all)
    }
}

impl Variable {
    /// Each row's previous value. It remembers the last one for the next batch.
    fn shift(&mut self, values: &Slot) -> Result<ArrayRef> {
        let mut latest = (0, 0);
        let picks = (0..values.array.len()).map(|row| {
            let has_failed = values.failed.as_ref().is_some_and(|failed| failed.value(row));
            if has_failed { latest } else { std::mem::replace(&mut latest, (1, row)) }
        });
        let picks: Vec<_> = picks.collect();
        let shifted = interleave(&[self.last.as_ref(), values.array.as_ref()], &picks)?;
        if let (1, row) = latest {
            self.last = cell::detached(&values.array, row);
        }
        Ok(shifted)
    }
}

fn row_by_row(
    variables: &mut [Variable],
    members: &[usize],
    first_slot: usize,
    slots: &[Slot],
    operations: &[Operation],
) -> Result<Vec<(Slot, Faults)>> {
    let is_outside = |slot: &usize| slot.checked_sub(first_slot).is_none_or(|own| !members.contains(&(own / 2)));
    let mut outside: Vec<_> = members.iter().flat_map(|at| &variables[*at].reads).copied().filter(is_outside).collect();
    outside.sort_unstable();
    outside.dedup();
    let mut row_slots = slots.to_vec();
    members.iter().for_each(|at| row_slots[first_slot + 2 * at + 1] = Slot::new(variables[*at].last.clone()));
    let mut results = vec![(Vec::new(), Vec::new(), Faults::default()); members.len()];
    for row in 0..operations.len() {
        for &slot in &outside {
            let Slot { array, failed } = &slots[slot];
            row_slots[slot] = Slot { array: array.slice(row, 1), failed: failed.as_ref().map(|it| it.slice(row, 1)) };
        }
        for (&at, (values, failed, faults)) in members.iter().zip(&mut results) {
            let (mut slot, mut more) = variables[at].compiled.evaluate(&row_slots, &operations[row..=row])?;
            slot.array = cell::detached(&slot.array, 0);
            more.misfits.iter_mut().for_each(|misfit| misfit.position = row);
            more.lenient.iter_mut().for_each(|call| call.position = row);
            more.abort.iter_mut().for_each(|(position, _)| *position = row);
            faults.extend(more);
            values.push(slot.array.clone());
            match slot.failed {
                Some(_) => failed.push(row),
                // Only this variable and those above it read that slot, and they are done with this row.
                None => row_slots[first_slot + 2 * at + 1] = slot.clone(),
            }
            row_slots[first_slot + 2 * at] = slot;
        }
    }
    let columns = members.iter().zip(results).map(|(at, (values, failed, faults))| {
        let parts: Vec<&dyn Array> = values.iter().map(AsRef::as_ref).collect();
        let array = match parts[..] {
            [] => new_empty_array(variables[*at].last.data_type()),
            _ => arrow_select::concat::concat(&parts)?,
        };
        let failed = (!failed.is_empty()).then(|| bitmap(operations.len(), failed));
        Ok((Slot { array: cell::compacted(array), failed }, faults))
    });
    columns.collect()
}

/// The strongly connected components of what reads what.
fn groups(variables: &[Variable], first_slot: usize) -> Vec<Group> {
    let reachable = |from: usize| {
        let mut reached = vec![false; variables.len()];
        let mut pending = vec![from];
        while let Some(at) = pending.pop() {
            let read = variables[at].reads.iter().filter_map(|slot| Some(slot.checked_sub(first_slot)? / 2));
            pending.extend(read.filter(|next| !std::mem::replace(&mut reached[*next], true)));
        }
        reached
    };
    let all = 0..variables.len();
    let reach: Vec<_> = all.clone().map(reachable).collect();
    let group = |at: usize| {
        let members: Vec<_> =
            all.clone().filter(|&other| other == at || reach[at][other] && reach[other][at]).collect();
        (members[0] == at).then_some(Group { members, is_cyclic: reach[at][at] })
    };
    let mut groups: Vec<_> = all.clone().filter_map(group).collect();
    // A group reaches more variables than any group that it reads.
    groups.sort_by_cached_key(|Group { members, .. }| {
        all.clone().filter(|&other| other == members[0] || reach[members[0]][other]).count()
    });
    groups
}
