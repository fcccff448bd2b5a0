//! The specification of a run.
