//! Warns where a replay may undo, or not know of, what a later run of this home has written.

use rowkeep_core::Result;
use rowkeep_job::TargetSpec;
use rowkeep_plan::Plan;
use rowkeep_probe::Connectors;
use rowkeep_store::Store;

use crate::Request;
use crate::recipe::Recipe;

/// A warning for each table that the replay updates or deletes in, and that a later run has written.
pub(super) fn warnings(
    store: &Store,
    first_run: u64,
    (request, plan): (&Request, &Plan),
    connectors: &dyn Connectors,
) -> Result<Vec<String>> {
    let changing = plan.targets().filter(|(_, target)| target.changes_rows());
    let mut tables: Vec<(&str, Option<String>)> = Vec::new();
    for (stage, target) in changing.filter_map(|(stage, target)| Some((stage, target.table()?))) {
        let spec = &request.mapping().targets[&plan.stages[stage].name];
        tables.push((&target.table.name.name, database_of(request, spec, connectors)));
    }
    tables.dedup();
    let mut warnings = Vec::new();
    if tables.is_empty() {
        return Ok(warnings);
    }
    for number in store.runs_with_later_rows(first_run)? {
        let later = store.recipe::<Recipe>(number)?.request;
        tables.retain(|(table, database)| {
            let namesakes = later.mapping().targets.values().filter(|spec| may_name(spec, table));
            let places: Vec<_> = namesakes.map(|spec| database_of(&later, spec, connectors)).collect();
            let verb = match places.contains(database) {
                true => "has",
                false if places.iter().any(|place| may_be_same(place.as_deref(), database.as_deref())) => "may have",
                false => return true,
            };
            warnings.push(format!(
                "run {number} {verb} written to {table} since; where it had the same key, its values are overwritten"
            ));
            false
        });
        if tables.is_empty() {
            break;
        }
    }
    Ok(warnings)
}

fn database_of(request: &Request, target: &TargetSpec, connectors: &dyn Connectors) -> Option<String> {
    let connections = &request.job.connections;
    let at = rowkeep_core::names::position(target.connection.as_ref()?, connections.keys().map(String::as_str))?;
    let address = &connections[at];
    let place = connectors.place_of(address, &request.folder).unwrap_or_else(|| connectors.without_password(address));
    Some(without_login(&place))
}

/// A URL without its user and its options, which don't change what database it names.
fn without_login(place: &str) -> String {
    let Some((scheme, rest)) = place.split_once("://") else { return place.into() };
    let rest = rest.split('?').next().unwrap_or(rest);
    let server = rest.rsplit('@').next().unwrap_or(rest);
    format!("{scheme}://{}", server.replacen("localhost", "127.0.0.1", 1))
}

/// One server has many addresses, and one file many paths. So only different names tell two databases apart.
fn may_be_same(one: Option<&str>, other: Option<&str>) -> bool {
    let names = one.and_then(database_name).zip(other.and_then(database_name));
    names.is_none_or(|(one, other)| one.eq_ignore_ascii_case(other))
}

/// `None` if the address doesn't show it.
fn database_name(place: &str) -> Option<&str> {
    let path = place.strip_prefix("sqlite:").or_else(|| Some(place.split_once("://")?.1.split_once('/')?.1))?;
    path.rsplit('/').next().filter(|name| !name.is_empty())
}

/// A run stores the name as it was written: perhaps with a schema, in quotes, or made of parameters.
fn may_name(target: &TargetSpec, table: &str) -> bool {
    let Some(written) = &target.table else { return false };
    let bare = written.trim_end_matches(['"', '`', ']']).to_lowercase();
    let start = bare.strip_suffix(&table.to_lowercase());
    written.contains('$') || start.is_some_and(|start| start.is_empty() || start.ends_with(['.', '"', '`', '[']))
}
