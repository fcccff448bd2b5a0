//! Opens a connection, with libpq's defaults.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rowkeep_core::{Context, Error, Result, bail};
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors::failure;
use super::link::Reply;
use super::url::parse_port;
use super::{Url, password_file, tls};

const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// The parameters that the driver reads by itself, with our defaults.
const PASSED_ON: [(&str, Option<&str>); 8] = [
    ("application_name", Some("rowkeep")),
    ("keepalives", None),
    ("keepalives_idle", Some("60")),
    ("keepalives_interval", Some("10")),
    ("channel_binding", None),
    ("hostaddr", None),
    ("options", None),
    ("target_session_attrs", None),
];

/// A client, with the TLS that its connection was made with.
pub type Connected = (Client, Option<MakeRustlsConnect>);

/// Tries each of the URL's hosts in turn.
pub async fn connect(url: &Url) -> Result<Connected> {
    let user = match url.get("user") {
        Some(user) => user,
        None => whoami::username().context(|| "cannot tell who is connecting; name a user in the URL")?,
    };
    let database = url.get("dbname").unwrap_or_else(|| user.clone());
    let hosts = url.get("host").or_else(|| url.get("hostaddr")).unwrap_or_default();
    let ports = url.get("port").unwrap_or_default();
    let mut outcome = Err(Error::new("the URL names no host"));
    for (host, port) in hosts.split(',').zip(ports.split(',').cycle()) {
        let Some(port) = parse_port(port) else { bail!("PGPORT is '{port}', which is not a port number") };
        let host = if host.is_empty() { local_host(port) } else { host };
        let login = Login { url, host, port, database: &database, user: &user };
        let doing = || format!("cannot connect to database {database} on {host}:{port} as {user}");
        outcome = login.open().await.context(doing);
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

fn local_host(port: u16) -> &'static str {
    let has_socket = |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
    SOCKET_FOLDERS.into_iter().find(has_socket).unwrap_or("localhost")
}

struct Login<'a> {
    url: &'a Url,
    host: &'a str,
    port: u16,
    database: &'a str,
    user: &'a str,
}

impl Login<'_> {
    async fn open(&self) -> Result<Connected> {
        let mut config = self.config()?;
        let password = self.password();
        if let Ok(Some(password)) = &password {
            config.password(password);
        }
        let tls::Plan { first, fallback, connector } = tls::plan(self.url, self.host.starts_with('/'))?;
        let attempts = async {
            match (handshake(config.ssl_mode(first), &connector).await, fallback) {
                (Err(error), Some(mode)) if may_be_about_tls(&error) => {
                    // If the second way is barred too, the first has the more telling reason.
                    let again = handshake(config.ssl_mode(mode), &connector).await;
                    again.map_err(|second| if may_be_about_tls(&second) { error } else { second })
                }
                (outcome, _) => outcome,
            }
        };
        let timeout = self.timeout()?;
        let Ok(outcome) = tokio::time::timeout(timeout, attempts).await else {
            return Err(Error::transient(format!("no answer within {} s", timeout.as_secs())));
        };
        outcome.map_err(|error| match (failure(error), password) {
            (error, Ok(None)) if error.to_string().ends_with("password missing") => {
                Error::new("the server asks for a password; give it in PGPASSWORD, in ~/.pgpass or in the URL")
            }
            (error, Err(ignored)) if !error.is_transient() => Error::new(format!("{error}; {ignored}")),
            (error, _) => error,
        })
    }

    fn config(&self) -> Result<Config> {
        let setting = |(key, default): (&str, Option<&str>)| {
            let value = self.url.get(key).or(default.map(String::from))?;
            Some(format!("{key}='{}' ", value.replace('\\', "\\\\").replace('\'', "\\'")))
        };
        let mut config: Config =
            String::from_iter(PASSED_ON.into_iter().filter_map(setting)).parse().map_err(failure)?;
        config.host(self.host).port(self.port).dbname(self.database).user(self.user);
        Ok(config)
    }

    fn timeout(&self) -> Result<Duration> {
        match self.url.get("connect_timeout").map(|seconds| seconds.parse::<i64>()) {
            None => Ok(CONNECT_TIMEOUT),
            Some(Ok(..=0)) => Ok(Duration::MAX),
            Some(Ok(seconds)) => Ok(Duration::from_secs(seconds.unsigned_abs())),
            Some(Err(_)) => bail!("connect_timeout is not a whole number of seconds"),
        }
    }

    fn password(&self) -> Result<Option<String>> {
        if let Some(password) = self.url.get("password") {
            return Ok(Some(password));
        }
        let path = self.url.get("passfile").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".pgpass")));
        let Some(path) = path else { return Ok(None) };
        let host = if SOCKET_FOLDERS.contains(&self.host) { "localhost" } else { self.host };
        password_file::look_up(&path, [host, &self.port.to_string(), self.database, self.user])
            .context(|| format!("the password file {} was ignored", path.display()))
    }
}

/// Whether the handshake failed, or the server's rules bar this kind of connection.
fn may_be_about_tls(error: &tokio_postgres::Error) -> bool {
    error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) || error.to_string().contains("TLS")
}

/// The spawned task ends with the connection, whose loss the client's next request reports.
async fn handshake(config: &Config, connector: &Option<MakeRustlsConnect>) -> Reply<Connected> {
    match connector {
        Some(connector) if config.get_ssl_mode() != SslMode::Disable => {
            let (client, connection) = config.connect(connector.clone()).await?;
            tokio::spawn(connection);
            Ok((client, Some(connector.clone())))
        }
        _ => {
            let (client, connection) = config.connect(NoTls).await?;
            tokio::spawn(connection);
            Ok((client, None))
        }
    }
}
