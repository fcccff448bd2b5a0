//! A job file: its text, the job that it describes, and the places of mistakes in it.

mod conform;
mod render;
mod schema;
mod tree;

use std::io::Read;
use std::path::Path;

use rowkeep_core::{Context, Result, bail};

use crate::{Job, Place, Problem, SourceSpec};

pub use schema::json_schema;
use tree::Node;

const LARGEST: u64 = 32 << 20;

pub struct Document {
    name: String,
    text: String,
    root: Option<Node>,
    /// What could be understood of the file, if anything. It can be run only if there are no `problems`.
    pub job: Option<Job>,
    pub problems: Vec<Problem>,
}

impl Document {
    pub fn read(path: &Path) -> Result<Document> {
        let (text, is_malformed) = read_text(path, "a job file")?;
        if let Some(line) = text.lines().position(|line| is_malformed && line.contains(char::REPLACEMENT_CHARACTER)) {
            bail!("line {} of {} is not UTF-8; save the file as that", line + 1, path.display());
        }
        Ok(Document::parse(&path.display().to_string(), &text))
    }

    pub fn parse(name: &str, text: &str) -> Document {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut problems = Vec::new();
        let root = tree::parse(&text, &mut problems);
        let value = root.as_ref().and_then(|root| {
            conform::conform(root, schema::strict::<Job>().as_value(), &Place::default(), &mut problems)
        });
        let job = value.and_then(|value| {
            serde_json::from_value::<Job>(value).map_err(|error| problems.push(Place::default().problem(error))).ok()
        });
        if job.as_ref().is_some_and(|job| job.version != Job::VERSION) {
            problems.push(
                Place::default().at("version").problem(format_args!("this rowkeep reads `version: {}`", Job::VERSION)),
            );
        }
        Document { name: name.into(), text, root, job, problems }
    }
}

impl SourceSpec {
    /// Reads a YAML file that holds one source's keys.
    pub fn read(path: &Path) -> Result<SourceSpec> {
        let text = read_text(path, "a layout")?.0.replace("\r\n", "\n");
        let mut problems = Vec::new();
        let root = tree::parse(&text, &mut problems);
        let schema = schema::strict::<SourceSpec>();
        let value =
            root.as_ref().and_then(|root| conform::conform(root, schema.as_value(), &Place::default(), &mut problems));
        if !problems.is_empty() {
            let document = Document { name: path.display().to_string(), text, root, job: None, problems };
            bail!("{}", document.report(&document.problems, false));
        }
        serde_json::from_value(value.unwrap_or_default()).context(|| path.display())
    }
}

/// The file's text, and whether some of it could not be decoded.
pub(crate) fn read_text(path: &Path, kind: &str) -> Result<(String, bool)> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes));
    if read.context(|| format!("can't read {}", path.display()))? as u64 > LARGEST {
        bail!("can't read {}: {kind} may have {} MiB", path.display(), LARGEST >> 20);
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    Ok((text.into(), is_malformed))
}
