//! Connection URLs. No message here repeats any of the URL: a badly escaped password can end up in any part of it.

use std::collections::HashMap;
use std::fmt;

use rowkeep_core::{Result, bail};

use crate::url::{ESCAPING, decode, host_and_port, known_parameter};

const PARAMETERS: &[&str] =
    &["user", "password", "socket", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "local-infile", "tinyint1"];

#[derive(Clone, Copy, PartialEq)]
pub enum TlsMode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

#[derive(Clone)]
pub struct Url {
    /// As typed, without passwords.
    shown: String,
    parameters: HashMap<&'static str, String>,
    pub host: String,
    pub port: u16,
    pub database: String,
    pub tls: TlsMode,
    pub may_load_local: bool,
    pub tinyint1_is_boolean: bool,
}

impl Url {
    /// `text` is what follows the scheme's colon.
    pub fn parse(scheme: &str, text: &str) -> Result<Url> {
        let Some(text) = text.strip_prefix("//") else { bail!("write it as {scheme}://USER@HOST:PORT/DATABASE") };
        let (place, query) = text.split_once('?').unwrap_or((text, ""));
        let (authority, database) = place.split_once('/').unwrap_or((place, ""));
        let (credentials, server) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        if database.contains('@') {
            bail!("there is an @ after the host; {ESCAPING}");
        }
        let (host, port) = host_and_port(server);
        let Ok(port) = (if port.is_empty() { Ok(3306) } else { port.parse() }) else {
            bail!("the port is not a number up to 65535; {ESCAPING}")
        };
        if database.is_empty() {
            bail!("it names no database; write it as {scheme}://USER@HOST:PORT/DATABASE");
        }
        let mut parameters = HashMap::from([("user", decode(user)?), ("password", decode(password)?)]);
        let mut shown = format!("{scheme}://{user}{}{server}/{database}", if user.is_empty() { "" } else { "@" });
        let mut separator = '?';
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let Some((key, value)) = pair.split_once('=') else { bail!("a parameter has no value; {ESCAPING}") };
            let key = known_parameter(&decode(key)?.replace('_', "-"), PARAMETERS.iter().copied())?;
            if key != "password" {
                shown.extend([std::mem::replace(&mut separator, '&')].into_iter().chain(pair.chars()));
            }
            parameters.insert(key, decode(value)?);
        }
        parameters.retain(|_, value| !value.is_empty());
        let word = |key| parameters.get(key).map(|word| word.to_ascii_lowercase().replace('-', "_"));
        Ok(Url {
            shown,
            host: if host.is_empty() { "localhost".into() } else { decode(host)? },
            port,
            database: decode(database)?,
            tls: match word("ssl-mode").as_deref() {
                Some("disabled") => TlsMode::Disabled,
                None | Some("required") if parameters.contains_key("ssl-ca") => TlsMode::VerifyCa,
                None | Some("preferred") => TlsMode::Preferred,
                Some("required") => TlsMode::Required,
                Some("verify_ca") => TlsMode::VerifyCa,
                Some("verify_identity") => TlsMode::VerifyIdentity,
                _ => bail!("ssl-mode is not one of disabled, preferred, required, verify_ca and verify_identity"),
            },
            may_load_local: match word("local-infile").as_deref() {
                None | Some("1" | "on" | "true") => true,
                Some("0" | "off" | "false") => false,
                _ => bail!("local-infile is neither on nor off"),
            },
            tinyint1_is_boolean: match word("tinyint1").as_deref() {
                None | Some("boolean") => true,
                Some("integer") => false,
                _ => bail!("tinyint1 is neither boolean nor integer"),
            },
            parameters,
        })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.parameters.get(key).map(String::as_str)
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.shown)
    }
}
