//! What documents hold at each path, and which of their lists stands out.

use indexmap::IndexMap;
use rowkeep_core::{Result, bail, names};

use super::{Location, shown};

const MOST_PATHS: usize = 10_000;
const LONGEST_PATH: usize = 2_000;
/// A list stands out if it is so many times as long as all the others together.
const LEAD: u64 = 5;
const MOST_NAMED: usize = 5;

#[derive(Default)]
pub struct Survey {
    /// In the order in which they were met.
    pub paths: IndexMap<String, Found>,
    /// How many elements have been entered, which numbers them.
    pub elements: u64,
}

#[derive(Default)]
pub struct Found {
    /// A JSON array, or an element that one parent has several of.
    pub is_list: bool,
    pub items: u64,
    pub bytes: u64,
    /// Its items have names inside them, which could be columns.
    pub has_fields: bool,
    /// Its items are arrays.
    pub has_arrays: bool,
    /// There is a value at this very path.
    pub has_value: bool,
    /// The number of the element that it was last met in.
    pub parent: u64,
}

pub fn is_below(path: &str, above: &str) -> bool {
    path.strip_prefix(above).is_some_and(|rest| rest.starts_with('/'))
}

impl Survey {
    /// The position of a path, which is added if it is new.
    pub fn enter(&mut self, path: &str) -> Result<usize> {
        if let Some(at) = self.paths.get_index_of(path) {
            return Ok(at);
        }
        if self.paths.len() == MOST_PATHS || path.len() > LONGEST_PATH {
            bail!(
                "it has more than {} names outside its lists, or a very long one; --records gives the path to the records",
                names::grouped(MOST_PATHS as u64)
            );
        }
        Ok(self.paths.insert_full(path.into(), Found::default()).0)
    }

    /// All that is not inside a list.
    fn outermost(&self) -> impl Iterator<Item = (&str, &Found)> {
        let is_list = |path: &str| self.paths.get(path).is_some_and(|found| found.is_list && found.items > 0);
        let all = self.paths.iter().map(|(path, found)| (path.as_str(), found));
        all.filter(move |(path, _)| !path.match_indices('/').any(|(end, _)| is_list(&path[..end])))
    }

    /// The lists that could be tables, longest first.
    pub fn tables(&self) -> Vec<(&str, &Found)> {
        let is_table = |found: &Found| found.is_list && (found.has_fields || found.has_arrays);
        let mut tables: Vec<_> = self.outermost().filter(|(_, found)| is_table(found)).collect();
        tables.sort_by_key(|(_, found)| std::cmp::Reverse(found.bytes));
        tables
    }

    /// The end of a message that names the candidates.
    pub fn offer(&self) -> String {
        let named = |(path, found): (&str, &Found)| format!("{} ({})", shown(path), names::count(found.items, "item"));
        match &self.tables().into_iter().map(named).collect::<Vec<_>>()[..] {
            [] => String::new(),
            tables => format!("; it has {}", listed(tables)),
        }
    }

    /// The path of the list that stands out; `None` if no list could be a table.
    pub fn leader(&self) -> Result<Option<&str>> {
        let tables = self.tables();
        let Some(((path, found), others)) = tables.split_first() else { return Ok(None) };
        if !found.has_fields {
            bail!(
                "the items at {} are arrays, which name no columns; --records names a list of objects{}",
                shown(path),
                self.offer()
            );
        }
        if found.bytes < LEAD * others.iter().map(|(_, other)| other.bytes).sum::<u64>() {
            bail!("no list stands out by its size in bytes, so --records has to name the one to load{}", self.offer());
        }
        Ok(Some(path))
    }

    /// The records at `path`, with a warning of all else that the documents hold.
    pub fn choose(&self, path: &str) -> Location {
        // An empty list may be the one that was meant.
        let has_data = |found: &Found| found.has_value || found.is_list;
        let is_outside = |other: &str| other != path && !is_below(other, path);
        let mut outside: Vec<_> = self.outermost().filter(|(other, it)| is_outside(other) && has_data(it)).collect();
        outside.sort_by_key(|(_, found)| !found.is_list);
        let named = |(path, found): (&str, &Found)| match found.is_list {
            true => format!("{} ({})", shown(path), names::count(found.items, "item")),
            false => shown(path).into(),
        };
        let outside: Vec<String> = outside.into_iter().map(named).collect();
        let warning = (!outside.is_empty()).then(|| {
            format!(
                "the records were taken from {}, which leaves out {}; --records confirms that or names others",
                shown(path),
                listed(&outside)
            )
        });
        Location { path: path.into(), is_inferred: true, warnings: warning.into_iter().collect() }
    }

    /// The same for a path that is no list.
    pub fn choose_single(&self, path: &str, files: usize) -> Location {
        let mut location = self.choose(path);
        if files == 1 {
            let flag = format!("--records {}", shown(path));
            location
                .warnings
                .push(format!("the document has no list of records, and was read as one; {flag} confirms that"));
        }
        location
    }
}

fn listed(items: &[String]) -> String {
    let named: Vec<_> = items.iter().take(MOST_NAMED).map(|item| names::one_line(item)).collect();
    match items.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
