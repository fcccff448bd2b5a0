//! Who may ask: the Host and Origin headers, the token, and the key that shows a form to be ours.

use std::net::{IpAddr, SocketAddr};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};
use rowkeep_core::{Result, bail};
use subtle::ConstantTimeEq;

use crate::TOKEN_VARIABLE;
use crate::exchange::{Answer, Failure, Request};

const SHORTEST_TOKEN: usize = 16;

pub struct Guard {
    is_loopback: bool,
    token: Option<String>,
    /// Every form has it, and no other site can read it.
    pub form_key: String,
}

impl Guard {
    pub fn new(addresses: &[SocketAddr], token: Option<String>) -> Result<Guard> {
        let public = addresses.iter().map(SocketAddr::ip).find(|ip| !ip.to_canonical().is_loopback());
        if let (Some(ip), None) = (public, &token) {
            bail!("others can reach {ip}, so it needs a token: set {TOKEN_VARIABLE}, or listen on 127.0.0.1");
        }
        if token.as_ref().is_some_and(|token| token.len() < SHORTEST_TOKEN) {
            bail!("a token needs at least {SHORTEST_TOKEN} characters; `openssl rand -hex 16` makes one");
        }
        Ok(Guard { is_loopback: public.is_none(), token, form_key: rowkeep_store::random_id() })
    }

    pub fn admit(&self, headers: &HeaderMap) -> Answer<()> {
        let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = header("host").unwrap_or_default();
        // Another site can point a name of its own at 127.0.0.1.
        if self.is_loopback && !names_loopback(host) {
            return Err(Failure::new(
                StatusCode::FORBIDDEN,
                "this monitor answers only to localhost and loopback addresses",
            ));
        }
        let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, own)| own.eq_ignore_ascii_case(host));
        if !header("origin").is_none_or(is_own) {
            return Err(Failure::new(StatusCode::FORBIDDEN, "requests from other sites are refused"));
        }
        match &self.token {
            Some(token) if !is_same(token, &header("authorization").and_then(credential).unwrap_or_default()) => {
                Err(Failure::new(StatusCode::UNAUTHORIZED, "give the monitor's token as the password, with any name"))
            }
            _ => Ok(()),
        }
    }

    pub fn admit_form(&self, request: &Request) -> Answer<()> {
        if is_same(&self.form_key, request.text("key").unwrap_or_default()) {
            return Ok(());
        }
        Err(Failure::new(
            StatusCode::FORBIDDEN,
            "that form is not from this monitor, or from before its restart; reload it",
        ))
    }
}

fn is_same(secret: &str, given: &str) -> bool {
    secret.as_bytes().ct_eq(given.as_bytes()).into()
}

fn names_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
    })
}

fn credential(authorization: &str) -> Option<String> {
    let (scheme, given) = authorization.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(given.into()),
        "basic" => Some(String::from_utf8(BASE64_STANDARD.decode(given).ok()?).ok()?.split_once(':')?.1.into()),
        _ => None,
    }
}
