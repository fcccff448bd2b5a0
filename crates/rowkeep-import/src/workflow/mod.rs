//! Converts workflows and worklets.

mod schedule;
mod session;
mod tasks;

use std::collections::HashSet;

use rowkeep_core::{Context, Result, bail};

use crate::estate::Object;
use crate::job::{Importer, JobSection};
use crate::text;
use crate::types::{Habits, declaration};
use crate::xml::{Element, Layers};
use crate::yaml::{Map, Yaml, expression};

const DEEPEST: usize = 16;

/// A workflow or a worklet on its way into the job.
struct Scope<'s, 'a> {
    importer: &'s mut Importer<'a>,
    owner: Object<'a>,
    part: JobSection,
    depth: usize,
}

impl<'a> Importer<'a> {
    /// Gives its name in the job.
    pub fn workflow(&mut self, owner: Object<'a>, wanted: String, depth: usize) -> String {
        if let Some(known) = self.workflows.iter().find(|part| std::ptr::eq(part.original, owner.element)) {
            return known.name.clone();
        }
        let is_taken = |name: &String| self.workflows.iter().any(|part| part.name.eq_ignore_ascii_case(name));
        let name = [wanted.clone()]
            .into_iter()
            .chain((2..).map(|number| format!("{wanted}_{number}")))
            .find(|it| !is_taken(it));
        let name = name.unwrap_or_default();
        let at = self.workflows.len();
        // Its place is taken first, so that it stands before its worklets and can't be entered twice.
        self.workflows.push(JobSection::new(&name, owner.element));
        let mut scope = Scope { importer: self, owner, part: JobSection::new(&name, owner.element), depth };
        let body = scope.body();
        let mut part = scope.part;
        part.settle(body);
        self.workflows[at] = part;
        name
    }
}

impl<'a> Scope<'_, 'a> {
    fn body(&mut self) -> Result<Map> {
        if self.depth > DEEPEST {
            bail!("worklets may nest {DEEPEST} deep");
        }
        let own = self.owner.element;
        let settings = Layers(vec![own]);
        let mut body = Map { comment: own.get("DESCRIPTION").into(), ..Map::default() };
        body.offer("params_file", text::path("", settings.get("Parameter Filename")));
        if own.is("ISENABLED", "NO") {
            self.note("PowerCenter had it disabled; here it can be started".into());
        }
        match self.scheduler().map_or(Ok(None), schedule::cron) {
            Ok(Some(cron)) if !own.is("ISENABLED", "NO") => {
                body.put("schedule", Yaml::Row(Map::of("cron", cron)));
                self.note("its schedule is in UTC; give it the `time_zone` of the PowerCenter server".into());
            }
            Ok(_) => {}
            Err(why) => self.note(format!("its schedule is left out: {why}")),
        }
        let is_concurrent = ["unique", "same"]
            .iter()
            .any(|kind| settings.is_on(&format!("Allow concurrent run with {kind} run instance name")));
        body.put_if(is_concurrent, "concurrent", true);
        body.put_if(own.is("SUSPEND_ON_ERROR", "YES"), "suspend_on_error", true);
        let mail =
            [own.get("SUSPENSION_EMAIL"), settings.get("Suspension Email")].into_iter().find(|it| !it.is_empty());
        if let Some(name) = mail.filter(|_| own.is("SUSPEND_ON_ERROR", "YES")) {
            let mail = self.email(&Layers(vec![self.definition("TASK", name, false)?.element]));
            body.offer("suspension_email", mail.unwrap_or_default());
        }
        let mut variables = Map::default();
        for variable in own.all("WORKFLOWVARIABLE").filter(|it| it.name().starts_with("$$")) {
            let mut spec =
                declaration(variable, Habits { high_precision: false, date_format: "" }).context(|| variable.name())?;
            spec.put_if(variable.is("ISPERSISTENT", "YES"), "persistent", true);
            variables.put(variable.name().trim_start_matches('$'), Yaml::Row(spec));
        }
        body.offer("variables", variables);
        Ok(body.with("tasks", self.tasks()))
    }

    fn scheduler(&self) -> Option<&'a Element> {
        let own = self.owner.element;
        let estate = self.importer.estate;
        let shared =
            || estate.find("SCHEDULER", own.get("SCHEDULERNAME"), self.owner.folder, "").ok().map(|it| it.element);
        own.first("SCHEDULER").or_else(shared)
    }

    /// A task, a session or a worklet: its own, or else the folder's.
    fn definition(&self, tag: &'a str, name: &str, is_reusable: bool) -> Result<Object<'a>> {
        match self.owner.element.named(tag, name).filter(|_| !is_reusable) {
            Some(element) => Ok(Object { element, ..self.owner }),
            None => self.importer.estate.find(tag, name, self.owner.folder, ""),
        }
    }

    fn note(&mut self, note: String) {
        self.part.findings.notes.insert(note);
    }

    /// The tasks that can be reached from the start, each after those that lead to it.
    fn in_order(&self) -> Vec<&'a Element> {
        let own = self.owner.element;
        let mut order: Vec<&Element> = own.all("TASKINSTANCE").filter(|task| task.is("TASKTYPE", "Start")).collect();
        let mut seen: HashSet<&str> = order.iter().map(|task| task.name()).collect();
        let mut next = 0;
        while let Some(from) = order.get(next).map(|task| task.name()) {
            let links = own.all("WORKFLOWLINK").filter(|link| link.get("FROMTASK") == from);
            let later = links
                .filter_map(|link| own.named("TASKINSTANCE", link.get("TOTASK")))
                .filter(|task| seen.insert(task.name()));
            order.extend(later.collect::<Vec<_>>());
            next += 1;
        }
        order
    }

    fn tasks(&mut self) -> Map {
        let own = self.owner.element;
        let reached = self.in_order();
        let mut tasks = Map::default();
        let is_reached = |task: &Element| reached.iter().any(|it| std::ptr::eq(*it, task));
        let start = reached.first().map_or("", |start| start.name());
        let links_to =
            |task: &'a Element| own.all("WORKFLOWLINK").filter(move |link| link.get("TOTASK") == task.name());
        // The start is a task only where a link from it makes a difference.
        let needs_start = own.all("TASKINSTANCE").any(|task| {
            let is_any = task.is("TREAT_INPUTLINK_AS_AND", "NO") && links_to(task).count() > 1;
            links_to(task)
                .any(|link| link.get("FROMTASK") == start && (is_any || !link.get("CONDITION").trim().is_empty()))
        });
        for instance in reached.iter().copied().chain(own.all("TASKINSTANCE").filter(|task| !is_reached(task))) {
            let name = instance.name();
            let mut task = Map { comment: instance.get("DESCRIPTION").into(), ..Map::default() };
            if name == start {
                tasks.put_if(needs_start, name, Yaml::Row(Map::of("decision", expression("TRUE"))));
                continue;
            }
            let links: Vec<_> =
                links_to(instance).filter(|link| needs_start || link.get("FROMTASK") != start).collect();
            task.offer("after", after(&links));
            task.put_if(links.len() > 1 && instance.is("TREAT_INPUTLINK_AS_AND", "NO"), "when", "any");
            let is_never_started = !is_reached(instance) && links.is_empty();
            match self.task(instance) {
                _ if is_never_started => {
                    self.note(format!("{name} never runs, since no link leads to it"));
                    task = task
                        .with("after", Yaml::Row(Map::of(start, expression("FALSE"))))
                        .with("decision", expression("TRUE"));
                    tasks.put_if(tasks.get(start).is_none(), start, Yaml::Row(Map::of("decision", expression("TRUE"))));
                }
                Ok(work) => task.entries.extend(work.entries),
                Err(why) => {
                    self.part.problems.push(format!("{name}: {why}"));
                    task.put("unsupported", why.to_string());
                }
            }
            task.put_if(instance.is("ISENABLED", "NO"), "disabled", true);
            task.put_if(!instance.is("FAIL_PARENT_IF_INSTANCE_FAILS", "YES"), "fail_parent", false);
            task.put_if(instance.is("FAIL_PARENT_IF_INSTANCE_DID_NOT_RUN", "YES"), "fail_parent_if_skipped", true);
            tasks.put(name, task);
        }
        tasks
    }
}

/// A link without a condition is followed even after a failure.
fn after(links: &[&Element]) -> Yaml {
    let means_success = |link: &&Element| {
        let bare: String = link.get("CONDITION").split_whitespace().collect();
        bare.eq_ignore_ascii_case(&format!("${}.Status=SUCCEEDED", link.get("FROMTASK")))
    };
    match links {
        [link] if means_success(link) => link.get("FROMTASK").into(),
        _ if links.iter().all(means_success) => {
            links.iter().map(|link| link.get("FROMTASK")).collect::<Vec<_>>().into()
        }
        _ => {
            let mut conditions = Map::default();
            for link in links {
                let is_empty = text::is_blank(link.get("CONDITION"));
                conditions
                    .put(link.get("FROMTASK"), expression(if is_empty { "always" } else { link.get("CONDITION") }));
            }
            Yaml::Row(conditions)
        }
    }
}
