//! Mapping variables, which a run changes and the next one starts from.

use std::cmp::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rowkeep_core::calendar::MICROS_PER_DAY;
use rowkeep_core::{DataType, Error, Result, Value, Values};
use serde::{Deserialize, Serialize};

use crate::cell::{self, Cell};
use crate::node::Node;
use crate::types::Type;
use crate::{cast, decimal, vector};

/// Which value is saved at the end of a run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Keep {
    Max,
    Min,
    Count,
    Last,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// With its dollars.
    pub name: String,
    pub data_type: DataType,
    /// In the plain spelling.
    pub start: Option<String>,
    pub keep: Keep,
}

#[derive(Default)]
pub struct Variables {
    declared: Vec<Variable>,
    starts: Vec<Cell>,
    current: Mutex<Vec<Cell>>,
}

impl Variables {
    pub fn new(declared: Vec<Variable>) -> Result<Variables> {
        let starts = declared.iter().map(Variable::start_cell).collect::<Result<Vec<_>>>()?;
        Ok(Variables { declared, current: Mutex::new(starts.clone()), starts })
    }

    /// Each variable's name and the value to save, in the plain spelling.
    pub fn finals(&self) -> Vec<(String, Option<String>)> {
        let current = self.current();
        let saved = self.declared.iter().zip(&self.starts).zip(current.iter()).map(|((variable, start), last)| {
            let array = cell::array(std::slice::from_ref(last), vector::null(variable.of()).data_type());
            let value = Values::new(array.as_ref()).get(0);
            let is_kept = !value.is_null()
                && match variable.keep {
                    Keep::Max => start.is_passed_by(value, Ordering::Greater),
                    Keep::Min => start.is_passed_by(value, Ordering::Less),
                    Keep::Count | Keep::Last => true,
                };
            (variable.name.clone(), if is_kept { variable.spell(value) } else { variable.start.clone() })
        });
        saved.collect()
    }

    pub(crate) fn declared(&self) -> &[Variable] {
        &self.declared
    }

    pub(crate) fn current(&self) -> MutexGuard<'_, Vec<Cell>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Variable {
    /// The type of its cells.
    pub(crate) fn of(&self) -> Type {
        Type::of(&self.data_type, true)
    }

    fn start_cell(&self) -> Result<Cell> {
        let start = cast::from_plain(&self.name, &self.data_type, self.start.as_deref()).map_err(Error::new)?;
        let node = Node::constant(Type::Null, start).import(&self.data_type, self.of());
        let value = node.value().ok_or_else(|| Error::new(format!("the start value of {} is too large", self.name)))?;
        Ok(Cell::new(Values::new(value.as_ref()).get(0)))
    }

    fn spell(&self, value: Value) -> Option<String> {
        match (value, &self.data_type) {
            (Value::Decimal(digits, _), _) => Some(decimal::show(digits, self.of().scale())),
            (Value::Integer(flag), DataType::Boolean) => Value::Boolean(flag != 0).to_text(),
            (Value::Integer(micros), DataType::Date) => Value::Date(micros.div_euclid(MICROS_PER_DAY) as i32).to_text(),
            (Value::Integer(micros), DataType::Timestamp { zoned: true, .. }) => Value::Instant(micros).to_text(),
            (Value::Integer(micros), DataType::Timestamp { .. }) => Value::Timestamp(micros).to_text(),
            _ => value.to_text(),
        }
    }
}
