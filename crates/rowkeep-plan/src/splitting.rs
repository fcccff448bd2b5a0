//! Finds what keeps a mapping's parts from adding up to one pass. Under `--split` that is a mistake. Under `--jobs`
//! and on Spark, exchanges deal with most of it, and a mapping with any of the rest runs in one process.

use rowkeep_core::{Table, TableName};
use rowkeep_job::{Mode, Problem, SourceSpec, StepSpec, TargetSpec};

use crate::graph::{Node, Spec};
use crate::planner::Planner;
use crate::schema::{At, Checked};
use crate::source::PlannedSource;
use crate::{Destination, Limit, Purpose, Stage, Step, Target};

/// Parts that another program starts have no first and no last among them.
const ONCE: &str = "must happen once, which --split can't see to; do it before or after the parts, or use --jobs";
const RELATES: &str = "gives a row a value that depends on other rows, by a variable, a running total or RAND";

impl Planner<'_> {
    fn is_split(&self) -> bool {
        self.mapping.parallel.split.is_some()
    }

    pub fn has_parts(&self) -> bool {
        self.is_split() || self.mapping.parallel.gathers()
    }

    /// Judges the stage that was just planned, if the mapping is to run in parts.
    pub fn judge_for_parts(&mut self, at: usize, node: &Node) -> Option<Problem> {
        let stage = Some(&self.plan.stages[at]).filter(|_| self.has_parts())?;
        let has_scripts = |spec: &SourceSpec| self.is_split() && (spec.pre_sql.is_some() || spec.post_sql.is_some());
        let (noun, why) = match node.spec {
            Spec::Source(spec) if has_scripts(spec) => ("source", format!("its pre- or post-SQL {ONCE}")),
            Spec::Step(spec) if spec.lookup.as_ref().is_some_and(|lookup| has_scripts(&lookup.source)) => {
                ("step", format!("its pre- or post-SQL {ONCE}"))
            }
            Spec::Source(_) => ("source", self.of_source(at)?),
            Spec::Step(spec) => ("step", self.of_step(spec, stage.step()?).or_else(|| self.of_source(at))?),
            Spec::Target(spec) => ("target", self.of_target(spec, stage.target())?),
        };
        self.keep_whole(format!("the {noun} {} can't be split into parts: {why}", node.name))
            .map(|why| node.place.key_problem(why))
    }

    /// Gives the reason back if it is a mistake.
    fn keep_whole(&mut self, why: String) -> Option<String> {
        if self.is_split() {
            return Some(why);
        }
        self.plan.is_indivisible = true;
        self.plan.warnings.push(format!("the run has only one process, on this machine, since {why}"));
        None
    }

    fn of_source(&self, stage: usize) -> Option<String> {
        let source = self.sources.iter().find(|source| source.stage == stage)?;
        match &source.query {
            Some(query) => query.ranges.as_ref().err().filter(|_| source.lookup.is_none()).cloned(),
            None => {
                let is_pipe = source.seen.as_ref()?.paths.is_none();
                is_pipe.then(|| "standard input and pipes can be read only once; save the data in a file".into())
            }
        }
    }

    fn of_step(&self, spec: &StepSpec, step: &Step) -> Option<String> {
        Some(if spec.transaction_control.is_some() {
            "it ends transactions by the order of all rows".into()
        } else if spec.sql.is_some() {
            "its statement may read or change what other rows wrote".into()
        } else if step.relates_rows && spec.lookup.is_some() {
            "a dynamic lookup depends on the rows that came before".into()
        } else if spec.command.is_some() {
            "its command gets all rows, and only once".into()
        } else if spec.has_history() {
            "it keeps totals between runs".into()
        } else if self.current.relates_rows
            || self.current.sets_variable
            || step.relates_rows && !step.holds && !step.draws_numbers
        {
            format!("it {RELATES}")
        } else if self.is_split() && spec.has_sequence() {
            "it numbers all rows in one sequence; --jobs can do that".into()
        } else if self.is_split() && spec.holds() {
            format!("its `{}` needs all rows at once; --jobs can do that", step.kind)
        } else {
            return None;
        })
    }

    fn of_target(&self, spec: &TargetSpec, target: Option<&Target>) -> Option<String> {
        let table = target.and_then(Target::table);
        let changes_rows =
            spec.mode.is_some_and(|mode| mode != Mode::Insert) || target.is_some_and(Target::changes_rows);
        Some(if spec.file_name_column.is_some() {
            "several parts may have rows for one of its files".into()
        } else if self.current.relates_rows {
            format!("its `map` {RELATES}")
        } else if !self.is_split() {
            // The parts that write tables start after the pre-SQL, and anew at a resume, so their lookups could differ.
            let calls_lookup = self.current.calls_lookup && table.is_some();
            return calls_lookup.then(|| "its `map` calls a lookup; call that in a step before it".into());
        } else if changes_rows {
            "what updates and deletes do depends on the order of the rows; use --jobs, or only --mode insert".into()
        } else if table.is_some_and(|table| table.table.parents.contains(&table.table.name)) {
            "its table refers to itself, and a row's parent may be in another part".into()
        } else if spec.truncate.how().is_some() {
            format!("--truncate {ONCE}")
        } else if spec.has_scripts() {
            format!("its pre- or post-SQL {ONCE}")
        } else {
            return None;
        })
    }

    /// Checks what no single stage shows, once all are planned.
    pub fn plan_parts(&mut self) -> Checked<()> {
        let place = self.place.at("parallel");
        self.mapping.parallel.check().at(&place)?;
        let subject = if self.invocation.has_names { &self.plan.name } else { "the load" };
        let refusal = |why: &str| format!("{subject} can't be split into parts: {why}");
        let has_one_writer = |name: &String| !self.databases[name].takes_several_writers;
        if self.mapping.parallel.gathers() && self.plan.connections.iter().any(has_one_writer) {
            let why = refusal("SQLite takes one writer at a time; leave out --jobs and --engine");
            return Err(place.key_problem(why).into());
        }
        if let Some(why) = self.of_mapping().filter(|_| self.has_parts()).map(|why| refusal(&why)) {
            self.keep_whole(why).map_or(Ok(()), |why| Err(place.key_problem(why)))?;
        }
        let is_divided = self.has_parts() && !self.plan.is_indivisible;
        if is_divided {
            self.warn_of_order();
        }
        if self.is_split() {
            self.warn_of_earlier_parts();
        }
        let reads_range = |source: &PlannedSource| {
            source.query.is_some() && source.lookup.is_none() && (is_divided || source.pins.share.is_some())
        };
        // A query's rows come in no set order, so another machine could not tell which of them are committed.
        if self.sources.iter().any(reads_range) && self.plan.commit.every.take().is_some() {
            self.plan.warnings.push("each part of a table is one transaction, so --commit-every has no effect".into());
        }
        self.warn_of_partial_files();
        Ok(())
    }

    fn of_mapping(&self) -> Option<String> {
        let (plan, commit) = (&self.plan, &self.mapping.commit);
        Some(if plan.groups > 1 {
            "a later group of its load_order may need all the rows of an earlier one".into()
        } else if commit.rollback_on_errors || commit.at_end == Some(false) {
            "which rows it rolls back depends on where its transactions end".into()
        } else if plan.connections.len() > 1 {
            format!("it writes to several databases, {}", plan.connections.join(" and "))
        } else if let Some(source) = self.sources.iter().find(|source| self.reads_a_target(source)) {
            format!("{} reads a table that the mapping writes, so a part could see another's rows", source.name)
        } else if self.is_split() {
            let (child, parent) = self.related_targets()?;
            format!("{child} refers to {parent}, and a row's parent may be in another part")
        } else {
            return self.of_exchanges();
        })
    }

    fn of_exchanges(&self) -> Option<String> {
        let plan = &self.plan;
        let written = plan.written_stages();
        let is_mixed = |at: usize| written[at] && plan.stages[at].inputs.iter().any(|port| !written[port.stage]);
        let is_unfit = |(at, stage): &(usize, &Stage)| {
            stage.late && stage.step().is_some() && (!stage.is_stateless || is_mixed(*at))
        };
        let has_share = |stage: &&Stage| stage.limits.iter().any(|limit| matches!(limit, Limit::Share { .. }));
        let is_sorted = |source: &&PlannedSource| {
            // A comment may stand between the two words.
            let sorts = |sql: &str| has_words(sql, "order") && has_words(sql, "by");
            source.lookup.is_none() && source.query.as_ref().is_some_and(|query| sorts(&query.sql))
        };
        Some(if let Some((_, stage)) = plan.stages.iter().enumerate().find(is_unfit) {
            format!("{} relates the rejects of a target to other rows", stage.name)
        } else if plan.depends_on_batch_ends() && self.heeds_order() {
            "several of its steps take turns at one sequence".into()
        } else if !plan.circles.is_empty() {
            "its tables refer to each other in a circle".into()
        } else if let Some(stage) = plan.stages.iter().find(has_share) {
            format!("the abort_percent of {} is judged row by row, in the order of its rows", stage.name)
        } else {
            format!(
                "{} has an ORDER BY, and parts would not keep that order",
                self.sources.iter().find(is_sorted)?.name
            )
        })
    }

    /// Whether a step or an update may give other values if the rows come in another order.
    fn heeds_order(&self) -> bool {
        let plan = &self.plan;
        let heeds = |stage: &Stage| stage.draws_numbers() || stage.target().is_some_and(Target::changes_rows);
        plan.reading_order.iter().any(|turn| plan.holds_at(*turn)) || plan.stages.iter().any(heeds)
    }

    /// Parts read a table by its key, and one pass reads it as it is stored. Only a primary key gives the parts'
    /// rows one order, and tells a table from a view.
    fn warn_of_order(&mut self) {
        let heeds_order = self.heeds_order();
        for source in self.sources.iter().filter(|source| source.lookup.is_none()) {
            let Some(query) = &source.query else { continue };
            let Ok(ranges) = &query.ranges else { continue };
            let has_primary_key = !ranges.tie_breakers.is_empty();
            let ties = heeds_order.then_some(match has_primary_key {
                true => "one process reads it as it is stored, and so may take other rows as the first or the last",
                false => "among equal values the database decides which is first or last",
            });
            let may_be_view = query.table.is_some() && !has_primary_key;
            let view = may_be_view.then_some("if it is a view, its own ORDER BY has no effect");
            let effects = Vec::from_iter(ties.into_iter().chain(view)).join("; ");
            if !effects.is_empty() {
                let warning = format!("the parts read {} in the order of {}; {effects}", source.name, ranges.key);
                self.plan.warnings.push(warning);
            }
        }
    }

    /// Under `--split` each part is a run, which sees what the runs before it have committed.
    fn warn_of_earlier_parts(&mut self) {
        for source in &self.sources {
            let Some(query) = source.query.as_ref().filter(|it| !it.is_of_one_table) else { continue };
            if self.plan.connections.contains(&query.connection) && self.plan.is_target_named_in(&query.sql) {
                let warning = format!("{} names a target, so it may see the rows of other parts", source.name);
                self.plan.warnings.push(warning);
            }
        }
    }

    /// A table that is written, and another that is written and holds its parents.
    fn related_targets(&self) -> Option<(&TableName, &TableName)> {
        let tables = || self.plan.tables().map(|(_, target)| &target.table);
        let parent_of = |child: &Table| tables().find(|parent| child.parents.contains(&parent.name));
        tables().find_map(|child| Some((&child.name, &parent_of(child)?.name)))
    }

    fn reads_a_target(&self, source: &PlannedSource) -> bool {
        let mut tables = self.plan.tables().map(|(_, target)| target);
        source.query.as_ref().is_some_and(|query| {
            tables.any(|it| {
                self.plan.connections[it.connection] == query.connection && query.table.as_ref() == Some(&it.table.name)
            })
        })
    }

    fn warn_of_partial_files(&mut self) {
        let Some(split) = self.mapping.parallel.split.filter(|_| matches!(self.invocation.purpose, Purpose::Start))
        else {
            return;
        };
        let replaced = self.plan.targets().filter_map(|(_, target)| match &target.destination {
            Destination::File(file) if file.is_replaced() => Some(file.path.file_name()?.display()),
            _ => None,
        });
        let warnings: Vec<_> =
            replaced.map(|name| format!("{name} holds only part {split}; give each part a file of its own")).collect();
        self.plan.warnings.extend(warnings);
    }
}

/// Whether the words of the phrase follow each other in the SQL. A subquery or a comment counts too, which costs only speed.
pub(crate) fn has_words(sql: &str, phrase: &str) -> bool {
    let spaced = |text: &str| {
        let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        format!(" {} ", Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ").to_lowercase())
    };
    spaced(sql).contains(&spaced(phrase))
}
