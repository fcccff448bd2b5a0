//! Giving the attributes and children of one record to their fields.

use rowkeep_core::names::excerpt;
use rowkeep_core::{Cause, Fault};
use rowkeep_job::MissingKeys;

use super::XmlOptions;
use super::content::{Content, Read, Tag, malformed};
use super::tree::{ROOT, Tree};

/// The path of the record's own text.
pub const OWN_TEXT: &str = ".";
/// Ends the path of an element that may be repeated. Its field is a JSON array.
pub const LIST: &str = "[]";
/// Ends the path of an element whose children are part of its text.
pub const MIXED: &str = "<>";

#[derive(Clone)]
pub struct Cutter {
    tree: Tree<Use>,
    names: Vec<String>,
    options: XmlOptions,
    /// How many records have been read, which numbers them.
    record: u64,
    /// The fields that are lists, each with its text so far.
    lists: Vec<(usize, String)>,
    /// The first fault that leaves the record well-formed.
    fault: Option<Fault>,
}

#[derive(Clone, Default)]
struct Use {
    field: Option<usize>,
    /// Its position among the lists.
    list: Option<usize>,
    is_mixed: bool,
    /// The last record in which it was met.
    met_in: u64,
}

impl Cutter {
    /// There is a path for each field, such as `@id`, `address/city` or `tag[]`. The list of missing keys comes after those.
    pub fn new(paths: &[String], names: &[String], options: &XmlOptions) -> Cutter {
        let mut tree = Tree::<Use>::new();
        let mut lists = Vec::new();
        for (field, path) in paths.iter().enumerate() {
            let mut node = ROOT;
            for step in path.trim_end_matches(LIST).trim_end_matches(MIXED).split('/').filter(|step| *step != OWN_TEXT)
            {
                let is_attribute = step.starts_with('@');
                let name = &step[usize::from(is_attribute)..];
                node =
                    tree.find(node, name, is_attribute, &mut 0).unwrap_or_else(|| tree.add(node, name, is_attribute));
            }
            let list = path.ends_with(LIST).then_some(lists.len());
            lists.extend(list.map(|_| (field, String::new())));
            // The path of a field that no record has is only its name, which must not take another field's place.
            if tree.0[node].facts.field.is_none() {
                tree.0[node].facts = Use { field: Some(field), list, is_mixed: path.ends_with(MIXED), met_in: 0 };
            }
        }
        Cutter { tree, names: names.to_vec(), options: options.clone(), record: 0, lists, fault: None }
    }

    /// Hands each value that is not NULL to `set`, with the position of its field.
    pub fn cut(&mut self, record: &str, mut set: impl FnMut(usize, &str)) -> Result<(), Fault> {
        self.record += 1;
        self.fault = None;
        self.lists.iter_mut().for_each(|(_, list)| list.clear());
        Content::of_record(record, |content, tag| self.element(content, tag, ROOT, &mut set))
            .map_err(|fault| *fault)?;
        for (field, list) in self.lists.iter_mut().filter(|(_, list)| !list.is_empty()) {
            list.push(']');
            set(*field, list);
        }
        if self.options.missing_keys == Some(MissingKeys::Keep) {
            self.list_missing_keys(set);
        }
        self.fault.take().map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn list_missing_keys(&self, mut set: impl FnMut(usize, &str)) {
        let missing = self.tree.0[ROOT + 1..].iter().filter(|node| node.facts.met_in != self.record);
        let missing: Vec<&str> = missing.filter_map(|node| Some(self.names[node.facts.field?].as_str())).collect();
        if !missing.is_empty() {
            set(self.names.len() - 1, &serde_json::Value::from(missing).to_string());
        }
    }

    /// All that an element would hold is NULL with it, and not missing.
    fn meet_all_below(&mut self, node: usize) {
        for child in self.tree.0[node].children.clone() {
            self.is_met_again(child);
            self.meet_all_below(child);
        }
    }

    fn element<'a, F>(&mut self, content: &mut Content<'a>, tag: Tag<'a>, node: usize, set: &mut F) -> Read<()>
    where
        F: FnMut(usize, &str),
    {
        let mut next = 0;
        let is_nil = tag.each_attribute(|name, value| {
            match self.tree.find(node, name, true, &mut next) {
                Some(child) if self.is_met_again(child) => {
                    return Err(malformed(format!("the attribute {} is there twice", excerpt(name))));
                }
                Some(child) => self.give(child, value, set),
                None => self.stray("the attribute", name),
            }
            Ok(())
        })?;
        let is_mixed = self.tree.0[node].facts.is_mixed;
        let own = content.element(tag, |content, tag| {
            let Some(child) = self.tree.find(node, tag.name, false, &mut next) else {
                if content.pass(tag)? && !is_mixed {
                    self.stray("the element", tag.name);
                }
                return Ok(());
            };
            if let Some(list) = self.tree.0[child].facts.list {
                self.is_met_again(child);
                let (_, list) = &mut self.lists[list];
                list.push(if list.is_empty() { '[' } else { ',' });
                list.push_str(&content.json(tag)?);
            } else if self.is_met_again(child) {
                content.pass(tag)?;
                let message = format!("<{}> is repeated, which it is not in the first records", excerpt(tag.name));
                self.fault.get_or_insert(Fault::new(Cause::FieldCount, message));
            } else {
                self.element(content, tag, child, set)?;
            }
            Ok(())
        })?;
        if is_nil && self.options.missing_keys.is_some() {
            self.meet_all_below(node);
        }
        let own = if is_mixed { own.or_markup() } else { own };
        match own.text() {
            Some(_) if self.tree.0[node].facts.field.is_none() && !own.is_blank() => {
                self.stray("the text of", tag.name)
            }
            Some(text) if !(is_nil && own.is_blank()) => self.give(node, text, set),
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn is_met_again(&mut self, node: usize) -> bool {
        std::mem::replace(&mut self.tree.0[node].facts.met_in, self.record) == self.record
    }

    #[inline(always)]
    fn give(&self, node: usize, text: &str, set: &mut impl FnMut(usize, &str)) {
        let is_null = text.is_empty() && self.options.empty_is_null || self.options.null.contains(text);
        if let Some(field) = self.tree.0[node].facts.field.filter(|_| !is_null) {
            set(field, text);
        }
    }

    #[cold]
    fn stray(&mut self, what: &str, name: &str) {
        if !self.options.ignore_extra {
            let message = format!(
                "{what} '{}' is not in the first records; list it in the columns, or drop it with --ignore-extra",
                excerpt(name)
            );
            self.fault.get_or_insert(Fault::new(Cause::FieldCount, message));
        }
    }
}
