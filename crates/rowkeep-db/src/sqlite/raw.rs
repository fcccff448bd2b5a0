//! The calls that rusqlite doesn't offer. All of the crate's `unsafe` is here.
//!
//! rusqlite has SQLite copy every text that it binds, which costs an allocation per value.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi};

/// Long enough to wait out another load into the same file.
const BUSY_TIMEOUT: Duration = Duration::from_secs(120);
const BUSY_POLL: Duration = Duration::from_millis(10);

/// A prepared statement. It must stay with its connection, and be dropped before it.
pub struct Statement(*mut ffi::sqlite3_stmt);

// SAFETY: SQLite lets a connection and its statements change threads together, and `Sqlite` owns both.
unsafe impl Send for Statement {}

impl Statement {
    pub fn prepare(connection: &Connection, sql: &str) -> rusqlite::Result<Statement> {
        let sql = CString::new(super::logged(sql))?;
        let mut statement = Statement(null_mut());
        // SAFETY: the connection is open, and the text ends in NUL.
        unsafe {
            let db = connection.handle();
            match ffi::sqlite3_prepare_v2(db, sql.as_ptr(), -1, &mut statement.0, null_mut()) {
                ffi::SQLITE_OK => Ok(statement),
                _ => Err(last_error(db)),
            }
        }
    }

    pub fn is_query(&self) -> bool {
        // SAFETY: the statement is live.
        unsafe { ffi::sqlite3_stmt_readonly(self.0) != 0 }
    }

    /// Runs the statement up to its first row, and tells whether there was one.
    pub fn run<'a>(&mut self, parameters: impl Iterator<Item = ValueRef<'a>>) -> rusqlite::Result<bool> {
        let statement = self.0;
        let borrowed = ffi::SQLITE_STATIC();
        // SAFETY: the statement is live. The bytes outlive this call, and are unbound before it returns.
        unsafe {
            let bind = |(at, value): (c_int, ValueRef)| match value {
                ValueRef::Null => ffi::sqlite3_bind_null(statement, at),
                ValueRef::Integer(value) => ffi::sqlite3_bind_int64(statement, at, value),
                ValueRef::Real(value) => ffi::sqlite3_bind_double(statement, at, value),
                ValueRef::Text(text) => {
                    let start = text.as_ptr().cast();
                    let length = text.len() as u64;
                    ffi::sqlite3_bind_text64(statement, at, start, length, borrowed, ffi::SQLITE_UTF8 as u8)
                }
                ValueRef::Blob(bytes) => {
                    ffi::sqlite3_bind_blob64(statement, at, bytes.as_ptr().cast(), bytes.len() as u64, borrowed)
                }
            };
            let bound = (1..).zip(parameters).map(bind).all(|code| code == ffi::SQLITE_OK);
            let result = match bound.then(|| ffi::sqlite3_step(statement)) {
                Some(ffi::SQLITE_DONE) => Ok(false),
                Some(ffi::SQLITE_ROW) => Ok(true),
                _ => Err(last_error(ffi::sqlite3_db_handle(statement))),
            };
            ffi::sqlite3_reset(statement);
            ffi::sqlite3_clear_bindings(statement);
            result
        }
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        // SAFETY: the pointer is live or null, and is not used again.
        unsafe { ffi::sqlite3_finalize(self.0) };
    }
}

/// # Safety
/// `db` is an open connection.
unsafe fn last_error(db: *mut ffi::sqlite3) -> rusqlite::Error {
    // SAFETY: the message is never null, and is copied before the next call.
    unsafe {
        let message = CStr::from_ptr(ffi::sqlite3_errmsg(db)).to_string_lossy().into_owned();
        rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::sqlite3_extended_errcode(db)), Some(message))
    }
}

/// Makes the connection wait for others' locks. Unlike SQLite's own wait, this one can be interrupted.
pub fn wait_when_busy(connection: &Connection) {
    unsafe extern "C" fn wait(db: *mut c_void, tries: c_int) -> c_int {
        // SAFETY: SQLite passes the connection that it was given, which is open while it calls.
        let interrupted = unsafe { ffi::sqlite3_is_interrupted(db.cast()) } != 0;
        let goes_on = !interrupted && BUSY_POLL * tries.unsigned_abs() < BUSY_TIMEOUT;
        if goes_on {
            std::thread::sleep(BUSY_POLL);
        }
        goes_on.into()
    }
    // SAFETY: the connection is open.
    unsafe { ffi::sqlite3_busy_handler(connection.handle(), Some(wait), connection.handle().cast()) };
}

/// Whether a commit would fail now for a deferred foreign key.
pub fn has_deferred_violations(connection: &Connection) -> bool {
    let mut now = 0;
    let mut highest = 0;
    // SAFETY: the connection is open, and both pointers are to integers.
    unsafe {
        ffi::sqlite3_db_status(connection.handle(), ffi::SQLITE_DBSTATUS_DEFERRED_FKS, &mut now, &mut highest, 0)
    };
    now != 0
}

/// Whether the path no longer leads to the open file, so that rows written to it would be lost.
pub fn has_moved(connection: &Connection) -> bool {
    let mut moved: c_int = 0;
    // SAFETY: the connection is open, and this request writes one integer.
    unsafe {
        let answer = (&raw mut moved).cast();
        ffi::sqlite3_file_control(connection.handle(), c"main".as_ptr(), ffi::SQLITE_FCNTL_HAS_MOVED, answer)
    };
    moved != 0
}
