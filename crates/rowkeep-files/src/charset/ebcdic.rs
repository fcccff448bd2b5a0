//! The EBCDIC code pages, which the web's encodings leave out.

use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Debug, PartialEq)]
pub struct CodePage {
    pub name: String,
    characters: [char; 256],
    /// The bytes of U+0000 to U+00FF, which are nearly all that a page has.
    latin: [Option<u8>; 256],
}

static PAGES: LazyLock<HashMap<u16, CodePage>> =
    LazyLock::new(|| include_str!("ebcdic.txt").lines().filter_map(page).collect());

fn page(line: &str) -> Option<(u16, CodePage)> {
    let (number, points) = line.split_once(' ')?;
    let number: u16 = number.parse().ok()?;
    let characters = points.split(' ').map(|point| char::from_u32(u32::from_str_radix(point, 16).ok()?));
    let characters: [char; 256] = characters.collect::<Option<Vec<_>>>()?.try_into().ok()?;
    let latin = std::array::from_fn(|point| byte_of(&characters, char::from(point as u8)));
    Some((number, CodePage { name: format!("IBM{number:03}"), characters, latin }))
}

fn byte_of(characters: &[char; 256], wanted: char) -> Option<u8> {
    characters.iter().position(|&character| character == wanted).map(|byte| byte as u8)
}

impl CodePage {
    /// `name` has no capitals and no hyphens.
    pub fn named(name: &str) -> Option<&'static CodePage> {
        let number = ["ebcdic", "ibm", "cp"].iter().fold(name, |rest, prefix| rest.trim_start_matches(prefix));
        PAGES.get(&if name == "ebcdic" { 37 } else { number.parse().ok()? })
    }

    #[inline(always)]
    pub fn character(&self, byte: u8) -> char {
        self.characters[usize::from(byte)]
    }

    #[inline(always)]
    pub fn byte(&self, character: char) -> Option<u8> {
        self.latin.get(character as usize).copied().unwrap_or_else(|| byte_of(&self.characters, character))
    }
}
