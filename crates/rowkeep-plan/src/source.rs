//! A source that the planner has opened, and may look ahead in without losing a record.

use std::collections::VecDeque;

use jiff::tz::TimeZone;
use rowkeep_core::parse::Spelling;
use rowkeep_core::{Chunk, Context, Field, Result, Source, bail, names};
use rowkeep_job::{Format, SourceSpec};

use crate::infer::{self, Inference};
use crate::{Passes, Purpose, Site, SourcePins};

pub(crate) struct OpenSource<'a> {
    pub spec: &'a SourceSpec,
    pub time_zone: TimeZone,
    /// What a pass over the whole input found, if one was made.
    pub inference: Option<Vec<Inference>>,
    pub pins: SourcePins,
    /// The spellings in `pins` are those of an earlier plan.
    pub is_pinned: bool,
    pub reader: LookAhead,
    site: Site<'a>,
    expected: Vec<String>,
}

impl<'a> OpenSource<'a> {
    pub fn open(
        name: &str,
        spec: &'a SourceSpec,
        site: Site<'a>,
        purpose: Purpose,
        mut expected: Vec<String>,
        infer: bool,
    ) -> Result<Self> {
        let time_zone = match &spec.time_zone {
            Some(name) => {
                time_zone(name).context(|| format!("--time-zone {name} is not a zone such as Europe/Oslo"))?
            }
            None => TimeZone::UTC,
        };
        if !spec.no_header && spec.format() == Format::Delimited && !expected.is_empty() {
            expected.extend(spec.rename.keys().cloned());
        }
        let passes = if infer { Passes::Two } else { Passes::One };
        let open = || site.connectors.open_source(spec, site.folder, &expected, passes);
        let pinned = purpose.pins().and_then(|pins| pins.sources.get(name));
        let source = (!matches!(purpose, Purpose::Replay(_))).then(open).transpose()?;
        let pins = match (pinned, &source) {
            (Some(pins), Some(source)) if pins.fields != source.fields() => bail!("the columns of {name} have changed"),
            (Some(pins), _) => pins.clone(),
            (None, Some(source)) => SourcePins {
                fields: source.fields().to_vec(),
                spellings: vec![Spelling::default(); source.fields().len()],
                headers: source.headers(),
            },
            (None, None) => bail!("the run had no source named {name}"),
        };
        let fields = renamed(&pins.fields, spec)?;
        let inference = infer.then(|| infer::scan(open()?.as_mut(), &fields, spec)).transpose()?;
        let reader = LookAhead::new(source, fields);
        Ok(OpenSource { spec, time_zone, inference, pins, is_pinned: pinned.is_some(), reader, site, expected })
    }

    pub fn fields(&self) -> &[Field] {
        &self.reader.fields
    }

    /// Whether its rows come with operations of their own.
    pub fn is_marked(&self) -> bool {
        self.spec.format() == Format::Bad
    }

    pub fn inferred(&self) -> Vec<(String, String)> {
        self.reader.source.as_ref().map(|source| source.inferred()).unwrap_or_default()
    }

    /// Opens one of its files alone, to look into it.
    pub fn open_file(&self, file: &str) -> Result<LookAhead> {
        let spec = SourceSpec { file: vec![file.into()], ..self.spec.clone() };
        let source = self.site.connectors.open_source(&spec, self.site.folder, &self.expected, Passes::One)?;
        let fields = renamed(source.fields(), &spec)?;
        Ok(LookAhead::new(Some(source), fields))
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

pub(crate) struct LookAhead {
    source: Option<Box<dyn Source>>,
    fields: Vec<Field>,
    ahead: VecDeque<Chunk>,
    ended: bool,
}

impl LookAhead {
    fn new(source: Option<Box<dyn Source>>, fields: Vec<Field>) -> LookAhead {
        LookAhead { source, fields, ahead: VecDeque::new(), ended: false }
    }

    /// The chunk at this position from the start; the run will still get it.
    pub fn peek(&mut self, position: usize) -> Result<Option<&Chunk>> {
        while self.ahead.len() <= position && !self.ended {
            let chunk = self.read_on()?;
            self.ahead.extend(chunk);
        }
        Ok(self.ahead.get(position))
    }

    fn read_on(&mut self) -> Result<Option<Chunk>> {
        let chunk = self.source.as_mut().filter(|_| !self.ended).map_or(Ok(None), |source| source.read())?;
        self.ended = chunk.is_none();
        Ok(chunk)
    }
}

impl Source for LookAhead {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn read(&mut self) -> Result<Option<Chunk>> {
        self.ahead.pop_front().map_or_else(|| self.read_on(), |chunk| Ok(Some(chunk)))
    }

    fn progress(&self) -> Option<f64> {
        self.source.as_ref()?.progress()
    }
}
