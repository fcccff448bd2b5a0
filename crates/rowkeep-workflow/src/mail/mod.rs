//! Mail: from an email in the job to a letter, and from that to a server or the outbox.

mod codes;
mod post;

use std::path::{Path, PathBuf};

use lettre::message::Mailbox;
use rowkeep_core::{Piece, Result, bail};
use rowkeep_job::Email;
use rowkeep_store::Home;

use crate::names::Names;
pub(crate) use post::{Post, RejectWriter};

pub(crate) struct Letter {
    to: Vec<Mailbox>,
    cc: Vec<Mailbox>,
    /// Why some recipients were left out. The others still get it.
    faults: Vec<String>,
    subject: String,
    text: String,
    attachments: Vec<Attachment>,
}

#[derive(PartialEq)]
enum Attachment {
    /// A file, and the name that it gets.
    File(PathBuf, String),
    /// The rejects of a run as a workbook, with its name.
    Rejects(u64, String),
}

/// A text's characters, each with whether the operator wrote it. Only those can be syntax.
type Marked = Vec<(char, bool)>;

fn marked(names: &Names, text: &str) -> Result<Marked> {
    let pieces = names.pieces(text)?;
    Ok(pieces
        .iter()
        .flat_map(|it| it.text().chars().map(|letter| (letter, !matches!(it, Piece::Data { .. }))))
        .collect())
}

fn plain(text: &[(char, bool)]) -> String {
    text.iter().map(|(letter, _)| letter).collect()
}

impl Letter {
    pub fn new(email: &Email, names: Names, folder: &Path, home: &Home) -> Result<Letter> {
        let mut codes = codes::Codes { names, folder, home, attachments: Vec::new() };
        let subject = codes.expand(&marked(&names, &email.subject)?);
        let subject = subject.split(char::is_control).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
        let text = codes.expand(&marked(&names, &email.text)?);
        let mut faults = Vec::new();
        let to = recipients(&names, &email.to, &mut faults)?;
        let cc = recipients(&names, &email.cc, &mut faults)?;
        if to.is_empty() {
            bail!("{}", faults.first().map_or("the email has no recipient", String::as_str));
        }
        Ok(Letter { to, cc, faults, subject, text, attachments: codes.attachments })
    }
}

pub(crate) fn recipients(names: &Names, lists: &[String], faults: &mut Vec<String>) -> Result<Vec<Mailbox>> {
    let mut recipients = Vec::new();
    for list in lists {
        let list = marked(names, list)?;
        let mut is_quoted = false;
        let parts = list.split(|(letter, is_own)| {
            is_quoted ^= *is_own && *letter == '"';
            *is_own && !is_quoted && [',', ';'].contains(letter)
        });
        for address in parts.map(plain).filter(|address| !address.trim().is_empty()).collect::<Vec<_>>() {
            recipients.extend(mailbox(&address).map_err(|error| faults.push(error.to_string())));
        }
    }
    Ok(recipients)
}

fn mailbox(text: &str) -> Result<Mailbox> {
    match text.trim().parse() {
        Ok(mailbox) if !text.trim().contains(char::is_control) => Ok(mailbox),
        _ => bail!("'{}' is not an email address", rowkeep_core::names::excerpt(text.trim())),
    }
}
