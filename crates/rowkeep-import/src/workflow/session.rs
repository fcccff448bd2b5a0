//! A session as a task: its mapping, and what happens around it.

use rowkeep_core::Result;

use super::Scope;
use super::tasks::{as_written, assignments, pairs, stops_at_failure};
use crate::estate::Object;
use crate::mapping::Session;
use crate::text;
use crate::xml::{Element, Layers};
use crate::yaml::Map;

/// Each component's type, and its key.
const COMPONENTS: [(&str, &str); 8] = [
    ("Pre-session variable assignment", "assign_before"),
    ("Pre-session command", "pre_command"),
    ("Post-session success command", "on_success_command"),
    ("Post-session failure command", "on_failure_command"),
    ("Post-session success variable assignment", "assign_on_success"),
    ("Post-session failure variable assignment", "assign_on_failure"),
    ("Success Email", "on_success_email"),
    ("Failure Email", "on_failure_email"),
];

impl<'a> Scope<'_, 'a> {
    pub fn session(&mut self, instance: &'a Element, own: Object<'a>) -> Result<Map> {
        let session = Session::new(self.importer.estate, own.folder, Some(instance), own.element);
        let mapping = self.importer.session_mapping(own, &session, instance.name())?;
        self.part.sessions.push((instance.name().into(), mapping.clone()));
        let mut task = Map::of("session", mapping);
        task.offer("params_file", text::path("", session.settings.get("Parameter Filename")));
        let mut commands = Vec::new();
        for (kind, key) in COMPONENTS {
            let mut components = session.own.0.iter().flat_map(|layer| layer.all("SESSIONCOMPONENT"));
            let Some(component) = components.find(|component| component.is("TYPE", kind)) else { continue };
            if key.starts_with("assign") {
                task.offer(key, assignments(pairs(component).into_iter().map(as_written)));
                continue;
            }
            let shared = || self.definition("TASK", component.get("REFOBJECTNAME"), true).map(|it| it.element);
            let definition = component.first("TASK").map_or_else(shared, Ok)?;
            let settings = Layers(vec![component, definition]);
            if key.ends_with("email") {
                task.offer(key, self.email(&settings).unwrap_or_default());
            } else {
                let goes_on =
                    key == "pre_command" && session.settings.is("On Pre-session command task error", "Continue");
                commands.push((key, self.commands(definition), goes_on || !stops_at_failure(&settings)));
            }
        }
        commands.retain(|(_, list, _)| !list.is_empty());
        let all_go_on = commands.iter().all(|(.., goes_on)| *goes_on);
        for (key, list, goes_on) in &commands {
            let tolerant =
                |command: &String| if *goes_on && !all_go_on { format!("{command}\ntrue") } else { command.clone() };
            task.put(key, list.iter().map(tolerant).collect::<Vec<_>>());
        }
        task.put_if(all_go_on && !commands.is_empty(), "keep_going", true);
        Ok(task)
    }
}
