//! What the URLs of database servers have in common. No message repeats any of a URL.

use percent_encoding::percent_decode_str;
use rowkeep_core::{Error, Result, bail, names};

pub const ESCAPING: &str = "in a password, write @ / ? & % as %40 %2F %3F %26 %25";

pub fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|inside| inside.split_once(']')) {
        Some((ipv6, rest)) => (ipv6, rest.strip_prefix(':').unwrap_or(rest)),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

pub fn known_parameter(key: &str, known: impl Iterator<Item = &'static str> + Clone) -> Result<&'static str> {
    known.clone().find(|name| *name == key).ok_or_else(|| {
        let all = known.clone().collect::<Vec<_>>().join(", ");
        let guess = names::suggestion(key, known);
        Error::new(format!("it has a parameter that is not one of {all}{guess}"))
    })
}

pub fn decode(text: &str) -> Result<String> {
    match percent_decode_str(text).decode_utf8() {
        Ok(decoded) if !decoded.contains('\0') => Ok(decoded.into_owned()),
        _ => bail!("a %-escape in it is not UTF-8 text; {ESCAPING}"),
    }
}
