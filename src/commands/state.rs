//! `rowkeep state`.

use std::collections::BTreeMap;

use clap::Args;
use rowkeep_core::names::{self, one_line};
use rowkeep_core::{DataType, Result, Setting, bail};
use rowkeep_engine::Request;
use rowkeep_plan::typed_value;
use rowkeep_store::{Durability, Store};
use rowkeep_workflow::saved_names;

use super::flags::setting;
use super::job::JobFile;
use super::{Exit, Global};

/// Show or change a job's saved variables and sequences
#[derive(Args)]
#[command(after_help = "Examples:\n  rowkeep state job.yaml\n  rowkeep state job.yaml --set LastDay=2026-12-01")]
pub struct State {
    #[command(flatten)]
    file: JobFile,
    /// Save a variable's value or a sequence's next one; repeat it for several. The name of its mapping or workflow may be left out where that is clear
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<Setting>,
}

impl State {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let file = self.file.converted(global)?;
        let job = file.read(&Default::default(), global)?.1;
        let home = global.home()?;
        let key = Request::job_key(&job, Some(&file.place()?.0));
        let known = saved_names(&job);
        let changes = self
            .settings
            .iter()
            .map(|it| change(&it.name, it.text.as_deref().unwrap_or_default(), &known))
            .collect::<Result<Vec<_>>>()?;
        if !changes.is_empty() {
            let store = Store::open(&home)?;
            store.atomically(Durability::Power, || {
                changes.iter().try_for_each(|(name, value)| store.save_value(&key, name, value, None))
            })?;
        }
        let saved = Store::open_existing(&home)?.map(|store| store.saved_values(&key)).transpose()?.unwrap_or_default();
        let values: BTreeMap<&String, Option<&String>> =
            known.keys().chain(saved.keys()).map(|name| (name, saved.get(name))).collect();
        global.show(&values, |out| {
            let Some(width) = values.keys().map(|name| name.chars().count()).max() else {
                return Ok(writeln!(out, "The job has no variables or sequences.")?);
            };
            let shown = |value: Option<&String>| {
                value.map_or("(nothing saved yet)".into(), |value| one_line(value).into_owned())
            };
            values.iter().try_for_each(|(name, value)| Ok(writeln!(out, "{name:<width$}  {}", shown(*value))?))
        })?;
        Ok(Exit::Clean)
    }
}

fn change<'a>(given: &str, text: &str, known: &'a BTreeMap<String, DataType>) -> Result<(&'a String, String)> {
    let given = given.replace('$', "");
    let is_meant = |name: &str| {
        names::alike(name, &given) || name.rsplit_once('.').is_some_and(|(_, own)| names::alike(own, &given))
    };
    let [(name, data_type)] = known.iter().filter(|(name, _)| is_meant(name)).collect::<Vec<_>>()[..] else {
        bail!("'{given}' must name just one of: {}", known.keys().cloned().collect::<Vec<_>>().join(", "))
    };
    let Some(value) = typed_value(name, data_type, text)? else { bail!("{name} needs a value") };
    Ok((name, value))
}
