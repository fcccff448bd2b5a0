//! Hides passwords in text that rowkeep didn't word itself: what commands printed, and lines quoted from job files.

use std::sync::LazyLock;

use regex::Regex;
use rowkeep_store::Run;

static SPELLINGS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let in_url = r"(://[^\s:/]*:)\S*(@)";
    let as_setting = r#"((?i-u:password|passwd|pwd|secret|token)[A-Za-z0-9_]*["']?[ \t]*[=:][ \t]*)(?:\{[^}\n]*\}|"[^"\n]*"|'[^'\n]*'|\S+)()"#;
    let as_flag = r#"(-(?i-u:password|passwd|pwd|secret|token) +)(?:"[^"\n]*"|'[^'\n]*'|\S+)()"#;
    let in_oracle_login = r#"((?:^|[\s"'=])[A-Za-z0-9_$]+/)[^\s/@]+(@)"#;
    [in_url, as_setting, as_flag, in_oracle_login].map(|pattern| Regex::new(pattern).expect("the pattern is sound"))
});

pub fn without_passwords(text: &str) -> String {
    SPELLINGS.iter().fold(text.into(), |text, spelling| spelling.replace_all(&text, "${1}***${2}").into())
}

/// A refusal without the lines that it quotes from a job file, which stand behind a gutter such as `12 |`.
pub fn refusal(message: &str) -> String {
    let is_quoted =
        |line: &&str| line.trim_start_matches(|letter: char| letter == ' ' || letter.is_ascii_digit()).starts_with('|');
    without_passwords(&message.lines().filter(|line| !is_quoted(line)).collect::<Vec<_>>().join("\n"))
}

pub fn masked(mut run: Run) -> Run {
    let of_tasks = run.tasks.iter_mut().filter_map(|task| Some(&mut task.error.as_mut()?.message));
    for text in of_tasks.chain(&mut run.error).chain(&mut run.details.warnings).chain([&mut run.title]) {
        *text = without_passwords(text);
    }
    run
}
