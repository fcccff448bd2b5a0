//! Reads a large table through two more connections, which take turns at ranges of its pages. One server process sends
//! rows more slowly than a file takes them. Both read in one snapshot, and the ranges are handed on in their order, so
//! the rows are those of a single scan.

use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use arrow_array::ArrayRef;
use rowkeep_core::{DataType, Error, Result, SqlDialect, Value, bail};

use super::copy_out::CopyOut;
use super::{Postgres, Url, link, logged, snapshot, types};
use crate::rows::Gatherer;

const READERS: u64 = 2;
const PAGES_PER_RANGE: u64 = 512;
/// A smaller table is read in about the time that connecting takes.
const FEWEST_PAGES: u64 = 4 * PAGES_PER_RANGE;
/// About one range, so that a reader needn't wait for its turn.
const CHUNKS_AHEAD: usize = 8;

/// Before version 14 the server reads the whole table for each range. A condition on `ctid` needs the right to read all columns.
/// A limit on the time of a statement is meant for the whole scan.
const PAGES: &str = "
    SELECT oid::regclass::text, (pg_relation_size(oid) / current_setting('block_size')::int8)::text FROM pg_class
    WHERE oid = $1 AND relkind = 'r' AND NOT relhassubclass AND NOT relrowsecurity
        AND relam = (SELECT oid FROM pg_am WHERE amname = 'heap')
        AND current_setting('server_version_num')::int4 >= 140000 AND current_setting('statement_timeout') = '0'
        AND has_table_privilege(oid, 'SELECT') AND has_function_privilege('pg_export_snapshot()', 'EXECUTE')";

const SCAN_SETTINGS: &str = "
    SET LOCAL enable_tidscan = on; SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0";

/// The columns of a chunk, or `None` at the end of a range.
type Message = Result<Option<Vec<ArrayRef>>>;

struct Scan<'a> {
    query: &'a str,
    oid: u32,
    /// As SQL spells it.
    table: String,
    ranges: u64,
    snapshot: String,
}

/// It says `false`, with nothing read, unless the query gives all rows of a large table and the readers get in.
/// A transaction is open.
pub fn read(db: &mut Postgres, query: &str, gatherer: &mut Gatherer) -> Result<bool> {
    let Some(url) = db.url_for_readers() else { return Ok(false) };
    let Some(scan) = Scan::plan(db, query)? else { return Ok(false) };
    let (scan, url, types) = (&scan, &url, gatherer.types);
    std::thread::scope(|scope| {
        let entering = Vec::from_iter((0..READERS).map(|_| scope.spawn(|| scan.enter(url, types))));
        let entered = entering.into_iter().map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)));
        let readers = match entered.collect::<Result<Vec<_>>>() {
            Ok(readers) => readers,
            // The server may have no connection to spare, which the first can do without.
            Err(error) => {
                tracing::debug!(target: "rowkeep::sql", "-- one connection reads {}: {error}", scan.table);
                return Ok(false);
            }
        };
        let start = |(first, (db, copy))| {
            let (sender, queue) = sync_channel(CHUNKS_AHEAD);
            scope.spawn(move || {
                scan.send_ranges(db, copy, first, &sender).or_else(|error| sender.send(Err(error))).ok()
            });
            queue
        };
        scan.gather(&Vec::from_iter((0..).zip(readers).map(start)), gatherer).map(|()| true)
    })
}

/// The table, if the query only selects some of its columns. It stays locked until the transaction ends.
fn table_of(db: &mut Postgres, query: &str) -> Result<Option<u32>> {
    let words = rowkeep_sql::words(query, SqlDialect::Postgres);
    let shape = Vec::from_iter(words.iter().map(String::as_str).skip_while(|word| *word != "FROM"));
    let mut selected = words.iter().skip(1).take_while(|word| *word != "FROM");
    let is_plain = selected.all(|word| ["'", ",", "*"].contains(&word.as_str()));
    if !is_plain || !matches!(shape[..], ["FROM", "'"] | ["FROM", "'", ".", "'"]) {
        return Ok(None);
    }
    Ok(db.prepare(query)?.columns().first().and_then(|column| column.table_oid()))
}

impl<'a> Scan<'a> {
    fn plan(db: &mut Postgres, query: &'a str) -> Result<Option<Scan<'a>>> {
        let Some(oid) = table_of(db, query)? else { return Ok(None) };
        let found = db.enquire(async |client| link::fetch(client, PAGES, &[Value::Integer(oid.into())]).await)?;
        let Some(row) = found.iter().flatten().next().map(types::spell_row).transpose()? else { return Ok(None) };
        let pages: u64 = row.text(1).parse().unwrap_or(0);
        if pages < FEWEST_PAGES {
            return Ok(None);
        }
        // This connection only keeps the lock from now on.
        db.run(async |client| client.batch_execute(logged("SET LOCAL idle_in_transaction_session_timeout = 0")).await)?;
        let (table, ranges) = (row.text(0).into(), pages.div_ceil(PAGES_PER_RANGE));
        Ok(snapshot::export(db)?.map(|snapshot| Scan { query, oid, table, ranges, snapshot }))
    }

    fn enter(&self, url: &Url, types: &[Option<DataType>]) -> Result<(Postgres, CopyOut)> {
        let mut db = Postgres::connect(url)?;
        snapshot::enter(&mut db, Some(&self.snapshot))?;
        // Planning locks the table and its indexes. Behind a statement that waits for another reader's lock, it would wait for ever.
        let explain = format!("SET LOCAL lock_timeout = '1s'; EXPLAIN {}\n", self.query);
        let lock = format!("{explain}; SET LOCAL lock_timeout = DEFAULT; {SCAN_SETTINGS}");
        db.run(async |client| client.batch_execute(logged(&lock)).await)?;
        let Some(copy) = CopyOut::new(&mut db, self.query, types)? else { bail!("COPY can't run the query") };
        Ok((db, copy))
    }

    fn send_ranges(&self, mut db: Postgres, mut copy: CopyOut, first: u64, queue: &SyncSender<Message>) -> Result<()> {
        let send = |columns| queue.send(Ok(columns)).map_err(|_| Error::new("nobody reads on"));
        for range in (first..self.ranges).step_by(READERS as usize) {
            // A table may begin to inherit from this one between two ranges.
            let mut condition = format!("WHERE tableoid = {} AND ctid >= '({},0)'", self.oid, range * PAGES_PER_RANGE);
            // Rows may have been added between the count of the pages and the snapshot.
            if range + 1 < self.ranges {
                condition += &format!(" AND ctid < '({},0)'", (range + 1) * PAGES_PER_RANGE);
            }
            copy.run(&mut db, &condition, &mut |columns| send(Some(columns)))?;
            // Each range finds the table by its name, and no lock keeps its schema from being renamed.
            if range + READERS >= self.ranges && table_of(&mut db, self.query)? != Some(self.oid) {
                bail!("another table has taken the name {} meanwhile", self.table);
            }
            send(None)?;
        }
        Ok(())
    }

    fn gather(&self, queues: &[Receiver<Message>], gatherer: &mut Gatherer) -> Result<()> {
        for queue in queues.iter().cycle().take(self.ranges as usize) {
            while let Some(columns) = queue.recv().map_err(|_| Error::new("a reader ended unexpectedly"))?? {
                gatherer.add_chunk(columns)?;
            }
        }
        Ok(())
    }
}
