//! Hides passwords in text that rowkeep didn't word itself: what commands printed, and lines quoted from job files.

use std::sync::LazyLock;

use regex::Regex;

static SPELLINGS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let in_url = r"(://[^\s:/]*:)\S*(@)";
    let as_setting = r#"((?i-u:password|passwd|pwd|secret|token)[A-Za-z0-9_]*["']?[ \t]*[=:][ \t]*)(?:\{[^}\n]*\}|"[^"\n]*"|'[^'\n]*'|\S+)()"#;
    [in_url, as_setting].map(|pattern| Regex::new(pattern).expect("the pattern is sound"))
});

pub fn without_passwords(text: &str) -> String {
    SPELLINGS.iter().fold(text.into(), |text, spelling| spelling.replace_all(&text, "${1}***${2}").into())
}
