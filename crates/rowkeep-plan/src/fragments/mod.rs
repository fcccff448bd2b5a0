//! Cuts a plan into fragments, which run one after another, each in several parts, with exchanges between them.
//!
//! A source, and a step that holds rows, gives its rows in a *turn*. Each part gets one stretch of a turn's rows, and
//! the stretches follow each other in the order of the parts. So a row's turn, its part and its place in that part tell
//! its position among all rows, and every step can be given its rows in the order that one process would give them.

mod course;
mod transform;
mod writers;

use std::collections::BTreeMap;

use rowkeep_core::SqlDialect;
use rowkeep_core::fit::Policy;
use rowkeep_core::schema::Definition;
use serde::{Deserialize, Serialize};

use crate::splitting::has_words;
use crate::steps::holding::HoldingStep;
use crate::{OperatorPlan, Plan, SourceQuery, Stage};
pub use course::Course;
pub use writers::{Key, Writers};

/// A join's right input goes to every part if its sources have no more rows than this.
const MOST_BROADCAST_ROWS: u64 = 500_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    /// Each stands after those that send to it.
    pub fragments: Vec<Fragment>,
    /// By the stage of each step that holds rows.
    pub exchanges: BTreeMap<usize, Exchange>,
    /// Those of the tables, whose rows the fragments only send on.
    pub writers: Writers,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Fragment {
    /// The stages whose turns it runs. All but the first are joins that need no exchange for their left rows.
    pub turns: Vec<usize>,
    /// It only pairs the rows of its join, and the next fragment takes the results through the later steps.
    pub is_relay: bool,
}

/// How the rows for a step are shared among the parts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exchange {
    /// By ranges of its keys, which come from a sample.
    Ranges,
    /// The first part gets them all.
    One,
    /// Each part gets those of the sender with its own number.
    Same,
    /// By the hashes of a join's keys.
    Hash,
    /// Each part gets all of a join's right rows, and has its own left rows.
    Broadcast,
}

/// Rows that pass from fragment to fragment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stream {
    Input {
        stage: usize,
        input: usize,
    },
    /// The results of a relay.
    Paired,
    Tables,
}

impl Plan {
    pub fn holds_at(&self, stage: usize) -> bool {
        self.stages[stage].step().is_some_and(|step| step.holds)
    }

    /// Whether rejects can end the run.
    pub fn has_limits(&self) -> bool {
        let has_own =
            |stage: &Stage| !stage.limits.is_empty() || stage.policy == Policy::Stop || stage.link.otherwise_stop;
        !self.limits.is_empty() || self.stages.iter().any(has_own)
    }

    /// Whether what becomes of a row, or its place among the results, depends on rows that another part may read.
    pub fn relates_parts(&self) -> bool {
        self.has_limits() || self.reading_order.len() > 1 || self.stages.iter().any(Stage::draws_numbers)
    }

    /// Whether a query may see what the targets do, once that is committed. All rows must then be read first.
    /// `definitions` has the tables of the database with the targets, and `written` is its dialect.
    pub fn may_read_own_writes(&self, definitions: &[Definition], written: SqlDialect) -> bool {
        let changes_others = self.targets_among(definitions).any(Definition::may_change_other_tables);
        let has_pre_sql = self.targets().any(|(stage, _)| self.stages[stage].once.pre_sql.is_some());
        // A view or a function can read anything, and two connections can lead to one database.
        let may_see_target =
            |query: &SourceQuery| changes_others || !query.is_of_one_table || self.is_target_named_in(&query.sql);
        let mut queries = self.inputs.iter().filter_map(|input| input.query());
        queries.any(|query| has_pre_sql || written == query.dialect && may_see_target(query))
    }

    /// The definitions of the tables that it writes.
    pub fn targets_among<'a>(&self, definitions: &'a [Definition]) -> impl Iterator<Item = &'a Definition> {
        definitions.iter().filter(|it| self.tables().any(|(_, target)| target.table.name == it.name))
    }

    pub(crate) fn is_target_named_in(&self, sql: &str) -> bool {
        self.tables().any(|(_, target)| has_words(sql, &target.table.name.name))
    }

    /// How many turns come before the first of these whose rows reach the stage.
    pub fn first_turn_to(&self, stage: usize, turns: impl Iterator<Item = usize>) -> Option<usize> {
        let mut reaching = turns.filter(|turn| self.course(*turn).stages().any(|own| own == stage));
        reaching.next().and_then(|turn| self.reading_order.iter().position(|own| *own == turn))
    }

    /// The turns whose rows reach this input of a stage.
    fn turns_into(&self, stage: usize, input: usize) -> Vec<usize> {
        let port = self.stages[stage].inputs[input];
        self.reading_order.iter().copied().filter(|turn| self.course(*turn).gives(port)).collect()
    }

    fn holding_step(&self, stage: usize) -> Option<&HoldingStep> {
        if let Some(OperatorPlan::Holding(step)) = &self.stages[stage].operator { Some(step) } else { None }
    }
}

impl Layout {
    /// `rows_of` tells how many rows a source has.
    pub fn new(plan: &Plan, writers: Writers, rows_of: &dyn Fn(usize) -> u64) -> Layout {
        let mut layout = Layout { fragments: Vec::new(), exchanges: BTreeMap::new(), writers };
        // A sequence must see the turns in their order, which a broadcast may change.
        let is_shared = |at: usize| plan.stages[at].draws_numbers() && plan.turns_into(at, 0).len() > 1;
        let may_broadcast = !(0..plan.stages.len()).any(is_shared);
        for &turn in &plan.reading_order {
            let own = Fragment { turns: vec![turn], is_relay: false };
            if !plan.holds_at(turn) {
                layout.fragments.push(own);
                continue;
            }
            let host = layout.host_of(plan, turn, rows_of).filter(|_| may_broadcast);
            let exchange = match plan.holding_step(turn) {
                _ if host.is_some() => Exchange::Broadcast,
                Some(step) => step.exchange(),
                // The step only makes its rows wait.
                None if plan.turns_into(turn, 0).len() == 1 => Exchange::Same,
                None => Exchange::One,
            };
            layout.exchanges.insert(turn, exchange);
            match host {
                Some(host) => layout.fragments[host].turns.push(turn),
                None if exchange == Exchange::Hash => {
                    layout.fragments.extend([Fragment { is_relay: true, ..own.clone() }, own])
                }
                None => layout.fragments.push(own),
            }
        }
        // The right rows of a broadcast may be read after its left rows in one process, but here they must be there first.
        let right_turns = layout.broadcast_turns(plan);
        layout.fragments.sort_by_key(|fragment| !right_turns.contains(&fragment.turns[0]));
        layout
    }

    fn broadcast_turns(&self, plan: &Plan) -> Vec<usize> {
        let joins = self.exchanges.iter().filter(|(_, exchange)| **exchange == Exchange::Broadcast);
        joins.flat_map(|(join, _)| plan.turns_into(*join, 1)).collect()
    }

    /// The fragment with all of a join's left rows, if the join can run in it.
    fn host_of(&self, plan: &Plan, join: usize, rows_of: &dyn Fn(usize) -> u64) -> Option<usize> {
        let HoldingStep::Join { sides, .. } = plan.holding_step(join)? else { return None };
        let [left] = plan.turns_into(join, 0)[..] else { return None };
        let right = plan.turns_into(join, 1);
        let host = self.fragment_of(left)?;
        let hosted = &self.fragments[host].turns;
        let is_plain_source = |turn: &usize| {
            plan.stages[*turn].is_source()
                && self.fragment_of(*turn).is_some_and(|at| at != host && self.fragments[at].turns.len() == 1)
        };
        let grows = |turn: &usize| plan.course(*turn).stages().any(|at| at != join && plan.stages[at].facts.multiplies);
        let is_small = right.iter().all(is_plain_source)
            && !right.iter().any(grows)
            && right.iter().map(|turn| rows_of(*turn)).sum::<u64>() <= MOST_BROADCAST_ROWS;
        // What a part sends to one place, or writes into one file, must all be of one turn.
        let own = plan.course(join).ends(plan);
        let is_apart = hosted.iter().flat_map(|turn| plan.course(*turn).ends(plan)).all(|end| !own.contains(&end));
        let is_free = !self.broadcast_turns(plan).contains(&hosted[0]);
        (is_small && is_apart && is_free && !sides[1].keeps_unmatched).then_some(host)
    }

    /// The fragment that takes the turn's rows through their steps.
    pub fn fragment_of(&self, turn: usize) -> Option<usize> {
        self.fragments.iter().position(|fragment| !fragment.is_relay && fragment.turns.contains(&turn))
    }

    /// Each fragment that sends rows in the stream, with their turn, in the order of the turns.
    pub fn senders(&self, plan: &Plan, stream: Stream) -> Vec<(usize, usize)> {
        let turns = match stream {
            Stream::Input { stage, input } => plan.turns_into(stage, input),
            Stream::Paired => Vec::new(),
            Stream::Tables => Vec::from_iter(
                plan.reading_order.iter().copied().filter(|turn| plan.course(*turn).reaches_tables(plan)),
            ),
        };
        turns.into_iter().filter_map(|turn| Some((self.fragment_of(turn)?, turn))).collect()
    }

    /// The streams that a fragment reads, each with a fragment that sends it, in the order of their rows. The
    /// fragment after the last stands for the writers.
    pub fn inflows(&self, plan: &Plan, fragment: usize) -> Vec<(Stream, usize)> {
        let of_stream = |stream| self.senders(plan, stream).into_iter().map(move |(from, _)| (stream, from));
        let Some(Fragment { turns, is_relay }) = self.fragments.get(fragment) else {
            return of_stream(Stream::Tables).collect();
        };
        let mut inflows = Vec::new();
        for (&stage, exchange) in turns.iter().filter_map(|turn| self.exchanges.get_key_value(turn)) {
            let inputs = match exchange {
                Exchange::Hash if !is_relay => {
                    inflows.push((Stream::Paired, fragment - 1));
                    continue;
                }
                Exchange::Broadcast => 1..2,
                _ => 0..plan.stages[stage].inputs.len(),
            };
            inflows.extend(inputs.flat_map(|input| of_stream(Stream::Input { stage, input })));
        }
        inflows
    }

    /// The streams that a fragment writes.
    pub fn outflows(&self, plan: &Plan, fragment: usize) -> Vec<Stream> {
        let all = (0..=self.fragments.len()).flat_map(|reader| self.inflows(plan, reader));
        all.filter(|(_, from)| *from == fragment).map(|(stream, _)| stream).collect()
    }

    /// The stages that a fragment's rows reach, but for those of the writers.
    pub fn stages(&self, plan: &Plan, fragment: usize) -> Vec<bool> {
        let mut reached = vec![false; plan.stages.len()];
        let Some(Fragment { turns, is_relay }) = self.fragments.get(fragment) else { return reached };
        for &turn in turns {
            reached[turn] = true;
            let course = plan.course(turn);
            course.stages().filter(|_| !is_relay).for_each(|stage| reached[stage] = true);
        }
        reached.iter_mut().zip(plan.written_stages()).for_each(|(reached, is_written)| *reached &= !is_written);
        reached
    }

    /// A word about each step or table that gets all of its rows in one part.
    pub fn notes(&self, plan: &Plan) -> Vec<String> {
        let alone = self.exchanges.iter().filter(|(_, exchange)| **exchange == Exchange::One);
        let gets_totals =
            |stage| matches!(plan.holding_step(stage), Some(HoldingStep::Aggregate { adds_up: true, .. }));
        let steps = alone.filter(|(stage, _)| !gets_totals(**stage)).map(|(stage, _)| &plan.stages[*stage]);
        let of_steps =
            steps.map(|stage| format!("{} runs in one part, since it needs all of its rows together", stage.name));
        let of_tables = match &self.writers {
            Writers::One(why) => Some(format!("one part writes all rows of the tables, since {why}")),
            _ => None,
        };
        of_steps.chain(of_tables).collect()
    }
}
