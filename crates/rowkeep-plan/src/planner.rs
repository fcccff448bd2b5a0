//! Walks a mapping's stages in order, opening what it has to look into, and gathering every mistake.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rowkeep_core::fit::Fitter;
use rowkeep_core::{
    Cause, Column, Context as _, DataType, Database, ErrorKind, Field, Redaction, Setting, Source, SqlDialect, names,
};
use rowkeep_expr::{Context, Variables};
use rowkeep_job::{Errors, Job, LinkColumn, Mapping, Otherwise, Place, Problem, RejectLink, Selection};
use rowkeep_steps::{Budget, Buffer, Convert, Counter, LookupTable, Operator};
use tempfile::TempDir;

use crate::graph::{self, Node, Spec};
use crate::lineage::{Facts, Lineage, identify_link};
use crate::parameters::Parameters;
use crate::reading_order::Wait;
use crate::schema::{At, Checked, Col, Schema, both, mistake};
use crate::source::OpenSource;
use crate::target::Shape;
use crate::{Connectors, Edition, KeyRanges, Limit, Link, Outlet, Pins, Plan, Port, Purpose, Stage, StageKind, Step};

pub const DEFAULT_MEMORY: usize = 512 << 20;
/// Stage numbers share a word with row numbers, and a mapping this large is a mistake.
const MOST_STAGES: usize = 5_000;

/// Where and how a job runs.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub connectors: &'a dyn Connectors,
    /// Where relative paths start.
    pub folder: &'a Path,
    pub home: &'a Path,
    /// Values for its parameters and variables.
    pub settings: &'a [Setting],
    /// It comes from a job file, where a `$$` in a path or in SQL is meant as a name.
    pub has_names: bool,
    /// The job's saved variables and sequences.
    pub saved: &'a BTreeMap<String, String>,
    /// Whether a source's command is to be ended.
    pub is_halted: &'a dyn Fn() -> bool,
}

impl Site<'_> {
    fn is_same(&self, one: &str, other: &str) -> bool {
        one == other
            || self
                .connectors
                .place_of(one, self.folder)
                .is_some_and(|place| Some(place) == self.connectors.place_of(other, self.folder))
    }
}

/// A plan, with what it takes to run it.
pub struct Prepared {
    pub plan: Plan,
    /// By stage.
    pub operators: Vec<Option<Operator>>,
    pub inputs: Vec<Input>,
    /// One for each of the plan's connections.
    pub databases: Vec<Box<dyn Database>>,
    /// The folder with what the sources' commands printed.
    pub spool: Option<TempDir>,
}

/// Something that a stage reads.
pub struct Input {
    pub stage: usize,
    pub supply: Supply,
    /// The table that it fills, and how its text becomes that table's columns. Without one, it is the stage's rows.
    pub lookup: Option<(Arc<LookupTable>, Convert)>,
}

pub enum Supply {
    Files(Box<dyn Source>),
    /// `is_written` says that the mapping writes to the same database.
    Query {
        connection: String,
        sql: String,
        is_written: bool,
        /// What is run and committed first, and the columns that the query must give after it.
        pre_sql: Option<(String, Vec<Field>)>,
        ranges: Option<KeyRanges>,
    },
}

pub(crate) struct Planner<'a> {
    pub site: Site<'a>,
    pub job: &'a Job,
    pub mapping: &'a Mapping,
    pub place: Place,
    pub purpose: Purpose<'a>,
    pub parameters: Parameters,
    pub context: Context,
    /// The stage of each lookup that expressions can call.
    pub called: Vec<usize>,
    /// One of those could not be planned, so a call to an unknown lookup may be no mistake.
    pub has_unknown_lookups: bool,
    /// Every sequence so far, by name.
    pub counters: Vec<(String, Counter)>,
    pub plan: Plan,
    pub operators: Vec<Option<Operator>>,
    pub sources: Vec<OpenSource<'a>>,
    /// By stage: the columns of its rows, and of its rejects.
    pub schemas: Vec<(Schema, Schema)>,
    /// Every connection that has been opened, with its name.
    pub databases: Vec<(String, Box<dyn Database>)>,
    /// By the target's position in the mapping, until it is planned.
    pub shapes: Vec<Option<Shape>>,
    pub spool: Option<TempDir>,
    /// The stage that is being planned: its settings, its group, and whether its expressions read other rows.
    pub errors: Errors,
    pub group: usize,
    pub relates_rows: bool,
    /// How many targets wait for their parents.
    pub waiting_targets: usize,
    /// The columns that it reads, by input and position; and for a source, how its fields are converted.
    pub reads: Vec<(usize, usize)>,
    pub conversions: Vec<Option<Fitter>>,
}

/// What planning one stage gives.
pub(crate) struct Planned {
    pub kind: StageKind,
    pub operator: Option<Operator>,
    pub output: Schema,
}

/// Checks the named mapping against its files and tables. It writes nothing.
pub fn prepare(job: &Job, name: &str, site: Site, purpose: Purpose) -> Result<Prepared, Vec<Problem>> {
    let mut planner = Planner::new(job, name, site, purpose)?;
    let mut problems = Vec::new();
    let (mut nodes, order) = graph::nodes(planner.mapping, &planner.place, &mut problems);
    // Targets are looked at first, since their columns show where a file's header is.
    for (name, spec) in &planner.mapping.targets {
        let shape = planner.shape(name, spec).map_err(|more| problems.extend(more)).ok();
        planner.shapes.push(shape);
    }
    let reading_order = planner.order_reading(&mut nodes, &order);
    let mut stages = vec![0; nodes.len()];
    for at in order {
        let ports = nodes[at]
            .inputs
            .iter()
            .map(|input| input.map(|(node, outlet)| Port { stage: stages[node], outlet }))
            .collect();
        stages[at] = planner.add(&nodes[at], ports, &mut problems);
    }
    planner.set_reading_order(reading_order, &stages);
    let finished = planner.finish();
    let checked = both(if problems.is_empty() { Ok(()) } else { Err(problems) }, finished);
    let explained = |problem: Problem| if site.has_names { problem.with_keys_for_flags() } else { problem };
    checked.map(|((), prepared)| prepared).map_err(|problems| problems.into_iter().map(explained).collect())
}

impl<'a> Planner<'a> {
    fn new(job: &'a Job, name: &str, site: Site<'a>, purpose: Purpose<'a>) -> Checked<Self> {
        let mapping = &job.mappings[name];
        let place = Place::default().at("mappings").at(name);
        if mapping.sources.len() + mapping.steps.len() + mapping.targets.len() > MOST_STAGES {
            return mistake(&place, format_args!("a mapping may have {MOST_STAGES} stages"));
        }
        let started = purpose.pins().map_or_else(|| jiff::Timestamp::now().as_microsecond(), |pins| pins.started);
        let edition = match purpose {
            Purpose::Resume(pins) => pins.edition,
            _ => Edition::default(),
        };
        let mut pins = Pins { started, edition, ..Pins::default() };
        let saved = purpose.pins().map_or(site.saved, |pins| &pins.start_values);
        let parameters = Parameters::new(job, (name, mapping), site, saved, &mut pins);
        let (mut parameters, limits) = both(parameters, limits(&mapping.errors, &place.at("errors")))?;
        let masks = mapping.date_format.as_deref().map(crate::paste::date_formats).transpose();
        let date_format;
        (date_format, parameters.sql_date_format) = masks.at(&place.at("date_format"))?.unzip();
        let variables = Arc::new(Variables::new(parameters.variables.clone()).at(&place.at("variables"))?);
        let bytes = mapping.memory.as_ref().map_or(Ok(DEFAULT_MEMORY), |size| size.bytes()).at(&place.at("memory"))?;
        let plan = Plan {
            name: name.into(),
            stages: Vec::new(),
            groups: mapping.load_order.len().max(1),
            reading_order: Vec::new(),
            write_order: Vec::new(),
            limits,
            counts_per_stage: mapping.errors.abort_per_stage == Some(true),
            source_post_sql: Vec::new(),
            commit: rowkeep_job::Commit {
                every: mapping.commit.every.filter(|rows| *rows > 0),
                ..mapping.commit.clone()
            },
            connections: Vec::new(),
            error_log: None,
            redaction: Redaction::default(),
            budget: Budget::new(bytes, site.home.join("Cache")),
            inputs: Some(Vec::new()),
            sequences: Vec::new(),
            variables: variables.clone(),
            pins,
            lineage: Lineage::default(),
            inferred: Vec::new(),
            warnings: Vec::new(),
        };
        let constants = parameters.constants.clone();
        let high_precision = mapping.high_precision.unwrap_or(true);
        let context = Context { constants, variables, lookups: Vec::new(), high_precision, date_format, started };
        Ok(Planner {
            site,
            job,
            mapping,
            place,
            purpose,
            parameters,
            context,
            called: Vec::new(),
            has_unknown_lookups: false,
            counters: Vec::new(),
            relates_rows: false,
            waiting_targets: 0,
            reads: Vec::new(),
            conversions: Vec::new(),
            plan,
            operators: Vec::new(),
            sources: Vec::new(),
            schemas: Vec::new(),
            databases: Vec::new(),
            shapes: Vec::new(),
            spool: None,
            errors: mapping.errors.clone(),
            group: 0,
        })
    }

    /// Plans a node, and gives its stage. After a mistake, later stages are checked as far as they can be.
    fn add(&mut self, node: &Node<'a>, ports: Vec<Option<Port>>, problems: &mut Vec<Problem>) -> usize {
        let (own_errors, link, select) = match node.spec {
            Spec::Source(spec) => (&spec.errors, &spec.reject_link, None),
            Spec::Step(spec) => (&spec.errors, &spec.reject_link, spec.select.as_deref()),
            Spec::Target(spec) => (&spec.errors, &spec.reject_link, None),
        };
        let own_errors = own_errors.clone().unwrap_or_default();
        let link = link.clone().unwrap_or_default();
        self.errors = self.mapping.errors.clone();
        self.group = node.group;
        self.errors.overlay(&own_errors);
        self.relates_rows = false;
        self.reads.clear();
        let inputs: Vec<Schema> =
            ports.iter().map(|port| port.map_or_else(Schema::unknown, |port| self.schema(port).clone())).collect();
        let ports: Vec<Port> = ports.into_iter().flatten().map(|port| self.port_in_group(port, node)).collect();

        let mut received = inputs.first().cloned().unwrap_or_else(Schema::unknown);
        let planned = match node.spec {
            Spec::Source(spec) => self.source(node, spec, &mut received),
            Spec::Step(spec) => self.step(node, spec, &inputs, &mut received),
            Spec::Target(spec) => self.target(node, spec, &received),
        };
        let mut facts = Facts::default();
        let planned = planned.and_then(|mut planned| {
            facts = self.facts(node.spec, &inputs, &received, &mut planned);
            selected(planned, select, &node.place)
        });
        let (planned, select) = planned.unwrap_or_else(|more| {
            problems.extend(more);
            let keeps_columns = matches!(node.spec, Spec::Step(step) if select.is_none() && step.keeps_columns());
            let output = if keeps_columns { received.clone() } else { Schema::unknown() };
            (Planned { kind: StageKind::Step(Step::default()), operator: None, output }, None)
        });
        let of_link = Errors {
            abort_after: link.abort_after,
            abort_percent: link.abort_percent,
            abort_percent_from: link.abort_percent_from,
            ..Errors::default()
        };
        let own_limits =
            both(limits(&own_errors, &node.place.at("errors")), limits(&of_link, &node.place.at("reject_link")));
        if self.has_unknown_lookups {
            problems.retain(|problem| problem.kind != ErrorKind::UnknownLookup);
        }
        let at = self.push(node.name.into(), ports, &received, planned, facts, &link);
        let stage = &mut self.plan.stages[at];
        stage.select = select;
        stage.limits = own_limits
            .map(|(own, of_link)| [own, of_link].concat())
            .map_err(|more| problems.extend(more))
            .unwrap_or_default();
        problems.extend(self.misplacement(at, node, &inputs).map(|why| node.place.key_problem(why)));
        problems.extend(self.obstacle_to_parts(at, node));
        at
    }

    fn push(
        &mut self,
        name: String,
        inputs: Vec<Port>,
        received: &Schema,
        planned: Planned,
        mut facts: Facts,
        link: &RejectLink,
    ) -> usize {
        facts.set_outputs(&planned.output);
        let feeder = |port: &Port| &self.plan.stages[port.stage];
        let calls = matches!(&planned.kind, StageKind::Step(Step { call: Some(_), .. }));
        let stage = Stage {
            late: calls || inputs.iter().any(|port| feeder(port).late || feeder(port).target().is_some()),
            under_link: !inputs.is_empty()
                && inputs.iter().all(|port| port.outlet == Outlet::Rejects || feeder(port).under_link),
            name,
            kind: planned.kind,
            inputs,
            fields: received.fields(),
            select: None,
            policy: self.errors.policy.unwrap_or_default(),
            limits: Vec::new(),
            link: resolved(link),
            group: self.group,
            facts,
        };
        let added = stage.link.added.iter().map(|column| Field::new(column.name(), DataType::TEXT));
        let mut rejects = Schema { marked: false, ..received.and(added) };
        identify_link(self.plan.stages.len(), &mut rejects);
        self.schemas.push((planned.output, rejects));
        self.plan.stages.push(stage);
        self.operators.push(planned.operator);
        self.plan.stages.len() - 1
    }

    fn schema(&self, port: Port) -> &Schema {
        let (rows, rejects) = &self.schemas[port.stage];
        if port.outlet == Outlet::Rejects { rejects } else { rows }
    }

    /// Rows that arrive during an earlier group of targets, or before their table's parents, wait in a stage of their own.
    fn port_in_group(&mut self, port: Port, node: &Node) -> Port {
        if self.plan.stages[port.stage].group >= node.group && node.wait == Wait::No {
            return port;
        }
        let rows = self.schema(port).clone();
        let kind = StageKind::Step(Step { kind: "wait", holds: true, ..Step::default() });
        let operator = Some(Operator::Holding(Box::new(Buffer::new(self.budget()))));
        let planned = Planned { kind, operator, output: rows.clone() };
        let name = format!("{} (waiting)", node.name);
        let facts = Facts::of_passage(&rows, self.group);
        let stage = self.push(name, vec![port], &rows, planned, facts, &RejectLink::default());
        self.plan.stages[stage].late |= node.wait == Wait::Late;
        Port { stage, outlet: Outlet::Rows(0) }
    }

    fn finish(mut self) -> Checked<Prepared> {
        self.plan.write_order = self.write_order();
        self.plan_source_post_sql();
        self.plan_outputs()?;
        self.plan_parts()?;
        self.warn_of_slips();
        let Planner { mut plan, operators, sources, mut databases, job, site, spool, .. } = self;
        plan.inferred.splice(..0, sources.iter().flat_map(OpenSource::inferred));
        let is_written =
            |name: &str| plan.connections.iter().any(|own| site.is_same(&job.connections[own], &job.connections[name]));
        let pins = sources.iter().map(|source| (source.name.clone(), source.pins.clone())).collect();
        let inputs = sources.into_iter().map(|source| source.into_input(&is_written)).collect();
        plan.pins.sources = pins;
        plan.lineage = Lineage::of(&plan);
        let mut take = |name: &String| {
            databases.remove(databases.iter().position(|(own, _)| own == name).expect("it was opened")).1
        };
        Ok(Prepared { databases: plan.connections.iter().map(&mut take).collect(), plan, operators, inputs, spool })
    }

    /// The connection's first name in the job, and it, opened on first use. Names of one address are one connection.
    pub fn connect(&mut self, name: &str, may_create: bool, place: &Place) -> Checked<(String, &mut dyn Database)> {
        let known = || self.job.connections.keys().map(String::as_str);
        let Some(address) = names::position(name, known()).map(|at| &self.job.connections[at]) else {
            return Err(vec![place.unknown_connection(name).suggesting(name, known())]);
        };
        if matches!(self.purpose, Purpose::Check { .. }) {
            return Err(Vec::new());
        }
        let name = self
            .job
            .connections
            .iter()
            .find(|(_, other)| self.site.is_same(other, address))
            .map_or(name, |(first, _)| first);
        if !self.databases.iter().any(|(open, _)| open == name) {
            self.databases
                .push((name.into(), self.site.connectors.connect(address, self.site.folder, may_create).at(place)?));
        }
        let (name, database) = self.databases.iter_mut().find(|(open, _)| open == name).expect("it was just opened");
        Ok((name.clone(), database.as_mut()))
    }

    /// The position among the plan's connections of one that is written to.
    pub fn written(&mut self, name: String) -> usize {
        self.plan.connections.iter().position(|own| *own == name).unwrap_or_else(|| {
            self.plan.connections.push(name);
            self.plan.connections.len() - 1
        })
    }

    pub fn path(&self, path: &str) -> rowkeep_core::Result<PathBuf> {
        Ok(self.site.folder.join(self.parameters.paste(path)?))
    }

    /// The SQL that is given, or that of the file which `@FILE` names, with the values of its names.
    pub fn sql_script(&mut self, given: Option<&str>, dialect: SqlDialect) -> rowkeep_core::Result<Option<String>> {
        let Some(given) = given else { return Ok(None) };
        let text = match given.strip_prefix('@') {
            Some(file) => std::fs::read_to_string(self.path(file)?).context(|| format!("can't read {file}"))?,
            None => given.into(),
        };
        self.paste_sql(text.trim_start_matches('\u{feff}'), dialect).map(Some)
    }

    pub fn paste_sql(&mut self, sql: &str, dialect: SqlDialect) -> rowkeep_core::Result<String> {
        let pasted = self.parameters.paste_sql(sql, dialect)?;
        self.plan.warnings.extend(pasted.warnings);
        Ok(pasted.sql)
    }

    /// Fits values to a column under the present stage's policy, with plain spellings.
    pub fn fitter(&self, column: Column) -> Fitter {
        let policy = self.errors.policy.unwrap_or_default();
        let rounding = self.errors.rounding.unwrap_or_default();
        Fitter { policy, rounding, ..Fitter::new(column) }
    }

    /// Converts each of these columns to its type, unless it has that already.
    pub fn convert(&mut self, wanted: &[(usize, &Col, DataType)], place: &Place) -> Checked<Convert> {
        let fitter = |(_, from, to): &(usize, &Col, DataType)| {
            (from.field.data_type != *to).then(|| self.fitter(Column::new(&from.field.name, to.clone())))
        };
        let mut fitters: Vec<Option<Fitter>> = wanted.iter().map(fitter).collect();
        self.spell(
            wanted
                .iter()
                .zip(&mut fitters)
                .filter_map(|((_, from, _), fitter)| Some((from.origin?, fitter.as_mut()?)))
                .collect(),
        )
        .at(place)?;
        Ok(Convert(wanted.iter().map(|(at, ..)| *at).zip(fitters).collect()))
    }
}

fn selected(
    mut planned: Planned,
    select: Option<&[Selection]>,
    place: &Place,
) -> Checked<(Planned, Option<Vec<usize>>)> {
    let mut positions = None;
    if let Some(select) = select {
        let (chosen, output) = planned.output.select(select, &place.at("select"))?;
        positions = Some(chosen);
        planned.output = output;
    }
    // A file's repeated headers are refused where they are matched, with the flag that mends them.
    if !matches!(planned.kind, StageKind::Source) {
        planned.output.check_distinct(place)?;
    }
    Ok((planned, positions))
}

fn resolved(link: &RejectLink) -> Link {
    let among = |names: &[rowkeep_job::CauseName], cause: &Cause| {
        names.iter().any(|name| Cause::group(&name.0).is_ok_and(|group| group.contains(cause)))
    };
    let is_left_out = |cause: &&Cause| among(&link.except, cause) || !link.only.is_empty() && !among(&link.only, cause);
    Link {
        left_out: Cause::ALL.iter().filter(is_left_out).copied().collect(),
        otherwise_stop: link.otherwise == Otherwise::Stop,
        added: [LinkColumn::ErrorCode, LinkColumn::ErrorText]
            .into_iter()
            .filter(|column| link.add.contains(column))
            .collect(),
    }
}

fn limits(errors: &Errors, place: &Place) -> Checked<Vec<Limit>> {
    // As in PowerCenter, a limit of 0 is no limit.
    let mut limits: Vec<Limit> = errors.abort_after.filter(|count| *count > 0).map(Limit::Count).into_iter().collect();
    match (errors.abort_percent, errors.abort_percent_from) {
        (Some(percent @ 0.0..=100.0), from) => limits.push(Limit::Share { percent, from: from.unwrap_or(1000) }),
        (Some(percent), _) => {
            return mistake(
                &place.at("abort_percent"),
                format_args!("--abort-percent takes a number from 0 to 100, not {percent}"),
            );
        }
        (None, Some(_)) => {
            return mistake(&place.at("abort_percent_from"), "--abort-percent-from needs --abort-percent");
        }
        (None, None) => {}
    }
    Ok(limits)
}
