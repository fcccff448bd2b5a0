//! The open connection. It puts off ending a savepoint or a COPY until the next request, so that a batch costs
//! as few round trips as possible.

use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::SinkExt;
use rowkeep_core::{Error, Result, Value};
use tokio::runtime::Runtime;
use tokio_postgres::error::DbError;
use tokio_postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, CopyInSink, NoTls, Row, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors::{failure, is_row_error, is_survivable};
use super::logged;
use super::{Url, connect, encode, pooler};
use crate::cancel::Interrupt;

/// The server's error shows only when a COPY ends, so one that spans batches ends after this much.
const BYTES_PER_STREAM: usize = 32 << 20;

/// How many statements may be on their way at once.
pub const PIPELINE_DEPTH: usize = 128;

const CANCEL_TIMEOUT: Duration = Duration::from_secs(5);

pub type Reply<T> = Result<T, tokio_postgres::Error>;
type Sink = Pin<Box<CopyInSink<Bytes>>>;

pub struct Postgres {
    /// Its one transaction serves all queries.
    pub(super) is_in_snapshot: bool,
    /// Some foreign keys of the open transaction are put off.
    pub(super) has_deferred: bool,
    pub(super) may_add_readers: bool,
    url: Url,
    unfinished: Unfinished,
    pooling: Pooling,
    client: Client,
    tls: Option<MakeRustlsConnect>,
    /// Moves bytes only while a method waits on it.
    runtime: Runtime,
}

/// See [`pooler`].
#[derive(Clone, Copy, PartialEq)]
enum Pooling {
    Direct,
    /// No real transaction is open.
    Holding,
    InTransaction,
    /// A commit has failed, and the pooler has taken the server connection back.
    Released,
}

#[derive(Default)]
enum Unfinished {
    #[default]
    Nothing,
    SavepointToKeep,
    SavepointToUndo,
    Stream(Stream),
}

/// A binary COPY that spans batches.
struct Stream {
    sql: String,
    sink: Sink,
    bytes: usize,
}

impl Postgres {
    pub fn connect(url: &Url) -> Result<Postgres> {
        let runtime = new_runtime()?;
        let (client, tls) = runtime.block_on(connect::connect(url))?;
        let is_pooled = runtime.block_on(pooler::hold_if_pooled(&client)).map_err(failure)?;
        let pooling = if is_pooled { Pooling::Holding } else { Pooling::Direct };
        Ok(Postgres {
            is_in_snapshot: false,
            has_deferred: false,
            may_add_readers: false,
            url: url.clone(),
            unfinished: Unfinished::Nothing,
            pooling,
            client,
            tls,
            runtime,
        })
    }

    /// A pooler may keep a reader waiting for the very server connection that this one holds.
    pub fn url_for_readers(&self) -> Option<Url> {
        (self.may_add_readers && self.pooling == Pooling::Direct).then(|| self.url.clone())
    }

    /// The statements begin with BEGIN.
    pub fn open_transaction(&mut self, statements: &str) -> Result<()> {
        if self.pooling != Pooling::Holding {
            return self.run(async |client| client.batch_execute(logged(statements)).await);
        }
        self.pooling = Pooling::InTransaction;
        self.run(async |client| client.batch_execute(logged(&format!("COMMIT; {statements}"))).await)
    }

    /// `verb` is COMMIT or ROLLBACK.
    pub fn end_transaction(&mut self, verb: &str) -> Result<()> {
        self.settle()?;
        if self.pooling == Pooling::Direct {
            return self.run(async |client| client.batch_execute(logged(verb)).await);
        }
        // In one request, the pooler never sees the server connection free.
        let ended = self.runtime.block_on(self.client.batch_execute(logged(&format!("{verb}; {}", pooler::HOLD))));
        self.pooling = if ended.is_ok() { Pooling::Holding } else { Pooling::Released };
        ended.map_err(failure)
    }

    pub fn cancel_request(&self) -> Interrupt {
        let token = self.client.cancel_token();
        let tls = self.tls.clone();
        Arc::new(move || {
            let request = async {
                match &tls {
                    Some(tls) => token.cancel_query(tls.clone()).await,
                    None => token.cancel_query(NoTls).await,
                }
            };
            // A request that fails is repeated for as long as it matters.
            if let Ok(runtime) = new_runtime() {
                let _ = runtime.block_on(async { tokio::time::timeout(CANCEL_TIMEOUT, request).await });
            }
        })
    }

    fn settle(&mut self) -> Result<()> {
        if self.pooling == Pooling::Released {
            return Err(Error::transient("the connection pooler has taken the server connection back"));
        }
        let settled = self.runtime.block_on(async {
            match mem::take(&mut self.unfinished) {
                Unfinished::Nothing => Ok(()),
                Unfinished::SavepointToKeep => self.client.batch_execute(logged("RELEASE rowkeep")).await,
                Unfinished::SavepointToUndo => {
                    self.client.batch_execute(logged("ROLLBACK TO rowkeep; RELEASE rowkeep")).await
                }
                Unfinished::Stream(mut stream) => {
                    stream.sink.feed(encode::BINARY_TRAILER.into()).await?;
                    stream.sink.close().await
                }
            }
        });
        settled.map_err(failure)
    }

    /// Does work in which any error fails the run.
    pub fn run<T>(&mut self, work: impl AsyncFnOnce(&Client) -> Reply<T>) -> Result<T> {
        self.settle()?;
        let done = self.runtime.block_on(work(&self.client)).map_err(failure);
        // Outside a real transaction, each request commits or fails on its own.
        let ended = if self.pooling == Pooling::Holding { self.end_transaction("COMMIT") } else { Ok(()) };
        done.and_then(|done| ended.map(|()| done))
    }

    pub fn prepare(&mut self, sql: &str) -> Result<Statement> {
        self.run(async |client| client.prepare(logged(sql)).await)
    }

    /// Does work inside the transaction during which the server spells every name with its schema.
    pub fn without_search_path<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.run(async |client| client.batch_execute(logged("SAVEPOINT rowkeep; SET LOCAL search_path = ''")).await)?;
        let done = work(self)?;
        self.unfinished = Unfinished::SavepointToUndo;
        Ok(done)
    }

    /// Does work under a savepoint, and undoes it if a row is refused.
    pub fn guarded<T>(&mut self, work: impl AsyncFnOnce(&Client) -> Reply<T>) -> Result<Result<T, Box<DbError>>> {
        self.under_savepoint(is_row_error, work)
    }

    /// Asks something that the load can do without, and keeps nothing of the work.
    pub fn enquire<T>(&mut self, work: impl AsyncFnOnce(&Client) -> Reply<T>) -> Result<Result<T, Box<DbError>>> {
        let answer = self.under_savepoint(is_survivable, work)?;
        self.unfinished = Unfinished::SavepointToUndo;
        Ok(answer)
    }

    fn under_savepoint<T>(
        &mut self,
        is_expected: fn(&DbError) -> bool,
        work: impl AsyncFnOnce(&Client) -> Reply<T>,
    ) -> Result<Result<T, Box<DbError>>> {
        let savepoint = match self.unfinished {
            Unfinished::SavepointToKeep => "RELEASE rowkeep; SAVEPOINT rowkeep",
            Unfinished::SavepointToUndo => "ROLLBACK TO rowkeep",
            Unfinished::Nothing | Unfinished::Stream(_) => self.settle().map(|()| "SAVEPOINT rowkeep")?,
        };
        // A request is sent when it is first polled, so both travel together, in this order.
        let both = futures_util::future::join(self.client.batch_execute(logged(savepoint)), work(&self.client));
        let (opened, done) = self.runtime.block_on(both);
        opened.map_err(failure)?;
        self.unfinished = if done.is_ok() { Unfinished::SavepointToKeep } else { Unfinished::SavepointToUndo };
        match done {
            Ok(done) => Ok(Ok(done)),
            Err(error) => match error.as_db_error().filter(|error| is_expected(error)) {
                Some(objection) => Ok(Err(Box::new(objection.clone()))),
                None => Err(failure(error)),
            },
        }
    }

    /// Learns whether work would be refused, and keeps nothing of it.
    pub fn probe<T>(&mut self, work: impl AsyncFnOnce(&Client) -> Reply<T>) -> Result<Option<Box<DbError>>> {
        let objection = self.guarded(work)?.err();
        self.unfinished = Unfinished::SavepointToUndo;
        Ok(objection)
    }

    /// Adds rows that can't be refused to a binary COPY, without waiting for the server to store them.
    pub fn stream(&mut self, sql: &str, copy: &Statement, pieces: impl Iterator<Item = Bytes>) -> Result<()> {
        let mut stream = match mem::take(&mut self.unfinished) {
            Unfinished::Stream(stream) if stream.sql == sql && stream.bytes < BYTES_PER_STREAM => stream,
            other => {
                self.unfinished = other;
                let sink = self.run(async |client| start_copy(client, copy, encode::BINARY_HEADER).await)?;
                Stream { sql: sql.into(), sink, bytes: 0 }
            }
        };
        let pieces = pieces.inspect(|piece| stream.bytes += piece.len());
        self.runtime.block_on(send(&mut stream.sink, pieces)).map_err(failure)?;
        self.unfinished = Unfinished::Stream(stream);
        Ok(())
    }

    /// Rolls the transaction back, as the server does by itself when the connection is lost.
    pub fn abandon(&mut self) -> Result<()> {
        self.unfinished = Unfinished::Nothing;
        match self.end_transaction("ROLLBACK") {
            Err(error) if !error.is_transient() && !self.client.is_closed() => Err(error),
            _ => Ok(()),
        }
    }
}

fn new_runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

pub async fn start_copy(client: &Client, copy: &Statement, header: &'static [u8]) -> Reply<Sink> {
    let mut sink = Box::pin(client.copy_in(copy).await?);
    sink.feed(Bytes::from_static(header)).await?;
    Ok(sink)
}

pub async fn send(sink: &mut Sink, pieces: impl Iterator<Item = Bytes>) -> Reply<()> {
    for piece in pieces {
        sink.feed(piece).await?;
        // Lets the piece reach the socket, so that the server has work while the next is encoded.
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// Runs a statement in one round trip. The server infers the parameters' types.
pub async fn fetch(client: &Client, sql: &str, parameters: &[Value<'_>]) -> Reply<Vec<Row>> {
    let literals: Vec<_> = parameters.iter().map(|value| value.to_text().map(Literal)).collect();
    let typed: Vec<_> = literals.iter().map(|literal| (literal as &(dyn ToSql + Sync), Type::UNKNOWN)).collect();
    client.query_typed(logged(sql), &typed).await
}

/// A parameter of any type, sent as text for the server to parse.
#[derive(Debug)]
struct Literal(String);

impl ToSql for Literal {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        out.extend_from_slice(self.0.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}
