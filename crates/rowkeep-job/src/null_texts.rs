//! The texts that stand for NULL in a source.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Written", into = "Written")]
pub struct NullTexts(pub Vec<String>);

/// One text, or a list of them.
// A lone text is stored as such, so that its job keeps the digest that it has in older checkpoints.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Written {
    One(String),
    Several(Vec<String>),
}

impl NullTexts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn contains(&self, text: impl AsRef<[u8]>) -> bool {
        self.0.iter().any(|null| null.as_bytes() == text.as_ref())
    }
}

impl From<Written> for NullTexts {
    fn from(written: Written) -> NullTexts {
        match written {
            Written::One(text) => NullTexts(vec![text]),
            Written::Several(texts) => NullTexts(texts),
        }
    }
}

impl From<NullTexts> for Written {
    fn from(NullTexts(texts): NullTexts) -> Written {
        <[String; 1]>::try_from(texts).map_or_else(Written::Several, |[text]| Written::One(text))
    }
}
