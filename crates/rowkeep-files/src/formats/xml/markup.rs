//! Where XML's tags and other markup end. `quick_xml` reads attributes and references, but its reader can neither
//! pass over a record unparsed nor stop at the end of a window.

use memchr::memmem::{self, Finder};
use memchr::{memchr, memchr_iter, memchr2_iter};

#[derive(Clone, Copy, PartialEq)]
pub enum Markup {
    /// With the length of its name.
    Start(usize),
    /// A start tag that is its own end.
    Empty(usize),
    /// A start tag that lacks a quote or its `>`. Only its `<` is taken.
    Broken(usize),
    End,
    CharacterData,
    DocumentType,
    /// A comment or a processing instruction.
    Remark,
    /// A `<` that begins no tag.
    Stray,
}

pub const DATA_START: &str = "<![CDATA[";
pub const DATA_END: &str = "]]>";
const DOCUMENT_TYPE: &[u8] = b"<!DOCTYPE";

pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

pub fn is_blank(text: &[u8]) -> bool {
    text.iter().all(|&byte| is_space(byte))
}

/// `id` of `ns:id`.
pub fn local(name: &str) -> &str {
    name.rsplit_once(':').map_or(name, |(_, local)| local)
}

#[inline(always)]
fn ends_name(byte: u8) -> bool {
    byte <= b'>' && matches!(byte, b'>' | b'/' | b'<' | ..=b' ')
}

/// What `text` begins with, which is a `<`, and its length; `None` if it goes on beyond the text.
#[inline(always)]
pub fn markup(text: &[u8]) -> Option<(Markup, usize)> {
    match *text.get(1)? {
        b'/' => Some((Markup::End, memchr(b'>', text)? + 1)),
        b'!' | b'?' => declaration(text),
        b'A'..=b'Z' | b'a'..=b'z' | b'_' | b':' | 0x80.. => start_tag(text),
        _ => Some((Markup::Stray, 1)),
    }
}

#[inline(always)]
fn start_tag(text: &[u8]) -> Option<(Markup, usize)> {
    let name = text[1..].iter().position(|&byte| ends_name(byte))?;
    let mut at = name + 1;
    loop {
        match *text.get(at)? {
            b'>' if text[at - 1] == b'/' => return Some((Markup::Empty(name), at + 1)),
            b'>' => return Some((Markup::Start(name), at + 1)),
            b'<' => return Some((Markup::Broken(name), 1)),
            quote @ (b'"' | b'\'') => {
                // No value holds a `<`, so a missing quote does no harm beyond its tag.
                at += 1 + memchr::memchr2(quote, b'<', &text[at + 1..])?;
                at += usize::from(text[at] == quote);
            }
            _ => at += 1,
        }
    }
}

fn declaration(text: &[u8]) -> Option<(Markup, usize)> {
    let up_to =
        |start: &str, end: &str| Some(start.len() + memmem::find(&text[start.len()..], end.as_bytes())? + end.len());
    if text.starts_with(b"<?") {
        Some((Markup::Remark, up_to("<?", "?>")?))
    } else if text.starts_with(b"<!--") {
        Some((Markup::Remark, up_to("<!--", "-->")?))
    } else if text.starts_with(DATA_START.as_bytes()) {
        Some((Markup::CharacterData, up_to(DATA_START, DATA_END)?))
    } else if text.get(..DOCUMENT_TYPE.len())?.eq_ignore_ascii_case(DOCUMENT_TYPE) {
        Some((Markup::DocumentType, document_type_length(text)?))
    } else {
        Some((Markup::Stray, 1))
    }
}

/// Its declarations are passed over, and never read.
fn document_type_length(text: &[u8]) -> Option<usize> {
    let mut depth = 0usize;
    let mut at = 0;
    loop {
        match text.get(at..)? {
            [] => return None,
            rest @ ([b'<', b'!', b'-', b'-', ..] | [b'<', b'?', ..]) => at += declaration(rest)?.1 - 1,
            [quote @ (b'"' | b'\''), rest @ ..] => at += memchr(*quote, rest)? + 1,
            [b'<', ..] => depth += 1,
            [b'>', ..] if depth == 1 => return Some(at + 1),
            [b'>', ..] => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

/// Finds the ends of elements, of which most have the name of the one before.
#[derive(Default)]
pub struct Measurer(Option<Tags>);

struct Tags {
    /// `<name` and `</name>`.
    start: Finder<'static>,
    end: Finder<'static>,
    /// The length of the last such element.
    usual_length: usize,
}

impl Measurer {
    /// The length of the element whose start tag `text` begins with; `None` if it goes on beyond the text. Only tags of
    /// its own name count, so a mistake in any other costs just this element.
    pub fn element_length(&mut self, text: &[u8], name: &[u8]) -> Option<usize> {
        self.0.take_if(|tags| tags.start.needle()[1..] != *name);
        let finder = |parts: &[&[u8]]| Finder::new(&parts.concat()).into_owned();
        let new = || Tags { start: finder(&[b"<", name]), end: finder(&[b"</", name, b">"]), usual_length: 0 };
        let tags = self.0.get_or_insert_with(new);
        let length = tags.plain_length(text).or_else(|| length_by_tags(text, name))?;
        tags.usual_length = length;
        Some(length)
    }
}

impl Tags {
    /// The length of an element that holds no namesake, comment or CDATA, which is found without a look at its other tags.
    fn plain_length(&self, text: &[u8]) -> Option<usize> {
        let (Markup::Start(_), opening) = markup(text)? else { return None };
        // If end tags are spelled in another way, each search would run on to the end of the text.
        let near = &text[..text.len().min(opening + 4 * self.usual_length)];
        let inside = &near[opening..opening + self.end.find(&near[opening..])?];
        let goes_on = |at: usize| inside.get(at + self.start.needle().len()).is_some_and(|&byte| !ends_name(byte));
        let is_declaration = |mark: usize| inside[..mark].ends_with(b"<");
        let is_plain =
            self.start.find_iter(inside).all(goes_on) && !memchr2_iter(b'!', b'?', inside).any(is_declaration);
        is_plain.then_some(opening + inside.len() + self.end.needle().len())
    }
}

fn length_by_tags(text: &[u8], name: &[u8]) -> Option<usize> {
    let is_named = |tag: &[u8]| {
        tag.first() == name.first() && tag.get(name.len()).is_some_and(|&byte| ends_name(byte)) && tag.starts_with(name)
    };
    let mut depth = 0usize;
    let mut passed = 0;
    for at in memchr_iter(b'<', text) {
        let matters = match &text[at + 1..] {
            _ if at < passed => false,
            [b'!' | b'?', ..] => true,
            [b'/', tag @ ..] | tag => is_named(tag),
        };
        if matters {
            let (kind, length) = markup(&text[at..])?;
            passed = at + length;
            match kind {
                // A broken tag most likely has an end tag.
                Markup::Start(_) | Markup::Broken(_) => depth += 1,
                Markup::End => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                return Some(passed);
            }
        }
    }
    None
}
