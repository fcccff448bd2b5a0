//! A source that the planner has opened, and may look ahead in without losing a record.

use std::collections::VecDeque;

use jiff::tz::TimeZone;
use rowkeep_core::{Chunk, Context, Field, Result, Source, bail, names};
use rowkeep_job::SourceSpec;

use crate::infer::{self, Inference};
use crate::{Passes, Site};

pub(crate) struct OpenSource<'a> {
    pub spec: &'a SourceSpec,
    pub time_zone: TimeZone,
    /// What a pass over the whole input found, if one was made.
    pub inference: Option<Vec<Inference>>,
    reader: LookAhead,
}

impl<'a> OpenSource<'a> {
    pub fn open(spec: &'a SourceSpec, site: Site, mut expected: Vec<String>, infer: bool) -> Result<Self> {
        let time_zone = match &spec.time_zone {
            Some(name) => {
                time_zone(name).context(|| format!("--time-zone {name} is not a zone such as Europe/Oslo"))?
            }
            None => TimeZone::UTC,
        };
        if !spec.no_header && !expected.is_empty() {
            expected.extend(spec.rename.keys().cloned());
        }
        let passes = if infer { Passes::Two } else { Passes::One };
        let open = || site.connectors.open_source(spec, site.folder, &expected, passes);
        let source = open()?;
        let fields = renamed(source.fields(), spec)?;
        let inference = infer.then(|| infer::scan(open()?.as_mut(), &fields, spec)).transpose()?;
        let reader = LookAhead { source, fields, ahead: VecDeque::new(), ended: false };
        Ok(OpenSource { spec, time_zone, inference, reader })
    }

    pub fn fields(&self) -> &[Field] {
        &self.reader.fields
    }

    pub fn inferred(&self) -> Vec<(String, String)> {
        self.reader.source.inferred()
    }

    pub fn is_pipe(&self) -> bool {
        self.reader.source.progress().is_none()
    }

    /// The chunk at this position from the start; the run will still get it.
    pub fn peek(&mut self, position: usize) -> Result<Option<&Chunk>> {
        let reader = &mut self.reader;
        while reader.ahead.len() <= position && !reader.ended {
            let chunk = reader.source.read()?;
            reader.ended = chunk.is_none();
            reader.ahead.extend(chunk);
        }
        Ok(reader.ahead.get(position))
    }

    pub fn into_source(self) -> Box<dyn Source> {
        Box::new(self.reader)
    }
}

fn time_zone(name: &str) -> Result<TimeZone, jiff::Error> {
    jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name)
}

fn renamed(fields: &[Field], spec: &SourceSpec) -> Result<Vec<Field>> {
    let headers = || fields.iter().map(|field| field.name.as_str());
    let mut renamed = fields.to_vec();
    for (header, column) in &spec.rename {
        let Some(at) = names::position(header, headers()) else {
            bail!("--rename names the header '{header}', which the file lacks{}", names::suggestion(header, headers()))
        };
        renamed[at].name = column.clone();
    }
    Ok(renamed)
}

struct LookAhead {
    source: Box<dyn Source>,
    fields: Vec<Field>,
    ahead: VecDeque<Chunk>,
    ended: bool,
}

impl Source for LookAhead {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn read(&mut self) -> Result<Option<Chunk>> {
        match self.ahead.pop_front() {
            None if !self.ended => self.source.read(),
            chunk => Ok(chunk),
        }
    }

    fn progress(&self) -> Option<f64> {
        self.source.progress()
    }
}
