//! Walks a mapping's stages in order, asking the probe what it has to know, and gathering every mistake.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rowkeep_core::fit::{Fitter, Policy};
use rowkeep_core::storage::{hide_secrets, resolve};
use rowkeep_core::{Column, DataType, DatabaseKind, ErrorKind, Field, Redaction, Setting, names};
use rowkeep_expr::Context;
use rowkeep_job::{Errors, Job, Mapping, Place, Problem, RejectLink, Selection};
use rowkeep_steps::Convert;

use crate::graph::{self, Node, Spec};
use crate::lineage::{Facts, identify_link};
use crate::parameters::Parameters;
use crate::reading_order::Wait;
use crate::rejects::{limits, resolved_link};
use crate::schema::{At, Checked, Col, Schema, Unplanned, both, mistake};
use crate::source::PlannedSource;
use crate::target::Shape;
use crate::trying::UserSql;
use crate::{
    Edition, Environment, Input, Once, OperatorPlan, Outlet, Pins, Plan, Port, Probe, Purpose, SourceQuery, Stage,
    StageKind, StageRules, Step, Supply,
};

pub const DEFAULT_MEMORY: usize = 512 << 20;
/// Stage numbers share a word with row numbers, and a mapping this large is a mistake.
const MOST_STAGES: usize = 5_000;

/// All that a plan follows from, beside its job and the probe's answers.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub purpose: Purpose<'a>,
    /// Where relative paths start.
    pub folder: &'a Path,
    pub home: &'a Path,
    /// Values for its parameters and variables, and those of the `$PM` names.
    pub settings: &'a [Setting],
    pub built_in: &'a [Setting],
    /// It comes from a job file, where a `$$` in a path or in SQL is meant as a name.
    pub has_names: bool,
    /// The job's saved variables and sequences.
    pub saved: &'a BTreeMap<String, String>,
    /// In microseconds since 1970.
    pub now: i64,
}

pub(crate) struct Planner<'a> {
    pub job: &'a Job,
    pub mapping: &'a Mapping,
    pub place: Place,
    pub invocation: Invocation<'a>,
    pub probe: &'a mut dyn Probe,
    pub parameters: Parameters,
    pub scope: ExpressionScope,
    /// As far as it has come.
    pub plan: Plan,
    pub current: CurrentStage,
    pub sources: Vec<PlannedSource>,
    /// By stage: the columns of its rows, and of its rejects.
    pub schemas: Vec<(Schema, Schema)>,
    /// The connections that have been made, by name.
    pub databases: BTreeMap<String, DatabaseKind>,
    /// By the target's position in the mapping.
    pub shapes: Vec<Option<Shape>>,
    /// How many targets wait for their parents.
    pub waiting_targets: usize,
    /// The scripts and the statements of `sql` steps, for a check to try.
    pub user_sql: Vec<UserSql>,
    /// The stages that rest on what the probe can't know.
    pub unplanned: Vec<&'a str>,
}

/// What expressions are checked against.
pub(crate) struct ExpressionScope {
    pub context: Context,
    /// The stage of each lookup that they can call.
    pub called: Vec<usize>,
    /// One of those could not be planned, so a call to an unknown lookup may be no mistake.
    pub has_unknown_lookups: bool,
}

/// The settings of the stage that is being planned, and what has been noted of it.
#[derive(Default)]
pub(crate) struct CurrentStage {
    pub errors: Errors,
    pub group: usize,
    pub is_target: bool,
    /// The table that a target creates, which its scripts may name.
    pub draft: Option<rowkeep_core::Table>,
    /// Its expressions read other rows.
    pub relates_rows: bool,
    pub sets_variable: bool,
    pub calls_lookup: bool,
    /// The columns that it reads, by input and position.
    pub reads: Vec<(usize, usize)>,
    /// For a source, how its fields are converted.
    pub conversions: Vec<Option<Fitter>>,
    pub once: Once,
    /// For a target, the columns that its expressions put after those of its input.
    pub computed: Vec<Col>,
    pub inputs: Vec<Port>,
    pub rules: Option<Box<StageRules>>,
}

/// What planning one stage gives.
pub(crate) struct Planned {
    pub kind: StageKind,
    pub operator: Option<OperatorPlan>,
    pub output: Schema,
}

/// Plans the named mapping, or gives all of its mistakes. There are none if it only rests on what the probe can't know.
pub fn plan(job: &Job, name: &str, invocation: Invocation, probe: &mut dyn Probe) -> Result<Plan, Vec<Problem>> {
    let mut planner = Planner::new(job, name, invocation, probe).map_err(Vec::from_iter)?;
    let problems = planner.add_all();
    planner.conclude(problems)
}

/// What a check of a mapping shows.
#[derive(Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    pub warnings: Vec<String>,
}

/// Plans the mapping for its mistakes alone, and has the databases that the probe reaches prepare its statements.
pub fn check(job: &Job, name: &str, invocation: Invocation, probe: &mut dyn Probe) -> Findings {
    let mut planner = match Planner::new(job, name, invocation, probe) {
        Ok(planner) => planner,
        Err(problems) => return Findings { problems: Vec::from_iter(problems), ..Findings::default() },
    };
    let mut problems = planner.add_all();
    problems.extend(planner.try_statements());
    let mut warnings = planner.plan.warnings.clone();
    if problems.is_empty() && !planner.unplanned.is_empty() {
        let stages = planner.unplanned.join(", ");
        warnings.push(format!("{stages} could not be checked in full, for lack of a file that names its columns"));
    }
    Findings { problems: planner.conclude(problems).err().unwrap_or_default(), warnings }
}

impl<'a> Planner<'a> {
    pub fn new(job: &'a Job, name: &str, invocation: Invocation<'a>, probe: &'a mut dyn Probe) -> Checked<Self> {
        let purpose = invocation.purpose;
        let mapping = &job.mappings[name];
        let place = Place::default().at("mappings").at(name);
        if mapping.sources.len() + mapping.steps.len() + mapping.targets.len() > MOST_STAGES {
            return mistake(&place, format_args!("a mapping may have {MOST_STAGES} stages"));
        }
        let reading = job.clock.reading(jiff::Timestamp::from_microsecond(invocation.now).unwrap_or_default());
        let reading = reading.at(&Place::default().at("clock"))?;
        let started = purpose.pins().map_or(reading.as_microsecond(), |pins| pins.started);
        let edition = match purpose {
            Purpose::Resume(pins) | Purpose::Part(pins) => pins.edition,
            _ => Edition::default(),
        };
        let mut pins = Pins { started, edition, ..Pins::default() };
        let saved = purpose.pins().map_or(invocation.saved, |pins| &pins.start_values);
        let parameters = Parameters::new(job, (name, mapping), invocation, saved, &mut pins);
        let (mut parameters, limits) = both(parameters, limits(&mapping.errors, &place.at("errors")))?;
        let masks = mapping.date_format.as_deref().map(crate::paste::date_formats).transpose();
        let (date_format, sql_date_format) = masks.at(&place.at("date_format"))?.unzip();
        parameters.sql_date_format = sql_date_format;
        let environment = Environment {
            constants: parameters.constants.clone(),
            fragments: parameters.fragments.clone(),
            variables: parameters.variables.clone(),
            high_precision: mapping.high_precision.unwrap_or(true),
            date_format,
        };
        let context = environment.context(started).at(&place.at("variables"))?;
        let memory = mapping.memory.as_ref().map_or(Ok(DEFAULT_MEMORY), |size| size.bytes()).at(&place.at("memory"))?;
        let plan = Plan {
            name: name.into(),
            stages: Vec::new(),
            groups: mapping.load_order.len().max(1),
            reading_order: Vec::new(),
            write_order: Vec::new(),
            circles: Vec::new(),
            limits,
            counts_per_stage: mapping.errors.abort_per_stage == Some(true),
            is_indivisible: false,
            is_dry_run: false,
            has_job_file: invocation.has_names,
            commits_on_stop: false,
            saves_variables: false,
            uses_run_number: false,
            inputs: Vec::new(),
            control_records: Vec::new(),
            watched: Vec::new(),
            commit: rowkeep_job::Commit {
                every: mapping.commit.every.filter(|rows| *rows > 0),
                ..mapping.commit.clone()
            },
            connections: Vec::new(),
            error_log: None,
            redaction: Redaction::default(),
            memory,
            cache: invocation.home.join("Cache"),
            gathering_steps: 0,
            files: Some(Vec::new()),
            environment,
            sequences: Vec::new(),
            histories: Vec::new(),
            lookups: Vec::new(),
            pins,
            lineage: OnceLock::new(),
            inferred: Vec::new(),
            warnings: Vec::new(),
        };
        Ok(Planner {
            job,
            mapping,
            place,
            invocation,
            probe,
            parameters,
            scope: ExpressionScope { context, called: Vec::new(), has_unknown_lookups: false },
            plan,
            current: CurrentStage::default(),
            sources: Vec::new(),
            schemas: Vec::new(),
            databases: BTreeMap::new(),
            shapes: Vec::new(),
            waiting_targets: 0,
            user_sql: Vec::new(),
            unplanned: Vec::new(),
        })
    }

    /// Plans every stage, and gives their mistakes.
    fn add_all(&mut self) -> Vec<Problem> {
        let mut problems = Vec::new();
        let (mut nodes, order) = graph::nodes(self.mapping, &self.place, &mut problems);
        // Targets are looked at first, since their columns show where a file's header is.
        for (name, spec) in &self.mapping.targets {
            let shape = self.shape(name, spec).map_err(|more| problems.extend(more)).ok();
            self.shapes.push(shape);
        }
        let reading_order = self.order_reading(&mut nodes, &order);
        let mut stages = vec![0; nodes.len()];
        for at in order {
            let ports = nodes[at]
                .inputs
                .iter()
                .map(|input| input.map(|(node, outlet)| Port { stage: stages[node], outlet }))
                .collect();
            stages[at] = self.add(&nodes[at], ports, &mut problems);
        }
        self.set_reading_order(reading_order, &stages);
        problems
    }

    fn conclude(self, problems: Vec<Problem>) -> Result<Plan, Vec<Problem>> {
        let has_names = self.invocation.has_names;
        let finished = self.finish();
        let checked = both(if problems.is_empty() { Ok(()) } else { Err(Unplanned::Mistakes(problems)) }, finished);
        let explained = |problem: Problem| {
            if has_names && problem.kind != ErrorKind::Unreached { problem.with_keys_for_flags() } else { problem }
        };
        checked.map(|((), plan)| plan).map_err(|problems| problems.into_iter().map(explained).collect())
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
        self.current =
            CurrentStage { errors: self.mapping.errors.clone(), group: node.group, ..CurrentStage::default() };
        self.current.errors.overlay(&own_errors);
        self.current.is_target = matches!(node.spec, Spec::Target(_));
        let inputs: Vec<Schema> =
            ports.iter().map(|port| port.map_or_else(Schema::unknown, |port| self.schema(port).clone())).collect();
        let ports: Vec<Port> = ports.into_iter().flatten().map(|port| self.port_in_group(port, node)).collect();

        self.current.inputs.clone_from(&ports);
        let mut received = inputs.first().cloned().unwrap_or_else(Schema::unknown);
        let planned = match node.spec {
            Spec::Source(spec) => self.source(node, spec, &mut received),
            Spec::Step(spec) => self.step(node, spec, &inputs, &mut received),
            Spec::Target(spec) => {
                let planned = self.target(node, spec, &received);
                self.target_rules(planned, spec, &received)
            }
        };
        let mut facts = Facts::default();
        let planned = planned.and_then(|mut planned| {
            facts = self.facts(node.spec, &inputs, &received, &mut planned);
            selected(planned, select, &node.place)
        });
        let (planned, select) = planned.unwrap_or_else(|more| {
            self.unplanned.extend(matches!(more, Unplanned::Unknown).then_some(node.name));
            problems.extend(more);
            let keeps_columns = matches!(node.spec, Spec::Step(step) if select.is_none() && step.keeps_columns());
            let output = if keeps_columns { received.clone() } else { Schema::unknown() };
            (Planned::without_operator(output), None)
        });
        let of_link = Errors {
            abort_after: link.abort_after,
            abort_percent: link.abort_percent,
            abort_percent_from: link.abort_percent_from,
            ..Errors::default()
        };
        let own_limits =
            both(limits(&own_errors, &node.place.at("errors")), limits(&of_link, &node.place.at("reject_link")));
        if self.scope.has_unknown_lookups {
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
        problems.extend(self.judge_for_parts(at, node));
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
        let has_state = self.current.relates_rows
            || matches!(&planned.kind, StageKind::Step(step)
                if step.holds || step.relates_rows || step.draws_numbers || step.controls_transactions);
        let stage = Stage {
            operator: planned.operator,
            rules: self.current.rules.take(),
            is_stateless: !has_state && !calls,
            sets_variable: self.current.sets_variable,
            once: std::mem::take(&mut self.current.once),
            late: calls || inputs.iter().any(|port| feeder(port).late || feeder(port).target().is_some()),
            under_link: !inputs.is_empty()
                && inputs.iter().all(|port| port.outlet == Outlet::Rejects || feeder(port).under_link),
            name,
            kind: planned.kind,
            inputs,
            fields: received.fields(),
            select: None,
            output: planned.output.fields(),
            policy: self.current.errors.policy.unwrap_or_default(),
            limits: Vec::new(),
            link: resolved_link(link),
            group: self.current.group,
            facts,
        };
        let added = stage.link.added.iter().map(|column| Field::new(column.name(), DataType::TEXT));
        let mut rejects = Schema { marked: false, ..received.and(added) };
        identify_link(self.plan.stages.len(), &mut rejects);
        self.schemas.push((planned.output, rejects));
        self.plan.stages.push(stage);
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
        let traits = Step { kind: "wait".into(), holds: true, ..Step::default() };
        let planned = Planned::step(OperatorPlan::Wait, rows.clone()).with(traits);
        let name = format!("{} (waiting)", node.name);
        let facts = Facts::of_passage(&rows, self.current.group);
        let stage = self.push(name, vec![port], &rows, planned, facts, &RejectLink::default());
        self.plan.stages[stage].late |= node.wait == Wait::Late;
        Port { stage, outlet: Outlet::Rows(0) }
    }

    fn finish(mut self) -> Checked<Plan> {
        self.plan.write_order = self.write_order();
        self.plan.gathering_steps = self.gathering_steps();
        self.connect_source_scripts();
        self.plan_outputs()?;
        self.check_plan_of_new_file()?;
        self.early_commit().map_or(Ok(()), Err)?;
        self.finish_control_records();
        self.plan_parts()?;
        self.plan_rebuilds()?;
        self.warn_of_slips();
        self.warn_of_instants();
        let Planner { mut plan, sources, mapping, .. } = self;
        let seen = sources.iter().filter_map(|source| source.seen.as_ref());
        plan.inferred.splice(..0, seen.flat_map(|seen| seen.inferred.clone()));
        for PlannedSource { name, stage, pins, lookup, query, types, .. } in sources {
            let supply = query.map_or(Supply::Files, |query| {
                Supply::Query(Box::new(SourceQuery {
                    is_written: plan.connections.contains(&query.connection),
                    is_of_one_table: query.is_of_one_table,
                    dialect: query.kind.syntax,
                    connection: query.connection,
                    sql: query.sql,
                    fields: pins.fields.clone(),
                    ranges: query.ranges.ok(),
                }))
            });
            plan.inputs.push(Input { stage, supply, types, lookup });
            plan.pins.sources.insert(name, pins);
        }
        // After a stopped rebuild, the rest of the rows would go into a table that is no longer empty.
        let is_committed_whole = plan.pins.has_key_range() || plan.rebuilds() || mapping.takes_new_files();
        plan.commits_on_stop = !(plan.may_roll_back() || is_committed_whole);
        // The rows so far say nothing about the totals.
        plan.commits_on_stop &= !plan.has_expectations();
        plan.saves_variables = plan.commit.at_end != Some(false);
        Ok(plan)
    }

    /// Has the probe connect, and gives the connection's first name in the job. Names of one address are one connection.
    pub fn connect(&mut self, name: &str, may_create: bool, place: &Place) -> Checked<(String, DatabaseKind)> {
        let connections = &self.job.connections;
        let known = || connections.keys().map(String::as_str);
        let Some(address) = names::position(name, known()).map(|at| &connections[at]) else {
            return Err(place.unknown_connection(name).suggesting(name, known()).into());
        };
        let first = connections.iter().find(|(_, other)| self.probe.is_same_database(other, address));
        let name = first.map_or(name, |(first, _)| first);
        let kind = self.probe.connect(name, address, may_create).at(place)?.ok_or(Unplanned::Unknown)?;
        self.databases.insert(name.into(), kind);
        Ok((name.into(), kind))
    }

    /// The position among the plan's connections of one that is written to.
    pub fn written(&mut self, name: String) -> usize {
        self.plan.connections.iter().position(|own| *own == name).unwrap_or_else(|| {
            self.plan.connections.push(name);
            self.plan.connections.len() - 1
        })
    }

    pub fn path(&self, path: &str) -> rowkeep_core::Result<PathBuf> {
        Ok(resolve(self.invocation.folder, hide_secrets(&self.parameters.paste_path(path)?)))
    }

    /// Fits values to a column under the present stage's policy, with plain spellings.
    pub fn fitter(&self, mut column: Column) -> Fitter {
        let policy = self.current.errors.policy.unwrap_or_default();
        column.rules.counts_lost_digits = policy == Policy::TruncateOrReject && !self.current.is_target;
        let rounding = self.current.errors.rounding.unwrap_or_default();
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
