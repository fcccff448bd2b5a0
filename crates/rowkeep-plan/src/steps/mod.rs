//! Plans steps: a file for each family, each giving an operator and the columns that come out of it.

mod expressions;
mod holding;
mod lookup;
mod lookup_condition;
mod shaping;
mod sql;

use rowkeep_job::StepSpec;
use rowkeep_steps::{Holder, Operator};

use crate::graph::Node;
use crate::planner::{Planned, Planner};
use crate::schema::{Checked, Schema, mistake};
use crate::{StageKind, Step};

impl Planner<'_> {
    /// `received` is the first input, unless the step makes it another.
    pub fn step(&mut self, node: &Node, spec: &StepSpec, inputs: &[Schema], received: &mut Schema) -> Checked<Planned> {
        let kind = match spec.kinds()[..] {
            [kind] => kind,
            [] if spec.select.is_some() => "select",
            [] => {
                return Err(vec![
                    node.place.key_problem(format_args!("a step needs one of {}, select", StepSpec::KINDS.join(", "))),
                ]);
            }
            [first, second, ..] => {
                return Err(vec![
                    node.place.at(second).key_problem(format_args!(
                        "this step has `{first}` already; make `{second}` a step of its own"
                    )),
                ]);
            }
        };
        let (is_right, wanted) = match kind {
            "join" => (inputs.len() == 2, "two stages: [left, right]"),
            "union" => (!inputs.is_empty(), "a list of stages"),
            "lookup" => (inputs.len() <= 1, "one stage, or none"),
            _ => (inputs.len() == 1, "one stage"),
        };
        if !is_right {
            return mistake(&node.place.at("from"), format_args!("`from` of {kind} takes {wanted}"));
        }
        for (key, owner, is_given) in [
            ("variables", "expression", !spec.variables.is_empty()),
            ("forward_rejected", "update_strategy", spec.forward_rejected.is_some()),
        ] {
            if is_given && kind != owner {
                return Err(vec![node.place.at(key).key_problem(format_args!("`{key}` belongs beside `{owner}`"))]);
            }
        }

        let place = &node.place.at(kind);
        let input = &received.clone();
        let mut planned = match spec {
            StepSpec { expression: Some(columns), .. } => self.compute(columns, &spec.variables, input, &node.place),
            StepSpec { filter: Some(condition), .. } => self.filter(condition, input, place),
            StepSpec { router: Some(groups), .. } => self.router(groups, input, place),
            StepSpec { update_strategy: Some(text), .. } => {
                self.update_strategy(text, spec.forward_rejected.unwrap_or(true), input, place)
            }
            StepSpec { transaction_control: Some(text), .. } => self.transaction_control(text, input, place),
            StepSpec { lookup: Some(lookup), .. } => self.lookup(node.name, lookup, inputs.first(), place),
            StepSpec { sequence: Some(sequence), .. } => self.sequence(node.name, sequence, input, place),
            StepSpec { normalize: Some(normalize), .. } => self.normalize(node.name, normalize, input, place),
            StepSpec { aggregate: Some(aggregate), .. } => self.aggregate(aggregate, input, place),
            StepSpec { sort: Some(sort), .. } => self.sort(sort, input, place),
            StepSpec { rank: Some(rank), .. } => self.rank(rank, input, place),
            StepSpec { join: Some(join), .. } => self.join(join, &spec.from, inputs, place),
            StepSpec { sql: Some(sql), .. } => self.sql(sql, input, place),
            _ if kind == "select" => {
                Ok(Planned { kind: StageKind::Step(Step::default()), operator: None, output: input.clone() })
            }
            _ => self
                .union(&spec.from, inputs, &node.place.at("from"))
                .inspect(|planned| *received = planned.output.clone()),
        }?;
        if let StageKind::Step(step) = &mut planned.kind {
            (step.kind, step.relates_rows) = (kind, step.relates_rows || self.relates_rows);
        }
        Ok(planned)
    }
}

impl Planned {
    fn passing(step: impl rowkeep_steps::Step + 'static, output: Schema) -> Planned {
        Planned { kind: StageKind::Step(Step::default()), operator: Some(Operator::Passing(Box::new(step))), output }
    }

    fn holding(holder: impl Holder + 'static, traits: Step, output: Schema) -> Planned {
        Planned {
            kind: StageKind::Step(Step { holds: true, ..traits }),
            operator: Some(Operator::Holding(Box::new(holder))),
            output,
        }
    }

    fn with(self, traits: Step) -> Planned {
        Planned { kind: StageKind::Step(traits), ..self }
    }
}
