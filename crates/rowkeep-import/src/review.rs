//! Looks through a converted job for the parameters that nothing declares, and for passwords.

use std::collections::BTreeMap;

use crate::text::is_word_part;
use crate::yaml::{Map, Yaml};

/// How the names begin that a parameter file gives to a session.
const SESSION_PARAMETERS: [&str; 6] = ["$param", "$inputfile", "$outputfile", "$lookupfile", "$badfile", "$$"];

/// Adds the names that are used and not `declared` to `missing`, by their lower case.
pub fn undeclared(body: &Map, declared: &[&str], missing: &mut BTreeMap<String, String>) {
    // A declared name may be followed by more of a file's name.
    let is_declared = |name: &str| {
        let mut ends = name.match_indices('_').map(|(end, _)| end).chain([name.len()]);
        name.starts_with("$$") && ends.any(|end| declared.iter().any(|own| own.eq_ignore_ascii_case(&name[2..end])))
    };
    body.visit(&mut Vec::new(), &mut |path, value| {
        let mut names = match value {
            Yaml::Expression(text) if text.contains('$') => rowkeep_expr::names_in(text),
            Yaml::Text(text) => names_in_text(text),
            _ => Vec::new(),
        };
        names.extend(path.last().filter(|key| key.starts_with('$')));
        for name in names.into_iter().filter(|name| !name.contains('.') && !name.starts_with("$$$")) {
            if SESSION_PARAMETERS.iter().any(|start| name.to_lowercase().starts_with(start)) && !is_declared(name) {
                missing.entry(name.to_lowercase()).or_insert_with(|| name.into());
            }
        }
    });
}

fn names_in_text(text: &str) -> Vec<&str> {
    let starts = text.match_indices('$').map(|(at, _)| at).filter(|at| !text[..*at].ends_with('$'));
    let name = |start: usize| {
        let word = text[start..].trim_start_matches('$');
        let end = text.len() - word.trim_start_matches(is_word_part).len();
        word.starts_with(char::is_alphabetic).then(|| &text[start..end])
    };
    starts.filter_map(name).collect()
}

/// The places that seem to hold one.
pub fn passwords(job: &Map) -> Vec<String> {
    let mut places = Vec::new();
    job.visit(&mut Vec::new(), &mut |path, value| {
        let (Yaml::Text(text) | Yaml::Expression(text)) = value else { return };
        let is_secret_default = matches!(path, [.., name, "default"] if ["passw", "pwd", "secret"].iter().any(|it| name.to_lowercase().contains(it)));
        let is_command = path.last().is_some_and(|key| key.contains("command"));
        if is_secret_default || has_password(&text.to_lowercase(), is_command) {
            places.push(path.join("."));
        }
    });
    places.dedup();
    places
}

fn has_password(text: &str, is_command: bool) -> bool {
    let is_literal =
        |value: &str| value.trim_start_matches([' ', '\'', '"']).starts_with(|first: char| !"$%?:".contains(first));
    let follows = |mark: &str| text.match_indices(mark).any(|(at, _)| is_literal(&text[at + mark.len()..]));
    // As in `user/password@host` and `//user:password@host`.
    let is_login = |word: &str| {
        word.split_once('@').is_some_and(|(login, _)| {
            login
                .rsplit("://")
                .next()
                .and_then(|it| it.split_once(['/', ':']))
                .is_some_and(|(_, it)| is_literal(it) && !it.contains('/'))
        })
    };
    let logs_in =
        ["pmcmd", "pmrep", "sqlcmd", "bcp ", "isql", "sshpass", "mysql"].iter().any(|program| text.contains(program));
    ["password=", "passwd=", "pwd=", "identified by "].into_iter().any(follows)
        || is_command
            && (text.split_whitespace().any(is_login)
                || follows("-password ")
                || logs_in && (follows(" -p ") || follows(" -x ")))
}
