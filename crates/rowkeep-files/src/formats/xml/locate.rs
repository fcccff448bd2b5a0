//! Finding the element that is a record.

use rowkeep_core::{Context, Result};

use super::XmlWalker;
use super::markup::local;
use crate::formats::document::{Documents, Found, Location, Survey, is_below};

/// The path that was given. Unless it begins with one `/`, it may leave out the elements at the top.
pub fn given(documents: &Documents, given: &str) -> Result<Location> {
    let steps: String = given.split('/').filter(|step| !step.is_empty()).flat_map(|step| ["/", local(step)]).collect();
    let is_whole = steps.is_empty() || given.starts_with('/') && !given.starts_with("//");
    let path = if is_whole { steps } else { format!("/{steps}") };
    let mut warnings = Vec::new();
    // A day without records leaves no trace of their element.
    documents.check_path::<XmlWalker>(&path, given, |input, survey| {
        let is_without_records = survey.tables().is_empty();
        if is_without_records && warnings.is_empty() && survey.paths.values().any(|found| found.has_value) {
            warnings.push(format!("{} has no element at --records {given}, and gave no rows", input.name));
        }
        is_without_records
    })?;
    Ok(Location { path, is_inferred: false, warnings })
}

pub fn inferred(documents: &Documents) -> Result<Location> {
    let mut survey = documents.survey::<XmlWalker>(documents.inputs)?;
    mark_lone_items(&mut survey);
    if let Some(path) = survey.leader().context(|| documents.inputs[0].reading())? {
        return Ok(survey.choose(path));
    }
    // Elements that only wrap one other are no records.
    let mut path = "";
    while let Some((child, found)) = only_child(&survey, path) {
        let is_top = !path[path.len().min(1)..].contains('/');
        let has_attributes = children(&survey, path).any(|(child, _)| is_attribute(child));
        if has_attributes && !is_top || !(found.has_fields || found.is_list) {
            break;
        }
        path = child;
        if found.is_list {
            return Ok(survey.choose(path));
        }
    }
    Ok(match only_child(&survey, path) {
        // An element at the top with nothing in it is an empty list.
        Some((top, found)) if path.is_empty() && !found.has_value => {
            Location { path: format!("{top}/*"), ..Location::default() }
        }
        _ => survey.choose_single(path, documents.inputs.len()),
    })
}

/// The one `order` in `orders` is an item of a list too, though it has no sibling.
fn mark_lone_items(survey: &mut Survey) {
    let is_item = |path: &str, found: &Found| {
        let Some((parent, name)) = path.rsplit_once('/') else { return false };
        let plural = parent.rsplit('/').next().unwrap_or_default().to_lowercase();
        let ending = plural.strip_prefix(&name.to_lowercase());
        // The `data` in `dataset` may be only a wrapper.
        let wraps_a_list = || children(survey, path).all(|(_, child)| child.is_list);
        found.has_fields && matches!(ending, Some("s" | "es" | "list" | "_list" | "set")) && !wraps_a_list()
    };
    let items: Vec<bool> = survey.paths.iter().map(|(path, found)| is_item(path, found)).collect();
    survey.paths.values_mut().zip(items).for_each(|(found, is_item)| found.is_list |= is_item);
}

fn is_attribute(path: &str) -> bool {
    path.contains("/@")
}

fn children<'a>(survey: &'a Survey, parent: &str) -> impl Iterator<Item = (&'a str, &'a Found)> {
    let all = survey.paths.iter().map(|(path, found)| (path.as_str(), found));
    all.filter(move |(path, _)| is_below(path, parent) && !path[parent.len() + 1..].contains('/'))
}

/// The element below `parent`, if all have the same name.
fn only_child<'a>(survey: &'a Survey, parent: &str) -> Option<(&'a str, &'a Found)> {
    let mut elements = children(survey, parent).filter(|(path, _)| !is_attribute(path));
    elements.next().filter(|_| elements.next().is_none())
}
