//! Reading the inside of one record. Whatever is not well-formed there is the record's fault.

use std::borrow::Cow;

use indexmap::IndexMap;
use memchr::memchr;
use quick_xml::XmlVersion;
use quick_xml::escape::{EscapeError, unescape};
use quick_xml::events::attributes::{Attribute, Attributes};
use rowkeep_core::names::excerpt;
use rowkeep_core::{Cause, Fault};

use super::markup::{DATA_END, DATA_START, Markup, is_blank, local, markup};
use crate::formats::document::MOST_DEPTH;

/// Boxed, so that results stay small where there is no fault.
pub type Read<T> = Result<T, Box<Fault>>;

#[cold]
pub fn malformed(message: impl Into<String>) -> Box<Fault> {
    Box::new(Fault::new(Cause::MalformedRecord, message))
}

pub fn attributes(written: &str) -> Attributes<'_> {
    let mut attributes = Attributes::new(written, 0);
    // That check allocates. An attribute that is there twice is found when it gives its column a second value.
    attributes.with_checks(false);
    attributes
}

/// Whether the attribute declares a namespace or a schema, or marks NULL.
pub fn is_about_markup(name: &str) -> bool {
    match name.split_once(':') {
        Some((prefix, local)) => {
            prefix == "xmlns" || ["nil", "schemaLocation", "noNamespaceSchemaLocation"].contains(&local)
        }
        None => name == "xmlns",
    }
}

#[derive(Clone, Copy)]
pub struct Tag<'a> {
    pub name: &'a str,
    attributes: &'a str,
    is_empty: bool,
    depth: usize,
}

impl<'a> Tag<'a> {
    /// Visits the attributes that hold data, and says whether the element is marked as NULL.
    #[inline(always)]
    pub fn each_attribute(&self, mut visit: impl FnMut(&'a str, &str) -> Read<()>) -> Read<bool> {
        let mut is_nil = false;
        if self.attributes.is_empty() {
            return Ok(false);
        }
        for attribute in attributes(self.attributes) {
            let attribute = attribute
                .map_err(|_| malformed(format!("an attribute of <{}> is not name=\"value\"", excerpt(self.name))))?;
            let name = attribute.key.0;
            let value = attribute_value(&attribute)?;
            match is_about_markup(name) {
                true => is_nil |= local(name) == "nil" && matches!(&*value, "true" | "1"),
                false => visit(name, &value)?,
            }
        }
        Ok(is_nil)
    }
}

fn attribute_value<'a>(attribute: &Attribute<'a>) -> Read<Cow<'a, str>> {
    attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|error| match error {
        quick_xml::Error::Escape(error) => unresolved(error),
        other => malformed(other.to_string()),
    })
}

#[cold]
fn unresolved(error: EscapeError) -> Box<Fault> {
    malformed(match error {
        EscapeError::UnrecognizedEntity(_, name) => {
            format!("&{}; is an entity, and those are neither defined nor fetched; write its text", excerpt(&name))
        }
        EscapeError::UnterminatedEntity(_) => "an & begins no reference; write it as &amp;".into(),
        other => other.to_string(),
    })
}

/// XML reads CRLF and CR as LF.
fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

#[inline(always)]
fn resolved(text: &str) -> Read<Cow<'_, str>> {
    if memchr::memchr2(b'&', b'\r', text.as_bytes()).is_none() {
        return Ok(text.into());
    }
    Ok(unescape(&with_line_feeds(text)).map_err(unresolved)?.into_owned().into())
}

/// What an element holds apart from its attributes and children.
pub enum Own<'a> {
    /// It has no children.
    Text(Cow<'a, str>),
    /// There is only white space between its children, which are written so.
    Children(&'a str),
    /// Text and children are mixed, so this is all of it as it is written.
    Mixed(&'a str),
}

impl Own<'_> {
    pub fn text(&self) -> Option<&str> {
        match self {
            Own::Text(text) => Some(text),
            Own::Mixed(text) => Some(text),
            Own::Children(_) => None,
        }
    }

    /// For an element whose children are part of its text.
    pub fn or_markup(self) -> Self {
        if let Own::Children(markup) = self { Own::Mixed(markup) } else { self }
    }

    pub fn is_blank(&self) -> bool {
        self.text().is_none_or(|text| is_blank(text.as_bytes()))
    }
}

pub struct Content<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Content<'a> {
    /// `read` gets the record's start tag, and has to read the element.
    #[inline(always)]
    pub fn of_record(record: &'a str, read: impl FnOnce(&mut Content<'a>, Tag<'a>) -> Read<()>) -> Read<()> {
        let mut content = Content { text: record.trim_ascii(), at: 0 };
        let first = content.text.starts_with('<').then(|| markup(content.text.as_bytes())).flatten();
        let Some((kind @ (Markup::Start(name) | Markup::Empty(name)), length)) = first else {
            return Err(malformed("it doesn't begin with a whole start tag"));
        };
        let tag = content.tag(kind, name, length, 1);
        read(&mut content, tag)?;
        if content.at < content.text.len() { Err(malformed("there is more after its end tag")) } else { Ok(()) }
    }

    #[inline(always)]
    fn tag(&mut self, kind: Markup, name: usize, length: usize, depth: usize) -> Tag<'a> {
        let is_empty = matches!(kind, Markup::Empty(_));
        let inside = &self.text[self.at + 1..self.at + length - 1 - usize::from(is_empty)];
        self.at += length;
        let (name, attributes) = inside.split_at(name);
        Tag { name, attributes, is_empty, depth }
    }

    /// Reads from after a start tag to after its end tag. `child` gets each child's start tag, and has to do the same.
    #[inline(always)]
    pub fn element(&mut self, tag: Tag<'a>, mut child: impl FnMut(&mut Self, Tag<'a>) -> Read<()>) -> Read<Own<'a>> {
        let start = self.at;
        let mut own = Cow::Borrowed("");
        let mut has_children = false;
        let mut is_mixed = false;
        if tag.is_empty {
            return Ok(Own::Text(own));
        }
        loop {
            let rest = &self.text[self.at..];
            let unclosed = || malformed(format!("<{}> has no end tag", excerpt(tag.name)));
            let before = if rest.starts_with('<') { 0 } else { memchr(b'<', rest.as_bytes()).ok_or_else(unclosed)? };
            let (text, rest) = rest.split_at(before);
            if has_children && !is_blank(text.as_bytes()) {
                is_mixed = resolved(text).map(|_| true)?;
            } else if !has_children && !text.is_empty() {
                append(&mut own, resolved(text)?);
            }
            self.at += before;
            let end = self.at;
            let (kind, length) = if closes(rest, tag.name) {
                (Markup::End, tag.name.len() + 3)
            } else {
                let (kind, length) = markup(rest.as_bytes()).ok_or_else(unclosed)?;
                if kind == Markup::End && rest[2..length - 1].trim_ascii_end() != tag.name {
                    return Err(malformed(format!("<{}> is ended by {}", excerpt(tag.name), excerpt(&rest[..length]))));
                }
                (kind, length)
            };
            match kind {
                Markup::Start(_) | Markup::Empty(_) if tag.depth == MOST_DEPTH => return Err(too_deep()),
                Markup::Start(name) | Markup::Empty(name) => {
                    has_children = true;
                    let tag = self.tag(kind, name, length, tag.depth + 1);
                    child(self, tag)?;
                    continue;
                }
                Markup::End => {
                    self.at += length;
                    return Ok(match has_children {
                        false => Own::Text(own),
                        true if is_mixed || !is_blank(own.as_bytes()) => Own::Mixed(&self.text[start..end]),
                        true => Own::Children(&self.text[start..end]),
                    });
                }
                Markup::CharacterData => {
                    append(&mut own, with_line_feeds(&rest[DATA_START.len()..length - DATA_END.len()]))
                }
                Markup::Remark => {}
                Markup::DocumentType | Markup::Stray | Markup::Broken(_) => {
                    return Err(malformed("a < begins no whole tag; in text, write it as &lt;"));
                }
            }
            self.at += length;
        }
    }

    /// Reads an element only to check it, and says whether it holds any data.
    pub fn pass(&mut self, tag: Tag<'a>) -> Read<bool> {
        let mut has_data = false;
        tag.each_attribute(|_, _| {
            has_data = true;
            Ok(())
        })?;
        let own = self.element(tag, |content, child| content.pass(child).map(|has_more| has_data |= has_more))?;
        Ok(has_data || !own.is_blank())
    }

    /// Reads an element as JSON: a string, or an object of its `@attributes`, its children and its `#text`.
    pub fn json(&mut self, tag: Tag<'a>) -> Read<String> {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let mut members: IndexMap<Cow<str>, Vec<String>> = IndexMap::new();
        let is_nil = tag.each_attribute(|name, value| {
            members.entry(format!("@{name}").into()).or_default().push(quoted(value));
            Ok(())
        })?;
        let own = self.element(tag, |content, child| {
            content.json(child).map(|value| members.entry(child.name.into()).or_default().push(value))
        })?;
        if members.is_empty() {
            return Ok(own.text().filter(|_| !(is_nil && own.is_blank())).map_or("null".into(), quoted));
        }
        members.extend(own.text().filter(|text| !text.is_empty()).map(|text| ("#text".into(), vec![quoted(text)])));
        let member = |(name, values): (Cow<str>, Vec<String>)| match &values[..] {
            [value] => format!("{}:{value}", quoted(&name)),
            _ => format!("{}:[{}]", quoted(&name), values.join(",")),
        };
        Ok(format!("{{{}}}", members.into_iter().map(member).collect::<Vec<_>>().join(",")))
    }
}

/// It alone has this cause.
fn too_deep() -> Box<Fault> {
    Box::new(Fault::new(Cause::Overflow, crate::formats::document::too_deep().to_string()))
}

/// Whether `text` begins with the end tag as most programs write it.
#[inline(always)]
fn closes(text: &str, name: &str) -> bool {
    matches!(text.as_bytes(), [b'<', b'/', rest @ ..] if rest.get(name.len()) == Some(&b'>') && rest.starts_with(name.as_bytes()))
}

#[inline(always)]
fn append<'a>(own: &mut Cow<'a, str>, more: Cow<'a, str>) {
    if own.is_empty() { *own = more } else { own.to_mut().push_str(&more) }
}
