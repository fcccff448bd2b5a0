//! Every step gives the same rows in the same order, under any budget and wherever batches end.

mod holding;
mod lookups;
mod support;
