//! A rejected row, with all that is needed to understand it and to load it again.

use std::borrow::Cow;
use std::mem;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::lineage::Trace;
use crate::{Cause, Fault, Operation, names};

/// Where a row came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub file: Option<Arc<str>>,
    /// The physical line on which the record begins.
    pub line: Option<u64>,
    /// The record as it was read, without its line end. It need not be UTF-8.
    #[serde(with = "mostly_text")]
    pub record: Vec<u8>,
}

/// Bytes as a string if they are one, which takes a quarter of the room of a list.
mod mostly_text {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(bytes) {
            Ok(text) => out.serialize_str(text),
            Err(_) => out.serialize_bytes(bytes),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<u8>, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Stored {
            Text(String),
            Bytes(Vec<u8>),
        }
        Ok(match Stored::deserialize(input)? {
            Stored::Text(text) => text.into(),
            Stored::Bytes(bytes) => bytes,
        })
    }
}

impl Origin {
    /// `orders.csv:12`, or `row 12` where there is no file.
    pub fn place(&self, row: u64) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            (None, line) => format!("row {}", line.unwrap_or(row)),
            (Some(file), None) => file.to_string(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reject {
    /// The row's number in the run's input, from 1.
    pub row: u64,
    /// The stage's position in the run's list of stages.
    pub stage: usize,
    pub operation: Operation,
    pub origin: Origin,
    /// The row as its stage received it; `None` if the record could not be split.
    pub values: Option<Vec<Option<String>>>,
    /// At least one, in column order.
    pub faults: Vec<Fault>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<Box<Trace>>,
}

impl Reject {
    pub fn cause(&self) -> Cause {
        self.faults[0].cause
    }
}

/// Hides the values of some columns from summaries, logs and mail.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Redaction(pub Vec<String>);

impl Redaction {
    pub const MASK: &str = "***";

    fn hides(&self, column: &str) -> bool {
        self.0.iter().any(|hidden| names::alike(hidden, column))
    }

    /// `columns` name the reject's values.
    pub fn reject<'a>(&self, reject: &'a Reject, columns: &[String]) -> Cow<'a, Reject> {
        if self.0.is_empty() {
            return Cow::Borrowed(reject);
        }
        let mut masked = reject.clone();
        masked.origin.record = Self::MASK.into();
        masked.trace = None;
        let cells = masked.values.iter_mut().flatten().zip(columns).filter(|(_, column)| self.hides(column));
        let secrets: Vec<String> =
            cells.filter_map(|(cell, _)| Some(mem::replace(cell.as_mut()?, Self::MASK.into()))).collect();
        masked.faults = reject.faults.iter().map(|fault| self.fault(fault, &secrets)).collect();
        Cow::Owned(masked)
    }

    /// `secrets` are the row's hidden values, which a trigger or an expression may have quoted.
    pub fn fault(&self, fault: &Fault, secrets: &[String]) -> Fault {
        let mut masked = fault.clone();
        if fault.value.is_some() && fault.columns().any(|column| self.hides(column)) {
            // The message may spell the value in any way, so none of it is kept.
            masked.value = Some(Self::MASK.into());
            masked.message = format!("{} is hidden by --redact", Self::MASK);
        } else if fault.value.is_none() || fault.code.is_some() {
            for secret in secrets.iter().map(|secret| secret.trim()).filter(|secret| !secret.is_empty()) {
                masked.message = masked.message.replace(secret, Self::MASK);
            }
        }
        masked
    }
}
