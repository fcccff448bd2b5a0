//! Marks the work whose time the log adds up.

/// Times the rest of the block under this name. It costs next to nothing while the log is off.
macro_rules! timed {
    ($($name_and_fields:tt)+) => {
        let _timed = tracing::info_span!(target: "rowkeep::time", $($name_and_fields)+).entered();
    };
}

pub(crate) use timed;
