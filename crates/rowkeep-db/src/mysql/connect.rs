//! Opens a connection, with the meanings that MySQL's own client gives to `ssl-mode`.

use std::path::PathBuf;
use std::time::Duration;

use mysql::consts::CapabilityFlags;
use mysql::{ClientIdentity, Conn, DriverError, OptsBuilder, SslOpts};
use rowkeep_core::{Context, Error, Result, bail};

use super::errors::failure;
use super::url::{TlsMode, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const KEEPALIVE_MILLISECONDS: u32 = 60_000;

pub fn open(url: &Url) -> Result<Conn> {
    let options = OptsBuilder::new()
        .ip_or_hostname(Some(&url.host))
        .tcp_port(url.port)
        .socket(url.get("socket"))
        // Else the library leaves a loopback address, and its TLS, for a socket that the server names.
        .prefer_socket(false)
        .user(url.get("user").map(String::from).or_else(|| whoami::username().ok()))
        .pass(url.get("password").map(String::from).or_else(|| std::env::var("MYSQL_PWD").ok()))
        .db_name(Some(&url.database))
        .tcp_connect_timeout(Some(CONNECT_TIMEOUT))
        .tcp_keepalive_time_ms(Some(KEEPALIVE_MILLISECONDS))
        // An update that changes nothing has still found its row.
        .additional_capabilities(CapabilityFlags::CLIENT_FOUND_ROWS);
    let opened = tls(url).and_then(|tls| {
        let opened = match Conn::new(options.clone().ssl_opts(tls)) {
            Err(error) if url.tls == TlsMode::Preferred && is_about_tls(&error) => Conn::new(options),
            opened => opened,
        };
        opened.map_err(|error| match is_about_tls(&error) {
            true => Error::new(format!("TLS failed: {}", failure(error))),
            false => failure(error),
        })
    });
    opened.context(|| format!("cannot connect to {url}"))
}

fn tls(url: &Url) -> Result<Option<SslOpts>> {
    if url.tls == TlsMode::Disabled || url.get("socket").is_some() {
        return Ok(None);
    }
    let file = |key| {
        let readable = |path| std::fs::File::open(path).map(|_| PathBuf::from(path));
        url.get(key).map(readable).transpose().context(|| format!("cannot read the file of {key}"))
    };
    let authority = file("ssl-ca")?;
    if url.tls == TlsMode::VerifyCa && authority.is_none() {
        bail!("ssl-mode=verify_ca needs the authority's certificate in ssl-ca");
    }
    let identity = match (file("ssl-cert")?, file("ssl-key")?) {
        (Some(certificate), Some(key)) => Some(ClientIdentity::new(certificate, key)),
        (None, None) => None,
        _ => bail!("ssl-cert and ssl-key go together"),
    };
    // The library uses the process's provider, which another connection may have installed already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far lighter to build than aws-lc")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let options = SslOpts::default()
        .with_root_cert_path(authority)
        .with_client_identity(identity)
        .with_danger_accept_invalid_certs(matches!(url.tls, TlsMode::Preferred | TlsMode::Required))
        .with_danger_skip_domain_validation(url.tls == TlsMode::VerifyCa);
    Ok(Some(options))
}

fn is_about_tls(error: &mysql::Error) -> bool {
    match error {
        mysql::Error::TlsError(_) | mysql::Error::DriverError(DriverError::TlsNotSupported) => true,
        other => super::errors::io_cause(other)
            .and_then(|cause| cause.get_ref())
            .is_some_and(|cause| cause.is::<rustls::Error>()),
    }
}
