//! Reads a query by a binary COPY, which spares the server spelling its values and rowkeep parsing them.

use arrow_array::ArrayRef;
use futures_util::TryStreamExt;
use rowkeep_core::{DataType, Error, Result, SqlDialect};
use tokio_postgres::types::Type;

use super::decode::{Decoder, damaged};
use super::encode::{BINARY_HEADER, BINARY_TRAILER};
use super::{Postgres, logged};
use crate::rows::is_chunk_full;

/// It is given the columns of each chunk.
type Take<'a> = dyn FnMut(Vec<ArrayRef>) -> Result<()> + 'a;

pub struct CopyOut {
    query: String,
    /// What stands before and after the query in the COPY.
    around: (String, String),
    decoders: Vec<Decoder>,
    /// The size so far of the chunk that is being gathered.
    rows: usize,
    bytes: usize,
}

impl CopyOut {
    /// `None` if COPY can't run the query, or if no column can come in its wanted type.
    pub fn new(db: &mut Postgres, query: &str, wanted: &[Option<DataType>]) -> Result<Option<CopyOut>> {
        let Some(query) = lone_select(query).filter(|_| wanted.iter().any(Option::is_some)) else { return Ok(None) };
        // This locks the query's tables, so their types can't change before the COPY.
        let statement = db.prepare(query)?;
        let mut decoders = Vec::new();
        let mut values = Vec::new();
        let mut needs_spelling = false;
        for (at, column) in statement.columns().iter().enumerate() {
            let typed = wanted.get(at).and_then(|wanted| Decoder::typed(column.type_(), wanted.as_ref()?));
            let is_sent_as_it_is =
                typed.is_some() || [Type::TEXT, Type::VARCHAR, Type::BPCHAR].contains(column.type_());
            // `format` spells a value as a query's result would, which a cast to text doesn't always do.
            values.push(match is_sent_as_it_is {
                true => format!("c{at}"),
                false => format!("CASE WHEN pg_catalog.num_nulls(c{at}) = 0 THEN pg_catalog.format('%s', c{at}) END"),
            });
            needs_spelling |= !is_sent_as_it_is;
            decoders.push(typed.unwrap_or_else(Decoder::text));
        }
        let names = Vec::from_iter((0..values.len()).map(|at| format!("c{at}")));
        let around = match needs_spelling {
            true => (format!("SELECT {} FROM (", values.join(", ")), format!(") AS given({})", names.join(", "))),
            false => Default::default(),
        };
        Ok(Some(CopyOut { query: query.into(), around, decoders, rows: 0, bytes: 0 }))
    }

    /// `clause` is added to the query.
    pub fn run(&mut self, db: &mut Postgres, clause: &str, take: &mut Take) -> Result<()> {
        let CopyOut { query, around: (before, after), .. } = &self;
        // The line break ends a comment that the user's SQL may end with.
        let sql = format!("COPY ({before}{query}\n{clause}{after}) TO STDOUT (FORMAT binary)");
        db.run(async |client| {
            let mut messages = std::pin::pin!(client.copy_out(logged(&sql)).await?);
            let mut header = Some(BINARY_HEADER);
            // The server sends one message for each row. The first begins with the header.
            while let Some(message) = messages.try_next().await? {
                let row = header.take().map_or(Some(&message[..]), |header| message.strip_prefix(header));
                if let Err(error) = row.ok_or_else(damaged).and_then(|row| self.add(row, take)) {
                    return Ok(Err(error));
                }
            }
            Ok(Ok::<_, Error>(()))
        })??;
        self.hand_on(take)
    }

    fn add(&mut self, row: &[u8], take: &mut Take) -> Result<()> {
        if row == BINARY_TRAILER {
            return Ok(());
        }
        let mut rest = row.strip_prefix(&(self.decoders.len() as u16).to_be_bytes()).ok_or_else(damaged)?;
        for decoder in &mut self.decoders {
            let (length, after) = rest.split_first_chunk().ok_or_else(damaged)?;
            rest = after;
            match usize::try_from(i32::from_be_bytes(*length)) {
                Ok(length) => decoder.push(rest.split_off(..length).ok_or_else(damaged)?)?,
                Err(_) => decoder.push_null(),
            }
        }
        if !rest.is_empty() {
            return Err(damaged());
        }
        self.rows += 1;
        self.bytes += row.len() + 8 * self.decoders.len();
        if is_chunk_full(self.rows, self.bytes) { self.hand_on(take) } else { Ok(()) }
    }

    fn hand_on(&mut self, take: &mut Take) -> Result<()> {
        self.rows = 0;
        self.bytes = 0;
        take(self.decoders.iter_mut().map(Decoder::finish).collect())
    }
}

/// The query without its semicolon, if it is one statement of a kind that COPY takes.
pub fn lone_select(query: &str) -> Option<&str> {
    let [only] = rowkeep_sql::statements(query, SqlDialect::Postgres)[..] else { return None };
    let first_word = rowkeep_sql::words(only, SqlDialect::Postgres).into_iter().next()?;
    ["SELECT", "WITH", "VALUES", "TABLE"].contains(&first_word.as_str()).then_some(only)
}
