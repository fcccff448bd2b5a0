//! A checked mapping, as a value that can be stored, compared and started any number of times.
//! Stages refer to each other, and to columns, by position.

use std::path::PathBuf;
use std::sync::OnceLock;

use rowkeep_core::fit::{Fitter, Policy};
use rowkeep_core::storage::Adding;
use rowkeep_core::{
    Cause, Column, DataType, Field, Operation, Redaction, Result, SqlDialect, Table, Truncation, Writing, names,
};
use rowkeep_job::{ColumnLayout, Commit, LinkColumn, NOWHERE, TargetSpec};
use rowkeep_shell::Script;
use serde::{Deserialize, Serialize};

use crate::lineage::{Facts, Lineage};
use crate::{
    ControlRecords, Edition, Environment, KeyRanges, LookupPlan, OperatorPlan, PartialRows, Pins, Rebuild,
    SequencePlan, StageRules,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub name: String,
    /// Every stage stands after those that feed it.
    pub stages: Vec<Stage>,
    /// How many groups of targets are loaded, one after another.
    pub groups: usize,
    /// The sources and the stages that hold rows, in the order in which they give theirs.
    pub reading_order: Vec<usize>,
    /// The targets in the order of writing: parents before their children, and those of one table together.
    pub write_order: Vec<usize>,
    /// The tables that refer to each other in a circle.
    pub circles: Vec<rowkeep_core::TableName>,
    /// For the rejects of the stages that have no limits of their own.
    pub limits: Vec<Limit>,
    /// A count among those goes for each of these stages separately.
    pub counts_per_stage: bool,
    pub commit: Commit,
    /// It was to run in parts, and can't.
    pub is_indivisible: bool,
    /// Its commits are only pretended.
    pub is_dry_run: bool,
    /// Messages name its keys, not the flags of `load`.
    pub has_job_file: bool,
    /// A stop commits the rows so far, rather than rolling them back.
    pub commits_on_stop: bool,
    /// The last values of its variables are kept for the job's next run.
    pub saves_variables: bool,
    pub(crate) uses_run_number: bool,
    /// What its sources and lookups read.
    pub inputs: Vec<Input>,
    /// The header and trailer records that are read before the first row.
    pub control_records: Vec<ControlRecords>,
    /// The outputs whose rows a rehearsal looks at, whether or not a stage takes them.
    pub watched: Vec<Port>,
    /// The names of the connections that targets, `sql` steps and the `post_sql` of sources write to.
    pub connections: Vec<String>,
    pub error_log: Option<ErrorLog>,
    pub redaction: Redaction,
    /// The bytes that its steps may keep, and the folder for the rest.
    pub memory: usize,
    pub cache: PathBuf,
    /// How many steps share that memory while rows flow.
    pub gathering_steps: usize,
    /// The files that the sources read, unless one of them can't be read a second time.
    pub files: Option<Vec<PathBuf>>,
    pub environment: Environment,
    pub sequences: Vec<SequencePlan>,
    /// Those of its incremental aggregates.
    pub histories: Vec<rowkeep_steps::HistoryPlace>,
    pub lookups: Vec<LookupPlan>,
    pub pins: Pins,
    /// It follows from the stages, and is worked out on first use.
    #[serde(skip)]
    pub(crate) lineage: OnceLock<Lineage>,
    /// What was found out rather than given, as the flags that would pin it.
    pub inferred: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

impl Plan {
    /// Whether its rows may hold values that no step can compute with, such as NaN or a date BC.
    pub fn has_rare_values(&self) -> bool {
        let mut conversions = self.stages.iter().flat_map(|stage| stage.facts.conversions.iter().flatten());
        conversions.any(|conversion| conversion.column.rules.rare_values)
    }

    /// A hash of the whole plan, which equal plans share.
    pub fn digest(&self) -> Result<String> {
        Ok(format!("{:032x}", xxhash_rust::xxh3::xxh3_128(&serde_json::to_vec(self)?)))
    }

    pub fn lineage(&self) -> &Lineage {
        self.lineage.get_or_init(|| Lineage::of(self))
    }

    /// The targets that are tables, each with its stage.
    pub fn tables(&self) -> impl Iterator<Item = (&Stage, &TableTarget)> {
        self.stages.iter().filter_map(|stage| Some((stage, stage.target()?.table()?)))
    }

    pub fn targets(&self) -> impl Iterator<Item = (usize, &Target)> {
        self.stages.iter().enumerate().filter_map(|(at, stage)| Some((at, stage.target()?)))
    }

    pub fn consumers(&self, port: Port) -> impl Iterator<Item = &Stage> {
        self.stages.iter().filter(move |stage| stage.inputs.contains(&port))
    }

    /// The name of a target that the stage's rows reach, and to which their order matters.
    pub fn keyed_target(&self, stage: usize) -> Option<&str> {
        let reached = self.downstream_of(stage);
        let (at, _) = self.targets().find(|(at, target)| reached[*at] && target.changes_rows())?;
        Some(&self.stages[at].name)
    }

    /// Each target that refers to another's table, with that other, if it gets its first row after the other's last.
    pub fn children_and_parents(&self) -> Vec<(usize, usize)> {
        let turns = |target: usize| {
            let mut feeds = vec![false; self.stages.len()];
            feeds[target] = true;
            for (at, stage) in self.stages.iter().enumerate().rev() {
                if feeds[at] && !stage.step().is_some_and(|step| step.holds) {
                    stage.inputs.iter().for_each(|port| feeds[port.stage] = true);
                }
            }
            self.reading_order.iter().enumerate().filter_map(move |(turn, stage)| feeds[*stage].then_some(turn))
        };
        let named = |name: &String| self.targets().map(|(at, _)| at).find(|at| self.stages[*at].name == *name);
        let pairs = self.pins.parents.iter().flat_map(|(child, parents)| parents.iter().map(move |it| (child, it)));
        let pairs = pairs.filter_map(|(child, parent)| named(child).zip(named(parent)));
        pairs.filter(|(child, parent)| turns(*parent).max() < turns(*child).min()).collect()
    }

    /// Each table that a step draws its numbers from, with their column.
    pub fn surrogate_keys(&self) -> Vec<(&TableTarget, &str)> {
        let mut keys = Vec::new();
        for stage in &self.stages {
            let Some(key) = stage.step().and_then(|step| step.numbers_above.as_ref()) else { continue };
            let is_its = |target: &Stage| match &key.target {
                Some(name) => names::alike(name, &target.name),
                None => stage.facts.looks_into(&target.facts),
            };
            let tables = self.stages.iter().filter(|it| is_its(it)).filter_map(|it| it.target()?.table());
            let mut columns = tables.filter_map(|target| {
                let column = target.table.columns.iter().find(|column| names::alike(&column.name, &key.column))?;
                Some((target, column.name.as_str()))
            });
            keys.extend(columns.next());
        }
        keys
    }

    /// Whether it is just one source and one target.
    pub fn is_plain_load(&self) -> bool {
        self.stages.len() <= 2
    }

    /// Whether each of the stages is this one or comes after it.
    pub fn downstream_of(&self, first: usize) -> Vec<bool> {
        let mut reached: Vec<bool> = Vec::new();
        for (at, stage) in self.stages.iter().enumerate() {
            reached.push(at == first || stage.inputs.iter().any(|port| reached[port.stage]));
        }
        reached
    }

    pub fn rebuilds(&self) -> bool {
        self.stages.iter().any(|stage| stage.once.rebuild == Rebuild::Yes)
    }

    /// Whether its rows are the same only if its batches end in the same places. Stages that share a sequence or a
    /// variable take turns at it batch by batch, and a run of the first edition may rest on its batches in other ways.
    pub fn depends_on_batch_ends(&self) -> bool {
        let count = |is_so: fn(&Stage) -> bool| self.stages.iter().filter(|stage| is_so(stage)).count();
        count(Stage::draws_numbers) > self.sequences.len()
            || count(|stage| stage.sets_variable) > 1
            || matches!(self.pins.edition, Edition::First { .. })
    }

    /// Whether rows that a target has taken may yet become rejects, by a rollback or a refused commit.
    pub fn may_undo(&self) -> bool {
        self.may_roll_back() || self.connections.len() > 1
    }

    pub fn may_roll_back(&self) -> bool {
        let is_control =
            |stage: &Stage| matches!(stage.kind, StageKind::Step(Step { controls_transactions: true, .. }));
        self.commit.rollback_on_errors || self.commit.at_end == Some(false) || self.stages.iter().any(is_control)
    }

    /// Whether something may be committed before the end.
    pub fn commits_in_parts(&self) -> bool {
        self.commit.every.is_some() || self.groups > 1 || self.may_undo()
    }
}

/// Something that a stage reads.
#[derive(Clone, Serialize, Deserialize)]
pub struct Input {
    pub stage: usize,
    pub supply: Supply,
    /// By field, the type that it may be read in rather than as text.
    pub types: Vec<Option<DataType>>,
    /// The position among the plan's lookups of the one that it fills. Without one, it is the stage's rows.
    pub lookup: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Supply {
    /// The probe has opened them.
    Files,
    Query(Box<SourceQuery>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SourceQuery {
    pub connection: String,
    pub sql: String,
    pub fields: Vec<Field>,
    /// The mapping writes to the same database.
    pub is_written: bool,
    /// It is known to read one stored table, through no view, subquery or function.
    pub is_of_one_table: bool,
    pub dialect: SqlDialect,
    pub ranges: Option<KeyRanges>,
}

impl Input {
    pub fn query(&self) -> Option<&SourceQuery> {
        if let Supply::Query(query) = &self.supply { Some(query) } else { None }
    }
}

/// What a stage does once in a run, before its first row or after its last. A replay does none of it, and a part
/// leaves it to the run that gathers the parts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Once {
    /// Its table is only a draft, and is to be created.
    pub create: bool,
    /// The columns that its table is to gain.
    pub new_columns: Vec<Column>,
    pub truncate: Option<Truncation>,
    pub rebuild: Rebuild,
    /// A source's is committed before the source is read. All other scripts are within the load's transaction.
    pub pre_sql: Option<String>,
    pub post_sql: Option<String>,
    /// Commands whose output stands before and after a file's rows.
    pub header: Option<Script>,
    pub footer: Option<Script>,
    /// The run fails if the target has taken fewer rows.
    pub min_rows: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    pub kind: StageKind,
    pub inputs: Vec<Port>,
    /// `None` if it passes its rows on as they are.
    pub operator: Option<OperatorPlan>,
    pub rules: Option<Box<StageRules>>,
    /// It deals with each row on its own and remembers nothing, so several threads can run it side by side.
    pub is_stateless: bool,
    pub sets_variable: bool,
    pub once: Once,
    /// The columns of the rows that it receives.
    pub fields: Vec<Field>,
    /// The columns that it passes on, among those that its work gives.
    pub select: Option<Vec<usize>>,
    pub output: Vec<Field>,
    pub policy: Policy,
    pub limits: Vec<Limit>,
    pub link: Link,
    /// The first group of targets that it serves.
    pub group: usize,
    /// It runs on the writing thread, since it needs a database's verdict or comes after a stage that does.
    pub late: bool,
    /// Its rows are rejects of another stage, and are counted there.
    pub under_link: bool,
    pub facts: Facts,
}

impl Stage {
    pub fn is_source(&self) -> bool {
        matches!(self.kind, StageKind::Source)
    }

    pub fn draws_numbers(&self) -> bool {
        self.step().is_some_and(|step| step.draws_numbers)
    }

    pub fn calls_database(&self) -> bool {
        self.step().is_some_and(|step| step.call.is_some())
    }

    pub fn column_names(&self) -> Vec<String> {
        self.fields.iter().map(|field| field.name.clone()).collect()
    }

    pub fn target(&self) -> Option<&Target> {
        if let StageKind::Target(target) = &self.kind { Some(target) } else { None }
    }

    pub fn step(&self) -> Option<&Step> {
        if let StageKind::Step(step) = &self.kind { Some(step) } else { None }
    }
}

/// One of a stage's outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Port {
    pub stage: usize,
    pub outlet: Outlet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Outlet {
    /// Only a router has more than the first.
    Rows(usize),
    Rejects,
}

/// Which of a stage's rejects go to its output `rejects`, and with what.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Link {
    pub left_out: Vec<Cause>,
    /// A reject that is left out fails the run.
    pub otherwise_stop: bool,
    pub added: Vec<LinkColumn>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum StageKind {
    Source,
    Step(Step),
    Target(Box<Target>),
}

impl StageKind {
    pub fn name(&self) -> &str {
        match self {
            StageKind::Source => "source",
            StageKind::Step(step) => &step.kind,
            StageKind::Target(_) => "target",
        }
    }
}

/// What the engine has to know of a step. Its work is done by its operator.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Step {
    /// What the ledger calls it.
    pub kind: String,
    /// It gives its rows only when it has all of them.
    pub holds: bool,
    /// Rows that it holds and doesn't give back are part of others, rather than filtered.
    pub folds: bool,
    /// What it does with a row depends on other rows.
    pub relates_rows: bool,
    /// It takes numbers from a sequence.
    pub draws_numbers: bool,
    /// Its numbers start above the greatest in this column, so a later run gives away one that was not loaded.
    pub numbers_above: Option<KeyColumn>,
    pub controls_transactions: bool,
    pub call: Option<Call>,
}

/// A column of surrogate keys in a table that the mapping loads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyColumn {
    /// `None` stands for the targets whose table the step looks into.
    pub target: Option<String>,
    pub column: String,
    /// The position of the keys among the columns that the step's work gives, if it gives them.
    pub output: Option<usize>,
}

/// The statement of an `sql` step, whose operator appends its arguments to each row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub connection: usize,
    /// The text between the arguments.
    pub statement: Vec<String>,
    /// It takes the place of `statement`.
    pub row_sql: Option<Box<crate::RowSql>>,
    /// After the arguments comes a number that tells whether the row is to be sent at all.
    pub has_condition: bool,
    pub needs_result: bool,
    pub max_rows: usize,
    pub returned: Vec<Fitter>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    /// The columns that it is sent, in the order of its table.
    pub columns: Vec<Conversion>,
    pub destination: Destination,
    /// What becomes of a row that is marked insert, update or delete, in that order.
    pub handling: [Handling; 3],
    /// An update or delete that finds no row is filtered, not rejected.
    pub ignore_no_match: bool,
    pub partial_rows: Option<PartialRows>,
    pub bad_file: PathBuf,
}

impl Target {
    /// Whether it updates or deletes.
    pub fn changes_rows(&self) -> bool {
        self.table().is_some_and(|table| {
            table.update.is_some() || table.writing.operations.iter().any(|it| *it != Operation::Insert)
        })
    }

    pub fn table(&self) -> Option<&TableTarget> {
        if let Destination::Table(table) = &self.destination { Some(table) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Handling {
    Apply(Operation),
    /// Rejected as `operation-not-allowed`, for this reason.
    Refuse(String),
}

/// How one column is filled.
#[derive(Clone, Serialize, Deserialize)]
pub struct Conversion {
    /// The position among the stage's fields and then the columns that its operator appends; `None` gives NULL.
    pub field: Option<usize>,
    pub fitter: Fitter,
    /// Whether updates and deletes find rows by it.
    pub is_key: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Destination {
    Table(TableTarget),
    File(FileTarget),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FileTarget {
    pub path: PathBuf,
    /// These say how it is written.
    pub keys: Box<TargetSpec>,
    pub columns: Vec<(Column, ColumnLayout)>,
    pub adding: Adding,
    pub make_folder: bool,
    /// With a command, the file is only that command's input.
    pub command: Option<Script>,
    /// With this, the path is that of a folder of files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<Folder>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Folder {
    /// The positions of the columns that name the folders in it.
    pub partitions: Vec<usize>,
    /// Its one partition names each row's file, and other files may lie beside those.
    pub names_files: bool,
    pub extension: String,
    /// It is a part's share, which stays one file until its run gathers it.
    pub is_piece: bool,
}

impl FileTarget {
    /// Whether a run's rows take the place of all that the file had.
    pub fn is_replaced(&self) -> bool {
        self.adding == Adding::No && self.command.is_none() && !self.is_discarded()
    }

    pub fn names_files(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| folder.names_files)
    }

    pub fn is_discarded(&self) -> bool {
        self.path == std::path::Path::new(NOWHERE)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TableTarget {
    /// It updates in place of the table's writer. Its arguments are among the target's columns.
    pub update: Option<crate::BoundStatement>,
    /// The position among the plan's connections.
    pub connection: usize,
    pub table: Table,
    pub writing: Writing,
}

/// When rejects fail the run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Limit {
    /// At this many.
    Count(u64),
    /// When they are more than `percent` of the rows so far, from row `from` on and at the end.
    Share { percent: f64, from: u64 },
}

#[derive(Clone, Serialize, Deserialize)]
pub enum ErrorLog {
    File(PathBuf),
    /// The PMERR tables of the job's connection with this name.
    Tables {
        connection: String,
        prefix: String,
    },
}
