//! An export as a tree. All of its content is in attributes. No entity is ever defined or fetched.

use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use rowkeep_core::{Context, Error, Result, bail};

const LARGEST: u64 = 512 << 20;
const DEEPEST: usize = 64;
const ROOT: &str = "POWERMART";

#[derive(Default, PartialEq)]
pub struct Element {
    pub tag: String,
    /// Only those that have a value.
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
}

impl Element {
    /// Empty if it is missing.
    pub fn get(&self, attribute: &str) -> &str {
        self.attributes.iter().find(|(name, _)| name == attribute).map_or("", |(_, value)| value)
    }

    pub fn name(&self) -> &str {
        self.get("NAME")
    }

    pub fn is(&self, attribute: &str, value: &str) -> bool {
        self.get(attribute).eq_ignore_ascii_case(value)
    }

    pub fn number(&self, attribute: &str) -> u32 {
        self.get(attribute).trim().parse().unwrap_or(0)
    }

    pub fn all<'a>(&'a self, tag: &'a str) -> impl Iterator<Item = &'a Element> + Clone {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    pub fn first<'a>(&'a self, tag: &'a str) -> Option<&'a Element> {
        self.all(tag).next()
    }

    pub fn named<'a>(&'a self, tag: &'a str, name: &str) -> Option<&'a Element> {
        self.all(tag).find(|child| child.is("NAME", name))
    }

    /// The first with this tag at any depth.
    pub fn within(&self, tag: &str) -> Option<&Element> {
        self.children.iter().find_map(|child| if child.tag == tag { Some(child) } else { child.within(tag) })
    }

    /// The value of the `NAME` and `VALUE` pair with this name.
    pub fn setting(&self, name: &str) -> Option<&str> {
        let holds_one = |tag: &str| matches!(tag, "ATTRIBUTE" | "TABLEATTRIBUTE" | "METADATAEXTENSION" | "INITPROP");
        self.children
            .iter()
            .find(|child| holds_one(&child.tag) && child.is("NAME", name))
            .map(|child| child.get("VALUE"))
    }
}

/// Elements that each override the settings of those after them.
#[derive(Clone, Default)]
pub struct Layers<'a>(pub Vec<&'a Element>);

impl<'a> Layers<'a> {
    pub fn find(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find_map(|layer| layer.setting(name)).map(str::trim)
    }

    /// Empty if no layer has a value.
    pub fn get(&self, name: &str) -> &'a str {
        self.0
            .iter()
            .filter_map(|layer| layer.setting(name))
            .map(str::trim)
            .find(|it| !it.is_empty())
            .unwrap_or_default()
    }

    pub fn is(&self, name: &str, value: &str) -> bool {
        self.get(name).eq_ignore_ascii_case(value)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.is(name, "YES")
    }

    pub fn is_off(&self, name: &str) -> bool {
        self.is(name, "NO")
    }

    pub fn first(&self, tag: &'a str) -> Option<&'a Element> {
        self.0.iter().find_map(|layer| layer.first(tag))
    }
}

pub fn read(path: &Path) -> Result<Element> {
    let mut bytes = Vec::new();
    let name = path.display();
    let file = std::fs::File::open(path).context(|| format!("can't read {name}"))?;
    if file.metadata()?.len() > LARGEST {
        bail!("{name} is too large: an export may have {} MiB", LARGEST >> 20);
    }
    file.take(LARGEST).read_to_end(&mut bytes).context(|| format!("can't read {name}"))?;
    let encoding = declared_encoding(&bytes).context(|| &name)?;
    let (text, encoding, is_malformed) = encoding.decode(&bytes);
    let place = |at: usize| format!("{name}:{}", text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1);
    if let Some(at) = is_malformed.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten() {
        bail!("{}: the text is not in {}, which the file declares", place(at), encoding.name());
    }
    let mut reader = Reader::from_str(&text);
    parse(&mut reader).map_err(|error| error.within(place(reader.buffer_position() as usize)))
}

/// A byte order mark beats it.
fn declared_encoding(bytes: &[u8]) -> Result<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let declaration = start.trim_start().strip_prefix("<?xml").and_then(|rest| rest.split("?>").next());
    let label = declaration.and_then(|it| it.split_once("encoding")?.1.split(['"', '\'']).nth(1));
    let Some(label) = label else { return Ok(UTF_8) };
    match Encoding::for_label(crate::text::encoding(label).as_bytes()) {
        // What could be read as ASCII is no UTF-16, whatever it says.
        Some(encoding) => Ok(encoding.output_encoding()),
        None => bail!("its encoding {label} is unknown"),
    }
}

fn parse(reader: &mut Reader<&[u8]>) -> Result<Element> {
    let mut open: Vec<Element> = Vec::new();
    loop {
        let event = reader.read_event().context(|| "the XML is cut off or damaged")?;
        if let Event::Start(start) | Event::Empty(start) = &event {
            open.push(element(start).context(|| "the XML is damaged")?);
            if open[0].tag != ROOT {
                bail!("this is no PowerCenter export: it begins with <{}> in place of <{ROOT}>", open[0].tag);
            }
            if open.len() > DEEPEST {
                bail!("an export may nest {DEEPEST} deep");
            }
        }
        match (event, open.last()) {
            (Event::End(_) | Event::Empty(_), _) => match (open.pop(), open.last_mut()) {
                (Some(element), Some(parent)) => parent.children.push(element),
                (root, _) => return expect_end(reader).and(root.ok_or_else(|| Error::new("the XML is damaged"))),
            },
            (Event::Eof, Some(last)) => bail!("the file is cut off inside <{}>", last.tag),
            (Event::Eof, None) => bail!("this is no PowerCenter export: it has no <{ROOT}>"),
            _ => {}
        }
    }
}

fn expect_end(reader: &mut Reader<&[u8]>) -> Result<()> {
    loop {
        match reader.read_event().context(|| "the XML is damaged")? {
            Event::Eof => return Ok(()),
            Event::Start(_) | Event::Empty(_) => {
                bail!("more follows the export's end; give each export as a file of its own")
            }
            _ => {}
        }
    }
}

fn element(start: &BytesStart) -> Result<Element> {
    let mut attributes = Vec::new();
    for attribute in start.attributes().with_checks(false) {
        let attribute = attribute?;
        if !attribute.value.is_empty() {
            // Literal line breaks are kept, since they end an expression's comments.
            attributes.push((
                attribute.key.as_ref().to_string(),
                quick_xml::escape::unescape(&attribute.value)?.into_owned(),
            ));
        }
    }
    Ok(Element { tag: start.name().as_ref().to_string(), attributes, children: Vec::new() })
}
