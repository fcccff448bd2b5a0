//! The plans of lookups' tables and operators.

use std::cmp::Ordering;
use std::sync::Arc;

use rowkeep_core::fit::Fitter;
use rowkeep_core::{DataType, Result};
use rowkeep_steps::{Budget, CacheRules, Called, Convert, DynamicLookup, Layout, Lookup, LookupTable, Pick, RowValues};
use serde::{Deserialize, Serialize};

use crate::Formulas;
use crate::operators::Start;

/// A table that a source fills before any row flows.
#[derive(Clone, Serialize, Deserialize)]
pub struct LookupPlan {
    pub(super) name: String,
    /// How the source's text becomes the table's columns: one for each test, and then those that are returned.
    pub convert: Convert,
    pub(super) types: Vec<DataType>,
    /// For each test, the signs that the table's value less ours may have.
    pub(super) tests: Vec<Vec<i8>>,
    pub(super) ignore_case: bool,
    pub(super) in_source_order: bool,
    pub(super) pick: Pick,
    pub(super) signature: Option<Signature>,
}

/// How expressions call a lookup.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Signature {
    pub arguments: Vec<DataType>,
    /// From the arguments to the values that are tested.
    pub keys: Convert,
    pub result: DataType,
}

impl LookupPlan {
    /// It is still empty.
    pub(crate) fn table(&self, budget: Budget) -> Arc<LookupTable> {
        let orderings = |signs: &Vec<i8>| signs.iter().map(|sign| sign.cmp(&0)).collect::<Vec<Ordering>>();
        let layout = Layout {
            types: self.types.clone(),
            tests: self.tests.iter().map(orderings).collect(),
            ignore_case: self.ignore_case,
            in_source_order: self.in_source_order,
        };
        Arc::new(LookupTable::new(&self.name, layout, self.pick, budget))
    }

    pub(crate) fn callee(&self, table: &Arc<LookupTable>) -> Option<Arc<dyn rowkeep_expr::Lookup>> {
        let Signature { arguments, keys, result } = self.signature.clone()?;
        Some(Arc::new(Called { table: table.clone(), arguments, keys, result }))
    }
}

/// Values of our rows, in the types of a table's columns.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct OurValues {
    pub computed: Formulas,
    pub convert: Convert,
}

impl OurValues {
    fn start(&self, start: &Start) -> Result<RowValues> {
        Ok(RowValues { append: self.computed.start(start)?, convert: self.convert.clone() })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LookupStep {
    /// Its position among the plan's lookups.
    pub(super) lookup: usize,
    pub(super) keys: OurValues,
    /// For some of the returned columns, the value when nothing matches.
    pub(super) defaults: Vec<(usize, String, Fitter)>,
}

impl LookupStep {
    pub(crate) fn start(&self, start: &Start) -> Result<Lookup> {
        let defaults =
            self.defaults.iter().map(|(at, text, fitter)| Ok((*at, start.expression(text)?, fitter.clone())));
        let table = start.state.tables[self.lookup].clone();
        Ok(Lookup { table, probe: self.keys.start(start)?, defaults: defaults.collect::<Result<_>>()? })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DynamicLookupStep {
    /// Its position among the plan's lookups.
    pub(super) lookup: usize,
    pub(super) keys: OurValues,
    pub(super) values: OurValues,
    pub(super) when: Option<String>,
    pub(super) rules: CacheRules,
}

impl DynamicLookupStep {
    pub(crate) fn start(&self, start: &Start) -> Result<DynamicLookup> {
        let mut lookup = DynamicLookup::new(
            start.state.tables[self.lookup].clone(),
            self.keys.start(start)?,
            self.values.start(start)?,
            self.when.as_deref().map(|text| start.condition(text)).transpose()?,
            self.rules.clone(),
            start.budget.clone(),
        );
        lookup.drawn = start.state.drawn[start.stage].clone();
        Ok(lookup)
    }
}
