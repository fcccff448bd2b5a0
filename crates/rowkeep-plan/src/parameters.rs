//! The `$$` and `$PM` names of a run: their values, and pasting them into paths and SQL.

use std::collections::BTreeMap;

use rowkeep_core::fit::Fitter;
use rowkeep_core::parse::plain_number;
use rowkeep_core::{Column, DataType, Result, bail};
use rowkeep_expr::{Constant, Variable};
use rowkeep_job::{Job, Keep, Mapping, Parameter, Place, Start, TypeName, VariableSpec};

use crate::schema::{At, Checked, all, both};
use crate::{Pins, Site};

#[derive(Default)]
pub(crate) struct Parameters {
    pub constants: Vec<Constant>,
    pub variables: Vec<Variable>,
    /// The variables whose values were saved by a run, and so came from data.
    from_data: Vec<String>,
}

/// `$$Name` for `Name`; a name that has its `$` is written out already.
fn full_name(name: &str) -> String {
    if name.starts_with('$') { name.into() } else { format!("$${name}") }
}

/// The name under which a mapping's variable or sequence is saved.
pub fn saved_name(mapping: &str, own: &str) -> String {
    format!("{mapping}.{own}")
}

/// All that the job saves between runs, with the type of each.
pub fn saved_names(job: &Job) -> BTreeMap<String, DataType> {
    let mut names = BTreeMap::new();
    for (name, mapping) in &job.mappings {
        names.extend(
            mapping
                .variables
                .iter()
                .map(|(own, spec)| (saved_name(name, own.trim_start_matches('$')), variable_type(spec))),
        );
        for (own, step) in &mapping.steps {
            let sequence =
                step.sequence.as_ref().filter(|it| !it.reset && !matches!(it.start, Some(Start::After { .. })));
            if sequence.is_some() || step.normalize.as_ref().is_some_and(|it| it.key.is_some()) {
                names.insert(
                    sequence.and_then(|it| it.name.clone()).unwrap_or_else(|| saved_name(name, own)),
                    DataType::BIGINT,
                );
            }
        }
    }
    names
}

fn declared(type_name: &Option<TypeName>) -> Option<DataType> {
    type_name.as_ref()?.0.parse().ok()
}

fn variable_type(spec: &VariableSpec) -> DataType {
    let implied =
        if spec.keep == Keep::Count { Some(DataType::BIGINT) } else { spec.default.as_deref().map(apparent_type) };
    declared(&spec.data_type).or(implied).unwrap_or(DataType::TEXT)
}

/// The value in the plain spelling of its type.
pub fn typed_value(name: &str, data_type: &DataType, text: &str) -> Result<Option<String>> {
    let fitted = Fitter::new(Column::new(name, data_type.clone())).fit_texts([Some(text)]);
    if let Some(misfit) = fitted.misfits.first() {
        bail!("{name}: {}", misfit.fault.message);
    }
    Ok(rowkeep_core::Values::new(&fitted.array).get(0).to_text())
}

/// A parameter that is written as a plain number is one, unless that would drop a leading zero.
fn apparent_type(text: &str) -> DataType {
    match plain_number(text, Default::default()) {
        _ if matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]) => DataType::TEXT,
        Some((_, 0)) => DataType::BIGINT,
        Some((_, scale)) => DataType::exact(18, scale.into()),
        None => DataType::TEXT,
    }
}

impl Parameters {
    /// `saved` holds the values that earlier runs left. Those that are used are noted in `pins`.
    pub fn new(
        job: &Job,
        (name, mapping): (&str, &Mapping),
        site: Site,
        saved: &BTreeMap<String, String>,
        pins: &mut Pins,
    ) -> Checked<Parameters> {
        let set = |name: &str| {
            site.settings
                .iter()
                .rev()
                .find(|(given, _)| full_name(given).eq_ignore_ascii_case(name))
                .map(|(_, value)| value)
        };
        let constant = |name: String, data_type: Option<DataType>, text: Option<&String>| {
            let text = set(&name).or(text);
            let data_type = data_type.unwrap_or_else(|| text.map_or(DataType::TEXT, |text| apparent_type(text)));
            let text = text.map(|text| typed_value(&name, &data_type, text)).transpose()?.flatten();
            Ok(Constant { name, data_type, text })
        };
        let of_job = job.params.iter().map(|(name, parameter)| {
            let (data_type, text) = match parameter {
                Parameter::Plain(text) => (None, Some(&text.0)),
                Parameter::Typed { data_type, default } => (declared(data_type), default.as_ref()),
            };
            constant(full_name(name), data_type, text).at(&Place::default().at("params").at(name))
        });
        let of_flags =
            site.settings.iter().map(|(name, _)| constant(full_name(name), None, None).at(&Place::default()));

        let mut from_data = Vec::new();
        let variables = mapping.variables.iter().map(|(own, spec)| {
            let (full, key) = (full_name(own), saved_name(name, own.trim_start_matches('$')));
            let kept = saved.get(&key).filter(|_| set(&full).is_none());
            pins.start_values.extend(kept.map(|value| (key.clone(), value.clone())));
            from_data.extend(kept.map(|_| full.clone()));
            let text = kept.or(spec.default.as_ref());
            let place = Place::default().at("mappings").at(name).at("variables").at(own);
            let Constant { name, data_type, text } = constant(full, Some(variable_type(spec)), text).at(&place)?;
            let keep = match spec.keep {
                Keep::Max => rowkeep_expr::Keep::Max,
                Keep::Min => rowkeep_expr::Keep::Min,
                Keep::Count => rowkeep_expr::Keep::Count,
                Keep::Last => rowkeep_expr::Keep::Last,
            };
            let start = text.or_else(|| type_default(&data_type));
            Ok(Variable { name, data_type, start, keep })
        });
        let (mut constants, variables) = both(all(of_job.chain(of_flags)), all(variables))?;
        constants
            .retain(|constant| !variables.iter().any(|variable| variable.name.eq_ignore_ascii_case(&constant.name)));

        let folder = |name: &str| site.home.join(name).display().to_string();
        let built_in = [
            ("$PMMappingName", name.into()),
            ("$PMSessionName", name.into()),
            ("$PMFolderName", job.folder.clone().unwrap_or_default()),
            ("$PMRepositoryServiceName", job.repository.clone().unwrap_or_default()),
            ("$PMRootDir", site.home.display().to_string()),
            ("$PMBadFileDir", folder("BadFiles")),
            ("$PMSessionLogDir", folder("SessLogs")),
        ];
        constants.extend(built_in.map(|(name, text)| Constant {
            name: name.into(),
            data_type: DataType::TEXT,
            text: Some(text),
        }));
        Ok(Parameters { constants, variables, from_data })
    }

    /// The text with each known name replaced by its value.
    pub fn paste(&self, text: &str) -> String {
        self.replace(text, |_, _, value| value.into())
    }

    /// Like [`Parameters::paste`], but a value that came from data can only be a value: never SQL.
    pub fn paste_sql(&self, sql: &str) -> String {
        self.replace(sql, |before, name, value| {
            let is_number = plain_number(value, Default::default()).is_some();
            match before.matches('\'').count() % 2 == 1 {
                _ if !self.from_data.iter().any(|own| own == name) => value.into(),
                true => value.replace('\'', "''"),
                false if is_number => format!(" {value}"),
                false => format!("'{}'", value.replace('\'', "''")),
            }
        })
    }

    fn replace(&self, text: &str, spell: impl Fn(&str, &str, &str) -> String) -> String {
        let constants = self.constants.iter().map(|it| (&it.name, &it.text));
        let known = constants.chain(self.variables.iter().map(|it| (&it.name, &it.start)));
        let (mut pasted, mut rest) = (String::new(), text);
        while let Some(at) = rest.find('$') {
            pasted.push_str(&rest[..at]);
            rest = &rest[at..];
            // The longest name wins, so `$$Dir_in` may follow `$$Dir`, and `$$Day_orders.csv` still works.
            let fits = |name: &str| {
                rest.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
                    && !rest[name.len()..].starts_with(char::is_alphanumeric)
            };
            let found =
                known.clone().filter(|(name, _)| fits(name)).min_by_key(|(name, _)| std::cmp::Reverse(name.len()));
            let piece =
                found.map_or("$".into(), |(name, value)| spell(&pasted, name, value.as_deref().unwrap_or_default()));
            pasted.push_str(&piece);
            rest = &rest[found.map_or(1, |(name, _)| name.len())..];
        }
        pasted + rest
    }
}

/// What a variable without a default starts as.
fn type_default(data_type: &DataType) -> Option<String> {
    let kinds = [(data_type.is_number(), "0"), (data_type.is_date(), "1753-01-01"), (data_type.is_text(), "")];
    kinds.into_iter().find(|(applies, _)| *applies).map(|(_, text)| text.into())
}
