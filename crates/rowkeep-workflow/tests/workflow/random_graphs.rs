//! Random workflows with failures, halts and crashes. Only what was saved outlives a crash.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{Timestamp, ToSpan};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rowkeep_job::{After, Job, Join, TaskSpec};
use rowkeep_store::{Phase, TaskState, TaskStatus};
use rowkeep_workflow::{Action, Ending, Event, Given, Scheduler, TaskOutcome};

use crate::simulation::{graph, job};

struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 = xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes());
        self.0 as usize % sides
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.roll(choices.len())]
    }
}

fn random_workflow(dice: &mut Dice, depth: usize) -> String {
    let tasks = (0..2 + dice.roll(7)).map(|at| {
        let controls = [
            "fail-me",
            "fail-parent",
            "stop-parent",
            "abort-parent",
            "fail-workflow",
            "stop-workflow",
            "abort-workflow",
        ];
        let work = match dice.roll(14) {
            _ if at == 1 => "raise: e".into(),
            0 | 1 if depth < 2 => format!("worklet: w{}", depth + 1),
            2 => "wait_for: e".into(),
            3 => "timer: 5s".into(),
            4 => "assign: { N: $$N + 1 }".into(),
            5 => format!("control: {}", dice.pick(&controls)),
            6 => "wait_for_file: x, delete: true".into(),
            _ => "command: x".to_string(),
        };
        let links: Vec<String> = (0..at)
            .filter_map(|from| match dice.roll(2 * at + 3) {
                0 | 1 => Some(format!("t{from}")),
                2 => Some(format!("{{ t{from}: always }}")),
                3 => Some(format!("{{ t{from}: $t{from}.Status = FAILED }}")),
                _ => None,
            })
            .collect();
        let options = [
            "when: any",
            "disabled: true",
            "fail_parent: false",
            "fail_parent_if_skipped: true",
            "retries: 2",
            "timeout: 3s",
            "on_success_command: x",
            "on_failure_email: { to: a@b.c }",
            "on_success_email: { to: a@b.c }",
        ];
        let options = &options[..if work.starts_with("control") { 4 } else { options.len() }];
        let options: String =
            options.iter().filter(|_| dice.roll(7) == 0).map(|option| format!(", {option}")).collect();
        format!("t{at}: {{ {work}, after: [{}]{options} }}", links.join(", "))
    });
    let tasks = tasks.collect::<Vec<_>>().join(", ");
    let suspends = dice.roll(4) == 0;
    let parallel = 1 + dice.roll(4);
    format!(
        "w{depth}: {{ suspend_on_error: {suspends}, parallel: {parallel}, variables: {{ N: {{ default: 0 }} }}, tasks: {{ {tasks} }} }}"
    )
}

fn spec<'a>(job: &'a Job, path: &str) -> &'a TaskSpec {
    &job.workflows[path.matches('.').count()].tasks[path.rsplit('.').next().unwrap()]
}

/// Judges a task's links from what was saved, without the scheduler's verdicts.
fn is_allowed(job: &Job, saved: &[TaskState], at: usize) -> bool {
    let path = &saved[at].name;
    let own = spec(job, &saved[at].name);
    let status = |name: &str| {
        let sibling = format!("{}{name}", &path[..path.rfind('.').map_or(0, |dot| dot + 1)]);
        saved.iter().find(|state| state.name == sibling).unwrap().status
    };
    let mut links = own.after.iter().map(|link| match link {
        After::Succeeded(name) => status(name) == TaskStatus::Succeeded,
        After::Conditions(link) => match link.first().map(|(name, condition)| (status(name), &*condition.0)).unwrap() {
            (status, "always") => {
                ![TaskStatus::NotStarted, TaskStatus::Running, TaskStatus::Suspended].contains(&status)
            }
            (status, _) => status == TaskStatus::Failed,
        },
    });
    !own.disabled
        && if own.when == Join::Any && !own.after.is_empty() { links.any(|it| it) } else { links.all(|it| it) }
}

fn simulate(seed: u64) {
    let dice = &mut Dice(seed);
    let text = format!("{{ {} }}", (0..3).map(|depth| random_workflow(dice, depth)).collect::<Vec<_>>().join(", "));
    let job = job(&text);
    let graph = graph(&job);
    let given = Given::default();
    let mut now = Timestamp::UNIX_EPOCH;
    let mut saved = vec![TaskState::default(); graph.paths().count()];
    let mut done: BTreeSet<(usize, Phase)> = BTreeSet::new();
    for life in 0..6 {
        let mut scheduler = Scheduler::start(&graph, &given, saved.clone(), now);
        let mut working = BTreeMap::new();
        let mut just_done = None;
        let mut suspensions = 0;
        let mut begun = BTreeSet::new();
        for step in 0.. {
            assert!(step < 10_000, "it never ends: {text}");
            let (changed, actions) = scheduler.take();
            changed.into_iter().for_each(|at| saved[at] = scheduler.states()[at].clone());
            assert_eq!(saved, scheduler.states(), "a change would not be saved: {text}");
            done.extend(just_done.take());
            for action in actions {
                match action {
                    Action::Start(at, phase) => {
                        assert!(working.insert(at, phase).is_none(), "{at} runs beside itself: {text}");
                        assert!(!done.contains(&(at, phase)), "{at} runs twice: {text}");
                        let is_first = begun.insert(at) && phase == Phase::Work;
                        assert!(!is_first || is_allowed(&job, &saved, at), "{at} runs too soon: {text}");
                    }
                    Action::Interrupt(at, _) => assert!(working.contains_key(&at), "{at} has no work: {text}"),
                    Action::Suspend(_) => suspensions += 1,
                    _ => {}
                }
            }
            if scheduler.is_done() {
                assert!(working.is_empty() && suspensions <= 1, "{text}");
                assert!(saved.iter().all(|state| state.status != TaskStatus::Running), "{text}");
                break;
            }
            let next_time = scheduler.next_time();
            assert!(!working.is_empty() || next_time.is_some(), "it waits for nothing: {text}");
            now += 1.millisecond();
            let event = match dice.roll(40) {
                0 if life < 5 => break,
                1 => Event::Halt([Ending::Stop, Ending::Abort][dice.roll(2)]),
                roll if working.is_empty() || roll < 8 => {
                    now = next_time.unwrap_or(now).max(now);
                    Event::Tick
                }
                roll => {
                    let at = *working.keys().nth(dice.roll(working.len())).unwrap();
                    let phase = working.remove(&at).unwrap();
                    let fails = roll < 16;
                    just_done = (!fails && phase <= Phase::SuccessMail).then_some((at, phase));
                    Event::Ended(
                        at,
                        if fails { TaskOutcome::failure("it failed") } else { TaskOutcome::default() }.into(),
                    )
                }
            };
            scheduler.handle(event, now);
        }
        if saved[0].status == TaskStatus::Succeeded {
            let fails = |state: &&TaskState| state.status == TaskStatus::Failed && !state.name.contains('.');
            assert!(
                saved.iter().filter(fails).all(|state| spec(&job, &state.name).fail_parent == Some(false)),
                "{text}"
            );
            return;
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn no_task_runs_twice_or_too_soon_and_every_run_ends(seed: u64) {
        simulate(seed);
    }
}
