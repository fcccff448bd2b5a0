//! `~/.pgpass`: lines of `host:port:database:user:password`.

use std::fs;
use std::path::Path;

use rowkeep_core::{Result, bail};

/// The password on the first line that matches the host, port, database and user. `Err` says why a file that
/// exists was ignored.
pub fn look_up(path: &Path, wanted: [&str; 4]) -> Result<Option<String>> {
    let Ok(metadata) = fs::metadata(path) else { return Ok(None) };
    if is_shared(&metadata) {
        bail!("others have access to it, which chmod 600 mends");
    }
    Ok(String::from_utf8_lossy(&fs::read(path)?).lines().find_map(|line| password_in(line, wanted)))
}

#[cfg(unix)]
fn is_shared(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o077 != 0
}

#[cfg(not(unix))]
fn is_shared(_: &fs::Metadata) -> bool {
    false
}

fn password_in(mut line: &str, wanted: [&str; 4]) -> Option<String> {
    for wanted in wanted {
        let (field, rest) = take_field(line);
        if field != wanted && !line.starts_with("*:") {
            return None;
        }
        line = rest?;
    }
    Some(take_field(line).0)
}

/// The text up to a colon without its backslashes, and what follows the colon.
fn take_field(line: &str) -> (String, Option<&str>) {
    let mut field = String::new();
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match letter {
            ':' => return (field, Some(letters.as_str())),
            '\\' => field.push(letters.next().unwrap_or('\\')),
            _ => field.push(letter),
        }
    }
    (field, None)
}
