//! The fields of a fixed-width record, and COBOL's ways of describing them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DataType, Result, bail};

/// The longest fixed-width record, in bytes.
pub const LONGEST_RECORD: usize = 16 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Usage {
    #[default]
    Display,
    Packed,
    Binary,
    /// `COMP-1`: IBM's hexadecimal floating point, in four bytes.
    ShortFloat,
    /// `COMP-2`: the same in eight.
    LongFloat,
}

/// Where the sign of a zoned number stands: punched over a digit, or in a byte of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sign {
    #[default]
    Trailing,
    Leading,
    TrailingSeparate,
    LeadingSeparate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Align {
    Left,
    Right,
}

impl Usage {
    pub fn named(name: &str) -> Result<Usage> {
        Ok(match name.to_lowercase().replace("computational", "comp").as_str() {
            "display" | "zoned" => Usage::Display,
            "packed" | "packed-decimal" | "comp-3" => Usage::Packed,
            "binary" | "comp" | "comp-4" | "comp-5" => Usage::Binary,
            "comp-1" => Usage::ShortFloat,
            "comp-2" => Usage::LongFloat,
            _ => bail!(
                "the usage '{name}' can't be read; there are display, packed (comp-3), binary (comp), comp-1 and comp-2"
            ),
        })
    }

    pub fn is_float(self) -> bool {
        matches!(self, Usage::ShortFloat | Usage::LongFloat)
    }
}

impl Sign {
    pub fn is_separate(self) -> bool {
        matches!(self, Sign::TrailingSeparate | Sign::LeadingSeparate)
    }

    pub fn is_leading(self) -> bool {
        matches!(self, Sign::Leading | Sign::LeadingSeparate)
    }
}

/// A number that is stored as digits alone, or else as a float, which has only its usage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digits {
    pub count: u8,
    /// How many places the implied point stands left of the end. A `P` in the picture takes it outside the digits.
    pub scale: i8,
    pub is_signed: bool,
    pub usage: Usage,
    pub sign: Sign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Picture {
    /// So many bytes of text. An edited number, such as `ZZ9.99-`, is text too.
    Text(usize),
    Number(Digits),
}

impl Picture {
    pub fn float(usage: Usage) -> Picture {
        Picture::Number(Digits { count: 0, scale: 0, is_signed: true, usage, sign: Sign::default() })
    }

    pub fn parse(text: &str, usage: Usage, sign: Option<Sign>) -> Result<Picture> {
        if usage.is_float() {
            bail!("comp-1 and comp-2 have no picture");
        }
        let Some(symbols) = expanded(&text.trim().to_uppercase()) else {
            bail!("'{text}' is not a picture such as X(10), 9(5) or S9(7)V99")
        };
        if !symbols.chars().all(|symbol| "S9VP".contains(symbol)) {
            if usage != Usage::Display || sign.is_some() {
                bail!("the picture {text} is text, and so has no usage or sign");
            }
            return Ok(Picture::Text(symbols.chars().filter(|symbol| !"VP".contains(*symbol)).count()));
        }
        let unsigned = symbols.strip_prefix('S').unwrap_or(&symbols);
        let (Some(first), Some(last)) = (unsigned.find('9'), unsigned.rfind('9')) else {
            bail!("the picture {text} has no digit")
        };
        let before = &unsigned[..first];
        let digits = &unsigned[first..=last];
        let after = &unsigned[last + 1..];
        let places = |part: &str| part.matches('P').count();
        let count = digits.matches('9').count();
        let is_misplaced = unsigned.contains('S')
            || unsigned.matches('V').count() > 1
            || digits.contains('P')
            || before.contains("PV")
            || after.contains("VP")
            || places(before) > 0 && (digits.contains('V') || !after.is_empty())
            || places(after) > 0 && (digits.contains('V') || !before.is_empty());
        if is_misplaced {
            bail!("the picture {text} has an S, V or P out of place");
        }
        let most = if usage == Usage::Binary { 18 } else { usize::from(DataType::MAX_PRECISION) };
        if count + places(unsigned) > most {
            bail!("the picture {text} has more than {most} digits");
        }
        let scale = match digits.split_once('V') {
            Some((_, fraction)) => fraction.len() as i8,
            None if before.is_empty() => -(places(after) as i8),
            None => (places(before) + count) as i8,
        };
        let is_signed = symbols.starts_with('S');
        if sign.is_some() && !(is_signed && usage == Usage::Display) {
            bail!("`sign` is for a zoned number whose picture begins with S, which {text} is not");
        }
        Ok(Picture::Number(Digits { count: count as u8, scale, is_signed, usage, sign: sign.unwrap_or_default() }))
    }

    /// In bytes. Binary numbers have IBM's sizes.
    pub fn width(&self) -> usize {
        match *self {
            Picture::Text(width) => width,
            Picture::Number(Digits { count, usage, sign, .. }) => match (usage, usize::from(count)) {
                (Usage::Display, count) => count + usize::from(sign.is_separate()),
                (Usage::Packed, count) => count / 2 + 1,
                (Usage::Binary, ..=4) => 2,
                (Usage::Binary, ..=9) | (Usage::ShortFloat, _) => 4,
                (Usage::Binary | Usage::LongFloat, _) => 8,
            },
        }
    }

    /// The type that holds whatever the bytes can. Those of a binary number hold more digits than its picture has.
    pub fn data_type(&self) -> DataType {
        let Picture::Number(digits) = self else { return DataType::TEXT };
        let count: i16 = match (digits.usage, self.width()) {
            (Usage::ShortFloat | Usage::LongFloat, _) => return DataType::Double,
            (Usage::Binary, 2) => 5,
            (Usage::Binary, 4) => 10,
            (Usage::Binary, _) if digits.is_signed && digits.scale == 0 => return DataType::BIGINT,
            (Usage::Binary, _) => 20,
            _ => digits.count.into(),
        };
        let scale = i16::from(digits.scale);
        match (count - scale.min(0), scale.max(0)) {
            (..=9, 0) => DataType::INTEGER,
            (..=18, 0) => DataType::BIGINT,
            (precision, scale) => DataType::exact(precision.max(scale) as u16, scale),
        }
    }
}

/// `999V9` of `9(3)V9`.
fn expanded(picture: &str) -> Option<String> {
    let mut symbols = String::new();
    let mut rest = picture;
    while let Some(symbol) = rest.chars().next().filter(|symbol| "XA9SVPZB0/,.+-*$CRD".contains(*symbol)) {
        rest = &rest[1..];
        let mut times = 1;
        if let Some((count, after)) = rest.strip_prefix('(').and_then(|inside| inside.split_once(')')) {
            times = count.parse().ok().filter(|times| (1..=LONGEST_RECORD).contains(times))?;
            rest = after;
        }
        symbols.extend(std::iter::repeat_n(symbol, times));
        if symbols.len() > LONGEST_RECORD {
            return None;
        }
    }
    (rest.is_empty() && !symbols.is_empty()).then_some(symbols)
}

/// A table under `OCCURS DEPENDING ON`, as it lies in the longest record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VaryingTable {
    /// From 0.
    pub start: usize,
    /// The bytes of one item.
    pub stride: usize,
    pub most: usize,
}

impl VaryingTable {
    pub fn end(&self) -> usize {
        self.start + self.stride * self.most
    }
}

/// One column's place in a fixed-width record.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    /// From 0.
    pub start: usize,
    pub width: usize,
    /// `None` for text, which may spell a number or a date.
    pub digits: Option<Digits>,
}

impl Slot {
    pub fn end(&self) -> usize {
        self.start + self.width
    }

    pub fn is_float(&self) -> bool {
        self.digits.is_some_and(|digits| digits.usage.is_float())
    }

    /// Whether its bytes may be any at all, those of a line end among them.
    pub fn is_binary(&self) -> bool {
        self.digits.is_some_and(|digits| digits.usage != Usage::Display)
    }
}
