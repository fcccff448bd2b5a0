//! What each kind of task does.

use rowkeep_core::{Result, bail};

use super::Scope;
use crate::text;
use crate::xml::{Element, Layers};
use crate::yaml::{Map, Yaml, expression};

/// The `VALUEPAIR`s in their order.
pub fn pairs(owner: &Element) -> Vec<&Element> {
    let mut pairs: Vec<_> = owner.all("VALUEPAIR").collect();
    pairs.sort_by_key(|pair| pair.number("EXECORDER"));
    pairs
}

pub fn assignments<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Map {
    let mut assigned = Map::default();
    pairs
        .into_iter()
        .for_each(|(name, value)| assigned.offer(name.strip_prefix("$$").unwrap_or(name), expression(value)));
    assigned
}

pub fn as_written(pair: &Element) -> (&str, &str) {
    (pair.name(), pair.get("VALUE"))
}

pub fn stops_at_failure(settings: &Layers) -> bool {
    settings.is_on("Fail task if any command fails") || settings.is_on("Run If Previous Completed")
}

impl<'a> Scope<'_, 'a> {
    pub fn task(&mut self, instance: &'a Element) -> Result<Map> {
        let kind = instance.get("TASKTYPE");
        let name = instance.get("TASKNAME");
        let is_reusable = instance.is("REUSABLE", "YES");
        match kind {
            "Session" => return self.session(instance, self.definition("SESSION", name, is_reusable)?),
            "Worklet" => return self.worklet(instance, is_reusable),
            _ => {}
        }
        let own = self.definition("TASK", name, is_reusable)?.element;
        let settings = Layers(vec![instance, own]);
        let event = || {
            ["User Defined Event", "Event Name"].map(|name| settings.get(name)).into_iter().find(|it| !it.is_empty())
        };
        Ok(match kind.to_lowercase().replace(['-', ' '], "").as_str() {
            "command" => {
                let commands = self.commands(own);
                let keeps_going = !stops_at_failure(&settings);
                let mut task = Map::of("command", if commands.is_empty() { vec!["true".into()] } else { commands });
                task.put_if(keeps_going, "keep_going", true);
                task
            }
            "email" => match self.email(&settings) {
                Some(email) => Map::of("email", email),
                None => bail!("it has no recipient"),
            },
            "assignment" => self.assignment(own)?,
            "decision" => Map::of(
                "decision",
                expression(Some(settings.get("Decision Name")).filter(|it| !it.is_empty()).unwrap_or("TRUE")),
            ),
            "control" => {
                let option =
                    settings.get("Control Option").to_lowercase().replace("top-level ", "").replace("top level ", "");
                Map::of("control", option.replace(' ', "-"))
            }
            "timer" => Map::of("timer", timer(own.first("TIMER").unwrap_or(own))?),
            "eventraise" => Map::of("raise", event().unwrap_or_default()),
            "eventwait" => match settings.get("Filewatch name") {
                "" => Map::of("wait_for", event().unwrap_or_default()),
                path => {
                    let mut task = Map::of("wait_for_file", text::path("", path));
                    task.put_if(settings.is_on("Delete Filewatch File"), "delete", true);
                    task
                }
            },
            _ => bail!("a task of the kind {kind} is not supported"),
        })
    }

    fn assignment(&self, own: &Element) -> Result<Map> {
        let assigned = assignments(pairs(own).into_iter().map(as_written));
        let is_repeated = |(at, (name, _)): (usize, &(String, Yaml))| {
            assigned.entries[..at].iter().any(|(earlier, _)| earlier == name)
        };
        if assigned.entries.iter().enumerate().any(is_repeated) {
            bail!("it sets a variable twice; make two tasks of it");
        }
        Ok(Map::of("assign", assigned))
    }

    pub fn commands(&mut self, task: &Element) -> Vec<String> {
        let commands: Vec<String> = pairs(task)
            .iter()
            .map(|pair| pair.get("VALUE").trim().into())
            .filter(|it: &String| !it.is_empty())
            .collect();
        if commands
            .iter()
            .any(|command| command.contains(":\\") || command.contains(".bat") || command.contains("Dir\\"))
        {
            self.note(format!("the commands of {} seem to be for Windows, and are run by /bin/sh", task.name()));
        }
        commands
    }

    /// `None` without a recipient.
    pub fn email(&self, settings: &Layers) -> Option<Map> {
        let mut email = Map::of("to", Some(settings.get("Email User Name")).filter(|to| !to.is_empty())?);
        email.offer("subject", settings.get("Email Subject"));
        let mut pieces = settings.get("Email Text").split("%a<");
        let start = pieces.next().unwrap_or_default().to_string();
        let attached = |piece: &str| {
            piece.split_once('>').map_or(piece.into(), |(path, rest)| format!("{}>{rest}", text::path("", path)))
        };
        email.offer("text", pieces.fold(start, |text, piece| text + "%a<" + &attached(piece)));
        Some(email)
    }

    fn worklet(&mut self, instance: &'a Element, is_reusable: bool) -> Result<Map> {
        let worklet = self.definition("WORKLET", instance.get("TASKNAME"), is_reusable)?;
        let name = self.importer.workflow(worklet, worklet.element.name().into(), self.depth + 1);
        self.part.worklets.push((instance.name().into(), name.clone()));
        let (after, before): (Vec<_>, Vec<_>) =
            pairs(instance).into_iter().partition(|pair| pair.is("REVERSEASSIGNMENT", "YES"));
        let is_ours = |name: &str| self.owner.element.named("WORKFLOWVARIABLE", name).is_some();
        let outward = |(name, value): (&'a str, &'a str)| {
            if is_ours(value) && !is_ours(name) { (value, name) } else { (name, value) }
        };
        let mut task = Map::of("worklet", name);
        let after = assignments(after.into_iter().map(as_written).map(outward));
        task.offer("assign_before", assignments(before.into_iter().map(as_written)));
        task.offer("assign_on_success", after.clone());
        task.offer("assign_on_failure", after);
        Ok(task)
    }
}

fn timer(timer: &Element) -> Result<Yaml> {
    let kind = timer.get("TIMERTYPE").to_uppercase();
    if let Some(period) = timer.within("RECURRING").filter(|_| !kind.contains("ABSOLUTE")) {
        let parts = [("DAYS", "d"), ("HOURS", "h"), ("MINUTES", "m"), ("SECONDS", "s")]
            .into_iter()
            .filter(|(name, _)| period.number(name) > 0);
        let length =
            parts.map(|(name, unit)| format!("{}{unit}", period.number(name))).reduce(|all, part| all + " " + &part);
        let length = length.unwrap_or("0s".into());
        return Ok(match () {
            _ if kind.contains("TOP") => Yaml::Row(Map::of("after", length).with("since", "workflow")),
            _ if kind.contains("PARENT") => Yaml::Row(Map::of("after", length).with("since", "parent")),
            _ => length.into(),
        });
    }
    let options = timer.within("STARTOPTIONS").unwrap_or(timer);
    match [timer, options].map(|it| it.get("VARIABLE")).into_iter().find(|it| !it.is_empty()) {
        Some(variable) => Ok(Yaml::Row(Map::of("at", variable))),
        None if options.get("STARTDATE").is_empty() => bail!("its timer has no time that is understood"),
        None => Ok(Yaml::Row(Map::of(
            "at",
            text::iso_date(&format!("{} {}", options.get("STARTDATE"), options.get("STARTTIME")))?,
        ))),
    }
}
